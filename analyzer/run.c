#include "analyzer/run.h"

#include "analyzer/coverage.h"
#include "analyzer/report/report.h"
#include "common/experiment.h"
#include "common/ownership.h"
#include "cube_writer/text.h"

#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define TOLERATED_VIOLATION_SECONDS 50e-6

struct progress {
    bool verbose, visible;
    int percent;
    const char *step;
    double started, step_started;
};

static void show_fraction(double fraction, void *context)
{
    struct progress *progress = context;
    int percent = fraction < 1 ? (int)(100 * fraction) : 100;
    if (progress->visible && percent > progress->percent)
        fprintf(stderr, "\r\033[Kscout: %s, %d %%", progress->step, progress->percent = percent);
}

/* NULL ends the last step. */
static void begin_step(struct progress *progress, const char *step)
{
    if (progress->visible)
        fputs("\r\033[K", stderr);
    struct rusage usage;
    if (progress->verbose && progress->step && getrusage(RUSAGE_SELF, &usage) == 0)
        complain("%-32s %8.3f s %6ld MB at most", progress->step, omp_get_wtime() - progress->step_started,
                 usage.ru_maxrss >> 10);
    progress->step = step;
    progress->step_started = omp_get_wtime();
    if (step && progress->visible)
        fprintf(stderr, "scout: %s", step);
}

static struct analysis *match(struct pearl_trace *trace, const struct ana_patterns *patterns, struct progress *progress)
{
    struct analysis *analysis = ana_create(trace, patterns);
    begin_step(progress, "matching messages");
    ana_find_in_messages(analysis);
    begin_step(progress, "matching collective operations");
    ana_find_in_collectives(analysis);
    analysis->remaining = analysis->violations;
    return analysis;
}

/* Clocks are nearly always right, so the first matching is a real one, and is thrown away if they are not. */
static struct analysis *match_on_right_clocks(struct pearl_trace *trace, const struct scout_options *options,
                                              const struct ana_patterns *patterns, struct progress *progress)
{
    struct analysis *analysis = match(trace, patterns, progress);
    struct pearl_violations found = analysis->violations;
    bool needed = pearl_seconds(trace->defs, (double)found.worst) > TOLERATED_VIOLATION_SECONDS;
    if (options->correction == PEARL_CORRECT_NEVER || (options->correction == PEARL_CORRECT_IF_NEEDED && !needed))
        return analysis;
    ana_free(analysis);
    begin_step(progress, "correcting timestamps");
    pearl_correct_clocks(trace);
    analysis = match(trace, patterns, progress);
    analysis->violations = found;
    analysis->corrected = true;
    return analysis;
}

static void warn(char *sentence)
{
    cube_clean_text(sentence, strlen(sentence));
    complain("warning: %s", sentence);
}

static void print_warnings(const struct analysis *analysis)
{
    const struct pearl_problems *problems = &analysis->trace->problems;
    ARRAY_EACH (sentence, &problems->damaged_files)
        warn(*sentence);
    for (int kind = 0; kind < PEARL_PROBLEM_KINDS; kind++) {
        if (!problems->of[kind].count)
            continue;
        char *sentence = pearl_problem_sentence(problems, kind);
        warn(sentence);
        free(sentence);
    }
    if (analysis->violations.count)
        complain("warning: Clock violations: %" PRIu64 ", the worst of %.1f us. Timestamps were %s.",
                 analysis->violations.count,
                 1e6 * pearl_seconds(analysis->trace->defs, (double)analysis->violations.worst),
                 analysis->corrected ? "corrected" : "left as recorded; --time-correct corrects them");
}

bool ana_run(const struct communicator *world, const struct scout_options *options, const struct ana_patterns *patterns,
             const char *anchor, const char *output, struct error *err)
{
    struct progress progress = {.verbose = options->verbose && world->rank == 0,
                                .visible = world->rank == 0 && (options->progress || isatty(STDERR_FILENO)),
                                .started = omp_get_wtime()};
    begin_step(&progress, "reading the trace");
    struct pearl_trace *trace = ana_load_covered(
        world, anchor, (struct pearl_load_options){.progress = show_fraction, .context = &progress}, err);
    if (!trace) {
        begin_step(&progress, NULL);
        return false;
    }
    struct analysis *analysis = match_on_right_clocks(trace, options, patterns, &progress);
    begin_step(&progress, "finding wait states");
    ana_find_in_active_target(analysis);
    ana_find_in_passive_target(analysis);
    ana_find_in_threads(analysis);
    ana_settle_waits(analysis);
    ana_rank_victims(analysis);
    ana_add_profile(analysis);
    if (options->root_causes) {
        begin_step(&progress, "tracing waits to their causes");
        ana_add_delay_costs(analysis);
    }
    if (options->critical_path) {
        begin_step(&progress, "following the critical path");
        ana_follow_critical_path(analysis);
        ana_add_impact(analysis);
    }
    begin_step(&progress, "writing the report");
    if (trace->ends_early)
        pearl_ignore_truncation(&trace->problems);
    pearl_gather_problems(&trace->problems, world);
    char *place = world->rank ? NULL : ownership_make_place(output, RESULT_REPORT, err);
    struct ana_report_options wanted = {place, options->statistics, options->critical_path, options->root_causes};
    bool ok = communicator_all_ok(world, world->rank || place, err) && ana_write_report(analysis, &wanted, err);
    begin_step(&progress, NULL);
    if (ok && world->rank == 0) {
        print_warnings(analysis);
        printf("Analysed %" PRIu64 " events of %zu process%s in %.2f s: %s/%s\n", trace->event_count,
               trace->defs->processes.count, trace->defs->processes.count == 1 ? "" : "es",
               omp_get_wtime() - progress.started, place, EXPERIMENT_REPORT);
    }
    free(place);
    ana_free(analysis);
    pearl_trace_free(trace);
    return ok;
}
