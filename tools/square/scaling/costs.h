/* costs.h - divides a run's wall-clock time among its call paths, so that waiting counts for the code that is waited
 * for. A trace has this as its critical path; for a profile it is estimated from who has most of each call path. */
#ifndef SQUARE_SCALING_COSTS_H
#define SQUARE_SCALING_COSTS_H
#include "tools/square/scaling/series.h"

/* Each step from one to the next is a reason why a call path takes longer than its share of the work. */
enum level {
    LEVEL_MEAN,    /* its time, divided among all threads */
    LEVEL_SHARED,  /* among those that could run it: outside a parallel region, the masters */
    LEVEL_LONGEST, /* on the thread that has most */
    LEVEL_COST,    /* its part of the run's length */
    LEVEL_COUNT
};

struct cost {
    double seconds[LEVEL_COUNT];
    double of_busiest; /* its time on the thread that computes most */
    uint32_t path;     /* the run's own with most of it; CUBE_NONE if the run has no such call path */
    bool is_call;      /* of MPI or a thread runtime, in which threads may wait */
};

bool costs_can_follow_critical_path(const struct run *run);
/* By call path of the series; MPI's start and end cost nothing. The caller frees the result. */
struct cost *costs_of(const struct series *series, const struct run *run, bool by_critical_path);
#endif
