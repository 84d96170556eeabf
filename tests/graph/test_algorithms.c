/* Dominators and shortest paths against their definitions, on seeded random graphs. */
#include "libdump/graph/dominators.h"
#include "libdump/graph/linkable.h"
#include "libdump/graph/order.h"
#include "libdump/graph/shortest_paths.h"
#include "tests/support/support.h"

#include <stdlib.h>

enum { MOST_NODES = 90, TOP = MOST_NODES, UNREACHED = -1 };

typedef struct {
    hsd_node count;
    bool edge[MOST_NODES + 1][MOST_NODES + 1];
} matrix;

static unsigned short seed[3];
static hsd_dump no_dump = {.options.threads = 3};

static hsd_node below(hsd_node limit)
{
    return (hsd_node)nrand48(seed) % limit;
}

static hsd_graph empty_graph(hsd_node count, size_t most_edges)
{
    hsd_graph graph = {.dump = &no_dump, .top = count};
    cr_assert(hsd_narrow_init(&graph.form_of, &no_dump, count));
    cr_assert(hsd_narrow_init(&graph.first_edge, &no_dump, count + 2));
    graph.targets = hsd_array_new(&no_dump, (most_edges + HSD_FEW_EDGES) * sizeof *graph.targets);
    graph.held = hsd_graph_bits(&graph);
    graph.constants = hsd_graph_bits(&graph);
    cr_assert(hsd_id_set_init(&graph.indirections, count));
    return graph;
}

/* Nodes are added in order, each before its edges. */
static void add_node(hsd_graph *graph, hsd_node node, uint64_t words)
{
    hsd_narrow_store(&graph->form_of, node, &node, 1);
    hsd_narrow_store(&graph->first_edge, node + 1, &(uint32_t){hsd_graph_first_edge(graph, node)},
                     1);
    graph->total_bytes += words * HSD_WORD_BYTES;
    hsd_buffer_put(&graph->forms,
                   &(hsd_form){.words = words,
                               .role = (uint8_t)below(HSD_ROLE_FUNCTION + 1),
                               .abundance = (uint8_t)below(3)},
                   sizeof(hsd_form));
}

static void add_edge(hsd_graph *graph, hsd_node from, hsd_node to)
{
    uint32_t edge = hsd_graph_first_edge(graph, from + 1);
    graph->targets[edge++] = to;
    hsd_narrow_store(&graph->first_edge, from + 1, &edge, 1);
}

static void add_root(hsd_graph *graph, hsd_node node, hsd_root_kind kind)
{
    hsd_buffer_put(&graph->roots, &(hsd_root){.id = node, .kind = kind}, sizeof(hsd_root));
}

/* Distances from TOP by relaxation, as if `removed` were not there. */
static void measure(const matrix *m, hsd_node removed, int *distance)
{
    for (hsd_node node = 0; node <= TOP; node++)
        distance[node] = node == TOP ? 0 : UNREACHED;
    for (bool changed = true; changed;) {
        changed = false;
        for (hsd_node from = 0; from <= TOP; from++)
            for (hsd_node to = 0; distance[from] != UNREACHED && to < m->count; to++)
                if (m->edge[from][to] && to != removed &&
                    (distance[to] == UNREACHED || distance[to] > distance[from] + 1)) {
                    distance[to] = distance[from] + 1;
                    changed = true;
                }
    }
}

/* From chains to tangles, with repeated edges and loops. Some weigh over 32 GiB. */
static hsd_graph random_graph(matrix *m)
{
    enum { MOST_DEGREE = 4 };
    *m = (matrix){.count = 1 + below(MOST_NODES)};
    hsd_graph graph = empty_graph(m->count, m->count * (MOST_DEGREE + 1));
    hsd_node degree = 1 + below(MOST_DEGREE), chained = below(11), span = 1 + below(m->count);
    uint64_t scale = below(4) ? 1 : UINT32_MAX / 8;
    for (hsd_node from = 0; from < m->count; from++) {
        add_node(&graph, from, below(9) * scale);
        for (hsd_node k = below(degree + 1), to; k > 0; k--) {
            to = (from + m->count + below(span) - span / 3) % m->count;
            add_edge(&graph, from, to);
        }
        if (below(10) < chained)
            add_edge(&graph, from, (from + 1) % m->count);
        for (hsd_nodes to = hsd_graph_successors(&graph, from); to.at < to.end; to.at++)
            m->edge[from][*to.at] = true;
    }
    for (hsd_node k = below(below(2) ? 3 : 20); k > 0; k--) {
        hsd_node root = below(m->count);
        hsd_root_kind kind = below(3) ? HSD_ROOT_STABLE_POINTER : HSD_ROOT_THREAD_LIST;
        add_root(&graph, root, kind);
        m->edge[TOP][root] |= kind == HSD_ROOT_STABLE_POINTER;
    }
    return graph;
}

/* Roots of last resort count only for what no true root reaches, and hold nothing else. */
static void admit_other_roots(const hsd_graph *graph, matrix *m)
{
    int distance[MOST_NODES + 1];
    measure(m, HSD_NO_NODE, distance);
    for (hsd_node node = 0; node < m->count; node++) {
        cr_assert_eq(hsd_graph_is_held(graph, node), distance[node] != UNREACHED);
        if (distance[node] != UNREACHED)
            continue;
        m->edge[TOP][node] = hsd_graph_root(graph, node) != NULL;
        for (hsd_node to = 0; to < m->count; to++)
            m->edge[node][to] &= distance[to] == UNREACHED;
    }
}

static bool has_same_path_when_stopped_early(const hsd_tree *whole, hsd_node node)
{
    HSD_SCOPED(hsd_shortest_paths_free) hsd_shortest_paths paths = {0};
    HSD_SCOPED_FREE uint64_t *wanted = hsd_graph_bits(whole->graph);
    hsd_error err;
    hsd_bit_set(wanted, node);
    cr_assert_eq(hsd_shortest_paths_to(whole->graph, wanted, &err, &paths), HSD_OK);
    while (node != whole->graph->top &&
           hsd_tree_parent(&paths.tree, node) == hsd_tree_parent(whole, node))
        node = hsd_tree_parent(whole, node);
    return node == whole->graph->top;
}

static bool has_shortest_paths(const hsd_graph *graph, const matrix *m)
{
    HSD_SCOPED(hsd_shortest_paths_free) hsd_shortest_paths paths = {0};
    hsd_error err;
    int distance[MOST_NODES + 1];
    cr_assert_eq(hsd_shortest_paths_find(graph, NULL, &err, &paths), HSD_OK);
    measure(m, HSD_NO_NODE, distance);
    for (hsd_node node = 0; node < m->count; node++) {
        hsd_node parent = hsd_tree_parent(&paths.tree, node), holder = graph->holder[node];
        parent = parent == graph->top ? TOP : parent;
        if (distance[node] == UNREACHED || !m->edge[parent][node] ||
            !m->edge[holder == graph->top ? TOP : holder][node] ||
            distance[node] != distance[parent] + 1)
            return false;
    }
    return has_same_path_when_stopped_early(&paths.tree, below(m->count));
}

/* A node dominates what is lost without it. The nearest dominator is the one that dominates least.
 */
static bool has_true_dominators(const hsd_tree *tree, const matrix *m)
{
    hsd_node nearest[MOST_NODES], least[MOST_NODES];
    for (hsd_node node = 0; node < m->count; node++)
        least[node] = nearest[node] = m->count + 1;
    for (hsd_node removed = 0; removed < m->count; removed++) {
        int distance[MOST_NODES + 1];
        uint64_t bytes = 0;
        hsd_node lost = 0;
        measure(m, removed, distance);
        for (hsd_node node = 0; node < m->count; node++) {
            lost += distance[node] == UNREACHED;
            bytes += distance[node] == UNREACHED ? hsd_graph_bytes(tree->graph, node) : 0;
        }
        if (bytes != hsd_retained_bytes(tree, removed))
            return false;
        for (hsd_node node = 0; node < m->count; node++)
            if (distance[node] == UNREACHED && node != removed && lost < least[node]) {
                least[node] = lost;
                nearest[node] = removed;
            }
    }
    for (hsd_node node = 0; node < m->count; node++)
        if (hsd_tree_parent(tree, node) != (nearest[node] > m->count ? m->count : nearest[node]))
            return false;
    return hsd_retained_bytes(tree, m->count) == tree->graph->total_bytes;
}

Test(graph, dominators_and_paths_equal_their_definitions)
{
    for (uint64_t round = 0; round < test_count_from_env("HSDUMP_TEST_GRAPHS", 1000); round++) {
        matrix m;
        hsd_error err;
        hsd_tree tree;
        memcpy(seed, &round, sizeof seed);
        hsd_graph graph = random_graph(&m);
        cr_assert_eq(hsd_graph_connect(&graph, &err), HSD_OK);
        cr_assert_eq(hsd_dominators_find(&graph, &err, &tree), HSD_OK);
        admit_other_roots(&graph, &m);
        cr_assert(has_shortest_paths(&graph, &m), "seed %d", (int)round);
        cr_assert(has_true_dominators(&tree, &m), "seed %d", (int)round);
        hsd_tree_free(&tree);
        hsd_graph_free(&graph);
    }
}

/* Two lists share their elements, in opposite orders. Recursion would overflow the stack here, and
 * climbing the tree for each element would never end. */
Test(graph, long_lists_that_share_their_elements)
{
    enum { CELLS = 500000, SECOND = CELLS, ELEMENTS = 2 * CELLS, PAIR = 3 * CELLS };
    hsd_graph graph = empty_graph(PAIR + 1, 4 * CELLS + 2);
    hsd_tree tree;
    hsd_error err;
    for (hsd_node node = 0; node <= PAIR; node++) {
        add_node(&graph, node, 1);
        if (node < ELEMENTS && node % CELLS + 1 < CELLS)
            add_edge(&graph, node, node + 1);
        if (node < ELEMENTS)
            add_edge(&graph, node, node < SECOND ? ELEMENTS + node : PAIR - 1 - (node - SECOND));
    }
    add_edge(&graph, PAIR, 0);
    add_edge(&graph, PAIR, SECOND);
    add_root(&graph, PAIR, HSD_ROOT_THREAD);
    cr_assert_eq(hsd_graph_connect(&graph, &err), HSD_OK);
    cr_assert_eq(hsd_dominators_find(&graph, &err, &tree), HSD_OK);
    size_t shared = 0;
    for (hsd_node node = ELEMENTS; node < PAIR; node++)
        shared += hsd_tree_parent(&tree, node) == PAIR;
    cr_assert_eq(shared, CELLS);
    cr_assert_eq(hsd_retained_bytes(&tree, SECOND), CELLS * HSD_WORD_BYTES);
    hsd_tree_free(&tree);
    hsd_graph_free(&graph);
}

enum { LARGE_NODES = 400000 };

/* A tree whose nodes are mostly near their parents, in blocks that may be shuffled; with one wide
 * node, and so many edges in a thousand that lead anywhere. */
static hsd_graph large_graph(bool is_shuffled, hsd_node strays_per_thousand)
{
    enum { BLOCK = 100, BLOCKS = LARGE_NODES / BLOCK, NEAR = 300, WIDE = 7 };
    static hsd_node place[BLOCKS], first_child[LARGE_NODES], sibling[LARGE_NODES];
    for (hsd_node block = 0; block < BLOCKS; block++) {
        hsd_node other = is_shuffled ? below(block + 1) : block;
        place[block] = place[other];
        place[other] = block;
    }
    memset(first_child, 0xff, sizeof first_child);
    for (hsd_node rank = 1; rank < LARGE_NODES; rank++) {
        hsd_node above = rank > WIDE && !below(100)  ? WIDE
                         : rank < NEAR || !below(20) ? below(rank)
                                                     : rank - 1 - below(NEAR);
        hsd_node node = place[rank / BLOCK] * BLOCK + rank % BLOCK;
        hsd_node parent = place[above / BLOCK] * BLOCK + above % BLOCK;
        sibling[node] = first_child[parent];
        first_child[parent] = node;
    }
    hsd_graph graph = empty_graph(LARGE_NODES, 2 * LARGE_NODES);
    for (hsd_node node = 0; node < LARGE_NODES; node++) {
        add_node(&graph, node, 1 + below(9));
        for (hsd_node child = first_child[node]; child != HSD_NO_NODE; child = sibling[child])
            add_edge(&graph, node, child);
        if (below(1000) < strays_per_thousand)
            add_edge(&graph, node, below(LARGE_NODES));
    }
    add_root(&graph, place[0] * BLOCK, HSD_ROOT_THREAD);
    return graph;
}

/* Returns the number of nodes in stages of several lanes. */
static size_t check_lanes(const hsd_graph *graph)
{
    static uint32_t lane_of[LARGE_NODES + 1]; /* from HSD_LANES on; 0 until it has come */
    size_t spread = 0, count = 0;
    memset(lane_of, 0, sizeof lane_of);
    lane_of[graph->top] = 1;
    for (uint32_t i = 0; i < HSD_COUNT(&graph->stages, hsd_stage); i++) {
        const hsd_stage *stage = &HSD_ITEMS(&graph->stages, hsd_stage)[i];
        const uint32_t first = (i + 1) * HSD_LANES;
        for (uint32_t k = 0; k < stage->lane_count; k++) {
            hsd_lane lane = {.at = graph->order + stage->starts[k],
                             .end = graph->order + stage->starts[k + 1]};
            HSD_EACH_DOWNWARD (node, lane) {
                uint32_t above = lane_of[graph->holder[node]];
                bool may_be_earlier =
                    stage->lane_count == 1 || hsd_graph_may_share_parent(graph, node);
                if (lane_of[node] ||
                    !(above == first + k || (above && above < first && may_be_earlier)))
                    cr_assert_fail("node %u is out of place", node);
                lane_of[node] = first + k;
                count++;
                spread += stage->lane_count > 1;
            }
        }
    }
    cr_assert_eq(count, LARGE_NODES);
    return spread;
}

static void check_weights(const hsd_tree *tree)
{
    static uint64_t sums[LARGE_NODES + 1];
    memset(sums, 0, sizeof sums);
    for (hsd_node node = 0; node < LARGE_NODES; node++) {
        sums[node] += hsd_graph_bytes(tree->graph, node);
        sums[hsd_tree_parent(tree, node)] += hsd_retained_bytes(tree, node);
    }
    for (hsd_node node = 0; node <= LARGE_NODES; node++)
        if (sums[node] != hsd_retained_bytes(tree, node))
            cr_assert_fail("node %u does not weigh what it and its children do", node);
    cr_assert_eq(sums[LARGE_NODES], tree->graph->total_bytes);
}

/* A plain search of every edge, breadth first. */
static void check_shortest_paths(const hsd_graph *graph)
{
    static hsd_node queue[LARGE_NODES + 1];
    HSD_SCOPED(hsd_shortest_paths_free) hsd_shortest_paths paths = {0};
    HSD_SCOPED_FREE uint64_t *seen = hsd_graph_bits(graph);
    hsd_error err;
    cr_assert_eq(hsd_shortest_paths_find(graph, NULL, &err, &paths), HSD_OK);
    queue[0] = graph->top;
    for (size_t next = 0, length = 1; next < length; next++)
        for (hsd_nodes to = hsd_graph_successors(graph, queue[next]); to.at < to.end; to.at++) {
            if (hsd_bit(seen, *to.at))
                continue;
            hsd_bit_set(seen, queue[length++] = *to.at);
            if (hsd_tree_parent(&paths.tree, *to.at) != queue[next])
                cr_assert_fail("node %u has another parent", *to.at);
        }
}

Test(graph, lanes_are_independent_and_the_same_on_any_number_of_threads)
{
    for (uint64_t round = 0; round < 4; round++) {
        hsd_graph graphs[2];
        for (size_t i = 0; i < HSD_LENGTH(graphs); i++) {
            hsd_error err;
            HSD_SCOPED(hsd_tree_free) hsd_tree tree = {0};
            no_dump.options.threads = i ? 7 : 1;
            memcpy(seed, &round, sizeof seed);
            graphs[i] = large_graph(round % 2, round / 2 ? 200 : 1);
            cr_assert_eq(hsd_graph_connect(&graphs[i], &err), HSD_OK);
            cr_assert_eq(hsd_dominators_find(&graphs[i], &err, &tree), HSD_OK);
            check_weights(&tree);
        }
        cr_assert_gt(check_lanes(&graphs[1]), LARGE_NODES / 2);
        check_shortest_paths(&graphs[1]);
        cr_assert_eq(graphs[0].order_length, graphs[1].order_length);
        cr_assert(
            !memcmp(graphs[0].order, graphs[1].order, graphs[0].order_length * sizeof(hsd_node)));
        hsd_graph_free(&graphs[0]);
        hsd_graph_free(&graphs[1]);
    }
}

Test(graph, both_ways_to_sift_pointers_keep_the_linkable_ones)
{
    enum { MOST = 100, TOP_ID = 300 };
    uint64_t constants[TOP_ID / 64 + 1];
    for (int round = 0; round < 2000; round++) {
        hsd_graph graph = {
            .top = TOP_ID, .static_count = below(TOP_ID + 1), .constants = constants};
        uint32_t targets[MOST], count = below(MOST + 1), wanted[MOST], length = 0;
        uint8_t wanted_bits[MOST / 8 + 1] = {0};
        memset(constants, 0, sizeof constants);
        for (hsd_node node = 0; node < graph.static_count; node++)
            constants[node / 64] |= (uint64_t)below(2) << node % 64;
        for (uint32_t i = 0; i < count; i++) {
            targets[i] = below(9) ? below(TOP_ID + 9) : HSD_NO_POINTER - below(2) * INT32_MAX;
            if (!hsd_graph_is_linkable(&graph, targets[i]))
                continue;
            wanted[length++] = targets[i];
            wanted_bits[i / 8] |= (uint8_t)(1 << i % 8);
        }
        for (int way = 0; way < 2; way++) {
            hsd_node kept[MOST + HSD_LINKABLE_STEP];
            uint8_t bits[sizeof wanted_bits] = {0};
            size_t got = (way ? hsd_keep_linkable : hsd_keep_linkable_portably)(&graph, targets,
                                                                                count, kept, bits);
            if (got != length || memcmp(kept, wanted, length * sizeof *kept) != 0 ||
                memcmp(bits, wanted_bits, sizeof bits) != 0)
                cr_assert_fail("way %d is wrong in round %d", way, round);
        }
    }
}

Test(graph, too_many_objects_are_refused_before_any_is_read)
{
    hsd_dump dump = {.name = "huge.hsd", .stored_objects = HSD_GRAPH_MAX_OBJECTS + 1};
    const hsd_graph *graph;
    hsd_error err;
    cr_assert_eq(hsd_dump_graph(&dump, &err, &graph), HSD_E_UNSUPPORTED);
    cr_assert_str_eq(
        err.text, "huge.hsd: it has 2,000,000,001 objects, and a graph's limit is 2,000,000,000");
}
