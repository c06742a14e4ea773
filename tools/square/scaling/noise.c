#include "tools/square/scaling/noise.h"

#include <math.h>

double mean_at(const struct series *series, const struct size *size, const double *values)
{
    return sum_of(values + (size->runs - series->runs.items), size->count) / size->count;
}

double loss_at(const struct series *series, const struct size *size, const double *values)
{
    return mean_at(series, size, values) - size->ideal * mean_at(series, series_smallest(series), values);
}

static double students_t(double freedom)
{
    static const double few[] = {6.314, 2.920, 2.353, 2.132};
    size_t whole = (size_t)fmax(1, round(freedom));
    return whole <= LENGTH(few) ? few[whole - 1] : 1.645 + 1.8 / freedom;
}

double noise_of(const struct series *series, const double *values)
{
    const struct size *ends[] = {series_smallest(series), series_largest(series)};
    double weights[] = {ends[1]->ideal, 1}, variance = 0, squares = 0;
    for (size_t end = 0; end < LENGTH(ends); end++) {
        size_t count = ends[end]->count;
        const double *own = values + (ends[end]->runs - series->runs.items);
        double mean = mean_at(series, ends[end], values), of_mean = 0;
        for (size_t i = 0; i < count; i++)
            of_mean += ratio(pow(weights[end] * (own[i] - mean), 2), count * (count - 1.0));
        variance += of_mean;
        squares += ratio(of_mean * of_mean, count - 1.0);
    }
    return students_t(ratio(variance * variance, squares)) * sqrt(variance);
}
