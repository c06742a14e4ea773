#include "journal/stretches/series.h"

enum { FIRST_ENTRIES = 128 };

static struct series_count *entry_of(const struct profile_array *entries, uint64_t key)
{
    struct series_count *items = entries->items;
    size_t mask = entries->size / sizeof *items - 1, at = hash_add(0, key) & mask;
    while (items[at].key && items[at].key != key)
        at = (at + 1) & mask;
    return &items[at];
}

static bool __attribute__((noinline)) grow(struct series_table *table)
{
    struct profile_array larger = {0};
    const struct series_count *items = table->entries.items;
    if (!profile_array_append(&larger, table->entries.size ? 2 * table->entries.size : FIRST_ENTRIES * sizeof *items))
        return false;
    for (size_t i = 0; i < table->entries.size / sizeof *items; i++)
        if (items[i].key)
            *entry_of(&larger, items[i].key) = items[i];
    profile_array_release(&table->entries);
    table->entries = larger;
    return true;
}

struct series_count *series_at(struct series_table *table, uint64_t key)
{
    if (2 * table->used * sizeof(struct series_count) >= table->entries.size && !grow(table))
        return NULL;
    struct series_count *entry = entry_of(&table->entries, key);
    table->used += !entry->key;
    entry->key = key;
    return entry;
}
