/* One scan hashes what each object holds itself; a depth-first walk then adds what it points to. */
#include "libdump/analysis/duplicates/value_hash.h"

#include "libdump/dump/scan.h"
#include "libdump/graph/order.h"

typedef struct {
    const hsd_graph *graph;
    hsd_value_hashes *values;
    bool *is_list_cell;  /* for each shape */
    uint64_t bytes_left; /* of a byte array that spans chunks */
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
    for (size_t at = fragment->first_word; at < fragment->first_word + fragment->word_count; at++) {
        if (chunk->classes[at] == HSD_WORD_REFERENCE) {
            hsd_id target = hsd_reference_id(chunk->words[at]);
            if (target < state->graph->top)
                target = hsd_graph_value_of(state->graph, (hsd_node)target);
            hash = mix(hash, target < state->graph->static_count ? target : HSD_UNKNOWN);
        } else if (chunk->classes[at] == HSD_WORD_DATA || chunk->classes[at] == HSD_WORD_BROKEN) {
            hash = mix(hash, chunk->words[at]);
        }
    }
    return hash;
}

HSD_HOT void hash_fragment(const hasher *state, const hsd_chunk *chunk, size_t index,
                           uint64_t *bytes_left)
{
    const hsd_fragment *fragment = &chunk->fragments[index];
    uint64_t first = index == 0 ? chunk->lead_offset : 0,
             *hash = &state->values->hashes[chunk->first_id + index];
    if (!hsd_bit(state->values->is_value, chunk->first_id + index))
        return;
    uint64_t start = first ? *hash : mix(1, fragment->shape);
    *hash = hsd_dump_info(state->graph->dump, fragment->shape)->table.type == HSD_TYPE_ARR_WORDS
                ? hash_bytes(state, bytes_left, start, chunk->words + fragment->first_word, first,
                             fragment->word_count)
                : hash_fields(state, start, chunk, fragment);
}

static hsd_status hash_inner_objects(void *context, unsigned worker, size_t chunk_index,
                                     const hsd_chunk *chunk, hsd_error *err)
{
    (void)worker, (void)chunk_index, (void)err;
    for (size_t i = 1; i + 1 < chunk->fragment_count; i++)
        hash_fragment(context, chunk, i, &(uint64_t){0});
    return HSD_OK;
}

/* These may lie partly in other chunks, and so are done in order. */
static hsd_status hash_outer_objects(void *context, unsigned worker, size_t chunk_index,
                                     const hsd_chunk *chunk, hsd_error *err)
{
    hasher *state = context;
    (void)worker, (void)chunk_index, (void)err;
    hash_fragment(state, chunk, 0, &state->bytes_left);
    if (chunk->fragment_count > 1)
        hash_fragment(state, chunk, chunk->fragment_count - 1, &state->bytes_left);
    return HSD_OK;
}

static bool is_value(const void *dump, const hsd_form *form)
{
    hsd_closure_type type = hsd_dump_info(dump, form->shape)->table.type;
    return form->words && (type == HSD_TYPE_ARR_WORDS || hsd_type_is_constructor(type));
}

typedef struct {
    hsd_node node;
    uint32_t edges_done;
} visit;

typedef struct {
    uint64_t *entered, *finished;
    hsd_buffer stack; /* of visit */
} walk;

/* A value that is not finished is on a cycle, and stands for itself like any other object. */
HSD_HOT void finish(const hasher *state, walk *progress, hsd_node node, hsd_nodes next)
{
    uint64_t *hashes = state->values->hashes, hash = hashes[node];
    const hsd_form *form = hsd_graph_form(state->graph, node);
    if (state->is_list_cell[form->shape] && form->slot_count &&
        hsd_graph_edge_slot(state->graph, node, form->slot_count - 1) == 1 &&
        next.at[form->slot_count - 1] != node)
        hsd_bit_set(state->values->is_list_tail, next.at[form->slot_count - 1]);
    for (; next.at < next.end; next.at++)
        hash =
            mix(hash, hsd_bit(progress->finished, *next.at) ? hashes[*next.at] : mix(2, *next.at));
    hashes[node] = hash + (hash == 0);
    hsd_bit_set(progress->finished, node);
}

static void enter(const hasher *state, walk *progress, hsd_node node)
{
    if (!hsd_bit(state->values->is_value, node) || hsd_bit(progress->entered, node))
        return;
    hsd_bit_set(progress->entered, node);
    hsd_buffer_put(&progress->stack, &(visit){node, 0}, sizeof(visit));
}

static hsd_status hash_structure(const hasher *state, hsd_error *err)
{
    const hsd_graph *graph = state->graph;
    HSD_SCOPED_FREE uint64_t *entered = hsd_graph_bits(graph);
    HSD_SCOPED_FREE uint64_t *finished = hsd_graph_bits(graph);
    walk progress = {entered, finished, {0}};
    if (!entered || !finished)
        return hsd_fail_memory(err);
    /* From the far end, where lists end too, so that the stack stays short. */
    HSD_EACH_UPWARD (node, hsd_whole_order(graph)) {
        if (!hsd_bit(state->values->is_value, node) || hsd_bit(entered, node))
            continue;
        /* What only it points at has been done by now. */
        if (!hsd_graph_may_reach_shared(graph, node)) {
            hsd_bit_set(entered, node);
            finish(state, &progress, node, hsd_graph_successors(graph, node));
            continue;
        }
        enter(state, &progress, node);
        while (progress.stack.size && !progress.stack.failed) {
            visit *top = &HSD_ITEMS(&progress.stack, visit)[HSD_COUNT(&progress.stack, visit) - 1];
            hsd_nodes next = hsd_graph_successors(graph, top->node);
            if (next.at + top->edges_done < next.end) {
                enter(state, &progress, next.at[top->edges_done++]);
            } else {
                finish(state, &progress, top->node, next);
                progress.stack.size -= sizeof(visit);
            }
        }
    }
    bool failed = progress.stack.failed;
    hsd_buffer_free(&progress.stack);
    return failed ? hsd_fail_memory(err) : HSD_OK;
}

hsd_status hsd_value_hashes_find(hsd_dump *dump, const hsd_graph *graph, hsd_error *err,
                                 hsd_value_hashes *out)
{
    *out =
        (hsd_value_hashes){hsd_node_array(graph, sizeof *out->hashes),
                           hsd_graph_objects_where(graph, is_value, dump), hsd_graph_bits(graph)};
    HSD_SCOPED_FREE bool *is_list_cell = calloc(hsd_dump_info_count(dump) + 1, sizeof(bool));
    if (!out->hashes || !out->is_value || !out->is_list_tail || !is_list_cell)
        return hsd_fail_memory(err);
    for (size_t word = 0; word <= graph->top / 64; word++)
        out->is_value[word] &= graph->held[word];
    for (size_t shape = 0; shape < hsd_dump_info_count(dump); shape++)
        is_list_cell[shape] = hsd_constructor_is(hsd_dump_info(dump, shape), "GHC.Types.:");
    hasher state = {graph, out, is_list_cell, 0};
    hsd_scan scan = {.task = "hashing values",
                     .parts = HSD_PART_DATA,
                     .in_order = true,
                     .context = &state,
                     .prepare = hash_inner_objects,
                     .visit = hash_outer_objects};
    HSD_TRY(hsd_dump_scan(dump, &scan, err));
    return hash_structure(&state, err);
}

void hsd_value_hashes_free(hsd_value_hashes *values)
{
    hsd_array_free(values->hashes);
    free(values->is_value);
    free(values->is_list_tail);
}
