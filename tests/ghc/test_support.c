/* The helpers that every other suite trusts. */
#include "tests/support/support.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

Test(support, collects_both_streams_and_the_status)
{
    test_result result = test_run(ARGS("sh", "-c", "echo $WORD; echo two >&2; exit 3"),
                                  &(test_options){.env = ARGS("WORD=one")});
    test_assert_status(result, 3);
    cr_assert_str_eq(result.out, "one\n");
    cr_assert_str_eq(result.err, "two\n");
}

Test(support, talks_to_a_process_and_sees_it_as_a_child)
{
    test_process *cat = test_start(ARGS("cat"), NULL);
    cr_assert_str_eq(test_ask(cat, "echo"), "echo");
    cr_assert_str_eq(test_args_text(test_children(getpid())), test_format("%d", test_pid(cat)));
    test_assert_status(test_kill(cat), TEST_KILLED_BY + SIGKILL);
}

Test(support, sums_repeated_bands_and_reports_each_difference)
{
    const char *text = "BEGIN_SAMPLE 0.1\nA\t8\nB\t1\nEND_SAMPLE 0.1\n"
                       "BEGIN_SAMPLE 0.2\nA\t8\nC\t2\nA\t16\nEND_SAMPLE 0.2\n"
                       "BEGIN_SAMPLE 0.3\nA\t1\n";
    json_t *samples = test_hp_samples(test_write_file(test_path("a.hp"), text, strlen(text)));
    cr_assert_eq(json_array_size(samples), 2);
    cr_assert_str_eq(
        test_sample_differences(json_array_get(samples, 0), json_array_get(samples, 1), ARGS("B")),
        "A: 8 bytes, expected 24\nC: 0 bytes, expected 2\n");
}

Test(support, compiles_with_the_chosen_ghc)
{
    const char *exe = test_compile("Accounts", "-O -threaded -with-rtsopts=-T", TEST_STRIPPED);
    test_assert_contains(test_run_ok(ARGS(exe, "+RTS", "--info"), NULL),
                         test_format("(\"GHC version\", \"%s\")", test_ghc_version()));
}
