/* The limits of Chrome's .heapsnapshot, whose readers keep every value in 32 bits. */
#ifndef HSD_EXPORT_HEAPSNAPSHOT_H
#define HSD_EXPORT_HEAPSNAPSHOT_H

#include "hsdump/error.h"

/* Refuses a heap with so many objects or edges, or an object so large, that a value would wrap. */
hsd_status hsd_heapsnapshot_check_limits(uint64_t objects, uint64_t edges, uint64_t largest_bytes,
                                         hsd_error *err);

#endif
