/* Breadth first, in rounds. The parts of a round only read the fold, and count the objects that
 * take a known step. The others are added afterwards, in their order. */
#include "libdump/analysis/retainers/path_tallies.h"

#include "libdump/dump/scan.h"
#include "libdump/graph/edge_batch.h"
#include "libdump/graph/links.h"

#include <stdatomic.h>

enum { PARENTS_PER_PART = 1 << 14, NODES_BETWEEN_SUMS = 1 << 20, MOST_STEPS = 1 << 16 };
enum { GROUP_BITS = 16 };

typedef struct {
    uint64_t bytes; /* of each object */
    uint32_t tally;
    hsd_group_index above, group;
} known_step;

typedef struct {
    hsd_node *children; /* a large array */
    size_t count, capacity;
    uint32_t *takers;   /* of each step, since they were last summed */
    bool has_strangers; /* children that take no known step, and have HSD_UNKNOWN_GROUP */
    bool failed;
    char padding[64]; /* keeps workers off each other's lines of the cache */
} part;

typedef struct {
    const hsd_tree *tree;
    hsd_folded_tree *fold;
    hsd_buffer *tallies;
    hsd_map places;   /* 1 + a shape and a group -> 1 + its tally */
    hsd_map by_link;  /* a link and the group above -> a step's index, then its group */
    hsd_buffer steps; /* of known_step */
    uint64_t *listed; /* bits, for shared nodes */
    hsd_node *queue;
    size_t next, round_end, length, visits;
    atomic_size_t taken;
    part parts[HSD_MOST_SPLITS];
} search;

static void release_search(search *s)
{
    hsd_map_free(&s->places);
    hsd_map_free(&s->by_link);
    hsd_buffer_free(&s->steps);
    free(s->listed);
    hsd_array_free(s->queue);
    for (size_t i = 0; i < HSD_MOST_SPLITS; i++) {
        hsd_array_free(s->parts[i].children);
        free(s->parts[i].takers);
    }
}

static bool make_room(const hsd_graph *graph, part *own, size_t more)
{
    size_t capacity = own->count + more + own->capacity;
    hsd_node *larger = hsd_array_grow(graph->dump, own->children, capacity * sizeof *larger);
    own->failed |= !larger;
    if (larger)
        own->children = larger, own->capacity = capacity;
    return larger;
}

/* A parent may have several edges to it. */
static bool is_new_child(const search *s, hsd_node parent, hsd_node shared)
{
    const uint64_t bit = (uint64_t)1 << shared % 64;
    return hsd_tree_parent(s->tree, shared) == parent &&
           !(__atomic_fetch_or(&s->listed[shared / 64], bit, __ATOMIC_RELAXED) & bit);
}

HSD_HOT uint32_t form_of_parent(const hsd_graph *graph, hsd_node parent)
{
    return parent < graph->top ? hsd_graph_form_index(graph, parent) : 0;
}

/* All edges that have no slot count as the first of them. */
HSD_HOT uint64_t link_of(const hsd_graph *graph, hsd_node parent, uint32_t form, size_t edge,
                         hsd_node child)
{
    return parent == graph->top || child < graph->static_count
               ? HSD_NO_LINK
               : hsd_link(form, edge, hsd_graph_form_index(graph, child));
}

static void list_children(const search *s, size_t first, size_t end, part *own)
{
    const hsd_graph *graph = s->tree->graph;
    const hsd_map by_link = s->by_link;
    hsd_group_index *group_of = s->fold->group_of;
    for (size_t at = first; at < end; at++) {
        hsd_graph_prefetch(graph, s->queue, at, end);
        const hsd_node parent = s->queue[at];
        hsd_nodes to = hsd_graph_successors(graph, parent);
        const size_t edges = (size_t)(to.end - to.at);
        if (edges == 0 || (edges > own->capacity - own->count && !make_room(graph, own, edges)))
            continue;
        const uint32_t form = form_of_parent(graph, parent);
        const size_t slots = HSD_ITEMS(&graph->forms, hsd_form)[form].slot_count;
        const hsd_group_index above = group_of[parent];
        for (size_t edge = 0; to.at < to.end; to.at++, edge += edge < slots) {
            const hsd_node node = *to.at;
            if (node == parent ||
                (hsd_graph_is_shared(graph, node) && !is_new_child(s, parent, node)))
                continue;
            own->children[own->count++] = node;
            const uint64_t *step =
                hsd_map_find(&by_link, link_of(graph, parent, form, edge, node) + above);
            if (step) {
                group_of[node] = (hsd_group_index)*step;
                own->takers[*step >> GROUP_BITS]++;
            } else {
                group_of[node] = HSD_UNKNOWN_GROUP;
                own->has_strangers = true;
            }
        }
    }
}

static void work_on_parts(void *context, unsigned worker)
{
    search *s = context;
    (void)worker;
    for (size_t index, first; (first = s->next + (index = atomic_fetch_add(&s->taken, 1)) *
                                                     PARENTS_PER_PART) < s->round_end;)
        list_children(s, first,
                      s->round_end - first < PARENTS_PER_PART ? s->round_end
                                                              : first + PARENTS_PER_PART,
                      &s->parts[index]);
}

static void count_in(search *s, const known_step *step, uint64_t objects)
{
    hsd_path_tally *sum = &HSD_ITEMS(s->tallies, hsd_path_tally)[step->tally];
    sum->objects += objects;
    sum->bytes += objects * step->bytes;
}

static void sum_takers(search *s)
{
    for (part *own = s->parts; own < s->parts + HSD_MOST_SPLITS; own++)
        for (size_t i = 0; i < HSD_COUNT(&s->steps, known_step); i++) {
            const known_step *step = &HSD_ITEMS(&s->steps, known_step)[i];
            count_in(s, step, own->takers[i]);
            if (step->group > step->above)
                hsd_group_at(s->fold, step->group)->entered_weight += own->takers[i];
            own->takers[i] = 0;
        }
}

static uint64_t link_from(const hsd_graph *graph, hsd_node parent, hsd_node child)
{
    const uint32_t form = form_of_parent(graph, parent);
    const hsd_node *targets = hsd_graph_successors(graph, parent).at;
    size_t edge = 0;
    while (edge < HSD_ITEMS(&graph->forms, hsd_form)[form].slot_count && targets[edge] != child)
        edge++;
    return link_of(graph, parent, form, edge, child);
}

/* False when out of memory. */
static bool add_stranger(search *s, hsd_node object)
{
    hsd_folded_tree *fold = s->fold;
    const hsd_graph *graph = s->tree->graph;
    const hsd_node parent = hsd_tree_parent(s->tree, object);
    const uint64_t key = link_from(graph, parent, object) + fold->group_of[parent];
    const uint64_t *known = hsd_map_find(&s->by_link, key);
    if (known) {
        fold->group_of[object] = (hsd_group_index)*known;
        s->parts->takers[*known >> GROUP_BITS]++;
        return true;
    }
    hsd_group_index above =
        parent == graph->top ? hsd_folded_tree_for_root(fold, object, 1) : fold->group_of[parent];
    hsd_slot_id slot = hsd_slot_between(fold->structures, parent, object);
    bool is_typical = hsd_folded_tree_add(fold, above, slot, object, 1) &&
                      !hsd_may_be_queue(fold->structures, hsd_graph_role(graph, object));
    if (object < graph->static_count)
        return true;
    hsd_path_tally fresh = {object, hsd_graph_shape(graph, object), fold->group_of[object], 0, 0};
    uint64_t *place = hsd_map_insert(&s->places, ((uint64_t)fresh.shape << 16 | fresh.group) + 1);
    if (place && !*place) {
        hsd_buffer_put(s->tallies, &fresh, sizeof fresh);
        *place = HSD_COUNT(s->tallies, hsd_path_tally);
    }
    if (!place || s->tallies->failed)
        return false;
    known_step step = {hsd_graph_bytes(graph, object), (uint32_t)*place - 1, above, fresh.group};
    size_t index = HSD_COUNT(&s->steps, known_step);
    count_in(s, &step, 1);
    if (is_typical && hsd_is_link(key) && index < MOST_STEPS) {
        hsd_buffer_put(&s->steps, &step, sizeof step);
        hsd_link_remember(&s->by_link, key, index << GROUP_BITS | step.group);
    }
    return !s->steps.failed;
}

/* False when out of memory. */
static bool run_round(search *s)
{
    const size_t most = (size_t)HSD_MOST_SPLITS * PARENTS_PER_PART;
    const size_t parents = s->length - s->next < most ? s->length - s->next : most;
    const unsigned parts = (unsigned)((parents - 1) / PARENTS_PER_PART + 1);
    s->round_end = s->next + parents;
    if (parts == 1) {
        list_children(s, s->next, s->round_end, s->parts);
    } else {
        const unsigned workers = hsd_graph_split_count(s->tree->graph);
        s->taken = 0;
        hsd_run_workers(workers < parts ? workers : parts, work_on_parts, s);
    }
    s->next = s->round_end;
    if (hsd_queue_has_long_past(s->next, s->length)) {
        memcpy(s->queue, s->queue + s->next, (s->length -= s->next) * sizeof *s->queue);
        s->next = 0;
    }
    for (part *own = s->parts; own < s->parts + parts; own++) {
        if (own->failed)
            return false;
        for (size_t i = 0; own->has_strangers && i < own->count; i++)
            if (s->fold->group_of[own->children[i]] == HSD_UNKNOWN_GROUP &&
                !add_stranger(s, own->children[i]))
                return false;
        for (size_t i = 0; i < own->count; i++)
            s->queue[s->length + i] = own->children[i];
        s->length += own->count;
        s->visits += own->count;
        own->count = 0;
        own->has_strangers = false;
    }
    return true;
}

hsd_status hsd_tally_paths(const hsd_tree *shortest, hsd_folded_tree *fold, hsd_error *err,
                           hsd_buffer *tallies)
{
    static const char task[] = "grouping paths";
    const hsd_graph *graph = shortest->graph;
    HSD_SCOPED(release_search)
    search s = {shortest, fold, tallies, .listed = hsd_graph_bits(graph),
                .queue = hsd_node_array(graph, sizeof *s.queue)};
    bool ok = s.listed && s.queue;
    for (size_t i = 0; ok && i < HSD_MOST_SPLITS; i++)
        ok = (s.parts[i].takers = calloc(MOST_STEPS, sizeof *s.parts[i].takers));
    if (!ok)
        return hsd_fail_memory(err);
    s.queue[s.length++] = graph->top;
    /* Where groups run out, it matters how many objects each has had so far. */
    for (size_t summed = 0; ok && s.next < s.length; ok = run_round(&s))
        if (s.visits - summed >= NODES_BETWEEN_SUMS) {
            sum_takers(&s);
            hsd_dump_progress(graph->dump, task, summed = s.visits, graph->top + 1);
        }
    hsd_dump_progress(graph->dump, task, 1, 1);
    if (!ok || fold->failed)
        return hsd_fail_memory(err);
    sum_takers(&s);
    return HSD_OK;
}
