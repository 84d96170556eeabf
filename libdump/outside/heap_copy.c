#include "libdump/outside/heap_copy.h"

#include "format/base/fail.h"
#include "libdump/ghc/info.h"
#include "libdump/linux/cores.h"
#include "libdump/linux/headroom.h"
#include "libdump/linux/procfs.h"
#include "libdump/outside/capture_progress.h"
#include "libdump/outside/probe/known_layouts.h"
#include "libdump/outside/scratch.h"
#include "libdump/writer/blocks.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MEGABLOCK = HSD_MEGABLOCK_BYTES,
    BLOCKS = HSD_MEGABLOCK_BYTES / HSD_BLOCK_BYTES,
    FIRST_BLOCK = BLOCKS * HSD_DESCRIPTOR_BYTES / HSD_BLOCK_BYTES, /* after the descriptors */
    USABLE_BLOCKS = BLOCKS - FIRST_BLOCK,
    SMALLEST_GAP_BLOCKS = 3, /* a smaller one is quicker to copy than to step over */
    MOST_WORKERS = 16,       /* more would only wait for the memory bus */
    MEGABLOCKS_PER_WORKER = 8,
    GROWTH_SHARE = 16, /* the pool has room for the heap to grow by one part in this many */
    SPARE_BYTES = 64 << 20,
    SPILL_LAG_MEGABLOCKS = 8,
};

/* Values in in_use. */
enum { UNUSED, OF_GROUPS, OF_ONE_OBJECT };

static uint64_t megablock_count(hsd_range heap)
{
    return (heap.end - heap.start) / MEGABLOCK;
}

/* Fills in_use and counts the used megablocks. Reading only the first descriptor of each leaves
 * the rest to the parallel part. */
static uint64_t find_used(const hsd_image *image, hsd_range heap, uint8_t *in_use)
{
    uint64_t count = megablock_count(heap), used = 0;
    for (uint64_t i = 0, span; i < count; i += span) {
        uint64_t base = heap.start + i * MEGABLOCK;
        uint8_t bytes[HSD_DESCRIPTOR_BYTES];
        span = 1;
        if (!hsd_image_fetch(image, base + FIRST_BLOCK * HSD_DESCRIPTOR_BYTES, bytes, sizeof bytes))
            continue;
        uint64_t blocks = hsd_field(bytes, HSD_BD_BLOCKS, sizeof(uint32_t));
        bool is_free = hsd_word_field(bytes, HSD_BD_FREE) == UINT64_MAX;
        if (hsd_word_field(bytes, HSD_BD_START) != base + FIRST_BLOCK * HSD_BLOCK_BYTES ||
            (is_free && blocks >= USABLE_BLOCKS))
            continue;
        if (!is_free && blocks > USABLE_BLOCKS)
            span = (blocks + FIRST_BLOCK + BLOCKS - 1) / BLOCKS;
        span = span < count - i ? span : count - i;
        memset(in_use + i, span > 1 ? OF_ONE_OBJECT : OF_GROUPS, span);
        used += span;
    }
    return used;
}

uint64_t hsd_count_used_megablocks(const hsd_image *image, hsd_range heap)
{
    HSD_SCOPED_FREE uint8_t *in_use = calloc(megablock_count(heap) + 1, 1);
    return in_use ? find_used(image, heap, in_use) : 0;
}

typedef struct job {
    hsd_heap_copy *copy;
    const hsd_image *image;
    const uint64_t *megablocks; /* the index in the heap of each slot's */
    uint64_t slot_count;
    hsd_layout layout; /* any will do, as all have the same descriptors */
    pthread_t starter;
    atomic_uint_fast64_t next_slot;
    atomic_bool nonmoving, unreadable;
    atomic_int write_error;
} job;

static void run_on_all_cores(void *(*work)(void *), job *shared)
{
    pthread_t helpers[MOST_WORKERS];
    size_t wanted = shared->copy->threads;
    size_t started = 0;
    shared->starter = pthread_self();
    while (started + 1 < wanted && started + 1 < MOST_WORKERS &&
           (started + 1) * MEGABLOCKS_PER_WORKER < shared->slot_count &&
           pthread_create(&helpers[started], NULL, work, shared) == 0)
        started++;
    work(shared);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}

static void *touch_slots(void *context)
{
    job *j = context;
    for (uint64_t slot; (slot = j->next_slot++) < j->slot_count;) {
        if (pthread_equal(pthread_self(), j->starter))
            hsd_report_progress(j->copy->options, "making room", slot, j->slot_count);
        for (uint64_t at = 0; at < MEGABLOCK; at += HSD_LEAST_PAGE_BYTES)
            ((volatile uint8_t *)j->copy->pool)[slot * MEGABLOCK + at] = 0;
    }
    return NULL;
}

void hsd_heap_copy_report(const hsd_heap_copy *copy)
{
    hsd_report_progress(copy->options, "copying the heap", copy->copied_bytes, HSD_UNKNOWN);
}

typedef struct {
    job *job;
    uint64_t base, pending; /* the megablock, and the first of its bytes not yet dealt with */
    uint8_t *to;
    bool ok;
} megablock_copy;

static void fetch_up_to(megablock_copy *m, uint64_t end)
{
    m->ok &= m->pending >= end || hsd_image_fetch(m->job->image, m->pending,
                                                  m->to + (m->pending - m->base), end - m->pending);
    m->pending = end;
}

static const uint8_t *copied_descriptors(void *context, uint64_t megablock)
{
    (void)megablock;
    return ((megablock_copy *)context)->to;
}

static void step_over_if_free(void *context, const hsd_block_group *group)
{
    megablock_copy *m = context;
    if (group->kind == HSD_BLOCK_NONMOVING)
        m->job->nonmoving = true;
    if (group->kind == HSD_BLOCK_FREE && group->bytes >= SMALLEST_GAP_BLOCKS * HSD_BLOCK_BYTES) {
        fetch_up_to(m, group->address);
        m->pending += group->bytes;
    }
}

static bool fetch_megablock(job *j, uint64_t index, uint8_t *to)
{
    uint64_t base = j->copy->range.start + index * MEGABLOCK;
    megablock_copy m = {.job = j, .base = base, .pending = base, .to = to, .ok = true};
    if (j->copy->in_use[index] == OF_GROUPS) {
        fetch_up_to(&m, base + FIRST_BLOCK * HSD_BLOCK_BYTES);
        hsd_scan_groups(&j->layout, base, base + MEGABLOCK, copied_descriptors, step_over_if_free,
                        &m);
    }
    fetch_up_to(&m, base + MEGABLOCK);
    j->copy->copied_bytes += MEGABLOCK;
    if (!j->image->pid && pthread_equal(pthread_self(), j->starter)) /* a core has no tracer */
        hsd_heap_copy_report(j->copy);
    return m.ok;
}

/* Pages that wait to be written cannot be reclaimed, so keep only a few of them. */
static void spill_megablock(job *j, uint64_t slot, const uint8_t *bytes)
{
    int file = j->copy->spill_file;
    off_t offset = (off_t)(j->megablocks[slot] * MEGABLOCK);
    ssize_t written = pwrite(file, bytes, MEGABLOCK, offset);
    if (written != MEGABLOCK)
        j->write_error = written < 0 ? errno : ENOSPC;
    sync_file_range(file, offset, MEGABLOCK, SYNC_FILE_RANGE_WRITE);
    if (slot >= SPILL_LAG_MEGABLOCKS)
        sync_file_range(file, (off_t)(j->megablocks[slot - SPILL_LAG_MEGABLOCKS] * MEGABLOCK),
                        MEGABLOCK, SYNC_FILE_RANGE_WAIT_BEFORE);
}

static void *copy_megablocks(void *context)
{
    job *j = context;
    HSD_SCOPED_FREE uint8_t *buffer = j->copy->spilled ? malloc(MEGABLOCK) : NULL;
    if (j->copy->spilled && !buffer)
        j->write_error = ENOMEM;
    for (uint64_t slot;
         !j->unreadable && !j->write_error && (slot = j->next_slot++) < j->slot_count;) {
        uint8_t *to = buffer ? memset(buffer, 0, MEGABLOCK) : j->copy->pool + slot * MEGABLOCK;
        if (!fetch_megablock(j, j->megablocks[slot], to))
            j->unreadable = true;
        else if (buffer)
            spill_megablock(j, slot, buffer);
    }
    return NULL;
}

static void drop_pool(hsd_heap_copy *copy)
{
    if (copy->pool)
        munmap(copy->pool, copy->pool_bytes);
    copy->pool = NULL;
    copy->pool_bytes = 0;
}

static bool grow_pool(hsd_heap_copy *copy, uint64_t size)
{
    if (size <= copy->pool_bytes)
        return true;
    void *pool = copy->pool ? mremap(copy->pool, copy->pool_bytes, size, MREMAP_MAYMOVE)
                            : hsd_reserve_pages(size);
    if (!pool || pool == MAP_FAILED)
        return false;
    madvise(pool, size, MADV_HUGEPAGE);
    copy->pool = pool;
    copy->pool_bytes = size;
    return true;
}

static hsd_status make_room(hsd_heap_copy *copy, uint64_t size, hsd_error *err)
{
    if (copy->spilled || (size <= copy->allowed_bytes && grow_pool(copy, size)))
        return HSD_OK;
    drop_pool(copy);
    HSD_TRY(hsd_scratch_open(copy->options, "a copy of the heap does not fit in memory", err,
                             &copy->spill_file));
    copy->spilled = true;
    return HSD_OK;
}

/* The program's next major collection needs as much room as the copy does, but uses the free
 * megablocks that it has kept first. A quarter of the room is always left to it. */
static uint64_t room_for_copy(uint64_t headroom, uint64_t free_bytes)
{
    uint64_t half = headroom > SPARE_BYTES ? (headroom - SPARE_BYTES) / 2 : 0;
    return half + (free_bytes < half ? free_bytes : half) / 2;
}

/* At least so much of the heap is free and resident. What has been given back lazily is left out,
 * since the kernel counts that as room already. */
static uint64_t kept_free_bytes(pid_t pid, hsd_range heap, uint64_t used_megablocks)
{
    HSD_SCOPED(hsd_mappings_free) hsd_mappings mappings = {0};
    uint64_t resident = 0, lazy_bytes = hsd_proc_lazily_freed_bytes(pid);
    if (lazy_bytes == HSD_UNKNOWN || !hsd_proc_mappings(pid, true, &mappings))
        return 0;
    for (size_t i = 0; i < HSD_COUNT(&mappings.list, hsd_mapping); i++) {
        const hsd_mapping *mapping = &HSD_ITEMS(&mappings.list, hsd_mapping)[i];
        if (mapping->start < heap.end && mapping->end > heap.start &&
            mapping->resident_bytes != HSD_UNKNOWN)
            resident += mapping->resident_bytes;
    }
    uint64_t taken = used_megablocks * MEGABLOCK + lazy_bytes;
    return resident > taken ? resident - taken : 0;
}

hsd_status hsd_heap_copy_prepare(hsd_heap_copy *copy, const hsd_image *image, hsd_range heap,
                                 const hsd_capture_options *options, hsd_error *err)
{
    *copy = (hsd_heap_copy){.options = options,
                            .threads = options->threads ? options->threads : hsd_usable_cores()};
    uint64_t used = image->pid ? hsd_count_used_megablocks(image, heap) : 0;
    /* Limits above the program matter only where they are above us too. */
    uint64_t headroom = hsd_memory_headroom(0);
    copy->allowed_bytes = room_for_copy(headroom, 0);
    if (used * MEGABLOCK > copy->allowed_bytes && options->pause != HSD_PAUSE_ALWAYS)
        copy->allowed_bytes = room_for_copy(headroom, kept_free_bytes(image->pid, heap, used));
    /* Arranging the copy needs addresses for it twice over, and a spilled one needs them once. */
    uint64_t addresses = hsd_address_space_room(), extent = heap.end - heap.start + SPARE_BYTES;
    if (addresses < extent + copy->allowed_bytes)
        copy->allowed_bytes = addresses > extent ? addresses - extent : 0;
    uint64_t fitting_bytes = copy->allowed_bytes;
    if (options->max_memory_bytes && options->max_memory_bytes < copy->allowed_bytes)
        copy->allowed_bytes = options->max_memory_bytes;
    if (!image->pid)
        return HSD_OK; /* nobody waits for the copy of a core */

    copy->is_skipped = options->pause == HSD_PAUSE_ALWAYS ||
                       (options->pause == HSD_PAUSE_AUTO && used * MEGABLOCK > fitting_bytes);
    if (copy->is_skipped)
        return HSD_OK;
    if (addresses < extent)
        return hsd_fail(err, HSD_E_NOMEM, "a copy of the heap does not fit");
    if ((used + used / GROWTH_SHARE) * MEGABLOCK <= copy->allowed_bytes)
        used += used / GROWTH_SHARE;
    HSD_TRY(make_room(copy, used * MEGABLOCK, err));
    job touching = {.copy = copy, .slot_count = copy->pool_bytes / MEGABLOCK};
    run_on_all_cores(touch_slots, &touching);
    return HSD_OK;
}

static const uint8_t *fetched_descriptors(void *context, uint64_t megablock)
{
    megablock_copy *m = context;
    return hsd_image_fetch(m->job->image, megablock, m->to, FIRST_BLOCK * HSD_BLOCK_BYTES) ? m->to
                                                                                           : NULL;
}

static void note_kind(void *context, const hsd_block_group *group)
{
    ((megablock_copy *)context)->job->copy->nonmoving |= group->kind == HSD_BLOCK_NONMOVING;
}

static void look_without_copying(hsd_heap_copy *copy, const hsd_image *image)
{
    uint8_t descriptors[FIRST_BLOCK * HSD_BLOCK_BYTES];
    job j = {.copy = copy, .image = image};
    hsd_known_layout(image->cpu, HSD_OLDEST_SERIES, HSD_TSO_PLAIN, false, false, &j.layout);
    hsd_scan_groups(&j.layout, copy->range.start, copy->range.end, fetched_descriptors, note_kind,
                    &(megablock_copy){.job = &j, .to = descriptors});
}

hsd_status hsd_heap_copy_take(hsd_heap_copy *copy, const hsd_image *image, hsd_range heap,
                              hsd_error *err)
{
    copy->range = heap;
    if (copy->is_skipped) {
        look_without_copying(copy, image);
        return HSD_OK;
    }
    copy->in_use = calloc(megablock_count(heap) + 1, 1);
    if (!copy->in_use)
        return hsd_fail_memory(err);
    uint64_t used = find_used(image, heap, copy->in_use);
    if (used == 0)
        return hsd_fail(err, HSD_E_CORRUPT, "the heap's memory is missing");
    HSD_TRY(make_room(copy, used * MEGABLOCK, err));
    HSD_SCOPED_FREE uint64_t *megablocks = malloc(used * sizeof *megablocks);
    if (!megablocks)
        return hsd_fail_memory(err);
    job j = {.copy = copy, .image = image, .megablocks = megablocks};
    hsd_known_layout(image->cpu, HSD_OLDEST_SERIES, HSD_TSO_PLAIN, false, false, &j.layout);
    for (uint64_t i = 0; i < megablock_count(heap); i++)
        if (copy->in_use[i])
            megablocks[j.slot_count++] = i;
    run_on_all_cores(copy_megablocks, &j);
    assert(j.slot_count == used);
    copy->nonmoving = j.nonmoving;
    errno = j.write_error;
    if (errno)
        return hsd_fail_errno(err, "cannot spill %" PRIu64 " MiB of heap (see --spill-dir)", used);
    if (j.unreadable)
        return hsd_fail(err, HSD_E_CORRUPT, "part of the heap's memory is missing");
    return HSD_OK;
}

static hsd_status map_spill_file(hsd_heap_copy *copy, uint64_t size, hsd_error *err)
{
    void *bytes = MAP_FAILED;
    if (ftruncate(copy->spill_file, (off_t)size) == 0 && fdatasync(copy->spill_file) == 0)
        bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                     copy->spill_file, 0);
    if (bytes == MAP_FAILED)
        return hsd_fail_errno(err, "cannot spill the heap (see --spill-dir)");
    copy->bytes = bytes;
    return HSD_OK;
}

/* Moves the pool's last bytes. It shrinks from its end so that it is always one mapping. */
static void move_from_pool(hsd_heap_copy *copy, uint8_t *to, uint64_t size, bool may_remap)
{
    uint8_t *from = copy->pool + copy->pool_bytes - size;
    copy->pool_bytes -= size;
    if (may_remap && mremap(from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) != MAP_FAILED)
        return;
    for (; size > 0; size -= MEGABLOCK) {
        memcpy(to + size - MEGABLOCK, from + size - MEGABLOCK, MEGABLOCK);
        munmap(from + size - MEGABLOCK, MEGABLOCK);
    }
}

hsd_status hsd_heap_copy_arrange(hsd_heap_copy *copy, hsd_error *err)
{
    enum { MOST_REMAPS = 16000 }; /* each makes two mappings, of the 65530 that Linux allows */
    uint64_t count = megablock_count(copy->range), used_bytes = 0, remaps = 0;
    if (copy->is_skipped)
        return HSD_OK;
    if (copy->spilled)
        return map_spill_file(copy, count * MEGABLOCK, err);
    copy->bytes = hsd_reserve_pages(count * MEGABLOCK);
    if (!copy->bytes)
        return hsd_fail_memory(err);
    for (uint64_t i = 0; i < count; i++)
        used_bytes += copy->in_use[i] ? MEGABLOCK : 0;
    if (copy->pool_bytes > used_bytes)
        munmap(copy->pool + used_bytes, copy->pool_bytes - used_bytes);
    copy->pool_bytes = used_bytes;
    for (uint64_t end = count, first; end > 0; end = first ? first - 1 : 0) {
        for (first = end; first > 0 && copy->in_use[first - 1];)
            first--;
        if (first < end)
            move_from_pool(copy, copy->bytes + first * MEGABLOCK, (end - first) * MEGABLOCK,
                           remaps++ < MOST_REMAPS);
    }
    assert(copy->pool_bytes == 0); /* every used megablock had a slot */
    copy->pool = NULL;
    return HSD_OK;
}

void hsd_heap_copy_free(hsd_heap_copy *copy)
{
    drop_pool(copy);
    if (copy->bytes)
        munmap(copy->bytes, copy->range.end - copy->range.start);
    if (copy->spilled)
        close(copy->spill_file);
    free(copy->in_use);
    *copy = (hsd_heap_copy){0};
}
