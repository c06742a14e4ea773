#include "tools/square/report.h"
#include "common/experiment.h"
#include "common/secrets.h"
#include "cube_writer/read.h"
#include "cube_writer/source.h"
#include "cube_writer/text.h"

#include <fnmatch.h>
#include <math.h>

#define FACTS_FORMAT 1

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

/* Release 1.0 stored it as typed. */
static void mask_command(json_t *run)
{
    string_array words = {0};
    size_t i;
    json_t *word;
    json_array_foreach (json_object_get(run, "command"), i, word)
        array_push(&words, (char *)text_of(word));
    string_array masked = secrets_mask_list(&words);
    json_array_foreach (json_object_get(run, "command"), i, word)
        json_string_set(word, masked.items[i]);
    string_array_free(&masked);
    array_free(&words);
}

/* A summary that knows of a hang still has no wait states to go by. */
static void find_waits(struct report *report)
{
    EACH_METRIC (id)
        if (metric_table[id].delay && report_has(report, id) && (report->analysis || !metric_table[id].is_unfinished))
            array_push(&report->waits, id);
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

static void find_teams(struct report *report)
{
    struct cube *cube = report->cube;
    double *row = xcalloc(cube->location_count, sizeof *row);
    report->in_parallel = xcalloc(cube->path_count, sizeof *report->in_parallel);
    for (uint32_t path = 0; path < cube->path_count; path++) {
        uint32_t parent = cube->paths[path].links.parent;
        bool is_parallel = report_region(report, path)->properties.role == OTF2_REGION_ROLE_PARALLEL;
        report->in_parallel[path] =
            is_parallel || (parent != CUBE_NONE && report->in_parallel[parent] && !report_is_operation(report, path));
        if (is_parallel ||
            (parent != CUBE_NONE && report_region(report, parent)->properties.role == OTF2_REGION_ROLE_PARALLEL))
            cube_accumulate(cube, cube_metric(cube, METRIC_execution), path, 1, row);
    }
    report->in_team = xcalloc(cube->location_count, sizeof *report->in_team);
    report->team_sizes = xcalloc(cube->process_count, sizeof *report->team_sizes);
    for (uint32_t i = 0; i < cube->location_count; i++) {
        uint32_t *size = &report->team_sizes[cube->locations[i].process];
        report->in_team[i] = cube->locations[i].type == CUBE_THREAD && (!*size || row[i] > 0);
        *size += report->in_team[i];
        report->team_threads += report->in_team[i];
    }
    free(row);
}

/* By process, a metric in the calls of one kind, less `part`. */
static double *in_calls(struct report *report, enum region_kind kind, enum metric_id metric, enum metric_id part)
{
    struct cube *cube = report->cube;
    double *row = xcalloc(cube->location_count, sizeof *row);
    for (uint32_t path = 0; path < cube->path_count; path++)
        if (report_region(report, path)->properties.kind == kind) {
            cube_accumulate(cube, cube_metric(cube, metric), path, 1, row);
            cube_accumulate(cube, cube_metric(cube, part), path, -1, row);
        }
    double *sums = report_by_process(report, row);
    free(row);
    return sums;
}

/* Other tools' reports do not state it, but their critical path spans it. */
static double window_of(struct report *report)
{
    const json_t *window = json_object_get(report->analysis, "window");
    if (window)
        return number_at(window, "end") - number_at(window, "begin");
    double *in_init = in_calls(report, REGION_MPI_INIT, METRIC_critical_path, METRIC_none);
    double seconds = report_total(report, METRIC_critical_path) - sum_of(in_init, report->cube->process_count);
    free(in_init);
    return seconds;
}

/* From when the first rank leaves MPI_Init until the last enters MPI_Finalize, all ranks spend the same time.
 * Returns the part of the longest MPI_Init that is waiting for another rank's work. */
static double measure_outside(struct report *report, const double *lasted, const double *init, const double *finalize)
{
    uint32_t count = report->cube->process_count;
    double *leaving = in_calls(report, REGION_MPI_INIT, METRIC_mpi_init_completion, METRIC_none);
    double common = report->window_seconds + largest_of(leaving, count), held_up = 0;
    for (uint32_t i = 0; i < count; i++)
        report->outside_seconds[i] = fmax(0, lasted[i] - init[i] + leaving[i] - finalize[i] - common);
    uint32_t *order = order_by_size(init, count), first = order[0];
    for (uint32_t i = 0; i < count; i++)
        held_up =
            fmax(held_up, fmin(report->outside_seconds[i] - report->outside_seconds[first], init[first] - init[i]));
    free(order);
    free(leaving);
    return held_up;
}

static void measure_run(struct report *report)
{
    uint32_t count = report->cube->process_count;
    double *time = report_row(report, METRIC_time, CUBE_NONE), *lasted = report_longest_by_process(report, time);
    double *init = in_calls(report, REGION_MPI_INIT, METRIC_mpi_init_exit, METRIC_none);
    double *finalize = in_calls(report, REGION_MPI_FINALIZE, METRIC_mpi_init_exit, METRIC_mpi_finalize_wait);
    report->seconds = number_at(report->analysis, "seconds");
    if (report->seconds <= 0)
        report->seconds = largest_of(time, report->cube->location_count);
    report->init_seconds = largest_of(init, count);
    report->finalize_seconds = largest_of(finalize, count);
    report->window_seconds = window_of(report);
    report->outside_seconds = xcalloc(count, sizeof *report->outside_seconds);
    if (report->window_seconds > 0 && report->init_seconds > 0)
        report->init_seconds -= measure_outside(report, lasted, init, finalize);
    for (uint32_t i = 0; i < count; i++)
        if (init[i] > 0 && report->window_seconds > 0 && report->init_seconds - init[i] > report->late_seconds) {
            report->late_seconds = report->init_seconds - init[i];
            report->late_process = i;
        }
    report->ranked_seconds = report->seconds - report->init_seconds - report->finalize_seconds;
    free(time);
    free(lasted);
    free(init);
    free(finalize);
}

struct report *report_open(const char *file, bool to_judge, struct error *err)
{
    struct report *report = xcalloc(1, sizeof *report);
    report->file = say("%s", file);
    struct cube *cube = report->cube = cube_read(file, err);
    if (!cube || !load_facts(report, EXPERIMENT_RUN, &report->run, err) ||
        !load_facts(report, "analysis.json", &report->analysis, err)) {
        report_free(report);
        return NULL;
    }
    if (report_has(report, METRIC_time) && !report_has(report, METRIC_execution))
        cube_add_standard_metrics(cube, report_has(report, METRIC_syncs_coll) ? CUBE_FROM_TRACE : CUBE_FROM_PROFILE);
    report->totals = xcalloc(cube->metric_count + 1, sizeof *report->totals);
    report->selected = memset(xmalloc(cube->path_count), true, cube->path_count);
    report->coverage = coverage_read(cube, report->run, report->analysis, to_judge);
    if (report->coverage.part) { /* these are totals of the whole run */
        json_object_del(report->run, "lines");
        json_object_del(report->run, "files");
    }
    mask_command(report->run);
    find_waits(report);
    count_threads(report);
    find_teams(report);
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
    coverage_free(&report->coverage);
    json_decref(report->run);
    json_decref(report->analysis);
    array_free(&report->waits);
    free(report->outside_seconds);
    free(report->process_threads);
    free(report->in_team);
    free(report->in_parallel);
    free(report->team_sizes);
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

bool report_has(const struct report *report, enum metric_id metric)
{
    return cube_metric(report->cube, metric) != CUBE_NONE;
}

bool report_ended_normally(const struct report *report)
{
    const char *kind = text_at(json_object_get(report->run, "ending"), "kind");
    return !*kind || strcmp(kind, "normal") == 0;
}

const char *report_why_partial(const struct report *report)
{
    if (report->coverage.part)
        return "was analysed only in part";
    if (coverage_is_partial(&report->coverage))
        return "was recorded only in part";
    if (strcmp(text_at(json_object_get(report->run, "ending"), "kind"), "running") == 0)
        return "is still running";
    return report_ended_normally(report) ? NULL : "did not end normally";
}

const double *report_totals_at(struct report *report, uint32_t number)
{
    double **totals = &report->totals[number == CUBE_NONE ? report->cube->metric_count : number];
    if (!*totals) {
        *totals = xcalloc(report->cube->path_count, sizeof **totals);
        cube_path_totals(report->cube, number, *totals);
    }
    return *totals;
}

double report_total_at(struct report *report, uint32_t number)
{
    return sum_of(report_totals_at(report, number), report->cube->path_count);
}

uint32_t report_largest_at(struct report *report, uint32_t number)
{
    const double *totals = report_totals_at(report, number);
    uint32_t largest = CUBE_NONE;
    for (uint32_t path = 0; path < report->cube->path_count; path++)
        if (report->selected[path] && totals[path] > (largest == CUBE_NONE ? 0 : totals[largest]))
            largest = path;
    return largest;
}

const double *report_totals(struct report *report, enum metric_id metric)
{
    return report_totals_at(report, cube_metric(report->cube, metric));
}

double report_total(struct report *report, enum metric_id metric)
{
    return report_total_at(report, cube_metric(report->cube, metric));
}

uint32_t report_largest(struct report *report, enum metric_id metric)
{
    return report_largest_at(report, cube_metric(report->cube, metric));
}

double *report_row(struct report *report, enum metric_id metric, uint32_t path)
{
    struct cube *cube = report->cube;
    double *row = xcalloc(cube->location_count, sizeof *row);
    uint32_t id = cube_metric(cube, metric), end = path == CUBE_NONE ? cube->path_count : path + 1;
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

static bool is_users_own(const struct cube_region *region)
{
    return region->properties.origin != ORIGIN_SYSTEM_LIBRARY && region->properties.origin != ORIGIN_LIBRARY &&
           region->properties.kind == REGION_USER_CODE && *region->file && !strstr(region->file, "/lib/python");
}

const char *region_function(const struct cube_region *region)
{
    size_t length = strlen(region->name);
    bool has_one = !strncmp(region->mangled_name, region->name, length) &&
                   !strncmp(region->mangled_name + length, REGION_IN_FUNCTION, strlen(REGION_IN_FUNCTION));
    return has_one ? region->mangled_name + length + strlen(REGION_IN_FUNCTION) : NULL;
}

json_t *report_describe_path(const struct report *report, uint32_t path)
{
    const struct cube_path *paths = report->cube->paths;
    ARRAY(uint32_t) chain = {0};
    for (uint32_t above = path; above != CUBE_NONE; above = paths[above].links.parent)
        array_push(&chain, above);
    json_t *names = json_array();
    size_t own_depth = 0;
    while (chain.count) {
        const struct cube_region *each = report_region(report, chain.items[--chain.count]);
        json_array_append_new(names, json_string(each->name));
        own_depth = is_users_own(each) ? json_array_size(names) : own_depth;
    }
    array_free(&chain);

    /* A kernel or copy is where it is launched. */
    bool is_launched = report_is_operation(report, path) && paths[path].links.parent != CUBE_NONE;
    uint32_t placed = is_launched ? paths[path].links.parent : path;
    const struct cube_region *region = report_region(report, placed);
    const char *file = paths[placed].file, *meaning = "call";
    int line = paths[placed].line;
    if (!*file) {
        bool in_library =
            (!*region->file || region->properties.is_api_call) && region->properties.paradigm != OTF2_PARADIGM_SAMPLING;
        meaning = in_library ? "caller" : "definition";
        if (in_library && paths[placed].links.parent != CUBE_NONE)
            region = report_region(report, paths[placed].links.parent);
        file = region->properties.is_api_call ? "" : region->file;
        line = region->begin_line;
    }
    return json_pack("{sI so ss si ss sI ss*}", "cnode", (json_int_t)path, "callpath", names, "file", file, "line",
                     line, "line_of", meaning, "own_depth", (json_int_t)own_depth, "function",
                     region_function(report_region(report, path)));
}

json_t *report_ranks_above(const struct report *report, const double *by_process, double floor)
{
    rank_set ranks = {0};
    for (uint32_t i = 0; i < report->cube->process_count; i++) {
        uint32_t process = report->processes_by_rank[i];
        if (report->process_threads[process] && by_process[process] > floor)
            rank_set_add(&ranks, report->cube->processes[process].rank);
    }
    return cube_json_ranks(&ranks);
}

double *report_by_process(const struct report *report, const double *row)
{
    const struct cube *cube = report->cube;
    double *sums = xcalloc(cube->process_count, sizeof *sums);
    for (uint32_t i = 0; i < cube->location_count; i++)
        if (cube->locations[i].type != CUBE_METRIC_SOURCE)
            sums[cube->locations[i].process] += row[i];
    return sums;
}

void report_add_kernels(struct report *report, double *useful)
{
    const struct cube *cube = report->cube;
    double *row = report_row(report, METRIC_gpu_kernel, CUBE_NONE), *kernels = report_by_process(report, row);
    double *cuda = report_row(report, METRIC_cuda_time, CUBE_NONE),
           *opencl = report_row(report, METRIC_opencl_time, CUBE_NONE);
    for (uint32_t i = 0; i < cube->location_count; i++)
        useful[i] += fmin(cuda[i] + opencl[i], kernels[cube->locations[i].process]);
    free(row);
    free(kernels);
    free(cuda);
    free(opencl);
}

double *report_longest_by_process(const struct report *report, const double *row)
{
    const struct cube *cube = report->cube;
    double *longest = xcalloc(cube->process_count, sizeof *longest);
    for (uint32_t i = 0; i < cube->location_count; i++)
        if (cube->locations[i].type == CUBE_THREAD)
            longest[cube->locations[i].process] = fmax(longest[cube->locations[i].process], row[i]);
    return longest;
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
