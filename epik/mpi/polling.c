#include "epik/mpi/polling.h"

#include "epik/mpi/rounds.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum {
    MOST_SITES = 8,
    IDLE_GAP_NS = 300,      /* a loop that only polls is back sooner */
    WARM_UP_NS = 1000,      /* the first rounds of such a loop are slower */
    LONG_NS = 100000,       /* worth a record, or a system call */
    INTERRUPTION_SHARE = 8, /* interrupts and the like may take an eighth of an idle run */
};

struct poll_site {
    const void *site, *frame;
    const struct epk_region *region;
    struct mpi_polls polls;
    void *record;
    bool has_awaits;
};

struct core_use {
    uint64_t monotonic_ns, cpu_ns;
    long sleeps;
};

struct poll_run {
    struct journal_mark mark; /* after its records */
    uint64_t spills;
    uint64_t first, last;   /* where the run began, and its latest poll ended */
    uint64_t quiet_since;   /* the end of the latest long gap */
    uint64_t interruptions; /* the sum of the long gaps in an idle run */
    bool is_open, is_idle, has_use;
    struct core_use use;
    struct mpi_rounds latest_round, rounds;
    void *rounds_record;
    unsigned site_count;
    struct poll_site sites[MOST_SITES];
};

/* On the heap: the adapter is loaded late, and glibc has little room for such a library's thread-local data. */
static EPK_THREAD_LOCAL struct poll_run *run;
static pthread_key_t run_key;

static void free_run(void *ended)
{
    run = NULL;
    free(ended);
}

static void __attribute__((constructor)) create_run_key(void)
{
    pthread_key_create(&run_key, free_run);
}

static inline uint64_t ticks(uint64_t ns)
{
    return epk_uses_tsc ? ns * ARCH_CYCLES_PER_NS : ns;
}

static void note_core_use(void)
{
    struct rusage usage;
    struct timespec cpu;
    run->has_use = !getrusage(RUSAGE_THREAD, &usage) && !clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
    if (run->has_use)
        run->use =
            (struct core_use){epk_monotonic_ns(), cpu.tv_sec * UINT64_C(1000000000) + cpu.tv_nsec, usage.ru_nvcsw};
}

/* Whether the thread spent the gap waiting for a core, neither working nor sleeping. */
static bool was_preempted(uint64_t gap)
{
    struct core_use before = run->use;
    bool is_known = run->has_use;
    note_core_use();
    uint64_t passed = run->use.monotonic_ns - before.monotonic_ns, used = run->use.cpu_ns - before.cpu_ns;
    return is_known && run->use.sleeps == before.sleeps && passed > used && ticks(passed - used) > gap / 2;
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
    run->interruptions = 0;
    run->site_count = 0;
    run->rounds_record = NULL;
    run->has_use = false;
}

/* A long gap between two polls ends the idleness of a run, unless preemption or interrupts explain it. */
static void after_long_gap(uint64_t begin)
{
    uint64_t gap = begin - run->last, length = run->last - run->first;
    run->quiet_since = begin;
    if (!run->is_idle || (gap > ticks(LONG_NS) && was_preempted(gap)))
        return;
    run->interruptions += gap;
    if (run->interruptions <= length / INTERRUPTION_SHARE + ticks(WARM_UP_NS))
        return;
    if (length > ticks(LONG_NS)) {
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
    site.record = epk_record_blob(thread, MPI_RECORD_POLLS, EPK_FIELDS(slot), &site.polls, sizeof site.polls);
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

static void record_single(struct call *call)
{
    struct epk_thread *thread = call->thread;
    epk_call_begin_at(thread, call->region, call->site, call->begin);
    uint64_t end = epk_now(); /* anew, or our own work would look like the program's */
    epk_call_end_at(thread, end);
    start_run(true, end);
    run->is_open = true;
    mark_journal(thread);
}

static inline bool fold(struct call *call, const void *frame, uint64_t end)
{
    struct mpi_rounds round;
    bool has_events = run->mark.position != epk_position(call->thread);
    if (EPK_UNLIKELY(!run->is_open || call->begin < run->last)) {
        run->latest_round.depth = 0;
        record_single(call);
        return false;
    }
    if (EPK_UNLIKELY(has_events) && !round_retract(call->thread, &run->mark, &run->latest_round, &round)) {
        record_single(call);
        return false;
    }
    if (EPK_UNLIKELY(call->begin - run->last > ticks(IDLE_GAP_NS)))
        after_long_gap(call->begin);
    else if (EPK_UNLIKELY(!run->is_idle && call->begin - run->quiet_since > ticks(LONG_NS)))
        start_run(true, run->last);
    if (EPK_UNLIKELY(has_events) && round.depth)
        count_round(call->thread, &round);

    struct poll_site *site = run->sites, *sites_end = run->sites + run->site_count;
    while (site < sites_end && (site->site != call->site || site->frame != frame || site->region != call->region))
        site++;
    if (EPK_UNLIKELY(site == sites_end)) {
        site = add_site(call, frame);
        if (!site)
            return run->is_open = false;
        end = epk_now();
    }
    site->polls.visits++;
    site->polls.last_ticks = end;
    site->polls.ticks_inside += end - call->begin;
    if (run->is_idle)
        site->polls.ticks_idle += end - run->last;
    memcpy(site->record, &site->polls, sizeof site->polls);
    run->last = end;

    /* Time that the thread was preempted inside the call must not be credited to a later gap. */
    if (EPK_UNLIKELY(run->is_idle && (run->has_use ? end - call->begin : 16 * (end - run->first)) > ticks(LONG_NS))) {
        note_core_use();
        run->last = epk_now();
        site->polls.ticks_idle += run->last - end;
    }
    if (EPK_UNLIKELY(!site->has_awaits && end - run->first > ticks(LONG_NS)))
        return site->has_awaits = true;
    /* The function hooks take their fast path only while the thread's time is recent. This record is retracted with
     * the next round. */
    if (EPK_UNLIKELY(has_events))
        epk_advance(call->thread, end);
    return false;
}

bool poll_failed(struct call *call, const void *frame)
{
    uint64_t end = epk_now();
    if (EPK_UNLIKELY(is_paused()))
        return false;
    if (EPK_UNLIKELY(!run)) {
        if (!(run = calloc(1, sizeof *run)))
            return false;
        pthread_setspecific(run_key, run);
    }
    return fold(call, frame, end < call->begin ? call->begin : end);
}

void poll_resume(struct call *call)
{
    mark_journal(call->thread);
}
