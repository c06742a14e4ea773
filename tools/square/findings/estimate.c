/* Estimates findings from totals, for a profile or a report that was made without replay. The busiest rank, and the
 * busiest thread of each, is taken to hold up the others; even work would gain what it has beyond the mean. What it
 * cannot remove, the waiting of the busiest rank itself and that for locks, bounds the gain of other remedies.
 *
 * The time of a long run that its stretches do not explain is a profile too. */
#include "cube_writer/tree.h"
#include "tools/square/findings/findings.h"
#include "tools/square/findings/unexplained.h"

#include <math.h>

#define SLOWEST_SMALL_CALL 1e-4 /* seconds, or so many times its shortest visit: */
#define MOST_SPREAD 20

enum { LARGE_BYTES = 16384 };

struct estimate {
    struct report *report;
    bool of_unexplained, has_waits;
    double *row;                             /* by location: the call path at hand */
    double *each;                            /* by process: the same for each of the threads that could share it */
    double *thread_loads, *rank_loads;       /* over all call paths */
    uint32_t *busiest_threads, busiest_rank; /* the first by process */
    cause_array causes[FINDING_KIND_COUNT];
    double gains[FINDING_KIND_COUNT];
};

/* Sets `row` and `each`, and returns the mean over all who could share the call path. */
static double spread(struct estimate *estimate, enum metric_id metric, uint32_t path)
{
    const struct report *report = estimate->report;
    struct cube *cube = report->cube;
    memset(estimate->row, 0, cube->location_count * sizeof *estimate->row);
    cube_accumulate(cube, cube_metric(cube, metric), path, 1, estimate->row);
    if (metric == METRIC_comp)
        cube_accumulate(cube, cube_metric(cube, METRIC_comp_recording), path, -1, estimate->row);
    if (estimate->of_unexplained)
        unexplained_narrow(report, path, estimate->row);
    double *runners = xcalloc(cube->process_count, sizeof *runners), sum = 0, sharers = 0;
    memset(estimate->each, 0, cube->process_count * sizeof *estimate->each);
    for (uint32_t i = 0; i < cube->location_count; i++)
        if (cube->locations[i].type != CUBE_METRIC_SOURCE && estimate->row[i] > 0) {
            estimate->each[cube->locations[i].process] += estimate->row[i];
            runners[cube->locations[i].process]++;
        }
    for (uint32_t i = 0; i < cube->process_count; i++) {
        double threads = !report->process_threads[i] ? 0
                         : report->in_parallel[path] ? report->team_sizes[i]
                                                     : fmax(1, runners[i]);
        sum += estimate->each[i];
        sharers += threads;
        estimate->each[i] = ratio(estimate->each[i], threads);
    }
    free(runners);
    return ratio(sum, sharers);
}

static void note(struct estimate *estimate, enum finding_kind kind, enum metric_id metric, uint32_t path, double gain)
{
    if (!estimate->report->selected[path])
        return;
    estimate->gains[kind] += gain;
    if (gain > 1e-9)
        array_push(&estimate->causes[kind], (struct cause){path, metric, gain, path});
}

static void add_loads(struct estimate *estimate, enum metric_id metric, uint32_t path)
{
    const struct cube *cube = estimate->report->cube;
    spread(estimate, metric, path);
    for (uint32_t i = 0; i < cube->process_count; i++)
        estimate->rank_loads[i] += estimate->each[i];
    for (uint32_t i = 0; i < cube->location_count; i++)
        if (estimate->report->in_parallel[path] || estimate->row[i] > 0)
            estimate->thread_loads[i] += estimate->row[i] - estimate->each[cube->locations[i].process];
}

static void find_busiest(struct estimate *estimate)
{
    const struct cube *cube = estimate->report->cube;
    for (uint32_t i = 0; i < cube->process_count; i++) {
        estimate->busiest_threads[i] = CUBE_NONE;
        if (estimate->rank_loads[i] > estimate->rank_loads[estimate->busiest_rank])
            estimate->busiest_rank = i;
    }
    for (uint32_t i = 0; i < cube->location_count; i++) {
        uint32_t *busiest = &estimate->busiest_threads[cube->locations[i].process];
        if (cube->locations[i].type == CUBE_THREAD &&
            (*busiest == CUBE_NONE || estimate->thread_loads[i] > estimate->thread_loads[*busiest]))
            *busiest = i;
    }
}

static void examine_work(struct estimate *estimate, enum metric_id metric, uint32_t path)
{
    const struct report *report = estimate->report;
    const struct cube *cube = report->cube;
    double mean = spread(estimate, metric, path), among_threads = 0;
    double busiest = estimate->each[estimate->busiest_rank];
    note(estimate, metric == METRIC_comp ? FINDING_RANKS : FINDING_IO_RANKS, metric, path, busiest - mean);
    if (metric != METRIC_comp) {
        note(estimate, metric == METRIC_io_time ? FINDING_IO : FINDING_MPI_IO, metric, path,
             2 * fmin(busiest, mean) - busiest);
        return;
    }
    if (cube_is_pause(report_region(report, path))) /* what the threads did meanwhile is not known */
        return;
    bool by_master = !report->in_parallel[path] && cube->paths[path].links.parent != CUBE_NONE;
    for (uint32_t i = 0; i < cube->process_count; i++) {
        uint32_t thread = estimate->busiest_threads[i];
        if (thread != CUBE_NONE && (report->in_parallel[path] || estimate->row[thread] > 0))
            among_threads += (estimate->row[thread] - estimate->each[i]) / report->ranks;
    }
    for (uint32_t i = 0; i < cube->location_count; i++)
        by_master &= estimate->row[i] <= 0 || report->in_team[i];
    note(estimate, FINDING_THREADS, metric, path, among_threads);
    const struct cube_region *region = report_region(report, path);
    by_master &=
        !region_is_allocator(region->name, region->properties.origin) &&
        report_totals(estimate->report, METRIC_comp_kernel)[path] <= report_totals(estimate->report, metric)[path] / 2;
    if (by_master)
        note(estimate, FINDING_SERIAL, metric, path,
             busiest * (1 - ratio(1, report->team_sizes[estimate->busiest_rank])));
}

/* The most that a rank's collective operations on little data can have taken without waiting; else INFINITY. */
static double most_cost(struct report *report, const struct cost_metric *cost, uint32_t path)
{
    double visits = report_totals(report, METRIC_visits)[path];
    if (cost->kind != FINDING_COLLECTIVES || !report_has(report, METRIC_min_time) ||
        report_totals(report, METRIC_bytes)[path] > LARGE_BYTES * visits)
        return INFINITY;
    return visits / report->ranks *
           fmax(SLOWEST_SMALL_CALL, MOST_SPREAD * report_totals(report, METRIC_min_time)[path]);
}

/* In a profile, waiting hides in these calls. The rank that spends least there waited least. */
static void examine_cost(struct estimate *estimate, const struct cost_metric *cost, uint32_t path)
{
    struct report *report = estimate->report;
    enum metric_id metric = metric_for_call(cost->metric, report_region(report, path)->properties.kind);
    double all = report_totals(report, metric)[path], own = all;
    if (all <= 1e-9)
        return;
    double mean = spread(estimate, metric, path), least = cost->kind == FINDING_OPENMP ? 0 : mean;
    for (uint32_t i = 0; i < report->cube->process_count; i++)
        least = report->process_threads[i] ? fmin(least, estimate->each[i]) : least;
    ARRAY_EACH (wait, &report->waits)
        own -= report_totals(report, *wait)[path];
    double most = report->waits.count ? INFINITY : most_cost(report, cost, path);
    if (least > most)
        note(estimate, FINDING_OUT_OF_STEP, metric, path, least - most);
    note(estimate, cost->kind, metric, path, estimate->has_waits ? mean * ratio(fmax(0, own), all) : fmin(least, most));
}

static void examine_wait(struct estimate *estimate, enum metric_id metric, uint32_t path)
{
    double mean = spread(estimate, metric, path);
    if (metric_table[metric].is_for_lock)
        note(estimate, FINDING_LOCK, metric, path, mean);
    else if (!is_among_threads(metric) && !is_for_devices(metric))
        note(estimate, FINDING_OUT_OF_STEP, metric, path, estimate->each[estimate->busiest_rank]);
}

static void examine_part(struct estimate *estimate, enum finding_kind kind, enum metric_id metric)
{
    for (uint32_t path = 1; path < estimate->report->cube->path_count; path++)
        if (report_totals(estimate->report, metric)[path] > 1e-9)
            note(estimate, kind, metric, path, spread(estimate, metric, path));
}

static int by_gain(const void *left, const void *right)
{
    const struct cause *a = left, *b = right;
    return a->gain != b->gain ? (a->gain < b->gain) - (a->gain > b->gain) : (a->path > b->path) - (a->path < b->path);
}

static enum remedy remedy_for(struct report *report, enum finding_kind kind, const cause_array *causes)
{
    static const enum metric_id volumes[] = {METRIC_bytes, METRIC_io_bytes_read, METRIC_io_bytes_written};
    if (!finding_kinds[kind].is_cost)
        return kind == FINDING_THREADS       ? REMEDY_BALANCE_THREADS
               : kind == FINDING_LOCK        ? REMEDY_LOCK_LESS
               : kind == FINDING_OUT_OF_STEP ? REMEDY_WAIT_LATER
               : kind == FINDING_SERIAL      ? REMEDY_USE_THREADS
                                             : REMEDY_BALANCE;
    double bytes = 0;
    for (size_t i = 0; i < LENGTH(volumes); i++)
        bytes += report_totals(report, volumes[i])[causes->items->path];
    return kind == FINDING_OPENMP   ? REMEDY_COARSER_PARALLELISM
           : kind == FINDING_KERNEL ? REMEDY_AVOID_KERNEL
           : bytes > LARGE_BYTES * report_totals(report, METRIC_visits)[causes->items->path] ? REMEDY_MOVE_LESS_DATA
                                                                                             : REMEDY_COMBINE_CALLS;
}

/* Takes the causes, and lowers their gains by what the busiest has less of elsewhere. */
static struct finding finding_of(struct report *report, enum finding_kind kind, cause_array causes, double gain)
{
    double sum = 0;
    ARRAY_EACH (cause, &causes)
        sum += cause->gain;
    ARRAY_EACH (cause, &causes)
        cause->gain *= gain / sum;
    array_sort(&causes, by_gain);
    kind = kind == FINDING_RANKS && report_is_operation(report, causes.items->path) ? FINDING_DEVICE_KERNELS : kind;
    struct finding finding = {.kind = kind, .causes = causes};
    bool is_waiting = kind == FINDING_LOCK || kind == FINDING_OUT_OF_STEP;
    array_push(&finding.remedies, (struct offered_remedy){remedy_for(report, kind, &causes), kind, causes.items->path,
                                                          gain, is_waiting || finding_kinds[kind].is_cost, NULL});
    if (is_waiting) /* totals show where it is, but not what causes it */
        array_free(&finding.causes);
    return finding;
}

static void visit_work(struct estimate *estimate, void (*visit)(struct estimate *, enum metric_id, uint32_t))
{
    static const enum metric_id metrics[] = {METRIC_comp, METRIC_io_time, METRIC_mpi_io_individual};
    for (size_t i = 0; i < LENGTH(metrics); i++)
        for (uint32_t path = 0; path < estimate->report->cube->path_count; path++)
            if (report_totals(estimate->report, metrics[i])[path] > 1e-9)
                visit(estimate, metrics[i], path);
}

finding_array findings_estimate(struct report *report, bool of_unexplained)
{
    const struct cube *cube = report->cube;
    finding_array findings = {0};
    if (!report->ranks || cube_attribute(cube, DIFFERENCE_ATTRIBUTE))
        return findings;
    struct estimate estimate = {.report = report,
                                .of_unexplained = of_unexplained,
                                .has_waits = report->waits.count && !of_unexplained,
                                .row = xcalloc(cube->location_count, sizeof(double)),
                                .each = xcalloc(cube->process_count, sizeof(double)),
                                .thread_loads = xcalloc(cube->location_count, sizeof(double)),
                                .rank_loads = xcalloc(cube->process_count, sizeof(double)),
                                .busiest_threads = xcalloc(cube->process_count, sizeof(uint32_t))};
    visit_work(&estimate, add_loads);
    find_busiest(&estimate);
    visit_work(&estimate, examine_work);
    for (const struct cost_metric *cost = cost_metrics; cost < cost_metrics + COST_METRIC_COUNT; cost++)
        for (uint32_t path = 0;
             path < cube->path_count && cost->metric != METRIC_io_time && cost->metric != METRIC_mpi_io_individual;
             path++)
            examine_cost(&estimate, cost, path);
    examine_part(&estimate, FINDING_OPENMP, METRIC_comp_openmp);
    if (kernel_time_is_notable(report_total(report, METRIC_comp_kernel), report_total(report, METRIC_comp)))
        examine_part(&estimate, FINDING_KERNEL, METRIC_comp_kernel);
    ARRAY_EACH (wait, &report->waits)
        for (uint32_t path = 0; path < cube->path_count; path++)
            if (estimate.has_waits && report_totals(report, *wait)[path] > 1e-9)
                examine_wait(&estimate, *wait, path);
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        if (estimate.gains[kind] >= least_gain(report) && estimate.causes[kind].count)
            array_push(&findings, finding_of(report, kind, estimate.causes[kind], estimate.gains[kind]));
        else
            array_free(&estimate.causes[kind]);
    ARRAY_EACH (finding, &findings)
        finding->is_of_unexplained = of_unexplained;
    free(estimate.row);
    free(estimate.each);
    free(estimate.thread_loads);
    free(estimate.rank_loads);
    free(estimate.busiest_threads);
    return findings;
}
