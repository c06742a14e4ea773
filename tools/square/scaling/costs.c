#include "tools/square/scaling/costs.h"
#include "tools/square/findings/callers.h"
#include "tools/square/findings/unexplained.h"

#include <math.h>

#define LEAST_COVERED 0.9 /* of the run, by a critical path that stands for it */

static bool is_start_or_end(const struct report *report, uint32_t path)
{
    return region_is_start_or_end(report_region(report, path)->properties.kind);
}

bool costs_can_follow_critical_path(const struct run *run)
{
    struct report *report = run->report;
    double length = 0;
    for (uint32_t path = 0; path < report->cube->path_count; path++)
        length += is_start_or_end(report, path) ? 0 : report_totals(report, METRIC_critical_path)[path];
    return !say_unexplained(report) && length >= LEAST_COVERED * report->ranked_seconds &&
           LEAST_COVERED * length <= report->ranked_seconds;
}

static double work_in(struct report *report, uint32_t path)
{
    static const enum metric_id metrics[] = {METRIC_comp, METRIC_io_time, METRIC_mpi_io_individual, METRIC_overhead,
                                             METRIC_gpu_time};
    double seconds = 0;
    for (size_t i = 0; i < LENGTH(metrics); i++)
        seconds += report_totals(report, metrics[i])[path];
    return seconds;
}

/* In an MPI call, the time of the rank that waits least. Each call site has a rank of its own for that. */
static double least_in(struct report *report, uint32_t path)
{
    if (!region_communicates(report_region(report, path)->properties.kind))
        return 0;
    double *row = report_row(report, METRIC_execution, path), *by_process = report_longest_by_process(report, row);
    double least = INFINITY;
    for (uint32_t i = 0; i < report->cube->process_count; i++)
        least = report->process_threads[i] ? fmin(least, by_process[i]) : least;
    free(by_process);
    free(row);
    return least;
}

/* Sets the levels below the cost from a row of times. */
static void measure(const struct run *run, const double *row, struct cost *cost)
{
    const struct report *report = run->report;
    const struct cube *cube = report->cube;
    double sum = 0, outside_teams = 0, longest = 0;
    uint32_t busiest = run->workers.busiest;
    for (uint32_t i = 0; i < cube->location_count; i++) {
        bool is_stream = cube->locations[i].type == CUBE_GPU;
        if (!run->workers.is_member[i] && !report->in_team[i] && !is_stream)
            continue;
        sum += row[i];
        outside_teams += report->in_team[i] ? 0 : row[i];
        longest = fmax(longest, row[i]);
        if (i == busiest || (is_stream && cube->locations[i].process == cube->locations[busiest].process))
            cost->of_busiest += row[i];
    }

    bool is_masters = !report->in_parallel[cost->path] && outside_teams <= 0;
    bool is_operation = report_is_operation(report, cost->path); /* more threads make no device faster */

    cost->seconds[LEVEL_MEAN] = sum / (is_operation ? report->ranks : run->workers.count);
    cost->seconds[LEVEL_SHARED] = sum / (is_masters || is_operation ? report->ranks : run->workers.count);
    cost->seconds[LEVEL_LONGEST] = longest;
}

/* What waiting is laid on, in this order, each as far as it goes: the work of which the busiest thread has more than
 * the mean, that of which any thread has, and the calls that wait. */
enum suspect { BUSIEST, UNEVEN, CALLS, SUSPECT_COUNT };

static double room_in(const struct cost *cost, enum suspect suspect)
{
    const double most[] = {cost->of_busiest, cost->seconds[LEVEL_LONGEST], cost->seconds[LEVEL_SHARED]};
    return cost->is_call == (suspect == CALLS) ? fmax(0, most[suspect] - cost->seconds[LEVEL_COST]) : 0;
}

/* The run's time beyond what is certain is waiting. */
static void estimate(struct cost *costs, uint32_t count, double seconds)
{
    double certain = 0;
    for (uint32_t i = 0; i < count; i++)
        certain += costs[i].seconds[LEVEL_COST];
    double waiting = fmax(0, seconds - certain);
    for (enum suspect suspect = 0; suspect < SUSPECT_COUNT; suspect++) {
        double room = 0;
        for (uint32_t i = 0; i < count; i++)
            room += room_in(&costs[i], suspect);
        double share = fmin(1, ratio(waiting, room));
        for (uint32_t i = 0; i < count; i++)
            costs[i].seconds[LEVEL_COST] += share * room_in(&costs[i], suspect);
        waiting = fmax(0, waiting - room);
    }
    for (uint32_t i = 0; i < count && certain > seconds; i++) /* a master may work beside its threads */
        costs[i].seconds[LEVEL_COST] *= seconds / certain;
}

/* Lists the run's call paths by that of the series, with the insides of system libraries under their callers. */
static void list_paths(const struct run *run, uint32_t *first, uint32_t *next)
{
    for (uint32_t path = run->report->cube->path_count; path-- > 0;) {
        bool is_computing = report_region(run->report, path)->properties.kind == REGION_USER_CODE;
        uint32_t target = run->matched[is_computing ? blamed_path(run->report, path) : path];
        next[path] = first[target];
        first[target] = path;
    }
}

/* Its cost is only what is certain of it. */
static struct cost cost_of(const struct run *run, uint32_t first, const uint32_t *next, double *row)
{
    struct report *report = run->report;
    struct cube *cube = report->cube;
    const double *time = report_totals(report, METRIC_execution);
    struct cost cost = {.path = first};
    if (first == CUBE_NONE || is_start_or_end(report, first))
        return cost;
    double all = 0, work = 0, least = 0;
    memset(row, 0, cube->location_count * sizeof *row);
    for (uint32_t path = first; path != CUBE_NONE; path = next[path]) {
        cube_accumulate(cube, cube_metric(cube, METRIC_execution), path, 1, row);
        cube_accumulate(cube, cube_metric(cube, METRIC_overhead), path, 1, row);
        all += time[path];
        least += least_in(report, path);
        work += work_in(report, path);

        if (run->matched[path] == run->matched[first] && time[path] > time[cost.path])
            cost.path = path;
    }
    cost.is_call = work < all / 2;

    measure(run, row, &cost);
    cost.seconds[LEVEL_COST] = cost.is_call ? least : cost.seconds[LEVEL_SHARED];
    return cost;
}

struct cost *costs_of(const struct series *series, const struct run *run, bool by_critical_path)
{
    struct report *report = run->report;
    uint32_t count = series->paths->path_count;
    struct cost *costs = xcalloc(count, sizeof *costs);
    uint32_t *first = memset(xcalloc(count, sizeof *first), 0xff, count * sizeof *first);
    uint32_t *next = xcalloc(report->cube->path_count, sizeof *next);
    double *row = xcalloc(report->cube->location_count, sizeof *row);
    list_paths(run, first, next);
    for (uint32_t i = 0; i < count; i++) {
        costs[i] = cost_of(run, first[i], next, row);
        if (!by_critical_path)
            continue;
        costs[i].seconds[LEVEL_COST] = 0;
        for (uint32_t path = first[i]; path != CUBE_NONE && !is_start_or_end(report, path); path = next[path])
            costs[i].seconds[LEVEL_COST] += report_totals(report, METRIC_critical_path)[path];
    }
    if (!by_critical_path)
        estimate(costs, count, report->ranked_seconds);
    free(row);
    free(next);
    free(first);
    return costs;
}
