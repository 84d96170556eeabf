/* Loads the graph: joins the edges of its chunks in order, and numbers the forms. */
#include "format/base/scoped.h"
#include "hsdump/text.h"
#include "libdump/dump/scan.h"
#include "libdump/graph/chunk_edges.h"
#include "libdump/graph/indirections.h"
#include "libdump/graph/weak_edges.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    hsd_dump *dump;
    hsd_graph *graph;
    hsd_edge_rules rules;
    hsd_chunk_edges *workers;
    uint32_t *forms_by_key; /* 1 + a form, or 0 */
    hsd_map forms_by_hash;  /* likewise */
    atomic_bool knows_constants;
    size_t edges, capacity; /* of graph->targets */
} loader;

static hsd_status reserve_edges(loader *l, size_t more, hsd_error *err)
{
    if (l->edges + more > HSD_GRAPH_MAX_EDGES)
        return hsd_fail(err, HSD_E_UNSUPPORTED, "its graph is over the limit of %s pointers",
                        hsd_text_count(HSD_GRAPH_MAX_EDGES).text);
    if (l->edges + more + HSD_FEW_EDGES <= l->capacity)
        return HSD_OK;
    size_t capacity = l->edges + more + HSD_FEW_EDGES + l->capacity / 2;
    hsd_node *targets = hsd_array_grow(l->dump, l->graph->targets, capacity * sizeof *targets);
    if (!targets)
        return hsd_fail_memory(err);
    l->graph->targets = targets;
    l->capacity = capacity;
    return HSD_OK;
}

/* Failure shows in graph->forms. */
static uint32_t find_form(loader *l, uint32_t shape, uint64_t words, const uint16_t *slots,
                          uint16_t slot_count)
{
    hsd_buffer *forms = &l->graph->forms, *all_slots = &l->graph->slots;
    uint64_t key = words << 24 ^ shape, *known_index;
    for (size_t i = 0; i < slot_count; i++)
        key = (key ^ key >> 29) * 0x9e3779b97f4a7c15u + slots[i] + 1;
    if ((known_index = hsd_map_insert(&l->forms_by_hash, key << 1 | 1)) && *known_index) {
        const hsd_form *known = &HSD_ITEMS(forms, hsd_form)[*known_index - 1];
        if (known->shape == shape && known->words == words && known->slot_count == slot_count &&
            memcmp(HSD_ITEMS(all_slots, uint16_t) + known->first_slot, slots,
                   slot_count * sizeof *slots) == 0)
            return (uint32_t)*known_index - 1;
    }
    hsd_form form = {words, shape, (uint32_t)HSD_COUNT(all_slots, uint16_t), slot_count, 0, 0};
    hsd_buffer_put(all_slots, slots, slot_count * sizeof *slots);
    hsd_buffer_put(forms, &form, sizeof form);
    forms->failed |= !known_index || all_slots->failed;
    if (forms->failed)
        return 0;
    *known_index = HSD_COUNT(forms, hsd_form);
    return (uint32_t)*known_index - 1;
}

static uint32_t form_of_object(loader *l, const hsd_chunk_edges *own, const hsd_chunk *chunk,
                               size_t index)
{
    const hsd_fragment *fragment = &chunk->fragments[index];
    const uint32_t key = own->keys[index];
    uint16_t slots[HSD_FIXED_MAX_WORDS], count = 0;
    slots[0] = 0;
    for (uint16_t slot = 0; slot < l->rules.of_shape[fragment->shape].pointer_count; slot++)
        if (key != HSD_NO_KEY
                ? key >> slot & 1
                : hsd_graph_is_linkable(l->graph, chunk->targets[own->first_pointer[index] + slot]))
            slots[count++] = slot;
    return find_form(l, fragment->shape, hsd_fragment_live_words(l->dump, fragment), slots, count);
}

static hsd_status prepare_chunk(void *context, unsigned worker, size_t chunk_index,
                                const hsd_chunk *chunk, hsd_error *err)
{
    loader *l = context;
    (void)chunk_index;
    return atomic_load(&l->knows_constants)
               ? hsd_chunk_edges_find(&l->rules, &l->workers[worker], chunk, err)
               : HSD_OK;
}

/* Only once all static closures have been read is it known which of them are constants. */
static void drop_constants(loader *l)
{
    hsd_graph *graph = l->graph;
    hsd_narrow_store(&graph->first_edge, graph->static_count, &(uint32_t){(uint32_t)l->edges}, 1);
    for (hsd_node node = 0; node < graph->static_count; node++) {
        hsd_nodes to = hsd_graph_successors(graph, node);
        if (to.at == to.end && hsd_graph_bytes(graph, node) == 0)
            hsd_bit_set(graph->constants, node);
    }
    for (hsd_node node = 0; node < graph->static_count; node++)
        for (uint32_t edge = hsd_graph_first_edge(graph, node);
             edge < hsd_graph_first_edge(graph, node + 1); edge++)
            if (!hsd_graph_is_linkable(l->graph, graph->targets[edge]))
                graph->targets[edge] = node;
    for (size_t shape = 0; shape < hsd_dump_info_count(l->dump); shape++)
        if (!hsd_graph_is_linkable(l->graph, l->rules.of_shape[shape].srt))
            l->rules.of_shape[shape].srt = HSD_NO_NODE;
    atomic_store(&l->knows_constants, true);
}

static bool may_forward(hsd_closure_type type)
{
    return type == HSD_TYPE_IND || type == HSD_TYPE_BLACKHOLE;
}

/* Forms are numbered as they are met, so this is not left to the workers. */
static uint32_t meet_object(loader *l, const hsd_chunk_edges *own, const hsd_chunk *chunk,
                            size_t index)
{
    const hsd_closure_type type = hsd_dump_info(l->dump, chunk->fragments[index].shape)->table.type;
    const hsd_node self = (hsd_node)(chunk->first_id + index);
    uint32_t form = form_of_object(l, own, chunk, index);
    if (own->keys[index] != HSD_NO_KEY)
        l->forms_by_key[own->keys[index]] = form + 1;
    if (type == HSD_TYPE_STACK)
        hsd_buffer_put(&l->graph->stacks, &self, sizeof self);
    if (may_forward(type) && self >= l->graph->static_count)
        hsd_bit_set(l->graph->indirections.bits, self);
    return form;
}

static hsd_status append_chunk(void *context, unsigned worker, size_t chunk_index,
                               const hsd_chunk *chunk, hsd_error *err)
{
    loader *l = context;
    hsd_graph *graph = l->graph;
    hsd_chunk_edges *own = &l->workers[worker];
    if (!own->is_ready)
        HSD_TRY(hsd_chunk_edges_find(&l->rules, own, chunk, err));
    own->is_ready = false;
    HSD_TRY(reserve_edges(l, own->edges, err));
    size_t first = hsd_chunk_first_start(chunk), count = chunk->fragment_count;
    uint32_t *forms = own->keys, *first_edge = own->first_edge, before = (uint32_t)l->edges;
    const uint32_t *forms_by_key = l->forms_by_key;
    for (size_t i = first; i < count; i++) {
        uint32_t known = forms_by_key[forms[i]];
        forms[i] = known ? known - 1 : meet_object(l, own, chunk, i);
        first_edge[i] += before;
    }
    hsd_narrow_store(&graph->form_of, chunk->first_id + first, forms + first, count - first);
    hsd_narrow_store(&graph->first_edge, chunk->first_id + first, first_edge + first,
                     count - first);
    memcpy(graph->targets + l->edges, own->targets, own->edges * sizeof *own->targets);
    l->edges += own->edges;
    hsd_append_weaks(&graph->weaks, &own->weaks);
    if (graph->forms.failed || graph->weaks.failed || graph->stacks.failed ||
        graph->form_of.wide.failed || graph->first_edge.wide.failed)
        return hsd_fail_memory(err);
    if (chunk_index + 1 == l->dump->first_heap_chunk)
        drop_constants(l);
    return HSD_OK;
}

/* Edges that come late, each with the source as key, go in by moving the others up. */
static hsd_status insert_edges(loader *l, hsd_buffer *late, hsd_error *err)
{
    hsd_map_slot *edges = HSD_ITEMS(late, hsd_map_slot);
    size_t count = HSD_COUNT(late, hsd_map_slot), end = l->edges;
    hsd_graph *graph = l->graph;
    HSD_TRY(late->failed ? hsd_fail_memory(err) : reserve_edges(l, count, err));
    hsd_map_slots_sort(edges, count);
    l->edges += count;
    for (size_t left = count; left > 0; left--) {
        size_t start = hsd_graph_first_edge(graph, (hsd_node)edges[left - 1].key + 1);
        memmove(graph->targets + start + left, graph->targets + start,
                (end - start) * sizeof *graph->targets);
        graph->targets[start + left - 1] = (hsd_node)edges[left - 1].value;
        end = start;
    }
    for (size_t first = 0, before = 0; first <= graph->top; first += HSD_NARROW_BLOCK) {
        uint32_t values[HSD_NARROW_BLOCK], moved = (uint32_t)before;
        hsd_narrow_load_block(&graph->first_edge, first / HSD_NARROW_BLOCK, values);
        for (size_t i = 0; i < HSD_NARROW_BLOCK; i++)
            values[i] += moved;
        for (; before < count && edges[before].key < first + HSD_NARROW_BLOCK; before++)
            for (size_t i = edges[before].key - first + 1; i < HSD_NARROW_BLOCK; i++)
                values[i]++;
        hsd_narrow_store(&graph->first_edge, first, values, HSD_NARROW_BLOCK);
    }
    return graph->first_edge.wide.failed ? hsd_fail_memory(err) : HSD_OK;
}

static bool prepare(loader *l)
{
    const hsd_dump *dump = l->dump;
    hsd_graph *graph = l->graph;
    l->rules.of_shape = calloc(hsd_dump_info_count(dump) + 1, sizeof *l->rules.of_shape);
    graph->constants = hsd_graph_bits(graph);
    l->forms_by_key = calloc(hsd_dump_info_count(dump) + 1, HSD_KEYS_PER_SHAPE * sizeof(uint32_t));
    l->workers = calloc(dump->options.threads, sizeof *l->workers);
    graph->held = hsd_graph_bits(graph);
    for (uint32_t i = 0; l->rules.of_shape && i < hsd_dump_info_count(dump); i++) {
        const hsd_shape *shape = &HSD_ITEMS(&dump->schema.shapes, hsd_shape)[i];
        hsd_id srt = hsd_dump_info(dump, i)->srt;
        hsd_closure_type type = hsd_dump_info(dump, i)->table.type;
        bool is_plain =
            shape->size_words && shape->pointer_words <= HSD_FEW_EDGES && !may_forward(type);
        l->rules.of_shape[i] = (hsd_shape_rule){
            .srt = srt < graph->top ? (hsd_node)srt : HSD_NO_NODE,
            .pointer_count = (uint16_t)shape->pointer_words,
            .plain_mask =
                is_plain ? (uint8_t)(HSD_IS_PLAIN | ((1 << shape->pointer_words) - 1)) : 0,
            .is_fixed = shape->size_words != 0};
        hsd_buffer_put(&graph->forms, &(hsd_form){.words = shape->size_words, .shape = i},
                       sizeof(hsd_form));
    }
    for (size_t i = 0; i < HSD_COUNT(&dump->roots, hsd_root); i++) {
        const hsd_root *root = &HSD_ITEMS(&dump->roots, hsd_root)[i];
        if (root->kind == HSD_ROOT_THREAD && !hsd_map_insert(&l->rules.running, root->id + 1))
            return false;
    }
    return l->rules.of_shape && l->forms_by_key && l->workers && graph->constants && graph->held &&
           hsd_narrow_init(&graph->form_of, dump, graph->top) &&
           hsd_narrow_init(&graph->first_edge, dump, (size_t)graph->top + 2) &&
           hsd_id_set_init(&graph->indirections, graph->top) && !graph->forms.failed &&
           hsd_buffer_reserve(&graph->slots, 1);
}

static void describe_forms(const loader *l)
{
    hsd_form *forms = HSD_ITEMS(&l->graph->forms, hsd_form);
    for (size_t i = 0; i < HSD_COUNT(&l->graph->forms, hsd_form); i++) {
        uint32_t shape = forms[i].shape;
        forms[i].role =
            i == shape ? (uint8_t)hsd_role_of(hsd_dump_info(l->dump, shape)) : forms[shape].role;
        uint32_t objects = 0;
        for (unsigned k = 0; k < l->dump->options.threads; k++)
            objects += l->workers[k].objects ? l->workers[k].objects[shape] : 0;
        l->graph->total_bytes += i == shape ? objects * forms[i].words * HSD_WORD_BYTES : 0;
        forms[i].abundance = (uint8_t)(31 - __builtin_clz(objects | 1)) / 2;
    }
    for (unsigned k = 0; k < l->dump->options.threads; k++)
        l->graph->total_bytes += l->workers[k].words * HSD_WORD_BYTES;
}

static hsd_status load(loader *l, hsd_error *err)
{
    hsd_scan scan = {.task = "reading pointers",
                     .parts = HSD_PART_TARGETS,
                     .in_order = true,
                     .context = l,
                     .prepare = prepare_chunk,
                     .visit = append_chunk};
    HSD_TRY(prepare(l) ? reserve_edges(l, (size_t)l->graph->top + 1, err) : hsd_fail_memory(err));
    HSD_TRY(hsd_dump_scan(l->dump, &scan, err));
    hsd_narrow_store(&l->graph->first_edge, l->graph->top, &(uint32_t){(uint32_t)l->edges}, 1);
    describe_forms(l);
    if (!hsd_graph_bypass_indirections(l->graph))
        return hsd_fail_memory(err);
    HSD_SCOPED(hsd_buffer_free) hsd_buffer late = {0};
    hsd_hang_weaks_from_keys(l->graph, &late);
    HSD_TRY(insert_edges(l, &late, err));
    hsd_graph_list_roots(l->graph);
    return l->graph->roots.failed ? hsd_fail_memory(err) : HSD_OK;
}

hsd_status hsd_graph_load(hsd_dump *dump, hsd_error *err, hsd_graph *graph)
{
    loader l = {.dump = dump,
                .graph = graph,
                .rules.graph = graph,
                .knows_constants = dump->first_heap_chunk == 0};
    hsd_id objects = dump->stored_objects, statics = dump->schema.static_count;
    *graph = (hsd_graph){.dump = dump,
                         .top = (hsd_node)objects,
                         .static_count = (hsd_node)(statics < objects ? statics : objects)};
    hsd_status status = load(&l, err);
    free(l.rules.of_shape);
    for (unsigned k = 0; l.workers && k < dump->options.threads; k++)
        hsd_chunk_edges_free(&l.workers[k]);
    free(l.workers);
    free(l.forms_by_key);
    hsd_map_free(&l.forms_by_hash);
    hsd_map_free(&l.rules.running);
    return status;
}
