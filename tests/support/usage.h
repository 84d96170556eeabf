/* What a linked program holds of the kernel's, for finding leaks. */
#ifndef HSD_TESTS_USAGE_H
#define HSD_TESTS_USAGE_H

#include "tests/support/process.h"

typedef struct {
    size_t descriptors, children;
    size_t writer_threads; /* the runtime's own come and go with its load */
    size_t other_threads, shared_mappings, other_mappings;
} test_usage;

test_usage test_usage_of(const test_process *program);
/* Waits until it holds no more than before, but for spare workers of the runtime. */
void test_assert_no_leak(const test_process *program, test_usage before);
/* What it has from malloc. It must answer the line "malloc" by calling malloc_stats. */
uint64_t test_malloc_bytes(test_process *program);

#endif
