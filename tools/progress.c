/* Long work: its progress line, and what is left when a signal ends it. The library reports only
 * the steps that it can measure, so a thread keeps the line alive through the others. */
#include "cli.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { TICK_NS = 200000000 };
static const double quiet_seconds = 1, redraw_seconds = 0.1;

static struct {
    double started, next_draw;
    const char *task; /* NULL between tasks */
    uint64_t done, total;
    bool is_wanted, is_shown, is_ticking;
} line;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static double now_seconds(void)
{
    struct timespec clock = {0};
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
}

static void erase(void)
{
    if (line.is_shown)
        fputs("\r\033[K", stderr);
    line.is_shown = false;
}

static void draw(bool at_once)
{
    double now = now_seconds(), seconds = now - line.started;
    if (seconds < quiet_seconds || (now < line.next_draw && !at_once))
        return;
    line.next_draw = now + redraw_seconds;
    /* A job in the background would write over the shell's prompt. */
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return;
    line.is_shown = true;
    if (!line.task)
        fprintf(stderr, "\rworking (%.0f s)\033[K", seconds);
    else if (line.total == HSD_UNKNOWN)
        fprintf(stderr, "\r%s: %s (%.0f s)\033[K", line.task, hsd_text_bytes(line.done).text,
                seconds);
    else
        fprintf(stderr, "\r%s: %.0f%% (%.0f s)\033[K", line.task,
                cli_percent(line.done, line.total), seconds);
}

static void *tick(void *unused)
{
    for (bool goes_on = true; goes_on;) {
        nanosleep(&(struct timespec){.tv_nsec = TICK_NS}, NULL);
        pthread_mutex_lock(&lock);
        if ((goes_on = line.is_ticking))
            draw(false);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

void cli_progress_begin(void)
{
    sigset_t all, before;
    pthread_t ticker;
    if (line.is_wanted || !isatty(STDERR_FILENO))
        return;
    line.is_wanted = line.is_ticking = true;
    line.started = now_seconds();
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (pthread_create(&ticker, NULL, tick, NULL) == 0)
        pthread_detach(ticker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void cli_progress_end(void)
{
    pthread_mutex_lock(&lock);
    line.is_ticking = false;
    erase();
    pthread_mutex_unlock(&lock);
}

void cli_progress(void *context, const char *task, uint64_t done, uint64_t total)
{
    (void)context;
    if (!line.is_wanted)
        return;
    pthread_mutex_lock(&lock);
    bool is_new = task != line.task;
    line.task = done < total ? task : NULL;
    line.done = done;
    line.total = total;
    if (line.task)
        draw(is_new);
    else if (!line.is_ticking)
        erase();
    pthread_mutex_unlock(&lock);
}

void cli_put_message(const char *text)
{
    pthread_mutex_lock(&lock);
    erase();
    fprintf(stderr, "hsdump: %s\n", text);
    pthread_mutex_unlock(&lock);
}

static void tidy_and_die(int number)
{
    hsd_remove_unfinished_files();
    signal(number, SIG_DFL);
    raise(number);
}

void cli_prepare_to_write(const char *path)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    struct stat output;
    /* A terminal or a pager is about to show the results. */
    if (path && strcmp(path, "-") == 0 &&
        (fstat(STDOUT_FILENO, &output) != 0 || !S_ISREG(output.st_mode)))
        cli_progress_end();
    for (size_t i = 0; i < sizeof fatal / sizeof fatal[0]; i++) {
        struct sigaction before;
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(fatal[i], &(struct sigaction){.sa_handler = tidy_and_die}, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* the write then fails, and says why */
}
