#include "libdump/graph/order.h"

#include "libdump/dump/scan.h"

#include <stdatomic.h>

typedef struct {
    const hsd_graph *graph;
    const hsd_pass *pass;
    const hsd_stage *stage;
    atomic_uint taken;
} stage_work;

static void work_on_lanes(void *context, unsigned worker)
{
    stage_work *w = context;
    const hsd_node *order = w->graph->order;
    (void)worker;
    for (unsigned i; (i = atomic_fetch_add(&w->taken, 1)) < w->stage->lane_count;)
        w->pass->work(
            w->pass->context, i,
            (hsd_lane){.at = order + w->stage->starts[i], .end = order + w->stage->starts[i + 1]});
}

static void run_pass(const hsd_graph *graph, const hsd_pass *pass, bool goes_up)
{
    const size_t count = HSD_COUNT(&graph->stages, hsd_stage);
    for (size_t done = 0; done < count; done++) {
        const hsd_stage *stage =
            &HSD_ITEMS(&graph->stages, hsd_stage)[goes_up ? count - 1 - done : done];
        unsigned workers = hsd_stage_is_wide(stage) ? hsd_graph_split_count(graph) : 1;
        hsd_run_workers(workers < stage->lane_count ? workers : stage->lane_count, work_on_lanes,
                        &(stage_work){graph, pass, stage, 0});
        if (pass->finish_stage)
            pass->finish_stage(pass->context, stage->lane_count);
        if (pass->task)
            hsd_dump_progress(graph->dump, pass->task, done + 1, count);
    }
}

void hsd_graph_pass_down(const hsd_graph *graph, const hsd_pass *pass)
{
    run_pass(graph, pass, false);
}

void hsd_graph_pass_up(const hsd_graph *graph, const hsd_pass *pass)
{
    run_pass(graph, pass, true);
}
