#include "opari/addresses.h"

#include "epik/adapter/adapter.h"

enum { TABLES = 10, FIRST_TABLE = 1 << 10, PROBES = 8 };

struct address_entry {
    _Atomic uintptr_t address;
    _Atomic uint32_t counter;
};

static struct address_entry *_Atomic tables[TABLES];

static uint32_t size_of(unsigned level)
{
    return (uint32_t)FIRST_TABLE << 2 * level;
}

static struct address_entry *table_at(unsigned level)
{
    struct address_entry *table = atomic_load_explicit(&tables[level], memory_order_acquire);
    if (EPK_LIKELY(table))
        return table;
    struct address_entry *fresh = epk_allocate(size_of(level) * sizeof *fresh);
    if (!fresh || atomic_compare_exchange_strong(&tables[level], &table, fresh))
        return fresh;
    epk_release(fresh, size_of(level) * sizeof *fresh);
    return table;
}

_Atomic uint32_t *address_counter(uintptr_t address, uint32_t *number)
{
    uint64_t hash = hash_add(0, address);
    struct address_entry *table;
    for (uint32_t level = 0, first = 0; level < TABLES && (table = table_at(level)); first += size_of(level++)) {
        for (unsigned probe = 0; probe < PROBES; probe++) {
            uint32_t index = (hash + probe) & (size_of(level) - 1);
            uintptr_t found = atomic_load_explicit(&table[index].address, memory_order_relaxed);
            if ((!found && atomic_compare_exchange_strong(&table[index].address, &found, address)) ||
                found == address) {
                *number = first + index;
                return &table[index].counter;
            }
        }
    }
    return NULL;
}

_Atomic uint32_t *address_find(uintptr_t address)
{
    uint64_t hash = hash_add(0, address);
    struct address_entry *table;
    for (unsigned level = 0; level < TABLES && (table = tables[level]); level++)
        for (unsigned probe = 0; probe < PROBES; probe++) {
            struct address_entry *entry = &table[(hash + probe) & (size_of(level) - 1)];
            uintptr_t found = atomic_load_explicit(&entry->address, memory_order_relaxed);
            if (!found || found == address)
                return found ? &entry->counter : NULL;
        }
    return NULL;
}

uintptr_t address_of_number(uint32_t number)
{
    unsigned level = 0;
    while (number >= size_of(level))
        number -= size_of(level++);
    return atomic_load_explicit(&tables[level][number].address, memory_order_relaxed);
}
