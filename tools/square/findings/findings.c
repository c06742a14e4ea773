#include "tools/square/findings/findings.h"
#include "tools/square/findings/bounds.h"

#include <math.h>

#define SAME_SHAPE 0.7   /* the correlation from which two call paths overload the same ranks */
#define LIKELY_SHARE 0.1 /* of the waiting that a finding implies, which calls must hold to be its likely place */
#define MOST_SHAPES 32
#define JITTER_SHARE 0.1 /* even work varies by about this much from step to step */

static double correlation(const double *a, const double *b, uint32_t count)
{
    double mean_a = sum_of(a, count) / count, mean_b = sum_of(b, count) / count, ab = 0, aa = 0, bb = 0;
    for (uint32_t i = 0; i < count; i++) {
        ab += (a[i] - mean_a) * (b[i] - mean_b);
        aa += (a[i] - mean_a) * (a[i] - mean_a);
        bb += (b[i] - mean_b) * (b[i] - mean_b);
    }
    return ratio(ab, sqrt(aa) * sqrt(bb));
}

static double likeness(const struct report *report, const struct finding *finding, const double *by_process)
{
    double *own = report_by_process(report, finding->work);
    double result = correlation(own, by_process, report->cube->process_count);
    free(own);
    return result;
}

/* By call path: the outermost parallel region at or above it. */
static uint32_t *find_scopes(const struct report *report)
{
    uint32_t *scopes = xcalloc(report->cube->path_count, sizeof *scopes);
    for (uint32_t path = 0; path < report->cube->path_count; path++) {
        uint32_t parent = report->cube->paths[path].links.parent;
        scopes[path] = parent == CUBE_NONE ? CUBE_NONE : scopes[parent];
        if (scopes[path] == CUBE_NONE && report_region(report, path)->properties.role == OTF2_REGION_ROLE_PARALLEL)
            scopes[path] = report->cube->paths[path].region;
    }
    return scopes;
}

/* One decomposition overloads the same ranks in many functions, and one schedule a whole parallel region. */
static void join(struct report *report, finding_array *findings, const struct candidate *candidate, uint32_t scope)
{
    bool by_shape = candidate->kind == FINDING_RANKS || candidate->kind == FINDING_ONE_RANK;
    double *row = report_row(report, candidate->metric, candidate->path), *by_process = report_by_process(report, row);
    struct finding *home = NULL;
    size_t shapes = 0;
    double best = -2;
    ARRAY_EACH (finding, findings) {
        if (finding->kind != candidate->kind || finding->scope != scope)
            continue;
        double fit = by_shape ? likeness(report, finding, by_process) : 1;
        shapes++;
        if (fit > best) {
            best = fit;
            home = finding;
        }
    }
    if (!home || (best < SAME_SHAPE && shapes < MOST_SHAPES)) {
        home = array_add(findings);
        *home = (struct finding){
            .kind = candidate->kind, .scope = scope, .work = xcalloc(report->cube->location_count, sizeof(double))};
    }
    array_push(&home->causes, *candidate);
    home->gain += candidate->gain;
    for (uint32_t i = 0; i < report->cube->location_count; i++)
        home->work[i] += row[i];
    free(by_process);
    free(row);
}

static void add_symptom(struct finding *finding, enum metric_id metric, const char *words, uint32_t path,
                        double seconds, const json_t *wait)
{
    if (path != CUBE_NONE && seconds > 1e-9)
        array_push(&finding->symptoms, (struct symptom){metric, words, path, seconds, wait});
}

static double *caused_by(struct report *report, const wait_site_array *sites, const struct finding *finding)
{
    bool *is_cause = xcalloc(report->cube->path_count, sizeof *is_cause);
    ARRAY_EACH (cause, &finding->causes)
        is_cause[cause->path] = true;
    double *caused = wait_sites_caused_by(report, sites, is_cause);
    free(is_cause);
    return caused;
}

/* Without delay costs, the longest call path of each kind of wait stands for the place.
 * A profile knows only the time in MPI and in OpenMP's synchronisation. */
static void add_likely_symptoms(struct report *report, struct finding *finding)
{
    bool threads = finding->kind == FINDING_THREADS || finding->kind == FINDING_ONE_THREAD;
    double at_most = finding->gain * (threads ? report->threads : report->ranks);
    ARRAY_EACH (kind, &report->waits) {
        uint32_t path = report_largest(report, *kind);
        if (path != CUBE_NONE && is_among_threads(*kind) == threads)
            add_symptom(finding, *kind, metric_table[*kind].words, path,
                        fmin(at_most, report_totals(report, *kind)[path]), NULL);
    }
    static const enum metric_id metrics_with_waiting[] = {METRIC_mpi_communication, METRIC_mpi_synchronization,
                                                          METRIC_mpi_mgmt_file, METRIC_mpi_io_collective,
                                                          METRIC_omp_synchronization};
    for (size_t i = 0; i < LENGTH(metrics_with_waiting) && !report->waits.count; i++) {
        uint32_t path = report_largest(report, metrics_with_waiting[i]);
        if (path != CUBE_NONE && is_among_threads(metrics_with_waiting[i]) == threads &&
            report_total(report, metrics_with_waiting[i]) > LIKELY_SHARE * at_most)
            add_symptom(finding, metrics_with_waiting[i], "likely waiting", path,
                        fmin(at_most, report_totals(report, metrics_with_waiting[i])[path]), NULL);
    }
}

static int by_seconds(const void *left, const void *right)
{
    double a = ((const struct symptom *)left)->seconds, b = ((const struct symptom *)right)->seconds;
    return (a < b) - (a > b);
}

static void find_symptoms(struct report *report, const wait_site_array *sites, struct finding *finding,
                          const double *caused)
{
    if (finding->kind == FINDING_SERIAL) {
        ARRAY_EACH (cause, &finding->causes)
            add_symptom(finding, METRIC_omp_idle_threads, "idle threads", cause->path,
                        report_totals(report, METRIC_omp_idle_threads)[cause->path], NULL);
    } else if (finding->kind != FINDING_OUTSIDE) {
        for (size_t i = 0; i < sites->count; i++) {
            const struct wait_site *site = &sites->items[i];
            add_symptom(finding, site->metric, metric_table[site->metric].words, site->path, caused[i], site->entry);
        }
        if (!finding->symptoms.count && !finding_kinds[finding->kind].is_cost &&
            report_total(report, METRIC_delay) <= 0)
            add_likely_symptoms(report, finding);
    }
    array_sort(&finding->symptoms, by_seconds);

    /* Threads that got the lock early wait as long at the next barrier, but the lock is the point. */
    for (size_t i = 0; i < finding->symptoms.count && finding->kind == FINDING_LOCK; i++) {
        struct symptom symptom = finding->symptoms.items[i];
        if (metric_table[symptom.metric].is_for_lock || symptom.metric == METRIC_pthread_lock_contention_conditional) {
            memmove(finding->symptoms.items + 1, finding->symptoms.items, i * sizeof symptom);
            finding->symptoms.items[0] = symptom;
            break;
        }
    }
}

/* Whether a barrier ends a single construct, which is its caller or stands beside it. Where the compiler gives it the
 * line of the parallel region, it is counted together with that region's own barrier. */
static bool ends_single(struct report *report, uint32_t barrier)
{
    const struct cube_path *paths = report->cube->paths;
    const double *visits = report_totals(report, METRIC_visits);
    uint32_t parent = paths[barrier].links.parent;
    if (parent == CUBE_NONE)
        return false;
    bool found = report_region(report, parent)->properties.role == OTF2_REGION_ROLE_SINGLE;
    for (uint32_t path = paths[parent].links.first_child; path != CUBE_NONE; path = paths[path].links.next_sibling)
        found |= report_region(report, path)->properties.role == OTF2_REGION_ROLE_SINGLE &&
                 (report_region(report, path)->begin_line == report_region(report, barrier)->begin_line ||
                  visits[barrier] == visits[path] + visits[parent]);
    return found;
}

double seconds_without_core(const struct report *report)
{
    double longest = 0;
    size_t i;
    const json_t *process;
    json_array_foreach (json_object_get(report->run, "processes"), i, process)
        longest = fmax(longest, number_at(process, "runqueue_seconds"));
    return longest;
}

static double busiest_without_core(const struct report *report, const struct finding *finding)
{
    uint32_t *order = order_by_size(finding->work, report->cube->location_count);
    int rank = report->cube->processes[report->cube->locations[order[0]].process].rank;
    free(order);
    size_t i;
    const json_t *process;
    json_array_foreach (json_object_get(report->run, "processes"), i, process)
        if (number_at(process, "rank") == rank)
            return number_at(process, "runqueue_seconds");
    return 0;
}

/* A rank that loses its core is late at random, and slow to answer messages. Neither is the program's fault. */
static bool looks_like_noise(const struct report *report, const struct finding *finding)
{
    bool disturbed = seconds_without_core(report) > finding->gain / 2;
    if (finding->kind == FINDING_OUTSIDE) /* those who wait in MPI_Init spin, so only its own loss counts */
        return busiest_without_core(report, finding) > finding->gain;
    if (finding->kind == FINDING_OUT_OF_STEP)
        return disturbed || finding->gain < JITTER_SHARE * largest_of(finding->work, report->cube->location_count);
    return disturbed && (finding->kind == FINDING_UNEXPLAINED || finding->kind == FINDING_MESSAGES ||
                         finding->kind == FINDING_COLLECTIVES || finding->kind == FINDING_OPENMP);
}

static void add_unexplained(struct report *report, const wait_site_array *sites, finding_array *findings)
{
    struct finding finding = {.kind = FINDING_UNEXPLAINED};
    ARRAY_EACH (site, sites)
        /* A thread that waits for a signal or for another thread's end is often meant to. */
        if (!is_among_threads(site->metric) && report->selected[site->path] && site->unexplained > site->seconds / 2) {
            add_symptom(&finding, site->metric, metric_table[site->metric].words, site->path, site->unexplained,
                        site->entry);
            finding.gain += ratio(site->unexplained, report->ranks);
        }
    array_sort(&finding.symptoms, by_seconds);
    array_push(findings, finding);
}

static void free_finding(struct finding *finding)
{
    array_free(&finding->causes);
    array_free(&finding->symptoms);
    free(finding->work);
}

static int by_rank(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return a->noise != b->noise ? a->noise - b->noise : (a->gain < b->gain) - (a->gain > b->gain);
}

/* Gives a finding its true gain and its symptoms. */
static void weigh(const struct gain_bounds *bounds, struct finding *finding)
{
    struct report *report = bounds->report;
    double *caused = caused_by(report, bounds->sites, finding);
    if (!is_gain_a_bound(finding->kind))
        bounds_apply(bounds, finding, caused);
    find_symptoms(report, bounds->sites, finding, caused);
    free(caused);
    /* Code that is inlined into a single construct shows only by where the others wait. */
    if (finding->kind == FINDING_OUT_OF_STEP && finding->symptoms.count &&
        ends_single(report, finding->symptoms.items[0].path))
        finding->kind = FINDING_ONE_THREAD;
}

/* Waiting for a rank that is missing looks like the cost of MPI, so among ranks only measured waits are evidence. */
static bool rests_on_gap(const struct report *report, const struct finding *finding)
{
    if (report->coverage.has_no_basis)
        return true;
    bool is_within_rank = finding_kinds[finding->kind].is_within_rank;
    bool is_measured = finding_kinds[finding->kind].is_among_ranks && finding->symptoms.count;
    return coverage_lacks_ranks(&report->coverage) && !is_within_rank && !is_measured;
}

finding_array findings_find(struct report *report)
{
    finding_array all = {0}, kept = {0};
    wait_site_array sites = wait_sites_find(report);
    candidate_array candidates = candidates_find(report, &sites);
    uint32_t *scopes = find_scopes(report);
    ARRAY_EACH (candidate, &candidates)
        join(report, &all, candidate, candidate->kind == FINDING_THREADS ? scopes[candidate->path] : CUBE_NONE);
    free(scopes);
    array_free(&candidates);
    add_unexplained(report, &sites, &all);

    struct gain_bounds bounds = bounds_make(report, &sites);
    ARRAY_EACH (finding, &all) {
        if (finding->causes.count && finding->gain >= least_gain(report))
            weigh(&bounds, finding);
        if (rests_on_gap(report, finding) ||
            (finding->gain < least_gain(report) && finding->next_critical.gain_without < leading_gain(report))) {
            free_finding(finding);
            continue;
        }
        finding->noise = looks_like_noise(report, finding);
        array_push(&kept, *finding);
    }
    bounds_free(&bounds);
    array_free(&sites);
    array_free(&all);
    array_sort(&kept, by_rank);
    return kept;
}

void findings_free(finding_array *findings)
{
    ARRAY_EACH (finding, findings)
        free_finding(finding);
    array_free(findings);
}
