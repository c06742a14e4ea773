/* slots.h - the table that lets an enter record name a function, call site or call stack by a short number, its
 * slot. Each thread has its own: a hash table with Fibonacci hashing and linear probing. The hooks in assembler
 * search it too. */
#ifndef EPIK_ADAPTER_SLOTS_H
#define EPIK_ADAPTER_SLOTS_H
#include "journal/format.h"

#define SLOT_MULTIPLIER 0x9e3779b97f4a7c15
#define SLOT_SHIFT (64 - JOURNAL_SLOT_BITS)

/* The bytes from the keys to a flag for each slot: its function is throttled. */
#define THROTTLED_AFTER_SLOTS (JOURNAL_SLOTS * 8)

#ifndef __ASSEMBLER__
#include "epik/adapter/adapter.h"

/* A function's key is an address in it. Other keys are hashes, marked in their top bits. */
#define KEY_FREE 0
#define KEY_FORGOTTEN 1
#define KEY_CALL (1ULL << 62)
#define KEY_REGION (2ULL << 62) /* also for stacks and short records */
#define KEY_SAMPLE (3ULL << 62)

static inline uint64_t key_of_hash(uint64_t mark, uint64_t hash)
{
    return mark | hash >> 2;
}

static inline uint64_t key_of_site(uint64_t mark, uint64_t meaning, const void *site)
{
    return mark | ((uintptr_t)site + meaning * SLOT_MULTIPLIER) % KEY_CALL;
}

static inline bool slot_is_function(const struct epk_thread *thread, unsigned slot)
{
    return __atomic_load_n(&thread->slots[slot], __ATOMIC_RELAXED) < KEY_CALL;
}

/* Leaves in *slot the key's slot, or else the free one where it belongs. */
static inline bool slot_find(const struct epk_thread *thread, uint64_t key, unsigned *slot)
{
    uint64_t found;
    *slot = (unsigned)(key * SLOT_MULTIPLIER >> SLOT_SHIFT);
    while (EPK_UNLIKELY((found = __atomic_load_n(&thread->slots[*slot], __ATOMIC_RELAXED)) != key) && found != KEY_FREE)
        *slot = (*slot + 1) % JOURNAL_SLOTS;
    return found == key;
}
#endif
#endif
