#include "libdump/graph/indirections.h"

/* HSD_NO_NODE for a constant. */
static hsd_node indirectee(const hsd_graph *graph, hsd_node node)
{
    hsd_nodes to = hsd_graph_successors(graph, node);
    return to.at < to.end && *to.at != node ? *to.at : HSD_NO_NODE;
}

static bool forwards(const hsd_graph *graph, hsd_node node)
{
    return node < graph->top && hsd_graph_is_indirection(graph, node);
}

/* Until it has a value, a blackhole points at the thread that evaluates it, or at its waiters. */
static bool is_evaluated(const hsd_graph *graph, hsd_node node)
{
    hsd_node target = indirectee(graph, node);
    return target == HSD_NO_NODE || (hsd_graph_type(graph, target) != HSD_TYPE_TSO &&
                                     hsd_graph_type(graph, target) != HSD_TYPE_BLOCKING_QUEUE);
}

/* Points a whole chain at its end. A cycle, which only damage makes, leads to nothing. */
static void shorten(hsd_graph *graph, hsd_node first)
{
    hsd_node value = first, landmark = HSD_NO_NODE;
    for (uint64_t hops = 1; forwards(graph, value); hops++) {
        landmark = hops & (hops - 1) ? landmark : value;
        value = indirectee(graph, value);
        value = value == landmark ? HSD_NO_NODE : value;
    }
    for (hsd_node at = first, next; forwards(graph, at); at = next)
        if ((next = indirectee(graph, at)) != HSD_NO_NODE)
            graph->targets[hsd_graph_first_edge(graph, at)] = value == HSD_NO_NODE ? at : value;
}

bool hsd_graph_bypass_indirections(hsd_graph *graph)
{
    hsd_node lowest = HSD_NO_NODE, highest = 0;
    HSD_EACH_BIT (node, graph->indirections.bits, graph->top) {
        if (!is_evaluated(graph, node)) {
            hsd_bit_clear(graph->indirections.bits, node);
            continue;
        }
        lowest = node < lowest ? node : lowest;
        highest = node;
    }
    if (lowest == HSD_NO_NODE)
        return true;
    hsd_id_set_seal(&graph->indirections);
    if (!(graph->values = calloc(graph->indirections.count + 1, sizeof *graph->values)))
        return false;
    HSD_EACH_BIT (node, graph->indirections.bits, graph->top)
        shorten(graph, node);
    hsd_node *targets = graph->targets, source = 0;
    for (uint32_t edge = 0, end = hsd_graph_first_edge(graph, graph->top); edge < end; edge++) {
        if (targets[edge] - lowest > highest - lowest || !forwards(graph, targets[edge]))
            continue;
        hsd_node value = indirectee(graph, targets[edge]);
        while (value == HSD_NO_NODE && hsd_graph_first_edge(graph, source + 1) <= edge)
            source++;
        targets[edge] = value == HSD_NO_NODE ? source : value;
    }
    hsd_node *value = graph->values;
    HSD_EACH_BIT (node, graph->indirections.bits, graph->top) {
        *value++ = indirectee(graph, node);
        for (uint32_t edge = hsd_graph_first_edge(graph, node);
             edge < hsd_graph_first_edge(graph, node + 1); edge++)
            targets[edge] = node;
    }
    return true;
}
