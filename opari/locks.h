/* locks.h - the order in which threads get each lock, mutex and critical section. A lock is known by its address,
 * and has a counter that numbers its acquisitions, so that the analysis can pair each with the release before it. */
#ifndef OPARI_LOCKS_H
#define OPARI_LOCKS_H
#include "opari/regions.h"

/* Both happen at the thread's time: the first while the lock is held, the second just before or after its release. */
void lock_acquired(struct epk_thread *thread, OTF2_Paradigm paradigm, uintptr_t address);
void lock_released(struct epk_thread *thread, OTF2_Paradigm paradigm, uintptr_t address);

/* Whether the thread's acquisition was recorded, or may have been: it remembers only its latest few. */
bool lock_may_be_held(uintptr_t address);

/* Ends the call that tried to get a lock. */
void lock_call_end(struct epk_thread *thread, OTF2_Paradigm paradigm, uintptr_t address, bool has_acquired);

/* The body of a critical section, inside the call that waited for it. */
void critical_block_begin(struct epk_thread *thread, struct epk_region *block, const void *site, uintptr_t address);
void critical_block_end(struct epk_thread *thread, uintptr_t address);
#endif
