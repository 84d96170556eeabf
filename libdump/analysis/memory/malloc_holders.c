/* A closure holds a chunk if one of its unboxed words is an address in it. Byte arrays are left
 * out, since those that were never written are full of stale addresses.
 *
 * The main heap of a program that is not position-independent lies among ordinary numbers. There a
 * word counts only if its type says that it is an address, or if it is the very start of a chunk
 * and nearly all the values of that field, over the whole heap, could be addresses too. */
#include "libdump/analysis/memory/malloc_chunks.h"

#include "libdump/dump/scan.h"
#include "libdump/graph/order.h"
#include "libdump/linux/procfs.h"
#include "libdump/names/names.h"

enum {
    ADDRESSES_PER_NUMBER = 9, /* a field needs more than this many, to be taken for an address */
    EVENTLOG_BUFFER_BYTES = 2 << 20,
    LARGE_TABLE_BYTES = 64 << 10,
};

/* No number in common use is as large as an address that the kernel chose. */
static const uint64_t least_unmistakable_address = (uint64_t)1 << 44;

typedef enum {
    ANY_CLOSURE,
    ADDRESS_FIRST,
    C_FINALIZER,
    HASKELL_FINALIZERS,
    NO_ADDRESSES
} shape_kind;

typedef struct {
    shape_kind kind;
    size_t first_score; /* of its unboxed words, if its shape is fixed */
    uint32_t first_data_word;
} shape_rule;

typedef struct {
    size_t chunk, score; /* SIZE_MAX if no score has a say */
    hsd_node holder;
    uint16_t word;
} match;

typedef struct {
    hsd_dump *dump;
    const hsd_malloc_chunks *chunks;
    const hsd_mapping *mappings;
    size_t mapping_count;
    shape_rule *rules;
    int64_t *scores;
    hsd_buffer matches;    /* of match */
    hsd_buffer finalizers; /* of hsd_node */
} search;

static void release_search(search *s)
{
    free(s->rules);
    free(s->scores);
    hsd_buffer_free(&s->matches);
    hsd_buffer_free(&s->finalizers);
}

static shape_kind kind_of(const hsd_info *info, const hsd_names *names)
{
    static const struct {
        const char *module, *constructor;
        shape_kind kind;
    } known[] = {{"Ptr", "Ptr", ADDRESS_FIRST},
                 {"ForeignPtr", "ForeignPtr", ADDRESS_FIRST},
                 {"ForeignPtr", "HaskellFinalizers", HASKELL_FINALIZERS},
                 {"", "C_FINALIZER_LIST", C_FINALIZER}};
    if (info->table.type == HSD_TYPE_ARR_WORDS || strcmp(names->module, "GHC.Types") == 0)
        return NO_ADDRESSES;
    if (strncmp(names->module, "Data.ByteString.Internal", strlen("Data.ByteString.Internal")) ==
            0 &&
        (hsd_name_matches(info->constructor, "PS") || hsd_name_matches(info->constructor, "BS")))
        return ADDRESS_FIRST;
    for (size_t i = 0; i < HSD_LENGTH(known); i++)
        if (hsd_name_matches(info->constructor, known[i].constructor) &&
            (!known[i].module[0] || hsd_name_matches(names->module, known[i].module)))
            return known[i].kind;
    return ANY_CLOSURE;
}

static hsd_status prepare(search *s, hsd_error *err)
{
    const hsd_dump *dump = s->dump;
    const hsd_names *names;
    size_t scores = 0;
    HSD_TRY(hsd_dump_names_quietly(s->dump, err, &names));
    s->mappings = hsd_dump_mappings(s->dump, &s->mapping_count);
    if (!(s->rules = calloc(hsd_dump_info_count(dump) + 1, sizeof *s->rules)))
        return hsd_fail_memory(err);
    for (size_t i = 0; i < hsd_dump_info_count(dump); i++) {
        const hsd_shape *shape = &HSD_ITEMS(&dump->schema.shapes, hsd_shape)[i];
        const hsd_info *info = hsd_dump_info(dump, i);
        uint32_t first = dump->schema.header_words + shape->unused_words +
                         (shape->size_words ? shape->pointer_words : info->table.ptrs);
        s->rules[i] =
            (shape_rule){kind_of(info, &names[i]), shape->size_words ? scores : SIZE_MAX, first};
        scores += shape->size_words;
    }
    return (s->scores = calloc(scores + 1, sizeof *s->scores)) ? HSD_OK : hsd_fail_memory(err);
}

static bool could_be_chunk(const search *s, uint64_t value)
{
    const hsd_mapping *mapping = value % HSD_MALLOC_ALIGNMENT
                                     ? NULL
                                     : hsd_mapping_find(s->mappings, s->mapping_count, value);
    return mapping && mapping->flags & HSD_MAPPING_WRITE;
}

static void note_word(search *s, const shape_rule *rule, hsd_node holder, uint64_t word,
                      uint64_t value)
{
    const hsd_malloc_chunk *first = s->chunks->each, *last = first + s->chunks->count - 1;
    /* A C finalizer has a function, the pointer to give it, and an environment. */
    bool is_address = value >= least_unmistakable_address ||
                      (rule->kind == ADDRESS_FIRST && word == 0) ||
                      (rule->kind == C_FINALIZER && word > 0);
    size_t score =
        is_address || rule->first_score == SIZE_MAX ? SIZE_MAX : rule->first_score + word;
    if (score != SIZE_MAX)
        s->scores[score] += could_be_chunk(s, value) ? 1 : -ADDRESSES_PER_NUMBER;
    if (value < first->address || value >= last->address + last->bytes ||
        (!is_address && value % HSD_MALLOC_ALIGNMENT))
        return;
    const hsd_malloc_chunk *chunk = hsd_malloc_chunk_at(s->chunks, value);
    if (chunk && !chunk->is_cached &&
        (is_address || value == chunk->address + HSD_MALLOC_HEADER_BYTES))
        hsd_buffer_put(&s->matches,
                       &(match){(size_t)(chunk - first), score, holder, (uint16_t)word},
                       sizeof(match));
}

static hsd_status note_objects(void *context, unsigned worker, size_t chunk_index,
                               const hsd_chunk *chunk, hsd_error *err)
{
    search *s = context;
    (void)worker, (void)chunk_index;
    for (size_t i = 0; i < chunk->fragment_count; i++) {
        const hsd_fragment *fragment = &chunk->fragments[i];
        const shape_rule *rule = &s->rules[fragment->shape];
        const uint64_t *words = chunk->words + fragment->first_word;
        const uint8_t *classes = chunk->classes + fragment->first_word;
        hsd_node self = (hsd_node)(chunk->first_id + i);
        uint64_t lead = i == 0 ? chunk->lead_offset : 0;
        if (rule->kind == NO_ADDRESSES)
            continue;
        if (rule->kind == C_FINALIZER || rule->kind == HASKELL_FINALIZERS)
            hsd_buffer_put(&s->finalizers, &self, sizeof self);
        bool is_weak = hsd_dump_info(s->dump, fragment->shape)->table.type == HSD_TYPE_WEAK;
        for (uint32_t at = 0; at < fragment->word_count; at++) {
            if (classes[at] == HSD_WORD_DATA && words[at] && lead + at >= rule->first_data_word)
                note_word(s, rule, self, lead + at - rule->first_data_word, words[at]);
            if (is_weak && classes[at] == HSD_WORD_REFERENCE &&
                (lead + at) * HSD_WORD_BYTES == s->dump->layout.weak_finalizer)
                hsd_buffer_put(&s->finalizers, &(hsd_node){(hsd_node)hsd_reference_id(words[at])},
                               sizeof(hsd_node));
        }
    }
    return s->matches.failed || s->finalizers.failed ? hsd_fail_memory(err) : HSD_OK;
}

/* A bit for the finalizers, and for what they hold. */
static void mark_finalizers(const search *s, const hsd_graph *graph, uint64_t *bits)
{
    for (size_t i = 0; i < HSD_COUNT(&s->finalizers, hsd_node); i++) {
        hsd_node finalizer = HSD_ITEMS(&s->finalizers, hsd_node)[i];
        if (finalizer < graph->static_count || finalizer >= graph->top)
            continue;
        hsd_bit_set(bits, finalizer);
        /* A finalizer may get the address from its dead key. */
        if (!hsd_graph_is_held(graph, finalizer) && graph->holder[finalizer] != graph->top)
            hsd_bit_set(bits, graph->holder[finalizer]);
    }
    HSD_EACH_DOWNWARD (node, hsd_whole_order(graph))
        if (node >= graph->static_count && hsd_bit(bits, graph->holder[node]))
            hsd_bit_set(bits, node);
}

/* A record tells most about a chunk, then any other closure, and a finalizer least. */
static int rank_of(const hsd_graph *graph, const uint64_t *in_finalizer, hsd_node holder)
{
    return hsd_bit(in_finalizer, holder)
               ? 0
               : 1 + hsd_type_is_constructor(hsd_graph_type(graph, holder));
}

static hsd_status choose_holders(search *s, hsd_malloc_holder *holders, hsd_error *err)
{
    const hsd_graph *graph;
    HSD_TRY(hsd_dump_graph(s->dump, err, &graph));
    HSD_SCOPED_FREE uint64_t *in_finalizer = hsd_graph_bits(graph);
    if (!in_finalizer)
        return hsd_fail_memory(err);
    mark_finalizers(s, graph, in_finalizer);
    for (size_t i = 0; i < HSD_COUNT(&s->matches, match); i++) {
        const match *found = &HSD_ITEMS(&s->matches, match)[i];
        hsd_malloc_holder *known = &holders[found->chunk];
        bool is_held = hsd_graph_is_held(graph, found->holder);
        hsd_malloc_state state = !hsd_bit(in_finalizer, found->holder)
                                     ? is_held ? HSD_MALLOC_HELD : HSD_MALLOC_NO_HOLDER
                                 : is_held ? HSD_MALLOC_HELD_WITH_FINALIZER
                                           : HSD_MALLOC_AWAITS_FINALIZER;
        if (state == HSD_MALLOC_NO_HOLDER || known->state == HSD_MALLOC_AWAITS_FINALIZER)
            continue;
        if (known->state < HSD_MALLOC_HELD || state == HSD_MALLOC_AWAITS_FINALIZER ||
            rank_of(graph, in_finalizer, found->holder) >
                rank_of(graph, in_finalizer, known->holder))
            *known = (hsd_malloc_holder){found->holder, found->word, known->state};
        known->state = (uint8_t)(state > known->state ? state : known->state);
    }
    return HSD_OK;
}

static bool fits_exactly(const hsd_dump *dump, const hsd_malloc_chunk *chunk, uint64_t asked_bytes)
{
    uint64_t page_bytes = hsd_dump_number(dump, "page_bytes");
    return chunk->bytes == asked_bytes + HSD_MALLOC_HEADER_BYTES ||
           chunk->bytes == asked_bytes + (page_bytes == HSD_UNKNOWN ? HSD_BLOCK_BYTES : page_bytes);
}

/* The runtime has an eventlog buffer for each capability and one more, from GHC 9.4 on even with no
 * eventlog. Its table of stable pointers doubles as it fills. */
static void mark_unheld(const hsd_dump *dump, const hsd_malloc_chunks *chunks,
                        hsd_malloc_holder *holders)
{
    uint64_t buffers = hsd_dump_number(dump, "capabilities") + 1, table_bytes = HSD_WORD_BYTES;
    for (size_t i = 0; i < HSD_COUNT(&dump->roots, hsd_root); i++) {
        const hsd_root *root = &HSD_ITEMS(&dump->roots, hsd_root)[i];
        while (root->kind == HSD_ROOT_STABLE_POINTER && root->detail < UINT32_MAX &&
               root->detail * HSD_WORD_BYTES >= table_bytes)
            table_bytes *= 2;
    }
    for (size_t i = 0; i < chunks->count; i++) {
        if (chunks->each[i].is_cached)
            holders[i].state = HSD_MALLOC_CACHED;
        if (holders[i].state != HSD_MALLOC_NO_HOLDER)
            continue;
        if (table_bytes >= LARGE_TABLE_BYTES && fits_exactly(dump, &chunks->each[i], table_bytes))
            table_bytes = 0;
        else if (buffers && fits_exactly(dump, &chunks->each[i], EVENTLOG_BUFFER_BYTES))
            buffers--;
        else
            continue;
        holders[i].state = HSD_MALLOC_RUNTIME;
    }
}

static hsd_status find_holders(hsd_dump *dump, void *holders, hsd_error *err)
{
    HSD_SCOPED(release_search) search s = {.dump = dump};
    HSD_TRY(hsd_dump_malloc_chunks(dump, err, &s.chunks));
    if (s.chunks->count == 0)
        return HSD_OK;
    HSD_TRY(prepare(&s, err));
    HSD_TRY(hsd_dump_scan(dump,
                          &(hsd_scan){.task = "finding addresses",
                                      .parts = HSD_PART_DATA,
                                      .in_order = true,
                                      .context = &s,
                                      .visit = note_objects},
                          err));
    match *matches = HSD_ITEMS(&s.matches, match);
    size_t kept = 0;
    for (size_t i = 0; i < HSD_COUNT(&s.matches, match); i++)
        if (matches[i].score == SIZE_MAX || s.scores[matches[i].score] > 0)
            matches[kept++] = matches[i];
    s.matches.size = kept * sizeof *matches;
    if (kept)
        HSD_TRY(choose_holders(&s, holders, err));
    mark_unheld(dump, s.chunks, holders);
    return HSD_OK;
}

static void release_holders(void *holders)
{
    free(holders);
}

hsd_status hsd_dump_malloc_holders(hsd_dump *dump, hsd_error *err, const hsd_malloc_holder **out)
{
    const hsd_malloc_chunks *chunks;
    HSD_TRY(hsd_dump_malloc_chunks(dump, err, &chunks));
    return hsd_dump_derive(dump, (chunks->count + 1) * sizeof **out, find_holders, release_holders,
                           err, (void **)out);
}
