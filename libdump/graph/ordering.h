/* Makes the order of order.h, from the holders. A stage deals the waiting nodes out to its lanes.
 * Each sweeps below them until it has had its share, and hands back what still waits. */
#ifndef HSD_GRAPH_ORDERING_H
#define HSD_GRAPH_ORDERING_H

#include "libdump/graph/order.h"
#include "libdump/graph/sweep.h"

#include <stdatomic.h>

enum { HSD_MOST_DEALT_CELLS = 256 };

typedef struct {
    uint32_t cells[HSD_MOST_DEALT_CELLS]; /* of the waiting nodes */
    uint32_t cell_count, cells_done;
    hsd_buffer found; /* of hsd_map_slot: the words of nodes that it has found and left */
    hsd_buffer order; /* of hsd_node */
    uint32_t nodes;
} hsd_lane_draft;

typedef struct {
    hsd_graph *graph;
    uint64_t *seen; /* bits: the nodes that are in the order, or are roots that will be */
    hsd_sweep waiting, sweeps[HSD_MOST_SPLITS]; /* the latter for each worker */
    hsd_lane_draft lanes[HSD_LANES];
    unsigned lane_count;
    atomic_uint taken;
    uint32_t share;
    bool failed;
} hsd_ordering;

/* Makes graph->order, ->stages and ->lane_heads. False when out of memory; free it even then. */
bool hsd_ordering_start(hsd_ordering *ordering, hsd_graph *graph);
void hsd_ordering_free(hsd_ordering *ordering);

void hsd_ordering_add_root(hsd_ordering *ordering, hsd_node root);
/* Appends the new roots and all below them, which must have their holders. */
void hsd_ordering_extend(hsd_ordering *ordering);

#endif
