#include "libdump/analysis/retainers/fold_pass.h"

#include "libdump/graph/links.h"

enum { MOST_STEPS = 1 << 16, GROUP_BITS = 16 };

typedef struct {
    hsd_group_index above, group;
    uint64_t bytes; /* of each object */
} known_step;

typedef struct {
    hsd_arrivals *arrivals; /* for each step, in this stage */
    hsd_buffer waiting;     /* of hsd_map_slot: a link and its object */
} lane_work;

typedef struct {
    hsd_fold_pass pass;
    hsd_map by_link;  /* a link and the group above -> a step's index, then its group */
    hsd_buffer steps; /* of known_step */
    lane_work lanes[HSD_LANES];
} folder;

/* A shared object goes by the field that holds it, which may lie further up than a box. */
static bool is_named_by_link(const hsd_fold_pass *pass, hsd_node object)
{
    const hsd_graph *graph = pass->tree->graph;
    return !hsd_role_is_wrapper(hsd_graph_role(graph, graph->holder[object])) &&
           !(pass->borrowed && hsd_bit(pass->borrowed, object));
}

/* Also takes the link from an object that is a case of its own. */
static void find_parents(const hsd_fold_pass *pass, hsd_run run, hsd_node *parents, uint64_t *links)
{
    const hsd_graph *graph = pass->tree->graph;
    memcpy(parents, graph->holder + run.first, (run.end - run.first) * sizeof *parents);
    for (hsd_node node = run.first;
         pass->tree->of_shared &&
         (node = hsd_next_bit(graph->shared.bits, node, run.end)) < run.end;
         node++) {
        const size_t i = node - run.first;
        parents[i] = hsd_tree_parent(pass->tree, node);
        if (parents[i] != graph->holder[node] && links[i] && !is_named_by_link(pass, node))
            links[i] = HSD_NO_LINK;
    }
}

/* False only if none of them is below the start. */
static bool may_be_wanted(const hsd_fold_pass *pass, hsd_run run)
{
    if (pass->start == HSD_NO_NODE)
        return true;
    for (hsd_node node = run.first; node < run.end; node++)
        if (node == pass->start || pass->fold->group_of[hsd_tree_parent(pass->tree, node)])
            return true;
    return false;
}

HSD_HOT bool is_usual(uint64_t least_unusual_weight, uint64_t weight, hsd_group_index above,
                      hsd_group_index group)
{
    return weight < least_unusual_weight || group <= above;
}

static __attribute__((noinline)) void take_known_steps(const folder *f, hsd_run run,
                                                       const hsd_node *parents,
                                                       const uint64_t *links, lane_work *own)
{
    const hsd_tree tree = *f->pass.tree;
    const hsd_map by_link = f->by_link;
    const uint64_t least_unusual_weight = f->pass.least_unusual_weight;
    hsd_group_index *group_of = f->pass.fold->group_of;
    hsd_arrivals *arrivals = own->arrivals;
    for (size_t node = run.first; node < run.end; node++) {
        const hsd_group_index above = group_of[*parents++];
        const uint64_t weight = hsd_retained_bytes(&tree, (hsd_node)node);
        const uint64_t *step = hsd_map_find(&by_link, *links++ + above);
        if (__builtin_expect(
                step && is_usual(least_unusual_weight, weight, above, (hsd_group_index)*step),
                true)) {
            group_of[node] = (hsd_group_index)*step;
            hsd_arrivals_add(&arrivals[*step >> GROUP_BITS], (hsd_node)node, weight);
        } else if (above || f->pass.start == HSD_NO_NODE || node == f->pass.start) {
            group_of[node] = HSD_UNKNOWN_GROUP;
            hsd_buffer_put(&own->waiting, &(hsd_map_slot){links[-1], node}, sizeof(hsd_map_slot));
        }
    }
}

static void fold_lane(void *context, unsigned index, hsd_lane lane)
{
    folder *f = context;
    lane_work own = f->lanes[index];
    hsd_node parents[HSD_LINKED_NODES];
    for (hsd_link_cursor at = {.lane = lane}; hsd_link_cursor_next(&at);) {
        if (!may_be_wanted(&f->pass, at.run))
            continue;
        hsd_links_of(f->pass.tree->graph, at.run, at.links);
        find_parents(&f->pass, at.run, parents, at.links);
        take_known_steps(f, at.run, parents, at.links, &own);
    }
    f->lanes[index] = own;
}

static void learn_step(folder *f, uint64_t key, known_step step)
{
    size_t index = HSD_COUNT(&f->steps, known_step);
    if (index == MOST_STEPS)
        return;
    hsd_buffer_put(&f->steps, &step, sizeof step);
    uint64_t *known = f->steps.failed ? NULL : hsd_map_insert(&f->by_link, key);
    if (known)
        *known = index << GROUP_BITS | step.group;
    f->pass.fold->failed |= !known;
}

static void add_waiting(folder *f, hsd_node node, uint64_t link)
{
    const hsd_fold_pass *pass = &f->pass;
    hsd_folded_tree *fold = pass->fold;
    const hsd_group_index above = fold->group_of[hsd_tree_parent(pass->tree, node)];
    const uint64_t weight = hsd_retained_bytes(pass->tree, node);
    const uint64_t bytes = hsd_graph_bytes(pass->tree->graph, node);
    const uint64_t *step = hsd_map_find(&f->by_link, link + above);
    fold->group_of[node] = HSD_TOP_GROUP;
    if (step && is_usual(pass->least_unusual_weight, weight, above, (hsd_group_index)*step))
        hsd_folded_tree_settle(fold, above, (hsd_group_index)*step, node, bytes, weight);
    else if (pass->add_alone(pass->context, node) && !step && link != HSD_NO_LINK)
        learn_step(f, link + above, (known_step){above, fold->group_of[node], bytes});
}

static void finish_stage(void *context, unsigned lane_count)
{
    folder *f = context;
    hsd_folded_tree *fold = f->pass.fold;
    for (lane_work *lane = f->lanes; lane < f->lanes + lane_count; lane++)
        for (size_t i = 0; i < HSD_COUNT(&f->steps, known_step); i++) {
            const known_step *step = &HSD_ITEMS(&f->steps, known_step)[i];
            if (!lane->arrivals[i].count)
                continue;
            hsd_folded_tree_settle_all(fold, step->above, step->group, step->bytes,
                                       &lane->arrivals[i]);
            lane->arrivals[i] = (hsd_arrivals){0};
        }
    for (lane_work *lane = f->lanes; lane < f->lanes + lane_count; lane++) {
        fold->failed |= lane->waiting.failed;
        const hsd_map_slot *waiting = HSD_ITEMS(&lane->waiting, hsd_map_slot);
        for (size_t i = 0; i < HSD_COUNT(&lane->waiting, hsd_map_slot) && !fold->failed; i++)
            add_waiting(f, (hsd_node)waiting[i].value, waiting[i].key);
        lane->waiting.size = 0;
    }
}

void hsd_fold_pass_run(const hsd_fold_pass *pass)
{
    folder f = {.pass = *pass};
    for (size_t i = 0; i < HSD_LANES; i++)
        pass->fold->failed |= !(f.lanes[i].arrivals = calloc(MOST_STEPS, sizeof(hsd_arrivals)));
    if (!pass->fold->failed)
        hsd_graph_pass_down(pass->tree->graph,
                            &(hsd_pass){fold_lane, &f, finish_stage, "folding chains"});
    for (size_t i = 0; i < HSD_LANES; i++) {
        free(f.lanes[i].arrivals);
        hsd_buffer_free(&f.lanes[i].waiting);
    }
    hsd_map_free(&f.by_link);
    hsd_buffer_free(&f.steps);
}
