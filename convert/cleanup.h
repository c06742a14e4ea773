/* cleanup.h - what becomes of an experiment's journals. Those of other jobs are moved aside before the conversion.
 * The rest are removed after it, but only when the result is safe on disk and lacks nothing. */
#ifndef CONVERT_CLEANUP_H
#define CONVERT_CLEANUP_H
#include "convert/conversion.h"

/* On rank 0, before: the journals of other MPI jobs and processes become experiments inside this one, unless the
 * experiment may only be read. Adds warnings that say so. */
bool cleanup_move_other_journals(struct conversion *conversion, struct error *err);

/* Collective, after the result is on its disk: removes the journals, unless they may yield more than it holds. */
bool cleanup_journals(const struct conversion *conversion, struct error *err);
#endif
