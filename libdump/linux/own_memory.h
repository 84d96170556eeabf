/* Reading addresses of this process that may fault. /proc/self/maps cannot vouch for one: it also
 * lists guard pages, the part of a mapping past its file's end, and buffers that have since moved.
 *
 * A fault is caught, since a system call for each read would be too slow for every static closure.
 * That takes over two signals, so it is for the forked writer alone, and for its first thread. */
#ifndef HSD_LINUX_OWN_MEMORY_H
#define HSD_LINUX_OWN_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Call it first. A fault anywhere else still kills the process. */
void hsd_catch_faults_of_reads(void);
bool hsd_read_own_memory(uint64_t address, void *out, size_t size);

#endif
