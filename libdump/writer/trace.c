/* The work list holds blocks, not objects: it has a fixed size
 * whatever the heap's shape, and the objects that gather in a waiting block are then scanned in
 * address order. A target is marked before it is read, and unmarked if it does not decode. */
#include "libdump/writer/trace.h"
#include "format/base/fail.h"
#include "libdump/linux/pages.h"
#include "libdump/writer/block_groups.h"

enum { BLOCKS_BETWEEN_CHECKS = 1 << 12, DISCARD_STEP_BLOCKS = 1 << 11, CACHE_LINE_BYTES = 64 };

static void mark_static(hsd_writer *writer, uint64_t address)
{
    hsd_recent(writer->recent_statics, address)->key = address;
    if (address == 0 || hsd_map_find(&writer->statics, address))
        return;
    writer->out_of_memory |= !hsd_map_insert(&writer->statics, address);
    hsd_buffer_put_word(&writer->static_order, address);
}

HSD_HOT void mark(hsd_writer *writer, uint64_t pointer)
{
    uint64_t offset = pointer - writer->heap_start;
    if (offset >= writer->heap_bytes) {
        uint64_t address = pointer & ~(uint64_t)HSD_TAG_MASK;
        if (hsd_recent(writer->recent_statics, address)->key != address)
            mark_static(writer, address);
        return;
    }
    hsd_cell *cell = &writer->cells[offset / HSD_CELL_BYTES];
    uint64_t bit = (uint64_t)1 << offset % HSD_CELL_BYTES / HSD_WORD_BYTES;
    if (cell->starts & bit)
        return;
    cell->starts |= bit;
    if (!cell->unscanned) {
        hsd_block *block = &writer->blocks[offset / HSD_BLOCK_BYTES];
        if (!block->unscanned_cells) {
            __builtin_prefetch(cell + HSD_BLOCK_CELLS);
            __builtin_prefetch(cell + HSD_BLOCK_CELLS + HSD_BLOCK_CELLS / 2);
            uint64_t tail = writer->queue_head + writer->queue_length++;
            writer->queue[tail < writer->block_count ? tail : tail - writer->block_count] =
                (uint32_t)(offset / HSD_BLOCK_BYTES);
        }
        block->unscanned_cells |= (uint8_t)(1u << offset % HSD_BLOCK_BYTES / HSD_CELL_BYTES);
    }
    cell->unscanned |= bit;
}

static inline void use_table(hsd_writer *writer, hsd_traced_table *traced)
{
    if (traced->uses++ == 0)
        mark_static(writer, traced->links.srt & ~(uint64_t)HSD_TAG_MASK);
}

static void mark_span(void *context, hsd_word_class word_class, const uint64_t *words,
                      uint64_t count)
{
    hsd_writer *writer = *(hsd_writer **)context;
    if (word_class == HSD_WORD_CODE)
        use_table(writer, hsd_writer_table(writer, words[0]));
    for (uint64_t i = 0; word_class == HSD_WORD_REFERENCE && i < count; i++)
        mark(writer, words[i]);
}

static void scan_object(hsd_writer *writer, uint64_t address, const hsd_traced_object *object)
{
    use_table(writer, object->traced);
    if (object->traced->table.type != HSD_TYPE_ARR_WORDS)
        hsd_writer_walk(&writer, address, object, mark_span);
}

static void scan_static(hsd_writer *writer)
{
    hsd_traced_object object;
    writer->static_order.size -= sizeof(uint64_t);
    uint64_t address = hsd_word_field(writer->static_order.data, writer->static_order.size);
    uint64_t *state = hsd_map_find(&writer->statics, address);
    if (state && hsd_writer_load(writer, address, &object)) {
        *state = 1;
        scan_object(writer, address, &object);
    }
}

/* Readers weigh a region by the record of the group that it lies in, so the two must agree. */
static bool is_sound_region(const hsd_writer *writer, uint64_t address,
                            const hsd_traced_object *region)
{
    uint64_t words = hsd_word_field(region->words, writer->layout->compact_total_words);
    return words >= region->size_words && words <= HSD_MAX_OBJECT_WORDS &&
           hsd_writer_block(writer, address)->kind == HSD_BLOCK_COMPACT &&
           hsd_writer_region_of(writer, address) == address;
}

static void add_live_words(hsd_block *block, uint64_t words)
{
    words += block->live_words;
    block->live_words = words < HSD_MANY_WORDS ? (uint16_t)words : HSD_MANY_WORDS;
}

/* Any heap object. False if none decodes there. */
static bool scan_with_care(hsd_writer *writer, uint64_t address)
{
    hsd_traced_object object;
    if (!hsd_writer_load(writer, address, &object)) {
        uint64_t moved = hsd_writer_forwarded(writer, address);
        if (moved != address && hsd_writer_forwarded(writer, moved) == moved)
            mark(writer, moved);
        return false;
    }
    if (object.traced->table.type == HSD_TYPE_COMPACT_NFDATA &&
        !is_sound_region(writer, address, &object))
        return false;
    scan_object(writer, address, &object);
    add_live_words(hsd_writer_block(writer, address), object.size_words);
    if (hsd_writer_block(writer, address)->kind != HSD_BLOCK_COMPACT) {
        writer->live_words += object.size_words;
        writer->live_objects++;
    } else if (object.traced->table.type == HSD_TYPE_COMPACT_NFDATA) {
        writer->live_words += hsd_word_field(object.words, writer->layout->compact_total_words);
        writer->live_objects++;
    }
    return true;
}

/* The common case: a fixed shape that ends within its block. Returns its words, or else 0. */
static inline uint32_t scan_quickly(hsd_writer *writer, uint64_t offset)
{
    const uint64_t *words = hsd_writer_words(writer, writer->heap_start + offset);
    hsd_traced_table *traced = hsd_writer_table(writer, words[0]);
    if (!traced || traced->shape.size_words == 0 ||
        !hsd_ends_in_block(offset, traced->shape.size_words))
        return 0;
    use_table(writer, traced);
    words += writer->schema.header_words + traced->shape.unused_words;
    for (uint32_t i = 0, count = traced->shape.pointer_words; i < count; i++)
        mark(writer, words[i]);
    return traced->shape.size_words;
}

/* The processor cannot guess which block comes next. A cell at a time spreads the loads.
 * Unless this is inlined by force, GCC drops the call as having no effect. */
HSD_HOT void prefetch_next_block(const hsd_writer *writer, unsigned nth)
{
    uint64_t cell = (uint64_t)writer->queue[writer->queue_head] * HSD_BLOCK_CELLS + nth;
    __builtin_prefetch(&writer->cells[cell]);
    for (size_t at = 0; at < HSD_CELL_BYTES; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)((uintptr_t)writer->heap + cell * HSD_CELL_BYTES + at));
}

static void scan_block(hsd_writer *writer, uint64_t index)
{
    hsd_block *block = &writer->blocks[index];
    bool is_plain = hsd_block_holds_closures(block) && block->kind != HSD_BLOCK_COMPACT;
    if (block->kind == HSD_BLOCK_COMPACT && !block->has_objects)
        mark(writer, hsd_writer_region_of(writer, writer->heap_start + index * HSD_BLOCK_BYTES));
    block->has_objects = true;
    uint64_t words = 0, objects = 0;
    /* A cell's bit stays set while it is scanned, so that the block is not queued again. */
    while (block->unscanned_cells) {
        unsigned nth = (unsigned)__builtin_ctz(block->unscanned_cells);
        hsd_cell *cell = &writer->cells[index * HSD_BLOCK_CELLS + nth];
        uint64_t cell_offset = index * HSD_BLOCK_BYTES + (uint64_t)nth * HSD_CELL_BYTES, bad = 0;
        prefetch_next_block(writer, nth);
        while (cell->unscanned) {
            uint64_t batch = cell->unscanned;
            for (uint64_t left = batch; left; left &= left - 1) {
                uint64_t offset = cell_offset + (uint64_t)__builtin_ctzll(left) * HSD_WORD_BYTES;
                uint32_t size_words = is_plain ? scan_quickly(writer, offset) : 0;
                words += size_words;
                objects += size_words != 0;
                if (!size_words && !scan_with_care(writer, writer->heap_start + offset))
                    bad |= left & (0 - left);
            }
            cell->unscanned &= ~batch;
        }
        cell->starts &= ~bad;
        block->unscanned_cells &= (uint8_t) ~(1u << nth);
    }
    add_live_words(block, words);
    writer->live_words += words;
    writer->live_objects += objects;
}

static void number_statics(hsd_writer *writer)
{
    HSD_SCOPED(hsd_buffer_free) hsd_buffer order = {0};
    for (size_t i = 0; i < writer->statics.capacity; i++)
        if (writer->statics.slots[i].value)
            hsd_buffer_put(&order, &writer->statics.slots[i], sizeof(hsd_map_slot));
    hsd_map_slot *slots = HSD_ITEMS(&order, hsd_map_slot);
    writer->schema.static_count = HSD_COUNT(&order, hsd_map_slot);
    hsd_map_slots_sort(slots, writer->schema.static_count);
    for (hsd_id id = 0; id < writer->schema.static_count; id++) {
        hsd_map_probe(&writer->statics, slots[id].key)->value = id + 1;
        hsd_buffer_put_word(&writer->static_order, slots[id].key);
    }
    writer->out_of_memory |= order.failed || writer->static_order.failed;
}

/* Leaves zeroes in place of the cells. Returns the id that follows the block's. */
static hsd_id number_block(hsd_cell *cells, hsd_id first_id, hsd_block_ids *out)
{
    hsd_block_ids ids = {.first_id = first_id};
    uint16_t count = 0;
    for (size_t i = 0; i < HSD_BLOCK_CELLS; i++) {
        ids.objects_before[i] = count;
        count += (uint16_t)__builtin_popcountll(ids.starts[i] = cells[i].starts);
    }
    memset(cells, 0, HSD_BLOCK_CELLS * sizeof *cells);
    memcpy(out, &ids, sizeof ids);
    return first_id + count;
}

/* The ids grow from the start of the cells, and the pages between the two are given back. */
static void number_heap_objects(hsd_writer *writer)
{
    hsd_block_ids *ids = (hsd_block_ids *)writer->cells;
    hsd_id next = writer->schema.static_count;
    for (uint64_t index = 0; index < writer->block_count;) {
        const uint64_t start = (uint64_t)&writer->cells[index * HSD_BLOCK_CELLS];
        const hsd_id first_id = next;
        for (uint64_t end = index + DISCARD_STEP_BLOCKS; index < end && index < writer->block_count;
             index++)
            if (writer->blocks[index].has_objects)
                next = number_block(&writer->cells[index * HSD_BLOCK_CELLS], next, &ids[index]);
        if (next != first_id)
            hsd_pages_discard(start > (uint64_t)&ids[index] ? start : (uint64_t)&ids[index],
                              (uint64_t)&writer->cells[index * HSD_BLOCK_CELLS]);
    }
    writer->ids = ids;
    writer->schema.object_count = next;
}

hsd_status hsd_trace(hsd_writer *writer, hsd_error *err)
{
    for (size_t i = 0; i < HSD_COUNT(&writer->roots, hsd_extra_root); i++)
        mark(writer, HSD_ITEMS(&writer->roots, hsd_extra_root)[i].pointer);
    for (uint64_t steps = 0; writer->queue_length || writer->static_order.size; steps++) {
        if (steps % BLOCKS_BETWEEN_CHECKS == 0)
            HSD_TRY(hsd_writer_check(writer, "tracing", writer->live_words * HSD_WORD_BYTES,
                                     HSD_UNKNOWN, err));
        if (writer->static_order.size) {
            scan_static(writer);
            continue;
        }
        uint64_t index = writer->queue[writer->queue_head];
        if (++writer->queue_head == writer->block_count)
            writer->queue_head = 0;
        writer->queue_length--;
        scan_block(writer, index);
    }
    number_statics(writer);
    number_heap_objects(writer);
    return hsd_writer_check(writer, NULL, 0, 0, err);
}

uint64_t hsd_trace_rare_reference(hsd_writer *writer, uint64_t pointer)
{
    if (!hsd_writer_in_heap(writer, pointer)) {
        uint64_t address = pointer & ~(uint64_t)HSD_TAG_MASK;
        const uint64_t *known = hsd_map_find(&writer->statics, address);
        if (!known || !*known)
            return HSD_NO_TARGET;
        *hsd_recent(writer->recent_statics, address) = (hsd_map_slot){address, *known};
        return hsd_reference(*known - 1, pointer & HSD_TAG_MASK);
    }
    uint64_t moved = hsd_writer_forwarded(writer, pointer);
    if (moved == pointer || hsd_writer_forwarded(writer, moved) != moved)
        return HSD_NO_TARGET;
    return hsd_trace_reference(writer, moved);
}

uint64_t hsd_trace_next_object(const hsd_writer *writer, uint64_t address, uint64_t end)
{
    while (address < end) {
        if (!hsd_writer_block(writer, address)->has_objects) {
            address += HSD_BLOCK_BYTES - address % HSD_BLOCK_BYTES;
            continue;
        }
        uint64_t starts =
            hsd_trace_starts(writer, (address - writer->heap_start) / HSD_CELL_BYTES) >>
            address % HSD_CELL_BYTES / HSD_WORD_BYTES;
        if (starts) {
            address += (uint64_t)__builtin_ctzll(starts) * HSD_WORD_BYTES;
            return address < end ? address : 0;
        }
        address += HSD_CELL_BYTES - address % HSD_CELL_BYTES;
    }
    return 0;
}
