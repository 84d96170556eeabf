/* Closures and frames against GHC's own decoders, values against `show`, and the rest against what
 * tests/programs/Objects.hs is known to build. */
#include "tests/support/closures.h"
#include "tests/support/support.h"

#include <hsdump.h>

#include <inttypes.h>
#include <string.h>

typedef struct {
    const char *path, *said;
    hsd_dump *dump;
} subject;

static hsd_error err;

#define assert_ok(call) cr_assert_eq((call), HSD_OK, "%s", err.text)

static void close_dump(void *dump)
{
    hsd_dump_close(dump);
}

static subject start(const char *flags, test_args env)
{
    subject s;
    test_process *program = test_start(
        ARGS(test_compile("Objects", flags, TEST_LINKED), "closures", "+RTS", "-A256m", "-I0"),
        &(test_options){.dir = test_dir(), .env = env});
    test_await_out(program, "READY");
    s.path = test_signal_dump(program);
    s.said = test_finish(program).out;
    assert_ok(hsd_dump_open(s.path, NULL, &err, &s.dump));
    test_defer(close_dump, s.dump);
    return s;
}

/* Our side of a comparison: NAME=VALUE in the oracle's form, with a space on each side. */
typedef struct {
    const char *named, *pointers, *data;
} facts;

static const char *append(const char *list, uint64_t item)
{
    return test_format("%s%s%" PRIu64, list, list[0] ? "," : "", item);
}

static void add_field(facts *f, const hsd_closure_field *field)
{
    uint64_t word = field->value + field->tag;
    if (field->meaning[0])
        f->named = test_format("%s %s=%s", f->named, field->name, field->meaning);
    else if (!test_starts_with(field->name, "element["))
        f->named = test_format("%s %s=%" PRIu64, f->named, field->name, word);
    if (strchr(field->name, '[') && field->kind == HSD_FIELD_POINTER)
        f->pointers = append(f->pointers, word);
    else if (strchr(field->name, '[') && field->kind == HSD_FIELD_DATA)
        f->data = append(f->data, word);
}

static void assert_agree(const facts *f, test_args theirs, const char *line)
{
    const char *ours = test_format(" %s pointers=%s data=%s ", f->named, f->pointers, f->data);
    for (; *theirs; theirs++)
        cr_assert(strstr(ours, test_format(" %s ", *theirs)), "%s\nGHC: %s\nours:%s", *theirs, line,
                  ours);
}

static const char *byte_array_words(const subject *s, hsd_id id)
{
    const char *list = "";
    uint64_t size, word;
    assert_ok(hsd_byte_array_size(s->dump, id, &err, &size));
    for (uint64_t at = 0; at + sizeof word <= size; at += sizeof word) {
        assert_ok(hsd_byte_array_read(s->dump, id, at, sizeof word, &err, &word));
        list = append(list, word);
    }
    return list;
}

static hsd_closure closure_on(const subject *s, const char *line)
{
    hsd_closure closure;
    uint64_t address = test_number_after(line, " ");
    cr_assert_eq(hsd_closure_find(s->dump, address, &err, &closure), HSD_OK, "%s\n%s", err.text,
                 line);
    cr_assert_eq(closure.address, address & ~(uint64_t)7, "%s", line);
    return closure;
}

static hsd_closure_type compare_closure(const subject *s, const char *line)
{
    hsd_closure closure = closure_on(s, line), srt;
    const hsd_code *code = closure.code;
    uint32_t srt_or_tag = code->tag;
    if (code->srt != HSD_UNKNOWN) {
        assert_ok(hsd_closure_get(s->dump, code->srt, &err, &srt));
        srt_or_tag = (uint32_t)(srt.address - code->address);
    }
    facts f = {test_format("type=%s ptrs=%u nptrs=%u srt_or_tag=%u selects=%u package=%s module=%s "
                           "constructor=%s words=%s",
                           hsd_closure_type_name(code->type), code->ptrs, code->nptrs, srt_or_tag,
                           code->tag, code->unit, code->module, code->constructor,
                           code->type == HSD_TYPE_ARR_WORDS ? byte_array_words(s, closure.id) : ""),
               "", ""};
    for (uint64_t i = 0; i < closure.field_count; i++) {
        hsd_closure_field field;
        assert_ok(hsd_closure_field_at(s->dump, closure.id, i, &err, &field));
        add_field(&f, &field);
    }
    assert_agree(&f, test_split(line, " ") + 2, line);
    return code->type;
}

static hsd_closure_type compare_frame(const subject *s, hsd_frame *frame, const char *line)
{
    cr_assert(frame->holder != HSD_UNKNOWN && frame->code, "we lack %s", line);
    hsd_closure_type type = frame->code->type;
    facts f = {test_format("type=%s", hsd_closure_type_name(type)), "", ""};
    for (uint64_t i = 0; i < frame->slot_count; i++) {
        hsd_closure_field field;
        assert_ok(hsd_frame_slot_at(s->dump, frame, i, &err, &field));
        add_field(&f, &field);
    }
    assert_agree(&f, test_split(line, " ") + 1, line);
    assert_ok(hsd_frame_next(s->dump, frame, &err));
    return type;
}

static void compare_value(const subject *s, const char *line)
{
    char *ours;
    assert_ok(hsd_closure_value(s->dump, closure_on(s, line).id, 1000, &err, &ours));
    test_defer(free, ours);
    const char *theirs = strchr(line + strlen("value "), ' ') + 1;
    cr_expect_str_eq(ours, theirs, "\nours: %s\nGHC:  %s", ours, theirs);
}

static void assert_met(const bool *met, const char *names)
{
    for (test_args name = test_split(names, " "); *name; name++) {
        bool found = false;
        for (int type = 0; type < HSD_TYPE_COUNT; type++)
            found |= met[type] && test_starts_with(hsd_closure_type_name(type), *name);
        cr_expect(found, "the oracle described no %s", *name);
    }
}

static void compare_with_ghc(const subject *s, bool profiled)
{
    bool met[HSD_TYPE_COUNT] = {0};
    hsd_frame frame = {.holder = HSD_UNKNOWN};
    size_t values = 0;
    for (test_args line = test_split(s->said, "\n"); *line; line++) {
        if (test_starts_with(*line, "closure "))
            met[compare_closure(s, *line)] = true;
        else if (test_starts_with(*line, "clone "))
            assert_ok(hsd_frame_first(s->dump, closure_on(s, *line).id, &err, &frame));
        else if (test_starts_with(*line, "frame "))
            met[compare_frame(s, &frame, *line)] = true;
        else if (test_starts_with(*line, "value ") && ++values)
            compare_value(s, *line);
    }
    cr_assert_eq(frame.holder, HSD_UNKNOWN, "we have more frames than GHC");
    cr_assert_eq(values, 14);
    assert_met(met, "CONSTR FUN_1 FUN_STATIC THUNK_1 THUNK_STATIC THUNK_SELECTOR PAP AP AP_STACK "
                    "BCO IND_STATIC BLACKHOLE BLOCKING_QUEUE ARR_WORDS MUT_ARR_PTRS "
                    "SMALL_MUT_ARR_PTRS MVAR MUT_VAR TVAR WEAK PRIM TSO COMPACT_NFDATA");
    if (test_ghc_at_least(9, 6))
        assert_met(met, "STACK CONTINUATION");
    if (test_ghc_at_least(9, 10) && !profiled)
        assert_met(met, "RET_SMALL RET_BIG UPDATE_FRAME CATCH_FRAME ATOMICALLY_FRAME "
                        "CATCH_RETRY_FRAME CATCH_STM_FRAME STOP_FRAME");
}

static const char *address_of(const subject *s, const char *sample)
{
    return test_format("%" PRIx64, test_number_after(s->said, test_format("\nat %s ", sample)));
}

static json_t *follow(const subject *s, const char *sample, const char *path)
{
    return test_follow(s->path, address_of(s, sample), path);
}

static void check_values(const subject *s)
{
    static const char *const values[][2] = {
        {"mixed", "Mixed (Just 1000) -3# 0xfeedfacecafe#"},
        {"ring", "[1000,1001] ++ <cycle>"},
        {"ref", "STRef <MutVar# 1000>"},
        {"full", "MVar <MVar# 1000>"},
        {"waited", "MVar <empty MVar#>"},
        {"tvar", "TVar <TVar# 1000>"},
        {"contended", "_<being evaluated>"},
        {"interrupted", "_<interrupted>"},
    };
    for (size_t i = 0; i < sizeof values / sizeof values[0]; i++)
        test_assert_text(follow(s, values[i][0], ""), "value", values[i][1]);
    cr_assert(test_starts_with(test_json_text(follow(s, "thunk", ""), "value"), "_<"));
    test_assert_contains(test_json_text(follow(s, "selector", ""), "value"), "_<field 1 of _<");
    test_assert_contains(test_json_text(follow(s, "pap", ""), "value"), "> 5# (Just 1000)");
    test_assert_text(
        test_hsdump_json(ARGS("show", s->path, address_of(s, "long"), "--width", "26")), "value",
        "TVar <TVar# [1000,1001,1002,...]>");
    json_t *octets = follow(s, "arrays", "ptr[0]");
    test_assert_text(octets, "value", "<ByteArray# \"AAAAAAAAAAAAAAAAAAA\">");
    cr_assert_str_eq(json_string_value(json_array_get(test_json_array(octets, "hex"), 1)),
                     "414141");
}

/* What ghc-heap leaves undecoded. */
static void check_runtime_objects(const subject *s)
{
    const char *blackhole = test_json_text(follow(s, "contended", ""), "address");
    json_t *queue = follow(s, "contended", "indirectee");
    test_assert_text(test_field(queue, "blackhole"), "address", blackhole);
    test_assert_contains(test_json_text(test_field(queue, "owner"), "value"), "<thread ");
    json_t *message = follow(s, "contended", "indirectee queue");
    test_assert_text(message, "kind", "MSG_BLACKHOLE");
    test_assert_text(test_field(message, "blackhole"), "address", blackhole);

    json_t *waiter = follow(s, "waited", "ptr[0] queue_head");
    test_assert_text(waiter, "kind", "MVAR_TSO_QUEUE");
    test_assert_text(test_field(waiter, "thread"), "address",
                     test_json_text(follow(s, "thread", "ptr[0]"), "address"));
    test_assert_text(test_field(follow(s, "thread", "ptr[0]"), "why_blocked"), "meaning",
                     "BlockedOnMVar");
    test_assert_text(follow(s, "stable_name", "ptr[0]"), "kind", "STABLE_NAME");

    json_t *region = follow(s, "compact", "ptr[0]"), *inside = follow(s, "compact", "ptr[1]");
    cr_assert_eq(test_json_number(test_field(region, "total_words"), "number") * 8,
                 test_number_after(s->said, "compact_bytes="));
    test_assert_text(inside, "value", "Just 1000");
    test_assert_text(inside, "block_kind", "compact");

    /* stg_dummy_ret has the type of a constructor, and no name. */
    test_assert_text(follow(s, "interrupted", "fun"), "value", "CONSTR_NOCAF");
    json_t *frame = test_frame(test_json_array(follow(s, "interrupted", ""), "frames"), "RET_FUN");
    test_assert_text(test_field(frame, "size"), "word", "0x2");
    test_assert_contains(test_json_text(test_field(frame, "fun"), "value"), "<function ");
    test_assert_contains(test_json_text(test_field(frame, "slot[0]"), "value"), "<MutVar# ");
    test_assert_text(test_field(frame, "slot[1]"), "kind", "data");
    if (test_ghc_at_least(9, 6)) {
        json_t *continuation = follow(s, "continuation", "");
        test_assert_text(continuation, "kind", "CONTINUATION");
        test_frame(test_json_array(continuation, "frames"), "RET_SMALL");
    }
}

static void check_all(const char *flags)
{
    subject s = start(flags, NULL);
    bool profiled = strstr(flags, "-prof") != NULL;
    compare_with_ghc(&s, profiled);
    check_values(&s);
    check_runtime_objects(&s);
    json_t *stack = json_object_get(follow(&s, "arrays", "ptr[0]"), "cost_centre_stack");
    if (profiled)
        test_assert_contains(json_string_value(stack), "planted");
    else
        cr_assert(json_is_null(stack));
}

Test(closures, agree_with_ghc)
{
    check_all("-O");
}

Test(closures, agree_with_ghc_when_profiled)
{
    check_all("-O -prof");
}

Test(closures, are_shown_as_text_as_words_and_when_dead)
{
    subject s = start("-O", ARGS("HSDUMP_BLOCKS=all"));
    const char *mixed = address_of(&s, "mixed");
    const char *text = test_hsdump_ok(ARGS("show", s.path, mixed));
    cr_assert(test_starts_with(text, "Mixed (Just 1000) -3# "), "%s", text);
    test_assert_contains(text, "  data[0]      -3  (0xfffffffffffffffd)\n");
    cr_assert_eq(test_occurrences(text, "ptr[0]"), 1);
    text = test_hsdump_ok(ARGS("show", s.path, mixed, "--depth", "3"));
    test_assert_contains(text, "\n      data[0]      1000  (0x3e8)\n");
    text = test_hsdump_ok(ARGS("show", s.path, address_of(&s, "ring"), "--depth", "100"));
    cr_assert_eq(test_occurrences(text, "ptr[1]"), 2, "%s", text);
    text = test_hsdump_ok(
        ARGS("show", s.path, test_json_text(follow(&s, "arrays", "ptr[1]"), "address")));
    test_assert_contains(text, "(182 more fields; --top 0 shows all)");

    json_t *raw = test_hsdump_json(ARGS("show", s.path, mixed, "--raw"));
    json_t *words = test_json_array(raw, "words");
    cr_assert_eq(json_array_size(words), 4);
    test_assert_text(json_object_get(raw, "info"), "address",
                     json_string_value(json_array_get(words, 0)));
    cr_assert_str_eq(json_string_value(json_array_get(words, 3)), "0xfeedfacecafe");

    json_t *dead = test_hsdump_json(ARGS("show", s.path, address_of(&s, "dropped")));
    test_assert_text(dead, "kind", "dead");
    cr_assert_str_eq(json_string_value(json_array_get(test_json_array(dead, "words"), 3)),
                     "0xdeadbeef");
    test_hsdump_refuses(ARGS("show", s.path, "0x10"), 2, "no live object at 0x10");
    test_hsdump_refuses(ARGS("show", s.path, "Just"), 2, "is not an address");

    const char *redacted = test_path("redacted.hsd");
    test_hsdump_ok(ARGS("redact", s.path, "-o", redacted));
    test_assert_text(test_show(redacted, mixed, 1), "value",
                     "Mixed (Just <redacted>) <redacted> <redacted>");
}

Test(closures, of_ghci_include_bytecode_and_its_frames)
{
    test_process *ghci =
        test_start(ARGS(test_ghc(), "--interactive", "-v0", "-ignore-dot-ghci"), NULL);
    test_send(ghci, "import Control.Concurrent");
    test_send(ghci, "import GHC.Conc");
    test_send(ghci, "import System.IO.Unsafe");
    test_send(ghci, "gate <- newEmptyMVar :: IO (MVar Bool)");
    test_send(ghci, "let wait x = case unsafePerformIO (takeMVar gate) of { True -> x; _ -> 'b' }");
    test_send(ghci, "thread <- forkIO (wait '\\955' `seq` return ())");
    test_send(ghci, "let await = threadStatus thread >>= \\s -> "
                    "if s == ThreadRunning then yield >> await else print thread");
    test_send(ghci, "await");
    uint64_t id = test_number_after(test_await_out(ghci, "ThreadId"), "ThreadId ");
    const char *dump = test_path("ghci.hsd");
    test_hsdump_ok(ARGS("capture", test_format("%d", test_pid(ghci)), "-o", dump));

    json_t *frames = test_json_array(test_thread(dump, id), "frames");
    json_t *frame = test_frame(frames, "RET_BCO");
    json_t *code = test_show(dump, test_json_text(test_field(frame, "bco"), "address"), 2);
    test_assert_text(code, "kind", "BCO");
    cr_assert_eq(test_json_number(test_field(code, "bitmap_slots"), "number") + 1,
                 test_json_number(frame, "slot_count"));
    json_t *instructions = json_object_get(test_field(code, "instructions"), "closure");
    cr_assert_gt(test_json_number(test_field(instructions, "bytes"), "number"), 0);
    test_assert_text(json_object_get(test_field(code, "literals"), "closure"), "kind", "ARR_WORDS");
    test_assert_contains(test_json_text(test_field(code, "pointers"), "value"), "<Array# [");
    test_assert_contains(test_hsdump_ok(ARGS("threads", dump, "--id", test_format("%" PRIu64, id))),
                         "  '\u03bb'\n");
    cr_assert_str_eq(test_frame_type(json_array_get(frames, json_array_size(frames) - 1)),
                     "STOP_FRAME");
}
