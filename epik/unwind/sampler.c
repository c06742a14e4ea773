/* Statistical sampling of each thread's call stack by its CPU time. The handler runs on a stack of our own, which
 * the kernel keeps as the thread's signal stack. One that the program gives is only noted, and signal_relay.h moves
 * its handlers there. */
#include "epik/unwind/blocking.h"
#include "epik/unwind/crash.h"
#include "epik/unwind/sample_signal.h"
#include "epik/unwind/signal_relay.h"
#include "epik/unwind/unwind.h"

#include <sys/mman.h>
#include <unistd.h>

enum { STACK_SIZE = 1 << 20 }; /* handlers that were set past the interposers may run there too */

/* The timer fires at each of the kernel's ticks, since only the latest tick tells whether the place of a sample is one
 * that enters the kernel. */
enum { SHORTEST_TICK_NS = 1000000 };

static _Atomic bool is_on;

static void stop_timer(struct thread *thread)
{
    int timer = atomic_exchange(&thread->timer, 0);
    if (timer)
        sample_timer_delete(timer - 1);
}

static void note_unsampled(enum journal_unsampled reason)
{
    __atomic_fetch_or(&epk_process()->unsampled, reason, __ATOMIC_RELAXED);
}

static void record_sample(struct epk_thread *thread, struct arch_registers interrupted, uint64_t cpu_ns,
                          double kernel_share)
{
    private_part(thread)->is_in_sample = true;
    struct sample_mark mark = sample_begin(thread);
    /* A thread loses its core at a tick, and so in this very place. */
    uint64_t microseconds = (cpu_ns + blocking_check_sample(thread)) / 1000;
    struct sampled_stack stack = unwind_sample(thread, interrupted);
    EPK_RECORD(thread, JOURNAL_SAMPLE, stack.slot, stack.into, microseconds,
               (uint64_t)((double)microseconds * kernel_share));
    if (stack.is_whole) /* and so not in a signal handler */
        crash_survived(thread);
    sample_end(thread, mark);
    private_part(thread)->is_in_sample = false;
}

static void take_tick(struct epk_thread *thread, const ucontext_t *context)
{
    struct thread *own = private_part(thread);
    if (!stack_holds(&own->signal_stack, (uintptr_t)context)) { /* the program has replaced it past the interposers */
        stop_timer(own);
        note_unsampled(JOURNAL_UNSAMPLED_STACK);
        return;
    }
    struct cpu_times before = own->at_tick, now = own->at_tick = sample_cpu_times();
    uint64_t all_ns = now.all_ns - before.all_ns, user_ns = now.user_ns - before.user_ns;
    struct arch_registers interrupted = arch_registers_of(context);
    bool is_in_recorder = budget_note_tick(own, interrupted.pc, (struct cpu_times){all_ns, user_ns});
    uint64_t cpu_ns = own->unsampled_ns += all_ns;
    bool is_early = now.all_ns < SAMPLE_PERIOD_NS; /* the thread may not live to the end of a period */
    if (!all_ns || (cpu_ns < SAMPLE_PERIOD_NS - SHORTEST_TICK_NS / 2 && !is_early))
        return;
    own->unsampled_ns = 0;
    if (epk_now() > __atomic_load_n(&clock_next_sample, __ATOMIC_RELAXED) && !jump_guard_stack())
        clock_sample(); /* a sign of life */
    if (!is_in_recorder && can_sample(thread) && !stack_holds(&own->signal_stack, interrupted.sp) &&
        !stack_holds(&own->program_signal_stack, interrupted.sp))
        record_sample(thread, interrupted, cpu_ns, user_ns < all_ns ? 1 - (double)user_ns / (double)all_ns : 0);
}

static void on_tick(const ucontext_t *context)
{
    struct epk_thread *thread = epk_self;
    if (!is_on || !thread || !thread->head.buffer || !epk_recording)
        return;
    KEEP_ERRNO;
    uint64_t begin = epk_now(), spills = thread->spills;
    take_tick(thread, context);
    uint64_t took = epk_now() - begin;
    /* Longer, and the thread has lost its core here, as it often does at a tick. */
    if (spills == thread->spills && took < epk_ticks_in(SHORTEST_TICK_NS) / 4)
        __atomic_fetch_add(&rank_page->process.sampler_ticks, took, __ATOMIC_RELAXED);
}

void sampler_switch(bool on)
{
    KEEP_ERRNO;
    epk_process()->unsampled = 0;
    if (on && !(on = sample_signal_take(on_tick)))
        note_unsampled(JOURNAL_UNSAMPLED_KERNEL);
    if (atomic_exchange(&is_on, on) && !on && epk_recording)
        threads_each(stop_timer);
    epk_process()->is_sampled = on;
}

/* Puts our stack in the place of the one that the kernel has now. Flags such as SS_AUTODISARM are not imitated. */
static void start_timer(struct thread *thread)
{
    stack_t present = {0};
    system_signal_stack(NULL, &present);
    thread->program_signal_stack = (stack_t){0};
    if (present.ss_flags != SS_DISABLE && (present.ss_flags || !relay_is_possible)) {
        note_unsampled(JOURNAL_UNSAMPLED_STACK);
        return;
    }
    thread->program_signal_stack = present;
    system_signal_stack(&thread->signal_stack, NULL);
    thread->at_tick = sample_cpu_times();
    if (is_on && epk_recording)
        thread->timer = sample_timer_start(SHORTEST_TICK_NS) + 1;
}

void sampler_attach(struct thread *thread)
{
    void *stack = is_on ? epk_allocate(STACK_SIZE) : NULL;
    if (!stack)
        return;
    mprotect(stack, (size_t)getpagesize(), PROT_NONE);
    thread->signal_stack = (stack_t){stack, 0, STACK_SIZE};
    relay_start();
    start_timer(thread);
}

void sampler_release(struct thread *thread)
{
    stack_t present;
    stop_timer(thread);
    if (!thread->signal_stack.ss_sp || system_signal_stack(NULL, &present) != 0)
        return;
    if (present.ss_sp != thread->signal_stack.ss_sp || system_signal_stack(&thread->program_signal_stack, NULL) == 0)
        epk_release(thread->signal_stack.ss_sp, STACK_SIZE);
    thread->signal_stack = thread->program_signal_stack = (stack_t){0};
}

int sampler_change_stack(const stack_t *wanted, stack_t *earlier)
{
    struct thread *thread = epk_self && epk_self->head.buffer ? private_part(epk_self) : NULL;
    stack_t present;
    if (!thread || !thread->signal_stack.ss_sp || system_signal_stack(NULL, &present) != 0 ||
        present.ss_sp != thread->signal_stack.ss_sp)
        return system_signal_stack(wanted, earlier);
    stack_t given = thread->program_signal_stack;
    given.ss_flags |= stack_holds(&given, arch_stack_pointer()) ? SS_ONSTACK : 0;
    if (wanted && given.ss_flags & SS_ONSTACK) {
        errno = EPERM;
        return -1;
    }
    if (wanted) {
        if (epk_recording) /* a forked child has no timer */
            stop_timer(thread);
        int result = system_signal_stack(wanted, NULL); /* the kernel checks it */
        KEEP_ERRNO;
        if (result != 0)
            system_signal_stack(&given, NULL);
        if (!(present.ss_flags & SS_ONSTACK))
            start_timer(thread);
        if (result != 0)
            return result;
    }
    if (earlier)
        *earlier = given;
    return 0;
}

void sampler_reclaim_signal(void)
{
    KEEP_ERRNO;
    sample_signal_reclaim();
}
