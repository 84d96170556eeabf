/* The terminal, through ncurses. */
#ifndef HSDUMP_TOOLS_EXPLORE_SCREEN_H
#define HSDUMP_TOOLS_EXPLORE_SCREEN_H

#include "explore/page.h"

/* Keys are bytes, or one of these. */
enum {
    SCREEN_GONE = -1, /* the terminal has closed */
    SCREEN_ESCAPE = 27,
    SCREEN_UP = 256,
    SCREEN_DOWN,
    SCREEN_LEFT,
    SCREEN_RIGHT,
    SCREEN_PAGE_UP,
    SCREEN_PAGE_DOWN,
    SCREEN_HOME,
    SCREEN_END,
    SCREEN_ENTER,
    SCREEN_BACKSPACE,
    SCREEN_OTHER, /* as after a resize: draw again */
};

/* False, after a message, if there is no terminal to browse in. Changes nothing on it. */
bool screen_is_usable(void);
/* False, after a message, on failure. ncurses restores the terminal on SIGINT and SIGTERM. */
bool screen_open(void);
void screen_close(void);

/* How many of a page's rows fit. */
size_t screen_rows(void);
/* Scrolls the page so that its cursor shows. Rows lose their first `shift` columns. */
void screen_draw(page *shown, const char *dump_name, const char *status, size_t shift);
int screen_read_key(void);
/* Reads a line at the foot of the page into `answer`. False if it is empty or was given up. */
bool screen_ask(page *shown, const char *dump_name, const char *question, char *answer,
                size_t size);

#endif
