#include "tests/support/planted.h"

#include "tests/support/support.h"

static test_process *start(test_way way, const char *name, const char *twin)
{
    const char *exe = test_compile("Leaks", way.ghc_flags, TEST_LINKED);
    test_args command =
        test_args_concat(ARGS(exe, name, twin, "+RTS"), test_split(way.rts_flags, " "));
    test_process *program = test_start(command, &(test_options){.dir = test_dir()});
    test_await_out(program, "READY");
    return program;
}

static test_way usual_way(void)
{
    return (test_way){"usual", test_ghc_at_least(9, 2) ? "-O -finfo-table-map" : "-O", ""};
}

test_process *test_planted_start(const char *name, const char *twin)
{
    return start(usual_way(), name, twin);
}

const char *test_planted_dump_in(test_way way, const char *name, const char *twin)
{
    test_process *program = start(way, name, twin);
    const char *dump = test_signal_dump(program);
    test_assert_status(test_finish(program), 0);
    return dump;
}

const char *test_planted_dump(const char *name, const char *twin)
{
    return test_planted_dump_in(usual_way(), name, twin);
}
