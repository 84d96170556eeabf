/* ghc-events reads our eventlog and the runtime's own of the same run, and they must agree. */
#include "tests/support/bands.h"
#include "tests/support/support.h"

#include <string.h>

typedef struct {
    const char *text;
    json_t *centres; /* from each one's number to its label, module and location */
    json_t *samples; /* of objects from a band to its bytes; a stack is spelled with its centres */
} events;

static const char *after(const char *line, const char *mark)
{
    const char *at = strstr(line, mark);
    return at ? at + strlen(mark) : NULL;
}

static const char *spell_stack(const events *log, const char *numbers)
{
    const char *band = "stack";
    for (test_args number = test_split(numbers, ", "); *number; number++)
        band = test_format("%s / %s", band, test_json_text(log->centres, *number));
    return band;
}

static events read_events(const char *path)
{
    events log = {test_run_ok(ARGS("ghc-events", "show", path), NULL), test_json_parse("{}"),
                  test_json_parse("[]")};
    json_t *sample = NULL;
    for (test_args line = test_split(after(log.text, "\nEvents:\n"), "\n"); *line; line++) {
        const char *centre = after(*line, ": cost centre "), *label = after(*line, ", label ");
        if (centre)
            json_object_set_new(log.centres, test_split(centre, " ")[0],
                                json_string(strchr(centre, ' ')));
        if (strstr(*line, "start heap prof sample"))
            json_array_append_new(log.samples, sample = json_object());
        if (!strstr(*line, ", residency "))
            continue;
        const char *band = label ? label : spell_stack(&log, after(*line, ", cost centre stack"));
        json_int_t bytes = (json_int_t)test_number_after(*line, ", residency ");
        json_object_set_new(
            sample, band, json_integer(json_integer_value(json_object_get(sample, band)) + bytes));
    }
    return log;
}

static events convert(test_args args)
{
    const char *path = test_format("%s/out.eventlog", test_dir());
    test_hsdump_ok(test_args_concat(ARGS("convert", "--to", "eventlog", "-o", path), args));
    return read_events(path);
}

static test_process *start_profiled(const char *rts_flags)
{
    return test_bands_start(test_compile("Bands", "-O -prof", TEST_LINKED), rts_flags);
}

static events check_against_the_runtime(const char *flag, const char *breakdown)
{
    /* Before 9.2 the runtime leaves out threads unless told otherwise. */
    test_process *program =
        start_profiled(test_format("-l-a -i0 %s %s", flag, test_ghc_at_least(9, 2) ? "" : "-xt"));
    events ours = convert(ARGS(flag, test_signal_dump(program)));
    test_assert_status(test_finish(program), 0);
    events theirs = read_events(test_format("%s/Bands.eventlog", test_process_dir(program)));
    test_assert_contains(theirs.text, breakdown);
    test_assert_contains(ours.text, breakdown);
    cr_assert_eq(json_array_size(ours.samples), 1);
    json_t *sample = json_array_get(ours.samples, 0);
    const char *closest = NULL;
    for (size_t i = 0; i < json_array_size(theirs.samples); i++) {
        const char *differences =
            test_sample_differences(sample, json_array_get(theirs.samples, i), NULL);
        closest = !closest || strlen(differences) < strlen(closest) ? differences : closest;
    }
    cr_assert_gt(json_object_size(sample), 1);
    cr_assert_not_null(closest);
    cr_assert_str_empty(closest, "%s", closest);
    return ours;
}

Test(eventlog, has_the_runtimes_stacks_with_their_source_locations)
{
    events ours = check_against_the_runtime("-hc", "broken down by cost centre");
    test_assert_contains(ours.text, test_source_line("Bands", "SCC \"voided\""));
}

Test(eventlog, has_the_runtimes_named_bands)
{
    check_against_the_runtime("-hy", "broken down by type");
}

Test(eventlog, declares_each_info_table)
{
    bool has_map = test_ghc_at_least(9, 2);
    const char *flags =
        test_format("-O %s-threaded -with-rtsopts=-T", has_map ? "-finfo-table-map " : "");
    test_process *program = test_start(ARGS(test_compile("Accounts", flags, TEST_LINKED), "1000"),
                                       &(test_options){.dir = test_dir()});
    test_await_out(program, "READY");
    const char *dump = test_signal_dump(program), *label;
    events ours = convert(ARGS("-hi", dump));
    json_t *sample = json_array_get(ours.samples, 0), *bytes;
    cr_assert_str_empty(
        test_sample_differences(sample, test_census_sample(test_census_with(dump, "-hi")), NULL));
    test_assert_contains(ours.text, "broken down by info table");
    json_object_foreach (sample, label, bytes)
        cr_assert_eq(
            test_occurrences(ours.text, test_format("Info Table: %s:", label + strlen("0x"))), 1,
            "%s", label);
    test_assert_contains(ours.text, has_map ? "Accounts.hs:" : "Main.Needle");
}

Test(eventlog, a_series_is_in_time_order_and_keeps_its_bands_across_runs)
{
    test_process *first = start_profiled("");
    const char *early = test_signal_dump(first), *late = test_signal_dump(start_profiled(""));
    for (test_args flag = ARGS("-hT", "-hc", "-hi"); *flag; flag++) {
        events series = convert(ARGS(*flag, late, early));
        cr_assert_eq(json_array_size(series.samples), 2);
        cr_assert(json_equal(json_array_get(series.samples, 0),
                             json_array_get(convert(ARGS(*flag, early)).samples, 0)));
        cr_assert_eq(json_object_size(series.centres),
                     json_object_size(convert(ARGS(*flag, late)).centres));
        cr_assert_eq(test_occurrences(series.text, "\n0: start heap prof sample"), 0);
    }
}
