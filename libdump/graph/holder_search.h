/* Reaches objects from the roots, and gives each its holder: the referrer that a programmer would
 * name. Most objects have only one. For a shared object it is a field of a rare record rather than
 * of a common one, and any field rather than a stack or a closure, which mostly just borrow. So a
 * table stays under `Server.sessions` whichever threads are using it when the dump is taken.
 *
 * Among equal claims the nearest to a root wins, so the search is breadth first. It covers only the
 * shared nodes and those that lead to them. All nodes are then put in order. */
#ifndef HSD_GRAPH_HOLDER_SEARCH_H
#define HSD_GRAPH_HOLDER_SEARCH_H

#include "libdump/graph/edge_batch.h"
#include "libdump/graph/ordering.h"

enum { HSD_HOLDER_RANKS = 64 };

typedef struct {
    hsd_graph *graph;
    hsd_ordering ordering; /* has seen all that has been reached */
    uint64_t *referred;    /* bits: pointed at by any object */
    hsd_node *queue;
    size_t queue_length, visits;
    hsd_edge_batch batch;
    /* A lower rank is a better claim. */
    uint8_t *own_ranks;   /* for each form: that of its objects' edges, if it has one of its own */
    uint8_t *edge_ranks;  /* by place in the queue */
    uint8_t *best_offers; /* for each shared node: 1 + the rank of its best edge so far */
    hsd_buffer waiting[HSD_HOLDER_RANKS]; /* of hsd_node */
    size_t taken[HSD_HOLDER_RANKS];
    uint64_t ranks_waiting; /* bits */
    bool failed;
} hsd_holder_search;

/* Makes graph->shared, ->leads, ->holder and ->order. Free the search even on failure. */
bool hsd_holder_search_start(hsd_holder_search *search, hsd_graph *graph);
void hsd_holder_search_free(hsd_holder_search *search);

/* For a node that has not been reached. */
void hsd_holder_search_add_root(hsd_holder_search *search, hsd_node root);
/* Reaches all that the roots so far lead to. */
void hsd_holder_search_spread(hsd_holder_search *search);

#endif
