/* Proposes to take Python's threads out from under its global interpreter lock (GIL).
 *
 * Waits for that lock have no need in the graph: any thread that wakes now and then would tie the others to the wall
 * clock. So the replay takes their time away. */
#include "analyzer/findings/plan.h"

enum { WORK_PER_WAIT = 10 };

static bool is_gil(const struct ana_survey *survey, uint32_t path)
{
    return ana_region_at(survey, path)->properties.kind == REGION_PTHREAD_GIL;
}

static uint64_t all_waiting(const struct ana_survey *survey)
{
    uint64_t waiting = 0;
    for (uint32_t path = 0; path < survey->path_count; path++)
        waiting += is_gil(survey, path) ? survey->sums[path].waiting : 0;
    return waiting;
}

bool ana_is_serialised_by_gil(const struct ana_survey *survey, uint64_t work)
{
    return WORK_PER_WAIT * all_waiting(survey) > work;
}

void ana_propose_for_gil(struct ana_plan *plan)
{
    const struct ana_survey *survey = plan->survey;
    if (all_waiting(survey) < survey->least_ticks)
        return;
    struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, false);
    change->factor = 0;
    struct ana_proposal *proposal = ana_propose(plan, REMEDY_LOCK_LESS, FINDING_LOCK, change);
    double *amounts = xcalloc(survey->path_count, sizeof *amounts);
    for (uint32_t path = 0; path < survey->path_count; path++) {
        uint32_t caller = survey->trace->tree.paths.items[path].parent;
        if (!is_gil(survey, path) || caller == PEARL_NO_PATH)
            continue;
        change->weights[path] = PEARL_FULL_WEIGHT;
        amounts[caller] = (double)min_u64(survey->sums[path].waiting, survey->sums[caller].own);
        if (proposal->path == PEARL_NONE || survey->sums[path].waiting > survey->sums[proposal->path].waiting)
            proposal->path = path;
    }
    proposal->causes = ana_largest_causes(amounts, survey->path_count);
    proposal->waits_at = change->weights;
    proposal->is_bound = true; /* processes must pass their data on */
    free(amounts);
}
