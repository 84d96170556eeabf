#include "libdump/analysis/census/object_bands.h"

#include "hsdump/retainers.h"
#include "libdump/analysis/census/filter.h"
#include "libdump/dump/scan.h"
#include "libdump/graph/dominators.h"

typedef struct {
    const hsd_dump *dump;
    const hsd_census *census;
    hsd_classifier by;
    hsd_strings names; /* the bands' first, so that a name's index is its band's */
    hsd_map by_values; /* 1 + the keys' values -> 1 + the index of their name */
    hsd_filter_memory filtering;
    uint32_t *bands;
} sorter;

static size_t index_of_name(sorter *s, const uint32_t *values)
{
    const char *name = s->by.keys[0]->label(s->by.states[0], values[0], &s->names).name;
    if (s->census->key_count > 1)
        name = hsd_strings_format(&s->names, "%s / %s", name,
                                  s->by.keys[1]->label(s->by.states[1], values[1], &s->names).name);
    return hsd_strings_index(&s->names, name);
}

static hsd_status sort_chunk(void *context, unsigned worker, size_t chunk_index,
                             const hsd_chunk *chunk, hsd_error *err)
{
    sorter *s = context;
    size_t count = chunk->fragment_count;
    (void)worker, (void)chunk_index;
    const uint32_t *all = hsd_classify(&s->by, &s->filtering, chunk);
    if (!all)
        return hsd_fail_memory(err);
    for (size_t i = hsd_chunk_first_start(chunk); i < count; i++) {
        const uint32_t values[] = {all[i], all[count + i]};
        s->bands[chunk->first_id + i] = HSD_NO_BAND;
        if (values[0] == HSD_NO_BAND || values[1] == HSD_NO_BAND ||
            hsd_fragment_live_words(s->dump, &chunk->fragments[i]) == 0)
            continue;
        uint64_t *known =
            hsd_map_insert(&s->by_values, ((uint64_t)values[1] << 32 | values[0]) + 1);
        if (known && !*known)
            *known = index_of_name(s, values) + 1;
        if (!known || s->names.failed)
            return hsd_fail_memory(err);
        if (*known <= s->census->band_count)
            s->bands[chunk->first_id + i] = (uint32_t)*known - 1;
    }
    return HSD_OK;
}

static void release_sorter(sorter *s)
{
    hsd_strings_free(&s->names);
    hsd_map_free(&s->by_values);
    hsd_filter_memory_free(&s->filtering);
    free(s->bands);
}

hsd_status hsd_object_bands(hsd_dump *dump, const hsd_census *census, hsd_error *err,
                            uint32_t **out)
{
    HSD_SCOPED(release_sorter) sorter s = {dump, census, .by.key_count = census->key_count};
    *out = NULL;
    for (size_t k = 0; k < census->key_count; k++)
        s.by.keys[k] = (const hsd_census_key *)census->keys[k];
    HSD_TRY(hsd_classifier_prepare(&s.by, dump, &census->options, err));
    for (size_t i = 0; i < census->band_count; i++)
        hsd_strings_index(&s.names, census->bands[i].name);
    if (!(s.bands = calloc(dump->stored_objects + 1, sizeof *s.bands)))
        return hsd_fail_memory(err);
    hsd_scan scan = {.task = "sorting into bands",
                     .parts = s.by.parts,
                     .in_order = true,
                     .context = &s,
                     .visit = sort_chunk};
    HSD_TRY(hsd_dump_scan(dump, &scan, err));
    *out = HSD_TAKE(s.bands);
    return HSD_OK;
}

/* Walks the tree depth first. An object counts if no other of its band is open above it. */
static void sum_outermost(const hsd_tree *tree, const uint32_t *bands, hsd_node *first_child,
                          hsd_node *next_sibling, uint32_t *open, uint64_t *retained)
{
    const hsd_graph *graph = tree->graph;
    memset(first_child, 0xff, ((size_t)graph->top + 1) * sizeof *first_child);
    for (hsd_node node = graph->top; node-- > 0;) {
        next_sibling[node] = first_child[hsd_tree_parent(tree, node)];
        first_child[hsd_tree_parent(tree, node)] = node;
    }
    for (hsd_node at = graph->top; at != graph->top || first_child[at] != HSD_NO_NODE;) {
        hsd_node child = first_child[at];
        if (child != HSD_NO_NODE) {
            first_child[at] = next_sibling[child];
            at = child;
            if (bands[at] != HSD_NO_BAND && open[bands[at]]++ == 0)
                retained[bands[at]] += hsd_retained_bytes(tree, at);
        } else {
            if (bands[at] != HSD_NO_BAND)
                open[bands[at]]--;
            at = hsd_tree_parent(tree, at);
        }
    }
}

hsd_status hsd_census_retained(hsd_dump *dump, const hsd_census *census, hsd_error *err,
                               uint64_t **out)
{
    const hsd_tree *tree;
    HSD_SCOPED_FREE uint32_t *bands = NULL;
    *out = NULL;
    HSD_TRY(hsd_dump_check_memory(
        dump, dump->stored_objects * (HSD_DOMINATOR_BYTES_PER_OBJECT + 2 * sizeof(hsd_node)),
        dump->stored_objects * sizeof *bands, err));
    HSD_TRY(hsd_dump_dominators(dump, err, &tree));
    HSD_TRY(hsd_object_bands(dump, census, err, &bands));
    HSD_SCOPED_ARRAY hsd_node *first_child = hsd_node_array(tree->graph, sizeof *first_child);
    HSD_SCOPED_ARRAY hsd_node *next_sibling = hsd_node_array(tree->graph, sizeof *next_sibling);
    HSD_SCOPED_FREE uint32_t *open = calloc(census->band_count + 1, sizeof *open);
    if (first_child && next_sibling && open &&
        (*out = calloc(census->band_count + 1, sizeof **out)))
        sum_outermost(tree, bands, first_child, next_sibling, open, *out);
    return *out ? HSD_OK : hsd_fail_memory(err);
}
