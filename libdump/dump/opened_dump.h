/* An opened dump. Opening loads and checks its tables, so code that holds one can trust their
 * indices. Chunks are read on demand: all in turn (scan.h) or one object at a time (object.h). */
#ifndef HSD_DUMP_OPENED_DUMP_H
#define HSD_DUMP_OPENED_DUMP_H

#include "format/base/fail.h"
#include "format/base/map.h"
#include "format/decoder.h"
#include "format/zone.h"
#include "hsdump/dump.h"
#include "hsdump/inputs.h"
#include "libdump/ghc/closure_layout.h"
#include "libdump/ghc/release.h"

/* Something worked out from a dump on first use, which lives as long as the dump. */
typedef struct {
    void *value;
    void (*release)(void *value);
} hsd_attachment;

struct hsd_dump {
    char *name;
    hsd_open_options options; /* threads is at least 1 */
    hsd_container container;
    hsd_layout layout;
    hsd_schema schema;

    /* Ids below this are in whole chunks. It is schema.object_count unless the dump is salvaged. */
    hsd_id stored_objects;

    hsd_buffer facts;    /* of hsd_fact */
    hsd_buffer mappings; /* of hsd_mapping */
    hsd_buffer infos;    /* of hsd_info */
    hsd_buffer roots;    /* of hsd_root */
    hsd_buffer regions;  /* of hsd_region_part, by address */
    hsd_buffer chunks;   /* of hsd_chunk_sections, by id */
    size_t first_heap_chunk;

    hsd_section_reader reader;
    hsd_buffer kept;        /* of hsd_buffer: the sections that the tables borrow from */
    hsd_buffer attachments; /* of hsd_attachment */
};

static inline const hsd_info *hsd_dump_info(const hsd_dump *dump, uint64_t shape)
{
    return &HSD_ITEMS(&dump->infos, hsd_info)[shape];
}

static inline size_t hsd_dump_info_count(const hsd_dump *dump)
{
    return HSD_COUNT(&dump->infos, hsd_info);
}

static inline size_t hsd_dump_chunk_count(const hsd_dump *dump)
{
    return HSD_COUNT(&dump->chunks, hsd_chunk_sections);
}

static inline const hsd_chunk_sections *hsd_dump_chunk(const hsd_dump *dump, size_t index)
{
    return &HSD_ITEMS(&dump->chunks, hsd_chunk_sections)[index];
}

HSD_DEFINE_SCOPED(hsd_dump, hsd_dump_close)
HSD_DEFINE_SCOPED(hsd_inputs, hsd_inputs_free)

/* As hsd_dump_open_fd. */
hsd_status hsd_dump_open_part(hsd_file_part part, const char *name, const hsd_open_options *options,
                              hsd_error *err, hsd_dump **out);

/* Puts the dump's name before the error, if status is one, and returns status. */
hsd_status hsd_dump_blame(const hsd_dump *dump, hsd_status status, hsd_error *err);

/* Reads a section, and keeps its content for as long as the dump is open. */
hsd_status hsd_dump_keep_section(hsd_dump *dump, const hsd_section *section, hsd_error *err,
                                 hsd_cursor *out);

/* An attachment is known by its release function. NULL if it has not been made yet. */
void *hsd_dump_attached(const hsd_dump *dump, void (*release)(void *));
/* Takes over value, even on failure. */
hsd_status hsd_dump_attach(hsd_dump *dump, void *value, void (*release)(void *), hsd_error *err);
/* Releases it now, if it is there. Nothing may point into it any more. */
void hsd_dump_detach(hsd_dump *dump, void (*release)(void *));
/* The attachment, which starts as `size` zero bytes on first use. NULL when out of memory. */
void *hsd_dump_attachment(hsd_dump *dump, size_t size, void (*release)(void *));

/* The attachment, which `make` fills in from so many zero bytes if it is not there yet. */
hsd_status hsd_dump_derive(hsd_dump *dump, size_t size,
                           hsd_status (*make)(hsd_dump *dump, void *value, hsd_error *err),
                           void (*release)(void *), hsd_error *err, void **out);

hsd_release hsd_dump_release(const hsd_dump *dump);

void hsd_dump_progress(const hsd_dump *dump, const char *task, uint64_t done, uint64_t total);
void hsd_dump_warn(const hsd_dump *dump, const char *fmt, ...)
    __attribute__((format(printf, 2, 3)));

/* The part of a compact region that holds the address, or NULL. */
const hsd_region_part *hsd_dump_region_at(const hsd_dump *dump, uint64_t address);

uint64_t hsd_dump_compact_words(const hsd_dump *dump, uint32_t shape, uint64_t address);

/* The words that an object counts for: none if it is static or inside a compact region, and all of
 * the region's if it is the region. Takes an hsd_fragment's fields. */
static inline uint64_t hsd_dump_live_words(const hsd_dump *dump, uint32_t shape, uint32_t zone,
                                           uint64_t address, uint64_t size_words)
{
    if (hsd_zone_kind(zone) == HSD_BLOCK_COMPACT)
        return hsd_dump_compact_words(dump, shape, address);
    return hsd_zone_kind(zone) == HSD_BLOCK_STATIC ? 0 : size_words;
}

static inline uint64_t hsd_fragment_live_words(const hsd_dump *dump, const hsd_fragment *fragment)
{
    return hsd_dump_live_words(dump, fragment->shape, fragment->zone, fragment->address,
                               fragment->size_words);
}

/* tables.c: the part of opening that loads the tables. */
hsd_status hsd_dump_load_tables(hsd_dump *dump, hsd_error *err);

#endif
