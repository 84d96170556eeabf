#include "libdump/graph/dominators.h"

#include "libdump/graph/order.h"
#include "libdump/graph/shared_objects.h"
#include "libdump/graph/sharing.h"

#include <stdlib.h>

static const char task[] = "finding dominators";

hsd_status hsd_dominators_find(const hsd_graph *graph, hsd_error *err, hsd_tree *tree)
{
    *tree = (hsd_tree){.graph = graph, .of_shared = hsd_shared_array(graph, sizeof(hsd_node))};
    hsd_dump_progress(graph->dump, task, 0, 1);
    hsd_status status = tree->of_shared ? hsd_find_immediate_dominators(graph, tree->of_shared, err)
                                        : hsd_fail_memory(err);
    if (status == HSD_OK)
        status = hsd_tree_weigh(tree, err);
    hsd_dump_progress(graph->dump, task, 1, 1);
    return status;
}

static void release_dominators(void *value)
{
    hsd_tree_free(value);
    free(value);
}

static hsd_status find_dominators(hsd_dump *dump, void *value, hsd_error *err)
{
    hsd_tree *tree = value;
    (void)dump;
    return hsd_dominators_find(tree->graph, err, tree);
}

static hsd_status make_dominators(hsd_dump *dump, void *value, hsd_error *err)
{
    hsd_tree *tree = value;
    HSD_TRY(hsd_dump_check_memory_limit(dump, HSD_DOMINATOR_BYTES_PER_OBJECT, err));
    HSD_TRY(hsd_dump_graph(dump, err, &tree->graph));
    return hsd_index_obtain(dump, HSD_INDEX_DOMINATORS, hsd_tree_transfer, find_dominators, tree,
                            err);
}

hsd_status hsd_dump_dominators(hsd_dump *dump, hsd_error *err, const hsd_tree **out)
{
    return hsd_dump_derive(dump, sizeof **out, make_dominators, release_dominators, err,
                           (void **)out);
}

static void release_dominated(void *value)
{
    hsd_dominated *children = value;
    hsd_array_free(children->first);
    hsd_array_free(children->nodes);
    free(children);
}

static hsd_status make_dominated(hsd_dump *dump, void *value, hsd_error *err)
{
    hsd_dominated *children = value;
    const hsd_tree *tree;
    HSD_TRY(hsd_dump_check_memory_limit(dump, HSD_DOMINATOR_BYTES_PER_OBJECT + 2 * sizeof(hsd_node),
                                        err));
    HSD_TRY(hsd_dump_dominators(dump, err, &tree));
    const hsd_graph *graph = tree->graph;
    children->first = hsd_node_array(graph, sizeof *children->first);
    children->nodes = hsd_node_array(graph, sizeof *children->nodes);
    if (!children->first || !children->nodes)
        return hsd_fail_memory(err);
    HSD_EACH_DOWNWARD (node, hsd_whole_order(graph))
        children->first[hsd_tree_parent(tree, node)]++;
    for (hsd_node node = 0; node <= graph->top; node++)
        children->first[node + 1] += children->first[node];
    HSD_EACH_UPWARD (node, hsd_whole_order(graph))
        children->nodes[--children->first[hsd_tree_parent(tree, node)]] = node;
    return HSD_OK;
}

hsd_status hsd_dump_dominated(hsd_dump *dump, hsd_error *err, const hsd_dominated **out)
{
    return hsd_dump_derive(dump, sizeof **out, make_dominated, release_dominated, err,
                           (void **)out);
}

typedef struct {
    const hsd_tree *tree;
    hsd_id_set members; /* the nodes that are compared, and all that dominate them */
    uint32_t *first, *end;
} numbering;

static void release_numbering(numbering *n)
{
    hsd_id_set_free(&n->members);
    hsd_array_free(n->first);
    hsd_array_free(n->end);
}

static size_t place_of(const numbering *n, hsd_node node)
{
    return hsd_id_set_index(&n->members, node);
}

static size_t place_of_parent(const numbering *n, hsd_node node)
{
    return place_of(n, hsd_tree_parent(n->tree, node));
}

/* Numbers the members so that one dominates exactly those from its `first` up to its `end`. */
static void number_subtrees(const numbering *n)
{
    const hsd_graph *graph = n->tree->graph;
    uint32_t *first = n->first, *end = n->end;
    for (hsd_lane left = hsd_whole_order(graph); hsd_lane_take_last(&left);)
        if (hsd_next_bit(n->members.bits, left.run.first, left.run.end) < left.run.end)
            for (hsd_node node = left.run.end; node-- > left.run.first;)
                if (hsd_id_set_has(&n->members, node))
                    end[place_of_parent(n, node)] += ++end[place_of(n, node)];
    end[place_of(n, graph->top)] = 1;
    HSD_EACH_BIT_DOWNWARD (node, n->members.bits, graph) {
        size_t own = place_of(n, node), parent = place_of_parent(n, node);
        first[own] = end[parent];
        end[parent] += end[own];
        end[own] = first[own] + 1;
    }
}

typedef struct {
    const hsd_graph *graph;
    uint64_t *bits;
} solely_held;

static hsd_status find_solely_held(hsd_dump *dump, void *value, hsd_error *err)
{
    solely_held *held = value;
    const hsd_graph *graph = held->graph;
    HSD_SCOPED(release_numbering) numbering n = {0};
    HSD_SCOPED_FREE uint64_t *in_doubt = hsd_graph_bits(graph);
    HSD_SCOPED_FREE uint64_t *sources = hsd_graph_bits(graph);
    HSD_SCOPED_FREE uint64_t *entered = hsd_graph_bits(graph);
    HSD_TRY(hsd_dump_dominators(dump, err, &n.tree));
    if (!in_doubt || !sources || !entered || !(held->bits = hsd_graph_bits(graph)) ||
        !hsd_id_set_init(&n.members, graph->top))
        return hsd_fail_memory(err);
    memset(held->bits, 0xff, hsd_graph_bits_bytes(graph));
    /* A holder that is not the dominator cannot be the only way in. */
    HSD_EACH_BIT (node, graph->shared.bits, graph->top)
        if (hsd_tree_parent(n.tree, node) == graph->holder[node])
            hsd_bit_set(in_doubt, node);
        else
            hsd_bit_clear(held->bits, node);
    hsd_mark_sources(graph, in_doubt, sources);
    hsd_bit_set(sources, graph->top);
    hsd_tree_add_with_ancestors(n.tree, sources, &n.members);
    hsd_tree_add_with_ancestors(n.tree, in_doubt, &n.members);
    hsd_id_set_seal(&n.members);
    if (!(n.first = hsd_array_new(dump, n.members.count * sizeof *n.first)) ||
        !(n.end = hsd_array_new(dump, n.members.count * sizeof *n.end)))
        return hsd_fail_memory(err);
    number_subtrees(&n);
    HSD_EACH_BIT (node, sources, graph->top + 1)
        for (hsd_nodes to = hsd_graph_successors(graph, node); to.at < to.end; to.at++) {
            if (!hsd_bit(in_doubt, *to.at))
                continue;
            size_t target = place_of(&n, *to.at);
            uint32_t own = n.first[place_of(&n, node)];
            if (n.first[target] <= own && own < n.end[target])
                continue;
            if (hsd_bit(entered, *to.at))
                hsd_bit_clear(held->bits, *to.at);
            hsd_bit_set(entered, *to.at);
        }
    return HSD_OK;
}

static void transfer_solely_held(hsd_transfer *t, void *value)
{
    solely_held *held = value;
    hsd_transfer_allocation(t, &held->bits, hsd_graph_bits_bytes(held->graph));
}

static hsd_status make_solely_held(hsd_dump *dump, void *value, hsd_error *err)
{
    solely_held *held = value;
    HSD_TRY(hsd_dump_check_memory_limit(dump, HSD_DOMINATOR_BYTES_PER_OBJECT + 2 * sizeof(uint32_t),
                                        err));
    HSD_TRY(hsd_dump_graph(dump, err, &held->graph));
    return hsd_index_obtain(dump, HSD_INDEX_SOLELY_HELD, transfer_solely_held, find_solely_held,
                            held, err);
}

static void release_solely_held(void *value)
{
    free(((solely_held *)value)->bits);
    free(value);
}

hsd_status hsd_dump_solely_held(hsd_dump *dump, hsd_error *err, const uint64_t **out)
{
    solely_held *held;
    HSD_TRY(hsd_dump_derive(dump, sizeof *held, make_solely_held, release_solely_held, err,
                            (void **)&held));
    *out = held->bits;
    return HSD_OK;
}
