#include "analyzer/findings/findings.h"

#include "analyzer/findings/evidence.h"

#include <math.h>

#define LEAST_SHARE 0.02      /* of the judged time, that a finding must gain */
#define LEADING_SHARE 0.05    /* of a changed run, from which a remedy is its bottleneck */
#define LEAST_HOT_SHARE 0.005 /* of all computation */

enum { HOTTEST_COUNT = 10 };

static const struct pearl_change *without(struct ana_plan *plan, enum metric_id metric)
{
    struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, false);
    change->factor = 0;
    for (uint32_t path = 0; path < plan->survey->path_count; path++)
        change->weights[path] = plan->survey->metrics[path] == metric ? PEARL_FULL_WEIGHT : 0;
    return change;
}

static const struct pearl_change *starting_at_once(struct ana_plan *plan)
{
    const struct pearl_trace *trace = plan->survey->trace;
    struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, true);
    ARRAY_EACH (process, &trace->processes) {
        const struct pearl_timeline *timeline = &pearl_location(trace, process->first_location)->timeline;
        if (timeline->events.count)
            ana_adjust_scaled(plan, change, process->first_location, 0, -(double)pearl_time(timeline, 0));
    }
    return change;
}

/* A function's own time, with that of the system's libraries below it, which only it can call less. */
static struct pearl_change *halve(struct ana_plan *plan, uint32_t region)
{
    const struct ana_survey *survey = plan->survey;
    struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, false);
    change->factor = 0.5F;
    for (uint32_t i = 0; i < survey->path_count; i++) {
        const struct pearl_path *path = &survey->trace->tree.paths.items[i];
        if (path->region == region)
            change->weights[i] = PEARL_FULL_WEIGHT;
        else if (path->parent != PEARL_NO_PATH && survey->metrics[i] == METRIC_comp &&
                 ana_region_at(survey, i)->properties.origin == ORIGIN_SYSTEM_LIBRARY)
            change->weights[i] = change->weights[path->parent];
    }
    return change;
}

/* Lists the functions with the most time of their own, and gives the change that doubles each one's speed. */
static void propose_speed_ups(struct ana_conclusions *conclusions, struct pearl_scenario *changes)
{
    const struct ana_survey *survey = &conclusions->survey;
    const struct pearl_path *paths = survey->trace->tree.paths.items;
    size_t count = survey->trace->defs->regions.count;
    double *ticks = xcalloc(count, sizeof *ticks);
    for (uint32_t path = 0; path < survey->path_count; path++)
        if (ana_is_computation(survey, path) && ana_region_at(survey, path)->properties.kind != REGION_PAUSE)
            ticks[paths[path].region] += (double)excess_u64(survey->sums[path].own, survey->sums[path].management);
    ana_cause_array regions = ana_largest_causes(ticks, count);
    for (size_t i = 0; i < min_u64(regions.count, HOTTEST_COUNT) && regions.items[i].share > LEAST_HOT_SHARE; i++) {
        uint32_t region = regions.items[i].path, longest = PEARL_NONE;
        for (uint32_t path = 0; path < survey->path_count; path++)
            if (paths[path].region == region &&
                (longest == PEARL_NONE || survey->sums[path].own > survey->sums[longest].own))
                longest = path;
        struct pearl_change *change = halve(&conclusions->plan, region);
        array_push(&changes->changes, change);
        array_push(&conclusions->speed_ups, (struct ana_speed_up){longest, 0});
    }
    array_free(&regions);
    free(ticks);
}

/* Adds the base, and the base with each speed-up. */
static void add_speed_ups(struct ana_batch *batch, const struct pearl_scenario *base,
                          const struct pearl_scenario *speed_ups)
{
    ana_batch_add(batch, base, NULL);
    for (size_t i = 0; i < speed_ups->changes.count; i++)
        ana_batch_add(batch, base, &(struct pearl_scenario){.changes = {&speed_ups->changes.items[i], 1, 1}});
}

/* A proposal took its adjustments from the recorded run. They shrink with the time of its causes. */
static void tie_to_causes(struct ana_plan *plan, struct ana_proposal *proposal)
{
    ana_find_causes(plan->survey, proposal);
    if (proposal->scenario.changes.count != 1)
        return;
    double sum = 0;
    ARRAY_EACH (cause, &proposal->causes)
        sum += cause->share;
    ARRAY_EACH (own, &plan->changes) {
        struct pearl_change *change = *own;
        if (change != proposal->scenario.changes.items[0] || !change->locations || change->shares || sum <= 0)
            continue;
        change->shares = xcalloc(plan->survey->path_count, sizeof *change->shares);
        ARRAY_EACH (cause, &proposal->causes)
            change->shares[cause->path] = (float)(cause->share / sum);
    }
}

/* Whether the question has already moved the work that a proposal moves. */
static bool moves_again(const struct ana_proposal *proposal, const struct pearl_scenario *asked)
{
    ARRAY_EACH (change, &asked->changes)
        ARRAY_EACH (cause, &proposal->causes)
            if ((*change)->locations && (*change)->weights[cause->path] &&
                (proposal->family == ANA_REBALANCING || proposal->family == ANA_HANDING_OUT ||
                 proposal->family == ANA_POOLING))
                return true;
    return false;
}

/* The proposal's place, or its largest cause as the question leaves it. */
static uint32_t place_after(const struct ana_proposal *proposal, const struct pearl_scenario *asked)
{
    struct ana_cause largest = {proposal->path, 0};
    ARRAY_EACH (cause, &proposal->causes) {
        double share = cause->share;
        ARRAY_EACH (change, &asked->changes)
            share *= (*change)->weights[cause->path] ? (*change)->factor : 1;
        if (proposal->path == PEARL_NONE && share > largest.share)
            largest = (struct ana_cause){cause->path, share};
    }
    return largest.path;
}

static struct ana_answer answer(struct ana_conclusions *conclusions, const struct pearl_scenario *base,
                                const struct pearl_scenario *asked, const struct pearl_scenario *speed_ups)
{
    struct ana_plan *plan = &conclusions->plan;
    struct pearl_scenario changed = {.is_unmeasured = true}, unmoved = changed;
    array_append(&changed.changes, base->changes.items, base->changes.count);
    array_append(&changed.changes, asked->changes.items, asked->changes.count);
    ARRAY_EACH (change, &changed.changes)
        if (!(*change)->locations)
            array_push(&unmoved.changes, *change);
    struct ana_batch batch = {0};
    add_speed_ups(&batch, &changed, speed_ups);
    ARRAY_EACH (proposal, &plan->proposals) /* work moves only once, so such a proposal takes the question's place */
        ana_batch_add(&batch, moves_again(*proposal, asked) ? &unmoved : &changed, &(*proposal)->scenario);
    const double *times = ana_batch_replay(&batch, plan->survey), *next = times + 1;
    struct ana_answer result = {.ticks = times[0], .hottest.path = PEARL_NONE};
    ARRAY_EACH (speed_up, &conclusions->speed_ups) {
        if (times[0] - *next > result.hottest.gain)
            result.hottest = (struct ana_speed_up){speed_up->path, times[0] - *next};
        next++;
    }
    double best = LEADING_SHARE * times[0];
    ARRAY_EACH (proposal, &plan->proposals) {
        double gain = times[0] - *next++;
        if (gain > (result.bottleneck ? ANA_CLEARLY_MORE : 1) * best && !(*proposal)->is_last_resort) {
            best = gain;
            result.bottleneck = *proposal;
            result.place = place_after(*proposal, asked);
        }
    }
    ana_batch_free(&batch);
    array_free(&changed.changes);
    array_free(&unmoved.changes);
    return result;
}

static void propose_all(struct ana_plan *plan)
{
    ana_propose_for_pools(plan);
    ana_propose_for_worker_pools(plan);
    ana_propose_balance(plan);
    ana_propose_for_calls(plan);
    ana_propose_for_teams(plan);
    ana_propose_for_posix_threads(plan);
    ana_propose_for_gil(plan);
    ana_propose_for_serial_code(plan);
    ana_propose_for_costs(plan);
    if (plan->survey->has_devices) {
        ana_propose_for_idle_devices(plan);
        ana_propose_for_device_costs(plan);
    }
}

/* Replays all that stands alone in one pass, and the sets too if they are few. The caller frees those and the batch. */
static struct ana_yardstick replay_each(struct ana_conclusions *conclusions, const struct pearl_scenario *base,
                                        const struct pearl_scenario *speed_ups, struct ana_batch *batch)
{
    struct ana_plan *plan = &conclusions->plan;
    const struct pearl_change *judged[] = {base->changes.items[0], without(plan, METRIC_mpi_init_exit),
                                           starting_at_once(plan), ana_ideal_network(plan)};
    ana_batch_add(batch, &(struct pearl_scenario){.changes = {judged, LENGTH(judged) - 1, 0}}, NULL);
    ana_batch_add(batch, &(struct pearl_scenario){.changes = {judged, LENGTH(judged), 0}}, NULL);
    add_speed_ups(batch, base, speed_ups);
    ARRAY_EACH (proposal, &plan->proposals)
        ana_batch_add(batch, base, &(*proposal)->scenario);
    index_array sets = ana_add_early_sets(plan, base, batch);
    const double *next = ana_batch_replay(batch, plan->survey);
    conclusions->judged = *next++;
    conclusions->ideal = *next++;
    double unchanged = *next++;
    ARRAY_EACH (speed_up, &conclusions->speed_ups)
        speed_up->gain = unchanged - *next++;
    ARRAY_EACH (proposal, &plan->proposals)
        (*proposal)->gain = unchanged - *next++;
    double least = fmax(LEAST_SHARE * conclusions->judged, (double)plan->survey->least_ticks);
    return (struct ana_yardstick){base, unchanged, conclusions->judged, least, sets, next};
}

struct ana_conclusions *ana_conclude(const struct ana_evidence *evidence, const char *const *questions, size_t count,
                                     struct error *err)
{
    struct ana_conclusions *conclusions = xcalloc(1, sizeof *conclusions);
    conclusions->survey = ana_survey_make(evidence);
    struct ana_plan *plan = &conclusions->plan;
    plan->survey = &conclusions->survey;
    struct pearl_scenario *asked = xcalloc(count, sizeof *asked), base = {.is_unmeasured = true}, speed_ups = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = ana_read_question(plan, questions[i], &asked[i], err);
    if (ok) {
        array_push(&base.changes, without(plan, METRIC_overhead));
        propose_all(plan);
        propose_speed_ups(conclusions, &speed_ups);
        struct ana_batch batch = {0};
        struct ana_yardstick yardstick = replay_each(conclusions, &base, &speed_ups, &batch);
        conclusions->findings = ana_merge_proposals(plan, &yardstick, &conclusions->gain_together);
        array_free(&yardstick.early_sets);
        ana_batch_free(&batch);
        for (size_t i = 0; count && i < plan->proposals.count; i++)
            tie_to_causes(plan, plan->proposals.items[i]);
        for (size_t i = 0; i < count; i++) {
            struct ana_answer result = answer(conclusions, &base, &asked[i], &speed_ups);
            result.changes = questions[i];
            result.gain = yardstick.unchanged - result.ticks;
            array_push(&conclusions->answers, result);
        }
    }
    for (size_t i = 0; i < count; i++)
        array_free(&asked[i].changes);
    free(asked);
    array_free(&base.changes);
    array_free(&speed_ups.changes);
    if (ok)
        return conclusions;
    ana_conclusions_free(conclusions);
    return NULL;
}

void ana_conclusions_free(struct ana_conclusions *conclusions)
{
    if (!conclusions)
        return;
    ARRAY_EACH (finding, &conclusions->findings)
        array_free(&finding->turns);
    array_free(&conclusions->findings);
    array_free(&conclusions->speed_ups);
    array_free(&conclusions->answers);
    ana_plan_free(&conclusions->plan);
    ana_survey_free(&conclusions->survey);
    free(conclusions);
}
