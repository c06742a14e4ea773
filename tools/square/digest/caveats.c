/* What limits trust in a report, the gravest first. */
#include "tools/square/digest/digest.h"
#include "tools/square/findings/unexplained.h"

#include <math.h>

#define NOTABLE_SHARE 0.05 /* of the run */
#define NOTABLE_OVERHEAD 0.02
#define MINOR_FAULT_SECONDS 1e-6 /* a low guess at what the kernel takes for each */
#define MAJOR_FAULT_SECONDS 2e-4
#define LATE_SHARE 0.2   /* of the run */
#define LATE_SECONDS 0.5 /* launchers spread their ranks by less */
#define LISTED_FUNCTIONS 2

static void add(json_t *caveats, const char *kind, const char *text)
{
    json_array_append_new(caveats, json_pack("{ss ss}", "kind", kind, "text", text));
}

/* The facts of run.json are those of the whole run. */
static double whole_seconds(const struct report *report)
{
    return report->coverage.part ? number_at(report->coverage.part, "trace_seconds") : report->seconds;
}

static double lost_to_others(const json_t *process)
{
    return number_at(process, "runqueue_seconds");
}

static double lost_to_faults(const json_t *process)
{
    return MINOR_FAULT_SECONDS * number_at(process, "minor_faults") +
           MAJOR_FAULT_SECONDS * number_at(process, "major_faults");
}

/* The process that lost most, if that is notable; *ranks names all that lost notably. */
static const json_t *worst_process(const struct report *report, double (*lost)(const json_t *), const char **ranks)
{
    rank_set losers = {0};
    const json_t *process, *worst = NULL;
    size_t i;
    json_array_foreach (json_object_get(report->run, "processes"), i, process) {
        if (lost(process) <= NOTABLE_SHARE * whole_seconds(report))
            continue;
        rank_set_add(&losers, (int)json_integer_value(json_object_get(process, "rank")));
        worst = !worst || lost(process) > lost(worst) ? process : worst;
    }
    json_t *ranges = cube_json_ranks(&losers);
    *ranks = say_capitalised(say_ranges("rank", ranges));
    json_decref(ranges);
    return worst;
}

static void add_machine(json_t *caveats, const struct report *report)
{
    const char *ranks;
    const json_t *worst = worst_process(report, lost_to_others, &ranks);
    double lost =
        fmin(lost_to_others(worst), whole_seconds(report)); /* the kernel's count starts before the trace does */
    if (worst)
        add(caveats, "lost_core",
            say("%s had no core for up to %s (%s): the machine was busy, so waits are inflated.", ranks,
                say_seconds(lost), say_percent(ratio(lost, whole_seconds(report)))));
    worst = worst_process(report, lost_to_faults, &ranks);
    if (worst && (!report_has(report, METRIC_comp_kernel) ||
                  MAJOR_FAULT_SECONDS * number_at(worst, "major_faults") > NOTABLE_SHARE * whole_seconds(report)))
        add(caveats, "page_faults",
            say("%s had up to %s page faults (%s from disk); their time shows as computation.", ranks,
                say_count(number_at(worst, "minor_faults") + number_at(worst, "major_faults")),
                say_count(number_at(worst, "major_faults"))));
}

static void add_clocks(json_t *caveats, const json_t *clocks)
{
    if (number_at(clocks, "violations") <= 0)
        return;
    const char *text = say("%s of causality, by up to %s", say_counted(number_at(clocks, "violations"), "violation"),
                           say_seconds(number_at(clocks, "worst_seconds")));
    if (!flag_at(clocks, "corrected"))
        add(caveats, "clocks", say("Clocks were left as they are: %s.", text));
    else
        add(caveats, "clocks",
            say("Clocks were corrected: %s%s.", text,
                number_at(clocks, "remaining") > 0 ? say("; %s remain", say_count(number_at(clocks, "remaining")))
                                                   : ""));
}

static void add_throttled(json_t *caveats, const json_t *throttled, bool is_sampled)
{
    size_t count = json_array_size(throttled);
    const char *list = "";
    for (size_t i = 0; i < count && i < LISTED_FUNCTIONS; i++) {
        const json_t *function = json_array_get(throttled, i);
        list = say("%s%s%s from %s", list, i ? ", " : "", say_name(text_at(function, "name"), 36),
                   say_seconds(number_at(function, "from_seconds")));
    }
    if (count)
        add(caveats, "throttled",
            say("Throttled, and since %s: %s%s.", is_sampled ? "only sampled" : "counted in the caller", list,
                count > LISTED_FUNCTIONS ? say(", and %zu more", count - LISTED_FUNCTIONS) : ""));
}

static void add_steps_down(json_t *caveats, const json_t *steps)
{
    static const struct {
        const char *key, *words;
    } known[] = {{"folded_calls", "short MPI calls and lock epochs were folded and only some queries timed"},
                 {"untimed_polls", "only some of a loop's polls were timed"}};
    const char *list = NULL;
    for (size_t i = 0; i < LENGTH(known); i++)
        if (json_object_get(steps, known[i].key))
            list = say("%s%s from %s", list ? say("%s, and ", list) : "", known[i].words,
                       say_seconds(number_at(steps, known[i].key)));
    if (list)
        add(caveats, "stepped_down", say("To cost less, %s. All are counted.", list));
}

const char *say_late_start(const struct report *report)
{
    if (report->late_seconds < fmax(LATE_SECONDS, LATE_SHARE * report->seconds))
        return NULL;
    return say("rank %d reaches MPI_Init %s late", report->cube->processes[report->late_process].rank,
               say_seconds(report->late_seconds));
}

json_t *digest_caveats(struct report *report)
{
    json_t *caveats = json_array();
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(report->run, "warnings"), i, entry)
        add(caveats, "warning", text_of(entry));
    json_array_foreach (json_object_get(report->analysis, "problems"), i, entry)
        add(caveats, text_at(entry, "kind"), text_at(entry, "text"));
    double helpers = number_at(json_object_get(report->analysis, "efficiency"), "helper_threads");
    if (helpers > 0)
        add(caveats, "helper_threads",
            say("The efficiency leaves out %s of libraries that hardly ran.", say_counted(helpers, "thread")));
    if (say_unexplained(report))
        add(caveats, "unexplained", say("%s.", say_capitalised(say_unexplained(report))));
    if (say_late_start(report))
        add(caveats, "late_start",
            say("%s: it was started late, or did work before it loaded MPI.", say_capitalised(say_late_start(report))));
    add_machine(caveats, report);
    const char *unnamed = say_how_to_name(report);
    if (unnamed)
        add(caveats, "unnamed", unnamed);
    add_clocks(caveats, json_object_get(report->analysis, "clocks"));

    double overhead = number_at(report->run, "overhead_seconds");
    if (!report->run) {
        double *row = report_row(report, METRIC_overhead, CUBE_NONE);
        overhead = largest_of(row, report->cube->location_count);
        free(row);
    }
    double share = ratio(overhead, report->run ? whole_seconds(report) : report->seconds);
    if (overhead > 0 && (report->run || share > NOTABLE_OVERHEAD))
        add(caveats, "overhead",
            say("Measuring took about %s (%s of the run)%s.", say_seconds(overhead), say_percent(share),
                share <= NOTABLE_SHARE ? ""
                : report->run && json_object_get(report->analysis, "replay")
                    ? "; times include that, gains do not"
                    : ", so short calls look longer than they are"));
    add_steps_down(caveats, json_object_get(report->run, "stepped_down"));
    add_throttled(caveats, json_object_get(report->run, "throttled"),
                  json_array_size(json_object_get(report->run, "libraries")));
    if (flag_at(report->run, "sampled"))
        add(caveats, "sampled", "Computation was sampled, so the times of small functions are estimates.");
    if (!report->waits.count && !report->analysis && report->threads > 1)
        add(caveats, "profile",
            "A profile shows no wait states, so gains are rough; a trace tells who waits for whom.");
    else if (!json_object_get(report->analysis, "replay") && report->threads > 1)
        add(caveats, "no_replay", "This report has no replayed gains, so they are rough; square -F replays the trace.");
    return caveats;
}
