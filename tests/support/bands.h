/* tests/programs/Bands.hs, a small heap for the censuses and the names of code. */
#ifndef HSD_TESTS_BANDS_H
#define HSD_TESTS_BANDS_H

#include "tests/support/haskell.h"

#include <jansson.h>

/* Runs a build of it in a folder of its own, and returns once it has done a few rounds of work. */
test_process *test_bands_start(const char *executable, const char *rts_flags);

/* The dump's census with these space-separated options. */
json_t *test_census_with(const char *dump, const char *options);

/* The one band of a census that has so many objects and whose `key` holds `part`. */
json_t *test_band_holding(const json_t *census, int64_t objects, const char *key, const char *part);

/* "Program.hs:LINE:", for the first line of a test program that holds the text. */
const char *test_source_line(const char *program, const char *text);

#endif
