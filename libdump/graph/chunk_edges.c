#include "libdump/graph/chunk_edges.h"

#include "libdump/graph/linkable.h"
#include "libdump/graph/weak_edges.h"

static inline void add_edge(const hsd_edge_rules *rules, hsd_chunk_edges *own, hsd_id target)
{
    if (hsd_graph_is_linkable(rules->graph, target))
        own->targets[own->edges++] = (hsd_node)target;
}

/* HSD_NO_NODE if it gets no edge. */
HSD_HOT hsd_node take_pointer(hsd_chunk_edges *own)
{
    size_t at = own->pointers_done++;
    return own->is_linkable[at / 8] >> at % 8 & 1 ? own->linkable[own->linkable_done++]
                                                  : HSD_NO_NODE;
}

/* A thread that can run uses block_info as the run queue's link backwards. */
static bool is_scheduler_link(const hsd_edge_rules *rules, hsd_node self, uint64_t offset)
{
    const hsd_layout *layout = &rules->graph->dump->layout;
    return offset == layout->tso_link ||
           (offset == layout->tso_block_info && hsd_map_find(&rules->running, (uint64_t)self + 1));
}

static void add_variable_edges(const hsd_edge_rules *rules, hsd_chunk_edges *own,
                               const hsd_chunk *chunk, size_t index)
{
    const hsd_fragment *fragment = &chunk->fragments[index];
    const hsd_closure_type type = hsd_dump_info(rules->graph->dump, fragment->shape)->table.type;
    const hsd_node self = (hsd_node)(chunk->first_id + index);
    const uint64_t lead = index == 0 ? chunk->lead_offset : 0;
    hsd_node last_srt = HSD_NO_NODE, *field;
    /* Pointers are taken in turn, so those of a damaged byte array cannot be passed over. */
    if (type == HSD_TYPE_ARR_WORDS &&
        !memchr(chunk->classes + fragment->first_word, HSD_WORD_REFERENCE, fragment->word_count))
        return;
    for (uint32_t at = 0; at < fragment->word_count; at++) {
        uint8_t word_class = chunk->classes[fragment->first_word + at];
        const uint64_t *word = &chunk->words[fragment->first_word + at];
        uint64_t offset = (lead + at) * HSD_WORD_BYTES;
        if (word_class == HSD_WORD_CODE && rules->of_shape[*word].srt != last_srt)
            add_edge(rules, own, last_srt = rules->of_shape[*word].srt);
        if (word_class != HSD_WORD_REFERENCE)
            continue;
        hsd_node target = take_pointer(own), any = chunk->targets[own->pointers_done - 1];
        if (type == HSD_TYPE_WEAK &&
            (field = hsd_weak_field(&rules->graph->dump->layout, &own->weaks, self, offset)))
            *field = any < rules->graph->top ? any : HSD_NO_NODE;
        else if (target != HSD_NO_NODE &&
                 (type != HSD_TYPE_TSO || !is_scheduler_link(rules, self, offset)))
            own->targets[own->edges++] = target;
    }
}

static void add_unusual_object(const hsd_edge_rules *rules, hsd_chunk_edges *own,
                               const hsd_chunk *chunk, size_t index)
{
    const hsd_fragment *fragment = &chunk->fragments[index];
    const hsd_shape_rule *rule = &rules->of_shape[fragment->shape];
    own->keys[index] = HSD_NO_KEY;
    own->first_edge[index] = (uint32_t)own->edges;
    own->first_pointer[index] = (uint32_t)own->pointers_done;
    own->objects[fragment->shape]++;
    own->words += hsd_fragment_live_words(rules->graph->dump, fragment) -
                  (rule->is_fixed ? fragment->size_words : 0);
    for (uint32_t slot = 0; slot < rule->pointer_count; slot++)
        own->edges += (own->targets[own->edges] = take_pointer(own)) != HSD_NO_NODE;
    if (rule->is_fixed)
        add_edge(rules, own, rule->srt);
    else
        add_variable_edges(rules, own, chunk, index);
    if (hsd_zone_kind(fragment->zone) == HSD_BLOCK_COMPACT) {
        const hsd_region_part *part = hsd_dump_region_at(rules->graph->dump, fragment->address);
        if (part && part->region != chunk->first_id + index)
            add_edge(rules, own, part->region);
    }
}

/* Returns the index of the first object from `index` on that is not plain, or is in another zone;
 * or the end. */
static __attribute__((noinline)) size_t add_plain_objects(const hsd_shape_rule *rules,
                                                          hsd_chunk_edges *own,
                                                          const hsd_chunk *chunk, size_t index)
{
    const size_t count = chunk->fragment_count;
    const uint32_t zone = index < count ? chunk->fragments[index].zone : 0;
    if (hsd_zone_kind(zone) == HSD_BLOCK_COMPACT || hsd_zone_kind(zone) == HSD_BLOCK_STATIC)
        return index;
    const hsd_fragment *fragment = &chunk->fragments[index];
    const hsd_node *linkable = own->linkable + own->linkable_done;
    size_t edges = own->edges, pointers = own->pointers_done;
    for (; index < count; index++, fragment++) {
        const uint32_t shape = fragment->shape;
        const hsd_shape_rule *rule = &rules[shape];
        if (!rule->plain_mask || fragment->zone != zone)
            break;
        uint16_t bits;
        memcpy(&bits, own->is_linkable + pointers / 8, sizeof bits);
        uint32_t kept = (uint32_t)bits >> pointers % 8 & rule->plain_mask % HSD_KEYS_PER_SHAPE;
        size_t kept_count = (size_t)__builtin_popcount(kept);
        pointers += rule->pointer_count;
        own->first_edge[index] = (uint32_t)edges;
        own->keys[index] = (shape + 1) * HSD_KEYS_PER_SHAPE + kept;
        own->objects[shape]++;
        memcpy(own->targets + edges, linkable, HSD_FEW_EDGES * sizeof *linkable);
        linkable += kept_count;
        edges += kept_count;
        own->targets[edges] = rule->srt;
        edges += rule->srt != HSD_NO_NODE;
    }
    own->edges = edges;
    own->pointers_done = pointers;
    own->linkable_done = (size_t)(linkable - own->linkable);
    return index;
}

/* Each array has room for writing and reading a little too far. */
static bool make_room(const hsd_edge_rules *rules, hsd_chunk_edges *own, const hsd_chunk *chunk)
{
    enum { SPARE = 16 };
    size_t objects = chunk->fragment_count, pointers = chunk->target_count + SPARE;
    size_t edges = chunk->word_count + objects + SPARE;
    if ((!own->objects &&
         !(own->objects = calloc(hsd_dump_info_count(rules->graph->dump), sizeof(uint32_t)))) ||
        !hsd_buffer_reserve(&own->store,
                            (3 * objects + pointers + edges) * sizeof(uint32_t) + pointers / 8 + 1))
        return false;
    own->keys = HSD_ITEMS(&own->store, uint32_t);
    own->first_edge = own->keys + objects;
    own->first_pointer = own->first_edge + objects;
    own->linkable = own->first_pointer + objects;
    own->targets = own->linkable + pointers;
    own->is_linkable = (uint8_t *)(own->targets + edges);
    return true;
}

hsd_status hsd_chunk_edges_find(const hsd_edge_rules *rules, hsd_chunk_edges *own,
                                const hsd_chunk *chunk, hsd_error *err)
{
    if (!make_room(rules, own, chunk))
        return hsd_fail_memory(err);
    own->edges = own->pointers_done = own->linkable_done = own->weaks.size = 0;
    hsd_keep_linkable(rules->graph, chunk->targets, chunk->target_count, own->linkable,
                      own->is_linkable);
    if (chunk->lead_offset)
        add_variable_edges(rules, own, chunk, 0);
    for (size_t i = hsd_chunk_first_start(chunk);
         (i = add_plain_objects(rules->of_shape, own, chunk, i)) < chunk->fragment_count; i++)
        add_unusual_object(rules, own, chunk, i);
    own->is_ready = true;
    return own->weaks.failed ? hsd_fail_memory(err) : HSD_OK;
}

void hsd_chunk_edges_free(hsd_chunk_edges *own)
{
    hsd_buffer_free(&own->store);
    hsd_buffer_free(&own->weaks);
    free(own->objects);
}
