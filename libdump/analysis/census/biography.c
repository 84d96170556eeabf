/* Lag, use, drag and void. The runtime settles an object's past when it dies, and at exit lets all
 * die (rts/LdvProfile.c). These keys give what it would then report for its last census. */
#include "libdump/analysis/census/key.h"
#include "libdump/dump/scan.h"
#include "libdump/names/cost_centres.h"

#include <inttypes.h>
#include <strings.h>

/* For the keys that count eras, a count is added to FIRST_COUNT. */
enum { INHERENT_USE, LAG, USE, DRAG, VOID, PHASE_COUNT, NEVER_USED = PHASE_COUNT, FIRST_COUNT };

static const char *const phase_names[FIRST_COUNT] = {"INHERENT_USE", "LAG",  "USE",
                                                     "DRAG",         "VOID", "never used"};

typedef struct {
    const hsd_dump *dump;
    uint64_t era; /* the one under way */
    bool noted;
} biographer;

static void release_biographer(void *value)
{
    free(value);
}

/* The runtime does not see when these are used. */
static bool is_inherently_used(const hsd_dump *dump, const hsd_fragment *fragment)
{
    hsd_closure_type type = hsd_dump_info(dump, fragment->shape)->table.type;
    return (type >= HSD_TYPE_MVAR_CLEAN && type <= HSD_TYPE_TREC_CHUNK) || type == HSD_TYPE_BCO ||
           hsd_type_is_small_array(type) || type == HSD_TYPE_COMPACT_NFDATA;
}

static hsd_eras eras_of(const hsd_chunk *chunk, size_t fragment)
{
    return hsd_eras_of(HSD_ERAS_BIOGRAPHY,
                       hsd_header_word(chunk, fragment, HSD_HEADER_PROFILE_WORD));
}

static hsd_status find_latest_era(void *context, unsigned worker, size_t chunk_index,
                                  const hsd_chunk *chunk, hsd_error *err)
{
    biographer *b = context;
    (void)worker, (void)chunk_index, (void)err;
    for (size_t i = hsd_chunk_first_start(chunk); i < chunk->fragment_count; i++) {
        const hsd_fragment *fragment = &chunk->fragments[i];
        if (!hsd_fragment_live_words(b->dump, fragment) || is_inherently_used(b->dump, fragment))
            continue;
        hsd_eras eras = eras_of(chunk, i);
        uint64_t latest = eras.last_use == HSD_UNKNOWN ? eras.created : eras.last_use;
        b->era = latest > b->era ? latest : b->era;
    }
    return HSD_OK;
}

static hsd_status prepare_eras(hsd_dump *dump, const hsd_census_options *options, hsd_error *err,
                               const void **state)
{
    if (hsd_dump_era_kind(dump) != HSD_ERAS_BIOGRAPHY)
        return hsd_fail(err, HSD_E_UNSUPPORTED,
                        "build the program with -prof and run it with +RTS -hb");
    biographer *b = hsd_dump_attachment(dump, sizeof *b, release_biographer);
    *state = b;
    if (!b || b->dump)
        return b ? HSD_OK : hsd_fail_memory(err);
    biographer found = {.dump = dump, .era = hsd_dump_number(dump, "era")};
    if (found.era == HSD_UNKNOWN) {
        hsd_scan scan = {.task = "finding the era",
                         .parts = HSD_PART_HEADERS,
                         .in_order = true,
                         .context = &found,
                         .visit = find_latest_era};
        found.era = 0;
        HSD_TRY(hsd_dump_scan(dump, &scan, err));
        if (!options->quiet)
            hsd_dump_warn(dump,
                          "the current era is not in the dump; taking the latest that an "
                          "object shows, %" PRIu64,
                          found.era);
    }
    *b = found;
    return HSD_OK;
}

static hsd_status prepare_phases(hsd_dump *dump, const hsd_census_options *options, hsd_error *err,
                                 const void **state)
{
    HSD_TRY(prepare_eras(dump, options, err, state));
    biographer *b = hsd_dump_attached(dump, release_biographer);
    if (!b->noted && !options->quiet)
        hsd_dump_warn(dump, "DRAG and VOID are upper bounds: they hold if the program ends at the "
                            "dump, and what it uses later was USE or LAG");
    b->noted = true;
    return HSD_OK;
}

static uint32_t eras_since(const biographer *b, uint64_t era)
{
    return era < b->era ? (uint32_t)((b->era - era) & INT32_MAX) : 0;
}

/* The last census closed the era before this one. What that era used is in use; what came later
 * has not been idle at any census. */
static uint32_t phase_of(const biographer *b, hsd_eras eras)
{
    if (eras.last_use == HSD_UNKNOWN)
        return eras_since(b, eras.created) > 0 ? VOID : LAG;
    return eras_since(b, eras.last_use) > 1 ? DRAG : USE;
}

static uint32_t age_of(const biographer *b, hsd_eras eras)
{
    return FIRST_COUNT + eras_since(b, eras.created);
}

static uint32_t idleness_of(const biographer *b, hsd_eras eras)
{
    return eras.last_use == HSD_UNKNOWN ? NEVER_USED : FIRST_COUNT + eras_since(b, eras.last_use);
}

static void classify(const biographer *b, const hsd_chunk *chunk, uint32_t *values,
                     uint32_t (*value_of)(const biographer *, hsd_eras))
{
    for (size_t i = hsd_chunk_first_start(chunk); i < chunk->fragment_count; i++)
        values[i] = is_inherently_used(b->dump, &chunk->fragments[i])
                        ? INHERENT_USE
                        : value_of(b, eras_of(chunk, i));
}

static void by_phase(const void *state, const hsd_chunk *chunk, uint32_t *values)
{
    classify(state, chunk, values, phase_of);
}

static void by_age(const void *state, const hsd_chunk *chunk, uint32_t *values)
{
    classify(state, chunk, values, age_of);
}

static void by_idleness(const void *state, const hsd_chunk *chunk, uint32_t *values)
{
    classify(state, chunk, values, idleness_of);
}

static hsd_band_label label(const void *state, uint32_t value, hsd_strings *strings)
{
    (void)state;
    if (value >= FIRST_COUNT)
        return hsd_plain_label(hsd_strings_format(strings, "%" PRIu32, value - FIRST_COUNT));
    hsd_band_label phase = hsd_plain_label(phase_names[value]);
    phase.detail = value == DRAG || value == VOID ? "(upper bound)" : NULL;
    return phase;
}

static bool is_phase(const void *state, uint32_t value, const char *typed)
{
    (void)state;
    return strcasecmp(phase_names[value], typed) == 0;
}

const hsd_census_key hsd_biography_key = {
    .info = {"biography", "-hb", "LAG, USE, DRAG, VOID or INHERENT_USE (-prof, +RTS -hb)"},
    .parts = HSD_PART_HEADERS,
    .prepare = prepare_phases,
    .classify = by_phase,
    .label = label,
    .matches = is_phase,
    .standing_values = PHASE_COUNT,
};
const hsd_census_key hsd_age_key = {
    .info = {"age", NULL, "eras since it was made (-prof, +RTS -hb)"},
    .parts = HSD_PART_HEADERS,
    .prepare = prepare_eras,
    .classify = by_age,
    .label = label,
};
const hsd_census_key hsd_idle_key = {
    .info = {"idle", NULL, "eras since it was last used (-prof, +RTS -hb)"},
    .parts = HSD_PART_HEADERS,
    .prepare = prepare_eras,
    .classify = by_idleness,
    .label = label,
};
