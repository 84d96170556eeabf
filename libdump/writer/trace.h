/* Marks all that the roots reach, and numbers it in address order. */
#ifndef HSD_WRITER_TRACE_H
#define HSD_WRITER_TRACE_H

#include "libdump/writer/subject_objects.h"

hsd_status hsd_trace(hsd_writer *writer, hsd_error *err);
uint64_t hsd_trace_rare_reference(hsd_writer *writer, uint64_t pointer);

/* After the trace: the reference for a pointer, or HSD_NO_TARGET. */
HSD_HOT uint64_t hsd_trace_reference(hsd_writer *writer, uint64_t pointer)
{
    uint64_t offset = pointer - writer->heap_start;
    unsigned tag = pointer & HSD_TAG_MASK;
    if (offset >= writer->heap_bytes) {
        const hsd_map_slot *recent = hsd_recent(writer->recent_statics, pointer);
        return recent->key == pointer - tag && recent->value
                   ? hsd_reference(recent->value - 1, tag)
                   : hsd_trace_rare_reference(writer, pointer);
    }
    const hsd_block_ids *ids = &writer->ids[offset / HSD_BLOCK_BYTES];
    size_t nth = offset / HSD_CELL_BYTES % HSD_BLOCK_CELLS;
    uint64_t bit = (uint64_t)1 << offset % HSD_CELL_BYTES / HSD_WORD_BYTES;
    if (!(ids->starts[nth] & bit))
        return hsd_trace_rare_reference(writer, pointer);
    return hsd_reference(ids->first_id + ids->objects_before[nth] +
                             (hsd_id)__builtin_popcountll(ids->starts[nth] & (bit - 1)),
                         tag);
}

/* After the trace: a bit for each word of a cell at which a live object starts. */
HSD_HOT uint64_t hsd_trace_starts(const hsd_writer *writer, uint64_t cell)
{
    return writer->ids[cell / HSD_BLOCK_CELLS].starts[cell % HSD_BLOCK_CELLS];
}

/* After the trace: the first live heap object in [address, end), or 0. */
uint64_t hsd_trace_next_object(const hsd_writer *writer, uint64_t address, uint64_t end);

#endif
