/* A frame is no node, but all that it retains is dominated by its stack. So each of a stack's
 * children in the dominator tree is claimed by the frames that reach it, directly or through other
 * children, and counts for a frame if no other claims it. */
#include "libdump/graph/pointer_weights.h"

#include "libdump/closure/frames.h"
#include "libdump/graph/order.h"
#include "libdump/graph/sharing.h"

#define SEVERAL_FRAMES UINT64_MAX

typedef struct {
    hsd_id id, next_chunk;
    size_t first_frame, end_frame;
} frame_holder;

struct hsd_frame_weights {
    hsd_buffer holders; /* of frame_holder, by id */
    hsd_buffer frames;  /* of hsd_weighed_frame */
};

typedef struct {
    hsd_frame_weights *weights;
    const hsd_tree *tree;
    uint64_t *stacks; /* a bit for each holder of frames */
    hsd_buffer links; /* of hsd_map_slot, sorted: a child of a stack, and a sibling that it holds */
    hsd_map claims;   /* 1 + a shared or linked child -> 1 + a frame, or SEVERAL_FRAMES */
    hsd_buffer pending;     /* of hsd_node */
    hsd_id_set above_links; /* their sources, and all that dominates those */
    hsd_node *nearest;      /* for each of these: the nearest child of a stack at or above it */
    hsd_loaded_object loaded;
} weighing;

hsd_status hsd_pointer_retained_bytes(hsd_dump *dump, hsd_id source, hsd_id target, hsd_error *err,
                                      uint64_t *out)
{
    const hsd_tree *tree;
    const uint64_t *solely_held;
    HSD_TRY(hsd_dump_solely_held(dump, err, &solely_held));
    HSD_TRY(hsd_dump_dominators(dump, err, &tree));
    hsd_node value = hsd_graph_value_of(tree->graph, (hsd_node)target);
    /* The one pointer is its dominator's. Any other comes back from what it retains. */
    bool is_only = value < tree->graph->top && hsd_bit(solely_held, value) &&
                   hsd_tree_parent(tree, value) == source;
    *out = is_only ? hsd_retained_bytes(tree, value) : 0;
    return HSD_OK;
}

static void release_weighing(weighing *w)
{
    free(w->stacks);
    hsd_id_set_free(&w->above_links);
    hsd_array_free(w->nearest);
    hsd_buffer_free(&w->links);
    hsd_map_free(&w->claims);
    hsd_buffer_free(&w->pending);
    hsd_loaded_object_free(&w->loaded);
}

static hsd_node *nearest_to(const weighing *w, hsd_node node)
{
    return &w->nearest[hsd_id_set_index(&w->above_links, node)];
}

/* The child of `stack` that a node is under. Far below other stacks, which in practice are older
 * chunks of the same, it is given as the stack itself, and so is no frame's. */
static hsd_node child_above(const weighing *w, hsd_node node, hsd_node stack)
{
    enum { MOST_NESTED_STACKS = 8 };
    for (int i = 0; i < MOST_NESTED_STACKS && *nearest_to(w, node) != HSD_NO_NODE; i++) {
        hsd_node child = *nearest_to(w, node);
        if ((node = hsd_tree_parent(w->tree, child)) == stack)
            return child;
    }
    return stack;
}

static bool find_nearest(weighing *w, const uint64_t *sources)
{
    const hsd_graph *graph = w->tree->graph;
    if (!hsd_id_set_init(&w->above_links, graph->top))
        return false;
    hsd_id_set_add(&w->above_links, graph->top);
    hsd_tree_add_with_ancestors(w->tree, sources, &w->above_links);
    hsd_id_set_seal(&w->above_links);
    if (!(w->nearest = hsd_array_new(graph->dump, w->above_links.count * sizeof *w->nearest)))
        return false;
    *nearest_to(w, graph->top) = HSD_NO_NODE;
    HSD_EACH_BIT_DOWNWARD (node, w->above_links.bits, graph) {
        hsd_node parent = hsd_tree_parent(w->tree, node);
        *nearest_to(w, node) = hsd_bit(w->stacks, parent) ? node : *nearest_to(w, parent);
    }
    return true;
}

/* Only a shared child can be held by a sibling. */
static hsd_status link_siblings(weighing *w, hsd_error *err)
{
    const hsd_graph *graph = w->tree->graph;
    HSD_SCOPED_FREE uint64_t *children = hsd_graph_bits(graph);
    HSD_SCOPED_FREE uint64_t *sources = hsd_graph_bits(graph);
    if (!children || !sources)
        return hsd_fail_memory(err);
    HSD_EACH_BIT (node, graph->shared.bits, graph->top)
        if (hsd_bit(w->stacks, hsd_tree_parent(w->tree, node)))
            hsd_bit_set(children, node);
    hsd_mark_sources(graph, children, sources);
    if (!find_nearest(w, sources))
        return hsd_fail_memory(err);
    hsd_map_slot last = {0};
    HSD_EACH_BIT (node, sources, graph->top)
        for (hsd_nodes to = hsd_graph_successors(graph, node);
             *nearest_to(w, node) != HSD_NO_NODE && to.at < to.end; to.at++) {
            hsd_node stack = hsd_tree_parent(w->tree, *to.at);
            if (!hsd_bit(children, *to.at) || stack == node)
                continue;
            hsd_map_slot link = {child_above(w, node, stack), *to.at};
            if (link.key == stack) /* links from far below a stack have keys of their own */
                link.key += graph->top;
            if (link.key != link.value && (link.key != last.key || link.value != last.value))
                hsd_buffer_put(&w->links, &link, sizeof link);
            last = link;
        }
    hsd_array_free(HSD_TAKE(w->nearest));
    hsd_map_slots_sort(HSD_ITEMS(&w->links, hsd_map_slot), HSD_COUNT(&w->links, hsd_map_slot));
    return w->links.failed ? hsd_fail_memory(err) : HSD_OK;
}

static void push_linked(weighing *w, uint64_t key)
{
    const hsd_map_slot *links = HSD_ITEMS(&w->links, hsd_map_slot);
    size_t low = 0, count = HSD_COUNT(&w->links, hsd_map_slot);
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (links[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && links[low].key == key; low++)
        hsd_buffer_put(&w->pending, &(hsd_node){(hsd_node)links[low].value}, sizeof(hsd_node));
}

/* A child changes hands twice at most, so all claims together take linear time. */
static void claim_pending(weighing *w, uint64_t claimant)
{
    hsd_weighed_frame *frames = HSD_ITEMS(&w->weights->frames, hsd_weighed_frame);
    while (w->pending.size) {
        w->pending.size -= sizeof(hsd_node);
        hsd_node child = HSD_ITEMS(&w->pending, hsd_node)[HSD_COUNT(&w->pending, hsd_node)];
        uint64_t unshared = 0, bytes = hsd_retained_bytes(w->tree, child);
        /* Frames in a row that mention one static closure share one edge to it. */
        uint64_t *claim =
            hsd_graph_is_shared(w->tree->graph, child) || child < w->tree->graph->static_count
                ? hsd_map_insert(&w->claims, (uint64_t)child + 1)
                : &unshared;
        w->pending.failed |= !claim;
        if (!claim || *claim == claimant || *claim == SEVERAL_FRAMES)
            continue;
        if (*claim)
            frames[*claim - 1].retained_bytes -= bytes;
        else if (claimant != SEVERAL_FRAMES)
            frames[claimant - 1].retained_bytes += bytes;
        *claim = *claim ? SEVERAL_FRAMES : claimant;
        push_linked(w, child);
    }
}

static void claim_target(weighing *w, hsd_id target, uint64_t claimant)
{
    const hsd_graph *graph = w->tree->graph;
    hsd_node value = target < graph->top ? hsd_graph_value_of(graph, (hsd_node)target) : graph->top;
    if (value < graph->top && hsd_tree_parent(w->tree, value) == w->loaded.object.id)
        hsd_buffer_put(&w->pending, &value, sizeof value);
    claim_pending(w, claimant);
}

static void claim_words(weighing *w, uint64_t first, uint64_t end, uint64_t claimant)
{
    for (uint64_t word = first; word < end; word++)
        if (w->loaded.classes[word] == HSD_WORD_REFERENCE)
            claim_target(w, hsd_reference_id(w->loaded.words[word]), claimant);
}

static hsd_status weigh_holder(weighing *w, hsd_dump *dump, hsd_node id, hsd_error *err)
{
    hsd_buffer *frames = &w->weights->frames;
    hsd_view view;
    HSD_TRY(hsd_view_load(dump, id, err, &view));
    HSD_TRY(hsd_object_load(dump, id, err, &w->loaded));
    hsd_frame_window window = {.dump = dump, .object = view.object};
    frame_holder holder = {id, HSD_UNKNOWN, HSD_COUNT(frames, hsd_weighed_frame), 0};
    uint64_t word = hsd_view_first_frame_word(&view), size = view.object.size_words;
    push_linked(w, (uint64_t)id + w->tree->graph->top);
    claim_pending(w, SEVERAL_FRAMES);
    claim_words(w, 0, word < size ? word : size, SEVERAL_FRAMES);
    for (hsd_frame_extent frame; word < size; word += frame.words) {
        HSD_TRY(hsd_frame_measure(&window, word, err, &frame));
        if (frame.is_underflow) {
            claim_words(w, word, size, SEVERAL_FRAMES);
            holder.next_chunk = frame.next_chunk;
            break;
        }
        hsd_buffer_put(frames, &(hsd_weighed_frame){0, (uint32_t)word, frame.shape},
                       sizeof(hsd_weighed_frame));
        if (frames->failed)
            return hsd_fail_memory(err);
        claim_words(w, word, word + frame.words, HSD_COUNT(frames, hsd_weighed_frame));
        if (frame.shape != HSD_NO_SHAPE)
            claim_target(w, hsd_dump_info(dump, frame.shape)->srt,
                         HSD_COUNT(frames, hsd_weighed_frame));
    }
    holder.end_frame = HSD_COUNT(frames, hsd_weighed_frame);
    hsd_buffer_put(&w->weights->holders, &holder, sizeof holder);
    return w->weights->holders.failed || w->pending.failed ? hsd_fail_memory(err) : HSD_OK;
}

static bool holds_frames(const void *dump, const hsd_form *form)
{
    hsd_closure_type type = hsd_dump_info(dump, form->shape)->table.type;
    return type == HSD_TYPE_STACK || type == HSD_TYPE_AP_STACK || type == HSD_TYPE_CONTINUATION;
}

static hsd_status make_weights(hsd_dump *dump, void *value, hsd_error *err)
{
    HSD_SCOPED(release_weighing) weighing w = {.weights = value};
    HSD_TRY(
        hsd_dump_check_memory_limit(dump, HSD_DOMINATOR_BYTES_PER_OBJECT + sizeof(hsd_node), err));
    HSD_TRY(hsd_dump_dominators(dump, err, &w.tree));
    const hsd_graph *graph = w.tree->graph;
    if (!(w.stacks = hsd_graph_objects_where(graph, holds_frames, dump)))
        return hsd_fail_memory(err);
    HSD_TRY(link_siblings(&w, err));
    HSD_EACH_BIT (node, w.stacks, graph->top)
        HSD_TRY(weigh_holder(&w, dump, node, err));
    return HSD_OK;
}

static void release_weights(void *value)
{
    hsd_frame_weights *weights = value;
    hsd_buffer_free(&weights->holders);
    hsd_buffer_free(&weights->frames);
    free(weights);
}

hsd_status hsd_dump_frame_weights(hsd_dump *dump, hsd_error *err, const hsd_frame_weights **out)
{
    return hsd_dump_derive(dump, sizeof **out, make_weights, release_weights, err, (void **)out);
}

static int compare_with_holder(const void *key, const void *item)
{
    hsd_id id = *(const hsd_id *)key, other = ((const frame_holder *)item)->id;
    return (id > other) - (id < other);
}

hsd_weighed_frames hsd_frames_of(const hsd_frame_weights *weights, hsd_id holder)
{
    const hsd_weighed_frame *frames = HSD_ITEMS(&weights->frames, hsd_weighed_frame);
    const frame_holder *found =
        frames ? bsearch(&holder, weights->holders.data, HSD_COUNT(&weights->holders, *found),
                         sizeof *found, compare_with_holder)
               : NULL;
    return found ? (hsd_weighed_frames){frames + found->first_frame, frames + found->end_frame,
                                        found->next_chunk}
                 : (hsd_weighed_frames){.next_chunk = HSD_UNKNOWN};
}

static int compare_with_frame(const void *key, const void *item)
{
    uint64_t word = *(const uint64_t *)key, other = ((const hsd_weighed_frame *)item)->word;
    return (word > other) - (word < other);
}

uint64_t hsd_frame_retained_bytes(const hsd_frame_weights *weights, hsd_id holder, uint64_t word)
{
    hsd_weighed_frames all = hsd_frames_of(weights, holder);
    const hsd_weighed_frame *found = all.at ? bsearch(&word, all.at, (size_t)(all.end - all.at),
                                                      sizeof *found, compare_with_frame)
                                            : NULL;
    return found ? found->retained_bytes : 0;
}
