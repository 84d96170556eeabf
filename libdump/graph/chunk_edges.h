/* The edges of one chunk's objects, which workers find side by side. object_graph.h gives the
 * rules. */
#ifndef HSD_GRAPH_CHUNK_EDGES_H
#define HSD_GRAPH_CHUNK_EDGES_H

#include "libdump/graph/object_graph.h"

/* What an info table says about its objects' edges. */
typedef struct {
    hsd_node srt; /* or HSD_NO_NODE */
    uint16_t pointer_count;
    uint8_t plain_mask; /* a bit for each pointer of a plain shape, and HSD_IS_PLAIN; or else 0 */
    bool is_fixed;
} hsd_shape_rule;

/* A plain shape is fixed, has few pointers, and is no indirection. Such an object's form follows
 * from a key: its shape, and a bit for each pointer that has an edge. */
enum { HSD_NO_KEY, HSD_KEYS_PER_SHAPE = 1 << HSD_FEW_EDGES, HSD_IS_PLAIN = 0x80 };

/* One worker's reading of one chunk, which is then appended to the graph. */
typedef struct {
    hsd_buffer store;
    uint32_t *keys, *first_edge; /* for each fragment */
    uint32_t *first_pointer;     /* likewise, unless it is plain: among the chunk's targets */
    hsd_node *linkable;          /* those of the chunk's targets that get an edge */
    uint8_t *is_linkable;        /* a bit for each of its targets */
    hsd_node *targets;
    size_t edges, pointers_done, linkable_done;
    hsd_buffer weaks;  /* of hsd_weak_pointer */
    uint32_t *objects; /* for each shape, over all its chunks */
    uint64_t words;    /* likewise: what they count for beyond the sizes of their shapes */
    bool is_ready;
    char padding[64]; /* keeps workers off each other's lines of the cache */
} hsd_chunk_edges;

typedef struct {
    const hsd_graph *graph; /* with its counts and constants */
    hsd_shape_rule *of_shape;
    hsd_map running; /* 1 + the id of each thread that is a root */
} hsd_edge_rules;

/* For a chunk with HSD_PART_TARGETS. It reuses the storage of the last. */
hsd_status hsd_chunk_edges_find(const hsd_edge_rules *rules, hsd_chunk_edges *own,
                                const hsd_chunk *chunk, hsd_error *err);
void hsd_chunk_edges_free(hsd_chunk_edges *own);

#endif
