#include "epik/mpi/polling.h"

#include "common/polls.h"
#include "epik/mpi/rounds.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum {
    MOST_SITES = 8,
    IDLE_GAP_NS = 300,       /* a loop that only polls is back sooner, */
    IDLE_GAP_READINGS = 16,  /* or on a slow machine within so many calls that read the clock */
    WARM_UP_GAPS = 4,        /* the first rounds of such a loop are slower */
    LONG_NS = 100000,        /* worth a record, or a system call */
    PREEMPTION_NS = 5000,    /* no other thread has the core for less */
    INTERRUPTION_SHARE = 8,  /* interrupts and the like may take an eighth of an idle run */
    WAKE_UP_SHARE = 16,      /* after a sleep the caches are cold, and the way back may take this share of it, */
    WAKE_UP_NS = 50000,      /* but no more than this, */
    NEGLIGIBLE_SHARE = 1000, /* unless that is a negligible share of it */
    TIMED_READINGS = 4,      /* cost about as much as a poll that is timed */
    MOST_UNTIMED = 127,      /* polls in a row, */
    UNTIMED_SHARE = 2,       /* and at most this share of the streak */
    QUICK_NS = 1000,         /* from one poll to the next, for that */
    UNEXPLAINED_NS = 20000,  /* more than was expected of them, and all are timed for a while: */
    DISTRUST = 8,            /* for so many times as long */
};

struct poll_site {
    const void *site, *frame;
    const struct epk_region *region;
    struct mpi_polls polls;
    void *record;
    bool has_awaits;
};

struct core_use {
    uint64_t ticks, monotonic_ns, cpu_ns;
    long sleeps;
};

struct poll_run {
    struct untimed_polls untimed;
    struct poll_site *untimed_site;
    uint32_t untimed_count;  /* as `untimed.left` began */
    uint64_t period, inside; /* of the poll before them */
    uint64_t all_timed_until;
    const void *streak_site;
    uint64_t streak;          /* its quick polls, also in earlier runs */
    uint64_t blockings_at;    /* when they were last counted */
    long blockings;           /* of the thread */
    struct journal_mark mark; /* after its records */
    uint64_t spills;
    uint64_t clock_step;
    uint64_t idle_gap;      /* the longest gap of a loop that only polls */
    uint64_t first, last;   /* where the run began, and its latest poll ended */
    uint64_t quiet_since;   /* the end of the latest long gap */
    uint64_t interruptions; /* the sum of the long gaps in an idle run */
    uint64_t timed;         /* its polls that were */
    uint64_t slept;         /* between its polls */
    bool is_open, is_idle, has_use;
    struct core_use use;
    struct mpi_rounds latest_round, rounds;
    void *rounds_record;
    unsigned site_count;
    struct poll_site sites[MOST_SITES];
};

/* On the heap: the adapter is loaded late, and glibc has little room for such a library's thread-local data. */
static EPK_THREAD_LOCAL struct poll_run *run;
EPK_THREAD_LOCAL struct untimed_polls *untimed_polls;
static pthread_key_t run_key;

static void free_run(void *ended)
{
    run = NULL;
    untimed_polls = NULL;
    epk_sleeps = (struct epk_sleeps){0};
    free(ended);
}

static void __attribute__((constructor)) create_run_key(void)
{
    pthread_key_create(&run_key, free_run);
}

static void note_core_use(void)
{
    struct rusage usage;
    struct timespec cpu;
    run->has_use = !getrusage(RUSAGE_THREAD, &usage) && !clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
    if (run->has_use)
        run->use = (struct core_use){epk_now(), epk_monotonic_ns(), cpu.tv_sec * UINT64_C(1000000000) + cpu.tv_nsec,
                                     usage.ru_nvcsw};
}

static uint64_t __attribute__((noinline)) read_clock(void)
{
    return epk_now();
}

/* The time of so many readings of the clock, and of more until it has moved. The least of several trials is free of
 * interruptions. */
static uint64_t time_readings(unsigned count)
{
    enum { TRIALS = 4, MOST_READINGS = 4096 };
    uint64_t least = UINT64_MAX;
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        uint64_t begin = read_clock(), end = begin;
        for (unsigned i = 0; i < count || (end == begin && i < MOST_READINGS); i++)
            end = read_clock();
        least = end - begin < least ? end - begin : least;
    }
    return least;
}

/* An empty gap holds the recorder's own code, which takes longer on a slow core or with a slow clock. And a clock that
 * moves in large steps may make one in any gap, which is then rounded either way. */
static uint64_t measure_idle_gap(uint64_t step)
{
    uint64_t usual = epk_ticks_in(IDLE_GAP_NS), measured = time_readings(IDLE_GAP_READINGS);
    return (measured > usual ? measured : usual) + step + 1;
}

/* The time between two polls. */
struct poll_gap {
    uint64_t awake, slept;
};

static inline struct poll_gap gap_before(const struct call *call)
{
    uint64_t length = call->begin - run->last, slept = epk_sleeps.ticks < length ? epk_sleeps.ticks : length;
    return (struct poll_gap){length - slept, slept};
}

static inline bool is_quiet(struct poll_gap gap)
{
    uint64_t wake_up =
        gap.slept / WAKE_UP_SHARE < epk_ticks_in(WAKE_UP_NS) ? gap.slept / WAKE_UP_SHARE : epk_ticks_in(WAKE_UP_NS);
    return gap.awake <= run->idle_gap + wake_up + gap.slept / NEGLIGIBLE_SHARE;
}

/* Whether the thread spent the waking part of the gap waiting for a core, neither working nor blocked. */
static bool was_preempted(struct poll_gap gap)
{
    struct core_use before = run->use;
    bool is_known = run->has_use;
    note_core_use();
    uint64_t passed = run->use.monotonic_ns - before.monotonic_ns, used = run->use.cpu_ns - before.cpu_ns;
    /* On a busy machine, work too takes far longer than its CPU time. The polls cannot have used more than they took.
     */
    uint64_t polled = run->last > before.ticks ? run->last - before.ticks : 0;
    uint64_t polled_ns = (uint64_t)((__uint128_t)passed * polled / (run->use.ticks - before.ticks + 1));
    return is_known && run->use.sleeps == before.sleeps && passed > used && used < polled_ns + EPK_LONG_GAP_NS &&
           epk_ticks_in(passed - used) > gap.slept + gap.awake / 2;
}

/* A spill takes away the records that are updated in place. */
static void mark_journal(const struct epk_thread *thread)
{
    if (thread->spills != run->spills) {
        run->site_count = 0;
        run->rounds_record = NULL;
    }
    run->spills = thread->spills;
    run->mark = journal_mark(thread);
}

static void start_run(bool is_idle, uint64_t at)
{
    run->is_idle = is_idle;
    run->first = run->last = run->quiet_since = at;
    run->interruptions = run->slept = run->timed = 0;
    run->site_count = 0;
    run->rounds_record = NULL;
    run->has_use = false;
}

/* A long gap between two polls ends the idleness of a run, unless preemption or interrupts explain it. */
static void after_long_gap(struct poll_gap gap, uint64_t begin)
{
    uint64_t length = run->last - run->first;
    run->quiet_since = begin;
    if (!run->is_idle || (gap.awake > epk_ticks_in(run->has_use ? PREEMPTION_NS : LONG_NS) && was_preempted(gap)))
        return;
    run->interruptions += gap.awake;
    if (run->interruptions <= (length - run->slept) / INTERRUPTION_SHARE + WARM_UP_GAPS * run->idle_gap)
        return;
    if (length > epk_ticks_in(LONG_NS)) {
        start_run(false, begin);
        return;
    }
    run->is_idle = false;
    for (struct poll_site *site = run->sites; site < run->sites + run->site_count; site++) {
        site->polls.ticks_idle = 0;
        memcpy(site->record, &site->polls, sizeof site->polls);
    }
}

static struct poll_site *add_site(struct call *call, const void *frame)
{
    struct epk_thread *thread = call->thread;
    struct poll_site site = {
        .site = call->site, .frame = frame, .region = call->region, .polls.first_ticks = run->first};
    epk_locate(thread, call->site, run->is_idle ? run->last : call->begin);
    unsigned slot = epk_call_slot(thread, call->region, call->site);
    site.record =
        epk_record_blob(thread, MPI_RECORD_POLLS, EPK_FIELDS(slot, run->slept != 0), &site.polls, sizeof site.polls);
    if (!site.record)
        return NULL;
    mark_journal(thread);
    /* A spill has its own record, so its time is not the polls'. */
    run->last = thread->time > run->last ? thread->time : run->last;
    call->begin = thread->time > call->begin ? thread->time : call->begin;
    if (run->site_count == MOST_SITES)
        run->site_count = 0;
    run->sites[run->site_count] = site;
    return &run->sites[run->site_count++];
}

static void count_round(struct epk_thread *thread, const struct mpi_rounds *round)
{
    if (!run->rounds_record) {
        run->rounds = *round;
        memset(run->rounds.ticks, 0, sizeof run->rounds.ticks);
        void *record = epk_record_blob(thread, MPI_RECORD_ROUNDS, 0, NULL, &run->rounds, sizeof run->rounds);
        mark_journal(thread);
        if (!(run->rounds_record = record))
            return;
    }
    run->rounds.visits++;
    for (unsigned i = 0; !run->is_idle && i < 2 * round->depth - 1; i++)
        run->rounds.ticks[i] += round->ticks[i];
    memcpy(run->rounds_record, &run->rounds, sizeof run->rounds);
}

static inline bool only_waits(void)
{
    return run->is_idle && polls_only_wait(run->last - run->first, epk_ticks_in(1000000));
}

static void record_single(struct call *call)
{
    struct epk_thread *thread = call->thread;
    if (!epk_is_over_budget() && run->timed && !only_waits())
        epk_count_cost(thread, run->timed * TIMED_READINGS);
    epk_call_begin_at(thread, call->region, call->site, call->begin);
    uint64_t end = epk_now(); /* anew, or our own work would look like the program's */
    epk_call_end_at(thread, end);
    start_run(true, end);
    run->is_open = true;
    mark_journal(thread);
}

/* Takes the gap before the call into the run. False if something in it has ended the run. */
EPK_INLINE bool continue_run(struct call *call, struct poll_gap gap, bool has_events)
{
    struct mpi_rounds round;
    bool was_quiet = is_quiet(gap);
    if (EPK_UNLIKELY(!run->is_open || call->begin < run->last)) {
        run->latest_round.depth = 0;
        return false;
    }
    if (EPK_UNLIKELY(has_events || call->thread->sample_bytes != run->mark.sample_bytes)) {
        struct round_gap kind = {gap.slept && was_quiet, run->is_idle && gap.awake <= epk_ticks_in(LONG_NS)};
        kind.is_idle |= kind.only_slept;
        if (has_events && !round_retract(call->thread, &run->mark, &run->latest_round, &round, kind))
            return false;
        if (!has_events && kind.is_idle)
            round_retract_samples(call->thread, &run->mark);
        mark_journal(call->thread);
    }
    if (EPK_UNLIKELY(!was_quiet))
        after_long_gap(gap, call->begin);
    else if (EPK_UNLIKELY(!run->is_idle && call->begin - run->quiet_since > epk_ticks_in(LONG_NS)))
        start_run(true, run->last);
    if (EPK_UNLIKELY(gap.slept) && run->is_idle) {
        if (!run->slept) /* its records so far say that it does not sleep */
            run->site_count = 0;
        run->slept += gap.slept;
    }
    if (EPK_UNLIKELY(has_events) && round.depth)
        count_round(call->thread, &round);
    return true;
}

static inline bool has_events_since_mark(const struct call *call)
{
    return run->mark.position != epk_position(call->thread);
}

static inline struct poll_site *find_site(const struct call *call, const void *frame)
{
    for (struct poll_site *site = run->sites; site < run->sites + run->site_count; site++)
        if (site->site == call->site && site->frame == frame && site->region == call->region)
            return site;
    return NULL;
}

/* Whether the thread has blocked since the last call. No poll does. */
static bool has_blocked(uint64_t now)
{
    struct rusage usage;
    long before = run->blockings;
    run->blockings_at = now;
    return !getrusage(RUSAGE_THREAD, &usage) && (run->blockings = usage.ru_nvcsw) != before;
}

/* Only samples would show that the program has left the loop to compute. */
static void allow_untimed(const struct call *call, struct poll_site *site, uint64_t period, uint64_t inside)
{
    struct journal_process *process = epk_process();
    period += 2 * run->clock_step; /* a coarse clock may have made it look shorter, and that would add up */
    if (period > epk_ticks_in(QUICK_NS) || run->last < run->all_timed_until || !process->is_sampled ||
        process->unsampled)
        return;
    /* A wait's time is all MPI's, so there nothing is given up. */
    if (EPK_UNLIKELY(!process->stepped_down[JOURNAL_SKIPS_TIMING]) && !only_waits())
        process->stepped_down[JOURNAL_SKIPS_TIMING] = run->last;
    if (EPK_UNLIKELY(run->last - run->blockings_at > epk_ticks_in(EPK_LONG_GAP_NS)))
        has_blocked(run->last);
    if (run->streak_site != site->site)
        run->streak = 0;
    run->streak_site = site->site;
    uint64_t count = ++run->streak / UNTIMED_SHARE;
    run->untimed_count = count < MOST_UNTIMED ? (uint32_t)count : MOST_UNTIMED;
    run->untimed_site = site;
    run->period = period;
    run->inside = inside;
    struct epk_thread *thread = call->thread;
    run->untimed = (struct untimed_polls){.left = run->untimed_count,
                                          .site = site->site,
                                          .frame = site->frame,
                                          .thread = thread,
                                          .cursor = thread->head.cursor,
                                          .time = thread->time,
                                          .stamp = journal_stamp(thread),
                                          .state = (uintptr_t)thread->head.cursor + thread->time,
                                          .visits = (char *)site->record + offsetof(struct mpi_polls, visits)};
}

/* Accounts for the untimed polls before this one, and gives it a beginning if it has none.
 * What is left unexplained is taken for the gap before a timed poll, and for the work of an untimed one that has
 * succeeded. That may be wrong, so it is kept to a small share of the time. */
static void catch_up(struct call *call, uint64_t end)
{
    if (!run->untimed_count) {
        call->begin = call->begin ? call->begin : end; /* a poll in a callback has caught up */
        return;
    }
    uint64_t count = run->untimed_count - run->untimed.left, until = call->begin ? call->begin : end;
    struct poll_site *site = run->untimed_site;
    site->polls.visits += count;
    run->streak += count;
    run->untimed_count = run->untimed.left = 0;
    bool is_undisturbed = run->untimed.cursor == call->thread->head.cursor && run->untimed.time == call->thread->time;
    uint64_t passed = until > run->last + epk_sleeps.ticks ? until - run->last - epk_sleeps.ticks : 0;
    uint64_t each = passed / (count + 1) < run->period ? passed / (count + 1) : run->period;
    if (count && run->spills == call->thread->spills && run->mark.position == epk_position(call->thread)) {
        site->polls.ticks_inside += count * (run->inside < each ? run->inside : each);
        site->polls.ticks_idle += run->is_idle ? count * each : 0;
        site->polls.last_ticks = run->last += count * each;
        memcpy(site->record, &site->polls, sizeof site->polls);
    }
    uint64_t unexplained = passed - count * each;
    if (is_undisturbed && (count || !call->begin) && unexplained > epk_ticks_in(UNEXPLAINED_NS) &&
        unexplained < epk_ticks_in(SAMPLE_PERIOD_NS)) /* the program's longer work would have had a sample */
    {
        run->all_timed_until = end + DISTRUST * unexplained;
        run->streak = 0;
    }
    if (!call->begin && unexplained > epk_ticks_in(EPK_LONG_GAP_NS) && has_blocked(end))
        call->begin = end; /* the program has, where no wrapper sees it and no sample falls */
    if (!call->begin)
        call->begin = run->last < end ? run->last : end;
}

static inline bool fold(struct call *call, const void *frame, uint64_t end)
{
    struct poll_gap gap = gap_before(call);
    bool has_events = has_events_since_mark(call);
    epk_sleeps.ticks = 0;
    if (EPK_UNLIKELY(!continue_run(call, gap, has_events))) {
        record_single(call);
        return false;
    }
    /* Asking about the gap is often where the core is lost next, and that must not look like a gap of its own. */
    if (EPK_UNLIKELY(run->use.ticks > end))
        end = run->use.ticks;
    struct poll_site *site = find_site(call, frame);
    if (EPK_UNLIKELY(!site)) {
        site = add_site(call, frame);
        if (!site)
            return run->is_open = false;
        end = epk_now();
    }
    site->polls.visits++;
    site->polls.last_ticks = end;
    uint64_t period = end - run->last,
             inside = end - call->begin > epk_read_ticks ? end - call->begin - epk_read_ticks : 0;
    site->polls.ticks_inside += inside;
    if (run->is_idle)
        site->polls.ticks_idle += end - run->last;
    memcpy(site->record, &site->polls, sizeof site->polls);
    run->last = end;
    run->timed++;
    if (only_waits()) {
        if (EPK_UNLIKELY(call->thread->polled_idly < run->first))
            epk_refund_cost(call->thread, run->first);
        call->thread->polled_idly = end;
    }

    /* Time without a core inside the call or a sleep must not be credited to a later gap. */
    uint64_t unaccounted = run->has_use ? end - call->begin + gap.slept : 16 * (end - run->first);
    if (EPK_UNLIKELY(run->is_idle && unaccounted > epk_ticks_in(LONG_NS))) {
        if (end - run->use.ticks < epk_ticks_in(LONG_NS))
            run->has_use = true; /* what an earlier run has just asked will do */
        else
            note_core_use();
        run->last = epk_now();
        site->polls.ticks_idle += run->last - end;
    } else if (EPK_UNLIKELY(!run->is_idle && inside > epk_ticks_in(PREEMPTION_NS))) {
        run->last = epk_now(); /* in cold caches the code above takes long enough to keep a run from turning idle */
    }
    if (EPK_UNLIKELY(!site->has_awaits && end - run->first > epk_ticks_in(LONG_NS)))
        return site->has_awaits = true;
    /* The function hooks take their fast path only while the thread's time is recent. This record is retracted with
     * the next round. */
    if (EPK_UNLIKELY(has_events))
        epk_advance(call->thread, end);
    else if (epk_is_over_budget() || (only_waits() && epk_may_step_down))
        allow_untimed(call, site, period, inside);
    return false;
}

bool poll_begin_timed(struct call *call, struct epk_region *region, const void *site)
{
    call->region = region;
    call->site = site;
    if (!call_admit(call))
        return false;
    epk_enter_library(call->thread, false);
    callbacks_expect(call);
    call->begin = epk_now();
    return true;
}

static inline void after_poll(struct call *call, uint64_t end)
{
    if (!call->begin) {
        call->from = run->untimed.cursor;
        call->stamp = run->untimed.stamp;
        call->time_before = run->untimed.time;
    }
    callbacks_retract(call);
    if (run)
        catch_up(call, end);
}

bool poll_failed_timed(struct call *call, const void *frame)
{
    uint64_t end = epk_now();
    after_poll(call, end);
    if (EPK_UNLIKELY(is_paused()))
        return false;
    if (EPK_UNLIKELY(!run)) {
        if (!(run = calloc(1, sizeof *run)))
            return false;
        pthread_setspecific(run_key, run);
        untimed_polls = &run->untimed;
        run->clock_step = time_readings(1);
        run->idle_gap = measure_idle_gap(run->clock_step);
        epk_sleeps.is_counted = true;
    }
    return fold(call, frame, end < call->begin ? call->begin : end);
}

/* The sleep before a poll that succeeds belongs to the run that this ends. */
static void add_last_sleep(struct call *call, const void *frame)
{
    struct poll_gap gap = gap_before(call);
    epk_sleeps.ticks = 0;
    if (!is_quiet(gap) || !continue_run(call, gap, has_events_since_mark(call)) || !run->is_idle)
        return;
    struct poll_site *site = find_site(call, frame);
    if (!site && !(site = add_site(call, frame)))
        return;
    site->polls.ticks_idle += call->begin - run->last;
    site->polls.last_ticks = run->last = call->begin;
    memcpy(site->record, &site->polls, sizeof site->polls);
}

void poll_succeeded(struct call *call, const void *frame)
{
    call_returned(call);
    after_poll(call, call->end);
    call->thread->polled_idly = 0; /* what the recorder does from here on makes the run longer */
    call->entered = !is_paused();
    if (EPK_UNLIKELY(epk_sleeps.ticks) && call->entered)
        add_last_sleep(call, frame);
    if (call->entered)
        epk_call_begin_at(call->thread, call->region, call->site, call->begin);
    else
        epk_locate(call->thread, NULL, call->begin);
}

void poll_resume(struct call *call)
{
    mark_journal(call->thread);
}
