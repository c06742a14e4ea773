/* again.h - teams.h's functions, inline for the usual case: a team that is forked again with the same members.
 * All of the master's instructions delay the team, and an empty region takes only about a microsecond. */
#ifndef OPARI_AGAIN_H
#define OPARI_AGAIN_H
#include "opari/teams.h"

/* Shared with teams.c */

extern EPK_THREAD_LOCAL struct member *left_last; /* the thread's part in the team that it left last, or NULL */
extern EPK_THREAD_LOCAL struct team *spare_teams;

void team_leave_previous(const struct fork *fork, struct turn turn, unsigned index); /* on a worker */

static inline bool keeps_seat(const struct member *member, const struct fork *fork, struct turn turn, unsigned index)
{
    return member->team == fork->team && member->index == index && member->instance + 1 == turn.instance;
}

static inline void take_part(struct member *member, const struct fork *fork, struct turn turn, unsigned size)
{
    member->outer = innermost_member;
    member->site = fork->site;
    member->instance = turn.instance;
    member->size = size < THREADS_MOST_SLOTS ? size : THREADS_MOST_SLOTS;
    member->has_left = member->is_closing = false;
    innermost_member = member;
}

static inline void note_leaving(struct member *member)
{
    member->is_in_barrier = false;
    member->has_left = true;
    left_last = member;
}

/* From a closing barrier in which nothing has happened, as any record would have ended the run.
 * On the master this also records the join. */
EPK_INLINE bool leave_quickly(struct member *member, uint64_t ticks)
{
    if (EPK_UNLIKELY(!member->is_in_barrier || member->workshare ||
                     !epk_quick_end_two(epk_self, ticks, THREADS_TEAM_DONE)))
        return false;
    note_leaving(member);
    return true;
}

static inline void tell_end(struct team *team, uint64_t end)
{
    unsigned size = team->master.size;
    team->turn.previous_end = end;
    for (unsigned index = 1; index < size; index++)
        atomic_store_explicit(&team->seats[index].end, end, memory_order_relaxed);
}

static inline void push_team(struct team **list, struct team *team)
{
    team->next_spare = *list;
    *list = team;
}

static inline void put_back(struct team *team)
{
    team->turn.instance++;
    push_team(&spare_teams, team);
}

/* For the adapter */

EPK_INLINE struct team *team_fork_again(const void *site, unsigned threads_asked_for)
{
    struct epk_thread *thread = epk_self;
    struct team *team = spare_teams;
    /* A thread with a spare team has been adopted. A pause that it has not followed yet has ended its run. */
    if (EPK_UNLIKELY(!team || announced_region || !atomic_load_explicit(&epk_recording, memory_order_relaxed) ||
                     thread->busy || thread->paused || thread->library_depth ||
                     !epk_quick_note(thread, (struct epk_note){THREADS_FORK, threads_asked_for}, NULL, NULL)))
        return team_fork(site, threads_asked_for);
    spare_teams = team->next_spare;
    team->fork.region = &openmp.parallel;
    team->fork.site = site;
    return team;
}

EPK_INLINE struct member *team_begin_again(const struct fork *fork, struct turn turn, unsigned index, unsigned size)
{
    if (index)
        team_leave_previous(fork, turn, index);
    struct member *member = left_last;
    if (EPK_UNLIKELY(!member || !keeps_seat(member, fork, turn, index) || fork->region != &openmp.parallel ||
                     member->is_translated ||
                     !epk_quick_note(epk_self, (struct epk_note){THREADS_TEAM_REPEAT, size}, fork->region, fork->site)))
        return team_begin(fork, turn, index, size);
    take_part(member, fork, turn, size);
    return member;
}

EPK_INLINE void team_end_and_join(struct team *team)
{
    uint64_t end = epk_quick_now();
    if (EPK_UNLIKELY(!leave_quickly(&team->master, end))) {
        team_end(team);
        team_join(team);
        return;
    }
    innermost_member = team->master.outer;
    tell_end(team, end);
    put_back(team);
}
#endif
