/* findings.h - a report's findings, with the waiting that they cause. scout has concluded them by replay; only a report
 * without those gets an estimate. */
#ifndef SQUARE_FINDINGS_FINDINGS_H
#define SQUARE_FINDINGS_FINDINGS_H
#include "cube_writer/findings.h"
#include "tools/square/findings/wait_sites.h"

struct cause {
    uint32_t path;
    enum metric_id metric; /* the one that holds its time */
    double gain;           /* its share of the finding's */
    uint32_t within;       /* itself, or a caller below which the samples are too few to tell functions apart */
};
typedef ARRAY(struct cause) cause_array;

struct symptom {
    enum metric_id metric;
    const char *words;
    uint32_t path;
    double seconds;     /* the part of this wait that the finding causes */
    const json_t *wait; /* its entry in analysis.json, or NULL */
};

struct offered_remedy {
    enum remedy remedy;
    enum finding_kind kind; /* of the loss as it sees it */
    uint32_t path;          /* the place to change, or CUBE_NONE */
    double gain;
    bool is_bound;
    const json_t *stored; /* its entry in analysis.json, or NULL */
};

struct finding {
    enum finding_kind kind;
    cause_array causes;                    /* the largest gain first */
    ARRAY(struct symptom) symptoms;        /* the longest first */
    ARRAY(struct offered_remedy) remedies; /* at least one; the first gives the finding its gain */
    const json_t *stored;                  /* its entry in analysis.json, or NULL */
    bool noise;                            /* other work on the machine may account for it */
    bool is_of_unexplained; /* it is estimated from the time that a long run's stretches do not explain */
};
typedef ARRAY(struct finding) finding_array;

static inline double gain_of(const struct finding *finding)
{
    return finding->remedies.items[0].gain;
}

/* A master gives the ranks their work. It has none itself, and is meant to wait for them. */
static inline bool is_handed_out(const struct finding *finding)
{
    return finding->kind == FINDING_RANKS && json_object_get(finding->remedies.items[0].stored, "pieces");
}

/* The same among the workers of one rank's pool. */
static inline bool is_pooled(const struct finding *finding)
{
    return flag_at(json_object_get(finding->remedies.items[0].stored, "pieces"), "pooled");
}

/* The metric of those that a finding's causes leave without work, or METRIC_none. */
static inline enum metric_id idling_of(const struct finding *finding)
{
    return finding->kind == FINDING_SERIAL    ? METRIC_omp_idle_threads
           : finding->kind == FINDING_STARVED ? METRIC_gpu_idle
                                              : METRIC_none;
}

/* Among the selected call paths. The largest gain first, but noise last. */
finding_array findings_find(struct report *report);
void findings_free(finding_array *findings);

/* What scout has concluded, or NULL. */
static inline const json_t *replay_of(const struct report *report)
{
    return json_object_get(report->analysis, "replay");
}

/* The two sources of findings (stored.c, estimate.c). They have no symptoms yet. */
finding_array findings_read(struct report *report);
finding_array findings_estimate(struct report *report, bool of_unexplained);

/* False if the entry of analysis.json is no remedy that this release knows. */
bool remedy_read(const struct report *report, const json_t *stored, struct offered_remedy *remedy);
cause_array causes_read(const struct report *report, const json_t *stored);

void findings_add_symptoms(struct report *report, finding_array *findings); /* symptoms.c */

/* A gain below this is not worth a reader's attention. */
double least_gain(const struct report *report);
/* One below this is too small to lead the listing. */
double leading_gain(const struct report *report);
/* The longest time that a rank was runnable but had no core. */
double seconds_without_core(const struct report *report);
bool may_come_of_lost_cores(const struct report *report, const struct finding *finding);

/* The finding as the listing, the page and scripts see it: a new object (describe.c). */
json_t *finding_describe(struct report *report, const struct finding *finding);
#endif
