/* collectives.h - the search in collective operations: matches them, shows each rank's part to the patterns, gives
 * the participants synchronisation points, and counts operations and bytes. MPI_Init and MPI_Finalize also give the
 * run's window. */
#ifndef ANALYZER_WAITS_COLLECTIVES_H
#define ANALYZER_WAITS_COLLECTIVES_H
#include "analyzer/waits/collector.h"
#include "pearl/violations.h"

/* The part of the run between MPI_Init and MPI_Finalize. The times are the same on all ranks. */
struct ana_run_window {
    uint64_t last_init_leave, last_finalize_enter;
    uint64_t init_ticks, finalize_ticks; /* of the longest such call */
    uint64_t finalized;                  /* whether all ranks reached MPI_Finalize */
    struct pearl_event_id
        last_finalize; /* the last Enter of MPI_Finalize, on one rank; else its location is PEARL_NONE */
};

struct ana_collective_results {
    struct ana_run_window window;
    struct pearl_violations violations; /* this rank's */
};

/* Collective. */
struct ana_collective_results ana_find_in_collectives(struct ana_collector *collector);
#endif
