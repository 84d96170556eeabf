/* What libFuzzer calls. --target=NAME chooses the target; libFuzzer passes over such flags. */
#include "tests/fuzz/mutators.h"
#include "tests/fuzz/targets.h"

#include <string.h>

static fuzz_function *target;

__attribute__((visibility("default"))) int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    static const char flag[] = "--target=";
    for (int i = 1; i < *argc; i++)
        if (strncmp((*argv)[i], flag, strlen(flag)) == 0)
            target = fuzz_target_named((*argv)[i] + strlen(flag));
    if (!target)
        fuzz_fail("usage", "fuzzer --target=container|chunk|heap|core|elf");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    hsd_error err;
    target(data, size, &err);
    return 0;
}

/* libFuzzer looks for it by name. */
__attribute__((visibility("default"))) size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                                                      size_t room, unsigned seed)
{
    if (target == fuzz_heap)
        return fuzz_mutate_heap(data, size, room, seed);
    if (target == fuzz_chunk)
        return fuzz_mutate_sections(data, size, room, seed);
    if (target == fuzz_core)
        return fuzz_mutate_lines(data, size, room, seed);
    return LLVMFuzzerMutate(data, size, room);
}
