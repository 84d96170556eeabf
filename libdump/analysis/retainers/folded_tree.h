/* Folds a tree of millions of objects into a small tree of groups. A group stands for the objects
 * whose paths have the same fields and labels, once each structure is one step, and runs (A A) and
 * cycles (A B A B) are cut to one turn. */
#ifndef HSD_RETAINERS_FOLDED_TREE_H
#define HSD_RETAINERS_FOLDED_TREE_H

#include "libdump/graph/structures.h"

/* There are few enough groups for each object to note its own in two bytes. As they run out, ever
 * heavier branches are lumped together under HSD_LABEL_OTHER. */
typedef uint16_t hsd_group_index;

enum { HSD_TOP_GROUP = 0, HSD_UNKNOWN_GROUP = UINT16_MAX };

typedef struct {
    hsd_group_index parent; /* an earlier group */
    uint32_t label, depth;
    hsd_slot_id slot; /* that leads to it, where that tells it from its siblings; or 0 */
    hsd_structure structure;
    /* Its entries are the objects that are reached from above, such as the heads of lists. */
    hsd_node example; /* the heaviest entry, by lowest id; HSD_NO_NODE if it has no objects */
    uint64_t example_weight, entered_weight;
    uint64_t entries, objects, bytes;
} hsd_object_group;

typedef struct {
    const hsd_structures *structures;
    hsd_labels *labels;
    uint64_t total_weight;
    hsd_buffer groups;         /* of hsd_object_group */
    hsd_map steps;             /* a group and an edge -> 1 + the next group */
    hsd_map children;          /* a group and what a child is known by -> 1 + that child */
    hsd_group_index *group_of; /* for each node; HSD_TOP_GROUP until it is added */
    bool failed;
} hsd_folded_tree;

/* Free the fold even on failure. */
hsd_status hsd_folded_tree_start(hsd_folded_tree *fold, hsd_dump *dump, uint64_t total_weight,
                                 hsd_error *err);
void hsd_folded_tree_free(hsd_folded_tree *fold);

static inline hsd_object_group *hsd_group_at(const hsd_folded_tree *fold, size_t index)
{
    return &HSD_ITEMS(&fold->groups, hsd_object_group)[index];
}

static inline size_t hsd_group_count(const hsd_folded_tree *fold)
{
    return HSD_COUNT(&fold->groups, hsd_object_group);
}

/* A group without objects, for a fixed label. */
hsd_group_index hsd_folded_tree_heading(hsd_folded_tree *fold, hsd_group_index above,
                                        hsd_fixed_label label);
/* The heading for what kind of root an object is, or for being shared by several. */
hsd_group_index hsd_folded_tree_for_root(hsd_folded_tree *fold, hsd_node object, uint64_t weight);
/* Adds an object below a group. Its weight says how much it matters, with all below it. Returns
 * whether any object like it would get the same group from there, whatever its weight. */
bool hsd_folded_tree_add(hsd_folded_tree *fold, hsd_group_index above, hsd_slot_id slot,
                         hsd_node object, uint64_t weight);
/* The same, but a large object gets a group of its own, unless it is part of a larger whole. */
void hsd_folded_tree_add_apart(hsd_folded_tree *fold, hsd_group_index above, hsd_slot_id slot,
                               hsd_node object, uint64_t weight);

static inline uint64_t hsd_least_weight_apart(const hsd_folded_tree *fold)
{
    return fold->total_weight / 100;
}

/* Objects of one size that take the same step. All zeroes for none. */
typedef struct {
    uint64_t weight, heaviest_weight;
    uint32_t count;
    hsd_node heaviest;
} hsd_arrivals;

/* The weight is not 0. */
HSD_HOT void hsd_arrivals_add(hsd_arrivals *arrivals, hsd_node object, uint64_t weight)
{
    arrivals->count++;
    arrivals->weight += weight;
    /* Heavier, or as heavy and earlier, in one comparison. */
    if (__builtin_expect(weight + (object < arrivals->heaviest) > arrivals->heaviest_weight,
                         false)) {
        arrivals->heaviest = object;
        arrivals->heaviest_weight = weight;
    }
}

/* The last part of adding objects, for when their group is known. It leaves group_of alone. */
HSD_HOT void hsd_folded_tree_settle_all(hsd_folded_tree *fold, hsd_group_index above,
                                        hsd_group_index index, uint64_t bytes,
                                        const hsd_arrivals *arrivals)
{
    hsd_object_group *group = hsd_group_at(fold, index);
    group->objects += arrivals->count;
    group->bytes += arrivals->count * bytes;
    if (index <= above && group->example != HSD_NO_NODE)
        return;
    group->entries += arrivals->count;
    group->entered_weight += arrivals->weight;
    if (arrivals->heaviest_weight + (arrivals->heaviest < group->example) > group->example_weight) {
        group->example = arrivals->heaviest;
        group->example_weight = arrivals->heaviest_weight;
    }
}

HSD_HOT void hsd_folded_tree_settle(hsd_folded_tree *fold, hsd_group_index above,
                                    hsd_group_index index, hsd_node object, uint64_t bytes,
                                    uint64_t weight)
{
    fold->group_of[object] = index;
    hsd_folded_tree_settle_all(fold, above, index, bytes,
                               &(hsd_arrivals){weight, weight, 1, object});
}

/* The record field that leads to a group, as hsd_field_step gives it; or NULL. */
const char *hsd_group_field(const hsd_folded_tree *fold, size_t index);
/* For each group its name: its label, or for containers such as "Map of Session", with the size too
 * if `with_sizes` and there is one container that matters. The caller frees *out. */
hsd_status hsd_group_names(const hsd_folded_tree *fold, bool with_sizes, hsd_error *err,
                           const char ***out);

/* folds.c: the trees that get folded. */

/* The dominator tree by names alone, under the kinds of root. */
hsd_status hsd_fold_by_name(hsd_dump *dump, hsd_error *err, hsd_folded_tree *fold);
/* The dominator tree from an object, or all of it for HSD_NO_NODE. Each large object has a group of
 * its own. The result lacks group_of. */
hsd_status hsd_fold_dominated(hsd_dump *dump, hsd_node start, hsd_error *err,
                              hsd_folded_tree *fold);
/* The tree of holders under the kinds of root, which is how dumps are compared. */
hsd_status hsd_fold_holders(hsd_dump *dump, hsd_error *err, hsd_folded_tree *fold);

#endif
