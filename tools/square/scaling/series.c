#include "tools/square/scaling/series.h"
#include "tools/square/algebra/algebra.h"
#include "tools/square/algebra/compare.h"
#include "tools/square/digest/digest.h"

#include <math.h>
#include <sys/stat.h>

#define HELPER_SHARE 0.1 /* of the busiest worker's computation, below which a thread is only a helper */

/* OpenMP says who shares the work. Without it, further threads do if they compute much, and their master does unless it
 * only waits for them meanwhile. */
static void find_working_threads(struct run *run)
{
    struct report *report = run->report;
    const struct cube *cube = report->cube;
    bool has_teams = memchr(report->in_parallel, true, cube->path_count);
    double *own = report_row(report, METRIC_comp, CUBE_NONE);
    double *waiting = report_row(report, METRIC_pthread_time, CUBE_NONE);
    double *of_process = report_longest_by_process(report, own);
    for (uint32_t i = 0; i < cube->location_count; i++)
        own[i] = has_teams || report->in_team[i] || cube->locations[i].type != CUBE_THREAD ? 0 : own[i];
    double *of_worker = report_longest_by_process(report, own);
    run->is_working = xcalloc(cube->location_count, sizeof *run->is_working);
    for (uint32_t i = 0; i < cube->location_count; i++) {
        uint32_t process = cube->locations[i].process;
        bool has_workers = of_worker[process] > HELPER_SHARE * HELPER_SHARE * of_process[process];
        run->is_working[i] = report->in_team[i] ? !has_workers || waiting[i] < of_worker[process] / 2
                                                : has_workers && own[i] > HELPER_SHARE * of_worker[process];
        run->threads += run->is_working[i];
    }
    free(own);
    free(waiting);
    free(of_process);
    free(of_worker);
}

/* As a repeat, it would claim that there is no noise. */
static bool is_same_run(const struct report *one, const struct report *other)
{
    struct stat first, second;
    if (json_object_get(one->run, "started") && json_equal(one->run, other->run))
        return true;
    return stat(one->file, &first) == 0 && stat(other->file, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static const char *why_left_out(const struct series *series, const struct report *report)
{
    if (report_why_partial(report))
        return report_why_partial(report);
    if (cube_attribute(report->cube, DIFFERENCE_ATTRIBUTE))
        return "holds differences";
    if (!report->ranks || !isfinite(report->ranked_seconds) || report->ranked_seconds < 1e-9)
        return "holds no times";
    ARRAY_EACH (run, &series->runs)
        if (is_same_run(run->report, report))
            return strcmp(run->report->file, report->file) ? say("is the same run as %s", run->name) : "is named twice";
    return NULL;
}

bool series_add(struct series *series, const char *name, const char *file, struct error *err)
{
    struct run run = {say("%s", name), series->runs.count + series->left_out.count,
                      .report = report_open(file, true, err)};
    if (!run.report)
        return false;
    const char *reason = why_left_out(series, run.report);
    if (reason) {
        bool ok = cube_check(run.report->cube, err);
        array_push(&series->left_out, say("%s %s", run.name, reason));
        report_free(run.report);
        return ok;
    }
    run.digest = digest_make(run.report);
    find_working_threads(&run);
    array_push(&series->runs, run);
    return cube_check(run.report->cube, err);
}

/* The order of the command line decides nothing. */
static int by_size(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    return a->threads != b->threads ? (a->threads > b->threads) - (a->threads < b->threads)
           : a->report->ranks != b->report->ranks
               ? (a->report->ranks > b->report->ranks) - (a->report->ranks < b->report->ranks)
               : strcmp(a->name, b->name);
}

static void pool_repeats(struct series *series)
{
    ARRAY_EACH (run, &series->runs) {
        const struct size *last = series->sizes.count ? series_largest(series) : NULL;
        if (!last || last->threads != run->threads || last->ranks != run->report->ranks)
            array_push(&series->sizes, (struct size){run, run, .ranks = run->report->ranks, .threads = run->threads});
        array_last(&series->sizes)->count++;
        array_last(&series->sizes)->seconds += run->report->ranked_seconds;
    }
    ARRAY_EACH (size, &series->sizes) {
        size->seconds /= size->count;
        size->factor = ratio(size->threads, series_smallest(series)->threads);
        size->ideal = series->is_weak ? 1 : 1 / size->factor;
        for (struct run *run = size->runs; run < size->runs + size->count; run++)
            if (fabs(run->report->ranked_seconds - size->seconds) <
                fabs(size->typical->report->ranked_seconds - size->seconds))
                size->typical = run;
    }
}

static void match_paths(struct series *series)
{
    size_t count = series->runs.count;
    struct cube **cubes = xcalloc(count, sizeof *cubes);
    uint32_t **targets = xcalloc(count, sizeof *targets);
    for (size_t i = 0; i < count; i++)
        cubes[i] = series->runs.items[i].report->cube;
    series->paths = algebra_match_paths(cubes, count, targets);
    for (size_t i = 0; i < count; i++)
        series->runs.items[i].matched = targets[i];
    free(targets);
    free(cubes);
}

double series_shared_work(const struct series *series, const struct run *run, const struct run *other)
{
    const struct cube_path *paths = series->paths->paths;
    bool *is_there = xcalloc(series->paths->region_count, sizeof *is_there);
    for (uint32_t path = 0; path < other->report->cube->path_count; path++)
        is_there[paths[other->matched[path]].region] = true;
    const double *seconds = report_totals(run->report, METRIC_comp);
    double unshared = 0;
    for (uint32_t path = 0; path < run->report->cube->path_count; path++)
        unshared += is_there[paths[run->matched[path]].region] ? 0 : seconds[path];
    free(is_there);
    return 1 - ratio(unshared, report_total(run->report, METRIC_comp));
}

/* Tools record different functions of one program, so where the time goes must differ too. */
static bool check_program(const struct series *series, struct error *err)
{
    const struct run *first = series->runs.items;
    ARRAY_EACH (run, &series->runs)
        if (compare_are_different_programs(first->report, run->report) &&
            fmax(series_shared_work(series, run, first), series_shared_work(series, first, run)) < 0.5)
            return error_set(
                err,
                "--scaling needs runs of one program, but %s and %s share neither their name nor half their functions",
                first->name, run->name);
    return true;
}

bool series_arrange(struct series *series, struct error *err)
{
    array_sort(&series->runs, by_size);
    pool_repeats(series);
    if (series->sizes.count && series_largest(series)->factor > 1) {
        match_paths(series);
        return check_program(series, err);
    }
    const char *reasons = "";
    ARRAY_EACH (reason, &series->left_out)
        reasons = say("%s%s%s", reasons, *reasons ? "; " : "", *reason);
    if (*reasons)
        return error_set(err, "--scaling needs whole runs of two sizes or more, but %s", reasons);
    return error_set(err, "--scaling needs runs of two sizes or more, but all have %s; --diff compares two such runs",
                     series->sizes.count == 1
                         ? say_size_of(series_smallest(series))
                         : say("%s in all", say_counted(series_smallest(series)->threads, "thread")));
}

void series_free(struct series *series)
{
    ARRAY_EACH (run, &series->runs) {
        report_free(run->report);
        json_decref(run->digest);
        free(run->is_working);
    }
    cube_free(series->paths);
    array_free(&series->runs);
    array_free(&series->sizes);
    array_free(&series->left_out);
}

const char *say_size_of(const struct size *size)
{
    const char *ranks = say_counted(size->ranks, "rank");
    if (size->threads == size->ranks)
        return ranks;
    const struct run *run = size->typical;
    bool is_even = size->threads % size->ranks == 0 &&
                   number_at(run->digest, "most_threads") * size->ranks == run->report->threads;
    return is_even ? say("%s x %u threads", ranks, size->threads / size->ranks)
                   : say("%s, %u threads", ranks, size->threads);
}

const char *series_unit(const struct series *series)
{
    ARRAY_EACH (size, &series->sizes)
        if (size->threads != size->ranks)
            return "thread";
    return "rank";
}
