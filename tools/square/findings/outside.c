#include "tools/square/findings/outside.h"

#include <math.h>

#define NOTABLE_SHARE 0.05 /* of the run; less is mostly the loading of the program */

static bool *find_candidates(const struct report *report)
{
    const struct cube *cube = report->cube;
    bool *candidates = xcalloc(cube->path_count, sizeof *candidates), between = false;
    for (uint32_t path = 0; path != CUBE_NONE; path = cube_next_path(cube, path, CUBE_NONE)) {
        enum region_kind kind = report_region(report, path)->properties.kind;
        bool starts = kind == REGION_MPI_INIT;
        candidates[path] = !between && !region_is_mpi(kind);
        if (!starts && kind != REGION_MPI_FINALIZE)
            continue;
        between = starts;
        for (uint32_t above = path; (above = cube->paths[above].links.parent) != CUBE_NONE && !candidates[above];)
            candidates[above] = true;
    }
    return candidates;
}

/* What lies on the critical path lies between the two calls. POSIX threads have call trees of their own. */
static void add_candidate(struct report *report, uint32_t path, double *row)
{
    struct cube *cube = report->cube;
    cube_accumulate(cube, cube_metric(cube, METRIC_execution), path, 1, row);
    cube_accumulate(cube, cube_metric(cube, METRIC_critical_path), path, -1, row);
    for (uint32_t i = 0; i < cube->location_count; i++)
        row[i] = report->in_team[i] ? row[i] : 0;
}

struct outside_work *outside_find(struct report *report)
{
    const struct cube *cube = report->cube;
    struct outside_work *work = xcalloc(cube->path_count, sizeof *work);
    if (largest_of(report->outside_seconds, cube->process_count) <= NOTABLE_SHARE * report->seconds)
        return work;
    bool *candidates = find_candidates(report);
    double *row = xcalloc(cube->location_count, sizeof *row);
    for (uint32_t path = 0; path < cube->path_count; path++)
        if (candidates[path])
            add_candidate(report, path, row);
    double *possible = report_longest_by_process(report, row);
    for (uint32_t path = 0; path < cube->path_count; path++) {
        if (!candidates[path])
            continue;
        memset(row, 0, cube->location_count * sizeof *row);
        add_candidate(report, path, row);
        double *seconds = report_longest_by_process(report, row);
        for (uint32_t i = 0; i < cube->process_count; i++)
            seconds[i] *= fmin(1, ratio(report->outside_seconds[i], possible[i]));
        work[path].slowest = largest_of(seconds, cube->process_count);
        work[path].excess = work[path].slowest - ratio(sum_of(seconds, cube->process_count), report->ranks);
        free(seconds);
    }
    free(possible);
    free(row);
    free(candidates);
    return work;
}

double outside_idle_seconds(struct report *report)
{
    /* The rank that came last to both calls waited in neither. */
    double *time = report_row(report, METRIC_time, CUBE_NONE),
           *calls = report_row(report, METRIC_mpi_init_exit, CUBE_NONE);
    double *lasted = report_longest_by_process(report, time), *in_calls = report_by_process(report, calls);
    double idle = 0, least = INFINITY;
    for (uint32_t i = 0; i < report->cube->process_count; i++)
        if (report->process_threads[i]) {
            idle += (report->seconds - lasted[i] + in_calls[i]) / report->ranks;
            least = fmin(least, in_calls[i]);
        }
    free(time);
    free(calls);
    free(lasted);
    free(in_calls);
    return fmax(0, idle - least);
}
