/* Streams the chunks, tallies by the keys' values, and only then turns values into names. */
#include "libdump/analysis/census/filter.h"
#include "libdump/dump/scan.h"

typedef struct {
    uint64_t values; /* the second key's in the upper half */
    uint64_t words, objects;
} tally;

enum { SMALL_VALUES = 1 << 16 };

typedef struct {
    hsd_map by_values; /* values + 1 -> index + 1 */
    hsd_buffer tallies;
    tally *small; /* by value, for those below SMALL_VALUES */
    hsd_filter_memory filtering;
} worker_state;

typedef struct {
    const hsd_dump *dump;
    hsd_classifier by;
    worker_state *workers;
} counter;

typedef struct {
    hsd_census census; /* first, so that each leads to the other */
    hsd_strings strings;
    hsd_buffer bands;
    hsd_map by_name; /* 1 + index of the name -> 1 + index of the band */
} owned_census;

static tally *add_tally(worker_state *worker, uint64_t values)
{
    tally *added = hsd_buffer_extend(&worker->tallies, sizeof *added);
    uint64_t *slot = added ? hsd_map_insert(&worker->by_values, values + 1) : NULL;
    if (!slot)
        return NULL;
    *slot = HSD_COUNT(&worker->tallies, tally);
    added->values = values;
    return added;
}

static hsd_status count_part(const counter *c, worker_state *worker, const hsd_chunk *chunk,
                             hsd_error *err)
{
    size_t count = chunk->fragment_count;
    const uint32_t *first = hsd_classify(&c->by, &worker->filtering, chunk);
    if (!first || (!worker->small && !(worker->small = calloc(SMALL_VALUES, sizeof(tally)))))
        return hsd_fail_memory(err);
    tally *small = worker->small;
    const uint32_t *second = first + count;
    for (size_t i = hsd_chunk_first_start(chunk); i < count; i++) {
        uint64_t words = hsd_fragment_live_words(c->dump, &chunk->fragments[i]);
        uint64_t values = (uint64_t)second[i] << 32 | first[i];
        if (values < SMALL_VALUES) {
            small[values].words += words;
            small[values].objects += words != 0;
            continue;
        }
        if (words == 0 || first[i] == HSD_NO_BAND || second[i] == HSD_NO_BAND)
            continue;
        const uint64_t *slot = hsd_map_find(&worker->by_values, values + 1);
        tally *sum =
            slot ? &HSD_ITEMS(&worker->tallies, tally)[*slot - 1] : add_tally(worker, values);
        if (!sum)
            return hsd_fail_memory(err);
        sum->words += words;
        sum->objects++;
    }
    return HSD_OK;
}

/* In parts whose values stay in the processor's nearest caches. */
static hsd_status count_chunk(void *context, unsigned worker, size_t chunk_index,
                              const hsd_chunk *chunk, hsd_error *err)
{
    enum { PART_OBJECTS = 2048 };
    const counter *c = context;
    hsd_chunk part = *chunk;
    (void)chunk_index;
    for (size_t left = chunk->fragment_count; left > 0; left -= part.fragment_count) {
        part.fragment_count = left < PART_OBJECTS ? left : PART_OBJECTS;
        HSD_TRY(count_part(c, &c->workers[worker], &part, err));
        part.first_id += part.fragment_count;
        part.fragments += part.fragment_count;
        part.lead_offset = 0;
    }
    return HSD_OK;
}

static const char *join(hsd_strings *strings, const char *const *parts, size_t count)
{
    return count == 1 ? parts[0] : hsd_strings_format(strings, "%s / %s", parts[0], parts[1]);
}

static bool add_to_band(owned_census *owned, const counter *c, const tally *sum)
{
    hsd_strings *strings = &owned->strings;
    hsd_band fresh = {0};
    for (size_t k = 0; k < c->by.key_count; k++) {
        fresh.values[k] = (uint32_t)(k ? sum->values >> 32 : sum->values);
        hsd_band_label label = c->by.keys[k]->label(c->by.states[k], fresh.values[k], strings);
        fresh.names[k] = hsd_strings_keep(strings, label.name);
        fresh.identities[k] = hsd_strings_keep(strings, label.identity);
        fresh.details[k] = hsd_strings_keep(strings, label.detail ? label.detail : "");
        fresh.locations[k] = hsd_strings_keep(strings, label.location ? label.location : "");
    }
    fresh.name = join(strings, fresh.names, c->by.key_count);
    fresh.identity = join(strings, fresh.identities, c->by.key_count);
    uint64_t *slot = hsd_map_insert(&owned->by_name, hsd_strings_index(strings, fresh.name) + 1);
    if (slot && !*slot) {
        hsd_buffer_put(&owned->bands, &fresh, sizeof fresh);
        *slot = HSD_COUNT(&owned->bands, hsd_band);
    }
    if (!slot || owned->bands.failed || strings->failed)
        return false;
    uint64_t profiling_words = c->dump->layout.header_words - 1;
    uint64_t bytes = (sum->words - sum->objects * profiling_words) * HSD_WORD_BYTES;
    hsd_band *band = &HSD_ITEMS(&owned->bands, hsd_band)[*slot - 1];
    band->bytes += bytes;
    band->objects += sum->objects;
    owned->census.total_bytes += bytes;
    owned->census.total_objects += sum->objects;
    return true;
}

static int largest_first(const void *left, const void *right)
{
    const hsd_band *a = left, *b = right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes)
                                : strcmp(a->name, b->name);
}

static bool keep_options(owned_census *owned, const hsd_census_options *options)
{
    hsd_census_options *kept = &owned->census.options;
    *kept = (hsd_census_options){.max_retainer_set = options->max_retainer_set,
                                 .quiet = options->quiet};
    kept->by = options->by ? hsd_strings_keep(&owned->strings, options->by) : NULL;
    for (size_t i = 0; i < HSD_CENSUS_MAX_FILTERS && options->only[i]; i++)
        kept->only[i] = hsd_strings_keep(&owned->strings, options->only[i]);
    return !owned->strings.failed;
}

/* Censuses that go by shape, or by field and shape, differ only in how they name and sum one count.
 * So the dump keeps it for the next. */
typedef struct {
    hsd_buffer tallies;
    bool has_fields; /* then the field is the first value, and the shape the second */
} kept_count;

static void release_kept_count(void *kept)
{
    hsd_buffer_free(&((kept_count *)kept)->tallies);
    free(kept);
}

static bool goes_by_shape(const hsd_classifier *by, size_t k)
{
    return k < by->key_count && by->keys[k]->classify == hsd_census_by_shape;
}

static bool can_use(const hsd_classifier *by, bool has_fields)
{
    for (size_t k = 0; k < by->key_count; k++)
        if (!goes_by_shape(by, k) && !(has_fields && by->keys[k] == &hsd_field_key))
            return false;
    return by->filter_count == 0;
}

static hsd_status count_objects(hsd_dump *dump, counter *c, hsd_error *err, hsd_buffer *tallies)
{
    hsd_scan scan = {.task = "counting", .parts = c->by.parts, .context = c, .visit = count_chunk};
    const worker_state *end = c->workers + dump->options.threads;
    HSD_TRY(hsd_dump_scan(dump, &scan, err));
    for (uint32_t value = 0; value < SMALL_VALUES; value++)
        for (const worker_state *w = c->workers; w < end; w++)
            if (w->small && w->small[value].objects)
                hsd_buffer_put(tallies,
                               &(tally){value, w->small[value].words, w->small[value].objects},
                               sizeof(tally));
    for (const worker_state *w = c->workers; w < end; w++)
        hsd_buffer_put(tallies, w->tallies.data, w->tallies.size);
    return tallies->failed ? hsd_fail_memory(err) : HSD_OK;
}

static hsd_status make_bands(hsd_dump *dump, counter *c, hsd_error *err, owned_census *owned)
{
    HSD_SCOPED(hsd_buffer_free) hsd_buffer own = {0};
    const hsd_classifier *by = &c->by;
    kept_count *kept = hsd_dump_attachment(dump, sizeof *kept, release_kept_count);
    if (!kept)
        return hsd_fail_memory(err);
    if (!kept->tallies.size || !can_use(by, kept->has_fields)) {
        HSD_TRY(count_objects(dump, c, err, &own));
        if (can_use(by, true) && goes_by_shape(by, by->key_count - 1)) {
            hsd_buffer_free(&kept->tallies);
            *kept = (kept_count){own, !goes_by_shape(by, 0)};
            own = (hsd_buffer){0};
        }
    }
    bool is_kept = !own.size && can_use(by, kept->has_fields);
    const hsd_buffer *tallies = is_kept ? &kept->tallies : &own;
    for (size_t i = 0; i < HSD_COUNT(tallies, tally); i++) {
        tally sum = HSD_ITEMS(tallies, tally)[i];
        uint64_t field = (uint32_t)sum.values, shape = kept->has_fields ? sum.values >> 32 : field;
        if (is_kept)
            sum.values = (goes_by_shape(by, 1) ? shape : field) << 32 |
                         (goes_by_shape(by, 0) ? shape : field);
        if (!add_to_band(owned, c, &sum))
            return hsd_fail_memory(err);
    }
    return HSD_OK;
}

static hsd_status take_census(hsd_dump *dump, const hsd_census_options *options, counter *c,
                              hsd_error *err, owned_census *owned)
{
    HSD_TRY(hsd_classifier_prepare(&c->by, dump, options, err));
    for (size_t k = 0; k < c->by.key_count; k++)
        owned->census.keys[k] = &c->by.keys[k]->info;
    HSD_TRY(make_bands(dump, c, err, owned));
    for (uint32_t value = 0; c->by.key_count == 1 && value < c->by.keys[0]->standing_values;
         value++)
        if (!add_to_band(owned, c, &(tally){.values = value}))
            return hsd_fail_memory(err);
    if (c->by.filter_count && owned->census.total_objects == 0)
        hsd_dump_warn(dump, "no live object passes the filters");
    owned->census.key_count = c->by.key_count;
    owned->census.band_count = HSD_COUNT(&owned->bands, hsd_band);
    owned->census.bands = HSD_ITEMS(&owned->bands, hsd_band);
    if (owned->census.band_count)
        qsort(owned->bands.data, owned->census.band_count, sizeof(hsd_band), largest_first);
    return HSD_OK;
}

hsd_status hsd_census_take(hsd_dump *dump, const hsd_census_options *options, hsd_error *err,
                           hsd_census **out)
{
    static const hsd_census_options defaults;
    counter c = {.dump = dump};
    *out = NULL;
    options = options ? options : &defaults;
    HSD_TRY(hsd_census_keys_parse(options->by, err, c.by.keys, &c.by.key_count));
    owned_census *owned = calloc(1, sizeof *owned);
    c.workers = calloc(dump->options.threads, sizeof *c.workers);
    hsd_status status = owned && c.workers && keep_options(owned, options)
                            ? take_census(dump, options, &c, err, owned)
                            : hsd_fail_memory(err);
    for (unsigned w = 0; c.workers && w < dump->options.threads; w++) {
        hsd_map_free(&c.workers[w].by_values);
        hsd_buffer_free(&c.workers[w].tallies);
        free(c.workers[w].small);
        hsd_filter_memory_free(&c.workers[w].filtering);
    }
    free(c.workers);
    if (status == HSD_OK)
        *out = (hsd_census *)owned;
    else
        hsd_census_free((hsd_census *)owned);
    return status;
}

void hsd_census_free(hsd_census *census)
{
    owned_census *owned = (owned_census *)census;
    if (!owned)
        return;
    hsd_strings_free(&owned->strings);
    hsd_buffer_free(&owned->bands);
    hsd_map_free(&owned->by_name);
    free(owned);
}
