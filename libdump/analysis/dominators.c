/* Most objects have one referrer, which is then their dominator. Lengauer and Tarjan's algorithm
 * runs only on the core: the joins, which have more, and the nodes on the way to them. It is the
 * form with buckets, since the one that climbs the tree is quadratic on a long list whose elements
 * are shared. */
#include "libdump/analysis/dominators.h"

#include <stdlib.h>

enum { NODES_BETWEEN_REPORTS = 1 << 20, NUMBERS_PER_CORE_NODE = 7 };

static const char task[] = "finding dominators";

/* The arrays go by a node's number in depth-first order. `top` is 0, which also ends a bucket. */
typedef struct {
    const hsd_graph *graph;
    uint64_t *joins, *members;
    hsd_node *number; /* the tree's own array, in which only the core's entries are borrowed */
    uint32_t count;
    hsd_node *node;
    uint32_t *ancestor, *semi, *best, *bucket;
    uint32_t *dominator; /* the next in its bucket, until that is emptied */
    uint32_t *first_referrer, *referrers;
} core;

/* Returns the number of edges that end at joins. */
static uint64_t choose_members(core *c, const hsd_node *parents)
{
    const hsd_graph *graph = c->graph;
    uint64_t edges = 0;
    for (hsd_node node = 0; node <= graph->top; node++) {
        uint64_t before = edges;
        for (hsd_nodes to = hsd_graph_successors(graph, node); to.at < to.end; to.at++)
            edges += hsd_bit(c->joins, *to.at);
        if ((edges == before && node != graph->top && !hsd_bit(c->joins, node)) ||
            hsd_graph_is_constant(graph, node))
            continue;
        for (hsd_node at = node; !hsd_bit(c->members, at); at = parents[at]) {
            hsd_bit_set(c->members, at);
            c->count++;
        }
    }
    return edges;
}

/* Takes each node out of `members` as it numbers it. */
static void number_members(core *c)
{
    const hsd_graph *graph = c->graph;
    uint32_t *next_edge = c->semi, count = 1;
    c->node[0] = graph->top;
    c->number[graph->top] = 0;
    next_edge[0] = graph->first_edge[graph->top];
    for (uint32_t at = 0; count < c->count;) {
        if (next_edge[at] == graph->first_edge[c->node[at] + 1]) {
            at = c->ancestor[at];
            continue;
        }
        hsd_node target = graph->targets[next_edge[at]++];
        if (!hsd_bit(c->members, target))
            continue;
        hsd_bit_clear(c->members, target);
        c->node[count] = target;
        c->number[target] = count;
        c->ancestor[count] = at;
        next_edge[count] = graph->first_edge[target];
        at = count++;
    }
}

/* Only those of joins: any other node's one referrer is its parent. */
static void list_referrers(core *c)
{
    for (int filling = 0; filling < 2; filling++) {
        for (uint32_t from = 0; from < c->count; from++)
            for (hsd_nodes to = hsd_graph_successors(c->graph, c->node[from]); to.at < to.end;
                 to.at++) {
                if (!hsd_bit(c->joins, *to.at))
                    continue;
                uint32_t *first = &c->first_referrer[c->number[*to.at]];
                if (filling)
                    c->referrers[--*first] = from;
                else
                    ++*first;
            }
        for (uint32_t i = 0; !filling && i < c->count; i++)
            c->first_referrer[i + 1] += c->first_referrer[i];
    }
}

/* The node with the least semidominator on the way up from `at`, among those numbered above `last`.
 * Shortens the way, which it retraces by turning its links round. */
static uint32_t least_above(core *c, uint32_t at, uint32_t last)
{
    uint32_t below = 0;
    while (c->ancestor[at] > last) {
        uint32_t above = c->ancestor[at];
        c->ancestor[at] = below;
        below = at;
        at = above;
    }
    while (below) {
        uint32_t next = c->ancestor[below];
        if (c->semi[c->best[at]] < c->semi[c->best[below]])
            c->best[below] = c->best[at];
        c->ancestor[below] = c->ancestor[at];
        at = below;
        below = next;
    }
    return c->best[at];
}

static void empty_bucket(core *c, uint32_t owner)
{
    for (uint32_t at = c->bucket[owner], next; at; at = next) {
        uint32_t least = least_above(c, at, owner);
        next = c->dominator[at];
        c->dominator[at] = c->semi[least] < owner ? least : owner;
    }
}

static void solve(core *c)
{
    for (uint32_t at = c->count - 1; at > 0; at--) {
        if (at % NODES_BETWEEN_REPORTS == 0)
            hsd_dump_progress(c->graph->dump, task, c->count - at, c->count);
        empty_bucket(c, at);
        uint32_t semi = c->ancestor[at];
        for (uint32_t i = c->first_referrer[at]; i < c->first_referrer[at + 1]; i++) {
            uint32_t from = c->referrers[i];
            uint32_t candidate = from <= at ? from : c->semi[least_above(c, from, at)];
            semi = candidate < semi ? candidate : semi;
        }
        c->semi[at] = semi;
        c->best[at] = at;
        c->dominator[at] = c->bucket[semi];
        c->bucket[semi] = at;
    }
    empty_bucket(c, 0);
    for (uint32_t at = 1; at < c->count; at++)
        if (c->dominator[at] != c->semi[at])
            c->dominator[at] = c->dominator[c->dominator[at]];
    for (uint32_t at = 0; at < c->count; at++)
        c->number[c->node[at]] = c->node[c->dominator[at]];
}

static hsd_status settle_joins(core *c, hsd_error *err)
{
    hsd_graph_find_parents(c->graph, c->number, c->joins);
    uint64_t edges = choose_members(c, c->number);
    size_t each = (size_t)c->count + 1, numbers = NUMBERS_PER_CORE_NODE * each + edges;
    HSD_TRY(hsd_graph_afford(c->graph, (numbers + c->graph->top) * sizeof(uint32_t), err));
    uint32_t *store = calloc(numbers, sizeof *store);
    if (!store)
        return hsd_fail_memory(err);
    uint32_t **arrays[NUMBERS_PER_CORE_NODE + 1] = {&c->node,           &c->ancestor, &c->semi,
                                                    &c->best,           &c->bucket,   &c->dominator,
                                                    &c->first_referrer, &c->referrers};
    for (size_t i = 0; i < HSD_LENGTH(arrays); i++)
        *arrays[i] = store + i * each;
    number_members(c);
    list_referrers(c);
    solve(c);
    free(store);
    return HSD_OK;
}

static void add_retained(hsd_dominators *tree, hsd_node node, uint64_t bytes)
{
    uint64_t words = (hsd_retained_bytes(tree, node) + bytes) / HSD_WORD_BYTES;
    tree->lower[node] = (uint32_t)words;
    if (tree->upper)
        tree->upper[node] = (uint32_t)(words >> 32);
}

static hsd_status sum_retained(hsd_dominators *tree, hsd_error *err)
{
    const hsd_graph *graph = tree->graph;
    if (!(tree->lower = hsd_graph_array(graph, sizeof *tree->lower)) ||
        (graph->total_bytes / HSD_WORD_BYTES > UINT32_MAX &&
         !(tree->upper = hsd_graph_array(graph, sizeof *tree->upper))))
        return hsd_fail_memory(err);
    for (size_t i = graph->order_count; i-- > 1;) {
        hsd_node node = graph->order[i];
        add_retained(tree, node, hsd_graph_bytes(graph, node));
        add_retained(tree, tree->dominator[node], hsd_retained_bytes(tree, node));
    }
    return HSD_OK;
}

hsd_status hsd_dominators_find(const hsd_graph *graph, hsd_error *err, hsd_dominators *tree)
{
    *tree = (hsd_dominators){graph, hsd_graph_array(graph, sizeof(hsd_node)), NULL, NULL};
    core c = {.graph = graph,
              .joins = hsd_graph_bits(graph),
              .members = hsd_graph_bits(graph),
              .number = tree->dominator};
    hsd_dump_progress(graph->dump, task, 0, 1);
    hsd_status status =
        c.joins && c.members && c.number ? settle_joins(&c, err) : hsd_fail_memory(err);
    free(c.joins);
    free(c.members);
    if (status == HSD_OK)
        status = sum_retained(tree, err);
    hsd_dump_progress(graph->dump, task, 1, 1);
    return status;
}

void hsd_dominators_free(hsd_dominators *tree)
{
    free(tree->dominator);
    free(tree->lower);
    free(tree->upper);
}

static void release_dominators(void *value)
{
    hsd_dominators_free(value);
    free(value);
}

hsd_status hsd_dump_dominators(hsd_dump *dump, hsd_error *err, const hsd_dominators **out)
{
    const hsd_graph *graph;
    if ((*out = hsd_dump_attached(dump, release_dominators)))
        return HSD_OK;
    HSD_TRY(hsd_dump_afford(dump, HSD_DOMINATOR_BYTES_PER_OBJECT, err));
    HSD_TRY(hsd_dump_graph(dump, err, &graph));
    hsd_dominators *tree = malloc(sizeof *tree);
    if (!tree)
        return hsd_fail_memory(err);
    hsd_status status = hsd_dominators_find(graph, err, tree);
    if (status != HSD_OK) {
        release_dominators(tree);
        return status;
    }
    HSD_TRY(hsd_dump_attach(dump, tree, release_dominators, err));
    *out = tree;
    return HSD_OK;
}

static void release_dominated(void *value)
{
    hsd_dominated *children = value;
    free(children->first);
    free(children->nodes);
    free(children);
}

hsd_status hsd_dump_dominated(hsd_dump *dump, hsd_error *err, const hsd_dominated **out)
{
    const hsd_dominators *tree;
    if ((*out = hsd_dump_attached(dump, release_dominated)))
        return HSD_OK;
    HSD_TRY(hsd_dump_afford(dump, HSD_DOMINATOR_BYTES_PER_OBJECT + 2 * sizeof(hsd_node), err));
    HSD_TRY(hsd_dump_dominators(dump, err, &tree));
    const hsd_graph *graph = tree->graph;
    hsd_dominated *children = malloc(sizeof *children);
    if (!children)
        return hsd_fail_memory(err);
    children->first = hsd_graph_array(graph, sizeof *children->first);
    children->nodes = hsd_graph_array(graph, sizeof *children->nodes);
    if (!children->first || !children->nodes) {
        release_dominated(children);
        return hsd_fail_memory(err);
    }
    for (size_t i = 1; i < graph->order_count; i++)
        children->first[tree->dominator[graph->order[i]]]++;
    for (hsd_node node = 0; node <= graph->top; node++)
        children->first[node + 1] += children->first[node];
    for (size_t i = graph->order_count; i-- > 1;)
        children->nodes[--children->first[tree->dominator[graph->order[i]]]] = graph->order[i];
    HSD_TRY(hsd_dump_attach(dump, children, release_dominated, err));
    *out = children;
    return HSD_OK;
}
