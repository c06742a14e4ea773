#include "analyzer/causes/impact.h"

#include <math.h>
#include <otf2/OTF2_Definitions.h>

/* Per call path of the whole trace. */
struct impact_totals {
    size_t count;
    double *critical, *work;
    double *imbalance, *absence; /* corrections to `critical` times the rates below */
    double length, imbalance_rate, absence_rate;
};

static bool is_thread(const struct pearl_trace *trace, const struct ana_location_values *location)
{
    return trace->defs->locations.items[location->number].type == PEARL_CPU_THREAD;
}

static void add_column(const struct ana_location_values *location, uint32_t column, double factor, double *global)
{
    const double *values = ana_find_column(location, column);
    for (size_t path = 0; values && path < pearl_path_count(location->trace); path++)
        global[location->trace->process->global_path[path]] += factor * values[path];
}

static void add_work(const struct ana_patterns *patterns, const struct ana_location_values *location, double *work)
{
    add_column(location, METRIC_time, 1, work);
    add_column(location, METRIC_omp_management, -1, work);
    for (uint32_t pattern = 0; pattern < METRIC_COUNT; pattern++)
        if (patterns->all[pattern].delay)
            add_column(location, pattern, -1, work);
}

/* A worker's time from the closing barrier to the join belongs to no activity. */
static void remove_time_after_barrier(const struct pearl_process *process, const struct ana_location_values *location,
                                      double *active)
{
    const struct pearl_timeline *timeline = &location->trace->timeline;
    ARRAY_EACH (index, &location->trace->memberships) {
        const struct pearl_member *member = &process->members.items[*index];
        if (!member->outermost || member->first_barrier == PEARL_NONE)
            continue;
        for (uint32_t event = process->barriers.items[member->last_barrier].idle; event < member->join; event++)
            if (pearl_path_at(timeline, event) != PEARL_NO_PATH)
                active[pearl_path_at(timeline, event)] -=
                    (double)(pearl_time(timeline, event + 1) - pearl_time(timeline, event));
    }
}

static void add_activities(const struct ana_patterns *patterns, struct ana_location_values *location,
                           struct impact_totals *totals)
{
    const struct pearl_process *process = location->trace->process;
    size_t count = pearl_path_count(location->trace);
    double *active = ana_column(location, METRIC_non_critical_path_activities);
    double *critical = ana_column(location, METRIC_critical_path_activities);
    memcpy(active, ana_column(location, METRIC_time), count * sizeof *active);
    if (location->number != process->first_location)
        remove_time_after_barrier(process, location, active);
    for (uint32_t pattern = 0; pattern < METRIC_COUNT; pattern++) {
        const double *waits = patterns->all[pattern].delay ? ana_find_column(location, pattern) : NULL;
        for (size_t path = 0; waits && path < count; path++)
            active[path] -= waits[path];
    }
    /* Sums over the whole trace's call paths start from its length, so that only this location's are visited. */
    double all = 0;
    double missed = totals->length;
    double absent = totals->length;
    double busy = 0;
    for (size_t path = 0; path < count; path++) {
        double on_path = totals->critical[process->global_path[path]];
        active[path] = fmax(0, active[path]);
        critical[path] = fmin(active[path], on_path);
        all += active[path];
        missed -= critical[path];
        absent -= active[path] > 0 ? on_path : 0;
        busy += active[path] > 0 ? fmax(active[path], on_path) : 0;
    }
    double imbalance_rate = missed > 0 ? (totals->length - all) / missed : 0;
    double absence_rate = absent > 0 ? (totals->length - busy) / absent : 0;
    totals->imbalance_rate += imbalance_rate;
    totals->absence_rate += absence_rate;
    for (size_t path = 0; path < count; path++) {
        uint32_t global = process->global_path[path];
        totals->imbalance[global] -= imbalance_rate * critical[path];
        totals->absence[global] -= active[path] > 0 ? absence_rate * totals->critical[global] : 0;
        active[path] -= critical[path];
    }
}

/* Per call path, the fraction of its critical time that exceeds the mean, callees included. The caller frees it. */
static double *find_imbalance(const struct pearl_trace *trace, const struct impact_totals *totals)
{
    double threads = trace->defs->cpu_thread_count;
    double *fractions = xcalloc(totals->count, sizeof *fractions);
    double *critical = xcalloc(totals->count, sizeof *critical);
    double *work = xcalloc(totals->count, sizeof *work);
    for (size_t path = 0; path < totals->count; path++)
        if (trace->defs->regions.items[trace->tree.paths.items[path].region].properties.role !=
            OTF2_REGION_ROLE_ORDERED)
            work[path] = totals->work[path];
    for (size_t path = totals->count; path-- > 0;) {
        uint32_t parent = trace->tree.paths.items[path].parent;
        critical[path] += totals->critical[path];
        if (parent != PEARL_NO_PATH) {
            critical[parent] += critical[path];
            work[parent] += work[path];
        }
        fractions[path] = critical[path] > 0 ? fmax(0, critical[path] - work[path] / threads) / critical[path] : 0;
    }
    free(work);
    free(critical);
    return fractions;
}

void ana_add_impact(const struct pearl_trace *trace, const struct ana_patterns *patterns, struct ana_values *values)
{
    size_t count = trace->tree.paths.count;
    double *block = xcalloc(4 * count, sizeof *block);
    struct impact_totals totals = {.count = count,
                                   .critical = block,
                                   .work = block + count,
                                   .imbalance = block + 2 * count,
                                   .absence = block + 3 * count};
    ARRAY_EACH (location, &values->locations) {
        add_column(location, METRIC_critical_path, 1, totals.critical);
        if (is_thread(trace, location))
            add_work(patterns, location, totals.work);
    }
    communicator_reduce_double(trace->world, REDUCE_SUM, totals.critical, 2 * count);
    for (size_t path = 0; path < count; path++)
        totals.length += totals.critical[path];
    ARRAY_EACH (location, &values->locations)
        if (is_thread(trace, location))
            add_activities(patterns, location, &totals);
    for (size_t path = 0; path < count; path++) {
        totals.imbalance[path] += totals.imbalance_rate * totals.critical[path];
        totals.absence[path] += totals.absence_rate * totals.critical[path];
    }
    communicator_reduce_double(trace->world, REDUCE_SUM, totals.imbalance, 2 * count);
    double *imbalanced = find_imbalance(trace, &totals);
    ARRAY_EACH (location, &values->locations) {
        const double *own = ana_find_column(location, METRIC_critical_path);
        for (size_t path = 0; own && path < pearl_path_count(location->trace); path++) {
            uint32_t global = location->trace->process->global_path[path];
            if (own[path] <= 0)
                continue;
            double fraction = own[path] / totals.critical[global];
            ana_column(location, METRIC_critical_path_imbalance)[path] = own[path] * imbalanced[global];
            ana_column(location, METRIC_critical_imbalance_impact)[path] = fmax(0, totals.imbalance[global] * fraction);
            ana_column(location, METRIC_inter_partition_imbalance)[path] = fmax(0, totals.absence[global] * fraction);
        }
    }
    free(imbalanced);
    free(block);
}
