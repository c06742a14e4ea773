#include "tools/square/scaling/reasons.h"
#include "tools/square/lines.h"

#include <math.h>

#define NEARLY 0.9

struct reason {
    const char *kind, *text, *advice;
    enum line_choice lines; /* LINES_OWN for none: the loss is not in its own work */
};

/* The step between two levels at which most of the loss arises. */
static enum level main_level(const struct series *series, const struct evidence *evidence)
{
    enum level found = LEVEL_MEAN;
    double below = 0, most = -INFINITY;
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        double loss = evidence->large[level] - series_largest(series)->ideal * evidence->small[level];
        if (loss - below > most) {
            most = loss - below;
            found = level;
        }
        below = loss;
    }
    return found;
}

static struct reason of_more_work(const struct series *series, const struct evidence *evidence)
{
    const char *unit = series_unit(series);
    double each = ratio(evidence->large[LEVEL_MEAN], evidence->small[LEVEL_MEAN]);
    const char *advice = "See whether there is more to do, as in halos, or the cores compete for memory.";
    if (each == 0)
        return (struct reason){"more_work", "Work that the smallest run does not have.", NULL, LINES_WITH_CALLEES};
    if (series->is_weak)
        return (struct reason){"more_work", say("Each %s takes %.2f times as long for it.", unit, each), advice,
                               LINES_WITH_CALLEES};
    if (each * NEARLY > 1)
        return (struct reason){"more_work",
                               say("Not divided, and each %s takes %.2f times as long for it.", unit, each), advice,
                               LINES_WITH_CALLEES};
    if (each >= NEARLY)
        return (struct reason){
            "replicated", say("Not divided: each %s takes as long for it as in the smallest run.", unit),
            say("Divide this work among the %ss, unless it is bound by memory or I/O.", unit), LINES_WITH_CALLEES};
    return (struct reason){
        "more_work",
        say("Summed over the %ss, it takes %.2f times as long.", unit, each * series_largest(series)->factor), advice,
        LINES_WITH_CALLEES};
}

static struct reason of_work(const struct series *series, const struct evidence *evidence)
{
    const struct size *largest = series_largest(series);
    const double *large = evidence->large;
    const char *unit = series_unit(series);
    enum level level = main_level(series, evidence);
    if (level == LEVEL_MEAN)
        return of_more_work(series, evidence);
    if (level != LEVEL_COST && large[LEVEL_LONGEST] >= NEARLY * large[LEVEL_MEAN] * largest->threads)
        return (struct reason){"serial", say("Serial: one %s does it while the others wait.", unit),
                               say("Divide this work among the %ss, or overlap it with theirs.", unit),
                               LINES_WITH_CALLEES};
    if (level == LEVEL_SHARED)
        return (struct reason){"serial", "Serial in each rank: only its master thread does it.",
                               "Run it on all threads, or use more ranks and fewer threads.", LINES_WITH_CALLEES};
    if (level == LEVEL_LONGEST)
        return (struct reason){"imbalance",
                               say("Uneven: the busiest %s takes %s for it, and the mean %s.", unit,
                                   say_seconds(large[LEVEL_LONGEST]), say_seconds(large[LEVEL_SHARED])),
                               say("Spread this work evenly over the %ss.", unit),
                               largest->ranks > 1 ? LINES_UNEVEN_RANKS : LINES_UNEVEN_THREADS};
    return (struct reason){"serialisation", say("The %ss take turns in it, or another is the slowest each time.", unit),
                           "square on the largest run says who waits for whom.", LINES_WITH_CALLEES};
}

static struct reason of_call(const struct evidence *evidence, bool is_mpi)
{
    return (struct reason){
        .kind = is_mpi ? "communication" : "runtime",
        .text = say("%s takes %s, against %s in the smallest run.", is_mpi ? "Communication: it" : "The runtime",
                    say_seconds(evidence->large[LEVEL_COST]), say_seconds(evidence->small[LEVEL_COST])),
        .advice = evidence->is_estimated ? "This may be waiting for other code; traces of these runs tell." : NULL};
}

static struct reason reason_for(const struct series *series, const struct evidence *evidence, double loss)
{
    enum region_kind kind = report_region(evidence->run->report, evidence->path)->properties.kind;
    if (loss < 0)
        return (struct reason){.kind = "superlinear",
                               .text = evidence->large[LEVEL_COST] > 0 ? "Scales better than ideally."
                                                                       : "The largest run does not have it."};
    if (evidence->has_unmatched)
        return (struct reason){.kind = "unmatched", .text = "With its callees, which differ between the runs."};
    if (evidence->of_callees > loss / 2)
        return (struct reason){.kind = "callees", .text = "Many small losses in what it calls."};
    if (kind == REGION_OVERHEAD || kind == REGION_PAUSE)
        return (struct reason){.kind = "measurement",
                               .text = kind == REGION_PAUSE ? "Nothing was recorded in this time."
                                                            : "The measurement's own time."};
    return evidence->is_call ? of_call(evidence, region_communicates(kind)) : of_work(series, evidence);
}

/* The call in which the others wait longest for this call path, or NULL. */
static json_t *symptom_of(const struct evidence *evidence)
{
    size_t i, k;
    const json_t *wait, *cause, *found = NULL;
    double longest = 0;
    json_array_foreach (json_object_get(evidence->run->digest, "waits"), i, wait)
        json_array_foreach (json_object_get(wait, "causes"), k, cause)
            if (report_path_of(evidence->run->report, cause) == evidence->path &&
                number_at(cause, "seconds") > longest &&
                metric_named(text_at(wait, "metric")) != METRIC_omp_idle_threads) {
                longest = number_at(cause, "seconds");
                found = wait;
            }
    if (!found || longest < evidence->large[LEVEL_COST] - evidence->large[LEVEL_SHARED])
        return NULL;
    return report_describe_path(evidence->run->report, report_path_of(evidence->run->report, found));
}

void reasons_add(const struct series *series, const struct evidence *evidence, json_t *entry)
{
    struct report *report = evidence->run->report;
    struct reason reason = reason_for(series, evidence, number_at(entry, "seconds"));
    json_object_update_new(entry,
                           json_pack("{ss ss ss*}", "kind", reason.kind, "text", reason.text, "advice", reason.advice));
    if (reason.lines == LINES_OWN)
        return;
    lines_add(report, report_region(report, evidence->path), reason.lines, entry);
    if (main_level(series, evidence) != LEVEL_MEAN)
        json_object_update_new(entry, json_pack("{so*}", "symptom", symptom_of(evidence)));
}
