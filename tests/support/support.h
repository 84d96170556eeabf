/* All the shared test helpers. Three rules hold for each of them:
 *  - A helper that cannot do its job fails the test, saying why. Callers check nothing.
 *  - What a helper returns (text, JSON, processes, folders) lives until the test ends and is
 *    then released, killed or removed. Callers free nothing.
 *  - Waits have a deadline of TEST_PATIENCE_SECONDS. It ends a hang; it measures nothing.
 *
 *     Test(census, finds_the_needle)
 *     {
 *         const char *exe = test_compile("Accounts", "-O -threaded -with-rtsopts=-T", TEST_LINKED);
 *         test_process *program = test_start(ARGS(exe, "1000"), &(test_options){.dir =
 * test_dir()}); test_await_out(program, "READY"); json_t *census = test_hsdump_json(ARGS("census",
 * test_signal_dump(program))); cr_assert_eq(test_band_number(census, "main:Main.Needle",
 * "objects"), 1);
 *     }
 */
#ifndef HSD_TESTS_SUPPORT_H
#define HSD_TESTS_SUPPORT_H

#include "tests/support/files.h"
#include "tests/support/haskell.h"
#include "tests/support/hp.h"
#include "tests/support/process.h"
#include "tests/support/text.h"
#include "tests/support/tool.h"

#include <criterion/criterion.h>

#endif
