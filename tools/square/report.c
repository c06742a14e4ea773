#include "tools/square/report.h"
#include "common/experiment.h"
#include "cube_writer/read.h"
#include "cube_writer/source.h"
#include "cube_writer/text.h"

#include <fnmatch.h>

#define FACTS_FORMAT 1

/* Scalasca's wait states. Our own reports describe theirs in analysis.json. */
static const struct wait_kind known_waits[] = {
    {"mpi_latesender", "late sender", "delay_latesender_aggregate"},
    {"mpi_latereceiver", "late receiver", "delay_latereceiver_aggregate"},
    {"mpi_barrier_wait", "wait at barrier", "delay_barrier_aggregate"},
    {"mpi_wait_nxn", "wait at N x N", "delay_n2n_aggregate"},
    {"mpi_latebroadcast", "late broadcast", "delay_12n_aggregate"},
    {"mpi_earlyreduce", "early reduce", "delay_n21_aggregate"},
    {"mpi_earlyscan", "early scan", NULL},
    {"mpi_finalize_wait", "wait at MPI_Finalize", NULL},
    {"omp_ebarrier_wait", "wait at OpenMP barrier", "delay_ompbarrier_aggregate"},
    {"omp_ibarrier_wait", "wait at implicit barrier", "delay_ompbarrier_aggregate"},
    {"omp_lock_contention_critical", "contended critical section", NULL},
    {"omp_lock_contention_api", "contended OpenMP lock", NULL},
    {"pthread_lock_contention_mutex_lock", "contended mutex", NULL},
    {"pthread_lock_contention_conditional", "wait for a condition", NULL},
};

/* Jansson bounds the depth of what it parses. */
static void clean_strings(json_t *value)
{
    size_t index;
    const char *key;
    json_t *inner;
    if (json_is_string(value)) {
        char *text = xstrdup(json_string_value(value));
        cube_clean_text(text, strlen(text));
        json_string_set(value, text);
        free(text);
    }
    json_array_foreach (value, index, inner)
        clean_strings(inner);
    json_object_foreach (value, key, inner)
        clean_strings(inner);
}

static bool load_facts(const struct report *report, const char *name, json_t **facts, struct error *err)
{
    const struct cube_member *member = cube_find_member(report->cube, name);
    json_error_t problem;
    if (!member)
        return true;
    *facts = json_loadb(member->bytes, member->size, 0, &problem);
    if (!*facts)
        return error_set(err, "cannot read %s: its %s is damaged: %s", report->file, name, say("%s", problem.text));
    if (number_at(*facts, "format") > FACTS_FORMAT)
        return error_set(err,
                         "cannot read %s: its %s has format %.0f, and Tarry " TARRY_VERSION
                         " reads up to %d; use a newer Tarry",
                         report->file, name, number_at(*facts, "format"), FACTS_FORMAT);
    clean_strings(*facts);
    return true;
}

static void find_waits(struct report *report)
{
    for (size_t i = 0; i < LENGTH(known_waits); i++)
        if (report_has(report, known_waits[i].metric))
            array_push(&report->waits, known_waits[i]);
    size_t index;
    const json_t *pattern;
    json_array_foreach (json_object_get(report->analysis, "patterns"), index, pattern) {
        const char *metric = text_at(pattern, "metric"), *title = text_at(pattern, "title");
        bool wanted = strcmp(text_at(pattern, "role"), "wait") == 0 && report_has(report, metric);
        ARRAY_EACH (wait, &report->waits)
            wanted = wanted && strcmp(wait->metric, metric) != 0;
        bool is_word = title[0] >= 'A' && title[0] <= 'Z' && title[1] >= 'a' && title[1] <= 'z';
        if (wanted)
            array_push(
                &report->waits,
                (struct wait_kind){metric, is_word ? say("%c%s", title[0] - 'A' + 'a', title + 1) : title, NULL});
    }
}

static void count_threads(struct report *report)
{
    const struct cube *cube = report->cube;
    report->process_threads = xcalloc(cube->process_count, sizeof *report->process_threads);
    for (uint32_t i = 0; i < cube->location_count; i++)
        if (cube->locations[i].type == CUBE_THREAD) {
            report->ranks += report->process_threads[cube->locations[i].process]++ == 0;
            report->threads++;
        }
    double *negated = xcalloc(cube->process_count, sizeof *negated);
    for (uint32_t i = 0; i < cube->process_count; i++)
        negated[i] = -cube->processes[i].rank;
    report->processes_by_rank = order_by_size(negated, cube->process_count);
    free(negated);
}

/* The longest time that a rank spends in the MPI calls whose name starts so, less its waiting for others. */
static double longest_in(struct report *report, const char *prefix)
{
    struct cube *cube = report->cube;
    double *row = xcalloc(cube->location_count, sizeof *row);
    uint32_t metric = cube_find_metric(cube, "mpi_init_exit"), wait = cube_find_metric(cube, "mpi_finalize_wait");
    for (uint32_t path = 0; path < cube->path_count; path++)
        if (strncmp(report_region(report, path)->name, prefix, strlen(prefix)) == 0) {
            cube_accumulate(cube, metric, path, 1, row);
            cube_accumulate(cube, wait, path, -1, row);
        }
    double longest = largest_of(row, cube->location_count);
    free(row);
    return longest;
}

static void measure_run(struct report *report)
{
    report->seconds = number_at(report->analysis, "seconds");
    if (report->seconds <= 0) {
        double *row = report_row(report, "time", CUBE_NONE);
        report->seconds = largest_of(row, report->cube->location_count);
        free(row);
    }
    report->init_seconds = longest_in(report, "MPI_Init");
    report->finalize_seconds = longest_in(report, "MPI_Finalize");
    report->ranked_seconds = report->seconds - report->init_seconds - report->finalize_seconds;
}

struct report *report_open(const char *file, struct error *err)
{
    struct report *report = xcalloc(1, sizeof *report);
    report->file = say("%s", file);
    struct cube *cube = report->cube = cube_read(file, err);
    if (!cube || !load_facts(report, EXPERIMENT_RUN, &report->run, err) ||
        !load_facts(report, "analysis.json", &report->analysis, err)) {
        report_free(report);
        return NULL;
    }
    if (report_has(report, "time") && !report_has(report, "execution"))
        cube_add_standard_metrics(cube, report_has(report, "syncs_coll") ? CUBE_FROM_TRACE : CUBE_FROM_PROFILE);
    report->totals = xcalloc(cube->metric_count + 1, sizeof *report->totals);
    report->selected = memset(xmalloc(cube->path_count), true, cube->path_count);
    find_waits(report);
    count_threads(report);
    measure_run(report);
    return report;
}

void report_free(struct report *report)
{
    if (!report)
        return;
    for (uint32_t i = 0; report->cube && report->totals && i <= report->cube->metric_count; i++)
        free(report->totals[i]);
    free(report->totals);
    cube_free(report->cube);
    json_decref(report->run);
    json_decref(report->analysis);
    array_free(&report->waits);
    free(report->process_threads);
    free(report->processes_by_rank);
    free(report->selected);
    free(report);
}

bool region_matches(const struct cube_region *region, const char *pattern)
{
    return strcmp(region->name, pattern) == 0 || fnmatch(pattern, region->name, 0) == 0;
}

bool report_select(struct report *report, const char *pattern, struct error *err)
{
    bool any = false;
    for (uint32_t path = 0; path < report->cube->path_count; path++) {
        uint32_t parent = report->cube->paths[path].links.parent;
        report->selected[path] =
            (parent != CUBE_NONE && report->selected[parent]) || region_matches(report_region(report, path), pattern);
        any |= report->selected[path];
    }
    return any || error_set(err, "%s has no region '%s'; wildcards work, and --flat lists the names", report->file,
                            say("%s", pattern));
}

bool report_has(const struct report *report, const char *metric)
{
    return cube_find_metric(report->cube, metric) != CUBE_NONE;
}

bool report_ended_normally(const struct report *report)
{
    const char *kind = text_at(json_object_get(report->run, "ending"), "kind");
    return !*kind || strcmp(kind, "normal") == 0;
}

const double *report_totals(struct report *report, const char *metric)
{
    uint32_t id = cube_find_metric(report->cube, metric);
    double **totals = &report->totals[id == CUBE_NONE ? report->cube->metric_count : id];
    if (!*totals) {
        *totals = xcalloc(report->cube->path_count, sizeof **totals);
        cube_path_totals(report->cube, id, *totals);
    }
    return *totals;
}

double report_total(struct report *report, const char *metric)
{
    return sum_of(report_totals(report, metric), report->cube->path_count);
}

uint32_t report_largest(struct report *report, const char *metric)
{
    const double *totals = report_totals(report, metric);
    uint32_t largest = CUBE_NONE;
    for (uint32_t path = 0; path < report->cube->path_count; path++)
        if (report->selected[path] && totals[path] > (largest == CUBE_NONE ? 0 : totals[largest]))
            largest = path;
    return largest;
}

double *report_row(struct report *report, const char *metric, uint32_t path)
{
    struct cube *cube = report->cube;
    double *row = xcalloc(cube->location_count, sizeof *row);
    uint32_t id = cube_find_metric(cube, metric), end = path == CUBE_NONE ? cube->path_count : path + 1;
    for (uint32_t each = path == CUBE_NONE ? 0 : path; each < end; each++)
        cube_accumulate(cube, id, each, 1, row);
    return row;
}

uint32_t report_path_of(const struct report *report, const json_t *object)
{
    const json_t *cnode = json_object_get(object, "cnode");
    json_int_t id = json_is_integer(cnode) ? json_integer_value(cnode) : -1;
    return id >= 0 && id < report->cube->path_count ? (uint32_t)id : CUBE_NONE;
}

static bool is_library_label(const char *file)
{
    return !*file || strcmp(file, "MPI") == 0 || strcmp(file, "OMP") == 0 || strcmp(file, "PTHREAD") == 0 ||
           strcmp(file, "POSIX") == 0;
}

json_t *report_describe_path(const struct report *report, uint32_t path)
{
    const struct cube_path *paths = report->cube->paths;
    ARRAY(uint32_t) chain = {0};
    for (uint32_t above = path; above != CUBE_NONE; above = paths[above].links.parent)
        array_push(&chain, above);
    json_t *names = json_array();
    while (chain.count)
        json_array_append_new(names, json_string(report_region(report, chain.items[--chain.count])->name));
    array_free(&chain);

    const struct cube_region *region = report_region(report, path);
    const char *file = paths[path].file, *meaning = "call";
    int line = paths[path].line;
    if (!*file) {
        bool in_library = is_library_label(region->file) && strcmp(region->paradigm, "sampling") != 0;
        meaning = in_library ? "caller" : "definition";
        if (in_library && paths[path].links.parent != CUBE_NONE)
            region = report_region(report, paths[path].links.parent);
        file = is_library_label(region->file) ? "" : region->file;
        line = region->begin_line;
    }
    return json_pack("{sI so ss si ss}", "cnode", (json_int_t)path, "callpath", names, "file", file, "line", line,
                     "line_of", meaning);
}

json_t *report_ranks_above(const struct report *report, const double *by_process, double floor)
{
    json_t *ranges = json_array(), *last = NULL;
    for (uint32_t i = 0; i < report->cube->process_count; i++) {
        uint32_t process = report->processes_by_rank[i];
        int rank = report->cube->processes[process].rank;
        if (!report->process_threads[process] || by_process[process] <= floor)
            continue;
        if (last && json_integer_value(last) + 1 >= rank)
            json_integer_set(last, rank);
        else
            json_array_append_new(ranges, json_pack("[io]", rank, last = json_integer(rank)));
    }
    return ranges;
}

double *report_by_process(const struct report *report, const double *row)
{
    const struct cube *cube = report->cube;
    double *sums = xcalloc(cube->process_count, sizeof *sums);
    for (uint32_t i = 0; i < cube->location_count; i++)
        if (cube->locations[i].type == CUBE_THREAD)
            sums[cube->locations[i].process] += row[i];
    return sums;
}

double largest_of(const double *values, size_t count)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = values[i] > largest ? values[i] : largest;
    return largest;
}

double sum_of(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static int by_size(const void *left, const void *right, void *values)
{
    uint32_t i = *(const uint32_t *)left, k = *(const uint32_t *)right;
    double a = ((const double *)values)[i], b = ((const double *)values)[k];
    return a != b ? (a < b) - (a > b) : (i > k) - (i < k);
}

uint32_t *order_by_size(const double *values, uint32_t count)
{
    uint32_t *order = xcalloc(count, sizeof *order);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_size, (void *)values);
    return order;
}
