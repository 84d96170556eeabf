#include "libdump/graph/holder_search.h"

#include "libdump/graph/sharing.h"

#include <stdlib.h>

/* Between UNDER_A_CAF and the others lie the ranks of records, three for each abundance: a field of
 * such a record, then such a record in a container that code holds, then one that code holds. */
enum {
    AT_ONCE,
    UNDER_A_CAF,
    VARIABLE_FROM_CODE = 3 * (HSD_MOST_ABUNDANCE + 1),
    DATA_UNDER_CODE,
    CODE,
    INSIDE_A_REGION,
};

/* The best offer of a node that has its holder, and the own rank of what has none. */
enum { CLAIMED = 1 + AT_ONCE, PASSES_ON = UINT8_MAX };

enum { VISITS_BETWEEN_REPORTS = 1 << 20 };

/* Boxes, variables and containers pass on the rank of what holds them. */
static uint8_t own_rank(const hsd_form *form)
{
    if (form->role == HSD_ROLE_RECORD)
        return (uint8_t)(3 * form->abundance);
    return form->role == HSD_ROLE_RUNTIME || form->role >= HSD_ROLE_THUNK ? CODE : PASSES_ON;
}

/* Until it is visited, a node is queued with the rank of its holder. */
static void reach(hsd_holder_search *search, hsd_node node, hsd_node holder, unsigned rank)
{
    if (hsd_graph_is_shared(search->graph, node))
        search->best_offers[node] = CLAIMED;
    search->graph->holder[node] = holder;
    search->edge_ranks[search->queue_length] = (uint8_t)rank;
    search->queue[search->queue_length++] = node;
}

bool hsd_holder_search_start(hsd_holder_search *search, hsd_graph *graph)
{
    const size_t form_count = HSD_COUNT(&graph->forms, hsd_form);
    *search = (hsd_holder_search){.graph = graph,
                                  .referred = hsd_graph_bits(graph),
                                  .queue = hsd_node_array(graph, sizeof *search->queue),
                                  .own_ranks = calloc(form_count + 1, 1),
                                  .edge_ranks = hsd_node_array(graph, 1),
                                  .best_offers = hsd_node_array(graph, 1)};
    if (!search->referred || !search->queue || !search->own_ranks || !search->edge_ranks ||
        !search->best_offers || !hsd_ordering_start(&search->ordering, graph) ||
        !hsd_find_sharing(graph, search->referred))
        return false;
    for (size_t i = 0; i < form_count; i++)
        search->own_ranks[i] = own_rank(&HSD_ITEMS(&graph->forms, hsd_form)[i]);
    HSD_EACH_BIT (node, graph->constants, graph->static_count)
        graph->holder[node] = graph->top;
    graph->holder[graph->top] = graph->top;
    hsd_id_set_add(&graph->shared, graph->top);
    hsd_bit_set(search->ordering.seen, graph->top);
    return true;
}

void hsd_holder_search_free(hsd_holder_search *search)
{
    hsd_ordering_free(&search->ordering);
    free(search->referred);
    free(search->own_ranks);
    hsd_array_free(search->queue);
    hsd_array_free(search->edge_ranks);
    hsd_array_free(search->best_offers);
    for (size_t rank = 0; rank < HSD_HOLDER_RANKS; rank++)
        hsd_buffer_free(&search->waiting[rank]);
}

void hsd_holder_search_add_root(hsd_holder_search *search, hsd_node root)
{
    hsd_graph *graph = search->graph;
    if (hsd_bit(search->referred, root) && !hsd_graph_is_shared(graph, root)) {
        hsd_id_set_add(&graph->shared, root);
        for (hsd_node at = graph->holder[root];
             at != graph->top && !hsd_graph_is_shared(graph, at) && !hsd_bit(graph->leads, at);
             at = hsd_bit(search->referred, at) ? graph->holder[at] : graph->top)
            hsd_bit_set(graph->leads, at);
    }
    reach(search, root, search->graph->top, CODE);
    hsd_ordering_add_root(&search->ordering, root);
}

static unsigned rank_of_offer(const hsd_graph *graph, unsigned edge_rank, hsd_node holder,
                              hsd_node target)
{
    const hsd_form *form = hsd_graph_form(graph, target);
    if (target < graph->static_count)
        return AT_ONCE;
    /* All that is in a compact region holds it. The value that it was made of comes first in it. */
    if (form->role == HSD_ROLE_RUNTIME && graph->dump->regions.size &&
        hsd_graph_type(graph, target) == HSD_TYPE_COMPACT_NFDATA)
        return holder == target + 1 ? AT_ONCE : INSIDE_A_REGION;
    if (edge_rank < DATA_UNDER_CODE)
        return edge_rank;
    if (form->role == HSD_ROLE_RECORD)
        return 3 * form->abundance + 1 + (edge_rank == CODE);
    bool is_wrapper = form->role == HSD_ROLE_VARIABLE || form->role == HSD_ROLE_BOX;
    return is_wrapper ? VARIABLE_FROM_CODE : edge_rank;
}

static void offer(hsd_holder_search *search, hsd_node target, hsd_node holder, unsigned edge_rank)
{
    unsigned rank = rank_of_offer(search->graph, edge_rank, holder, target);
    uint8_t *best = &search->best_offers[target];
    if (rank == AT_ONCE) {
        reach(search, target, holder, edge_rank);
    } else if (*best == 0 || rank + 1 < *best) {
        *best = (uint8_t)(rank + 1);
        search->graph->holder[target] = holder;
        search->ranks_waiting |= (uint64_t)1 << rank;
        hsd_buffer_put(&search->waiting[rank], &target, sizeof target);
        search->failed |= search->waiting[rank].failed;
    }
}

/* False if none is left. A rank's offers are taken together, which keeps the search broad. */
static bool take_best_offers(hsd_holder_search *search)
{
    if (!search->ranks_waiting || search->failed)
        return false;
    unsigned rank = (unsigned)__builtin_ctzll(search->ranks_waiting);
    hsd_buffer *waiting = &search->waiting[rank];
    /* Of what code borrows, one may lead to the next, so those go singly. */
    bool is_borrowed = rank % 3 || rank >= VARIABLE_FROM_CODE;
    do {
        hsd_node node = HSD_ITEMS(waiting, hsd_node)[search->taken[rank]++];
        if (search->best_offers[node] != CLAIMED)
            reach(search, node, search->graph->holder[node], rank);
    } while (!is_borrowed && search->taken[rank] < HSD_COUNT(waiting, hsd_node));
    if (search->taken[rank] == HSD_COUNT(waiting, hsd_node)) {
        search->taken[rank] = waiting->size = 0;
        search->ranks_waiting &= ~((uint64_t)1 << rank);
    }
    return true;
}

/* Turns the ranks of their holders into those of their edges. */
static void rank_edges(const hsd_holder_search *search, size_t first, size_t end)
{
    enum { AHEAD = 64 };
    const hsd_graph graph = *search->graph;
    const hsd_node *queue = search->queue;
    const uint8_t *own_ranks = search->own_ranks;
    uint8_t *ranks = search->edge_ranks;
    for (size_t i = first, length = search->queue_length; i < end; i++) {
        if (i + AHEAD < length) {
            __builtin_prefetch(&graph.form_of.blocks[queue[i + AHEAD] / HSD_NARROW_BLOCK]);
            __builtin_prefetch(&graph.form_of.offsets[queue[i + AHEAD]]);
        }
        uint8_t own = own_ranks[hsd_graph_form_index(&graph, queue[i])];
        uint8_t passed = ranks[i] < DATA_UNDER_CODE ? ranks[i] : DATA_UNDER_CODE;
        own = own == PASSES_ON ? passed : own;
        ranks[i] = queue[i] < graph.static_count ? UNDER_A_CAF : own;
    }
}

static void follow_edges(hsd_holder_search *search)
{
    const hsd_edge_batch *batch = &search->batch;
    const uint64_t *shared = search->graph->shared.bits, *leads = search->graph->leads;
    const uint8_t *best_offers = search->best_offers;
    /* Below this, an offer has the rank of its edge. */
    const unsigned plain_ranks = search->graph->dump->regions.size ? 0 : DATA_UNDER_CODE;
    hsd_node *queue = search->queue;
    uint8_t *ranks = search->edge_ranks;
    size_t length = search->queue_length;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        const hsd_node target = batch->targets[i], source = queue[batch->sources[i]];
        const unsigned rank = ranks[batch->sources[i]];
        if (!hsd_bit(shared, target)) {
            queue[length] = target;
            ranks[length] = (uint8_t)rank;
            length += hsd_bit(leads, target) & (target != source);
        } else if (best_offers[target] != CLAIMED &&
                   (rank >= plain_ranks || rank < (uint8_t)(best_offers[target] - 1))) {
            search->queue_length = length;
            offer(search, target, source, rank);
            length = search->queue_length;
        }
    }
    search->queue_length = length;
}

static void make_offers(hsd_holder_search *search)
{
    hsd_edge_batch *batch = &search->batch;
    for (size_t ranked = 0;
         hsd_batch_from_list(search->graph, search->queue, search->queue_length, batch);) {
        size_t end = batch->next + (batch->edges_done > 0);
        if (search->visits % VISITS_BETWEEN_REPORTS + (end - ranked) >= VISITS_BETWEEN_REPORTS)
            hsd_dump_progress(search->graph->dump, "following pointers", search->visits,
                              search->graph->top + 1);
        search->visits += end - ranked;
        rank_edges(search, ranked, end);
        ranked = end;
        follow_edges(search);
        if (hsd_queue_has_long_past(batch->next, search->queue_length)) {
            search->queue_length -= batch->next;
            memcpy(search->queue, search->queue + batch->next,
                   search->queue_length * sizeof *search->queue);
            memcpy(search->edge_ranks, search->edge_ranks + batch->next, search->queue_length);
            ranked -= batch->next;
            batch->next = 0;
        }
    }
    batch->next = search->queue_length = 0;
}

void hsd_holder_search_spread(hsd_holder_search *search)
{
    do
        make_offers(search);
    while (take_best_offers(search));
    hsd_ordering_extend(&search->ordering);
}
