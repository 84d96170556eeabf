#include "libdump/linux/procfs.h"

#include "format/facts.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    PROC_PATH_BYTES = 96,
    READ_STEP_BYTES = 16384,
    NS_PER_SECOND = 1000000000,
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
    int fd = open(path, O_RDONLY | O_CLOEXEC);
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
    int cause = out->failed ? ENOMEM : errno;
    close(fd);
    errno = cause;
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

static uint64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t hsd_wall_clock_ns(void)
{
    return clock_ns(CLOCK_REALTIME);
}

uint64_t hsd_steady_clock_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static void put_start_time(pid_t pid, hsd_buffer *scratch, hsd_buffer *facts)
{
    /* The command name may hold spaces and brackets; the last bracket ends it. */
    char *at = hsd_proc_read(pid, "stat", scratch) ? strrchr((char *)scratch->data, ')') : NULL;
    if (!at)
        return;
    for (int field = 0; field <= STAT_FIELDS_FROM_STATE_TO_START_TIME; field++)
        at = after_field(at);
    uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    uint64_t boot_ns = hsd_wall_clock_ns() - clock_ns(CLOCK_BOOTTIME);
    hsd_facts_put_number(facts, "started_ns", boot_ns + strtoull(at, NULL, 10) * tick_ns);
}

static void put_executable(pid_t pid, hsd_buffer *facts)
{
    static const char deleted[] = " (deleted)";
    char link[PROC_PATH_BYTES], path[PATH_MAX];
    proc_path(pid, "exe", link);
    ssize_t got = readlink(link, path, sizeof path - 1);
    if (got <= 0)
        return;
    size_t length = (size_t)got, suffix = sizeof deleted - 1;
    if (length > suffix && memcmp(path + length - suffix, deleted, suffix) == 0)
        length -= suffix;
    path[length] = '\0';
    const char *slash = strrchr(path, '/');
    hsd_facts_put_text(facts, "program", slash ? slash + 1 : path);
    hsd_facts_put_text(facts, "executable", path);
}

void hsd_proc_put_facts(pid_t pid, uint64_t taken_ns, hsd_buffer *facts)
{
    hsd_buffer scratch = {0};
    put_executable(pid, facts);
    if (hsd_proc_read(pid, "cmdline", &scratch))
        for (size_t at = 0; at < scratch.size; at += strlen((char *)scratch.data + at) + 1)
            hsd_facts_put_text(facts, "argument", (char *)scratch.data + at);
    hsd_facts_put_number(facts, "pid", (uint64_t)(pid ? pid : getpid()));
    put_start_time(pid, &scratch, facts);
    hsd_facts_put_number(facts, "taken_ns", taken_ns);
    hsd_buffer_free(&scratch);
}
