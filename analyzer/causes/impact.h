/* impact.h - compares each thread's profile with that of the critical path. A call path's critical-path imbalance is
 * its time on the path beyond the mean of all threads. Its performance impact is its own time plus a part of the
 * time that threads spend off the path, in proportion to how much longer it runs on the path than on them. */
#ifndef ANALYZER_CAUSES_IMPACT_H
#define ANALYZER_CAUSES_IMPACT_H
#include "analyzer/values.h"

/* Collective. Reads the columns of time, waits and the critical path, and adds those of imbalance and impact. */
void ana_add_impact(const struct pearl_trace *trace, const struct ana_patterns *patterns, struct ana_values *values);
#endif
