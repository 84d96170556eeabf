/* In every way, a dump's census is the RTS's own census of the same GC. */
#include "tests/support/support.h"
#include "tests/support/zoo.h"

static const char *dump_and_compare(test_zoo *zoo)
{
    size_t first = test_zoo_sample_count(zoo);
    const char *dump = test_signal_dump(zoo->process);
    test_zoo_check_against_rts(zoo, dump, first);
    test_zoo_check_contents(zoo, dump);
    return dump;
}

static test_zoo *equals_the_rts_census(test_way way)
{
    test_zoo *zoo = test_zoo_start(way, (test_zoo_options){.linkage = TEST_LINKED,
                                                           .rts_census = true,
                                                           .env = ARGS("HSDUMP_GC=major")});
    const char *idle = dump_and_compare(zoo);
    test_zoo_tell(zoo, "unpinned");
    test_zoo_tell(zoo, "collect");
    test_zoo_check_arrays(idle, dump_and_compare(zoo), TEST_ZOO_UNPINNED);
    test_zoo_tell(zoo, "collect");
    test_zoo_tell(zoo, "busy");
    dump_and_compare(zoo);
    test_zoo_finish(zoo);
    return zoo;
}

#define ORACLE_TEST(name, ghc_flags, rts_flags)                                              \
    Test(oracle, name)                                                                       \
    {                                                                                        \
        test_zoo_must_agree(equals_the_rts_census, (test_way){#name, ghc_flags, rts_flags}); \
    }
TEST_COPYING_WAYS(ORACLE_TEST)
