#include "analyzer/findings/spreads.h"

#include "analyzer/findings/steps.h"
#include "analyzer/mixes/mixes.h"

#include <math.h>

enum ana_work_class ana_work_class_of(const struct ana_plan *plan, uint32_t path)
{
    const struct ana_survey *survey = plan->survey;
    if (!ana_is_work(survey, path) || plan->is_handed_out[path] || ana_is_loading(survey, path))
        return ANA_NOT_MOVABLE;
    return ana_is_outside_mpi(survey, path) ? ANA_OUTSIDE_MPI : ana_is_io(survey, path) ? ANA_FILE_IO : ANA_COMPUTATION;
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
static struct ana_spreads add_up_loads(const struct ana_survey *survey, const bool *joins, bool keeps)
{
    const struct pearl_trace *trace = survey->trace;
    size_t count = survey->path_count;
    struct ana_spreads spreads = {xcalloc(count, sizeof(uint64_t)), xcalloc(count, sizeof(uint64_t)),
                                  xcalloc(count, sizeof(double)), xcalloc(trace->processes.count, sizeof(float *)),
                                  NULL};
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

void ana_free_spreads(const struct ana_survey *survey, struct ana_spreads *spreads)
{
    for (size_t i = 0; i < survey->trace->processes.count; i++)
        free(spreads->loads[i]);
    free(spreads->loads);
    free(spreads->sum);
    free(spreads->most);
    free(spreads->squares);
}

uint64_t ana_excess_of(const struct ana_survey *survey, const struct ana_spreads *spreads, uint32_t path)
{
    return excess_u64(spreads->most[path], spreads->sum[path] / survey->ranks);
}

/* A function with events has its time by measurement, even if samples divide it among its callees. */
static bool lacks_events(const struct ana_survey *survey, uint32_t path)
{
    return ana_region_at(survey, path)->properties.paradigm == OTF2_PARADIGM_SAMPLING;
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
        is_sampled[path] = is_sampled[path] && ana_work_class_of(plan, (uint32_t)path) == ANA_COMPUTATION;
        if (is_sampled[path] && parent != PEARL_NO_PATH && lacks_events(plan->survey, parent))
            is_sampled[parent] = true; /* it may have no time of its own */
        *count += (double)is_sampled[path];
    }
    return is_sampled;
}

/* Twice the root of a count of samples has a standard deviation of 1, and the largest of n normal deviations is about
 * sqrt(2 ln n). */
static bool is_by_chance(const struct ana_survey *survey, const struct ana_spreads *spreads, uint32_t path,
                         double sampled)
{
    double period = ana_sample_period(survey->trace), ranks = (double)survey->ranks;
    double deviation = 2 * (sqrt((double)spreads->most[path] / period + 0.375) -
                            sqrt((double)spreads->sum[path] / ranks / period + 0.375));
    return deviation * deviation < 2 * log(sampled * ranks) * (1 - 1 / ranks);
}

struct ana_spreads ana_measure_spreads(struct ana_plan *plan)
{
    const struct ana_survey *survey = plan->survey;
    const struct pearl_path *paths = survey->trace->tree.paths.items;
    double sampled = 0;
    uint64_t *is_sampled = find_sampled(plan, &sampled);
    bool *joins = xcalloc(survey->path_count, sizeof *joins), has_sure = false;
    for (uint32_t path = 0; path < survey->path_count; path++)
        joins[path] = is_sampled[path] && lacks_events(survey, path) && paths[path].parent != PEARL_NO_PATH &&
                      ana_work_class_of(plan, paths[path].parent) == ANA_COMPUTATION;
    struct ana_spreads spreads = add_up_loads(survey, joins, true);
    uint32_t *units = ana_allocate(plan, survey->path_count, sizeof *units);
    for (uint32_t path = 0; path < survey->path_count; path++) {
        joins[path] = joins[path] && is_by_chance(survey, &spreads, path, sampled);
        units[path] = joins[path] ? units[paths[path].parent] : path;
        is_sampled[units[path]] |= is_sampled[path];
    }
    if (sampled > 0) {
        ana_free_spreads(survey, &spreads);
        spreads = add_up_loads(survey, joins, false);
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

double *ana_correlate(const struct ana_survey *survey, const struct ana_spreads *spreads, uint32_t leader)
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
