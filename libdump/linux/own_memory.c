#include "libdump/linux/own_memory.h"

#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static jmp_buf before_read; /* for _setjmp, which has that name in both glibc and musl */
static volatile sig_atomic_t is_reading;

static void on_fault(int number, siginfo_t *about, void *registers)
{
    (void)registers;
    if (about->si_code <= 0)
        return; /* another process sent it */
    if (is_reading && syscall(SYS_gettid) == getpid())
        _longjmp(before_read, 1);
    signal(number, SIG_DFL); /* for when the instruction runs again */
}

void hsd_catch_faults_of_reads(void)
{
    /* The jump restores no mask, so the handler must not block its signal. */
    const struct sigaction action = {.sa_sigaction = on_fault,
                                     .sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART};
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    sigaddset(&faults, SIGBUS);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    sigprocmask(SIG_UNBLOCK, &faults, NULL);
}

bool hsd_read_own_memory(uint64_t address, void *out, size_t size)
{
    if (_setjmp(before_read)) {
        is_reading = false;
        return false;
    }
    is_reading = true;
    atomic_signal_fence(memory_order_seq_cst);
    memcpy(out, (const void *)address, size);
    atomic_signal_fence(memory_order_seq_cst);
    is_reading = false;
    return true;
}
