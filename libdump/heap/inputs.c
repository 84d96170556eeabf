#include "hsdump/inputs.h"

#include "format/buffer.h"
#include "format/fail.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    char *path;
    uint64_t taken_ns;
} input;

struct hsd_inputs {
    hsd_open_options options;
    hsd_buffer list; /* of input */
};

static hsd_status add_path(hsd_inputs *inputs, const char *directory, const char *name,
                           hsd_error *err)
{
    size_t length = strlen(directory);
    input *added = hsd_buffer_extend(&inputs->list, sizeof *added);
    char *path;
    if (!added || asprintf(&path, "%s%s%s", directory,
                           length && directory[length - 1] != '/' ? "/" : "", name) < 0)
        return hsd_fail_memory(err);
    added->path = path;
    return HSD_OK;
}

static int is_named_as_dump(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && dot && strcmp(dot, ".hsd") == 0;
}

static hsd_status add_directory(hsd_inputs *inputs, const char *path, hsd_error *err)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_named_as_dump, versionsort);
    if (count < 0)
        return hsd_fail_errno(err, "%s", path);
    hsd_status status =
        count ? HSD_OK
              : hsd_fail(err, HSD_E_FOREIGN, "%s: no dumps (*.hsd) in this directory", path);
    for (int i = 0; i < count; i++) {
        if (status == HSD_OK)
            status = add_path(inputs, path, entries[i]->d_name, err);
        free(entries[i]);
    }
    free(entries);
    return status;
}

hsd_status hsd_inputs_find(const char *const *paths, size_t count, const hsd_open_options *options,
                           hsd_error *err, hsd_inputs **out)
{
    hsd_inputs *inputs = calloc(1, sizeof *inputs);
    hsd_status status = inputs ? HSD_OK : hsd_fail_memory(err);
    if (inputs && options)
        inputs->options = *options;
    for (size_t i = 0; status == HSD_OK && i < count; i++) {
        struct stat about;
        if (stat(paths[i], &about) != 0)
            status = hsd_fail_errno(err, "%s", paths[i]);
        else if (S_ISDIR(about.st_mode))
            status = add_directory(inputs, paths[i], err);
        else
            status = add_path(inputs, "", paths[i], err);
    }
    if (status != HSD_OK)
        hsd_inputs_free(inputs);
    *out = status == HSD_OK ? inputs : NULL;
    return status;
}

void hsd_inputs_free(hsd_inputs *inputs)
{
    if (!inputs)
        return;
    for (size_t i = 0; i < hsd_inputs_count(inputs); i++)
        free(HSD_ITEMS(&inputs->list, input)[i].path);
    hsd_buffer_free(&inputs->list);
    free(inputs);
}

size_t hsd_inputs_count(const hsd_inputs *inputs)
{
    return HSD_COUNT(&inputs->list, input);
}

const char *hsd_inputs_name(const hsd_inputs *inputs, size_t index)
{
    return HSD_ITEMS(&inputs->list, input)[index].path;
}

hsd_status hsd_inputs_open(const hsd_inputs *inputs, size_t index, hsd_error *err, hsd_dump **out)
{
    return hsd_dump_open(hsd_inputs_name(inputs, index), &inputs->options, err, out);
}

static int by_time(const void *left, const void *right)
{
    const input *a = left, *b = right;
    if (a->taken_ns != b->taken_ns)
        return a->taken_ns < b->taken_ns ? -1 : 1;
    return strverscmp(a->path, b->path);
}

hsd_status hsd_inputs_sort_by_time(hsd_inputs *inputs, hsd_error *err)
{
    size_t count = hsd_inputs_count(inputs);
    hsd_open_options quietly = {.salvage = inputs->options.salvage};
    if (count < 2)
        return HSD_OK;
    for (input *item = HSD_ITEMS(&inputs->list, input), *end = item + count; item < end; item++) {
        hsd_dump *dump;
        HSD_TRY(hsd_dump_open(item->path, &quietly, err, &dump));
        item->taken_ns = hsd_dump_number(dump, "taken_ns");
        hsd_dump_close(dump);
    }
    qsort(inputs->list.data, count, sizeof(input), by_time);
    return HSD_OK;
}
