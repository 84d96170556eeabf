#include "libdump/writer/slice_coder.h"

#include "format/zone.h"
#include "libdump/writer/trace.h"

enum { POINTER_BATCH = 1024 };

static void encode_span(void *context, hsd_word_class word_class, const uint64_t *words,
                        uint64_t count)
{
    const hsd_slice_coder *out = context;
    uint64_t references[POINTER_BATCH];
    if (word_class == HSD_WORD_CODE) {
        hsd_encode_code(out->encoder, hsd_writer_table(out->writer, words[0])->rank);
    } else if (word_class == HSD_WORD_BROKEN) {
        /* Never 0, which would pass for a null pointer. */
        uint64_t word = words[0] ? words[0] : UINT64_MAX;
        hsd_encode_pointers(out->encoder, &word, &(uint64_t){HSD_NO_TARGET}, 1);
    } else if (word_class != HSD_WORD_REFERENCE) {
        /* In the steps of a heap that is read in place, so that both give the same file. */
        for (uint64_t step; count > 0; count -= step, words += step) {
            step = count < HSD_ARRAY_STEP_WORDS ? count : HSD_ARRAY_STEP_WORDS;
            hsd_encode_values(out->encoder, word_class, words, step);
        }
    } else {
        for (uint64_t step; count > 0; count -= step, words += step) {
            step = count < POINTER_BATCH ? count : POINTER_BATCH;
            for (uint64_t i = 0; i < step; i++)
                references[i] = hsd_trace_reference(out->writer, words[i]);
            hsd_encode_pointers(out->encoder, words, references, step);
        }
    }
}

HSD_HOT void encode_fixed(const hsd_slice_coder *out, uint64_t address, uint32_t zone,
                          const hsd_traced_table *traced, const uint64_t *words)
{
    hsd_writer *writer = out->writer;
    const uint64_t *pointers = words + writer->schema.header_words + traced->shape.unused_words;
    uint64_t references[HSD_FIXED_MAX_WORDS];
    for (uint32_t i = 0; i < traced->shape.pointer_words; i++)
        references[i] = hsd_trace_reference(writer, pointers[i]);
    hsd_object_header header = {address, traced->shape.size_words, traced->rank, zone};
    hsd_encode_fixed(out->encoder, &header, words, references);
}

static bool encode_any(hsd_slice_coder *out, uint64_t address, uint32_t zone)
{
    hsd_traced_object object;
    if (!hsd_writer_load(out->writer, address, &object) || !object.traced->uses)
        return false;
    if (object.traced->shape.size_words) {
        encode_fixed(out, address, zone, object.traced, object.words);
        return true;
    }
    hsd_object_header header = {address, object.size_words, object.traced->rank, zone};
    hsd_encode_variable(out->encoder, &header, object.words);
    hsd_writer_walk(&out->writer, address, &object, encode_span);
    return true;
}

static uint32_t zone_of(const hsd_block *block)
{
    return hsd_zone(block->kind, block->generation);
}

/* Those of its objects that start before `end`. */
static bool encode_block(hsd_slice_coder *out, uint64_t index, uint64_t end)
{
    hsd_writer *writer = out->writer;
    uint32_t zone = zone_of(&writer->blocks[index]);
    for (uint64_t cell = index * HSD_BLOCK_CELLS; cell < (index + 1) * HSD_BLOCK_CELLS; cell++)
        for (uint64_t starts = hsd_trace_starts(writer, cell); starts; starts &= starts - 1) {
            uint64_t address = writer->heap_start + cell * HSD_CELL_BYTES +
                               (uint64_t)__builtin_ctzll(starts) * HSD_WORD_BYTES;
            const uint64_t *words = hsd_writer_words(writer, address);
            /* The processor's own prefetching stops at the end of each page. */
            __builtin_prefetch((const void *)((uintptr_t)words + HSD_BLOCK_BYTES));
            const hsd_traced_table *traced = hsd_writer_table(writer, words[0]);
            if (traced && traced->shape.size_words &&
                (writer->heap || hsd_ends_in_block(address, traced->shape.size_words)))
                encode_fixed(out, address, zone, traced, words);
            else if (address < end && !encode_any(out, address, zone))
                return false;
        }
    return true;
}

/* The part of an array that lies in the slice. */
static bool encode_array_part(hsd_slice_coder *out, uint64_t address, const hsd_slice *slice)
{
    hsd_traced_object array;
    if (!hsd_writer_load(out->writer, address, &array) || !hsd_object_is_array(&array))
        return false;
    hsd_object_header header = {address, array.size_words, array.traced->rank,
                                zone_of(hsd_writer_block(out->writer, address))};
    uint64_t first = slice->array == address ? (slice->start - address) / HSD_WORD_BYTES : 0;
    uint64_t end =
        slice[1].array == address ? (slice[1].start - address) / HSD_WORD_BYTES : array.size_words;
    if (first)
        hsd_encoder_resume(out->encoder, &header, first);
    else
        hsd_encode_variable(out->encoder, &header, array.words);
    hsd_writer_walk_array(&out->writer, address, &array, first, end, encode_span);
    return true;
}

bool hsd_encode_slice(hsd_slice_coder *out, const hsd_slice *slice)
{
    const hsd_writer *writer = out->writer;
    uint64_t last_array = slice[1].array;
    hsd_encoder_seek(out->encoder, slice->first_id);
    if (slice->array && !encode_array_part(out, slice->array, slice))
        return false;
    if (slice->array && slice->array == last_array)
        return true;
    uint64_t end = last_array ? last_array : slice[1].start;
    for (uint64_t at = slice->start - slice->start % HSD_BLOCK_BYTES; at < end;
         at += HSD_BLOCK_BYTES)
        if (hsd_writer_block(writer, at)->has_objects &&
            !encode_block(out, (at - writer->heap_start) / HSD_BLOCK_BYTES, end))
            return false;
    return !last_array || encode_array_part(out, last_array, slice);
}

bool hsd_encode_statics(hsd_slice_coder *out)
{
    for (hsd_id id = 0; id < out->writer->schema.static_count; id++)
        if (!encode_any(out, HSD_ITEMS(&out->writer->static_order, uint64_t)[id],
                        hsd_zone(HSD_BLOCK_STATIC, 0)))
            return false;
    return true;
}
