/* critical_path.h - the critical path: the chain of work without waiting that determines the run's length. It is
 * walked backwards from the end, along each location until it waited, and then along that wait's cause.
 *
 * Changing rank at every wait would cost an exchange each time. So the run is divided into one time slice per rank,
 * each rank first gets the edges from the waits of its slice to the waits before their causes, and the walk changes
 * rank once per slice. */
#ifndef ANALYZER_CAUSES_CRITICAL_PATH_H
#define ANALYZER_CAUSES_CRITICAL_PATH_H
#include "analyzer/values.h"
#include "analyzer/waits/waits.h"

struct ana_critical_part {
    uint64_t begin, end;
    uint32_t location;
};

/* What this rank's locations have of it, ordered by location and time. */
struct ana_critical_path {
    struct ana_critical_part *items;
    size_t count, capacity;
};

/* Collective. Adds the path's time per call path to `values`. The walk starts at `last_finalize` if some rank has it,
 * as in struct ana_run_window. The caller frees the result. */
struct ana_critical_path ana_follow_critical_path(const struct pearl_trace *trace, const struct ana_waits *waits,
                                                  struct pearl_event_id last_finalize, struct ana_values *values);
#endif
