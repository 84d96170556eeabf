#include "libdump/answers/json_tree.h"
#include "libdump/closure/dump_threads.h"

#include <inttypes.h>

static json_t *thread_of(const hsd_thread *t, const hsd_tree *tree)
{
    json_t *waits_on = t->waits_on_code
                           ? HSD_OBJECT(KEY("address", hsd_json_address(t->waits_on_address)),
                                        KEY("type", hsd_closure_type_name(t->waits_on_code->type)))
                           : json_null();
    hsd_thread_text flags = hsd_thread_flags_text(t->flags);
    return HSD_OBJECT(
        MEMBER(t, id), MEMBER(t, label), MEMBER(t, state), MEMBER(t, what_next),
        MEMBER(t, why_blocked), KEY("address", hsd_json_address(t->address)),
        KEY("waits_on", waits_on), MEMBER(t, waits_on_descriptor), MEMBER(t, flags),
        KEY("flag_names", flags.text), MEMBER(t, saved_errno), MEMBER(t, dirty),
        MEMBER(t, allocation_limit), MEMBER(t, stack_bytes), MEMBER(t, stack_used_bytes),
        MEMBER(t, stack_chunks), MEMBER(t, frame_count), MEMBER(t, cost_centre_stack),
        MEMBER(t, group),
        KEY("retained_bytes", tree ? hsd_retained_bytes(tree, (hsd_node)t->closure) : HSD_UNKNOWN));
}

/* Adds each of a thread's frames to the run of its group that it is part of. */
static void weigh_runs(const hsd_frame_weights *weights, const hsd_thread *thread,
                       const hsd_thread_group *group, uint64_t *bytes)
{
    hsd_weighed_frames frames = {.next_chunk = thread->stack};
    uint64_t chunks_left = thread->stack_chunks;
    for (size_t first = 0, period; first < group->run_count; first += period) {
        const hsd_frame_run *start = &group->runs[first];
        period = start->cycle_runs ? start->cycle_runs : 1;
        for (uint64_t i = 0; i < (start->cycle_runs ? period * start->cycle_count : 1); i++)
            for (uint64_t left = start[i % period].count; left > 0; left--) {
                for (; frames.at == frames.end && chunks_left > 0; chunks_left--)
                    frames = hsd_frames_of(weights, frames.next_chunk);
                if (frames.at == frames.end)
                    return;
                bytes[first + i % period] += frames.at++->retained_bytes;
            }
    }
}

static json_t *group_of(const hsd_thread_group *group, size_t listed, const hsd_tree *tree,
                        const hsd_frame_weights *weights)
{
    uint64_t run_bytes[HSD_GROUP_MAX_RUNS];
    memset(run_bytes, 0, group->run_count * sizeof *run_bytes);
    json_t *ids = json_array(), *runs = json_array();
    uint64_t retained = 0;
    for (size_t i = 0; i < listed; i++)
        hsd_json_append(&ids, hsd_json_number(group->threads[i]->id));
    for (size_t i = 0; tree && i < group->thread_count; i++) {
        retained += hsd_retained_bytes(tree, (hsd_node)group->threads[i]->closure);
        weigh_runs(weights, group->threads[i], group, run_bytes);
    }
    for (const hsd_frame_run *run = group->runs; run < group->runs + group->run_count; run++) {
        json_t *json =
            HSD_OBJECT(KEY("code", hsd_json_code(run->code)), MEMBER(run, count),
                       KEY("retained_bytes", tree ? run_bytes[run - group->runs] : HSD_UNKNOWN));
        if (run->cycle_runs)
            json = HSD_EXTEND(json, MEMBER(run, cycle_runs), MEMBER(run, cycle_count));
        hsd_json_append(&runs, json);
    }
    return HSD_OBJECT(KEY("count", group->thread_count), MEMBER(group->threads[0], state),
                      MEMBER(group, stack_bytes), MEMBER(group, stack_used_bytes),
                      KEY("retained_bytes", tree ? retained : HSD_UNKNOWN), KEY("ids", ids),
                      KEY("frames", runs), MEMBER(group, frames_left_out));
}

static json_t *listing(const hsd_threads *all, json_t *threads, json_t *groups)
{
    return HSD_OBJECT(KEY("total_threads", all->thread_count),
                      KEY("total_groups", all->group_count), MEMBER(all, labels_missing),
                      KEY("threads", threads), KEY("groups", groups));
}

hsd_status hsd_answer_threads(hsd_dump *dump, const hsd_threads_question *question, hsd_error *err,
                              json_t **out)
{
    const hsd_threads *all;
    const hsd_tree *tree = NULL;
    const hsd_frame_weights *weights = NULL;
    hsd_error why;
    *out = NULL;
    HSD_TRY(hsd_dump_threads(dump, err, &all));
    if (question->with_retained && hsd_dump_frame_weights(dump, &why, &weights) != HSD_OK)
        hsd_warn_unweighed(dump, &why);
    else if (question->with_retained)
        HSD_TRY(hsd_dump_dominators(dump, err, &tree));
    size_t rows = hsd_at_most(question->most_groups, all->group_count);
    json_t *threads = json_array(), *groups = json_array();
    for (const hsd_thread *t = all->threads; t < all->threads + all->thread_count; t++) {
        const hsd_thread_group *group = &all->groups[t->group];
        size_t listed = hsd_at_most(question->most_threads, group->thread_count);
        if (t->group < rows && t <= group->threads[listed - 1])
            hsd_json_append(&threads, thread_of(t, tree));
    }
    for (const hsd_thread_group *group = all->groups; group < all->groups + rows; group++)
        hsd_json_append(&groups,
                        group_of(group, hsd_at_most(question->most_threads, group->thread_count),
                                 tree, weights));
    return hsd_json_finish(listing(all, threads, groups), err, out);
}

hsd_status hsd_answer_thread(hsd_dump *dump, uint64_t id, size_t most_frames, bool with_retained,
                             hsd_error *err, json_t **out)
{
    const hsd_threads *all;
    *out = NULL;
    HSD_TRY(hsd_dump_threads(dump, err, &all));
    const hsd_thread *thread = all->threads, *end = thread + all->thread_count;
    while (thread < end && thread->id != id)
        thread++;
    if (thread == end)
        return hsd_fail(err, HSD_E_NOT_FOUND, "%s: no thread has the id %" PRIu64,
                        hsd_dump_name(dump), id);
    const hsd_tree *tree = NULL;
    if (with_retained && hsd_can_weigh(dump, true))
        HSD_TRY(hsd_dump_dominators(dump, err, &tree));
    json_auto_t *json = thread_of(thread, tree);
    HSD_TRY(hsd_json_add_frames(dump, thread->closure, hsd_at_most(most_frames, SIZE_MAX),
                                tree != NULL, err, &json));
    return hsd_json_finish(listing(all, json_pack("[O]", json), json_array()), err, out);
}

hsd_status hsd_answer_threads_at(hsd_dump *dump, const json_t *addresses, hsd_error *err,
                                 json_t **out)
{
    const hsd_threads *all;
    *out = NULL;
    HSD_TRY(hsd_dump_threads(dump, err, &all));
    json_t *threads = json_array();
    for (const hsd_thread *t = all->threads; t < all->threads + all->thread_count; t++) {
        json_auto_t *address = hsd_json_address(t->address);
        if (json_object_get(addresses, json_string_value(address)))
            hsd_json_append(&threads,
                            HSD_OBJECT(KEY("address", json_incref(address)), MEMBER(t, id),
                                       MEMBER(t, label), MEMBER(t, group)));
    }
    return hsd_json_finish(threads, err, out);
}
