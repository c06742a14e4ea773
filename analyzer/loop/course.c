#include "analyzer/loop/course.h"

#include <math.h>

#define MOST (2.0 / 3)      /* of a loss, or of some steps: what a statement about them must hold for */
#define NOTABLE 0.25        /* of a loss: what a window must add to the level around it */
#define STANDS_OUT 1.5      /* the factor from which one level differs from another */
#define CLEARLY_BETTER 0.75 /* of another fit's error */

enum { PARTS = 5 }; /* of the loop, which must each bear out a trend or a constant */
enum { BINS = 30 };
enum { MOST_SAMPLES = 1024 }; /* for a median */

struct loss_series {
    const struct ana_loop_step *steps;
    const double *losses;
    size_t count;
    double sum;
};

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Of the steps from `first` up to `end`, which may wrap around. */
static double median_of(const struct loss_series *series, size_t first, size_t end)
{
    double samples[MOST_SAMPLES];
    size_t length = end - first, count = min_u64(length, MOST_SAMPLES);
    for (size_t i = 0; i < count; i++) /* at random, as a stride could meet a period */
        samples[i] = series->losses[(first + (count < length ? hash_add(1, i) % length : i)) % series->count];
    qsort(samples, count, sizeof *samples, by_value);
    return count ? (samples[(count - 1) / 2] + samples[count / 2]) / 2 : 0;
}

static double sum_of(const struct loss_series *series, size_t first, size_t end)
{
    double sum = 0;
    for (size_t i = first; i < end; i++)
        sum += series->losses[i];
    return sum;
}

static double error_of(const struct loss_series *series, size_t first, size_t end, double level)
{
    double error = 0;
    for (size_t i = first; i < end; i++)
        error += fabs(series->losses[i] - level);
    return error;
}

/* Whether steps `distance` apart were both traced, with all between them, and stand out. */
static bool both_stand_out(const struct loss_series *series, size_t first, size_t distance, double level)
{
    size_t second = first + distance;
    return second < series->count && series->steps[second].number - series->steps[first].number == distance &&
           series->losses[first] > level && series->losses[second] > level;
}

/* The usual distance between the steps that stand out, by majority vote. Numbers are not compared across a gap. */
static size_t usual_distance(const struct loss_series *series, double level)
{
    size_t usual = 0, lead = 0;
    for (size_t i = 0, previous = SIZE_MAX; i < series->count; i++) {
        if (series->losses[i] <= level)
            continue;
        if (previous != SIZE_MAX && both_stand_out(series, previous, i - previous, level)) {
            usual = lead ? usual : i - previous;
            lead += i - previous == usual ? 1 : -1;
        }
        previous = i;
    }
    return usual;
}

static bool is_periodic(const struct loss_series *series, struct ana_course *course)
{
    /* Weighted by the loss, the mean is near the height of peaks that hold most of it, whatever lies between them. */
    double squares = 0, held = 0;
    for (size_t i = 0; i < series->count; i++)
        squares += series->losses[i] * series->losses[i];
    double mean = series->sum / (double)series->count, level = fmax(STANDS_OUT * mean, squares / series->sum / 3);
    size_t period = usual_distance(series, level), peaks = 0;
    for (size_t i = 0; period > 1 && i < series->count; i++)
        if (both_stand_out(series, i, period, level) ||
            (i >= period && both_stand_out(series, i - period, period, level))) {
            peaks++;
            held += series->losses[i];
        }
    double found = (double)(peaks * period) / (double)series->count; /* of those that are due */
    if (peaks < 3 || found < MOST || found > 1 / MOST || held < MOST * series->sum)
        return false;
    *course = (struct ana_course){ANA_PERIODIC, held / series->sum, .period = period};
    return true;
}

/* The steps in which those above the level outnumber the others most (Kadane's maximum subarray). */
static void find_window(const struct loss_series *series, double level, size_t *first, size_t *end)
{
    size_t best = 0, lead = 0;
    for (size_t i = 0, start = 0; i < series->count; i++) {
        start = lead ? start : i;
        lead = series->losses[i] > level ? lead + 1 : excess_u64(lead, 1);
        if (lead > best) {
            best = lead;
            *first = start;
            *end = i + 1;
        }
    }
}

/* This and the next return the error of their fit, and set the course only if it is clear in itself. */
static double fit_window(const struct loss_series *series, struct ana_course *course)
{
    size_t first = 0, end = 0, count = series->count;
    double level = series->sum / (double)count, inside = 0, outside = 0;
    for (int round = 0; round < 2; round++) {
        find_window(series, level, &first, &end);
        inside = median_of(series, first, end);
        outside = median_of(series, end, count + first);
        level = (inside + outside) / 2;
    }
    double held = sum_of(series, first, end);
    if (first == end || end - first + 1 >= count) /* the first or the last step may be only part of one */
        return INFINITY;
    const struct ana_loop_step *steps = series->steps; /* an edge that lies in a gap is put in its middle */
    double excess = held - outside * (double)(end - first), all_excess = series->sum - outside * (double)count;
    if (excess >= MOST * all_excess && excess >= NOTABLE * series->sum && inside >= 2 * outside)
        *course = (struct ana_course){
            ANA_IN_WINDOW, held / series->sum,
            .first = first ? (steps[first - 1].number + steps[first].number + 1) / 2 : steps[0].number,
            .last = end < count ? (steps[end - 1].number + steps[end].number) / 2 : steps[end - 1].number};
    return error_of(series, 0, first, outside) + error_of(series, first, end, inside) +
           error_of(series, end, count, outside);
}

/* Tukey's resistant line, through the medians of the first and the last part. */
static double fit_line(const struct loss_series *series, struct ana_course *course)
{
    size_t count = series->count;
    if (count < 2 * (size_t)PARTS)
        return INFINITY;
    double levels[PARTS], places[PARTS], error = 0, explained = 0;
    for (size_t part = 0; part < PARTS; part++) {
        size_t first = count * part / PARTS, end = count * (part + 1) / PARTS;
        levels[part] = median_of(series, first, end);
        uint64_t twice_middle = series->steps[(first + end - 1) / 2].number + series->steps[(first + end) / 2].number;
        places[part] = (double)twice_middle / 2;
        explained += levels[part] * (double)(end - first);
    }
    double rise = levels[PARTS - 1] - levels[0], slope = rise / (places[PARTS - 1] - places[0]);
    for (size_t i = 0; i < count; i++)
        error += fabs(series->losses[i] - levels[0] - slope * ((double)series->steps[i].number - places[0]));
    bool is_steady = fmax(levels[0], levels[PARTS - 1]) > STANDS_OUT * fmin(levels[0], levels[PARTS - 1]);
    for (size_t part = 1; is_steady && part < PARTS; part++) /* it may level off, but not turn back */
        is_steady = (levels[part] - levels[part - 1]) / rise > -0.5 / PARTS;
    size_t edge = count / (4 * (size_t)PARTS) + 1;
    double from = median_of(series, 0, edge), to = median_of(series, count - edge, count);
    if (is_steady && explained >= series->sum / 2 && (to - from) * rise > 0)
        *course =
            (struct ana_course){rise > 0 ? ANA_GROWING : ANA_SHRINKING, 1, .from = fmax(0, from), .to = fmax(0, to)};
    return error;
}

/* Each part must have half the mean loss or more, and by a margin of its standard error. */
static bool is_throughout(const struct loss_series *series)
{
    size_t parts = min_u64(PARTS, series->count);
    for (size_t part = 0; part < parts; part++) {
        size_t first = series->count * part / parts, end = series->count * (part + 1) / parts;
        double count = (double)(end - first), mean = sum_of(series, first, end) / count, squares = 0;
        for (size_t i = first; i < end; i++)
            squares += (series->losses[i] - mean) * (series->losses[i] - mean);
        if (mean - sqrt(squares) / count < series->sum / (double)series->count / 2)
            return false;
    }
    return true;
}

static struct ana_course best_fit(const struct loss_series *series)
{
    struct ana_course window = {0}, line = {0};
    double of_window = fit_window(series, &window), of_line = fit_line(series, &line);
    double of_constant = error_of(series, 0, series->count, median_of(series, 0, series->count));
    return of_window < CLEARLY_BETTER * fmin(of_line, of_constant)   ? window
           : of_line < fmin(of_window, CLEARLY_BETTER * of_constant) ? line
                                                                     : (struct ana_course){0};
}

/* Where single steps vary too much to show a course, their means may. Each stands at its middle step. */
static struct ana_course best_fit_of_means(const struct loss_series *series)
{
    struct ana_loop_step steps[BINS];
    double losses[BINS];
    struct loss_series means = {steps, losses, BINS, 0};
    for (size_t bin = 0; bin < BINS; bin++) {
        size_t first = series->count * bin / BINS, end = series->count * (bin + 1) / BINS;
        steps[bin] = series->steps[(first + end) / 2];
        means.sum += losses[bin] = sum_of(series, first, end) / (double)(end - first);
    }
    struct ana_course course = best_fit(&means);
    /* In that much noise, a window near an end of the loop may as well be a trend. */
    if (course.kind == ANA_IN_WINDOW &&
        (course.first < steps[BINS / PARTS].number || course.last > steps[BINS - 1 - BINS / PARTS].number))
        return (struct ana_course){.kind = ANA_UNCLEAR, .is_rough = true};
    course.is_rough = course.kind != ANA_UNCLEAR;
    return course;
}

static struct ana_course fit_course(const struct loss_series *series)
{
    struct ana_course course = best_fit(series);
    if (!course.kind && series->count >= 2 * (size_t)BINS)
        course = best_fit_of_means(series);
    return !course.kind && !course.is_rough && is_throughout(series) ? (struct ana_course){ANA_THROUGHOUT, .share = 1}
                                                                     : course;
}

/* A long run's last stretch may hold as many steps as all the others. So only as large a share of its steps is
 * taken as of those before it. */
static struct loss_series spread_evenly(const struct loss_series *series, struct ana_loop_step *steps, double *losses)
{
    const struct ana_loop_step *all = series->steps;
    struct loss_series even = {steps, losses, 0, 0};
    double density = 1;
    size_t last_row = series->count - 1;
    while (last_row && all[last_row - 1].number + 1 == all[last_row].number)
        last_row--;
    if (last_row)
        density = (double)last_row / (double)(all[last_row].number - all[0].number);
    for (size_t i = 0; i < series->count; i++) {
        double place = (double)excess_u64(i, last_row);
        if (i > last_row && floor(place * density) == floor((place - 1) * density))
            continue;
        steps[even.count] = all[i];
        even.sum += losses[even.count++] = series->losses[i];
    }
    return even;
}

static struct ana_course course_in_steps(const struct loss_series *series)
{
    struct ana_course course = {0};
    if (series->count < 3 || series->sum <= 0 || is_periodic(series, &course))
        return course;
    if (series->steps[series->count - 1].number - series->steps->number == series->count - 1) /* all were traced */
        return fit_course(series);
    struct ana_loop_step *steps = xcalloc(series->count, sizeof *steps);
    double *losses = xcalloc(series->count, sizeof *losses);
    struct loss_series even = spread_evenly(series, steps, losses);
    if (even.count >= 3 && even.sum > 0)
        course = fit_course(&even);
    free(steps);
    free(losses);
    return course;
}

struct ana_course ana_find_course(const struct ana_loop *loop, const struct ana_losses *losses)
{
    if (!losses->steps)
        return (struct ana_course){0};
    struct loss_series series = {loop->steps.items, losses->steps, .count = loop->steps.count};
    series.sum = sum_of(&series, 0, series.count);
    double ticks = 0;
    ARRAY_EACH (step, &loop->steps)
        ticks += (double)(step->end - step->begin);
    /* The steps that were traced stand for the others. */
    double share_of_steps = ticks > 0 ? fmax(0, series.sum) / ticks : 0;
    double in_loop = share_of_steps * (double)(loop->end - loop->begin),
           all = losses->set_up + fmax(in_loop, losses->between) + losses->final;
    struct ana_course course = {0};
    if (all <= 0 || (ticks <= 0 && loop->end > loop->begin))
        return course;
    if (in_loop >= MOST * all) {
        course = course_in_steps(&series);
        course.share *= in_loop / all;
    } else if (fmax(losses->set_up, losses->final) >= MOST * all && !loop->is_open) {
        course = (struct ana_course){losses->set_up > losses->final ? ANA_IN_SET_UP : ANA_IN_FINAL,
                                     .share = fmax(losses->set_up, losses->final) / all};
    }
    course.share_of_steps = share_of_steps;
    return course;
}
