#include "cli.h"

#include <ctype.h>

enum { USUAL_ROWS = 30 };

static uint64_t top = HSD_UNKNOWN;

static int print_json(const hsd_census *census, size_t rows)
{
    json_t *keys = json_array(), *bands = json_array();
    for (size_t k = 0; k < census->key_count; k++)
        json_array_append_new(keys, json_string(census->keys[k]->name));
    for (const hsd_band *band = census->bands; band < census->bands + rows; band++) {
        json_t *names = json_array();
        for (size_t k = 0; k < census->key_count; k++)
            json_array_append_new(names, cli_json_text(band->names[k]));
        json_array_append_new(bands, json_pack("{so so so so}", "name", cli_json_text(band->name),
                                               "bytes", cli_json_number(band->bytes), "objects",
                                               cli_json_number(band->objects), "names", names));
    }
    return cli_print_json(json_pack("{so so so so}", "by", keys, "total_bytes",
                                    cli_json_number(census->total_bytes), "total_objects",
                                    cli_json_number(census->total_objects), "bands", bands));
}

static void print_figures(const hsd_census *census, uint64_t bytes, uint64_t objects)
{
    printf("%10s %6.1f%% %13s  ", hsd_text_bytes(bytes).text,
           cli_percent(bytes, census->total_bytes), hsd_text_count(objects).text);
}

static void print_table(const hsd_census *census, size_t rows)
{
    uint64_t other_bytes = census->total_bytes, other_objects = census->total_objects;
    printf("%10s %7s %13s  ", "BYTES", "SHARE", "OBJECTS");
    for (size_t k = 0; k < census->key_count; k++) {
        for (const char *letter = census->keys[k]->name; *letter; letter++)
            putchar(toupper((unsigned char)*letter));
        fputs(k + 1 < census->key_count ? " / " : "\n", stdout);
    }
    for (const hsd_band *band = census->bands; band < census->bands + rows; band++) {
        print_figures(census, band->bytes, band->objects);
        cli_put_text(band->name);
        putchar('\n');
        other_bytes -= band->bytes;
        other_objects -= band->objects;
    }
    if (rows < census->band_count) {
        print_figures(census, other_bytes, other_objects);
        printf("(%zu more; --top 0 shows all)\n", census->band_count - rows);
    }
    print_figures(census, census->total_bytes, census->total_objects);
    puts("total");
}

static int run(int count, char **operands)
{
    hsd_census *census;
    hsd_error err;
    hsd_dump *dump = cli_open_dump(operands[0], NULL);
    (void)count;
    if (!dump)
        return CLI_ERROR;
    hsd_status taken = hsd_census_take(dump, &cli_census, &err, &census);
    hsd_dump_close(dump);
    if (taken != HSD_OK)
        return cli_report(&err);
    size_t rows = cli_rows(top, cli_json ? 0 : USUAL_ROWS, census->band_count);
    int status = CLI_OK;
    if (cli_json)
        status = print_json(census, rows);
    else
        print_table(census, rows);
    hsd_census_free(census);
    return status;
}

const cli_command cli_command_census = {
    .name = "census",
    .operands = "DUMP",
    .summary = "live bytes and objects by band, as GHC's heap profiler counts them",
    .example = "hsdump census server.4711.001.hsd --by package,block-kind --top 10",
    .rank = 30,
    .options = (const cli_option[]){CLI_CENSUS_OPTIONS,
                                    {"top", 0, CLI_OPTION_COUNT, &top, "N",
                                     "show N bands; 0 for all (default 30, or all as JSON)"},
                                    CLI_JSON_OPTION,
                                    {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .more_help = cli_census_print_keys,
    .reads_dumps = true,
};
