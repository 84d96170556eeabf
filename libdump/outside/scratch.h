/* Files that hold a program's memory for a while, and are gone when they are closed. */
#ifndef HSD_OUTSIDE_SCRATCH_H
#define HSD_OUTSIDE_SCRATCH_H

#include "hsdump/capture.h"

/* Opens one on a disk, since a file in tmpfs would take the memory that it is meant to save. It
 * tries the options' spill directory alone, or else the dump's own, $TMPDIR and /var/tmp.
 * `need` says, for the message, why the file is wanted. */
hsd_status hsd_scratch_open(const hsd_capture_options *options, const char *need, hsd_error *err,
                            int *file);

#endif
