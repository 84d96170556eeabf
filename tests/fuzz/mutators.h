/* Changes that keep an input's form, so that most of them get past the first checks. Each works in
 * place, and returns the new size, which is at most `room`. */
#ifndef HSD_FUZZ_MUTATORS_H
#define HSD_FUZZ_MUTATORS_H

#include <stddef.h>
#include <stdint.h>

/* libFuzzer's own, which knows of no form. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Changes one section of a dump in plain form. */
size_t fuzz_mutate_sections(uint8_t *data, size_t size, size_t room, uint64_t seed);
/* The same, or changes an object and codes the chunks again. */
size_t fuzz_mutate_heap(uint8_t *data, size_t size, size_t room, uint64_t seed);
/* Changes a word of the files in sparse.h. */
size_t fuzz_mutate_lines(uint8_t *data, size_t size, size_t room, uint64_t seed);

#endif
