#include "tools/square/digest/digest.h"
#include "cube_writer/tree.h"
#include "tools/square/digest/steps.h"
#include "tools/square/findings/findings.h"
#include "tools/square/findings/unexplained.h"
#include "tools/square/lines.h"

#include <math.h>

#define HOTTEST_COUNT 10
#define EFFICIENT_FROM 0.8
#define LEAST_WINDOW 0.05
#define WHOLE_FROM 0.8 /* of the ranked time, from which the efficiencies stand for the run */

static const char *title_of(const struct report *report)
{
    const char *title = "";
    size_t i;
    const json_t *word;
    json_array_foreach (json_object_get(report->run, "command"), i, word)
        if (text_width(title) < 400)
            title = say("%s%s%s", title, i ? " " : "", text_of(word));
    if (!*title)
        title = text_at(report->run, "program");
    return *title ? title : report_region(report, 0)->name;
}

/* A team that starts in a pause is not recorded, so its workers are taken to be as busy as their master. */
static void add_paused_work(struct report *report, double *useful)
{
    struct cube *cube = report->cube;
    double *paused = xcalloc(cube->location_count, sizeof *paused);
    for (uint32_t path = 0; path < cube->path_count; path++)
        if (cube_is_pause(report_region(report, path)))
            cube_accumulate(cube, cube_metric(cube, METRIC_comp), path, 1, paused);
    double *longest = report_longest_by_process(report, paused);
    for (uint32_t i = 0; i < cube->location_count; i++)
        if (report->in_team[i])
            useful[i] += longest[cube->locations[i].process] - paused[i];
    free(longest);
    free(paused);
}

/* Without the threads of a device's runtime, which appear only for a moment, in the program's callbacks. */
static double working_threads(struct report *report, const double *time)
{
    double threads = report->threads;
    for (uint32_t i = 0; i < report->cube->location_count && report_has(report, METRIC_gpu_time); i++)
        threads -=
            report->cube->locations[i].type == CUBE_THREAD && !report->in_team[i] && time[i] < report->seconds / 10;
    return threads;
}

/* For reports without analysis.json: over the whole run less MPI_Init and MPI_Finalize. */
static json_t *estimate_efficiency(struct report *report)
{
    uint32_t count = report->cube->location_count;
    double *useful = report_row(report, METRIC_comp, CUBE_NONE),
           *ideal = report_row(report, METRIC_execution, CUBE_NONE);
    double *mpi = report_row(report, METRIC_mpi, CUBE_NONE), *io = report_row(report, METRIC_mpi_io, CUBE_NONE);
    double *edges = report_row(report, METRIC_mpi_init_exit, CUBE_NONE), longest = 0;
    double threads = working_threads(report, ideal);
    add_paused_work(report, useful);
    report_add_kernels(report, useful);
    for (uint32_t i = 0; i < count; i++) {
        if (report->cube->locations[i].type != CUBE_THREAD)
            useful[i] = ideal[i] = 0;
        longest = fmax(longest, ideal[i] - edges[i]);
        ideal[i] -= mpi[i] - io[i];
    }
    ARRAY_EACH (wait, &report->waits) {
        double *row = report_row(report, *wait, CUBE_NONE);
        for (uint32_t i = 0; i < count && metric_model(*wait) == MODEL_MPI; i++)
            ideal[i] += row[i];
        free(row);
    }
    double mean = ratio(sum_of(useful, count), threads), most = largest_of(useful, count);
    double on_ideal_network = fmin(largest_of(ideal, count), longest);
    json_t *efficiency = most <= 0 || cube_attribute(report->cube, DIFFERENCE_ATTRIBUTE)
                             ? NULL
                             : json_pack("{sf sf sf}", "parallel", ratio(mean, longest), "load_balance",
                                         ratio(mean, most), "communication", ratio(most, longest));
    if (efficiency && report->waits.count)
        json_object_update_new(efficiency, json_pack("{sf sf}", "serialisation", ratio(most, on_ideal_network),
                                                     "transfer", ratio(on_ideal_network, longest)));
    free(useful);
    free(ideal);
    free(mpi);
    free(io);
    free(edges);
    return efficiency;
}

/* A report without replay has its efficiencies from MPI_Init to MPI_Finalize. Where nearly all the work lies outside,
 * that time says nothing. */
static bool is_judged_by_window(const struct report *report)
{
    return !replay_of(report) && json_object_get(report->analysis, "window") &&
           report->window_seconds >= LEAST_WINDOW * report->ranked_seconds;
}

/* NULL for a long hang in a report that does not count it as waiting: it would pass for slow transfers. */
static json_t *efficiency_of(struct report *report)
{
    size_t i;
    const json_t *group;
    json_array_foreach (json_object_get(json_object_get(report->run, "standing"), "groups"), i, group)
        if (*text_at(group, "waits_for") && number_at(group, "seconds") > leading_gain(report) &&
            digest_unfinished_seconds(report) <= 0)
            return NULL;
    if (report->coverage.has_no_basis)
        return NULL;
    bool is_stated = report->analysis &&
                     (replay_of(report) || is_judged_by_window(report) || !json_object_get(report->analysis, "window"));
    json_t *efficiency =
        is_stated ? json_deep_copy(json_object_get(report->analysis, "efficiency")) : estimate_efficiency(report);
    /* Waiting for lost ranks, or that of calls which were never traced, would pass for slow transfers too. */
    if (coverage_lacks_ranks(&report->coverage) || unexplained_is_notable(report, MODEL_MPI)) {
        json_object_del(efficiency, "serialisation");
        json_object_del(efficiency, "transfer");
    }
    return efficiency;
}

static void add_speed_up(struct report *report, uint32_t region, json_t *entry)
{
    size_t i;
    const json_t *speed_up;
    json_array_foreach (json_object_get(replay_of(report), "speed_ups"), i, speed_up) {
        uint32_t path = report_path_of(report, speed_up);
        if (path != CUBE_NONE && report->cube->paths[path].region == region && !report->coverage.has_no_basis &&
            !unexplained_is_much_of(report, region))
            json_object_set_new(entry, "gain_seconds", json_real(number_at(speed_up, "gain_seconds")));
    }
}

static uint32_t longest_path_of(struct report *report, uint32_t region)
{
    const double *seconds = report_totals(report, METRIC_comp);
    uint32_t longest = CUBE_NONE;
    for (uint32_t path = 0; path < report->cube->path_count; path++)
        if (report->cube->paths[path].region == region && (longest == CUBE_NONE || seconds[path] > seconds[longest]))
            longest = path;
    return longest;
}

/* For a function that is only an address: the innermost with a name on its call path, or NULL. */
static const char *named_caller(const struct report *report, uint32_t path)
{
    while (path != CUBE_NONE && strstr(report_region(report, path)->name, "+0x"))
        path = report->cube->paths[path].links.parent;
    bool is_root = path == CUBE_NONE || !path || report_region(report, path)->properties.kind == REGION_THREAD_ROOT;
    return is_root ? NULL : report_region(report, path)->name;
}

static json_t *hottest_code(struct report *report)
{
    enum { TIME, VISITS, INSTRUCTIONS, CYCLES, BLOCKED, KERNEL, COLUMNS };
    static const enum metric_id metrics[COLUMNS] = {METRIC_comp,         METRIC_visits,       METRIC_PAPI_TOT_INS,
                                                    METRIC_PAPI_TOT_CYC, METRIC_comp_blocked, METRIC_comp_kernel};
    const struct cube *cube = report->cube;
    double *sums[COLUMNS];
    for (size_t column = 0; column < COLUMNS; column++) {
        const double *totals = report_totals(report, metrics[column]);
        sums[column] = xcalloc(cube->region_count, sizeof(double));
        for (uint32_t path = 0; path < cube->path_count; path++)
            sums[column][cube->paths[path].region] += report->selected[path] ? totals[path] : 0;
    }
    double all = report_total(report, METRIC_comp);
    uint32_t *order = order_by_size(sums[TIME], cube->region_count);
    json_t *hottest = json_array();
    for (uint32_t i = 0; i < cube->region_count && i < HOTTEST_COUNT && ratio(sums[TIME][order[i]], all) > 0.005; i++) {
        uint32_t id = order[i];
        const struct cube_region *region = &cube->regions[id];
        if (cube_is_pause(region))
            continue;
        uint32_t path = longest_path_of(report, id);
        json_t *entry =
            json_pack("{ss sI ss si sf sf}", "name", region->name, "cnode", (json_int_t)path, "file", region->file,
                      "line", region->begin_line, "seconds", sums[TIME][id], "share", sums[TIME][id] / all);
        if (report_is_operation(report, path)) {
            json_t *launch = report_describe_path(report, path);
            json_object_update_existing(entry, launch);
            json_object_set_new(entry, "on_device", json_true());
            json_decref(launch);
        }
        if (region->properties.paradigm != OTF2_PARADIGM_SAMPLING && sums[VISITS][id] > 0)
            json_object_set_new(entry, "visits", json_integer((json_int_t)fmin(sums[VISITS][id], 9e18)));
        if (sums[INSTRUCTIONS][id] > 0 && sums[CYCLES][id] > 0)
            json_object_set_new(entry, "instructions_per_cycle",
                                json_real(ratio(sums[INSTRUCTIONS][id], sums[CYCLES][id])));
        json_object_update_new(entry,
                               json_pack("{sf sf ss* ss*}", "blocked_seconds", sums[BLOCKED][id], "kernel_seconds",
                                         sums[KERNEL][id], "function", region_function(region), "called_from",
                                         strstr(region->name, "+0x") ? named_caller(report, path) : NULL));
        lines_add(report, region, LINES_OWN, entry);
        add_speed_up(report, id, entry);
        json_array_append_new(hottest, entry);
    }
    free(order);
    for (size_t column = 0; column < COLUMNS; column++)
        free(sums[column]);
    return hottest;
}

static json_t *user_patterns(struct report *report)
{
    json_t *found = json_array();
    size_t i;
    const json_t *pattern;
    json_array_foreach (json_object_get(report->analysis, "patterns"), i, pattern) {
        const char *metric = text_at(pattern, "metric");
        uint32_t number = cube_find_metric(report->cube, metric);
        uint32_t path = flag_at(pattern, "user") ? report_largest_at(report, number) : CUBE_NONE;
        if (path == CUBE_NONE)
            continue;
        json_t *entry = report_describe_path(report, path);
        const char *unit = report->cube->metrics[number].unit;
        const char *text = say("%s in %s", say_amount(report_total_at(report, number), unit),
                               say_counted(number_at(pattern, "instances"), "instance"));
        json_object_update_new(entry, json_pack("{ss ss sf ss ss}", "metric", metric, "title",
                                                text_at(pattern, "title"), "value", report_total_at(report, number),
                                                "text", text, "advice", text_at(pattern, "advice")));
        json_array_append_new(found, entry);
    }
    return found;
}

/* Every wait, also those too small for a finding, with the call paths that caused it. */
static json_t *linked_waits(struct report *report)
{
    enum { MOST_WAITS = 20, MOST_LINKS = 4 };
    json_t *waits = json_array();
    size_t i, k;
    const json_t *wait, *cause;
    json_t *all =
        report->analysis ? json_incref(json_object_get(report->analysis, "waits")) : digest_unfinished_waits(report);
    json_array_foreach (all, i, wait) {
        enum metric_id metric = metric_named(text_at(wait, "metric"));
        const char *words = report_has(report, metric) ? metric_table[metric].words : NULL;
        uint32_t path = report_path_of(report, wait);
        if (!words || path == CUBE_NONE || !report->selected[path] || json_array_size(waits) == MOST_WAITS)
            continue;
        json_t *entry = report_describe_path(report, path), *causes = json_array();
        json_array_foreach (json_object_get(wait, "causes"), k, cause) {
            if (k >= MOST_LINKS || report_path_of(report, cause) == CUBE_NONE)
                break;
            json_t *link = report_describe_path(report, report_path_of(report, cause));
            json_object_update_new(link, json_pack("{ss sf sf sO?}", "metric",
                                                   metric_table[delay_metrics[metric_table[metric].delay].total].name,
                                                   "seconds", number_at(cause, "seconds"), "direct_seconds",
                                                   number_at(cause, "direct_seconds"), "ranks",
                                                   json_object_get(cause, "ranks")));
            json_array_append_new(causes, link);
        }
        double *row = report_row(report, metric, path), *by_process = report_by_process(report, row);
        json_t *ranks = report_ranks_above(report, by_process, largest_of(by_process, report->cube->process_count) / 4);
        json_object_update_new(entry,
                               json_pack("{ss ss sf so so}", "metric", text_at(wait, "metric"), "title", words,
                                         "seconds", number_at(wait, "seconds"), "ranks", ranks, "causes", causes));
        json_array_append_new(waits, entry);
        free(by_process);
        free(row);
    }
    json_decref(all);
    return waits;
}

/* Threads that wait by spinning look evenly busy, and so do those that need nothing of each other. */
static bool may_spin(struct report *report)
{
    double busy_threads = ratio(report_total(report, METRIC_comp), report->ranks * report->ranked_seconds);
    return round(busy_threads) > 1 && !report_has(report, METRIC_omp_time) &&
           report_total(report, METRIC_pthread_management) > 0 &&
           report_total(report, METRIC_pthread_synchronization) < report->ranked_seconds / 1000;
}

static const char *verdict_without_finding(struct report *report, const json_t *efficiency, const json_t *findings)
{
    if (cube_attribute(report->cube, DIFFERENCE_ATTRIBUTE))
        return "This report holds differences; --flat, --tree and the page show them.";
    if (report_total(report, METRIC_time) <= 0)
        return "This report holds no times to rank; --flat and --tree show its metrics.";
    if (report->coverage.has_no_basis)
        return "Too much is missing to judge this run.";
    if (coverage_is_partial(&report->coverage))
        return "Nothing worth fixing was found in this part; it says nothing about the rest.";
    if (!report_ended_normally(report))
        return digest_unfinished_seconds(report) > least_gain(report)
                   ? "Before the waiting that never ended, no imbalance was worth fixing; later work is not judged."
                   : "Up to then, no imbalance was worth fixing.";
    if (report->ranked_seconds < report->seconds / 20)
        return "Nearly all of this run is the start and end of MPI; measure a longer one.";
    const char *at_devices = say_loss_at_devices(report, efficiency, 1 - EFFICIENT_FROM);
    if (at_devices)
        return at_devices;
    if (report_total(report, METRIC_gpu_kernel) > report_total(report, METRIC_comp) / 2 &&
        number_at(efficiency, "parallel") >= EFFICIENT_FROM)
        return "Most of the work is in kernels. To make the run faster, speed up its hottest code.";
    if (report->threads == 1 && !report_has(report, METRIC_gpu_time))
        return "One thread waits for nobody; only its own code can be made faster.";
    if (json_array_size(findings) && seconds_without_core(report) > least_gain(report) &&
        number_at(efficiency, "parallel") < EFFICIENT_FROM)
        return "No steady imbalance. The ranks lacked free cores, which may explain the waiting.";
    if (say_unexplained(report))
        return say("The stretches show nothing worth fixing, but %s.", say_unexplained(report));
    const json_t *pool = json_object_get(replay_of(report), "pool");
    if (pool && number_at(efficiency, "parallel") >= EFFICIENT_FROM * ratio(report->ranks - 1, report->ranks))
        return say("Rank %.0f keeps its %s busy. To make the run faster, speed up its hottest code.",
                   number_at(pool, "rank"), say_counted(number_at(pool, "workers"), "worker"));
    double judged = is_judged_by_window(report) ? fmin(1, ratio(report->window_seconds, report->ranked_seconds)) : 1;
    if (efficiency && (1 - number_at(efficiency, "parallel")) * (judged < WHOLE_FROM ? judged : 1) > 1 - EFFICIENT_FROM)
        return "Much time is lost, but no single fix was found that would gain much of it.";
    if (say_late_start(report))
        return say("The run is well balanced once it has started, but %s.", say_late_start(report));
    if (may_spin(report))
        return "Apart from joins, the threads hardly wait in any call. If they wait by spinning, that counts as work "
               "and hides an imbalance; else speed up the hottest code.";
    return "The run is well balanced. To make it faster, speed up its hottest code.";
}

static uint32_t most_threads(const struct report *report)
{
    uint32_t most = 0;
    for (uint32_t i = 0; i < report->cube->process_count; i++)
        most = report->process_threads[i] > most ? report->process_threads[i] : most;
    return most;
}

/* Of the metrics that have no parent. A comparison's percentages are shares of A's. */
static json_t *metric_totals(struct report *report)
{
    json_t *totals = json_object();
    for (uint32_t id = 0; id < report->cube->metric_count; id++) {
        const struct cube_metric *metric = &report->cube->metrics[id];
        if (metric->links.parent == CUBE_NONE && !metric->hidden && metric->type != CUBE_MINIMUM &&
            metric->type != CUBE_MAXIMUM)
            json_object_set_new(totals, metric->name, json_real(report_total_at(report, id)));
    }
    return totals;
}

/* NULL unless it was replayed for just these findings. */
static json_t *gain_together(const struct report *report, const finding_array *findings)
{
    bool is_bound = false;
    ARRAY_EACH (finding, findings) {
        const json_t *first = json_array_get(json_object_get(finding->stored, "remedies"), 0);
        if (!first || number_at(first, "gain_seconds") != gain_of(finding))
            return NULL;
        is_bound |= finding->remedies.items->is_bound;
    }
    if (!findings->count || findings->count != json_array_size(json_object_get(replay_of(report), "findings")))
        return NULL;
    return json_pack("{sf sb}", "gain_seconds", number_at(replay_of(report), "gain_together_seconds"), "gain_is_bound",
                     is_bound);
}

json_t *digest_make(struct report *report)
{
    finding_array found = findings_find(report);
    json_t *findings = json_array();
    ARRAY_EACH (finding, &found) {
        json_t *words = finding_describe(report, finding);
        json_object_update_new(words, json_pack("{so*}", "when", digest_when(report, finding->stored)));
        size_t i;
        const json_t *stored;
        json_array_foreach (json_object_get(replay_of(report), "findings"), i, stored)
            if (stored == finding->stored)
                json_object_set_new(words, "scene", json_integer((json_int_t)i));
        json_array_append_new(findings, words);
    }
    bool leads = found.count && !found.items[0].noise && gain_of(found.items) >= leading_gain(report);
    json_t *together = gain_together(report, &found);
    findings_free(&found);

    json_t *efficiency = efficiency_of(report);
    const char *verdict =
        leads ? text_at(json_array_get(findings, 0), "summary") : verdict_without_finding(report, efficiency, findings);
    json_t *digest = json_pack(
        "{si ss ss ss sI sI sf sf sf sO* sO* so* ss sb so so so so so so}", "format", DIGEST_FORMAT, "report",
        report->file, "kind", report->waits.count || report->analysis ? "trace" : "profile", "command",
        title_of(report), "ranks", (json_int_t)report->coverage.ranks, "threads", (json_int_t)report->coverage.threads,
        "seconds", report->seconds, "init_seconds", report->init_seconds, "finalize_seconds", report->finalize_seconds,
        "ending", json_object_get(report->run, "ending"), "standing", json_object_get(report->run, "standing"),
        "efficiency", efficiency, "verdict", verdict, "balanced",
        !leads && !coverage_is_partial(&report->coverage) && !say_unexplained(report), "findings", findings, "waits",
        linked_waits(report), "user_patterns", user_patterns(report), "hottest", hottest_code(report), "resources",
        digest_resources(report), "caveats", digest_caveats(report));
    json_object_set_new(digest, "has_bottleneck", json_boolean(leads));
    json_object_update_new(digest, json_pack("{so* so}", "together", together, "what_if", digest_what_if(report)));
    if (digest_unfinished_seconds(report) > 0)
        json_object_set_new(digest, "unfinished_seconds", json_real(digest_unfinished_seconds(report)));
    json_object_set_new(digest, "totals", metric_totals(report));
    json_object_set_new(digest, "most_threads", json_integer(most_threads(report)));
    json_object_set_new(digest, "coverage",
                        coverage_describe(&report->coverage, report->seconds, report->ranks, report->threads));
    digest_add_steps(report, digest);
    static const char *const copied[] = {"slurm", "started", "libraries"};
    for (size_t i = 0; i < LENGTH(copied); i++)
        if (json_object_get(report->run, copied[i]))
            json_object_set(digest, copied[i], json_object_get(report->run, copied[i]));
    if (is_judged_by_window(report) && report->window_seconds < WHOLE_FROM * report->ranked_seconds)
        json_object_set_new(digest, "efficiency_seconds", json_real(report->window_seconds));
    else if (!replay_of(report) && json_object_get(report->analysis, "window") && !is_judged_by_window(report))
        json_object_set_new(digest, "window_seconds", json_real(report->window_seconds));
    return digest;
}
