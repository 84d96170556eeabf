/* Even the least program's dump is too large to fuzz quickly. An excerpt is a sound dump of a few
 * dozen of its objects, with only the tables that they use. */
#ifndef HSD_FUZZ_EXCERPT_H
#define HSD_FUZZ_EXCERPT_H

#include "tests/fuzz/model.h"

typedef struct {
    hsd_dump *dump;
    fuzz_model model;
    hsd_buffer plain;
} fuzz_source;

/* Arrays and stacks that are larger never get into an excerpt. */
enum { FUZZ_EXCERPT_OBJECT_WORDS = 300 };

/* Appends, in plain form, one object and those nearest to it. A pointer to any other leads to one
 * that was kept instead. */
void fuzz_excerpt(const fuzz_source *source, hsd_id start, uint32_t chunk_words, hsd_buffer *plain);

#endif
