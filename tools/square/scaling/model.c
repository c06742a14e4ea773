#include "tools/square/scaling/model.h"

#include <math.h>

#define LEAST_SIZES 4
#define WORST_ERROR 0.1  /* of any size's time, for a model that fits */
#define RIVAL_ERROR 0.02 /* by which another may fit worse than the best and still count */
#define REACH 4          /* times the largest size */
#define PAYS_FROM 0.25   /* of the time, saved by doubling: half of the ideal */
#define CURVE_POINTS 48

/* The terms of the time for a fixed amount of work. In weak scaling that is the run's time over the size, and so is
 * overhead that grows with the logarithm. */
enum term { DIVIDED, SERIAL, LOGARITHMIC, LINEAR, TERM_COUNT };

struct fit {
    double weights[TERM_COUNT], error;
};

static double term_at(const struct series *series, enum term term, double factor)
{
    const double terms[] = {1 / factor, 1, log2(factor) / (series->is_weak ? factor : 1), factor - 1};
    return terms[term];
}

/* Relative to the smallest size. */
static double measured_at(const struct series *series, const struct size *size)
{
    return size->seconds / series_smallest(series)->seconds / (series->is_weak ? size->factor : 1);
}

static double time_at(const struct series *series, const struct fit *model, double factor)
{
    double time = 0;
    for (enum term term = 0; term < TERM_COUNT; term++)
        time += model->weights[term] * term_at(series, term, factor);
    return time;
}

/* Least squares of the relative errors, over the terms in the mask, by Gauss-Jordan on the normal equations. False if a
 * weight is negative. */
static bool solve(const struct series *series, unsigned mask, struct fit *model)
{
    double rows[TERM_COUNT][TERM_COUNT + 1] = {0};
    ARRAY_EACH (size, &series->sizes) {
        double values[TERM_COUNT + 1] = {[TERM_COUNT] = 1};
        for (enum term term = 0; term < TERM_COUNT; term++)
            values[term] = mask >> term & 1 ? term_at(series, term, size->factor) / measured_at(series, size) : 0;
        for (size_t i = 0; i < TERM_COUNT; i++)
            for (size_t k = 0; k <= TERM_COUNT; k++)
                rows[i][k] += values[i] * values[k];
    }
    for (size_t pivot = 0; pivot < TERM_COUNT; pivot++)
        for (size_t i = 0; i < TERM_COUNT; i++) {
            double multiple = i == pivot ? 0 : ratio(rows[i][pivot], rows[pivot][pivot]);
            for (size_t k = 0; k <= TERM_COUNT; k++)
                rows[i][k] -= multiple * rows[pivot][k];
        }
    bool is_positive = true;
    for (size_t i = 0; i < TERM_COUNT; i++) {
        model->weights[i] = ratio(rows[i][TERM_COUNT], rows[i][i]);
        is_positive &= model->weights[i] >= 0;
    }
    model->error = 0;
    ARRAY_EACH (size, &series->sizes)
        model->error = fmax(model->error, fabs(time_at(series, model, size->factor) / measured_at(series, size) - 1));
    return is_positive;
}

/* The threads of a rank if all sizes have the same, so that only ranks are added; else 0. */
static uint32_t team_of(const struct series *series)
{
    uint32_t team = series_smallest(series)->threads / series_smallest(series)->ranks;
    ARRAY_EACH (size, &series->sizes)
        if (size->threads != team * size->ranks)
            return 0;
    return team;
}

/* The number of threads, rounded, from which doubling no longer pays; 0 if that is out of reach. */
static double end_of_paying(const struct series *series, const struct fit *model)
{
    uint64_t base = series_smallest(series)->threads, reach = (uint64_t)REACH * series_largest(series)->threads;
    uint64_t step = team_of(series) ? team_of(series) : 1;
    for (uint64_t threads = base; threads <= reach; threads += step) {
        double factor = (threads + step / 2.0) / base;
        if (time_at(series, model, 2 * factor) > (1 - PAYS_FROM) * time_at(series, model, factor))
            return threads;
    }
    return 0;
}

static json_t *curve_of(const struct series *series, const struct fit *model, double end)
{
    json_t *curve = json_array();
    double base = series_smallest(series)->threads, last = fmax(series_largest(series)->threads, end);
    for (int i = 0; i <= CURVE_POINTS; i++) {
        double factor = pow(last / base, (double)i / CURVE_POINTS);
        json_array_append_new(curve, json_pack("[ff]", factor * base, ratio(1, time_at(series, model, factor))));
    }
    return curve;
}

static const char *say_added(const struct series *series)
{
    return team_of(series) ? "ranks" : "threads";
}

static double two_digits(double count)
{
    double unit = pow(10, fmax(0, floor(log10(count)) - 1));
    return unit * round(count / unit);
}

/* The numbers are of threads. */
static const char *say_end(const struct series *series, double end, double earliest, double latest)
{
    const char *added = say_added(series);
    const char *rule = series->is_weak ? "doubling them and the problem takes over half as long again"
                                       : "doubling them saves less than a quarter of the time";
    double step = fmax(1, team_of(series)), largest = series_largest(series)->threads, reach = REACH * largest;
    const char *range =
        latest <= 1.25 * earliest + step
            ? ""
            : say(" Models that fit as well say %.0f to %s%.0f.", two_digits(earliest / step),
                  isinf(latest) ? "over " : "", isinf(latest) ? reach / step : two_digits(latest / step));
    if (!end)
        return say("Adding %s may pay up to %.0f; runs on up to %.0f say nothing beyond that.%s", added, reach / step,
                   largest / step, range);
    if (end == series_smallest(series)->threads)
        return say("Adding %s does not pay even at %.0f: %s.%s", added, end / step, rule, range);
    return say("Adding %s stops paying at about %.0f%s: from there, %s.%s", added, two_digits(end / step),
               end > largest ? ", beyond the measured runs" : "", rule, range);
}

json_t *model_fit(const struct series *series, const char *objection)
{
    /* The simplest first. With more than three terms, four sizes would fit anything. */
    static const unsigned masks[] = {1 << DIVIDED,
                                     1 << DIVIDED | 1 << SERIAL,
                                     1 << DIVIDED | 1 << LOGARITHMIC,
                                     1 << DIVIDED | 1 << LINEAR,
                                     1 << SERIAL,
                                     1 << SERIAL | 1 << LOGARITHMIC,
                                     1 << SERIAL | 1 << LINEAR,
                                     1 << DIVIDED | 1 << SERIAL | 1 << LOGARITHMIC,
                                     1 << DIVIDED | 1 << SERIAL | 1 << LINEAR};
    size_t distinct = 0;
    ARRAY_EACH (size, &series->sizes)
        distinct += size == series->sizes.items || size->threads != size[-1].threads;
    if (distinct < LEAST_SIZES)
        return NULL;
    struct fit models[LENGTH(masks)];
    const struct fit *best = models;
    for (size_t i = 0; i < LENGTH(masks); i++) {
        if (!solve(series, masks[i], &models[i]))
            models[i].error = INFINITY;
        best = models[i].error < best->error ? &models[i] : best;
    }
    if (!objection && best->error > WORST_ERROR)
        objection = say("the best model misses a size's time by %s", say_percent(best->error));
    if (objection)
        return json_pack("{sb ss}", "fits", false, "text",
                         say("Where adding %s stops paying is not known, as %s.", say_added(series), objection));

    const struct fit *chosen = NULL;
    double earliest = INFINITY, latest = 0;
    for (const struct fit *model = models; model < models + LENGTH(models); model++)
        if (model->error <= fmin(WORST_ERROR, best->error + RIVAL_ERROR)) {
            double end = end_of_paying(series, model);
            chosen = chosen ? chosen : model;
            earliest = fmin(earliest, end ? end : INFINITY);
            latest = fmax(latest, end ? end : INFINITY);
        }
    chosen = chosen ? chosen : best;
    double end = end_of_paying(series, chosen);
    return json_pack("{sb ss sf so so}", "fits", true, "text",
                     say("%s The model fits within %s.", say_end(series, end, earliest, latest),
                         say_percent(fmax(chosen->error, 0.001))),
                     "error", chosen->error, "pays_until", end ? json_integer((json_int_t)end) : json_null(), "curve",
                     curve_of(series, chosen, end));
}
