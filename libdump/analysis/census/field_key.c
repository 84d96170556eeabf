/* Charges each object to the nearest record field that dominates it. */
#include "libdump/analysis/census/key.h"
#include "libdump/graph/dominators.h"
#include "libdump/graph/field_paths.h"
#include "libdump/graph/links.h"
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

typedef struct {
    field_state *state;
    const hsd_tree *tree;
    const uint64_t *solely_held;
    hsd_map fields[HSD_LANES]; /* a link -> the slot that names it, or 0 */
} charging;

/* For an object that its holder dominates. 0 if the edge is no field. */
static hsd_slot_id field_above(const field_state *state, hsd_node object)
{
    const hsd_graph *graph = state->structures->graph;
    hsd_slot_id slot = hsd_slot_between(state->structures, graph->holder[object], object);
    if (!hsd_slot_is_field(state->structures, slot, hsd_graph_shape(graph, object)))
        return 0;
    __atomic_store_n(&state->names[slot], "", __ATOMIC_RELAXED);
    return slot;
}

static void charge_lane(void *context, unsigned index, hsd_lane lane)
{
    charging *c = context;
    const hsd_tree tree = *c->tree;
    hsd_slot_id *field_of = c->state->field_of;
    hsd_map *fields = &c->fields[index];
    for (hsd_link_cursor at = {.lane = lane}; hsd_link_cursor_next(&at);) {
        hsd_links_of(tree.graph, at.run, at.links);
        for (hsd_node node = at.run.first; node < at.run.end; node++) {
            if (!hsd_bit(c->solely_held, node)) {
                field_of[node] = field_of[hsd_tree_parent(&tree, node)];
                continue;
            }
            const uint64_t link = at.links[node - at.run.first],
                           *known = hsd_map_find(fields, link);
            const hsd_slot_id field = known ? (hsd_slot_id)*known : field_above(c->state, node);
            const hsd_slot_id inherited = field_of[tree.graph->holder[node]];
            if (!known)
                hsd_link_remember(fields, link, field);
            field_of[node] = field ? field : inherited;
        }
    }
}

static hsd_status make_state(hsd_dump *dump, void *value, hsd_error *err)
{
    field_state *state = value;
    charging c = {.state = state};
    HSD_TRY(hsd_dump_solely_held(dump, err, &c.solely_held));
    HSD_TRY(hsd_dump_dominators(dump, err, &c.tree));
    HSD_TRY(hsd_dump_structures(dump, err, &state->structures));
    const hsd_graph *graph = c.tree->graph;
    state->field_of = hsd_node_array(graph, sizeof *state->field_of);
    state->names = calloc(HSD_COUNT(&state->structures->slots, hsd_slot), sizeof *state->names);
    if (!state->field_of || !state->names)
        return hsd_fail_memory(err);
    hsd_graph_pass_down(graph, &(hsd_pass){.work = charge_lane, .context = &c});
    for (size_t i = 0; i < HSD_LANES; i++)
        hsd_map_free(&c.fields[i]);
    return name_fields(dump, state, err);
}

static hsd_status prepare(hsd_dump *dump, const hsd_census_options *options, hsd_error *err,
                          const void **out)
{
    (void)options;
    return hsd_dump_derive(dump, sizeof(field_state), make_state, release_state, err, (void **)out);
}

void hsd_dump_forget_fields(hsd_dump *dump)
{
    hsd_dump_detach(dump, release_state);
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
