/* One container as the program sees it: how many elements it has, and of what. */
#ifndef HSD_GRAPH_CONTAINERS_H
#define HSD_GRAPH_CONTAINERS_H

#include "libdump/graph/structures.h"

/* Its texts live as long as the dump. */
typedef struct {
    hsd_container_kind kind;
    uint64_t elements;   /* HSD_UNKNOWN where the size is a number that was redacted */
    bool is_partial;     /* part of its spine is unevaluated, and may hold more */
    const char *element; /* the usual one, as hsd_value_name gives it; NULL if there is none */
} hsd_collection;

/* Of the container of this kind that begins at the object. Parts that containers share are counted
 * only once for all calls. */
hsd_status hsd_collection_measure(hsd_dump *dump, hsd_container_kind kind, hsd_node head,
                                  hsd_error *err, hsd_collection *out);

/* The same without the element, which is cheaper. */
hsd_status hsd_collection_count(hsd_dump *dump, hsd_container_kind kind, hsd_node head,
                                hsd_error *err, hsd_collection *out);

/* "Map of 212,000 Session" */
const char *hsd_collection_text(hsd_labels *labels, const hsd_collection *collection);

/* The kind of container that an object is an unpacked part of, or else that begins there. Unlike
 * hsd_structure_at, it may read the interface of a record that holds a byte array. */
hsd_container_kind hsd_container_at(const hsd_structures *structures, hsd_node object);
/* Whether that is the same for all objects of a form. If so, any thread may ask. */
bool hsd_form_settles_container(const hsd_structures *structures, const hsd_form *form);

/* An unpacked queue has several variables in its record. Returns them all, or else the head. */
hsd_nodes hsd_container_heads(const hsd_structures *structures, hsd_container_kind kind,
                              const hsd_node *head);

/* Puts the counts of the large containers so far in the index that is being written. */
hsd_status hsd_collection_keep_counts(hsd_dump *dump, hsd_error *err);

#endif
