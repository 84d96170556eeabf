#include "cli.h"
#include "explore/explorer.h"
#include "explore/screen.h"

/* Once the terminal is taken over, nothing else may write to it. */
static bool is_loading = true;

static void progress_while_loading(void *context, const char *task, uint64_t done, uint64_t total)
{
    if (is_loading)
        cli_progress(context, task, done, total);
}

static int run(int count, char **operands)
{
    (void)count;
    if (!screen_is_usable())
        return CLI_ERROR;
    cli_open_options.progress = progress_while_loading;
    explorer heap = {.dump = cli_open_dump(operands[0], NULL)};
    if (!heap.dump)
        return CLI_ERROR;
    heap.name = hsd_dump_name(heap.dump);
    hsd_error err;
    hsd_status loaded = explorer_load(&heap, &err);
    is_loading = false;
    cli_progress_end();
    int status = loaded == HSD_OK ? explorer_run(&heap) : cli_report(&err);
    explorer_unload(&heap);
    hsd_dump_close(heap.dump);
    return status;
}

const cli_command cli_command_explore = {
    .name = "explore",
    .operands = "DUMP",
    .summary = "browse roots, dominators, objects and threads in the terminal",
    .details = "Press ? for the keys, and q to quit.",
    .example = "hsdump explore server.4711.002.hsd",
    .rank = 53,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .reads_dumps = true,
};
