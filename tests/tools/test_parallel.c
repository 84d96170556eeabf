/* Every path that starts threads gives what one thread gives. HSDUMP_TEST_TOOL names another build
 * of the tool to try, which is how CI runs it under ThreadSanitizer. */
#include "libdump/graph/order.h"
#include "tests/support/exhibits.h"
#include "tests/support/outside.h"

#include <signal.h>
#include <stdlib.h>

enum { LEAST_CHUNKS = 4, MANY_MARKS = 500000 };

static const char *tool(void)
{
    const char *other = getenv("HSDUMP_TEST_TOOL");
    return other ? other : test_hsdump_path;
}

static void agrees_on(const char *threads, test_args args, test_result alone, int status)
{
    test_result many = test_run(
        test_args_concat(test_args_concat(ARGS(tool()), args), ARGS("--threads", threads)), NULL);
    test_assert_status(many, status);
    cr_assert_str_eq(many.err, alone.err, "%s: %s", args[0], many.err);
    cr_assert(many.out_size == alone.out_size && memcmp(many.out, alone.out, many.out_size) == 0,
              "%s differs on %s threads", args[0], threads);
}

static void agrees(const char *command, test_args operands, int status)
{
    test_args args = test_args_concat(test_split(command, " "), operands);
    test_result alone = test_hsdump(test_args_concat(args, ARGS("--threads", "1")));
    agrees_on("2", args, alone, status);
    agrees_on("7", args, alone, status);
}

static const char *dump_of_several_chunks(void)
{
    const char *dump = test_exhibit_accounts("15000");
    size_t size, headers = 0;
    const char *bytes = test_read_file(dump, &size);
    for (const char *at = bytes; (at = memmem(at, size - (size_t)(at - bytes), "OBJS", 4)); at++)
        headers++;
    cr_assert_geq(headers, LEAST_CHUNKS);
    return dump;
}

/* Or else the passes over its trees would start no thread. */
static void assert_has_wide_stages(const char *path)
{
    HSD_SCOPED_POINTER(hsd_dump_close) hsd_dump *dump = NULL;
    const hsd_graph *graph;
    hsd_error err;
    size_t wide = 0;
    cr_assert_eq(hsd_dump_open(path, NULL, &err, &dump), HSD_OK);
    cr_assert_eq(hsd_dump_graph(dump, &err, &graph), HSD_OK);
    for (size_t i = 0; i < HSD_COUNT(&graph->stages, hsd_stage); i++)
        wide += hsd_stage_is_wide(&HSD_ITEMS(&graph->stages, hsd_stage)[i]);
    cr_assert_geq(wide, 2);
}

Test(parallel, reading)
{
    const char *dump = dump_of_several_chunks();
    assert_has_wide_stages(dump);
    for (test_args command =
             ARGS("verify", "census", "census --by package,generation", "threads", "memory",
                  "dominators", "leaks", "containers", "duplicates", "convert --to folded",
                  "census --by field", "report -o -", "redact -o -");
         *command; command++)
        agrees(*command, ARGS(dump), 0);
    agrees("retainers", ARGS(dump, "Needle"), 0);
}

/* The dump is large enough for its arrays to go to the disk under this limit. */
Test(parallel, indexing_in_memory_and_from_disk)
{
    const char *dump = test_path("own.hsd");
    test_run_ok(ARGS("cp", test_exhibit_accounts("40000"), dump), NULL);
    setenv("TMPDIR", TEST_BUILD_DIR, true);
    test_args limit = ARGS("--max-memory", "40M");
    test_args questions[] = {ARGS("leaks", dump, "--min", "1M"), ARGS("dominators", dump),
                             ARGS("duplicates", dump)};
    test_result without[sizeof questions / sizeof *questions];
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++) {
        without[i] = test_hsdump(questions[i]);
        test_hsdump_refuses(
            test_args_concat(test_args_concat(questions[i], limit), ARGS("--threads", "2")), 2,
            "`hsdump index`");
    }
    test_run_ok(test_args_concat(ARGS(tool(), "index", dump, "--threads", "2"), limit), NULL);
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++) {
        agrees_on("7", questions[i], without[i], 0);
        agrees_on("2", test_args_concat(questions[i], limit), without[i], 0);
    }
    test_hsdump_refuses(ARGS("dominators", dump, "--max-memory", "1M"), 2, "even from disk");
}

Test(parallel, keys_of_a_profiled_program)
{
    test_process *target = test_target_start(test_target_program("-O -prof"), "-hb");
    test_target_tell(target, "hold 100000");
    const char *dump = test_capture_pid(target, NULL).dump;
    for (test_args key = ARGS("cost-centre", "retainer", "biography"); *key; key++)
        agrees("census --by", ARGS(*key, dump), 0);
}

Test(parallel, a_damaged_chunk)
{
    size_t size;
    char *bytes = test_read_file(dump_of_several_chunks(), &size);
    bytes[size / 2] ^= 1;
    agrees("verify", ARGS(test_write_file(test_path("damaged.hsd"), bytes, size)), 1);
}

Test(parallel, copying_a_heap)
{
    test_process *target = test_target_start(test_target_program("-O"), "");
    test_target_tell(target, test_format("hold %d", MANY_MARKS));
    const test_args ways[] = {ARGS("--gc", "major", "--threads", "7"),
                              ARGS("--max-memory", "1M", "--spill-dir", TEST_BUILD_DIR)};
    for (size_t i = 0; i < sizeof ways / sizeof ways[0]; i++) {
        const char *dump = test_dump_path();
        test_run_ok(
            test_args_concat(ARGS(tool(), "capture", test_pid_text(target), "-o", dump), ways[i]),
            NULL);
        cr_assert_eq(test_target_marks(dump, "Held"), MANY_MARKS);
    }
}

Test(parallel, dumping_as_the_parent)
{
    test_process *run = test_start(
        ARGS(tool(), "run", "--dir", test_dir(), "--keep", "1", "--", test_target_program("-O")),
        NULL);
    test_await_out(run, "READY");
    for (int i = 0; i < 3; i++) {
        test_signal(run, SIGUSR2);
        test_await_err(run, "hsdump: wrote");
    }
    test_assert_status(test_finish(run), 0);
}
