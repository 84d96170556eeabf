/* Parses a command's options from its table, and prints its --help from the same. */
#include "cli.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_LONG_CODE = 256, HELP_COLUMN = 26, MOST_ABBREVIATIONS = 32 };

bool cli_json, cli_strict_names;
static bool wants_help;
static uint64_t threads;
static cli_list projects;

static const cli_option reading_options[] = {
    {"threads", 0, CLI_OPTION_COUNT, &threads, "N", "work on N threads (default: every core)"},
    {"max-memory", 0, CLI_OPTION_SIZE, &cli_open_options.max_memory_bytes, "SIZE",
     "refuse graph work that needs more; with an index, use the disk"},
    {"salvage", 0, CLI_OPTION_FLAG, &cli_open_options.salvage, NULL,
     "read what is whole of a cut dump"},
    {"project", 0, CLI_OPTION_LIST, &projects, "DIR",
     "name fields and code from the build in DIR; may be repeated"},
    {"ghc", 0, CLI_OPTION_TEXT, &cli_open_options.ghc, "PROGRAM",
     "the GHC that reads the project's interface files"},
    {"trust-project", 0, CLI_OPTION_FLAG, &cli_open_options.trust_project, NULL,
     "use its field names even if it is of another build"},
    {0},
};

static const cli_option help_options[] = {
    {"help", 0, CLI_OPTION_FLAG, &wants_help, NULL, "print this text"},
    {0},
};

/* Every abbreviation of these worked before a later option began with the same letters. */
static const struct {
    const char *command, *option;
} kept_abbreviations[] = {
    {"capture", "timeout"}, {"run", "timeout"},       {"info", "threads"},
    {"verify", "threads"},  {"report", "threads"},    {"explore", "threads"},
    {"pack", "threads"},    {"redact", "threads"},    {"diff", "fail-over"},
    {"diff", "salvage"},    {"retainers", "salvage"}, {"convert", "paths-to"},
};

/* What getopt_long is given. */
typedef struct {
    struct option longs[CLI_MOST_OPTIONS + MOST_ABBREVIATIONS + 1];
    char abbreviations[MOST_ABBREVIATIONS][MOST_ABBREVIATIONS];
    char shorts[2 * CLI_MOST_OPTIONS + sizeof "+:"];
} grammar;

static void add_options(cli_option_set *set, const cli_option *options)
{
    for (; options && options->name && set->count < CLI_MOST_OPTIONS; options++)
        set->all[set->count++] = *options;
}

static void print_indented(const char *lines)
{
    for (size_t length; *lines; lines += length + (lines[length] == '\n')) {
        length = strcspn(lines, "\n");
        printf("  %.*s\n", (int)length, lines);
    }
}

static void print_help(const cli_command *command, const cli_option_set *set)
{
    printf("Usage: hsdump %s [OPTIONS] %s\n\n%c%s.\n", command->name, command->operands,
           toupper((unsigned char)command->summary[0]), command->summary + 1);
    if (command->details)
        printf("\n%s%s", command->details,
               command->details[strlen(command->details) - 1] == '\n' ? "" : "\n");
    puts("\nOptions:");
    for (const cli_option *option = set->all; option < set->all + set->count; option++) {
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf("--%s %s", option->name, option->value_name ? option->value_name : "");
        printf("%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", option->help);
    }
    if (command->more_help)
        command->more_help();
    puts("\nExample:");
    print_indented(command->example);
}

static bool parse_count(const char *text, uint64_t *count)
{
    char *end;
    errno = 0;
    *count = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && errno == 0;
}

static bool add_to_list(cli_list *list, const char *text)
{
    if (list->count == sizeof list->items / sizeof list->items[0])
        return false;
    list->items[list->count++] = text;
    return true;
}

static bool set_option(const cli_option *option, const char *text)
{
    const char *wanted = NULL;
    switch (option->type) {
    case CLI_OPTION_FLAG:
        *(bool *)option->value = true;
        break;
    case CLI_OPTION_TEXT:
        *(const char **)option->value = text;
        break;
    case CLI_OPTION_COUNT:
        wanted = parse_count(text, option->value) ? NULL : "a whole number";
        break;
    case CLI_OPTION_SIZE:
        wanted = hsd_parse_size(text, option->value) ? NULL : "a size such as 500M or 1.5Gi";
        break;
    case CLI_OPTION_SECONDS:
        wanted = hsd_parse_duration(text, option->value) ? NULL : "a time such as 500ms or 1m30s";
        break;
    case CLI_OPTION_LIST:
        wanted = add_to_list(option->value, text) ? NULL : "fewer values";
        break;
    case CLI_OPTION_RTS_PROFILE:
        return cli_census_add_rts_flag(text);
    case CLI_OPTION_CENSUS_FILTER:
        return cli_census_add_filter(text);
    }
    if (wanted)
        cli_note("--%s needs %s, not '%s'", option->name, wanted, text);
    return !wanted;
}

static bool keeps_abbreviations(const cli_command *command, const cli_option *option)
{
    for (size_t i = 0; i < sizeof kept_abbreviations / sizeof kept_abbreviations[0]; i++)
        if (strcmp(kept_abbreviations[i].command, command->name) == 0 &&
            strcmp(kept_abbreviations[i].option, option->name) == 0)
            return true;
    return false;
}

/* A kept abbreviation is listed as a whole name, which is never ambiguous. */
static void make_grammar(const cli_command *command, const cli_option_set *set, grammar *out)
{
    *out = (grammar){.shorts = "+:"};
    char *end = out->shorts + strlen(out->shorts);
    for (size_t i = 0, kept = 0; i < set->count; i++) {
        const cli_option *option = &set->all[i];
        bool has_value = option->type != CLI_OPTION_FLAG;
        out->longs[i] = (struct option){option->name, has_value, NULL, FIRST_LONG_CODE + (int)i};
        if (option->letter)
            *end++ = option->letter;
        if (option->letter && has_value)
            *end++ = ':';
        for (size_t length = 1; option->name[length] && keeps_abbreviations(command, option);
             length++, kept++) {
            assert(kept < MOST_ABBREVIATIONS);
            out->longs[set->count + kept] = out->longs[i];
            out->longs[set->count + kept].name =
                memcpy(out->abbreviations[kept], option->name, length);
        }
    }
}

static const cli_option *option_of_code(const cli_option_set *set, int code)
{
    for (size_t i = 0; code && i < set->count; i++)
        if (code == FIRST_LONG_CODE + (int)i || code == set->all[i].letter)
            return &set->all[i];
    return NULL;
}

static void explain_refusal(const cli_command *command, const cli_option_set *set, int code,
                            const char *argument)
{
    char letter[] = {'-', (char)optopt, '\0'};
    bool is_known_long = optopt >= FIRST_LONG_CODE;
    cli_note("%s%s %s; see `hsdump %s --help`", is_known_long ? "--" : "",
             is_known_long ? option_of_code(set, optopt)->name
             : optopt      ? letter
                           : argument,
             code == ':'     ? "needs a value"
             : is_known_long ? "takes no value"
                             : "is not an option here",
             command->name);
}

static bool parse_options(const cli_command *command, const cli_option_set *set, int argc,
                          char **argv)
{
    grammar known;
    make_grammar(command, set, &known);
    const char *letters = known.shorts + !command->options_end_at_first_operand;
    for (int code; (code = getopt_long(argc, argv, letters, known.longs, NULL)) != -1;) {
        const cli_option *option = option_of_code(set, code);
        if (option && !set_option(option, optarg))
            return false;
        if (!option && optopt == 'h') {
            wants_help = true;
        } else if (!option) {
            explain_refusal(command, set, code, argv[optind - 1]);
            return false;
        }
    }
    return true;
}

cli_option_set cli_options_of(const cli_command *command)
{
    cli_option_set set = {.count = 0};
    add_options(&set, command->options);
    add_options(&set, command->reads_dumps ? reading_options : NULL);
    add_options(&set, help_options);
    return set;
}

/* The options, or else the folders of HSDUMP_PROJECT, which has colons between them. */
static bool choose_projects(void)
{
    static const char *chosen[sizeof projects.items / sizeof projects.items[0] + 1];
    /* It lasts until the command ends, and stays in sight of leak checkers. */
    static char *volatile from_environment;
    const char *variable = getenv("HSDUMP_PROJECT");
    char *rest = from_environment = variable && !projects.count ? strdup(variable) : NULL;
    for (const char *folder; (folder = strsep(&rest, ":"));)
        if (folder[0] && !add_to_list(&projects, folder))
            return false;
    memcpy(chosen, projects.items, sizeof projects.items);
    cli_open_options.projects = projects.count ? chosen : NULL;
    return true;
}

int cli_run(const cli_command *command, int argc, char **argv)
{
    cli_option_set set = cli_options_of(command);
    if (!parse_options(command, &set, argc, argv))
        return CLI_ERROR;
    if (wants_help) {
        print_help(command, &set);
        return CLI_OK;
    }
    int count = argc - optind;
    if (count < command->least_operands ||
        (command->most_operands >= 0 && count > command->most_operands))
        return cli_fail("too %s arguments; usage: hsdump %s [OPTIONS] %s",
                        count < command->least_operands ? "few" : "many", command->name,
                        command->operands);
    cli_open_options.threads = threads < UINT_MAX ? (unsigned)threads : UINT_MAX;
    if (command->reads_dumps && !choose_projects())
        return cli_fail("HSDUMP_PROJECT names too many folders");
    return command->run(count, argv + optind);
}
