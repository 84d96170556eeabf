/* In every way, and with no -h flag, a dump holds what the program is known to hold. */
#include "tests/support/support.h"
#include "tests/support/zoo.h"

#include <string.h>

enum { BUSY_DUMPS = 3 };

static void expect_info(const char *dump, const char *key, const char *expected)
{
    const char *found = test_json_text(test_hsdump_json(ARGS("info", dump)), key);
    cr_expect_str_eq(found, expected, "%s is %s, expected %s", key, found, expected);
}

static void default_dumps_hold_what_was_planted(test_way way)
{
    test_zoo *zoo = test_zoo_start(way, (test_zoo_options){.linkage = TEST_LINKED});
    const char *idle = test_signal_dump(zoo->process);
    test_zoo_check_contents(zoo, idle);
    expect_info(idle, "ghc_version", test_ghc_version());
    expect_info(idle, "consistency", strstr(way.rts_flags, "-G1") ? "major-gc" : "minor-gc");

    test_zoo_tell(zoo, "awkward");
    test_zoo_tell(zoo, "busy");
    for (uint64_t left = test_count_from_env("HSDUMP_TEST_DUMPS", BUSY_DUMPS); left > 0; left--) {
        const char *busy = test_signal_dump(zoo->process);
        test_zoo_check_contents(zoo, busy);
        test_zoo_check_arrays(idle, busy, TEST_ZOO_AWKWARD);
    }
    test_zoo_finish(zoo);
}

static void a_gc_that_finalises_and_resurrects(test_way way)
{
    test_zoo *zoo = test_zoo_start(
        way, (test_zoo_options){.linkage = TEST_LINKED, .env = ARGS("HSDUMP_GC=major")});
    test_zoo_tell(zoo, "awkward");
    test_zoo_tell(zoo, "abandon");
    const char *dump = test_signal_dump(zoo->process);
    test_zoo_check_contents(zoo, dump);
    /* A concurrent collection ends while the program runs, so a minor one must follow. */
    bool concurrent = strstr(way.rts_flags, "--nonmoving-gc") && strstr(way.ghc_flags, "-threaded");
    expect_info(dump, "consistency", concurrent ? "minor-gc" : "major-gc");
    test_zoo_finish(zoo);
}

#define CONTENTS_TESTS(name, ghc_flags, rts_flags)                                    \
    Test(default_dump, name)                                                          \
    {                                                                                 \
        default_dumps_hold_what_was_planted((test_way){#name, ghc_flags, rts_flags}); \
    }                                                                                 \
    Test(major_gc, name)                                                              \
    {                                                                                 \
        a_gc_that_finalises_and_resurrects((test_way){#name, ghc_flags, rts_flags});  \
    }
TEST_COPYING_WAYS(CONTENTS_TESTS)
TEST_NONMOVING_WAYS(CONTENTS_TESTS)
