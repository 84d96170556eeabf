/* The commands on dumps of a program that leaks, and their files in other people's readers. */
#include "tests/support/support.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SESSION "main:Main.Session"
#define BIN ":Data.Map.Internal.Bin"

enum { FIRST = 1000, MORE = 20000, SESSION_BYTES = 24 };

static const char *small, *grown, *emptied;

static void take_dumps(void)
{
    test_process *leak = test_start(ARGS(test_compile("Leak", "-O", TEST_LINKED)),
                                    &(test_options){.dir = test_dir()});
    test_await_out(leak, "READY");
    test_ask(leak, test_format("%d", FIRST));
    small = test_signal_dump(leak);
    test_ask(leak, test_format("%d", MORE));
    grown = test_signal_dump(leak);
    test_ask(leak, "logout");
    emptied = test_signal_dump(leak);
    test_assert_status(test_finish(leak), 0);
}

static int64_t total_bytes(const char *dump)
{
    return test_json_number(test_hsdump_json(ARGS("census", dump)), "total_bytes");
}

static int64_t column_sum(const json_t *table, const char *key)
{
    json_t *bands = test_json_array(table, "bands");
    int64_t sum = 0;
    for (size_t i = 0; i < json_array_size(bands); i++)
        sum += test_json_number(json_array_get(bands, i), key);
    return sum;
}

static void assert_largest_first(const json_t *table, const char *key)
{
    json_t *bands = test_json_array(table, "bands");
    for (size_t i = 1; i < json_array_size(bands); i++)
        cr_assert_geq(llabs(test_json_number(json_array_get(bands, i - 1), key)),
                      llabs(test_json_number(json_array_get(bands, i), key)));
}

Test(census, every_key_shares_out_the_same_total)
{
    take_dumps();
    json_t *info = test_hsdump_json(ARGS("info", grown));
    for (test_args key = ARGS("closure-type", "package", "defining-module", "generation",
                              "block-kind", "package,generation");
         *key; key++) {
        json_t *census = test_hsdump_json(ARGS("census", "--by", *key, grown));
        cr_assert_eq(column_sum(census, "bytes"), test_json_number(info, "live_bytes"), "%s", *key);
        cr_assert_eq(column_sum(census, "bytes"), test_json_number(census, "total_bytes"));
        cr_assert_eq(column_sum(census, "objects"), test_json_number(info, "live_objects"));
        cr_assert_eq(column_sum(census, "objects"), test_json_number(census, "total_objects"));
        assert_largest_first(census, "bytes");
    }
    json_t *modules = test_hsdump_json(ARGS("census", "--by", "defining-module", grown));
    cr_assert_eq(test_band_number(modules, "Data.Map.Internal", "objects"), FIRST + MORE);
}

Test(census, prints_a_table_with_human_sizes)
{
    take_dumps();
    const char *table = test_hsdump_ok(ARGS("census", "--top", "1", grown));
    test_assert_contains(table, BIN);
    test_assert_contains(table, "1.0 MB");
    cr_assert_eq(test_occurrences(table, SESSION), 0, "%s", table);
    json_t *top = test_hsdump_json(ARGS("census", "--top", "2", grown));
    cr_assert_eq(json_array_size(test_json_array(top, "bands")), 2);
    cr_assert_str_eq(test_hsdump_ok(ARGS("census", "-hT", grown)),
                     test_hsdump_ok(ARGS("census", grown)));
    test_hsdump_refuses(ARGS("census", "--by", "colour", grown), 2, "colour");
}

static void assert_change(const json_t *diff, int64_t old_count, int64_t new_count)
{
    cr_assert_not_null(test_band(diff, SESSION));
    cr_assert_eq(test_band_number(diff, SESSION, "old_bytes"), old_count * SESSION_BYTES);
    cr_assert_eq(test_band_number(diff, SESSION, "new_bytes"), new_count * SESSION_BYTES);
    cr_assert_eq(test_band_number(diff, SESSION, "delta_bytes"),
                 (new_count - old_count) * SESSION_BYTES);
    assert_largest_first(diff, "delta_bytes");
}

Test(diff, shows_grown_vanished_and_new_bands)
{
    take_dumps();
    assert_change(test_hsdump_json(ARGS("diff", small, grown)), FIRST, FIRST + MORE);
    assert_change(test_hsdump_json(ARGS("diff", grown, emptied)), FIRST + MORE, 0);
    assert_change(test_hsdump_json(ARGS("diff", emptied, small)), 0, FIRST);
    json_t *packages = test_hsdump_json(ARGS("diff", "--by", "package", small, grown));
    cr_assert_eq(column_sum(packages, "delta_bytes"), total_bytes(grown) - total_bytes(small));
}

Test(diff, fails_only_over_the_limit)
{
    take_dumps();
    int64_t growth = total_bytes(grown) - total_bytes(small);
    const char *exact = test_format("%" PRId64, growth),
               *less = test_format("%" PRId64, growth - 1);
    test_assert_status(test_hsdump(ARGS("diff", "--fail-over", exact, small, grown)), 0);
    test_assert_status(test_hsdump(ARGS("diff", "--fail-over", less, small, grown)), 1);
    test_assert_status(test_hsdump(ARGS("diff", "--fail-over", "1G", small, grown)), 0);
    test_assert_status(test_hsdump(ARGS("diff", "--fail-over", "1K", grown, small)), 0);
    test_hsdump_refuses(ARGS("diff", "--fail-over", "lots", small, grown), 2, "lots");
}

static void assert_hp2ps_draws(const char *name, test_args dumps)
{
    const char *hp = test_path(test_format("%s.hp", name));
    test_hsdump_ok(test_args_concat(ARGS("convert", "--to", "hp", "-o", hp), dumps));
    test_result drawn = test_run(ARGS("hp2ps", "-c", hp), &(test_options){.dir = test_path("")});
    test_assert_status(drawn, 0);
    cr_assert_str_empty(drawn.err, "%s", drawn.err);
    const char *picture = test_read_file(test_path(test_format("%s.ps", name)), NULL);
    test_assert_contains(picture, SESSION);
    cr_assert_eq(test_occurrences(picture, "nan"), 0);
}

Test(convert, hp2ps_draws_one_dump_and_a_series_in_time_order)
{
    take_dumps();
    assert_hp2ps_draws("one", ARGS(grown));
    assert_hp2ps_draws("series", ARGS(emptied, small, grown));
    json_t *samples = test_hp_samples(test_path("series.hp"));
    test_args in_order = ARGS(small, grown, emptied);
    cr_assert_eq(json_array_size(samples), test_args_count(in_order));
    for (size_t i = 0; in_order[i]; i++) {
        json_t *sample = json_array_get(samples, i);
        int64_t sum = 0;
        for (void *at = json_object_iter(sample); at; at = json_object_iter_next(sample, at))
            sum += json_integer_value(json_object_iter_value(at));
        json_t *census = test_hsdump_json(ARGS("census", in_order[i]));
        cr_assert_eq(sum, test_json_number(census, "total_bytes"));
        cr_assert_eq(json_integer_value(json_object_get(sample, SESSION)),
                     test_band_number(census, SESSION, "bytes"));
    }
}

static const char *pprof_top(test_args args)
{
    test_result top = test_run(
        test_args_concat(ARGS("go", "tool", "pprof", "-top", "-unit=B", "-nodefraction=0"), args),
        NULL);
    test_assert_status(top, 0);
    cr_assert_str_empty(top.err, "%s", top.err);
    return top.out;
}

Test(convert, pprof_shows_the_total_and_the_difference)
{
    take_dumps();
    const char *old = test_path("old.pb.gz"), *new = test_path("new.pb.gz");
    test_hsdump_ok(ARGS("convert", "--to", "pprof", "-o", old, small));
    test_hsdump_ok(ARGS("convert", "--to", "pprof", "-o", new, grown));
    test_assert_contains(pprof_top(ARGS(new)),
                         test_format("of %" PRId64 "B total", total_bytes(grown)));
    bool found = false;
    for (test_args line = test_split(pprof_top(ARGS("-diff_base", old, new)), "\n"); *line; line++)
        found |= strstr(*line, "Session") && test_number_after(*line, "") == MORE * SESSION_BYTES;
    cr_assert(found, "%s", pprof_top(ARGS("-diff_base", old, new)));
}

/* damaged: whether the file is a dump at all. */
static void assert_all_refuse(const char *path, bool damaged, const char *cause)
{
    const char *out = test_path("out");
    test_hsdump_refuses(ARGS("info", path), 2, cause);
    test_hsdump_refuses(ARGS("census", path), 2, cause);
    test_hsdump_refuses(ARGS("diff", small, path), 2, cause);
    test_hsdump_refuses(ARGS("convert", "--to", "hp", "-o", out, path), 2, cause);
    test_hsdump_refuses(ARGS("convert", "--to", "pprof", "-o", out, path), 2, cause);
    test_hsdump_refuses(ARGS("verify", path), damaged ? 1 : 2, cause);
    cr_assert(!test_exists(out));
}

Test(bad_files, missing_empty_and_cut)
{
    take_dumps();
    assert_all_refuse(test_path("a"), false, "No such file");
    assert_all_refuse(test_write_file(test_path("b"), "", 0), false, "empty");
    assert_all_refuse(test_dir(), false, "no dump");
    size_t size;
    const char *bytes = test_read_file(grown, &size);
    assert_all_refuse(test_write_file(test_path("c"), bytes, size / 2), true, "cut");
    assert_all_refuse(test_write_file(test_path("d"), bytes, size - 1), true, "cut");
}

Test(bad_files, a_flipped_bit_fails_verify)
{
    take_dumps();
    size_t size;
    char *bytes = test_read_file(grown, &size);
    bytes[size / 2] ^= 1;
    const char *flipped = test_write_file(test_path("a"), bytes, size);
    test_hsdump_refuses(ARGS("verify", flipped), 1, "checksum");
    test_result verdict = test_hsdump(ARGS("verify", "--json", flipped));
    test_assert_status(verdict, 1);
    cr_assert(json_is_false(json_object_get(test_json_parse(verdict.out), "ok")));
}

Test(bad_files, a_profile_an_eventlog_and_a_core_are_told_by_their_contents)
{
    take_dumps();
    const char *exe = test_compile("Leak", "-O -eventlog", TEST_PLAIN), *dir = test_dir();
    test_process *leak =
        test_start(ARGS(exe, "+RTS", "-hT", "-l", "-ola"), &(test_options){.dir = dir});
    test_await_out(leak, "READY");
    test_assert_status(test_finish(leak), 0);
    cr_assert_eq(rename(test_format("%s/Leak.hp", dir), test_path("b")), 0);
    assert_all_refuse(test_format("%s/a", dir), false, "eventlog");
    assert_all_refuse(test_path("b"), false, ".hp");

    test_process *cat = test_start(ARGS("cat"), NULL);
    test_ask(cat, "started");
    test_run_ok(ARGS("gcore", "-o", test_path("c"), test_format("%d", test_pid(cat))), NULL);
    assert_all_refuse(test_path(test_format("c.%d", test_pid(cat))), false, "core");
}

Test(help, every_command_has_an_example)
{
    const char *overview = test_hsdump_ok(ARGS("--help"));
    test_args files = test_list(TEST_SOURCE_DIR "/tools", ".c");
    size_t commands = 0;
    for (; *files; files++) {
        const char *file = strrchr(*files, '/') + 1;
        if (!test_starts_with(file, "cmd_"))
            continue;
        char *name = test_format("%s", test_split(file + strlen("cmd_"), ".")[0]);
        for (char *gap; (gap = strchr(name, '_'));)
            *gap = '-';
        test_assert_contains(overview, test_format("  %s ", name));
        const char *example = strstr(test_hsdump_ok(ARGS(name, "--help")), "Example");
        cr_assert_not_null(example, "%s --help has no example", name);
        test_assert_contains(example, test_format("hsdump %s", name));
        test_hsdump_refuses(ARGS(name, "--no-such-option"), 2, "--no-such-option");
        commands++;
    }
    cr_assert_geq(commands, 6);
    test_hsdump_refuses(ARGS("no-such-command"), 2, "no-such-command");
}
