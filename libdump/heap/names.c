#include "libdump/heap/names.h"

#include "libdump/heap/strings.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
    hsd_strings strings;
    hsd_names names[];
} name_table;

static void release_names(void *value)
{
    hsd_strings_free(&((name_table *)value)->strings);
    free(value);
}

/* A unit is a package's name, then perhaps a version and a hash, all joined by hyphens. No part of
 * a package's name is all digits. */
static int package_length(const char *unit)
{
    for (const char *at = unit; (at = strchr(at, '-')); at++) {
        size_t digits = strspn(at + 1, "0123456789.");
        if (digits && (at[1 + digits] == '-' || at[1 + digits] == '\0'))
            return (int)(at - unit);
    }
    return (int)strlen(unit);
}

/* The module's parts begin with capitals. What follows them may be an operator with dots in it. */
static int module_length(const char *qualified)
{
    const char *at = qualified;
    while (isupper((unsigned char)*at) || (unsigned char)*at > 0x7f) {
        const char *dot = strchr(at, '.');
        if (!dot || !dot[1] || memchr(at, ':', (size_t)(dot - at)))
            break;
        at = dot + 1;
    }
    return at == qualified ? 0 : (int)(at - qualified) - 1;
}

static hsd_names name_info(hsd_strings *strings, const hsd_info *info)
{
    const char *band =
        info->constructor[0] ? info->constructor : hsd_closure_type_name(info->table.type);
    hsd_names names = {band, band, band, band, "", "", "", "", {"", "", "", "", "", "", ""}};
    const char *colon = strchr(info->constructor, ':');
    if (!colon || colon == info->constructor)
        return names;
    names.unit = hsd_strings_format(strings, "%.*s", (int)(colon - band), band);
    names.package = hsd_strings_format(strings, "%.*s", package_length(names.unit), names.unit);
    names.module = hsd_strings_format(strings, "%.*s", module_length(colon + 1), colon + 1);
    names.identity = names.band_identity =
        hsd_strings_format(strings, "%s%s", names.package, colon);
    return names;
}

hsd_status hsd_dump_names(hsd_dump *dump, hsd_error *err, const hsd_names **out)
{
    name_table *table = hsd_dump_attached(dump, release_names);
    if (!table) {
        size_t count = hsd_dump_info_count(dump);
        if (!(table = calloc(1, sizeof *table + count * sizeof *table->names)))
            return hsd_fail_memory(err);
        for (size_t i = 0; i < count; i++)
            table->names[i] = name_info(&table->strings, hsd_dump_info(dump, i));
        HSD_TRY(hsd_dump_attach(dump, table, release_names, err));
    }
    *out = table->names;
    return table->strings.failed ? hsd_fail_memory(err) : HSD_OK;
}

bool hsd_name_matches(const char *name, const char *typed)
{
    size_t length = strlen(name), tail = strlen(typed);
    if (tail == 0 || tail > length || strcmp(name + length - tail, typed) != 0)
        return false;
    return tail == length || name[length - tail - 1] == '.' || name[length - tail - 1] == ':';
}
