/* Compiles the programs in tests/programs/ on demand, and asks those with the writer for dumps. */
#ifndef HSD_TESTS_HASKELL_H
#define HSD_TESTS_HASKELL_H

#include "tests/support/process.h"

/* The compiler under test: HSDUMP_TEST_GHC, or "ghc". */
const char *test_ghc(void);
/* Its version, as "9.6.6". */
const char *test_ghc_version(void);
bool test_ghc_at_least(unsigned major, unsigned minor);

typedef enum {
    TEST_PLAIN,    /* as GHC leaves it */
    TEST_STRIPPED, /* the same without symbols */
    TEST_LINKED    /* with $(hsdump ghc-flags) */
} test_linkage;

/* Returns the path of tests/programs/NAME.hs compiled with the space-separated flags and -rtsopts.
 * NAME may have a folder; the executable bears its last part. A program may import modules that
 * lie beside it or in tests/programs/. The result is shared between tests: do not change it.
 *
 * Results are cached in test-programs/ of the build folder, by compiler, flags, sources and writer.
 * Builds that differ only in linkage, -threaded, -debug, -eventlog, -with-rtsopts or -optl share
 * their object files, so spell the other flags alike. HSDUMP_TEST_PROGRAMS_FROM names another
 * build folder whose cache and writer to use. */
const char *test_compile(const char *name, const char *flags, test_linkage linkage);

/* Waits for a linked program's next verdict on stderr: "hsdump: wrote ..." or
 * "hsdump: no dump: ...". Returns the line. */
const char *test_await_verdict(test_process *program);
/* The same, where it must be a dump. Returns the file's absolute path. */
const char *test_await_dump(test_process *program);
/* SIGUSR2, then test_await_dump. Start the program in a test_dir(), and wait until it runs. */
const char *test_signal_dump(test_process *program);

#endif
