/* Threads and their stacks against what tests/programs/Objects/Threads.hs is known to start. */
#include "tests/support/closures.h"
#include "tests/support/support.h"

#include <inttypes.h>
#include <string.h>

enum { TAKERS = 500, DEPTH = 20000, LINKS = 5000, WIDE_POINTERS = 64 };

typedef struct {
    const char *dump, *said;
    json_t *listing;
} subject;

static uint64_t id_of(const subject *s, const char *role)
{
    return test_number_after(s->said, test_format("%s=", role));
}

static json_t *thread_of(const subject *s, const char *role)
{
    json_t *threads = test_json_array(s->listing, "threads");
    for (size_t i = 0; i < json_array_size(threads); i++)
        if ((uint64_t)test_json_number(json_array_get(threads, i), "id") == id_of(s, role))
            return json_array_get(threads, i);
    cr_assert_fail("no thread for %s", role);
    return NULL;
}

static json_t *group_of(const subject *s, const char *role)
{
    return json_array_get(test_json_array(s->listing, "groups"),
                          (size_t)test_json_number(thread_of(s, role), "group"));
}

static const char *awaited_by(const subject *s, const char *role)
{
    return test_json_text(json_object_get(thread_of(s, role), "waits_on"), "address");
}

static void check_states(const subject *s, bool threaded)
{
    static const char *const reasons[][2] = {
        {"taker", "BlockedOnMVar"},         {"reader", "BlockedOnMVarRead"},
        {"watcher", "BlockedOnSTM"},        {"follower", "BlockedOnBlackHole"},
        {"thrower", "BlockedOnMsgThrowTo"},
    };
    for (size_t i = 0; i < sizeof reasons / sizeof reasons[0]; i++) {
        json_t *thread = thread_of(s, reasons[i][0]);
        test_assert_text(thread, "why_blocked", reasons[i][1]);
        test_assert_text(thread, "what_next", "ThreadRunGHC");
        if (test_ghc_at_least(9, 6))
            test_assert_text(thread, "label", test_format("%s \u03bb\033", reasons[i][0]));
        else
            cr_assert(json_is_null(json_object_get(thread, "label")));
    }
    cr_assert_eq(json_is_null(json_object_get(s->listing, "labels_missing")),
                 test_ghc_at_least(9, 6));
    test_assert_text(thread_of(s, "done"), "state", "finished");
    test_assert_text(thread_of(s, "sleeper"), "state",
                     threaded ? "blocked on an MVar" : "sleeping");
    test_assert_contains(test_json_text(thread_of(s, "masked"), "flag_names"), "BLOCKEX");
    cr_assert_null(strstr(test_json_text(thread_of(s, "taker"), "flag_names"), "BLOCKEX"));
    test_assert_contains(test_json_text(thread_of(s, "limited"), "flag_names"), "ALLOC_LIMIT");
    int64_t limit = test_json_number(thread_of(s, "limited"), "allocation_limit");
    cr_assert(limit > 4999900000 && limit <= 5000100000, "%" PRId64, limit);

    cr_assert_str_eq(awaited_by(s, "reader"), awaited_by(s, "taker"));
    test_assert_text(test_show(s->dump, awaited_by(s, "taker"), 1), "value", "<empty MVar#>");
    test_assert_text(test_show(s->dump, awaited_by(s, "watcher"), 1), "value", "<TVar# 41>");
    test_assert_text(test_show(s->dump, awaited_by(s, "follower"), 1), "kind", "BLACKHOLE");
    test_assert_text(thread_of(s, "masked"), "address", awaited_by(s, "thrower"));
}

static void check_messages_and_records(const subject *s)
{
    const char *watcher = test_json_text(thread_of(s, "watcher"), "address");
    json_t *entries = test_follow(s->dump, watcher, "trec chunk");
    cr_assert_eq(test_json_number(test_field(entries, "used"), "number"), 1);
    test_assert_text(test_field(entries, "entry[0].expected"), "value", "41");
    json_t *watch = test_follow(s->dump, awaited_by(s, "watcher"), "watch_queue");
    test_assert_text(watch, "kind", "TVAR_WATCH_QUEUE");
    test_assert_text(test_field(watch, "thread"), "address", watcher);

    const char *thrower = test_json_text(thread_of(s, "thrower"), "address");
    json_t *message = test_follow(s->dump, thrower, "block_info");
    test_assert_text(message, "kind", "MSG_THROWTO");
    test_assert_text(test_field(message, "source"), "address", thrower);
    test_assert_text(test_field(message, "target"), "address", awaited_by(s, "thrower"));
    test_assert_text(test_field(message, "exception"), "kind", "pointer");
}

/* Each frame of the recursion holds its own depth, so none is lost or repeated between chunks. */
static void check_deep_stack(const subject *s)
{
    json_t *thread = test_thread(s->dump, id_of(s, "deep"));
    json_t *frames = test_json_array(thread, "frames"), *frame, *run;
    json_t *runs = test_json_array(group_of(s, "deep"), "frames");
    const char *recursion = "";
    int64_t depth = 0, underflows = 0, words = 0;
    size_t i;
    json_array_foreach (runs, i, run)
        if (test_json_number(run, "count") == DEPTH)
            recursion = test_json_text(json_object_get(run, "code"), "address");
    json_array_foreach (frames, i, frame) {
        words += 1 + test_json_number(frame, "slot_count");
        underflows += strcmp(test_frame_type(frame), "UNDERFLOW_FRAME") == 0;
        if (strcmp(test_json_text(json_object_get(frame, "code"), "address"), recursion) != 0)
            continue;
        const char *expected = test_format("0x%" PRIx64, ++depth);
        json_t *slots = test_json_array(frame, "slots");
        bool found = false;
        for (size_t k = 0; k < json_array_size(slots); k++) {
            const char *word = json_string_value(json_object_get(json_array_get(slots, k), "word"));
            found |= word && strcmp(word, expected) == 0;
        }
        if (!found)
            cr_assert_fail("frame %zu does not hold %s", i, expected);
    }
    cr_assert_eq(depth, DEPTH);
    cr_assert_gt(underflows, 5);
    cr_assert_eq(test_json_number(thread, "stack_chunks"), underflows + 1);
    cr_assert_eq(test_json_number(thread, "frame_count"),
                 (int64_t)json_array_size(frames) - underflows);
    cr_assert_eq(test_json_number(thread, "stack_used_bytes"), 8 * words);
    /* The runtime keeps its own sum, which goes on counting the small first chunk after dropping
     * it. */
    json_t *closure = test_show(s->dump, test_json_text(thread, "address"), 1);
    cr_assert_eq(test_json_number(thread, "stack_bytes") +
                     test_json_number(thread_of(s, "reader"), "stack_bytes"),
                 8 * test_json_number(test_field(closure, "stack_words"), "number"));
}

static void check_frames(const subject *s)
{
    json_t *frames = test_json_array(test_thread(s->dump, id_of(s, "wide")), "frames"), *item;
    size_t i, sevens = 0;
    json_array_foreach (test_json_array(test_frame(frames, "RET_BIG"), "slots"), i, item)
        sevens += json_object_get(item, "value") && strcmp(test_json_text(item, "value"), "7") == 0;
    cr_assert_eq(sevens, WIDE_POINTERS);
    test_assert_text(test_field(test_frame(frames, "CATCH_FRAME"), "handler"), "kind", "pointer");

    frames = test_json_array(test_thread(s->dump, id_of(s, "transaction")), "frames");
    test_assert_text(test_field(test_frame(frames, "CATCH_RETRY_FRAME"), "running_alt_code"),
                     "word", "0x0");
    test_assert_contains(
        test_json_text(test_field(test_frame(frames, "CATCH_STM_FRAME"), "handler"), "value"),
        "<function ");
    test_assert_text(test_field(test_frame(frames, "ATOMICALLY_FRAME"), "result"), "value",
                     "NO_TREC");
}

/* In a profiled program, the runtime breaks the pattern with a frame of its own in each chunk. */
static void check_folded_chain(const subject *s)
{
    json_t *runs = test_json_array(group_of(s, "chain"), "frames"), *run;
    int64_t updates = 0, repeats = 1;
    size_t i, cycle_end = 0;
    json_array_foreach (runs, i, run) {
        if (json_object_get(run, "cycle_count")) {
            repeats = test_json_number(run, "cycle_count");
            cycle_end = i + (size_t)test_json_number(run, "cycle_runs");
        }
        if (strcmp(test_frame_type(run), "UPDATE_FRAME") == 0)
            updates += test_json_number(run, "count") * (i < cycle_end ? repeats : 1);
    }
    cr_assert_eq(updates, LINKS + 1);
    cr_assert_lt(json_array_size(runs), 64);
}

static void check_threads(const char *flags)
{
    test_process *program = test_start(ARGS(test_compile("Objects", flags, TEST_LINKED), "threads"),
                                       &(test_options){.dir = test_dir()});
    test_await_out(program, "READY");
    subject s = {.dump = test_signal_dump(program)};
    s.said = test_kill(program).out;
    s.listing = test_hsdump_json(ARGS("threads", s.dump));
    check_states(&s, strstr(flags, "-threaded") != NULL);
    check_messages_and_records(&s);
    check_deep_stack(&s);
    check_frames(&s);
    check_folded_chain(&s);
    cr_assert_eq(test_json_number(group_of(&s, "taker"), "count"), TAKERS);
    json_t *stack = json_object_get(thread_of(&s, "reader"), "cost_centre_stack");
    if (strstr(flags, "-prof"))
        test_assert_contains(json_string_value(stack), "reading");
    else
        cr_assert(json_is_null(stack));

    const char *text = test_hsdump_ok(ARGS("threads", s.dump));
    test_assert_contains(text, "500 threads, blocked on an MVar");
    test_assert_contains(text, "20,000 x RET_SMALL");
    test_assert_contains(text, test_ghc_at_least(9, 6) ? "\"deep \u03bb\\x1b\"" : "No labels: ");
    cr_assert_lt(test_occurrences(text, "\n"), 400);
    test_hsdump_refuses(ARGS("threads", s.dump, "--id", "999999"), 2, "no thread has the id");
}

Test(threads, are_as_started)
{
    check_threads("-O");
}

Test(threads, are_as_started_when_profiled_and_threaded)
{
    check_threads("-O -prof -threaded");
}
