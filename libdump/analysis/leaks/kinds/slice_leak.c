/* Finds buffers of which ByteStrings and Texts use little. The graph says which buffers only
 * slices hold; their lengths are read only if those buffers are worth a scan of the data. */
#include "libdump/analysis/leaks/describe.h"
#include "libdump/analysis/memory/owners.h"
#include "libdump/closure/view.h"
#include "libdump/dump/scan.h"
#include "libdump/graph/edge_batch.h"

#include <stdlib.h>

enum { LEAST_BUFFER_BYTES = 1024, MOST_USED_SHARE = 4 /* a quarter */ };

typedef struct {
    hsd_node node;
    bool has_other_holder;
    uint64_t slices, used_bytes;
} buffer;

typedef struct {
    const hsd_graph *graph;
    uint8_t *units;     /* for each shape: the bytes in a unit of its length, or 0 if no slice */
    hsd_buffer buffers; /* of buffer */
    /* Buffers, and the ForeignPtrContents around them, lead to an index into `buffers`. */
    uint64_t *leads;
    hsd_map index_of;
} slice_search;

HSD_HOT buffer *buffer_behind(const slice_search *search, hsd_id id)
{
    const uint64_t *index = id < search->graph->top && hsd_bit(search->leads, id)
                                ? hsd_map_find(&search->index_of, id + 1)
                                : NULL;
    return index ? &HSD_ITEMS(&search->buffers, buffer)[*index] : NULL;
}

static hsd_status add_lead(slice_search *search, hsd_node node, size_t index, hsd_error *err)
{
    hsd_bit_set(search->leads, node);
    uint64_t *known = hsd_map_insert(&search->index_of, (uint64_t)node + 1);
    if (!known)
        return hsd_fail_memory(err);
    *known = index;
    return HSD_OK;
}

static bool is_large_array(const void *dump, const hsd_form *form)
{
    return form->words >= LEAST_BUFFER_BYTES / HSD_WORD_BYTES &&
           hsd_dump_info(dump, form->shape)->table.type == HSD_TYPE_ARR_WORDS;
}

static hsd_status list_buffers(slice_search *search, hsd_error *err, uint64_t *total_bytes)
{
    const hsd_graph *graph = search->graph;
    HSD_SCOPED_FREE uint64_t *arrays = hsd_graph_objects_where(graph, is_large_array, graph->dump);
    if (!arrays)
        return hsd_fail_memory(err);
    HSD_EACH_BIT (node, arrays, graph->top) {
        HSD_TRY(add_lead(search, node, HSD_COUNT(&search->buffers, buffer), err));
        hsd_buffer_put(&search->buffers, &(buffer){.node = node}, sizeof(buffer));
        *total_bytes += hsd_graph_bytes(graph, node);
    }
    return search->buffers.failed ? hsd_fail_memory(err) : HSD_OK;
}

static bool is_wrapper(const void *names, const hsd_form *form)
{
    return hsd_names_foreign_pointer((const hsd_names *)names + form->shape);
}

static hsd_status list_wrappers(slice_search *search, const hsd_names *names, hsd_error *err)
{
    const hsd_graph *graph = search->graph;
    HSD_SCOPED_FREE uint64_t *wrappers = hsd_graph_objects_where(graph, is_wrapper, names);
    if (!wrappers)
        return hsd_fail_memory(err);
    HSD_EACH_BIT (node, wrappers, graph->top) {
        hsd_nodes next = hsd_graph_successors(graph, node);
        const buffer *found = next.at < next.end ? buffer_behind(search, *next.at) : NULL;
        if (found && found->node == *next.at && node >= graph->static_count)
            HSD_TRY(
                add_lead(search, node, (size_t)(found - HSD_ITEMS(&search->buffers, buffer)), err));
    }
    return HSD_OK;
}

/* Each copy would need a header, so copying very many short slices saves little. */
static bool only_few_slices_hold(const hsd_graph *graph, const buffer *one)
{
    return one->slices && !one->has_other_holder &&
           2 * one->slices * graph->dump->layout.bytes_payload <= hsd_graph_bytes(graph, one->node);
}

static void add_holders(buffer *held, buffer seen)
{
    if (held && seen.has_other_holder)
        __atomic_store_n(&held->has_other_holder, true, __ATOMIC_RELAXED);
    if (held)
        __atomic_fetch_add(&held->slices, seen.slices, __ATOMIC_RELAXED);
}

/* Neighbours mostly point into one buffer, so its sums are kept at hand. */
static void count_holders(void *context, unsigned worker, hsd_run nodes)
{
    const slice_search *search = context;
    const hsd_graph *graph = search->graph;
    buffer seen = {.node = HSD_NO_NODE};
    (void)worker;
    for (hsd_edge_batch batch = {.next = nodes.first};
         hsd_batch_from_ids(graph, nodes.end, &batch);)
        for (size_t i = 0; i < batch.count; i++) {
            const hsd_node source = batch.sources[i], target = batch.targets[i];
            if (!hsd_bit(search->leads, target) || hsd_bit(search->leads, source))
                continue;
            if (target != seen.node) {
                add_holders(buffer_behind(search, seen.node), seen);
                seen = (buffer){.node = target};
            }
            if (source < graph->top && search->units[hsd_graph_shape(graph, source)])
                seen.slices++;
            else
                seen.has_other_holder = true;
        }
    add_holders(buffer_behind(search, seen.node), seen);
}

/* Returns the bytes of the buffers that only a few slices hold. */
static uint64_t sort_holders(slice_search *search)
{
    const hsd_graph *graph = search->graph;
    uint64_t bytes = 0;
    hsd_graph_split(graph, count_holders, search);
    count_holders(search, 0, (hsd_run){graph->top, graph->top + 1});
    for (size_t i = 0; i < HSD_COUNT(&search->buffers, buffer); i++) {
        const buffer *one = &HSD_ITEMS(&search->buffers, buffer)[i];
        bytes += only_few_slices_hold(graph, one) ? hsd_graph_bytes(graph, one->node) : 0;
    }
    return bytes;
}

/* Every kind of slice has its buffer first and its length last. Slices that overlap count twice,
 * which can only acquit a buffer. */
static hsd_status add_lengths(void *context, unsigned worker, size_t chunk_index,
                              const hsd_chunk *chunk, hsd_error *err)
{
    slice_search *search = context;
    uint64_t header_words = search->graph->dump->layout.header_words;
    (void)worker, (void)chunk_index, (void)err;
    for (size_t i = hsd_chunk_first_start(chunk); i < chunk->fragment_count; i++) {
        const hsd_fragment *fragment = &chunk->fragments[i];
        size_t pointer = fragment->first_word + header_words;
        if (!search->units[fragment->shape] || fragment->word_count <= header_words ||
            chunk->classes[pointer] != HSD_WORD_REFERENCE)
            continue;
        buffer *found = buffer_behind(search, hsd_reference_id(chunk->words[pointer]));
        if (found)
            found->used_bytes += chunk->words[fragment->first_word + fragment->word_count - 1] *
                                 search->units[fragment->shape];
    }
    return HSD_OK;
}

static void claim_sliced(hsd_hunt *hunt, const slice_search *search)
{
    for (size_t i = 0; i < HSD_COUNT(&search->buffers, buffer); i++) {
        const buffer *one = &HSD_ITEMS(&search->buffers, buffer)[i];
        if (!only_few_slices_hold(hunt->graph, one) || !hsd_graph_is_held(hunt->graph, one->node) ||
            one->used_bytes > hsd_graph_bytes(hunt->graph, one->node) / MOST_USED_SHARE)
            continue;
        hsd_finding *finding =
            hsd_hunt_finding(hunt, &hsd_slice_leak, hsd_hunt_field_key(hunt, one->node), one->node);
        if (!finding)
            continue;
        hsd_claim_object(hunt, finding, one->node);
        finding->elements++;
        finding->kept_bytes += one->used_bytes;
    }
}

static void release_search(slice_search *search)
{
    free(search->units);
    free(search->leads);
    hsd_buffer_free(&search->buffers);
    hsd_map_free(&search->index_of);
}

static hsd_status find(hsd_hunt *hunt, hsd_error *err)
{
    hsd_dump *dump = hunt->dump;
    HSD_SCOPED(release_search)
    slice_search search = {.graph = hunt->graph,
                           .units = calloc(hsd_dump_info_count(dump) + 1, 1),
                           .leads = hsd_graph_bits(hunt->graph)};
    const hsd_code *codes;
    uint64_t total_bytes = 0;
    bool has_slices = false;
    if (!search.units || !search.leads)
        return hsd_fail_memory(err);
    HSD_TRY(hsd_dump_codes(dump, err, &codes));
    for (size_t shape = 0; shape < hsd_dump_info_count(dump); shape++) {
        hsd_slice_kind kind = hsd_code_slice_kind(&codes[shape]);
        search.units[shape] = kind == HSD_SLICE_UTF16 ? sizeof(uint16_t) : kind != HSD_SLICE_NONE;
        has_slices |= kind != HSD_SLICE_NONE;
    }
    if (has_slices)
        HSD_TRY(list_buffers(&search, err, &total_bytes));
    if (total_bytes < hunt->least_bytes)
        return HSD_OK;
    HSD_TRY(list_wrappers(&search, hunt->labels->names, err));
    if (sort_holders(&search) < hunt->least_bytes)
        return HSD_OK;
    if (hsd_dump_is_redacted(dump)) {
        hsd_dump_warn(dump, "it is redacted, so slices that keep large buffers cannot be found");
        return HSD_OK;
    }
    hsd_scan scan = {.task = "measuring slices",
                     .parts = HSD_PART_DATA,
                     .in_order = true,
                     .context = &search,
                     .visit = add_lengths};
    HSD_TRY(hsd_dump_scan(dump, &scan, err));
    claim_sliced(hunt, &search);
    return HSD_OK;
}

static hsd_status describe(hsd_hunt *hunt, hsd_finding *finding, hsd_error *err)
{
    (void)err;
    finding->is_plural = true;
    finding->subject = HSD_SAY(
        hunt, "Slices that use %s of %s buffer%s keep", hsd_text_bytes(finding->kept_bytes).text,
        hsd_text_count(finding->elements).text, hsd_plural(finding->elements));
    finding->remedy = "Copy the part that you keep, with Data.ByteString.copy or Data.Text.copy, "
                      "and evaluate the copy.";
    return HSD_OK;
}

const hsd_kind_of_leak hsd_slice_leak = {"slice", HSD_LEAK_SLICE, find, NULL, describe, NULL};
