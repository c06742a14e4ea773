/* Finds what each stretch and each call path stands for, and what of the totals the stretches cannot explain. */
#include "analyzer/scale/scale.h"
#include "analyzer/stretches.h"
#include "pearl/devices.h"
#include "pearl/scale.h"

#define PLAUSIBLE_FACTOR 2 /* a total beyond so many times the estimate holds something that no stretch saw */
#define MOST_UNSEEN 0.1    /* of a call path's work, on the locations where it was never traced */

/* One call path on one location. */
struct path_sample {
    double traced, weighted, visits; /* in the stretches */
    double total, all_visits;
};

/* One call path on all locations. Whole numbers do not depend on the number of ranks. */
struct pooled_sample {
    uint64_t total, expected, unseen;
    uint64_t visits, all_visits;
};

static uint64_t whole(double amount)
{
    return (uint64_t)llround(fmin(amount, 1e18));
}

static double ratio(double part, double all)
{
    return all > 0 ? part / all : 0;
}

/* A stretch stands for the time until the next one begins. */
static uint64_t add_periods(struct pearl_trace *trace, const struct stretches *stretches)
{
    uint64_t traced = 0, origin = trace->defs->origin;
    for (const struct stretch *stretch = stretches->items; stretch && stretch < stretches->items + stretches->count;
         stretch++) {
        uint64_t from = excess_u64(stretch->from, origin), to = min_u64(excess_u64(stretch->to, origin), trace->length);
        if (from >= to)
            continue;
        if (trace->periods.count)
            array_last(&trace->periods)->end = from;
        array_push(&trace->periods, (struct pearl_period){from, to, trace->length, 1});
        traced += to - from;
    }
    return traced;
}

static void weigh_periods(struct pearl_trace *trace, uint64_t length)
{
    uint64_t begin = 0;
    array_last(&trace->periods)->end = max_u64(length, trace->length);
    ARRAY_EACH (period, &trace->periods) {
        period->weight = (double)(period->end - begin) / (double)(period->to - period->from);
        begin = period->end;
    }
}

/* By call path of its process. The caller frees the result. */
static struct path_sample *take_samples(const struct ana_scaling *scaling, const struct pearl_location *location)
{
    const struct pearl_timeline *timeline = &location->timeline;
    struct path_sample *samples = xcalloc(pearl_path_count(location), sizeof *samples);
    for (uint32_t event = 0; event + 1 < pearl_event_count(timeline); event++) {
        uint32_t path = pearl_path_at(timeline, event);
        if (path == PEARL_NO_PATH || ana_hangs_at(location, event))
            continue;
        double ticks = (double)(pearl_time(timeline, event + 1) - pearl_time(timeline, event));
        samples[path].traced += ticks;
        samples[path].weighted += ticks * pearl_period_at(scaling->trace, pearl_time(timeline, event))->weight;
    }
    for (size_t path = 0; location->amounts.count && path < location->amounts.items[PEARL_VISIT_COUNT].count; path++)
        samples[path].visits = location->amounts.items[PEARL_VISIT_COUNT].items[path];
    ANA_EACH_TOTAL (cell, &scaling->totals, pearl_location_number(scaling->trace, location))
        if (cell->own_path != PEARL_NONE) {
            samples[cell->own_path].total += cell->ticks;
            samples[cell->own_path].all_visits += cell->visits;
        }
    return samples;
}

static double visit_factor(const struct path_sample *sample)
{
    return fmax(1, sample->all_visits / fmax(1, sample->visits));
}

/* The most that the stretches suggest: by their share of the time, or by their share of the visits. */
static double expected(const struct path_sample *sample)
{
    return fmax(sample->weighted, sample->traced * visit_factor(sample));
}

static double plausible_share(double total, double estimate)
{
    return total <= PLAUSIBLE_FACTOR * estimate ? 1 : estimate / total;
}

/* Collective. By call path of the whole trace. The caller frees the result. */
static struct pooled_sample *pool_samples(const struct ana_scaling *scaling)
{
    const struct pearl_trace *trace = scaling->trace;
    size_t count = trace->tree.paths.count;
    struct pooled_sample *pooled = xcalloc(count, sizeof *pooled);
    ARRAY_EACH (location, &trace->locations) {
        struct path_sample *samples = take_samples(scaling, location);
        ANA_EACH_TOTAL (cell, &scaling->totals, pearl_location_number(trace, location)) {
            if (cell->path >= count || location->process->is_incomplete)
                continue;
            struct pooled_sample *sums = &pooled[cell->path];
            sums->total += whole(cell->ticks);
            if (cell->own_path == PEARL_NONE || samples[cell->own_path].traced == 0) {
                sums->unseen += whole(cell->ticks);
                continue;
            }
            sums->expected += whole(expected(&samples[cell->own_path]));
            sums->visits += whole(samples[cell->own_path].visits);
            sums->all_visits += whole(cell->visits);
        }
        free(samples);
    }
    communicator_reduce_u64(trace->world, REDUCE_SUM, (uint64_t *)pooled, count * (sizeof *pooled / sizeof(uint64_t)));
    return pooled;
}

/* Work has the same share explained on all locations, or both parts of it would seem uneven. */
static double explained_share(const struct path_sample *sample, const struct pooled_sample *pooled, bool can_wait)
{
    if (sample->traced == 0)
        return 0;
    if (can_wait)
        return plausible_share(sample->total, expected(sample));
    return (double)pooled->unseen > MOST_UNSEEN * (double)pooled->total
               ? 0
               : plausible_share((double)pooled->total, (double)pooled->expected);
}

/* What was traced is known, so the error lies in what it stands for. Only an implausible rest is spread over all. */
static struct pearl_factors factors_for(const struct path_sample *sample, double explained)
{
    double beyond = sample->weighted - sample->traced;
    double untraced = fmin(PLAUSIBLE_FACTOR, ratio(fmax(0, explained - sample->traced), beyond));
    return (struct pearl_factors){ratio(explained - untraced * beyond, sample->traced), untraced,
                                  ratio(explained, sample->traced), visit_factor(sample)};
}

static void calibrate(const struct ana_scaling *scaling, struct pearl_location *location,
                      const struct pooled_sample *pooled)
{
    const struct pearl_process *process = location->process;
    struct path_sample *samples = take_samples(scaling, location);
    struct path_sample work = {0};
    ANA_EACH_TOTAL (cell, &scaling->totals, pearl_location_number(scaling->trace, location)) {
        cell->unexplained = cell->ticks;
        if (cell->own_path == PEARL_NONE)
            continue;
        const struct path_sample *sample = &samples[cell->own_path];
        bool can_wait = ana_may_wait(pearl_region_of(scaling->trace, process, cell->own_path)->properties);
        double share = explained_share(sample, &pooled[cell->path], can_wait), explained = share * sample->total;
        cell->unexplained = round((1 - share) * cell->ticks);
        location->scales[cell->own_path] = factors_for(sample, explained);
        if (!can_wait) {
            work.traced += sample->traced;
            work.weighted += sample->weighted;
            work.total += explained;
        }
    }
    location->mean_factors = factors_for(&work, work.total);
    if (pearl_is_stream(scaling->trace->defs, pearl_location_number(scaling->trace, location)))
        location->between = (struct pearl_factors){1, 1, 1, 1};
    free(samples);
}

static void find_factors(struct ana_scaling *scaling)
{
    struct pearl_trace *trace = scaling->trace;
    weigh_periods(trace, scaling->totals.length);
    struct pooled_sample *pooled = pool_samples(scaling);
    for (size_t path = 0; path < trace->tree.paths.count; path++)
        scaling->visit_factors[path] = fmax(1, ratio((double)pooled[path].all_visits, (double)pooled[path].visits));
    ARRAY_EACH (location, &trace->locations)
        calibrate(scaling, location, pooled);
    ARRAY_EACH (cell, &scaling->totals.cells)
        if (cell->path == cell->traced_caller || cell->activity == CUBE_COMPUTING)
            scaling->unexplained[cell->traced_caller] += whole(cell->unexplained);
    communicator_reduce_u64(trace->world, REDUCE_SUM, scaling->unexplained, trace->tree.paths.count);
    free(pooled);
}

struct ana_scaling *ana_scaling_prepare(struct pearl_trace *trace)
{
    struct stretches stretches = stretches_read(trace->world, trace->defs->anchor);
    uint64_t traced = add_periods(trace, &stretches);
    free(stretches.items);
    if (!traced)
        return NULL;
    struct ana_scaling *scaling = xmalloc(sizeof *scaling);
    *scaling = (struct ana_scaling){.trace = trace, .traced = traced, .twins = ana_set_gaps_apart(trace)};
    scaling->totals = ana_totals_read(trace, traced);
    scaling->visit_factors = xcalloc(trace->tree.paths.count, sizeof *scaling->visit_factors);
    scaling->unexplained = xcalloc(trace->tree.paths.count, sizeof *scaling->unexplained);
    ARRAY_EACH (location, &trace->locations) {
        location->scales = xcalloc(pearl_path_count(location) + 1, sizeof *location->scales);
        location->mean_factors = (struct pearl_factors){1, 1, 1, 1};
        /* What the totals lack takes no time. */
        double factor = !scaling->totals.is_sound;
        for (uint32_t path = 0; path < scaling->twins[location->process - trace->processes.items].first; path++)
            location->scales[path] = (struct pearl_factors){factor, factor, factor, 1};
    }
    for (size_t path = 0; path < trace->tree.paths.count; path++)
        scaling->visit_factors[path] = 1;
    if (scaling->totals.is_sound)
        find_factors(scaling);
    return scaling;
}

void ana_scaling_free(struct ana_scaling *scaling)
{
    if (!scaling)
        return;
    for (size_t i = 0; i < scaling->trace->processes.count; i++)
        array_free(&scaling->twins[i].originals);
    free(scaling->twins);
    ana_totals_free(&scaling->totals);
    free(scaling->visit_factors);
    free(scaling->unexplained);
    free(scaling);
}
