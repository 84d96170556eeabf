#include "libdump/graph/edge_batch.h"

typedef uint32_t few_numbers __attribute__((vector_size(HSD_FEW_EDGES * sizeof(uint32_t))));

/* `nodes` is NULL for ids. */
HSD_HOT bool fill(const hsd_graph *shared_graph, const hsd_node *nodes, size_t end,
                  hsd_edge_batch *batch)
{
    enum { AHEAD = 32 };
    const hsd_narrow_array first_edge = shared_graph->first_edge;
    const hsd_node *all_targets = shared_graph->targets;
    size_t next = batch->next, count = 0;
    uint32_t skipped = batch->edges_done, last = 0;
    if (next >= end)
        return false;
    if (!nodes)
        last = hsd_narrow_at(&first_edge, next);
    for (; next < end && count < HSD_BATCH_EDGES; next++, skipped = 0) {
        const size_t node = nodes ? nodes[next] : next;
        /* A list leads to the edges out of sequence. */
        if (nodes && next + 2 * AHEAD < end) {
            __builtin_prefetch(&first_edge.blocks[nodes[next + 2 * AHEAD] / HSD_NARROW_BLOCK]);
            __builtin_prefetch(&first_edge.offsets[nodes[next + 2 * AHEAD]]);
            __builtin_prefetch(all_targets + hsd_narrow_at(&first_edge, nodes[next + AHEAD]));
        }
        const uint32_t first = (nodes ? hsd_narrow_at(&first_edge, node) : last) + skipped;
        size_t length = (last = hsd_narrow_at(&first_edge, node + 1)) - first;
        const few_numbers source = (few_numbers){0} + (uint32_t)next;
        memcpy(batch->targets + count, all_targets + first, sizeof source);
        memcpy(batch->sources + count, &source, sizeof source);
        if (__builtin_expect(length > HSD_FEW_EDGES, false)) {
            const size_t taken =
                length < HSD_BATCH_EDGES - count ? length : HSD_BATCH_EDGES - count;
            for (size_t i = HSD_FEW_EDGES; i < taken; i += HSD_FEW_EDGES) {
                memcpy(batch->targets + count + i, all_targets + first + i, sizeof source);
                memcpy(batch->sources + count + i, &source, sizeof source);
            }
            if (taken < length) {
                count += taken;
                skipped += (uint32_t)taken;
                break;
            }
        }
        count += length;
    }
    batch->next = next;
    batch->edges_done = skipped;
    batch->count = count;
    return true;
}

bool hsd_batch_from_ids(const hsd_graph *graph, hsd_node end, hsd_edge_batch *batch)
{
    return fill(graph, NULL, end, batch);
}

bool hsd_batch_from_list(const hsd_graph *graph, const hsd_node *nodes, size_t end,
                         hsd_edge_batch *batch)
{
    return nodes && fill(graph, nodes, end, batch);
}
