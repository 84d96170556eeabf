/* Lists the edges of many nodes, so that one loop can go over them. A loop over each node's own
 * would end where no processor can foresee. */
#ifndef HSD_GRAPH_EDGE_BATCH_H
#define HSD_GRAPH_EDGE_BATCH_H

#include "libdump/graph/object_graph.h"

enum { HSD_BATCH_EDGES = 512 };

/* Start with all zeroes but `next`. */
typedef struct {
    size_t next;         /* the first node, or place in a list, whose edges have not all come */
    uint32_t edges_done; /* of that one */
    size_t count;
    hsd_node targets[HSD_BATCH_EDGES + HSD_FEW_EDGES];
    uint32_t sources[HSD_BATCH_EDGES + HSD_FEW_EDGES]; /* counted as `next` is */
} hsd_edge_batch;

/* Each fills the batch anew, with edges of those before `end`. False if none was left. */
bool hsd_batch_from_ids(const hsd_graph *graph, hsd_node end, hsd_edge_batch *batch);
bool hsd_batch_from_list(const hsd_graph *graph, const hsd_node *nodes, size_t end,
                         hsd_edge_batch *batch);

/* For a list that is a queue: whether it pays to drop what is done, so that the queue touches
 * little more memory than its longest level. */
static inline bool hsd_queue_has_long_past(size_t next, size_t end)
{
    enum { LEAST_DROPPED = 1 << 16 };
    return next >= LEAST_DROPPED && next >= end - next;
}

#endif
