#include "libdump/dump/opened_dump.h"

#include "libdump/files/file_kind.h"
#include "libdump/linux/cores.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { MOST_THREADS = 256 };

const char *hsd_version(void)
{
    return HSD_VERSION;
}

hsd_status hsd_dump_blame(const hsd_dump *dump, hsd_status status, hsd_error *err)
{
    size_t length = strlen(dump->name);
    if (status != HSD_OK &&
        (strncmp(err->text, dump->name, length) != 0 || err->text[length] != ':'))
        hsd_error_prefix(err, "%s", dump->name);
    return status;
}

static unsigned choose_threads(unsigned asked)
{
    if (asked == 0)
        asked = hsd_usable_cores();
    return asked < MOST_THREADS ? asked : MOST_THREADS;
}

static void warn_of_doubts(const hsd_dump *dump)
{
    const char *consistency = hsd_dump_text(dump, "consistency");
    uint64_t lost = hsd_dump_number(dump, "undecodable_pointers");
    uint64_t all = dump->schema.object_count;
    if (dump->container.cut)
        hsd_dump_warn(dump, "salvaged from a cut file: %.1f%% of its objects are missing",
                      all ? 100.0 * (double)(all - dump->stored_objects) / (double)all : 0.0);
    if (consistency && strcmp(consistency, "unsafe") == 0)
        hsd_dump_warn(dump,
                      "unsafe: the program was not at a safe point, so figures may be off "
                      "(%" PRIu64 " pointers did not decode)",
                      lost == HSD_UNKNOWN ? 0 : lost);
    else if (lost && lost != HSD_UNKNOWN)
        hsd_dump_warn(dump, "%" PRIu64 " pointers did not decode, so figures may be low", lost);
    hsd_release release = hsd_dump_release(dump);
    if (release.series > HSD_NEWEST_SERIES)
        hsd_dump_warn(dump,
                      "GHC %u.%u is newer than this hsdump, which knows the runtimes up "
                      "to " HSD_NEWEST_SERIES_TEXT
                      "; what only a new field or root holds is missing",
                      release.series / 100, release.series % 100);
}

hsd_release hsd_dump_release(const hsd_dump *dump)
{
    return hsd_release_of(hsd_dump_text(dump, "ghc_version"));
}

hsd_status hsd_dump_open_part(hsd_file_part part, const char *name, const hsd_open_options *options,
                              hsd_error *err, hsd_dump **out)
{
    HSD_SCOPED_POINTER(hsd_dump_close) hsd_dump *dump = calloc(1, sizeof *dump);
    *out = NULL;
    if (!dump) {
        close(part.fd);
        return hsd_fail_memory(err);
    }
    dump->container.fd = part.fd;
    if (!(dump->name = strdup(name)))
        return hsd_fail_memory(err);
    if (options)
        dump->options = *options;
    dump->options.threads = choose_threads(dump->options.threads);
    hsd_status status = hsd_container_open_part(&dump->container, part, dump->options.salvage, err);
    if (status == HSD_E_FOREIGN)
        hsd_explain_file_kind(part, err);
    HSD_TRY(hsd_dump_blame(dump, status, err));
    HSD_TRY(hsd_dump_blame(dump, hsd_dump_load_tables(dump, err), err));
    warn_of_doubts(dump);
    *out = HSD_TAKE(dump);
    return HSD_OK;
}

hsd_status hsd_dump_open_fd(int fd, const char *name, const hsd_open_options *options,
                            hsd_error *err, hsd_dump **out)
{
    return hsd_dump_open_part((hsd_file_part){fd, 0, HSD_UNKNOWN}, name, options, err, out);
}

hsd_status hsd_dump_open(const char *path, const hsd_open_options *options, hsd_error *err,
                         hsd_dump **out)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    *out = NULL;
    if (fd < 0)
        return hsd_fail_errno(err, "%s", path);
    return hsd_dump_open_fd(fd, path, options, err, out);
}

void hsd_dump_close(hsd_dump *dump)
{
    if (!dump)
        return;
    const hsd_attachment *attachments = HSD_ITEMS(&dump->attachments, hsd_attachment);
    for (size_t i = HSD_COUNT(&dump->attachments, hsd_attachment); i-- > 0;)
        attachments[i].release(attachments[i].value);
    for (size_t i = 0; i < HSD_COUNT(&dump->kept, hsd_buffer); i++)
        hsd_buffer_free(&HSD_ITEMS(&dump->kept, hsd_buffer)[i]);
    hsd_buffer *owned[] = {&dump->schema.shapes, &dump->facts, &dump->mappings,
                           &dump->infos,         &dump->roots, &dump->regions,
                           &dump->chunks,        &dump->kept,  &dump->attachments};
    for (size_t i = 0; i < HSD_LENGTH(owned); i++)
        hsd_buffer_free(owned[i]);
    hsd_section_reader_free(&dump->reader);
    hsd_container_close(&dump->container);
    close(dump->container.fd);
    free(dump->name);
    free(dump);
}

hsd_status hsd_dump_keep_section(hsd_dump *dump, const hsd_section *section, hsd_error *err,
                                 hsd_cursor *out)
{
    hsd_buffer *content = hsd_buffer_extend(&dump->kept, sizeof *content);
    if (!content)
        return hsd_fail_memory(err);
    HSD_TRY(hsd_section_read(&dump->container, section, &dump->reader, err, content));
    *out = hsd_cursor_over(content->data, content->size);
    return HSD_OK;
}

void *hsd_dump_attached(const hsd_dump *dump, void (*release)(void *))
{
    const hsd_attachment *attachments = HSD_ITEMS(&dump->attachments, hsd_attachment);
    for (size_t i = 0; i < HSD_COUNT(&dump->attachments, hsd_attachment); i++)
        if (attachments[i].release == release)
            return attachments[i].value;
    return NULL;
}

hsd_status hsd_dump_attach(hsd_dump *dump, void *value, void (*release)(void *), hsd_error *err)
{
    hsd_attachment *attachment = hsd_buffer_extend(&dump->attachments, sizeof *attachment);
    if (!attachment) {
        release(value);
        return hsd_fail_memory(err);
    }
    *attachment = (hsd_attachment){value, release};
    return HSD_OK;
}

void hsd_dump_detach(hsd_dump *dump, void (*release)(void *))
{
    hsd_attachment *attachments = HSD_ITEMS(&dump->attachments, hsd_attachment);
    size_t count = HSD_COUNT(&dump->attachments, hsd_attachment), at = 0;
    while (at < count && attachments[at].release != release)
        at++;
    if (at == count)
        return;
    release(attachments[at].value);
    memmove(attachments + at, attachments + at + 1, (count - at - 1) * sizeof *attachments);
    dump->attachments.size -= sizeof *attachments;
}

void *hsd_dump_attachment(hsd_dump *dump, size_t size, void (*release)(void *))
{
    hsd_error err;
    void *value = hsd_dump_attached(dump, release);
    if (!value && (value = calloc(1, size)) &&
        hsd_dump_attach(dump, value, release, &err) != HSD_OK)
        return NULL;
    return value;
}

void hsd_dump_progress(const hsd_dump *dump, const char *task, uint64_t done, uint64_t total)
{
    if (dump->options.progress)
        dump->options.progress(dump->options.context, task, done, total);
}

hsd_status hsd_dump_derive(hsd_dump *dump, size_t size,
                           hsd_status (*make)(hsd_dump *dump, void *value, hsd_error *err),
                           void (*release)(void *), hsd_error *err, void **out)
{
    if ((*out = hsd_dump_attached(dump, release)))
        return HSD_OK;
    void *value = calloc(1, size);
    if (!value)
        return hsd_fail_memory(err);
    hsd_status status = make(dump, value, err);
    if (status != HSD_OK)
        release(value);
    else if ((status = hsd_dump_attach(dump, value, release, err)) == HSD_OK)
        *out = value;
    return status;
}

void hsd_dump_warn(const hsd_dump *dump, const char *fmt, ...)
{
    hsd_error warning;
    va_list args;
    va_start(args, fmt);
    vsnprintf(warning.text, sizeof warning.text, fmt, args);
    va_end(args);
    if (dump->options.warn)
        dump->options.warn(dump->options.context, dump->name, warning.text);
}

const char *hsd_dump_name(const hsd_dump *dump)
{
    return dump->name;
}

uint64_t hsd_dump_file_bytes(const hsd_dump *dump)
{
    return dump->container.file_bytes;
}

unsigned hsd_dump_format_version(const hsd_dump *dump)
{
    return dump->container.version;
}

const hsd_fact *hsd_dump_facts(const hsd_dump *dump, size_t *count)
{
    *count = HSD_COUNT(&dump->facts, hsd_fact);
    return HSD_ITEMS(&dump->facts, hsd_fact);
}

static const hsd_fact *find_fact(const hsd_dump *dump, const char *name)
{
    for (size_t i = 0; i < HSD_COUNT(&dump->facts, hsd_fact); i++)
        if (strcmp(HSD_ITEMS(&dump->facts, hsd_fact)[i].name, name) == 0)
            return &HSD_ITEMS(&dump->facts, hsd_fact)[i];
    return NULL;
}

uint64_t hsd_dump_number(const hsd_dump *dump, const char *name)
{
    const hsd_fact *fact = find_fact(dump, name);
    return fact && !fact->text ? fact->number : HSD_UNKNOWN;
}

const char *hsd_dump_text(const hsd_dump *dump, const char *name)
{
    const hsd_fact *fact = find_fact(dump, name);
    return fact ? fact->text : NULL;
}

const hsd_mapping *hsd_dump_mappings(const hsd_dump *dump, size_t *count)
{
    *count = HSD_COUNT(&dump->mappings, hsd_mapping);
    return HSD_ITEMS(&dump->mappings, hsd_mapping);
}

static int compare_with_part(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const hsd_region_part *part = item;
    return address < part->address ? -1 : address - part->address >= part->bytes;
}

const hsd_region_part *hsd_dump_region_at(const hsd_dump *dump, uint64_t address)
{
    if (dump->regions.size == 0)
        return NULL;
    return bsearch(&address, dump->regions.data, HSD_COUNT(&dump->regions, hsd_region_part),
                   sizeof(hsd_region_part), compare_with_part);
}

uint64_t hsd_dump_compact_words(const hsd_dump *dump, uint32_t shape, uint64_t address)
{
    if (hsd_dump_info(dump, shape)->table.type != HSD_TYPE_COMPACT_NFDATA)
        return 0;
    const hsd_region_part *part = hsd_dump_region_at(dump, address);
    return part ? part->region_words : 0;
}
