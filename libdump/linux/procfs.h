/* What Linux says about a process. A pid of 0 means the caller. Nothing here calls malloc. */
#ifndef HSD_LINUX_PROCFS_H
#define HSD_LINUX_PROCFS_H

#include "format/base/buffer.h"
#include "hsdump/runtime.h"
#include "libdump/linux/clock.h"

#include <sys/types.h>

/* Replaces out's contents with the file's, followed by a NUL that out->size does not count.
 * On failure errno says why. */
bool hsd_read_whole_file(const char *path, hsd_buffer *out);
/* The same for /proc/PID/name. */
bool hsd_proc_read(pid_t pid, const char *name, hsd_buffer *out);
/* The number after a label in a file, or HSD_UNKNOWN, which is also what "max" gives. */
uint64_t hsd_file_number(const char *directory, const char *name, const char *label);
/* The same for a label such as "\nTracerPid:" in /proc/PID/status. */
uint64_t hsd_proc_status_number(pid_t pid, const char *label);
/* The same for a size, which it gives in bytes; 0 if there is none. */
uint64_t hsd_proc_status_bytes(pid_t pid, const char *label);
/* What is resident only until the kernel wants it, or HSD_UNKNOWN. It walks the page tables. */
uint64_t hsd_proc_lazily_freed_bytes(pid_t pid);

typedef struct {
    hsd_buffer list; /* of hsd_mapping, by ascending address */
    hsd_buffer text; /* holds the paths */
} hsd_mappings;

/* Resident sizes make the kernel walk the page tables, about 10 ms for each GB. */
bool hsd_proc_mappings(pid_t pid, bool with_resident_sizes, hsd_mappings *out);
void hsd_mappings_free(hsd_mappings *mappings);

/* The mapping that holds address, or NULL. */
const hsd_mapping *hsd_mapping_find(const hsd_mapping *mappings, size_t count, uint64_t address);

/* The length of a path from /proc or a core without the " (deleted)" that Linux may add. */
int hsd_undeleted_length(const char *path);
/* Adds the facts "program" and "executable". */
void hsd_put_program_facts(const char *executable, hsd_buffer *facts);
/* Adds those, and "argument", "pid", "started_ns" and "taken_ns". */
void hsd_proc_put_facts(pid_t pid, uint64_t taken_ns, hsd_buffer *facts);

#endif
