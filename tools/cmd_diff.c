#include "cli.h"

enum { USUAL_ROWS = 30 };

static uint64_t top = HSD_UNKNOWN, most_growth = HSD_UNKNOWN;

static json_t *change_as_json(const hsd_band_change *change)
{
    return json_pack(
        "{so so so sI so so sI}", "name", cli_json_text(change->name), "old_bytes",
        cli_json_number(change->old_bytes), "new_bytes", cli_json_number(change->new_bytes),
        "delta_bytes", (json_int_t)(change->new_bytes - change->old_bytes), "old_objects",
        cli_json_number(change->old_objects), "new_objects", cli_json_number(change->new_objects),
        "delta_objects", (json_int_t)(change->new_objects - change->old_objects));
}

static int print_json(const hsd_diff *diff, const hsd_band_change *total)
{
    json_t *root = change_as_json(total), *bands = json_array();
    for (size_t i = 0; i < cli_rows(top, 0, diff->band_count); i++)
        json_array_append_new(bands, change_as_json(&diff->bands[i]));
    json_object_del(root, "name");
    json_object_set_new(root, "bands", bands);
    return cli_print_json(root);
}

static void print_change(const hsd_band_change *change)
{
    bool fewer = change->new_objects < change->old_objects;
    char objects[sizeof(hsd_short_text) + 1];
    snprintf(objects, sizeof objects, "%s%s",
             fewer                                       ? "-"
             : change->new_objects > change->old_objects ? "+"
                                                         : "",
             hsd_text_count(fewer ? change->old_objects - change->new_objects
                                  : change->new_objects - change->old_objects)
                 .text);
    printf("%10s %10s %10s %13s  ", cli_text_change(change->old_bytes, change->new_bytes).text,
           hsd_text_bytes(change->old_bytes).text, hsd_text_bytes(change->new_bytes).text, objects);
    cli_put_text(change->name);
    puts(change->old_objects == 0 ? " (new)" : change->new_objects == 0 ? " (vanished)" : "");
}

static void print_table(const hsd_diff *diff, const hsd_band_change *total)
{
    size_t changed = 0;
    while (changed < diff->band_count &&
           diff->bands[changed].old_bytes != diff->bands[changed].new_bytes)
        changed++;
    size_t rows = cli_rows(top, USUAL_ROWS, changed);
    printf("%10s %10s %10s %13s  %s\n", "CHANGE", "OLD", "NEW", "OBJECTS", "BAND");
    for (size_t i = 0; i < rows; i++)
        print_change(&diff->bands[i]);
    if (rows < changed)
        printf("%48s(%zu more; --top 0 shows all)\n", "", changed - rows);
    print_change(total);
}

static int compare(const hsd_census *old_census, const hsd_census *new_census)
{
    hsd_band_change total = {"total", old_census->total_bytes, new_census->total_bytes,
                             old_census->total_objects, new_census->total_objects};
    hsd_diff *diff;
    hsd_error err;
    int status = CLI_OK;
    if (hsd_diff_take(old_census, new_census, &err, &diff) != HSD_OK)
        return cli_report(&err);
    if (cli_json)
        status = print_json(diff, &total);
    else
        print_table(diff, &total);
    hsd_diff_free(diff);
    if (status == CLI_OK && total.new_bytes > total.old_bytes &&
        total.new_bytes - total.old_bytes > most_growth) {
        cli_note("the heap grew by %s, which is over the %s allowed",
                 hsd_text_bytes(total.new_bytes - total.old_bytes).text,
                 hsd_text_bytes(most_growth).text);
        return CLI_CHECK_FAILED;
    }
    return status;
}

static hsd_census *census_of(char *operand)
{
    hsd_census *census = NULL;
    hsd_error err;
    hsd_dump *dump = cli_open_dump(operand, NULL);
    if (dump && hsd_census_take(dump, &cli_census, &err, &census) != HSD_OK)
        cli_note("%s", err.text);
    hsd_dump_close(dump);
    return census;
}

static int run(int count, char **operands)
{
    hsd_census *old_census = census_of(operands[0]);
    hsd_census *new_census = old_census ? census_of(operands[count - 1]) : NULL;
    int status = new_census ? compare(old_census, new_census) : CLI_ERROR;
    hsd_census_free(old_census);
    hsd_census_free(new_census);
    return status;
}

const cli_command cli_command_diff = {
    .name = "diff",
    .operands = "OLD NEW",
    .summary = "what grew or shrank between two dumps",
    .details = "Package versions and unit hashes are ignored, so two builds can be compared.",
    .example = "hsdump diff server.4711.001.hsd server.4711.002.hsd --fail-over 10M",
    .rank = 40,
    .options = (const cli_option[]){CLI_CENSUS_OPTIONS,
                                    {"top", 0, CLI_OPTION_COUNT, &top, "N",
                                     "show N bands; 0 for all (default 30, or all as JSON)"},
                                    {"fail-over", 0, CLI_OPTION_SIZE, &most_growth, "SIZE",
                                     "exit with 1 if the total grew by more"},
                                    CLI_JSON_OPTION,
                                    {0}},
    .least_operands = 2,
    .most_operands = 2,
    .run = run,
    .more_help = cli_census_print_keys,
    .reads_dumps = true,
};
