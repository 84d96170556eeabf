#include "libdump/graph/containers.h"

#include "hsdump/text.h"
#include "libdump/closure/view.h"
#include "libdump/names/records.h"

#include <stdlib.h>

enum { MOST_SAMPLES = 48, MOST_SAMPLED_PARTS = 400 };
/* Asking about each small byte array would read the interfaces of most of a program. */
enum { LEAST_UNPACKED_VECTOR_BYTES = 1024 };

/* Counting fewer again takes no time worth saving. */
enum { LEAST_KEPT_COUNT = 1000 };

/* A count, with these two bits on top. PARTIAL alone marks a part that is open. */
#define PARTIAL ((uint64_t)1 << 63)
#define COUNTED ((uint64_t)1 << 62)

typedef struct {
    hsd_node node;
    uint64_t count_before;
} open_part;

typedef struct {
    hsd_dump *dump;
    hsd_structures *structures;
    hsd_map counts;     /* a shared part of a spine, and the kind -> what lies at and below it */
    hsd_buffer large;   /* of hsd_map_slot: the same for large containers, as an index keeps it */
    bool has_met_cycle; /* so counts may depend on what was counted first */
    hsd_buffer to_do;   /* of hsd_node; HSD_NO_NODE closes the latest open part */
    hsd_buffer open;    /* of open_part: shared parts that are being counted */
} measurer;

static void release_measurer(void *value)
{
    measurer *m = value;
    hsd_map_free(&m->counts);
    hsd_buffer_free(&m->large);
    hsd_buffer_free(&m->to_do);
    hsd_buffer_free(&m->open);
    free(m);
}

static void transfer_counts(hsd_transfer *t, void *value)
{
    hsd_transfer_buffer(t, &((measurer *)value)->large);
}

static hsd_status make_measurer(hsd_dump *dump, void *value, hsd_error *err)
{
    measurer *m = value;
    hsd_status status = HSD_OK;
    m->dump = dump;
    HSD_TRY(hsd_dump_structures(dump, err, &m->structures));
    hsd_index_recall(dump, HSD_INDEX_COUNTS, transfer_counts, m, err, &status);
    for (size_t i = 0; i < HSD_COUNT(&m->large, hsd_map_slot); i++) {
        hsd_map_slot kept = HSD_ITEMS(&m->large, hsd_map_slot)[i];
        uint64_t *count = hsd_map_insert(&m->counts, kept.key);
        if (!count)
            return hsd_fail_memory(err);
        *count = kept.value;
    }
    return status;
}

/* The unpacked value of this constructor that an object's holder has it in, or NULL. */
static const hsd_record_part *unpacked_around(const hsd_structures *structures, hsd_node object,
                                              const char *module_start)
{
    const hsd_graph *graph = structures->graph;
    hsd_node holder = graph->holder[object];
    if (holder == graph->top || hsd_graph_role(graph, holder) != HSD_ROLE_RECORD)
        return NULL;
    const hsd_record_part *whole =
        hsd_dump_record(structures->labels->dump, hsd_graph_shape(graph, holder));
    const hsd_record_part *around = NULL;
    uint32_t slot = hsd_graph_slot_to(graph, holder, object);
    for (const hsd_record_part *part = whole; whole && part < whole + whole->extent; part++) {
        if (around && part >= around + around->extent)
            around = NULL;
        if (part > whole && part->kind == HSD_PART_CONSTRUCTOR && !around &&
            strncmp(part->module, module_start, strlen(module_start)) == 0)
            around = part;
        if (part->kind == HSD_PART_POINTER && part->place == slot)
            return around;
    }
    return NULL;
}

static bool may_be_unpacked_vector(const hsd_structures *structures, const hsd_form *form)
{
    return form->words >= LEAST_UNPACKED_VECTOR_BYTES / HSD_WORD_BYTES &&
           hsd_dump_info(structures->graph->dump, form->shape)->table.type == HSD_TYPE_ARR_WORDS;
}

bool hsd_form_settles_container(const hsd_structures *structures, const hsd_form *form)
{
    return !may_be_unpacked_vector(structures, form) &&
           !hsd_may_be_queue(structures, (hsd_role)form->role);
}

hsd_container_kind hsd_container_at(const hsd_structures *structures, hsd_node object)
{
    hsd_structure structure = hsd_structure_at(structures, object);
    if (may_be_unpacked_vector(structures, hsd_graph_form(structures->graph, object)) &&
        unpacked_around(structures, object, "Data.Vector"))
        return HSD_CONTAINER_VECTOR;
    return hsd_structure_is_container(structure) ? (hsd_container_kind)structure : HSD_NO_CONTAINER;
}

hsd_nodes hsd_container_heads(const hsd_structures *structures, hsd_container_kind kind,
                              const hsd_node *head)
{
    const hsd_graph *graph = structures->graph;
    const hsd_record_part *queue =
        hsd_container_kinds[kind].made_of && hsd_graph_role(graph, *head) == HSD_ROLE_VARIABLE
            ? unpacked_around(structures, *head, "Control.Concurrent.STM")
            : NULL;
    hsd_nodes heads = {head, head + 1};
    if (!queue)
        return heads;
    uint32_t first = HSD_NO_SLOT, last = 0;
    for (const hsd_record_part *part = queue; part < queue + queue->extent; part++)
        if (part->kind == HSD_PART_POINTER) {
            first = part->place < first ? part->place : first;
            last = part->place > last ? part->place : last;
        }
    hsd_node holder = graph->holder[*head];
    const hsd_node *targets = hsd_graph_successors(graph, holder).at;
    heads = (hsd_nodes){targets, targets};
    for (size_t edge = 0; hsd_graph_edge_slot(graph, holder, edge) <= last; edge++) {
        heads.at += hsd_graph_edge_slot(graph, holder, edge) < first;
        heads.end += hsd_graph_role(graph, targets[edge]) == HSD_ROLE_VARIABLE ||
                     hsd_graph_edge_slot(graph, holder, edge) < first;
    }
    return heads;
}

/* Counting by the spine. */

/* The graph has no edges to constants, and a full word of an IntSet may be one. */
static hsd_status count_bits(measurer *m, hsd_id id, hsd_error *err, uint64_t *count)
{
    hsd_view view;
    HSD_TRY(hsd_view_load_value(m->dump, id, err, &view));
    const hsd_container_part *part = m->structures->shapes[view.object.shape].part;
    if (part && part->counts == HSD_COUNTS_BITS)
        *count += (uint64_t)__builtin_popcountll(hsd_view_data(&view, view.code->nptrs - 1));
    return HSD_OK;
}

static hsd_status count_int_set_part(measurer *m, hsd_node node, hsd_error *err, uint64_t *count)
{
    const hsd_graph *graph = m->structures->graph;
    uint32_t pointers = hsd_graph_info(graph, node)->table.ptrs;
    if (pointers == 0)
        return count_bits(m, node, err, count);
    for (uint32_t slot = 0; slot < pointers; slot++) {
        hsd_view view;
        if (hsd_graph_slot_target(graph, node, slot) != HSD_NO_NODE)
            continue;
        HSD_TRY(hsd_view_load(m->dump, node, err, &view));
        if (hsd_view_pointer(&view, slot) != HSD_UNKNOWN)
            HSD_TRY(count_bits(m, hsd_view_pointer(&view, slot), err, count));
    }
    return HSD_OK;
}

/* Returns whether the spine goes on in a thunk. */
static bool push_spine(measurer *m, hsd_container_kind kind, hsd_node node)
{
    const hsd_structures *structures = m->structures;
    const hsd_graph *graph = structures->graph;
    hsd_nodes to = hsd_graph_successors(graph, node);
    const hsd_form *form = hsd_graph_form(graph, node);
    const uint16_t *slots = HSD_ITEMS(&graph->slots, uint16_t) + form->first_slot;
    const hsd_slot_id first_slot = structures->shapes[form->shape].first_slot;
    bool is_partial = false;
    for (size_t edge = (size_t)(to.end - to.at); edge-- > 0;) {
        hsd_slot_id slot = first_slot && edge < form->slot_count ? first_slot + slots[edge] : 0;
        hsd_slot_use use = (hsd_slot_use)hsd_slot_at(structures, slot)->use;
        if (to.at[edge] == node || use == HSD_SLOT_KEY || use == HSD_SLOT_ASIDE ||
            (use == HSD_SLOT_ELEMENT && kind != HSD_CONTAINER_SEQ))
            continue;
        if (hsd_structure_continues(structures, kind, slot, hsd_graph_shape(graph, to.at[edge])))
            hsd_buffer_put(&m->to_do, &to.at[edge], sizeof node);
        else
            is_partial |= hsd_graph_role(graph, to.at[edge]) == HSD_ROLE_THUNK;
    }
    return is_partial;
}

static hsd_node pop(hsd_buffer *nodes)
{
    nodes->size -= sizeof(hsd_node);
    return HSD_ITEMS(nodes, hsd_node)[HSD_COUNT(nodes, hsd_node)];
}

static uint64_t *count_of_shared(measurer *m, hsd_container_kind kind, hsd_node node)
{
    uint64_t *count = hsd_map_insert(&m->counts, (uint64_t)kind << 32 | node);
    m->open.failed |= !count;
    return count;
}

/* A shared part that is met while it is open is on a cycle, and counts as nothing. Only lists are
 * lazy, so whatever is open when a thunk is met has that thunk at its end. */
static hsd_status count_spine(measurer *m, hsd_node head, hsd_error *err, hsd_collection *out)
{
    const hsd_graph *graph = m->structures->graph;
    uint64_t count = 0, *known;
    bool is_partial = false;
    hsd_map_slot whole = {(uint64_t)out->kind << 32 | head, 0};
    if ((known = hsd_map_find(&m->counts, whole.key)) && *known & COUNTED) {
        out->elements += *known & (COUNTED - 1);
        out->is_partial |= (*known & PARTIAL) != 0;
        return HSD_OK;
    }
    m->to_do.size = m->open.size = 0;
    hsd_buffer_put(&m->to_do, &head, sizeof head);
    while (m->to_do.size && !m->to_do.failed && !m->open.failed) {
        hsd_node node = pop(&m->to_do);
        if (node == HSD_NO_NODE) {
            m->open.size -= sizeof(open_part);
            open_part closed = HSD_ITEMS(&m->open, open_part)[HSD_COUNT(&m->open, open_part)];
            if ((known = count_of_shared(m, out->kind, closed.node)))
                *known = COUNTED | (is_partial ? PARTIAL : 0) |
                         ((count - closed.count_before) & (COUNTED - 1));
            continue;
        }
        if (hsd_graph_is_shared(graph, node) && (known = count_of_shared(m, out->kind, node))) {
            count += *known & (COUNTED - 1);
            is_partial |= (*known & PARTIAL) && *known != PARTIAL;
            m->has_met_cycle |= *known == PARTIAL;
            if (*known)
                continue;
            *known = PARTIAL;
            hsd_buffer_put(&m->open, &(open_part){node, count}, sizeof(open_part));
            hsd_buffer_put(&m->to_do, &(hsd_node){HSD_NO_NODE}, sizeof node);
        }
        const hsd_container_part *part = hsd_traits_of(m->structures, node)->part;
        count += part && part->counts == HSD_COUNTS_ONE;
        if (part && out->kind == HSD_CONTAINER_INT_SET)
            HSD_TRY(count_int_set_part(m, node, err, &count));
        is_partial |= push_spine(m, out->kind, node);
    }
    out->elements += count & (COUNTED - 1);
    out->is_partial |= is_partial;
    whole.value = COUNTED | (is_partial ? PARTIAL : 0) | (count & (COUNTED - 1));
    if (count >= LEAST_KEPT_COUNT && !m->has_met_cycle &&
        (known = count_of_shared(m, out->kind, head))) {
        *known = whole.value;
        hsd_buffer_put(&m->large, &whole, sizeof whole);
    }
    return m->large.failed || m->to_do.failed || m->open.failed ? hsd_fail_memory(err) : HSD_OK;
}

/* Reading a size. */

/* A vector's length is its last number, or its only one. */
static hsd_status read_unpacked_length(measurer *m, const hsd_record_part *vector, hsd_node holder,
                                       hsd_error *err, uint64_t *elements)
{
    hsd_view view;
    HSD_TRY(hsd_view_load(m->dump, holder, err, &view));
    for (const hsd_record_part *part = vector; part < vector + vector->extent; part++)
        if (part->kind == HSD_PART_SIGNED && !hsd_dump_is_redacted(m->dump))
            *elements = hsd_view_data(&view, part->place / HSD_WORD_BYTES);
    return HSD_OK;
}

static hsd_status read_size(measurer *m, hsd_node head, hsd_error *err, hsd_collection *out)
{
    const hsd_container_part *part = hsd_traits_of(m->structures, head)->part;
    const hsd_record_part *vector =
        part ? NULL : unpacked_around(m->structures, head, "Data.Vector");
    const hsd_layout *layout = &m->dump->layout;
    hsd_view view;
    out->elements = HSD_UNKNOWN;
    if (vector) {
        out->kind = HSD_CONTAINER_VECTOR;
        return read_unpacked_length(m, vector, m->structures->graph->holder[head], err,
                                    &out->elements);
    }
    if (part && part->counts == HSD_COUNTS_ONE)
        out->elements = 1;
    if (part && (part->counts <= HSD_COUNTS_ONE || hsd_dump_is_redacted(m->dump)))
        return HSD_OK;
    HSD_TRY(hsd_view_load(m->dump, head, err, &view));
    if (part)
        out->elements =
            hsd_view_data(&view, part->counts == HSD_COUNTS_LAST_WORD ? view.code->nptrs - 1 : 0);
    else
        out->elements = hsd_word_field(view.words, hsd_type_is_array(view.code->type)
                                                       ? layout->array_count
                                                       : layout->small_array_count);
    return HSD_OK;
}

static hsd_status count_elements(measurer *m, hsd_node head, hsd_error *err, hsd_collection *out)
{
    if (out->kind == HSD_CONTAINER_SEQ || out->kind == HSD_CONTAINER_ARRAY ||
        out->kind == HSD_CONTAINER_VECTOR)
        return read_size(m, head, err, out);
    if (out->kind == HSD_CONTAINER_INT_SET && hsd_dump_is_redacted(m->dump)) {
        out->elements = HSD_UNKNOWN;
        return HSD_OK;
    }
    for (hsd_nodes at = hsd_container_heads(m->structures, out->kind, &head); at.at < at.end;
         at.at++)
        HSD_TRY(count_spine(m, *at.at, err, out));
    return HSD_OK;
}

/* The usual element. */

typedef struct {
    const char *names[MOST_SAMPLES];
    size_t count, constants;
    /* The first element that is a constant, or else HSD_NO_NODE. */
    hsd_node part_with_constant;
    uint32_t constant_slot;
    hsd_node key; /* one of them, for a HashSet */
} samples;

static void sample_part(measurer *m, hsd_container_kind kind, hsd_node node, samples *found)
{
    const hsd_structures *structures = m->structures;
    const hsd_graph *graph = structures->graph;
    const hsd_shape_traits *traits = hsd_traits_of(structures, node);
    if (traits->role == HSD_ROLE_ARRAY && kind != HSD_CONTAINER_HASH_MAP)
        for (hsd_nodes to = hsd_graph_successors(graph, node);
             to.at < to.end && found->count < MOST_SAMPLES; to.at++)
            if (*to.at >= graph->static_count && *to.at != node)
                found->names[found->count++] = hsd_value_name(structures->labels, *to.at);
    for (uint32_t slot = 0; traits->part && traits->part->slots[slot]; slot++) {
        hsd_node target = hsd_graph_slot_target(graph, node, slot);
        char letter = traits->part->slots[slot];
        if (letter == 'k' && target != HSD_NO_NODE)
            found->key = target;
        if (letter != 'e' || found->count == MOST_SAMPLES)
            continue;
        if (target == HSD_NO_NODE && found->constants++ == 0) {
            found->part_with_constant = node;
            found->constant_slot = slot;
        } else if (target != HSD_NO_NODE && traits->first_slot &&
                   !hsd_structure_continues(structures, kind, traits->first_slot + slot,
                                            hsd_graph_shape(graph, target))) {
            found->names[found->count++] = hsd_value_name(structures->labels, target);
        }
    }
}

static const char *commonest(const samples *found)
{
    const char *best = NULL;
    for (size_t i = 0, most = 0; i < found->count; i++) {
        size_t alike = 0;
        for (size_t k = i; k < found->count; k++)
            alike += found->names[k] == found->names[i];
        if (alike > most)
            most = alike, best = found->names[i];
    }
    return best;
}

static hsd_status find_element(measurer *m, hsd_node head, hsd_error *err, hsd_collection *out)
{
    hsd_labels *labels = m->structures->labels;
    samples found = {.part_with_constant = HSD_NO_NODE, .key = HSD_NO_NODE};
    hsd_nodes heads = hsd_container_heads(m->structures, out->kind, &head);
    m->to_do.size = 0;
    hsd_buffer_put(&m->to_do, heads.at, (size_t)(heads.end - heads.at) * sizeof head);
    for (size_t parts = 0; m->to_do.size && parts < MOST_SAMPLED_PARTS &&
                           found.count + found.constants < MOST_SAMPLES;
         parts++) {
        hsd_node node = pop(&m->to_do);
        sample_part(m, out->kind, node, &found);
        if (hsd_graph_role(labels->graph, node) != HSD_ROLE_ARRAY ||
            out->kind == HSD_CONTAINER_HASH_MAP)
            push_spine(m, out->kind, node);
    }
    out->element = out->kind == HSD_CONTAINER_INT_SET ? "Int" : commonest(&found);
    if (found.count || !found.constants)
        return HSD_OK;
    hsd_view view;
    HSD_TRY(hsd_view_load(m->dump, found.part_with_constant, err, &view));
    hsd_id constant = hsd_view_pointer(&view, found.constant_slot);
    if (constant == HSD_UNKNOWN)
        return HSD_OK;
    HSD_TRY(hsd_view_load_value(m->dump, constant, err, &view));
    out->element = hsd_value_name(labels, (hsd_node)view.object.id);
    if (found.key != HSD_NO_NODE &&
        (strcmp(out->element, "()") == 0 || strcmp(out->element, "Unit") == 0))
        out->element = hsd_value_name(labels, found.key);
    return HSD_OK;
}

static hsd_status start(hsd_dump *dump, hsd_container_kind kind, hsd_error *err, measurer **m,
                        hsd_collection *out)
{
    *out = (hsd_collection){.kind = kind};
    return hsd_dump_derive(dump, sizeof **m, make_measurer, release_measurer, err, (void **)m);
}

hsd_status hsd_collection_count(hsd_dump *dump, hsd_container_kind kind, hsd_node head,
                                hsd_error *err, hsd_collection *out)
{
    measurer *m;
    HSD_TRY(start(dump, kind, err, &m, out));
    return count_elements(m, head, err, out);
}

hsd_status hsd_collection_measure(hsd_dump *dump, hsd_container_kind kind, hsd_node head,
                                  hsd_error *err, hsd_collection *out)
{
    measurer *m;
    HSD_TRY(start(dump, kind, err, &m, out));
    HSD_TRY(count_elements(m, head, err, out));
    return find_element(m, head, err, out);
}

hsd_status hsd_collection_keep_counts(hsd_dump *dump, hsd_error *err)
{
    measurer *m = hsd_dump_attached(dump, release_measurer);
    return m ? hsd_index_keep(dump, HSD_INDEX_COUNTS, transfer_counts, m, err) : HSD_OK;
}

const char *hsd_collection_text(hsd_labels *labels, const hsd_collection *collection)
{
    const char *kind = hsd_container_kinds[collection->kind].name, *element = collection->element;
    if (collection->elements == HSD_UNKNOWN)
        return element ? hsd_strings_format(&labels->made, "%s of %s", kind, element) : kind;
    if (!element)
        element = collection->elements == 1 ? "element" : "elements";
    return hsd_strings_format(&labels->made, "%s of %s%s %s", kind,
                              collection->is_partial ? "at least " : "",
                              hsd_text_count(collection->elements).text, element);
}
