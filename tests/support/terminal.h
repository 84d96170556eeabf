/* Drives `hsdump explore` in a tmux server of the test's own. */
#ifndef HSD_TESTS_TERMINAL_H
#define HSD_TESTS_TERMINAL_H

#include "tests/support/text.h"

/* Runs it in the test's scratch folder, where the file "pid" gets its process id. */
void test_explore_start(const char *dump, const char *locale);
/* Waits for "STATUS=" and its exit status, and checks that the terminal is as it was. */
void test_explore_has_ended(const char *status);
void test_explore_quit(void);

const char *test_tmux(test_args args);
/* Keys as tmux names them. */
void test_press(test_args keys);
/* Presses a key that asks a question, and answers it. */
void test_answer(const char *key, const char *text);
/* Returns the screen once it holds the text. */
const char *test_see(const char *text);

#endif
