/* Gives every object of a tree its group, on all cores. While lanes are worked on, the fold is only
 * read: an object whose link and group above have been met before takes the same step again. Any
 * other waits, with all below it, for the end of the stage, and is then added alone. */
#ifndef HSD_RETAINERS_FOLD_PASS_H
#define HSD_RETAINERS_FOLD_PASS_H

#include "libdump/analysis/retainers/folded_tree.h"

typedef struct {
    hsd_folded_tree *fold;
    const hsd_tree *tree;     /* of holders or dominators; weighed */
    const uint64_t *borrowed; /* or NULL: objects that may belong under their holder */
    hsd_node start;           /* HSD_NO_NODE for the whole tree */
    /* From here on an object is added alone, unless its step leads no further down. */
    uint64_t least_unusual_weight;
    /* Adds an object, or leaves it out. Returns whether any object with the same link would get the
     * same group under the same parent's group. */
    bool (*add_alone)(const void *context, hsd_node object);
    const void *context;
} hsd_fold_pass;

/* Failure shows in fold->failed. */
void hsd_fold_pass_run(const hsd_fold_pass *pass);

#endif
