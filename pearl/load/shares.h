/* shares.h - divides the processes among the analyzer's ranks, before anything is read. */
#ifndef PEARL_LOAD_SHARES_H
#define PEARL_LOAD_SHARES_H
#include "pearl/trace.h"

/* Collective. Sets `shares` and has_local_definitions. Fails on all ranks if a share will not fit
 * into memory. `selected` is per process, or NULL for all. */
bool pearl_plan_shares(struct pearl_trace *trace, const bool *selected, struct error *err);
#endif
