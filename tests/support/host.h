/* tests/programs/Host.hs, a program that would notice being disturbed by the linked writer. */
#ifndef HSD_TESTS_HOST_H
#define HSD_TESTS_HOST_H

#include "tests/support/haskell.h"

typedef struct {
    const char *ghc_flags;
    bool large; /* a heap whose dump takes long enough to be caught half-way */
    test_args env;
    void (*prepare)(void);
} test_host_options;

/* Runs it, linked, in a folder of its own, and returns once it is ready. */
test_process *test_host_start(test_host_options options);
/* Its heap still has the right sum, it has noticed no child, it has none, and it exits with 0. */
test_result test_host_finish_unharmed(test_process *host);

/* Asks a large host for a dump, and stops the writer's process with SIGSTOP while it has the file
 * open. Returns its id: the caller must continue or kill it. */
pid_t test_host_catch_writer(test_process *host);

/* For test_options.prepare: makes file permissions apply to root too. */
void test_obey_permissions(void);

/* Defines two tests that call body with the GHC flags of each RTS. */
#define TEST_BOTH_RUNTIMES(suite, body) \
    Test(suite, body)                   \
    {                                   \
        body("-O");                     \
    }                                   \
    Test(suite, body##_threaded)        \
    {                                   \
        body("-O -threaded");           \
    }

#endif
