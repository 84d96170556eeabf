#include "cli.h"

enum { USUAL_ROWS = 20 };

static uint64_t top = HSD_UNKNOWN;

static int print_json(const hsd_duplicates *found)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < found->duplicate_count; i++) {
        const hsd_duplicate *row = &found->duplicates[i];
        json_array_append_new(
            rows,
            json_pack("{ss so so so so so so so}", "kind", row->kind, "name",
                      cli_json_text(row->name), "preview", cli_json_text(row->preview), "holder",
                      cli_json_text(row->holder), "address", cli_json_address(row->address),
                      "copies", cli_json_number(row->copies), "bytes", cli_json_number(row->bytes),
                      "wasted_bytes", cli_json_number(row->wasted_bytes)));
    }
    return cli_print_json(json_pack("{so so so so}", "live_bytes",
                                    cli_json_number(found->live_bytes), "wasted_bytes",
                                    cli_json_number(found->wasted_bytes), "repeated_values",
                                    cli_json_number(found->value_count), "duplicates", rows));
}

static void print_table(const hsd_duplicates *found)
{
    if (found->duplicate_count)
        printf("%10s %11s %9s  %-14s  VALUE\n", "WASTED", "COPIES", "EACH", "ONE AT");
    for (size_t i = 0; i < found->duplicate_count; i++) {
        const hsd_duplicate *row = &found->duplicates[i];
        printf("%10s %11s %9s  %#-14llx  ", hsd_text_bytes(row->wasted_bytes).text,
               hsd_text_count(row->copies).text, hsd_text_bytes(row->bytes).text,
               (unsigned long long)row->address);
        cli_put_text(row->preview);
        if (row->holder[0]) {
            fputs("  in ", stdout);
            cli_put_text(row->holder);
        }
        putchar('\n');
    }
    printf("%10s  in all, %.1f%% of the live bytes; repeated values: %s\n",
           hsd_text_bytes(found->wasted_bytes).text,
           cli_percent(found->wasted_bytes, found->live_bytes),
           hsd_text_count(found->value_count).text);
}

static int run(int count, char **operands)
{
    hsd_duplicates *found;
    hsd_error err;
    hsd_dump *dump = cli_open_dump(operands[0], NULL);
    (void)count;
    if (!dump)
        return CLI_ERROR;
    size_t most = cli_rows(top, cli_json ? 0 : USUAL_ROWS, SIZE_MAX);
    hsd_status searched = hsd_duplicates_find(dump, most, &err, &found);
    hsd_dump_close(dump);
    cli_progress_end();
    if (searched != HSD_OK)
        return cli_report(&err);
    int status = CLI_OK;
    if (cli_json)
        status = print_json(found);
    else
        print_table(found);
    hsd_duplicates_free(found);
    return status;
}

const cli_command cli_command_duplicates = {
    .name = "duplicates",
    .operands = "DUMP",
    .summary = "equal strings, byte arrays and values, by the bytes that their copies waste",
    .example = "hsdump duplicates server.4711.001.hsd --top 10",
    .rank = 65,
    .options = (const cli_option[]){{"top", 0, CLI_OPTION_COUNT, &top, "N",
                                     "show N values; 0 for all (default 20, or all as JSON)"},
                                    CLI_JSON_OPTION,
                                    {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .reads_dumps = true,
};
