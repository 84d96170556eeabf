/* Inputs that once broke a reader, through the fuzzers' own entry points. */
#include "tests/fuzz/targets.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* `error` is a part of the first refusal, or NULL if there is to be none. */
static void replay(fuzz_function *target, const char *file, const char *error)
{
    size_t size;
    hsd_error err = {0};
    const char *bytes =
        test_read_file(test_format(TEST_SOURCE_DIR "/tests/fuzz/findings/%s", file), &size);
    /* No spare byte follows the copy, so a sanitizer sees a read past its end. */
    void *input = memcpy(test_defer(free, malloc(size)), bytes, size);
    alarm(TEST_PATIENCE_SECONDS);
    hsd_status status = target(input, size, &err);
    cr_assert_eq(status != HSD_OK, error != NULL, "status %d: %s", status, err.text);
    if (error)
        test_assert_contains(err.text, error);
}

#define FINDING(target, name, error)                     \
    Test(target, name)                                   \
    {                                                    \
        replay(fuzz_##target, #target "/" #name, error); \
    }

FINDING(chunk, object_before_its_lead, "its list of objects does not decode")

FINDING(core, region_with_another_owner, NULL)
FINDING(core, region_without_a_size, NULL)

FINDING(heap, object_in_no_group, "damaged in section DATA")
FINDING(heap, stack_without_a_thread, NULL)
FINDING(heap, wrong_size, "does not fit its type")
FINDING(heap, wrong_total, "gives live_bytes")
