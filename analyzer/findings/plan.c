#include "analyzer/findings/plan.h"

#include "common/sort.h"

#define LEAST_SHARE 0.001
#define TIE_SHARE 0.9

enum { MOST_CAUSES = 1000 };

struct ana_proposal *ana_propose(struct ana_plan *plan, enum remedy remedy, enum finding_kind kind,
                                 const struct pearl_change *change)
{
    struct ana_proposal *proposal = xmalloc(sizeof *proposal);
    *proposal = (struct ana_proposal){.remedy = remedy, .kind = kind, .path = PEARL_NONE, .gain_alone = -1};
    array_push(&proposal->scenario.changes, change);
    array_push(&plan->proposals, proposal);
    return proposal;
}

struct pearl_change *ana_new_change(struct ana_plan *plan, enum pearl_change_kind kind, bool is_local)
{
    struct pearl_change *change = xmalloc(sizeof *change);
    *change = (struct pearl_change){
        .kind = kind,
        .weights = xcalloc(plan->survey->path_count, sizeof *change->weights),
        .factor = 1,
        .locations = is_local ? xcalloc(plan->survey->trace->locations.count + 1, sizeof *change->locations) : NULL};
    array_push(&plan->changes, change);
    return change;
}

struct pearl_change *ana_drop_everywhere(struct ana_plan *plan, enum pearl_change_kind kind, uint32_t need_kinds)
{
    struct pearl_change *change = ana_new_change(plan, kind, false);
    memset(change->weights, PEARL_FULL_WEIGHT, plan->survey->path_count);
    change->need_kinds = need_kinds;
    return change;
}

void *ana_allocate(struct ana_plan *plan, size_t count, size_t size)
{
    void *block = xcalloc(count, size);
    array_push(&plan->blocks, block);
    return block;
}

static uint64_t event_key(const void *adjustment, const void *unused)
{
    (void)unused;
    return ((const struct pearl_adjustment *)adjustment)->event;
}

void ana_sort_adjustments(const struct ana_plan *plan, struct pearl_change *change)
{
    for (size_t i = 0; i < plan->survey->trace->locations.count; i++)
        stable_sort_array(&change->locations[i].adjustments, event_key, NULL);
}

static int by_share(const void *left, const void *right)
{
    const struct ana_cause *a = left, *b = right;
    return a->share != b->share ? (a->share < b->share) - (a->share > b->share)
                                : (a->path > b->path) - (a->path < b->path);
}

ana_cause_array ana_largest_causes(const double *amounts, size_t count)
{
    double sum = 0, largest = 0;
    for (size_t i = 0; i < count; i++) {
        sum += amounts[i];
        largest = amounts[i] > largest ? amounts[i] : largest;
    }
    ana_cause_array causes = {0};
    for (uint32_t i = 0; i < count; i++)
        if (amounts[i] > LEAST_SHARE * largest)
            array_push(&causes, (struct ana_cause){i, amounts[i] / sum});
    /* Those that tie for the lead get equal shares, so that every run of the program names the same one first. */
    double tied = 0, ties = 0;
    ARRAY_EACH (cause, &causes)
        if (amounts[cause->path] >= TIE_SHARE * largest) {
            tied += cause->share;
            ties++;
        }
    ARRAY_EACH (cause, &causes)
        cause->share = amounts[cause->path] >= TIE_SHARE * largest ? tied / ties : cause->share;
    array_sort(&causes, by_share);
    causes.count = min_u64(causes.count, MOST_CAUSES);
    return causes;
}

void ana_plan_free(struct ana_plan *plan)
{
    ARRAY_EACH (proposal, &plan->proposals) {
        array_free(&(*proposal)->scenario.changes);
        array_free(&(*proposal)->causes);
        free(*proposal);
    }
    ARRAY_EACH (change, &plan->changes) {
        pearl_change_free(plan->survey->trace, *change);
        free(*change);
    }
    ARRAY_EACH (block, &plan->blocks)
        free(*block);
    array_free(&plan->proposals);
    array_free(&plan->changes);
    array_free(&plan->blocks);
}
