#include "cli.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_ROWS = 8 };

static uint64_t top = HSD_UNKNOWN;

static int largest_part_first(const void *left, const void *right)
{
    const hsd_memory_part *a = left, *b = right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes ? 1 : -1) : strcmp(a->name, b->name);
}

static json_t *json_steps(const uint64_t counts[HSD_OCCUPANCY_STEPS])
{
    json_t *steps = json_array();
    for (size_t step = 0; step < HSD_OCCUPANCY_STEPS; step++)
        json_array_append_new(steps, cli_json_number(counts[step]));
    return steps;
}

static json_t *json_blocks(const hsd_memory_account *account)
{
    json_t *kinds = json_array();
    for (hsd_block_kind kind = 0; kind < HSD_BLOCK_STATIC; kind++) {
        const hsd_block_occupancy *blocks = &account->blocks[kind];
        json_array_append_new(kinds,
                              json_pack("{ss so so so so}", "kind", hsd_block_kind_name(kind),
                                        "bytes", cli_json_number(blocks->bytes), "resident_bytes",
                                        cli_json_number(blocks->resident_bytes), "live_bytes",
                                        cli_json_number(blocks->live_bytes), "occupancy",
                                        json_steps(blocks->blocks)));
    }
    return kinds;
}

static json_t *json_owner(const hsd_array_owner *owner)
{
    return json_pack("{so so so so so so}", "name", cli_json_text(owner->name), "arrays",
                     cli_json_number(owner->arrays), "bytes", cli_json_number(owner->bytes),
                     "pinned_bytes", cli_json_number(owner->pinned_bytes), "pinned_slack_bytes",
                     cli_json_number(owner->pinned_slack_bytes), "free_bytes",
                     cli_json_number(owner->free_bytes));
}

static json_t *json_share(const char *name, uint64_t bytes)
{
    return json_pack("{so so}", "name", cli_json_text(name), "bytes", cli_json_number(bytes));
}

static int print_json(const hsd_memory_account *account, const hsd_memory_part *ranked)
{
    json_t *parts = json_array(), *owners = json_array(), *outside = json_array();
    for (size_t i = 0; i < HSD_MEMORY_PART_COUNT; i++)
        json_array_append_new(parts, json_share(ranked[i].name, ranked[i].bytes));
    for (size_t i = 0; i < cli_rows(top, 0, account->owner_count); i++)
        json_array_append_new(owners, json_owner(&account->owners[i]));
    for (size_t i = 0; i < cli_rows(top, 0, account->outside_count); i++)
        json_array_append_new(outside,
                              json_share(account->outside[i].name, account->outside[i].bytes));
    return cli_print_json(json_pack(
        "{so so so sI so so so so so so}", "resident_bytes",
        cli_json_number(account->knows_residency ? account->total_bytes : HSD_UNKNOWN),
        "total_bytes", cli_json_number(account->total_bytes), "parts", parts, "rest_bytes",
        (json_int_t)account->rest_bytes, "live_bytes", cli_json_number(account->live_bytes),
        "absent_live_bytes", cli_json_number(account->absent_live_bytes), "blocks",
        json_blocks(account), "megablocks", json_steps(account->megablocks), "byte_arrays", owners,
        "outside_heap", outside));
}

static void print_parts(const hsd_memory_account *account, const hsd_memory_part *ranked)
{
    printf("%10s %7s  PART\n", account->knows_residency ? "RESIDENT" : "MAPPED", "SHARE");
    for (const hsd_memory_part *part = ranked; part < ranked + HSD_MEMORY_PART_COUNT; part++)
        printf("%10s %6.1f%%  %s\n", hsd_text_bytes(part->bytes).text,
               cli_percent(part->bytes, account->total_bytes), part->label);
    if (account->rest_bytes)
        printf("%10s %7s  not explained\n",
               cli_text_change(account->total_bytes - (uint64_t)account->rest_bytes,
                               account->total_bytes)
                   .text,
               "");
    printf("%10s %6.1f%%  total\n\n", hsd_text_bytes(account->total_bytes).text, 100.0);
    printf("Largest: %s. %s\n", ranked->label, ranked->remedy);
    if (!account->knows_residency)
        puts("This dump does not know which pages were resident, so all of the heap is counted.");
    if (account->absent_live_bytes)
        printf("Another %s of live objects is swapped out or has never been written.\n",
               hsd_text_bytes(account->absent_live_bytes).text);
}

static void print_steps(const uint64_t counts[HSD_OCCUPANCY_STEPS])
{
    for (size_t step = 0; step < HSD_OCCUPANCY_STEPS; step++)
        printf(" %9s", hsd_text_count(counts[step]).text);
    putchar('\n');
}

static void print_occupancy(const hsd_memory_account *account)
{
    printf("\n%-10s %10s %10s %9s %9s %9s %9s %9s\n", "BLOCKS", "BYTES", "LIVE", "EMPTY", "TO 25%",
           "TO 50%", "TO 75%", "TO 100%");
    for (hsd_block_kind kind = 0; kind < HSD_BLOCK_STATIC; kind++) {
        const hsd_block_occupancy *blocks = &account->blocks[kind];
        if (blocks->bytes == 0)
            continue;
        printf("%-10s %10s %10s", hsd_block_kind_name(kind), hsd_text_bytes(blocks->bytes).text,
               hsd_text_bytes(blocks->live_bytes).text);
        print_steps(blocks->blocks);
    }
    printf("%-32s", "megablocks, by blocks in use");
    print_steps(account->megablocks);
}

static void print_owners(const hsd_memory_account *account)
{
    size_t rows = cli_rows(top, USUAL_ROWS, account->owner_count);
    if (rows)
        printf("\n%10s %11s %10s %11s %10s  OWNER OF BYTE ARRAYS\n", "BYTES", "ARRAYS", "PINNED",
               "KEEPS SLACK", "KEEPS FREE");
    for (size_t i = 0; i < rows; i++) {
        const hsd_array_owner *owner = &account->owners[i];
        printf("%10s %11s %10s %11s %10s  ", hsd_text_bytes(owner->bytes).text,
               hsd_text_count(owner->arrays).text, hsd_text_bytes(owner->pinned_bytes).text,
               hsd_text_bytes(owner->pinned_slack_bytes).text,
               hsd_text_bytes(owner->free_bytes).text);
        cli_put_text(owner->name);
        putchar('\n');
    }
    if (rows < account->owner_count)
        printf("%58s(%zu more; --top 0 shows all)\n", "", account->owner_count - rows);
}

static void print_outside(const hsd_memory_account *account)
{
    size_t rows = cli_rows(top, USUAL_ROWS, account->outside_count);
    if (rows)
        printf("\n%10s  OUTSIDE THE HASKELL HEAP\n", "RESIDENT");
    for (size_t i = 0; i < rows; i++) {
        printf("%10s  ", hsd_text_bytes(account->outside[i].bytes).text);
        cli_put_text(account->outside[i].name);
        putchar('\n');
    }
    if (rows < account->outside_count)
        printf("%12s(%zu more; --top 0 shows all)\n", "", account->outside_count - rows);
}

static int run(int count, char **operands)
{
    hsd_memory_account *account;
    hsd_memory_part ranked[HSD_MEMORY_PART_COUNT];
    hsd_error err;
    hsd_dump *dump = cli_open_dump(operands[0], NULL);
    (void)count;
    if (!dump)
        return CLI_ERROR;
    hsd_status taken = hsd_memory_account_take(dump, &err, &account);
    hsd_dump_close(dump);
    cli_progress_end();
    if (taken != HSD_OK)
        return cli_report(&err);
    memcpy(ranked, account->parts, sizeof ranked);
    qsort(ranked, HSD_MEMORY_PART_COUNT, sizeof *ranked, largest_part_first);
    int status = CLI_OK;
    if (cli_json) {
        status = print_json(account, ranked);
    } else {
        print_parts(account, ranked);
        print_occupancy(account);
        print_owners(account);
        print_outside(account);
    }
    hsd_memory_account_free(account);
    return status;
}

const cli_command cli_command_memory = {
    .name = "memory",
    .operands = "DUMP",
    .summary = "where the resident size goes: live data, garbage, slack, free blocks, C",
    .example = "hsdump memory server.4711.001.hsd",
    .rank = 64,
    .options = (const cli_option[]){{"top", 0, CLI_OPTION_COUNT, &top, "N",
                                     "show N owners and mappings; 0 for all (default 8, or all as "
                                     "JSON)"},
                                    CLI_JSON_OPTION,
                                    {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .reads_dumps = true,
};
