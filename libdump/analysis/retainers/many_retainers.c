#include "libdump/analysis/retainers/many_retainers.h"

#include "hsdump/text.h"
#include "libdump/analysis/retainers/path_tallies.h"
#include "libdump/analysis/retainers/selection.h"
#include "libdump/graph/field_paths.h"
#include "libdump/graph/shortest_paths.h"

#include <stdlib.h>

/* The pointers that following all the paths may look at. */
enum { WORK_PER_OBJECT = 2, LEAST_WORK = 4 << 20 };

/* Those of one shape, or of all the shapes of a name. */
typedef hsd_path_tally tally;

typedef struct {
    const hsd_graph *graph;
    const hsd_shortest_paths *shortest;
    hsd_folded_tree fold;
    hsd_field_paths fields;
    hsd_buffer tallies; /* the nearest first */
    int64_t work_left;
} search;

static void release_search(search *s)
{
    hsd_folded_tree_free(&s->fold);
    hsd_field_paths_free(&s->fields);
    hsd_buffer_free(&s->tallies);
}

static int most_bytes_first(const void *left, const void *right)
{
    const tally *a = left, *b = right;
    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? 1 : -1;
    return a->objects != b->objects ? (a->objects < b->objects ? 1 : -1) : a->group - b->group;
}

/* Gives one tally for each group that has objects of the name. */
static hsd_status choose_name(const search *s, const char *name, hsd_error *err, hsd_buffer *chosen)
{
    enum { UNTRIED, MATCHES, DIFFERS };
    HSD_SCOPED_FREE uint8_t *verdicts = calloc(hsd_dump_info_count(s->graph->dump) + 1, 1);
    HSD_SCOPED_FREE uint32_t *place_of = calloc(hsd_group_count(&s->fold), sizeof *place_of);
    if (!verdicts || !place_of)
        return hsd_fail_memory(err);
    for (size_t i = 0; i < HSD_COUNT(&s->tallies, tally) && !chosen->failed; i++) {
        const tally *one = &HSD_ITEMS(&s->tallies, tally)[i];
        if (verdicts[one->shape] == UNTRIED)
            verdicts[one->shape] =
                hsd_form_matches(s->fold.labels, hsd_graph_form_index(s->graph, one->nearest), name)
                    ? MATCHES
                    : DIFFERS;
        if (verdicts[one->shape] == DIFFERS)
            continue;
        if (place_of[one->group]) {
            tally *sum = &HSD_ITEMS(chosen, tally)[place_of[one->group] - 1];
            sum->objects += one->objects;
            sum->bytes += one->bytes;
        } else {
            hsd_buffer_put(chosen, one, sizeof *one);
            place_of[one->group] = (uint32_t)HSD_COUNT(chosen, tally);
        }
    }
    if (chosen->size)
        qsort(chosen->data, HSD_COUNT(chosen, tally), sizeof(tally), most_bytes_first);
    return chosen->failed ? hsd_fail_memory(err) : HSD_OK;
}

/* By address, so that each chunk is decoded once. A name or a constant gets HSD_NO_NODE. */
static hsd_status find_nodes(hsd_dump *dump, const search *s, const hsd_many_targets *question,
                             hsd_error *err, hsd_node *nodes)
{
    HSD_SCOPED_FREE hsd_map_slot *slots = calloc(question->count + 1, sizeof *slots);
    size_t count = 0;
    if (!slots)
        return hsd_fail_memory(err);
    for (size_t i = 0; i < question->count; i++) {
        nodes[i] = HSD_NO_NODE;
        if (hsd_text_is_address(question->targets[i]))
            slots[count++] = (hsd_map_slot){strtoull(question->targets[i], NULL, 16), i};
    }
    hsd_map_slots_sort(slots, count);
    for (const hsd_map_slot *slot = slots; slot < slots + count; slot++) {
        hsd_id id;
        hsd_status status = hsd_choose_address(dump, question->targets[slot->value], err, &id);
        if (status == HSD_E_NOT_FOUND || status == HSD_E_INVALID)
            continue;
        HSD_TRY(status);
        hsd_node node = hsd_graph_value_of(s->graph, (hsd_node)id);
        if (node != HSD_NO_NODE && hsd_shortest_paths_reach(s->shortest, node))
            nodes[slot->value] = node;
    }
    return HSD_OK;
}

/* Describing a path looks through each object on it for the pointer to the next. */
static bool has_time_for(search *s, hsd_node node)
{
    for (hsd_node parent;
         s->work_left > 0 && (parent = hsd_tree_parent(&s->shortest->tree, node)) != s->graph->top;
         node = parent) {
        hsd_nodes to = hsd_graph_successors(s->graph, parent);
        for (s->work_left--; to.at < to.end && *to.at != node; to.at++)
            s->work_left--;
    }
    return s->work_left > 0;
}

static hsd_status add_target(search *s, const tally *chosen, size_t count, size_t most_paths,
                             hsd_error *err, hsd_many_retainers *found, hsd_target_paths *target)
{
    *target = (hsd_target_paths){.total_paths = count,
                                 .first_path = HSD_COUNT(&found->paths, hsd_found_path)};
    for (const tally *sum = chosen; sum < chosen + count; sum++) {
        target->objects += sum->objects;
        target->bytes += sum->bytes;
        if (target->path_count == most_paths || !has_time_for(s, sum->nearest))
            continue;
        hsd_found_path path = {
            .group = {.objects = sum->objects,
                      .bytes = sum->bytes,
                      .is_mixed = hsd_group_at(&s->fold, sum->group)->label == HSD_LABEL_OTHER},
            .field_path = hsd_field_path(&s->fields, sum->nearest)};
        HSD_TRY(hsd_path_fold(s->fold.structures, &s->shortest->tree, sum->nearest, err,
                              &found->store, &path.group.path));
        hsd_buffer_put(&found->paths, &path, sizeof path);
        target->path_count++;
    }
    return found->paths.failed ? hsd_fail_memory(err) : HSD_OK;
}

static hsd_status describe(const search *s, hsd_error *err, hsd_many_retainers *found)
{
    hsd_found_path *paths = HSD_ITEMS(&found->paths, hsd_found_path);
    size_t count = HSD_COUNT(&found->paths, hsd_found_path);
    if (count == 0)
        return HSD_OK;
    HSD_TRY(hsd_paths_describe(s->fold.structures, &found->store, &paths->group.path, count,
                               sizeof *paths, err));
    for (size_t i = 0, step = 0; i < count; step += paths[i++].group.path.step_count)
        paths[i].details = HSD_ITEMS(&found->store.details, hsd_step_detail) + step;
    return HSD_OK;
}

hsd_status hsd_many_retainers_find(hsd_dump *dump, const hsd_many_targets *question, hsd_error *err,
                                   hsd_many_retainers *out)
{
    HSD_SCOPED(release_search) search s = {0};
    HSD_SCOPED_FREE hsd_node *nodes = calloc(question->count + 1, sizeof *nodes);
    *out = (hsd_many_retainers){.targets = calloc(question->count + 1, sizeof *out->targets)};
    if (!nodes || !out->targets)
        return hsd_fail_memory(err);
    HSD_TRY(hsd_dump_shortest_paths(dump, err, &s.shortest));
    HSD_TRY(hsd_folded_tree_start(&s.fold, dump, s.shortest->tree.graph->top, err));
    s.graph = s.shortest->tree.graph;
    s.fields = (hsd_field_paths){.structures = s.fold.structures, .tree = s.shortest->tree};
    s.work_left = LEAST_WORK + WORK_PER_OBJECT * (int64_t)s.graph->top;
    HSD_TRY(hsd_tally_paths(&s.shortest->tree, &s.fold, err, &s.tallies));
    HSD_TRY(find_nodes(dump, &s, question, err, nodes));
    for (size_t i = 0; i < question->count; i++) {
        HSD_SCOPED(hsd_buffer_free) hsd_buffer chosen = {0};
        if (nodes[i] != HSD_NO_NODE) {
            tally one = {nodes[i], 0, HSD_TOP_GROUP, 1, hsd_graph_bytes(s.graph, nodes[i])};
            HSD_TRY(add_target(&s, &one, 1, 1, err, out, &out->targets[i]));
        } else if (!hsd_text_is_address(question->targets[i])) {
            HSD_TRY(choose_name(&s, question->targets[i], err, &chosen));
        }
        if (chosen.size)
            HSD_TRY(add_target(&s, HSD_ITEMS(&chosen, tally), HSD_COUNT(&chosen, tally),
                               question->most_paths, err, out, &out->targets[i]));
    }
    return describe(&s, err, out);
}

void hsd_many_retainers_free(hsd_many_retainers *found)
{
    free(found->targets);
    hsd_buffer_free(&found->paths);
    hsd_step_store_free(&found->store);
}
