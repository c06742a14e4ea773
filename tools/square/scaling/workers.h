/* workers.h - the threads that share a run's work. They are its size; helpers, and a master that only waits for its
 * POSIX threads, are not. */
#ifndef SQUARE_SCALING_WORKERS_H
#define SQUARE_SCALING_WORKERS_H
#include "tools/square/report.h"

struct working_threads {
    bool *is_member; /* by location */
    uint32_t count;
    uint32_t busiest; /* a location */
    /* Computation of all, and of the busiest. That of a master that waits for its threads counts as theirs. */
    double useful, most_useful;
};

struct working_threads workers_find(struct report *report); /* the caller frees `is_member` */
#endif
