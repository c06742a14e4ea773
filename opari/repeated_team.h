/* repeated_team.h - the fast path of teams.h, inline for the usual case: a repeated team, which is forked with the
 * same threads in the same team slots as last time. All of the master's instructions delay the team, and an empty
 * region takes only about a microsecond. */
#ifndef OPARI_REPEATED_TEAM_H
#define OPARI_REPEATED_TEAM_H
#include "opari/teams.h"

/* Shared with teams.c */

extern EPK_THREAD_LOCAL struct member *previous_member; /* of the team that the thread left last, or NULL */
extern EPK_THREAD_LOCAL struct team *spare_teams;

void team_leave_previous(const struct fork *fork, struct fork_instance instance, unsigned index); /* on a worker */

static inline bool keeps_slot(const struct member *member, const struct fork *fork, struct fork_instance instance,
                              unsigned index)
{
    return member->team == fork->team && member->index == index && member->instance + 1 == instance.number;
}

static inline void enter_team(struct member *member, const struct fork *fork, struct fork_instance instance,
                              unsigned size)
{
    member->outer = innermost_member;
    member->site = fork->site;
    member->instance = instance.number;
    member->size = size < THREADS_MOST_SLOTS ? size : THREADS_MOST_SLOTS;
    member->has_left = member->is_closing = false;
    innermost_member = member;
}

static inline void note_leaving(struct member *member)
{
    member->is_in_barrier = false;
    member->has_left = true;
    previous_member = member;
}

/* Leaves from a closing barrier in which nothing has happened; any record would have ended the fast-path sequence.
 * On the master this also records the join. */
EPK_INLINE bool leave_on_fast_path(struct member *member, uint64_t ticks)
{
    if (EPK_UNLIKELY(!member->is_in_barrier || member->workshare ||
                     !epk_fast_end_barrier_and_call(epk_self, ticks, THREADS_TEAM_DONE)))
        return false;
    note_leaving(member);
    return true;
}

static inline void publish_end(struct team *team, uint64_t end)
{
    unsigned size = team->master.size;
    team->instance.previous_end = end;
    for (unsigned index = 1; index < size; index++)
        atomic_store_explicit(&team->slots[index].end, end, memory_order_relaxed);
}

static inline void push_team(struct team **list, struct team *team)
{
    team->next_spare = *list;
    *list = team;
}

static inline void recycle_team(struct team *team)
{
    team->instance.number++;
    push_team(&spare_teams, team);
}

/* For the adapter */

EPK_INLINE struct team *team_fork_repeated(const void *site, unsigned threads_asked_for)
{
    struct epk_thread *thread = epk_self;
    struct team *team = spare_teams;
    /* A thread with a spare team has a journal. A pause that it has not applied yet has closed its fast path. */
    if (EPK_UNLIKELY(
            !team || announced_region || !atomic_load_explicit(&epk_recording, memory_order_relaxed) || thread->busy ||
            thread->paused || thread->library_depth ||
            !epk_fast_record_short(thread, (struct epk_short_record){THREADS_FORK, threads_asked_for}, NULL, site)))
        return team_fork(site, threads_asked_for);
    spare_teams = team->next_spare;
    team->fork.region = &openmp.parallel;
    team->fork.site = site;
    return team;
}

EPK_INLINE struct member *team_begin_repeated(const struct fork *fork, struct fork_instance instance, unsigned index,
                                              unsigned size)
{
    if (index)
        team_leave_previous(fork, instance, index);
    struct member *member = previous_member;
    if (EPK_UNLIKELY(!member || !keeps_slot(member, fork, instance, index) || fork->region != &openmp.parallel ||
                     member->is_translated ||
                     !epk_fast_record_short(epk_self, (struct epk_short_record){THREADS_TEAM_REPEAT, size},
                                            fork->region, fork->site)))
        return team_begin(fork, instance, index, size);
    enter_team(member, fork, instance, size);
    return member;
}

EPK_INLINE void team_end_and_join(struct team *team)
{
    uint64_t end = epk_fast_now();
    if (EPK_UNLIKELY(!leave_on_fast_path(&team->master, end))) {
        team_end(team);
        team_join(team);
        return;
    }
    innermost_member = team->master.outer;
    publish_end(team, end);
    recycle_team(team);
}
#endif
