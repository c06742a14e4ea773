#include "epik/unwind/sample_signal.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum { SAMPLE_SIGNAL = __SIGRTMIN };

/* Linux's clocks for the calling thread's CPU time, with and without that in the kernel. They grow by a whole tick for
 * the thread that the tick interrupts, so a thread that lives shorter than a tick has a fair chance of a sample. */
enum { THREAD_CPUCLOCK_PROF = -4, THREAD_CPUCLOCK_VIRT = -3 };

static signal_handler *_Atomic library_handler;
static void (*_Atomic sample_handler)(const ucontext_t *context);
static _Atomic uint64_t unblocked;
static volatile sig_atomic_t probe_hits;

struct kernel_action signal_action(int signal, const struct kernel_action *action)
{
    struct kernel_action earlier = {0};
    syscall(SYS_rt_sigaction, signal, action, &earlier, sizeof earlier.mask);
    return earlier;
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    if (info->si_code != SI_TIMER && library_handler) {
        /* A cancellation does not come back, and the thread's clean-up must run with its own mask. */
        KEEP_ERRNO;
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &((ucontext_t *)context)->uc_sigmask, NULL, sizeof(uint64_t));
        library_handler(signal, info, context);
    } else if (info->si_code == SI_TIMER && sample_handler) {
        sample_handler(context);
    } else {
        probe_hits++;
    }
}

static struct kernel_action install(unsigned long flags)
{
    struct kernel_action earlier = signal_action(SAMPLE_SIGNAL, NULL);
    if (earlier.flags & SA_SIGINFO && earlier.handler != on_signal && (uintptr_t)earlier.handler > (uintptr_t)SIG_IGN)
        library_handler = earlier.handler;
    struct kernel_action action = arch_signal_action(on_signal, flags | SA_SIGINFO | SA_RESTART, ~unblocked);
    signal_action(SAMPLE_SIGNAL, &action);
    return earlier;
}

struct cpu_times sample_cpu_times(void)
{
    return (struct cpu_times){system_clock_ns(THREAD_CPUCLOCK_PROF), system_clock_ns(THREAD_CPUCLOCK_VIRT)};
}

int sample_timer_start(long period_ns)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLE_SIGNAL};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    int timer;
    if (syscall(SYS_timer_create, THREAD_CPUCLOCK_PROF, &event, &timer) != 0)
        return -1;
    syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){{0, period_ns}, {0, period_ns}}, NULL);
    return timer;
}

void sample_timer_delete(int timer)
{
    syscall(SYS_timer_delete, timer);
}

/* A kernel without CONFIG_POSIX_CPU_TIMERS_TASK_WORK sends the signal from within a system call, which then fails with
 * EINTR if it goes on to sleep. No file says so reliably, so we let the timer expire during long reads of /dev/zero:
 * such a kernel cuts them short. This takes two of its ticks. */
static bool timer_spares_reads(void)
{
    enum { PIECES = 1024, PIECE = 1 << 14, HITS = 2, MOST_READS = 1000, SHORTEST_PERIOD_NS = 100000 };
    struct probe_buffers {
        struct iovec pieces[PIECES];
        char bytes[PIECE];
    } *buffers = epk_allocate(sizeof *buffers);
    int zero = system_open("/dev/zero", O_RDONLY);
    int timer = buffers && zero >= 0 ? sample_timer_start(SHORTEST_PERIOD_NS) : -1, complete_with_hit = 0,
        cut_with_hit = 0;
    for (int i = 0; timer >= 0 && i < PIECES; i++)
        buffers->pieces[i] = (struct iovec){buffers->bytes, PIECE};
    for (int reads = 0; timer >= 0 && reads < MOST_READS && complete_with_hit < HITS; reads++) {
        int before = probe_hits;
        bool is_complete = syscall(SYS_readv, zero, buffers->pieces, PIECES) == (long)PIECES * PIECE;
        if (probe_hits != before && !is_complete && ++cut_with_hit > HITS) /* another signal may have cut it */
            break;
        complete_with_hit += probe_hits != before && is_complete;
    }
    if (timer >= 0)
        sample_timer_delete(timer);
    system_close(zero);
    epk_release(buffers, sizeof *buffers);
    return complete_with_hit == HITS;
}

/* On the processors that we sample, Linux 6 cannot have CPU timers without that option. But User-Mode Linux is a port
 * of its own, which its clock gives away. */
static bool timers_wait_for_calls(void)
{
    enum { FIRST_SURE_VERSION = 6, SECOND_NS = 1000000000 };
    struct utsname system;
    if (uname(&system) != 0 || strtol(system.release, NULL, 10) < FIRST_SURE_VERSION || !clock_kernel_uses_counter())
        return timer_spares_reads();
    int timer = sample_timer_start(SECOND_NS - 1);
    if (timer >= 0)
        sample_timer_delete(timer);
    return timer >= 0;
}

bool sample_signal_take(void (*on_sample)(const ucontext_t *context))
{
    if (sample_handler)
        return true;
    struct kernel_action earlier = install(0);
    if (!timers_wait_for_calls()) {
        signal_action(SAMPLE_SIGNAL, &earlier);
        return false;
    }
    sample_handler = on_sample;
    install(SA_ONSTACK);
    return true;
}

void sample_signal_reclaim(void)
{
    if (sample_handler)
        install(SA_ONSTACK);
}

void sample_signal_unblock(int signal)
{
    if (!(atomic_fetch_or(&unblocked, signal_bit(signal)) & signal_bit(signal)))
        sample_signal_reclaim();
}
