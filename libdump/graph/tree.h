/* A tree that spans the graph from `top`: holders, shortest paths or dominators. A node with one
 * referrer has it for a parent in all of them, so a tree stores only its shared nodes' parents. */
#ifndef HSD_GRAPH_TREE_H
#define HSD_GRAPH_TREE_H

#include "libdump/graph/object_graph.h"

typedef struct {
    const hsd_graph *graph;
    hsd_node *of_shared; /* by index in graph->shared; NULL in the tree of holders */
    /* Once weighed: the words at and below each node. A heap under 32 GiB has no upper half. */
    uint32_t *lower, *upper;
} hsd_tree;

static inline hsd_tree hsd_holder_tree(const hsd_graph *graph)
{
    return (hsd_tree){.graph = graph};
}

void hsd_tree_free(hsd_tree *tree);
/* An hsd_part_transfer, for a tree that has its graph. */
void hsd_tree_transfer(hsd_transfer *transfer, void *value);

/* It is `top` for roots, for constants and for `top` itself. */
static inline hsd_node hsd_tree_parent(const hsd_tree *tree, hsd_node node)
{
    const hsd_graph *graph = tree->graph;
    return tree->of_shared && hsd_graph_is_shared(graph, node)
               ? tree->of_shared[hsd_id_set_index(&graph->shared, node)]
               : graph->holder[node];
}

/* Adds the nodes whose bits are set, and all above them. */
void hsd_tree_add_with_ancestors(const hsd_tree *tree, const uint64_t *bits, hsd_id_set *set);

/* For a tree whose nodes follow their parents in graph->order: holders or dominators. */
hsd_status hsd_tree_weigh(hsd_tree *tree, hsd_error *err);

/* Its own bytes included. For `top`, those of the whole heap. */
static inline uint64_t hsd_retained_bytes(const hsd_tree *tree, hsd_node node)
{
    return ((tree->upper ? (uint64_t)tree->upper[node] << 32 : 0) | tree->lower[node]) *
           HSD_WORD_BYTES;
}

/* The tree of holders, weighed. Made on first use; lives as long as the dump. */
hsd_status hsd_dump_holders(hsd_dump *dump, hsd_error *err, const hsd_tree **out);
/* Frees its weights. Nothing may point at it any more. */
void hsd_dump_forget_holders(hsd_dump *dump);

#endif
