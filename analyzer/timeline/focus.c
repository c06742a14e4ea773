/* Chooses where to show a finding: a typical step of those that have its loss, and in it the longest wait that it
 * causes, or else the longest visit to its cause. */
#include "analyzer/timeline/drawing.h"

#define TYPICAL_WITHIN 0.15

/* Half of the sum lies in values that are at least this large. It is found as by quickselect. */
static double weighted_median(const double *values, size_t count)
{
    double *left = memcpy(xcalloc(count, sizeof *left), values, count * sizeof *left), rest = 0, pivot = 0;
    for (size_t i = 0; i < count; i++)
        rest += left[i] > 0 ? left[i] / 2 : 0;
    while (count) {
        pivot = left[hash_add(1, count) % count];
        double above = 0, equal = 0;
        size_t higher = 0, kept = 0;
        for (size_t i = 0; i < count; i++) {
            higher += left[i] > pivot;
            above += left[i] > pivot && left[i] > 0 ? left[i] : 0;
            equal += left[i] == pivot && left[i] > 0 ? left[i] : 0;
        }
        bool is_higher = higher && above >= rest;
        if (!is_higher && (rest -= above + equal) <= 0)
            break;
        for (size_t i = 0; i < count; i++) {
            left[kept] = left[i];
            kept += is_higher ? left[i] > pivot : left[i] < pivot;
        }
        count = kept;
    }
    free(left);
    return pivot;
}

/* The earliest will do, as the replay must run up to it; but the very first still has the set-up's disorder. */
static size_t typical_step(const double *values, size_t count)
{
    double typical = weighted_median(values, count);
    for (size_t step = 1; step < count; step++)
        if (fabs(values[step] - typical) <= TYPICAL_WITHIN * fabs(typical))
            return step;
    return 0;
}

/* NULL if the loss lies outside the loop. Where it is not known by step, one of the usual length stands for all. */
static const struct ana_loop_step *choose_step(const struct ana_loop *loop, const struct ana_losses *losses)
{
    size_t count = loop->steps.count;
    if (!count)
        return NULL;
    double *values = xcalloc(count, sizeof *values), in_steps = losses->between;
    for (size_t i = 0; i < count; i++)
        in_steps += values[i] =
            losses->steps ? losses->steps[i] : (double)(loop->steps.items[i].end - loop->steps.items[i].begin);
    size_t step = typical_step(values, count);
    free(values);
    return losses->steps && losses->set_up + losses->final > in_steps ? NULL : &loop->steps.items[step];
}

static void consider(struct ana_focus *best, uint64_t *longest, double ticks, struct ana_focus candidate)
{
    if ((uint64_t)ticks > *longest) {
        *longest = (uint64_t)ticks;
        *best = candidate;
    }
}

/* Each of these two narrows the focus to what it finds, if that is anything. */
static bool find_wait(const struct ana_drawing *drawing, const float *weights, struct ana_focus *focus)
{
    struct ana_focus best = *focus;
    uint64_t longest = 0;
    ARRAY_EACH (location, &drawing->waits->locations) {
        const struct pearl_timeline *timeline = &location->trace->timeline;
        if (!location->waits.count || !ana_is_drawn(drawing, location->trace))
            continue;
        for (uint32_t i = ana_waits_before(location, pearl_event_at(timeline, focus->begin)); i < location->waits.count;
             i++) {
            const struct ana_wait *wait = &location->waits.items[i];
            ana_prefetch_wait(location, (size_t)i + PEARL_PREFETCH_DISTANCE);
            uint64_t begin = ana_wait_begin(location, wait), end = min_u64(begin + wait->ticks, focus->end);
            uint32_t path = ana_global_path(location->trace, wait->enter_event);
            if (begin >= focus->end)
                break;
            begin = max_u64(begin, focus->begin);
            if (path != PEARL_NONE)
                consider(
                    &best, &longest, weights[path] * (double)excess_u64(end, begin),
                    (struct ana_focus){begin, end, end, focus->step, location->number,
                                       wait->cause_location == PEARL_NONE ? location->number : wait->cause_location});
        }
    }
    bool found = ana_share_largest(drawing->trace->world, longest, &best, sizeof best);
    *focus = best;
    return found;
}

static bool find_visit(const struct ana_drawing *drawing, uint32_t path, struct ana_focus *focus)
{
    struct ana_focus best = *focus;
    uint64_t longest = 0;
    ARRAY_EACH (location, &drawing->waits->locations) {
        struct ana_piece_cursor cursor = ana_pieces_between(drawing, location, focus->begin, focus->end);
        for (struct ana_piece piece; ana_next_piece(&cursor, &piece);)
            if (piece.path == drawing->looks[path].path && !piece.wait && ana_is_drawn(drawing, location->trace))
                consider(&best, &longest, (double)(piece.end - piece.begin),
                         (struct ana_focus){piece.begin, piece.end, piece.end, focus->step, location->number,
                                            location->number});
    }
    bool found = ana_share_largest(drawing->trace->world, longest, &best, sizeof best);
    *focus = best;
    return found;
}

/* Adds what led up to it, and a little of what followed. */
static void widen(struct ana_focus *focus, uint64_t trace_length)
{
    uint64_t length = focus->end - focus->begin;
    focus->begin = excess_u64(focus->begin, length);
    focus->end = min_u64(trace_length, focus->end + length / 4);
}

static bool find_instance(const struct ana_drawing *drawing, const struct ana_finding *finding, const float *weights,
                          struct ana_focus *focus)
{
    const struct ana_proposal *diagnosis = finding ? finding->diagnosis : NULL;
    return (!(diagnosis && finding_kinds[diagnosis->kind].is_cost) && find_wait(drawing, weights, focus)) ||
           (diagnosis && diagnosis->causes.count && find_visit(drawing, diagnosis->causes.items->path, focus));
}

struct ana_focus ana_find_focus(const struct ana_drawing *drawing, const struct ana_finding *finding,
                                const struct ana_losses *losses)
{
    const struct ana_survey *survey = drawing->survey;
    float *weights = xcalloc(survey->path_count, sizeof *weights);
    for (size_t path = 0; path < survey->path_count; path++)
        weights[path] = finding ? losses->caused[path] : survey->metrics[path] == METRIC_mpi_init_exit ? 0 : 1;
    const struct ana_loop_step *step = finding ? choose_step(drawing->input->loop, losses) : NULL;
    uint64_t length = drawing->trace->length;
    struct ana_focus focus = {0, length, length / 2, ANA_NO_STEP, drawing->first_location, drawing->first_location};
    struct ana_focus in_step = focus;
    if (step)
        in_step = (struct ana_focus){step->begin, step->end, step->begin, step->number, focus.location, focus.location};
    if (step && find_instance(drawing, finding, weights, &in_step))
        focus = (struct ana_focus){step->begin,  step->end,        in_step.moment,
                                   step->number, in_step.location, in_step.cause_location};
    else if (find_instance(drawing, finding, weights, &focus))
        widen(&focus, length);
    free(weights);
    return focus;
}
