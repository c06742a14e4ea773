#include "tools/square/scaling/workers.h"

#include <math.h>

#define HELPER_SHARE 0.1 /* of the busiest further thread's computation, below which one is only a helper */
#define LEAST_SHARE 0.01 /* of the master's, below which all are */

/* OpenMP says who shares the work. Without it, further threads do if they compute much, and their master does unless it
 * only waits for them meanwhile. */
static bool *find_members(struct report *report, const double *useful)
{
    const struct cube *cube = report->cube;
    bool has_teams = memchr(report->in_parallel, true, cube->path_count);
    bool *is_member = xcalloc(cube->location_count, sizeof *is_member);
    double *further = xcalloc(cube->location_count, sizeof *further);
    for (uint32_t i = 0; i < cube->location_count; i++)
        further[i] = has_teams || report->in_team[i] || cube->locations[i].type != CUBE_THREAD ? 0 : useful[i];
    double *waiting = report_row(report, METRIC_pthread_time, CUBE_NONE);
    double *of_any = report_longest_by_process(report, useful),
           *of_further = report_longest_by_process(report, further);
    for (uint32_t i = 0; i < cube->location_count; i++) {
        uint32_t process = cube->locations[i].process;
        bool has_pool = of_further[process] > LEAST_SHARE * of_any[process];
        is_member[i] = report->in_team[i] ? !has_pool || waiting[i] < of_further[process] / 2
                                          : has_pool && further[i] > HELPER_SHARE * of_further[process];
    }
    free(further);
    free(waiting);
    free(of_any);
    free(of_further);
    return is_member;
}

struct working_threads workers_find(struct report *report)
{
    const struct cube *cube = report->cube;
    double *useful = report_row(report, METRIC_comp, CUBE_NONE);
    report_add_kernels(report, useful);
    double *of_master = xcalloc(cube->process_count, sizeof *of_master);
    struct working_threads workers = {.is_member = find_members(report, useful)};
    for (uint32_t i = 0; i < cube->location_count; i++)
        if (report->in_team[i] && !workers.is_member[i])
            of_master[cube->locations[i].process] += useful[i];
    workers.useful = sum_of(of_master, cube->process_count);
    for (uint32_t i = 0; i < cube->location_count; i++) {
        if (!workers.is_member[i])
            continue;
        double own = useful[i] + of_master[cube->locations[i].process];
        workers.busiest = !workers.count++ || own > workers.most_useful ? i : workers.busiest;
        workers.most_useful = fmax(workers.most_useful, own);
        workers.useful += useful[i];
    }
    free(useful);
    free(of_master);
    return workers;
}
