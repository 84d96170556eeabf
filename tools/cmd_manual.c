/* The man page and shell completions, made from the same tables as --help. */
#include "cli.h"

#include <string.h>

static void put_roff(const char *text)
{
    for (bool line_start = true; *text; line_start = *text++ == '\n') {
        if (line_start && (*text == '.' || *text == '\''))
            fputs("\\&", stdout);
        if (*text == '-' || *text == '\\')
            fputs(*text == '-' ? "\\-" : "\\e", stdout);
        else
            putchar(*text);
    }
}

static void put_roff_line(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    put_roff(text);
    fputs(after, stdout);
}

static void print_man_command(const cli_command *command)
{
    cli_option_set set = cli_options_of(command);
    put_roff_line(".SS hsdump ", command->name, " ");
    put_roff_line("", command->operands, "\n");
    put_roff_line("", command->summary, "\n");
    if (command->details)
        put_roff_line(".PP\n.nf\n", command->details, "\n.fi\n");
    for (const cli_option *option = set.all; option < set.all + set.count; option++) {
        fputs(".TP\n", stdout);
        if (option->letter)
            printf("\\fB\\-%c\\fR, ", option->letter);
        put_roff_line("\\fB\\-\\-", option->name, "\\fR");
        put_roff_line(" \\fI", option->value_name ? option->value_name : "", "\\fR\n");
        put_roff_line("", option->help, "\n");
    }
    put_roff_line(".PP\n.EX\n", command->example, "\n.EE\n");
}

static void print_man(void)
{
    const cli_command *command;
    const hsd_census_key_info *key;
    const hsd_export_format *format;
    printf(".TH HSDUMP 1 \"\" \"hsdump %s\"\n", hsd_version());
    puts(".SH NAME\nhsdump \\- take heap dumps of Haskell programs and find what holds the memory\n"
         ".SH SYNOPSIS\n.B hsdump\n.I command\n.RI [ options ]\n.RI [ arguments ]\n.SH COMMANDS");
    for (size_t i = 0; (command = cli_command_at(i)); i++)
        print_man_command(command);
    puts(".SH CENSUS KEYS");
    for (size_t i = 0; (key = hsd_census_key_at(i)); i++) {
        put_roff_line(".TP\n\\fB", key->name, "\\fR ");
        put_roff_line("", key->rts_flag ? key->rts_flag : "", "\n");
        put_roff_line("", key->summary, "\n");
    }
    puts(".SH FORMATS");
    for (size_t i = 0; (format = hsd_export_format_at(i)); i++) {
        put_roff_line(".TP\n.B ", format->name, "\n");
        put_roff_line("", format->summary, "\n");
    }
    puts(".SH EXIT STATUS\n0 on success, 1 if a check that was asked for failed, 2 on any other "
         "error.");
}

static void print_command_names(void)
{
    const cli_command *command;
    for (size_t i = 0; (command = cli_command_at(i)); i++)
        printf("%s%s", i ? " " : "", command->name);
}

static void print_keys(void)
{
    const hsd_census_key_info *key;
    for (size_t i = 0; (key = hsd_census_key_at(i)); i++)
        printf("%s%s", i ? " " : "", key->name);
}

static void print_formats(void)
{
    const hsd_export_format *format;
    for (size_t i = 0; (format = hsd_export_format_at(i)); i++)
        printf("%s%s", i ? " " : "", format->name);
}

/* Sets `choices` from `position`, `command`, `previous` and `current`, in bash and zsh alike. */
static void print_choices(void)
{
    const cli_command *command;
    fputs("    case $position:$command:$previous:$current in\n    1:*) choices='", stdout);
    print_command_names();
    fputs("' ;;\n    *:--by:*) choices='", stdout);
    print_keys();
    fputs("' ;;\n    *:--to:*) choices='", stdout);
    print_formats();
    puts("' ;;");
    for (size_t i = 0; (command = cli_command_at(i)); i++) {
        cli_option_set set = cli_options_of(command);
        printf("    *:%s:*:-*) choices='", command->name);
        for (size_t k = 0; k < set.count; k++)
            printf("%s--%s", k ? " " : "", set.all[k].name);
        puts("' ;;");
    }
    puts("    esac");
}

static void print_bash(void)
{
    puts("_hsdump() {\n"
         "    local position=$COMP_CWORD command=${COMP_WORDS[1]} choices=\n"
         "    local previous=${COMP_WORDS[COMP_CWORD - 1]} current=${COMP_WORDS[COMP_CWORD]}");
    print_choices();
    puts("    mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$current\")\n"
         "}\ncomplete -o default -F _hsdump hsdump");
}

static void print_zsh(void)
{
    puts("#compdef hsdump\n"
         "    local position=$((CURRENT - 1)) command=$words[2] choices=\n"
         "    local previous=$words[CURRENT-1] current=$words[CURRENT]");
    print_choices();
    puts("    if [[ -n $choices ]]; then compadd -- ${=choices}; else _files; fi");
}

static int run(int count, char **operands)
{
    (void)count;
    if (strcmp(operands[0], "man") == 0)
        print_man();
    else if (strcmp(operands[0], "bash") == 0)
        print_bash();
    else if (strcmp(operands[0], "zsh") == 0)
        print_zsh();
    else
        return cli_fail("'%s' is not one of man, bash and zsh", operands[0]);
    return CLI_OK;
}

const cli_command cli_command_manual = {
    .name = "manual",
    .operands = "man|bash|zsh",
    .summary = "print the man page, or completions for a shell",
    .example = "hsdump manual man | man -l -",
    .rank = 1000,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
