/* Passes over the tree of holders, or that of dominators. graph->order has every object but the
 * constants, each after its holder and its dominators, mostly in long runs of ids.
 *
 * The order is cut into stages, and a stage into lanes. All that is above a node is in its own lane
 * or in an earlier stage, so the lanes of a stage can be worked on at once. The cuts depend on the
 * graph alone, and so answers do not depend on the number of threads. */
#ifndef HSD_GRAPH_ORDER_H
#define HSD_GRAPH_ORDER_H

#include "libdump/graph/object_graph.h"

/* Marks the end of a run in graph->order. */
#define HSD_RUN_END ((hsd_node)1 << 31)
_Static_assert(HSD_GRAPH_MAX_OBJECTS < HSD_RUN_END, "a node must leave that bit free");

enum { HSD_LANES = HSD_MOST_SPLITS };

typedef struct {
    uint32_t starts[HSD_LANES + 1]; /* in graph->order: of each lane, and of what follows */
    uint32_t lane_count;
    uint32_t nodes, most_in_a_lane;
} hsd_stage;

/* Whether sharing it out would save more time than starting a thread takes. */
static inline bool hsd_stage_is_wide(const hsd_stage *stage)
{
    enum { LEAST_SHARED_NODES = 1 << 14 };
    return stage->nodes - stage->most_in_a_lane >= LEAST_SHARED_NODES;
}

/* What is left of a part of the order, and the run that was last taken from it. */
typedef struct {
    const hsd_node *at, *end;
    hsd_run run;
} hsd_lane;

static inline hsd_lane hsd_whole_order(const hsd_graph *graph)
{
    return (hsd_lane){.at = graph->order, .end = graph->order + graph->order_length};
}

HSD_HOT bool hsd_lane_take_first(hsd_lane *lane)
{
    if (lane->at == lane->end)
        return false;
    hsd_node first = *lane->at++, next = *lane->at;
    lane->run = (hsd_run){first, next & HSD_RUN_END ? next - HSD_RUN_END : first + 1};
    lane->at += next / HSD_RUN_END;
    return true;
}

HSD_HOT bool hsd_lane_take_last(hsd_lane *lane)
{
    if (lane->at == lane->end)
        return false;
    hsd_node last = *--lane->end;
    lane->end -= last / HSD_RUN_END;
    lane->run = (hsd_run){*lane->end, last & HSD_RUN_END ? last - HSD_RUN_END : last + 1};
    return true;
}

/* These are two loops, so `break` does not leave them. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a name that is declared cannot have them */
#define HSD_EACH_DOWNWARD(node, lane)                                       \
    for (hsd_lane node##_left = (lane); hsd_lane_take_first(&node##_left);) \
        for (hsd_node node = node##_left.run.first; node < node##_left.run.end; node++)
#define HSD_EACH_UPWARD(node, lane)                                        \
    for (hsd_lane node##_left = (lane); hsd_lane_take_last(&node##_left);) \
        for (hsd_node node = node##_left.run.end; node-- > node##_left.run.first;)
/* Only the nodes whose bits are set, which is quick where they are few. */
#define HSD_EACH_BIT_DOWNWARD(node, bits, graph)                                            \
    for (hsd_lane node##_left = hsd_whole_order(graph); hsd_lane_take_first(&node##_left);) \
        for (hsd_node node = node##_left.run.first;                                         \
             (node = hsd_next_bit(bits, node, node##_left.run.end)) < node##_left.run.end; node++)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct {
    /* No two calls at once have the same index, which is below HSD_LANES. Neighbouring nodes may be
     * in different lanes, so it must not write to sets of bits. */
    void (*work)(void *context, unsigned index, hsd_lane lane);
    void *context;
    /* Optional. It is called after each stage, while no lane is worked on. */
    void (*finish_stage)(void *context, unsigned lane_count);
    const char *task; /* optional: for the progress line */
} hsd_pass;

void hsd_graph_pass_down(const hsd_graph *graph, const hsd_pass *pass);
void hsd_graph_pass_up(const hsd_graph *graph, const hsd_pass *pass);

/* False only if no other lane of the node's stage has a node with the same parent. */
HSD_HOT bool hsd_graph_may_share_parent(const hsd_graph *graph, hsd_node node)
{
    return (graph->lane_heads[node / 64] | graph->shared.bits[node / 64]) >> node % 64 & 1;
}

#endif
