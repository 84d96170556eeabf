#include "libdump/analysis/diff/growth_limits.h"

#include "libdump/analysis/census/key.h"
#include "libdump/analysis/memory/resident.h"
#include "libdump/graph/field_paths.h"
#include "libdump/graph/order.h"
#include "libdump/names/records.h"
#include "libdump/names/spelling.h"

#include <ctype.h>

/* The names that either dump has. */
typedef struct {
    hsd_strings bands, fields, filtered[HSD_CENSUS_MAX_FILTERS];
} known_names;

static void release_known(known_names *known)
{
    hsd_strings_free(&known->bands);
    hsd_strings_free(&known->fields);
    for (size_t i = 0; i < HSD_CENSUS_MAX_FILTERS; i++)
        hsd_strings_free(&known->filtered[i]);
}

static bool has_kind(const hsd_growth_limits *all, hsd_limit_kind kind)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->limits[i].kind == kind)
            return true;
    return false;
}

static hsd_status measure_resident(hsd_dump *dump, const hsd_growth_limits *all, int side,
                                   hsd_error *err)
{
    hsd_resident resident;
    HSD_TRY(hsd_resident_measure(dump, err, &resident));
    if (!resident.is_known)
        return hsd_fail(err, HSD_E_UNSUPPORTED,
                        "%s: it does not say what was resident, so that cannot be limited",
                        dump->name);
    for (size_t i = 0; i < all->count; i++)
        if (all->limits[i].kind == HSD_LIMIT_RESIDENT)
            all->limits[i].bytes[side] = resident.total_bytes;
    return HSD_OK;
}

static bool bears_name(const hsd_census *census, const hsd_band *band, const char *typed)
{
    bool matches = strcmp(band->name, typed) == 0;
    for (size_t k = 0; k < census->key_count; k++)
        matches |=
            hsd_name_matches(band->names[k], typed) || hsd_name_matches(band->identities[k], typed);
    return matches;
}

static hsd_status measure_bands(hsd_dump *dump, const hsd_growth_limits *all, int side,
                                hsd_strings *known, hsd_error *err)
{
    HSD_SCOPED_POINTER(hsd_census_free) hsd_census *census = NULL;
    hsd_census_options options = *all->census;
    options.quiet = true;
    HSD_TRY(hsd_census_take(dump, &options, err, &census));
    for (const hsd_band *band = census->bands; band < census->bands + census->band_count; band++) {
        hsd_strings_index(known, band->name);
        for (size_t k = 0; k < census->key_count; k++) {
            hsd_strings_index(known, band->names[k]);
            hsd_strings_index(known, band->identities[k]);
        }
        for (hsd_growth_limit *limit = all->limits; limit < all->limits + all->count; limit++)
            if (limit->kind == HSD_LIMIT_BAND && bears_name(census, band, limit->name))
                limit->bytes[side] += band->bytes;
    }
    return HSD_OK;
}

/* Naming a record's fields reads its module, so only those that can be meant are named. */
static bool may_be_meant(const hsd_structures *structures, hsd_slot_id slot, const char *typed)
{
    const hsd_names *record = &structures->labels->names[hsd_slot_at(structures, slot)->shape];
    return hsd_slot_is_of_record(structures, slot) &&
           (!isupper((unsigned char)typed[0]) || strstr(typed, hsd_bare_name(record)));
}

static void find_slots(const hsd_structures *structures, const char *typed, hsd_strings *known,
                       bool *is_meant)
{
    HSD_SCOPED(hsd_buffer_free) hsd_buffer shapes = {0};
    size_t count = HSD_COUNT(&structures->slots, hsd_slot);
    for (hsd_slot_id slot = 1; slot < count; slot++)
        if (may_be_meant(structures, slot, typed))
            hsd_buffer_put(&shapes, &hsd_slot_at(structures, slot)->shape, sizeof(uint32_t));
    hsd_dump_load_records(structures->labels->dump, HSD_ITEMS(&shapes, uint32_t),
                          HSD_COUNT(&shapes, uint32_t));
    for (hsd_slot_id slot = 1; slot < count; slot++) {
        if (!may_be_meant(structures, slot, typed))
            continue;
        const hsd_slot *at = hsd_slot_at(structures, slot);
        const char *band = structures->labels->names[at->shape].band_identity;
        const char *name = hsd_field_name(structures, slot);
        is_meant[slot] =
            hsd_name_matches(hsd_strings_format(known, "%s#%u", band, at->index), typed) ||
            (name && hsd_name_matches(hsd_strings_format(known, "%s.%s", band, name), typed));
    }
}

/* By the tree of holders, and not by dominators: a variable that a thread has on its stack too is
 * retained by no field, and its limit could never be reached. */
static hsd_status measure_field(hsd_dump *dump, hsd_growth_limit *limit, int side,
                                hsd_strings *known, hsd_error *err)
{
    hsd_structures *structures;
    HSD_TRY(hsd_dump_structures(dump, err, &structures));
    const hsd_graph *graph = structures->graph;
    HSD_SCOPED_FREE bool *is_meant = calloc(HSD_COUNT(&structures->slots, hsd_slot), sizeof(bool));
    HSD_SCOPED_FREE uint64_t *below = hsd_graph_bits(graph);
    if (!is_meant || !below)
        return hsd_fail_memory(err);
    find_slots(structures, limit->name, known, is_meant);
    for (hsd_node node = 0; node < graph->top; node++) {
        if (hsd_graph_role(graph, node) != HSD_ROLE_RECORD || !hsd_graph_is_held(graph, node))
            continue;
        const hsd_node *targets = hsd_graph_successors(graph, node).at;
        for (size_t edge = 0; edge < hsd_graph_form(graph, node)->slot_count; edge++)
            if (is_meant[hsd_slot_of_edge(structures, node, edge)] && targets[edge] != node)
                hsd_bit_set(below, targets[edge]);
    }
    HSD_EACH_DOWNWARD (node, hsd_whole_order(graph))
        if (hsd_bit(below, node) || hsd_bit(below, graph->holder[node])) {
            hsd_bit_set(below, node);
            limit->bytes[side] += hsd_graph_bytes(graph, node);
        }
    return hsd_labels_failed(structures->labels) ? hsd_fail_memory(err) : HSD_OK;
}

static hsd_name_kind kind_of_names(const char *key, size_t length)
{
    const hsd_census_key *found;
    hsd_error ignored;
    if (!key)
        return HSD_NAME_OF_OBJECTS;
    if (hsd_census_key_find(key, length, &ignored, &found) != HSD_OK)
        return HSD_NAME_OF_BAND;
    return &found->info == hsd_census_key_at(0) ? HSD_NAME_OF_OBJECTS
           : found == &hsd_field_key            ? HSD_NAME_OF_FIELD
                                                : HSD_NAME_OF_BAND;
}

/* A filter that lets nothing pass in either dump is held against all the bands of its key. */
static hsd_status check_filter(hsd_dump *dump, const hsd_growth_limits *all, size_t index,
                               bool is_last, hsd_strings *known, hsd_error *err)
{
    HSD_SCOPED_POINTER(hsd_census_free) hsd_census *passed = NULL, *whole = NULL;
    const char *filter = all->census->only[index];
    size_t length = filter[0] == '-' ? strlen("-hc") : strcspn(filter, "=");
    HSD_SCOPED_FREE char *key = strndup(filter, length);
    hsd_census_options options = {key, {filter}, .quiet = true};
    HSD_TRY(key ? hsd_census_take(dump, &options, err, &passed) : hsd_fail_memory(err));
    const char *typed = filter + length + (filter[0] != '-');
    options.only[0] = NULL;
    if (passed->total_objects)
        hsd_strings_index(known, typed);
    else
        HSD_TRY(hsd_census_take(dump, &options, err, &whole));
    for (size_t i = 0; whole && i < whole->band_count; i++)
        hsd_strings_index(known, whole->bands[i].name);
    hsd_name_check check = {kind_of_names(key, length), typed, all->is_strict};
    return is_last ? hsd_check_spelling(dump, check, known, err) : HSD_OK;
}

hsd_status hsd_growth_limits_measure(const hsd_inputs *inputs, const hsd_growth_limits *all,
                                     hsd_error *err)
{
    HSD_SCOPED(release_known) known_names known = {0};
    const char *by = all->census->by;
    for (int side = 0; side < 2; side++) {
        HSD_SCOPED_POINTER(hsd_dump_close) hsd_dump *dump = NULL;
        HSD_TRY(hsd_inputs_open(inputs, side ? hsd_inputs_count(inputs) - 1 : 0, err, &dump));
        if (has_kind(all, HSD_LIMIT_RESIDENT))
            HSD_TRY(measure_resident(dump, all, side, err));
        if (has_kind(all, HSD_LIMIT_BAND))
            HSD_TRY(measure_bands(dump, all, side, &known.bands, err));
        for (size_t i = 0; i < HSD_CENSUS_MAX_FILTERS && all->census->only[i]; i++)
            HSD_TRY(check_filter(dump, all, i, side, &known.filtered[i], err));
        for (hsd_growth_limit *limit = all->limits; limit < all->limits + all->count; limit++) {
            bool is_field = limit->kind == HSD_LIMIT_FIELD;
            hsd_name_check check = {is_field ? HSD_NAME_OF_FIELD
                                             : kind_of_names(by, by ? strlen(by) : 0),
                                    limit->name, all->is_strict};
            if (is_field)
                HSD_TRY(measure_field(dump, limit, side, &known.fields, err));
            if (side && limit->name)
                HSD_TRY(
                    hsd_check_spelling(dump, check, is_field ? &known.fields : &known.bands, err));
        }
    }
    return HSD_OK;
}
