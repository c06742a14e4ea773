/* visits.h - what the long functions of a thread call, in order. Not collective.
 *
 * Only calls that were recorded one by one are evidence. A function that is known from samples and stacks is seen by
 * chance, and two of its visits look like one. So it counts as visited when a recorded call below it follows one that
 * was below another callee of its caller. */
#ifndef ANALYZER_LOOP_VISITS_H
#define ANALYZER_LOOP_VISITS_H
#include "pearl/trace.h"

struct ana_visit {
    uint32_t event, callee;
};
typedef ARRAY(struct ana_visit) ana_visit_array;

/* Arrays go by call path of the process. */
struct ana_visits {
    const struct pearl_trace *trace;
    const struct pearl_location *location;
    uint64_t *ticks;       /* with those of the callees, but without MPI's start and end */
    uint64_t *mpi_ticks;   /* of those */
    uint64_t least_ticks;  /* of a long function, and of a main loop */
    bool *is_recorded;     /* each of its visits is in the trace */
    bool *is_folded;       /* though some share one event */
    ana_visit_array *from; /* what it calls, once that is listed */
    ARRAY(struct pearl_stretch) pauses;
};

struct ana_visits ana_measure_visits(const struct pearl_trace *trace, const struct pearl_location *location);
/* Finds the pauses, and fills `from` for some more call paths, in one pass over the events. */
void ana_list_visits(struct ana_visits *visits, const bool *is_listed);
void ana_visits_free(struct ana_visits *visits);
#endif
