/* The options that census, diff and convert share. */
#include "cli.h"

#include <string.h>

hsd_census_options cli_census;

bool cli_census_add_rts_flag(const char *letters)
{
    static char keys[sizeof "-hT,-hT"];
    size_t used = strlen(keys);
    if (strlen(letters) != 1 || used + strlen(",-hT") >= sizeof keys) {
        cli_note("-h%s: give one or two flags of one letter, as in -hT", letters);
        return false;
    }
    snprintf(keys + used, sizeof keys - used, "%s-h%c", used ? "," : "", letters[0]);
    cli_census.by = keys;
    return true;
}

void cli_census_print_keys(void)
{
    const hsd_census_key_info *key;
    puts("\nKeys:");
    for (size_t i = 0; (key = hsd_census_key_at(i)); i++)
        printf("  %-16s %-4s %s\n", key->name, key->rts_flag ? key->rts_flag : "", key->summary);
}
