/* noise.h - whether the repeats of two sizes bear out a loss: Welch's t-test, one-sided, at 95 %. */
#ifndef SQUARE_SCALING_NOISE_H
#define SQUARE_SCALING_NOISE_H
#include "tools/square/scaling/series.h"

/* `values` has one for each run of the series. */
double mean_at(const struct series *series, const struct size *size, const double *values);
double loss_at(const struct series *series, const struct size *size, const double *values); /* against ideal scaling */
/* The loss of the largest size that chance would explain; 0 without repeats. */
double noise_of(const struct series *series, const double *values);
#endif
