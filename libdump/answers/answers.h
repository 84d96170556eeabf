/* One function for each question, which gives its result as one JSON tree. `--json` prints that
 * tree, tables are printed from it and the report embeds it, so they cannot disagree.
 *
 * The caller owns *out, which is NULL after a failure. `most` limits the rows; 0 is all. */
#ifndef HSD_ANSWERS_ANSWERS_H
#define HSD_ANSWERS_ANSWERS_H

#include "format/base/fail.h"
#include "hsdump.h"
#include "libdump/analysis/diff/growth_limits.h"
#include "libdump/query/query.h"

#include <jansson.h>

json_t *hsd_answer_capture(const hsd_capture_result *result);
/* `words` ends with NULL. */
json_t *hsd_answer_flags(const char *const *words);
/* Of a dump that verified, or else of the damage that was found. */
json_t *hsd_answer_verification(const hsd_verification *found, const hsd_error *damage);

hsd_status hsd_answer_info(hsd_dump *dump, hsd_error *err, json_t **out);
hsd_status hsd_answer_census(hsd_dump *dump, const hsd_census_options *options, bool with_retained,
                             size_t most, hsd_error *err, json_t **out);
/* The owners of byte arrays take two more passes over the dump. */
hsd_status hsd_answer_memory(hsd_dump *dump, size_t most, bool with_byte_arrays, hsd_error *err,
                             json_t **out);
hsd_status hsd_answer_duplicates(hsd_dump *dump, size_t most, hsd_error *err, json_t **out);

typedef struct {
    hsd_leaks_options options;
    size_t most;
    bool with_values; /* the examples, which are the program's data */
    /* For a series that more is asked of; else NULL. With it the answer has only the suspects. */
    struct hsd_series_work *work;
} hsd_leaks_question;

hsd_status hsd_answer_leaks(hsd_dump *dump, const hsd_leaks_question *question, hsd_error *err,
                            json_t **out);
/* What keeps growing in two dumps or more, which are in time order. */
hsd_status hsd_answer_growing_leaks(const hsd_inputs *inputs, const hsd_leaks_question *question,
                                    hsd_error *err, json_t **out);

/* `with_values` adds the value at the end of each path, which is the program's data. */
hsd_status hsd_answer_retainers(hsd_dump *dump, const hsd_retainer_query *query, bool with_values,
                                hsd_error *err, json_t **out);
/* A list of such answers, each with its "target", from one search. It lacks the targets that have
 * no path, or whose paths are too long to follow so many of. */
typedef struct hsd_many_targets hsd_many_targets;
hsd_status hsd_answer_many_retainers(hsd_dump *dump, const hsd_many_targets *question,
                                     bool with_values, hsd_error *err, json_t **out);
/* Writes the index, and says where. */
hsd_status hsd_answer_index(hsd_dump *dump, hsd_error *err, json_t **out);
/* The objects that a query chooses, each with a preview of about `width` characters. */
hsd_status hsd_answer_objects(hsd_dump *dump, const hsd_retainer_query *query, size_t most,
                              size_t width, hsd_error *err, json_t **out);
hsd_status hsd_answer_containers(hsd_dump *dump, size_t most, hsd_error *err, json_t **out);
/* `address` is NULL for the whole heap. */
hsd_status hsd_answer_dominators(hsd_dump *dump, const char *address, size_t most, hsd_error *err,
                                 json_t **out);

typedef struct {
    size_t most_groups, most_threads; /* the second, of each group */
    bool with_retained; /* which needs the graph; null, with a warning, if it cannot be had */
} hsd_threads_question;

hsd_status hsd_answer_threads(hsd_dump *dump, const hsd_threads_question *question, hsd_error *err,
                              json_t **out);
hsd_status hsd_answer_thread(hsd_dump *dump, uint64_t id, size_t most_frames, bool with_retained,
                             hsd_error *err, json_t **out);
/* A short list of those whose addresses are keys of an object. */
hsd_status hsd_answer_threads_at(hsd_dump *dump, const json_t *addresses, hsd_error *err,
                                 json_t **out);

typedef struct {
    uint64_t address, depth, width, most;
    bool raw, with_retained;
} hsd_closure_question;

hsd_status hsd_answer_closure(hsd_dump *dump, const hsd_closure_question *question, hsd_error *err,
                              json_t **out);

typedef enum { HSD_HOLDERS_NEVER, HSD_HOLDERS_IF_POSSIBLE, HSD_HOLDERS_ALWAYS } hsd_holders_wish;

/* Both take the dumps in the order that they are in. Bands are compared between first and last. */
hsd_status hsd_answer_diff(const hsd_inputs *inputs, const hsd_census_options *options,
                           hsd_holders_wish holders, size_t most, hsd_error *err, json_t **out);
/* More members for that answer, about the first dump and the last. */
hsd_status hsd_answer_keys(const hsd_inputs *inputs, size_t most, hsd_error *err, json_t **out);
hsd_status hsd_answer_limits(const hsd_inputs *inputs, const hsd_growth_limits *all, hsd_error *err,
                             json_t **out);
/* Gives a diff the holders that a search for growing leaks has found. */
json_t *hsd_answer_add_holders(json_t *diff, const struct hsd_series_work *work, size_t dumps,
                               size_t most);
/* The bands with the highest peaks and the resident parts over time, in no more than `most_samples`
 * of the dumps. */
hsd_status hsd_answer_series(const hsd_inputs *inputs, const hsd_census_options *options,
                             size_t most_samples, hsd_error *err, json_t **out);

/* A query may have more rows than fit in memory, so they come one by one. NULL is past the last. */
json_t *hsd_answer_query_columns(const hsd_query *query);
hsd_status hsd_answer_query_row(hsd_query *query, hsd_error *err, json_t **out);

#endif
