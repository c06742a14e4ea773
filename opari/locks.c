#include "opari/locks.h"

#include "opari/addresses.h"
#include "opari/critical.h"

enum { MOST_HELD = 16 };

EPK_THREAD_LOCAL uint64_t open_criticals;

/* The thread's latest acquisitions that it has not released. OMPT reports a release when the next thread may have the
 * lock already, so the lock's own counter will not do. */
static EPK_THREAD_LOCAL struct holding {
    uint32_t lock, order;
} held[MOST_HELD];
static EPK_THREAD_LOCAL unsigned held_count, forgotten_count;

static struct holding *find_held(uint32_t lock)
{
    for (unsigned i = held_count; i--;)
        if (held[i].lock == lock)
            return &held[i];
    return NULL;
}

static void forget(struct holding *holding)
{
    for (held_count--; holding < held + held_count; holding++)
        holding[0] = holding[1];
}

void lock_acquired(struct epk_thread *thread, OTF2_Paradigm paradigm, uintptr_t address)
{
    uint32_t lock;
    _Atomic uint32_t *counter = address_counter(address, &lock);
    if (!counter)
        return;
    uint32_t order = atomic_load_explicit(counter, memory_order_relaxed);
    const struct holding *earlier = find_held(lock);
    bool is_nested = earlier && earlier->order == order;
    if (!is_nested)
        atomic_store_explicit(counter, ++order, memory_order_relaxed);
    if (held_count == MOST_HELD) {
        forget(held);
        forgotten_count++;
    }
    held[held_count++] = (struct holding){lock, order};
    EPK_RECORD(thread, THREADS_ACQUIRE, paradigm, lock, order);
}

void lock_released(struct epk_thread *thread, OTF2_Paradigm paradigm, uintptr_t address)
{
    uint32_t lock;
    _Atomic uint32_t *counter = address_counter(address, &lock);
    if (!counter)
        return;
    struct holding *holding = find_held(lock);
    uint32_t order = holding ? holding->order : atomic_load_explicit(counter, memory_order_relaxed);
    if (holding)
        forget(holding);
    else if (forgotten_count)
        forgotten_count--;
    if (order)
        EPK_RECORD(thread, THREADS_RELEASE, paradigm, lock, order);
}

bool lock_may_be_held(uintptr_t address)
{
    uint32_t lock;
    return forgotten_count || (held_count && address_counter(address, &lock) && find_held(lock));
}

void lock_call_end(struct epk_thread *thread, OTF2_Paradigm paradigm, uintptr_t address, bool has_acquired)
{
    uint64_t now = epk_now();
    if (has_acquired) {
        epk_advance(thread, now);
        lock_acquired(thread, paradigm, address);
    }
    epk_call_end_at(thread, now);
}

void critical_block_begin(struct epk_thread *thread, struct epk_region *block, const void *site, uintptr_t address)
{
    uint64_t now = epk_now();
    epk_advance(thread, now);
    lock_acquired(thread, OTF2_PARADIGM_OPENMP, address);
    epk_call_begin_at(thread, block, site, now);
}

void critical_block_end(struct epk_thread *thread, uintptr_t address)
{
    epk_call_end(thread);
    lock_released(thread, OTF2_PARADIGM_OPENMP, address);
}
