#include "libdump/linux/procfs.h"

#include "format/base/scoped.h"
#include "format/facts.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PROC_PATH_BYTES = 96,
    READ_STEP_BYTES = 16384,
    STAT_FIELDS_FROM_STATE_TO_START_TIME = 19, /* proc(5): fields 3 and 22 */
};

static void proc_path(pid_t pid, const char *name, char out[PROC_PATH_BYTES])
{
    if (pid)
        snprintf(out, PROC_PATH_BYTES, "/proc/%d/%s", (int)pid, name);
    else
        snprintf(out, PROC_PATH_BYTES, "/proc/self/%s", name);
}

bool hsd_read_whole_file(const char *path, hsd_buffer *out)
{
    HSD_SCOPED_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t got = -1;
    out->size = 0;
    while (hsd_buffer_reserve(out, READ_STEP_BYTES + 1)) {
        got = read(fd, out->data + out->size, READ_STEP_BYTES);
        if (got > 0)
            out->size += (size_t)got;
        else if (got == 0 || errno != EINTR)
            break;
    }
    if (got != 0 || out->failed)
        return false;
    out->data[out->size] = '\0';
    return true;
}

bool hsd_proc_read(pid_t pid, const char *name, hsd_buffer *out)
{
    char path[PROC_PATH_BYTES];
    proc_path(pid, name, path);
    return hsd_read_whole_file(path, out);
}

uint64_t hsd_file_number(const char *directory, const char *name, const char *label)
{
    char path[PATH_MAX], *end = NULL;
    HSD_SCOPED(hsd_buffer_free) hsd_buffer text = {0};
    bool read = snprintf(path, sizeof path, "%s/%s", directory, name) < PATH_MAX &&
                hsd_read_whole_file(path, &text);
    const char *at = read ? strstr((char *)text.data, label) : NULL;
    uint64_t number = at ? strtoull(at + strlen(label), &end, 10) : 0;
    return at && end != at + strlen(label) ? number : HSD_UNKNOWN;
}

uint64_t hsd_proc_status_number(pid_t pid, const char *label)
{
    char directory[PROC_PATH_BYTES];
    proc_path(pid, "", directory);
    return hsd_file_number(directory, "status", label);
}

uint64_t hsd_proc_status_bytes(pid_t pid, const char *label)
{
    uint64_t kib = hsd_proc_status_number(pid, label);
    return kib == HSD_UNKNOWN ? 0 : kib * 1024;
}

uint64_t hsd_proc_lazily_freed_bytes(pid_t pid)
{
    char directory[PROC_PATH_BYTES];
    proc_path(pid, "", directory);
    uint64_t kib = hsd_file_number(directory, "smaps_rollup", "\nLazyFree:");
    return kib == HSD_UNKNOWN ? kib : kib * 1024;
}

static char *after_field(char *at)
{
    at += strcspn(at, " ");
    return at + strspn(at, " ");
}

/* "start-end perms offset device inode path"; the other lines of smaps are "Name: value". */
static bool parse_mapping(char *line, hsd_mapping *out)
{
    char *at;
    *out = (hsd_mapping){.start = strtoull(line, &at, 16), .resident_bytes = HSD_UNKNOWN};
    if (at == line || *at != '-')
        return false;
    out->end = strtoull(at + 1, &at, 16);
    if (strlen(at) < sizeof " rwxp")
        return false;
    out->flags = (at[1] == 'r' ? HSD_MAPPING_READ : 0) | (at[2] == 'w' ? HSD_MAPPING_WRITE : 0) |
                 (at[3] == 'x' ? HSD_MAPPING_EXEC : 0) | (at[4] == 's' ? HSD_MAPPING_SHARED : 0);
    out->file_offset = strtoull(after_field(at + 1), &at, 16);
    out->path = after_field(after_field(after_field(at)));
    return true;
}

bool hsd_proc_mappings(pid_t pid, bool with_resident_sizes, hsd_mappings *out)
{
    static const char resident[] = "Rss:";
    out->list.size = 0;
    if (!hsd_proc_read(pid, with_resident_sizes ? "smaps" : "maps", &out->text))
        return false;
    for (char *line = (char *)out->text.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        size_t count = HSD_COUNT(&out->list, hsd_mapping);
        hsd_mapping *listed = HSD_ITEMS(&out->list, hsd_mapping);
        hsd_mapping mapping;
        *end = '\0';
        if (count && strncmp(line, resident, sizeof resident - 1) == 0)
            listed[count - 1].resident_bytes =
                strtoull(line + sizeof resident - 1, NULL, 10) * 1024;
        else if (parse_mapping(line, &mapping))
            hsd_buffer_put(&out->list, &mapping, sizeof mapping);
    }
    return !out->list.failed;
}

void hsd_mappings_free(hsd_mappings *mappings)
{
    hsd_buffer_free(&mappings->list);
    hsd_buffer_free(&mappings->text);
}

const hsd_mapping *hsd_mapping_find(const hsd_mapping *mappings, size_t count, uint64_t address)
{
    for (size_t low = 0, high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (address < mappings[middle].start)
            high = middle;
        else if (address >= mappings[middle].end)
            low = middle + 1;
        else
            return &mappings[middle];
    }
    return NULL;
}

static void put_start_time(pid_t pid, hsd_buffer *scratch, hsd_buffer *facts)
{
    /* The command name may hold spaces and brackets; the last bracket ends it. */
    char *at = hsd_proc_read(pid, "stat", scratch) ? strrchr((char *)scratch->data, ')') : NULL;
    if (!at)
        return;
    for (int field = 0; field <= STAT_FIELDS_FROM_STATE_TO_START_TIME; field++)
        at = after_field(at);
    uint64_t tick_ns = HSD_NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    uint64_t boot_ns = hsd_wall_clock_ns() - hsd_clock_ns(CLOCK_BOOTTIME);
    hsd_facts_put_number(facts, "started_ns", boot_ns + strtoull(at, NULL, 10) * tick_ns);
}

int hsd_undeleted_length(const char *path)
{
    static const char deleted[] = " (deleted)";
    size_t length = strnlen(path, PATH_MAX), suffix = sizeof deleted - 1;
    return (int)(length > suffix && strcmp(path + length - suffix, deleted) == 0 ? length - suffix
                                                                                 : length);
}

void hsd_put_program_facts(const char *executable, hsd_buffer *facts)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", hsd_undeleted_length(executable), executable);
    const char *slash = strrchr(path, '/');
    hsd_facts_put_text(facts, "program", slash ? slash + 1 : path);
    hsd_facts_put_text(facts, "executable", path);
}

void hsd_proc_put_facts(pid_t pid, uint64_t taken_ns, hsd_buffer *facts)
{
    HSD_SCOPED(hsd_buffer_free) hsd_buffer scratch = {0};
    char link[PROC_PATH_BYTES], executable[PATH_MAX] = "";
    proc_path(pid, "exe", link);
    if (readlink(link, executable, sizeof executable - 1) > 0)
        hsd_put_program_facts(executable, facts);
    if (hsd_proc_read(pid, "cmdline", &scratch))
        for (size_t at = 0; at < scratch.size; at += strlen((char *)scratch.data + at) + 1)
            hsd_facts_put_text(facts, "argument", (char *)scratch.data + at);
    hsd_facts_put_number(facts, "pid", (uint64_t)(pid ? pid : getpid()));
    put_start_time(pid, &scratch, facts);
    hsd_facts_put_number(facts, "taken_ns", taken_ns);
}
