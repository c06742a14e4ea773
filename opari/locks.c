#include "opari/locks.h"

#include "journal/threads.h"
#include "opari/addresses.h"

/* OMPT reports a release when the next thread may have the lock already, so the lock's own counter will not do. */
EPK_THREAD_LOCAL struct held_locks held_locks;

/* A lock gets a counter only once it is recorded, as a program may have millions. This number stands for the latest
 * acquisition before that. */
enum { EARLIER_ORDER = 1 };

/* The addresses that have been acquired without a counter, as a Bloom filter with one hash. */
static _Atomic bool *may_have_earlier(uintptr_t address)
{
    enum { BITS = 16 };
    static _Atomic bool flags[1 << BITS];
    return &flags[hash_add(0, address) >> (64 - BITS)];
}

static struct holding *find_held(uintptr_t address)
{
    for (unsigned i = held_locks.count; i--;)
        if (held_locks.items[i].address == address)
            return &held_locks.items[i];
    return NULL;
}

static void forget(struct holding *holding)
{
    for (held_locks.count--; holding < held_locks.items + held_locks.count; holding++)
        holding[0] = holding[1];
}

static struct holding *remember(uintptr_t address, uint32_t order)
{
    if (held_locks.count == MOST_HELD) {
        forget(held_locks.items);
        held_locks.forgotten++;
    }
    held_locks.items[held_locks.count] = (struct holding){.address = address, .order = order};
    return &held_locks.items[held_locks.count++];
}

/* The acquisitions of a nested lock share a number. */
static uint32_t next_order(uintptr_t address, _Atomic uint32_t *counter)
{
    uint32_t order = atomic_load_explicit(counter, memory_order_relaxed);
    if (!order && atomic_load_explicit(may_have_earlier(address), memory_order_relaxed))
        order = EARLIER_ORDER;
    const struct holding *outer = find_held(address);
    order += !outer || (outer->order ? outer->order : EARLIER_ORDER) != order;
    atomic_store_explicit(counter, order, memory_order_relaxed);
    return order;
}

void lock_acquired(struct epk_thread *thread, OTF2_Paradigm paradigm, uintptr_t address)
{
    uint32_t lock;
    _Atomic uint32_t *counter = address_counter(address, &lock);
    uint32_t order = remember(address, counter ? next_order(address, counter) : 0)->order;
    if (order)
        EPK_RECORD(thread, THREADS_ACQUIRE, paradigm, lock, order);
}

void lock_acquired_unrecorded(uintptr_t address)
{
    _Atomic uint32_t *counter = address_find(address);
    if (!counter && !atomic_load_explicit(may_have_earlier(address), memory_order_relaxed))
        atomic_store_explicit(may_have_earlier(address), true, memory_order_relaxed);
    remember(address, counter ? next_order(address, counter) : 0);
}

void lock_forget(uintptr_t address, struct holding *holding)
{
    struct holding *found = find_held(address);
    if (found) {
        *holding = *found;
        forget(found);
        return;
    }
    held_locks.forgotten -= held_locks.forgotten != 0;
    _Atomic uint32_t *counter = address_find(address);
    *holding = (struct holding){address, .order = counter ? atomic_load_explicit(counter, memory_order_relaxed) : 0};
}

void lock_record_release(struct epk_thread *thread, OTF2_Paradigm paradigm, struct holding holding)
{
    uint32_t lock, order = holding.order;
    if (!order && atomic_load_explicit(may_have_earlier(holding.address), memory_order_relaxed))
        order = EARLIER_ORDER;
    if (order && address_counter(holding.address, &lock))
        EPK_RECORD(thread, THREADS_RELEASE, paradigm, lock, order);
}

void lock_released(struct epk_thread *thread, OTF2_Paradigm paradigm, uintptr_t address)
{
    struct holding holding;
    lock_forget(address, &holding);
    lock_record_release(thread, paradigm, holding);
}

bool lock_may_be_held(uintptr_t address)
{
    return held_locks.forgotten || find_held(address);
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
