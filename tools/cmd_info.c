#include "cli.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    uint64_t groups, bytes;
} block_total;

static void add_group(void *context, const hsd_block_group *group)
{
    block_total *total = (block_total *)context + group->kind;
    total->groups++;
    total->bytes += group->bytes;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static const char rts_prefix[] = "rts.";

static bool is_rts_flag(const hsd_fact *fact)
{
    return strncmp(fact->name, rts_prefix, strlen(rts_prefix)) == 0;
}

static json_t *facts_as_json(const hsd_dump *dump)
{
    static const char *const always[] = {"ghc_version", "way", "consistency", "live_bytes",
                                         "live_objects"};
    size_t count;
    const hsd_fact *facts = hsd_dump_facts(dump, &count);
    json_t *root = json_object(), *arguments = json_array(), *flags = json_object();
    for (size_t i = 0; i < sizeof always / sizeof always[0]; i++)
        json_object_set_new(root, always[i], json_null());
    for (const hsd_fact *fact = facts; fact < facts + count; fact++) {
        bool is_address =
            strcmp(fact->name, "heap_start") == 0 || strcmp(fact->name, "heap_end") == 0;
        json_t *value = fact->text   ? cli_json_text(fact->text)
                        : is_address ? cli_json_address(fact->number)
                                     : cli_json_number(fact->number);
        if (strcmp(fact->name, "argument") == 0)
            json_array_append_new(arguments, value);
        else if (is_rts_flag(fact))
            json_object_set_new(flags, fact->name + strlen(rts_prefix), value);
        else
            json_object_set_new(root, fact->name, value);
    }
    json_object_set_new(root, "arguments", arguments);
    json_object_set_new(root, "rts_flags", flags);
    return root;
}

static int print_json(const hsd_dump *dump, const block_total *totals)
{
    size_t count;
    const hsd_mapping *mappings = hsd_dump_mappings(dump, &count);
    json_t *root = facts_as_json(dump), *blocks = json_array(), *maps = json_array();
    for (int kind = 0; kind < HSD_BLOCK_KIND_COUNT; kind++)
        if (totals[kind].groups)
            json_array_append_new(blocks, json_pack("{ss so so}", "kind", hsd_block_kind_name(kind),
                                                    "groups", cli_json_number(totals[kind].groups),
                                                    "bytes", cli_json_number(totals[kind].bytes)));
    for (size_t i = 0; i < count; i++)
        json_array_append_new(maps, json_pack("{so so so so}", "start",
                                              cli_json_address(mappings[i].start), "end",
                                              cli_json_address(mappings[i].end), "resident_bytes",
                                              cli_json_number(mappings[i].resident_bytes), "path",
                                              cli_json_text(mappings[i].path)));
    json_object_set_new(root, "format_version", json_integer(hsd_dump_format_version(dump)));
    json_object_set_new(root, "file_bytes", cli_json_number(hsd_dump_file_bytes(dump)));
    json_object_set_new(root, "blocks", blocks);
    json_object_set_new(root, "mappings", maps);
    return cli_print_json(root);
}

static void print_value(const hsd_fact *fact)
{
    if (fact->text)
        cli_put_text(fact->text);
    else if (strcmp(fact->name, "started_ns") == 0 || strcmp(fact->name, "taken_ns") == 0)
        fputs(hsd_text_time(fact->number).text, stdout);
    else if (ends_with(fact->name, "_ns"))
        printf("%.1f ms", (double)fact->number / 1e6);
    else if (ends_with(fact->name, "_bytes"))
        fputs(hsd_text_bytes(fact->number).text, stdout);
    else if (strcmp(fact->name, "pid") == 0)
        printf("%" PRIu64, fact->number);
    else
        fputs(hsd_text_count(fact->number).text, stdout);
}

static void print_row(const hsd_dump *dump, const char *label, const char *name)
{
    size_t count, shown = 0;
    const hsd_fact *facts = hsd_dump_facts(dump, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(facts[i].name, name) == 0) {
            printf("%-*s ", shown ? 0 : 21, shown ? "" : label);
            print_value(&facts[i]);
            shown++;
        }
    if (shown)
        putchar('\n');
}

static void print_table(const hsd_dump *dump, const block_total *totals)
{
    static const char *const rows[][2] = {
        {"Program", "program"},
        {"Command line", "argument"},
        {"Process", "pid"},
        {"Started", "started_ns"},
        {"Taken", "taken_ns"},
        {"Taken by", "source"},
        {"Stopped at", "consistency"},
        {"Paused for", "pause_ns"},
        {"Redacted", "redacted"},
        {"GHC", "ghc_version"},
        {"Way", "way"},
        {"Generations", "generations"},
        {"Capabilities", "capabilities"},
        {"Resident", "resident_bytes"},
        {"Live", "live_bytes"},
        {"Live objects", "live_objects"},
        {"Undecodable pointers", "undecodable_pointers"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof rows[0]; i++)
        print_row(dump, rows[i][0], rows[i][1]);
    printf("%-21s %s, format version %u%s\n", "File",
           hsd_text_bytes(hsd_dump_file_bytes(dump)).text, hsd_dump_format_version(dump),
           hsd_dump_number(dump, "all_blocks") == 1 ? ", with dead words" : "");
    printf("\n%10s %11s  %s\n", "BYTES", "GROUPS", "KIND OF BLOCK");
    for (int kind = 0; kind < HSD_BLOCK_KIND_COUNT; kind++)
        if (totals[kind].groups)
            printf("%10s %11s  %s\n", hsd_text_bytes(totals[kind].bytes).text,
                   hsd_text_count(totals[kind].groups).text, hsd_block_kind_name(kind));
}

static int run(int count, char **operands)
{
    block_total totals[HSD_BLOCK_KIND_COUNT] = {{0}};
    hsd_error err;
    hsd_dump *dump = cli_open_dump(operands[0], NULL);
    int status = CLI_OK;
    (void)count;
    if (!dump)
        return CLI_ERROR;
    hsd_status visited = hsd_dump_groups(dump, add_group, totals, &err);
    cli_progress_end();
    if (visited != HSD_OK)
        status = cli_report(&err);
    else if (cli_json)
        status = print_json(dump, totals);
    else
        print_table(dump, totals);
    hsd_dump_close(dump);
    return status;
}

const cli_command cli_command_info = {
    .name = "info",
    .operands = "DUMP",
    .summary = "what a dump is of, and how large its heap is",
    .details = "With --json it also gives the runtime's flags and the process's mappings.",
    .example = "hsdump info server.4711.001.hsd",
    .rank = 20,
    .options = (const cli_option[]){CLI_JSON_OPTION, {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .reads_dumps = true,
};
