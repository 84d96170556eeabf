#include "libdump/analysis/retainers/folded_tree.h"

#include "libdump/graph/containers.h"
#include "libdump/graph/field_paths.h"

#include <stdlib.h>

enum {
    LONGEST_CYCLE = 8,
    /* From here on a label that the path has had before leads back there, and later no deeper. */
    DEEP = 32,
    DEEPEST = 96,
    GROUPS_PER_TIER = 12000,
    MEASURED_SHARE = 1000,
    MOST_LABELS = 1 << 22, /* that fit a key */
};

/* What a group is known by among its siblings. */
typedef struct {
    uint32_t label;
    hsd_slot_id slot;
    hsd_structure structure;
} identity;

/* Falls back on the parent when there is no room. */
static hsd_group_index new_group(hsd_folded_tree *fold, hsd_group_index parent, identity own)
{
    size_t index = hsd_group_count(fold);
    if (index == HSD_UNKNOWN_GROUP)
        return parent;
    hsd_object_group group = {.parent = parent,
                              .label = own.label,
                              .depth = index ? hsd_group_at(fold, parent)->depth + 1 : 0,
                              .slot = own.slot,
                              .structure = own.structure,
                              .example = HSD_NO_NODE};
    hsd_buffer_put(&fold->groups, &group, sizeof group);
    fold->failed |= fold->groups.failed;
    return fold->failed ? parent : (hsd_group_index)index;
}

hsd_status hsd_folded_tree_start(hsd_folded_tree *fold, hsd_dump *dump, uint64_t total_weight,
                                 hsd_error *err)
{
    hsd_structures *structures;
    *fold = (hsd_folded_tree){0};
    HSD_TRY(hsd_dump_structures(dump, err, &structures));
    *fold =
        (hsd_folded_tree){.structures = structures,
                          .labels = structures->labels,
                          .total_weight = total_weight,
                          .group_of = hsd_node_array(structures->graph, sizeof *fold->group_of)};
    new_group(fold, HSD_TOP_GROUP, (identity){.label = UINT32_MAX});
    return fold->group_of && !fold->failed ? HSD_OK : hsd_fail_memory(err);
}

void hsd_folded_tree_free(hsd_folded_tree *fold)
{
    hsd_buffer_free(&fold->groups);
    hsd_map_free(&fold->steps);
    hsd_map_free(&fold->children);
    hsd_array_free(fold->group_of);
    *fold = (hsd_folded_tree){0};
}

static identity identity_of_group(const hsd_object_group *group)
{
    return (identity){group->label, group->slot, group->structure};
}

/* All of a container's spine is one place, and so is all that a box holds. */
static identity identity_of_object(const hsd_folded_tree *fold, hsd_slot_id slot, hsd_node object,
                                   hsd_structure structure)
{
    const hsd_structures *structures = fold->structures;
    const hsd_slot *known = hsd_slot_at(structures, slot);
    identity own = {hsd_label_of(fold->labels, object), slot, structure};
    if (known->use == HSD_SLOT_SPINE || known->use == HSD_SLOT_ELEMENT ||
        (slot && known->use == HSD_SLOT_UNNAMED &&
         (structures->shapes[known->shape].role != HSD_ROLE_BOX ||
          hsd_dump_info(fold->labels->dump, known->shape)->table.ptrs < 2)))
        own.slot = 0;
    if (structure >= HSD_CONTAINER_KIND_COUNT)
        own.label = hsd_type_label(structures, structure);
    return own;
}

static bool are_alike(identity a, identity b)
{
    return a.structure == b.structure && (a.structure || a.label == b.label);
}

/* The nearest of so many groups from `at` up that is alike, or HSD_TOP_GROUP. */
static hsd_group_index nearest_alike(const hsd_folded_tree *fold, hsd_group_index at, identity own,
                                     size_t most)
{
    for (; at != HSD_TOP_GROUP && most > 0; at = hsd_group_at(fold, at)->parent, most--)
        if (are_alike(identity_of_group(hsd_group_at(fold, at)), own))
            return at;
    return HSD_TOP_GROUP;
}

/* The way into the first turn of a cycle is not that into the later ones. */
static bool repeats(const identity *tail, size_t period)
{
    for (size_t i = 0; i < period; i++)
        if (!are_alike(tail[i], tail[i + period]) ||
            (i + 1 < period && tail[i].slot != tail[i + period].slot))
            return false;
    return true;
}

/* The group that a step leads back to, or HSD_TOP_GROUP if it leads further down. A list of lists
 * is no run. */
static hsd_group_index step_back(const hsd_folded_tree *fold, hsd_group_index from, identity own)
{
    hsd_group_index groups[2 * LONGEST_CYCLE];
    identity tail[2 * LONGEST_CYCLE] = {own};
    size_t count = 1;
    for (hsd_group_index at = from; at != HSD_TOP_GROUP && count < HSD_LENGTH(tail); count++) {
        groups[count] = at;
        tail[count] = identity_of_group(hsd_group_at(fold, at));
        at = hsd_group_at(fold, at)->parent;
    }
    for (size_t period = 1 + hsd_structure_is_container(own.structure); 2 * period <= count;
         period++)
        if (repeats(tail, period))
            return groups[period];
    const hsd_object_group *group = hsd_group_at(fold, from);
    if (group->label == HSD_LABEL_OTHER)
        return from;
    return group->depth >= DEEP ? nearest_alike(fold, from, own, DEEPEST) : HSD_TOP_GROUP;
}

static bool has_room(const hsd_folded_tree *fold, hsd_group_index from, uint64_t weight)
{
    static const uint64_t least_shares[] = {UINT64_MAX, 100000, 10000, 1000, 100, 10};
    const hsd_object_group *group = hsd_group_at(fold, from);
    uint64_t least = fold->total_weight / least_shares[hsd_group_count(fold) / GROUPS_PER_TIER];
    return group->depth < DEEPEST && (weight >= least || group->entered_weight >= least);
}

/* Never 0. A slot has 22 bits, and a kind of container 4. */
static inline uint64_t key_of(hsd_group_index from, uint32_t label, hsd_slot_id slot,
                              hsd_structure structure)
{
    uint64_t kind = hsd_structure_is_container(structure) ? structure : 0;
    label = label < MOST_LABELS - 1 ? label : HSD_LABEL_OTHER;
    return ((uint64_t)label + 1) << 42 | (uint64_t)slot << 20 | kind << 16 | from;
}

static uint64_t key_of_child(hsd_group_index from, identity own)
{
    return key_of(from, hsd_structure_is_container(own.structure) ? 0 : own.label, own.slot,
                  own.structure);
}

static void note(hsd_folded_tree *fold, hsd_map *map, uint64_t key, hsd_group_index group)
{
    uint64_t *known = hsd_map_insert(map, key);
    if (known)
        *known = (uint64_t)group + 1;
    fold->failed |= !known;
}

/* A heavier object may yet get the group that a light one is refused, so that is not for keeps. */
static hsd_group_index child_for(hsd_folded_tree *fold, hsd_group_index from, identity own,
                                 uint64_t weight, bool *is_for_keeps)
{
    const uint64_t *known = hsd_map_find(&fold->children, key_of_child(from, own));
    hsd_group_index to = known ? (hsd_group_index)(*known - 1) : step_back(fold, from, own);
    if (!(*is_for_keeps = to != HSD_TOP_GROUP || has_room(fold, from, weight))) {
        own = (identity){.label = HSD_LABEL_OTHER};
        if ((known = hsd_map_find(&fold->children, key_of_child(from, own))))
            return (hsd_group_index)(*known - 1);
    }
    if (to == HSD_TOP_GROUP)
        note(fold, &fold->children, key_of_child(from, own), to = new_group(fold, from, own));
    return to;
}

static bool continues(const hsd_folded_tree *fold, hsd_group_index from, hsd_slot_id slot,
                      hsd_node object)
{
    return hsd_structure_continues(fold->structures, hsd_group_at(fold, from)->structure, slot,
                                   hsd_graph_shape(fold->labels->graph, object));
}

static inline hsd_group_index step(hsd_folded_tree *fold, hsd_group_index from, hsd_slot_id slot,
                                   hsd_node object, uint64_t weight, bool *is_for_keeps)
{
    hsd_structure structure = hsd_structure_at(fold->structures, object);
    uint64_t key = key_of(from, hsd_label_of(fold->labels, object), slot, structure);
    const uint64_t *known = hsd_map_find(&fold->steps, key);
    if (known)
        return (hsd_group_index)(*known - 1);
    hsd_group_index to =
        continues(fold, from, slot, object)
            ? from
            : child_for(fold, from, identity_of_object(fold, slot, object, structure), weight,
                        is_for_keeps);
    if (*is_for_keeps)
        note(fold, &fold->steps, key, to);
    return to;
}

bool hsd_folded_tree_add(hsd_folded_tree *fold, hsd_group_index above, hsd_slot_id slot,
                         hsd_node object, uint64_t weight)
{
    bool is_for_keeps = true;
    hsd_folded_tree_settle(fold, above, step(fold, above, slot, object, weight, &is_for_keeps),
                           object, hsd_graph_bytes(fold->labels->graph, object), weight);
    return is_for_keeps;
}

void hsd_folded_tree_add_apart(hsd_folded_tree *fold, hsd_group_index above, hsd_slot_id slot,
                               hsd_node object, uint64_t weight)
{
    if (weight >= hsd_least_weight_apart(fold) && hsd_group_count(fold) < GROUPS_PER_TIER &&
        hsd_group_at(fold, above)->depth < DEEP && !continues(fold, above, slot, object)) {
        identity own =
            identity_of_object(fold, slot, object, hsd_structure_at(fold->structures, object));
        if (nearest_alike(fold, above, own, LONGEST_CYCLE) == HSD_TOP_GROUP) {
            hsd_folded_tree_settle(fold, above, new_group(fold, above, own), object,
                                   hsd_graph_bytes(fold->labels->graph, object), weight);
            return;
        }
    }
    hsd_folded_tree_add(fold, above, slot, object, weight);
}

hsd_group_index hsd_folded_tree_heading(hsd_folded_tree *fold, hsd_group_index above,
                                        hsd_fixed_label label)
{
    return child_for(fold, above, (identity){.label = label}, UINT64_MAX, &(bool){true});
}

hsd_group_index hsd_folded_tree_for_root(hsd_folded_tree *fold, hsd_node object, uint64_t weight)
{
    const hsd_graph *graph = fold->labels->graph;
    const hsd_root *root = hsd_graph_root(graph, object);
    hsd_group_index at = HSD_TOP_GROUP;
    if (!hsd_graph_is_held(graph, object) && !(root && root->kind == HSD_ROOT_MISSING))
        at = hsd_folded_tree_heading(fold, at, HSD_LABEL_AWAITING);
    at = hsd_folded_tree_heading(fold, at,
                                 root ? (hsd_fixed_label)(HSD_LABEL_FIRST_ROOT + root->kind)
                                 : hsd_graph_is_indirection(graph, object) ? HSD_LABEL_INDIRECTIONS
                                                                           : HSD_LABEL_SHARED);
    hsd_group_at(fold, at)->entered_weight += weight;
    return at;
}

const char *hsd_group_field(const hsd_folded_tree *fold, size_t index)
{
    hsd_slot_id slot = hsd_group_at(fold, index)->slot;
    return hsd_slot_is_of_record(fold->structures, slot) ? hsd_field_step(fold->structures, slot)
                                                         : NULL;
}

hsd_status hsd_group_names(const hsd_folded_tree *fold, bool with_sizes, hsd_error *err,
                           const char ***out)
{
    hsd_labels *labels = fold->labels;
    size_t count = hsd_group_count(fold);
    HSD_SCOPED_FREE const char **names = calloc(count, sizeof *names);
    HSD_SCOPED_FREE hsd_group_index *usual_element = calloc(count, sizeof *usual_element);
    if (!names || !usual_element)
        return hsd_fail_memory(err);
    for (size_t i = count - 1; i > HSD_TOP_GROUP; i--) {
        const hsd_object_group *group = hsd_group_at(fold, i);
        hsd_group_index *usual = &usual_element[group->parent];
        if (!group->slot && group->entries > hsd_group_at(fold, *usual)->entries &&
            group->label != HSD_LABEL_OTHER &&
            hsd_graph_type(labels->graph, group->example) != HSD_TYPE_COMPACT_NFDATA)
            *usual = (hsd_group_index)i;
        names[i] = hsd_strings_at(&labels->texts, group->label);
        if (!hsd_structure_is_container(group->structure))
            continue;
        hsd_collection all = {(hsd_container_kind)group->structure, HSD_UNKNOWN, false, NULL};
        if (with_sizes && group->entries == 1 &&
            group->example_weight >= fold->total_weight / MEASURED_SHARE)
            HSD_TRY(hsd_collection_measure(labels->dump, all.kind, group->example, err, &all));
        else if (usual_element[i])
            all.element = hsd_value_name(labels, hsd_group_at(fold, usual_element[i])->example);
        names[i] = hsd_collection_text(labels, &all);
    }
    *out = HSD_TAKE(names);
    return HSD_OK;
}
