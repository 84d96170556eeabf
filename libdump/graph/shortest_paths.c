#include "libdump/graph/shortest_paths.h"

#include "libdump/graph/edge_batch.h"

#include <stdlib.h>

typedef struct {
    const hsd_graph *graph;
    const uint64_t *avoided, *wanted;
    size_t wanted_count; /* of those that have not been reached */
    uint64_t *done;
    hsd_node *parents, *queue;
    size_t length;
} search;

static void follow_edges(search *s, const hsd_edge_batch *batch)
{
    const hsd_id_set shared = s->graph->shared;
    uint64_t *done = s->done;
    hsd_node *queue = s->queue;
    size_t length = s->length;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        const hsd_node target = batch->targets[i];
        if (hsd_bit(done, target))
            continue;
        hsd_bit_set(done, target);
        if (!s->avoided || !hsd_bit(s->avoided, target))
            queue[length++] = target;
        if (hsd_id_set_has(&shared, target)) {
            s->parents[hsd_id_set_index(&shared, target)] = queue[batch->sources[i]];
            s->wanted_count -= s->wanted && hsd_bit(s->wanted, target);
        }
    }
    s->length = length;
}

/* With nothing avoided, only the shared nodes have a choice of path, so the search leaves out all
 * that does not lead to them. */
static hsd_status search_graph(search s, hsd_error *err, hsd_shortest_paths *out)
{
    const hsd_graph *graph = s.graph;
    HSD_SCOPED_ARRAY hsd_node *queue = s.queue = hsd_node_array(graph, sizeof *queue);
    HSD_SCOPED_FREE uint64_t *done = s.done = hsd_graph_bits(graph);
    s.parents = hsd_shared_array(graph, sizeof *s.parents);
    *out = (hsd_shortest_paths){{.graph = graph, .of_shared = s.parents}, NULL};
    if (!s.parents || !queue || !done)
        return hsd_fail_memory(err);
    for (size_t word = 0; !s.avoided && word <= graph->top / 64; word++)
        done[word] = ~(graph->leads[word] | graph->shared.bits[word]);
    s.parents[graph->shared.count - 1] = queue[s.length++] = graph->top;
    for (hsd_edge_batch batch = {0};
         s.wanted_count && hsd_batch_from_list(graph, queue, s.length, &batch);) {
        follow_edges(&s, &batch);
        if (hsd_queue_has_long_past(batch.next, s.length)) {
            memcpy(queue, queue + batch.next, (s.length -= batch.next) * sizeof *queue);
            batch.next = 0;
        }
    }
    if (s.avoided)
        out->reached = HSD_TAKE(done);
    return HSD_OK;
}

hsd_status hsd_shortest_paths_find(const hsd_graph *graph, const uint64_t *avoided, hsd_error *err,
                                   hsd_shortest_paths *out)
{
    return search_graph((search){.graph = graph, .avoided = avoided, .wanted_count = 1}, err, out);
}

/* An object's path is settled once the search has reached the nearest shared node above it. */
hsd_status hsd_shortest_paths_to(const hsd_graph *graph, const uint64_t *objects, hsd_error *err,
                                 hsd_shortest_paths *out)
{
    HSD_SCOPED_FREE uint64_t *above = hsd_graph_bits(graph);
    search s = {.graph = graph, .wanted = above};
    *out = (hsd_shortest_paths){0};
    if (!above)
        return hsd_fail_memory(err);
    hsd_bit_set(above, graph->top);
    HSD_EACH_BIT (object, objects, graph->top)
        for (hsd_node at = object; !hsd_bit(above, at); at = graph->holder[at]) {
            hsd_bit_set(above, at);
            if (hsd_graph_is_shared(graph, at)) {
                s.wanted_count++;
                break;
            }
        }
    return search_graph(s, err, out);
}

hsd_node *hsd_nearest_first(const hsd_shortest_paths *paths, const uint64_t *bits, size_t count)
{
    const hsd_graph *graph = paths->tree.graph;
    HSD_SCOPED_FREE uint64_t *listed = hsd_graph_bits(graph);
    hsd_node *nodes = listed ? hsd_array_new(graph->dump, (count + 1) * sizeof *nodes) : NULL;
    for (size_t next = 0, length = 0; nodes && length < count; next++) {
        hsd_node node = next ? nodes[next - 1] : graph->top;
        hsd_graph_prefetch(graph, nodes, next, length);
        for (hsd_nodes to = hsd_graph_successors(graph, node); to.at < to.end; to.at++)
            if (hsd_bit(bits, *to.at) && !hsd_bit(listed, *to.at) &&
                hsd_tree_parent(&paths->tree, *to.at) == node)
                hsd_bit_set(listed, nodes[length++] = *to.at);
    }
    return nodes;
}

void hsd_shortest_paths_free(hsd_shortest_paths *paths)
{
    hsd_tree_free(&paths->tree);
    free(paths->reached);
}

static void release_paths(void *paths)
{
    hsd_shortest_paths_free(paths);
    free(paths);
}

static hsd_status find_paths(hsd_dump *dump, void *value, hsd_error *err)
{
    hsd_shortest_paths *paths = value;
    (void)dump;
    return hsd_shortest_paths_find(paths->tree.graph, NULL, err, paths);
}

static void transfer_paths(hsd_transfer *t, void *paths)
{
    hsd_tree_transfer(t, &((hsd_shortest_paths *)paths)->tree);
}

static hsd_status make_paths(hsd_dump *dump, void *value, hsd_error *err)
{
    hsd_shortest_paths *paths = value;
    HSD_TRY(hsd_dump_check_memory_limit(dump, HSD_GRAPH_BYTES_PER_OBJECT + sizeof(hsd_node), err));
    HSD_TRY(hsd_dump_graph(dump, err, &paths->tree.graph));
    return hsd_index_obtain(dump, HSD_INDEX_SHORTEST_PATHS, transfer_paths, find_paths, paths, err);
}

hsd_status hsd_dump_shortest_paths(hsd_dump *dump, hsd_error *err, const hsd_shortest_paths **out)
{
    return hsd_dump_derive(dump, sizeof **out, make_paths, release_paths, err, (void **)out);
}

bool hsd_dump_has_shortest_paths(hsd_dump *dump)
{
    return hsd_dump_attached(dump, release_paths) || hsd_dump_has_index(dump);
}
