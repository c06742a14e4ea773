#include "tools/square/scaling/doubts.h"
#include "tools/square/findings/findings.h"

#include <math.h>

#define NOTABLE_SHARE 0.05 /* of a run */
#define NEARLY 0.9

static void add(json_t *doubts, bool is_grave, const char *kind, const char *text)
{
    json_array_append_new(doubts, json_pack("{ss ss sb}", "kind", kind, "text", text, "grave", is_grave));
}

static double without_core(const struct size *size)
{
    double seconds = 0;
    for (size_t i = 0; i < size->count; i++)
        seconds += fmin(seconds_without_core(size->runs[i].report), size->runs[i].report->ranked_seconds);
    return seconds / size->count;
}

/* Ranks that spin while they wait take cores from each other, but that cannot prolong a sleep. */
double doubts_starved_seconds(const struct size *size)
{
    const struct run *run = size->typical;
    double *blocked = report_row(run->report, METRIC_comp_blocked, CUBE_NONE);
    double seconds = fmin(without_core(size), run->report->ranked_seconds - blocked[run->workers.busiest]);
    free(blocked);
    return seconds > (1 - NEARLY) * size->seconds ? seconds : 0;
}

static void add_cores(json_t *doubts, const struct series *series)
{
    const char *sizes = "";
    double most = 0;
    bool is_grave = false;
    ARRAY_EACH (size, &series->sizes)
        if (without_core(size) > NOTABLE_SHARE * size->seconds) {
            sizes = say("%s%s%s", sizes, *sizes ? ", " : "", size->words);
            most = fmax(most, without_core(size) / size->seconds);
            is_grave |= doubts_starved_seconds(size) > 0;
        }
    if (*sizes)
        add(doubts, is_grave, "lost_core",
            say("A rank had no core for up to %s of the run on %s.%s", say_percent(most), sizes,
                is_grave ? " That distorts the speed-up; give each thread a core." : ""));
}

static bool have_different_commands(const struct run *one, const struct run *other)
{
    const json_t *first = json_object_get(one->report->run, "command"),
                 *second = json_object_get(other->report->run, "command");
    return first && second && !json_equal(first, second);
}

static const char *say_commands(const struct run *one, const struct run *other)
{
    return say("%s ran '%s', and %s '%s'", one->name, say_within(text_at(one->digest, "command"), 60), other->name,
               say_within(text_at(other->digest, "command"), 60));
}

static void add_problem(json_t *doubts, const struct series *series)
{
    const struct size *smallest = series_smallest(series), *largest = series_largest(series);
    bool has_said = series->is_weak;
    ARRAY_EACH (size, &series->sizes) {
        for (size_t i = 1; i < size->count; i++)
            if (have_different_commands(size->runs, size->runs + i)) {
                add(doubts, true, "commands",
                    say("Pooled as repeats, though %s.", say_commands(size->runs, size->runs + i)));
                break;
            }
        if (!has_said && have_different_commands(smallest->runs, size->runs)) {
            add(doubts, true, "commands",
                say("The problem is taken to be the same, though %s. If it grows, use --weak.",
                    say_commands(smallest->runs, size->runs)));
            has_said = true;
        }
    }
    double each = ratio(report_total(largest->typical->report, METRIC_comp) / largest->factor,
                        report_total(smallest->typical->report, METRIC_comp));
    if (!has_said && each > NEARLY && doubts_starved_seconds(largest) == 0)
        add(doubts, true, "problem",
            say("No %s computes less than in the smallest run. If the problem grows, use --weak.",
                series_unit(series)));
    if (series->is_weak && each < NEARLY && largest->seconds < NEARLY * smallest->seconds)
        add(doubts, true, "problem",
            say("Each %s computes less than in the smallest run. If the problem is the same, leave out --weak.",
                series_unit(series)));
    double shared = fmin(series_shared_work(series, smallest->typical, largest->typical),
                         series_shared_work(series, largest->typical, smallest->typical));
    if (shared < 0.5)
        add(doubts, true, "functions",
            say("%s and %s compute mostly in different functions: they were recorded differently, or do different "
                "things.",
                smallest->typical->name, largest->typical->name));
}

static void add_once(json_t *doubts, bool is_grave, const char *kind, const struct run *run, const char *text)
{
    size_t i;
    const json_t *doubt;
    json_array_foreach (doubts, i, doubt)
        if (!strcmp(text_at(doubt, "kind"), kind))
            return;
    add(doubts, is_grave, kind, say("%s: %s", run->name, text));
}

/* Of the run's own caveats, those that bear on its times or names. */
static void add_of_run(json_t *doubts, const struct run *run)
{
    static const char *const kinds[] = {"warning", "unexplained", "late_start", "page_faults", "unnamed"};
    const struct report *report = run->report;
    size_t i;
    const json_t *caveat;
    json_array_foreach (json_object_get(run->digest, "caveats"), i, caveat) {
        const char *kind = text_at(caveat, "kind");
        bool matters = !strcmp(kind, "overhead") && (!report->run || number_at(report->run, "overhead_seconds") >
                                                                         NOTABLE_SHARE * report->ranked_seconds);
        for (size_t k = 0; k < LENGTH(kinds); k++)
            matters |= !strcmp(kind, kinds[k]);
        if (matters)
            add_once(doubts, false, kind, run, text_at(caveat, "text"));
    }
    if (report->coverage.scaling)
        add_once(doubts, false, "stretches", run, text_at(json_object_get(run->digest, "coverage"), "text"));
    if (report->ranked_seconds < NOTABLE_SHARE * report->seconds)
        add_once(doubts, true, "short", run,
                 "Nearly all of this run is the start and end of MPI; measure a longer one.");
    if (run->workers.count != report->threads)
        add_once(doubts, false, "threads", run,
                 say("Only %u of its %u threads share the work, and count.", run->workers.count, report->threads));
}

json_t *doubts_find(const struct series *series, const json_t *digest)
{
    json_t *doubts = json_array();
    ARRAY_EACH (reason, &series->left_out)
        add(doubts, true, "left_out", say("Left out: %s.", *reason));
    add_problem(doubts, series);
    add_cores(doubts, series);
    if (!strcmp(text_at(digest, "attribution"), "estimate"))
        add(doubts, false, "estimate",
            "Not every run has a critical path, so the limits are estimated: waiting counts for uneven work as far as "
            "that explains it, and else for the call that waits.");
    const struct size *once = series_largest(series)->count == 1 ? series_largest(series) : series_smallest(series);
    if (once->count == 1)
        add(doubts, false, "no_repeats",
            say("With one run on %s, a small loss may be noise; add repeats.", once->words));
    for (size_t i = series->runs.count; i-- > 0;)
        add_of_run(doubts, &series->runs.items[i]);
    return doubts;
}
