#include "cli.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define COMMAND(name) extern const cli_command cli_command_##name;
#include "commands.inc"
#undef COMMAND

#define COMMAND(name) &cli_command_##name,
static const cli_command *commands[] = {
#include "commands.inc"
};

enum { COMMAND_COUNT = sizeof commands / sizeof(void *) };

static int by_rank(const void *left, const void *right)
{
    return (int)(*(const cli_command *const *)left)->rank -
           (int)(*(const cli_command *const *)right)->rank;
}

const cli_command *cli_command_at(size_t index)
{
    return index < COMMAND_COUNT ? commands[index] : NULL;
}

static void print_usage(FILE *out)
{
    fputs("Usage: hsdump COMMAND [OPTIONS] [ARGUMENTS]\n\n"
          "Heap dumps of Haskell programs: take them, and find what holds the memory.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-11s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExample:\n"
          "  ghc Main.hs $(hsdump ghc-flags)\n"
          "  ./Main & sleep 5; kill -USR2 $!\n"
          "  hsdump census Main.*.001.hsd\n\n"
          "`hsdump COMMAND --help` has a command's options. The exit status is 0 on success,\n"
          "1 if a check that you asked for failed, and 2 on any other error.\n",
          out);
}

static int dispatch(int argc, char **argv)
{
    bool wants_help = strcmp(argv[0], "help") == 0 || strcmp(argv[0], "--help") == 0 ||
                      strcmp(argv[0], "-h") == 0;
    if (wants_help && argc == 1) {
        print_usage(stdout);
        return CLI_OK;
    }
    if (strcmp(argv[0], "--version") == 0 || strcmp(argv[0], "version") == 0) {
        printf("hsdump %s\n", hsd_version());
        return CLI_OK;
    }
    char *name = argv[wants_help];
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(commands[i]->name, name) == 0)
            return wants_help ? cli_run(commands[i], 2, (char *[]){name, "--help", NULL})
                              : cli_run(commands[i], argc, argv);
    return cli_fail("no command '%s'; `hsdump --help` lists them", name);
}

int main(int argc, char **argv)
{
#ifdef M_MMAP_THRESHOLD
    /* Left alone, glibc raises this as it goes, and then keeps the large arrays that are freed. */
    enum { OWN_MAPPING_BYTES = 1 << 20 };
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
#endif
    qsort(commands, COMMAND_COUNT, sizeof(void *), by_rank);
    if (argc < 2) {
        print_usage(stderr);
        return CLI_ERROR;
    }
    int status = dispatch(argc - 1, argv + 1);
    cli_progress_end();
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_fail("cannot write to standard output: %s", strerror(errno));
    return status;
}
