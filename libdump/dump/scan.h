/* Streams every chunk of a dump past a visitor, on all threads and in constant memory. */
#ifndef HSD_DUMP_SCAN_H
#define HSD_DUMP_SCAN_H

#include "libdump/dump/opened_dump.h"

typedef hsd_status hsd_chunk_visitor(void *context, unsigned worker, size_t chunk_index,
                                     const hsd_chunk *chunk, hsd_error *err);

typedef struct {
    const char *task; /* for the progress line */
    unsigned parts;   /* HSD_PART_ bits */
    /* Chunks are decoded in parallel either way. With this, visits come one at a time and in the
     * order of ids; without it they overlap, and `worker` is below dump->options.threads. */
    bool in_order;
    void *context;
    /* Optional: whether a chunk, of which only the objects are known yet, needs the parts. */
    bool (*needs_parts)(void *context, const hsd_chunk *chunk);
    /* Optional: work that may overlap even in a scan in order. The same worker then visits. */
    hsd_chunk_visitor *prepare;
    hsd_chunk_visitor *visit;
} hsd_scan;

/* Stops at a failure, and reports that of the earliest chunk. That each chunk goes on where the
 * last one ended is checked only after the visits. */
hsd_status hsd_dump_scan(const hsd_dump *dump, const hsd_scan *scan, hsd_error *err);

/* Calls run(context, worker) once for each worker below count, at the same time if it can. */
void hsd_run_workers(unsigned count, void (*run)(void *context, unsigned worker), void *context);

#endif
