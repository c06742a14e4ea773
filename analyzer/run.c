#include "analyzer/run.h"

#include "analyzer/causes/critical_path.h"
#include "analyzer/causes/delay.h"
#include "analyzer/causes/impact.h"
#include "analyzer/coverage.h"
#include "analyzer/mixes/mixes.h"
#include "analyzer/recording_cost.h"
#include "analyzer/report/report.h"
#include "analyzer/scale/scale.h"
#include "analyzer/waits/counting.h"
#include "analyzer/waits/devices.h"
#include "analyzer/waits/ranking.h"
#include "analyzer/waits/search.h"
#include "analyzer/waits/selection.h"
#include "common/experiment.h"
#include "common/ownership.h"
#include "common/paging.h"
#include "common/progress.h"
#include "cube_writer/text.h"
#include "pearl/clocks.h"

#include <inttypes.h>
#include <malloc.h>
#include <omp.h>
#include <stdio.h>
#include <sys/resource.h>

struct progress_display {
    bool verbose;
    const char *step;
    double started, step_started;
};

static void show_fraction(double fraction, void *context)
{
    (void)context;
    progress_reach(fraction);
}

/* NULL ends the last step. */
static void begin_step(struct progress_display *progress, const char *step)
{
    progress_begin(NULL);
    struct rusage usage;
    if (progress->verbose && progress->step && getrusage(RUSAGE_SELF, &usage) == 0)
        complain("%-32s %8.3f s %6ld MB at most", progress->step, omp_get_wtime() - progress->step_started,
                 usage.ru_maxrss >> 10);
    malloc_trim(0); /* the arrays of the next step seldom fit the holes that this one leaves */
    progress->step = step;
    progress->step_started = omp_get_wtime();
    progress_begin(step);
}

/* What matching makes. It all depends on timestamps, so it is made again if they are corrected. */
struct matched_trace {
    struct ana_values *values;
    struct ana_statistics *statistics;
    struct ana_sync_points *points;
    struct ana_collector *collector; /* fills the three above */
    struct ana_search_results found;
};

static struct matched_trace match(struct pearl_trace *trace, const struct ana_patterns *patterns,
                                  uint64_t refused_violation, struct progress_display *progress)
{
    struct matched_trace matched = {.values = ana_values_create(trace),
                                    .statistics = ana_statistics_create(),
                                    .points = ana_sync_points_create(trace)};
    matched.collector = ana_collector_create(trace, patterns, matched.values, matched.statistics, matched.points);
    begin_step(progress, "building the graph");
    matched.found = ana_search(matched.collector, refused_violation);
    return matched;
}

/* Clocks are nearly always right, so the first matching is a real one, and is thrown away if they are not. */
static struct matched_trace match_on_right_clocks(struct pearl_trace *trace, const struct scout_options *options,
                                                  const struct ana_patterns *patterns,
                                                  struct progress_display *progress, struct ana_clock_check *clocks)
{
    uint64_t refused = trace->part.is_cut ? UINT64_MAX : pearl_refused_violation(trace->defs, options->correction);
    struct matched_trace matched = match(trace, patterns, refused, progress);
    *clocks = (struct ana_clock_check){.recorded = matched.found.graph->violations,
                                       .remaining = matched.found.graph->violations};
    if (matched.found.graph->is_whole)
        return matched;
    ana_collector_free(matched.collector);
    pearl_graph_free(matched.found.graph);
    ana_traffic_free(&matched.found.traffic);
    ana_sync_points_free(matched.points);
    ana_statistics_free(matched.statistics);
    ana_values_free(matched.values);
    begin_step(progress, "correcting timestamps");
    struct pearl_graph *graph = pearl_graph_build_for_clocks(trace);
    pearl_correct_clocks(graph);
    pearl_graph_free(graph);
    matched = match(trace, patterns, UINT64_MAX, progress);
    clocks->remaining = matched.found.graph->violations;
    clocks->corrected = true;
    return matched;
}

static void warn(char *sentence)
{
    cube_clean_text(sentence, strlen(sentence));
    complain("warning: %s", sentence);
}

static void print_warnings(const struct pearl_trace *trace, const struct ana_clock_check *clocks)
{
    const struct pearl_problems *problems = &trace->problems;
    ARRAY_EACH (sentence, &problems->damaged_files)
        warn(*sentence);
    for (int kind = 0; kind < PEARL_PROBLEM_KINDS; kind++) {
        if (!problems->of[kind].count)
            continue;
        char *sentence = pearl_problem_sentence(problems, kind);
        warn(sentence);
        free(sentence);
    }
    if (clocks->recorded.count)
        complain("warning: Clock violations: %" PRIu64 ", the worst of %.1f us. Timestamps were %s.",
                 clocks->recorded.count, 1e6 * pearl_seconds(trace->defs, (double)clocks->recorded.worst),
                 clocks->corrected ? "corrected" : "left as recorded; --time-correct corrects them");
}

static bool report(const struct ana_results *results, const struct scout_options *options, const char *output,
                   struct progress_display *progress, struct error *err)
{
    const struct pearl_trace *trace = results->trace;
    const struct communicator *world = trace->world;
    char *directory = world->rank ? NULL : ownership_make_place(output, RESULT_REPORT, err);
    struct ana_report_options wanted = {directory, options->statistics, options->critical_path, options->root_causes};
    bool ok = communicator_all_ok(world, world->rank || directory, err) && ana_write_report(results, &wanted, err);
    begin_step(progress, NULL);
    if (ok && world->rank == 0) {
        print_warnings(trace, results->clocks);
        if (paging_file_size())
            complain("memory was short, so %" PRIu64 " MB were kept on disk", paging_file_size() >> 20);
        if (results->scaling && !results->scaling->totals.is_sound && !trace->part.is_cut)
            complain("warning: %s, so the report describes only the traced stretches",
                     results->scaling->totals.trouble.message);
        /* The report of a what-if or a part is mostly a scratch copy of square's. */
        char *place = options->what_ifs.count || trace->part.is_cut || options->ranks.count
                          ? xstrdup("")
                          : xformat(": %s/%s", directory, EXPERIMENT_REPORT);
        printf("Analysed %" PRIu64 " events of %zu process%s in %.2f s%s\n", trace->event_count,
               trace->defs->processes.count, trace->defs->processes.count == 1 ? "" : "es",
               omp_get_wtime() - progress->started, place);
        free(place);
    }
    free(directory);
    return ok;
}

static bool analyse(struct ana_part *part, const struct scout_options *options, const struct ana_patterns *patterns,
                    const char *output, struct progress_display *progress, struct error *err)
{
    struct pearl_trace *trace = part->trace;
    struct ana_scaling *scaling = ana_scaling_prepare(trace);
    struct ana_clock_check clocks;
    struct matched_trace matched = match_on_right_clocks(trace, options, patterns, progress, &clocks);
    if (trace->part.is_cut)
        clocks = (struct ana_clock_check){part->recorded, clocks.remaining, part->is_corrected};

    begin_step(progress, "finding wait states");
    struct ana_waits *waits = ana_select_waits(matched.collector, matched.found.graph);
    malloc_trim(0);
    ana_count_waits(matched.collector, waits, &matched.found.traffic);
    ana_collector_free(matched.collector);
    ana_add_time(matched.values);
    ana_find_awaited_operations(matched.found.graph, waits, matched.values);
    pearl_device_array devices = pearl_list_devices(trace);
    ana_add_idle_devices(trace, &devices, matched.values);
    ana_scale_statistics(scaling, patterns, matched.values, matched.statistics);
    struct ana_ranking ranking = ana_rank_waiting_paths(trace->world, patterns, matched.statistics);
    ana_find_recording_cost(trace, matched.values);
    ana_find_mixes(trace, matched.values);

    struct ana_delay_costs delay_costs = {0};
    if (options->root_causes) {
        begin_step(progress, "tracing waits to their causes");
        delay_costs = ana_compute_delay_costs(trace, patterns, waits, matched.points, &ranking, matched.values);
    }
    ana_sync_points_free(matched.points);
    struct ana_critical_path critical_path = {0};
    if (options->critical_path) {
        begin_step(progress, "following the critical path");
        critical_path = ana_follow_critical_path(trace, waits, matched.found.window.last_finalize, matched.values);
    }
    ana_scale_values(scaling, patterns, matched.values, &ranking, &delay_costs);
    if (options->critical_path)
        ana_add_impact(trace, patterns, matched.values);

    begin_step(progress, "replaying the remedies");
    pearl_graph_add_outlets(matched.found.graph);
    struct ana_evidence evidence = {matched.found.graph,
                                    patterns,
                                    matched.values,
                                    waits,
                                    &ranking,
                                    &delay_costs,
                                    &devices,
                                    scaling ? scaling->unexplained : NULL};
    struct ana_conclusions *conclusions =
        ana_conclude(&evidence, options->what_ifs.items, options->what_ifs.count, err);
    ana_scale_conclusions(scaling, matched.values, conclusions);

    if (!trace->part.is_cut) {
        begin_step(progress, "finding the main loop");
        part->loop = ana_find_loop(trace, scaling ? &scaling->totals : NULL);
    }

    size_t finding_count = conclusions ? conclusions->findings.count : 0;
    struct ana_losses *losses = xcalloc(finding_count, sizeof *losses);
    for (size_t i = 0; i < finding_count; i++)
        losses[i] = ana_divide_gain(&conclusions->survey, &part->loop, &conclusions->findings.items[i]);
    struct ana_timeline timeline = {0};
    if (conclusions) {
        begin_step(progress, "drawing the timeline");
        timeline = ana_draw_timeline(
            &(struct ana_timeline_input){conclusions, &critical_path, &part->loop, losses, &options->ranks});
    }
    array_free(&critical_path);

    begin_step(progress, conclusions ? "writing the report" : NULL);
    if (trace->ends_early)
        pearl_ignore_truncation(&trace->problems);
    pearl_gather_problems(&trace->problems, trace->world);
    struct ana_results results = {.trace = trace,
                                  .scaling = scaling,
                                  .patterns = patterns,
                                  .values = matched.values,
                                  .statistics = matched.statistics,
                                  .ranking = &ranking,
                                  .waits = waits,
                                  .traffic = &matched.found.traffic,
                                  .window = &matched.found.window,
                                  .clocks = &clocks,
                                  .delay_costs = &delay_costs,
                                  .conclusions = conclusions,
                                  .loop = &part->loop,
                                  .losses = losses,
                                  .timeline = &timeline};
    bool ok = conclusions && report(&results, options, output, progress, err);

    ana_timeline_free(&timeline);
    for (size_t i = 0; i < finding_count; i++)
        ana_losses_free(&losses[i]);
    free(losses);
    ana_conclusions_free(conclusions);
    ana_delay_costs_free(&delay_costs);
    pearl_devices_free(&devices);
    ana_ranking_free(&ranking);
    ana_waits_free(waits);
    pearl_graph_free(matched.found.graph);
    ana_traffic_free(&matched.found.traffic);
    ana_statistics_free(matched.statistics);
    ana_values_free(matched.values);
    ana_scaling_free(scaling);
    return ok;
}

bool ana_run(const struct communicator *world, const struct scout_options *options, const struct ana_patterns *patterns,
             const char *anchor, const char *output, struct error *err)
{
    struct progress_display progress = {.verbose = options->verbose && world->rank == 0, .started = omp_get_wtime()};
    begin_step(&progress, "reading the trace");
    struct pearl_load_options loading = {.progress = show_fraction, .context = &progress};
    struct ana_part part = options->part.kind == ANA_WHOLE_TRACE
                               ? (struct ana_part){.trace = ana_load_covered(world, anchor, loading, err)}
                               : ana_load_part(world, anchor, loading, &options->part, options->correction, err);
    if (!part.trace) {
        begin_step(&progress, NULL);
        return false;
    }
    bool ok = ana_has_ranks(&options->ranks, part.trace->defs->processes.count, err) &&
              analyse(&part, options, patterns, output, &progress, err);
    begin_step(&progress, NULL);
    pearl_trace_free(part.trace);
    array_free(&part.loop.steps);
    return ok;
}
