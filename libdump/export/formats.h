/* An output format is one function of this type, in a file of its own, and a row in formats.c. */
#ifndef HSD_EXPORT_FORMATS_H
#define HSD_EXPORT_FORMATS_H

#include "hsdump/export.h"

/* The inputs are in time order, and there is just one unless the format takes a series. */
typedef hsd_status hsd_export_fn(const hsd_inputs *inputs, const hsd_export_options *options,
                                 FILE *out, hsd_error *err);

hsd_export_fn hsd_export_heapsnapshot;
hsd_export_fn hsd_export_dot;
hsd_export_fn hsd_export_folded;
hsd_export_fn hsd_export_eventlog;
hsd_export_fn hsd_export_hp;
hsd_export_fn hsd_export_pprof;

#endif
