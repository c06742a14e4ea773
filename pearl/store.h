/* store.h - containers for what grows with the trace: large arrays and values per call path. */
#ifndef PEARL_STORE_H
#define PEARL_STORE_H
#include "common/array.h"

#include <stdbool.h>
#include <stdint.h>

#define PEARL_NONE UINT32_MAX

typedef ARRAY(uint32_t) index_array;
typedef ARRAY(uint64_t) tick_array;
typedef ARRAY(double) pearl_column; /* a value per call path; those past its end are 0 */

/* Asks for huge pages under a large block: its first touch would otherwise cost more than filling it. */
void *pearl_prefer_huge_pages(void *block);

/* array_reserve and array_add for arrays that can become large. */
#define pearl_reserve(array, wanted)                             \
    ((void)(__builtin_expect((wanted) > (array)->capacity, 0) && \
            ((array)->items = pearl_prefer_huge_pages(           \
                 array_grow((array)->items, &(array)->capacity, (wanted), sizeof *(array)->items)))))
#define pearl_add(array) (pearl_reserve(array, (array)->count + 1), &(array)->items[(array)->count++])

/* Gives back what growth reserved. */
#define pearl_trim(array)                                                                                              \
    ((array)->count ? (void)((array)->items =                                                                          \
                                 xrealloc((array)->items, (array)->capacity = (array)->count, sizeof *(array)->items)) \
                    : array_free(array))

static inline double *pearl_column_at(pearl_column *column, uint32_t path)
{
    if (__builtin_expect(path >= column->count, 0))
        array_extend(column, (size_t)path + 1);
    return &column->items[path];
}

static inline double pearl_column_get(const pearl_column *column, uint32_t path)
{
    return path < column->count ? column->items[path] : 0;
}

/* The position of a value in a sorted list, or PEARL_NONE. */
uint32_t pearl_search(const uint32_t *sorted, size_t count, uint32_t value);

static inline uint64_t pearl_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* a - b, or 0 if that is negative. */
static inline uint64_t excess_u64(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* Lists whose items refer to each other across lists are worked off in turns, a like share of each at a time.
 * What belongs to one stretch of the run is then handled together, while it is in the cache. */
static inline size_t pearl_turn_count(size_t items, size_t lists)
{
    return 1 + items / max_u64(4096, 64 * lists);
}

/* Where a turn starts in a list of `count` items. */
static inline size_t pearl_turn_start(size_t count, size_t turn, size_t turns)
{
    return count * turn / turns;
}
#endif
