#include "tools/square/scaling/costs.h"
#include "tools/square/findings/callers.h"
#include "tools/square/findings/unexplained.h"

#include <math.h>

#define LEAST_COVERED 0.9 /* of the run, by a critical path that stands for it */

static bool is_start_or_end(const struct report *report, uint32_t path)
{
    enum region_kind kind = report_region(report, path)->properties.kind;
    return kind == REGION_MPI_INIT || kind == REGION_MPI_FINALIZE;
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
    static const enum metric_id metrics[] = {METRIC_comp, METRIC_io_time, METRIC_mpi_io_individual, METRIC_overhead};
    double seconds = 0;
    for (size_t i = 0; i < LENGTH(metrics); i++)
        seconds += report_totals(report, metrics[i])[path];
    return seconds;
}

/* Sets the levels from a row of times, and as the cost what is certain of it: the mean of work, and of an MPI call what
 * the rank spends there that waits least. */
static void measure(const struct run *run, const double *row, struct cost *cost)
{
    const struct report *report = run->report;
    const struct cube *cube = report->cube;
    double sum = 0, outside_teams = 0, longest = 0, least = INFINITY;
    for (uint32_t i = 0; i < cube->location_count; i++) {
        if (!run->is_working[i] && !report->in_team[i])
            continue;
        sum += row[i];
        outside_teams += report->in_team[i] ? 0 : row[i];
        longest = fmax(longest, row[i]);
    }
    double *by_process = report_longest_by_process(report, row);
    for (uint32_t i = 0; i < cube->process_count; i++)
        least = report->process_threads[i] ? fmin(least, by_process[i]) : least;
    free(by_process);
    bool is_masters = !report->in_parallel[cost->path] && outside_teams <= 0;
    bool is_mpi = region_is_mpi(report_region(report, cost->path)->properties.kind);
    cost->seconds[LEVEL_MEAN] = sum / run->threads;
    cost->seconds[LEVEL_SHARED] = sum / (is_masters ? report->ranks : run->threads);
    cost->seconds[LEVEL_LONGEST] = longest;
    cost->seconds[LEVEL_COST] = is_mpi && cost->is_call ? least : cost->is_call ? 0 : cost->seconds[LEVEL_SHARED];
}

/* What a call path may cost beyond that: work up to its longest thread's, and a call up to its mean. */
static double doubtful(const struct cost *cost)
{
    return fmax(0, cost->seconds[cost->is_call ? LEVEL_SHARED : LEVEL_LONGEST] - cost->seconds[LEVEL_COST]);
}

/* The rest of the run is waiting. Uneven work explains as much of it as it can; what remains stays with the calls. */
static void estimate(struct cost *costs, uint32_t count, double seconds)
{
    double certain = 0, open[2] = {0};
    for (const struct cost *cost = costs; cost < costs + count; cost++) {
        certain += cost->seconds[LEVEL_COST];
        open[cost->is_call] += doubtful(cost);
    }
    double waiting = fmax(0, seconds - certain), uneven = fmin(waiting, open[false]);
    double shares[] = {ratio(uneven, open[false]), fmin(1, ratio(waiting - uneven, open[true]))};
    for (struct cost *cost = costs; cost < costs + count; cost++) {
        cost->seconds[LEVEL_COST] += shares[cost->is_call] * doubtful(cost);
        cost->seconds[LEVEL_COST] *= fmin(1, ratio(seconds, certain)); /* a master may work beside its workers */
    }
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

static struct cost cost_of(const struct run *run, uint32_t first, const uint32_t *next, double *row)
{
    struct report *report = run->report;
    struct cube *cube = report->cube;
    const double *time = report_totals(report, METRIC_execution);
    struct cost cost = {.path = first};
    if (first == CUBE_NONE || is_start_or_end(report, first))
        return cost;
    double all = 0, work = 0, blocked = 0;
    memset(row, 0, cube->location_count * sizeof *row);
    for (uint32_t path = first; path != CUBE_NONE; path = next[path]) {
        cube_accumulate(cube, cube_metric(cube, METRIC_execution), path, 1, row);
        cube_accumulate(cube, cube_metric(cube, METRIC_overhead), path, 1, row);
        all += time[path];
        work += work_in(report, path);
        blocked += report_totals(report, METRIC_comp_blocked)[path];
        if (run->matched[path] == run->matched[first] && time[path] > time[cost.path])
            cost.path = path;
    }
    cost.is_call = work < all / 2;
    cost.blocked = ratio(blocked, all);
    measure(run, row, &cost);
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
