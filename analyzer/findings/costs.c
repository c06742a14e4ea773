#include "analyzer/findings/costs.h"

#include <math.h>

/* The size at which a call's two parts are equal lies between these on any network or disk. */
#define LEAST_HALF_SIZE 1024.0
#define MOST_HALF_SIZE 262144.0
#define USUAL_HALF_SIZE 16384.0 /* their geometric mean */
#define TELLING_RATIO 16        /* of two sizes, from which their times tell the parts apart */

/* The kind of request that has the most to do, or PEARL_COMPLETED_KINDS if there is none. */
static enum pearl_completed heaviest(const struct pearl_completions *completions)
{
    enum pearl_completed found = PEARL_COMPLETED_KINDS;
    double most = 0;
    for (enum pearl_completed kind = 0; kind < PEARL_COMPLETED_KINDS; kind++) {
        double weight = (double)completions->of[kind].count * USUAL_HALF_SIZE + (double)completions->of[kind].bytes;
        found = weight > most ? kind : found;
        most = fmax(most, weight);
    }
    return found;
}

/* MPI_Wait and its like are the cost of what they complete; a test that never succeeds, of what the run does. */
static enum finding_kind cost_of_completing(const struct ana_survey *survey, uint32_t path)
{
    static const enum finding_kind kinds[] = {[PEARL_COMPLETED_MESSAGE] = FINDING_MESSAGES,
                                              [PEARL_COMPLETED_COLLECTIVE] = FINDING_COLLECTIVES,
                                              [PEARL_COMPLETED_TRANSFER] = FINDING_ONE_SIDED,
                                              [PEARL_COMPLETED_FILE_IO] = FINDING_MPI_IO,
                                              [PEARL_COMPLETED_KINDS] = FINDING_MESSAGES};
    const struct ana_path_sums *sums = &survey->sums[path];
    bool is_probe = ana_region_at(survey, path)->properties.role == OTF2_REGION_ROLE_POINT2POINT;
    bool never_succeeds = sums->polls.visits && !sums->polls.successes;
    return kinds[heaviest(never_succeeds && !is_probe ? &survey->completions : &sums->completions)];
}

static bool is_cost(const struct ana_survey *survey, uint32_t path, enum finding_kind kind)
{
    if (survey->metrics[path] == METRIC_mpi_point2point)
        return cost_of_completing(survey, path) == kind;
    for (size_t i = 0; survey->metrics[path] != METRIC_comp && i < COST_METRIC_COUNT; i++)
        if (cost_metrics[i].metric == survey->metrics[path])
            return cost_metrics[i].kind == kind;
    return false;
}

/* A loop of polls is one call that completes. */
static double calls_of(const struct ana_path_sums *sums)
{
    return (double)sums->visits * (sums->polls.visits ? (double)sums->polls.successes / (double)sums->polls.visits : 1);
}

/* Polls in vain are no waiting, so they are all in a call path's own time. */
static uint8_t weight_in_vain(const struct ana_path_sums *sums)
{
    double vain =
        (double)(sums->own + sums->waiting) * (double)sums->polls.vain_ticks / fmax(1, (double)sums->polls.ticks);
    return (uint8_t)lround(PEARL_FULL_WEIGHT * fmin(1, vain / fmax(1, (double)sums->own)));
}

/* Of each operation. A call that completes transfers without requests takes the `usual` one. */
static double size_at(const struct ana_survey *survey, uint32_t path, double usual)
{
    const struct ana_path_sums *sums = &survey->sums[path];
    enum pearl_completed kind = heaviest(&sums->completions);
    if (kind != PEARL_COMPLETED_KINDS && sums->completions.of[kind].bytes)
        return (double)sums->completions.of[kind].bytes / (double)sums->completions.of[kind].count;
    bool completes = region_completes(ana_region_at(survey, path)->properties.kind) ||
                     survey->metrics[path] == METRIC_mpi_rma_synchronization;
    return sums->bytes || !completes ? (double)sums->bytes / fmax(1, calls_of(sums)) : usual;
}

/* Hockney's model. No call takes less than its own part, and no byte less than its own, so the quickest of each tell.
 */
void ana_split_costs(const struct ana_survey *survey, enum finding_kind kind, uint8_t *per_call, uint8_t *per_byte)
{
    double call = INFINITY, byte = INFINITY, calls = 0, bytes = 0, smallest = INFINITY, largest = 0;
    for (uint32_t path = 0; path < survey->path_count; path++) {
        const struct ana_path_sums *sums = &survey->sums[path];
        if (!is_cost(survey, path, kind) || !sums->bytes || calls_of(sums) <= 0)
            continue;
        call = fmin(call, (double)sums->own / calls_of(sums));
        byte = fmin(byte, (double)sums->own / (double)sums->bytes);
        calls += calls_of(sums);
        bytes += (double)sums->bytes;
        smallest = fmin(smallest, (double)sums->bytes / calls_of(sums));
        largest = fmax(largest, (double)sums->bytes / calls_of(sums));
    }
    double half_size = largest >= TELLING_RATIO * smallest && byte > 0
                           ? fmin(fmax(call / byte, LEAST_HALF_SIZE), MOST_HALF_SIZE)
                           : USUAL_HALF_SIZE;
    for (uint32_t path = 0; path < survey->path_count; path++) {
        const struct ana_path_sums *sums = &survey->sums[path];
        if (!is_cost(survey, path, kind))
            continue;
        double size = size_at(survey, path, bytes / fmax(1, calls));
        uint8_t weight = PEARL_FULL_WEIGHT - weight_in_vain(sums);
        per_byte[path] = (uint8_t)lround(weight * size / (size + half_size));
        per_call[path] = weight - per_byte[path];
    }
}

void ana_propose_without(struct ana_plan *plan, enum remedy remedy, enum finding_kind kind, struct pearl_change *change)
{
    const struct ana_survey *survey = plan->survey;
    double *amounts = xcalloc(survey->path_count, sizeof *amounts), sum = 0;
    for (uint32_t path = 0; path < survey->path_count; path++) {
        const struct ana_path_sums *sums = &survey->sums[path];
        sum += amounts[path] = kind == FINDING_OPENMP && survey->metrics[path] == METRIC_comp
                                   ? (double)(sums->management + sums->parts[TIME_IN_OPENMP])
                                   : (double)sums->own * change->weights[path] / PEARL_FULL_WEIGHT;
    }
    change->factor = 0;
    if (sum >= (double)survey->least_ticks) {
        struct ana_proposal *proposal = ana_propose(plan, remedy, kind, change);
        proposal->family = ana_cost_family(kind);
        proposal->causes = ana_largest_causes(amounts, survey->path_count);
        proposal->is_bound = true;
    }
    free(amounts);
}

static uint8_t weight_of(const struct ana_survey *survey, uint32_t path, enum time_part part)
{
    return (uint8_t)lround(PEARL_FULL_WEIGHT * ana_share_of(survey, path, part));
}

static void propose_for_kernel(struct ana_plan *plan)
{
    const struct ana_survey *survey = plan->survey;
    struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, false);
    uint64_t kernel = 0, computing = 0;
    for (uint32_t path = 0; path < survey->path_count; path++) {
        change->weights[path] = ana_is_loading(survey, path) ? 0 : weight_of(survey, path, TIME_IN_KERNEL);
        kernel += change->weights[path] ? survey->sums[path].parts[TIME_IN_KERNEL] : 0;
        computing += survey->metrics[path] == METRIC_comp ? survey->sums[path].own : 0;
    }
    if (kernel_time_is_notable((double)kernel * 1e-9, (double)computing * 1e-9))
        ana_propose_without(plan, REMEDY_AVOID_KERNEL, FINDING_KERNEL, change);
}

/* The threads of a team take work from each other, so what the runtime takes of a parallel region, it takes of all its
 * code alike. */
static void weigh_runtime(const struct ana_survey *survey, uint8_t *weights)
{
    struct {
        double runtime, all;
    } *sums = xcalloc(survey->path_count, sizeof *sums);
    for (uint32_t path = 0; path < survey->path_count; path++)
        if (survey->metrics[path] == METRIC_comp && survey->scopes[path] != PEARL_NONE) {
            sums[survey->scopes[path]].runtime += (double)survey->sums[path].parts[TIME_IN_OPENMP];
            sums[survey->scopes[path]].all += (double)survey->sums[path].own;
        }
    for (uint32_t path = 0; path < survey->path_count; path++) {
        uint32_t scope = survey->scopes[path];
        if (survey->metrics[path] != METRIC_comp)
            weights[path] = is_cost(survey, path, FINDING_OPENMP) ? PEARL_FULL_WEIGHT : 0;
        else if (scope == PEARL_NONE)
            weights[path] = weight_of(survey, path, TIME_IN_OPENMP);
        else
            weights[path] =
                (uint8_t)lround(PEARL_FULL_WEIGHT * fmin(1, sums[scope].runtime / fmax(1, sums[scope].all)));
    }
    free(sums);
}

static void propose_coarser(struct ana_plan *plan)
{
    const struct ana_survey *survey = plan->survey;
    struct pearl_change *runtime = ana_new_change(plan, PEARL_SCALE, false);
    weigh_runtime(survey, runtime->weights);
    size_t before = plan->proposals.count;
    ana_propose_without(plan, REMEDY_COARSER_PARALLELISM, FINDING_OPENMP, runtime);
    if (plan->proposals.count == before)
        return;
    /* Forks and joins lie on the parallel region's own call path. */
    struct pearl_change *management = ana_new_change(plan, PEARL_SCALE, true);
    ARRAY_EACH (process, &survey->trace->processes)
        ARRAY_EACH (member, &process->members) {
            const struct pearl_timeline *timeline = &pearl_location(survey->trace, member->location)->timeline;
            if (member->enter == PEARL_NONE || member->leave == PEARL_NONE)
                continue;
            ana_adjust(plan, management, member->location, member->enter,
                       -(double)(pearl_time(timeline, member->enter) - pearl_time(timeline, member->fork)));
            if (member->forked)
                ana_adjust(plan, management, member->location, member->join,
                           -(double)(pearl_time(timeline, member->join) - pearl_time(timeline, member->leave)));
        }
    ana_sort_adjustments(plan, management);
    array_push(&plan->proposals.items[before]->scenario.changes, management);
}

static void propose_polling_less(struct ana_plan *plan, enum finding_kind kind)
{
    const struct ana_survey *survey = plan->survey;
    struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, false);
    for (uint32_t path = 0; path < survey->path_count; path++)
        change->weights[path] = is_cost(survey, path, kind) ? weight_in_vain(&survey->sums[path]) : 0;
    ana_propose_without(plan, REMEDY_POLL_LESS, kind, change);
}

void ana_propose_for_costs(struct ana_plan *plan)
{
    for (enum finding_kind kind = FINDING_MESSAGES; kind <= FINDING_IO; kind++) {
        struct pearl_change *per_call = ana_new_change(plan, PEARL_SCALE, false);
        struct pearl_change *per_byte = ana_new_change(plan, PEARL_SCALE, false);
        ana_split_costs(plan->survey, kind, per_call->weights, per_byte->weights);
        ana_propose_without(plan, REMEDY_COMBINE_CALLS, kind, per_call);
        ana_propose_without(plan, REMEDY_MOVE_LESS_DATA, kind, per_byte);
        propose_polling_less(plan, kind);
    }
    propose_coarser(plan);
    propose_for_kernel(plan);
}
