/* ordered.h - the events of ordered loops that their blocks do not show. Nothing is shared between the threads: the
 * analysis pairs a doacross loop's sinks and sources by their iterations, and puts turns in order by their times. */
#ifndef OPARI_ORDERED_H
#define OPARI_ORDERED_H
#include "opari/teams.h"

/* One number for an iteration of the member's doacross loop. */
static inline uint64_t ordered_iteration(const struct member *member, const uint64_t *indices)
{
    uint64_t iteration = indices[0];
    for (uint32_t i = 1; i < member->dimensions; i++)
        iteration = hash_add(hash_add(0, iteration), indices[i]);
    return iteration;
}

/* Directly before the runtime lets others go on. */
static inline void ordered_source(struct member *member, uint64_t iteration)
{
    epk_advance(member->thread, epk_now());
    EPK_RECORD(member->thread, THREADS_PARAMETER, THREADS_SOURCE, iteration);
}

static inline void ordered_wait_begin(struct member *member, const void *site)
{
    epk_call_begin(member->thread, &openmp.ordered, site);
}

/* For THREADS_SINK or THREADS_TURN. */
static inline void ordered_wait_end(struct member *member, enum threads_parameter what, uint64_t value)
{
    epk_advance(member->thread, epk_now());
    EPK_RECORD(member->thread, THREADS_PARAMETER, what, value);
    epk_call_end_at(member->thread, member->thread->time);
}
#endif
