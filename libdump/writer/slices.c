#include "libdump/writer/slices.h"

#include "libdump/writer/trace.h"

enum { BLOCK_WORDS = HSD_BLOCK_BYTES / HSD_WORD_BYTES };

typedef struct {
    hsd_writer *writer;
    hsd_buffer *slices;
    uint64_t words; /* in the last slice so far */
} plan;

static void begin_slice(plan *p, hsd_slice slice)
{
    hsd_buffer_put(p->slices, &slice, sizeof slice);
    p->words = 0;
}

static void add_block(plan *p, uint64_t index, uint64_t words)
{
    const hsd_writer *writer = p->writer;
    if (!p->slices->size || p->words + words > HSD_CHUNK_USUAL_WORDS)
        begin_slice(p, (hsd_slice){.start = writer->heap_start + index * HSD_BLOCK_BYTES,
                                   .first_id = writer->ids[index].first_id});
    p->words += words;
}

static uint64_t last_object_in(const hsd_writer *writer, uint64_t start)
{
    uint64_t last = 0;
    for (uint64_t at = start; (at = hsd_trace_next_object(writer, at, start + HSD_BLOCK_BYTES));
         at += HSD_WORD_BYTES)
        last = at;
    return last;
}

/* Such a block ends with one large object. Only an array can be read from the middle. */
static void add_large_block(plan *p, uint64_t index)
{
    hsd_writer *writer = p->writer;
    hsd_traced_object object;
    uint64_t start = writer->heap_start + index * HSD_BLOCK_BYTES;
    uint64_t address = last_object_in(writer, start);
    /* After an unsafe stop, objects may seem to overlap. */
    if (!hsd_writer_load(writer, address, &object) || !hsd_object_is_array(&object) ||
        object.size_words <= 2 * BLOCK_WORDS ||
        hsd_trace_next_object(writer, address + HSD_WORD_BYTES,
                              address + object.size_words * HSD_WORD_BYTES)) {
        add_block(p, index, HSD_CHUNK_USUAL_WORDS);
        return;
    }
    hsd_id next_id = hsd_reference_id(hsd_trace_reference(writer, address)) + 1;
    uint64_t done = 2 * BLOCK_WORDS - (address - start) / HSD_WORD_BYTES;
    add_block(p, index, 2 * BLOCK_WORDS);
    while (p->words + (object.size_words - done) > HSD_CHUNK_USUAL_WORDS) {
        done += HSD_CHUNK_USUAL_WORDS - p->words;
        begin_slice(p, (hsd_slice){address + done * HSD_WORD_BYTES, address, next_id});
        /* Each of its slices reads its header. */
        writer->blocks[index].keep = writer->blocks[index + 1].keep = true;
    }
    p->words += object.size_words - done;
}

void hsd_plan_slices(hsd_writer *writer, hsd_buffer *slices)
{
    plan p = {writer, slices, 0};
    for (uint64_t index = 0; index < writer->block_count; index++)
        if (writer->blocks[index].live_words == HSD_MANY_WORDS)
            add_large_block(&p, index);
        else if (writer->blocks[index].live_words)
            add_block(&p, index, writer->blocks[index].live_words);
    begin_slice(&p, (hsd_slice){.start = writer->subject->heap_end});
}
