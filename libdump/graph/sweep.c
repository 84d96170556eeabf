#include "libdump/graph/sweep.h"

bool hsd_sweep_start(hsd_sweep *sweep, const hsd_graph *graph)
{
    *sweep = (hsd_sweep){.pending = hsd_graph_bits(graph),
                         .cells = calloc(graph->top / 64 / 64 + 1, sizeof *sweep->cells)};
    return sweep->pending && sweep->cells;
}

void hsd_sweep_free(hsd_sweep *sweep)
{
    free(sweep->pending);
    free(sweep->cells);
}
