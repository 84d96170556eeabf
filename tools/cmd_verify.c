#include "cli.h"

static int report_damage(const hsd_error *err)
{
    if (err->status != HSD_E_CORRUPT)
        return CLI_ERROR;
    if (cli_json)
        cli_print_json(json_pack("{sb sn so}", "ok", false, "undecodable_pointers", "error",
                                 cli_json_text(err->text)));
    return CLI_CHECK_FAILED;
}

static int run(int count, char **operands)
{
    hsd_verification found;
    hsd_error err;
    hsd_dump *dump = cli_open_dump(operands[0], &err);
    (void)count;
    if (!dump)
        return report_damage(&err);
    hsd_status status = hsd_dump_verify(dump, &err, &found);
    hsd_dump_close(dump);
    cli_progress_end();
    if (status != HSD_OK) {
        cli_note("%s", err.text);
        return report_damage(&err);
    }
    bool ok = found.undecodable_pointers == 0;
    if (!cli_json)
        printf("%s: %s sections, %s objects, %s pointers, %s undecodable\n",
               ok ? "ok" : "whole, but incomplete", hsd_text_count(found.sections).text,
               hsd_text_count(found.objects).text, hsd_text_count(found.pointers).text,
               hsd_text_count(found.undecodable_pointers).text);
    else if (cli_print_json(json_pack("{sb so so so so}", "ok", ok, "undecodable_pointers",
                                      cli_json_number(found.undecodable_pointers), "sections",
                                      cli_json_number(found.sections), "objects",
                                      cli_json_number(found.objects), "pointers",
                                      cli_json_number(found.pointers))) != CLI_OK)
        return CLI_ERROR;
    return ok ? CLI_OK : CLI_CHECK_FAILED;
}

const cli_command cli_command_verify = {
    .name = "verify",
    .operands = "DUMP",
    .summary = "check that a dump is whole and that every pointer decodes",
    .details = "The exit status is 1 if it is cut or damaged, or has pointers that did not decode.",
    .example = "hsdump verify server.4711.001.hsd",
    .rank = 21,
    .options = (const cli_option[]){CLI_JSON_OPTION, {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .reads_dumps = true,
};
