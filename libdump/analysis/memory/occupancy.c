/* Groups and objects both come by ascending address, so one pass joins them. */
#include "libdump/analysis/memory/occupancy.h"

#include "libdump/dump/scan.h"

typedef struct {
    const hsd_dump *dump;
    hsd_occupancy *occupancy;
    bool in_detail;
    size_t at; /* the first group that does not end before the latest object */
} join;

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void add_group(void *context, const hsd_block_group *group)
{
    join *state = context;
    hsd_occupied_group occupied = {.group = *group};
    state->occupancy->knows_residency = group->resident_bytes != HSD_UNKNOWN;
    occupied.group.resident_bytes = least(group->resident_bytes, group->bytes);
    /* A region is one object, whose blocks may lie anywhere. */
    if (group->kind == HSD_BLOCK_COMPACT && hsd_dump_region_at(state->dump, group->address))
        occupied.live_bytes = group->bytes;
    hsd_buffer_put(&state->occupancy->groups, &occupied, sizeof occupied);
}

static hsd_occupied_group *group_at(join *state, uint64_t address)
{
    hsd_occupied_group *groups = HSD_ITEMS(&state->occupancy->groups, hsd_occupied_group);
    size_t count = HSD_COUNT(&state->occupancy->groups, hsd_occupied_group);
    while (state->at < count &&
           groups[state->at].group.address + groups[state->at].group.bytes <= address)
        state->at++;
    return state->at < count && groups[state->at].group.address <= address ? &groups[state->at]
                                                                           : NULL;
}

static uint64_t unused_bytes(const hsd_chunk *chunk, const hsd_fragment *fragment)
{
    uint64_t words = 0;
    for (uint32_t i = 0; i < fragment->word_count; i++)
        words += chunk->classes[fragment->first_word + i] == HSD_WORD_UNUSED;
    return words * HSD_WORD_BYTES;
}

/* Adds the objects after `index` that need only be counted, and returns the last. */
static size_t add_neighbours(const join *state, const hsd_chunk *chunk, size_t index,
                             hsd_occupied_group *occupied)
{
    const hsd_shape *shapes = HSD_ITEMS(&state->dump->schema.shapes, hsd_shape);
    const hsd_fragment *first = &chunk->fragments[index], *next = first + 1;
    uint64_t words = 0, end = occupied->group.address + occupied->group.bytes;
    for (; next < chunk->fragments + chunk->fragment_count && next->address < end &&
           next->zone == first->zone && shapes[next->shape].size_words;
         next++)
        words += next->size_words;
    occupied->live_bytes +=
        least(words * HSD_WORD_BYTES, occupied->group.bytes - occupied->live_bytes);
    occupied->objects += (uint32_t)(next - first - 1);
    return (size_t)(next - 1 - chunk->fragments);
}

static hsd_status add_objects(void *context, unsigned worker, size_t chunk_index,
                              const hsd_chunk *chunk, hsd_error *err)
{
    join *state = context;
    (void)worker;
    for (size_t i = 0; i < chunk->fragment_count; i++) {
        const hsd_fragment *fragment = &chunk->fragments[i];
        uint32_t kind = hsd_zone_kind(fragment->zone);
        if (kind == HSD_BLOCK_STATIC || kind == HSD_BLOCK_COMPACT)
            continue;
        hsd_occupied_group *occupied = group_at(state, fragment->address);
        if (!occupied)
            return hsd_section_fail(hsd_dump_chunk(state->dump, chunk_index)->objects, err,
                                    "the object at %#llx lies in no group of blocks",
                                    (unsigned long long)fragment->address);
        hsd_closure_type type = hsd_dump_info(state->dump, fragment->shape)->table.type;
        if (state->in_detail && type == HSD_TYPE_STACK)
            occupied->unused_stack_bytes += unused_bytes(chunk, fragment);
        if (i < hsd_chunk_first_start(chunk))
            continue;
        hsd_byte_array array = {chunk->first_id + i, fragment->size_words * HSD_WORD_BYTES,
                                state->at};
        occupied->live_bytes += least(array.bytes, occupied->group.bytes - occupied->live_bytes);
        if (occupied->objects++ == 0)
            occupied->first_id = array.id;
        if (state->in_detail && type == HSD_TYPE_ARR_WORDS)
            hsd_buffer_put(&state->occupancy->arrays, &array, sizeof array);
        i = add_neighbours(state, chunk, i, occupied);
    }
    return HSD_OK;
}

static bool has_stack(void *context, const hsd_chunk *chunk)
{
    const join *state = context;
    const hsd_info *infos = hsd_dump_info(state->dump, 0);
    for (size_t i = 0; state->in_detail && i < chunk->fragment_count; i++)
        if (infos[chunk->fragments[i].shape].table.type == HSD_TYPE_STACK)
            return true;
    return false;
}

hsd_status hsd_occupancy_measure(hsd_dump *dump, bool in_detail, hsd_error *err, hsd_occupancy *out)
{
    join state = {dump, out, in_detail, 0};
    *out = (hsd_occupancy){0};
    HSD_TRY(hsd_dump_groups(dump, add_group, &state, err));
    if (out->groups.failed)
        return hsd_fail_memory(err);
    hsd_scan scan = {.task = "measuring blocks",
                     .parts = HSD_PART_REFERENCES,
                     .in_order = true,
                     .context = &state,
                     .needs_parts = has_stack,
                     .visit = add_objects};
    HSD_TRY(hsd_dump_scan(dump, &scan, err));
    return out->arrays.failed ? hsd_fail_memory(err) : HSD_OK;
}

void hsd_occupancy_free(hsd_occupancy *occupancy)
{
    hsd_buffer_free(&occupancy->groups);
    hsd_buffer_free(&occupancy->arrays);
}

hsd_megablock hsd_megablock_read(const hsd_occupied_group *groups, size_t first, size_t count)
{
    const hsd_block_group *lead = &groups[first].group;
    uint64_t number = (lead->address + lead->bytes - 1) / HSD_MEGABLOCK_BYTES;
    hsd_megablock found = {.end = first};
    for (; found.end < count && groups[found.end].group.address / HSD_MEGABLOCK_BYTES <= number;
         found.end++) {
        const hsd_block_group *group = &groups[found.end].group;
        found.bytes += group->bytes;
        if (group->kind == HSD_BLOCK_FREE)
            found.resident_free_bytes += group->resident_bytes;
        else
            found.taken_bytes += group->bytes;
    }
    return found;
}

static hsd_memory_part_kind part_for_rest(const hsd_occupied_group *occupied)
{
    switch (occupied->group.kind) {
    case HSD_BLOCK_FREE:
        return HSD_MEMORY_FREE;
    case HSD_BLOCK_NURSERY:
        return HSD_MEMORY_NURSERY;
    case HSD_BLOCK_RUNTIME:
        return HSD_MEMORY_RUNTIME;
    default:
        break;
    }
    if (occupied->live_bytes == 0 && occupied->group.used_bytes > 0)
        return HSD_MEMORY_DEAD;
    /* A longer pinned group is one large array, which shares its blocks with nothing. */
    if (occupied->group.kind == HSD_BLOCK_PINNED && occupied->group.bytes == HSD_BLOCK_BYTES)
        return HSD_MEMORY_PINNED_SLACK;
    return HSD_MEMORY_BLOCK_SLACK;
}

/* A dump knows how many pages of a group are resident, but not which. Those most likely to have
 * been written are served first. */
void hsd_group_split(const hsd_occupied_group *occupied, uint64_t parts[HSD_MEMORY_PART_COUNT])
{
    const hsd_block_group *group = &occupied->group;
    hsd_memory_part_kind rest = part_for_rest(occupied);
    uint64_t left = group->resident_bytes;
    uint64_t unused_stack = least(occupied->unused_stack_bytes, occupied->live_bytes);
    memset(parts, 0, HSD_MEMORY_PART_COUNT * sizeof *parts);
    left -= parts[HSD_MEMORY_LIVE] = least(left, occupied->live_bytes - unused_stack);
    left -= parts[HSD_MEMORY_UNUSED_STACK] = least(left, unused_stack);
    /* No collection frees any of a nonmoving segment that has a survivor, so its rest is slack. */
    if (group->kind == HSD_BLOCK_SMALL && group->used_bytes > occupied->live_bytes)
        left -= parts[HSD_MEMORY_DEAD] = least(left, group->used_bytes - occupied->live_bytes);
    parts[rest] += left;
}
