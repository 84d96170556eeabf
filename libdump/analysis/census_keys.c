/* The table of census keys, and those that need only an object's info table or block. */
#include "libdump/analysis/census_key.h"
#include "libdump/heap/names.h"

static hsd_status prepare_names(hsd_dump *dump, hsd_error *err, const void **state)
{
    const hsd_names *names;
    HSD_TRY(hsd_dump_names(dump, err, &names));
    *state = names;
    return HSD_OK;
}

static void by_shape(const void *state, const hsd_chunk *chunk, uint32_t *values)
{
    (void)state;
    for (size_t i = 0; i < chunk->piece_count; i++)
        values[i] = chunk->pieces[i].shape;
}

static void by_zone(const void *state, const hsd_chunk *chunk, uint32_t *values)
{
    (void)state;
    for (size_t i = 0; i < chunk->piece_count; i++)
        values[i] = chunk->pieces[i].zone & INT32_MAX;
}

static const char *or_none(const char *name)
{
    return name[0] ? name : "(none)";
}

static hsd_band_label label_closure_type(const void *state, uint32_t shape, hsd_strings *strings)
{
    const hsd_names *names = (const hsd_names *)state + shape;
    (void)strings;
    return (hsd_band_label){names->band, names->band_identity};
}

static hsd_band_label label_package(const void *state, uint32_t shape, hsd_strings *strings)
{
    const hsd_names *names = (const hsd_names *)state + shape;
    (void)strings;
    return (hsd_band_label){or_none(names->unit), or_none(names->package)};
}

static hsd_band_label label_module(const void *state, uint32_t shape, hsd_strings *strings)
{
    const hsd_names *names = (const hsd_names *)state + shape;
    (void)strings;
    return (hsd_band_label){or_none(names->module), or_none(names->module)};
}

static hsd_band_label label_generation(const void *state, uint32_t zone, hsd_strings *strings)
{
    const char *name = hsd_strings_format(strings, "%u", (unsigned)hsd_zone_generation(zone));
    (void)state;
    return (hsd_band_label){name, name};
}

static hsd_band_label label_block_kind(const void *state, uint32_t zone, hsd_strings *strings)
{
    const char *name = hsd_block_kind_name((hsd_block_kind)hsd_zone_kind(zone));
    (void)state;
    (void)strings;
    return (hsd_band_label){name, name};
}

static const hsd_census_key closure_type_key = {
    {"closure-type", "-hT", "the constructor, or else the type of closure"},
    0,
    prepare_names,
    by_shape,
    label_closure_type};
static const hsd_census_key package_key = {
    {"package", NULL, "the package that defines the constructor or code"},
    0,
    prepare_names,
    by_shape,
    label_package};
static const hsd_census_key defining_module_key = {
    {"defining-module", NULL, "the module that defines the constructor or code"},
    0,
    prepare_names,
    by_shape,
    label_module};
static const hsd_census_key generation_key = {
    {"generation", NULL, "the generation of the object's block"},
    0,
    NULL,
    by_zone,
    label_generation};
static const hsd_census_key block_kind_key = {
    {"block-kind", NULL, "small, large, pinned, compact, nonmoving or nursery"},
    0,
    NULL,
    by_zone,
    label_block_kind};

/* The first is the default. */
static const hsd_census_key *const all_keys[] = {
    &closure_type_key, &package_key, &defining_module_key, &generation_key, &block_kind_key,
};

const hsd_census_key_info *hsd_census_key_at(size_t index)
{
    return index < sizeof all_keys / sizeof(void *) ? &all_keys[index]->info : NULL;
}

static bool is_spelled(const char *name, const char *text, size_t length)
{
    return name && strlen(name) == length && strncmp(name, text, length) == 0;
}

static const hsd_census_key *find_key(const char *text, size_t length)
{
    const hsd_census_key_info *info;
    for (size_t i = 0; (info = hsd_census_key_at(i)); i++)
        if (is_spelled(info->name, text, length) || is_spelled(info->rts_flag, text, length) ||
            (info->rts_flag && is_spelled(info->rts_flag + strlen("-"), text, length)))
            return all_keys[i];
    return NULL;
}

static hsd_status fail_unknown_key(const char *text, size_t length, hsd_error *err)
{
    hsd_buffer list = {0};
    const hsd_census_key_info *info;
    for (size_t i = 0; (info = hsd_census_key_at(i)); i++) {
        hsd_buffer_put(&list, ", ", i ? strlen(", ") : 0);
        hsd_buffer_put(&list, info->name, strlen(info->name));
    }
    hsd_error_set(err, HSD_E_INVALID, "no census key '%.*s'; the keys are %.*s", (int)length, text,
                  (int)list.size, list.data ? (const char *)list.data : "");
    hsd_buffer_free(&list);
    return HSD_E_INVALID;
}

hsd_status hsd_census_keys_parse(const char *text, hsd_error *err,
                                 const hsd_census_key *keys[HSD_CENSUS_MAX_KEYS], size_t *count)
{
    if (!text)
        text = all_keys[0]->info.name;
    for (*count = 0;; text++) {
        size_t length = strcspn(text, ",");
        if (*count == HSD_CENSUS_MAX_KEYS)
            return hsd_fail(err, HSD_E_INVALID, "a census goes by one key or two, not more");
        if (!(keys[(*count)++] = find_key(text, length)))
            return fail_unknown_key(text, length, err);
        text += length;
        if (!*text)
            return HSD_OK;
    }
}
