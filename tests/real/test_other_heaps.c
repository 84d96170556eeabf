/* `leaks`, `memory` and `duplicates` on heaps that are laid out in other ways than the usual. */
#include "tests/support/planted.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

enum { MB = 1000 * 1000 };

static void expect_suspects(const char *dump, test_args kinds)
{
    const json_t *suspects = test_json_array(test_hsdump_json(ARGS("leaks", dump)), "suspects");
    cr_assert_eq(json_array_size(suspects), test_args_count(kinds));
    for (; *kinds; kinds++) {
        size_t found = 0;
        for (size_t i = 0; i < json_array_size(suspects); i++)
            found += strcmp(test_json_text(json_array_get(suspects, i), "kind"), *kinds) == 0;
        cr_expect_eq(found, 1, "%zu suspects are of the kind %s", found, *kinds);
    }
}

static void expect_memory_explained(const char *dump)
{
    int64_t rest = test_json_number(test_hsdump_json(ARGS("memory", dump)), "rest_bytes");
    cr_expect_lt(llabs(rest), MB, "%lld bytes are not explained", (long long)rest);
}

static void finds_what_was_planted(test_way way)
{
    const char *several = test_planted_dump_in(way, "several", "leaky");
    expect_suspects(several, ARGS("slice", "stack", "container", "thunk-chain"));
    expect_memory_explained(several);
    expect_suspects(test_planted_dump_in(way, "pinned", "leaky"), ARGS("pinned"));
    expect_suspects(test_planted_dump_in(way, "several", "mended"), ARGS(NULL));

    const char *repeats = test_planted_dump_in(way, "duplicates", "leaky");
    const json_t *rows =
        test_json_array(test_hsdump_json(ARGS("duplicates", repeats)), "duplicates");
    for (size_t i = 0; i < 2; i++) {
        cr_expect_eq(test_json_number(json_array_get(rows, i), "copies"), 1000);
        cr_expect_str_eq(test_json_text(json_array_get(rows, i), "holder"),
                         "main:Leaks.Buffers.Row");
    }
}

Test(other_heaps, nonmoving)
{
    finds_what_was_planted((test_way){"nonmoving", "-O", "--nonmoving-gc"});
}

Test(other_heaps, compacted)
{
    finds_what_was_planted((test_way){"compacting", "-O", "-c"});
}

Test(other_heaps, profiled)
{
    finds_what_was_planted((test_way){"profiled", "-O -prof", ""});
}

Test(other_heaps, with_a_compact_region)
{
    test_zoo *zoo =
        test_zoo_start((test_way){"plain", "-O", ""}, (test_zoo_options){.linkage = TEST_LINKED});
    const char *dump = test_signal_dump(zoo->process);
    const json_t *suspects =
        test_json_array(test_hsdump_json(ARGS("leaks", dump, "--min", "100k")), "suspects");
    int64_t in_regions = 0;
    for (size_t i = 0; i < json_array_size(suspects); i++) {
        const json_t *most =
            json_array_get(test_json_array(json_array_get(suspects, i), "contents"), 0);
        if (most && strcmp(test_json_text(most, "name"), "COMPACT_NFDATA") == 0)
            in_regions += test_json_number(most, "bytes");
    }
    cr_expect_eq(in_regions, zoo->compact_bytes);
    expect_memory_explained(dump);
    test_zoo_finish(zoo);
}
