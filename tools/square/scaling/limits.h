/* limits.h - the call paths that lose time against ideal scaling from the smallest size to the largest, and why. */
#ifndef SQUARE_SCALING_LIMITS_H
#define SQUARE_SCALING_LIMITS_H
#include "tools/square/scaling/series.h"

/* A new object with the digest's keys "limits", "gains", "noise", "other_seconds" and "attribution". A call path that
 * loses or gains less than `least` seconds counts for its caller. */
json_t *limits_find(const struct series *series, double least);
#endif
