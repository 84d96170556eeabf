/* Groups objects by the hash of their value. A copy is weighed with all that only it points to, and
 * nothing inside a copy that is counted is counted again, so the waste adds up. */
#include "hsdump/duplicates.h"

#include "format/base/string_set.h"
#include "libdump/analysis/duplicates/value_hash.h"
#include "libdump/analysis/memory/owners.h"
#include "libdump/closure/view.h"
#include "libdump/dump/scan.h"
#include "libdump/graph/order.h"

#include <stdatomic.h>

enum {
    BYTES_PER_OBJECT = HSD_GRAPH_BYTES_PER_OBJECT + 10,
    VALUES_PER_CELL = 5,
    BATCH = 1024,
    CELLS_FETCHED_AHEAD = 32,
    MOST_BITS_PER_CELL = 4, /* on average, after shrinking */
    PREVIEW_WIDTH = 48,
    MOST_WRAPPERS = 3,
};

typedef struct {
    uint64_t copies, words, largest_words;
    hsd_node largest;
} repeated_value;

typedef struct {
    hsd_duplicates duplicates;
    hsd_strings texts;
    hsd_buffer rows; /* of hsd_duplicate */
} owned_duplicates;

typedef struct {
    hsd_dump *dump;
    const hsd_graph *graph;
    hsd_value_hashes values;
    /* Lists count whole: "ab" and "cb" are not copies for the sake of their last letter. Once these
     * are known, values.hashes has only theirs, by index. */
    hsd_id_set wholes;
    /* The hashes are shared out among workers: one that may be repeated -> how many have it. */
    hsd_map counts[HSD_MOST_SPLITS];
    unsigned workers;
    uint64_t *candidates; /* bits, by index in `wholes`: the values that those count */
    atomic_bool failed;
    hsd_buffer to_do;    /* of hsd_node */
    hsd_map rows;        /* a repeated hash -> 1 + an index into `repeated` */
    hsd_buffer repeated; /* of repeated_value */
} search;

static inline unsigned worker_for(const search *state, uint64_t hash)
{
    return (unsigned)((hash & UINT16_MAX) * state->workers >> 16);
}

typedef struct {
    uint64_t once, twice;
} filter_cell;

typedef struct {
    filter_cell *cells;
    size_t count;
    unsigned shift; /* each cell stands for 2 to the power of this of the first ones */
} filter;

static inline filter_cell *cell_for(filter f, uint64_t hash)
{
    return &f.cells[(hash >> 32) * f.count >> 32 >> f.shift];
}

static inline uint64_t filter_bits(uint64_t hash)
{
    return UINT64_C(1) << (hash >> 16) % 64 | UINT64_C(1) << (hash >> 22) % 64 |
           UINT64_C(1) << (hash >> 28) % 64;
}

/* Lists the next values whose hashes are this worker's. */
static size_t next_batch(const search *state, unsigned worker, size_t first,
                         uint32_t indices[BATCH])
{
    const uint64_t *hashes = state->values.hashes;
    size_t count = 0,
           end = first + BATCH < state->wholes.count ? first + BATCH : state->wholes.count;
    for (size_t index = first; index < end; index++) {
        indices[count] = (uint32_t)index;
        count += worker_for(state, hashes[index]) == worker;
    }
    return count;
}

/* Joins neighbouring cells for as long as few of their `twice` bits are set, so that the second
 * round stays in the cache. */
static void shrink(filter *f)
{
    uint64_t set_bits = 1;
    for (size_t i = 0; i < f->count; i++)
        set_bits += (uint64_t)__builtin_popcountll(f->cells[i].twice);
    while (set_bits << (f->shift + 1) <= f->count * MOST_BITS_PER_CELL)
        f->shift++;
    for (size_t i = 1; f->shift && i < f->count; i++) {
        uint64_t twice = f->cells[i].twice, *joined = &f->cells[i >> f->shift].twice;
        *joined = i % ((size_t)1 << f->shift) ? *joined | twice : twice;
    }
}

/* Most values occur once. A first round fills a filter, which keeps most of those out of the table.
 */
static void count_hashes(void *context, unsigned worker)
{
    search *state = context;
    const uint64_t *hashes = state->values.hashes;
    filter f = {.count = state->wholes.count / VALUES_PER_CELL / state->workers + 1};
    HSD_SCOPED_ARRAY filter_cell *cells = f.cells =
        hsd_array_new(state->dump, f.count * sizeof *cells);
    hsd_map counts = {0};
    bool failed = !cells;
    for (int round = 0; round < 2 && !failed; round++) {
        for (size_t first = 0; first < state->wholes.count && !failed; first += BATCH) {
            uint32_t indices[BATCH];
            const size_t count = next_batch(state, worker, first, indices);
            for (size_t i = 0, fetched = 0; i < count; i++) {
                for (; fetched < count && fetched < i + CELLS_FETCHED_AHEAD; fetched++)
                    __builtin_prefetch(cell_for(f, hashes[indices[fetched]]));
                uint64_t hash = hashes[indices[i]], bits = filter_bits(hash), *sum;
                filter_cell *cell = cell_for(f, hash);
                if (round == 0) {
                    cell->twice |= (cell->once & bits) == bits ? bits : 0;
                    cell->once |= bits;
                } else if ((cell->twice & bits) == bits &&
                           !(failed |= !(sum = hsd_map_insert(&counts, hash)))) {
                    ++*sum;
                    __atomic_fetch_or(&state->candidates[indices[i] / 64],
                                      UINT64_C(1) << indices[i] % 64, __ATOMIC_RELAXED);
                }
            }
        }
        if (round == 0)
            shrink(&f);
    }
    state->counts[worker] = counts;
    if (failed)
        state->failed = true;
}

/* The words of a copy and of the values that only it points to, which are then candidates no more.
 */
static uint64_t take_whole(search *state, hsd_node node)
{
    uint64_t words = 0;
    for (;; node = HSD_ITEMS(&state->to_do, hsd_node)[HSD_COUNT(&state->to_do, hsd_node)]) {
        words += hsd_graph_form(state->graph, node)->words;
        if (hsd_id_set_has(&state->wholes, node))
            hsd_bit_clear(state->candidates, hsd_id_set_index(&state->wholes, node));
        for (hsd_nodes to = hsd_graph_successors(state->graph, node); to.at < to.end; to.at++)
            if (*to.at != node && hsd_bit(state->values.is_value, *to.at) &&
                !hsd_graph_is_shared(state->graph, *to.at))
                hsd_buffer_put(&state->to_do, to.at, sizeof node);
        if (!state->to_do.size)
            return words;
        state->to_do.size -= sizeof node;
    }
}

static bool add_copy(search *state, hsd_node node, uint64_t hash)
{
    uint64_t *row = hsd_map_insert(&state->rows, hash);
    if (!row || (*row == 0 && !hsd_buffer_extend(&state->repeated, sizeof(repeated_value))))
        return false;
    if (*row == 0)
        *row = HSD_COUNT(&state->repeated, repeated_value);
    repeated_value *value = &HSD_ITEMS(&state->repeated, repeated_value)[*row - 1];
    uint64_t words = take_whole(state, node);
    value->copies++;
    value->words += words;
    if (words > value->largest_words) {
        value->largest_words = words;
        value->largest = node;
    }
    return !state->to_do.failed;
}

static bool keep_wholes(search *state)
{
    hsd_value_hashes *values = &state->values;
    size_t count = 0;
    if (!hsd_id_set_init(&state->wholes, state->graph->top))
        return false;
    for (size_t word = 0; word < state->wholes.words; word++) {
        state->wholes.bits[word] = values->is_value[word] & ~values->is_list_tail[word];
        for (uint64_t bits = state->wholes.bits[word]; bits; bits &= bits - 1)
            values->hashes[count++] = values->hashes[word * 64 + (size_t)__builtin_ctzll(bits)];
    }
    hsd_array_drop_tail(values->hashes, count * sizeof *values->hashes);
    free(HSD_TAKE(values->is_list_tail));
    hsd_id_set_seal(&state->wholes);
    return true;
}

static hsd_status collect_copies(search *state, hsd_error *err)
{
    state->workers = hsd_graph_split_count(state->graph);
    if (!keep_wholes(state) || !(state->candidates = hsd_graph_bits(state->graph)))
        return hsd_fail_memory(err);
    hsd_run_workers(state->workers, count_hashes, state);
    if (state->failed)
        return hsd_fail_memory(err);
    HSD_EACH_DOWNWARD (node, hsd_whole_order(state->graph)) {
        if (!hsd_id_set_has(&state->wholes, node))
            continue;
        uint64_t index = hsd_id_set_index(&state->wholes, node), hash = state->values.hashes[index];
        if (hsd_bit(state->candidates, index) &&
            *hsd_map_find(&state->counts[worker_for(state, hash)], hash) > 1 &&
            !add_copy(state, node, hash))
            return hsd_fail_memory(err);
    }
    return HSD_OK;
}

static uint64_t wasted_bytes(const repeated_value *value)
{
    return (value->words - value->largest_words) * HSD_WORD_BYTES;
}

static int most_wasteful_first(const void *left, const void *right)
{
    const repeated_value *a = left, *b = right;
    if (wasted_bytes(a) != wasted_bytes(b))
        return wasted_bytes(a) < wasted_bytes(b) ? 1 : -1;
    return (a->largest > b->largest) - (a->largest < b->largest);
}

static const char *holder_of(const search *state, const hsd_names *names, hsd_node node)
{
    for (int hop = 0; (node = state->graph->holder[node]) != state->graph->top; hop++) {
        const hsd_names *holder = &names[hsd_graph_shape(state->graph, node)];
        if (hop == MOST_WRAPPERS || !hsd_names_foreign_pointer(holder))
            return holder->name;
    }
    return "";
}

static hsd_status describe(search *state, const repeated_value *value, hsd_error *err,
                           hsd_strings *texts, hsd_duplicate *row)
{
    const hsd_names *names;
    hsd_closure closure;
    HSD_SCOPED_FREE char *preview = NULL;
    HSD_TRY(hsd_dump_names(state->dump, err, &names));
    HSD_TRY(hsd_closure_get(state->dump, value->largest, err, &closure));
    HSD_TRY(hsd_closure_value(state->dump, value->largest, PREVIEW_WIDTH, err, &preview));
    *row = (hsd_duplicate){
        .kind = closure.code->type == HSD_TYPE_ARR_WORDS ? "byte-array"
                : preview[0] == '"'                      ? "string"
                                                         : "value",
        .name = hsd_strings_keep(texts, closure.code->name),
        .preview = hsd_strings_keep(texts, preview),
        .holder = hsd_strings_keep(texts, holder_of(state, names, value->largest)),
        .address = closure.address,
        .copies = value->copies,
        .bytes = value->largest_words * HSD_WORD_BYTES,
        .wasted_bytes = wasted_bytes(value),
    };
    return texts->failed ? hsd_fail_memory(err) : HSD_OK;
}

/* By id, so that each chunk is decoded about once. */
static hsd_status describe_all(search *state, size_t count, hsd_error *err, owned_duplicates *owned)
{
    const repeated_value *values = HSD_ITEMS(&state->repeated, repeated_value);
    hsd_duplicate *rows = hsd_buffer_extend(&owned->rows, (count + 1) * sizeof *rows);
    HSD_SCOPED_FREE hsd_map_slot *by_id = calloc(count + 1, sizeof *by_id);
    if (!rows || !by_id)
        return hsd_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        by_id[i] = (hsd_map_slot){values[i].largest, i};
    hsd_map_slots_sort(by_id, count);
    for (size_t i = 0; i < count; i++) {
        HSD_TRY(
            describe(state, &values[by_id[i].value], err, &owned->texts, &rows[by_id[i].value]));
        hsd_dump_progress(state->dump, "reading values", i + 1, count);
    }
    owned->duplicates.duplicates = rows;
    owned->duplicates.duplicate_count = count;
    return HSD_OK;
}

static hsd_status find(search *state, size_t most, hsd_error *err, owned_duplicates *owned)
{
    hsd_duplicates *found = &owned->duplicates;
    if (hsd_dump_is_redacted(state->dump))
        return hsd_fail(err, HSD_E_UNSUPPORTED,
                        "%s: it is redacted, so it has no values to compare", state->dump->name);
    HSD_TRY(hsd_dump_check_memory_limit(state->dump, BYTES_PER_OBJECT, err));
    HSD_TRY(hsd_dump_graph(state->dump, err, &state->graph));
    HSD_TRY(hsd_value_hashes_find(state->dump, state->graph, err, &state->values));
    HSD_TRY(collect_copies(state, err));
    hsd_array_free(HSD_TAKE(state->values.hashes));

    repeated_value *values = HSD_ITEMS(&state->repeated, repeated_value);
    size_t count = HSD_COUNT(&state->repeated, repeated_value);
    if (count)
        qsort(values, count, sizeof *values, most_wasteful_first);
    found->live_bytes = state->graph->total_bytes;
    for (; found->value_count < count && wasted_bytes(&values[found->value_count]);
         found->value_count++)
        found->wasted_bytes += wasted_bytes(&values[found->value_count]);
    return describe_all(state, most && most < found->value_count ? most : found->value_count, err,
                        owned);
}

hsd_status hsd_duplicates_find(hsd_dump *dump, size_t most, hsd_error *err, hsd_duplicates **out)
{
    owned_duplicates *owned = calloc(1, sizeof *owned);
    search state = {.dump = dump};
    *out = NULL;
    if (!owned)
        return hsd_fail_memory(err);
    hsd_status status = find(&state, most, err, owned);
    hsd_value_hashes_free(&state.values);
    hsd_id_set_free(&state.wholes);
    free(state.candidates);
    hsd_buffer_free(&state.to_do);
    for (size_t i = 0; i < HSD_MOST_SPLITS; i++)
        hsd_map_free(&state.counts[i]);
    hsd_map_free(&state.rows);
    hsd_buffer_free(&state.repeated);
    if (status == HSD_OK)
        *out = &owned->duplicates;
    else
        hsd_duplicates_free(&owned->duplicates);
    return status;
}

void hsd_duplicates_free(hsd_duplicates *duplicates)
{
    owned_duplicates *owned = (owned_duplicates *)duplicates;
    if (!owned)
        return;
    hsd_strings_free(&owned->texts);
    hsd_buffer_free(&owned->rows);
    free(owned);
}
