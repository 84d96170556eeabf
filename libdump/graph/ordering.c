#include "libdump/graph/ordering.h"

#include "libdump/dump/scan.h"

#include <assert.h>

/* The first stages are small, since they have few nodes to deal out. */
enum { FIRST_SHARE = 1 << 10, LARGEST_SHARE = 1 << 17 };

bool hsd_ordering_start(hsd_ordering *o, hsd_graph *graph)
{
    *o = (hsd_ordering){.graph = graph, .seen = hsd_graph_bits(graph), .share = FIRST_SHARE};
    graph->order = hsd_node_array(graph, sizeof *graph->order);
    graph->lane_heads = hsd_graph_bits(graph);
    for (unsigned i = 0; i < hsd_graph_split_count(graph); i++)
        if (!hsd_sweep_start(&o->sweeps[i], graph))
            return false;
    return o->seen && graph->order && graph->lane_heads && hsd_sweep_start(&o->waiting, graph);
}

void hsd_ordering_free(hsd_ordering *o)
{
    free(o->seen);
    hsd_sweep_free(&o->waiting);
    for (size_t i = 0; i < HSD_MOST_SPLITS; i++)
        hsd_sweep_free(&o->sweeps[i]);
    for (size_t i = 0; i < HSD_LANES; i++) {
        hsd_buffer_free(&o->lanes[i].found);
        hsd_buffer_free(&o->lanes[i].order);
    }
}

void hsd_ordering_add_root(hsd_ordering *o, hsd_node root)
{
    hsd_bit_set(o->seen, root);
    hsd_sweep_add(&o->waiting, root);
}

/* Whole cells, and neighbours together, so that runs stay long. */
static void deal(hsd_ordering *o)
{
    for (o->lane_count = 0; o->lane_count < HSD_LANES && o->waiting.length; o->lane_count++) {
        hsd_lane_draft *lane = &o->lanes[o->lane_count];
        uint32_t even = (o->waiting.length - 1) / (HSD_LANES - o->lane_count) + 1;
        lane->cell_count = even < HSD_MOST_DEALT_CELLS ? even : HSD_MOST_DEALT_CELLS;
        for (uint32_t i = 0; i < lane->cell_count; i++)
            lane->cells[i] = hsd_sweep_dequeue(&o->waiting);
    }
}

/* A lane starts on a cell only once all below the last is done, so that few nodes wait at a time.
 * False if it has none left. */
static bool take_dealt_cell(hsd_ordering *o, hsd_lane_draft *lane, hsd_sweep *sweep)
{
    if (lane->cells_done == lane->cell_count)
        return false;
    for (uint32_t cell = lane->cells[lane->cells_done++]; o->waiting.cells[cell].summary;) {
        hsd_map_slot word = hsd_sweep_take_word(&o->waiting, cell);
        hsd_sweep_add_word(sweep, word.key, word.value);
        if (o->lane_count > 1)
            o->graph->lane_heads[word.key] |= word.value;
    }
    return true;
}

/* Most nodes follow their holder closely, and so join its run without having waited. */
HSD_HOT hsd_run lengthen(const hsd_node *holder, hsd_sweep *sweep, hsd_run run, hsd_node limit)
{
    while (run.end < limit)
        if (hsd_run_holds_next(holder, run))
            run.end++;
        else if (hsd_bit(sweep->pending, run.end))
            run.end = hsd_sweep_take_run(sweep, run.end);
        else
            break;
    return run;
}

static void sweep_lane(hsd_ordering *o, hsd_sweep *own_sweep, hsd_lane_draft *lane)
{
    /* Copies, which keep workers off each other's lines of the cache. */
    const hsd_graph graph = *o->graph;
    hsd_sweep sweep = *own_sweep;
    hsd_buffer order = lane->order;
    uint32_t nodes = 0;
    order.size = lane->found.size = lane->cells_done = 0;
    for (hsd_run run; nodes < o->share;) {
        if (!hsd_sweep_next(&sweep, &run)) {
            if (take_dealt_cell(o, lane, &sweep))
                continue;
            break;
        }
        hsd_node limit = run.first + o->share - nodes;
        run = lengthen(graph.holder, &sweep, run, limit < graph.top ? limit : graph.top);
        const hsd_node length = run.end - run.first, ends[] = {run.first, run.end + HSD_RUN_END};
        for (hsd_nodes to = hsd_run_successors(&graph, run); to.at < to.end; to.at++)
            if (*to.at - run.first >= length && graph.holder[*to.at] - run.first < length)
                hsd_sweep_add(&sweep, *to.at);
        hsd_buffer_put(&order, &ends[0], sizeof *ends);
        hsd_buffer_put(&order, &ends[1], length > 1 ? sizeof *ends : 0);
        nodes += length;
    }
    while (sweep.length)
        for (uint32_t cell = hsd_sweep_dequeue(&sweep); sweep.cells[cell].summary;) {
            hsd_map_slot word = hsd_sweep_take_word(&sweep, cell);
            hsd_buffer_put(&lane->found, &word, sizeof word);
        }
    *own_sweep = sweep;
    lane->order = order;
    lane->nodes = nodes;
}

static void sweep_lanes(void *context, unsigned worker)
{
    hsd_ordering *o = context;
    for (unsigned i; (i = atomic_fetch_add(&o->taken, 1)) < o->lane_count;)
        sweep_lane(o, &o->sweeps[worker], &o->lanes[i]);
}

/* A cut file may have millions of roots that come one at a time, so small stages are joined. */
static void add_stage(hsd_ordering *o, const hsd_stage *stage)
{
    hsd_buffer *stages = &o->graph->stages;
    hsd_stage *last =
        stages->size ? &HSD_ITEMS(stages, hsd_stage)[HSD_COUNT(stages, hsd_stage) - 1] : NULL;
    if (last && last->lane_count + stage->lane_count == 2 && last->nodes < FIRST_SHARE) {
        last->starts[1] = stage->starts[1];
        last->most_in_a_lane = last->nodes += stage->nodes;
    } else {
        hsd_buffer_put(stages, stage, sizeof *stage);
    }
    o->failed |= stages->failed;
}

static void hand_back(const hsd_lane_draft *lane, hsd_sweep *waiting)
{
    const hsd_map_slot *words = HSD_ITEMS(&lane->found, hsd_map_slot);
    for (size_t i = 0; i < HSD_COUNT(&lane->found, hsd_map_slot); i++)
        hsd_sweep_add_word(waiting, words[i].key, words[i].value);
    for (uint32_t i = lane->cells_done; i < lane->cell_count; i++)
        hsd_sweep_enqueue(waiting, lane->cells[i]);
}

static void gather(hsd_ordering *o)
{
    hsd_graph *graph = o->graph;
    hsd_stage stage = {.starts = {(uint32_t)graph->order_length}, .lane_count = o->lane_count};
    for (unsigned i = 0; i < o->lane_count; i++) {
        hsd_lane_draft *lane = &o->lanes[i];
        if ((o->failed |= lane->order.failed || lane->found.failed))
            return;
        assert(lane->order.size); /* each was dealt a node */
        memcpy(graph->order + graph->order_length, lane->order.data, lane->order.size);
        graph->order_length += HSD_COUNT(&lane->order, hsd_node);
        stage.starts[i + 1] = (uint32_t)graph->order_length;
        stage.nodes += lane->nodes;
        if (lane->nodes > stage.most_in_a_lane)
            stage.most_in_a_lane = lane->nodes;
        hand_back(lane, &o->waiting);
    }
    hsd_lane added = hsd_whole_order(graph);
    for (added.at += stage.starts[0]; hsd_lane_take_first(&added);)
        hsd_bits_set_run(o->seen, added.run);
    add_stage(o, &stage);
    if (stage.most_in_a_lane >= o->share && o->share < LARGEST_SHARE)
        o->share *= 2;
}

void hsd_ordering_extend(hsd_ordering *o)
{
    while (o->waiting.length && !o->failed) {
        unsigned workers = hsd_graph_split_count(o->graph);
        deal(o);
        o->taken = 0;
        hsd_run_workers(workers < o->lane_count ? workers : o->lane_count, sweep_lanes, o);
        gather(o);
    }
}
