/* What earlier releases offered to programs and scripts is still there. */
#include "tests/support/support.h"

#include "hsdump.h"

#include <string.h>

#define SIZE(type, bytes)          \
    {                              \
#type, sizeof(type), bytes \
    }

static test_args promises(void)
{
    return test_split(test_read_file(TEST_SOURCE_DIR "/tests/golden/interface.txt", NULL), "\n");
}

Test(interface, functions_commands_and_flags_remain)
{
    const char *exported =
        test_run_ok(ARGS("nm", "-D", "--defined-only", (TEST_BUILD_DIR "/libhsdump.so.1")), NULL);
    cr_assert(*promises());
    for (test_args line = promises(); *line; line++) {
        test_args words = test_split(*line, " ");
        if (test_starts_with(*line, "hsd_")) {
            test_assert_contains(exported, test_format(" T %s\n", *line));
            continue;
        }
        const char *help = test_hsdump_ok(ARGS(words[0], "--help"));
        for (test_args flag = words + 1; *flag; flag++)
            test_assert_contains(help, test_format((*flag)[1] == '-' ? " %s " : "  %s, ", *flag));
    }
}

/* NULL if the flag has none among these. */
static const char *shortest_abbreviation(test_args flags, const char *flag)
{
    for (int length = 3; length < (int)strlen(flag); length++) {
        const char *prefix = test_format("%.*s", length, flag);
        size_t fits = 0;
        for (test_args other = flags; *other; other++)
            fits += test_starts_with(*other, prefix);
        if (fits == 1)
            return prefix;
    }
    return NULL;
}

/* The refusal of a missing or an unwanted value tells which option was understood. */
static void expect_meaning(const char *command, const char *abbreviation, const char *flag,
                           bool has_value)
{
    test_result result =
        test_hsdump(ARGS(command, test_format("%s%s", abbreviation, has_value ? "" : "=x")));
    const char *refusal =
        test_format(" %s %s", flag, has_value ? "needs a value" : "takes no value");
    cr_expect(strstr(result.err, refusal), "%s: %s", result.command, result.err);
}

Test(interface, abbreviations_keep_their_meaning)
{
    size_t tried = 0;
    for (test_args line = promises(); *line; line++) {
        test_args words = test_split(*line, " ");
        const char *help = words[1] ? test_hsdump_ok(ARGS(words[0], "--help")) : "";
        for (test_args flag = words + 1; *flag; flag++) {
            const char *shortest = shortest_abbreviation(words, *flag);
            if (shortest)
                expect_meaning(words[0], shortest, *flag,
                               !strstr(help, test_format(" %s  ", *flag)));
            tried += shortest != NULL;
        }
    }
    cr_assert_gt(tried, 250);
    expect_meaning("diff", "--fail", "--fail-over", true);
}

/* Those that callers allocate, that lie in arrays, or that are part of one that does. */
Test(interface, structs_keep_their_sizes)
{
    static const struct {
        const char *name;
        size_t size, promised;
    } structs[] = {
        SIZE(hsd_array_owner, 48),
        SIZE(hsd_band, 104),
        SIZE(hsd_band_change, 48),
        SIZE(hsd_block_occupancy, 64),
        SIZE(hsd_capture_options, 152),
        SIZE(hsd_capture_result, 4280),
        SIZE(hsd_census_options, 120),
        SIZE(hsd_closure, 64),
        SIZE(hsd_closure_field, 216),
        SIZE(hsd_dominator_row, 104),
        SIZE(hsd_duplicate, 64),
        SIZE(hsd_error, 516),
        SIZE(hsd_export_options, 160),
        SIZE(hsd_fact, 24),
        SIZE(hsd_frame, 64),
        SIZE(hsd_frame_run, 32),
        SIZE(hsd_graph_object, 56),
        SIZE(hsd_holder, 40),
        SIZE(hsd_leaks_options, 40),
        SIZE(hsd_mapping, 48),
        SIZE(hsd_memory_part, 32),
        SIZE(hsd_open_options, 112),
        SIZE(hsd_outside_use, 16),
        SIZE(hsd_path_group, 64),
        SIZE(hsd_path_step, 120),
        SIZE(hsd_redact_options, 40),
        SIZE(hsd_report_options, 160),
        SIZE(hsd_retainer_query, 144),
        SIZE(hsd_run_options, 256),
        SIZE(hsd_short_text, 32),
        SIZE(hsd_slice, 40),
        SIZE(hsd_suspect, 328),
        SIZE(hsd_thread, 168),
        SIZE(hsd_thread_group, 56),
        SIZE(hsd_thread_text, 128),
        SIZE(hsd_verification, 64),
    };
    for (size_t i = 0; i < sizeof structs / sizeof structs[0]; i++)
        cr_expect_eq(structs[i].size, structs[i].promised, "%s has %zu bytes", structs[i].name,
                     structs[i].size);
}

static const char *describe_headers(const char *headers)
{
    const char *source = test_run_ok(
        ARGS("python3", TEST_GOLDEN "/describe_headers.py", TEST_GOLDEN "/1.0.0"), NULL);
    test_write_file(test_path("describe.c"), source, strlen(source));
    test_run_ok(
        ARGS("cc", "-Werror", "-I", headers, "-o", test_path("describe"), test_path("describe.c")),
        NULL);
    return test_run_ok(ARGS(test_path("describe")), NULL);
}

Test(interface, members_constants_and_prototypes_are_as_they_were)
{
    test_args old = test_split(describe_headers(TEST_GOLDEN "/1.0.0"), "\n");
    test_args new = test_split(describe_headers(TEST_SOURCE_DIR "/libdump/include"), "\n");
    cr_assert(test_args_count(old) > 400 && test_args_count(old) == test_args_count(new));
    for (; *old; old++, new ++)
        cr_expect_str_eq(*new, *old);
}

/* Golden.hs planted these. */
Test(interface, a_program_for_the_first_release_runs)
{
    for (test_args dump = test_golden_series(); *dump; dump++)
        cr_assert_str_eq(test_run_ok(ARGS(TEST_BUILD_DIR "/tests/old_client", *dump), NULL),
                         "1000 InList\n1 Needle, with 7000\n3 waiters\n"
                         "the dominators and the memory add up\nJOB\n");
}
