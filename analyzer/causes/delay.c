/* Delay costs: charges each wait to the call paths in which its cause worked longer than the waiter since
 * they last met, and to the cause's own waits in that interval, which pass the cost on in turn.
 *
 * Costs carry a label, so that they reach the report by kind and by the waiting call path at the end of
 * their chain: the index of one of the longest victims, or ANA_FOLLOWED_VICTIMS plus a kind. */
#include "analyzer/causes/inheritance.h"
#include "analyzer/causes/profile.h"
#include "common/search.h"

#include <math.h>

enum { LABELS = ANA_FOLLOWED_VICTIMS + DELAY_KIND_COUNT };

/* Shares of a victim below this part of a tick are followed by their kind alone, which keeps the labels few. */
#define NEGLIGIBLE_TICKS 1e-3

struct delay_location {
    struct ana_heirs heirs;
    struct ana_location *location;
    struct ana_blocks blocks;
    bool *claimed;
    uint32_t unclaimed_end; /* no wait from here on is unclaimed */
    uint32_t last_point;    /* where the last search ended */
};

struct delays {
    struct analysis *analysis;
    struct delay_location *locations;
    struct map victims, links;
    enum delay_kind kinds[LABELS];
    struct ana_vector work;
    int64_t *waiters_work; /* by the paths of the whole trace; zero between uses */
    struct ana_legacy *passed;
    struct ana_legacy_pool pool;
    uint32_t claim_box, reply_box;
};

/* Followed by the waiter's work as shares, then by what it inherited as rates, in ticks. */
struct claim {
    uint64_t ticks;
    uint32_t cause_location, cause_event, waiter, cut;
    uint32_t victim, kind;
    uint32_t share_count, cost_count;
};

struct reply {
    double indirect, unattributed;
    uint32_t waiter, cut, kind;
};

static struct ana_interval interval_before(const struct ana_location *location, uint32_t since, uint32_t cut,
                                           uint32_t end_wait)
{
    if (since == PEARL_NONE)
        return (struct ana_interval){0, cut, 0, end_wait};
    const struct ana_point *start = &location->points.items[since];
    uint32_t first_wait = start->waits_before;
    while (first_wait < end_wait && location->waits.items[first_wait].event == start->event)
        first_wait++;
    return (struct ana_interval){start->cut, cut, first_wait, end_wait};
}

/* Leaves the work in delays->work and returns the waiting. The synchronisation that opens the interval is no work. */
static uint64_t measure(struct delays *delays, struct delay_location *at, uint32_t since, struct ana_interval interval)
{
    uint64_t waiting = ana_work_in(at->location, &at->blocks, interval, &delays->work);
    if (since == PEARL_NONE)
        return waiting;
    const struct ana_point *start = &at->location->points.items[since];
    const struct pearl_timeline *timeline = &at->location->trace->timeline;
    uint32_t path = pearl_path_at(timeline, start->cut);
    if (path != PEARL_NO_PATH) {
        ana_vector_add(&delays->work, path, (int64_t)(pearl_time(timeline, start->cut) - start->resume));
        if (delays->work.ticks[path] < 0)
            delays->work.ticks[path] = 0;
    }
    return waiting;
}

static void lose(struct delays *delays, struct ana_location *location, uint32_t cut, double ticks)
{
    ana_add(location, METRIC_delay_unattributed, cut, ticks);
    delays->analysis->unattributed += ticks;
}

static double total_rate(const struct ana_legacy *legacy)
{
    double total = 0;
    for (uint32_t i = 0; legacy && i < legacy->count; i++)
        total += legacy->rates[i].rate;
    return total;
}

static uint32_t inherit(const struct delays *delays, const struct ana_wait *wait, const struct ana_legacy *legacy,
                        struct ana_rate *costs)
{
    double by_kind[DELAY_KIND_COUNT] = {0};
    uint32_t count = 0;
    for (const struct ana_rate *each = legacy->rates; each < legacy->rates + legacy->count; each++) {
        double cost = each->rate * (double)wait->ticks;
        /* Scalasca drops what MPI_Finalize inherits, so its kinds must not get it. */
        if (wait->pattern == METRIC_mpi_finalize_wait)
            by_kind[DELAY_OTHER] += cost;
        else if (each->label >= ANA_FOLLOWED_VICTIMS || cost < NEGLIGIBLE_TICKS)
            by_kind[delays->kinds[each->label]] += cost;
        else
            costs[count++] = (struct ana_rate){cost, each->label};
    }
    for (uint32_t kind = 0; kind < DELAY_KIND_COUNT; kind++)
        if (by_kind[kind] > 0)
            costs[count++] = (struct ana_rate){by_kind[kind], ANA_FOLLOWED_VICTIMS + kind};
    return count;
}

static void send_claim(struct delays *delays, struct delay_location *at, uint32_t index,
                       const struct ana_legacy *legacy)
{
    struct analysis *analysis = delays->analysis;
    const struct ana_location *location = at->location;
    const struct ana_wait *wait = &location->waits.items[index];
    const uint32_t *global_path = location->trace->process->global_path;
    uint32_t earlier = index;
    while (earlier && location->waits.items[earlier - 1].event == wait->event)
        earlier--;
    measure(delays, at, wait->order, interval_before(location, wait->order, wait->cut, earlier));
    struct ana_rate costs[LABELS];
    uint32_t cost_count = legacy ? inherit(delays, wait, legacy, costs) : 0;
    const uint64_t *victim = map_find(
        &delays->victims, pearl_pair(wait->pattern, global_path[pearl_path_at(&location->trace->timeline, wait->cut)]));
    const struct ana_vector *work = &delays->work;
    /* Claims need no order, so those on a long timeline are delivered stretch by stretch, the latest first. */
    uint32_t topic = wait->cause_location - wait->cause_event / 1024;
    struct claim *claim = exchange_reserve_on(
        &analysis->exchange, pearl_location_owner(analysis->trace, wait->cause_location), delays->claim_box, topic,
        sizeof *claim + work->count * sizeof(struct ana_share) + cost_count * sizeof *costs);
    *claim = (struct claim){wait->ticks,
                            wait->cause_location,
                            wait->cause_event,
                            location->number,
                            wait->cut,
                            victim ? (uint32_t)*victim : PEARL_NONE,
                            analysis->patterns->all[wait->pattern].delay,
                            (uint32_t)work->count,
                            cost_count};
    struct ana_share *shares = (struct ana_share *)(claim + 1);
    for (size_t i = 0; i < work->count; i++)
        shares[i] = (struct ana_share){work->ticks[work->paths[i]], global_path[work->paths[i]]};
    memcpy(shares + work->count, costs, cost_count * sizeof *costs);
}

static void on_release(void *context, struct ana_heirs *heirs, uint32_t index, const struct ana_legacy *legacy)
{
    struct delays *delays = context;
    struct delay_location *at = (struct delay_location *)heirs;
    const struct ana_wait *wait = &at->location->waits.items[index];
    bool claimed = at->claimed[index];
    at->claimed[index] = true;
    if (!wait->ticks)
        return;
    double ticks = (double)wait->ticks;
    if (legacy && (wait->pattern == METRIC_mpi_latesender || wait->pattern == METRIC_mpi_latereceiver))
        ana_add(at->location,
                wait->pattern == METRIC_mpi_latesender ? METRIC_mpi_wait_propagating_ls
                                                       : METRIC_mpi_wait_propagating_lr,
                wait->cut, legacy->propagating * ticks);
    if (claimed || wait->cause_location == PEARL_NONE)
        lose(delays, at->location, wait->cut, ticks * (total_rate(legacy) + !claimed));
    else
        send_claim(delays, at, index, legacy);
}

/* Claims mostly come in order, so the search spreads from where the last one ended. */
static const struct ana_point *find_cause(struct delay_location *at, const struct claim *claim)
{
    const struct ana_point *points = at->location->points.items;
    size_t count = at->location->points.count;
    uint64_t wanted = pearl_pair(claim->cause_event, claim->waiter);
    size_t low = at->last_point;
    size_t high = at->last_point;
    for (size_t step = 2; low && pearl_pair(points[low].event, points[low].peer) >= wanted; step *= 2)
        low = excess_u64(low, step);
    for (size_t step = 2; high < count && pearl_pair(points[high].event, points[high].peer) < wanted; step *= 2)
        high = min_u64(count, high + step);
    low = FIRST_WHERE(i, low, high, pearl_pair(points[i].event, points[i].peer) >= wanted);
    while (!(points[low].flags & ANA_CAUSE))
        low++;
    at->last_point = (uint32_t)low;
    return &points[low];
}

/* Reduces delays->work to what exceeds the waiter's, and returns its sum. */
static int64_t subtract_waiter(struct delays *delays, const uint32_t *global_path, const struct claim *claim)
{
    const struct ana_share *shares = (const struct ana_share *)(claim + 1);
    struct ana_vector *work = &delays->work;
    for (uint32_t i = 0; i < claim->share_count; i++)
        delays->waiters_work[shares[i].path] = shares[i].ticks;
    int64_t sum = 0;
    for (size_t i = 0; i < work->count; i++) {
        int64_t *ticks = &work->ticks[work->paths[i]];
        *ticks -= delays->waiters_work[global_path[work->paths[i]]];
        *ticks = *ticks < 0 ? 0 : *ticks;
        sum += *ticks;
    }
    for (uint32_t i = 0; i < claim->share_count; i++)
        delays->waiters_work[shares[i].path] = 0;
    return sum;
}

static struct ana_link *link_of(struct delays *delays, const struct pearl_process *process, uint32_t victim,
                                uint32_t path)
{
    struct analysis *analysis = delays->analysis;
    uint64_t key = pearl_pair(process->rank, victim << PEARL_PATH_BITS | path);
    const uint64_t *number = map_find(&delays->links, key);
    if (number)
        return &analysis->links.items[*number];
    *map_at(&delays->links, key) = analysis->links.count;
    array_push(&analysis->links,
               (struct ana_link){.victim = victim, .path = process->global_path[path], .process = process->rank});
    return array_last(&analysis->links);
}

enum term { SHORT_TERM, LONG_TERM };

static void charge_work(struct delays *delays, struct ana_location *location, enum term term, enum delay_kind kind,
                        uint32_t victim, double rate)
{
    const struct ana_vector *work = &delays->work;
    double *values =
        ana_column(location, term == LONG_TERM ? delay_metrics[kind].long_term : delay_metrics[kind].short_term);
    for (size_t i = 0; i < work->count; i++) {
        uint32_t path = work->paths[i];
        if (!work->ticks[path])
            continue;
        double cost = rate * (double)work->ticks[path];
        values[path] += cost;
        if (victim == PEARL_NONE)
            continue;
        struct ana_link *link = link_of(delays, location->trace->process, victim, path);
        link->ticks += cost;
        link->direct += term == SHORT_TERM ? cost : 0;
    }
}

static void add_rate(struct ana_legacy *legacy, struct ana_rate added)
{
    uint32_t place = 0;
    while (place < legacy->count && legacy->rates[place].label < added.label)
        place++;
    if (place < legacy->count && legacy->rates[place].label == added.label) {
        legacy->rates[place].rate += added.rate;
        return;
    }
    memmove(legacy->rates + place + 1, legacy->rates + place, (legacy->count++ - place) * sizeof added);
    legacy->rates[place] = added;
}

static void on_claim(void *context, const void *payload)
{
    struct delays *delays = context;
    struct analysis *analysis = delays->analysis;
    const struct claim *claim = payload;
    const struct ana_rate *costs =
        (const struct ana_rate *)((const struct ana_share *)(claim + 1) + claim->share_count);
    struct delay_location *at = &delays->locations[claim->cause_location - analysis->trace->first_location];
    const struct ana_point *cause = find_cause(at, claim);
    struct ana_interval interval = interval_before(at->location, cause->since, cause->cut, cause->waits_before);
    double waiting = (double)measure(delays, at, cause->since, interval);
    double whole = waiting + (double)subtract_waiter(delays, at->location->trace->process->global_path, claim);

    bool of_message = claim->kind == DELAY_LATE_SENDER || claim->kind == DELAY_LATE_RECEIVER;
    double ticks = (double)claim->ticks;
    double explained = whole > 0 && !of_message ? ticks : fmin(ticks, whole);
    double share = whole > 0 ? explained / whole : 0;
    struct reply reply = {of_message ? share * waiting : 0, ticks - explained, claim->waiter, claim->cut, claim->kind};
    struct ana_legacy *passed = delays->passed;
    passed->propagating = of_message ? share : 0;
    passed->count = 0;
    for (const struct ana_rate *cost = costs; cost < costs + claim->cost_count; cost++) {
        if (whole == 0) {
            reply.unattributed += cost->rate;
            continue;
        }
        charge_work(delays, at->location, LONG_TERM, delays->kinds[cost->label],
                    cost->label < ANA_FOLLOWED_VICTIMS ? cost->label : PEARL_NONE, cost->rate / whole);
        passed->rates[passed->count++] = (struct ana_rate){cost->rate / whole, cost->label};
    }
    charge_work(delays, at->location, SHORT_TERM, claim->kind, claim->victim, share);
    if (reply.indirect > 0 || reply.unattributed > 0)
        ANA_LETTER_TO(analysis, claim->waiter, delays->reply_box, struct reply) = reply;
    add_rate(passed,
             (struct ana_rate){share, claim->victim < ANA_FOLLOWED_VICTIMS ? claim->victim
                                                                           : ANA_FOLLOWED_VICTIMS + claim->kind});
    ana_heirs_pay(&at->heirs, interval.first_wait, interval.end_wait, waiting > 0 ? passed : NULL);
}

static void on_reply(void *context, const void *payload)
{
    struct delays *delays = context;
    const struct reply *reply = payload;
    struct ana_location *location = ana_location(delays->analysis, reply->waiter);
    ana_add(location,
            reply->kind == DELAY_LATE_SENDER ? METRIC_mpi_wait_indirect_latesender
                                             : METRIC_mpi_wait_indirect_latereceiver,
            reply->cut, reply->indirect);
    lose(delays, location, reply->cut, reply->unattributed);
}

static uint32_t count_workers(const struct pearl_trace *trace, const struct pearl_process *process)
{
    uint32_t count = 0;
    for (uint32_t thread = 0; thread < process->location_count; thread++)
        count += pearl_is_worker(trace, pearl_location(trace, process->first_location + thread));
    return count;
}

/* Nothing is known of a pause, so it is no idleness. */
static void forget_pauses(const struct pearl_trace *trace, const struct pearl_process *process, struct ana_vector *work)
{
    for (size_t i = 0; i < work->count; i++)
        if (pearl_region_of(trace, process, work->paths[i])->properties.kind == REGION_PAUSE)
            work->ticks[work->paths[i]] = 0;
}

/* The master's serial stretches keep all its workers idle. Called once to expect, and once to pay. */
static void charge_idle_threads(struct delays *delays, const struct pearl_process *process, bool paying)
{
    struct delay_location *at = &delays->locations[process->first_location - delays->analysis->trace->first_location];
    uint32_t workers = count_workers(delays->analysis->trace, process);
    uint32_t last_event = (uint32_t)excess_u64(pearl_event_count(&at->location->trace->timeline), 1);
    uint32_t first = 0;
    for (size_t i = 0; workers && i <= process->members.count; i++) {
        const struct pearl_member *member = i < process->members.count ? &process->members.items[i] : NULL;
        if (member && (member->location != process->first_location || !member->outermost))
            continue;
        struct ana_interval serial = {first, member ? member->fork : last_event, ana_waits_before(at->location, first),
                                      ana_waits_before(at->location, member ? member->fork : last_event + 1)};
        first = member ? member->join : 0;
        if (!paying) {
            ana_heirs_expect(&at->heirs, serial.first_wait, serial.end_wait);
            continue;
        }
        ana_work_in(at->location, &at->blocks, serial, &delays->work);
        forget_pauses(delays->analysis->trace, process, &delays->work);
        charge_work(delays, at->location, SHORT_TERM, DELAY_OMP_IDLE, PEARL_NONE, workers);
        *delays->passed = (struct ana_legacy){.count = 1};
        delays->passed->rates[0] = (struct ana_rate){workers, ANA_FOLLOWED_VICTIMS + DELAY_OMP_IDLE};
        ana_heirs_pay(&at->heirs, serial.first_wait, serial.end_wait, delays->passed);
    }
}

/* Skewed clocks can make waits each other's causes. The latest then goes ahead without its inheritance. */
static bool break_cycle(struct delays *delays)
{
    const struct pearl_trace *trace = delays->analysis->trace;
    uint64_t latest = 0;
    struct delay_location *chosen = NULL;
    for (struct delay_location *at = delays->locations; at < delays->locations + trace->locations.count; at++) {
        while (at->unclaimed_end && at->claimed[at->unclaimed_end - 1])
            at->unclaimed_end--;
        if (!at->unclaimed_end)
            continue;
        uint64_t time =
            1 + pearl_time(&at->location->trace->timeline, at->location->waits.items[at->unclaimed_end - 1].event);
        if (time > latest) {
            latest = time;
            chosen = at;
        }
    }
    uint64_t latest_of_all = latest;
    communicator_reduce_u64(trace->world, REDUCE_MAX, &latest_of_all, 1);
    uint64_t location = chosen && latest == latest_of_all ? chosen->location->number : UINT64_MAX;
    communicator_reduce_u64(trace->world, REDUCE_MIN, &location, 1);
    if (chosen && chosen->location->number == location)
        on_release(delays, &chosen->heirs, chosen->unclaimed_end - 1, NULL);
    return latest_of_all;
}

static void prepare(struct delays *delays, struct delay_location *at, struct ana_location *location)
{
    uint32_t count = (uint32_t)location->waits.count;
    *at = (struct delay_location){
        .heirs = {.pool = &delays->pool, .count = count, .release = on_release, .context = delays},
        .location = location,
        .claimed = xcalloc(count, sizeof(bool)),
        .unclaimed_end = count};
    ana_find_intervals(delays->analysis, location);
    ARRAY_EACH (point, &location->points)
        if (point->flags & ANA_CAUSE) {
            struct ana_interval interval = interval_before(location, point->since, point->cut, point->waits_before);
            ana_heirs_expect(&at->heirs, interval.first_wait, interval.end_wait);
        }
    if (location->number == location->trace->process->first_location)
        charge_idle_threads(delays, location->trace->process, false);
    ana_heirs_seal(&at->heirs);
}

static void start_wait(void *context, struct ana_location *location, uint32_t wait)
{
    struct delays *delays = context;
    ana_heirs_start(&delays->locations[location - delays->analysis->locations].heirs, wait);
}

void ana_add_delay_costs(struct analysis *analysis)
{
    const struct pearl_trace *trace = analysis->trace;
    struct delays delays = {.analysis = analysis,
                            .locations = xcalloc(trace->locations.count, sizeof *delays.locations),
                            .waiters_work = xcalloc(trace->tree.paths.count, sizeof(int64_t)),
                            .passed = xmalloc(sizeof *delays.passed + LABELS * sizeof(struct ana_rate))};
    ana_vector_open(&delays.work, trace->tree.paths.count);
    delays.claim_box = exchange_add_handler(&analysis->exchange, on_claim, &delays);
    delays.reply_box = exchange_add_handler(&analysis->exchange, on_reply, &delays);
    for (uint32_t i = 0; i < analysis->victims.count; i++) {
        const struct ana_tally *victim = &analysis->victims.items[i];
        *map_at(&delays.victims, pearl_pair(victim->pattern, victim->path)) = i;
        if (i < ANA_FOLLOWED_VICTIMS)
            delays.kinds[i] = analysis->patterns->all[victim->pattern].delay;
    }
    for (uint32_t kind = 0; kind < DELAY_KIND_COUNT; kind++)
        delays.kinds[ANA_FOLLOWED_VICTIMS + kind] = kind;

    for (size_t i = 0; i < trace->locations.count; i++)
        prepare(&delays, &delays.locations[i], &analysis->locations[i]);
    ARRAY_EACH (process, &trace->processes)
        charge_idle_threads(&delays, process, true);
    ana_visit_waits(analysis, ANA_BACKWARDS, start_wait, &delays);
    do
        exchange_finish(&analysis->exchange);
    while (break_cycle(&delays));

    for (size_t i = 0; i < trace->locations.count; i++) {
        ana_heirs_free(&delays.locations[i].heirs);
        ana_blocks_free(&delays.locations[i].blocks);
        free(delays.locations[i].claimed);
        array_free(&analysis->locations[i].points);
    }
    communicator_reduce_double(trace->world, REDUCE_SUM, &analysis->unattributed, 1);
    ana_vector_close(&delays.work);
    map_free(&delays.victims);
    map_free(&delays.links);
    ana_legacy_pool_free(&delays.pool);
    free(delays.passed);
    free(delays.waiters_work);
    free(delays.locations);
}
