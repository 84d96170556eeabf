/* A constructor, a thread label, an argument and a program's path that would act on a terminal or
 * break a format must stay text. Each format is read back by its own reader. */
#include "format/container.h"
#include "format/sink.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define CHINESE "堆内存"
#define FORGED "FORGED"
#define NASTY "\"'a b;\\N\n" FORGED " 1\t\x1b[2J\r\xff\xc2\x9b" CHINESE "{|}"
#define HOSTILE "</script>" NASTY
#define LABEL "</script>\"a b\n" FORGED "\x1b[2J" CHINESE /* labelThread refuses bad UTF-8 */
/* What Secrets.hs calls its constructor. No compiler accepts HOSTILE, so it is written over this.
 */
#define PLAIN_NAME "SecretsUnderANameThatIsLongEnoughForATestToWriteAnyOtherOverIt"

static const char *dump, *hostile_band;

static void copy_with_name(const char *from, const char *to, const char *name)
{
    int in = open(from, O_RDONLY), out = open(to, O_WRONLY | O_CREAT, 0600);
    hsd_container container;
    hsd_section_reader reader = {0};
    hsd_buffer content = {0};
    hsd_sink sink;
    hsd_error err;
    cr_assert_eq(hsd_container_open(&container, in, false, &err), HSD_OK, "%s", err.text);
    hsd_sink_open(&sink, out);
    for (size_t i = 0; i < HSD_COUNT(&container.sections, hsd_section); i++) {
        const hsd_section *section = &HSD_ITEMS(&container.sections, hsd_section)[i];
        cr_assert_eq(hsd_section_read(&container, section, &reader, &err, &content), HSD_OK);
        for (char *at; content.size &&
                       (at = memmem(content.data, content.size, PLAIN_NAME, strlen(PLAIN_NAME)));)
            memcpy(at, name, sizeof PLAIN_NAME - 1);
        hsd_sink_put_parts(&sink, section->header.type, section->header.flags, section->header.keys,
                           &content, 1);
    }
    cr_assert_eq(hsd_sink_finish(&sink, &err), HSD_OK, "%s", err.text);
    hsd_sink_close(&sink);
    hsd_buffer_free(&content);
    hsd_section_reader_free(&reader);
    hsd_container_close(&container);
    close(in);
    close(out);
}

static void take_dump(void)
{
    const char *program = test_path("<" NASTY), *dumps = test_dir();
    test_run_ok(ARGS("cp", test_compile("Secrets", "-O", TEST_LINKED), program), NULL);
    test_process *running =
        test_start(ARGS(program, HOSTILE, "c", HOSTILE, HOSTILE, LABEL, "1", "1", "1"),
                   &(test_options){.dir = dumps, .env = ARGS("LC_ALL=C.UTF-8")});
    test_await_out(running, "READY");
    test_signal(running, SIGUSR2);
    test_await_verdict(running);
    char *name = test_format("%s", PLAIN_NAME);
    memset(name, 'x', strlen(name));
    memcpy(name, HOSTILE, sizeof HOSTILE - 1);
    hostile_band = test_format("main:Main.%s", name);
    dump = test_path(NASTY ".hsd");
    copy_with_name(test_list(dumps, ".hsd")[0], dump, name);
}

static void assert_inert(const char *text, const char *source)
{
    json_t *as_utf8 = json_string(text);
    cr_expect_not_null(as_utf8, "%s is not UTF-8", source);
    json_decref(as_utf8);
    for (const char *at = text; *at; at++)
        cr_assert((unsigned char)*at >= ' ' || *at == '\n' || *at == '\t',
                  "%s has byte %d:\n%.200s", source, *at, at);
    cr_expect_null(strstr(text, "\xc2\x9b"), "%s has a C1 control", source);
    cr_expect_null(strstr(text, "\n" FORGED), "%s has a forged line", source);
}

static void assert_shown_as_text(const char *text, const char *source)
{
    assert_inert(text, source);
    cr_expect_not_null(strstr(text, CHINESE), "%s lacks the name:\n%.2000s", source, text);
}

static const char *convert(const char *format)
{
    const char *path = test_path(test_format("out.%s", format));
    test_hsdump_ok(ARGS("convert", "--to", format, "-o", path, dump));
    return path;
}

static void check_command(test_args args, bool shows_it)
{
    test_result result = test_hsdump(args);
    test_assert_status(result, 0);
    (shows_it ? assert_shown_as_text : assert_inert)(result.out, args[0]);
    assert_inert(result.err, args[0]);
    const char *json = test_hsdump_ok(test_args_concat(args, ARGS("--json")));
    const char *decoded = test_defer(free, json_dumps(test_json_parse(json), 0));
    assert_inert(json, test_format("%s --json", args[0]));
    cr_expect(!shows_it || strstr(decoded, CHINESE), "%s --json lacks the name", args[0]);
}

Test(hostile_text, on_the_terminal_and_in_json)
{
    take_dump();
    json_t *paths =
        test_json_array(test_hsdump_json(ARGS("retainers", dump, hostile_band)), "paths");
    json_t *steps = test_json_array(json_array_get(paths, 0), "steps");
    const char *address =
        test_json_text(json_array_get(steps, json_array_size(steps) - 1), "address");
    check_command(ARGS("info", dump), true);
    check_command(ARGS("census", "--top", "0", dump), true);
    check_command(ARGS("census", "--top", "0", "--by", "info-table,defining-module", dump), false);
    check_command(ARGS("diff", "--top", "0", dump, dump), false);
    check_command(ARGS("retainers", dump, hostile_band), true);
    check_command(ARGS("dominators", dump), true);
    check_command(ARGS("show", dump, address), true);
    check_command(ARGS("threads", dump), test_ghc_at_least(9, 6));
    check_command(ARGS("leaks", dump), false);
    check_command(ARGS("memory", dump), false);
    check_command(ARGS("duplicates", dump), false);
}

Test(hostile_text, json_gives_the_name_back)
{
    take_dump();
    const char *bad_byte = strchr(hostile_band, '\xff');
    const char *expected =
        test_format("%.*s\\xff%s", (int)(bad_byte - hostile_band), hostile_band, bad_byte + 1);
    cr_assert_eq(test_band_number(test_hsdump_json(ARGS("census", dump)), expected, "objects"), 1);
}

Test(hostile_text, in_messages_and_archives)
{
    take_dump();
    assert_shown_as_text(test_hsdump(ARGS("census", test_path("absent" NASTY))).err, "an error");
    test_run_ok(ARGS("sh", "-c", "cp -- \"$1\" b.hsd && tar cf a.tar ./*.hsd", "sh", dump),
                &(test_options){.dir = test_path("")});
    assert_shown_as_text(test_hsdump(ARGS("census", test_path("a.tar"))).err, "a list of members");
    test_hsdump_ok(ARGS("pack", "-o", test_path("b.tar"), dump));
    assert_shown_as_text(
        test_run_ok(ARGS("tar", "--quoting-style=literal", "-tf", test_path("b.tar")), NULL),
        "a packed name");
}

Test(hostile_text, in_hp_eventlog_and_pprof)
{
    take_dump();
    size_t bands =
        json_array_size(test_json_array(test_hsdump_json(ARGS("census", dump)), "bands"));
    const char *hp = convert("hp");
    assert_shown_as_text(test_read_file(hp, NULL), "hp");
    cr_assert_eq(json_object_size(test_hp_last_sample(hp)), bands);
    test_result drawn = test_run(ARGS("hp2ps", hp), &(test_options){.dir = test_path("")});
    test_assert_status(drawn, 0);
    cr_assert_str_empty(drawn.err);

    const char *events = test_run_ok(ARGS("ghc-events", "show", convert("eventlog")),
                                     &(test_options){.env = ARGS("LC_ALL=C.UTF-8")});
    assert_shown_as_text(events, "the eventlog");
    cr_assert_eq(test_occurrences(events, ", residency "), bands);

    assert_shown_as_text(test_run_ok(ARGS("go", "tool", "pprof", "-raw", convert("pprof")), NULL),
                         "pprof");
}

Test(hostile_text, in_folded_stacks)
{
    take_dump();
    const char *folded = test_read_file(convert("folded"), NULL);
    assert_shown_as_text(folded, "folded");
    int64_t total = 0;
    for (test_args line = test_split(folded, "\n"); *line; line++) {
        const char *start = strstr(*line, "</script>"), *end = strstr(*line, CHINESE);
        total += (int64_t)test_number_after(strrchr(*line, ' '), " ");
        cr_assert(!start || (end && strcspn(start, ";") > (size_t)(end - start)),
                  "a frame is split: %s", *line);
    }
    cr_assert_eq(total, test_json_number(test_hsdump_json(ARGS("info", dump)), "live_bytes"));
}

Test(hostile_text, in_dot)
{
    take_dump();
    const char *graph = convert("dot");
    assert_shown_as_text(test_read_file(graph, NULL), "dot");
    test_result drawn = test_run(ARGS("dot", "-Tsvg", graph), NULL);
    test_assert_status(drawn, 0);
    assert_shown_as_text(drawn.out, "dot's drawing");
    cr_assert_null(strstr(drawn.out, "</script>"));
    test_assert_contains(drawn.out, "&lt;/script&gt;&quot;");
    test_assert_contains(drawn.out, ";\\N"); /* which dot would turn into the node's name */
}
