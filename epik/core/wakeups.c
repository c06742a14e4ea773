/* The keys that are waited for lie in a hash table that the rank shares with its workers. An entry is a key and the
 * number of its waiters, and a key may have any entries of its bucket. */
#include "epik/adapter/wakeups.h"

#include "common/settings.h"
#include "epik/core/core.h"

enum { BUCKET = 8, COUNT_BITS = 64 - EPK_KEY_BITS, MOST_WAITERS = (1 << COUNT_BITS) - 1 };
enum { UNLISTED = MOST_AWAITED + 1 }; /* any other announcement is 1 + its entry */

EPK_THREAD_LOCAL unsigned epk_waits;
static bool is_on;

uint64_t epk_private_key(const void *address)
{
    return epk_wakeup_key((uint64_t)epk_process()->pid, (uintptr_t)address);
}

struct epk_thread *epk_waking_thread(void)
{
    struct epk_thread *thread = epk_self && is_on ? epk_thread() : NULL;
    return thread && !thread->library_depth && !atomic_load_explicit(&epk_paused, memory_order_relaxed) ? thread : NULL;
}

static unsigned bucket_of(uint64_t key)
{
    return (unsigned)(key >> 1) % (MOST_AWAITED / BUCKET) * BUCKET;
}

static unsigned announce(uint64_t key)
{
    for (unsigned first = bucket_of(key), i = first; i < first + BUCKET; i++) {
        _Atomic uint64_t *entry = &rank_page->state.awaited[i];
        uint64_t found = *entry;
        while (!(found & MOST_WAITERS) || (found >> COUNT_BITS == key && (found & MOST_WAITERS) < MOST_WAITERS))
            if (atomic_compare_exchange_weak(entry, &found, key << COUNT_BITS | ((found & MOST_WAITERS) + 1)))
                return 1 + i;
    }
    rank_page->state.unlisted_waiters++;
    return UNLISTED;
}

bool epk_is_awaited(uint64_t key)
{
    for (unsigned first = bucket_of(key), i = first; i < first + BUCKET; i++) {
        uint64_t found = rank_page->state.awaited[i];
        if (found >> COUNT_BITS == key && found & MOST_WAITERS)
            return true;
    }
    return rank_page->state.unlisted_waiters;
}

unsigned epk_wait_begin(struct epk_thread *thread, struct epk_region *region, const void *site, uint64_t key)
{
    uint64_t now = epk_now();
    unsigned announcement = key ? announce(key) : EPK_UNANNOUNCED;
    epk_waits++;
    epk_call_begin_at(thread, region, site, now);
    epk_enter_library(thread, true);
    return announcement;
}

void epk_wait_end(struct epk_thread *thread, unsigned announcement, uint64_t woken_by)
{
    if (announcement == UNLISTED)
        rank_page->state.unlisted_waiters--;
    else if (announcement != EPK_UNANNOUNCED)
        rank_page->state.awaited[announcement - 1]--;
    epk_leave_library(thread);
    epk_advance(thread, epk_now());
    if (woken_by)
        EPK_RECORD(thread, THREADS_PARAMETER, THREADS_WOKEN, woken_by);
    epk_call_end_at(thread, thread->time);
}

static void start(void)
{
    is_on = setting_on(SETTING_PTHREADS);
}

static void __attribute__((constructor(102))) register_wakeups(void)
{
    static struct epk_adapter adapter = {.start = start, .runs_in_workers = true};
    epk_register(&adapter);
}
