#include "tests/support/bands.h"

#include "tests/support/support.h"

enum { ROUNDS = 3 };

test_process *test_bands_start(const char *executable, const char *rts_flags)
{
    test_process *program =
        test_start(test_args_concat(ARGS(executable, "+RTS"), test_split(rts_flags, " ")),
                   &(test_options){.dir = test_dir()});
    test_await_out(program, "ok");
    for (int round = 0; round < ROUNDS; round++)
        cr_assert_str_eq(test_ask(program, ""), "ok");
    return program;
}

json_t *test_census_with(const char *dump, const char *options)
{
    return test_hsdump_json(test_args_concat(ARGS("census", dump), test_split(options, " ")));
}

json_t *test_band_holding(const json_t *census, int64_t objects, const char *key, const char *part)
{
    json_t *bands = test_json_array(census, "bands"), *found = NULL;
    const char *candidates = "";
    for (size_t i = 0; i < json_array_size(bands); i++) {
        json_t *band = json_array_get(bands, i);
        const char *text = json_string_value(json_object_get(band, key));
        if (!text || test_json_number(band, "objects") != objects)
            continue;
        candidates = test_format("%s%s\n", candidates, text);
        if (strstr(text, part)) {
            cr_assert_null(found, "several bands fit:\n%s", candidates);
            found = band;
        }
    }
    cr_assert_not_null(found, "no band of %lld objects has '%s' in its %s:\n%s", (long long)objects,
                       part, key, candidates);
    return found;
}

const char *test_source_line(const char *program, const char *text)
{
    const char *path = test_format("%s/tests/programs/%s.hs", TEST_SOURCE_DIR, program);
    const char *found = test_run_ok(ARGS("grep", "-n", "-m1", "-F", text, path), NULL);
    return test_format("%s.hs:%.*s:", program, (int)strcspn(found, ":"), found);
}
