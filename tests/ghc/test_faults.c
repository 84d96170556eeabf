/* When a dump goes wrong, the program carries on, the cause is printed, and no file is left. */
#include "tests/support/faults.h"
#include "tests/support/host.h"
#include "tests/support/support.h"
#include "tests/support/usage.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STORM_DUMPS = 10, IDLE_DUMPS = 10, HOST_EXIT_CODE = 42 };
enum { MALLOC_SLACK_BYTES = 64 << 10 }; /* for the runtime's spare workers */

static void assert_no_dump(test_process *host, const char *cause)
{
    const char *verdict = test_await_verdict(host);
    test_assert_contains(verdict, "hsdump: no dump: ");
    test_assert_contains(verdict, cause);
    cr_assert_null(*test_list(test_process_dir(host), ""));
}

/* Twice, since a failure must not leave the writer deaf. */
static void fails_twice(test_host_options options, const char *cause)
{
    test_process *host = test_host_start(options);
    for (int i = 0; i < 2; i++) {
        test_signal(host, SIGUSR2);
        assert_no_dump(host, cause);
    }
    cr_assert_eq(test_occurrences(test_host_finish_unharmed(host).err, "\n"), 2);
}

static void a_full_disk(const char *ghc_flags)
{
    fails_twice((test_host_options){.ghc_flags = ghc_flags, .prepare = test_fill_the_disk},
                "No space left");
}
TEST_BOTH_RUNTIMES(faults, a_full_disk)

static void a_disk_that_is_full_at_the_flush(const char *ghc_flags)
{
    fails_twice((test_host_options){.ghc_flags = ghc_flags, .prepare = test_fail_the_flush},
                "No space left");
}
TEST_BOTH_RUNTIMES(faults, a_disk_that_is_full_at_the_flush)

static void a_file_size_limit(const char *ghc_flags)
{
    fails_twice((test_host_options){.ghc_flags = ghc_flags, .prepare = test_limit_file_size},
                "too large");
}
TEST_BOTH_RUNTIMES(faults, a_file_size_limit)

static void a_failed_fork(const char *ghc_flags)
{
    fails_twice((test_host_options){.ghc_flags = ghc_flags, .prepare = test_forbid_new_processes},
                "temporarily unavailable");
}
TEST_BOTH_RUNTIMES(faults, a_failed_fork)

static void a_missing_or_unwritable_folder(const char *ghc_flags)
{
    const char *dir = test_path("dumps");
    test_host_options options = {.ghc_flags = ghc_flags,
                                 .env = ARGS(test_format("HSDUMP_DIR=%s", dir)),
                                 .prepare = test_obey_permissions};
    fails_twice(options, "No such file or directory");
    cr_assert_eq(mkdir(dir, S_IRUSR | S_IXUSR), 0);
    fails_twice(options, "Permission denied");
}
TEST_BOTH_RUNTIMES(faults, a_missing_or_unwritable_folder)

static void the_writer_is_killed(const char *ghc_flags)
{
    test_process *host =
        test_host_start((test_host_options){.ghc_flags = ghc_flags, .large = true});
    kill(test_host_catch_writer(host), SIGKILL);
    assert_no_dump(host, "killed");
    test_assert_verifies(test_signal_dump(host));
    test_host_finish_unharmed(host);
}
TEST_BOTH_RUNTIMES(faults, the_writer_is_killed)

static void the_writer_is_killed_while_its_file_has_a_hidden_name(const char *ghc_flags)
{
    test_process *host = test_host_start(
        (test_host_options){.ghc_flags = ghc_flags, .prepare = test_hold_at_the_flush_on_nfs});
    test_signal(host, SIGUSR2);
    test_await(*test_list(test_process_dir(host), ".partial"));
    pid_t writer = (pid_t)test_number_after(*test_children(test_pid(host)), "");
    cr_assert_null(*test_list(test_process_dir(host), ".hsd"));
    kill(writer, SIGKILL);
    assert_no_dump(host, "killed");
    test_host_finish_unharmed(host);
}
TEST_BOTH_RUNTIMES(faults, the_writer_is_killed_while_its_file_has_a_hidden_name)

/* The copy inherits the state of a dump in hand, which must neither deafen it nor be its own. */
static void the_program_forks_during_a_dump(const char *ghc_flags)
{
    test_process *host =
        test_host_start((test_host_options){.ghc_flags = ghc_flags, .large = true});
    pid_t writer = test_host_catch_writer(host);
    pid_t copy = (pid_t)test_number_after(test_ask(host, "daemon"), "daemon=");
    cr_assert_eq(kill(copy, SIGUSR2), 0);
    const char *of_copy = test_await_dump(host), *reaped = test_ask(host, "exit");
    kill(writer, SIGCONT);
    const char *of_host = test_await_dump(host);
    cr_assert_str_eq(reaped, "Exited (ExitFailure 42)");
    test_assert_contains(of_copy, test_format("/Host.%d.", copy));
    test_assert_contains(of_host, test_format("/Host.%d.", test_pid(host)));
    test_assert_verifies(of_copy);
    test_assert_verifies(of_host);
    test_assert_status(test_finish(host), 0);
}
TEST_BOTH_RUNTIMES(faults, the_program_forks_during_a_dump)

static void the_program_exits_during_a_dump(const char *ghc_flags)
{
    test_process *host =
        test_host_start((test_host_options){.ghc_flags = ghc_flags, .large = true});
    pid_t writer = test_host_catch_writer(host);
    test_send(host, "exit");
    test_await(!test_is_running(host));
    kill(writer, SIGCONT);
    test_assert_verifies(test_await_dump(host));
    test_assert_status(test_finish(host), HOST_EXIT_CODE);
}
TEST_BOTH_RUNTIMES(faults, the_program_exits_during_a_dump)

/* The storm goes on through the RTS's shutdown. */
static void a_storm_of_signals(const char *ghc_flags)
{
    test_process *host = test_host_start((test_host_options){.ghc_flags = ghc_flags});
    const char *dir = test_process_dir(host);
    test_ask(host, "busy");
    double end = test_now() + TEST_PATIENCE_SECONDS;
    for (bool leaving = false; test_is_running(host); usleep(50)) {
        cr_assert(test_now() < end, "the program hangs: %s", test_err_so_far(host));
        kill(test_pid(host), SIGUSR2);
        if (!leaving && test_args_count(test_list(dir, ".hsd")) >= STORM_DUMPS) {
            test_send(host, "exit");
            leaving = true;
        }
    }
    test_result result = test_finish(host);
    test_assert_status(result, HOST_EXIT_CODE);
    test_args dumps = test_list(dir, "");
    cr_assert_eq(test_occurrences(result.err, "hsdump: wrote "), test_args_count(dumps), "%s",
                 result.err);
    for (; *dumps; dumps++)
        test_assert_verifies(*dumps);
}
TEST_BOTH_RUNTIMES(faults, a_storm_of_signals)

static void the_program_takes_the_signal_for_itself(const char *ghc_flags)
{
    test_process *host = test_host_start((test_host_options){.ghc_flags = ghc_flags});
    test_ask(host, "handler");
    test_signal(host, SIGUSR2);
    cr_assert_str_eq(test_await_out(host, ""), "own handler");
    test_assert_contains(test_await_err(host, "hsdump: "), "HSDUMP_SIGNAL");
    test_host_finish_unharmed(host);
}
TEST_BOTH_RUNTIMES(faults, the_program_takes_the_signal_for_itself)

static void no_safe_point_comes_for_a_while(const char *ghc_flags)
{
    test_process *host = test_host_start((test_host_options){.ghc_flags = ghc_flags});
    test_ask(host, "block");
    test_signal(host, SIGUSR2);
    test_assert_contains(test_await_err(host, "hsdump: "), "no dump yet");
    cr_assert_str_eq(test_ask(host, ""), "1", "the foreign call was interrupted");
    test_assert_verifies(test_await_dump(host));
    test_host_finish_unharmed(host);
}
TEST_BOTH_RUNTIMES(faults, no_safe_point_comes_for_a_while)

/* An idle program has to be asked to collect, which a busy one's soak seldom gets to. */
static void an_idle_program_is_left_as_it_was(const char *ghc_flags)
{
    test_process *host = test_host_start((test_host_options){.ghc_flags = ghc_flags});
    for (int i = 0; i < 2; i++)
        test_signal_dump(host);
    test_usage before = test_usage_of(host);
    uint64_t first_malloc = test_malloc_bytes(host);
    for (uint64_t left = test_count_from_env("HSDUMP_TEST_DUMPS", IDLE_DUMPS); left > 0; left--)
        unlink(test_signal_dump(host));
    test_assert_no_leak(host, before);
    uint64_t last_malloc = test_malloc_bytes(host);
    cr_log_info("malloc %" PRIu64 " to %" PRIu64 " bytes", first_malloc, last_malloc);
    cr_assert_leq(last_malloc, first_malloc + MALLOC_SLACK_BYTES);
    test_host_finish_unharmed(host);
}
TEST_BOTH_RUNTIMES(faults, an_idle_program_is_left_as_it_was)

static void a_file_is_mapped_past_its_end(const char *ghc_flags)
{
    test_process *host = test_host_start((test_host_options){.ghc_flags = ghc_flags});
    cr_assert_str_eq(test_ask(host, "overmap"), "x");
    test_assert_verifies(test_signal_dump(host));
    test_host_finish_unharmed(host);
}
TEST_BOTH_RUNTIMES(faults, a_file_is_mapped_past_its_end)

static void break_stderr(void)
{
    int ends[2];
    if (pipe(ends) != 0)
        _exit(1);
    close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
    signal(SIGPIPE, SIG_DFL);
}

static void a_stderr_that_takes_nothing(const char *ghc_flags)
{
    void (*const faults[])(void) = {test_fill_stderr, break_stderr};
    for (size_t i = 0; i < 2; i++) {
        /* The wrong value is reported before the runtime has started. */
        test_process *host = test_host_start((test_host_options){
            .ghc_flags = ghc_flags, .env = ARGS("HSDUMP_GC=neither"), .prepare = faults[i]});
        for (size_t dumps = 1; dumps <= 3; dumps++) {
            test_signal(host, SIGUSR2);
            test_await(test_args_count(test_list(test_process_dir(host), ".hsd")) == dumps);
        }
        test_await(!*test_children(test_pid(host)));
        test_host_finish_unharmed(host);
    }
}
TEST_BOTH_RUNTIMES(faults, a_stderr_that_takes_nothing)
