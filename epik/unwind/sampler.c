/* A timer on each thread's CPU time. It does not run while the thread sleeps, so it interrupts no system call. */
#include "epik/unwind/unwind.h"

#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

static _Atomic bool is_on;

static void on_sample(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    KEEP_ERRNO;
    struct epk_thread *thread = epk_self;
    if (info->si_code != SI_TIMER || !is_on || !thread || thread->busy || !epk_recording || thread->library_depth ||
        epk_paused)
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
    KEEP_ERRNO;
    struct sigaction action = {.sa_sigaction = on_sample, .sa_flags = SA_SIGINFO | SA_RESTART}, earlier;
    sigfillset(&action.sa_mask);
    if (on && !is_on)
        on = sigaction(SAMPLE_SIGNAL, NULL, &earlier) == 0 && earlier.sa_handler == SIG_DFL &&
             sigaction(SAMPLE_SIGNAL, &action, NULL) == 0;
    if (atomic_exchange(&is_on, on) && !on && epk_recording)
        threads_each(sampler_release);
    epk_process()->is_sampled = on;
}

/* Keeps the rest of the period, so that a program that changes its mask all the time is still sampled. */
static void run_timer(struct thread *thread, bool runs)
{
    struct itimerspec next = {{0, JOURNAL_SAMPLE_PERIOD_NS}, {0, thread->timer_rest_ns}}, earlier = {0};
    if (!thread->timer || runs == !thread->timer_rest_ns)
        return;
    syscall(SYS_timer_settime, thread->timer - 1, 0, &next, &earlier);
    thread->timer_rest_ns = runs ? 0 : earlier.it_value.tv_nsec + 1;
}

void sampler_set_resting(bool rests)
{
    KEEP_ERRNO;
    struct epk_thread *thread = epk_self;
    if (is_on && epk_recording && thread && thread->head.buffer)
        run_timer(private_part(thread), !rests);
}

void sampler_adopt(struct thread *thread)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLE_SIGNAL};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    int timer;
    sigset_t blocked;
    if (!is_on || syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0)
        return;
    thread->timer = timer + 1;
    thread->timer_rest_ns = JOURNAL_SAMPLE_PERIOD_NS;
    run_timer(thread, pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && !sigismember(&blocked, SAMPLE_SIGNAL));
}

void sampler_release(struct thread *thread)
{
    int timer = atomic_exchange(&thread->timer, 0);
    if (timer)
        syscall(SYS_timer_delete, timer - 1);
}
