/* A cost-centre profile, as Go's pprof reads it. */
#include "tests/support/bands.h"
#include "tests/support/support.h"

Test(pprof, has_stacks_of_cost_centres_with_their_lines)
{
    const char *dump =
        test_signal_dump(test_bands_start(test_compile("Bands", "-O -prof", TEST_LINKED), ""));
    const char *profile = test_format("%s/out.pb.gz", test_dir());
    test_hsdump_ok(ARGS("convert", "--to", "pprof", "-o", profile, "-hc", "-hcpong", dump));
    const char *traces =
        test_run_ok(ARGS("go", "tool", "pprof", "-traces", "-lines", profile), NULL);
    const char *rest = traces;
    for (test_args centre = ARGS("pong", "ping"); *centre; centre++) {
        const char *line = test_source_line("Bands", test_format("SCC \"%s\"", *centre));
        rest = strstr(rest, test_format("Main.%s ", *centre));
        cr_assert_not_null(rest, "%s", traces);
        test_assert_contains(test_format("%.*s:", (int)strcspn(rest, "\n"), rest), line);
    }
    test_assert_contains(rest, " MAIN");
}
