#include "cli.h"

static uint64_t top = HSD_UNKNOWN;
static bool retained;

static int run(int count, char **operands)
{
    (void)count;
    return cli_print_census(operands[0], top, retained);
}

const cli_command cli_command_census = {
    .name = "census",
    .operands = "DUMP",
    .summary = "live bytes and objects by band, as GHC's heap profiler counts them",
    .example = "hsdump census server.4711.001.hsd --by package,block-kind --top 10\n"
               "hsdump census server.4711.001.hsd -hc -hbdrag,void",
    .rank = 30,
    .options = (const cli_option[]){CLI_CENSUS_OPTIONS,
                                    {"top", 0, CLI_OPTION_COUNT, &top, "N",
                                     "show N bands; 0 for all (default 30, or all as JSON)"},
                                    {"retained", 0, CLI_OPTION_FLAG, &retained, NULL,
                                     "add what each band alone keeps alive, and sort by it"},
                                    CLI_JSON_OPTION,
                                    {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .more_help = cli_census_print_keys,
    .reads_dumps = true,
};
