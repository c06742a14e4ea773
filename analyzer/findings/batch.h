/* batch.h - scenarios that are replayed in one pass. A zeroed batch is empty. */
#ifndef ANALYZER_FINDINGS_BATCH_H
#define ANALYZER_FINDINGS_BATCH_H
#include "analyzer/findings/survey.h"
#include "pearl/replay/replay.h"

struct ana_batch {
    ARRAY(struct pearl_scenario) scenarios;
    double *run_times;
};

/* Adds the base with the changes of another scenario, which may be NULL. */
void ana_batch_add(struct ana_batch *batch, const struct pearl_scenario *base, const struct pearl_scenario *more);

/* Collective. The run times stay the batch's. */
const double *ana_batch_replay(struct ana_batch *batch, const struct ana_survey *survey);

void ana_batch_free(struct ana_batch *batch);
#endif
