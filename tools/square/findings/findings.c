#include "tools/square/findings/findings.h"

#include <math.h>

#define LEAST_SHARE_OF_RANKED_TIME 0.02
#define LEAST_SHARE_OF_RUN 0.01
#define LEADING_SHARE 0.05 /* of the ranked time */

double least_gain(const struct report *report)
{
    return fmax(fmax(LEAST_SHARE_OF_RANKED_TIME * report->ranked_seconds, LEAST_SHARE_OF_RUN * report->seconds), 1e-6);
}

double leading_gain(const struct report *report)
{
    return fmax(LEADING_SHARE * report->ranked_seconds, least_gain(report));
}

double seconds_without_core(const struct report *report)
{
    double longest = 0;
    size_t i;
    const json_t *process;
    json_array_foreach (json_object_get(report->run, "processes"), i, process)
        longest = fmax(longest, number_at(process, "runqueue_seconds"));
    const json_t *part = report->coverage.part; /* gets its share, as it is not known when the core was lost */
    return part ? longest * ratio(report->seconds, number_at(part, "trace_seconds")) : longest;
}

/* A rank that loses its core is late at random, and slow to answer messages. Neither is the program's fault. */
bool may_come_of_lost_cores(const struct report *report, const struct finding *finding)
{
    return seconds_without_core(report) > gain_of(finding) / 2 &&
           (finding->kind == FINDING_OUT_OF_STEP || finding->kind == FINDING_OPENMP ||
            (finding->kind >= FINDING_MESSAGES && finding->kind <= FINDING_MPI_SETUP));
}

static bool looks_like_noise(const struct report *report, const struct finding *finding)
{
    if (flag_at(finding->stored, "recurs"))
        return false;
    if (finding->kind == FINDING_OUTSIDE)
        return seconds_without_core(report) > gain_of(finding);
    return flag_at(finding->stored, "is_jitter") || may_come_of_lost_cores(report, finding);
}

/* Waiting for a rank that is missing or hangs looks like the cost of MPI. So among ranks, only measured waits are
 * evidence there. */
static bool rests_on_gap(const struct report *report, const struct finding *finding)
{
    const struct finding_kind_row *kind = &finding_kinds[finding->kind];
    if (report->coverage.has_no_basis || (kind->is_cost && finding->kind != FINDING_IO &&
                                          finding->kind != FINDING_KERNEL && !report_ended_normally(report)))
        return true;
    return coverage_lacks_ranks(&report->coverage) && !kind->is_within_rank &&
           !(kind->is_among_ranks && finding->symptoms.count);
}

static void free_finding(struct finding *finding)
{
    array_free(&finding->causes);
    array_free(&finding->symptoms);
    array_free(&finding->remedies);
}

static int by_rank(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return a->noise != b->noise ? a->noise - b->noise : (gain_of(a) < gain_of(b)) - (gain_of(a) > gain_of(b));
}

/* Whether the stretches have caught a little of the loss that is estimated. */
static bool is_glimpse_of(const struct finding *replayed, const struct finding *estimated)
{
    return replayed->causes.count == 1 && estimated->causes.count &&
           replayed->causes.items->path == estimated->causes.items->path &&
           replayed->remedies.items->remedy == estimated->remedies.items->remedy &&
           gain_of(replayed) < gain_of(estimated);
}

static void add_unexplained(struct report *report, finding_array *findings)
{
    finding_array more = findings_estimate(report, true);
    size_t kept = 0;
    ARRAY_EACH (replayed, findings) {
        struct finding *whole = NULL;
        ARRAY_EACH (estimated, &more)
            whole = is_glimpse_of(replayed, estimated) ? estimated : whole;
        if (whole) {
            whole->causes.items->gain += gain_of(replayed);
            whole->remedies.items->gain += gain_of(replayed);
            free_finding(replayed);
        } else {
            findings->items[kept++] = *replayed;
        }
    }
    findings->count = kept;
    array_append(findings, more.items, more.count);
    array_free(&more);
}

finding_array findings_find(struct report *report)
{
    finding_array all = replay_of(report) ? findings_read(report) : findings_estimate(report, false), kept = {0};
    if (coverage_is_scaled(&report->coverage))
        add_unexplained(report, &all);
    findings_add_symptoms(report, &all);
    ARRAY_EACH (finding, &all) {
        finding->noise = looks_like_noise(report, finding);
        if (rests_on_gap(report, finding))
            free_finding(finding);
        else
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
