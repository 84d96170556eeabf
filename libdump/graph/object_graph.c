/* Reaches every object from the roots: the true ones first, then those of last resort, and then
 * whatever is left. */
#include "libdump/graph/object_graph.h"

#include "libdump/dump/scan.h"
#include "libdump/graph/holder_search.h"

#include <stdatomic.h>
#include <stdlib.h>

void *hsd_node_array(const hsd_graph *graph, size_t entry_bytes)
{
    return hsd_array_new(graph->dump, ((size_t)graph->top + 2) * entry_bytes);
}

void *hsd_shared_array(const hsd_graph *graph, size_t entry_bytes)
{
    return hsd_array_new(graph->dump, (graph->shared.count + 1) * entry_bytes);
}

uint64_t *hsd_graph_bits(const hsd_graph *graph)
{
    return calloc(hsd_graph_bits_bytes(graph), 1);
}

unsigned hsd_graph_split_count(const hsd_graph *graph)
{
    enum { LEAST_NODES = 1 << 14 };
    unsigned most = graph->top / LEAST_NODES, count = graph->dump->options.threads;
    most = most < HSD_MOST_SPLITS ? most : HSD_MOST_SPLITS;
    count = count < most ? count : most;
    return count ? count : 1;
}

typedef struct {
    const hsd_graph *graph;
    void (*work)(void *, unsigned, hsd_run);
    void *context;
} split;

static void work_on_part(void *context, unsigned worker)
{
    const split *s = context;
    hsd_node top = s->graph->top, share = (top / hsd_graph_split_count(s->graph) | 63) + 1;
    hsd_node first = worker * share;
    s->work(s->context, worker, (hsd_run){first, top - first > share ? first + share : top});
}

void hsd_graph_split(const hsd_graph *graph, void (*work)(void *, unsigned, hsd_run), void *context)
{
    hsd_run_workers(hsd_graph_split_count(graph), work_on_part, &(split){graph, work, context});
}

typedef struct {
    const hsd_graph *graph;
    const bool *is_wanted;
    uint64_t *bits;
} form_choice;

static void choose_forms(void *context, unsigned worker, hsd_run nodes)
{
    const form_choice *choice = context;
    (void)worker;
    for (size_t word = nodes.first / 64; word * 64 < nodes.end; word++) {
        uint32_t forms[HSD_NARROW_BLOCK];
        uint64_t bits = 0;
        hsd_narrow_load_block(&choice->graph->form_of, word, forms);
        for (size_t i = nodes.end - word * 64 < 64 ? nodes.end % 64 : 64; i-- > 0;)
            bits = bits * 2 + choice->is_wanted[forms[i]];
        choice->bits[word] |= bits;
    }
}

void hsd_graph_choose_forms(const hsd_graph *graph, const bool *is_wanted, uint64_t *bits)
{
    _Static_assert(HSD_NARROW_BLOCK == 64, "a block must make one word of bits");
    hsd_graph_split(graph, choose_forms, &(form_choice){graph, is_wanted, bits});
}

uint64_t *hsd_graph_objects_where(const hsd_graph *graph,
                                  bool (*is_wanted)(const void *, const hsd_form *),
                                  const void *context)
{
    size_t count = HSD_COUNT(&graph->forms, hsd_form);
    HSD_SCOPED_FREE bool *verdicts = calloc(count + 1, sizeof *verdicts);
    uint64_t *bits = verdicts ? hsd_graph_bits(graph) : NULL;
    bool wants_any = false;
    for (size_t i = 0; bits && i < count; i++)
        wants_any |= verdicts[i] = is_wanted(context, &HSD_ITEMS(&graph->forms, hsd_form)[i]);
    if (wants_any)
        hsd_graph_choose_forms(graph, verdicts, bits);
    return bits;
}

static void add_root(hsd_holder_search *search, hsd_root root)
{
    if (hsd_bit(search->ordering.seen, root.id))
        return;
    hsd_buffer_put(&search->graph->roots, &root, sizeof root);
    hsd_holder_search_add_root(search, (hsd_node)root.id);
}

static void reach_from_listed(hsd_holder_search *search, const hsd_buffer *listed,
                              bool true_roots_only)
{
    for (size_t i = 0; i < HSD_COUNT(listed, hsd_root); i++) {
        hsd_root root = HSD_ITEMS(listed, hsd_root)[i];
        if (!true_roots_only || root.kind < HSD_ROOT_THREAD_LIST ||
            hsd_bit(search->graph->held, root.id))
            add_root(search, root);
    }
    hsd_holder_search_spread(search);
}

/* Objects that nothing points at make the best roots. What is left after them is in cycles. */
static void reach_strays(hsd_holder_search *search)
{
    const hsd_graph *graph = search->graph;
    for (int cycles = 0; cycles < 2; cycles++)
        for (hsd_node node = 0; node < graph->top; node++)
            if (search->ordering.seen[node / 64] == UINT64_MAX) {
                node |= 63;
            } else if (!hsd_bit(search->ordering.seen, node) &&
                       !hsd_graph_is_constant(graph, node) &&
                       (cycles || !hsd_bit(search->referred, node))) {
                add_root(search, (hsd_root){.id = node, .kind = HSD_ROOT_MISSING});
                hsd_holder_search_spread(search);
            }
}

/* Garbage that points at a live object must not share in holding it. */
static void cancel_edges_of_garbage(hsd_graph *graph)
{
    for (hsd_node node = 0; node < graph->top; node++)
        if (graph->held[node / 64] == UINT64_MAX)
            node |= 63;
        else if (!hsd_graph_is_held(graph, node))
            for (uint32_t edge = hsd_graph_first_edge(graph, node);
                 edge < hsd_graph_first_edge(graph, node + 1); edge++)
                if (hsd_graph_is_held(graph, graph->targets[edge]))
                    graph->targets[edge] = node;
}

static int compare_roots(const void *left, const void *right)
{
    const hsd_root *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static bool link_top(hsd_graph *graph)
{
    size_t count = HSD_COUNT(&graph->roots, hsd_root),
           first = hsd_graph_first_edge(graph, graph->top);
    size_t end = first + count + graph->indirections.count;
    hsd_node *targets =
        end < UINT32_MAX && !graph->roots.failed
            ? hsd_array_grow(graph->dump, graph->targets, (end + HSD_FEW_EDGES) * sizeof *targets)
            : NULL;
    if (!targets)
        return false;
    graph->targets = targets;
    if (count)
        qsort(graph->roots.data, count, sizeof(hsd_root), compare_roots);
    for (size_t i = 0; i < count; i++)
        targets[first++] = (hsd_node)HSD_ITEMS(&graph->roots, hsd_root)[i].id;
    HSD_EACH_BIT (node, graph->indirections.bits, graph->top)
        targets[first++] = node;
    hsd_narrow_store(&graph->first_edge, (size_t)graph->top + 1, &(uint32_t){(uint32_t)end}, 1);
    return !graph->first_edge.wide.failed;
}

hsd_status hsd_graph_connect(hsd_graph *graph, hsd_error *err)
{
    HSD_SCOPED(hsd_buffer_free) hsd_buffer listed = graph->roots;
    HSD_SCOPED(hsd_holder_search_free) hsd_holder_search search = {0};
    graph->roots = (hsd_buffer){0};
    if (!hsd_holder_search_start(&search, graph))
        return hsd_fail_memory(err);
    reach_from_listed(&search, &listed, true);
    memcpy(graph->held, search.ordering.seen, hsd_graph_bits_bytes(graph));
    HSD_EACH_BIT (node, graph->indirections.bits, graph->top)
        hsd_holder_search_add_root(&search, node);
    reach_from_listed(&search, &listed, false);
    reach_strays(&search);
    cancel_edges_of_garbage(graph);
    for (size_t word = 0; word <= graph->top / 64; word++)
        graph->leads[word] &= ~graph->shared.bits[word];
    hsd_id_set_seal(&graph->shared);
    hsd_dump_progress(graph->dump, "following pointers", graph->top + 1, graph->top + 1);
    return !search.failed && !search.ordering.failed && link_top(graph) ? HSD_OK
                                                                        : hsd_fail_memory(err);
}

void hsd_graph_free(hsd_graph *graph)
{
    hsd_narrow_free(&graph->form_of);
    hsd_narrow_free(&graph->first_edge);
    hsd_array_free(graph->targets);
    hsd_array_free(graph->order);
    hsd_buffer_free(&graph->stages);
    free(graph->lane_heads);
    hsd_array_free(graph->holder);
    free(graph->leads);
    hsd_id_set_free(&graph->shared);
    free(graph->held);
    hsd_id_set_free(&graph->indirections);
    free(graph->values);
    hsd_buffer_free(&graph->slots);
    hsd_buffer_free(&graph->weaks);
    hsd_buffer_free(&graph->stacks);
    free(graph->constants);
    hsd_buffer_free(&graph->forms);
    hsd_buffer_free(&graph->roots);
}

static void release_graph(void *value)
{
    hsd_graph_free(value);
    free(value);
}

static void transfer_set(hsd_transfer *t, hsd_id_set *set)
{
    HSD_TRANSFER(t, set->words);
    HSD_TRANSFER(t, set->count);
    hsd_transfer_allocation(t, &set->bits, 2 * set->words * sizeof *set->bits);
    set->before = set->bits ? set->bits + set->words : NULL;
}

static void transfer_graph(hsd_transfer *t, void *value)
{
    hsd_graph *g = value;
    size_t edges = g->targets ? hsd_graph_first_edge(g, g->top + 1) : 0;
    HSD_TRANSFER(t, edges);
    HSD_TRANSFER(t, g->top);
    HSD_TRANSFER(t, g->static_count);
    HSD_TRANSFER(t, g->total_bytes);
    HSD_TRANSFER(t, g->order_length);
    hsd_buffer *buffers[] = {&g->forms, &g->slots, &g->stacks, &g->weaks, &g->roots, &g->stages};
    for (size_t i = 0; i < HSD_LENGTH(buffers); i++)
        hsd_transfer_buffer(t, buffers[i]);
    uint64_t **bits[] = {&g->leads, &g->held, &g->constants, &g->lane_heads};
    for (size_t i = 0; i < HSD_LENGTH(bits); i++)
        hsd_transfer_allocation(t, bits[i], hsd_graph_bits_bytes(g));
    transfer_set(t, &g->shared);
    transfer_set(t, &g->indirections);
    hsd_transfer_allocation(t, &g->values, g->indirections.count * sizeof *g->values);
    hsd_narrow_transfer(t, &g->form_of);
    hsd_narrow_transfer(t, &g->first_edge);
    hsd_transfer_array(t, &g->targets, (edges + HSD_FEW_EDGES) * sizeof *g->targets);
    hsd_transfer_array(t, &g->order, (g->order_length + 1) * sizeof *g->order);
    hsd_transfer_array(t, &g->holder, ((size_t)g->top + 2) * sizeof *g->holder);
}

static hsd_status build_graph(hsd_dump *dump, void *graph, hsd_error *err)
{
    enum { SLOW_OBJECTS = 5000000 };
    static atomic_flag has_hinted = ATOMIC_FLAG_INIT;
    /* Again, since the index may have turned out to be damaged. */
    HSD_TRY(hsd_dump_check_memory_limit(dump, HSD_GRAPH_BYTES_PER_OBJECT, err));
    if (dump->stored_objects >= SLOW_OBJECTS && hsd_index_path(dump) &&
        access(hsd_index_path(dump), F_OK) != 0 && !hsd_dump_has_index(dump) &&
        !atomic_flag_test_and_set(&has_hinted))
        hsd_dump_warn(dump, "after `hsdump index`, further questions are answered at once");
    HSD_TRY(hsd_dump_blame(dump, hsd_graph_load(dump, err, graph), err));
    HSD_TRY(hsd_dump_check_memory(dump, hsd_graph_array_bytes(graph), 0, err));
    return hsd_dump_blame(dump, hsd_graph_connect(graph, err), err);
}

static hsd_status make_graph(hsd_dump *dump, void *graph, hsd_error *err)
{
    ((hsd_graph *)graph)->dump = dump;
    HSD_TRY(hsd_dump_check_memory_limit(dump, HSD_GRAPH_BYTES_PER_OBJECT, err));
    return hsd_index_obtain(dump, HSD_INDEX_GRAPH, transfer_graph, build_graph, graph, err);
}

hsd_status hsd_dump_graph(hsd_dump *dump, hsd_error *err, const hsd_graph **out)
{
    return hsd_dump_derive(dump, sizeof **out, make_graph, release_graph, err, (void **)out);
}

const hsd_root *hsd_graph_root(const hsd_graph *graph, hsd_node node)
{
    if (graph->roots.size == 0)
        return NULL;
    return bsearch(&(hsd_root){.id = node}, graph->roots.data, HSD_COUNT(&graph->roots, hsd_root),
                   sizeof(hsd_root), compare_roots);
}

hsd_node hsd_graph_slot_target(const hsd_graph *graph, hsd_node object, uint32_t slot)
{
    const hsd_node *targets = hsd_graph_successors(graph, object).at;
    for (size_t edge = 0; edge < hsd_graph_form(graph, object)->slot_count; edge++)
        if (hsd_graph_edge_slot(graph, object, edge) == slot && targets[edge] != object)
            return targets[edge];
    return HSD_NO_NODE;
}

hsd_node hsd_graph_variable_value(const hsd_graph *graph, hsd_node variable)
{
    enum { MVAR_VALUE_SLOT = 2 }; /* after the two ends of its queue of waiters */
    hsd_closure_type type = hsd_graph_type(graph, variable);
    bool is_mvar = type == HSD_TYPE_MVAR_CLEAN || type == HSD_TYPE_MVAR_DIRTY;
    return hsd_graph_slot_target(graph, variable, is_mvar ? MVAR_VALUE_SLOT : 0);
}
