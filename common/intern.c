#include "common/intern.h"

/* Strings whose hashes collide take the following keys. Leaves in *key the one found, or the first free one. */
static uint32_t search(const struct intern *table, const void *bytes, size_t size, uint64_t *key)
{
    *key = hash_bytes(bytes, size);
    for (const uint64_t *number; (number = map_find(&table->numbers, *key)); ++*key) {
        const struct interned *entry = &table->entries.items[*number];
        if (entry->size == size && (!size || !memcmp(entry->bytes, bytes, size)))
            return (uint32_t)*number;
    }
    return INTERN_NONE;
}

uint32_t intern_find(const struct intern *table, const void *bytes, size_t size)
{
    uint64_t key;
    return search(table, bytes, size, &key);
}

uint32_t intern(struct intern *table, const void *bytes, size_t size)
{
    uint64_t key;
    uint32_t number = search(table, bytes, size, &key);
    if (number != INTERN_NONE)
        return number;
    void *copy = xcalloc(size + 1, 1);
    if (size)
        memcpy(copy, bytes, size);
    number = (uint32_t)table->entries.count;
    array_push(&table->entries, (struct interned){copy, size});
    *map_at(&table->numbers, key) = number;
    return number;
}

void intern_free(struct intern *table)
{
    ARRAY_EACH (entry, &table->entries)
        free(entry->bytes);
    array_free(&table->entries);
    map_free(&table->numbers);
}
