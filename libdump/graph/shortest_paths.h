/* Shortest paths from the roots. */
#ifndef HSD_GRAPH_SHORTEST_PATHS_H
#define HSD_GRAPH_SHORTEST_PATHS_H

#include "libdump/graph/tree.h"

typedef struct {
    hsd_tree tree;     /* not weighed */
    uint64_t *reached; /* bits; NULL if nothing was avoided */
} hsd_shortest_paths;

/* The tree says nothing about other nodes. */
static inline bool hsd_shortest_paths_reach(const hsd_shortest_paths *paths, hsd_node node)
{
    return paths->reached ? hsd_bit(paths->reached, node)
                          : !hsd_graph_is_constant(paths->tree.graph, node);
}

/* A path may end at a node whose bit in `avoided` is set, but does not go on. That may be NULL.
 * Free the result even on failure. */
hsd_status hsd_shortest_paths_find(const hsd_graph *graph, const uint64_t *avoided, hsd_error *err,
                                   hsd_shortest_paths *out);
/* With nothing avoided, but the tree may lack all but the paths to these objects. */
hsd_status hsd_shortest_paths_to(const hsd_graph *graph, const uint64_t *objects, hsd_error *err,
                                 hsd_shortest_paths *out);
void hsd_shortest_paths_free(hsd_shortest_paths *paths);

/* The `count` objects whose bits are set, which must include all on their paths, the nearest to a
 * root first. A large array, or NULL. */
hsd_node *hsd_nearest_first(const hsd_shortest_paths *paths, const uint64_t *bits, size_t count);

/* With nothing avoided. Made on first use; lives as long as the dump. */
hsd_status hsd_dump_shortest_paths(hsd_dump *dump, hsd_error *err, const hsd_shortest_paths **out);
/* Whether that would need no search. */
bool hsd_dump_has_shortest_paths(hsd_dump *dump);

#endif
