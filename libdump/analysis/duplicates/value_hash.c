/* One scan hashes what each object holds itself. A pass up the tree of holders adds what it points
 * to, and leaves those above shared values to a depth-first walk. */
#include "libdump/analysis/duplicates/value_hash.h"

#include "libdump/dump/scan.h"
#include "libdump/graph/order.h"

/* The bit that a hash has once all that its object points to is in it. */
enum { FINISHED = 1 };

/* Of one object, which may span chunks. */
typedef struct {
    uint64_t hash, bytes_left;
} running_hash;

typedef struct {
    const hsd_graph *graph;
    hsd_value_hashes *values;
    uint8_t *tail_edges; /* for each form: 1 + the edge to a list cell's tail, or 0 */
    running_hash spanning;
} hasher;

/* Odd multipliers and shifts lose nothing, so two runs that differ in one word never collide. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93u;
    return hash ^ hash >> 29;
}

/* What follows an array's last byte in its last word is left over from earlier objects. */
static uint64_t hash_bytes(const hasher *state, uint64_t *bytes_left, uint64_t hash,
                           const uint64_t *words, uint64_t first, uint64_t count)
{
    const hsd_layout *layout = &state->graph->dump->layout;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t offset = (first + i) * HSD_WORD_BYTES;
        if (offset == layout->bytes_size) {
            hash = mix(hash, *bytes_left = words[i]);
        } else if (offset >= layout->bytes_payload) {
            size_t width = *bytes_left < HSD_WORD_BYTES ? *bytes_left : HSD_WORD_BYTES;
            hash = mix(hash, hsd_field(&words[i], 0, width));
            *bytes_left -= width;
        }
    }
    return hash;
}

/* The graph has no edges to constants, so static targets are hashed here, in their places. */
HSD_HOT uint64_t hash_fields(const hasher *state, uint64_t hash, const hsd_chunk *chunk,
                             const hsd_fragment *fragment)
{
    const hsd_graph *graph = state->graph;
    for (size_t at = fragment->first_word; at < fragment->first_word + fragment->word_count; at++) {
        if (chunk->classes[at] == HSD_WORD_REFERENCE) {
            hsd_id target = hsd_reference_id(chunk->words[at]);
            if (graph->indirections.count && target < graph->top)
                target = hsd_graph_value_of(graph, (hsd_node)target);
            hash = mix(hash, target < graph->static_count ? target : HSD_UNKNOWN);
        } else if (chunk->classes[at] == HSD_WORD_DATA || chunk->classes[at] == HSD_WORD_BROKEN) {
            hash = mix(hash, chunk->words[at]);
        }
    }
    return hash;
}

HSD_HOT void hash_fragment(const hasher *state, const hsd_chunk *chunk, size_t index,
                           running_hash *so_far)
{
    const hsd_fragment *fragment = &chunk->fragments[index];
    const uint64_t first = index == 0 ? chunk->lead_offset : 0;
    if (!hsd_bit(state->values->is_value, chunk->first_id + index))
        return;
    uint64_t start = first ? so_far->hash : mix(1, fragment->shape);
    so_far->hash =
        hsd_dump_info(state->graph->dump, fragment->shape)->table.type == HSD_TYPE_ARR_WORDS
            ? hash_bytes(state, &so_far->bytes_left, start, chunk->words + fragment->first_word,
                         first, fragment->word_count)
            : hash_fields(state, start, chunk, fragment);
    state->values->hashes[chunk->first_id + index] = so_far->hash & ~(uint64_t)FINISHED;
}

static hsd_status hash_inner_objects(void *context, unsigned worker, size_t chunk_index,
                                     const hsd_chunk *chunk, hsd_error *err)
{
    (void)worker, (void)chunk_index, (void)err;
    for (size_t i = 1; i + 1 < chunk->fragment_count; i++)
        hash_fragment(context, chunk, i, &(running_hash){0});
    return HSD_OK;
}

/* These may lie partly in other chunks, and so are done in order. */
static hsd_status hash_outer_objects(void *context, unsigned worker, size_t chunk_index,
                                     const hsd_chunk *chunk, hsd_error *err)
{
    hasher *state = context;
    (void)worker, (void)chunk_index, (void)err;
    hash_fragment(state, chunk, 0, &state->spanning);
    if (chunk->fragment_count > 1)
        hash_fragment(state, chunk, chunk->fragment_count - 1, &state->spanning);
    return HSD_OK;
}

static bool is_value(const void *dump, const hsd_form *form)
{
    hsd_closure_type type = hsd_dump_info(dump, form->shape)->table.type;
    return form->words && (type == HSD_TYPE_ARR_WORDS || hsd_type_is_constructor(type));
}

/* A value that is not finished is on a cycle, and stands for itself like any other object. */
HSD_HOT void finish(uint64_t *hashes, hsd_node node, hsd_nodes next)
{
    uint64_t hash = hashes[node];
    for (; next.at < next.end; next.at++)
        hash = mix(hash, hashes[*next.at] & FINISHED ? hashes[*next.at] : mix(2, *next.at));
    hashes[node] = hash | FINISHED;
}

static bool is_shared_leaf(const hsd_graph *graph, hsd_node node)
{
    hsd_nodes next = hsd_graph_successors(graph, node);
    return next.at == next.end && hsd_graph_is_shared(graph, node);
}

/* Another lane may be at work on a shared value, unless that is a leaf: those are done first. */
static bool has_finished_parts(const hasher *state, hsd_nodes next)
{
    for (; next.at < next.end; next.at++)
        if (hsd_bit(state->values->is_value, *next.at) &&
            (hsd_graph_is_shared(state->graph, *next.at)
                 ? !is_shared_leaf(state->graph, *next.at)
                 : !(state->values->hashes[*next.at] & FINISHED)))
            return false;
    return true;
}

static void hash_lane(void *context, unsigned index, hsd_lane lane)
{
    const hasher *state = context;
    const hsd_graph graph = *state->graph;
    const hsd_value_hashes values = *state->values;
    size_t tails_word = 0;
    uint64_t tails = 0;
    (void)index;
    HSD_EACH_UPWARD (node, lane) {
        if (!hsd_bit(values.is_value, node) || values.hashes[node] & FINISHED)
            continue;
        const hsd_nodes next = hsd_graph_successors(&graph, node);
        const size_t tail_edge = state->tail_edges[hsd_graph_form_index(&graph, node)];
        if (!hsd_graph_may_reach_shared(&graph, node) || has_finished_parts(state, next))
            finish(values.hashes, node, next);
        if (!tail_edge || next.at[tail_edge - 1] == node)
            continue;
        const hsd_node tail = next.at[tail_edge - 1];
        if (tail / 64 != tails_word) {
            __atomic_fetch_or(&values.is_list_tail[tails_word], tails, __ATOMIC_RELAXED);
            tails_word = tail / 64;
            tails = 0;
        }
        tails |= (uint64_t)1 << tail % 64;
    }
    __atomic_fetch_or(&values.is_list_tail[tails_word], tails, __ATOMIC_RELAXED);
}

typedef struct {
    hsd_node node;
    uint32_t edges_done;
} visit;

static void enter(const hsd_value_hashes *values, hsd_node node, uint64_t *entered,
                  hsd_buffer *stack)
{
    if (!hsd_bit(values->is_value, node) || hsd_bit(entered, node) ||
        values->hashes[node] & FINISHED)
        return;
    hsd_bit_set(entered, node);
    hsd_buffer_put(stack, &(visit){node, 0}, sizeof(visit));
}

static hsd_status hash_the_rest(const hsd_graph *graph, const hsd_value_hashes *values,
                                hsd_error *err)
{
    HSD_SCOPED_FREE uint64_t *entered = hsd_graph_bits(graph);
    HSD_SCOPED(hsd_buffer_free) hsd_buffer stack = {0};
    if (!entered)
        return hsd_fail_memory(err);
    /* From the far end, where lists end too, so that the stack stays short. */
    HSD_EACH_UPWARD (node, hsd_whole_order(graph)) {
        if (hsd_graph_may_reach_shared(graph, node))
            enter(values, node, entered, &stack);
        while (stack.size && !stack.failed) {
            visit *top = &HSD_ITEMS(&stack, visit)[HSD_COUNT(&stack, visit) - 1];
            hsd_nodes next = hsd_graph_successors(graph, top->node);
            if (next.at + top->edges_done < next.end) {
                enter(values, next.at[top->edges_done++], entered, &stack);
            } else {
                finish(values->hashes, top->node, next);
                stack.size -= sizeof(visit);
            }
        }
    }
    return stack.failed ? hsd_fail_memory(err) : HSD_OK;
}

static uint8_t tail_edge_of(const hsd_graph *graph, const hsd_form *form)
{
    const uint16_t *slots = HSD_ITEMS(&graph->slots, uint16_t) + form->first_slot;
    return form->slot_count && slots[form->slot_count - 1] == 1 &&
                   hsd_constructor_is(hsd_dump_info(graph->dump, form->shape), "GHC.Types.:")
               ? (uint8_t)form->slot_count
               : 0;
}

hsd_status hsd_value_hashes_find(hsd_dump *dump, const hsd_graph *graph, hsd_error *err,
                                 hsd_value_hashes *out)
{
    *out =
        (hsd_value_hashes){hsd_node_array(graph, sizeof *out->hashes),
                           hsd_graph_objects_where(graph, is_value, dump), hsd_graph_bits(graph)};
    HSD_SCOPED_FREE uint8_t *tail_edges = calloc(HSD_COUNT(&graph->forms, hsd_form) + 1, 1);
    if (!out->hashes || !out->is_value || !out->is_list_tail || !tail_edges)
        return hsd_fail_memory(err);
    for (size_t word = 0; word <= graph->top / 64; word++)
        out->is_value[word] &= graph->held[word];
    for (size_t i = 0; i < HSD_COUNT(&graph->forms, hsd_form); i++)
        tail_edges[i] = tail_edge_of(graph, &HSD_ITEMS(&graph->forms, hsd_form)[i]);
    hasher state = {graph, out, tail_edges, {0}};
    hsd_scan scan = {.task = "hashing values",
                     .parts = HSD_PART_DATA,
                     .in_order = true,
                     .context = &state,
                     .prepare = hash_inner_objects,
                     .visit = hash_outer_objects};
    HSD_TRY(hsd_dump_scan(dump, &scan, err));
    HSD_EACH_BIT (node, graph->shared.bits, graph->top)
        if (hsd_bit(out->is_value, node) && is_shared_leaf(graph, node))
            out->hashes[node] |= FINISHED;
    hsd_graph_pass_up(graph, &(hsd_pass){.work = hash_lane, .context = &state});
    return hash_the_rest(graph, out, err);
}

void hsd_value_hashes_free(hsd_value_hashes *values)
{
    hsd_array_free(values->hashes);
    free(values->is_value);
    free(values->is_list_tail);
}
