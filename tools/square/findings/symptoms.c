/* Gives each finding the waiting that its causes account for. */
#include "tools/square/findings/findings.h"
#include "tools/square/findings/unexplained.h"

#include <math.h>

#define LIKELY_SHARE 0.1 /* of the waiting that a finding implies, which calls must hold to be its likely place */

static void add_symptom(struct finding *finding, enum metric_id metric, const char *words, uint32_t path,
                        double seconds, const json_t *wait)
{
    if (path != CUBE_NONE && seconds > 1e-9)
        array_push(&finding->symptoms, (struct symptom){metric, words, path, seconds, wait});
}

/* Without delay costs, the longest call path of each kind of wait stands for the place.
 * A profile knows only the time in MPI and in OpenMP's synchronisation. */
static void add_likely_symptoms(struct report *report, struct finding *finding)
{
    bool threads = finding->kind == FINDING_THREADS || finding->kind == FINDING_ONE_THREAD;
    double at_most = gain_of(finding) * (threads ? report->threads : report->ranks);
    ARRAY_EACH (kind, &report->waits) {
        uint32_t path = report_largest(report, *kind);
        if (path != CUBE_NONE && is_among_threads(*kind) == threads && !is_for_devices(*kind))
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

/* Of the waiting for work between a long run's stretches, only the time of the calls is known. */
static void add_unexplained_symptom(struct report *report, struct finding *finding)
{
    bool threads = finding->kind == FINDING_THREADS || finding->kind == FINDING_ONE_THREAD;
    double at_most = gain_of(finding) * (threads ? report->threads : report->ranks);
    struct unexplained_calls calls = unexplained_calls_of(report, threads ? MODEL_OPENMP : MODEL_MPI);
    if (calls.longest != CUBE_NONE && calls.seconds > LIKELY_SHARE * at_most)
        add_symptom(finding, METRIC_time_unexplained, "likely waiting", calls.longest,
                    fmin(at_most, report_totals(report, METRIC_time_unexplained)[calls.longest]), NULL);
}

/* Whether the remedy is about this very wait. Those who are held up by it wait as long again at the next barrier. */
static bool is_aimed_at(const struct offered_remedy *remedy, enum metric_id metric, uint32_t path)
{
    if (remedy->remedy == REMEDY_MAKE_PROGRESS)
        return metric_table[metric].is_for_progress;
    return path == remedy->path;
}

/* The call path in which its thread has started, or CUBE_NONE on a rank's first thread. */
static uint32_t start_of(const struct report *report, uint32_t path)
{
    for (uint32_t parent; (parent = report->cube->paths[path].links.parent) != CUBE_NONE; path = parent)
        if (report_region(report, parent)->properties.kind == REGION_THREAD_ROOT)
            return path;
    return CUBE_NONE;
}

/* The threads that serve a pool wait all the time, however its work is divided. */
static bool serves_pool(const struct report *report, const struct finding *finding, uint32_t path)
{
    return is_pooled(finding) && finding->causes.count && path != CUBE_NONE && start_of(report, path) != CUBE_NONE &&
           start_of(report, path) != start_of(report, finding->causes.items->path);
}

static void add_caused(struct report *report, const wait_site_array *sites, struct finding *finding)
{
    bool *is_cause = xcalloc(report->cube->path_count, sizeof *is_cause);
    ARRAY_EACH (cause, &finding->causes)
        is_cause[cause->path] = true;
    double *caused = wait_sites_caused_by(report, sites, is_cause);
    const struct offered_remedy *remedy = finding->remedies.items;
    /* One function can be uneven among the ranks and among the threads, but those are different findings. */
    bool of_ranks = remedy->remedy == REMEDY_BALANCE || remedy->remedy == REMEDY_BALANCE_EACH_STEP;
    for (size_t i = 0; i < sites->count; i++) {
        const struct wait_site *site = &sites->items[i];
        if (is_handed_out(finding) && metric_table[site->metric].parent == METRIC_mpi_point2point)
            continue;
        if (serves_pool(report, finding, site->path))
            continue;
        if (is_for_devices(site->metric) ? !finding_kinds[finding->kind].is_of_devices
                                         : finding->kind == FINDING_EARLY_SYNC)
            continue;
        if (of_ranks ? is_among_threads(site->metric)
                     : remedy->remedy == REMEDY_BALANCE_THREADS && !is_among_threads(site->metric))
            continue;
        add_symptom(finding, site->metric, metric_table[site->metric].words, site->path,
                    !finding_kinds[finding->kind].is_cost && is_aimed_at(remedy, site->metric, site->path)
                        ? site->seconds
                        : caused[i],
                    site->entry);
    }
    free(caused);
    free(is_cause);
}

static int by_seconds(const void *left, const void *right)
{
    double a = ((const struct symptom *)left)->seconds, b = ((const struct symptom *)right)->seconds;
    return (a < b) - (a > b);
}

static void add_symptoms(struct report *report, const wait_site_array *sites, struct finding *finding)
{
    if (idling_of(finding)) {
        ARRAY_EACH (cause, &finding->causes)
            add_symptom(finding, idling_of(finding), finding->kind == FINDING_SERIAL ? "idle threads" : "idle devices",
                        cause->path, report_totals(report, idling_of(finding))[cause->path], NULL);
    } else if (finding->kind != FINDING_OUTSIDE) {
        if (!finding->is_of_unexplained)
            add_caused(report, sites, finding);
        double seen = 0;
        ARRAY_EACH (symptom, &finding->symptoms)
            seen += symptom->seconds;
        if (finding_kinds[finding->kind].is_uneven && seen < gain_of(finding))
            add_unexplained_symptom(report, finding);
        if (!finding->symptoms.count && !finding_kinds[finding->kind].is_cost &&
            report_total(report, METRIC_delay) <= 0)
            add_likely_symptoms(report, finding);
    }
    array_sort(&finding->symptoms, by_seconds);
    for (size_t i = 0; i < finding->symptoms.count; i++) {
        struct symptom symptom = finding->symptoms.items[i];
        if (is_aimed_at(finding->remedies.items, symptom.metric, symptom.path)) {
            memmove(finding->symptoms.items + 1, finding->symptoms.items, i * sizeof symptom);
            finding->symptoms.items[0] = symptom;
            break;
        }
    }
}

void findings_add_symptoms(struct report *report, finding_array *findings)
{
    wait_site_array sites = wait_sites_find(report);
    ARRAY_EACH (finding, findings)
        add_symptoms(report, &sites, finding);
    array_free(&sites);
}
