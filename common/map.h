/* map.h - a hash map from 64-bit keys to 64-bit values, with open addressing and linear probing. A zeroed map is empty;
 * any key is allowed. A value's address holds until the next insertion or removal. */
#ifndef COMMON_MAP_H
#define COMMON_MAP_H
#include "common/hash.h"

#include <stdbool.h>

struct map_entry {
    uint64_t key, value;
    bool used;
};

struct map {
    struct map_entry *entries; /* to visit all: those of the `capacity` entries that are used */
    size_t count, capacity;
};

/* NULL if the key is absent. */
static inline uint64_t *map_find(const struct map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    size_t mask = map->capacity - 1;
    for (size_t i = hash_add(0, key) & mask; map->entries[i].used; i = (i + 1) & mask)
        if (map->entries[i].key == key)
            return &map->entries[i].value;
    return NULL;
}

/* Adds an absent key with the value 0. */
uint64_t *map_at(struct map *map, uint64_t key) __attribute__((returns_nonnull));
/* Returns whether the key was there, and then its value if `value` is not NULL. */
bool map_remove(struct map *map, uint64_t key, uint64_t *value);
void map_free(struct map *map); /* leaves it empty */
#endif
