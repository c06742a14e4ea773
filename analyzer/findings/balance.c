/* Proposes to even out work among the ranks.
 *
 * One decomposition overloads the same ranks in many functions, so call paths are grouped by how their work correlates
 * over the ranks. Imbalances that hide each other gain only together, and balancing one alone can make a run slower.
 * So the groups are tried alone and together, as proposals of one family, of which one finding at most comes.
 *
 * A function with few samples is uneven by chance. So it is judged with its caller, up to a call path whose excess
 * chance cannot explain: their *unit*. */
#include "analyzer/findings/steps.h"
#include "common/samples.h"

#include <math.h>

#define SAME_SHAPE 0.7   /* the correlation from which two call paths overload the same ranks */
#define LIKE_DEGREE 0.2  /* of the leader's unevenness; a call path below it is even, but for jitter */
#define LEAST_SHARE 0.01 /* of the largest excess */
#define ALONE_SHARE 0.98

enum { MOST_SHAPES = 3 };

enum work_class { NOT_MOVABLE, COMPUTATION, FILE_IO, OUTSIDE_MPI };

/* By call path, over the ranks. */
struct spreads {
    uint64_t *sum, *most;
    double *squares;
    float **loads; /* by process of this rank, then its own call path */
    const uint32_t *units;
};

static enum work_class class_of(const struct ana_plan *plan, uint32_t path)
{
    const struct ana_survey *survey = plan->survey;
    if (!ana_is_work(survey, path) || plan->is_handed_out[path] || ana_is_loading(survey, path))
        return NOT_MOVABLE;
    return ana_is_outside_mpi(survey, path) ? OUTSIDE_MPI : ana_is_io(survey, path) ? FILE_IO : COMPUTATION;
}

/* By the process's call path, up to a hang. The caller frees the result. */
static uint64_t *measure_work(const struct ana_survey *survey, const struct pearl_process *process)
{
    uint64_t *ticks = xcalloc(process->tree.paths.count, sizeof *ticks);
    for (uint32_t thread = 0; thread < process->location_count && ana_is_surveyed(survey, process); thread++) {
        const struct pearl_location *location = pearl_location(survey->trace, process->first_location + thread);
        const struct pearl_timeline *timeline = &location->timeline;
        for (uint32_t path = 0; path < process->tree.paths.count; path++)
            ticks[path] += ana_ticks_in(survey, process->first_location + thread, path);
        for (uint32_t event = ana_event_at_hang(survey, location); event + 1 < timeline->events.count; event++) {
            uint32_t path = pearl_path_at(timeline, event);
            uint64_t length =
                excess_u64(pearl_time(timeline, event + 1), max_u64(pearl_time(timeline, event), survey->hang));
            if (path != PEARL_NO_PATH)
                ticks[path] = excess_u64(ticks[path], pearl_scaled(survey->trace, location, event, length));
        }
    }
    return ticks;
}

/* The loads of the call paths that `join` their callers are added to those, and with `keeps` also stay. */
static struct spreads measure_spreads(const struct ana_survey *survey, const bool *joins, bool keeps)
{
    const struct pearl_trace *trace = survey->trace;
    size_t count = survey->path_count;
    struct spreads spreads = {xcalloc(count, sizeof(uint64_t)), xcalloc(count, sizeof(uint64_t)),
                              xcalloc(count, sizeof(double)), xcalloc(trace->processes.count, sizeof(float *)), NULL};
    ARRAY_EACH (process, &trace->processes) {
        float *loads = spreads.loads[process - trace->processes.items] = ana_thread_shares(survey, process);
        uint64_t *ticks = measure_work(survey, process);
        for (uint32_t path = 0; path < process->tree.paths.count; path++)
            loads[path] *= (float)ticks[path];
        for (size_t path = process->tree.paths.count; path--;) {
            uint32_t global = process->global_path[path], parent = process->tree.paths.items[path].parent;
            if (joins[global] && parent != PEARL_NO_PATH) {
                loads[parent] += loads[path];
                loads[path] = keeps ? loads[path] : 0;
            }
            spreads.sum[global] += (uint64_t)loads[path];
            spreads.most[global] = max_u64(spreads.most[global], (uint64_t)loads[path]);
            spreads.squares[global] += (double)loads[path] * loads[path];
        }
        free(ticks);
    }
    communicator_reduce_u64(trace->world, REDUCE_SUM, spreads.sum, count);
    communicator_reduce_u64(trace->world, REDUCE_MAX, spreads.most, count);
    communicator_reduce_double(trace->world, REDUCE_SUM, spreads.squares, count);
    return spreads;
}

static void free_spreads(const struct ana_survey *survey, struct spreads *spreads)
{
    for (size_t i = 0; i < survey->trace->processes.count; i++)
        free(spreads->loads[i]);
    free(spreads->loads);
    free(spreads->sum);
    free(spreads->most);
    free(spreads->squares);
}

static uint64_t excess_of(const struct ana_survey *survey, const struct spreads *spreads, uint32_t path)
{
    return excess_u64(spreads->most[path], spreads->sum[path] / survey->ranks);
}

/* Collective. By call path: whether it is in a mix, and so has its time by chance. The caller frees the result. */
static uint64_t *find_sampled(const struct ana_plan *plan, double *count)
{
    const struct pearl_trace *trace = plan->survey->trace;
    uint64_t *is_sampled = xcalloc(plan->survey->path_count, sizeof *is_sampled);
    ARRAY_EACH (mix, &trace->mixes)
        ARRAY_EACH (ingredient, mix)
            is_sampled[ingredient->number] = true;
    communicator_reduce_u64(trace->world, REDUCE_MAX, is_sampled, plan->survey->path_count);
    for (size_t path = plan->survey->path_count; path--;) {
        uint32_t parent = trace->tree.paths.items[path].parent;
        is_sampled[path] = is_sampled[path] && class_of(plan, (uint32_t)path) == COMPUTATION;
        if (is_sampled[path] && parent != PEARL_NO_PATH &&
            ana_region_at(plan->survey, parent)->properties.paradigm == OTF2_PARADIGM_SAMPLING)
            is_sampled[parent] = true; /* it may have no time of its own */
        *count += (double)is_sampled[path];
    }
    return is_sampled;
}

/* Twice the root of a count of samples has a standard deviation of 1, and the largest of n normal deviations is about
 * sqrt(2 ln n). */
static bool is_by_chance(const struct ana_survey *survey, const struct spreads *spreads, uint32_t path, double sampled)
{
    double period = SAMPLE_PERIOD_NS * 1e-9 * (double)survey->trace->defs->ticks_per_second,
           ranks = (double)survey->ranks;
    double deviation = 2 * (sqrt((double)spreads->most[path] / period + 0.375) -
                            sqrt((double)spreads->sum[path] / ranks / period + 0.375));
    return deviation * deviation < 2 * log(sampled * ranks) * (1 - 1 / ranks);
}

/* Collective. Beside a unit that is surely uneven, those that may be so by chance count as even. */
static struct spreads measure_units(struct ana_plan *plan)
{
    const struct ana_survey *survey = plan->survey;
    const struct pearl_path *paths = survey->trace->tree.paths.items;
    double sampled = 0;
    uint64_t *is_sampled = find_sampled(plan, &sampled);
    bool *joins = xcalloc(survey->path_count, sizeof *joins), has_sure = false;
    for (uint32_t path = 0; path < survey->path_count; path++)
        joins[path] = is_sampled[path] && paths[path].parent != PEARL_NO_PATH &&
                      class_of(plan, paths[path].parent) == COMPUTATION;
    struct spreads spreads = measure_spreads(survey, joins, true);
    uint32_t *units = ana_allocate(plan, survey->path_count, sizeof *units);
    for (uint32_t path = 0; path < survey->path_count; path++) {
        joins[path] = joins[path] && is_by_chance(survey, &spreads, path, sampled);
        units[path] = joins[path] ? units[paths[path].parent] : path;
        is_sampled[units[path]] |= is_sampled[path];
    }
    if (sampled > 0) {
        free_spreads(survey, &spreads);
        spreads = measure_spreads(survey, joins, false);
    }
    for (uint32_t path = 0; path < survey->path_count; path++)
        has_sure |= is_sampled[path] && !is_by_chance(survey, &spreads, path, sampled);
    for (uint32_t path = 0; has_sure && path < survey->path_count; path++)
        if (is_sampled[path] && is_by_chance(survey, &spreads, path, sampled))
            spreads.most[path] = spreads.sum[path] / survey->ranks;
    free(joins);
    free(is_sampled);
    spreads.units = units;
    return spreads;
}

static double unevenness(const struct ana_survey *survey, const struct spreads *spreads, uint32_t path)
{
    return (double)excess_of(survey, spreads, path) / (double)max_u64(1, spreads->most[path]);
}

/* Of each call path with the leader. The caller frees the result. */
static double *correlate(const struct ana_survey *survey, const struct spreads *spreads, uint32_t leader)
{
    const struct pearl_trace *trace = survey->trace;
    double *products = xcalloc(survey->path_count, sizeof *products), ranks = (double)survey->ranks;
    ARRAY_EACH (process, &trace->processes) {
        const float *loads = spreads->loads[process - trace->processes.items];
        double leading = 0;
        for (uint32_t path = 0; path < process->tree.paths.count; path++)
            leading += process->global_path[path] == leader ? loads[path] : 0;
        for (uint32_t path = 0; path < process->tree.paths.count; path++)
            products[process->global_path[path]] += leading * loads[path];
    }
    communicator_reduce_double(trace->world, REDUCE_SUM, products, survey->path_count);
    double a = (double)spreads->sum[leader];
    for (uint32_t path = 0; path < survey->path_count; path++) {
        double b = (double)spreads->sum[path];
        double variances = (spreads->squares[leader] - a * a / ranks) * (spreads->squares[path] - b * b / ranks);
        products[path] = path == leader ? 1 : variances > 0 ? (products[path] - a * b / ranks) / sqrt(variances) : 0;
    }
    return products;
}

/* Gives the change the call paths of a class that are still open and, with `by_shape`, like the most uneven of them.
 * Returns their excess. */
static uint64_t take_group(const struct ana_plan *plan, const struct spreads *spreads, uint8_t *open,
                           enum work_class class, bool by_shape, struct pearl_change *change)
{
    const struct ana_survey *survey = plan->survey;
    uint32_t leader = PEARL_NONE;
    for (uint32_t path = 0; path < survey->path_count; path++)
        if (open[path] == class &&
            (leader == PEARL_NONE || excess_of(survey, spreads, path) > excess_of(survey, spreads, leader)))
            leader = path;
    double *likeness = by_shape && leader != PEARL_NONE ? correlate(survey, spreads, leader) : NULL;
    uint64_t excess = 0;
    for (uint32_t path = 0; path < survey->path_count; path++)
        if (open[path] == class &&
            (!likeness || (likeness[path] >= SAME_SHAPE &&
                           unevenness(survey, spreads, path) >= LIKE_DEGREE * unevenness(survey, spreads, leader)))) {
            open[path] = NOT_MOVABLE;
            change->weights[path] = PEARL_FULL_WEIGHT;
            excess += excess_of(survey, spreads, path);
        }
    for (uint32_t path = 0; path < survey->path_count; path++)
        change->weights[path] = change->weights[spreads->units[path]];
    free(likeness);
    return excess;
}

/* An imbalance among ranks that lies mostly in kernels is one among their devices. */
static void set_causes(const struct ana_survey *survey, struct ana_proposal *proposal, const double *amounts)
{
    proposal->causes = ana_largest_causes(amounts, survey->path_count);
    double in_kernels = 0;
    ARRAY_EACH (cause, &proposal->causes)
        in_kernels += survey->metrics[cause->path] == METRIC_gpu_kernel ? cause->share : 0;
    if (proposal->kind == FINDING_RANKS && in_kernels > 0.5)
        proposal->kind = FINDING_DEVICE_KERNELS;
}

static void describe(const struct ana_survey *survey, const struct spreads *spreads, struct ana_proposal *proposal)
{
    double *amounts = xcalloc(survey->path_count, sizeof *amounts), all = 0, alone = 0;
    struct unit_sums {
        uint64_t own, critical;
    } *sums = xcalloc(survey->path_count, sizeof *sums);
    for (uint32_t path = 0; path < survey->path_count; path++) {
        sums[spreads->units[path]].own += survey->sums[path].own;
        sums[spreads->units[path]].critical += survey->sums[path].critical;
    }
    uint32_t largest = 0;
    ARRAY_EACH (change, &proposal->scenario.changes)
        for (uint32_t path = 0; path < survey->path_count; path++) {
            if (!(*change)->weights[path] || spreads->units[path] != path)
                continue;
            /* Of two that are alike in excess, the one that holds up the run comes first. */
            amounts[path] = (double)(excess_of(survey, spreads, path) +
                                     excess_u64(sums[path].critical, spreads->sum[path] / survey->ranks));
            all += amounts[path];
            alone += (double)spreads->most[path] > ALONE_SHARE * (double)spreads->sum[path] ? amounts[path] : 0;
            largest = amounts[path] > amounts[largest] ? path : largest;
        }
    /* A unit comes before the call paths that it holds, which share its amount by their time. */
    for (size_t path = survey->path_count; path--;) {
        uint32_t unit = spreads->units[path];
        amounts[path] = sums[unit].own ? amounts[unit] * ((double)survey->sums[path].own / (double)sums[unit].own) : 0;
        if (unit != path && amounts[path] > 0)
            proposal->path = largest;
    }
    free(sums);
    proposal->units = spreads->units;
    set_causes(survey, proposal, amounts);
    if (proposal->kind == FINDING_RANKS && proposal->scenario.changes.count == 1 && alone > all / 2)
        proposal->kind = FINDING_ONE_RANK;
    free(amounts);
}

static struct pearl_change *propose_each_step(struct ana_plan *plan, const struct spreads *spreads)
{
    const struct ana_survey *survey = plan->survey;
    struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, true);
    double *amounts = xcalloc(survey->path_count, sizeof *amounts), delay = 0, uneven = 0;
    for (uint32_t path = 0; path < survey->path_count; path++)
        if (class_of(plan, path) == COMPUTATION) {
            change->weights[path] = PEARL_FULL_WEIGHT;
            delay += amounts[path] = (double)survey->sums[path].delay;
            double excess = (double)(excess_of(survey, spreads, path) * survey->ranks);
            uneven += excess;
            if (survey->evidence->unexplained && excess > amounts[path]) /* unexplained waiting has no delay costs */
                amounts[path] = excess;
        }
    for (uint32_t path = 0; delay == 0 && path < survey->path_count; path++)
        amounts[path] = change->weights[path] ? (double)survey->sums[path].own : 0;
    struct ana_proposal *proposal = ana_propose(
        plan, REMEDY_BALANCE_EACH_STEP, delay > 0 && uneven > delay / 2 ? FINDING_RANKS : FINDING_OUT_OF_STEP, change);
    proposal->family = ANA_REBALANCING;
    set_causes(survey, proposal, amounts);
    free(amounts);
    return change;
}

void ana_propose_balance(struct ana_plan *plan)
{
    const struct ana_survey *survey = plan->survey;
    if (survey->ranks < 2)
        return;
    struct spreads spreads = measure_units(plan);
    uint64_t largest = 0;
    uint8_t *open = xcalloc(survey->path_count, sizeof *open);
    for (uint32_t path = 0; path < survey->path_count; path++)
        largest = class_of(plan, path) ? max_u64(largest, excess_of(survey, &spreads, path)) : largest;
    for (uint32_t path = 0; path < survey->path_count; path++)
        if ((double)excess_of(survey, &spreads, path) > LEAST_SHARE * (double)largest)
            open[path] = class_of(plan, path);

    struct ana_work_group groups[MOST_SHAPES + 3];
    size_t count = 0;
    for (size_t shape = 0; shape < MOST_SHAPES; shape++) {
        struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, true);
        if (take_group(plan, &spreads, open, COMPUTATION, shape + 1 < MOST_SHAPES, change) >= survey->least_ticks)
            groups[count++] = (struct ana_work_group){change, false};
    }
    for (unsigned set = 1; set < 1U << count; set++) {
        struct ana_proposal *proposal =
            ana_propose(plan, REMEDY_BALANCE, FINDING_RANKS, groups[__builtin_ctz(set)].change);
        for (unsigned rest = set & (set - 1); rest; rest &= rest - 1)
            array_push(&proposal->scenario.changes, groups[__builtin_ctz(rest)].change);
        proposal->family = ANA_REBALANCING;
        describe(survey, &spreads, proposal);
    }
    for (enum work_class class = FILE_IO; class <= OUTSIDE_MPI; class ++) {
        struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, true);
        if (take_group(plan, &spreads, open, class, false, change) < survey->least_ticks)
            continue;
        groups[count++] = (struct ana_work_group){change, false};
        describe(survey, &spreads,
                 ana_propose(plan, REMEDY_BALANCE, class == FILE_IO ? FINDING_IO_RANKS : FINDING_OUTSIDE, change));
    }
    if (survey->most_waiting >= survey->least_ticks)
        groups[count++] = (struct ana_work_group){propose_each_step(plan, &spreads), true};
    if (count)
        ana_even_out(plan, groups, count, NULL);
    free(open);
    free_spreads(survey, &spreads);
}
