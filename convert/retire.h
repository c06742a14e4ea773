/* retire.h - what becomes of an experiment's journals around its conversion. */
#ifndef CONVERT_RETIRE_H
#define CONVERT_RETIRE_H
#include "convert/conversion.h"

/* On rank 0, before: the journals of other MPI jobs and processes become experiments inside this one, unless the
 * experiment may only be read. Adds warnings that say so. */
bool retire_others(struct conversion *conversion, bool in_place, struct error *err);

/* Collective, after the result is on its disk: removes the journals, unless they may yield more than it holds. */
bool retire_journals(const struct conversion *conversion, struct error *err);
#endif
