/* Turns a chunk's sections back into objects. Everything in an hsd_chunk has been checked: shapes
 * and references are in range, addresses ascend, and each fragment's words lie inside `words`. */
#ifndef HSD_FORMAT_DECODER_H
#define HSD_FORMAT_DECODER_H

#include "format/codec.h"
#include "format/container.h"

/* What to decode besides the list of objects. Each costs time, and each is a section. */
enum {
    HSD_PART_HEADERS = 1,    /* the profiling words */
    HSD_PART_REFERENCES = 2, /* pointers and info pointers, and the class of every word */
    HSD_PART_DATA = 4,       /* all other words; implies HSD_PART_REFERENCES */
    HSD_PART_ALL = 7,
    /* In place of the last two, and faster: the pointers as one list of ids. Only objects whose
     * shape is not fixed get their classes and info pointers. */
    HSD_PART_TARGETS = 8,
};

/* In that list: a null or broken pointer, or an id too large for it. */
#define HSD_NO_POINTER UINT32_MAX

typedef struct {
    const hsd_section *objects, *headers, *references, *data; /* headers may be NULL */
} hsd_chunk_sections;

/* An object, or as much of one as this chunk holds. */
typedef struct {
    uint64_t address, size_words; /* of the whole object */
    uint32_t shape, zone;
    uint32_t first_word, word_count; /* its place in the chunk's words */
} hsd_fragment;

typedef struct {
    hsd_id first_id; /* of fragments[0]; the others follow */
    /* If not 0, fragments[0] goes on from an earlier chunk, from this word of the object. */
    uint64_t lead_offset;
    const hsd_fragment *fragments;
    size_t fragment_count, word_count;
    const uint64_t *words;  /* only those of the parts asked for are defined */
    const uint8_t *classes; /* of hsd_word_class; with HSD_PART_REFERENCES */
    const uint32_t *targets;
    size_t target_count;

    hsd_buffer fragment_store, word_store, class_store, target_store;
} hsd_chunk;

void hsd_chunk_free(hsd_chunk *chunk);

/* The index of the first fragment that starts in this chunk. */
static inline size_t hsd_chunk_first_start(const hsd_chunk *chunk)
{
    return chunk->lead_offset != 0;
}

typedef struct hsd_decoder hsd_decoder;

/* One for each thread. NULL when out of memory. Container and schema must outlive it. */
hsd_decoder *hsd_decoder_new(const hsd_container *container, const hsd_schema *schema);
void hsd_decoder_free(hsd_decoder *decoder);

/* Reuses the chunk's storage; all zeroes is a fresh chunk. On failure it has no fragments. */
hsd_status hsd_decode_chunk(hsd_decoder *decoder, const hsd_chunk_sections *sections,
                            unsigned parts, hsd_error *err, hsd_chunk *chunk);
/* Adds parts to a chunk that has been decoded without any. */
hsd_status hsd_decode_parts(hsd_decoder *decoder, const hsd_chunk_sections *sections,
                            unsigned parts, hsd_error *err, hsd_chunk *chunk);

#endif
