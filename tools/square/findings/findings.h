/* findings.h - joins the candidates that one fix would cure, adds the waiting that they cause, and ranks them by gain.
 * Candidates of one kind join if they overload the same ranks, which their correlation over the ranks tells. */
#ifndef SQUARE_FINDINGS_FINDINGS_H
#define SQUARE_FINDINGS_FINDINGS_H
#include "tools/square/findings/candidates.h"

struct symptom {
    enum metric_id metric;
    const char *words;
    uint32_t path;
    double seconds;     /* the part of this wait that the finding causes */
    const json_t *wait; /* its entry in analysis.json, or NULL */
};

/* The thread that would be critical next: its other work is nearly as long, and so holds a gain down. */
struct next_critical {
    uint32_t location;
    double gain_without; /* 0 if there is no such thread */
};

struct finding {
    enum finding_kind kind;
    candidate_array causes;         /* the largest gain first */
    ARRAY(struct symptom) symptoms; /* the longest first */
    double gain;
    struct next_critical next_critical;
    double *work;   /* by location, on all its call paths */
    uint32_t scope; /* the parallel region, for an imbalance among threads */
    bool noise;     /* other work on the machine may account for it */
};
typedef ARRAY(struct finding) finding_array;

/* The largest gain first, but noise last. */
finding_array findings_find(struct report *report);
void findings_free(finding_array *findings);

/* The longest time that a rank was runnable but had no core. */
double seconds_without_core(const struct report *report);

/* The finding as the listing, the page and scripts see it: a new object (describe.c). */
json_t *finding_describe(struct report *report, const struct finding *finding);
#endif
