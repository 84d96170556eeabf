/* Which objects together are one structure: a container, or a value of a recursive type. Every
 * path and tree shows a structure as one step, and leaves its inside out of field paths. */
#ifndef HSD_GRAPH_STRUCTURES_H
#define HSD_GRAPH_STRUCTURES_H

#include "libdump/graph/container_kinds.h"
#include "libdump/graph/labels.h"

/* 0 for none, an hsd_container_kind, or from HSD_CONTAINER_KIND_COUNT on, a recursive type. */
typedef uint32_t hsd_structure;

static inline bool hsd_structure_is_container(hsd_structure structure)
{
    return structure && structure < HSD_CONTAINER_KIND_COUNT;
}

/* One pointer of one constructor. 0 stands for every edge that is none. */
typedef uint32_t hsd_slot_id;

typedef enum {
    HSD_SLOT_UNNAMED,
    HSD_SLOT_FIELD,
    HSD_SLOT_RECURSIVE, /* a field that leads to more of the same type */
    HSD_SLOT_SPINE,
    HSD_SLOT_KEY,
    HSD_SLOT_ELEMENT,
    HSD_SLOT_ASIDE, /* of a container, and none of those: an array's bounds, say */
} hsd_slot_use;

typedef struct {
    uint32_t shape;
    uint16_t index;
    uint8_t use; /* hsd_slot_use */
} hsd_slot;

typedef struct {
    const hsd_container_part *part; /* or NULL */
    hsd_structure structure;        /* that its objects are part of */
    hsd_slot_id first_slot;         /* 0 if it is no constructor */
    hsd_role role;
    bool needs_module; /* another record has the same name */
} hsd_shape_traits;

typedef struct {
    hsd_labels *labels;
    const hsd_graph *graph;
    hsd_shape_traits *shapes;
    hsd_buffer slots; /* of hsd_slot */
    hsd_buffer
        type_labels; /* of uint32_t: for each recursive type, one that lists its constructors */
    bool has_channels, has_stm;
} hsd_structures;

/* Made on first use; lives as long as the dump. */
hsd_status hsd_dump_structures(hsd_dump *dump, hsd_error *err, hsd_structures **out);

static inline const hsd_slot *hsd_slot_at(const hsd_structures *structures, hsd_slot_id slot)
{
    return &HSD_ITEMS(&structures->slots, hsd_slot)[slot];
}

static inline bool hsd_slot_is_of_record(const hsd_structures *structures, hsd_slot_id slot)
{
    uint8_t use = hsd_slot_at(structures, slot)->use;
    return use == HSD_SLOT_FIELD || use == HSD_SLOT_RECURSIVE;
}

static inline uint32_t hsd_type_label(const hsd_structures *structures, hsd_structure type)
{
    return HSD_ITEMS(&structures->type_labels, uint32_t)[type - HSD_CONTAINER_KIND_COUNT];
}

static inline const hsd_shape_traits *hsd_traits_of(const hsd_structures *structures,
                                                    hsd_node object)
{
    return &structures->shapes[hsd_graph_shape(structures->graph, object)];
}

static inline hsd_slot_id hsd_slot_of_edge(const hsd_structures *structures, hsd_node object,
                                           size_t edge)
{
    uint32_t index = hsd_graph_edge_slot(structures->graph, object, edge);
    hsd_slot_id first = hsd_traits_of(structures, object)->first_slot;
    return first && index != HSD_NO_SLOT ? first + index : 0;
}

/* The source may be `top`. */
static inline hsd_slot_id hsd_slot_between(const hsd_structures *structures, hsd_node source,
                                           hsd_node target)
{
    hsd_slot_id first =
        source == structures->graph->top ? 0 : hsd_traits_of(structures, source)->first_slot;
    uint32_t index = first ? hsd_graph_slot_to(structures->graph, source, target) : HSD_NO_SLOT;
    return index == HSD_NO_SLOT ? 0 : first + index;
}

/* Whether an edge from inside a structure, to an object of this shape, stays inside. */
bool hsd_structure_continues(const hsd_structures *structures, hsd_structure structure,
                             hsd_slot_id slot, uint32_t shape);

/* The queue that a variable is an end of, where that has been unpacked into its holder. */
hsd_structure hsd_queue_at_variable(const hsd_structures *structures, hsd_node variable);

static inline bool hsd_may_be_queue(const hsd_structures *structures, hsd_role role)
{
    return role == HSD_ROLE_VARIABLE && (structures->has_channels || structures->has_stm);
}

/* The structure that begins at an object, if no other continues there. */
static inline hsd_structure hsd_structure_at(const hsd_structures *structures, hsd_node object)
{
    const hsd_shape_traits *traits = hsd_traits_of(structures, object);
    return hsd_may_be_queue(structures, traits->role) ? hsd_queue_at_variable(structures, object)
                                                      : traits->structure;
}

/* Whether a field path names the edge: it is a record's, and does not stay inside its type. */
bool hsd_slot_is_field(const hsd_structures *structures, hsd_slot_id slot, uint32_t target_shape);

/* recursive_types.c: the part of making the structures that finds these. */
hsd_status hsd_find_recursive_types(hsd_structures *structures, hsd_error *err);

#endif
