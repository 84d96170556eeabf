/* Collects the heap in thought, as if every claim's remedy had been applied. What does not survive
 * is charged to the finding that its holders lead up to. If another finding points at it too,
 * neither remedy frees it alone. */
#include "libdump/analysis/leaks/hunt.h"
#include "libdump/graph/order.h"
#include "libdump/graph/sweep.h"

#include <stdlib.h>

typedef struct {
    uint64_t words, surviving_words, objects, thunks, entries, entry_words;
} account;

typedef struct {
    hsd_hunt *hunt;
    const hsd_graph *graph;
    uint8_t first_claim; /* objects with lower ones were priced before, and count as gone */
    hsd_sweep sweep;
    uint64_t *seen;    /* those that survive */
    uint64_t *entries; /* the claimed ones that these point at */
    hsd_buffer to_do;
    bool nests;
    account (*accounts)[UINT8_MAX + 1]; /* for each worker, by claim */
} pricing;

static void release_pricing(pricing *p)
{
    hsd_sweep_free(&p->sweep);
    free(p->seen);
    free(p->entries);
    free(p->accounts);
    hsd_buffer_free(&p->to_do);
}

static inline bool is_priced_now(const pricing *p, uint8_t claim)
{
    return claim >= p->first_claim;
}

static void spread_group_claims(void *context, unsigned worker, hsd_run nodes)
{
    const pricing *p = context;
    const hsd_group_index *group_of = p->hunt->fold.group_of;
    const uint8_t *group_claims = p->hunt->group_claims;
    uint8_t *claims = p->hunt->claims;
    (void)worker;
    for (hsd_node node = nodes.first; node < nodes.end; node++) {
        uint8_t claim = group_claims[group_of[node]];
        if (!claim || claims[node])
            continue;
        claims[node] = claim;
        if (p->nests)
            hsd_bit_set(p->entries, node);
    }
}

HSD_HOT void reach(pricing *p, hsd_node node)
{
    uint8_t claim = p->hunt->claims[node];
    if (!claim && !hsd_bit(p->seen, node)) {
        hsd_bit_set(p->seen, node);
        hsd_sweep_add(&p->sweep, node);
    } else if (is_priced_now(p, claim)) {
        hsd_bit_set(p->entries, node);
    }
}

/* A thread that waits for an event is as good as a root, wherever the manager keeps it. */
static void reach_roots(pricing *p)
{
    hsd_hunt *hunt = p->hunt;
    const hsd_graph *graph = p->graph;
    for (size_t i = 0; i < HSD_COUNT(&hunt->spared, hsd_node); i++) {
        hsd_node node = HSD_ITEMS(&hunt->spared, hsd_node)[i];
        if (!p->nests)
            hunt->claims[node] = 0;
        reach(p, node);
    }
    for (size_t i = 0; i < HSD_COUNT(&graph->roots, hsd_root); i++) {
        const hsd_root *root = &HSD_ITEMS(&graph->roots, hsd_root)[i];
        if ((hsd_graph_is_held(graph, (hsd_node)root->id) || root->kind == HSD_ROOT_MISSING) &&
            !(hunt->edge_claims && hunt->edge_claims[hsd_graph_first_edge(graph, graph->top) + i]))
            reach(p, (hsd_node)root->id);
    }
    for (size_t i = 0; i < HSD_COUNT(&graph->stacks, hsd_node); i++) {
        hsd_node thread = graph->holder[HSD_ITEMS(&graph->stacks, hsd_node)[i]];
        if (thread != graph->top && hsd_waits_for_event(hunt->labels, hunt->holders, thread))
            reach(p, thread);
    }
}

static void find_survivors(pricing *p)
{
    const hsd_graph graph = *p->graph;
    const uint8_t *claims = p->hunt->claims, *edge_claims = p->hunt->edge_claims;
    for (hsd_run run; hsd_sweep_next(&p->sweep, &run);) {
        /* Most nodes follow their holder closely, and so join its run without having waited. */
        while (!edge_claims && run.end < graph.top)
            if (hsd_bit(p->sweep.pending, run.end))
                run.end = hsd_sweep_take_run(&p->sweep, run.end);
            else if (hsd_run_holds_next(graph.holder, run) && !claims[run.end] &&
                     !hsd_bit(p->seen, run.end))
                run.end++;
            else
                break;
        hsd_bits_set_run(p->seen, run);
        for (hsd_nodes to = hsd_run_successors(&graph, run); to.at < to.end; to.at++)
            if (*to.at - run.first >= run.end - run.first &&
                (!edge_claims || !edge_claims[to.at - graph.targets]))
                reach(p, *to.at);
    }
}

static bool survives(const pricing *p, hsd_node node)
{
    return node == p->graph->top || hsd_bit(p->seen, node);
}

static void enter_by_claimed_edges(const pricing *p)
{
    hsd_hunt *hunt = p->hunt;
    const hsd_graph *graph = p->graph;
    for (hsd_node node = 0; hunt->edge_claims && node <= graph->top; node++)
        for (uint32_t edge = hsd_graph_first_edge(graph, node);
             edge < hsd_graph_first_edge(graph, node + 1); edge++) {
            hsd_node target = graph->targets[edge];
            if (hunt->edge_claims[edge] && survives(p, node) && !survives(p, target) &&
                graph->holder[target] == node) {
                hunt->claims[target] = hunt->edge_claims[edge];
                hsd_bit_set(p->entries, target);
            }
        }
    hsd_array_free(HSD_TAKE(hunt->edge_claims));
}

/* A container is also charged with what it holds that survives: that is large all the same. */
static void pass_claims_down(void *context, unsigned index, hsd_lane lane)
{
    const pricing *p = context;
    const hsd_node *holder = p->graph->holder;
    const uint64_t *entries = p->entries, *seen = p->seen;
    const uint8_t first = p->first_claim;
    const bool nests = p->nests;
    uint8_t *claims = p->hunt->claims;
    (void)index;
    HSD_EACH_DOWNWARD (node, lane) {
        uint8_t own = claims[node], above = claims[holder[node]];
        bool is_open = own != above && !hsd_bit(entries, node) && (!own || own >= first);
        if (is_open && (!hsd_bit(seen, node) || (nests && above >= first)))
            claims[node] = above;
    }
}

/* Neighbours mostly have one claim, so its sums are kept at hand. */
static void add_up(void *context, unsigned worker, hsd_run nodes)
{
    const pricing *p = context;
    const hsd_graph graph = *p->graph;
    const uint8_t *claims = p->hunt->claims;
    account *accounts = p->accounts[worker], sum = {0};
    uint8_t current = 0;
    for (hsd_node node = nodes.first; node < nodes.end; node++) {
        if (!is_priced_now(p, claims[node]))
            continue;
        if (claims[node] != current) {
            accounts[current] = sum;
            sum = accounts[current = claims[node]];
        }
        const hsd_form *form = hsd_graph_form(&graph, node);
        uint64_t is_entry = hsd_bit(p->entries, node);
        sum.words += form->words;
        sum.surviving_words += form->words * (hsd_bit(p->seen, node) & !is_entry);
        sum.objects += form->words != 0;
        sum.thunks += form->role == HSD_ROLE_THUNK;
        sum.entries += is_entry;
        sum.entry_words += form->words * is_entry;
    }
    accounts[current] = sum;
}

static void charge(pricing *p)
{
    hsd_graph_pass_down(p->graph, &(hsd_pass){.work = pass_claims_down, .context = p});
    hsd_graph_split(p->graph, add_up, p);
    for (size_t claim = p->first_claim; claim <= p->hunt->finding_count; claim++)
        for (unsigned worker = 0; worker < HSD_MOST_SPLITS; worker++) {
            hsd_finding *finding = &p->hunt->findings[claim - 1];
            const account *sum = &p->accounts[worker][claim];
            finding->bytes += sum->words * HSD_WORD_BYTES;
            finding->contested_bytes += sum->surviving_words * HSD_WORD_BYTES;
            finding->objects += sum->objects;
            finding->thunks += sum->thunks;
            finding->entries += sum->entries;
            finding->entry_bytes += sum->entry_words * HSD_WORD_BYTES;
        }
}

/* The bits of `seen` are used again, for what is contested. */
static void contest(pricing *p, hsd_node node, const hsd_finding *rival)
{
    uint8_t claim = p->hunt->claims[node];
    if (!is_priced_now(p, claim) || hsd_bit(p->entries, node) || hsd_bit(p->seen, node))
        return;
    hsd_finding *owner = &p->hunt->findings[claim - 1];
    hsd_bit_set(p->seen, node);
    owner->contested_bytes += hsd_graph_bytes(p->graph, node);
    owner->rival = owner->rival || rival == owner ? owner->rival : rival;
    hsd_buffer_put(&p->to_do, &node, sizeof node);
}

static void find_contested(pricing *p)
{
    const hsd_graph *graph = p->graph;
    const uint8_t *claims = p->hunt->claims;
    for (hsd_node node = 0; node < graph->top; node++) {
        if (!hsd_graph_may_reach_shared(graph, node) || !is_priced_now(p, claims[node]))
            continue;
        const hsd_finding *rival = &p->hunt->findings[claims[node] - 1];
        for (hsd_nodes to = hsd_graph_successors(graph, node); to.at < to.end; to.at++)
            if (hsd_graph_is_shared(graph, *to.at) && claims[*to.at] != claims[node])
                contest(p, *to.at, rival);
        while (p->to_do.size) {
            p->to_do.size -= sizeof node;
            hsd_node next = HSD_ITEMS(&p->to_do, hsd_node)[HSD_COUNT(&p->to_do, hsd_node)];
            for (hsd_nodes to = hsd_graph_successors(graph, next); to.at < to.end; to.at++)
                contest(p, *to.at, rival);
        }
    }
}

/* A finding whose bytes are mostly contested stands, and says so: both remedies together free them.
 */
static bool drop_the_small(hsd_hunt *hunt, size_t first)
{
    bool has_lost_claims = false;
    for (hsd_finding *f = hunt->findings + first; f < hunt->findings + hunt->finding_count; f++) {
        f->is_dropped = (f->kind->confirm && !f->kind->confirm(hunt, f)) ||
                        f->bytes < hunt->least_bytes + f->kept_bytes;
        has_lost_claims |= f->is_dropped && f->objects;
    }
    return has_lost_claims;
}

static hsd_status price_claims(hsd_hunt *hunt, size_t first, bool nest, hsd_error *err)
{
    HSD_SCOPED(release_pricing)
    pricing p = {.hunt = hunt,
                 .graph = hunt->graph,
                 .first_claim = (uint8_t)(first + 1),
                 .seen = hsd_graph_bits(hunt->graph),
                 .entries = hsd_graph_bits(hunt->graph),
                 .nests = nest,
                 .accounts = calloc(HSD_MOST_SPLITS, sizeof *p.accounts)};
    if (!hsd_sweep_start(&p.sweep, hunt->graph) || !p.seen || !p.entries || !p.accounts ||
        hunt->failed)
        return hsd_fail_memory(err);
    hsd_graph_split(hunt->graph, spread_group_claims, &p);
    memset(hunt->group_claims, 0, hsd_group_count(&hunt->fold));
    reach_roots(&p);
    find_survivors(&p);
    enter_by_claimed_edges(&p);
    charge(&p);
    if (hunt->finding_count - first > 1)
        find_contested(&p);
    return p.to_do.failed ? hsd_fail_memory(err) : HSD_OK;
}

hsd_status hsd_hunt_price(hsd_hunt *hunt, size_t first, bool nest, hsd_error *err)
{
    bool has_claims = false;
    for (size_t i = first; i < hunt->finding_count; i++)
        has_claims |= !hunt->findings[i].kind->measure;
    if (has_claims)
        HSD_TRY(price_claims(hunt, first, nest, err));
    if (drop_the_small(hunt, first))
        for (hsd_node node = 0; node < hunt->graph->top; node++)
            if (hunt->claims[node] && hunt->findings[hunt->claims[node] - 1].is_dropped)
                hunt->claims[node] = 0;
    return HSD_OK;
}
