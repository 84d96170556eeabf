/* Most objects hang from their holder as an earlier one does: the two forms are the same, and so is
 * the edge between them. A pass works out what such a link means once, and looks it up after that.
 */
#ifndef HSD_GRAPH_LINKS_H
#define HSD_GRAPH_LINKS_H

#include "libdump/graph/order.h"

/* A link is a key for an hsd_map, to which a number below 65,536 may be added. Roots and static
 * closures have none, since each is a case of its own. Nothing that is added to this is a link. */
enum { HSD_NO_LINK };

enum { HSD_LINKED_NODES = 256 };

/* Goes down a lane, a few nodes at a time. Start with all zeroes but `lane`. */
typedef struct {
    hsd_lane lane;
    hsd_run run;
    uint64_t links[HSD_LINKED_NODES]; /* for each node of the run */
} hsd_link_cursor;

/* False at the end of the lane. It leaves the links as they were. */
HSD_HOT bool hsd_link_cursor_next(hsd_link_cursor *at)
{
    hsd_run *left = &at->lane.run;
    if (left->first == left->end && !hsd_lane_take_first(&at->lane))
        return false;
    at->run = *left;
    if (left->end - left->first > HSD_LINKED_NODES)
        at->run.end = left->first + HSD_LINKED_NODES;
    left->first = at->run.end;
    return true;
}

void hsd_links_of(const hsd_graph *graph, hsd_run objects, uint64_t *links);

/* It is only a cache, so nothing is lost when memory runs out. */
static inline void hsd_link_remember(hsd_map *known, uint64_t key, uint64_t meaning)
{
    uint64_t *value = key > UINT16_MAX ? hsd_map_insert(known, key) : NULL;
    if (value)
        *value = meaning;
}

#endif
