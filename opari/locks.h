/* locks.h - the order in which threads get each lock, mutex and critical section. A lock is known by its address,
 * and has a counter that numbers its acquisitions, so that the analysis can pair each with the release before it. */
#ifndef OPARI_LOCKS_H
#define OPARI_LOCKS_H
#include "opari/regions.h"

/* One of the thread's acquisitions that it has not released. It remembers only its latest few. */
struct holding {
    uintptr_t address;
    uint32_t order; /* 0 if the lock has no counter yet */
    /* For exclusion.c */
    uint32_t requests : 30; /* any further one is another thread's */
    uint32_t is_openmp : 1, is_counted : 1;
};

enum { MOST_HELD = 16 };
extern EPK_THREAD_LOCAL struct held_locks {
    struct holding items[MOST_HELD];
    unsigned count, forgotten;
} held_locks;

/* While the lock is held, at the thread's time. Both add to held_locks. */
void lock_acquired(struct epk_thread *thread, OTF2_Paradigm paradigm, uintptr_t address);
void lock_acquired_unrecorded(uintptr_t address);

/* Just before or after the release. */
void lock_released(struct epk_thread *thread, OTF2_Paradigm paradigm, uintptr_t address);
/* The same in two steps, of which the second may be left out. */
void lock_forget(uintptr_t address, struct holding *holding);
void lock_record_release(struct epk_thread *thread, OTF2_Paradigm paradigm, struct holding holding);

bool lock_may_be_held(uintptr_t address);

/* Ends the call that tried to get a lock. */
void lock_call_end(struct epk_thread *thread, OTF2_Paradigm paradigm, uintptr_t address, bool has_acquired);
#endif
