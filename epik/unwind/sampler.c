/* A timer on each thread's CPU time. It does not run while the thread sleeps, so it interrupts no system call. */
#include "epik/unwind/unwind.h"

#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

/* Ignored by default: one that arrives after exec, or after the program has reset its handlers, does no harm. */
#define SAMPLE_SIGNAL SIGURG

static _Atomic bool is_on;

static void on_sample(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    KEEP_ERRNO;
    struct epk_thread *thread = epk_self;
    if (info->si_code != SI_TIMER || !thread || thread->busy)
        return;
    if (!is_on || !epk_recording) {
        sampler_release(private_part(thread));
        return;
    }
    if (thread->library_depth || epk_paused)
        return;
#ifdef __x86_64__
    const greg_t *saved = ((const ucontext_t *)context)->uc_mcontext.gregs;
    epk_set_busy(thread, true);
    unwind_sample(thread, (struct registers){saved[REG_RIP], saved[REG_RSP], saved[REG_RBP]});
    epk_set_busy(thread, false);
#else
    (void)context;
#endif
}

void sampler_switch(bool on)
{
    struct sigaction action = {.sa_sigaction = on_sample, .sa_flags = SA_SIGINFO | SA_RESTART}, earlier;
    sigfillset(&action.sa_mask);
    if (on && !is_on)
        on = sigaction(SAMPLE_SIGNAL, NULL, &earlier) == 0 && earlier.sa_handler == SIG_DFL &&
             sigaction(SAMPLE_SIGNAL, &action, NULL) == 0;
    is_on = on;
    epk_process()->is_sampled = on;
}

void sampler_adopt(struct thread *thread)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLE_SIGNAL};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    struct itimerspec period = {{0, JOURNAL_SAMPLE_PERIOD_NS}, {0, JOURNAL_SAMPLE_PERIOD_NS}};
    int timer;
    if (!is_on || syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0)
        return;
    thread->timer = timer + 1;
    syscall(SYS_timer_settime, timer, 0, &period, NULL);
}

void sampler_release(struct thread *thread)
{
    if (thread->timer)
        syscall(SYS_timer_delete, thread->timer - 1);
    thread->timer = 0;
}
