/* `hsdump capture PID`: what it refuses, and that the program never suffers. */
#include "tests/support/doomed.h"
#include "tests/support/faults.h"
#include "tests/support/host.h"
#include "tests/support/outside.h"

#include <elf.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static test_process *start(const char *ghc_flags)
{
    return test_target_start(test_target_program(ghc_flags), "");
}

static void refuses(const char *pid, const char *cause)
{
    const char *dir = test_dir();
    test_hsdump_refuses(ARGS("capture", pid, "--dir", dir), 2, cause);
    cr_assert_eq(test_args_count(test_list(dir, "")), 0);
}

static void assert_has_held_marks(const char *dump)
{
    test_assert_verifies(dump);
    cr_assert_eq(test_target_marks(dump, "Held"), TEST_TARGET_HELD);
}

static uint64_t tracer_of(const test_process *process)
{
    char path[64], text[2048] = "";
    snprintf(path, sizeof path, "/proc/%d/status", (int)test_pid(process));
    FILE *status =
        fopen(path, "re"); /* polled too often for the helpers, which keep what they read */
    cr_assert(status && fread(text, 1, sizeof text - 1, status) > 0);
    fclose(status);
    return strtoull(strstr(text, "TracerPid:") + strlen("TracerPid:"), NULL, 10);
}

/* A runnable copy of a program in which `from` is overwritten by `to`, of the same length. */
static const char *patched_copy(const char *program, const void *from, const void *to, size_t size)
{
    size_t length;
    char *bytes = test_read_file(program, &length);
    for (char *at = bytes; size && (at = memmem(at, length - (size_t)(at - bytes), from, size));)
        at = (char *)memcpy(at, to, size) + size;
    const char *copy = test_write_file(test_format("%s/copy", test_dir()), bytes, length);
    cr_assert_eq(chmod(copy, S_IRWXU), 0);
    return copy;
}

Test(refusal, no_such_process)
{
    refuses("2147483647", "no such process"); /* above the highest PID that Linux allows */
    refuses("server", "is not a PID");
}

Test(refusal, not_a_ghc_program)
{
    test_process *cat = test_start(ARGS("cat"), NULL);
    cr_assert_str_eq(test_ask(cat, "running"), "running");
    refuses(test_pid_text(cat), "not a GHC program");
}

static void stop_at_exec(void)
{
    ptrace(PTRACE_TRACEME, 0, NULL, NULL);
}

Test(refusal, runtime_not_started)
{
    for (test_args flags = ARGS("-O", "-O -dynamic"); *flags; flags++) {
        const char *program = test_target_program(*flags);
        pid_t pid = fork();
        if (pid == 0) {
            stop_at_exec();
            execl(program, program, NULL);
            _exit(1);
        }
        int status;
        test_await(waitpid(pid, &status, WNOHANG) == pid);
        cr_assert(WIFSTOPPED(status));
        refuses(test_format("%d", (int)pid), "has not started yet");
        kill(pid, SIGKILL);
        test_await(waitpid(pid, &status, WNOHANG) == pid);
    }
}

Test(refusal, another_architecture)
{
    /* An i386 program that says nothing and sleeps: pause(2) in a loop. */
    enum { BASE = 0x8048000, PAGE = 4096 };
    struct {
        Elf32_Ehdr header;
        Elf32_Phdr segment;
        uint8_t code[9];
    } program = {{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
                  .e_type = ET_EXEC,
                  .e_machine = EM_386,
                  .e_version = EV_CURRENT,
                  .e_entry = BASE + sizeof(Elf32_Ehdr) + sizeof(Elf32_Phdr),
                  .e_phoff = sizeof(Elf32_Ehdr),
                  .e_ehsize = sizeof(Elf32_Ehdr),
                  .e_phentsize = sizeof(Elf32_Phdr),
                  .e_phnum = 1},
                 {PT_LOAD, 0, BASE, BASE, sizeof program, sizeof program, PF_R | PF_X, PAGE},
                 {0xb8, 29, 0, 0, 0, 0xcd, 0x80, 0xeb, 0xf7}};
    const char *path = test_write_file(test_path("i386"), &program, sizeof program);
    cr_assert_eq(chmod(path, S_IRWXU), 0);
    test_process *foreign = test_start(ARGS(path), NULL);
    test_await_sleep(test_pid(foreign));
    refuses(test_pid_text(foreign), "another CPU architecture (i386)");
}

Test(refusal, already_traced)
{
    test_process *target = start("-O");
    cr_assert_eq(ptrace(PTRACE_SEIZE, test_pid(target), NULL, NULL), 0);
    refuses(test_pid_text(target), test_format("already traced by process %d", (int)gettid()));
}

static void drop_ptrace_capability(void)
{
    prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE);
}

Test(refusal, no_permission)
{
    /* A program that its user may not read is closed to that user's tracers. For root, it is
     * enough that the tracer has fewer capabilities than the program. */
    const char *program = patched_copy(test_target_program("-O"), "", "", 0);
    cr_assert_eq(chmod(program, S_IXUSR), 0);
    test_process *target = test_target_start(program, "");
    test_result result =
        test_run(ARGS(test_hsdump_path, "capture", test_pid_text(target)),
                 &(test_options){.dir = test_dir(), .prepare = drop_ptrace_capability});
    test_assert_status(result, 2);
    for (test_args part = ARGS("no permission", "ptrace_scope", "CAP_SYS_PTRACE", "hsdump run");
         *part; part++)
        test_assert_contains(result.err, *part);
    test_target_finish(target);
}

Test(refusal, target_exits_meanwhile)
{
    const char *dir = test_dir();
    test_process *target = start("-O -threaded");
    test_target_tell(target, "spin 1");
    test_process *tool = test_start(
        ARGS(test_hsdump_path, "capture", test_pid_text(target), "--timeout", "200s", "--dir", dir),
        NULL);
    test_await(tracer_of(target) != 0);
    test_signal(target, SIGKILL);
    test_result result = test_finish(tool);
    test_assert_status(result, 2);
    test_assert_contains(result.err, "exited before it could be dumped");
    cr_assert_eq(test_args_count(test_list(dir, "")), 0);
}

Test(refusal, output_that_cannot_be_written)
{
    const char *dir = test_dir();
    test_process *target = start("-O");
    test_hsdump_refuses(ARGS("capture", test_pid_text(target), "-o", test_path("missing/a.hsd")), 2,
                        "No such file or directory");
    test_hsdump_refuses(ARGS("capture", test_pid_text(target), "-o", "/dev/full"), 2, "No space");
    test_result result = test_run(ARGS(test_hsdump_path, "capture", test_pid_text(target)),
                                  &(test_options){.dir = dir, .prepare = test_limit_file_size});
    test_assert_status(result, 2);
    test_assert_contains(result.err, "too large");
    cr_assert_eq(test_args_count(test_list(dir, "")), 0);
    test_target_finish(target);
}

Test(output, is_numbered_and_private_or_streamed)
{
    const char *dir = test_dir();
    test_process *target = start("-O");
    for (int number = 1; number <= 2; number++) {
        struct stat status;
        test_hsdump_ok(ARGS("capture", test_pid_text(target), "--dir", dir));
        const char *dump = test_format("%s/Target.%s.%03d.hsd", dir, test_pid_text(target), number);
        cr_assert(stat(dump, &status) == 0 && (status.st_mode & ALLPERMS) == (S_IRUSR | S_IWUSR));
    }
    test_result piped = test_hsdump(ARGS("capture", test_pid_text(target), "-o", "-"));
    test_assert_status(piped, 0);
    assert_has_held_marks(test_write_file(test_dump_path(), piped.out, piped.out_size));
    test_target_finish(target);
}

static void stays_stopped(const char *ghc_flags)
{
    test_process *target = start(ghc_flags);
    test_await_sleep(test_pid(target));
    test_signal(target, SIGSTOP);
    test_await(test_process_state(test_pid(target)) == 'T');
    assert_has_held_marks(test_capture_pid(target, ARGS("--gc", "major")).dump);
    test_pause_ms(50);
    test_await(test_process_state(test_pid(target)) == 'T');
    test_signal(target, SIGCONT);
    test_target_finish(target);
}
TEST_BOTH_RUNTIMES(process, stays_stopped)

static void gc_major_says_that_it_cannot_wake(const char *ghc_flags)
{
    test_process *target = start(ghc_flags);
    test_await_sleep(test_pid(target));
    test_capture capture = test_capture_pid(target, ARGS("--gc", "major"));
    cr_assert_str_eq(capture.consistency, "idle");
    test_assert_contains(capture.err, "cannot wake an idle program");
    assert_has_held_marks(capture.dump);
    test_target_finish(target);
}
TEST_BOTH_RUNTIMES(process, gc_major_says_that_it_cannot_wake)

Test(process, whose_binary_was_replaced)
{
    const char *program = patched_copy(test_target_program("-O"), "", "", 0);
    test_process *target = test_target_start(program, "");
    cr_assert_eq(unlink(program), 0);
    test_write_file(program, "another build", strlen("another build"));
    assert_has_held_marks(test_capture_pid(target, NULL).dump);
    test_target_finish(target);
}

/* Runs a shell script with mounts of its own. */
static test_args with_own_mounts(const char *script, test_args operands)
{
    test_args unshare = geteuid() ? ARGS("unshare", "-mr") : ARGS("unshare", "-m");
    return test_args_concat(test_args_concat(unshare, ARGS("sh", "-ec", script, "sh")), operands);
}

Test(process, in_a_container)
{
    /* The program is process 1, and its path means nothing outside. */
    const char *script = "mount -t tmpfs none \"$2\"; cp \"$1\" \"$2/inside\";"
                         "exec unshare --pid --fork --kill-child \"$2/inside\"";
    test_process *container =
        test_start(with_own_mounts(script, ARGS(test_target_program("-O"), test_dir())), NULL);
    cr_assert_str_eq(test_await_out(container, "READY"), "READY pid=1");
    assert_has_held_marks(test_capture_with(test_children(test_pid(container))).dump);
    test_target_finish(container);
}

enum { LARGE_MARKS = 1000000 };

Test(memory, a_heap_that_does_not_fit_is_spilled)
{
    test_process *target = start("-O");
    test_target_tell(target, test_format("hold %d", LARGE_MARKS));
    cr_assert(json_is_false(json_object_get(test_capture_pid(target, NULL).report, "spilled")));
    test_capture asked =
        test_capture_pid(target, ARGS("--max-memory", "1M", "--spill-dir", TEST_BUILD_DIR));
    test_assert_contains(asked.err, "spilled to a file");
    cr_assert_eq(test_target_marks(asked.dump, "Held"), LARGE_MARKS);
    test_hsdump_refuses(ARGS("capture", test_pid_text(target), "-o", test_dump_path(),
                             "--max-memory", "1M", "--spill-dir", "/dev/shm"),
                        2, "on a disk");
    cr_assert_str_eq(test_ask(target, "sum"), "501000500000");
}

static test_process *start_in_mock_cgroup(void)
{
    const char *script = "mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/memory;"
                         "exec \"$1\"";
    test_process *target =
        test_start(with_own_mounts(script, ARGS(test_target_program("-O"))), NULL);
    test_await_out(target, "READY");
    return target;
}

/* The tool joins the program's namespaces: from a user namespace of its own it could not trace. */
static test_result capture_in_mock_cgroup(const test_process *target, const char *limit,
                                          const char *dump)
{
    const char *pid = test_pid_text(target);
    const char *script = "cd /sys/fs/cgroup;"
                         "echo $1 | tee memory.max >memory/memory.limit_in_bytes;"
                         "echo 0 | tee memory.current >memory/memory.usage_in_bytes;"
                         "shift; exec \"$@\"";
    test_args join = geteuid() ? ARGS("nsenter", "-t", pid, "-m", "-U", "--preserve-credentials")
                               : ARGS("nsenter", "-t", pid, "-m");
    return test_run(
        test_args_concat(join, ARGS("sh", "-ec", script, "sh", limit, test_hsdump_path, "capture",
                                    pid, "-o", dump, "--spill-dir", TEST_BUILD_DIR)),
        NULL);
}

Test(memory, a_cgroups_limit_causes_a_spill_and_then_a_refusal)
{
    const char *dump = test_dump_path();
    test_process *target = start_in_mock_cgroup();
    test_result result = capture_in_mock_cgroup(target, "1000000", dump);
    test_assert_status(result, 2);
    test_assert_contains(result.err, "memory was running out");
    cr_assert_not(test_exists(dump));
    result = capture_in_mock_cgroup(target, "60000000", dump);
    test_assert_status(result, 0);
    test_assert_contains(result.err, "spilled to a file");
    assert_has_held_marks(dump);
    test_target_finish(target);
}

/* After a copying collection, the old space is free and still resident. */
Test(memory, free_megablocks_count_as_room_for_the_next_collection)
{
    enum { SPARE_BYTES = 64 << 20 };
    test_process *target = start_in_mock_cgroup();
    test_target_tell(target, test_format("hold %d", LARGE_MARKS));
    test_capture_pid(target, ARGS("--gc", "major"));
    json_t *account = test_hsdump_json(ARGS("memory", test_capture_pid(target, NULL).dump));
    json_t *by_use = json_object_get(account, "megablocks");
    json_int_t copied = 0;
    for (size_t i = 1; i < json_array_size(by_use); i++) /* the first are the empty ones */
        copied += json_integer_value(json_array_get(by_use, i)) << 20;
    cr_assert_gt(copied, LARGE_MARKS * 16);
    /* Twice the copy would need 20 tenths, and three quarters of the room are never exceeded. */
    for (int tenths = 13; tenths <= 18; tenths += 5) {
        const char *limit = test_format("%lld", SPARE_BYTES + copied * tenths / 10);
        test_result result = capture_in_mock_cgroup(target, limit, test_dump_path());
        test_assert_status(result, 0);
        cr_expect_eq(strstr(result.err, "spilled to a file") != NULL, tenths == 13, "at %d",
                     tenths);
    }
    cr_assert_str_eq(test_ask(target, "sum"), "501000500000");
}

/* The program, claiming to come from a GHC that does not exist. */
static const char *with_version(const char *major_and_dot)
{
    const char *real = test_ghc_version();
    char *claimed = test_format("%s%s", major_and_dot, real + strlen(major_and_dot));
    return patched_copy(test_target_program("-O"), real, claimed, strlen(real) + 1);
}

Test(other_ghc, is_accepted_if_the_heap_decodes)
{
    const char *real = test_ghc_version();
    char *claimed = test_format("%s", real);
    claimed[strlen(claimed) - 1] = '0';
    test_process *target = test_target_start(
        patched_copy(test_target_program("-O"), real, claimed, strlen(real) + 1), "");
    test_capture capture = test_capture_pid(target, NULL);
    test_assert_contains(capture.err, test_format("GHC %s is not one that", claimed));
    assert_has_held_marks(capture.dump);

    /* Now its objects have a type that no known GHC has. */
    test_target_tell(target, "foreign");
    refuses(test_pid_text(target), "$(hsdump ghc-flags)");
}

Test(other_ghc, is_refused_if_newer_than_any_known)
{
    refuses(test_pid_text(test_target_start(with_version("10."), "")), "use a newer hsdump");
}

Test(other_ghc, that_is_newer_than_any_known_is_named_with_each_answer_if_linked)
{
    const char format[] = "%d.%d.%d", claimed[sizeof format] = "9.16.1";
    const char *program = test_compile("Target", "-O", TEST_LINKED);
    test_process *target =
        test_target_start(patched_copy(program, format, claimed, sizeof format), "");
    test_result result = test_hsdump(ARGS("census", test_signal_dump(target)));
    test_assert_status(result, 0);
    test_assert_contains(result.err, "GHC 9.16 is newer than this hsdump");
}

Test(other_ghc, is_refused_if_older_than_9)
{
    refuses(test_pid_text(test_target_start(with_version("8."), "")), "GHC 9.0 or later");
}

static uint64_t answer(test_process *target, const char *question)
{
    return test_number_after(test_ask(target, question), "");
}

/* The program signals itself without a break and waits for each signal, so a lost one would stop
 * its count of rounds for good. */
static void survives_kills_of_hsdump(const char *ghc_flags)
{
    enum { ATTACHED_MICROSECONDS = 3000 };
    const char *dir = test_dir();
    uint64_t kills = test_count_from_env("HSDUMP_TEST_KILLS", 200) / 2, while_traced = 0;
    unsigned seed = 1;
    test_process *target = start(ghc_flags);
    test_target_tell(target, "busy");
    test_target_tell(target, "ping-pong");
    double started = test_now();
    test_capture_pid(target, NULL);
    unsigned whole_microseconds = (unsigned)((test_now() - started) * 1e6);
    for (uint64_t done = 0; done < kills;) {
        test_process *tool = test_start(
            test_args_concat(ARGS(test_hsdump_path, "capture", test_pid_text(target), "--dir", dir),
                             done % 4 == 1 ? ARGS("--gc", "major") : NULL),
            NULL);
        /* Three in four are aimed at the short time for which it is attached. */
        bool aimed = done % 4 != 0;
        for (double end = test_now() + TEST_PATIENCE_SECONDS;
             aimed && !tracer_of(target) && test_is_running(tool); usleep(50))
            cr_assert(test_now() < end, "the capture neither attaches nor ends");
        usleep((unsigned)rand_r(&seed) % (aimed ? ATTACHED_MICROSECONDS : whole_microseconds));
        bool traced = tracer_of(target) != 0;
        if (test_kill(tool).status != TEST_KILLED_BY + SIGKILL)
            continue;
        while_traced += traced;
        done++;
    }
    cr_log_info("%" PRIu64 " of %" PRIu64 " kills came while attached", while_traced, kills);
    cr_assert_gt(while_traced, 0);
    uint64_t rounds = answer(target, "rounds");
    test_await(answer(target, "rounds") > rounds);
    cr_assert_eq(test_args_count(test_list(dir, ".partial")), 0);
    test_target_finish(target);
}
TEST_BOTH_RUNTIMES(process, survives_kills_of_hsdump)

/* The runtime would take minutes to collect them, so the nursery holds them all. */
Test(process, a_chain_of_weak_pointers_takes_no_quadratic_time)
{
    test_doom doom = {TEST_ALONE, "-O", .env = ARGS("GHCRTS=-A256m")};
    const char *dump = test_capture_pid(test_doomed_await(doom, "weaks 200000"), NULL).dump;
    cr_assert_geq(test_band_number(test_hsdump_json(ARGS("census", dump)), "WEAK", "objects"),
                  200000);
}
