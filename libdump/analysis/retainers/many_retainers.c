#include "libdump/analysis/retainers/many_retainers.h"

#include "hsdump/text.h"
#include "libdump/analysis/retainers/folded_tree.h"
#include "libdump/analysis/retainers/selection.h"
#include "libdump/graph/field_paths.h"
#include "libdump/graph/shortest_paths.h"

#include <stdlib.h>

/* The pointers that following all the paths may look at. */
enum { WORK_PER_OBJECT = 2, LEAST_WORK = 4 << 20, NODES_BETWEEN_REPORTS = 1 << 20 };
enum { KNOWN_STEP_BITS = 12 };

/* The objects of one shape in one group of the fold, or of all the shapes of a name. */
typedef struct {
    hsd_node nearest;
    uint32_t shape;
    hsd_group_index group;
    uint64_t objects, bytes;
} tally;

/* Most objects are like an earlier one: of its form, in the same slot of a parent of the same form
 * and group. */
typedef struct {
    uint64_t forms, place; /* a slot and the parent's group; 0 if no other may go by this */
    uint64_t bytes;
    uint32_t tally, waiting;
    hsd_group_index group;
} known_step;

typedef struct {
    const hsd_graph *graph;
    const hsd_shortest_paths *shortest;
    hsd_folded_tree fold;
    hsd_field_paths fields;
    hsd_buffer tallies; /* the nearest first */
    hsd_map places;     /* 1 + a shape and a group -> 1 + its tally */
    int64_t work_left;
} search;

static void release_search(search *s)
{
    hsd_folded_tree_free(&s->fold);
    hsd_field_paths_free(&s->fields);
    hsd_buffer_free(&s->tallies);
    hsd_map_free(&s->places);
}

/* Adds an object that is unlike those before it, and says what becomes of it. False when out of
 * memory. */
static bool add_unknown(search *s, hsd_node parent, hsd_node node, known_step *step)
{
    const hsd_graph *graph = s->graph;
    const hsd_structures *structures = s->fold.structures;
    hsd_group_index above = parent == graph->top ? hsd_folded_tree_for_root(&s->fold, node, 1)
                                                 : s->fold.group_of[parent];
    bool is_typical =
        hsd_folded_tree_add(&s->fold, above, hsd_slot_between(structures, parent, node), node, 1);
    if (node < graph->static_count) {
        step->place = 0;
        return true;
    }
    tally fresh = {node, hsd_graph_shape(graph, node), s->fold.group_of[node], 0, 0};
    uint64_t *place = hsd_map_insert(&s->places, ((uint64_t)fresh.shape << 16 | fresh.group) + 1);
    if (place && !*place) {
        hsd_buffer_put(&s->tallies, &fresh, sizeof fresh);
        *place = HSD_COUNT(&s->tallies, tally);
    }
    if (!place || s->tallies.failed)
        return false;
    step->tally = (uint32_t)*place - 1;
    step->group = fresh.group;
    step->bytes = hsd_graph_bytes(graph, node);
    HSD_ITEMS(&s->tallies, tally)[step->tally].objects++;
    HSD_ITEMS(&s->tallies, tally)[step->tally].bytes += step->bytes;
    /* Whether a variable is the end of a queue depends on what it holds. */
    if (!is_typical || hsd_may_be_queue(structures, hsd_graph_role(graph, node)))
        step->place = 0;
    return true;
}

/* Sums up the objects that took a step since it was last called. */
static void settle(search *s, known_step *step)
{
    if (step->waiting == 0)
        return;
    tally *sum = &HSD_ITEMS(&s->tallies, tally)[step->tally];
    sum->objects += step->waiting;
    sum->bytes += step->waiting * step->bytes;
    if (step->group > (hsd_group_index)step->place)
        hsd_group_at(&s->fold, step->group)->entered_weight += step->waiting;
    step->waiting = 0;
}

/* Breadth first, as hsd_nearest_first goes, so that each tally gets the same example. */
static hsd_status tally_all(hsd_dump *dump, search *s, hsd_error *err)
{
    const hsd_graph graph = *s->graph;
    HSD_SCOPED_FREE uint64_t *listed = hsd_graph_bits(&graph);
    HSD_SCOPED_FREE known_step *steps = calloc(1 << KNOWN_STEP_BITS, sizeof *steps);
    HSD_SCOPED_ARRAY hsd_node *queue = hsd_node_array(&graph, sizeof *queue);
    hsd_group_index *group_of = s->fold.group_of;
    if (!listed || !steps || !queue)
        return hsd_fail_memory(err);
    queue[0] = graph.top;
    for (size_t next = 0, length = 1; next < length; next++) {
        hsd_node parent = queue[next];
        if (next % NODES_BETWEEN_REPORTS == 0)
            hsd_dump_progress(dump, "grouping paths", next, graph.top + 1);
        hsd_graph_prefetch(&graph, queue, next, length);
        hsd_nodes to = hsd_graph_successors(&graph, parent);
        if (to.at == to.end)
            continue;
        uint64_t form = next ? hsd_graph_form_index(&graph, parent) : 0, above = group_of[parent];
        size_t slots = HSD_ITEMS(&graph.forms, hsd_form)[form].slot_count;
        for (size_t edge = 0; to.at < to.end; to.at++, edge += edge < slots) {
            hsd_node node = *to.at;
            if (node == parent)
                continue;
            if (hsd_graph_is_shared(&graph, node)) {
                if (hsd_bit(listed, node) || hsd_tree_parent(&s->shortest->tree, node) != parent)
                    continue;
                hsd_bit_set(listed, node);
            }
            queue[length++] = node;
            uint64_t forms = form << 32 | hsd_graph_form_index(&graph, node);
            uint64_t place = next ? edge << 16 | above : 0;
            known_step *step =
                &steps[(forms + (place << 12)) * 0x9e3779b97f4a7c15u >> (64 - KNOWN_STEP_BITS)];
            if (step->forms == forms && step->place == place && place &&
                node >= graph.static_count) {
                group_of[node] = step->group;
                step->waiting++;
                continue;
            }
            settle(s, step);
            *step = (known_step){.forms = forms, .place = place};
            if (!add_unknown(s, parent, node, step))
                return hsd_fail_memory(err);
        }
    }
    for (size_t i = 0; i < 1 << KNOWN_STEP_BITS; i++)
        settle(s, &steps[i]);
    hsd_dump_progress(dump, "grouping paths", 1, 1);
    return s->fold.failed ? hsd_fail_memory(err) : HSD_OK;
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
    HSD_TRY(tally_all(dump, &s, err));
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
