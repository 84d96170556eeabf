/* A way to sort objects into bands. A new key is one of these and one row in census_keys.c. */
#ifndef HSD_CENSUS_KEY_H
#define HSD_CENSUS_KEY_H

#include "format/base/string_set.h"
#include "hsdump/census.h"
#include "libdump/dump/opened_dump.h"

/* The value of an object that a key leaves out of the census. */
#define HSD_NO_BAND UINT32_MAX

typedef struct {
    const char *name, *identity;
    const char *detail, *location; /* may be NULL */
} hsd_band_label;

typedef struct {
    hsd_census_key_info info; /* first, so that each leads to the other */
    unsigned parts;           /* what classify needs of a chunk, as HSD_PART_ bits */
    /* Optional. Fails if the dump cannot answer. The state must live as long as the dump. */
    hsd_status (*prepare)(hsd_dump *dump, const hsd_census_options *options, hsd_error *err,
                          const void **state);
    /* Gives each fragment a value. Runs on several threads at once. */
    void (*classify)(const void *state, const hsd_chunk *chunk, uint32_t *values);
    /* Values with the same name are one band. New texts may be made in `strings`. */
    hsd_band_label (*label)(const void *state, uint32_t value, hsd_strings *strings);
    /* Optional. Whether a filter that lists `typed` lets the value pass. Without it, `typed` is
     * held against the label. Both this and label then run on several threads at once. */
    bool (*matches)(const void *state, uint32_t value, const char *typed);
    uint32_t standing_values; /* the values below this are bands even when they are empty */
} hsd_census_key;

/* profiled_keys.c */
extern const hsd_census_key hsd_cost_centre_key, hsd_cost_stack_key, hsd_module_key,
    hsd_description_key, hsd_type_key, hsd_era_key;
/* biography.c */
extern const hsd_census_key hsd_biography_key, hsd_age_key, hsd_idle_key;
/* field_key.c */
extern const hsd_census_key hsd_field_key;
/* retainer_key.c */
extern const hsd_census_key hsd_retainer_key;

/* A classify that gives each fragment the index of its info table. */
void hsd_census_by_shape(const void *state, const hsd_chunk *chunk, uint32_t *values);

static inline hsd_band_label hsd_plain_label(const char *name)
{
    return (hsd_band_label){.name = name, .identity = name};
}

/* The key whose name or flag is the first `length` bytes of the text. */
hsd_status hsd_census_key_find(const char *text, size_t length, hsd_error *err,
                               const hsd_census_key **out);
/* Calls its prepare, if it has one, and says in an error which key and dump it is about. */
hsd_status hsd_census_key_prepare(const hsd_census_key *key, hsd_dump *dump,
                                  const hsd_census_options *options, hsd_error *err,
                                  const void **state);

/* Parses "KEY" or "KEY,KEY"; NULL is the default key. */
hsd_status hsd_census_keys_parse(const char *text, hsd_error *err,
                                 const hsd_census_key *keys[HSD_CENSUS_MAX_KEYS], size_t *count);

HSD_DEFINE_SCOPED(hsd_census, hsd_census_free)

/* Frees what hsd_field_key has kept for each object. */
void hsd_dump_forget_fields(hsd_dump *dump);

#endif
