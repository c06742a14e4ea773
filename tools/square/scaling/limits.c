#include "tools/square/scaling/limits.h"
#include "common/map.h"
#include "tools/square/scaling/costs.h"
#include "tools/square/scaling/noise.h"
#include "tools/square/scaling/reasons.h"

#include <math.h>

struct ledger {
    const struct series *series;
    uint32_t count;      /* call paths */
    struct cost **costs; /* by run, then by call path */
    double *values;      /* by run; scratch */
    double *of_callees;  /* by call path: the loss that it has taken over from small ones */
    bool *has_unmatched; /* it has taken over callees that only some runs have */
    bool is_traced;      /* the costs are the critical path's */
};

static const double *level_of(const struct ledger *ledger, uint32_t path, enum level level)
{
    for (size_t i = 0; i < ledger->series->runs.count; i++)
        ledger->values[i] = ledger->costs[i][path].seconds[level];
    return ledger->values;
}

static double loss_of(const struct ledger *ledger, uint32_t path)
{
    return loss_at(ledger->series, series_largest(ledger->series), level_of(ledger, path, LEVEL_COST));
}

/* A run of that size that has the call path, the typical one if possible; or NULL. */
static const struct run *run_with(const struct ledger *ledger, const struct size *size, uint32_t path)
{
    const struct run *found = NULL;
    for (const struct run *run = size->runs; run < size->runs + size->count; run++)
        if (ledger->costs[run - ledger->series->runs.items][path].path != CUBE_NONE && (!found || run == size->typical))
            found = run;
    return found;
}

/* The largest size's, or else the smallest's; or NULL. */
static const struct run *run_to_show(const struct ledger *ledger, uint32_t path)
{
    const struct run *run = run_with(ledger, series_largest(ledger->series), path);
    return run ? run : run_with(ledger, series_smallest(ledger->series), path);
}

static const struct cost *cost_in(const struct ledger *ledger, const struct run *run, uint32_t path)
{
    return &ledger->costs[run - ledger->series->runs.items][path];
}

static void move(struct ledger *ledger, uint32_t from, uint32_t to)
{
    for (size_t i = 0; i < ledger->series->runs.count; i++)
        for (size_t level = 0; level < LEVEL_COUNT; level++) {
            ledger->costs[i][to].seconds[level] += ledger->costs[i][from].seconds[level];
            ledger->costs[i][from].seconds[level] = 0;
        }
}

/* By call path, the nearest that the smallest and the largest size both have: itself or a caller. */
static uint32_t *find_anchors(const struct ledger *ledger)
{
    const struct series *series = ledger->series;
    uint32_t *anchors = xcalloc(ledger->count, sizeof *anchors);
    for (uint32_t path = 1; path < ledger->count; path++)
        anchors[path] =
            run_with(ledger, series_smallest(series), path) && run_with(ledger, series_largest(series), path)
                ? path
                : anchors[series->paths->paths[path].links.parent];
    return anchors;
}

/* A function is the same if only the calls that lead to it from the anchor differ, as after inlining. */
static void join_moved(struct ledger *ledger, const uint32_t *anchors)
{
    struct map heaviest = {0};
    for (int is_joining = 0; is_joining <= 1; is_joining++)
        for (uint32_t path = 1; path < ledger->count; path++) {
            if (anchors[path] == path)
                continue;
            uint64_t *target =
                map_at(&heaviest, (uint64_t)anchors[path] << 32 | ledger->series->paths->paths[path].region);
            bool is_in_largest = run_with(ledger, series_largest(ledger->series), path);
            if (!is_joining && is_in_largest && (!*target || loss_of(ledger, path) > loss_of(ledger, *target)))
                *target = path;
            if (is_joining && !is_in_largest && *target)
                move(ledger, path, *target);
        }
    map_free(&heaviest);
}

static bool is_unmatched_work(const struct ledger *ledger, const uint32_t *anchors, uint32_t path)
{
    const struct run *run = run_to_show(ledger, path);
    return anchors[path] != path && run && !cost_in(ledger, run, path)->is_call;
}

/* Work that one size has in a function of its own may lie in the caller, or in another callee, at the other. Where such
 * losses and gains cancel, only their sum means anything. */
static void fold_unmatched(struct ledger *ledger, const uint32_t *anchors, double least)
{
    double(*sums)[2] = xcalloc(ledger->count, sizeof *sums); /* of gains and of losses */
    for (uint32_t path = 0; path < ledger->count; path++)
        if (anchors[path] == path || is_unmatched_work(ledger, anchors, path))
            sums[anchors[path]][loss_of(ledger, path) > 0] += fabs(loss_of(ledger, path));
    for (uint32_t path = 1; path < ledger->count; path++)
        if (is_unmatched_work(ledger, anchors, path) && fmin(sums[anchors[path]][0], sums[anchors[path]][1]) >= least) {
            move(ledger, path, anchors[path]);
            ledger->has_unmatched[anchors[path]] = true;
        }
    free(sums);
}

/* Many small losses below one function add up to a limit. The root would say nothing. */
static void fold_small(struct ledger *ledger, double least)
{
    for (uint32_t path = ledger->count; path-- > 1;) {
        uint32_t parent = ledger->series->paths->paths[path].links.parent;
        if (parent && fabs(loss_of(ledger, path)) < least) {
            ledger->of_callees[parent] += loss_of(ledger, path);
            move(ledger, path, parent);
        }
    }
}

static json_t *describe(const struct ledger *ledger, const struct run *run, uint32_t path)
{
    const struct series *series = ledger->series;
    const struct size *largest = series_largest(series);
    const struct cost *cost = cost_in(ledger, run, path);
    struct evidence evidence = {.run = run,
                                .path = cost->path,
                                .is_call = cost->is_call,
                                .is_estimated = !ledger->is_traced,
                                .of_callees = ledger->of_callees[path],
                                .has_unmatched = ledger->has_unmatched[path]};
    for (size_t level = 0; level < LEVEL_COUNT; level++) {
        evidence.small[level] = mean_at(series, series_smallest(series), level_of(ledger, path, level));
        evidence.large[level] = mean_at(series, largest, ledger->values);
    }
    json_t *entry = report_describe_path(run->report, cost->path), *losses = json_array(), *times = json_array();

    const double *values = level_of(ledger, path, LEVEL_COST);
    ARRAY_EACH (size, &series->sizes) {
        json_array_append_new(losses, json_real(loss_at(series, size, values)));
        json_array_append_new(times, json_real(mean_at(series, size, values)));
    }
    json_object_update_new(entry,
                           json_pack("{sf sf so so}", "seconds", loss_at(series, largest, values), "noise_seconds",
                                     noise_of(series, values), "lost_by_run", losses, "time_by_run", times));
    reasons_add(series, &evidence, entry);
    if (run != largest->typical) { /* the page has only that run's call paths */
        json_object_del(entry, "cnode");
        json_object_del(json_object_get(entry, "symptom"), "cnode");
    }
    return entry;
}

static bool may_wait(const struct run *run)
{
    return run->report->threads > 1 || report_total(run->report, METRIC_gpu_kernel) > 0;
}

/* Both ways agree on a run that waits for nobody. Otherwise their difference would pass for a loss. */
static bool can_all_follow_critical_path(const struct series *series)
{
    ARRAY_EACH (run, &series->runs)
        if (may_wait(run) && !costs_can_follow_critical_path(run))
            return false;
    return true;
}

static void rank(const struct ledger *ledger, double least, json_t *result)
{
    const struct size *largest = series_largest(ledger->series);
    double *sizes = xcalloc(ledger->count, sizeof *sizes);
    double other = largest->seconds - largest->ideal * series_smallest(ledger->series)->seconds;
    for (uint32_t path = 0; path < ledger->count; path++)
        sizes[path] = fabs(loss_of(ledger, path));
    uint32_t *order = order_by_size(sizes, ledger->count);
    for (uint32_t i = 0; i < ledger->count && sizes[order[i]] >= least; i++) {
        const struct run *run = run_to_show(ledger, order[i]);
        if (!run)
            continue;
        json_t *entry = describe(ledger, run, order[i]);
        double seconds = number_at(entry, "seconds");
        const char *list = fabs(seconds) <= number_at(entry, "noise_seconds") ? "noise"
                           : seconds > 0                                      ? "limits"
                                                                              : "gains";
        json_array_append_new(json_object_get(result, list), entry);
        other -= seconds;
    }
    json_object_set_new(result, "other_seconds", json_real(other));
    free(order);
    free(sizes);
}

json_t *limits_find(const struct series *series, double least)
{
    size_t runs = series->runs.count;
    uint32_t count = series->paths->path_count;
    struct ledger ledger = {series,
                            count,
                            xcalloc(runs, sizeof *ledger.costs),
                            xcalloc(runs, sizeof *ledger.values),
                            xcalloc(count, sizeof *ledger.of_callees),
                            xcalloc(count, sizeof *ledger.has_unmatched),
                            can_all_follow_critical_path(series)};
    for (size_t i = 0; i < runs; i++)
        ledger.costs[i] =
            costs_of(series, &series->runs.items[i], ledger.is_traced && may_wait(&series->runs.items[i]));
    json_t *result = json_pack("{s[] s[] s[] ss}", "limits", "gains", "noise", "attribution",
                               ledger.is_traced ? "critical_path" : "estimate");
    uint32_t *anchors = find_anchors(&ledger);
    join_moved(&ledger, anchors);
    fold_unmatched(&ledger, anchors, least);
    fold_small(&ledger, least);
    rank(&ledger, least, result);
    for (size_t i = 0; i < runs; i++)
        free(ledger.costs[i]);
    free(anchors);
    free(ledger.costs);
    free(ledger.values);
    free(ledger.of_callees);
    free(ledger.has_unmatched);
    return result;
}
