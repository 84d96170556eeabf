/* Groups the chosen objects by their group in the folded tree of shortest paths. */
#include "libdump/analysis/retainers/folded_tree.h"
#include "libdump/analysis/retainers/path.h"
#include "libdump/analysis/retainers/selection.h"
#include "libdump/graph/field_paths.h"
#include "libdump/graph/shortest_paths.h"

#include <stdlib.h>

enum { BYTES_PER_OBJECT = HSD_GRAPH_BYTES_PER_OBJECT + sizeof(hsd_node) + sizeof(hsd_group_index) };

typedef struct {
    hsd_retainers retainers; /* first, so that each leads to the other */
    hsd_path_group *groups;
    const char **field_paths;
    hsd_step_store store;
} owned_retainers;

typedef struct {
    hsd_node nearest;
    hsd_group_index fold_group;
    uint64_t objects, bytes;
} tally;

typedef struct {
    hsd_labels *labels;
    uint64_t *chosen, *avoided, *on_a_path;
    const hsd_shortest_paths *shortest;
    hsd_shortest_paths own_paths;
    hsd_folded_tree fold;
    tally *tallies;
} search;

/* Returns the number of nodes on the paths. */
static uint64_t mark_paths(search *s, hsd_retainers *result)
{
    const hsd_graph *graph = s->labels->graph;
    uint64_t count = 0;
    hsd_bit_set(s->on_a_path, graph->top);
    HSD_EACH_BIT (node, s->chosen, graph->top) {
        result->objects++;
        result->bytes += hsd_graph_bytes(graph, node);
        if (!hsd_shortest_paths_reach(s->shortest, node)) {
            result->avoided_objects++;
            continue;
        }
        /* In a cut file, what looks unreachable may have lost its holder. */
        result->held_objects += hsd_graph_is_held(graph, node) || graph->dump->container.cut;
        for (hsd_node at = node; !hsd_bit(s->on_a_path, at);
             at = hsd_tree_parent(&s->shortest->tree, at), count++)
            hsd_bit_set(s->on_a_path, at);
    }
    return count;
}

static void tally_by_group(search *s, size_t count)
{
    const hsd_graph *graph = s->labels->graph;
    HSD_SCOPED_ARRAY hsd_node *nodes = hsd_nearest_first(s->shortest, s->on_a_path, count);
    s->fold.failed |= !nodes;
    for (size_t i = 0; nodes && i < count; i++) {
        hsd_node node = nodes[i];
        hsd_node parent = hsd_tree_parent(&s->shortest->tree, node);
        hsd_group_index above = parent == graph->top ? hsd_folded_tree_for_root(&s->fold, node, 1)
                                                     : s->fold.group_of[parent];
        hsd_folded_tree_add(&s->fold, above, hsd_slot_between(s->fold.structures, parent, node),
                            node, 1);
        if (!hsd_bit(s->chosen, node))
            continue;
        tally *sum = &s->tallies[s->fold.group_of[node]];
        if (sum->objects++ == 0)
            *sum = (tally){node, s->fold.group_of[node], 1, 0};
        sum->bytes += hsd_graph_bytes(graph, node);
    }
}

static int most_bytes_first(const void *left, const void *right)
{
    const tally *a = left, *b = right;
    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? 1 : -1;
    if (a->objects != b->objects)
        return a->objects < b->objects ? 1 : -1;
    return (a->fold_group > b->fold_group) - (a->fold_group < b->fold_group);
}

static hsd_status make_groups(search *s, size_t most, hsd_error *err, owned_retainers *owned)
{
    hsd_retainers *result = &owned->retainers;
    qsort(s->tallies, hsd_group_count(&s->fold), sizeof *s->tallies, most_bytes_first);
    for (size_t i = 0; i < hsd_group_count(&s->fold); i++)
        result->total_groups += s->tallies[i].objects > 0;
    result->group_count = most && most < result->total_groups ? most : result->total_groups;
    HSD_SCOPED(hsd_field_paths_free)
    hsd_field_paths fields = {.structures = s->fold.structures, .tree = s->shortest->tree};
    result->groups = owned->groups = calloc(result->group_count + 1, sizeof *owned->groups);
    owned->field_paths = calloc(result->group_count + 1, sizeof *owned->field_paths);
    if (!owned->groups || !owned->field_paths)
        return hsd_fail_memory(err);
    for (size_t i = 0; i < result->group_count; i++) {
        const tally *sum = &s->tallies[i];
        hsd_path_group *group = &owned->groups[i];
        group->objects = sum->objects;
        group->bytes = sum->bytes;
        group->is_mixed = hsd_group_at(&s->fold, sum->fold_group)->label == HSD_LABEL_OTHER;
        owned->field_paths[i] = hsd_field_path(&fields, sum->nearest);
        HSD_TRY(hsd_path_fold(s->fold.structures, &s->shortest->tree, sum->nearest, err,
                              &owned->store, &group->path));
    }
    return hsd_paths_describe(s->fold.structures, &owned->store, &owned->groups->path,
                              result->group_count, sizeof *owned->groups, err);
}

static hsd_status find(hsd_dump *dump, const hsd_retainer_query *query, search *s, hsd_error *err,
                       owned_retainers *owned)
{
    HSD_TRY(hsd_selection_check(dump, query, err));
    HSD_TRY(hsd_dump_check_memory_limit(dump, BYTES_PER_OBJECT, err));
    HSD_TRY(hsd_dump_labels(dump, err, &s->labels));
    const hsd_graph *graph = s->labels->graph;
    if (!(s->chosen = hsd_graph_bits(graph)) || !(s->avoided = hsd_graph_bits(graph)) ||
        !(s->on_a_path = hsd_graph_bits(graph)) ||
        !(s->tallies = calloc(UINT16_MAX + 1, sizeof *s->tallies)))
        return hsd_fail_memory(err);
    HSD_TRY(hsd_choose_targets(s->labels, query, err, s->chosen));
    HSD_TRY(hsd_choose_avoided(s->labels, query, err, s->avoided));
    s->shortest = &s->own_paths;
    if (query->avoid_count)
        HSD_TRY(hsd_shortest_paths_find(graph, s->avoided, err, &s->own_paths));
    else if (hsd_dump_has_shortest_paths(dump))
        HSD_TRY(hsd_dump_shortest_paths(dump, err, &s->shortest));
    else
        HSD_TRY(hsd_shortest_paths_to(graph, s->chosen, err, &s->own_paths));
    uint64_t on_paths = mark_paths(s, &owned->retainers);
    HSD_TRY(hsd_folded_tree_start(&s->fold, dump, on_paths, err));
    tally_by_group(s, on_paths);
    return s->fold.failed ? hsd_fail_memory(err) : make_groups(s, query->most_paths, err, owned);
}

hsd_status hsd_retainers_find(hsd_dump *dump, const hsd_retainer_query *query, hsd_error *err,
                              hsd_retainers **out)
{
    owned_retainers *owned = calloc(1, sizeof *owned);
    search s = {0};
    *out = NULL;
    hsd_status status = owned ? find(dump, query, &s, err, owned) : hsd_fail_memory(err);
    free(s.chosen);
    free(s.avoided);
    free(s.on_a_path);
    hsd_shortest_paths_free(&s.own_paths);
    free(s.tallies);
    hsd_folded_tree_free(&s.fold);
    if (status == HSD_OK)
        *out = &owned->retainers;
    else
        hsd_retainers_free((hsd_retainers *)owned);
    return status;
}

void hsd_retainers_free(hsd_retainers *retainers)
{
    owned_retainers *owned = (owned_retainers *)retainers;
    if (!owned)
        return;
    free(owned->groups);
    free((void *)owned->field_paths);
    hsd_step_store_free(&owned->store);
    free(owned);
}

const hsd_step_detail *hsd_retainers_details(const hsd_retainers *retainers, size_t group)
{
    const hsd_step_store *store = &((const owned_retainers *)retainers)->store;
    return HSD_ITEMS(&store->details, hsd_step_detail) +
           (retainers->groups[group].path.steps - HSD_ITEMS(&store->steps, hsd_path_step));
}

const char *hsd_retainers_field_path(const hsd_retainers *retainers, size_t group)
{
    return ((const owned_retainers *)retainers)->field_paths[group];
}
