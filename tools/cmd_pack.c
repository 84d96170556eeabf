#include "cli.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *output_path;

static int pack(hsd_inputs *inputs, hsd_pack_format format)
{
    hsd_output *output;
    hsd_error err;
    cli_prepare_to_write(output_path);
    /* As private as the dumps in it. */
    hsd_status status = hsd_output_open(output_path, S_IRUSR | S_IWUSR, &err, &output);
    if (status == HSD_OK)
        status = hsd_pack(inputs, format, fileno(hsd_output_stream(output)), &err);
    if (status == HSD_OK)
        status = hsd_output_finish(output, &err);
    hsd_output_close(output);
    return status == HSD_OK ? CLI_OK : cli_report(&err);
}

static int run(int count, char **operands)
{
    hsd_pack_format format = HSD_PACK_TAR;
    hsd_error err;
    if (!output_path)
        return cli_fail("name the archive with -o");
    bool is_stdout = strcmp(output_path, "-") == 0;
    if (is_stdout && isatty(STDOUT_FILENO))
        return cli_fail("an archive is binary; name a file with -o");
    if (!is_stdout && hsd_pack_format_of(output_path, &err, &format) != HSD_OK)
        return cli_report(&err);
    hsd_inputs *inputs = cli_find_dumps(count, operands);
    int status = inputs ? pack(inputs, format) : CLI_ERROR;
    hsd_inputs_free(inputs);
    return status;
}

const cli_command cli_command_pack = {
    .name = "pack",
    .operands = "-o ARCHIVE DUMP...",
    .summary = "put a series of dumps into one archive",
    .details = "Every command reads the archive as it is; ARCHIVE/MEMBER picks one dump.",
    .example = "hsdump pack -o night.zip server.4711.*.hsd\n"
               "hsdump census night.zip/server.4711.002.hsd",
    .rank = 60,
    .options = (const cli_option[]){{"output", 'o', CLI_OPTION_TEXT, &output_path, "ARCHIVE",
                                     "a .tar, .zip, .tar.gz or .tar.zst; - for a tar on stdout"},
                                    {0}},
    .least_operands = 1,
    .most_operands = -1,
    .run = run,
    .reads_dumps = true,
};
