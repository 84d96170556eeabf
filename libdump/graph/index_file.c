/* A header with the table of parts, then the parts. All is in this machine's own layout. */
#include "libdump/graph/index_file.h"

#include "format/base/outfile.h"
#include "libdump/graph/index_checksum.h"
#include "libdump/graph/large_array.h"
#include "libdump/names/records.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#define MAGIC "hsdump index"

/* Raise it with any change to what a part holds or how that is worked out. */
#define LAYOUT "2"

typedef struct {
    uint64_t offset, bytes, checksum; /* no bytes if it is not there */
} part_entry;

typedef struct {
    char magic[16], release[32];
    uint64_t dump_fingerprint, file_bytes;
    part_entry parts[HSD_INDEX_PART_COUNT];
    uint64_t checksum; /* of the fields above */
} index_header;

typedef struct {
    char *path;
    bool has_looked, is_usable, is_being_written;
    index_header header;
    const uint8_t *mapped;
    bool is_checked[HSD_INDEX_PART_COUNT];
    hsd_outfile file;
} index_file;

struct hsd_transfer {
    index_file *index;
    uint64_t at, end; /* in the file */
    bool failed;
};

static const index_header blank_header = {
    MAGIC, HSD_VERSION " " LAYOUT, 0, sizeof blank_header, {{0}}, 0};

static uint64_t checksum_of(const index_header *header)
{
    return hsd_index_checksum(header, offsetof(index_header, checksum), 1);
}

static void release_index(void *value)
{
    index_file *index = value;
    if (index->mapped)
        munmap((void *)index->mapped, index->header.file_bytes);
    if (index->is_being_written)
        hsd_outfile_close(&index->file);
    free(index->path);
    free(index);
}

/* That of a.tgz/dir/b.hsd lies beside the archive, as a.tgz.dir.b.hsd.idx. */
static char *path_for(const char *dump_name)
{
    HSD_SCOPED_FREE char *file = strdup(dump_name);
    struct stat about;
    char *path, *slash;
    while (file && stat(file, &about) != 0) {
        if (errno != ENOTDIR || !(slash = strrchr(file, '/')))
            return NULL;
        *slash = '\0';
    }
    if (!file || !S_ISREG(about.st_mode) || asprintf(&path, "%s.idx", dump_name) < 0)
        return NULL;
    for (slash = path + strlen(file); (slash = strchr(slash, '/'));)
        *slash = '.';
    return path;
}

static index_file *index_of(hsd_dump *dump)
{
    index_file *index = hsd_dump_attachment(dump, sizeof *index, release_index);
    if (index && !index->path)
        index->path = path_for(dump->name);
    return index;
}

const char *hsd_index_path(hsd_dump *dump)
{
    const index_file *index = index_of(dump);
    return index ? index->path : NULL;
}

static void pass_over(const hsd_dump *dump, index_file *index, const char *reason)
{
    index->is_usable = false;
    hsd_dump_warn(dump, "passing over %s: %s; `hsdump index` makes it again", index->path, reason);
}

/* Returns what is wrong with it, or NULL. */
static const char *map_index(const hsd_dump *dump, index_file *index, int fd)
{
    index_header *header = &index->header;
    struct stat about, of_dump;
    if (fd < 0 || fstat(fd, &about) != 0 || fstat(dump->container.fd, &of_dump) != 0)
        return strerror(errno);
    /* Checksums tell of accidents, but not of what someone else has put there. */
    if (about.st_uid != geteuid() && about.st_uid != of_dump.st_uid)
        return "it belongs to neither you nor the dump's owner";
    if (!S_ISREG(about.st_mode))
        return "it is not a file";
    ssize_t got = pread(fd, header, sizeof *header, 0);
    if (got < (ssize_t)offsetof(index_header, dump_fingerprint))
        return "it is cut short";
    if (memcmp(header->magic, blank_header.magic, sizeof header->magic) != 0)
        return "it is damaged, or no index";
    if (memcmp(header->release, blank_header.release, sizeof header->release) != 0)
        return "it is from another release";
    if (got == sizeof *header && header->checksum != checksum_of(header))
        return "it is damaged";
    if (got != sizeof *header || (uint64_t)about.st_size < header->file_bytes)
        return "it is cut short";
    if (header->dump_fingerprint != hsd_dump_fingerprint(dump))
        return "it is that of another dump";
    void *mapped = mmap(NULL, header->file_bytes, PROT_READ, MAP_SHARED, fd, 0);
    index->mapped = mapped == MAP_FAILED ? NULL : mapped;
    return index->mapped ? NULL : strerror(errno);
}

static void look_for_index(hsd_dump *dump, index_file *index)
{
    HSD_SCOPED_FD int fd = open(index->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ENAMETOOLONG))
        return;
    const char *fault = map_index(dump, index, fd);
    index->is_usable = true;
    if (fault)
        pass_over(dump, index, fault);
}

bool hsd_dump_has_index(hsd_dump *dump)
{
    index_file *index = index_of(dump);
    if (index && index->path && !index->has_looked) {
        index->has_looked = true;
        look_for_index(dump, index);
    }
    return index && (index->is_usable || index->is_being_written);
}

void hsd_transfer_bytes(hsd_transfer *t, void *value, size_t bytes)
{
    if (t->index->is_being_written)
        t->failed = t->failed || !hsd_write_all(t->index->file.fd, value, bytes);
    else if (!(t->failed |= bytes > t->end - t->at) && bytes)
        memcpy(value, t->index->mapped + t->at, bytes);
    t->at += t->failed ? 0 : bytes;
}

void hsd_transfer_buffer(hsd_transfer *t, hsd_buffer *buffer)
{
    size_t size = buffer->size;
    HSD_TRANSFER(t, size);
    if (!t->index->is_being_written) {
        t->failed = t->failed || !hsd_buffer_reserve(buffer, size + 1);
        buffer->size = t->failed ? 0 : size;
    }
    hsd_transfer_bytes(t, buffer->data, buffer->size);
}

void hsd_transfer_map(hsd_transfer *t, hsd_map *map)
{
    bool is_writing = t->index->is_being_written;
    size_t count = map->capacity;
    HSD_TRANSFER(t, count);
    for (size_t i = 0; i < count && !t->failed; i++) {
        hsd_map_slot slot = is_writing ? map->slots[i] : (hsd_map_slot){0};
        HSD_TRANSFER(t, slot);
        uint64_t *value = is_writing || !slot.key ? &slot.value : hsd_map_insert(map, slot.key);
        if (value)
            *value = slot.value;
        t->failed |= !value;
    }
}

static bool transfer_presence(hsd_transfer *t, const void *pointer)
{
    bool is_there = pointer != NULL;
    HSD_TRANSFER(t, is_there);
    return is_there && !t->failed;
}

void hsd_transfer_allocation(hsd_transfer *t, void *pointer, size_t bytes)
{
    void **memory = pointer;
    if (!transfer_presence(t, *memory))
        return;
    if (!*memory && !(*memory = malloc(bytes + 1)))
        t->failed = true;
    else
        hsd_transfer_bytes(t, *memory, bytes);
}

void hsd_transfer_text(hsd_transfer *t, const char **text, hsd_strings *texts)
{
    bool is_writing = t->index->is_being_written;
    HSD_SCOPED(hsd_buffer_free) hsd_buffer copy = {0};
    if (is_writing && *text)
        hsd_buffer_put(&copy, *text, strlen(*text) + 1);
    hsd_transfer_buffer(t, &copy);
    if (!is_writing)
        *text = copy.size ? hsd_strings_keep(texts, (const char *)copy.data) : NULL;
    t->failed |= copy.failed || texts->failed;
}

void hsd_transfer_array(hsd_transfer *t, void *pointer, size_t bytes)
{
    const void **array = pointer;
    char zeroes[2 * HSD_ARRAY_HEADER_BYTES] = {0};
    if (!transfer_presence(t, *array))
        return;
    hsd_transfer_bytes(t, zeroes, sizeof zeroes - t->at % HSD_ARRAY_HEADER_BYTES);
    if (t->index->is_being_written) {
        hsd_transfer_bytes(t, (void *)*array, bytes);
    } else if (!(t->failed |= bytes > t->end - t->at)) {
        *array = t->index->mapped + t->at;
        t->at += bytes;
    }
}

static bool is_sound(hsd_dump *dump, index_file *index, hsd_index_part part)
{
    const part_entry *entry = &index->header.parts[part];
    uint64_t size = index->header.file_bytes;
    if (!index->is_checked[part] &&
        (entry->offset > size || entry->bytes > size - entry->offset ||
         entry->checksum != hsd_index_checksum(index->mapped + entry->offset, entry->bytes,
                                               dump->options.threads)))
        pass_over(dump, index, "it is damaged");
    return index->is_checked[part] = index->is_usable;
}

/* A part that depends on names starts with the constructors whose fields were asked for, and the
 * fingerprint of the answers. False if that is another now. */
static bool transfer_names(hsd_dump *dump, hsd_transfer *t)
{
    HSD_SCOPED(hsd_buffer_free) hsd_buffer shapes = {0};
    hsd_error ignored;
    uint64_t now = 0;
    if (t->index->is_being_written)
        hsd_dump_list_asked_records(dump, &shapes);
    hsd_transfer_buffer(t, &shapes);
    t->failed |= shapes.failed || hsd_names_fingerprint(dump, &shapes, &ignored, &now) != HSD_OK;
    uint64_t then = now;
    HSD_TRANSFER(t, then);
    return !t->failed && then == now;
}

bool hsd_index_recall(hsd_dump *dump, hsd_index_part part, hsd_part_transfer *move, void *value,
                      hsd_error *err, hsd_status *status)
{
    index_file *index = hsd_dump_has_index(dump) ? index_of(dump) : NULL;
    if (!index || !index->is_usable || !index->header.parts[part].bytes ||
        !is_sound(dump, index, part))
        return false;
    const part_entry *entry = &index->header.parts[part];
    hsd_transfer t = {index, entry->offset, entry->offset + entry->bytes, false};
    if (part >= HSD_INDEX_FIRST_NAMED && !transfer_names(dump, &t))
        return false;
    move(&t, value);
    *status = t.failed ? hsd_fail_memory(err) : HSD_OK;
    return true;
}

static hsd_status sum_written(hsd_dump *dump, index_file *index, part_entry *entry, hsd_error *err)
{
    size_t size = entry->offset + entry->bytes;
    uint8_t *mapped = mmap(NULL, size, PROT_READ, MAP_SHARED, index->file.fd, 0);
    if (mapped == MAP_FAILED)
        return hsd_fail_errno(err, "cannot read back %s", index->path);
    entry->checksum =
        hsd_index_checksum(mapped + entry->offset, entry->bytes, dump->options.threads);
    munmap(mapped, size);
    return HSD_OK;
}

hsd_status hsd_index_keep(hsd_dump *dump, hsd_index_part part, hsd_part_transfer *move, void *value,
                          hsd_error *err)
{
    index_file *index = hsd_dump_attached(dump, release_index);
    if (!index || !index->is_being_written || index->header.parts[part].bytes)
        return HSD_OK;
    hsd_transfer t = {.index = index, .at = index->header.file_bytes};
    if (part < HSD_INDEX_FIRST_NAMED || transfer_names(dump, &t))
        move(&t, value);
    if (t.failed)
        return hsd_fail_errno(err, "cannot write %s", index->path);
    index->header.parts[part] =
        (part_entry){index->header.file_bytes, t.at - index->header.file_bytes, 0};
    index->header.file_bytes = t.at;
    return sum_written(dump, index, &index->header.parts[part], err);
}

hsd_status hsd_index_obtain(hsd_dump *dump, hsd_index_part part, hsd_part_transfer *move,
                            hsd_status (*make)(hsd_dump *, void *, hsd_error *), void *value,
                            hsd_error *err)
{
    hsd_status status;
    if (hsd_index_recall(dump, part, move, value, err, &status))
        return status;
    HSD_TRY(make(dump, value, err));
    return hsd_index_keep(dump, part, move, value, err);
}

hsd_status hsd_index_begin(hsd_dump *dump, hsd_error *err)
{
    index_file *index = index_of(dump);
    struct stat of_dump;
    if (!index)
        return hsd_fail_memory(err);
    if (!index->path)
        return hsd_fail(err, HSD_E_INVALID,
                        "%s: an index lies beside its dump, so save the dump as a file first",
                        dump->name);
    if (fstat(dump->container.fd, &of_dump) == 0)
        HSD_TRY(hsd_outfile_check_input(index->path, &of_dump,
                                        "is being read, and a dump is never replaced", err));
    index->has_looked = index->is_being_written = true;
    index->header = blank_header;
    HSD_TRY(hsd_outfile_open(&index->file, index->path, S_IRUSR | S_IWUSR, err));
    index->file.is_cache = true;
    return hsd_write_all(index->file.fd, &blank_header, sizeof blank_header)
               ? HSD_OK
               : hsd_fail_errno(err, "cannot write %s", index->path);
}

hsd_status hsd_index_finish(hsd_dump *dump, hsd_error *err, uint64_t *file_bytes)
{
    index_file *index = index_of(dump);
    index_header *header = &index->header;
    header->dump_fingerprint = hsd_dump_fingerprint(dump);
    header->checksum = checksum_of(header);
    *file_bytes = header->file_bytes;
    if (pwrite(index->file.fd, header, sizeof *header, 0) != sizeof *header)
        return hsd_fail_errno(err, "cannot write %s", index->path);
    return hsd_outfile_publish(&index->file, index->path, true, err);
}
