/* exclusion.h - OpenMP's locks and critical sections, onto which the libgomp, OMPT and POMP2 adapters map.
 *
 * At a hot site (hot.h), an acquisition that meets no other thread is only counted. One that does is recorded, and so
 * is the release that it waits for. Not all of these locks can be tried, so threads learn of each other from a table
 * of their own, in which each notes its request and its release.
 *
 * The adapter makes all of these calls even where nothing is to be recorded, and then passes no thread. */
#ifndef OPARI_EXCLUSION_H
#define OPARI_EXCLUSION_H
#include "opari/teams.h"

struct exclusion {
    struct epk_thread *thread;
    uintptr_t address;         /* of the lock */
    struct epk_region *region; /* the call, or the critical section */
    struct epk_region *block;  /* a critical section's body; NULL for a lock */
    const void *site;
};

enum exclusion_wait {
    REQUEST_WAITS, /* until it is granted */
    REQUEST_TRIES, /* it is granted or refused at once */
    REQUEST_EITHER /* and a refusal goes untold, so the call appears only once it has succeeded */
};

/* Before the runtime is asked, and after its answer. */
void exclusion_request(const struct exclusion *wanted, enum exclusion_wait kind);
void exclusion_answered(bool is_granted);

/* Around the runtime's release; or both after it. */
void exclusion_releasing(const struct exclusion *held);
void exclusion_released(void);

/* A translated team's critical sections come from POMP2. */
static inline bool runtime_reports_criticals(void)
{
    const struct member *member = team_member();
    return !member || !member->is_translated;
}

static inline struct exclusion critical_at(uintptr_t address, const void *site)
{
    return (struct exclusion){thread_unless_paused(), address, &openmp.critical, &openmp.critical_block, site};
}
#endif
