#include "libdump/linux/headroom.h"

#include "libdump/linux/procfs.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *entry; /* what precedes the path in /proc/PID/cgroup */
    const char *mount, *limit, *usage, *caches[2];
} hierarchy;

static const hierarchy hierarchies[] = {
    {"0::",
     "/sys/fs/cgroup",
     "memory.max",
     "memory.current",
     {"\ninactive_file ", "\nactive_file "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"\ntotal_inactive_file ", "\ntotal_active_file "}},
};

/* The number after label in a file, or HSD_UNKNOWN, which is also what "max" gives. */
static uint64_t number_in(const char *directory, const char *name, const char *label)
{
    char path[PATH_MAX];
    hsd_buffer text = {0};
    uint64_t number = HSD_UNKNOWN;
    if (snprintf(path, sizeof path, "%s/%s", directory, name) < PATH_MAX &&
        hsd_read_whole_file(path, &text)) {
        char *end, *at = strstr((char *)text.data, label);
        if (at) {
            at += strlen(label);
            number = strtoull(at, &end, 10);
            if (end == at)
                number = HSD_UNKNOWN;
        }
    }
    hsd_buffer_free(&text);
    return number;
}

static uint64_t room_in_group(const hierarchy *kind, const char *directory)
{
    uint64_t limit = number_in(directory, kind->limit, "");
    if (limit == HSD_UNKNOWN)
        return UINT64_MAX;
    uint64_t usage = number_in(directory, kind->usage, "");
    if (usage == HSD_UNKNOWN)
        return UINT64_MAX;
    for (size_t i = 0; i < HSD_LENGTH(kind->caches); i++) {
        uint64_t cache = number_in(directory, "memory.stat", kind->caches[i]);
        if (cache != HSD_UNKNOWN)
            usage -= cache < usage ? cache : usage;
    }
    return limit > usage ? limit - usage : 0;
}

static uint64_t room_in_hierarchy(const hierarchy *kind, const char *membership)
{
    char directory[PATH_MAX];
    uint64_t least = UINT64_MAX;
    const char *path = strstr(membership, kind->entry);
    if (!path)
        return least;
    path += strlen(kind->entry);
    snprintf(directory, sizeof directory, "%s%.*s", kind->mount, (int)strcspn(path, "\n"), path);
    /* In a container the group may be mounted as the top one, so go all the way up. */
    for (char *slash;; *slash = '\0') {
        uint64_t room = room_in_group(kind, directory);
        least = room < least ? room : least;
        slash = strrchr(directory + strlen(kind->mount), '/');
        if (!slash)
            return least;
    }
}

uint64_t hsd_memory_headroom(pid_t pid)
{
    uint64_t available_kib = number_in("/proc", "meminfo", "MemAvailable:");
    uint64_t least = available_kib == HSD_UNKNOWN ? UINT64_MAX : available_kib * 1024;
    hsd_buffer membership = {0};
    if (hsd_proc_read(pid, "cgroup", &membership))
        for (size_t i = 0; i < HSD_LENGTH(hierarchies); i++) {
            uint64_t room = room_in_hierarchy(&hierarchies[i], (char *)membership.data);
            least = room < least ? room : least;
        }
    hsd_buffer_free(&membership);
    return least;
}

uint64_t hsd_memory_taken(void)
{
    uint64_t kib = number_in("/proc/self", "status", "RssAnon:");
    return kib == HSD_UNKNOWN ? 0 : kib * 1024;
}
