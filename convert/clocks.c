#include "convert/clocks.h"

#include "convert/failure.h"
#include "convert/process_list.h"

#include <signal.h>

/* Time 0 lies this far before the first process: room for hosts whose wall clocks are behind. */
#define LEAD_NS (INT64_C(86400) * 1000000000)

struct host {
    struct journal_clock first, last;
    const struct journal_clock_offset *offsets;
    struct journal_sync_points sync_points; /* for each, the earliest time among its ranks */
    struct clock_map map;
    double nominal_scale;
};

/* A rank may be held up on its way out of a call, but cannot leave early. */
static void add_sync_points(struct journal_sync_points *host, const struct journal_sync_points *rank)
{
    struct journal_sync_points other = *rank;
    if ((uint64_t)rank->count << rank->shift > (uint64_t)host->count << host->shift) {
        other = *host;
        *host = *rank;
    }
    for (uint64_t i = 0; i < host->count; i++) {
        uint64_t ticks = journal_sync_point(&other, i << host->shift);
        if (ticks && ticks < host->ticks[i])
            host->ticks[i] = ticks;
    }
}

static void add_process(struct host *host, const struct journal_process *head)
{
    if (!host->first.ticks || head->first_clock.ticks < host->first.ticks)
        host->first = head->first_clock;
    if (journal_latest_clock(head)->ticks > host->last.ticks)
        host->last = *journal_latest_clock(head);
    host->nominal_scale = 1e6 / journal_nominal_khz(head);
    if (head->offsets[0].ticks)
        host->offsets = head->offsets;
    add_sync_points(&host->sync_points, &head->sync_points);
}

/* `otherwise` is what to expect, and serves where the readings are too close or garbled. */
static double slope(uint64_t from_ticks, uint64_t to_ticks, uint64_t from_time, uint64_t to_time, double otherwise)
{
    double scale = to_ticks > from_ticks ? (double)(to_time - from_time) / (double)(to_ticks - from_ticks) : 0;
    return scale > 0 && scale < 100 * otherwise ? scale : otherwise;
}

static void map_by_wall_clock(struct host *host, uint64_t origin)
{
    host->map = (struct clock_map){host->first.ticks, host->first.realtime_ns - origin,
                                   slope(host->first.ticks, host->last.ticks, host->first.monotonic_ns,
                                         host->last.monotonic_ns, host->nominal_scale)};
}

/* For older journals, whose ranks measured their offsets to rank 0. A second measurement corrects the drift too. */
static void map_by_offsets(struct host *host, const struct clock_map *reference)
{
    const struct journal_clock_offset *start = &host->offsets[0], *end = &host->offsets[1];
    host->map.ticks = start->ticks;
    host->map.time = clock_map_time(reference, start->reference_ticks);
    host->map.scale = slope(start->ticks, end->ticks, host->map.time, clock_map_time(reference, end->reference_ticks),
                            host->map.scale);
}

/* A synchronisation point in the host's ticks, and how many nanoseconds later the reference host's map puts it. */
struct offset_sample {
    uint64_t ticks;
    int64_t offset;
};

static int by_offset(const void *left, const void *right)
{
    const struct offset_sample *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* The median offset in a range of ticks. Of two middle ones, that which corrects the wall clock less. */
static struct offset_sample median_between(const struct offset_sample *samples, size_t count, uint64_t from,
                                           uint64_t to)
{
    struct offset_sample chosen[JOURNAL_SYNC_POINTS];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (samples[i].ticks >= from && samples[i].ticks <= to)
            chosen[kept++] = samples[i];
    qsort(chosen, kept, sizeof *chosen, by_offset);
    return chosen[chosen[kept / 2].offset > 0 ? (kept - 1) / 2 : kept / 2];
}

/* Tukey's resistant line: through the medians of the first and the last third. Where those lie close together in
 * the run, their scatter would outweigh any drift, and the host's own rate is kept. */
static void map_by_sync_points(struct host *host, const struct host *reference)
{
    struct offset_sample samples[JOURNAL_SYNC_POINTS];
    size_t count = 0;
    uint64_t first = UINT64_MAX, last = 0;
    for (uint64_t i = 0; i < host->sync_points.count; i++) {
        uint64_t ticks = host->sync_points.ticks[i],
                 there = journal_sync_point(&reference->sync_points, i << host->sync_points.shift);
        if (!there)
            continue;
        samples[count++] = (struct offset_sample){
            ticks, (int64_t)(clock_map_time(&reference->map, there) - clock_map_time(&host->map, ticks))};
        first = ticks < first ? ticks : first;
        last = ticks > last ? ticks : last;
    }
    if (!count)
        return;
    struct offset_sample early = median_between(samples, count, first, first + (last - first) / 3),
                         late = median_between(samples, count, last - (last - first) / 3, last);
    bool shows_drift = late.ticks - early.ticks > (host->last.ticks - host->first.ticks) / 4;
    struct offset_sample anchor = shows_drift ? early : median_between(samples, count, first, last);
    uint64_t time = clock_map_time(&host->map, anchor.ticks) + (uint64_t)anchor.offset,
             later = clock_map_time(&host->map, late.ticks) + (uint64_t)late.offset;
    host->map = (struct clock_map){anchor.ticks, time,
                                   shows_drift ? slope(early.ticks, late.ticks, time, later, host->map.scale)
                                               : host->map.scale};
}

static uint32_t host_number(struct intern *names, const struct journal_process *head)
{
    char *name = xformat("%s %d", head->host, head->uses_tsc);
    uint32_t number = intern_text(names, name);
    free(name);
    return number;
}

static void set_end_times(struct process_list *processes, uint64_t ended)
{
    uint64_t run_end = ended > processes->run.realtime_origin ? ended - processes->run.realtime_origin : 0;
    ARRAY_EACH (entry, &processes->all) {
        entry->exit_time = *entry->name ? clock_map_time(&entry->clock, journal_latest_clock(&entry->head)->ticks) : 0;
        run_end = entry->exit_time > run_end ? entry->exit_time : run_end;
    }
    ARRAY_EACH (entry, &processes->all) /* the launcher is slow to end the others after shmem_global_exit */
        if (processes->run.ended_normally && *entry->name && entry->head.failure.by_shmem)
            run_end = entry->exit_time < run_end ? entry->exit_time : run_end;
    /* After a failure a launcher takes seconds to end, while its ranks are dead. The sampler has kept the clocks of
     * those that ran up to date. */
    const struct process_entry *first = failure_first(processes);
    json_int_t signal = json_integer_value(json_object_get(processes->launch, "status")) - 128;
    bool has_killed_rank = (signal == SIGKILL || signal == SIGSEGV || signal == SIGBUS) &&
                           !json_integer_value(json_object_get(processes->launch, "signal"));
    ARRAY_EACH (entry, &processes->all) {
        const struct journal_process *head = &entry->head;
        bool shows_life = head->is_sampled && head->head.version >= 3 && !head->head.stopped;
        entry->last_run_time = shows_life && has_killed_rank && !first ? entry->exit_time : UINT64_MAX;
        if (first && failure_time(entry) != UINT64_MAX && !head->has_exited)
            entry->exit_time = failure_time(entry);
        else if (first && shows_life && !head->has_exited)
            entry->exit_time = entry->exit_time > failure_time(first) ? entry->exit_time : failure_time(first);
        else if (!head->has_exited && !(processes->run.ended_normally && head->has_finalized && !head->head.stopped))
            entry->exit_time = run_end;
        if (head->head.stopped)
            entry->end_time = clock_map_time(&entry->clock, head->stopped_ticks ? head->stopped_ticks
                                                                                : journal_latest_clock(head)->ticks);
        else
            entry->end_time = entry->exit_time;
    }
}

void clocks_align(struct process_list *processes, uint64_t ended)
{
    struct intern names = {0};
    struct host *hosts = xcalloc(processes->all.count, sizeof *hosts);
    ARRAY_EACH (entry, &processes->all)
        if (*entry->name)
            add_process(&hosts[host_number(&names, &entry->head)], &entry->head);
    processes->run.realtime_origin = hosts[0].first.realtime_ns - LEAD_NS;
    bool has_reference = *processes->all.items[0].name; /* offsets are measured against rank 0, whose host is first */
    for (size_t i = 0; i < names.entries.count; i++) {
        map_by_wall_clock(&hosts[i], processes->run.realtime_origin);
        if (i && has_reference && hosts[i].offsets)
            map_by_offsets(&hosts[i], &hosts[0].map);
        else if (i)
            map_by_sync_points(&hosts[i], &hosts[0]);
    }
    ARRAY_EACH (entry, &processes->all)
        if (*entry->name)
            entry->clock = hosts[host_number(&names, &entry->head)].map;
    failure_forget_survived(processes);
    set_end_times(processes, ended);
    intern_free(&names);
    free(hosts);
}
