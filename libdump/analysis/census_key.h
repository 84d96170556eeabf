/* A way to sort objects into bands. A new key is one of these and one row in census_keys.c. */
#ifndef HSD_ANALYSIS_CENSUS_KEY_H
#define HSD_ANALYSIS_CENSUS_KEY_H

#include "hsdump/census.h"
#include "libdump/heap/dump.h"
#include "libdump/heap/strings.h"

/* The value of an object that a key leaves out of the census. */
#define HSD_NO_BAND UINT32_MAX

typedef struct {
    const char *name, *identity;
} hsd_band_label;

typedef struct {
    hsd_census_key_info info; /* first, so that each leads to the other */
    unsigned parts;           /* what classify needs of a chunk, as HSD_PART_ bits */
    /* Optional. Fails if the dump cannot answer. The state must live as long as the dump. */
    hsd_status (*prepare)(hsd_dump *dump, hsd_error *err, const void **state);
    /* Gives each piece a value. Runs on several threads at once. */
    void (*classify)(const void *state, const hsd_chunk *chunk, uint32_t *values);
    /* Values with the same name are one band. New texts may be made in `strings`. */
    hsd_band_label (*label)(const void *state, uint32_t value, hsd_strings *strings);
} hsd_census_key;

/* Parses "KEY" or "KEY,KEY"; NULL is the default key. */
hsd_status hsd_census_keys_parse(const char *text, hsd_error *err,
                                 const hsd_census_key *keys[HSD_CENSUS_MAX_KEYS], size_t *count);

#endif
