#include "analyzer/findings/steps.h"

#include "analyzer/findings/step_alignment.h"
#include "pearl/part.h"

#include <math.h>

/* Visits that would have to grow more are too short to say where in a step the work belongs. */
#define MOST_GROWTH 10

/* By call path: whether any MPI call on it has needs. */
static uint64_t *find_synchronising(const struct ana_survey *survey)
{
    const struct pearl_trace *trace = survey->trace;
    uint64_t *gated = xcalloc(survey->path_count, sizeof *gated);
    ARRAY_EACH (process, &trace->processes) {
        const struct pearl_location *master = pearl_location(trace, process->first_location);
        const pearl_edge_array *edges = &pearl_graph_at(survey->evidence->graph, process->first_location)->edges;
        ARRAY_EACH (edge, edges) {
            pearl_prefetch_gate(&master->timeline, edges, (size_t)(edge - edges->items));
            uint32_t path = ana_global_path(master, edge->since);
            if (path != PEARL_NONE && !gated[path] && !pearl_need_is_among_threads(edge->kind))
                gated[path] = region_communicates(ana_region_at(survey, path)->properties.kind) &&
                              !region_is_poll(ana_region_at(survey, path)->properties.kind);
        }
    }
    communicator_reduce_u64(trace->world, REDUCE_MAX, gated, survey->path_count);
    return gated;
}

/* Such a visit ends no step, and the rank that it waits for has not made it. */
static bool hangs_in(const struct pearl_location *location, uint32_t path)
{
    return location->unfinished.count &&
           pearl_path_at(&location->timeline, array_last(&location->unfinished)->enter) == path;
}

/* Moves call paths from `open` to `ends_step` if all ranks visit their class equally often, and returns those visits.
 */
static uint64_t find_common(const struct ana_survey *survey, bool by_region, uint64_t *open, bool *ends_step)
{
    const struct pearl_trace *trace = survey->trace;
    size_t count = by_region ? trace->defs->regions.count : survey->path_count;
    uint64_t *sums = xcalloc(count, sizeof *sums), *most = xcalloc(count, sizeof *most),
             *own = xcalloc(count, sizeof *own);
    ARRAY_EACH (process, &trace->processes)
        for (int clearing = 0; clearing <= 1 && ana_is_surveyed(survey, process); clearing++)
            for (uint32_t i = 0; i < process->tree.paths.count; i++) {
                uint32_t class = by_region ? process->tree.paths.items[i].region : process->global_path[i];
                uint64_t visits = open[process->global_path[i]] && !clearing
                                      ? pearl_visits_of(pearl_location(trace, process->first_location), i)
                                      : 0;
                if (trace->periods.count) /* those of the whole run, as the edges of stretches cut them unequally */
                    visits = pearl_times(visits, pearl_location(trace, process->first_location)->scales[i].visits);
                visits -= visits && hangs_in(pearl_location(trace, process->first_location), i);
                sums[class] += visits;
                own[class] = clearing ? 0 : own[class] + visits;
                most[class] = max_u64(most[class], own[class]);
            }
    communicator_reduce_u64(trace->world, REDUCE_SUM, sums, count);
    communicator_reduce_u64(trace->world, REDUCE_MAX, most, count);
    uint64_t visits = 0;
    for (size_t class = 0; class < count; class ++)
        visits += sums[class] == most[class] * survey->ranks ? most[class] : 0;
    for (uint32_t path = 0; path < survey->path_count; path++) {
        uint32_t class = by_region ? trace->tree.paths.items[path].region : path;
        if (open[path] && sums[class] == most[class] * survey->ranks) {
            open[path] = false;
            ends_step[path] = true;
        }
    }
    free(sums);
    free(most);
    free(own);
    return visits;
}

static void find_ends(const struct pearl_location *master, const bool *ends_step, uint32_t count, uint64_t *ends)
{
    const struct pearl_process *process = master->process;
    uint32_t step = 0, previous = PEARL_NO_PATH;
    for (uint32_t event = 0; event < pearl_event_count(&master->timeline) && step + 1 < count; event++) {
        uint32_t path = pearl_path_at(&master->timeline, event);
        if (previous != PEARL_NO_PATH && ends_step[process->global_path[previous]] &&
            path == process->tree.paths.items[previous].parent)
            ends[step++] = pearl_time(&master->timeline, event);
        previous = path;
    }
    while (step < count)
        ends[step++] = UINT64_MAX;
}

/* Collective. The most that a process has in the trace, where a step's last call may also be cut by an edge. */
static uint64_t count_traced(const struct pearl_trace *trace, const bool *ends_step)
{
    uint64_t most = 0;
    ARRAY_EACH (process, &trace->processes) {
        uint64_t count = 1 + trace->periods.count;
        for (uint32_t path = 0; path < process->tree.paths.count; path++)
            if (ends_step[process->global_path[path]])
                count += pearl_visits_of(pearl_location(trace, process->first_location), path);
        most = max_u64(most, count);
    }
    communicator_reduce_u64(trace->world, REDUCE_MAX, &most, 1);
    return most;
}

/* Makes the hang a step of its own, from the start of the event that reaches into it. */
static void set_hang_apart(struct ana_plan *plan, struct ana_steps *steps)
{
    const struct pearl_trace *trace = plan->survey->trace;
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct pearl_location *master = pearl_location(trace, trace->processes.items[i].first_location);
        uint64_t *ends = ana_allocate(plan, steps->count + 1, sizeof *ends);
        uint64_t hang =
            master->timeline.events.count ? pearl_time(&master->timeline, ana_event_at_hang(plan->survey, master)) : 0;
        for (uint32_t step = 0; step < steps->count; step++)
            ends[step] = min_u64(steps->ends[i][step], hang);
        ends[steps->count] = UINT64_MAX;
        steps->ends[i] = ends;
    }
    steps->count++;
}

static const struct ana_steps *steps_of(struct ana_plan *plan)
{
    if (plan->steps)
        return plan->steps;
    const struct ana_survey *survey = plan->survey;
    const struct pearl_trace *trace = survey->trace;
    uint64_t *open = find_synchronising(survey);
    bool *ends_step = xcalloc(survey->path_count, sizeof *ends_step);
    /* Ranks may make the same operation from different lines. */
    uint64_t count = 1 + find_common(survey, false, open, ends_step);
    count += find_common(survey, true, open, ends_step);
    if (trace->periods.count)
        count = min_u64(count, count_traced(trace, ends_step));
    struct ana_steps *steps = plan->steps = ana_allocate(plan, 1, sizeof *steps);
    steps->count = (uint32_t)min_u64(count, 1 + trace->event_count / survey->ranks); /* a trace may claim any visits */
    steps->ends = ana_allocate(plan, trace->processes.count, sizeof *steps->ends);
    for (size_t i = 0; i < trace->processes.count; i++) {
        steps->ends[i] = ana_allocate(plan, steps->count, sizeof **steps->ends);
        find_ends(pearl_location(trace, trace->processes.items[i].first_location), ends_step, steps->count,
                  steps->ends[i]);
    }
    if (trace->periods.count)
        ana_align_steps(plan, steps);
    if (survey->hang != UINT64_MAX)
        set_hang_apart(plan, steps);
    free(ends_step);
    free(open);
    return steps;
}

float *ana_thread_shares(const struct ana_survey *survey, const struct pearl_process *process)
{
    float *shares = xcalloc(process->tree.paths.count, sizeof *shares);
    for (uint32_t path = 0; path < process->tree.paths.count; path++) {
        uint32_t sharers = 0;
        if (survey->scopes[process->global_path[path]] != PEARL_NONE)
            sharers = survey->team_sizes[process - survey->trace->processes.items];
        else
            for (uint32_t thread = 0; thread < process->location_count; thread++)
                sharers += ana_ticks_in(survey, process->first_location + thread, path) > 0;
        shares[path] = 1.0F / (float)max_u64(1, sharers);
    }
    return shares;
}

float ana_place_work(const struct ana_plan *plan, struct pearl_change *change, uint32_t location, size_t *gate,
                     const uint64_t period[2], double load, double more, bool among_threads)
{
    if (more <= MOST_GROWTH * load)
        return load > 0 ? (float)fmax(0, 1 + more / load) : 1;
    /* The location then takes on the work where it waited for those who had it. */
    const struct pearl_trace *trace = plan->survey->trace;
    const struct pearl_location *own = pearl_location(trace, location);
    const struct pearl_timeline *timeline = &own->timeline;
    const pearl_edge_array *edges = &pearl_graph_at(plan->survey->evidence->graph, location)->edges;
    for (; *gate < edges->count && pearl_time(timeline, edges->items[*gate].since) < period[0]; ++*gate)
        pearl_prefetch_gate(timeline, edges, *gate);
    uint64_t waiting = 0;
    uint32_t last = PEARL_NONE;
    for (int placing = 0; placing <= 1 && (!placing || waiting); placing++)
        for (size_t i = *gate; i < edges->count && pearl_time(timeline, edges->items[i].since) < period[1];) {
            struct pearl_gate each = pearl_gate_at(timeline, edges, i);
            i += each.count;
            if (pearl_need_is_among_threads(each.items->kind) != among_threads ||
                pearl_need_starts_thread(each.items->kind))
                continue;
            last = each.since;
            uint64_t ticks = pearl_times(each.ready - each.begin, pearl_mean_factor_at(trace, own, each.since));
            if (placing)
                ana_adjust_scaled(plan, change, location, each.since, more * (double)ticks / (double)waiting);
            else
                waiting += ticks;
        }
    if (!waiting && timeline->events.count)
        ana_adjust_scaled(plan, change, location, last == PEARL_NONE ? pearl_event_at(timeline, period[1]) : last,
                          more);
    return 1;
}

/* One process's part in a group. */
struct process_load {
    float *loads; /* by step; they become the factors */
    double total, weight;
};

static uint64_t whole(double ticks)
{
    return (uint64_t)llround(ticks);
}

static void even_out(struct ana_plan *plan, const struct ana_work_group *group, struct process_load *processes)
{
    const struct pearl_trace *trace = plan->survey->trace;
    const struct ana_steps *steps = plan->steps;
    struct process_load *end = processes + trace->processes.count;
    uint64_t sums[2] = {0}, room = 0;
    for (struct process_load *each = processes; each < end; each++) {
        for (uint32_t step = 0; step < steps->count; step++)
            each->total += each->loads[step];
        sums[0] += whole(each->weight * each->total);
        sums[1] += whole(each->weight);
    }
    communicator_reduce_u64(trace->world, REDUCE_SUM, sums, LENGTH(sums));
    double weights = (double)sums[1], mean = (double)sums[0] / weights;
    uint64_t *pooled = xcalloc(steps->count, sizeof *pooled); /* all the work of a step, or what is shed in it */
    for (struct process_load *each = processes; each < end; each++) {
        double share = group->in_each_step ? 1 : each->total > mean ? 1 - mean / each->total : 0;
        for (uint32_t step = 0; share > 0 && step < steps->count; step++)
            pooled[step] += (uint64_t)(each->weight * share * each->loads[step] + 0.5);
        room += whole(each->weight * fmax(0, mean - each->total));
    }
    communicator_reduce_u64(trace->world, REDUCE_SUM, pooled, steps->count);
    communicator_reduce_u64(trace->world, REDUCE_SUM, &room, 1);
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct pearl_process *process = &trace->processes.items[i];
        struct process_load *own = &processes[i];
        size_t gate = 0;
        for (uint32_t step = 0; own->weight > 0 && step < steps->count; step++) {
            double load = own->loads[step];
            double more = group->in_each_step  ? (double)pooled[step] / weights - load
                          : own->total >= mean ? -load * (own->total > 0 ? 1 - mean / own->total : 0)
                                               : (double)pooled[step] * (mean - own->total) / (double)max_u64(1, room);
            uint64_t period[] = {step ? steps->ends[i][step - 1] : 0, steps->ends[i][step]};
            /* Pieces of several steps do not show the waiting in which the rank would do that work. */
            if (more > 0 && ana_spans_gap(trace, process, period))
                more = 0;
            /* A factor would also stretch the work during the hang, which is not in the load. */
            if (more > 0 && plan->survey->hang != UINT64_MAX && step + 1 == steps->count)
                load = 0;
            own->loads[step] =
                ana_place_work(plan, group->change, process->first_location, &gate, period, load, more, false);
        }
        for (uint32_t thread = 0; own->weight > 0 && thread < process->location_count; thread++) {
            struct pearl_local_change *local =
                &group->change->locations[process->first_location + thread - trace->first_location];
            *local = (struct pearl_local_change){local->adjustments, steps->ends[i], own->loads, steps->count};
        }
    }
    free(pooled);
}

/* A rank with more threads can take more of the work that threads share. */
static bool is_mostly_parallel(const struct ana_survey *survey, const uint8_t *weights)
{
    uint64_t ticks[2] = {0};
    for (size_t path = 0; path < survey->path_count; path++)
        ticks[survey->scopes[path] != PEARL_NONE] += weights[path] ? survey->sums[path].own : 0;
    return ticks[true] > ticks[false];
}

/* So that the work which idle ranks take on is also faster where a further change makes the group so. */
static float *shares_of(const struct ana_survey *survey, const uint8_t *weights, const float *factors)
{
    float *shares = xcalloc(survey->path_count, sizeof *shares);
    double sum = 0;
    for (size_t path = 0; path < survey->path_count; path++)
        sum += weights[path] ? (double)survey->sums[path].own * (factors ? factors[path] : 1) : 0;
    for (size_t path = 0; sum > 0 && path < survey->path_count; path++)
        shares[path] = weights[path] ? (float)((double)survey->sums[path].own / sum) : 0;
    return shares;
}

void ana_even_out(struct ana_plan *plan, const struct ana_work_group *groups, size_t count, const float *factors)
{
    const struct ana_survey *survey = plan->survey;
    const struct pearl_trace *trace = survey->trace;
    const struct ana_steps *steps = steps_of(plan);
    size_t process_count = trace->processes.count;
    struct ana_group_parts *parts = ana_find_group_parts(survey, groups, count, factors);
    struct process_load *loads = xcalloc(count * process_count, sizeof *loads);
    for (size_t group = 0; group < count; group++) {
        groups[group].change->shares = shares_of(survey, groups[group].change->weights, factors);
        bool is_parallel = is_mostly_parallel(survey, groups[group].change->weights);
        float *all = ana_allocate(plan, process_count * steps->count, sizeof *all);
        for (size_t i = 0; i < process_count; i++)
            loads[group * process_count + i] = (struct process_load){
                all + i * steps->count, .weight = ana_is_surveyed(survey, &trace->processes.items[i]) *
                                                  (is_parallel ? survey->team_sizes[i] : 1)};
    }
    for (size_t i = 0; i < process_count; i++) {
        float *own[ANA_MOST_GROUPS];
        for (size_t group = 0; group < count; group++)
            own[group] = loads[group * process_count + i].loads;
        const struct pearl_process *process = &trace->processes.items[i];
        float *shares = ana_thread_shares(survey, process);
        for (uint32_t thread = 0; thread < process->location_count; thread++)
            ana_add_loads(survey, process->first_location + thread, parts, shares, steps->ends[i], own);
        free(shares);
    }
    for (size_t group = 0; group < count; group++)
        even_out(plan, &groups[group], loads + group * process_count);
    free(loads);
    free(parts);
}
