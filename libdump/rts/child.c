#include "libdump/rts/child.h"

#include "format/base/fail.h"
#include "format/base/outfile.h"
#include "libdump/linux/procfs.h"
#include "libdump/rts/message.h"
#include "libdump/rts/self.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Low, but not so low that a busy program starves it while their shared pages drift apart. */
    NICENESS = 10,
    RELEASE_WAIT_NS = 200 * 1000 * 1000,
    MOST_NAMES_TRIED = 100000,
    /* The longer it has worked, the less often the program looks whether it has ended. */
    SHORTEST_AWAIT_STEP_NS = HSD_NS_PER_MS,
    LONGEST_AWAIT_STEP_NS = 100 * HSD_NS_PER_MS,
    AWAIT_STEP_SHARE = 64,
    /* It is stuck if it gets no processor time for so long. The last flush takes none. */
    STALL_SECONDS = 10,
    FLUSH_STALL_SECONDS = 60,
};

/* Lives in memory that both processes share. */
struct hsd_child {
    pid_t pid, parent;
    sem_t released; /* posted when the child has closed the program's descriptors */
    atomic_bool finishing, finished, abandoned, announced;
    unsigned number;
    hsd_trigger trigger;
    bool is_unsafe, pauses;
    uint64_t start_ns, pause_ns;
    hsd_write_result result;
    hsd_error failure;
    char first_path[PATH_MAX], path[PATH_MAX];
};

static const char remedy[] =
    "; HSDUMP_PAUSE=auto keeps the program paused while it is written, which needs no copy";

static void close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0u, 0) == 0)
        return;
#endif
    /* FDSize is the size of the descriptor table, which is far below the limit. */
    close(first); /* reading the file needs a free descriptor */
    uint64_t size = hsd_proc_status_number(0, "FDSize:");
    long end = size != HSD_UNKNOWN ? (long)size : sysconf(_SC_OPEN_MAX);
    for (int fd = first; fd < end; fd++)
        close(fd);
}

/* Keeps only stderr, for the case that the program exits first; and not even that if a socket. */
static bool release_descriptors(hsd_child *child)
{
    struct stat about;
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    bool keeps_stderr = fstat(STDERR_FILENO, &about) == 0 && !S_ISSOCK(about.st_mode);
    if (!keeps_stderr)
        close(STDERR_FILENO);
    close_from(STDERR_FILENO + 1);
    sem_post(&child->released);
    /* The dump must not land on a descriptor that messages go to. */
    for (int fd = 0; fd >= 0 && fd < STDERR_FILENO;)
        fd = open("/dev/null", O_RDWR);
    return keeps_stderr;
}

static void become_expendable(const hsd_child_task *task)
{
    static const char first_victim[] = "1000";
    int fd = open("/proc/self/oom_score_adj", O_WRONLY);
    if (fd >= 0) {
        hsd_write_all(fd, first_victim, strlen(first_victim));
        close(fd);
    }
    if (!task->pauses && getpriority(PRIO_PROCESS, 0) < NICENESS)
        setpriority(PRIO_PROCESS, 0, NICENESS);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    prctl(PR_SET_NAME, "hsdump-writer");
    /* A unit that stops sends this to all its processes, and gives them time to finish. */
    if (task->settings->in_unit)
        return;
    /* The program's handlers must never run here. Other signals stay blocked, but for the faults
     * that own_memory.c catches. */
    sigset_t terminate;
    sigemptyset(&terminate);
    sigaddset(&terminate, SIGTERM);
    signal(SIGTERM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &terminate, NULL);
}

static const char *separator_after(const char *directory)
{
    size_t length = strlen(directory);
    return length && directory[length - 1] != '/' ? "/" : "";
}

static hsd_status choose_path(hsd_child *child, const hsd_child_task *task)
{
    const char *directory = task->settings->directory;
    if (task->path) {
        snprintf(child->path, sizeof child->path, "%s", task->path);
        return HSD_OK;
    }
    char working[PATH_MAX] = "";
    /* glibc's getcwd may call malloc. Without a working directory the path stays relative. */
    if (directory[0] != '/' &&
        (syscall(SYS_getcwd, working, sizeof working) < 0 || working[0] != '/'))
        working[0] = '\0';
    if (snprintf(child->path, sizeof child->path, "%s%s%s%s%s.%d.%03u.hsd", working,
                 separator_after(working), directory, separator_after(directory),
                 program_invocation_short_name, (int)child->parent, child->number) >= PATH_MAX)
        return hsd_fail(&child->failure, HSD_E_IO, "the path in HSDUMP_DIR is too long");
    return HSD_OK;
}

static hsd_status publish(hsd_child *child, hsd_outfile *file, const hsd_child_task *task)
{
    child->finishing = true;
    for (int tries = 0; hsd_outfile_publish(file, child->path, false, &child->failure) != HSD_OK;) {
        if (errno != EEXIST || task->path || ++tries == MOST_NAMES_TRIED)
            return HSD_E_IO;
        child->number++;
        HSD_TRY(choose_path(child, task));
    }
    child->number += !task->path;
    return child->failure.status = HSD_OK;
}

static hsd_status write_file(hsd_child *child, const hsd_child_task *task)
{
    HSD_SCOPED(hsd_outfile_close) hsd_outfile file = {.fd = -1};
    HSD_TRY(choose_path(child, task));
    memcpy(child->first_path, child->path, sizeof child->path);
    HSD_TRY(hsd_outfile_open(&file, child->path, S_IRUSR | S_IWUSR, &child->failure));
    fchmod(file.fd, S_IRUSR | S_IWUSR); /* whatever the umask */
    hsd_status status = hsd_write_self(task, file.fd, &child->failure, &child->result);
    if (status == HSD_E_NOMEM && !task->pauses) {
        hsd_error cause = child->failure;
        hsd_error_set(&child->failure, status, "%.200s%s", cause.text, remedy);
    }
    if (status != HSD_OK) {
        hsd_error_prefix(&child->failure, "%s", child->path);
        return status;
    }
    HSD_TRY(publish(child, &file, task));
    /* Here as well as in the program, which may have exited by now. */
    if (task->kept)
        hsd_kept_dumps_add(task->kept, child->path, false);
    return HSD_OK;
}

static _Noreturn void run_child(hsd_child *child, hsd_child_task task)
{
    uint64_t paused_since_ns = child->start_ns - task.pause_ns;
    task.parent = child->parent;
    task.taken_ns = hsd_wall_clock_ns();
    task.paused_since_ns = task.pauses ? paused_since_ns : 0;
    bool has_stderr = release_descriptors(child);
    child->pause_ns = task.pause_ns = hsd_steady_clock_ns() - paused_since_ns;
    become_expendable(&task);
    hsd_say_without_threads();
    hsd_status status = write_file(child, &task);
    if (task.pauses)
        child->pause_ns = hsd_steady_clock_ns() - paused_since_ns;
    child->finished = true;
    /* A program that was refused memory cannot start the thread that would print. */
    if (has_stderr && (child->abandoned || task.is_unsafe || getppid() != child->parent))
        hsd_child_announce(child);
    _exit(status != HSD_OK);
}

/* Until then, a socket or lock that the program closed would stay open. */
static void await_release(hsd_child *child)
{
    struct timespec deadline = hsd_timespec(hsd_wall_clock_ns() + RELEASE_WAIT_NS);
    sem_timedwait(&child->released, &deadline);
}

hsd_child *hsd_child_start(const hsd_child_task *task, hsd_error *err)
{
    uint64_t start_ns = hsd_steady_clock_ns();
    hsd_child *child =
        mmap(NULL, sizeof *child, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (child == MAP_FAILED) {
        hsd_error_set_errno(err, "cannot fork the writer");
        return NULL;
    }
    child->parent = getpid();
    child->number = task->number;
    child->trigger = task->trigger;
    child->is_unsafe = task->is_unsafe;
    child->pauses = task->pauses;
    child->start_ns = start_ns;
    sem_init(&child->released, 1, 0);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    long pid = syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (pid == 0)
        run_child(child, *task);
    if (pid < 0) {
        hsd_error_set_errno(err, "cannot fork the writer");
        hsd_child_free(child);
        child = NULL;
    } else {
        child->pid = (pid_t)pid;
        await_release(child);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return child;
}

void hsd_child_free(hsd_child *child)
{
    if (child)
        munmap(child, sizeof *child);
}

bool hsd_child_is_finishing(const hsd_child *child)
{
    return child->finishing;
}

bool hsd_child_await(const hsd_child *child)
{
    clockid_t processor_time;
    bool has_clock = clock_getcpuclockid(child->pid, &processor_time) == 0;
    for (uint64_t used_ns = 0, worked_at_ns = hsd_steady_clock_ns();;) {
        siginfo_t report = {0};
        /* This fails once the watcher has reaped it. */
        if (waitid(P_PID, (id_t)child->pid, &report, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 ||
            report.si_pid)
            return true;
        uint64_t now_ns = hsd_steady_clock_ns(), before_ns = used_ns;
        used_ns = has_clock ? hsd_clock_ns(processor_time) : 0;
        if (used_ns != before_ns)
            worked_at_ns = now_ns;
        if ((now_ns - worked_at_ns) / HSD_NS_PER_SECOND >=
            (child->finishing || !has_clock ? FLUSH_STALL_SECONDS : STALL_SECONDS))
            return false;
        uint64_t step_ns = SHORTEST_AWAIT_STEP_NS + (now_ns - child->start_ns) / AWAIT_STEP_SHARE;
        struct timespec step =
            hsd_timespec(step_ns < LONGEST_AWAIT_STEP_NS ? step_ns : LONGEST_AWAIT_STEP_NS);
        nanosleep(&step, NULL);
    }
}

void hsd_child_reap(hsd_child *child)
{
    char partial[PATH_MAX];
    int status = 0;
    while (waitpid(child->pid, &status, __WALL) < 0 && errno == EINTR)
        continue;
    if (child->finished)
        return;
    if (child->first_path[0] && hsd_outfile_partial_path(child->first_path, child->pid, partial))
        unlink(partial);
    int cause = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    hsd_error_set(&child->failure, HSD_E_IO, "the writer was killed by signal %d%s%s", cause,
                  cause == SIGKILL ? ", perhaps for want of memory" : "",
                  cause == SIGKILL && !child->pauses ? remedy : "");
}

hsd_child_outcome hsd_child_outcome_of(const hsd_child *child)
{
    return (hsd_child_outcome){
        .path = child->path,
        .live_bytes = child->failure.status == HSD_OK ? child->result.live_bytes : 0,
        .duration_ns = hsd_steady_clock_ns() - child->start_ns,
        .next_number = child->number,
    };
}

void hsd_child_announce(hsd_child *child)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    if (atomic_exchange(&child->announced, true))
        return;
    if (child->failure.status != HSD_OK) {
        hsd_say("no dump: %s", child->failure.text);
        return;
    }
    /* Integers only: the program may have set a locale with a decimal comma. */
    unsigned long long tenths = child->result.file_bytes / 100,
                       pause_tenths = child->pause_ns / 100000;
    size_t unit = 0;
    for (; tenths >= 10000 && unit + 1 < HSD_LENGTH(units); unit++)
        tenths /= 1000;
    char losses[64] = "";
    if (child->result.undecodable_pointers)
        snprintf(losses, sizeof losses, "; %llu pointers did not decode",
                 (unsigned long long)child->result.undecodable_pointers);
    bool is_unasked = hsd_trigger_is_unasked(child->trigger);
    hsd_say("wrote %s (%llu.%llu %s, %spaused %llu.%llu ms%s%s)%s", child->path, tenths / 10,
            tenths % 10, units[unit], child->is_unsafe ? "unsafe, " : "", pause_tenths / 10,
            pause_tenths % 10, is_unasked ? ", trigger " : "",
            is_unasked ? hsd_trigger_name(child->trigger) : "", losses);
}

hsd_error hsd_child_take_failure(hsd_child *child)
{
    child->announced = true;
    return child->failure;
}

void hsd_child_abandon(hsd_child *child)
{
    child->abandoned = true;
    if (child->finished)
        hsd_child_announce(child);
}
