#include "libdump/analysis/retainers/container_list.h"

#include "libdump/graph/borrowed.h"
#include "libdump/graph/dominators.h"
#include "libdump/graph/field_paths.h"
#include "libdump/graph/links.h"

#include <stdlib.h>

typedef struct {
    hsd_structures *structures;
    const hsd_tree *dominators;
    const uint64_t *borrowed;
    size_t most;
    uint8_t *kinds;      /* for each node: of the container that it is part of, and IS_HEAD */
    hsd_map more_bytes;  /* 1 + a head -> what its parts retain that it does not dominate */
    hsd_map other_sides; /* 1 + a head -> the elements of the other pieces on its stack */
    hsd_buffer largest;  /* of hsd_map_slot: retained bytes, and a head times 256 plus its kind */
    hsd_map marks[HSD_LANES]; /* a link and the kind of its holder -> an entry for `kinds` */
    uint64_t total_count;
} listing;

enum { IS_HEAD = 0x80, KINDS = 256, MOST_KEPT = 4096 };

static void release_listing(listing *l)
{
    hsd_array_free(l->kinds);
    hsd_map_free(&l->more_bytes);
    hsd_map_free(&l->other_sides);
    hsd_buffer_free(&l->largest);
    for (size_t i = 0; i < HSD_LANES; i++)
        hsd_map_free(&l->marks[i]);
}

static hsd_container_kind kind_of(const listing *l, hsd_node node)
{
    return (hsd_container_kind)(l->kinds[node] & ~IS_HEAD);
}

static uint8_t head_mark(hsd_container_kind kind)
{
    return (uint8_t)(kind ? kind | IS_HEAD : 0);
}

static bool is_kind_in_doubt(const void *structures, const hsd_form *form)
{
    return !hsd_form_settles_container(structures, form);
}

static bool continues(const hsd_structures *structures, hsd_container_kind around, hsd_node object)
{
    const hsd_graph *graph = structures->graph;
    return around &&
           hsd_structure_continues(structures, around,
                                   hsd_slot_between(structures, graph->holder[object], object),
                                   hsd_graph_shape(graph, object));
}

/* What an object is by its link and the kind of its holder; 0 leaves it as it is. */
static uint8_t mark_of(const hsd_structures *structures, hsd_container_kind around, hsd_node object)
{
    if (continues(structures, around, object))
        return (uint8_t)around;
    return hsd_form_settles_container(structures, hsd_graph_form(structures->graph, object))
               ? head_mark(hsd_container_at(structures, object))
               : 0;
}

static void mark_lane(void *context, unsigned index, hsd_lane lane)
{
    listing *l = context;
    const hsd_node *holder = l->structures->graph->holder;
    hsd_map *marks = &l->marks[index];
    uint8_t *kinds = l->kinds;
    for (hsd_link_cursor at = {.lane = lane}; hsd_link_cursor_next(&at);) {
        hsd_links_of(l->structures->graph, at.run, at.links);
        for (hsd_node node = at.run.first; node < at.run.end; node++) {
            const hsd_container_kind around = kinds[holder[node]] & ~IS_HEAD;
            const uint64_t key = at.links[node - at.run.first] + around;
            const uint64_t *known = hsd_map_find(marks, key);
            const uint8_t mark = known ? (uint8_t)*known : mark_of(l->structures, around, node);
            if (!known)
                hsd_link_remember(marks, key, mark);
            kinds[node] = mark ? mark : kinds[node];
        }
    }
}

/* Objects that need a look at the source go first, since only one thread may read that. */
static hsd_status find_heads(listing *l, hsd_error *err)
{
    const hsd_graph *graph = l->structures->graph;
    HSD_SCOPED_FREE uint64_t *in_doubt =
        hsd_graph_objects_where(graph, is_kind_in_doubt, l->structures);
    if (!in_doubt || !(l->kinds = hsd_node_array(graph, 1)))
        return hsd_fail_memory(err);
    HSD_EACH_BIT (node, in_doubt, graph->top)
        if (!hsd_graph_is_constant(graph, node))
            l->kinds[node] = head_mark(hsd_container_at(l->structures, node));
    hsd_graph_pass_down(graph, &(hsd_pass){.work = mark_lane, .context = l});
    return HSD_OK;
}

static hsd_status add_to(hsd_map *sums, hsd_node head, uint64_t amount, hsd_error *err)
{
    uint64_t *sum = hsd_map_insert(sums, (uint64_t)head + 1);
    if (!sum)
        return hsd_fail_memory(err);
    *sum += amount;
    return HSD_OK;
}

static uint64_t sum_of(const hsd_map *sums, hsd_node head)
{
    const uint64_t *sum = hsd_map_find(sums, (uint64_t)head + 1);
    return sum ? *sum : 0;
}

/* The first of the pieces of one kind on a stack stands for them all. */
static hsd_status join_side(listing *l, hsd_node side, hsd_error *err)
{
    const hsd_graph *graph = l->structures->graph;
    hsd_nodes first = hsd_graph_successors(graph, graph->holder[side]);
    hsd_collection piece;
    while (*first.at != side &&
           !(hsd_bit(l->borrowed, *first.at) && l->kinds[*first.at] == l->kinds[side]))
        first.at++;
    if (*first.at == side)
        return HSD_OK;
    HSD_TRY(hsd_collection_count(l->structures->labels->dump, kind_of(l, side), side, err, &piece));
    l->kinds[side] = 0;
    HSD_TRY(add_to(&l->other_sides, *first.at, piece.elements, err));
    return add_to(&l->more_bytes, *first.at, hsd_retained_bytes(l->dominators, side), err);
}

static hsd_status join_borrowed(listing *l, hsd_error *err)
{
    enum { MOST_DEPTH = 200 }; /* further down a list, a thread is no passing visitor */
    const hsd_graph *graph = l->structures->graph;
    HSD_EACH_BIT (part, l->borrowed, graph->top) {
        hsd_node head = part, dominator = hsd_tree_parent(l->dominators, part);
        for (int i = 0; i < MOST_DEPTH && l->kinds[head] && !(l->kinds[head] & IS_HEAD); i++)
            head = graph->holder[head];
        if (head != part && l->kinds[head] & IS_HEAD && kind_of(l, dominator) != kind_of(l, head))
            HSD_TRY(add_to(&l->more_bytes, head, hsd_retained_bytes(l->dominators, part), err));
    }
    HSD_EACH_BIT (part, l->borrowed, graph->top)
        if (l->kinds[part] & IS_HEAD && graph->holder[part] != graph->top &&
            hsd_graph_type(graph, graph->holder[part]) == HSD_TYPE_STACK)
            HSD_TRY(join_side(l, part, err));
    return HSD_OK;
}

static void keep_largest(listing *l, size_t most)
{
    size_t count = HSD_COUNT(&l->largest, hsd_map_slot);
    if (count)
        qsort(l->largest.data, count, sizeof(hsd_map_slot), hsd_map_largest_key_first);
    if (most && count > most)
        l->largest.size = most * sizeof(hsd_map_slot);
}

static hsd_node next_head(const uint8_t *kinds, hsd_node from, hsd_node limit)
{
    while (from < limit && !(kinds[from] & IS_HEAD))
        from++;
    return from;
}

static void rank_heads(listing *l, size_t most)
{
    const hsd_graph *graph = l->structures->graph;
    uint64_t bar = 0;
    for (hsd_node node = 0; (node = next_head(l->kinds, node, graph->top)) < graph->top; node++) {
        hsd_nodes heads = hsd_container_heads(l->structures, kind_of(l, node), &node);
        uint64_t bytes = sum_of(&l->more_bytes, node);
        for (const hsd_node *head = heads.at; head < heads.end; head++)
            bytes += hsd_retained_bytes(l->dominators, *head);
        if (bytes == 0 || (heads.at < heads.end && *heads.at != node))
            continue;
        l->total_count++;
        if (bytes > bar)
            hsd_buffer_put(&l->largest,
                           &(hsd_map_slot){bytes, (uint64_t)node * KINDS + kind_of(l, node)},
                           sizeof(hsd_map_slot));
        if (most && HSD_COUNT(&l->largest, hsd_map_slot) / 2 > most) {
            keep_largest(l, most);
            bar = HSD_ITEMS(&l->largest, hsd_map_slot)[most - 1].key;
        }
    }
    keep_largest(l, most);
}

static hsd_status rank(hsd_dump *dump, void *value, hsd_error *err)
{
    listing *l = value;
    HSD_TRY(hsd_dump_dominators(dump, err, &l->dominators));
    HSD_TRY(hsd_dump_borrowed(dump, err, &l->borrowed));
    HSD_TRY(find_heads(l, err));
    HSD_TRY(join_borrowed(l, err));
    rank_heads(l, l->most);
    return l->largest.failed ? hsd_fail_memory(err) : HSD_OK;
}

static void transfer_ranking(hsd_transfer *t, void *value)
{
    listing *l = value;
    HSD_TRANSFER(t, l->total_count);
    hsd_transfer_buffer(t, &l->largest);
    hsd_transfer_map(t, &l->other_sides);
}

hsd_status hsd_containers_find(hsd_dump *dump, size_t most, hsd_error *err,
                               hsd_container_list **out)
{
    HSD_SCOPED(release_listing) listing l = {0};
    HSD_TRY(hsd_dump_check_memory_limit(dump, HSD_DOMINATOR_BYTES_PER_OBJECT, err));
    HSD_TRY(hsd_dump_structures(dump, err, &l.structures));
    l.most = most && most <= MOST_KEPT ? MOST_KEPT : most;
    HSD_TRY(l.most == MOST_KEPT
                ? hsd_index_obtain(dump, HSD_INDEX_CONTAINERS, transfer_ranking, rank, &l, err)
                : rank(dump, &l, err));
    keep_largest(&l, most);
    size_t count = HSD_COUNT(&l.largest, hsd_map_slot);
    HSD_SCOPED_FREE hsd_container_list *list =
        calloc(1, sizeof *list + (count + 1) * sizeof *list->rows);
    if (!list)
        return hsd_fail_memory(err);
    list->total_count = l.total_count;
    list->count = count;
    for (size_t i = 0; i < count; i++) {
        hsd_map_slot ranked = HSD_ITEMS(&l.largest, hsd_map_slot)[i];
        hsd_node head = (hsd_node)(ranked.value / KINDS);
        list->rows[i] = (hsd_listed_container){
            {.id = head, .retained_bytes = ranked.key},
            {.kind = (hsd_container_kind)(ranked.value % KINDS)},
            .other_elements = sum_of(&l.other_sides, head),
            .is_in_pieces = hsd_map_find(&l.other_sides, (uint64_t)head + 1)};
    }
    *out = HSD_TAKE(list);
    return HSD_OK;
}

hsd_status hsd_listed_container_measure(hsd_dump *dump, hsd_listed_container *row, hsd_error *err)
{
    if (row->is_measured)
        return HSD_OK;
    HSD_TRY(hsd_collection_measure(dump, row->collection.kind, (hsd_node)row->object.id, err,
                                   &row->collection));
    if (row->is_in_pieces && row->collection.elements != HSD_UNKNOWN) {
        row->collection.elements += row->other_elements;
        row->collection.is_partial = true;
    }
    row->is_measured = true;
    return HSD_OK;
}

hsd_status hsd_containers_list(hsd_dump *dump, size_t most, hsd_error *err,
                               hsd_container_list **out)
{
    HSD_SCOPED_FREE hsd_container_list *list = NULL;
    hsd_field_paths *paths;
    HSD_TRY(hsd_containers_find(dump, most, err, &list));
    HSD_TRY(hsd_dump_field_paths(dump, err, &paths));
    /* In this order each chunk is decoded about once. */
    HSD_SCOPED_FREE hsd_map_slot *by_id = calloc(list->count + 1, sizeof *by_id);
    if (!by_id)
        return hsd_fail_memory(err);
    for (size_t i = 0; i < list->count; i++)
        by_id[i] = (hsd_map_slot){list->rows[i].object.id, i};
    hsd_map_slots_sort(by_id, list->count);
    for (size_t i = 0; i < list->count; i++) {
        hsd_listed_container *row = &list->rows[by_id[i].value];
        HSD_TRY(hsd_listed_container_measure(dump, row, err));
        row->field_path = hsd_field_path(paths, (hsd_node)row->object.id);
        hsd_dump_progress(dump, "counting elements", i + 1, list->count);
    }
    HSD_TRY(hsd_labels_describe(paths->structures->labels, &list->rows->object, list->count,
                                sizeof *list->rows, err));
    *out = HSD_TAKE(list);
    return HSD_OK;
}
