#include "closure_print.h"

#include <inttypes.h>

enum { USUAL_GROUPS = 20, USUAL_FRAMES = 50, LISTED_THREADS = 3, LISTED_RUNS = 30 };

static uint64_t top = HSD_UNKNOWN, chosen_id = HSD_UNKNOWN;

static json_t *json_thread(const hsd_thread *t)
{
    json_t *waits_on = t->waits_on_code
                           ? json_pack("{so ss}", "address", cli_json_address(t->waits_on_address),
                                       "type", hsd_closure_type_name(t->waits_on_code->type))
                           : json_null();
    json_t *json = json_pack(
        "{so so ss ss ss so so so sI ss sI sI sI}", "id", cli_json_number(t->id), "label",
        cli_json_text(t->label), "state", t->state, "what_next", t->what_next, "why_blocked",
        t->why_blocked, "address", cli_json_address(t->address), "waits_on", waits_on,
        "waits_on_descriptor", cli_json_number(t->waits_on_descriptor), "flags",
        (json_int_t)t->flags, "flag_names", hsd_thread_flags_text(t->flags).text, "saved_errno",
        (json_int_t)t->saved_errno, "dirty", (json_int_t)t->dirty, "allocation_limit",
        (json_int_t)t->allocation_limit);
    json_object_update_new(
        json, json_pack("{so so so so so so}", "stack_bytes", cli_json_number(t->stack_bytes),
                        "stack_used_bytes", cli_json_number(t->stack_used_bytes), "stack_chunks",
                        cli_json_number(t->stack_chunks), "frame_count",
                        cli_json_number(t->frame_count), "cost_centre_stack",
                        cli_json_text(t->cost_centre_stack), "group", cli_json_number(t->group)));
    return json;
}

static json_t *json_group(const hsd_thread_group *group)
{
    json_t *ids = json_array(), *runs = json_array();
    for (size_t i = 0; i < group->thread_count; i++)
        json_array_append_new(ids, cli_json_number(group->threads[i]->id));
    for (const hsd_frame_run *run = group->runs; run < group->runs + group->run_count; run++) {
        json_t *json = json_pack("{so so}", "code", cli_json_code(run->code), "count",
                                 cli_json_number(run->count));
        if (run->cycle_runs)
            json_object_update_new(json, json_pack("{so so}", "cycle_runs",
                                                   cli_json_number(run->cycle_runs), "cycle_count",
                                                   cli_json_number(run->cycle_count)));
        json_array_append_new(runs, json);
    }
    return json_pack("{so ss so so so so so}", "count", cli_json_number(group->thread_count),
                     "state", group->threads[0]->state, "stack_bytes",
                     cli_json_number(group->stack_bytes), "stack_used_bytes",
                     cli_json_number(group->stack_used_bytes), "ids", ids, "frames", runs,
                     "frames_left_out", cli_json_number(group->frames_left_out));
}

static json_t *json_listing(const hsd_threads *all, json_t *threads, json_t *groups)
{
    return json_pack("{so so so so so}", "total_threads", cli_json_number(all->thread_count),
                     "total_groups", cli_json_number(all->group_count), "labels_missing",
                     cli_json_text(all->labels_missing), "threads", threads, "groups", groups);
}

static int print_json(const hsd_threads *all)
{
    size_t rows = cli_rows(top, 0, all->group_count);
    json_t *threads = json_array(), *groups = json_array();
    for (size_t i = 0; i < all->thread_count; i++)
        if (all->threads[i].group < rows)
            json_array_append_new(threads, json_thread(&all->threads[i]));
    for (size_t i = 0; i < rows; i++)
        json_array_append_new(groups, json_group(&all->groups[i]));
    return cli_print_json(json_listing(all, threads, groups));
}

static void print_thread(const hsd_thread *t)
{
    printf("  thread %" PRIu64, t->id);
    if (t->label) {
        fputs(" \"", stdout);
        cli_put_text(t->label);
        putchar('"');
    }
    printf(" at 0x%" PRIx64, t->address);
    if (t->waits_on_code)
        printf(", waits on %s 0x%" PRIx64, hsd_closure_type_name(t->waits_on_code->type),
               t->waits_on_address);
    if (t->waits_on_descriptor != HSD_UNKNOWN)
        printf(", waits on descriptor %" PRIu64, t->waits_on_descriptor);
    printf("\n    %s, %s, flags %s, errno %" PRIu32 ", dirty %" PRIu32 ", allocation limit %" PRId64
           "\n",
           t->what_next, t->why_blocked, t->flags ? hsd_thread_flags_text(t->flags).text : "0",
           t->saved_errno, t->dirty, t->allocation_limit);
    if (t->cost_centre_stack) {
        fputs("    cost centres ", stdout);
        cli_put_text(t->cost_centre_stack);
        putchar('\n');
    }
}

static void print_runs(const hsd_thread_group *group)
{
    size_t cycle_end = 0, i = 0;
    for (; i < group->run_count && (i < LISTED_RUNS || i < cycle_end || top == 0); i++) {
        const hsd_frame_run *run = &group->runs[i];
        if (run->cycle_runs) {
            printf("    %s times:\n", hsd_text_count(run->cycle_count).text);
            cycle_end = i + run->cycle_runs;
        }
        fputs(i < cycle_end ? "      " : "    ", stdout);
        if (run->count > 1)
            printf("%s x ", hsd_text_count(run->count).text);
        cli_put_frame_code(run->code);
        putchar('\n');
    }
    if (i < group->run_count || group->frames_left_out)
        printf("    (more frames; --id %" PRIu64 " --top 0 shows all)\n", group->threads[0]->id);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void print_heading(const hsd_thread *first, size_t count, uint64_t bytes, uint64_t used)
{
    printf("%s thread%s, %s; %s of stack, %s in use\n", hsd_text_count(count).text, plural(count),
           first->state, hsd_text_bytes(bytes).text, hsd_text_bytes(used).text);
}

static void print_group(const hsd_thread_group *group)
{
    const hsd_thread *first = group->threads[0];
    size_t listed =
        top == 0 ? group->thread_count : cli_rows(LISTED_THREADS, 0, group->thread_count);
    print_heading(first, group->thread_count, group->stack_bytes, group->stack_used_bytes);
    for (size_t i = 0; i < listed; i++)
        print_thread(group->threads[i]);
    if (listed < group->thread_count)
        printf("  and %s more\n", hsd_text_count(group->thread_count - listed).text);
    printf("  %s frame%s\n", hsd_text_count(first->frame_count).text, plural(first->frame_count));
    print_runs(group);
    putchar('\n');
}

static int print_groups(const hsd_threads *all)
{
    size_t rows = cli_rows(top, USUAL_GROUPS, all->group_count);
    for (size_t i = 0; i < rows; i++)
        print_group(&all->groups[i]);
    printf("%s thread%s in %s group%s%s.\n", hsd_text_count(all->thread_count).text,
           plural(all->thread_count), hsd_text_count(all->group_count).text,
           plural(all->group_count), rows < all->group_count ? "; --top 0 shows all" : "");
    if (all->labels_missing)
        printf("No labels: %s.\n", all->labels_missing);
    return CLI_OK;
}

static int print_one(hsd_dump *dump, const hsd_threads *all)
{
    size_t index = 0;
    hsd_error err;
    while (index < all->thread_count && all->threads[index].id != chosen_id)
        index++;
    if (index == all->thread_count)
        return cli_fail("%s: no thread has the id %" PRIu64, hsd_dump_name(dump), chosen_id);
    const hsd_thread *thread = &all->threads[index];
    json_t *json = cli_json ? json_thread(thread) : NULL;
    if (!cli_json) {
        print_heading(thread, 1, thread->stack_bytes, thread->stack_used_bytes);
        print_thread(thread);
    }
    if (cli_show_frames(dump, thread->closure, cli_rows(top, cli_json ? 0 : USUAL_FRAMES, SIZE_MAX),
                        2, &err, json) != HSD_OK) {
        json_decref(json);
        return cli_report(&err);
    }
    return cli_json ? cli_print_json(json_listing(all, json_pack("[o]", json), json_array()))
                    : CLI_OK;
}

static int run(int count, char **operands)
{
    hsd_threads *all;
    hsd_error err;
    hsd_dump *dump = cli_open_dump(operands[0], NULL);
    (void)count;
    if (!dump)
        return CLI_ERROR;
    hsd_status taken = hsd_threads_take(dump, &err, &all);
    cli_progress_end();
    int status = taken != HSD_OK            ? cli_report(&err)
                 : chosen_id != HSD_UNKNOWN ? print_one(dump, all)
                 : cli_json                 ? print_json(all)
                                            : print_groups(all);
    hsd_threads_free(all);
    hsd_dump_close(dump);
    return status;
}

const cli_command cli_command_threads = {
    .name = "threads",
    .operands = "DUMP",
    .summary = "Haskell threads, grouped by state and stack",
    .example = "hsdump threads server.4711.001.hsd\nhsdump threads server.4711.001.hsd --id 42",
    .rank = 36,
    .options = (const cli_option[]){{"id", 0, CLI_OPTION_COUNT, &chosen_id, "ID",
                                     "one thread, frame by frame with every slot"},
                                    {"top", 0, CLI_OPTION_COUNT, &top, "N",
                                     "show N groups (default 20), or with --id N frames (default "
                                     "50); 0 for all, as is the default for JSON"},
                                    CLI_JSON_OPTION,
                                    {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .reads_dumps = true,
};
