/* Reads .hp files, the RTS's and ours, and compares a sample with a census. A sample is a JSON
 * object from band name to bytes, in which a name that the file repeats is summed. */
#ifndef HSD_TESTS_HP_H
#define HSD_TESTS_HP_H

#include "tests/support/text.h"

#include <jansson.h>

/* An array of the file's finished samples that are not empty, in order. The RTS flushes each
 * sample as it ends, so the file of a running program can be read. */
json_t *test_hp_samples(const char *path);
json_t *test_hp_last_sample(const char *path);

/* The output of `census --json` as a sample. */
json_t *test_census_sample(const json_t *census);
/* One line for each band whose bytes differ, or "" when the two are equal. Bands named in
 * except (may be NULL) are passed over: the caller must check those in another way. */
const char *test_sample_differences(json_t *ours, json_t *theirs, test_args except);

#endif
