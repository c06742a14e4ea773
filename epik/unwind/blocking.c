#include "epik/unwind/blocking.h"

#include "epik/unwind/crash.h"

#include <sys/resource.h>
#include <time.h>

enum {
    LONG_CALL_NS = 20000,  /* a reading takes about a microsecond */
    STACK_LIFE_NS = 50000, /* a loop of quick calls finds its stack only so often */
};

bool blocking_is_recorded;

static struct core_reading read_core(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return (struct core_reading){.ticks = epk_now(),
                                 .monotonic_ns = system_clock_ns(CLOCK_MONOTONIC),
                                 .cpu_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID),
                                 .sleeps = usage.ru_nvcsw,
                                 .preemptions = usage.ru_nivcsw,
                                 .sleeps_then = usage.ru_nvcsw};
}

/* Cheaper than a reading. And asking for the CPU time lets the scheduler take the core away, in the wrong place. */
static bool has_slept(const struct thread *thread)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 && usage.ru_nvcsw != thread->reading.sleeps;
}

void blocking_attach(struct thread *thread)
{
    thread->public.blocking_since = thread->runqueue_ns = 0;
    thread->reading = blocking_is_recorded ? read_core() : (struct core_reading){0};
}

static void put_blocked(struct epk_thread *thread, uint64_t ticks, unsigned place)
{
    epk_commit(thread, journal_put_fields(thread->head.cursor, JOURNAL_BLOCKED, EPK_FIELDS(ticks, place), false));
}

static uint64_t take(uint64_t *from, uint64_t most)
{
    uint64_t taken = *from < most ? *from : most;
    *from -= taken;
    return taken;
}

/* The most that so many preemptions since the last reading can have taken. The kernel knows, but asking it takes a file
 * descriptor, on whose number another of the program's threads may count. */
static uint64_t longest_preemption_ns(struct thread *thread, long preemptions)
{
    uint64_t most = (uint64_t)preemptions * SAMPLE_PERIOD_NS, before = thread->runqueue_ns;
    uint64_t all =
        preemptions && rank_page->process.threads == 1 ? system_runqueue_ns("/proc/thread-self/schedstat") : 0;
    if (!all)
        return most;
    thread->runqueue_ns = all;
    take(&all, before);
    return take(&all, most);
}

/* The time off the processor since the last reading goes first to the call that has just ended, if any. The rest may
 * lie before the latest event, or be time without a core; what these two cannot explain was blocked elsewhere.
 * Returns the nanoseconds without a core since that event. */
static uint64_t take_reading(struct epk_thread *thread, uint64_t call_ticks, unsigned place)
{
    KEEP_ERRNO;
    struct core_reading last = private_part(thread)->reading, now = private_part(thread)->reading = read_core();
    uint64_t passed_ns = now.monotonic_ns - last.monotonic_ns, used_ns = now.cpu_ns - last.cpu_ns;
    if (now.sleeps < last.sleeps || used_ns >= passed_ns || now.ticks <= last.ticks)
        return 0;
    /* In integers, as the program may watch the floating-point flags. */
    uint64_t passed = now.ticks - last.ticks, off = (uint64_t)((__uint128_t)passed * (passed_ns - used_ns) / passed_ns);
    uint64_t in_call = now.sleeps > last.sleeps ? take(&off, call_ticks) : 0;
    uint64_t off_before_event = thread->time > last.ticks ? thread->time - last.ticks : 0;
    if (last.cpu_ns_at_event > last.cpu_ns)
        take(&off_before_event, (uint64_t)((__uint128_t)passed * (last.cpu_ns_at_event - last.cpu_ns) / passed_ns));
    take(&off, off_before_event);
    bool slept_elsewhere = now.sleeps - last.sleeps > (in_call != 0);
    if (now.sleeps_then == last.sleeps_then)
        private_part(thread)->runqueue_ns += passed_ns - used_ns;
    uint64_t preempted = off;
    if (slept_elsewhere && off > epk_ticks_in(EPK_LONG_GAP_NS) / 2) {
        uint64_t most_ns = longest_preemption_ns(private_part(thread), now.preemptions - last.preemptions);
        preempted = (uint64_t)((__uint128_t)passed * most_ns / passed_ns);
    }
    preempted = take(&off, preempted);
    if (off > epk_ticks_in(EPK_LONG_GAP_NS) / 2)
        put_blocked(thread, off, 0);
    if (in_call)
        put_blocked(thread, in_call, place);
    return (uint64_t)((__uint128_t)preempted * passed_ns / passed);
}

static bool make_room(struct epk_thread *thread)
{
    return thread->head.cursor < thread->end || epk_make_room(thread, 0);
}

/* The stack is needed this early only for a call that never returns. */
uint64_t blocking_begin(void)
{
    struct epk_thread *thread = epk_self;
    uintptr_t stack = arch_stack_pointer();
    /* A signal stack may be too small for the recorder. */
    if (!can_sample(thread) || !private_part(thread)->reading.ticks ||
        stack_holds(&private_part(thread)->program_signal_stack, stack))
        return 0;
    struct sample_mark mark = sample_begin(thread);
    struct recent_stack *recent = &private_part(thread)->recent_stacks[hash_add(0, stack) % RECENT_STACKS];
    uint64_t now = epk_now();
    if (recent->pointer != stack || now - recent->ticks > epk_ticks_in(STACK_LIFE_NS)) {
        KEEP_ERRNO;
        struct sampled_stack found = unwind_sample(thread, arch_registers_here());
        if (found.is_whole)
            crash_survived(thread);
        *recent = (struct recent_stack){stack, now = epk_now(), found.slot};
    }
    thread->blocking_slot = recent->slot;
    thread->blocking_since = now;
    sample_end(thread, mark);
    return now;
}

void blocking_end(const uint64_t *begin)
{
    struct epk_thread *thread = epk_self;
    if (!*begin || !can_sample(thread))
        return;
    thread->blocking_since = 0;
    if (epk_now() - *begin < epk_ticks_in(LONG_CALL_NS))
        return;
    struct sample_mark mark = sample_begin(thread);
    KEEP_ERRNO;
    if (has_slept(private_part(thread))) {
        unsigned slot = unwind_sample(thread, arch_registers_here()).slot;
        if (make_room(thread))
            take_reading(thread, epk_now() - *begin, slot + 1);
    }
    sample_end(thread, mark);
}

void blocking_check_gap(struct epk_thread *thread, uint64_t ticks)
{
    struct thread *own = private_part(thread);
    uint64_t least = epk_ticks_in(EPK_LONG_GAP_NS), now = thread->time + ticks;
    /* Retracting a poll's records sets the time back, so that each gap would look long. */
    if (ticks < least || !own->reading.ticks || now < own->gap_checked + least)
        return;
    own->gap_checked = now;
    struct rusage usage;
    if (getrusage(RUSAGE_THREAD, &usage) != 0)
        return;
    /* A wait in MPI has no samples. Its spinning and yielding must not be set off against the blocking after it. */
    if (thread->library_depth || usage.ru_nvcsw == own->reading.sleeps) {
        own->reading.sleeps = usage.ru_nvcsw;
        own->reading.preemptions = usage.ru_nivcsw;
        own->reading.cpu_ns_at_event = system_cpu_ns(&usage);
        return;
    }
    const unsigned char *before = thread->head.cursor;
    take_reading(thread, 0, 0);
    thread->sample_bytes += (uint64_t)(thread->head.cursor - before);
}

/* The kernel sends the signal as a call returns, before its wrapper goes on. */
uint64_t blocking_check_sample(struct epk_thread *thread)
{
    uint64_t since = thread->blocking_since, now = epk_now();
    if (!private_part(thread)->reading.ticks || !make_room(thread))
        return 0;
    bool is_in_call = since > thread->time && now > since;
    return take_reading(thread, is_in_call ? now - since : 0, (unsigned)thread->blocking_slot + 1);
}
