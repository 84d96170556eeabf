/* Arrays with an entry for each object. They are in memory, or while the dump works from disk, in
 * nameless files whose pages the kernel may write out. Never pass one to free(). */
#ifndef HSD_GRAPH_LARGE_ARRAY_H
#define HSD_GRAPH_LARGE_ARRAY_H

#include "libdump/dump/opened_dump.h"

/* An array follows a header, which is all zeroes for one that is part of an index. */
enum { HSD_ARRAY_HEADER_BYTES = 64 };

/* From now on the dump's arrays go to a disk: to $TMPDIR, or beside this file, or to /var/tmp. */
hsd_status hsd_arrays_spill(hsd_dump *dump, const char *neighbour, hsd_error *err);

/* Zeroed. Pages that are never written cost no memory. NULL when out of memory or disk. */
void *hsd_array_new(const hsd_dump *dump, size_t bytes);
/* As realloc, for growing. */
void *hsd_array_grow(const hsd_dump *dump, void *array, size_t bytes);
/* Gives back the memory of what lies past so many bytes, which is not used again. */
void hsd_array_drop_tail(void *array, size_t bytes);
void hsd_array_free(void *array);

static inline void hsd_array_free_scoped(void *variable)
{
    hsd_array_free(*(void **)variable);
}

#define HSD_SCOPED_ARRAY HSD_SCOPED(hsd_array_free_scoped)

#endif
