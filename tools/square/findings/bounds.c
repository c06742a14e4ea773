#include "tools/square/findings/bounds.h"
#include "tools/square/findings/outside.h"

#include <math.h>

#define NOTABLY_LESS 0.75 /* of a gain; if another thread's work leaves less, that thread is named */
#define NEGLIGIBLE_SHARE 0.01

static double team_weight(struct report *report)
{
    double *row = xcalloc(report->cube->location_count, sizeof *row), plain = 0, weighted = 0;
    struct cube *cube = report->cube;
    for (uint32_t path = 0; path < cube->path_count && report->team_threads > report->ranks; path++) {
        cube_accumulate(cube, cube_metric(cube, METRIC_mpi), path, 1, row);
        cube_accumulate(cube, cube_metric(cube, METRIC_mpi_init_exit), path, -1, row);
        cube_accumulate(cube, cube_metric(cube, METRIC_mpi_finalize_wait), path, 1, row);
    }
    for (uint32_t i = 0; i < cube->location_count; i++) {
        plain += ratio(row[i], report->ranks);
        weighted += ratio(row[i] * report->team_sizes[cube->locations[i].process], report->team_threads);
    }
    free(row);
    return plain > 0 ? weighted / plain : 1;
}

struct gain_bounds bounds_make(struct report *report, const wait_site_array *sites)
{
    struct gain_bounds bounds = {report, sites, report_row(report, METRIC_comp, CUBE_NONE), team_weight(report),
                                 report_has(report, METRIC_mpi) ? outside_idle_seconds(report) : 0};
    double *io = report_row(report, METRIC_io_time, CUBE_NONE);
    for (uint32_t i = 0; i < report->cube->location_count; i++)
        bounds.busy[i] += io[i];
    free(io);
    return bounds;
}

void bounds_free(struct gain_bounds *bounds)
{
    free(bounds->busy);
}

static double over_causes(struct report *report, const struct finding *finding, enum metric_id metric)
{
    const double *totals = report_totals(report, metric);
    double sum = 0;
    ARRAY_EACH (cause, &finding->causes)
        sum += totals[cause->path];
    return sum;
}

/* POSIX threads that end early record no waiting. Where several share the work, the joining one waits for all. */
static double sharers_of_wait(const struct report *report, const struct finding *finding, enum metric_id metric)
{
    if (metric_model(metric) == MODEL_OPENMP)
        return report->team_threads;
    size_t workers = 0;
    for (uint32_t i = 0; i < report->cube->location_count; i++)
        workers += finding->work[i] > 0;
    return metric == METRIC_pthread_join_wait && workers > report->ranks ? report->ranks : report->threads;
}

/* Evening out work only fills time in which others wait. Without this bound, two ranks that run different
 * functions for equally long would each look like a large imbalance. */
static double room_for_gain(const struct gain_bounds *bounds, const struct finding *finding)
{
    struct report *report = bounds->report;
    if (finding->kind == FINDING_OUTSIDE)
        return bounds->outside_idle;
    double per_rank = (finding->causes.items[0].in_parallel ? bounds->team_weight : 1) / report->ranks;
    double room = 0, waiting = 0;
    ARRAY_EACH (kind, &report->waits) {
        double total = report_total(report, *kind);
        room += is_among_threads(*kind) ? total / sharers_of_wait(report, finding, *kind) : total * per_rank;
        waiting += total;
    }
    if (!report->waits.count)
        room = (report_total(report, METRIC_mpi) - report_total(report, METRIC_mpi_init_exit)) * per_rank +
               bounds->outside_idle + report_total(report, METRIC_omp_synchronization) / report->team_threads +
               report_total(report, METRIC_pthread_time) / report->threads;
    double all = report_total(report, METRIC_delay_mpi) + report_total(report, METRIC_delay_other) +
                 report_total(report, METRIC_delay_ompbarrier_aggregate);
    if (all > 0 && finding->kind != FINDING_LOCK) {
        double own =
            (over_causes(report, finding, METRIC_delay_mpi) + over_causes(report, finding, METRIC_delay_other)) *
                per_rank +
            over_causes(report, finding, METRIC_delay_ompbarrier_aggregate) / report->team_threads;
        room = fmin(room, own * fmax(1, waiting / all));
    }
    bool in_team = finding->kind == FINDING_THREADS || finding->kind == FINDING_ONE_THREAD;
    return room + (in_team ? report_total(report, METRIC_omp_limited_parallelism) / report->team_threads : 0);
}

/* By location: the time that is left if it loses the finding's work, and all waiting that the fix could end. */
static double *time_that_stays(const struct gain_bounds *bounds, const struct finding *finding, const double *caused)
{
    const struct report *report = bounds->report;
    struct cube *cube = report->cube;
    double *stays = xcalloc(cube->location_count, sizeof *stays);
    for (uint32_t i = 0; i < cube->location_count; i++) {
        double kept = finding->kind == FINDING_SERIAL ? ratio(1, report->team_sizes[cube->locations[i].process]) : 0;
        stays[i] = bounds->busy[i] - (1 - kept) * finding->work[i];
    }
    /* Even work causes no waiting, so delay costs do not tell which waits its threading would shorten. */
    if (finding->kind == FINDING_SERIAL || finding->kind == FINDING_OUTSIDE ||
        report_total(bounds->report, METRIC_delay) <= 0)
        return stays;
    for (size_t i = 0; i < bounds->sites->count; i++) {
        const struct wait_site *site = &bounds->sites->items[i];
        if (!is_among_threads(site->metric) && caused[i] < NEGLIGIBLE_SHARE * site->seconds &&
            site->seconds > NEGLIGIBLE_SHARE * finding->gain)
            cube_accumulate(cube, cube_metric(cube, site->metric), site->path, 1 - site->unexplained / site->seconds,
                            stays);
    }
    return stays;
}

/* The run cannot get shorter than any one thread's other work. A POSIX thread may only keep watch, and is left out. */
static double slack_of_others(const struct gain_bounds *bounds, const struct finding *finding, const double *caused,
                              uint32_t *tightest)
{
    const struct report *report = bounds->report;
    bool in_window = report->window_seconds > 0 && finding->kind != FINDING_OUTSIDE;
    double *stays = time_that_stays(bounds, finding, caused), least = INFINITY;
    for (uint32_t i = 0; i < report->cube->location_count; i++) {
        double outside = report->outside_seconds[report->cube->locations[i].process];
        double slack = (in_window ? report->window_seconds + outside : report->seconds) - stays[i];
        if (report->in_team[i] && slack < least) {
            least = slack;
            *tightest = i;
        }
    }
    free(stays);
    return fmax(0, least);
}

void bounds_apply(const struct gain_bounds *bounds, struct finding *finding, const double *caused)
{
    uint32_t tightest = CUBE_NONE;
    double possible = finding->gain;
    if (finding->kind != FINDING_SERIAL)
        possible = fmin(possible, room_for_gain(bounds, finding));
    double gain = fmin(possible, slack_of_others(bounds, finding, caused, &tightest));
    if (gain < NOTABLY_LESS * possible)
        finding->next_critical = (struct next_critical){tightest, possible};
    ARRAY_EACH (cause, &finding->causes)
        cause->gain *= gain / finding->gain;
    finding->gain = gain;
}
