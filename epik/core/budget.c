/* What recording costs, and the budget for that. The sampler measures it: a tick that interrupts the recorder counts
 * for its whole period. The budget is a leaky bucket for each thread, so a costly phase is noticed however long the run
 * was cheap before it. */
#include "common/settings.h"
#include "epik/core/core.h"

enum {
    BUDGET_PERCENT = 1,
    BURST_NS = 10000000,        /* more than two ticks, which may fall into the recorder by chance */
    COUNTED_BURST_NS = 1000000, /* of costs that are known without samples */
    SIGNAL_NS = 2000,           /* to deliver a signal and return from it, which no handler can time */
    BYTES_PER_READ = 4,         /* without samples: so much of a journal costs about as much as reading the clock */
    WAITING_NS = 100000,
};

_Atomic bool epk_over_budget;
bool epk_may_step_down;
static _Atomic uintptr_t adopted;

void budget_start(void)
{
    epk_may_step_down = setting_on(SETTING_THROTTLE);
}

static void pour(struct bucket *bucket, uint64_t ticks, uint64_t burst_ns)
{
    uint64_t now = epk_now(), allowed = (now - bucket->poured_at) / 100 * BUDGET_PERCENT;
    bucket->poured_at = now;
    bucket->ticks = (bucket->ticks > allowed ? bucket->ticks - allowed : 0) + ticks;
    if (epk_may_step_down && !epk_over_budget && bucket->ticks > epk_ticks_in(burst_ns))
        epk_over_budget = true;
}

void budget_spend(struct thread *thread, uint64_t ticks)
{
    pour(&thread->overspent, ticks, BURST_NS);
}

void epk_count_cost(struct epk_thread *thread, uint64_t readings)
{
    pour(&private_part(thread)->counted, readings * epk_read_ticks, COUNTED_BURST_NS);
}

void epk_count_start(uint64_t since_ns)
{
    static uint64_t latest_since_ns, latest_ns;
    uint64_t within_ns = latest_since_ns >= since_ns ? latest_ns : 0;
    latest_since_ns = since_ns;
    latest_ns = epk_monotonic_ns() - since_ns;
    epk_process()->start_ns += latest_ns - within_ns;
}

void epk_count_library(uintptr_t address)
{
    adopted = address;
}

void budget_note_batch(struct thread *thread)
{
    if (!thread->timer)
        budget_spend(thread, BATCH / BYTES_PER_READ * epk_read_ticks);
}

/* A wrapper may make the program's own system call, so the kernel's time counts only within the core. */
static uint64_t time_in_recorder(const struct thread *thread, uintptr_t instruction, struct cpu_times passed)
{
    struct module_span module;
    /* Not by the clock: a thread that loses its core at a tick gets the signal only when it is back. */
    bool only_waits = thread->public.time < thread->public.polled_idly + epk_ticks_in(WAITING_NS);
    if (thread->is_spilling || only_waits)
        return 0; /* the one is timed, and the other makes the run no longer */
    if (thread->public.busy)
        return passed.all_ns;
    bool is_recorder = module_look_up(instruction, &module) && (journal_is_recorder(basename(module.name)) ||
                                                                adopted - module.start < module.end - module.start);
    return is_recorder ? passed.user_ns : 0;
}

bool budget_note_tick(struct thread *thread, uintptr_t instruction, struct cpu_times passed)
{
    uint64_t ns = time_in_recorder(thread, instruction, passed);
    __atomic_fetch_add(&rank_page->process.recorder_ns, ns + SIGNAL_NS, __ATOMIC_RELAXED);
    if (!ns)
        return false;
    thread->charged_at = epk_now();
    thread->charged_ns = ns;
    budget_spend(thread, epk_ticks_in(ns));
    return true;
}

void epk_refund_cost(struct epk_thread *thread, uint64_t since)
{
    struct thread *own = private_part(thread);
    if (own->charged_at >= since)
        __atomic_fetch_sub(&rank_page->process.recorder_ns, __atomic_exchange_n(&own->charged_ns, 0, __ATOMIC_RELAXED),
                           __ATOMIC_RELAXED);
}
