/* Which tree is folded for which question, and what counts as a root in it. */
#include "libdump/analysis/retainers/fold_pass.h"
#include "libdump/graph/borrowed.h"
#include "libdump/graph/dominators.h"

enum { MOST_WRAPPERS = 4 };

typedef struct folding folding;

struct folding {
    hsd_status (*get_tree)(hsd_dump *, hsd_error *, const hsd_tree **);
    void (*add)(const folding *, hsd_node parent, hsd_node object, uint64_t weight);
    hsd_folded_tree *fold;
    const hsd_tree *tree;
    const uint64_t *borrowed; /* or NULL */
    hsd_node start;           /* HSD_NO_NODE for the whole tree */
};

/* A shared object lies under its dominator, but goes by the field that holds it. */
static inline hsd_slot_id slot_for(const folding *f, hsd_node parent, hsd_node object)
{
    const hsd_graph *graph = f->tree->graph;
    hsd_node holder = graph->holder[object];
    for (int i = 0; holder != parent && holder != graph->top && i < MOST_WRAPPERS; i++) {
        if (!hsd_role_is_wrapper(hsd_graph_role(graph, holder)))
            break;
        holder = graph->holder[object = holder];
    }
    return hsd_slot_between(f->fold->structures, holder, object);
}

/* Which code mentions a CAF, and what a thread waits for, change from moment to moment. So both
 * count as roots. Among dominators a blocked thread stays with what would free it. */
static void add_under_roots(const folding *f, hsd_node parent, hsd_node object, uint64_t weight)
{
    hsd_folded_tree *fold = f->fold;
    const hsd_graph *graph = f->tree->graph;
    hsd_group_index above = fold->group_of[parent];
    hsd_slot_id slot = slot_for(f, parent, object);
    if (parent == graph->top || hsd_graph_role(graph, object) == HSD_ROLE_RUNTIME) {
        bool is_thread = hsd_graph_type(graph, object) == HSD_TYPE_TSO &&
                         (parent == graph->top || !f->tree->of_shared ||
                          hsd_waits_for_event(fold->labels, f->tree, object));
        if ((is_thread || hsd_graph_is_caf(graph, object)) && hsd_graph_is_held(graph, object)) {
            above = hsd_folded_tree_heading(fold, HSD_TOP_GROUP,
                                            HSD_LABEL_FIRST_ROOT +
                                                (is_thread ? HSD_ROOT_THREAD : HSD_ROOT_KEPT_CAF));
            slot = 0;
        } else if (parent == graph->top) {
            above = hsd_folded_tree_for_root(fold, object, weight);
        }
    }
    /* Among holders, nothing else tells apart the variables of one stack. */
    if (!f->tree->of_shared && weight >= hsd_least_weight_apart(fold) &&
        hsd_role_is_link(hsd_graph_role(graph, object)) &&
        (parent == graph->top || hsd_graph_type(graph, parent) == HSD_TYPE_STACK) &&
        !hsd_bit(f->borrowed, object))
        hsd_folded_tree_add_apart(fold, above, slot, object, weight);
    else
        hsd_folded_tree_add(fold, above, slot, object, weight);
    hsd_group_at(fold, fold->group_of[object])->objects -= hsd_graph_bytes(graph, object) == 0;
}

static void add_dominated(const folding *f, hsd_node parent, hsd_node object, uint64_t weight)
{
    const hsd_graph *graph = f->tree->graph;
    hsd_group_index above = f->fold->group_of[parent];
    hsd_slot_id slot = slot_for(f, parent, object);
    if (f->start == HSD_NO_NODE && hsd_graph_role(graph, object) == HSD_ROLE_RUNTIME &&
        hsd_waits_for_event(f->fold->labels, f->tree, object))
        above = HSD_TOP_GROUP;
    if (f->borrowed && hsd_bit(f->borrowed, object))
        hsd_folded_tree_add(f->fold, above, slot, object, weight);
    else
        hsd_folded_tree_add_apart(f->fold, above, slot, object, weight);
}

static void add_with_care(const folding *f, hsd_node object)
{
    const hsd_graph *graph = f->tree->graph;
    const hsd_group_index *group_of = f->fold->group_of;
    hsd_node parent = hsd_tree_parent(f->tree, object);
    uint64_t weight = hsd_retained_bytes(f->tree, object);
    if (f->borrowed && hsd_bit(f->borrowed, object) && group_of[graph->holder[object]])
        parent = graph->holder[object];
    if (object == f->start || (weight && (f->start == HSD_NO_NODE || group_of[parent])))
        f->add(f, parent, object, weight);
}

/* False for a root, and for what the functions above may treat as one or set apart. */
static bool is_ordinary(const folding *f, hsd_node parent, hsd_node object)
{
    const hsd_structures *structures = f->fold->structures;
    const hsd_graph *graph = structures->graph;
    hsd_role role = hsd_graph_role(graph, object);
    return parent != graph->top && object >= graph->static_count && object != f->start &&
           hsd_graph_bytes(graph, object) && hsd_graph_type(graph, object) != HSD_TYPE_TSO &&
           !hsd_may_be_queue(structures, role) &&
           !(hsd_role_is_link(role) && hsd_graph_type(graph, parent) == HSD_TYPE_STACK) &&
           !(parent != graph->holder[object] && f->borrowed && hsd_bit(f->borrowed, object));
}

static uint64_t least_unusual_weight(const folding *f)
{
    return f->add == add_dominated ? hsd_least_weight_apart(f->fold) : UINT64_MAX;
}

static bool add_alone(const void *context, hsd_node object)
{
    const folding *f = context;
    hsd_node parent = hsd_tree_parent(f->tree, object);
    hsd_group_index above = f->fold->group_of[parent];
    uint64_t weight = hsd_retained_bytes(f->tree, object);
    bool is_typical = above != HSD_TOP_GROUP && is_ordinary(f, parent, object);
    if (is_typical && weight < least_unusual_weight(f))
        return hsd_folded_tree_add(f->fold, above, slot_for(f, parent, object), object, weight);
    add_with_care(f, object);
    /* A large object that is not set apart has taken the step of a small one. */
    return is_typical && f->fold->group_of[object] <= above;
}

static hsd_status fold_tree(hsd_dump *dump, void *value, hsd_error *err)
{
    folding *f = value;
    bool is_whole = f->start == HSD_NO_NODE;
    HSD_TRY(f->get_tree(dump, err, &f->tree));
    if (is_whole)
        HSD_TRY(hsd_dump_borrowed(dump, err, &f->borrowed));
    HSD_TRY(hsd_folded_tree_start(
        f->fold, dump, hsd_retained_bytes(f->tree, is_whole ? f->tree->graph->top : f->start),
        err));
    hsd_fold_pass_run(&(hsd_fold_pass){f->fold, f->tree, f->borrowed, f->start,
                                       least_unusual_weight(f), add_alone, f});
    return f->fold->failed ? hsd_fail_memory(err) : HSD_OK;
}

static void transfer_groups(hsd_transfer *t, void *value)
{
    hsd_folded_tree *fold = ((folding *)value)->fold;
    HSD_TRANSFER(t, fold->total_weight);
    hsd_transfer_buffer(t, &fold->groups);
}

static void transfer_fold(hsd_transfer *t, void *value)
{
    hsd_folded_tree *fold = ((folding *)value)->fold;
    transfer_groups(t, value);
    hsd_transfer_array(t, &fold->group_of,
                       ((size_t)fold->labels->graph->top + 2) * sizeof *fold->group_of);
}

static hsd_status prepare(hsd_dump *dump, hsd_error *err, hsd_folded_tree *fold)
{
    hsd_structures *structures;
    HSD_TRY(hsd_dump_check_memory_limit(dump, HSD_DOMINATOR_BYTES_PER_OBJECT, err));
    HSD_TRY(hsd_dump_structures(dump, err, &structures));
    *fold = (hsd_folded_tree){.structures = structures, .labels = structures->labels};
    return HSD_OK;
}

hsd_status hsd_fold_by_name(hsd_dump *dump, hsd_error *err, hsd_folded_tree *fold)
{
    folding f = {hsd_dump_dominators, add_under_roots, fold, .start = HSD_NO_NODE};
    return fold_tree(dump, &f, err);
}

hsd_status hsd_fold_holders(hsd_dump *dump, hsd_error *err, hsd_folded_tree *fold)
{
    folding f = {hsd_dump_holders, add_under_roots, fold, .start = HSD_NO_NODE};
    HSD_TRY(prepare(dump, err, fold));
    return hsd_index_obtain(dump, HSD_INDEX_HOLDER_FOLD, transfer_fold, fold_tree, &f, err);
}

hsd_status hsd_fold_dominated(hsd_dump *dump, hsd_node start, hsd_error *err, hsd_folded_tree *fold)
{
    folding f = {hsd_dump_dominators, add_dominated, fold, .start = start};
    HSD_TRY(prepare(dump, err, fold));
    if (hsd_graph_value_of(fold->labels->graph, start) != HSD_NO_NODE)
        f.start = hsd_graph_value_of(fold->labels->graph, start);
    HSD_TRY(start == HSD_NO_NODE ? hsd_index_obtain(dump, HSD_INDEX_DOMINATOR_FOLD, transfer_groups,
                                                    fold_tree, &f, err)
                                 : fold_tree(dump, &f, err));
    hsd_array_free(HSD_TAKE(fold->group_of));
    return HSD_OK;
}
