#include "cli.h"

/* Holders take ten times as long as bands, which only shows in large dumps. */
enum { USUAL_ROWS = 30, USUAL_HOLDERS = 10, QUICK_OBJECTS = 2000000 };

static uint64_t top = HSD_UNKNOWN, most_growth = HSD_UNKNOWN;
static bool holders_asked;

/* Bands are compared between the first dump and the last. */
typedef struct {
    hsd_inputs *inputs;
    size_t dump_count;
    hsd_census *old_census, *new_census;
    hsd_growth *growth; /* NULL if holders are left out */
    const hsd_holder *holders;
    size_t holder_count;
} comparison;

static json_t *change_as_json(const hsd_band_change *change)
{
    return json_pack(
        "{so so so sI so so sI}", "name", cli_json_text(change->name), "old_bytes",
        cli_json_number(change->old_bytes), "new_bytes", cli_json_number(change->new_bytes),
        "delta_bytes", (json_int_t)(change->new_bytes - change->old_bytes), "old_objects",
        cli_json_number(change->old_objects), "new_objects", cli_json_number(change->new_objects),
        "delta_objects", (json_int_t)(change->new_objects - change->old_objects));
}

static json_t *holder_as_json(const hsd_holder *holder, size_t dump_count)
{
    json_t *path = json_array(), *bytes = json_array();
    uint64_t old_bytes = holder->bytes[0], new_bytes = holder->bytes[dump_count - 1];
    for (size_t i = 0; i < holder->depth; i++)
        json_array_append_new(path, cli_json_text(holder->path[i]));
    for (size_t i = 0; i < dump_count; i++)
        json_array_append_new(bytes, cli_json_number(holder->bytes[i]));
    return json_pack("{so so so so sI so sb}", "path", path, "location",
                     cli_json_text(holder->location[0] ? holder->location : NULL), "old_bytes",
                     cli_json_number(old_bytes), "new_bytes", cli_json_number(new_bytes),
                     "delta_bytes", (json_int_t)(new_bytes - old_bytes), "bytes", bytes, "steady",
                     holder->is_steady);
}

static int print_json(const comparison *c, const hsd_diff *diff, const hsd_band_change *total)
{
    json_t *root = change_as_json(total), *bands = json_array();
    for (size_t i = 0; i < cli_rows(top, 0, diff->band_count); i++)
        json_array_append_new(
            bands, cli_census_add_details(change_as_json(&diff->bands[i]), diff->bands[i].band));
    json_object_del(root, "name");
    json_object_set_new(root, "bands", bands);
    json_t *holders = c->growth ? json_array() : json_null(), *dumps = json_array();
    for (size_t i = 0; i < cli_rows(top, 0, c->holder_count); i++)
        json_array_append_new(holders, holder_as_json(&c->holders[i], c->dump_count));
    for (size_t i = 0; i < c->dump_count; i++)
        json_array_append_new(dumps, cli_json_text(hsd_inputs_name(c->inputs, i)));
    json_object_set_new(root, "holders", holders);
    json_object_set_new(root, "dumps", dumps);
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
    cli_census_put_details(change->band);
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

static void print_holders(const comparison *c)
{
    size_t rows = cli_rows(top, USUAL_HOLDERS, c->holder_count), last = c->dump_count - 1;
    printf("\n%10s %10s %10s %13s  %s\n", "CHANGE", "OLD", "NEW", last > 1 ? "GROWTH" : "",
           "HELD BY");
    for (const hsd_holder *holder = c->holders; holder < c->holders + rows; holder++) {
        printf("%10s %10s %10s %13s  ", cli_text_change(holder->bytes[0], holder->bytes[last]).text,
               hsd_text_bytes(holder->bytes[0]).text, hsd_text_bytes(holder->bytes[last]).text,
               last > 1 && holder->is_steady ? "steady" : "");
        for (size_t i = 0; i < holder->depth; i++) {
            fputs(i ? " > " : "", stdout);
            cli_put_text(holder->path[i]);
        }
        cli_put_location(holder->location);
        putchar('\n');
    }
    if (rows < c->holder_count)
        printf("%48s(%zu more; --top 0 shows all)\n", "", c->holder_count - rows);
}

static int compare(const comparison *c)
{
    const hsd_census *old_census = c->old_census, *new_census = c->new_census;
    hsd_band_change total = {"total",
                             old_census->total_bytes,
                             new_census->total_bytes,
                             old_census->total_objects,
                             new_census->total_objects,
                             NULL};
    hsd_diff *diff;
    hsd_error err;
    int status = CLI_OK;
    if (hsd_diff_take(old_census, new_census, &err, &diff) != HSD_OK)
        return cli_report(&err);
    if (cli_json)
        status = print_json(c, diff, &total);
    else
        print_table(diff, &total);
    if (!cli_json && c->holder_count)
        print_holders(c);
    else if (!cli_json && !c->growth && !hsd_census_is_chosen(&cli_census))
        puts("\n(--holders shows where the change is held, and takes longer)");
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

static hsd_status take_census(const comparison *c, size_t index, hsd_error *err, hsd_census **out)
{
    hsd_dump *dump = NULL;
    hsd_status status = hsd_inputs_open(c->inputs, index, err, &dump);
    if (status == HSD_OK)
        status = hsd_census_take(dump, &cli_census, err, out);
    hsd_dump_close(dump);
    cli_census.quiet = true; /* the notes hold for both dumps */
    return status;
}

static bool wants_holders(const comparison *c)
{
    return holders_asked ||
           (!hsd_census_is_chosen(&cli_census) &&
            (c->dump_count > 2 || (c->old_census->total_objects <= QUICK_OBJECTS &&
                                   c->new_census->total_objects <= QUICK_OBJECTS)));
}

/* One dump at a time, so that a series needs no more memory than its largest. */
static hsd_status find_holders(comparison *c, hsd_error *err)
{
    hsd_status status = HSD_OK;
    if (!(c->growth = hsd_growth_new(c->dump_count))) {
        *err = (hsd_error){HSD_E_NOMEM, "out of memory"};
        return HSD_E_NOMEM;
    }
    for (size_t i = 0; status == HSD_OK && i < c->dump_count; i++) {
        hsd_dump *dump = NULL;
        status = hsd_inputs_open(c->inputs, i, err, &dump);
        if (status == HSD_OK)
            status = hsd_growth_add(c->growth, dump, err);
        hsd_dump_close(dump);
    }
    return status == HSD_OK ? hsd_growth_holders(c->growth, err, &c->holders, &c->holder_count)
                            : status;
}

static int compare_inputs(comparison *c, int operand_count)
{
    hsd_error err;
    bool is_named_pair = operand_count == 2 && c->dump_count == 2;
    if (c->dump_count < 2)
        return cli_fail("diff needs two dumps or more: OLD NEW");
    if ((!is_named_pair && hsd_inputs_sort_by_time(c->inputs, &err) != HSD_OK) ||
        take_census(c, 0, &err, &c->old_census) != HSD_OK ||
        take_census(c, c->dump_count - 1, &err, &c->new_census) != HSD_OK ||
        (wants_holders(c) && find_holders(c, &err) != HSD_OK))
        return cli_report(&err);
    cli_progress_end();
    return compare(c);
}

static int run(int count, char **operands)
{
    comparison c = {.inputs = cli_find_dumps(count, operands)};
    if (!c.inputs)
        return CLI_ERROR;
    c.dump_count = hsd_inputs_count(c.inputs);
    int status = compare_inputs(&c, count);
    hsd_growth_free(c.growth);
    hsd_census_free(c.old_census);
    hsd_census_free(c.new_census);
    hsd_inputs_free(c.inputs);
    return status;
}

const cli_command cli_command_diff = {
    .name = "diff",
    .operands = "OLD NEW...",
    .summary = "what grew or shrank between dumps, and where it is held",
    .details = "Package versions and unit hashes are ignored, so two builds can be compared.\n"
               "Three dumps or more are put in time order, and show which holders grow steadily.\n"
               "Holders need --holders with --by, and for two dumps of over 2 million objects.",
    .example = "hsdump diff server.4711.001.hsd server.4711.002.hsd --fail-over 10M",
    .rank = 40,
    .options = (const cli_option[]){CLI_CENSUS_OPTIONS,
                                    {"top", 0, CLI_OPTION_COUNT, &top, "N",
                                     "show N rows; 0 for all (default 30, or all as JSON)"},
                                    {"fail-over", 0, CLI_OPTION_SIZE, &most_growth, "SIZE",
                                     "exit with 1 if the total grew by more"},
                                    {"holders", 0, CLI_OPTION_FLAG, &holders_asked, NULL,
                                     "always say where the change is held, by dominator path"},
                                    CLI_JSON_OPTION,
                                    {0}},
    .least_operands = 1,
    .most_operands = -1,
    .run = run,
    .more_help = cli_census_print_keys,
    .reads_dumps = true,
};
