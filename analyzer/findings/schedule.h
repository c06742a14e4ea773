/* schedule.h - list scheduling (Graham, 1969): each piece of work goes to the first worker that is free. Where work is
 * handed out like this, a change alters who gets what, which a replay in the recorded order cannot show. */
#ifndef ANALYZER_FINDINGS_SCHEDULE_H
#define ANALYZER_FINDINGS_SCHEDULE_H
#include "pearl/store.h"

/* How long the pieces take in their order, if handing out each takes `service` and one is served at a time. */
uint64_t ana_makespan(const tick_array *pieces, uint32_t workers, uint64_t service);

/* What it gains to hand them out longest first. Sorts them so. */
uint64_t ana_gain_longest_first(tick_array *pieces, uint32_t workers, uint64_t service);
#endif
