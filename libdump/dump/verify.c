/* Checks a dump from its checksums up to the agreement of each object with its info table. */
#include "libdump/dump/object.h"
#include "libdump/dump/scan.h"

#include <inttypes.h>

typedef struct {
    hsd_dump_walk walk; /* first, for hsd_dump_walker */
    hsd_verification *counts;
    uint64_t live_words, live_objects;

    /* The object being walked. */
    const uint64_t *words;
    const uint8_t *classes;
    bool mismatch, lost_track;
} verifier;

static void compare_span(void *context, hsd_word_class expected, const uint64_t *words,
                         uint64_t count)
{
    verifier *v = context;
    const uint8_t *classes = v->classes + (words - v->words);
    for (uint64_t i = 0; i < count && !v->lost_track; i++) {
        /* The writer could not decode what follows a broken word either. */
        v->lost_track = classes[i] == HSD_WORD_BROKEN;
        v->mismatch |= classes[i] != expected && classes[i] != HSD_WORD_BROKEN &&
                       !(expected == HSD_WORD_REFERENCE && classes[i] == HSD_WORD_NULL);
    }
}

static bool fits_its_table(verifier *v, const hsd_chunk *chunk, const hsd_fragment *fragment)
{
    const hsd_dump *dump = v->walk.dump;
    const hsd_info_table *table = &hsd_dump_info(dump, fragment->shape)->table;
    v->words = chunk->words + fragment->first_word;
    v->classes = chunk->classes + fragment->first_word;
    v->mismatch = v->lost_track = false;
    uint64_t size = hsd_closure_words(&dump->layout, table, v->words, fragment->word_count);
    if (fragment->word_count < fragment->size_words) /* its size field may be in the next chunk */
        return size > fragment->word_count && size <= fragment->size_words;
    if (size != fragment->size_words)
        return false;
    hsd_walker walker = hsd_dump_walker(&v->walk, compare_span);
    hsd_closure_walk(&walker, table, fragment->address, v->words, size);
    return !v->mismatch || dump->container.cut;
}

static hsd_status check_chunk(void *context, unsigned worker, size_t index, const hsd_chunk *chunk,
                              hsd_error *err)
{
    verifier *v = context;
    const hsd_dump *dump = v->walk.dump;
    const hsd_section *section = hsd_dump_chunk(dump, index)->objects;
    const hsd_shape *shapes = HSD_ITEMS(&dump->schema.shapes, hsd_shape);
    (void)worker;
    for (size_t i = hsd_chunk_first_start(chunk); i < chunk->fragment_count; i++) {
        const hsd_fragment *fragment = &chunk->fragments[i];
        uint32_t kind = hsd_zone_kind(fragment->zone);
        uint64_t live_words = hsd_fragment_live_words(dump, fragment);
        if (kind >= HSD_BLOCK_KIND_COUNT ||
            (kind == HSD_BLOCK_STATIC) != (index < dump->first_heap_chunk) ||
            (shapes[fragment->shape].size_words == 0 && !fits_its_table(v, chunk, fragment)))
            return hsd_section_fail(section, err,
                                    "the object at 0x%" PRIx64 " does not fit its type",
                                    fragment->address);
        v->live_words += live_words;
        v->live_objects += live_words != 0;
    }
    uint64_t pointers = 0, broken = 0;
    for (size_t i = 0; i < chunk->word_count; i++) {
        pointers += chunk->classes[i] == HSD_WORD_REFERENCE;
        broken += chunk->classes[i] == HSD_WORD_BROKEN;
    }
    v->counts->pointers += pointers + broken;
    v->counts->undecodable_pointers += broken;
    return HSD_OK;
}

static void ignore_group(void *context, const hsd_block_group *group)
{
    (void)context;
    (void)group;
}

/* The scan reads the chunks' sections; this reads all others, known or not. */
static hsd_status check_other_sections(hsd_dump *dump, hsd_error *err)
{
    const hsd_section *all = HSD_ITEMS(&dump->container.sections, hsd_section);
    HSD_SCOPED(hsd_buffer_free) hsd_buffer content = {0};
    for (size_t i = 0, chunk = 0; i < HSD_COUNT(&dump->container.sections, hsd_section); i++)
        if (chunk < hsd_dump_chunk_count(dump) && &all[i] == hsd_dump_chunk(dump, chunk)->objects)
            i = (size_t)(hsd_dump_chunk(dump, chunk++)->data - all);
        else
            HSD_TRY(hsd_section_read(&dump->container, &all[i], &dump->reader, err, &content));
    return HSD_OK;
}

/* The facts that the writer counts come last. */
static hsd_status check_total(const hsd_dump *dump, const char *name, uint64_t found,
                              hsd_error *err)
{
    const hsd_section *last = NULL;
    uint64_t stated = hsd_dump_number(dump, name);
    if (stated == found)
        return HSD_OK;
    for (const hsd_section *next;
         (next = hsd_container_next(&dump->container, HSD_SECTION_FACTS, last));)
        last = next;
    if (!last || stated == HSD_UNKNOWN)
        return hsd_fail(err, HSD_E_CORRUPT,
                        "damaged: no section " HSD_SECTION_FACTS " before byte %" PRIu64
                        " gives %s",
                        dump->container.file_bytes, name);
    return hsd_section_fail(last, err, "%s is %" PRIu64 ", but the chunks hold %" PRIu64, name,
                            stated, found);
}

static hsd_status check_all(verifier *v, hsd_error *err)
{
    hsd_dump *dump = v->walk.dump;
    hsd_scan scan = {.task = "verifying",
                     .parts = HSD_PART_ALL,
                     .in_order = true,
                     .context = v,
                     .visit = check_chunk};
    HSD_TRY(check_other_sections(dump, err));
    HSD_TRY(hsd_dump_groups(dump, ignore_group, NULL, err));
    HSD_TRY(hsd_dump_scan(dump, &scan, err));
    if (dump->container.cut)
        return hsd_fail(err, HSD_E_CORRUPT, "cut short at byte %" PRIu64,
                        dump->container.file_bytes);
    uint64_t roots = hsd_dump_number(dump, "undecodable_roots");
    v->counts->undecodable_pointers += roots == HSD_UNKNOWN ? 0 : roots;
    HSD_TRY(check_total(dump, "live_bytes", v->live_words * HSD_WORD_BYTES, err));
    HSD_TRY(check_total(dump, "live_objects", v->live_objects, err));
    return check_total(dump, "undecodable_pointers", v->counts->undecodable_pointers, err);
}

hsd_status hsd_dump_verify(hsd_dump *dump, hsd_error *err, hsd_verification *out)
{
    enum { INDEX_AND_END_MARK = 2 };
    *out = (hsd_verification){.sections = HSD_COUNT(&dump->container.sections, hsd_section) +
                                          INDEX_AND_END_MARK,
                              .objects = dump->stored_objects};
    verifier v = {.walk.dump = dump, .counts = out};
    hsd_status status = check_all(&v, err);
    if (v.walk.failure.status != HSD_OK) {
        *err = v.walk.failure;
        status = err->status;
    }
    hsd_loaded_object_free(&v.walk.function);
    return hsd_dump_blame(dump, status, err);
}
