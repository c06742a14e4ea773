#include "tools/square/scaling/series.h"
#include "tools/square/algebra/algebra.h"
#include "tools/square/algebra/compare.h"
#include "tools/square/digest/digest.h"

#include <math.h>
#include <sys/stat.h>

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
    run.workers = workers_find(run.report);
    array_push(&series->runs, run);
    return cube_check(run.report->cube, err);
}

/* The order of the command line decides nothing. */
static int by_size(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    int64_t threads = (int64_t)a->workers.count - b->workers.count,
            ranks = (int64_t)a->report->ranks - b->report->ranks;
    return threads ? (threads > 0) - (threads < 0) : ranks ? (ranks > 0) - (ranks < 0) : strcmp(a->name, b->name);
}

static const char *say_shape(const struct series *series, const struct size *size)
{
    const char *ranks = say_counted(size->ranks, "rank");
    if (size->ranks == 1 && strcmp(series_unit(series), "thread") == 0)
        return say_counted(size->threads, "thread");
    if (size->threads == size->ranks)
        return ranks;
    return number_at(size->typical->digest, "most_threads") * size->ranks == size->typical->report->threads &&
                   size->threads % size->ranks == 0
               ? say("%s x %u threads", ranks, size->threads / size->ranks)
               : say("%s, %u threads", ranks, size->threads);
}

static void pool_repeats(struct series *series)
{
    ARRAY_EACH (run, &series->runs) {
        const struct size *last = series->sizes.count ? series_largest(series) : NULL;
        if (!last || last->threads != run->workers.count || last->ranks != run->report->ranks)
            array_push(&series->sizes,
                       (struct size){run, run, .ranks = run->report->ranks, .threads = run->workers.count});
        array_last(&series->sizes)->count++;
        array_last(&series->sizes)->seconds += run->report->ranked_seconds;
    }
    ARRAY_EACH (size, &series->sizes) {
        size->seconds /= size->count;
        size->words = say_shape(series, size);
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
                         ? series_smallest(series)->words
                         : say("%s in all", say_counted(series_smallest(series)->threads, "thread")));
}

void series_free(struct series *series)
{
    ARRAY_EACH (run, &series->runs) {
        report_free(run->report);
        json_decref(run->digest);
        free(run->workers.is_member);
    }
    cube_free(series->paths);
    array_free(&series->runs);
    array_free(&series->sizes);
    array_free(&series->left_out);
}

const char *series_unit(const struct series *series)
{
    ARRAY_EACH (size, &series->sizes)
        if (size->threads != size->ranks)
            return "thread";
    return "rank";
}
