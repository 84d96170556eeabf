/* Counts all objects by shape and by group, in the folded tree of their shortest paths. */
#ifndef HSD_RETAINERS_PATH_TALLIES_H
#define HSD_RETAINERS_PATH_TALLIES_H

#include "libdump/analysis/retainers/folded_tree.h"

typedef struct {
    hsd_node nearest; /* the first that hsd_nearest_first would give */
    uint32_t shape;
    hsd_group_index group;
    uint64_t objects, bytes;
} hsd_path_tally;

/* Fills a fold that has just been started, and a buffer with hsd_path_tally, the nearest first.
 * Static closures are in no tally. */
hsd_status hsd_tally_paths(const hsd_tree *shortest, hsd_folded_tree *fold, hsd_error *err,
                           hsd_buffer *tallies);

#endif
