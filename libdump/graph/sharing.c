#include "libdump/graph/sharing.h"

#include "libdump/graph/edge_batch.h"

typedef struct {
    hsd_graph *graph;
    /* Bits. Each worker has its own, about the edges of its nodes. */
    uint64_t *referred[HSD_MOST_SPLITS], *shared[HSD_MOST_SPLITS];
} finder;

/* Workers may race to give a shared node its holder, which is chosen again later. */
static void note_referrers(void *context, unsigned worker, hsd_run nodes)
{
    const finder *f = context;
    uint64_t *referred = f->referred[worker], *shared = f->shared[worker];
    hsd_node *holder = f->graph->holder;
    for (hsd_edge_batch batch = {.next = nodes.first};
         hsd_batch_from_ids(f->graph, nodes.end, &batch);)
        for (size_t i = 0, count = batch.count; i < count; i++) {
            const hsd_node target = batch.targets[i], source = batch.sources[i];
            if (target == source)
                continue;
            if (hsd_bit(referred, target)) {
                hsd_bit_set(shared, target);
            } else {
                hsd_bit_set(referred, target);
                __atomic_store_n(&holder[target], source, __ATOMIC_RELAXED);
            }
        }
}

typedef struct {
    const hsd_graph *graph;
    const uint64_t *targets;
    uint64_t *sources;
} source_marking;

static void mark_sources(void *context, unsigned worker, hsd_run nodes)
{
    const source_marking m = *(const source_marking *)context;
    hsd_edge_batch batch = {0};
    (void)worker;
    for (hsd_run block = {nodes.first, 0}; block.first < nodes.end; block.first = block.end) {
        uint64_t found = 0;
        block.end = nodes.end - block.first > 64 ? block.first + 64 : nodes.end;
        hsd_nodes to = hsd_run_successors(m.graph, block);
        while (to.at < to.end && !hsd_bit(m.targets, *to.at))
            to.at++;
        for (batch.next = block.first;
             to.at < to.end && hsd_batch_from_ids(m.graph, block.end, &batch);)
            for (size_t i = 0; i < batch.count; i++)
                found |= (uint64_t)hsd_bit(m.targets, batch.targets[i]) << batch.sources[i] % 64;
        if (found)
            m.sources[block.first / 64] |= found;
    }
}

void hsd_mark_sources(const hsd_graph *graph, const uint64_t *targets, uint64_t *sources)
{
    hsd_graph_split(graph, mark_sources, &(source_marking){graph, targets, sources});
}

typedef struct {
    const hsd_graph *graph;
    const uint64_t *referred;
    uint64_t *left_over[HSD_MOST_SPLITS]; /* bits: holders that each worker could not mark */
} lead_marking;

/* From the highest id down, since a holder is mostly a little earlier, and is then still to come.
 */
static void mark_earlier_holders(void *context, unsigned worker, hsd_run nodes)
{
    const lead_marking *m = context;
    const hsd_node *holder = m->graph->holder;
    uint64_t *leads = m->graph->leads, *left_over = m->left_over[worker];
    for (size_t word = ((size_t)nodes.end + 63) / 64; word-- > nodes.first / 64;) {
        uint64_t waiting = m->referred[word] & ~m->graph->shared.bits[word], marked = leads[word];
        /* A round takes all that are marked, since one at a time each would wait for the last. */
        for (uint64_t round; (round = marked & waiting); waiting &= ~round)
            for (uint64_t left = round; left; left &= left - 1) {
                const hsd_node node = holder[word * 64 + (size_t)__builtin_ctzll(left)];
                hsd_bit_set(node >= nodes.first && node / 64 <= word ? leads : left_over, node);
                marked |= (uint64_t)(node / 64 == word) << node % 64;
            }
    }
}

static void mark_way_up(const lead_marking *m, hsd_node node)
{
    for (; !hsd_bit(m->graph->leads, node); node = m->graph->holder[node]) {
        hsd_bit_set(m->graph->leads, node);
        if (!hsd_bit(m->referred, node) || hsd_graph_is_shared(m->graph, node))
            break;
    }
}

/* False when out of memory. */
static bool mark_leads(const hsd_graph *graph, const uint64_t *referred)
{
    lead_marking m = {.graph = graph, .referred = referred};
    const unsigned workers = hsd_graph_split_count(graph);
    bool ok = true;
    for (unsigned i = 0; i < workers; i++)
        ok = ok && (m.left_over[i] = hsd_graph_bits(graph));
    if (ok) {
        hsd_mark_sources(graph, graph->shared.bits, graph->leads);
        hsd_graph_split(graph, mark_earlier_holders, &m);
    }
    for (unsigned i = 0; i < workers; i++) {
        if (ok)
            HSD_EACH_BIT (node, m.left_over[i], graph->top)
                mark_way_up(&m, node);
        free(m.left_over[i]);
    }
    return ok;
}

bool hsd_find_sharing(hsd_graph *graph, uint64_t *referred)
{
    graph->holder = hsd_node_array(graph, sizeof *graph->holder);
    graph->leads = hsd_graph_bits(graph);
    bool ok = graph->holder && graph->leads && hsd_id_set_init(&graph->shared, graph->top);
    finder f = {graph, {referred}, {graph->shared.bits}};
    unsigned workers = hsd_graph_split_count(graph);
    for (unsigned i = 1; i < workers; i++)
        ok = ok && (f.referred[i] = hsd_graph_bits(graph)) && (f.shared[i] = hsd_graph_bits(graph));
    if (ok)
        hsd_graph_split(graph, note_referrers, &f);
    for (unsigned i = 1; i < workers; i++) {
        for (size_t word = 0; ok && word <= graph->top / 64; word++) {
            f.shared[0][word] |= f.shared[i][word] | (referred[word] & f.referred[i][word]);
            referred[word] |= f.referred[i][word];
        }
        free(f.referred[i]);
        free(f.shared[i]);
    }
    return ok && mark_leads(graph, referred);
}
