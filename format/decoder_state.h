/* What the files of the decoder share. */
#ifndef HSD_FORMAT_DECODER_STATE_H
#define HSD_FORMAT_DECODER_STATE_H

#include "format/decoder.h"

enum { HSD_BATCH_POINTERS = 1024, HSD_FEW_POINTERS = 4 };

struct hsd_decoder {
    const hsd_container *container;
    const hsd_schema *schema;
    hsd_section_reader reader;
    hsd_buffer content;
    hsd_cursor streams[HSD_SECTION_STREAMS];
    bool invalid; /* something was read that is out of range */
    hsd_pointer_model pointer_model;
    hsd_value_model value_model;
    uint16_t usual_sizes[UINT8_MAX + 1]; /* for a byte that is the whole token of a fixed shape */
    uint64_t listed[HSD_BATCH_POINTERS + HSD_FIXED_MAX_WORDS + HSD_FEW_POINTERS];
};

static inline const hsd_shape *hsd_decoder_shapes(const hsd_decoder *decoder)
{
    return HSD_ITEMS(&decoder->schema->shapes, hsd_shape);
}

/* Which of its object's words, counted from the end of the header, a fragment's word `at` is. */
static inline uint64_t hsd_fragment_field(const hsd_decoder *decoder, const hsd_chunk *chunk,
                                          size_t fragment, uint64_t at)
{
    return (fragment == 0 ? chunk->lead_offset : 0) + at - decoder->schema->header_words;
}

/* Each reads one part of a chunk from the decoder's streams. Failure shows there, or in `invalid`.
 */
void hsd_read_references(hsd_decoder *decoder, hsd_chunk *chunk);
void hsd_read_targets(hsd_decoder *decoder, hsd_chunk *chunk);
void hsd_read_headers(hsd_decoder *decoder, hsd_chunk *chunk);
void hsd_read_data(hsd_decoder *decoder, hsd_chunk *chunk);

#endif
