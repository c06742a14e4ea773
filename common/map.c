#include "common/map.h"

#include "common/memory.h"

#include <stdlib.h>

static struct map_entry *probe(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1, i = hash_add(0, key) & mask;
    while (map->entries[i].used && map->entries[i].key != key)
        i = (i + 1) & mask;
    return &map->entries[i];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 8;
    map->entries = xcalloc(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].used)
            *probe(map, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

uint64_t *map_at(struct map *map, uint64_t key)
{
    if (3 * map->count >= 2 * map->capacity)
        grow(map);
    struct map_entry *entry = probe(map, key);
    if (!entry->used) {
        *entry = (struct map_entry){.key = key, .used = true};
        map->count++;
    }
    return &entry->value;
}

bool map_remove(struct map *map, uint64_t key, uint64_t *value)
{
    struct map_entry *entry = map->count ? probe(map, key) : NULL;
    if (!entry || !entry->used)
        return false;
    if (value)
        *value = entry->value;
    /* Later entries of the run move up, so that no search stops at the hole. */
    size_t mask = map->capacity - 1, hole = (size_t)(entry - map->entries);
    for (size_t i = (hole + 1) & mask; map->entries[i].used; i = (i + 1) & mask) {
        size_t home = hash_add(0, map->entries[i].key) & mask;
        if (((i - home) & mask) >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].used = false;
    map->count--;
    return true;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
