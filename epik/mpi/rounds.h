/* rounds.h - keeps a loop that polls through hooked functions from filling the journal.
 *
 * A round is what the function hooks record between two polls: some returns, and then as many enters of the same
 * functions. From its first repetition on, a round's records are retracted and only counted. On its way it
 * may visit functions just to sleep in them. Those visits are dropped. */
#ifndef EPIK_MPI_ROUNDS_H
#define EPIK_MPI_ROUNDS_H
#include "epik/mpi/call.h"

/* The end of a thread's journal at some moment. */
struct journal_mark {
    uint64_t position, time, bookkeeping, sample_bytes;
    unsigned char *cursor;
};

static inline struct journal_mark journal_mark(const struct epk_thread *thread)
{
    return (struct journal_mark){epk_position(thread), thread->time, bookkeeping_stamp(thread), thread->sample_bytes,
                                 thread->head.cursor};
}

/* What the program did between two polls. */
struct round_gap {
    bool only_slept;
    bool is_idle; /* its time becomes the poll's, so its samples must go */
};

/* Retracts the records since the mark, and the time, if they are no more than a round like `*latest`; or no round at
 * all, which has depth 0. Leaves the round in `*round`, and updates `*latest` in any case. Some records of samples may
 * stay. */
bool round_retract(struct epk_thread *thread, const struct journal_mark *since, struct mpi_rounds *latest,
                   struct mpi_rounds *round, struct round_gap gap);
/* The same where all the records are those of samples, in an idle gap. */
void round_retract_samples(struct epk_thread *thread, const struct journal_mark *since);
#endif
