/* The writer's reads of addresses that it has only guessed. */
#include "libdump/linux/own_memory.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Two pages, of which the file fills only the first. */
static char *map_short_file(size_t page)
{
    int fd = open(test_write_file(test_path("short"), "x", 1), O_RDONLY);
    char *start = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE, fd, 0);
    cr_assert_neq(start, MAP_FAILED);
    return start;
}

static void assert_only_first_page_reads(const char *start, size_t page)
{
    char bytes[2] = "";
    cr_assert_not(hsd_read_own_memory((uint64_t)start + page, bytes, 1));
    cr_assert_not(hsd_read_own_memory((uint64_t)start + page - 1, bytes, 2));
    cr_assert(hsd_read_own_memory((uint64_t)start, bytes, 1));
    cr_assert_eq(bytes[0], 'x');
}

Test(own_memory, a_read_that_faults_fails_and_the_next_works)
{
    const size_t page = (size_t)getpagesize();
    char *start = map_short_file(page);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL); /* as in the writer */
    hsd_catch_faults_of_reads();
    assert_only_first_page_reads(start, page);
    cr_assert_eq(mprotect(start + page, page, PROT_NONE), 0);
    assert_only_first_page_reads(start, page);
    cr_assert_eq(munmap(start + page, page), 0);
    assert_only_first_page_reads(start, page);
}

Test(own_memory, any_other_fault_kills_and_a_sent_signal_does_not)
{
    const size_t page = (size_t)getpagesize();
    const volatile char *start = map_short_file(page);
    int status;
    pid_t child = fork();
    if (child == 0) {
        char byte;
        alarm(TEST_PATIENCE_SECONDS);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        hsd_catch_faults_of_reads();
        kill(getpid(), SIGSEGV);
        _exit(hsd_read_own_memory((uint64_t)start + page, &byte, 1) ? 0 : start[page]);
    }
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS, "status %#x", status);
}
