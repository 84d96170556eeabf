/* Most objects have one referrer. Only the others, and those on the way to them, need a search. */
#ifndef HSD_GRAPH_SHARING_H
#define HSD_GRAPH_SHARING_H

#include "libdump/graph/object_graph.h"

/* Makes graph->shared (not sealed), graph->leads, and graph->holder for the nodes that have one
 * referrer. Sets the bit in `referred` of each node that has any. False when out of memory. */
bool hsd_find_sharing(hsd_graph *graph, uint64_t *referred);

/* Sets the bit in `sources` of each object that has an edge to one of `targets`. */
void hsd_mark_sources(const hsd_graph *graph, const uint64_t *targets, uint64_t *sources);

#endif
