/* Charges each object to the nearest record field that dominates it. */
#include "libdump/analysis/census/key.h"
#include "libdump/graph/dominators.h"
#include "libdump/graph/field_paths.h"
#include "libdump/graph/order.h"
#include "libdump/names/records.h"

#include <stdlib.h>

typedef struct {
    hsd_structures *structures;
    hsd_slot_id *field_of; /* for each node */
    const char **names;    /* by slot, for those in use: workers may not make them */
} field_state;

static void release_state(void *value)
{
    field_state *state = value;
    hsd_array_free(state->field_of);
    free((void *)state->names);
    free(state);
}

static hsd_status name_fields(hsd_dump *dump, field_state *state, hsd_error *err)
{
    HSD_SCOPED(hsd_buffer_free) hsd_buffer shapes = {0};
    size_t count = HSD_COUNT(&state->structures->slots, hsd_slot);
    for (hsd_slot_id slot = 1; slot < count; slot++)
        if (state->names[slot])
            hsd_buffer_put(&shapes, &hsd_slot_at(state->structures, slot)->shape, sizeof(uint32_t));
    hsd_dump_load_records(dump, HSD_ITEMS(&shapes, uint32_t), HSD_COUNT(&shapes, uint32_t));
    for (hsd_slot_id slot = 1; slot < count; slot++)
        if (state->names[slot])
            state->names[slot] = hsd_field_step(state->structures, slot);
    state->names[0] = "(no field)";
    return hsd_labels_failed(state->structures->labels) ? hsd_fail_memory(err) : HSD_OK;
}

static hsd_status make_state(hsd_dump *dump, void *value, hsd_error *err)
{
    field_state *state = value;
    const hsd_tree *tree;
    const uint64_t *solely_held;
    HSD_TRY(hsd_dump_solely_held(dump, err, &solely_held));
    HSD_TRY(hsd_dump_dominators(dump, err, &tree));
    HSD_TRY(hsd_dump_structures(dump, err, &state->structures));
    const hsd_graph *graph = tree->graph;
    state->field_of = hsd_node_array(graph, sizeof *state->field_of);
    state->names = calloc(HSD_COUNT(&state->structures->slots, hsd_slot), sizeof *state->names);
    if (!state->field_of || !state->names)
        return hsd_fail_memory(err);
    HSD_EACH_DOWNWARD (node, hsd_whole_order(graph)) {
        hsd_node dominator = hsd_tree_parent(tree, node);
        hsd_slot_id slot = hsd_slot_between(state->structures, dominator, node);
        state->field_of[node] = state->field_of[dominator];
        if (hsd_bit(solely_held, node) &&
            hsd_slot_is_field(state->structures, slot, hsd_graph_shape(graph, node)))
            state->names[state->field_of[node] = slot] = "";
    }
    return name_fields(dump, state, err);
}

static hsd_status prepare(hsd_dump *dump, const hsd_census_options *options, hsd_error *err,
                          const void **out)
{
    (void)options;
    return hsd_dump_derive(dump, sizeof(field_state), make_state, release_state, err, (void **)out);
}

static void by_field(const void *state, const hsd_chunk *chunk, uint32_t *values)
{
    const hsd_slot_id *field_of = ((const field_state *)state)->field_of;
    for (size_t i = hsd_chunk_first_start(chunk); i < chunk->fragment_count; i++)
        values[i] = field_of[chunk->first_id + i];
}

static hsd_band_label label(const void *state, uint32_t slot, hsd_strings *strings)
{
    const char *const *names = ((const field_state *)state)->names;
    (void)strings;
    return hsd_plain_label(names[slot] ? names[slot] : names[0]);
}

const hsd_census_key hsd_field_key = {
    .info = {"field", NULL, "the nearest record field that alone keeps it alive"},
    .prepare = prepare,
    .classify = by_field,
    .label = label,
};
