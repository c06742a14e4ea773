/* Proposes remedies for the time that devices spend on copies, and for what it costs to launch small operations. */
#include "analyzer/findings/costs.h"
#include "pearl/devices.h"

#include <math.h>

/* On any device, operations that run longer than this on average pay for their launches. */
#define MOST_SMALL_SECONDS 100e-6
/* Launches that take longer than this on average have waited for something that the trace does not show. */
#define MOST_LAUNCH_SECONDS 500e-6

/* A change by adjustments, and what they take from each call path. */
struct savings {
    struct ana_plan *plan;
    struct pearl_change *change;
    uint64_t *ticks;
};

static struct savings open_savings(struct ana_plan *plan)
{
    return (struct savings){plan, ana_new_change(plan, PEARL_SCALE, true),
                            xcalloc(plan->survey->path_count, sizeof(uint64_t))};
}

/* Shortens the stretch that ends at an event, to the credit of an operation. */
static void save(struct savings *savings, const struct pearl_operation *operation, struct pearl_event_id at,
                 uint64_t ticks)
{
    const struct pearl_trace *trace = savings->plan->survey->trace;
    const struct pearl_location *stream = pearl_location(trace, operation->begin.location);
    ticks = pearl_scaled(trace, stream, operation->begin.event, ticks);
    ana_adjust_scaled(savings->plan, savings->change, at.location, at.event, -(double)ticks);
    savings->ticks[ana_global_path(stream, operation->begin.event)] += ticks;
}

/* Collective. NULL if they are too small to matter. */
static struct ana_proposal *propose_savings(struct savings *savings, enum remedy remedy, enum finding_kind kind)
{
    const struct ana_survey *survey = savings->plan->survey;
    communicator_reduce_u64(survey->trace->world, REDUCE_SUM, savings->ticks, survey->path_count);
    double *amounts = xcalloc(survey->path_count, sizeof *amounts), sum = 0;
    for (size_t path = 0; path < survey->path_count; path++)
        sum += amounts[path] = (double)savings->ticks[path];
    struct ana_proposal *proposal = NULL;
    if (sum >= (double)survey->least_ticks) {
        ana_sort_adjustments(savings->plan, savings->change);
        proposal = ana_propose(savings->plan, remedy, kind, savings->change);
        proposal->family = ana_cost_family(kind);
        proposal->causes = ana_largest_causes(amounts, survey->path_count);
    }
    free(amounts);
    free(savings->ticks);
    return proposal;
}

static bool is_copy(const struct pearl_trace *trace, const struct pearl_operation *operation)
{
    return pearl_kind_at(trace, pearl_location(trace, operation->begin.location), operation->begin.event) ==
           REGION_DEVICE_COPY;
}

/* A time in which some kernel runs, and all such time before it. */
struct busy_period {
    uint64_t begin, end, before;
};
typedef ARRAY(struct busy_period) busy_period_array;

static busy_period_array find_busy_periods(const struct pearl_trace *trace, const struct pearl_device *device)
{
    busy_period_array periods = {0};
    array_push(&periods, (struct busy_period){0});
    ARRAY_EACH (each, &device->operations) {
        struct busy_period last = *array_last(&periods);
        if (pearl_is_transfer(trace, (*each)->begin))
            continue;
        if (pearl_begin_of(trace, *each) > last.end)
            array_push(&periods,
                       (struct busy_period){pearl_begin_of(trace, *each), 0, last.before + last.end - last.begin});
        array_last(&periods)->end = max_u64(last.end, pearl_end_of(trace, *each));
    }
    return periods;
}

/* The time of kernels up to a moment. */
static uint64_t busy_until(const busy_period_array *periods, uint64_t time)
{
    const struct busy_period *last =
        &periods->items[FIRST_WHERE(i, 1, periods->count, periods->items[i].begin > time) - 1];
    return last->before + min_u64(time, last->end) - last->begin;
}

/* A copy can hide behind the kernels just before and after it, as far as no other has. Kernel time is the clock. */
static void hide_copies(struct savings *savings, const struct pearl_device *device)
{
    const struct pearl_trace *trace = savings->plan->survey->trace;
    busy_period_array periods = find_busy_periods(trace, device);
    const struct pearl_operation *const *all = device->operations.items;
    uint64_t used = 0, group = 0; /* copies with no kernel between them are one group */
    for (size_t i = 0, next = 0, count = device->operations.count; i < count; i++) {
        if (!is_copy(trace, all[i]))
            continue;
        uint64_t begin = pearl_begin_of(trace, all[i]), end = pearl_end_of(trace, all[i]);
        uint64_t at = busy_until(&periods, begin), hidden = busy_until(&periods, end) - at;
        while (next < count &&
               (!is_copy(trace, all[next]) || busy_until(&periods, pearl_begin_of(trace, all[next])) <= at))
            next++;
        used = max_u64(used, at > group ? group : 0) + hidden;
        group = at;
        uint64_t room =
            excess_u64(busy_until(&periods, next < count ? pearl_begin_of(trace, all[next]) : UINT64_MAX), used);
        uint64_t ticks = min_u64(end - begin - hidden, room);
        used += ticks;
        save(savings, all[i], pearl_end_event_of(all[i]), ticks);
    }
    array_free(&periods);
}

static void propose_for_copies(struct ana_plan *plan, const pearl_device_array *devices)
{
    struct savings savings = open_savings(plan);
    ARRAY_EACH (device, devices)
        hide_copies(&savings, device);
    propose_savings(&savings, REMEDY_OVERLAP_COPIES, FINDING_COPIES);
    struct pearl_change *none = ana_new_change(plan, PEARL_SCALE, false);
    for (uint32_t path = 0; path < plan->survey->path_count; path++)
        none->weights[path] = plan->survey->metrics[path] == METRIC_gpu_copy ? PEARL_FULL_WEIGHT : 0;
    ana_propose_without(plan, REMEDY_MOVE_LESS_DATA, FINDING_COPIES, none);
}

/* Between two events, apart from waiting and from the cost of recording. */
static uint64_t cost_between(const struct ana_survey *survey, struct pearl_event_id since, uint32_t until)
{
    const struct pearl_trace *trace = survey->trace;
    uint64_t ticks = pearl_time_of(trace, (struct pearl_event_id){since.location, until}) - pearl_time_of(trace, since);
    uint64_t waiting = ana_waiting_between(survey->evidence->graph, since.location, since.event, until);
    return pearl_times(excess_u64(ticks, waiting), 1 - pearl_recording_share(trace, since));
}

/* In ticks: the launching call, the time until the stream begins once it could, and the operation. */
struct launch_times {
    uint64_t call, start, running;
};

/* Operations of one call follow each other, and the first has its cost. */
static struct launch_times times_of(const struct ana_survey *survey, const struct pearl_device *device, size_t index)
{
    const struct pearl_operation *own = device->operations.items[index];
    bool has_call = own->launch.location != PEARL_NONE &&
                    !(index && pearl_is_same_event(own->launch, device->operations.items[index - 1]->launch));
    return (struct launch_times){
        has_call ? cost_between(survey, own->launch, own->launch_leave) : 0,
        cost_between(survey, (struct pearl_event_id){own->begin.location, own->begin.event - 1}, own->begin.event),
        pearl_end_of(survey->trace, own) - pearl_begin_of(survey->trace, own)};
}

/* The operations of a call path, but for the first: that stays when they are fused, and may have been compiled. */
struct launch_sums {
    const struct pearl_operation *first;
    double count, cost, running;
};

static struct launch_sums *sums_of(const struct pearl_trace *trace, struct launch_sums *all,
                                   const struct pearl_operation *operation)
{
    return &all[pearl_path_at(&pearl_location(trace, operation->begin.location)->timeline, operation->begin.event)];
}

/* Fusing spares a small operation its call, its start, and the time that even the device's shortest one takes. */
static void fuse(struct savings *savings, const struct pearl_device *device, bool *is_fused)
{
    const struct ana_survey *survey = savings->plan->survey;
    const struct pearl_trace *trace = survey->trace;
    struct launch_sums *all = xcalloc(device->process->tree.paths.count, sizeof *all);
    uint64_t shortest = UINT64_MAX;
    for (size_t i = 0; i < device->operations.count; i++) {
        struct launch_sums *sums = sums_of(trace, all, device->operations.items[i]);
        struct launch_times times = times_of(survey, device, i);
        if (!times.running) /* as outside a part of the trace */
            continue;
        shortest = min_u64(shortest, times.running);
        *sums = !sums->first ? (struct launch_sums){.first = device->operations.items[i]}
                             : (struct launch_sums){sums->first, sums->count + 1,
                                                    sums->cost + (double)(times.call + times.start),
                                                    sums->running + (double)times.running};
    }
    for (size_t i = 0; i < device->operations.count; i++) {
        const struct pearl_operation *own = device->operations.items[i];
        const struct launch_sums *sums = sums_of(trace, all, own);
        if (own == sums->first || pearl_seconds(trace->defs, sums->running) >= MOST_SMALL_SECONDS * sums->count)
            continue;
        struct launch_times times = times_of(survey, device, i);
        double share = fmin(1, MOST_LAUNCH_SECONDS * sums->count / pearl_seconds(trace->defs, fmax(1, sums->cost)));
        if (times.call)
            save(savings, own, (struct pearl_event_id){own->launch.location, own->launch_leave},
                 pearl_times(times.call, share));
        save(savings, own, own->begin, pearl_times(times.start, share));
        save(savings, own, pearl_end_event_of(own), min_u64(min_u64(shortest, times.running), times.start));
        is_fused[own - device->process->operations.items] = true;
    }
    free(all);
}

/* A synchronisation of its own goes with a fused operation. */
static void spare_synchronisations(struct savings *savings, const struct pearl_process *process, const bool *is_fused)
{
    const struct pearl_device_wait *spared = NULL;
    ARRAY_EACH (wait, &process->device_waits) {
        const struct pearl_operation *awaited = &process->operations.items[wait->operation];
        bool is_new = wait == process->device_waits.items || wait[-1].operation != wait->operation;
        if (!is_fused[wait->operation] || !is_new || pearl_is_same_event(wait->enter, awaited->launch) ||
            (spared && pearl_is_same_event(wait->enter, spared->enter)))
            continue;
        save(savings, awaited, (struct pearl_event_id){wait->enter.location, wait->leave},
             cost_between(savings->plan->survey, wait->enter, wait->leave));
        spared = wait;
    }
}

static void propose_fusing(struct ana_plan *plan, const pearl_device_array *devices)
{
    struct savings savings = open_savings(plan);
    for (size_t first = 0, end = 0; first < devices->count; first = end) {
        const struct pearl_process *process = devices->items[first].process;
        bool *is_fused = xcalloc(process->operations.count, sizeof *is_fused);
        for (; end < devices->count && devices->items[end].process == process; end++)
            fuse(&savings, &devices->items[end], is_fused);
        spare_synchronisations(&savings, process, is_fused);
        free(is_fused);
    }
    struct ana_proposal *proposal = propose_savings(&savings, REMEDY_FUSE_LAUNCHES, FINDING_LAUNCHES);
    if (proposal)
        proposal->is_bound = true;
}

void ana_propose_for_device_costs(struct ana_plan *plan)
{
    propose_for_copies(plan, plan->survey->evidence->devices);
    propose_fusing(plan, plan->survey->evidence->devices);
}
