#include "tests/support/usage.h"

#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The runtime keeps up to 6 for each of two capabilities, besides those at work. */
    SPARE_WORKERS = 16,
    /* Each has a stack, a malloc arena, and a guard for both. */
    SPARE_MAPPINGS = 4 * SPARE_WORKERS,
    KEPT_CHILD_RECORDS = 2,
};

/* A thread may end at any moment. */
static bool is_the_writers(const char *task)
{
    char name[32] = "";
    FILE *file = fopen(test_format("%s/comm", task), "re");
    bool found = file && fgets(name, sizeof name, file) && test_starts_with(name, "hsdump-");
    if (file)
        fclose(file);
    return found;
}

test_usage test_usage_of(const test_process *program)
{
    const char *proc = test_format("/proc/%d", (int)test_pid(program));
    const char *maps = test_read_file(test_format("%s/maps", proc), NULL);
    test_usage usage = {.descriptors = test_args_count(test_list(test_format("%s/fd", proc), "")),
                        .children = test_args_count(test_children(test_pid(program))),
                        .shared_mappings = test_occurrences(maps, " rw-s ")};
    usage.other_mappings = test_occurrences(maps, "\n") - usage.shared_mappings;
    for (test_args task = test_list(test_format("%s/task", proc), ""); *task; task++)
        ++*(is_the_writers(*task) ? &usage.writer_threads : &usage.other_threads);
    return usage;
}

static const char *describe(test_usage usage)
{
    return test_format("%zu descriptors, %zu children, %zu+%zu threads, %zu+%zu mappings",
                       usage.descriptors, usage.children, usage.writer_threads, usage.other_threads,
                       usage.shared_mappings, usage.other_mappings);
}

void test_assert_no_leak(const test_process *program, test_usage before)
{
    enum { POLL_MS = 20 };
    for (double end = test_now() + TEST_PATIENCE_SECONDS;; test_pause_ms(POLL_MS)) {
        test_usage now = test_usage_of(program);
        const char *change = test_format("%s, then %s", describe(before), describe(now));
        if (now.descriptors <= before.descriptors && now.children == 0 && now.writer_threads == 1 &&
            now.other_threads <= before.other_threads + SPARE_WORKERS &&
            now.shared_mappings <= KEPT_CHILD_RECORDS &&
            now.other_mappings <= before.other_mappings + SPARE_MAPPINGS) {
            cr_log_info("%s", change);
            return;
        }
        cr_assert(test_now() < end, "a leak: %s", change);
    }
}

uint64_t test_malloc_bytes(test_process *program)
{
    test_ask(program, "malloc");
    test_await_err(program, "Total");
    return strtoull(strchr(test_await_err(program, "in use bytes"), '=') + 1, NULL, 10);
}
