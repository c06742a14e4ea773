/* outside.h - work before MPI_Init and after MPI_Finalize, which the critical path and the wait states leave out.
 *
 * A report gives how long each rank spent there, but not in which call paths. Callees stand in the order of their
 * first call, so the time is shared among those that stand before MPI_Init or after MPI_Finalize, and the callers
 * of the two. */
#ifndef SQUARE_FINDINGS_OUTSIDE_H
#define SQUARE_FINDINGS_OUTSIDE_H
#include "tools/square/report.h"

struct outside_work {
    double slowest; /* the most of any thread */
    double excess;  /* of the slowest rank over the mean */
};

/* By call path; all zero if there is too little to matter. The caller frees it. */
struct outside_work *outside_find(struct report *report);

/* The mean time for which the ranks wait for each other in MPI_Init, or have ended before the last. */
double outside_idle_seconds(struct report *report);
#endif
