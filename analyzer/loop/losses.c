#include "analyzer/loop/losses.h"

#include "analyzer/scale/gaps.h"
#include "pearl/scale.h"

#include <math.h>

#define OWN_SHARE 0.75 /* of the waiting at a finding's places that it must cause, for that waiting to stand for it */
#define MOST_ERROR 2   /* the factor by which an excess of work may differ from the gain that it is to stand for */

/* A row has a slot for each step, and then these. */
enum { SET_UP, FINAL, BETWEEN, FURTHER_SLOTS };

/* What the processes have of some time, in whole ticks, so that the number of ranks does not matter. */
struct loss_table {
    const struct ana_survey *survey;
    const struct ana_loop *loop;
    const float *weights; /* by call path */
    bool of_waiting;      /* else of the time apart from that */
    size_t slots;
    uint64_t *sum, *extreme;           /* rows over the processes; the extreme is the least waiting, or the most work */
    uint64_t extreme_total;            /* of a process's sum over the steps */
    uint64_t *totals;                  /* by process of this rank */
    int64_t *own;                      /* the row of one process, */
    const struct pearl_process *owner; /* which is this */
    size_t step;                       /* the first that does not end before the time that was added last */
};

static void add_time(struct loss_table *table, uint64_t begin, uint64_t end, float weight)
{
    const struct ana_loop *loop = table->loop;
    const struct ana_loop_step *all = loop->steps.items;
    size_t count = loop->steps.count;
    while (table->step && all[table->step - 1].end > begin)
        table->step--;
    while (begin < end) {
        while (table->step < count && all[table->step].end <= begin)
            table->step++;
        size_t slot = table->step;
        uint64_t until = slot < count ? all[slot].end : UINT64_MAX;
        if (slot == count || begin < all[slot].begin) {
            until = begin < loop->begin ? loop->begin
                    : slot < count      ? all[slot].begin
                    : begin < loop->end ? loop->end
                                        : end;
            slot = count + (begin < loop->begin ? SET_UP : begin < loop->end ? BETWEEN : FINAL);
        }
        until = min_u64(until, end);
        /* In a long run a step's slot holds its own loss, and a further slot all that its stretches stand for. */
        double stands_for = slot < count ? 1 : pearl_weight_at(table->survey->trace, begin);
        table->own[slot] += (int64_t)(stands_for * (double)weight * (double)(until - begin));
        begin = until;
    }
}

static bool spans_steps(const struct ana_loop *loop, uint64_t begin, uint64_t end)
{
    if (loop->gaps || (end - begin) * loop->count < loop->end - loop->begin)
        return false;
    size_t second = FIRST_WHERE(i, 0, loop->steps.count, loop->steps.items[i].begin >= begin) + 1;
    return second < loop->steps.count && loop->steps.items[second].end <= end;
}

/* A rank that waits through whole steps has run ahead. Its lead grew over all the steps since it last did so. */
static void add_waits(struct loss_table *table, const struct ana_location_waits *location)
{
    uint64_t level_since = table->loop->begin;
    table->step = 0;
    ANA_EACH_WAIT (wait, location) {
        uint32_t path = wait->ticks ? ana_global_path(location->trace, wait->enter_event) : PEARL_NONE;
        bool is_hang = table->of_waiting && ana_hangs_at(location->trace, wait->enter_event); /* no finding causes it */
        if (path != PEARL_NONE && table->weights[path] > 0 && !is_hang) {
            uint64_t begin = ana_wait_begin(location, wait), end = begin + wait->ticks;
            if (table->of_waiting && spans_steps(table->loop, begin, end)) {
                begin = min_u64(begin, level_since);
                level_since = end;
            }
            float density = (float)((double)wait->ticks / (double)(end - begin));
            add_time(table, begin, end, (table->of_waiting ? density : -density) * table->weights[path]);
        }
    }
}

static void add_visits(struct loss_table *table, const struct pearl_location *location)
{
    const struct pearl_timeline timeline = location->timeline; /* which the sums cannot alias */
    uint32_t count = (uint32_t)pearl_path_count(location);
    bool *counts = xcalloc(count + 1, sizeof *counts); /* by the process's call path, and then for none */
    for (uint32_t path = 0; path < count; path++)
        counts[path] = table->weights[location->process->global_path[path]] > 0;
    table->step = 0;
    for (uint32_t event = 0; event + 1 < pearl_event_count(&timeline); event++)
        if (counts[min_u64(pearl_path_at(&timeline, event), count)])
            add_time(table, pearl_time(&timeline, event), pearl_time(&timeline, event + 1),
                     table->weights[ana_global_path(location, event)]);
    free(counts);
}

/* Fills the row of one process. */
static void measure_process(struct loss_table *table, const struct pearl_process *process)
{
    const struct ana_survey *survey = table->survey;
    if (table->owner == process)
        return;
    table->owner = process;
    memset(table->own, 0, table->slots * sizeof *table->own);
    for (uint32_t i = process->first_location; i < process->first_location + process->location_count; i++) {
        if (!table->of_waiting)
            add_visits(table, pearl_location(survey->trace, i));
        add_waits(table, ana_waits_at(survey->evidence->waits, i));
    }
}

/* Collective. */
static void measure(struct loss_table *table)
{
    const struct pearl_trace *trace = table->survey->trace;
    uint64_t (*choose)(uint64_t, uint64_t) = table->of_waiting ? min_u64 : max_u64;
    table->extreme_total = table->of_waiting ? INT64_MAX : 0;
    for (size_t slot = 0; slot < table->slots; slot++)
        table->extreme[slot] = table->extreme_total;
    ARRAY_EACH (process, &trace->processes) {
        if (!ana_is_surveyed(table->survey, process))
            continue;
        measure_process(table, process);
        uint64_t in_steps = 0;
        for (size_t slot = 0; slot < table->slots; slot++) {
            uint64_t ticks = table->own[slot] > 0 ? (uint64_t)table->own[slot] : 0;
            table->sum[slot] += ticks;
            table->extreme[slot] = choose(table->extreme[slot], ticks);
            table->totals[process - trace->processes.items] += ticks;
            in_steps += slot < table->loop->steps.count ? ticks : 0;
        }
        table->extreme_total = choose(table->extreme_total, in_steps);
    }
    enum reduction extreme = table->of_waiting ? REDUCE_MIN : REDUCE_MAX;
    communicator_reduce_u64(trace->world, REDUCE_SUM, table->sum, table->slots);
    communicator_reduce_u64(trace->world, extreme, table->extreme, table->slots);
    communicator_reduce_u64(trace->world, extreme, &table->extreme_total, 1);
}

/* Collective. Sets the row to how much each slot has of the imbalance of the totals: the ranks count by how far their
 * totals are from the mean. Jitter, which makes all wait in turn, cancels out. */
static void project(struct loss_table *table, double *row)
{
    const struct ana_survey *survey = table->survey;
    uint64_t *sums = xcalloc(table->slots, sizeof *sums); /* signed, in two's complement */
    double mean = 0;
    for (size_t slot = 0; slot < table->slots; slot++)
        mean += (double)table->sum[slot] / (double)survey->ranks;
    ARRAY_EACH (process, &survey->trace->processes) {
        if (!ana_is_surveyed(survey, process) || mean <= 0)
            continue;
        double factor = (double)table->totals[process - survey->trace->processes.items] / mean - 1;
        measure_process(table, process);
        for (size_t slot = 0; slot < table->slots; slot++)
            sums[slot] += (uint64_t)(int64_t)(factor * (double)table->own[slot]);
    }
    communicator_reduce_u64(survey->trace->world, REDUCE_SUM, sums, table->slots);
    for (size_t slot = 0; slot < table->slots; slot++)
        row[slot] = (double)(int64_t)sums[slot];
    free(sums);
}

/* Collective. Sets each call path's weight to the share of its waiting that the causes have, and returns whether that
 * is mostly theirs. Among ranks, a wait for one's own device is work. */
static bool weigh_by_causes(const struct ana_survey *survey, const float *is_cause, bool is_among_ranks, float *weights)
{
    const struct ana_evidence *evidence = survey->evidence;
    uint64_t(*ticks)[2] = xcalloc(survey->path_count, sizeof *ticks); /* by others, by the causes */
    ARRAY_EACH (link, &evidence->delay_costs->links) {
        uint32_t path = evidence->ranking->longest.items[link->waiting_path].path;
        if (!is_among_ranks || !region_calls_device(ana_region_at(survey, path)->properties.kind))
            ticks[path][is_cause[link->path] > 0] += (uint64_t)llround(link->ticks);
    }
    communicator_reduce_u64(survey->trace->world, REDUCE_SUM, (uint64_t *)ticks, 2 * survey->path_count);
    double caused = 0, weighted = 0;
    for (size_t path = 0; path < survey->path_count; path++) {
        weights[path] = (float)((double)ticks[path][1] / (double)max_u64(1, ticks[path][0] + ticks[path][1]));
        caused += (double)ticks[path][1];
        weighted += weights[path] * (double)ticks[path][1];
    }
    free(ticks);
    return caused > 0 && weighted >= OWN_SHARE * caused;
}

/* The rank that waits least is the one that is waited for. It moves if the steps have much more imbalance than their
 * sum. */
static bool moves(const struct loss_table *waiting, double ranks, double gain)
{
    double mean = 0, least = 0;
    for (size_t step = 0; step < waiting->loop->steps.count; step++) {
        mean += (double)waiting->sum[step] / ranks;
        least += (double)waiting->extreme[step];
    }
    return mean - least > fmax(gain / MOST_ERROR, 2 * (mean - (double)waiting->extreme_total));
}

/* What the steps of a long run would add up to. Each row of whole steps stands for the loop's time around it; the
 * stretches' weights would not do, as the waits that their edges cut are missing. */
static double extend_to_loop(const struct ana_loop *loop, const double *losses)
{
    const struct ana_loop_step *steps = loop->steps.items;
    double all = 0, sum = 0;
    uint64_t from = loop->begin;
    for (size_t step = 0, first = 0; step < loop->steps.count; step++) {
        bool is_last = step + 1 == loop->steps.count;
        sum += losses[step];
        if (!is_last && steps[step + 1].number == steps[step].number + 1)
            continue;
        uint64_t to = is_last ? loop->end : steps[step].end + excess_u64(steps[step + 1].begin, steps[step].end) / 2;
        all += sum * (double)excess_u64(to, from) / (double)max_u64(1, steps[step].end - steps[first].begin);
        from = to;
        first = step + 1;
        sum = 0;
    }
    return all;
}

/* Collective. */
static struct ana_losses divide(struct loss_table *table, const struct ana_proposal *diagnosis, double gain)
{
    bool is_lasting = diagnosis->remedy == REMEDY_BALANCE;
    bool by_excess = !is_lasting && !table->of_waiting && finding_kinds[diagnosis->kind].is_among_ranks;
    double *row = xcalloc(table->slots, sizeof *row), all = 0, ranks = (double)table->survey->ranks;
    for (size_t slot = 0; slot < table->slots; slot++) {
        double mean = (double)table->sum[slot] / ranks;
        row[slot] = by_excess ? (double)table->extreme[slot] - mean : mean;
    }
    if (is_lasting)
        project(table, row);
    double *further = row + table->loop->steps.count;
    for (size_t slot = 0; slot < FURTHER_SLOTS; slot++)
        further[slot] = fmax(0, further[slot]);
    double traced = 0;
    for (size_t slot = 0; slot < table->slots; slot++) {
        bool is_step = slot < table->loop->steps.count;
        all += row[slot] * (is_step ? pearl_weight_at(table->survey->trace, table->loop->steps.items[slot].begin) : 1);
        traced += is_step || !table->survey->trace->periods.count ? row[slot] : 0;
    }
    if (table->survey->trace->periods.count)
        all = fmax(all, further[SET_UP] + extend_to_loop(table->loop, row) + further[FINAL]);
    /* Samples that are as long as a step make an excess of their own. */
    if (all <= 0 || (by_excess && (all > MOST_ERROR * gain || gain > MOST_ERROR * all))) {
        free(row);
        return (struct ana_losses){0};
    }
    for (size_t slot = 0; slot < table->slots; slot++)
        row[slot] *= gain / all;
    bool may_move = table->of_waiting && !is_lasting && finding_kinds[diagnosis->kind].is_among_ranks;
    return (struct ana_losses){row, further[SET_UP], further[FINAL], further[BETWEEN],
                               .moves = may_move && moves(table, ranks, gain * traced / all)};
}

static float *mark_causes(const struct ana_survey *survey, const struct ana_proposal *diagnosis)
{
    float *is_cause = xcalloc(survey->path_count, sizeof *is_cause);
    ARRAY_EACH (cause, &diagnosis->causes)
        is_cause[cause->path] = 1;
    return is_cause;
}

/* Collective. Returns whether that waiting stands for the finding. */
static bool weigh_waiting(const struct ana_survey *survey, const struct ana_proposal *diagnosis, const float *is_cause,
                          float *weights)
{
    for (size_t path = 0; diagnosis->waits_at && path < survey->path_count; path++)
        weights[path] = diagnosis->waits_at[path] ? 1 : 0;
    bool is_among_ranks = finding_kinds[diagnosis->kind].is_among_ranks;
    return diagnosis->waits_at || (weigh_by_causes(survey, is_cause, is_among_ranks, weights) && is_among_ranks);
}

struct ana_losses ana_divide_gain(const struct ana_survey *survey, const struct ana_loop *loop,
                                  const struct ana_finding *finding)
{
    const struct ana_proposal *diagnosis = finding->diagnosis;
    const struct finding_kind_row *kind = &finding_kinds[diagnosis->kind];
    float *is_cause = mark_causes(survey, diagnosis), *waits_at = xcalloc(survey->path_count, sizeof *waits_at);
    bool by_waiting = weigh_waiting(survey, diagnosis, is_cause, waits_at);
    struct ana_losses losses = {0};
    if (loop->count && (by_waiting || kind->is_cost || kind->is_among_ranks || diagnosis->kind == FINDING_SERIAL ||
                        diagnosis->kind == FINDING_STARVED)) {
        size_t slots = loop->steps.count + FURTHER_SLOTS;
        struct loss_table table = {survey,
                                   loop,
                                   by_waiting ? waits_at : is_cause,
                                   by_waiting,
                                   slots,
                                   .sum = xcalloc(slots, sizeof *table.sum),
                                   .extreme = xcalloc(slots, sizeof *table.extreme),
                                   .totals = xcalloc(survey->trace->processes.count, sizeof *table.totals),
                                   .own = xcalloc(slots, sizeof *table.own)};
        measure(&table);
        losses = divide(&table, diagnosis, finding->remedies[0]->gain);
        free(table.sum);
        free(table.extreme);
        free(table.totals);
        free(table.own);
    }
    free(is_cause);
    losses.caused = waits_at;
    return losses;
}

void ana_losses_free(struct ana_losses *losses)
{
    free(losses->steps);
    free(losses->caused);
}
