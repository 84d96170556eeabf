/* Building an answer's tree. Running out of memory gives NULL, and a NULL member makes its object
 * or list NULL in turn, so only the finished tree needs a check. */
#ifndef HSD_ANSWERS_JSON_TREE_H
#define HSD_ANSWERS_JSON_TREE_H

#include "libdump/analysis/census/key.h"
#include "libdump/analysis/memory/resident.h"
#include "libdump/answers/answers.h"
#include "libdump/graph/containers.h"
#include "libdump/graph/pointer_weights.h"

/* Valid UTF-8 whatever the bytes. NULL is null, and for the second so is "". */
json_t *hsd_json_text(const char *text);
json_t *hsd_json_known(const char *text);
/* HSD_UNKNOWN is null. */
json_t *hsd_json_number(uint64_t number);
json_t *hsd_json_numbers(const uint64_t *numbers, size_t count);
json_t *hsd_json_texts(const char *const *texts, size_t count);
json_t *hsd_json_address(uint64_t address);
json_t *hsd_json_flag(bool flag);
json_t *hsd_json_itself(json_t *value);

/* By the value's type. An int is a flag, as the result of a comparison is. */
/* clang-format off */
#define HSD_JSON(value) _Generic((value), json_t *: hsd_json_itself, bool: hsd_json_flag, \
    int: hsd_json_flag, int64_t: json_integer, double: json_real, const char *: hsd_json_text, \
    char *: hsd_json_text, default: hsd_json_number)(value)
#define KEY(name, value) {name, HSD_JSON(value)}
/* clang-format on */
/* A member of a struct, under its own name. */
#define MEMBER(from, name) KEY(#name, (from)->name)

typedef struct {
    const char *key;
    json_t *value;
} hsd_json_member;

/* These take over all their arguments. */
json_t *hsd_json_extend(json_t *object, const hsd_json_member *members);
#define HSD_EXTEND(object, ...) hsd_json_extend(object, (hsd_json_member[]){__VA_ARGS__, {0}})
#define HSD_OBJECT(...) HSD_EXTEND(json_object(), __VA_ARGS__)
void hsd_json_append(json_t **list, json_t *value);
hsd_status hsd_json_finish(json_t *tree, hsd_error *err, json_t **out);

static inline size_t hsd_at_most(size_t most, size_t count)
{
    return most && most < count ? most : count;
}

/* Parts of several answers. */

json_t *hsd_json_add_band_details(json_t *row, const hsd_band *band);
/* Adds "resident": how each part of the resident size changed, or null if that is not known. */
json_t *hsd_json_add_resident(json_t *object, const hsd_resident *before,
                              const hsd_resident *after);
json_t *hsd_json_graph_object(const hsd_graph_object *object);
/* Null for HSD_NO_CONTAINER. */
json_t *hsd_json_collection(hsd_labels *labels, const hsd_collection *collection);
/* The type, name, location and address; null for NULL. */
json_t *hsd_json_code(const hsd_code *code);
/* For answers that are still worth having without retained bytes. Warns that these are left out. */
void hsd_warn_unweighed(hsd_dump *dump, const hsd_error *why);
/* Whether pointers and frames can be weighed. Warns if not. */
bool hsd_can_weigh(hsd_dump *dump, bool with_frames);
/* Adds the first `most` frames of a closure, with their slots, if it has any. */
hsd_status hsd_json_add_frames(hsd_dump *dump, hsd_id id, uint64_t most, bool with_retained,
                               hsd_error *err, json_t **object);

#endif
