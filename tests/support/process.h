/* Runs commands, to their end or beside the test. A process has pipes for its three standard
 * streams. Every wait here drains the output of all of them, so none stalls on a full pipe. */
#ifndef HSD_TESTS_PROCESS_H
#define HSD_TESTS_PROCESS_H

#include "tests/support/text.h"

#include <sys/types.h>

enum { TEST_PATIENCE_SECONDS = 300, TEST_KILLED_BY = 128 };

/* All optional, as is the struct itself. */
typedef struct {
    const char *dir;   /* working directory */
    test_args env;     /* NAME=VALUE is added to the test's environment; a bare NAME is removed */
    const char *input; /* a file to read as stdin, instead of a pipe */
    void (*prepare)(void); /* runs in the child just before exec: for limits and the like */
} test_options;

typedef struct {
    const char *command;   /* for messages */
    const char *out, *err; /* everything that it printed, with a NUL after it */
    size_t out_size;
    int status; /* the exit code, or TEST_KILLED_BY + the signal */
} test_result;

/* Runs a command (found on PATH) with an empty stdin and waits for it. */
test_result test_run(test_args argv, const test_options *options);
/* The same for a command that must exit with 0. Returns its stdout. */
const char *test_run_ok(test_args argv, const test_options *options);

#define test_assert_status(result, expected)                                                   \
    do {                                                                                       \
        test_result result_ = (result);                                                        \
        cr_assert_eq(result_.status, (expected), "%s: status %d, expected %d\n%.4000s%.4000s", \
                     result_.command, result_.status, (expected), result_.out, result_.err);   \
    } while (0)

typedef struct test_process test_process;

/* Starts a command. It is killed when the test ends, if it is still running. */
test_process *test_start(test_args argv, const test_options *options);
pid_t test_pid(const test_process *process);
/* Its working directory, as an absolute path. */
const char *test_process_dir(const test_process *process);
bool test_is_running(test_process *process);
void test_signal(test_process *process, int signal);

/* Writes the line and a newline to its stdin. */
void test_send(test_process *process, const char *line);
/* Waits for the next whole line of stdout or stderr that starts with prefix ("" for any), passing
 * over others, and returns it without its newline. Fails if the stream ends first. */
const char *test_await_out(test_process *process, const char *prefix);
const char *test_await_err(test_process *process, const char *prefix);
/* test_send, then the next line of stdout. */
const char *test_ask(test_process *process, const char *line);
/* All that it has printed so far, awaited or not. Does not wait. */
const char *test_out_so_far(test_process *process);
const char *test_err_so_far(test_process *process);

/* Closes its stdin, and waits until it has exited and nothing holds its output open. */
test_result test_finish(test_process *process);
/* SIGKILL, without waiting for any descendant that holds its output. */
test_result test_kill(test_process *process);
/* The ids of the children of all threads of a process, zombies included, as decimal strings. */
test_args test_children(pid_t pid);

/* Sleeps, draining output meanwhile. */
void test_pause_ms(int milliseconds);
/* Seconds on the monotonic clock. */
double test_now(void);

/* Polls until the condition holds. */
#define test_await(condition)                                               \
    for (double end_ = test_now() + TEST_PATIENCE_SECONDS; !(condition);) { \
        cr_assert(test_now() < end_, "gave up waiting for %s", #condition); \
        test_pause_ms(2);                                                   \
    }

#endif
