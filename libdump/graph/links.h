/* Most objects hang from their holder as an earlier one does: the two forms are the same, and so is
 * the edge between them. A pass works out what such a link means once, and looks it up after that.
 */
#ifndef HSD_GRAPH_LINKS_H
#define HSD_GRAPH_LINKS_H

#include "libdump/graph/order.h"

/* A link is a key for an hsd_map, to which a number below 65,536 may be added. Roots and static
 * closures have none, since each is a case of its own. Nothing that is added to this is a link. */
enum { HSD_NO_LINK };

static inline bool hsd_is_link(uint64_t key)
{
    return key > UINT16_MAX;
}

/* Takes the indices of the two forms. A map's hash hardly depends on the upper bits, so the lower
 * ones get some of each. */
HSD_HOT uint64_t hsd_link(uint64_t above, uint64_t edge, uint64_t own)
{
    enum { FORM_BITS = 19, EDGE_BITS = 9, SPARE_BITS = 16 };
    _Static_assert(HSD_FIXED_MAX_WORDS < 1 << EDGE_BITS, "an edge that has a slot must fit");
    const uint64_t slot = (above << EDGE_BITS) + edge + 1;
    return (above | own) >> FORM_BITS ? HSD_NO_LINK
                                      : ((slot << FORM_BITS) + slot + own) << SPARE_BITS;
}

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
    uint64_t *value = hsd_is_link(key) ? hsd_map_insert(known, key) : NULL;
    if (value)
        *value = meaning;
}

#endif
