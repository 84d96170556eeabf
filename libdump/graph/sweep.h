/* A set of nodes that wait to be visited, which gives them out in about the order of their ids. A
 * collector puts objects near those that point at them, so they come in runs, and a run's edges are
 * one stretch of graph->targets. Breadth first would touch all of the heap once for each level. */
#ifndef HSD_GRAPH_SWEEP_H
#define HSD_GRAPH_SWEEP_H

#include "libdump/graph/object_graph.h"

/* 64 words of bits. */
typedef struct {
    uint64_t summary; /* which of them have bits */
    uint32_t next;    /* in the queue */
    bool is_queued;
} hsd_sweep_cell;

typedef struct {
    uint64_t *pending; /* bits */
    hsd_sweep_cell *cells;
    uint32_t first, last, length; /* of the queue, which has at least the cells with bits */
} hsd_sweep;

/* False when out of memory; free it even then. */
bool hsd_sweep_start(hsd_sweep *sweep, const hsd_graph *graph);
void hsd_sweep_free(hsd_sweep *sweep);

HSD_HOT void hsd_sweep_enqueue(hsd_sweep *sweep, uint32_t cell)
{
    if (sweep->cells[cell].is_queued)
        return;
    sweep->cells[cell].is_queued = true;
    *(sweep->length++ ? &sweep->cells[sweep->last].next : &sweep->first) = cell;
    sweep->last = cell;
}

/* Adds the nodes of one word of a set, which is not 0. */
HSD_HOT void hsd_sweep_add_word(hsd_sweep *sweep, size_t word, uint64_t bits)
{
    sweep->pending[word] |= bits;
    sweep->cells[word / 64].summary |= (uint64_t)1 << word % 64;
    hsd_sweep_enqueue(sweep, (uint32_t)(word / 64));
}

HSD_HOT void hsd_sweep_add(hsd_sweep *sweep, hsd_node node)
{
    hsd_sweep_add_word(sweep, node / 64, (uint64_t)1 << node % 64);
}

/* Takes the first cell off the queue, and leaves its bits. */
HSD_HOT uint32_t hsd_sweep_dequeue(hsd_sweep *sweep)
{
    uint32_t cell = sweep->first;
    sweep->cells[cell].is_queued = false;
    sweep->first = sweep->cells[cell].next;
    sweep->length--;
    return cell;
}

/* Removes a cell's first word of bits, and returns it with its index as the key. */
HSD_HOT hsd_map_slot hsd_sweep_take_word(hsd_sweep *sweep, size_t cell)
{
    uint64_t *summary = &sweep->cells[cell].summary;
    size_t word = cell * 64 + (size_t)__builtin_ctzll(*summary);
    hsd_map_slot taken = {word, sweep->pending[word]};
    sweep->pending[word] = 0;
    *summary &= *summary - 1;
    return taken;
}

/* Removes the waiting nodes from this one on, up to the first other or the end of its word.
 * Returns the node after them. */
HSD_HOT hsd_node hsd_sweep_take_run(hsd_sweep *sweep, hsd_node node)
{
    uint64_t *word = &sweep->pending[node / 64];
    uint64_t taken = *word & ~(*word + ((uint64_t)1 << node % 64));
    *word ^= taken;
    sweep->cells[node / 64 / 64].summary &= ~((uint64_t)(*word == 0) << node / 64 % 64);
    return node + (hsd_node)__builtin_popcountll(taken);
}

/* Whether any node waits. If so, some in the first cell do. */
HSD_HOT bool hsd_sweep_has_more(hsd_sweep *sweep)
{
    while (sweep->length && !sweep->cells[sweep->first].summary)
        hsd_sweep_dequeue(sweep);
    return sweep->length;
}

/* False when none is left. More may be added at any time. */
HSD_HOT bool hsd_sweep_next(hsd_sweep *sweep, hsd_run *run)
{
    if (!hsd_sweep_has_more(sweep))
        return false;
    size_t word =
        (size_t)sweep->first * 64 + (size_t)__builtin_ctzll(sweep->cells[sweep->first].summary);
    run->first = (hsd_node)(word * 64 + (size_t)__builtin_ctzll(sweep->pending[word]));
    run->end = hsd_sweep_take_run(sweep, run->first);
    return true;
}

/* Whether the node after a run is held by one in it. Node 0 is also the holder of what has none. */
HSD_HOT bool hsd_run_holds_next(const hsd_node *holder, hsd_run run)
{
    return holder[run.end] - run.first < run.end - run.first && run.first != 0;
}

#endif
