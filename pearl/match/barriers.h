/* barriers.h - matches the barriers of a team's threads. Nothing here is collective. */
#ifndef PEARL_MATCH_BARRIERS_H
#define PEARL_MATCH_BARRIERS_H
#include "pearl/trace.h"

struct pearl_attendee {
    const struct pearl_member *member;
    const struct pearl_barrier *barrier;
    uint32_t since; /* the event at which it entered the team, or left its previous barrier */
};

/* A thread is ready when it has run its last task in the barrier, and the barrier opens when all are. */
struct pearl_team_barrier {
    const struct pearl_process *process;
    const struct pearl_team *team;
    ARRAY(struct pearl_attendee) attendees;
    const struct pearl_attendee *last; /* to be ready; of several, the lowest thread */
    uint64_t ready;
};

typedef void (*pearl_barrier_visitor)(void *context, const struct pearl_team_barrier *barrier);

void pearl_match_barriers(const struct pearl_trace *trace, const struct pearl_process *process,
                          pearl_barrier_visitor visit, void *context);
#endif
