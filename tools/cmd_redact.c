#include "cli.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *output_path;
static hsd_redact_options options;

/* A plain dump is never replaced anyway. This guards one that is compressed or in an archive. */
static bool output_holds(const char *operand)
{
    struct stat output, input;
    size_t length = strlen(output_path);
    if (stat(output_path, &output) != 0 || !S_ISREG(output.st_mode))
        return false;
    if (stat(operand, &input) != 0)
        return strncmp(operand, output_path, length) == 0 && operand[length] == '/';
    return input.st_dev == output.st_dev && input.st_ino == output.st_ino;
}

static int run(int count, char **operands)
{
    (void)count;
    if (!output_path)
        return cli_fail("name the copy with -o");
    if (strcmp(output_path, "-") == 0 && isatty(STDOUT_FILENO))
        return cli_fail("a dump is binary; name a file with -o");
    if (output_holds(operands[0]))
        return cli_fail("%s holds the original, and a dump is never replaced", output_path);
    hsd_dump *dump = cli_open_dump(operands[0], NULL);
    if (!dump)
        return CLI_ERROR;
    hsd_output *copy;
    hsd_error err;
    cli_prepare_to_write(output_path);
    bool written = hsd_output_open(output_path, DEFFILEMODE, &err, &copy) == HSD_OK &&
                   hsd_redact(dump, &options, fileno(hsd_output_stream(copy)), &err) == HSD_OK &&
                   hsd_output_finish(copy, &err) == HSD_OK;
    hsd_output_close(copy);
    hsd_dump_close(dump);
    return written ? CLI_OK : cli_report(&err);
}

const cli_command cli_command_redact = {
    .name = "redact",
    .operands = "DUMP -o COPY",
    .summary = "copy a dump without the program's data",
    .details =
        "Censuses and retained sizes stay the same. Bytes, numbers, characters, dead words and\n"
        "the command line go. Lengths, constructors, sharing and the names of code remain.",
    .example = "hsdump redact server.4711.002.hsd -o for-the-ticket.hsd",
    .rank = 61,
    .options = (const cli_option[]){{"output", 'o', CLI_OPTION_TEXT, &output_path, "COPY",
                                     "where to write; - for standard output"},
                                    {"keep-labels", 0, CLI_OPTION_FLAG, &options.keep_thread_labels,
                                     NULL, "keep the labels of threads"},
                                    {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .reads_dumps = true,
};
