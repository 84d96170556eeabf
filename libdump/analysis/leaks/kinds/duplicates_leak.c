/* Equal copies of one large value, by the field that holds them. Comparing all values takes as long
 * as the rest of the hunt, so it is done only where a sample has found copies. */
#include "libdump/analysis/duplicates/value_hash.h"
#include "libdump/analysis/leaks/describe.h"
#include "libdump/closure/stacks.h"

enum {
    LEAST_COPIES = 20,
    LEAST_VALUE_BYTES = 256,
    SAMPLES = 128,
    LEAST_REPEATED_SHARE = 4,
    MOST_SAMPLED_GROUPS = 24,
    /* Of each value. */
    SAMPLED_OBJECTS = 12,
    SEARCHED_OBJECTS = 256,
    SAMPLED_BUFFERS = 8,
};

enum { VALUES }; /* the note */

static bool has_identity(hsd_role role)
{
    return role == HSD_ROLE_VARIABLE || role >= HSD_ROLE_THUNK;
}

static hsd_status add_own_words(hsd_hunt *hunt, hsd_node node, hsd_error *err, uint64_t *hash)
{
    const hsd_graph *graph = hunt->graph;
    hsd_view view;
    if (has_identity(hsd_graph_role(graph, node))) {
        *hash = hsd_stack_hash_add(*hash, node);
        return HSD_OK;
    }
    HSD_TRY(hsd_view_load(hunt->dump, node, err, &view));
    /* An array's last word may have bytes left over. */
    size_t words = view.object.size_words - (view.code->type == HSD_TYPE_ARR_WORDS);
    for (size_t at = 0; at < words && at < HSD_VIEW_WORDS; at++)
        if (view.classes[at] == HSD_WORD_DATA || view.classes[at] == HSD_WORD_OCTETS ||
            (view.classes[at] == HSD_WORD_REFERENCE &&
             hsd_reference_id(view.words[at]) < graph->static_count))
            *hash = hsd_stack_hash_add(*hash, view.words[at]);
    return HSD_OK;
}

/* Equal values have equal hashes. It follows the heaviest way down for a few objects. */
static hsd_status hash_heaviest_way(hsd_hunt *hunt, hsd_node node, hsd_error *err, uint64_t *hash)
{
    const hsd_graph *graph = hunt->graph;
    for (int i = 0; i < SAMPLED_OBJECTS && node != HSD_NO_NODE; i++) {
        HSD_TRY(add_own_words(hunt, node, err, hash));
        if (has_identity(hsd_graph_role(graph, node)))
            break;
        hsd_node heaviest = HSD_NO_NODE;
        for (hsd_nodes to = hsd_graph_successors(graph, node); to.at < to.end; to.at++)
            if (graph->holder[*to.at] == node &&
                (heaviest == HSD_NO_NODE || hsd_retained_bytes(hunt->holders, *to.at) >
                                                hsd_retained_bytes(hunt->holders, heaviest)))
                heaviest = *to.at;
        node = heaviest;
    }
    return HSD_OK;
}

typedef struct {
    hsd_node node;
    hsd_node buffers[SAMPLED_BUFFERS]; /* the largest first, then HSD_NO_NODE */
} sample;

/* With the first byte arrays of a short depth-first search. A large one is the likeliest to differ,
 * and large ones share few chunks. */
static sample sample_of(const hsd_graph *graph, hsd_node node)
{
    hsd_nodes stack[SEARCHED_OBJECTS + 1] = {{&node, &node + 1}};
    sample found = {.node = node};
    size_t count = 0;
    for (size_t depth = 1, searched = 0;
         depth > 0 && searched < SEARCHED_OBJECTS && count < SAMPLED_BUFFERS;) {
        hsd_nodes *left = &stack[depth - 1];
        if (left->at == left->end) {
            depth--;
            continue;
        }
        hsd_node next = *left->at++;
        searched++;
        if (hsd_graph_type(graph, next) == HSD_TYPE_ARR_WORDS) {
            size_t at = count++;
            for (;
                 at && hsd_graph_bytes(graph, found.buffers[at - 1]) < hsd_graph_bytes(graph, next);
                 at--)
                found.buffers[at] = found.buffers[at - 1];
            found.buffers[at] = next;
        } else if (next >= graph->static_count && !has_identity(hsd_graph_role(graph, next))) {
            stack[depth++] = hsd_graph_successors(graph, next);
        }
    }
    while (count < SAMPLED_BUFFERS)
        found.buffers[count++] = HSD_NO_NODE;
    return found;
}

/* Many groups lead to the same buffers, and each reading may decode a chunk. */
static hsd_status add_buffer(hsd_hunt *hunt, hsd_node buffer, hsd_map *buffer_hashes,
                             hsd_error *err, uint64_t *hash)
{
    if (buffer == HSD_NO_NODE)
        return HSD_OK;
    uint64_t *known = hsd_map_insert(buffer_hashes, (uint64_t)buffer + 1);
    if (!known)
        return hsd_fail_memory(err);
    if (!*known)
        HSD_TRY(add_own_words(hunt, buffer, err, known));
    *hash = hsd_stack_hash_add(*hash, *known);
    return HSD_OK;
}

/* Drops the samples whose key no other has. Returns how many repeat an earlier key. */
static size_t keep_repeated(hsd_map_slot *samples, size_t *count)
{
    size_t kept = 0, repeats = 0;
    hsd_map_slots_sort(samples, *count);
    for (size_t i = 0; i < *count; i++) {
        bool is_repeat = kept > 0 && samples[kept - 1].key == samples[i].key;
        repeats += is_repeat;
        if (is_repeat || (i + 1 < *count && samples[i + 1].key == samples[i].key))
            samples[kept++] = samples[i];
    }
    *count = kept;
    return repeats;
}

/* What can be seen without reading: the weights of the value and of its buffers. */
static uint64_t hash_sizes(const hsd_hunt *hunt, const sample *one)
{
    uint64_t hash = hsd_retained_bytes(hunt->holders, one->node);
    for (size_t i = 0; i < SAMPLED_BUFFERS && one->buffers[i] != HSD_NO_NODE; i++)
        hash = hsd_stack_hash_add(hash, hsd_graph_bytes(hunt->graph, one->buffers[i]));
    return hash;
}

/* Samples of equal sizes are told apart by their buffers, one at a time, and then by their heaviest
 * way. Each step reads by id, so that it decodes a chunk once. */
static hsd_status seems_repeated(hsd_hunt *hunt, size_t index, hsd_map *buffer_hashes,
                                 hsd_error *err, bool *out)
{
    const uint64_t entries = hsd_group_at(&hunt->fold, index)->entries;
    sample samples[SAMPLES];
    hsd_map_slot hashes[SAMPLES], reads[SAMPLES]; /* of samples, and of places in `hashes` */
    size_t count = 0;
    for (hsd_node node = 0; count < SAMPLES && count < entries &&
                            (node = hsd_group_next_entry(hunt, index, node)) < hunt->graph->top;
         node++, count++) {
        samples[count] = sample_of(hunt->graph, node);
        hashes[count] = (hsd_map_slot){hash_sizes(hunt, &samples[count]), count};
    }
    const size_t taken = count;
    for (size_t step = 0;; step++) {
        *out = keep_repeated(hashes, &count) * LEAST_REPEATED_SHARE >= taken;
        if (!*out || step > SAMPLED_BUFFERS)
            return HSD_OK;
        for (size_t i = 0; i < count; i++) {
            const sample *one = &samples[hashes[i].value];
            reads[i] = (hsd_map_slot){step < SAMPLED_BUFFERS ? one->buffers[step] : one->node, i};
        }
        hsd_map_slots_sort(reads, count);
        for (const hsd_map_slot *read = reads; read < reads + count; read++) {
            uint64_t *hash = &hashes[read->value].key;
            HSD_TRY(step < SAMPLED_BUFFERS
                        ? add_buffer(hunt, (hsd_node)read->key, buffer_hashes, err, hash)
                        : hash_heaviest_way(hunt, (hsd_node)read->key, err, hash));
        }
    }
}

/* Unless most are copies, it is not the whole values that are repeated, but perhaps their parts. */
static hsd_status claim_copies(hsd_hunt *hunt, size_t index, const hsd_value_hashes *values,
                               hsd_error *err)
{
    const hsd_object_group *group = hsd_group_at(&hunt->fold, index);
    HSD_SCOPED(hsd_map_free) hsd_map first_with = {0};
    hsd_node top = hunt->graph->top;
    uint64_t copies = 0;
    for (hsd_node node = 0; (node = hsd_group_next_entry(hunt, index, node)) < top; node++) {
        uint64_t *first = hsd_bit(values->is_value, node)
                              ? hsd_map_insert(&first_with, values->hashes[node])
                              : &(uint64_t){0};
        if (!first)
            return hsd_fail_memory(err);
        copies += *first != 0;
        *first = *first ? *first : node;
    }
    hsd_finding *finding =
        2 * copies > group->entries
            ? hsd_hunt_finding(hunt, &hsd_duplicates_leak, hsd_hunt_field_key(hunt, group->example),
                               group->example)
            : NULL;
    if (!finding)
        return HSD_OK;
    for (hsd_node node = 0; (node = hsd_group_next_entry(hunt, index, node)) < top; node++)
        if (hsd_bit(values->is_value, node) &&
            *hsd_map_find(&first_with, values->hashes[node]) != node)
            hsd_claim_object(hunt, finding, node);
    finding->elements += group->entries;
    finding->notes[VALUES] += group->entries - copies;
    return HSD_OK;
}

/* What is in variables is equal only for the moment. */
static bool can_be_shared(const hsd_hunt *hunt, size_t index)
{
    return !has_identity(hsd_group_role(hunt, index)) &&
           hsd_group_role(hunt, hsd_group_at(&hunt->fold, index)->parent) != HSD_ROLE_VARIABLE;
}

static hsd_status find(hsd_hunt *hunt, hsd_error *err)
{
    HSD_SCOPED(hsd_value_hashes_free) hsd_value_hashes values = {0};
    HSD_SCOPED_FREE bool *is_done = calloc(hsd_group_count(&hunt->fold), sizeof *is_done);
    HSD_SCOPED(hsd_map_free) hsd_map buffer_hashes = {0};
    size_t sampled = 0;
    if (!is_done)
        return hsd_fail_memory(err);
    hsd_dump_expect_sorted_reads(hunt->dump);
    HSD_EACH_NOTABLE_GROUP (index, group, hunt) {
        bool is_repeated = false;
        is_done[index] =
            is_done[group->parent] || hunt->group_claims[index] || hunt->claims[group->example];
        if (is_done[index] || hsd_dump_is_redacted(hunt->dump) || group->entries < LEAST_COPIES ||
            hunt->below[index] < hunt->least_bytes ||
            hunt->below[index] / group->entries < LEAST_VALUE_BYTES ||
            !can_be_shared(hunt, index) || sampled++ >= MOST_SAMPLED_GROUPS)
            continue;
        HSD_TRY(seems_repeated(hunt, index, &buffer_hashes, err, &is_repeated));
        if (!is_repeated)
            continue;
        size_t claimed = hunt->finding_count;
        if (!values.hashes)
            HSD_TRY(hsd_value_hashes_find(hunt->dump, hunt->graph, err, &values));
        HSD_TRY(claim_copies(hunt, index, &values, err));
        is_done[index] = hunt->finding_count > claimed;
    }
    hsd_dump_drop_cached_chunks(hunt->dump);
    return HSD_OK;
}

static hsd_status describe(hsd_hunt *hunt, hsd_finding *finding, hsd_error *err)
{
    uint64_t values = finding->notes[VALUES];
    hsd_node whole = finding->head;
    (void)err;
    for (hsd_node at = whole; (at = hunt->graph->holder[at]) != hunt->graph->top &&
                              hsd_graph_role(hunt->graph, at) == HSD_ROLE_VALUE;)
        whole = at;
    finding->element = hsd_value_name(hunt->labels, whole);
    finding->is_plural = true;
    finding->subject =
        HSD_SAY(hunt, "%s copies of %s, each %s, waste", hsd_text_count(finding->elements).text,
                values == 1 ? "one value" : HSD_SAY(hunt, "%s values", hsd_text_count(values).text),
                hsd_noun_for(hunt, whole));
    finding->remedy = "Build the value once and share it, or look each new one up in a table of "
                      "those that are known.";
    return HSD_OK;
}

const hsd_kind_of_leak hsd_duplicates_leak = {"duplicates", HSD_LEAK_CONTAINER, find,
                                              NULL,         describe,           NULL};
