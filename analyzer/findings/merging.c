#include "analyzer/findings/merging.h"

#include "analyzer/findings/evidence.h"

#include <math.h>

#define ONE_LINE_SHARE (2.0 / 3) /* of the best gain, from which a change of one line goes first */
#define OFFERED_SHARE (1.0 / 3)  /* of the best gain, below which an alternative is left out */
#define EACH_STEP_FACTOR 1.5     /* balancing each step is much more trouble than balancing once */
#define JITTER_SHARE 0.1         /* even work varies by about this much from step to step */

enum { MOST_CANDIDATES = 11 }; /* their pairs fit into one pass */
enum { FEW_CANDIDATES = 5 };   /* so do all their sets */
enum { MOST_EARLY_SETS = 26 }; /* so many more scenarios cost less than a pass of their own */

typedef ARRAY(struct ana_proposal *) proposal_list;

static bool is_static_balance(const struct ana_proposal *proposal)
{
    return proposal->family == ANA_REBALANCING && proposal->remedy == REMEDY_BALANCE;
}

/* Of the sets of call paths that were balanced, the smallest that gains about as much as any. */
static struct ana_proposal *choose_set(const struct ana_plan *plan)
{
    double best = 0;
    struct ana_proposal *chosen = NULL;
    ARRAY_EACH (each, &plan->proposals)
        best = is_static_balance(*each) ? fmax(best, (*each)->gain) : best;
    ARRAY_EACH (each, &plan->proposals) {
        size_t size = (*each)->scenario.changes.count;
        if (is_static_balance(*each) && ANA_CLEARLY_MORE * (*each)->gain >= best &&
            (!chosen || size < chosen->scenario.changes.count ||
             (size == chosen->scenario.changes.count && (*each)->gain > chosen->gain)))
            chosen = *each;
    }
    ARRAY_EACH (each, &plan->proposals)
        if (chosen && chosen->scenario.changes.count > 1 && chosen->causes.count && is_static_balance(*each) &&
            (*each)->scenario.changes.count == 1 &&
            (*each)->scenario.changes.items[0]->weights[chosen->path == PEARL_NONE ? chosen->causes.items->path
                                                                                   : chosen->path])
            chosen->gain_alone = fmax(0, (*each)->gain);
    return chosen;
}

static proposal_list choose_candidates(const struct ana_plan *plan, double least_gain)
{
    const struct ana_proposal *set = choose_set(plan);
    proposal_list candidates = {0};
    ARRAY_EACH (each, &plan->proposals) {
        if ((*each)->gain < least_gain || (is_static_balance(*each) && *each != set) ||
            ((*each)->remedy == REMEDY_BALANCE_EACH_STEP && set && (*each)->gain < EACH_STEP_FACTOR * set->gain))
            continue;
        array_push(&candidates, *each);
        for (struct ana_proposal **at = array_last(&candidates); at > candidates.items && at[-1]->gain < (*each)->gain;
             at--) {
            at[0] = at[-1];
            at[-1] = *each;
        }
    }
    candidates.count = min_u64(candidates.count, MOST_CANDIDATES);
    return candidates;
}

static bool are_kin(const struct ana_proposal *a, const struct ana_proposal *b)
{
    return a->family != ANA_ALONE && a->family == b->family;
}

/* A set of candidates has a bit for each. */
static bool has_kin(const proposal_list *candidates, unsigned set)
{
    for (size_t i = 0; i < candidates->count; i++)
        for (size_t k = i + 1; k < candidates->count; k++)
            if (set >> i & set >> k & 1 && are_kin(candidates->items[i], candidates->items[k]))
                return true;
    return false;
}

static bool is_worth_replay(const proposal_list *candidates, unsigned set)
{
    int size = __builtin_popcount(set);
    return !has_kin(candidates, set) && (size == 2 || (size > 2 && candidates->count <= FEW_CANDIDATES));
}

static void add_set(struct ana_batch *batch, const struct pearl_scenario *base, const proposal_list *proposals,
                    unsigned set)
{
    struct pearl_scenario all = {0};
    for (size_t i = 0; i < proposals->count; i++)
        if (set >> i & 1)
            array_append(&all.changes, proposals->items[i]->scenario.changes.items,
                         proposals->items[i]->scenario.changes.count);
    ana_batch_add(batch, base, &all);
    array_free(&all.changes);
}

index_array ana_add_early_sets(const struct ana_plan *plan, const struct pearl_scenario *base, struct ana_batch *batch)
{
    const proposal_list all = {plan->proposals.items, plan->proposals.count, 0};
    index_array sets = {0};
    for (unsigned set = 0; all.count <= MOST_CANDIDATES && set < 1U << all.count; set++)
        if (__builtin_popcount(set) > 1 && !has_kin(&all, set))
            array_push(&sets, set);
    if (sets.count > MOST_EARLY_SETS)
        array_free(&sets);
    ARRAY_EACH (set, &sets)
        add_set(batch, base, &all, *set);
    return sets;
}

/* Its run time, or NULL. */
static const double *find_early(const struct ana_plan *plan, const struct ana_yardstick *yardstick,
                                const proposal_list *candidates, unsigned set)
{
    unsigned of_plan = 0;
    for (size_t i = 0; yardstick->early_sets.count && i < candidates->count; i++)
        for (size_t k = 0; k < plan->proposals.count; k++)
            of_plan |= (set >> i & (plan->proposals.items[k] == candidates->items[i])) << k;
    ARRAY_EACH (early, &yardstick->early_sets)
        if (*early == of_plan)
            return &yardstick->early_times[early - yardstick->early_sets.items];
    return NULL;
}

/* Sets the gains of the sets that are wanted. */
static void replay_sets(const struct ana_plan *plan, const struct ana_yardstick *yardstick,
                        const proposal_list *candidates, const index_array *wanted, double *gains)
{
    struct ana_batch batch = {0};
    ARRAY_EACH (set, wanted)
        if (!find_early(plan, yardstick, candidates, *set))
            add_set(&batch, yardstick->base, candidates, *set);
    const double *next = ana_batch_replay(&batch, plan->survey);
    ARRAY_EACH (set, wanted) {
        const double *early = find_early(plan, yardstick, candidates, *set);
        gains[*set] = yardstick->unchanged - *(early ? early : next++);
    }
    ana_batch_free(&batch);
}

static bool is_one_line(const struct ana_proposal *proposal)
{
    return remedies[proposal->remedy].is_one_line && !proposal->is_last_resort;
}

/* The lower, the earlier it is offered. A bound says less than a gain, and so yields to a lasting cure. */
static int standing_of(const struct ana_proposal *proposal, double best, double best_to_match)
{
    if (proposal->is_last_resort)
        return 4;
    if (is_one_line(proposal) && proposal->gain >= ONE_LINE_SHARE * best_to_match)
        return 0;
    if (ANA_CLEARLY_MORE * proposal->gain >= best && !proposal->is_bound)
        return 1;
    if (ANA_CLEARLY_MORE * proposal->gain >= best)
        return 2;
    return 3;
}

/* `alternatives` has the largest gain first. No remedy is chosen if there are only last resorts. */
static struct ana_finding choose_remedies(const proposal_list *alternatives)
{
    double best = 0, best_to_match = 0, best_firm = 0;
    ARRAY_EACH (each, alternatives) {
        if ((*each)->is_last_resort)
            continue;
        best = fmax(best, (*each)->gain);
        best_to_match = is_one_line(*each) && (*each)->is_bound ? best_to_match : fmax(best_to_match, (*each)->gain);
        best_firm =
            (*each)->is_bound || (*each)->kind == FINDING_OUT_OF_STEP ? best_firm : fmax(best_firm, (*each)->gain);
    }
    double leading = alternatives->items[0]->is_bound && best_firm >= OFFERED_SHARE * best ? best_firm : best;
    struct ana_finding finding = {0};
    for (unsigned offered = 0; best > 0 && finding.count < ANA_MOST_REMEDIES;) {
        struct ana_proposal *next = NULL;
        int least = 0;
        ARRAY_EACH (each, alternatives) {
            int standing = standing_of(*each, leading, best_to_match) * REMEDY_COUNT + (int)(*each)->remedy;
            if (!(offered >> (*each)->remedy & 1) && (*each)->gain >= OFFERED_SHARE * best &&
                (!next || standing < least)) {
                next = *each;
                least = standing;
            }
        }
        if (!next)
            break;
        offered |= 1U << next->remedy;
        finding.remedies[finding.count++] = next;
    }
    return finding;
}

void ana_find_causes(const struct ana_survey *survey, struct ana_proposal *proposal)
{
    if (!proposal->causes.count && proposal->waits_at)
        proposal->causes = ana_causes_of_waiting(survey, proposal->waits_at);
}

static void diagnose(const struct ana_survey *survey, const struct ana_yardstick *yardstick,
                     const struct ana_recurrence *recurrence, struct ana_finding *finding)
{
    for (size_t i = 0; i < finding->count; i++)
        ana_find_causes(survey, finding->remedies[i]);
    const struct ana_proposal *first = finding->diagnosis = finding->remedies[0];
    /* A barrier only shows a loss. */
    if (first->remedy == REMEDY_REMOVE_BARRIER && finding->count > 1 && !finding->remedies[1]->is_last_resort)
        finding->diagnosis = finding->remedies[1];
    bool is_cost = finding_kinds[first->kind].is_cost;
    uint8_t *calls = is_cost ? xcalloc(survey->path_count, sizeof *calls) : NULL;
    for (size_t i = 0; calls && i < first->causes.count; i++)
        calls[first->causes.items[i].path] = true;
    finding->recurs = ana_recurs(survey, recurrence, is_cost ? calls : first->waits_at, !is_cost);
    free(calls);
    finding->is_jitter = finding->diagnosis->kind == FINDING_OUT_OF_STEP && !finding->recurs &&
                         first->gain < JITTER_SHARE * yardstick->judged;
    if (first->remedy == REMEDY_WAIT_LATER)
        finding->turns = ana_find_turns(survey, first->waits_at);
}

static int by_gain(const void *left, const void *right)
{
    const struct ana_proposal *a = ((const struct ana_finding *)left)->remedies[0];
    const struct ana_proposal *b = ((const struct ana_finding *)right)->remedies[0];
    return a->gain != b->gain ? (a->gain < b->gain) - (a->gain > b->gain) : (int)a->remedy - (int)b->remedy;
}

/* A candidate joins the first finding with a member that it overlaps. Last resorts join, but bind nobody. */
static void group(const proposal_list *candidates, const double *gains, size_t *leaders)
{
    struct ana_proposal *const *all = candidates->items;
    for (size_t i = 0; i < candidates->count; i++)
        leaders[i] = i;
    for (int last = 0; last <= 1; last++)
        for (size_t i = 0; i < candidates->count; i++)
            for (size_t k = 0; all[i]->is_last_resort == last && k < (last ? candidates->count : i) && leaders[i] == i;
                 k++) {
                double smaller = fmin(all[i]->gain, all[k]->gain), larger = fmax(all[i]->gain, all[k]->gain);
                if (!all[k]->is_last_resort &&
                    (are_kin(all[i], all[k]) || (leaders[k] == k && gains[1U << i | 1U << k] < larger + smaller / 2)))
                    leaders[i] = leaders[k];
            }
}

ana_finding_array ana_merge_proposals(struct ana_plan *plan, const struct ana_yardstick *yardstick, double *together)
{
    proposal_list candidates = choose_candidates(plan, yardstick->least_gain), alternatives = {0};
    double gains[1 << MOST_CANDIDATES] = {0}; /* by set */
    size_t leaders[MOST_CANDIDATES];
    index_array sets = {0};
    for (unsigned set = 0; set < 1U << candidates.count; set++)
        if (is_worth_replay(&candidates, set))
            array_push(&sets, set);
    replay_sets(plan, yardstick, &candidates, &sets, gains);
    array_free(&sets);
    group(&candidates, gains, leaders);
    ana_finding_array findings = {0};
    bool has_jitter = false;
    struct ana_recurrence *recurrence = candidates.count ? ana_measure_recurrence(plan->survey) : NULL;
    for (size_t leader = 0; leader < candidates.count; leader++) {
        alternatives.count = 0;
        for (size_t i = 0; i < candidates.count; i++)
            if (leaders[i] == leader)
                array_push(&alternatives, candidates.items[i]);
        struct ana_finding finding = alternatives.count ? choose_remedies(&alternatives) : (struct ana_finding){0};
        if (!finding.count)
            continue;
        diagnose(plan->survey, yardstick, recurrence, &finding);
        if (finding.is_jitter && has_jitter)
            array_free(&finding.turns);
        else
            array_push(&findings, finding);
        has_jitter |= finding.is_jitter;
    }
    free(recurrence);
    array_sort(&findings, by_gain);
    uint32_t firsts = 0;
    for (size_t i = 0; i < candidates.count; i++) {
        gains[1U << i] = candidates.items[i]->gain;
        ARRAY_EACH (finding, &findings)
            firsts |= (uint32_t)(finding->remedies[0] == candidates.items[i]) << i;
    }
    if (findings.count > 1 && !is_worth_replay(&candidates, firsts))
        replay_sets(plan, yardstick, &candidates, &(index_array){&firsts, 1, 1}, gains);
    *together = gains[firsts];
    array_free(&alternatives);
    array_free(&candidates);
    return findings;
}
