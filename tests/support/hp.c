#include "tests/support/hp.h"

#include "tests/support/files.h"
#include "tests/support/tool.h"

#include <criterion/criterion.h>

#include <string.h>

static json_int_t bytes_of(const json_t *sample, const char *name)
{
    return json_integer_value(json_object_get(sample, name));
}

static void add_bytes(json_t *sample, const char *name, json_int_t bytes)
{
    json_object_set_new_nocheck(sample, name, json_integer(bytes_of(sample, name) + bytes));
}

json_t *test_hp_samples(const char *path)
{
    json_t *samples = test_json_parse("[]"), *sample = NULL;
    for (test_args line = test_split(test_read_file(path, NULL), "\n"); *line; line++) {
        const char *tab = strrchr(*line, '\t');
        if (test_starts_with(*line, "BEGIN_SAMPLE ")) {
            sample = test_json_parse("{}");
        } else if (test_starts_with(*line, "END_SAMPLE ")) {
            if (json_object_size(sample) > 0)
                json_array_append(samples, sample);
            sample = NULL;
        } else if (sample && tab && tab[1]) {
            add_bytes(sample, test_format("%.*s", (int)(tab - *line), *line),
                      (json_int_t)test_number_after(tab, "\t"));
        }
    }
    return samples;
}

json_t *test_hp_last_sample(const char *path)
{
    json_t *samples = test_hp_samples(path);
    cr_assert(json_array_size(samples) > 0, "%s holds no sample", path);
    return json_array_get(samples, json_array_size(samples) - 1);
}

json_t *test_census_sample(const json_t *census)
{
    json_t *sample = test_json_parse("{}"), *bands = test_json_array(census, "bands");
    for (size_t i = 0; i < json_array_size(bands); i++) {
        json_t *band = json_array_get(bands, i);
        add_bytes(sample, test_json_text(band, "name"), test_json_number(band, "bytes"));
    }
    return sample;
}

const char *test_sample_differences(json_t *ours, json_t *theirs, test_args except)
{
    json_t *names = test_json_parse("{}");
    json_object_update(names, ours);
    json_object_update(names, theirs);
    for (; except && *except; except++)
        json_object_del(names, *except);
    const char *lines = "";
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        const char *name = json_object_iter_key(at);
        if (bytes_of(ours, name) != bytes_of(theirs, name))
            lines = test_format("%s%s: %lld bytes, expected %lld\n", lines, name,
                                bytes_of(ours, name), bytes_of(theirs, name));
    }
    return lines;
}
