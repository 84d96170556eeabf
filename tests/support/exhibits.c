#include "tests/support/exhibits.h"

#include "tests/support/support.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const char *dump_when_ready(test_process *program)
{
    test_await_out(program, "READY");
    const char *dump = test_signal_dump(program);
    test_kill(program);
    return dump;
}

const char *test_exhibit_accounts(const char *count)
{
    const char *exe = test_compile("Accounts", "-O -threaded -with-rtsopts=-T", TEST_LINKED);
    return dump_when_ready(test_start(ARGS(exe, count), &(test_options){.dir = test_dir()}));
}

const char *test_exhibit_graffiti(void)
{
    static const char room[] = "main:Main.RoomForANameThatNoHaskellCompilerWouldEverAcceptInSource";
    _Static_assert(sizeof TEST_GRAFFITI_NAME <= sizeof room, "the name must fit");
    size_t size;
    char *image = test_read_file(test_compile("Graffiti", "-O", TEST_LINKED), &size);
    char *name = memmem(image, size, room, sizeof room);
    cr_assert_not_null(name);
    memcpy(name, TEST_GRAFFITI_NAME, sizeof TEST_GRAFFITI_NAME);
    const char *exe = test_write_file(test_path("<i>\"\u7a0b\u5e8f"), image, size);
    cr_assert_eq(chmod(exe, S_IRWXU), 0);

    test_process *program =
        test_start(ARGS(exe, TEST_GRAFFITI_ARGUMENT), &(test_options){.dir = test_dir()});
    test_send(program, TEST_GRAFFITI_LABEL);
    const char *dump = test_path(TEST_GRAFFITI_FILE);
    cr_assert_eq(rename(dump_when_ready(program), dump), 0);
    return dump;
}

enum { LARGEST_REPORT_BYTES = 5000000 };

const char *test_report(test_args args)
{
    const char *page = test_path("report.html");
    test_hsdump_ok(test_args_concat(ARGS("report", "-o", page), args));
    cr_assert_lt(test_file_size(page), LARGEST_REPORT_BYTES);
    return page;
}

void test_report_check(const char *page, test_args checks)
{
    test_run_ok(
        test_args_concat(ARGS("node", TEST_SOURCE_DIR "/tests/web/check_report.js", page), checks),
        NULL);
}
