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
    float *caused;                 /* by call path: the share of its waiting that the finding causes */
};

/* Collective. All ranks get the same. Without a loop only `caused` is set. */
struct ana_losses ana_divide_gain(const struct ana_survey *survey, const struct ana_loop *loop,
                                  const struct ana_finding *finding);
void ana_losses_free(struct ana_losses *losses);
#endif
