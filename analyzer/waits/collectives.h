/* collectives.h - counts collective operations and their bytes, shows each rank's part to the patterns, and gives the
 * participants synchronisation points. MPI_Init and MPI_Finalize also give the run's window. */
#ifndef ANALYZER_WAITS_COLLECTIVES_H
#define ANALYZER_WAITS_COLLECTIVES_H
#include "analyzer/waits/collector.h"
#include "pearl/match/collectives.h"

/* The part of the run between MPI_Init and MPI_Finalize. The times are the same on all ranks. */
struct ana_run_window {
    uint64_t last_init_leave, last_finalize_enter;
    uint64_t init_ticks, finalize_ticks; /* of the longest such call */
    uint64_t finalized;                  /* whether all ranks reached MPI_Finalize */
    struct pearl_event_id
        last_finalize; /* the last Enter of MPI_Finalize, on one rank; else its location is PEARL_NONE */
};

struct ana_collective_sink *ana_open_collectives(struct ana_collector *collector);
/* Adds a participant's value to the operation that is seen next, which counts as one instance among the worst. */
void ana_add_to_instance(struct ana_collective_sink *sink, uint32_t pattern,
                         const struct pearl_participant *participant, uint64_t value);
void ana_see_instance(struct ana_collective_sink *sink, const struct pearl_instance *instance);
/* Collective. Frees the sink. */
struct ana_run_window ana_close_collectives(struct ana_collective_sink *sink);
#endif
