/* What the stages of the writer share. Each has its own header, and writer.c runs them in order. */
#ifndef HSD_WRITER_WRITER_STATE_H
#define HSD_WRITER_WRITER_STATE_H

#include "format/base/map.h"
#include "format/encoder.h"
#include "libdump/ghc/closure_layout.h"
#include "libdump/writer/subject.h"

enum {
    HSD_CELL_BYTES = 64 * HSD_WORD_BYTES,
    HSD_BLOCK_CELLS = HSD_BLOCK_BYTES / HSD_CELL_BYTES,
    HSD_RECENT_SLOTS = 1024,
    HSD_MANY_WORDS = UINT16_MAX,
    HSD_MOST_TEXT_BYTES = 1 << 16, /* of a name in an info table or a cost centre */
};

/* One bit for each of 64 words of the heap. */
typedef struct {
    uint64_t starts; /* a live object starts here */
    uint64_t unscanned;
} hsd_cell;

/* What a block's cells become after the trace. It is smaller, which makes room for the workers. */
typedef struct {
    hsd_id first_id;
    uint16_t objects_before[HSD_BLOCK_CELLS];
    uint64_t starts[HSD_BLOCK_CELLS];
} hsd_block_ids;

_Static_assert(sizeof(hsd_block_ids) <= HSD_BLOCK_CELLS * sizeof(hsd_cell),
               "a block's ids must not overwrite the cells of the next");

typedef struct {
    uint16_t generation;
    uint16_t live_words;     /* of the objects that start in it, up to HSD_MANY_WORDS */
    uint8_t kind;            /* hsd_block_kind */
    uint8_t unscanned_cells; /* a bit each; not 0 exactly while the block is queued */
    bool has_objects;
    bool starts_group : 1;
    bool keep : 1; /* it is needed to decode other blocks, as a function is */
} hsd_block;

typedef struct {
    hsd_fixed_shape shape; /* size_words is 0 if its closures vary */
    uint32_t rank;         /* its index in the file, once the tables are ranked */
    uint64_t uses;
    hsd_info_table table;
    hsd_info_links links;
} hsd_traced_table;

/* The block that was read last, of a heap that is not in our memory. */
typedef struct {
    uint64_t address;
    bool is_lost; /* a read failed, so the dump must too */
    uint64_t words[HSD_BLOCK_BYTES / HSD_WORD_BYTES];
} hsd_heap_window;

typedef struct {
    const hsd_subject *subject;
    const hsd_layout *layout;
    hsd_sink sink;
    bool out_of_memory;
    /* From then on the maps and blocks do not change, so copies of this struct can share them. */
    bool is_frozen;
    uint64_t next_headroom_check_ns;

    uint64_t heap_start, heap_bytes, block_count;
    const uint8_t *heap; /* may be NULL, as in the subject */
    hsd_heap_window *window;
    hsd_block *blocks;
    hsd_cell *cells;
    const hsd_block_ids *ids; /* after the trace, in the memory of the cells */
    uint32_t *queue;          /* a ring of the blocks that have unscanned objects */
    uint64_t queue_head, queue_length;

    hsd_map tables;    /* info pointer -> hsd_traced_table *, or 0 if it is none */
    hsd_buffer slabs;  /* of the allocations that hold tables and their bitmaps */
    hsd_buffer ranked; /* of hsd_traced_table *: those in use, the commonest first */

    hsd_map statics;          /* address -> 1 + id (1 until ranked), or 0 if it does not decode */
    hsd_map static_functions; /* address -> hsd_traced_table *, of those asked for arguments */
    hsd_buffer static_order;  /* of addresses: unscanned ones, then all in the order of their ids */
    hsd_buffer static_words;  /* the static object last loaded */
    hsd_buffer function_words; /* the function last asked for its arguments */

    /* In front of the two maps. Neighbours, such as the static characters, never collide here. */
    hsd_map_slot recent_tables[HSD_RECENT_SLOTS], recent_statics[HSD_RECENT_SLOTS];

    hsd_buffer roots;       /* of hsd_extra_root */
    hsd_map stack_pointers; /* a running thread's stack -> its real stack pointer */
    hsd_schema schema;
    uint64_t live_words, live_objects, undecodable_pointers;
} hsd_writer;

static inline bool hsd_writer_in_heap(const hsd_writer *writer, uint64_t address)
{
    return address - writer->heap_start < writer->heap_bytes;
}

static inline hsd_block *hsd_writer_block(const hsd_writer *writer, uint64_t address)
{
    return &writer->blocks[(address - writer->heap_start) / HSD_BLOCK_BYTES];
}

/* Copies part of the heap. What cannot be read gives zeroes, and fails the next check. */
void hsd_writer_read_heap(const hsd_writer *writer, uint64_t address, void *out, size_t size);
const uint64_t *hsd_writer_move_window(const hsd_writer *writer, uint64_t address);

/* The words from an address to the end of its block. They last until the next call. */
static inline const uint64_t *hsd_writer_words(const hsd_writer *writer, uint64_t address)
{
    if (__builtin_expect(!writer->heap, false))
        return hsd_writer_move_window(writer, address);
    return (const uint64_t *)(const void *)(writer->heap + (address - writer->heap_start));
}

static inline uint64_t hsd_writer_word(const hsd_writer *writer, uint64_t address)
{
    uint64_t word;
    hsd_writer_read_heap(writer, address, &word, sizeof word);
    return word;
}

static inline bool hsd_ends_in_block(uint64_t address, uint64_t size_words)
{
    return address % HSD_BLOCK_BYTES / HSD_WORD_BYTES + size_words <=
           HSD_BLOCK_BYTES / HSD_WORD_BYTES;
}

static inline bool hsd_block_holds_closures(const hsd_block *block)
{
    return block->kind != HSD_BLOCK_FREE && block->kind != HSD_BLOCK_RUNTIME;
}

/* Static closures and info tables take two words or more. */
static inline hsd_map_slot *hsd_recent(hsd_map_slot *slots, uint64_t address)
{
    return &slots[address / (2 * HSD_WORD_BYTES) % HSD_RECENT_SLOTS];
}

/* Call it every few megabytes of work: reports the task, unless NULL, and says whether to go on. */
hsd_status hsd_writer_check(hsd_writer *writer, const char *task, uint64_t done, uint64_t total,
                            hsd_error *err);

#endif
