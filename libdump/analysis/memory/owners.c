#include "libdump/analysis/memory/owners.h"

#include "libdump/dump/scan.h"
#include "libdump/graph/id_set.h"

/* Array, PlainPtr, ForeignPtr, owner. */
enum { MOST_CLIMBS = 3 };

typedef struct {
    uint64_t index : 38; /* in `wanted`, if it is a wrapper */
    uint64_t shape : 24, found : 1, is_constructor : 1;
} referrer;

typedef struct {
    size_t index; /* in `wanted` */
    referrer source;
} sighting;

typedef struct {
    const hsd_dump *dump;
    bool *is_wrapper;      /* for each shape */
    hsd_id_set wanted;     /* the arrays and the wrappers */
    referrer *referrers;   /* one for each of those */
    hsd_buffer *sightings; /* for each worker, of sighting: those of its latest chunk */
} search;

static void release_search(search *state)
{
    for (unsigned i = 0; state->sightings && i < state->dump->options.threads; i++)
        hsd_buffer_free(&state->sightings[i]);
    free(state->sightings);
    free(state->is_wrapper);
    free(state->referrers);
    hsd_id_set_free(&state->wanted);
}

bool hsd_names_foreign_pointer(const hsd_names *names)
{
    return hsd_name_matches(names->module, "ForeignPtr") && strncmp(names->module, "GHC.", 4) == 0;
}

static hsd_status note_wrappers(void *context, unsigned worker, size_t chunk_index,
                                const hsd_chunk *chunk, hsd_error *err)
{
    search *state = context;
    (void)worker, (void)chunk_index, (void)err;
    for (size_t i = 0; i < chunk->fragment_count; i++)
        if (state->is_wrapper[chunk->fragments[i].shape])
            hsd_id_set_add(&state->wanted, chunk->first_id + i);
    return HSD_OK;
}

static hsd_status list_sightings(void *context, unsigned worker, size_t chunk_index,
                                 const hsd_chunk *chunk, hsd_error *err)
{
    const search *state = context;
    const hsd_id_set wanted = state->wanted;
    const uint8_t *classes = chunk->classes;
    const uint64_t *words = chunk->words;
    hsd_buffer sightings = state->sightings[worker];
    const hsd_fragment *fragment = chunk->fragments;
    (void)chunk_index;
    sightings.size = 0;
    for (size_t at = 0, count = chunk->word_count; at < count; at++) {
        if (classes[at] != HSD_WORD_REFERENCE ||
            !hsd_id_set_has(&wanted, hsd_reference_id(words[at])))
            continue;
        while (at >= fragment->first_word + fragment->word_count)
            fragment++;
        hsd_id source = chunk->first_id + (hsd_id)(fragment - chunk->fragments);
        sighting seen = {
            hsd_id_set_index(&wanted, hsd_reference_id(words[at])),
            {hsd_id_set_index(&wanted, source), fragment->shape, true,
             hsd_type_is_constructor(hsd_dump_info(state->dump, fragment->shape)->table.type)}};
        hsd_buffer_put(&sightings, &seen, sizeof seen);
    }
    state->sightings[worker] = sightings;
    return sightings.failed ? hsd_fail_memory(err) : HSD_OK;
}

static hsd_status note_sightings(void *context, unsigned worker, size_t chunk_index,
                                 const hsd_chunk *chunk, hsd_error *err)
{
    const search *state = context;
    (void)chunk_index, (void)chunk, (void)err;
    for (size_t i = 0; i < HSD_COUNT(&state->sightings[worker], sighting); i++) {
        const sighting *seen = &HSD_ITEMS(&state->sightings[worker], sighting)[i];
        referrer *known = &state->referrers[seen->index];
        if (!known->found || seen->source.is_constructor > known->is_constructor)
            *known = seen->source;
    }
    return HSD_OK;
}

static hsd_status find_referrers(hsd_dump *dump, const hsd_buffer *arrays, search *state,
                                 hsd_error *err)
{
    static const char task[] = "finding owners";
    const hsd_names *names;
    bool has_wrappers = false;
    HSD_TRY(hsd_dump_names(dump, err, &names));
    if (!(state->is_wrapper = calloc(hsd_dump_info_count(dump) + 1, sizeof(bool))) ||
        !(state->sightings = calloc(dump->options.threads, sizeof *state->sightings)) ||
        !hsd_id_set_init(&state->wanted, dump->schema.object_count))
        return hsd_fail_memory(err);
    for (size_t shape = 0; shape < hsd_dump_info_count(dump); shape++)
        has_wrappers |= state->is_wrapper[shape] = hsd_names_foreign_pointer(&names[shape]);
    if (has_wrappers)
        HSD_TRY(hsd_dump_scan(
            dump,
            &(hsd_scan){.task = task, .in_order = true, .context = state, .visit = note_wrappers},
            err));
    for (size_t i = 0; i < HSD_COUNT(arrays, hsd_byte_array); i++)
        hsd_id_set_add(&state->wanted, HSD_ITEMS(arrays, hsd_byte_array)[i].id);
    hsd_id_set_seal(&state->wanted);
    if (!(state->referrers = calloc(state->wanted.count, sizeof *state->referrers)))
        return hsd_fail_memory(err);
    hsd_scan scan = {.task = task,
                     .parts = HSD_PART_REFERENCES,
                     .in_order = true,
                     .context = state,
                     .prepare = list_sightings,
                     .visit = note_sightings};
    return hsd_dump_scan(dump, &scan, err);
}

static uint32_t owner_of(const search *state, hsd_id id)
{
    uint32_t owner = HSD_NO_OWNER;
    uint64_t index = hsd_id_set_index(&state->wanted, id);
    for (int i = 0; i < MOST_CLIMBS && (i == 0 || state->is_wrapper[owner]); i++) {
        const referrer *known = &state->referrers[index];
        if (!known->found)
            break;
        owner = known->shape;
        index = known->index;
    }
    return owner;
}

hsd_status hsd_find_array_owners(hsd_dump *dump, const hsd_occupancy *occupancy, hsd_error *err,
                                 uint32_t **out)
{
    size_t count = HSD_COUNT(&occupancy->arrays, hsd_byte_array);
    HSD_SCOPED(release_search) search state = {.dump = dump};
    *out = NULL;
    if (count)
        HSD_TRY(find_referrers(dump, &occupancy->arrays, &state, err));
    if (!(*out = calloc(count + 1, sizeof **out)))
        return hsd_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        (*out)[i] = owner_of(&state, HSD_ITEMS(&occupancy->arrays, hsd_byte_array)[i].id);
    return HSD_OK;
}
