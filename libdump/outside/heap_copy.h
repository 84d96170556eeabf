/* A private copy of the heap's used blocks, taken with as short a pause as can be.
 *
 * Fresh pages are several times slower to fill than touched ones, and where the used megablocks
 * will lie is not known before the pause, since a collection moves them. So they are copied into
 * a pool of touched pages, which is remapped to the heap's own arrangement afterwards. */
#ifndef HSD_OUTSIDE_HEAP_COPY_H
#define HSD_OUTSIDE_HEAP_COPY_H

#include "hsdump/capture.h"
#include "libdump/outside/image.h"

/* Starts as all zeroes. */
typedef struct {
    hsd_range range;
    uint8_t *bytes;  /* laid out as the heap is; set by hsd_heap_copy_arrange */
    uint8_t *in_use; /* a byte per megablock */
    bool nonmoving;  /* some block belongs to the nonmoving collector */

    _Atomic uint64_t copied_bytes;

    uint8_t *pool;
    uint64_t pool_bytes, allowed_bytes;
    bool spilled;
    bool is_skipped; /* the heap is read where it is, while the program stays paused */
    int spill_file;
    unsigned threads;
    const hsd_capture_options *options;
} hsd_heap_copy;

/* Those that are not wholly free; 0 if unknown. */
uint64_t hsd_count_used_megablocks(const hsd_image *image, hsd_range heap);

/* Before the pause: weighs the heap against the free memory, and touches the pool. The options'
 * `pause` must not be HSD_PAUSE_DEFAULT for a process. */
hsd_status hsd_heap_copy_prepare(hsd_heap_copy *copy, const hsd_image *image, hsd_range heap,
                                 const hsd_capture_options *options, hsd_error *err);
/* In the pause. */
hsd_status hsd_heap_copy_take(hsd_heap_copy *copy, const hsd_image *image, hsd_range heap,
                              hsd_error *err);
/* Reports the progress of that, from any thread but the tracer's. */
void hsd_heap_copy_report(const hsd_heap_copy *copy);
/* After the pause. */
hsd_status hsd_heap_copy_arrange(hsd_heap_copy *copy, hsd_error *err);
void hsd_heap_copy_free(hsd_heap_copy *copy);

#endif
