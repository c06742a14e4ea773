/* wakeups.h - waiting for a semaphore, a pipe or the like, among the threads of a rank and its workers.
 *
 * Each such object has a key. A wait is a call, which names the key if it succeeds. Whoever ends it records a
 * notification with that key, and the analysis pairs the two by their times. Waiters announce themselves, so nothing
 * needs to be recorded of an object that nobody waits for. */
#ifndef EPIK_ADAPTER_WAKEUPS_H
#define EPIK_ADAPTER_WAKEUPS_H
#include "epik/adapter/adapter.h"
#include "journal/threads.h"

enum { EPK_KEY_BITS = 48, EPK_UNANNOUNCED = 0 };

/* Never 0. `scope` tells apart what may have the same number, such as an address in two processes. */
static inline uint64_t epk_wakeup_key(uint64_t scope, uint64_t number)
{
    return hash_add(hash_add(0, scope), number) >> (64 - EPK_KEY_BITS) | 1;
}

EPK_EXPORT uint64_t epk_private_key(const void *address); /* of an object that only this process has */

/* The calling thread, unless it is paused, inside a library or, as it has no journal, a library's own. */
EPK_EXPORT struct epk_thread *epk_waking_thread(void);

/* Begins the call before the thread blocks, so that it counts if the process is killed, and enters the library. `key`
 * is 0 if its notifications are always recorded. The result, which is then EPK_UNANNOUNCED, is for epk_wait_end, where
 * `woken_by` is a key, or 0 if the wait has failed or timed out. */
EPK_EXPORT unsigned epk_wait_begin(struct epk_thread *thread, struct epk_region *region, const void *site,
                                   uint64_t key);
EPK_EXPORT void epk_wait_end(struct epk_thread *thread, unsigned announcement, uint64_t woken_by);

EPK_EXPORT extern EPK_THREAD_LOCAL unsigned epk_waits; /* how many the thread has begun */

/* May be true for nothing, as after a waiter was killed. */
EPK_EXPORT bool epk_is_awaited(uint64_t key);
#endif
