/* coverage.h - says what a result lacks: a stretch of time, the events of some ranks, or the names in some binaries.
 * For rank 0, after the gather. */
#ifndef CONVERT_COVERAGE_H
#define CONVERT_COVERAGE_H
#include "convert/conversion.h"

/* Adds the keys "coverage" and "missing" to `run`. */
void coverage_describe(const struct conversion *conversion, json_t *run);
/* "coverage" as text for the archive's anchor file, or NULL if no events are missing. The caller frees it. */
char *coverage_as_property(const struct conversion *conversion);
#endif
