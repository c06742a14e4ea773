#include "analyzer/findings/batch.h"

void ana_batch_add(struct ana_batch *batch, const struct pearl_scenario *base, const struct pearl_scenario *more)
{
    struct pearl_scenario sum = {.is_unmeasured = base->is_unmeasured};
    array_append(&sum.changes, base->changes.items, base->changes.count);
    if (more)
        array_append(&sum.changes, more->changes.items, more->changes.count);
    array_push(&batch->scenarios, sum);
}

const double *ana_batch_replay(struct ana_batch *batch, const struct ana_survey *survey)
{
    batch->run_times = xrealloc(batch->run_times, batch->scenarios.count + 1, sizeof *batch->run_times);
    pearl_replay(survey->evidence->graph, batch->scenarios.items, batch->scenarios.count, batch->run_times);
    return batch->run_times;
}

void ana_batch_free(struct ana_batch *batch)
{
    ARRAY_EACH (scenario, &batch->scenarios)
        array_free(&scenario->changes);
    array_free(&batch->scenarios);
    free(batch->run_times);
}
