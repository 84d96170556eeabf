#include "tests/support/planted.h"

#include "tests/support/support.h"

test_process *test_planted_start(const char *name, const char *twin)
{
    const char *flags = test_ghc_at_least(9, 2) ? "-O -finfo-table-map" : "-O";
    const char *exe = test_compile("Leaks", flags, TEST_LINKED);
    test_process *program = test_start(ARGS(exe, name, twin), &(test_options){.dir = test_dir()});
    test_await_out(program, "READY");
    return program;
}

const char *test_planted_dump(const char *name, const char *twin)
{
    test_process *program = test_planted_start(name, twin);
    const char *dump = test_signal_dump(program);
    test_assert_status(test_finish(program), 0);
    return dump;
}
