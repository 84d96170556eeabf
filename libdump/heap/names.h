/* What each info table is called. Every command takes its names from here. */
#ifndef HSD_HEAP_NAMES_H
#define HSD_HEAP_NAMES_H

#include "libdump/heap/dump.h"

/* What -finfo-table-map records about an info table. All are "" for a table that it left out. */
typedef struct {
    const char *table_name, *type, *label, *unit, *module, *file, *span;
} hsd_provenance;

/* No text is NULL. One that is not known is "". */
typedef struct {
    /* As in the runtime's -hT census: "unit:Module.Name", or a closure type such as "THUNK_1_0". */
    const char *band;
    /* The most telling name there is: the band, or for code its own name where the dump has one. */
    const char *name;
    /* The same two, without package versions, unit hashes and addresses. */
    const char *band_identity, *identity;
    const char *unit, *package, *module;
    const char *location; /* "file:span" */
    hsd_provenance provenance;
} hsd_names;

/* One entry for each info table, which lives as long as the dump. */
hsd_status hsd_dump_names(hsd_dump *dump, hsd_error *err, const hsd_names **out);

/* Whether what a user typed is the whole of a name, or its tail after a dot or colon. */
bool hsd_name_matches(const char *name, const char *typed);

#endif
