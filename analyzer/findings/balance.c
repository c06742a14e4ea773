/* Proposes to even out work among the ranks.
 *
 * One decomposition overloads the same ranks in many functions, so call paths are grouped by how their work correlates
 * over the ranks. Imbalances that hide each other gain only together, and balancing one alone can make a run slower.
 * So the groups are tried alone and together, as proposals of one family, of which one finding at most comes. */
#include "analyzer/findings/spreads.h"
#include "analyzer/findings/steps.h"

#define SAME_SHAPE 0.7   /* the correlation from which two call paths overload the same ranks */
#define LIKE_DEGREE 0.2  /* of the leader's unevenness; a call path below it is even, but for jitter */
#define LEAST_SHARE 0.01 /* of the largest excess */
#define ALONE_SHARE 0.98

enum { MOST_SHAPES = 3 };

static double unevenness(const struct ana_survey *survey, const struct ana_spreads *spreads, uint32_t path)
{
    return (double)ana_excess_of(survey, spreads, path) / (double)max_u64(1, spreads->most[path]);
}

/* Gives the change the call paths of a class that are still open and, with `by_shape`, like the most uneven of them.
 * Returns their excess. */
static uint64_t take_group(const struct ana_plan *plan, const struct ana_spreads *spreads, uint8_t *open,
                           enum ana_work_class class, bool by_shape, struct pearl_change *change)
{
    const struct ana_survey *survey = plan->survey;
    uint32_t leader = PEARL_NONE;
    for (uint32_t path = 0; path < survey->path_count; path++)
        if (open[path] == class &&
            (leader == PEARL_NONE || ana_excess_of(survey, spreads, path) > ana_excess_of(survey, spreads, leader)))
            leader = path;
    double *likeness = by_shape && leader != PEARL_NONE ? ana_correlate(survey, spreads, leader) : NULL;
    uint64_t excess = 0;
    for (uint32_t path = 0; path < survey->path_count; path++)
        if (open[path] == class &&
            (!likeness || (likeness[path] >= SAME_SHAPE &&
                           unevenness(survey, spreads, path) >= LIKE_DEGREE * unevenness(survey, spreads, leader)))) {
            open[path] = ANA_NOT_MOVABLE;
            change->weights[path] = PEARL_FULL_WEIGHT;
            excess += ana_excess_of(survey, spreads, path);
        }
    for (uint32_t path = 0; path < survey->path_count; path++)
        change->weights[path] = change->weights[spreads->units[path]];
    free(likeness);
    return excess;
}

/* An imbalance among ranks that lies mostly in kernels is one among their devices. */
static void set_causes(const struct ana_survey *survey, struct ana_proposal *proposal, const double *amounts)
{
    proposal->causes = ana_largest_causes(amounts, survey->path_count);
    double in_kernels = 0;
    ARRAY_EACH (cause, &proposal->causes)
        in_kernels += survey->metrics[cause->path] == METRIC_gpu_kernel ? cause->share : 0;
    if (proposal->kind == FINDING_RANKS && in_kernels > 0.5)
        proposal->kind = FINDING_DEVICE_KERNELS;
}

static void describe(const struct ana_survey *survey, const struct ana_spreads *spreads, struct ana_proposal *proposal)
{
    double *amounts = xcalloc(survey->path_count, sizeof *amounts), all = 0, alone = 0;
    struct unit_sums {
        uint64_t own, critical;
    } *sums = xcalloc(survey->path_count, sizeof *sums);
    for (uint32_t path = 0; path < survey->path_count; path++) {
        sums[spreads->units[path]].own += survey->sums[path].own;
        sums[spreads->units[path]].critical += survey->sums[path].critical;
    }
    uint32_t largest = 0;
    ARRAY_EACH (change, &proposal->scenario.changes)
        for (uint32_t path = 0; path < survey->path_count; path++) {
            if (!(*change)->weights[path] || spreads->units[path] != path)
                continue;
            /* Of two that are alike in excess, the one that holds up the run comes first. */
            amounts[path] = (double)(ana_excess_of(survey, spreads, path) +
                                     excess_u64(sums[path].critical, spreads->sum[path] / survey->ranks));
            all += amounts[path];
            alone += (double)spreads->most[path] > ALONE_SHARE * (double)spreads->sum[path] ? amounts[path] : 0;
            largest = amounts[path] > amounts[largest] ? path : largest;
        }
    /* A unit comes before the call paths that it holds, which share its amount by their time. */
    for (size_t path = survey->path_count; path--;) {
        uint32_t unit = spreads->units[path];
        amounts[path] = sums[unit].own ? amounts[unit] * ((double)survey->sums[path].own / (double)sums[unit].own) : 0;
        if (unit != path && amounts[path] > 0)
            proposal->path = largest;
    }
    free(sums);
    proposal->units = spreads->units;
    set_causes(survey, proposal, amounts);
    if (proposal->kind == FINDING_RANKS && proposal->scenario.changes.count == 1 && alone > all / 2)
        proposal->kind = FINDING_ONE_RANK;
    free(amounts);
}

static struct pearl_change *propose_each_step(struct ana_plan *plan, const struct ana_spreads *spreads)
{
    const struct ana_survey *survey = plan->survey;
    struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, true);
    double *amounts = xcalloc(survey->path_count, sizeof *amounts), delay = 0, uneven = 0;
    for (uint32_t path = 0; path < survey->path_count; path++)
        if (ana_work_class_of(plan, path) == ANA_COMPUTATION) {
            change->weights[path] = PEARL_FULL_WEIGHT;
            delay += amounts[path] = (double)survey->sums[path].delay;
            double excess = (double)(ana_excess_of(survey, spreads, path) * survey->ranks);
            uneven += excess;
            if (survey->evidence->unexplained && excess > amounts[path]) /* unexplained waiting has no delay costs */
                amounts[path] = excess;
        }
    for (uint32_t path = 0; delay == 0 && path < survey->path_count; path++)
        amounts[path] = change->weights[path] ? (double)survey->sums[path].own : 0;
    struct ana_proposal *proposal = ana_propose(
        plan, REMEDY_BALANCE_EACH_STEP, delay > 0 && uneven > delay / 2 ? FINDING_RANKS : FINDING_OUT_OF_STEP, change);
    proposal->family = ANA_REBALANCING;
    set_causes(survey, proposal, amounts);
    free(amounts);
    return change;
}

void ana_propose_balance(struct ana_plan *plan)
{
    const struct ana_survey *survey = plan->survey;
    if (survey->ranks < 2)
        return;
    struct ana_spreads spreads = ana_measure_spreads(plan);
    uint64_t largest = 0;
    uint8_t *open = xcalloc(survey->path_count, sizeof *open);
    for (uint32_t path = 0; path < survey->path_count; path++)
        largest = ana_work_class_of(plan, path) ? max_u64(largest, ana_excess_of(survey, &spreads, path)) : largest;
    for (uint32_t path = 0; path < survey->path_count; path++)
        if ((double)ana_excess_of(survey, &spreads, path) > LEAST_SHARE * (double)largest)
            open[path] = ana_work_class_of(plan, path);

    struct ana_work_group groups[MOST_SHAPES + 3];
    size_t count = 0;
    for (size_t shape = 0; shape < MOST_SHAPES; shape++) {
        struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, true);
        if (take_group(plan, &spreads, open, ANA_COMPUTATION, shape + 1 < MOST_SHAPES, change) >= survey->least_ticks)
            groups[count++] = (struct ana_work_group){change, false};
    }
    for (unsigned set = 1; set < 1U << count; set++) {
        struct ana_proposal *proposal =
            ana_propose(plan, REMEDY_BALANCE, FINDING_RANKS, groups[__builtin_ctz(set)].change);
        for (unsigned rest = set & (set - 1); rest; rest &= rest - 1)
            array_push(&proposal->scenario.changes, groups[__builtin_ctz(rest)].change);
        proposal->family = ANA_REBALANCING;
        describe(survey, &spreads, proposal);
    }
    for (enum ana_work_class class = ANA_FILE_IO; class <= ANA_OUTSIDE_MPI; class ++) {
        struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, true);
        if (take_group(plan, &spreads, open, class, false, change) < survey->least_ticks)
            continue;
        groups[count++] = (struct ana_work_group){change, false};
        describe(survey, &spreads,
                 ana_propose(plan, REMEDY_BALANCE, class == ANA_FILE_IO ? FINDING_IO_RANKS : FINDING_OUTSIDE, change));
    }
    if (survey->most_waiting >= survey->least_ticks)
        groups[count++] = (struct ana_work_group){propose_each_step(plan, &spreads), true};
    if (count)
        ana_even_out(plan, groups, count, NULL);
    free(open);
    ana_free_spreads(survey, &spreads);
}
