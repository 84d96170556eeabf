#include "cli.h"

#include <inttypes.h>
#include <stdlib.h>

enum { USUAL_ROWS = 25 };

static uint64_t top = HSD_UNKNOWN;

static int most_retained_first(const void *left, const void *right, void *context)
{
    const hsd_dominator_row *rows = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    if (rows[a].object.retained_bytes != rows[b].object.retained_bytes)
        return rows[a].object.retained_bytes < rows[b].object.retained_bytes ? 1 : -1;
    return (a > b) - (a < b);
}

static json_t *row_as_json(const hsd_dominator_tree *tree, const hsd_dominator_row *row)
{
    json_t *value = cli_json_object(&row->object);
    json_object_update_new(
        value, json_pack("{so sb so so s{so so so sb}}", "root", cli_json_text(row->object.root),
                         "held", row->is_held, "depth", cli_json_number(row->depth), "parent",
                         row->depth ? cli_json_address(tree->rows[row->parent].object.address)
                                    : json_null(),
                         "group", "objects", cli_json_number(row->objects), "bytes",
                         cli_json_number(row->bytes), "retained_bytes",
                         cli_json_number(row->retained_bytes), "mixed", row->is_mixed));
    return value;
}

static int print_json(const hsd_dominator_tree *tree)
{
    size_t *order = calloc(tree->row_count + 1, sizeof *order);
    if (!order)
        return cli_fail("out of memory");
    for (size_t i = 0; i < tree->row_count; i++)
        order[i] = i;
    qsort_r(order, tree->row_count, sizeof *order, most_retained_first, (void *)tree->rows);
    json_t *objects = json_array();
    for (size_t i = 0; i < tree->row_count; i++)
        json_array_append_new(objects, row_as_json(tree, &tree->rows[order[i]]));
    free(order);
    return cli_print_json(json_pack("{so so so}", "total_bytes", cli_json_number(tree->total_bytes),
                                    "total_rows", cli_json_number(tree->total_rows), "objects",
                                    objects));
}

static void print_table(const hsd_dominator_tree *tree, bool is_whole)
{
    printf("%10s %7s %10s %13s  %14s  %s\n", "RETAINED", "SHARE", "OWN", "OBJECTS", "LARGEST",
           "NAME");
    for (const hsd_dominator_row *row = tree->rows; row < tree->rows + tree->row_count; row++) {
        printf("%10s %6.1f%% %10s %13s  %#14" PRIx64 "  %*s",
               hsd_text_bytes(row->retained_bytes).text,
               cli_percent(row->retained_bytes, tree->total_bytes), hsd_text_bytes(row->bytes).text,
               hsd_text_count(row->objects).text, row->object.address, (int)row->depth * 2, "");
        cli_put_text(row->is_mixed ? "(other)" : row->object.name);
        cli_put_location(row->is_mixed ? "" : row->object.location);
        if (row->depth == 0 && (row->object.root || is_whole)) {
            fputs("  [", stdout);
            cli_put_text(row->object.root ? row->object.root
                         : row->is_held   ? "shared by several roots"
                                          : "awaiting collection");
            putchar(']');
        }
        putchar('\n');
    }
    if (tree->row_count < tree->total_rows)
        printf("%61s(%zu more; --top 0 shows all)\n", "", tree->total_rows - tree->row_count);
    printf("%10s %6.1f%% %42stotal\n", hsd_text_bytes(tree->total_bytes).text, 100.0, "");
}

static int run(int count, char **operands)
{
    hsd_dominator_tree *tree;
    hsd_error err;
    if (hsd_census_is_chosen(&cli_census) && count > 1)
        return cli_fail("--by sums the whole heap, so it takes no address");
    if (hsd_census_is_chosen(&cli_census))
        return cli_print_census(operands[0], top, true);
    hsd_dump *dump = cli_open_dump(operands[0], NULL);
    if (!dump)
        return CLI_ERROR;
    int status = CLI_OK;
    hsd_status taken = hsd_dominator_tree_take(dump, count > 1 ? operands[1] : NULL,
                                               top == HSD_UNKNOWN ? USUAL_ROWS : top, &err, &tree);
    cli_progress_end();
    if (taken != HSD_OK)
        status = cli_report(&err);
    else if (cli_json)
        status = print_json(tree);
    else
        print_table(tree, count == 1);
    hsd_dominator_tree_free(tree);
    hsd_dump_close(dump);
    return status;
}

const cli_command cli_command_dominators = {
    .name = "dominators",
    .operands = "DUMP [ADDRESS]",
    .summary = "who holds the memory: what each object alone keeps alive",
    .details =
        "Shows the dominator tree from the top, or from an address. A list or a tree is one\n"
        "row, and so are small objects of one name. --by sums by band instead.",
    .example = "hsdump dominators server.4711.001.hsd\n"
               "hsdump dominators server.4711.001.hsd --by package",
    .rank = 63,
    .options = (const cli_option[]){CLI_CENSUS_OPTIONS,
                                    {"top", 0, CLI_OPTION_COUNT, &top, "N",
                                     "show the N largest rows; 0 for all (default 25)"},
                                    CLI_JSON_OPTION,
                                    {0}},
    .least_operands = 1,
    .most_operands = 2,
    .run = run,
    .more_help = cli_census_print_keys,
    .reads_dumps = true,
};
