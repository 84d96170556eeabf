#include "libdump/analysis/retainers/selection.h"

#include "format/base/quantity.h"
#include "libdump/dump/object.h"
#include "libdump/dump/scan.h"
#include "libdump/names/cost_centres.h"

#include <ctype.h>

hsd_status hsd_choose_address(hsd_dump *dump, const char *typed, hsd_error *err, hsd_id *out)
{
    uint64_t address;
    hsd_object object;
    if (!hsd_parse_address(typed, &address))
        return hsd_fail(err, HSD_E_INVALID, "'%s' is not an address such as 0x4200001230", typed);
    HSD_TRY(hsd_object_find(dump, address, err, &object));
    *out = object.id;
    return HSD_OK;
}

/* GHC writes a span as 12:3, 12:3-9 or (12,3)-(14,9). */
size_t hsd_location_split(const char *location, uint64_t *first_line, uint64_t *last_line)
{
    *first_line = *last_line = 0;
    for (const char *colon = location; (colon = strchr(colon, ':')); colon++) {
        const char *span = colon + 1 + (colon[1] == '('), *end = strstr(span, "-(");
        if (!isdigit((unsigned char)*span))
            continue;
        *first_line = strtoull(span, NULL, 10);
        *last_line = end ? strtoull(end + 2, NULL, 10) : *first_line;
        return (size_t)(colon - location);
    }
    return strlen(location);
}

bool hsd_location_matches(const char *location, const char *typed)
{
    uint64_t first, last, line, ignored;
    size_t length = hsd_location_split(location, &first, &last);
    size_t tail = hsd_location_split(typed, &line, &ignored);
    return tail > 0 && tail <= length && memcmp(location + length - tail, typed, tail) == 0 &&
           (tail == length || location[length - tail - 1] == '/') &&
           (line == 0 || (first <= line && line <= last));
}

static hsd_status check_locations(hsd_dump *dump, hsd_error *err)
{
    const hsd_names *names;
    HSD_TRY(hsd_dump_names(dump, err, &names));
    for (size_t i = 0; i < hsd_dump_info_count(dump); i++)
        if (names[i].location[0])
            return HSD_OK;
    return hsd_fail(err, HSD_E_UNSUPPORTED,
                    "%s: it has no source locations; build with -finfo-table-map (GHC 9.2 on)",
                    dump->name);
}

hsd_status hsd_selection_check(hsd_dump *dump, const hsd_retainer_query *query, hsd_error *err)
{
    hsd_id ignored;
    if (query->target && hsd_text_is_address(query->target))
        HSD_TRY(hsd_choose_address(dump, query->target, err, &ignored));
    for (size_t i = 0; i < query->avoid_count; i++)
        if (hsd_text_is_address(query->avoid[i]))
            HSD_TRY(hsd_choose_address(dump, query->avoid[i], err, &ignored));
    if ((query->cost_centre || query->has_era) &&
        dump->schema.header_words <= HSD_HEADER_PROFILE_WORD)
        return hsd_fail(err, HSD_E_UNSUPPORTED,
                        "%s: only a program built with -prof has cost centres and eras",
                        dump->name);
    if (query->has_era && hsd_dump_era_kind(dump) == HSD_ERAS_NONE)
        return hsd_fail(err, HSD_E_UNSUPPORTED,
                        "%s: its objects have no eras; run the program with +RTS -he or -hb",
                        dump->name);
    return query->location ? check_locations(dump, err) : HSD_OK;
}

static hsd_status choose_typed(const hsd_labels *labels, const char *typed, hsd_error *err,
                               uint64_t *bits)
{
    hsd_id id;
    if (!hsd_text_is_address(typed))
        return hsd_labels_match(labels, typed, err, bits);
    HSD_TRY(hsd_choose_address(labels->dump, typed, err, &id));
    id = hsd_graph_value_of(labels->graph, (hsd_node)id);
    if (id == HSD_NO_NODE || hsd_graph_is_constant(labels->graph, (hsd_node)id))
        return hsd_fail(err, HSD_E_INVALID,
                        "%s: %s is a constant in the program's data, which nothing needs to hold",
                        labels->dump->name, typed);
    hsd_bit_set(bits, id);
    return HSD_OK;
}

static hsd_status narrow_by_form(const hsd_labels *labels, const hsd_retainer_query *query,
                                 hsd_error *err, uint64_t *bits)
{
    const hsd_graph *graph = labels->graph;
    size_t count = HSD_COUNT(&graph->forms, hsd_form);
    HSD_SCOPED_FREE bool *fits = calloc(count + 1, sizeof *fits);
    if (!fits)
        return hsd_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        const hsd_form *form = &HSD_ITEMS(&graph->forms, hsd_form)[i];
        uint64_t bytes = form->words * HSD_WORD_BYTES;
        fits[i] = bytes >= query->least_bytes &&
                  (query->most_bytes == 0 || bytes <= query->most_bytes) &&
                  (!query->location ||
                   hsd_location_matches(labels->names[form->shape].location, query->location));
    }
    HSD_EACH_BIT (node, bits, graph->top)
        if (!fits[hsd_graph_form_index(graph, node)])
            hsd_bit_clear(bits, node);
    for (hsd_node node = 0;
         query->target && !hsd_text_is_address(query->target) && node < graph->static_count; node++)
        if (!hsd_graph_is_caf(graph, node) || hsd_graph_is_constant(graph, node))
            hsd_bit_clear(bits, node);
    return HSD_OK;
}

typedef struct {
    const hsd_retainer_query *query;
    const hsd_cost_centres *all;
    hsd_era_kind era_kind;
    bool *stack_fits;
    uint64_t *bits;
} header_filter;

static hsd_status narrow_chunk(void *context, unsigned worker, size_t chunk_index,
                               const hsd_chunk *chunk, hsd_error *err)
{
    const header_filter *f = context;
    (void)worker, (void)chunk_index, (void)err;
    for (size_t i = hsd_chunk_first_start(chunk); i < chunk->fragment_count; i++) {
        const uint64_t *header = chunk->words + chunk->fragments[i].first_word;
        if (!hsd_bit(f->bits, chunk->first_id + i))
            continue;
        const hsd_cost_stack *stack = hsd_cost_stack_at(f->all, header[HSD_HEADER_STACK_WORD]);
        if ((f->query->cost_centre && !(stack && f->stack_fits[stack - f->all->stacks])) ||
            (f->query->has_era &&
             hsd_eras_of(f->era_kind, header[HSD_HEADER_PROFILE_WORD]).created != f->query->era))
            hsd_bit_clear(f->bits, chunk->first_id + i);
    }
    return HSD_OK;
}

static bool centre_matches(const hsd_cost_centre *centre, const char *typed)
{
    size_t length = strlen(centre->module);
    return strcmp(centre->label, typed) == 0 ||
           (strncmp(typed, centre->module, length) == 0 && typed[length] == '.' &&
            strcmp(centre->label, typed + length + 1) == 0);
}

static hsd_status narrow_by_header(hsd_dump *dump, const hsd_retainer_query *query, hsd_error *err,
                                   uint64_t *bits)
{
    header_filter f = {.query = query, .era_kind = hsd_dump_era_kind(dump), .bits = bits};
    HSD_TRY(hsd_dump_cost_centres(dump, err, &f.all));
    HSD_SCOPED_FREE bool *stack_fits = calloc(f.all->stack_count + 1, sizeof *stack_fits);
    if (!(f.stack_fits = stack_fits))
        return hsd_fail_memory(err);
    for (size_t i = 0; query->cost_centre && i < f.all->stack_count; i++) {
        const hsd_cost_stack *stack = &f.all->stacks[i];
        f.stack_fits[i] = centre_matches(stack->centre, query->cost_centre) ||
                          (stack->parent && f.stack_fits[stack->parent - f.all->stacks]);
    }
    hsd_scan scan = {.task = "choosing objects",
                     .parts = HSD_PART_HEADERS,
                     .in_order = true,
                     .context = &f,
                     .visit = narrow_chunk};
    return hsd_dump_scan(dump, &scan, err);
}

hsd_status hsd_choose_targets(const hsd_labels *labels, const hsd_retainer_query *query,
                              hsd_error *err, uint64_t *bits)
{
    if (query->target)
        HSD_TRY(choose_typed(labels, query->target, err, bits));
    for (hsd_node node = labels->graph->static_count; !query->target && node < labels->graph->top;
         node++)
        hsd_bit_set(bits, node);
    HSD_TRY(narrow_by_form(labels, query, err, bits));
    return query->cost_centre || query->has_era ? narrow_by_header(labels->dump, query, err, bits)
                                                : HSD_OK;
}

hsd_status hsd_choose_avoided(const hsd_labels *labels, const hsd_retainer_query *query,
                              hsd_error *err, uint64_t *bits)
{
    for (size_t i = 0; i < query->avoid_count; i++)
        HSD_TRY(choose_typed(labels, query->avoid[i], err, bits));
    return HSD_OK;
}
