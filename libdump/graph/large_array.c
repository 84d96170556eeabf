#include "libdump/graph/large_array.h"

#include "libdump/linux/scratch_file.h"

#include <assert.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/mman.h>

/* Smaller ones come from malloc, where sanitizers can watch them. */
enum { LEAST_MAPPED_BYTES = 1 << 20, HUGE_PAGE_BYTES = 2 << 20 };

typedef struct {
    size_t bytes; /* with this header */
    int file;     /* or -1 */
    char padding[52];
} header;

_Static_assert(sizeof(header) == HSD_ARRAY_HEADER_BYTES, "an index has room for so much");

static void release_folder(void *folder)
{
    free(folder);
}

static const char *spill_folder(const hsd_dump *dump)
{
    return hsd_dump_attached(dump, release_folder);
}

static bool can_spill_to(const char *folder)
{
    HSD_SCOPED_FD int file = hsd_scratch_file(folder);
    return file >= 0;
}

hsd_status hsd_arrays_spill(hsd_dump *dump, const char *neighbour, hsd_error *err)
{
    if (spill_folder(dump))
        return HSD_OK;
    HSD_SCOPED_FREE char *path = strdup(neighbour);
    const char *folders[] = {getenv("TMPDIR"), path ? dirname(path) : NULL, "/var/tmp"};
    for (size_t i = 0; i < HSD_LENGTH(folders); i++)
        if (folders[i] && can_spill_to(folders[i])) {
            char *folder = strdup(folders[i]);
            return folder ? hsd_dump_attach(dump, folder, release_folder, err)
                          : hsd_fail_memory(err);
        }
    return hsd_fail(
        err, HSD_E_NOMEM,
        "%s: this work does not fit in memory; set TMPDIR to a folder on a disk that you can write",
        dump->name);
}

static header *header_of(void *array)
{
    return (header *)array - 1;
}

static size_t with_header(size_t bytes)
{
    bytes += sizeof(header);
    if (bytes >= LEAST_MAPPED_BYTES)
        bytes = (bytes | (HUGE_PAGE_BYTES - 1)) + 1;
    assert(bytes >= sizeof(header)); /* sizes come from counts of objects, so none wraps */
    return bytes;
}

/* A write to a mapped page that the disk has no room for would end the process. */
static bool reserve_disk(const hsd_dump *dump, int file, size_t bytes)
{
    int failure = file < 0 ? errno : posix_fallocate(file, 0, (off_t)bytes);
    if (failure)
        hsd_dump_warn(dump, "cannot keep working data in %s: %s", spill_folder(dump),
                      strerror(failure));
    return !failure;
}

static header *map_file(const hsd_dump *dump, size_t bytes)
{
    int file = hsd_scratch_file(spill_folder(dump));
    header *start = reserve_disk(dump, file, bytes)
                        ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                        : MAP_FAILED;
    if (start == MAP_FAILED) {
        hsd_close_scoped(&file);
        return NULL;
    }
    start->file = file;
    return start;
}

static header *take_memory(size_t bytes)
{
    header *start = bytes < LEAST_MAPPED_BYTES
                        ? calloc(1, bytes)
                        : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!start || start == MAP_FAILED)
        return NULL;
    /* Page faults and misses of the TLB would otherwise take as long as the work itself. */
    if (bytes > 2 * HUGE_PAGE_BYTES)
        madvise(start, bytes, MADV_HUGEPAGE);
    start->file = -1;
    return start;
}

void *hsd_array_new(const hsd_dump *dump, size_t bytes)
{
    bytes = with_header(bytes);
    header *start = spill_folder(dump) && bytes >= LEAST_MAPPED_BYTES ? map_file(dump, bytes)
                                                                      : take_memory(bytes);
    if (!start)
        return NULL;
    start->bytes = bytes;
    return start + 1;
}

void *hsd_array_grow(const hsd_dump *dump, void *array, size_t bytes)
{
    header *start = array ? header_of(array) : NULL;
    if (start && with_header(bytes) <= start->bytes)
        return array;
    if (!start || start->bytes < LEAST_MAPPED_BYTES) {
        void *larger = hsd_array_new(dump, bytes);
        if (larger && start) {
            memcpy(larger, array, start->bytes - sizeof *start);
            free(start);
        }
        return larger;
    }
    bytes = with_header(bytes);
    if ((start->file >= 0 && !reserve_disk(dump, start->file, bytes)) ||
        (start = mremap(start, start->bytes, bytes, MREMAP_MAYMOVE)) == MAP_FAILED)
        return NULL;
    start->bytes = bytes;
    return start + 1;
}

void hsd_array_drop_tail(void *array, size_t bytes)
{
    header *start = header_of(array);
    size_t kept = with_header(bytes > LEAST_MAPPED_BYTES ? bytes : LEAST_MAPPED_BYTES);
    if (kept < start->bytes && munmap((char *)start + kept, start->bytes - kept) == 0)
        start->bytes = kept;
}

void hsd_array_free(void *array)
{
    if (!array || !header_of(array)->bytes)
        return;
    header *start = header_of(array);
    hsd_close_scoped(&start->file);
    if (start->bytes < LEAST_MAPPED_BYTES)
        free(start);
    else
        munmap(start, start->bytes);
}
