/* merging.h - makes findings of the proposals that gain enough. Two of them remove the same waiting if, replayed
 * together, they gain little more than the better one. */
#ifndef ANALYZER_FINDINGS_MERGING_H
#define ANALYZER_FINDINGS_MERGING_H
#include "analyzer/findings/batch.h"
#include "analyzer/findings/plan.h"

/* Gains closer than this differ from run to run, so they must not decide. */
#define ANA_CLEARLY_MORE 1.15

enum { ANA_MOST_REMEDIES = 3 };

struct ana_finding {
    struct ana_proposal *remedies[ANA_MOST_REMEDIES];
    size_t count;
    const struct ana_proposal *diagnosis; /* the remedy whose kind and causes are the finding's */
    index_array turns;                    /* ranks that wait for each other in this order; or empty */
    bool recurs;                          /* in step after step */
    bool is_jitter;
};
typedef ARRAY(struct ana_finding) ana_finding_array;

/* In ticks. */
struct ana_yardstick {
    const struct pearl_scenario *base;
    double unchanged, judged;
    double least_gain;
    index_array early_sets; /* of proposals, with a bit for each, that are already replayed */
    const double *early_times;
};

/* Which sets of proposals matter is known only once each has been replayed alone. But where there are few, all of them
 * are added to that batch, and spare a second pass. */
index_array ana_add_early_sets(const struct ana_plan *plan, const struct pearl_scenario *base, struct ana_batch *batch);

/* Collective. The proposals must have their gains. Gives the findings, the largest gain first, and what their first
 * remedies gain together. */
ana_finding_array ana_merge_proposals(struct ana_plan *plan, const struct ana_yardstick *yardstick, double *together);

/* Collective. Gives a proposal that has no causes those of its waiting. */
void ana_find_causes(const struct ana_survey *survey, struct ana_proposal *proposal);
#endif
