/* Reads what `show` and `threads` print as JSON. */
#ifndef HSD_TESTS_CLOSURES_H
#define HSD_TESTS_CLOSURES_H

#include "tests/support/tool.h"

/* `show` of an address, with all fields down to a depth. */
json_t *test_show(const char *dump, const char *address, int depth);
/* The field or slot of this name in a closure or frame. It must be there. */
json_t *test_field(const json_t *holder, const char *name);
/* The closure that a path of field names with spaces between leads to, in the output of `show`. */
json_t *test_follow(const char *dump, const char *address, const char *path);
/* The first frame of a type in an array of them. It must be there. */
json_t *test_frame(const json_t *frames, const char *type);
const char *test_frame_type(const json_t *frame);
/* The output of `threads --id` for the thread, with all its frames. */
json_t *test_thread(const char *dump, uint64_t id);

#define test_assert_text(object, key, expected)                                              \
    cr_assert_str_eq(test_json_text((object), (key)), (expected), "%s is %s, not %s", (key), \
                     test_json_text((object), (key)), (expected))

#endif
