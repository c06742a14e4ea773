/* teams.h - the one set of OpenMP events (fork and join, teams, barriers, work-sharing, tasks), onto which the
 * libgomp, OMPT and POMP2 adapters map.
 *
 * The runtime's adapter, libgomp or OMPT, starts and ends teams. The constructs inside a team come from that adapter
 * too, unless OPARI2's translation announced the team: then they come from POMP2. So nothing is recorded twice.
 * Whether a team is recorded is settled at its fork, so that its members' barriers match even across a pause. All
 * functions work on the calling thread. */
#ifndef OPARI_TEAMS_H
#define OPARI_TEAMS_H
#include "epik/adapter/fast_path.h"
#include "journal/threads.h"
#include "opari/regions.h"

#include <stddef.h>

enum { FALSE_SHARING_GAP = 512 }; /* beyond what a processor prefetches along with a cache line */

/* One thread's part in a recorded team. */
struct member {
    struct epk_thread *thread;
    struct team *team;
    struct member *outer;
    const void *site;
    struct epk_region *workshare; /* the open one, or NULL */
    uint32_t instance, index, size;
    uint32_t dimensions; /* of its latest doacross loop */
    bool is_translated, is_in_barrier, has_left;
    bool is_closing; /* it has finished the body under libgomp, and only the next fork will tell it more */
};

/* What members need to know of a fork, and what usually stays the same from one to the next. */
struct fork {
    struct team *team;
    struct epk_region *region; /* NULL if this instance is not recorded */
    const void *site;
    uint64_t origin; /* only in a summary */
    uint32_t team_number;
};

/* What changes with each fork. */
struct fork_instance {
    uint64_t previous_end; /* when the instance before it ended */
    uint32_t number;
};

/* A thread's forks at one depth of nesting. Each is an instance, and a team slot is a member's index in it. Never
 * freed: a worker may look at it long after the join. */
struct team {
    struct fork fork; /* the latest */
    struct fork_instance instance;
    char gap[FALSE_SHARING_GAP];
    struct member master;
    struct team *next_spare;
    struct team_slot_state {
        _Atomic uint64_t end;    /* of the latest instance that used this slot */
        _Atomic uint32_t holder; /* the thread's number plus 1 */
    } slots[THREADS_MOST_SLOTS];
};

extern EPK_THREAD_LOCAL struct member *innermost_member;
extern EPK_THREAD_LOCAL struct epk_region *announced_region; /* the translator's name for the next team */

/* NULL outside recorded teams. Once recording has stopped, forks go unnoticed. */
static inline struct member *team_member(void)
{
    struct member *member = innermost_member;
    if (!member || member->has_left || member->thread->library_depth)
        return NULL;
    return EPK_UNLIKELY(member->is_closing) && !epk_recording ? NULL : member;
}

/* The same, if the runtime's adapter records the team's constructs. */
static inline struct member *runtime_member(void)
{
    struct member *member = team_member();
    return member && !member->is_translated ? member : NULL;
}

/* For what may also happen outside a team, as locks do. NULL if it is not to be recorded. */
static inline struct epk_thread *thread_unless_paused(void)
{
    struct epk_thread *thread = epk_rank_thread();
    return thread && !thread->library_depth && !atomic_load_explicit(&epk_paused, memory_order_relaxed) ? thread : NULL;
}

/* Starts the recorder. NULL if it does not record; then none of the calls below follows. */
struct team *team_fork(const void *site, unsigned threads_asked_for);
/* On each member. NULL if the instance is not recorded. */
struct member *team_begin(const struct fork *fork, struct fork_instance instance, unsigned index, unsigned size);
/* Ends the member's records. A barrier that it is in lasts until the team's end. */
void team_leave(struct member *member);
/* On each member; does nothing if the thread is not in that team. A worker may call it late, or not at all: no
 * runtime hands it control at the end of the closing barrier. Its next team, or its own end, then does so. */
void team_end(struct team *team);
void team_join(struct team *team);

EPK_INLINE void barrier_begin(struct member *member, struct epk_region *region, const void *site)
{
    if (!epk_fast_begin_barrier(member->thread, region, site))
        epk_begin_barrier(member->thread, region, site);
    member->is_in_barrier = true;
}

EPK_INLINE void barrier_end(struct member *member)
{
    member->is_in_barrier = false;
    epk_fast_end_barrier(member->thread);
}

/* Work-sharing constructs do not nest. A beginning ends the previous one, and an end without one is ignored. */
void workshare_begin(struct member *member, struct epk_region *region, const void *site);

static inline void workshare_end(struct member *member)
{
    if (EPK_LIKELY(!member->workshare))
        return;
    epk_region_end(member->thread, member->workshare, epk_now());
    member->workshare = NULL;
}

/* Tasks nest on a thread. One that moves to another thread ends as incomplete, and begins again. */
struct task {
    uint32_t creator, generation;
};
struct task task_create(struct member *member);
/* For each address in the depend clauses of the task that was just created. The analysis pairs them. */
static inline void task_depends(struct member *member, enum threads_parameter how, const void *address)
{
    EPK_RECORD(member->thread, THREADS_PARAMETER, how, (uintptr_t)address);
}

void task_begin(struct member *member, struct task task, bool is_untied, const void *site);
void task_end(struct member *member, bool is_complete);
#endif
