/* A census as a table or JSON, for `census` and `dominators --by`. */
#include "cli.h"

#include <ctype.h>
#include <stdlib.h>

enum { USUAL_ROWS = 30 };

typedef struct {
    const hsd_band *band;
    uint64_t retained_bytes; /* HSD_UNKNOWN unless it was asked for */
} band_row;

static int print_json(const hsd_census *census, const band_row *rows, size_t count)
{
    json_t *keys = json_array(), *bands = json_array();
    for (size_t k = 0; k < census->key_count; k++)
        json_array_append_new(keys, json_string(census->keys[k]->name));
    for (size_t i = 0; i < count; i++) {
        const hsd_band *band = rows[i].band;
        json_t *names = json_array();
        for (size_t k = 0; k < census->key_count; k++)
            json_array_append_new(names, cli_json_text(band->names[k]));
        json_t *value = json_pack("{so so so so}", "name", cli_json_text(band->name), "bytes",
                                  cli_json_number(band->bytes), "objects",
                                  cli_json_number(band->objects), "names", names);
        if (rows[i].retained_bytes != HSD_UNKNOWN)
            json_object_set_new(value, "retained_bytes", cli_json_number(rows[i].retained_bytes));
        json_array_append_new(bands, cli_census_add_details(value, band));
    }
    return cli_print_json(json_pack("{so so so so}", "by", keys, "total_bytes",
                                    cli_json_number(census->total_bytes), "total_objects",
                                    cli_json_number(census->total_objects), "bands", bands));
}

/* `retained` is NULL if there is no such column. */
static void print_figures(const hsd_census *census, const char *retained, uint64_t bytes,
                          uint64_t objects)
{
    if (retained)
        printf("%10s ", retained);
    printf("%10s %6.1f%% %13s  ", hsd_text_bytes(bytes).text,
           cli_percent(bytes, census->total_bytes), hsd_text_count(objects).text);
}

static void print_table(const hsd_census *census, const band_row *rows, size_t count,
                        bool with_retained)
{
    uint64_t other_bytes = census->total_bytes, other_objects = census->total_objects;
    const char *blank = with_retained ? "" : NULL;
    printf("%s%10s %7s %13s  ", with_retained ? "  RETAINED " : "", "BYTES", "SHARE", "OBJECTS");
    for (size_t k = 0; k < census->key_count; k++) {
        for (const char *letter = census->keys[k]->name; *letter; letter++)
            putchar(toupper((unsigned char)*letter));
        fputs(k + 1 < census->key_count ? " / " : "\n", stdout);
    }
    for (size_t i = 0; i < count; i++) {
        const hsd_band *band = rows[i].band;
        hsd_short_text retained = hsd_text_bytes(rows[i].retained_bytes);
        print_figures(census, with_retained ? retained.text : NULL, band->bytes, band->objects);
        cli_put_text(band->name);
        cli_census_put_details(band);
        putchar('\n');
        other_bytes -= band->bytes;
        other_objects -= band->objects;
    }
    if (count < census->band_count) {
        print_figures(census, blank, other_bytes, other_objects);
        printf("(%zu more; --top 0 shows all)\n", census->band_count - count);
    }
    print_figures(census, blank, census->total_bytes, census->total_objects);
    puts("total");
}

static int most_retained_first(const void *left, const void *right)
{
    const band_row *a = left, *b = right;
    if (a->retained_bytes != b->retained_bytes)
        return a->retained_bytes < b->retained_bytes ? 1 : -1;
    return (a->band > b->band) - (a->band < b->band);
}

static int print_census(const hsd_census *census, const uint64_t *retained, uint64_t top)
{
    band_row *rows = calloc(census->band_count + 1, sizeof *rows);
    size_t count = cli_rows(top, cli_json ? 0 : USUAL_ROWS, census->band_count);
    int status = CLI_OK;
    if (!rows)
        return cli_fail("out of memory");
    for (size_t i = 0; i < census->band_count; i++)
        rows[i] = (band_row){&census->bands[i], retained ? retained[i] : HSD_UNKNOWN};
    qsort(rows, census->band_count, sizeof *rows, most_retained_first);
    if (cli_json)
        status = print_json(census, rows, count);
    else
        print_table(census, rows, count, retained != NULL);
    free(rows);
    return status;
}

int cli_print_census(char *operand, uint64_t top, bool with_retained)
{
    hsd_census *census;
    uint64_t *retained = NULL;
    hsd_error err;
    hsd_dump *dump = cli_open_dump(operand, NULL);
    if (!dump)
        return CLI_ERROR;
    hsd_status taken = hsd_census_take(dump, &cli_census, &err, &census);
    if (taken == HSD_OK && with_retained)
        taken = hsd_census_retained(dump, census, &err, &retained);
    hsd_dump_close(dump);
    cli_progress_end();
    int status = taken == HSD_OK ? print_census(census, retained, top) : cli_report(&err);
    free(retained);
    hsd_census_free(census);
    return status;
}
