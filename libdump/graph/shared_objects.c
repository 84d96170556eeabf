/* Most objects have one referrer, which is then their dominator, so the graph is a forest of trees
 * that hang from the shared objects and from `top`. All the edges from one tree to one shared
 * object can be replaced by a single edge from the lowest common ancestor of their sources, and no
 * dominator changes. The full algorithm then runs on a skeleton: the shared objects, the sources of
 * those edges, and the forks on the way to them. */
#include "libdump/graph/shared_objects.h"

#include "libdump/graph/lengauer_tarjan.h"

#include <assert.h>

enum { NODES_BETWEEN_REPORTS = 1 << 20 };

/* A node on the way from a tree's root. Visits count from 1, over all trees. */
typedef struct {
    hsd_node node;
    uint32_t next_edge, visit;
} frame;

/* The merged edge from the latest tree to a shared object, and the frame of its source. */
typedef struct {
    uint32_t edge, visit, depth;
} arrival;

typedef struct {
    const hsd_graph *graph;
    const hsd_node *parents;
    const hsd_id_set shared; /* the graph's */
    hsd_id_set skeleton;
    uint64_t *leads;   /* nodes on the way to a merged edge */
    arrival *arrivals; /* by the shared object's rank */
    hsd_buffer way;    /* of frame */
    hsd_buffer edges;  /* of hsd_edge */
    uint32_t visits, latest_source_visit;
} reduction;

/* Marks the way up from a node. Returns where it stopped: at a shared object or at an earlier way.
 */
static hsd_node mark_way(reduction *r, hsd_node node)
{
    for (; !hsd_bit(r->leads, node) && !hsd_bit(r->shared.bits, node); node = r->parents[node])
        hsd_bit_set(r->leads, node);
    return node;
}

HSD_HOT bool push(hsd_buffer *way, frame above)
{
    if (!hsd_buffer_reserve(way, sizeof above))
        return false;
    *(frame *)(way->data + way->size) = above;
    way->size += sizeof above;
    return true;
}

/* The lowest common ancestor of the way's end and the node of an earlier visit. */
static const frame *common_ancestor(const hsd_buffer *way, uint32_t visit)
{
    const frame *low = HSD_ITEMS(way, frame);
    for (size_t count = HSD_COUNT(way, frame); count > 1; count -= count / 2)
        low += low[count / 2].visit <= visit ? count / 2 : 0;
    return low;
}

/* An edge from the way's end, which is not below the source of the object's merged edge. */
static void arrive(reduction *r, arrival *merged, hsd_node object, uint32_t root_visit)
{
    const frame *way = HSD_ITEMS(&r->way, frame), *source = way + HSD_COUNT(&r->way, frame) - 1;
    if (merged->visit < root_visit) {
        merged->edge = (uint32_t)HSD_COUNT(&r->edges, hsd_edge);
        hsd_buffer_put(&r->edges, &(hsd_edge){source->node, object}, sizeof(hsd_edge));
    } else if (!r->edges.failed) {
        source = common_ancestor(&r->way, merged->visit);
        HSD_ITEMS(&r->edges, hsd_edge)[merged->edge].from = source->node;
    }
    merged->visit = source->visit;
    merged->depth = (uint32_t)(source - way);
    if (source->visit > r->latest_source_visit)
        r->latest_source_visit = source->visit;
}

/* Depth first. The way holds the frames above the one at hand. */
static void merge_edges_of_tree(reduction *r, hsd_node root)
{
    const hsd_graph *graph = r->graph;
    const uint32_t root_visit = r->visits + 1;
    uint32_t visits = root_visit, end = hsd_graph_first_edge(graph, root + 1);
    frame at = {root, hsd_graph_first_edge(graph, root), root_visit};
    for (;;) {
        if (at.next_edge == end) {
            if (r->way.size == 0)
                break;
            r->way.size -= sizeof at;
            at = *(const frame *)(r->way.data + r->way.size);
            end = hsd_graph_first_edge(graph, at.node + 1);
            continue;
        }
        const hsd_node target = graph->targets[at.next_edge++];
        if (hsd_bit(graph->leads, target) && target != at.node) {
            /* A node that is passed straight through is no common ancestor, and needs no frame. */
            if ((at.next_edge < end || r->latest_source_visit >= at.visit) && !push(&r->way, at))
                break;
            at = (frame){target, hsd_graph_first_edge(graph, target), ++visits};
            end = hsd_graph_first_edge(graph, target + 1);
            if (visits % NODES_BETWEEN_REPORTS == 0)
                hsd_dump_progress(graph->dump, "finding shared objects", visits, graph->top + 1);
        } else if (hsd_graph_is_shared(graph, target) && target != root) {
            arrival *merged = &r->arrivals[hsd_id_set_index(&graph->shared, target)];
            if (merged->depth * sizeof at < r->way.size &&
                HSD_ITEMS(&r->way, frame)[merged->depth].visit == merged->visit)
                continue;
            if (!push(&r->way, at))
                break;
            arrive(r, merged, target, root_visit);
            r->way.size -= sizeof at;
        }
    }
    r->visits = visits;
}

static bool merge_edges(reduction *r)
{
    if (!(r->arrivals = hsd_shared_array(r->graph, sizeof *r->arrivals)))
        return false;
    HSD_EACH_BIT (root, r->shared.bits, r->graph->top + 1)
        if (!r->way.failed)
            merge_edges_of_tree(r, root);
    bool ok = !r->way.failed && !r->edges.failed;
    hsd_buffer_free(&r->way);
    hsd_array_free(r->arrivals);
    return ok;
}

/* Adds the edges within trees, and renames all nodes by their rank in the skeleton. */
static bool make_skeleton(reduction *r)
{
    hsd_id_set *skeleton = &r->skeleton;
    memcpy(skeleton->bits, r->shared.bits, hsd_graph_bits_bytes(r->graph));
    for (size_t i = 0; i < HSD_COUNT(&r->edges, hsd_edge); i++) {
        hsd_node source = HSD_ITEMS(&r->edges, hsd_edge)[i].from;
        hsd_bit_set(skeleton->bits, source);
        hsd_bit_set(skeleton->bits, mark_way(r, source));
    }
    HSD_EACH_BIT (node, skeleton->bits, r->graph->top + 1) {
        if (hsd_bit(r->shared.bits, node))
            continue;
        hsd_node above = r->parents[node];
        while (!hsd_bit(skeleton->bits, above))
            above = r->parents[above];
        hsd_buffer_put(&r->edges, &(hsd_edge){above, node}, sizeof(hsd_edge));
    }
    hsd_id_set_seal(skeleton);
    if (r->edges.failed)
        return false;
    for (size_t i = 0; i < HSD_COUNT(&r->edges, hsd_edge); i++) {
        hsd_edge *edge = &HSD_ITEMS(&r->edges, hsd_edge)[i];
        *edge = (hsd_edge){(uint32_t)hsd_id_set_index(skeleton, edge->from),
                           (uint32_t)hsd_id_set_index(skeleton, edge->to)};
    }
    return true;
}

static hsd_status solve_skeleton(reduction *r, hsd_node *of_shared, hsd_error *err)
{
    uint64_t bytes = hsd_lengauer_tarjan_bytes(r->skeleton.count, HSD_COUNT(&r->edges, hsd_edge));
    bytes += hsd_graph_array_bytes(r->graph) + r->shared.count * sizeof(hsd_node) - r->edges.size;
    HSD_TRY(hsd_dump_check_memory(r->graph->dump, bytes, r->edges.size, err));
    HSD_SCOPED_ARRAY uint32_t *dominators =
        hsd_lengauer_tarjan((uint32_t)r->skeleton.count, &r->edges, r->graph->dump);
    HSD_SCOPED_ARRAY hsd_node *nodes =
        dominators ? hsd_array_new(r->graph->dump, r->skeleton.count * sizeof *nodes) : NULL;
    if (!nodes)
        return hsd_fail_memory(err);
    HSD_EACH_BIT (node, r->skeleton.bits, r->graph->top + 1)
        nodes[hsd_id_set_index(&r->skeleton, node)] = node;
    HSD_EACH_BIT (object, r->shared.bits, r->graph->top + 1) {
        hsd_node dominator = nodes[dominators[hsd_id_set_index(&r->skeleton, object)]];
        assert(dominator != object || object == r->graph->top); /* only `top` dominates itself */
        *of_shared++ = dominator;
    }
    return HSD_OK;
}

static void release_reduction(reduction *r)
{
    hsd_id_set_free(&r->skeleton);
    free(r->leads);
    hsd_buffer_free(&r->edges);
}

hsd_status hsd_find_immediate_dominators(const hsd_graph *graph, hsd_node *dominators,
                                         hsd_error *err)
{
    HSD_SCOPED(release_reduction)
    reduction r = {.graph = graph,
                   .parents = graph->holder,
                   .shared = graph->shared,
                   .leads = hsd_graph_bits(graph)};
    if (!r.leads || !hsd_id_set_init(&r.skeleton, graph->top) || !merge_edges(&r) ||
        !make_skeleton(&r))
        return hsd_fail_memory(err);
    return solve_skeleton(&r, dominators, err);
}
