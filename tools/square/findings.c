#include "tools/square/findings.h"

#include <math.h>

#define SAME_SHAPE 0.7 /* the correlation from which two call paths overload the same ranks */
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
        if (scopes[path] == CUBE_NONE && strcmp(report_region(report, path)->role, "parallel") == 0)
            scopes[path] = report->cube->paths[path].region;
    }
    return scopes;
}

/* One decomposition overloads the same ranks in many functions, and one schedule a whole parallel region. */
static void join(struct report *report, finding_array *findings, const struct suspect *suspect, uint32_t scope)
{
    bool by_shape = suspect->trouble == TROUBLE_RANKS || suspect->trouble == TROUBLE_ONE_RANK;
    double *row = report_row(report, suspect->metric, suspect->path), *by_process = report_by_process(report, row);
    struct finding *home = NULL;
    size_t shapes = 0;
    double best = -2;
    ARRAY_EACH (finding, findings) {
        if (finding->trouble != suspect->trouble || finding->scope != scope)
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
            .trouble = suspect->trouble, .scope = scope, .work = xcalloc(report->cube->location_count, sizeof(double))};
    }
    array_push(&home->causes, *suspect);
    home->gain += suspect->gain;
    for (uint32_t i = 0; i < report->cube->location_count; i++)
        home->work[i] += row[i];
    free(by_process);
    free(row);
}

static const struct wait_kind *kind_of(const struct report *report, const char *metric)
{
    ARRAY_EACH (kind, &report->waits)
        if (strcmp(kind->metric, metric) == 0)
            return kind;
    return NULL;
}

static double over_causes(struct report *report, const struct finding *finding, const char *metric)
{
    const double *totals = report_totals(report, metric);
    double sum = 0;
    ARRAY_EACH (cause, &finding->causes)
        sum += totals[cause->path];
    return sum;
}

double waiting_caused_by(struct report *report, uint32_t path)
{
    return report_totals(report, "delay_mpi")[path] + report_totals(report, "delay_other")[path] +
           report_totals(report, "delay_ompbarrier_aggregate")[path];
}

static void add_symptom(struct finding *finding, const char *metric, const char *words, uint32_t path, double seconds,
                        const json_t *wait)
{
    if (path != CUBE_NONE && seconds > 1e-9)
        array_push(&finding->symptoms, (struct symptom){metric, words, path, seconds, wait});
}

static void add_linked_symptoms(struct report *report, struct finding *finding)
{
    bool *is_cause = xcalloc(report->cube->path_count, sizeof *is_cause);
    ARRAY_EACH (cause, &finding->causes)
        is_cause[cause->path] = true;
    size_t i, k;
    const json_t *wait, *cause;
    json_array_foreach (json_object_get(report->analysis, "waits"), i, wait) {
        const struct wait_kind *kind = kind_of(report, text_at(wait, "metric"));
        double seconds = 0;
        json_array_foreach (json_object_get(wait, "causes"), k, cause)
            if (report_path_of(report, cause) != CUBE_NONE && is_cause[report_path_of(report, cause)])
                seconds += number_at(cause, "seconds");
        if (kind)
            add_symptom(finding, kind->metric, kind->words, report_path_of(report, wait), seconds, wait);
    }
    free(is_cause);
}

static bool is_among_threads(const char *metric)
{
    return strncmp(metric, "mpi", strlen("mpi")) != 0;
}

/* Without links, delay costs still tell the kind of wait; its longest call path then stands for the place.
 * A profile knows only the time in MPI and in OpenMP's synchronisation. */
static void add_likely_symptoms(struct report *report, struct finding *finding)
{
    bool threads = finding->trouble == TROUBLE_THREADS;
    bool has_delays = report_total(report, "delay") > 0;
    double at_most = finding->gain * (threads ? report->threads : report->ranks);
    ARRAY_EACH (kind, &report->waits) {
        uint32_t path = report_largest(report, kind->metric);
        double seconds = has_delays ? kind->delay ? over_causes(report, finding, kind->delay) : 0
                         : is_among_threads(kind->metric) == threads ? at_most
                                                                     : 0;
        if (path != CUBE_NONE)
            add_symptom(finding, kind->metric, kind->words, path,
                        fmin(seconds, report_totals(report, kind->metric)[path]), NULL);
    }
    static const char *const hiding_places[] = {"mpi_communication", "mpi_synchronization", "omp_synchronization"};
    for (size_t i = 0; i < LENGTH(hiding_places) && !report->waits.count; i++) {
        uint32_t path = report_largest(report, hiding_places[i]);
        if (path != CUBE_NONE && is_among_threads(hiding_places[i]) == threads)
            add_symptom(finding, hiding_places[i], "likely waiting", path,
                        fmin(at_most, report_totals(report, hiding_places[i])[path]), NULL);
    }
}

static int by_seconds(const void *left, const void *right)
{
    double a = ((const struct symptom *)left)->seconds, b = ((const struct symptom *)right)->seconds;
    return (a < b) - (a > b);
}

static void find_symptoms(struct report *report, struct finding *finding)
{
    if (finding->trouble == TROUBLE_SERIAL) {
        add_symptom(finding, "omp_idle_threads", "idle threads", finding->causes.items[0].path,
                    over_causes(report, finding, "omp_idle_threads"), NULL);
        return;
    }
    add_linked_symptoms(report, finding);
    if (!finding->symptoms.count && !TROUBLE_IS_COST(finding->trouble))
        add_likely_symptoms(report, finding);
    array_sort(&finding->symptoms, by_seconds);

    /* Threads that got the lock early wait as long at the next barrier, but the lock is the point. */
    for (size_t i = 0; i < finding->symptoms.count && finding->trouble == TROUBLE_LOCK; i++) {
        struct symptom symptom = finding->symptoms.items[i];
        if (strstr(symptom.metric, "lock_contention")) {
            memmove(finding->symptoms.items + 1, finding->symptoms.items, i * sizeof symptom);
            finding->symptoms.items[0] = symptom;
            break;
        }
    }
}

/* Evening out work only fills time in which others wait. Without this bound, two ranks that run different
 * functions for equally long would each look like a large imbalance. */
static double room_for_gain(struct report *report, const struct finding *finding)
{
    double between_ranks = 0, among_threads = 0;
    ARRAY_EACH (kind, &report->waits)
        *(is_among_threads(kind->metric) ? &among_threads : &between_ranks) += report_total(report, kind->metric);
    if (!report->waits.count) {
        between_ranks = report_total(report, "mpi") - report_total(report, "mpi_init_exit");
        among_threads = report_total(report, "omp_synchronization") + report_total(report, "pthread_time");
    }
    double smaller_teams = report_total(report, "omp_limited_parallelism") / report->threads;
    double room = between_ranks / report->ranks + among_threads / report->threads;
    double all = report_total(report, "delay_mpi") + report_total(report, "delay_other") +
                 report_total(report, "delay_ompbarrier_aggregate");
    if (all > 0 && finding->trouble != TROUBLE_LOCK) {
        double own =
            (over_causes(report, finding, "delay_mpi") + over_causes(report, finding, "delay_other")) / report->ranks +
            over_causes(report, finding, "delay_ompbarrier_aggregate") / report->threads;
        room = fmin(room, own * fmax(1, (between_ranks + among_threads) / all));
    }
    return room + (finding->trouble == TROUBLE_THREADS ? smaller_teams : 0);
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

/* A rank that loses its core is late at random, and slow to answer messages. Neither is the program's fault. */
static bool looks_like_noise(const struct report *report, const struct finding *finding)
{
    bool disturbed = seconds_without_core(report) > finding->gain / 2;
    if (finding->trouble == TROUBLE_TURNS)
        return disturbed || finding->gain < JITTER_SHARE * largest_of(finding->work, report->cube->location_count);
    return disturbed && (finding->trouble == TROUBLE_UNEXPLAINED || finding->trouble == TROUBLE_MESSAGES ||
                         finding->trouble == TROUBLE_COLLECTIVES || finding->trouble == TROUBLE_OPENMP);
}

static void add_unexplained(struct report *report, finding_array *findings)
{
    struct finding finding = {.trouble = TROUBLE_UNEXPLAINED};
    size_t i, k;
    const json_t *wait, *cause;
    json_array_foreach (json_object_get(report->analysis, "waits"), i, wait) {
        const struct wait_kind *kind = kind_of(report, text_at(wait, "metric"));
        uint32_t path = report_path_of(report, wait);
        double rest = number_at(wait, "seconds");
        json_array_foreach (json_object_get(wait, "causes"), k, cause)
            rest -= number_at(cause, "seconds");
        /* A thread that waits for a signal or for another thread's end is often meant to. */
        if (kind && !is_among_threads(kind->metric) && path != CUBE_NONE && report->selected[path] &&
            rest > number_at(wait, "seconds") / 2) {
            add_symptom(&finding, kind->metric, kind->words, path, rest, wait);
            finding.gain += ratio(rest, report->ranks);
        }
    }
    array_sort(&finding.symptoms, by_seconds);
    finding.gain = fmin(finding.gain, ratio(number_at(report->analysis, "unattributed_seconds"), report->ranks));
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

finding_array findings_find(struct report *report)
{
    finding_array all = {0}, kept = {0};
    suspect_array suspects = suspects_find(report);
    uint32_t *scopes = find_scopes(report);
    ARRAY_EACH (suspect, &suspects)
        join(report, &all, suspect, suspect->trouble == TROUBLE_THREADS ? scopes[suspect->path] : CUBE_NONE);
    free(scopes);
    array_free(&suspects);
    add_unexplained(report, &all);

    ARRAY_EACH (finding, &all) {
        if (finding->trouble < TROUBLE_SERIAL && finding->gain >= least_gain(report)) {
            double scale = fmin(1, room_for_gain(report, finding) / finding->gain);
            finding->gain *= scale;
            ARRAY_EACH (cause, &finding->causes)
                cause->gain *= scale;
        }
        if (finding->gain < least_gain(report)) {
            free_finding(finding);
            continue;
        }
        if (finding->causes.count)
            find_symptoms(report, finding);
        finding->noise = looks_like_noise(report, finding);
        array_push(&kept, *finding);
    }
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
