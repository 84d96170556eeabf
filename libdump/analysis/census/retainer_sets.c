/* The edges are those that the runtime's profiler follows (rts/TraverseHeap.c). They are not those
 * of object_graph.h, where a weak pointer's value hangs from its key. */
#include "libdump/analysis/census/retainer_sets.h"

#include "libdump/dump/object.h"
#include "libdump/dump/scan.h"
#include "libdump/graph/object_graph.h"
#include "libdump/names/cost_centres.h"

enum { BYTES_PER_OBJECT = 24 };

/* What an object passes on to those that it points at, when it is not a member of its own. */
#define TRANSPARENT UINT32_MAX

typedef struct {
    uint32_t object, member;
} step;

typedef struct {
    hsd_dump *dump;
    const hsd_cost_centres *centres;
    hsd_retainer_sets *out;
    uint32_t most_members;
    uint32_t *member_of, *first_edge;
    hsd_buffer targets, steps;
    hsd_map grown;   /* a set and a new member -> the set of both */
    hsd_map by_hash; /* of members -> their set */
    bool failed;
} finder;

static bool is_retainer(hsd_closure_type type)
{
    switch (type) {
    case HSD_TYPE_AP:
    case HSD_TYPE_AP_STACK:
    case HSD_TYPE_TSO:
    case HSD_TYPE_STACK:
    case HSD_TYPE_WEAK:
    case HSD_TYPE_BLOCKING_QUEUE:
    case HSD_TYPE_MUT_PRIM:
    case HSD_TYPE_MVAR_CLEAN:
    case HSD_TYPE_MVAR_DIRTY:
    case HSD_TYPE_TVAR:
    case HSD_TYPE_MUT_VAR_CLEAN:
    case HSD_TYPE_MUT_VAR_DIRTY:
    case HSD_TYPE_MUT_ARR_PTRS_CLEAN:
    case HSD_TYPE_MUT_ARR_PTRS_DIRTY:
    case HSD_TYPE_SMALL_MUT_ARR_PTRS_CLEAN:
    case HSD_TYPE_SMALL_MUT_ARR_PTRS_DIRTY:
        return true;
    default:
        return hsd_type_is_thunk(type);
    }
}

static uint32_t own_member(const finder *f, const hsd_chunk *chunk, size_t fragment)
{
    uint32_t shape = chunk->fragments[fragment].shape;
    if (!is_retainer(hsd_dump_info(f->dump, shape)->table.type))
        return TRANSPARENT;
    if (!f->out->by_stack)
        return shape;
    const hsd_cost_stack *stack =
        hsd_cost_stack_at(f->centres, hsd_header_word(chunk, fragment, HSD_HEADER_STACK_WORD));
    return stack ? (uint32_t)(stack - f->centres->stacks) : f->out->system;
}

static void add_edge(finder *f, hsd_id target)
{
    uint32_t node = (uint32_t)target;
    if (target < f->dump->stored_objects)
        hsd_buffer_put(&f->targets, &node, sizeof node);
}

/* The runtime's own lists and queues say nothing about who needs a thread or weak pointer. */
static bool is_followed(const finder *f, hsd_closure_type type, uint64_t offset)
{
    const hsd_layout *layout = &f->dump->layout;
    if (type == HSD_TYPE_TSO)
        return offset != layout->tso_link && offset != layout->tso_global_link &&
               offset != layout->tso_label;
    return type != HSD_TYPE_WEAK ||
           (offset != layout->weak_link && offset != layout->weak_cfinalizers);
}

static hsd_status load_chunk(void *context, unsigned worker, size_t chunk_index,
                             const hsd_chunk *chunk, hsd_error *err)
{
    finder *f = context;
    (void)worker, (void)chunk_index;
    for (size_t i = 0; i < chunk->fragment_count; i++) {
        const hsd_fragment *fragment = &chunk->fragments[i];
        const hsd_info *info = hsd_dump_info(f->dump, fragment->shape);
        uint64_t lead = i == 0 ? chunk->lead_offset : 0;
        if (!lead) {
            f->member_of[chunk->first_id + i] = own_member(f, chunk, i);
            f->first_edge[chunk->first_id + i] = (uint32_t)HSD_COUNT(&f->targets, uint32_t);
            add_edge(f, info->srt);
        }
        for (size_t w = lead ? 0 : f->dump->layout.header_words; w < fragment->word_count; w++) {
            uint8_t word_class = chunk->classes[fragment->first_word + w];
            const uint64_t *word = &chunk->words[fragment->first_word + w];
            if (word_class == HSD_WORD_CODE)
                add_edge(f, hsd_dump_info(f->dump, *word)->srt);
            else if (word_class == HSD_WORD_REFERENCE &&
                     is_followed(f, info->table.type, (lead + w) * HSD_WORD_BYTES))
                add_edge(f, hsd_reference_id(*word));
        }
    }
    if (HSD_COUNT(&f->targets, uint32_t) > HSD_GRAPH_MAX_EDGES)
        return hsd_fail(err, HSD_E_UNSUPPORTED, "the heap has over 4,000,000,000 pointers");
    return f->targets.failed ? hsd_fail_memory(err) : HSD_OK;
}

static uint32_t intern(finder *f, const uint32_t *members, uint32_t count)
{
    hsd_retainer_sets *out = f->out;
    uint64_t hash = 0;
    for (uint32_t i = 0; i < count; i++)
        hash = (hash + members[i] + 1) * 0x100000001b3u;
    for (uint64_t *set; (set = hsd_map_insert(&f->by_hash, hash | 1)); hash += 2) {
        uint32_t their_count;
        if (!*set) {
            hsd_retainer_set fresh = {HSD_COUNT(&out->members, uint32_t), count};
            size_t index = HSD_COUNT(&out->sets, hsd_retainer_set);
            hsd_buffer_put(&out->members, members, count * sizeof *members);
            hsd_buffer_put(&out->sets, &fresh, sizeof fresh);
            if (out->members.failed || out->sets.failed || index >= INT32_MAX)
                break;
            *set = index;
            return (uint32_t)index;
        }
        const uint32_t *theirs = hsd_retainer_set_members(out, (uint32_t)*set, &their_count);
        if (theirs && their_count == count && !memcmp(theirs, members, count * sizeof *members))
            return (uint32_t)*set;
    }
    f->failed = true;
    return HSD_SET_MANY;
}

static uint32_t work_out_union(finder *f, uint32_t set, uint32_t member)
{
    uint32_t count, joined[HSD_MOST_SET_MEMBERS], used = 0;
    const uint32_t *members = hsd_retainer_set_members(f->out, set, &count);
    for (uint32_t i = 0; i < count; i++)
        if (members[i] == member)
            return set;
    if (set == HSD_SET_MANY || count >= f->most_members)
        return HSD_SET_MANY;
    for (; used < count && members[used] < member; used++)
        joined[used] = members[used];
    joined[used] = member;
    for (; used < count; used++)
        joined[used + 1] = members[used];
    return intern(f, joined, count + 1);
}

static uint32_t with_member(finder *f, uint32_t set, uint32_t member)
{
    uint64_t *known = hsd_map_insert(&f->grown, (uint64_t)(set + 1) << 32 | member);
    f->failed |= !known;
    if (known && !*known)
        *known = work_out_union(f, set, member);
    return known ? (uint32_t)*known : set;
}

/* A set grows at most most_members + 1 times, which bounds the steps from each object. */
static void reach(finder *f, uint32_t object, uint32_t member)
{
    uint32_t before = f->out->set_of[object], own = f->member_of[object];
    f->out->set_of[object] = with_member(f, before, member);
    if (f->out->set_of[object] != before && (own == TRANSPARENT || before == HSD_SET_UNREACHED))
        hsd_buffer_put(&f->steps, &(step){object, own == TRANSPARENT ? member : own}, sizeof(step));
}

static void spread_from(finder *f, hsd_id root)
{
    if (root >= f->dump->stored_objects)
        return;
    uint32_t own = f->member_of[root];
    reach(f, (uint32_t)root, own == TRANSPARENT ? f->out->system : own);
    while (f->steps.size && !f->failed) {
        f->steps.size -= sizeof(step);
        step from = HSD_ITEMS(&f->steps, step)[HSD_COUNT(&f->steps, step)];
        for (uint32_t e = f->first_edge[from.object]; e < f->first_edge[from.object + 1]; e++)
            reach(f, HSD_ITEMS(&f->targets, uint32_t)[e], from.member);
    }
}

/* Before 9.6, which also gave threads their labels, the runtime's profiler starts from no thread
 * that waits for a file or a timer. Such a thread is then a root only if nothing else reaches it.
 */
static hsd_status is_first_root(hsd_dump *dump, const hsd_root *root, hsd_loaded_object *thread,
                                hsd_error *err, bool *out)
{
    const hsd_layout *layout = &dump->layout;
    *out = root->kind != HSD_ROOT_THREAD_LIST;
    if (root->kind != HSD_ROOT_THREAD || layout->tso_label != HSD_UNKNOWN ||
        root->id >= dump->stored_objects)
        return HSD_OK;
    HSD_TRY(hsd_object_load(dump, root->id, err, thread));
    if (thread->info->table.type == HSD_TYPE_TSO) {
        uint64_t why = hsd_field(thread->words, layout->tso_why_blocked, sizeof(uint16_t));
        *out = why != layout->why_read && why != layout->why_write && why != layout->why_delay;
    }
    return HSD_OK;
}

static hsd_status spread_from_roots(finder *f, hsd_error *err)
{
    const hsd_root *roots = HSD_ITEMS(&f->dump->roots, hsd_root);
    size_t count = HSD_COUNT(&f->dump->roots, hsd_root);
    hsd_loaded_object thread = {0};
    hsd_status status = HSD_OK;
    for (size_t i = 0; i < count && status == HSD_OK; i++) {
        bool is_first;
        status = is_first_root(f->dump, &roots[i], &thread, err, &is_first);
        if (is_first)
            spread_from(f, roots[i].id);
    }
    hsd_loaded_object_free(&thread);
    for (size_t i = 0; i < count; i++)
        if (roots[i].kind == HSD_ROOT_THREAD && roots[i].id < f->dump->stored_objects &&
            f->out->set_of[roots[i].id] == HSD_SET_UNREACHED)
            spread_from(f, roots[i].id);
    return status == HSD_OK && (f->failed || f->steps.failed) ? hsd_fail_memory(err) : status;
}

static uint32_t system_member(const finder *f)
{
    if (!f->out->by_stack)
        return (uint32_t)hsd_dump_info_count(f->dump);
    for (size_t i = 0; i < f->centres->stack_count; i++) {
        const hsd_cost_centre *centre = f->centres->stacks[i].centre;
        if (strcmp(centre->label, "SYSTEM") == 0 && strcmp(centre->module, "SYSTEM") == 0)
            return (uint32_t)i;
    }
    return (uint32_t)f->centres->stack_count;
}

static hsd_status find(finder *f, hsd_error *err)
{
    hsd_retainer_sets *out = f->out;
    hsd_id count = f->dump->stored_objects;
    out->by_stack = f->centres->stack_count && f->dump->layout.header_words > HSD_HEADER_STACK_WORD;
    out->system = system_member(f);
    out->set_of = calloc(count + 1, sizeof *out->set_of);
    f->member_of = calloc(count + 1, sizeof *f->member_of);
    f->first_edge = calloc(count + 1, sizeof *f->first_edge);
    if (!out->set_of || !f->member_of || !f->first_edge ||
        !hsd_buffer_extend(&out->sets, (HSD_SET_MANY + 1) * sizeof(hsd_retainer_set)))
        return hsd_fail_memory(err);
    unsigned parts = HSD_PART_REFERENCES | (out->by_stack ? HSD_PART_HEADERS : 0);
    HSD_TRY(hsd_dump_scan(f->dump,
                          &(hsd_scan){.task = "finding retainers",
                                      .parts = parts,
                                      .in_order = true,
                                      .context = f,
                                      .visit = load_chunk},
                          err));
    f->first_edge[count] = (uint32_t)HSD_COUNT(&f->targets, uint32_t);
    return spread_from_roots(f, err);
}

hsd_status hsd_retainer_sets_find(hsd_dump *dump, uint32_t most_members, hsd_error *err,
                                  hsd_retainer_sets *out)
{
    finder f = {.dump = dump, .out = out, .most_members = most_members};
    *out = (hsd_retainer_sets){0};
    HSD_TRY(hsd_dump_check_memory(dump, 0, dump->stored_objects * BYTES_PER_OBJECT, err));
    HSD_TRY(hsd_dump_cost_centres(dump, err, &f.centres));
    hsd_status status = find(&f, err);
    free(f.member_of);
    free(f.first_edge);
    hsd_buffer_free(&f.targets);
    hsd_buffer_free(&f.steps);
    hsd_map_free(&f.grown);
    hsd_map_free(&f.by_hash);
    return status;
}

void hsd_retainer_sets_free(hsd_retainer_sets *sets)
{
    free(sets->set_of);
    hsd_buffer_free(&sets->sets);
    hsd_buffer_free(&sets->members);
    *sets = (hsd_retainer_sets){0};
}
