/* compare.h - what got better and what got worse from one run to another. */
#ifndef SQUARE_ALGEBRA_COMPARE_H
#define SQUARE_ALGEBRA_COMPARE_H
#include "tools/square/report.h"

#include <stdio.h>

/* A new object: both digests, and the changes by kind of time and by region. Times are per thread, so that
 * runs of different sizes compare. */
json_t *compare_make(struct report *before, struct report *after);
/* Why a change in time would not be the program's own, or NULL. */
const char *compare_why_unlike(const struct report *before, const struct report *after);
/* By their names and functions. */
bool compare_are_different_programs(const struct report *one, const struct report *other);
void compare_print(FILE *stream, const json_t *comparison, bool everything, const char *footer);
#endif
