#include "libdump/graph/tree.h"

#include "libdump/graph/order.h"

#include <stdlib.h>

void hsd_tree_add_with_ancestors(const hsd_tree *tree, const uint64_t *bits, hsd_id_set *set)
{
    HSD_EACH_BIT (node, bits, tree->graph->top + 1)
        for (hsd_node at = node; !hsd_id_set_has(set, at); at = hsd_tree_parent(tree, at))
            hsd_id_set_add(set, at);
}

static void weigh_large(hsd_tree *tree)
{
    HSD_EACH_UPWARD (node, hsd_whole_order(tree->graph)) {
        uint64_t bytes = hsd_retained_bytes(tree, node) + hsd_graph_bytes(tree->graph, node);
        hsd_node parent = hsd_tree_parent(tree, node);
        uint64_t own = bytes / HSD_WORD_BYTES;
        uint64_t above = (bytes + hsd_retained_bytes(tree, parent)) / HSD_WORD_BYTES;
        tree->lower[node] = (uint32_t)own;
        tree->upper[node] = (uint32_t)(own >> 32);
        tree->lower[parent] = (uint32_t)above;
        tree->upper[parent] = (uint32_t)(above >> 32);
    }
}

/* What goes to a parent that other lanes may add to is summed first: it may be a large array. */
static void weigh_lane(void *context, unsigned index, hsd_lane lane)
{
    const hsd_tree *tree = context;
    const hsd_graph graph = *tree->graph;
    uint32_t *words = tree->lower, owed = 0;
    hsd_node creditor = graph.top;
    (void)index;
    HSD_EACH_UPWARD (node, lane) {
        if (node == creditor) {
            words[node] += owed;
            owed = 0;
            creditor = graph.top;
        }
        uint32_t own = words[node] += (uint32_t)hsd_graph_form(&graph, node)->words;
        if (!hsd_graph_may_share_parent(&graph, node)) {
            words[graph.holder[node]] += own;
            continue;
        }
        hsd_node parent = hsd_tree_parent(tree, node);
        if (parent != creditor) {
            __atomic_fetch_add(&words[creditor], owed, __ATOMIC_RELAXED);
            owed = 0;
        }
        creditor = parent;
        owed += own;
    }
    __atomic_fetch_add(&words[creditor], owed, __ATOMIC_RELAXED);
}

hsd_status hsd_tree_weigh(hsd_tree *tree, hsd_error *err)
{
    const hsd_graph *graph = tree->graph;
    if (!(tree->lower = hsd_node_array(graph, sizeof *tree->lower)) ||
        (graph->total_bytes / HSD_WORD_BYTES > UINT32_MAX &&
         !(tree->upper = hsd_node_array(graph, sizeof *tree->upper))))
        return hsd_fail_memory(err);
    if (tree->upper)
        weigh_large(tree);
    else
        hsd_graph_pass_up(graph, &(hsd_pass){.work = weigh_lane, .context = tree});
    return HSD_OK;
}

void hsd_tree_free(hsd_tree *tree)
{
    hsd_array_free(tree->of_shared);
    hsd_array_free(tree->lower);
    hsd_array_free(tree->upper);
}

void hsd_tree_transfer(hsd_transfer *t, void *value)
{
    hsd_tree *tree = value;
    size_t nodes = (size_t)tree->graph->top + 1;
    hsd_transfer_array(t, &tree->of_shared, tree->graph->shared.count * sizeof *tree->of_shared);
    hsd_transfer_array(t, &tree->lower, nodes * sizeof *tree->lower);
    hsd_transfer_array(t, &tree->upper, nodes * sizeof *tree->upper);
}

static hsd_status weigh_holders(hsd_dump *dump, void *tree, hsd_error *err)
{
    (void)dump;
    return hsd_tree_weigh(tree, err);
}

static void release_holders(void *tree)
{
    hsd_tree_free(tree);
    free(tree);
}

static hsd_status make_holders(hsd_dump *dump, void *value, hsd_error *err)
{
    hsd_tree *tree = value;
    HSD_TRY(
        hsd_dump_check_memory_limit(dump, HSD_GRAPH_BYTES_PER_OBJECT + sizeof *tree->lower, err));
    HSD_TRY(hsd_dump_graph(dump, err, &tree->graph));
    return hsd_index_obtain(dump, HSD_INDEX_HOLDERS, hsd_tree_transfer, weigh_holders, tree, err);
}

hsd_status hsd_dump_holders(hsd_dump *dump, hsd_error *err, const hsd_tree **out)
{
    return hsd_dump_derive(dump, sizeof **out, make_holders, release_holders, err, (void **)out);
}

void hsd_dump_forget_holders(hsd_dump *dump)
{
    hsd_dump_detach(dump, release_holders);
}
