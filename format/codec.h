/* What the chunk encoder and decoder share. The codec knows objects, shapes and classes of words,
 * and nothing of GHC. Each word is predicted from its column, which is its shape and position, and
 * a pointer is stored as the difference of two object ids: after a copying collection that is
 * mostly 1. SPEC.md is the reference. */
#ifndef HSD_FORMAT_CODEC_H
#define HSD_FORMAT_CODEC_H

#include "format/base/cursor.h"
#include "hsdump/word.h"

enum {
    HSD_CHUNK_MAX_WORDS = 1 << 20,
    HSD_FIXED_MAX_WORDS = 256,
    HSD_HEADER_MAX_WORDS = 8,
    HSD_VARIABLE_COLUMNS = 4,
    HSD_COLUMN_STREAMS = 128, /* the columns past these share the last stream */
    HSD_COLUMN_STATES = 4096, /* the columns past these share predictions */
    HSD_STATIC_CACHE_SLOTS = 256,
    HSD_CODEC_PAGE_BYTES = 4096,
};

#define HSD_MAX_OBJECTS ((uint64_t)1 << 48)
#define HSD_MAX_OBJECT_WORDS ((uint64_t)1 << 45)

/* After the header, a fixed shape has unused words, then pointers, then data. */
typedef struct {
    uint32_t size_words; /* 0 if each object has its own size and classes */
    uint32_t unused_words, pointer_words;
    /* These are derived, not stored. */
    uint32_t first_column;    /* or a lower one with the same stream and predictions */
    uint8_t first_classes[8]; /* of a shape with no more words than this */
} hsd_shape;

/* The hsd_word_class of each word, as long as its pointers decode; of the header alone if the shape
 * is not fixed. */
void hsd_shape_classes(const hsd_shape *shape, uint32_t header_words, uint8_t *classes);

typedef struct {
    uint64_t object_count, static_count;
    uint32_t header_words;
    hsd_buffer shapes; /* of hsd_shape; the same index names the info table */
} hsd_schema;

void hsd_schema_add(hsd_schema *schema, hsd_shape shape);
void hsd_schema_write(const hsd_schema *schema, hsd_buffer *out);
/* Fails the cursor on a bad record. The caller frees schema->shapes either way. */
void hsd_schema_read(hsd_schema *schema, hsd_cursor *cursor);

/* The keys of a chunk's sections. */
enum { HSD_CHUNK_KEY_FIRST_ID, HSD_CHUNK_KEY_COUNT, HSD_CHUNK_KEY_ADDRESS };

/* The object stream's tokens; a shape's is HSD_TOKEN_FIRST_SHAPE plus its index. */
enum { HSD_TOKEN_GAP, HSD_TOKEN_NEXT_PAGE, HSD_TOKEN_ZONE, HSD_TOKEN_FIRST_SHAPE };

/* A run is a varint: a count (for HSD_WORD_CODE, a shape) above a class. */
enum { HSD_RUN_CLASS_BITS = 3 };

/* A pointer's token is a mode above the pointer's tag. */
typedef enum {
    HSD_POINTER_NEXT,
    HSD_POINTER_FOLLOW,
    HSD_POINTER_STRIDE,
    HSD_POINTER_NEAR_FRONTIER,
    HSD_POINTER_NEAR_COLUMN,
    HSD_POINTER_NEAR_SELF,
    HSD_POINTER_NEAR_LAST,
    HSD_POINTER_STATIC,
    HSD_POINTER_CACHED_STATIC,
    HSD_POINTER_NULL,
    HSD_POINTER_BROKEN,
} hsd_pointer_mode;

/* A value's token is a base above the number of bytes that follow. */
enum { HSD_BASE_ZERO, HSD_BASE_COLUMN, HSD_BASE_LAST, HSD_BASE_COUNT, HSD_VALUE_WIDTH_BITS = 4 };

/* A section's streams: one of its own, then tokens and operands for each column stream. */
enum { HSD_STREAM_OWN, HSD_SECTION_STREAMS = 1 + 2 * HSD_COLUMN_STREAMS };

static inline size_t hsd_token_stream(uint32_t column)
{
    return 1 + (column < HSD_COLUMN_STREAMS ? column : HSD_COLUMN_STREAMS - 1);
}

static inline size_t hsd_operand_stream(uint32_t column)
{
    return hsd_token_stream(column) + HSD_COLUMN_STREAMS;
}

/* The column of a variable object's word, counted from the end of the header. */
static inline uint32_t hsd_variable_column(const hsd_shape *shape, uint64_t field)
{
    return shape->first_column +
           (field < HSD_VARIABLE_COLUMNS ? (uint32_t)field : HSD_VARIABLE_COLUMNS - 1);
}

static inline uint32_t hsd_header_column(uint32_t header_words, uint32_t shape, uint32_t word)
{
    return shape * (header_words - 1) + word - 1;
}

/* Predictions start as zeroes in every chunk. */
typedef struct {
    hsd_id frontier, last;
    struct {
        hsd_id last;
        uint64_t stride;
    } columns[HSD_COLUMN_STATES];
    hsd_id statics[HSD_STATIC_CACHE_SLOTS];
} hsd_pointer_model;

typedef struct {
    uint64_t last, columns[HSD_COLUMN_STATES];
} hsd_value_model;

#endif
