#include "analyzer/loop/losses.h"

#include <math.h>

#define OWN_SHARE 0.75 /* of the waiting at a finding's places that it must cause, for that waiting to stand for it */
#define MOST_ERROR 2   /* the factor by which an excess of work may differ from the gain that it is to stand for */

/* A row has a slot for each step, and then these. */
enum { SET_UP, FINAL, BETWEEN, FURTHER_SLOTS };

/* What the processes have of some time, in whole ticks, so that the number of ranks does not matter. */
struct loss_table {
    const struct ana_loop *loop;
    size_t slots;
    uint64_t *sum, *extreme; /* rows: over the processes */
    uint64_t extreme_total;  /* of a process's sum over the steps */
    int64_t *own;            /* the row of one process */
    size_t step;             /* the first that does not end before the time that was added last */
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
        table->own[slot] += (int64_t)((double)weight * (double)(until - begin));
        begin = until;
    }
}

static void add_waits(struct loss_table *table, const struct ana_location_waits *location, const float *weights,
                      float sign)
{
    table->step = 0;
    ARRAY_EACH (wait, &location->waits) {
        uint32_t path = wait->ticks ? ana_global_path(location->trace, wait->enter_event) : PEARL_NONE;
        if (path != PEARL_NONE && weights[path] > 0) {
            uint64_t begin = ana_wait_begin(location, wait);
            add_time(table, begin, begin + wait->ticks, sign * weights[path]);
        }
    }
}

static void add_visits(struct loss_table *table, const struct pearl_location *location, const float *weights)
{
    table->step = 0;
    for (uint32_t event = 0; event + 1 < pearl_event_count(&location->timeline); event++) {
        uint32_t path = ana_global_path(location, event);
        if (path != PEARL_NONE && weights[path] > 0)
            add_time(table, pearl_time(&location->timeline, event), pearl_time(&location->timeline, event + 1),
                     weights[path]);
    }
}

/* Collective. Of waiting, the extremes are the least; of work, the most. */
static struct loss_table measure(const struct ana_survey *survey, const struct ana_loop *loop, const float *weights,
                                 bool of_waiting)
{
    const struct pearl_trace *trace = survey->trace;
    size_t slots = loop->steps.count + FURTHER_SLOTS;
    uint64_t (*choose)(uint64_t, uint64_t) = of_waiting ? min_u64 : max_u64;
    struct loss_table table = {loop,
                               slots,
                               xcalloc(slots, sizeof *table.sum),
                               xcalloc(slots, sizeof *table.extreme),
                               of_waiting ? INT64_MAX : 0,
                               .own = xcalloc(slots, sizeof *table.own)};
    for (size_t slot = 0; slot < slots; slot++)
        table.extreme[slot] = table.extreme_total;
    ARRAY_EACH (process, &trace->processes) {
        if (!ana_is_surveyed(survey, process))
            continue;
        for (uint32_t i = process->first_location; i < process->first_location + process->location_count; i++) {
            if (!of_waiting)
                add_visits(&table, pearl_location(trace, i), weights);
            add_waits(&table, ana_waits_at(survey->evidence->waits, i), weights, of_waiting ? 1 : -1);
        }
        uint64_t total = 0;
        for (size_t slot = 0; slot < slots; slot++) {
            uint64_t ticks = table.own[slot] > 0 ? (uint64_t)table.own[slot] : 0;
            table.sum[slot] += ticks;
            table.extreme[slot] = choose(table.extreme[slot], ticks);
            table.own[slot] = 0;
            total += slot < loop->steps.count ? ticks : 0;
        }
        table.extreme_total = choose(table.extreme_total, total);
    }
    communicator_reduce_u64(trace->world, REDUCE_SUM, table.sum, slots);
    communicator_reduce_u64(trace->world, of_waiting ? REDUCE_MIN : REDUCE_MAX, table.extreme, slots);
    communicator_reduce_u64(trace->world, of_waiting ? REDUCE_MIN : REDUCE_MAX, &table.extreme_total, 1);
    return table;
}

/* Collective. Sets each call path's weight to the share of its waiting that the causes have, and returns whether that
 * is mostly theirs. */
static bool weigh_waiting(const struct ana_survey *survey, const float *is_cause, float *weights)
{
    const struct ana_evidence *evidence = survey->evidence;
    uint64_t(*ticks)[2] = xcalloc(survey->path_count, sizeof *ticks); /* by others, by the causes */
    ARRAY_EACH (link, &evidence->delay_costs->links)
        ticks[evidence->ranking->longest.items[link->waiting_path].path][is_cause[link->path] > 0] +=
            (uint64_t)llround(link->ticks);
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

static struct ana_losses divide(const struct loss_table *table, double ranks, bool by_excess, double gain)
{
    double *row = xcalloc(table->slots, sizeof *row), all = 0;
    for (size_t slot = 0; slot < table->slots; slot++) {
        double mean = (double)table->sum[slot] / ranks;
        all += row[slot] = by_excess ? fmax(0, (double)table->extreme[slot] - mean) : mean;
    }
    /* Samples that are as long as a step make an excess of their own. */
    if (all <= 0 || (by_excess && (all > MOST_ERROR * gain || gain > MOST_ERROR * all))) {
        free(row);
        return (struct ana_losses){0};
    }
    for (size_t slot = 0; slot < table->slots; slot++)
        row[slot] *= gain / all;
    const double *further = row + table->loop->steps.count;
    return (struct ana_losses){row, further[SET_UP], further[FINAL], false};
}

struct ana_losses ana_divide_gain(const struct ana_survey *survey, const struct ana_loop *loop,
                                  const struct ana_finding *finding)
{
    const struct ana_proposal *diagnosis = finding->diagnosis;
    const struct finding_kind_row *kind = &finding_kinds[diagnosis->kind];
    float *is_cause = xcalloc(survey->path_count, sizeof *is_cause);
    float *waits_at = xcalloc(survey->path_count, sizeof *waits_at);
    ARRAY_EACH (cause, &diagnosis->causes)
        is_cause[cause->path] = 1;
    for (size_t path = 0; diagnosis->waits_at && path < survey->path_count; path++)
        waits_at[path] = diagnosis->waits_at[path] ? 1 : 0;
    bool by_waiting = diagnosis->waits_at || (kind->is_among_ranks && weigh_waiting(survey, is_cause, waits_at));
    bool is_own_time = kind->is_cost || diagnosis->kind == FINDING_SERIAL;
    struct ana_losses losses = {0};
    if (by_waiting || is_own_time || kind->is_among_ranks) {
        double gain = finding->remedies[0]->gain, ranks = (double)survey->ranks;
        struct loss_table table = measure(survey, loop, by_waiting ? waits_at : is_cause, by_waiting);
        losses = divide(&table, ranks, !by_waiting && !is_own_time, gain);
        losses.moves = by_waiting && kind->is_among_ranks && moves(&table, ranks, gain);
        free(table.sum);
        free(table.extreme);
        free(table.own);
    }
    free(is_cause);
    free(waits_at);
    return losses;
}
