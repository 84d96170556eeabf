/* Who holds whom. A node is an object's id, and one more node, `top`, points at every root. The
 * edges are those that explain why an object is alive:
 *
 *  - Code holds the static closures that it mentions (its SRT), in closures and stack frames alike.
 *  - A weak pointer, its value and its finalizer hang from its key.
 *  - The scheduler's links between threads are left out.
 *  - An object inside a compact region points at the region.
 *  - What only the runtime's thread and weak lists reach awaits collection, and has no edge to
 *    anything that is held in earnest.
 *  - Constants, which are static closures that point at nothing, have no edges to them.
 *  - An edge to an evaluated thunk leads to its value. The thunk awaits collection.
 *  - An edge that these rules cancel late leads back to its source, so the others keep their slots.
 *
 * Every other node can be reached from `top`, in a salvaged or hostile dump too. */
#ifndef HSD_GRAPH_OBJECT_GRAPH_H
#define HSD_GRAPH_OBJECT_GRAPH_H

#include "libdump/graph/id_set.h"
#include "libdump/graph/narrow_array.h"
#include "libdump/graph/roles.h"

typedef uint32_t hsd_node;

#define HSD_NO_NODE UINT32_MAX
#define HSD_GRAPH_MAX_OBJECTS ((uint64_t)2000000000)
#define HSD_GRAPH_MAX_EDGES ((uint64_t)4000000000)

/* The kind of a root that stands in for holders that the dump lacks, as a salvaged one does. */
#define HSD_ROOT_MISSING HSD_ROOT_KIND_COUNT

#define HSD_NO_SLOT UINT32_MAX

typedef struct {
    hsd_node first, end;
} hsd_run;

/* So many entries past a node's first edge may be read, whatever they hold. */
enum { HSD_FEW_EDGES = 4 };

enum { HSD_MOST_ABUNDANCE = 15, HSD_MOST_SLOTS = 4096 };

/* What many objects have in common. */
typedef struct {
    uint64_t words; /* as hsd_dump_live_words gives them */
    uint32_t shape;
    /* In an object of fixed shape the first edges are its pointers, less those to constants. Their
     * slots, which count all its pointers from 0, are in graph->slots. */
    uint32_t first_slot;
    uint16_t slot_count;
    uint8_t role;      /* hsd_role */
    uint8_t abundance; /* the number of objects of its shape, as a power of four */
} hsd_form;

/* HSD_NO_NODE for what it lacks. */
typedef struct {
    hsd_node weak, key, value, finalizer;
} hsd_weak_pointer;

typedef struct {
    hsd_dump *dump;
    hsd_node top; /* also the number of objects */
    hsd_node static_count;
    uint64_t total_bytes;

    hsd_narrow_array form_of; /* for each object, an index into forms */
    hsd_buffer forms;         /* of hsd_form; the first are those of the shapes, in their order */
    hsd_buffer slots;         /* of uint16_t */
    hsd_buffer stacks;        /* of hsd_node: every chunk of stack */
    hsd_buffer weaks;         /* of hsd_weak_pointer, by id */

    /* Node n's edges are from its first up to that of n + 1. Targets may repeat. */
    hsd_narrow_array first_edge;
    hsd_node *targets;

    /* See order.h. Nodes, each followed by the end of its run if that has several. */
    hsd_node *order;
    size_t order_length;
    hsd_buffer stages;    /* of hsd_stage */
    uint64_t *lane_heads; /* bits: in stages of several lanes, the nodes whose holder is earlier */

    hsd_node *holder;    /* for each node; see holder_search.h. `top` for roots and constants */
    hsd_id_set shared;   /* `top`, and at least all nodes with more than one edge to them */
    uint64_t *leads;     /* bits: at least the unshared nodes that a shared one lies below */
    uint64_t *held;      /* a bit for each node: whether a true root reaches it */
    uint64_t *constants; /* likewise */

    hsd_id_set indirections; /* these are successors of `top`, but no roots */
    hsd_node *values;        /* by index in that set; HSD_NO_NODE for a constant */

    /* Of hsd_root, by id, one for each of the first successors of `top`. A weak pointer whose key
     * is dead is listed as that key. One whose key is static is held, since such a key never dies.
     */
    hsd_buffer roots;
} hsd_graph;

/* Made on first use; lives as long as the dump. */
hsd_status hsd_dump_graph(hsd_dump *dump, hsd_error *err, const hsd_graph **out);

static inline bool hsd_bit(const uint64_t *bits, size_t index)
{
    return bits[index / 64] >> index % 64 & 1;
}

static inline void hsd_bit_set(uint64_t *bits, size_t index)
{
    bits[index / 64] |= (uint64_t)1 << index % 64;
}

static inline void hsd_bit_clear(uint64_t *bits, size_t index)
{
    bits[index / 64] &= ~((uint64_t)1 << index % 64);
}

static inline void hsd_bits_set_run(uint64_t *bits, hsd_run run)
{
    for (size_t at = run.first; at < run.end; at = (at | 63) + 1)
        bits[at / 64] |= UINT64_MAX >> (run.end - at < 64 ? 64 - (run.end - at) : 0) << at % 64;
}

/* The first set bit from `from` on, or `limit` if there is none below that. */
static inline hsd_node hsd_next_bit(const uint64_t *bits, hsd_node from, hsd_node limit)
{
    for (; from < limit; from += 64 - from % 64)
        if (bits[from / 64] >> from % 64)
            return from + (hsd_node)__builtin_ctzll(bits[from / 64] >> from % 64);
    return limit;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a name that is declared cannot have them */
#define HSD_EACH_BIT(node, bits, limit)                                \
    for (hsd_node node = hsd_next_bit(bits, 0, limit); node < (limit); \
         node = hsd_next_bit(bits, node + 1, limit))
/* NOLINTEND(bugprone-macro-parentheses) */

enum { HSD_MOST_SPLITS = 8 };

/* Shares all objects out among workers that run at once. Each part starts at a multiple of 64, so a
 * worker may write its own nodes' bits. */
void hsd_graph_split(const hsd_graph *graph,
                     void (*work)(void *context, unsigned worker, hsd_run nodes), void *context);
unsigned hsd_graph_split_count(const hsd_graph *graph);

/* Sets the bit of each object whose form is wanted. */
void hsd_graph_choose_forms(const hsd_graph *graph, const bool *is_wanted, uint64_t *bits);
/* The same by a test, as new bits for free(); NULL when out of memory. */
uint64_t *hsd_graph_objects_where(const hsd_graph *graph,
                                  bool (*is_wanted)(const void *context, const hsd_form *form),
                                  const void *context);

/* These take objects, which `top` is not. */
HSD_HOT uint32_t hsd_graph_form_index(const hsd_graph *graph, hsd_node object)
{
    return hsd_narrow_at(&graph->form_of, object);
}

static inline const hsd_form *hsd_graph_form(const hsd_graph *graph, hsd_node object)
{
    return &HSD_ITEMS(&graph->forms, hsd_form)[hsd_graph_form_index(graph, object)];
}

static inline uint32_t hsd_graph_shape(const hsd_graph *graph, hsd_node object)
{
    return hsd_graph_form(graph, object)->shape;
}

static inline hsd_role hsd_graph_role(const hsd_graph *graph, hsd_node object)
{
    return (hsd_role)hsd_graph_form(graph, object)->role;
}

static inline const hsd_info *hsd_graph_info(const hsd_graph *graph, hsd_node object)
{
    return hsd_dump_info(graph->dump, hsd_graph_shape(graph, object));
}

static inline hsd_closure_type hsd_graph_type(const hsd_graph *graph, hsd_node object)
{
    return hsd_graph_info(graph, object)->table.type;
}

/* Real bytes: 0 if static or inside a compact region, and all of a region's for the region. */
static inline uint64_t hsd_graph_bytes(const hsd_graph *graph, hsd_node object)
{
    return hsd_graph_form(graph, object)->words * HSD_WORD_BYTES;
}

typedef struct {
    const hsd_node *at, *end;
} hsd_nodes;

/* An index into graph->targets. That of top + 1 is the number of edges. */
HSD_HOT uint32_t hsd_graph_first_edge(const hsd_graph *graph, hsd_node node)
{
    return hsd_narrow_at(&graph->first_edge, node);
}

HSD_HOT hsd_nodes hsd_run_successors(const hsd_graph *graph, hsd_run run)
{
    return (hsd_nodes){graph->targets + hsd_graph_first_edge(graph, run.first),
                       graph->targets + hsd_graph_first_edge(graph, run.end)};
}

/* for (hsd_nodes next = hsd_graph_successors(graph, node); next.at < next.end; next.at++) */
HSD_HOT hsd_nodes hsd_graph_successors(const hsd_graph *graph, hsd_node node)
{
    return hsd_run_successors(graph, (hsd_run){node, node + 1});
}

/* The slot of an object's edge, which counts from 0; HSD_NO_SLOT if the edge is no pointer of an
 * object of fixed shape. */
static inline uint32_t hsd_graph_edge_slot(const hsd_graph *graph, hsd_node object, size_t edge)
{
    const hsd_form *form = hsd_graph_form(graph, object);
    return edge < form->slot_count ? HSD_ITEMS(&graph->slots, uint16_t)[form->first_slot + edge]
                                   : HSD_NO_SLOT;
}

/* The first slot of an object that points at the target, or HSD_NO_SLOT. */
static inline uint32_t hsd_graph_slot_to(const hsd_graph *graph, hsd_node object, hsd_node target)
{
    const hsd_node *targets = hsd_graph_successors(graph, object).at;
    size_t edge = 0, count = hsd_graph_form(graph, object)->slot_count;
    while (edge < count && targets[edge] != target)
        edge++;
    return hsd_graph_edge_slot(graph, object, edge);
}

/* What a slot points at; HSD_NO_NODE for a constant, and where there is no such slot. */
hsd_node hsd_graph_slot_target(const hsd_graph *graph, hsd_node object, uint32_t slot);
/* The same for what an IORef, MVar or TVar holds. */
hsd_node hsd_graph_variable_value(const hsd_graph *graph, hsd_node variable);

/* A loop over a list of nodes reads the edges out of sequence, which no processor foresees. */
HSD_HOT void hsd_graph_prefetch(const hsd_graph *graph, const hsd_node *nodes, size_t index,
                                size_t count)
{
    enum { AHEAD = 16 };
    if (index + 2 * AHEAD < count) {
        __builtin_prefetch(&graph->first_edge.offsets[nodes[index + 2 * AHEAD]]);
        __builtin_prefetch(&graph->form_of.offsets[nodes[index + 2 * AHEAD]]);
        __builtin_prefetch(hsd_graph_successors(graph, nodes[index + AHEAD]).at);
    }
}

static inline bool hsd_graph_is_shared(const hsd_graph *graph, hsd_node node)
{
    return hsd_id_set_has(&graph->shared, node);
}

/* False only for a node that has no edge to a shared one, nor has anything below it. */
static inline bool hsd_graph_may_reach_shared(const hsd_graph *graph, hsd_node node)
{
    return (graph->leads[node / 64] | graph->shared.bits[node / 64]) >> node % 64 & 1;
}

static inline bool hsd_graph_is_indirection(const hsd_graph *graph, hsd_node node)
{
    return hsd_bit(graph->indirections.bits, node);
}

/* The node itself, or what it has been evaluated to. HSD_NO_NODE stays, and stands for a constant.
 */
static inline hsd_node hsd_graph_value_of(const hsd_graph *graph, hsd_node node)
{
    return node < graph->top && hsd_graph_is_indirection(graph, node)
               ? graph->values[hsd_id_set_index(&graph->indirections, node)]
               : node;
}

/* False for what awaits collection, and for what lost its holders in a cut file. */
static inline bool hsd_graph_is_held(const hsd_graph *graph, hsd_node node)
{
    return hsd_bit(graph->held, node);
}

static inline bool hsd_graph_is_constant(const hsd_graph *graph, hsd_node node)
{
    return hsd_bit(graph->constants, node);
}

/* NULL if the node is no root. */
const hsd_root *hsd_graph_root(const hsd_graph *graph, hsd_node node);

enum { HSD_GRAPH_BYTES_PER_OBJECT = 16 };

/* A large array, for hsd_array_free, with a zeroed entry for each node and `top`; or NULL. */
void *hsd_node_array(const hsd_graph *graph, size_t entry_bytes);
/* The same with an entry for each node of graph->shared, and one more. */
void *hsd_shared_array(const hsd_graph *graph, size_t entry_bytes);
/* A bit for each node, and for free(). */
uint64_t *hsd_graph_bits(const hsd_graph *graph);

static inline size_t hsd_graph_bits_bytes(const hsd_graph *graph)
{
    return (graph->top / 64 + 1) * sizeof(uint64_t);
}

/* Refuses work that takes about so many bytes in large arrays, the graph's own included, and so
 * many besides, if that is over the memory limit. With an index, the arrays go to the disk instead.
 * It reads no objects, so call it first. */
hsd_status hsd_dump_check_memory(hsd_dump *dump, uint64_t array_bytes, uint64_t other_bytes,
                                 hsd_error *err);
/* The same for work that has only arrays. */
hsd_status hsd_dump_check_memory_limit(hsd_dump *dump, uint64_t bytes_per_object, hsd_error *err);
/* What the graph's arrays take, once it has its edges. */
uint64_t hsd_graph_array_bytes(const hsd_graph *graph);

/* The steps of hsd_dump_graph, for graphs that do not come from a file. */

/* Whether an edge may lead there: it is in the dump, and no constant. */
static inline bool hsd_graph_is_linkable(const hsd_graph *graph, hsd_id id)
{
    return id < graph->static_count ? !hsd_graph_is_constant(graph, (hsd_node)id) : id < graph->top;
}

/* Fills in the objects, their edges, and the roots as the dump lists them. */
hsd_status hsd_graph_load(hsd_dump *dump, hsd_error *err, hsd_graph *graph);
/* Settles which roots count, gives `top` its edges, and fills in what follows from them. */
hsd_status hsd_graph_connect(hsd_graph *graph, hsd_error *err);
void hsd_graph_free(hsd_graph *graph);

#endif
