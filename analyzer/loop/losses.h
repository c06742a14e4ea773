/* losses.h - divides a finding's gain among the steps. The replay gives only the sum, so it is divided as the waiting
 * is that the finding causes. Where that waiting has other causes too, or there is none, it is divided as the time of
 * the causes is. Of either, an imbalance gets only what differs among the ranks. */
#ifndef ANALYZER_LOOP_LOSSES_H
#define ANALYZER_LOOP_LOSSES_H
#include "analyzer/findings/merging.h"
#include "analyzer/loop/loop.h"

/* In ticks of gain. */
struct ana_losses {
    double *steps; /* for each that was traced, of which a few may be negative; NULL if the trace does not tell */
    double set_up, final, between; /* the last is of the steps that a pause cuts */
    bool moves;                    /* the others wait now for one rank, now for another */
};

/* Collective. Sets each call path's weight to the share of its waiting that the finding causes, and returns whether
 * that waiting stands for the finding. */
bool ana_weigh_waiting(const struct ana_survey *survey, const struct ana_finding *finding, float *weights);

/* Collective. All ranks get the same. The caller frees the steps. */
struct ana_losses ana_divide_gain(const struct ana_survey *survey, const struct ana_loop *loop,
                                  const struct ana_finding *finding);
#endif
