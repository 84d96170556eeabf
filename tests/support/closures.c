#include "tests/support/closures.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <string.h>

json_t *test_show(const char *dump, const char *address, int depth)
{
    return test_hsdump_json(
        ARGS("show", dump, address, "--top", "0", "--depth", test_format("%d", depth)));
}

json_t *test_field(const json_t *holder, const char *name)
{
    json_t *fields = test_json_array(holder, json_object_get(holder, "slots") ? "slots" : "fields");
    for (size_t i = 0; i < json_array_size(fields); i++)
        if (strcmp(test_json_text(json_array_get(fields, i), "name"), name) == 0)
            return json_array_get(fields, i);
    cr_assert_fail("no field %s in %.2000s", name,
                   (char *)test_defer(free, json_dumps(holder, JSON_COMPACT)));
    return NULL;
}

json_t *test_follow(const char *dump, const char *address, const char *path)
{
    json_t *closure = test_show(dump, address, 1);
    for (test_args name = test_split(path, " "); *name; name++)
        closure = test_show(dump, test_json_text(test_field(closure, *name), "address"), 1);
    return closure;
}

const char *test_frame_type(const json_t *frame)
{
    return test_json_text(json_object_get(frame, "code"), "type");
}

json_t *test_frame(const json_t *frames, const char *type)
{
    for (size_t i = 0; i < json_array_size(frames); i++)
        if (strcmp(test_frame_type(json_array_get(frames, i)), type) == 0)
            return json_array_get(frames, i);
    cr_assert_fail("no %s among %zu frames", type, json_array_size(frames));
    return NULL;
}

json_t *test_thread(const char *dump, uint64_t id)
{
    json_t *listing = test_hsdump_json(ARGS("threads", dump, "--id", test_format("%" PRIu64, id)));
    return json_array_get(test_json_array(listing, "threads"), 0);
}
