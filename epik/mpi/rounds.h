/* rounds.h - the way of a polling loop out of its functions and back into the same ones.
 *
 * Function hooks record that way between any two polls. From the second time on, it is taken back and counted. */
#ifndef EPIK_MPI_ROUNDS_H
#define EPIK_MPI_ROUNDS_H
#include "epik/mpi/call.h"

/* The end of a thread's journal at some moment. */
struct journal_mark {
    uint64_t position, time, upkeep;
    unsigned char *cursor;
};

static inline struct journal_mark journal_mark(const struct epk_thread *thread)
{
    return (struct journal_mark){epk_position(thread), thread->time, upkeep_of(thread), thread->head.cursor};
}

/* Takes back the records since the mark, and the time, if they are no more than a round like `*latest`; or no round
 * at all, which has depth 0. Leaves the round in `*round`, and updates `*latest` in any case. */
bool round_take_back(struct epk_thread *thread, const struct journal_mark *since, struct mpi_rounds *latest,
                     struct mpi_rounds *round);
#endif
