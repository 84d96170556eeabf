/* When a dump goes wrong, the program carries on, the cause is printed, and no file is left. */
#include "format/buffer.h"
#include "tests/support/host.h"
#include "tests/support/support.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ROOM_BYTES = 1024, STORM_DUMPS = 10, HOST_EXIT_CODE = 42 };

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

/* Makes a system call of this process fail with `error`, unless comparing an argument with
 * `value` gives `spared`. Needs no privilege, unlike a small file system or a cgroup. */
static void break_call(unsigned call, unsigned argument, unsigned comparison, unsigned value,
                       bool spared, unsigned error)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                 offsetof(struct seccomp_data, args) + argument * sizeof(uint64_t)),
        BPF_JUMP(BPF_JMP | comparison | BPF_K, value, spared, !spared),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {HSD_LENGTH(code), code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        abort();
}

static void fill_the_disk(void)
{
    break_call(SYS_write, 2, BPF_JGT, ROOM_BYTES, false, ENOSPC);
}

static void a_full_disk(const char *ghc_flags)
{
    fails_twice((test_host_options){.ghc_flags = ghc_flags, .prepare = fill_the_disk},
                "No space left");
}
TEST_BOTH_RUNTIMES(faults, a_full_disk)

static void limit_file_size(void)
{
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ROOM_BYTES, ROOM_BYTES});
}

static void a_file_size_limit(const char *ghc_flags)
{
    fails_twice((test_host_options){.ghc_flags = ghc_flags, .prepare = limit_file_size},
                "too large");
}
TEST_BOTH_RUNTIMES(faults, a_file_size_limit)

static void forbid_new_processes(void)
{
    break_call(SYS_clone, 0, BPF_JSET, CLONE_THREAD, true, EAGAIN);
}

static void a_failed_fork(const char *ghc_flags)
{
    fails_twice((test_host_options){.ghc_flags = ghc_flags, .prepare = forbid_new_processes},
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
