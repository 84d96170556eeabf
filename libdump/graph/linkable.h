/* Sifts the pointers that get an edge from those that do not. Every pointer of the heap passes
 * through here, so there is a second version for processors with AVX2. */
#ifndef HSD_GRAPH_LINKABLE_H
#define HSD_GRAPH_LINKABLE_H

#include "libdump/graph/object_graph.h"

enum { HSD_LINKABLE_STEP = 8 };

/* Copies the targets for which hsd_graph_is_linkable holds to `kept`, which needs room for all and
 * for HSD_LINKABLE_STEP more, and sets or clears a bit for each target. Returns how many it kept.
 */
size_t hsd_keep_linkable(const hsd_graph *graph, const uint32_t *targets, size_t count,
                         hsd_node *kept, uint8_t *is_linkable);
/* The version for any processor. */
size_t hsd_keep_linkable_portably(const hsd_graph *graph, const uint32_t *targets, size_t count,
                                  hsd_node *kept, uint8_t *is_linkable);

#endif
