#include "tests/support/tool.h"

#include <criterion/criterion.h>

#include <string.h>

test_result test_hsdump(test_args args)
{
    return test_run(test_args_concat(ARGS(TEST_HSDUMP), args), NULL);
}

const char *test_hsdump_ok(test_args args)
{
    return test_run_ok(test_args_concat(ARGS(TEST_HSDUMP), args), NULL);
}

json_t *test_hsdump_json(test_args args)
{
    return test_json_parse(test_hsdump_ok(test_args_concat(ARGS(args[0], "--json"), args + 1)));
}

void test_hsdump_refuses(test_args args, int status, const char *cause)
{
    test_result result = test_hsdump(args);
    test_assert_status(result, status);
    cr_assert_str_empty(result.out, "%s printed:\n%.4000s", result.command, result.out);
    cr_assert(test_occurrences(result.err, "\n") == 1 && test_starts_with(result.err, "hsdump: ") &&
                  strstr(result.err, cause),
              "%s: expected one line with \"%s\", got:\n%s", result.command, cause, result.err);
}

void test_assert_verifies(const char *dump)
{
    json_t *verdict = test_hsdump_json(ARGS("verify", dump));
    cr_assert(json_is_true(json_object_get(verdict, "ok")), "%s does not verify", dump);
    cr_assert_eq(test_json_number(verdict, "undecodable_pointers"), 0);
}

static void release_json(void *value)
{
    json_decref(value);
}

json_t *test_json_parse(const char *text)
{
    json_error_t error;
    json_t *value = json_loads(text, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    cr_assert(value, "bad JSON, line %d: %s\n%.4000s", error.line, error.text, text);
    return test_defer(release_json, value);
}

static json_t *member(const json_t *object, const char *key, json_type type)
{
    json_t *value = json_object_get(object, key);
    if (!value || json_typeof(value) != type)
        cr_assert_fail("\"%s\" is missing or of the wrong type in %.2000s", key,
                       object ? json_dumps(object, JSON_ENCODE_ANY) : "nothing");
    return value;
}

int64_t test_json_number(const json_t *object, const char *key)
{
    return json_integer_value(member(object, key, JSON_INTEGER));
}

const char *test_json_text(const json_t *object, const char *key)
{
    return json_string_value(member(object, key, JSON_STRING));
}

json_t *test_json_array(const json_t *object, const char *key)
{
    return member(object, key, JSON_ARRAY);
}

json_t *test_band(const json_t *table, const char *name)
{
    json_t *bands = test_json_array(table, "bands");
    for (size_t i = 0; i < json_array_size(bands); i++)
        if (strcmp(test_json_text(json_array_get(bands, i), "name"), name) == 0)
            return json_array_get(bands, i);
    return NULL;
}

int64_t test_band_number(const json_t *table, const char *name, const char *key)
{
    json_t *band = test_band(table, name);
    return band ? test_json_number(band, key) : 0;
}
