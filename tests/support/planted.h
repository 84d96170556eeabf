/* tests/programs/Leaks.hs: planted leaks and their mended twins. */
#ifndef HSD_TESTS_PLANTED_H
#define HSD_TESTS_PLANTED_H

#include "tests/support/zoo.h"

/* twin is "leaky" or "mended". Returns once the heap is built. */
test_process *test_planted_start(const char *name, const char *twin);
/* A dump of it, after which the program has exited with 0. */
const char *test_planted_dump(const char *name, const char *twin);
const char *test_planted_dump_in(test_way way, const char *name, const char *twin);

#endif
