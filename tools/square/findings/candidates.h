/* candidates.h - the call paths that cost wall-clock time, each with the kind of finding and what a fix would gain.
 *
 * The gain of evening out a call path is its critical-path imbalance: its time on the critical path less its mean over
 * those who could share the work. A profile has no critical path; there the slowest location stands in. */
#ifndef SQUARE_FINDINGS_CANDIDATES_H
#define SQUARE_FINDINGS_CANDIDATES_H
#include "tools/square/findings/kinds.h"
#include "tools/square/findings/wait_sites.h"

struct candidate {
    uint32_t path;
    enum finding_kind kind;
    enum metric_id metric; /* the one that holds its time */
    double gain;
    bool threaded, in_parallel; /* threads could share it; those of an OpenMP team */
};
typedef ARRAY(struct candidate) candidate_array;

/* Among the selected call paths, the largest gain first. */
candidate_array candidates_find(struct report *report, const wait_site_array *sites);

/* A gain below this is not worth a reader's attention. */
double least_gain(const struct report *report);
/* One below this is too small to lead the listing. */
double leading_gain(const struct report *report);
#endif
