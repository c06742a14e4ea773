/* store.h - containers for what grows with the trace: values per call path, and helpers for large arrays. */
#ifndef PEARL_STORE_H
#define PEARL_STORE_H
#include "common/array.h"

#include <stdbool.h>
#include <stdint.h>

#define PEARL_NONE UINT32_MAX

typedef ARRAY(uint32_t) index_array;
typedef ARRAY(uint64_t) tick_array;
typedef ARRAY(double) pearl_column; /* a value per call path; those past its end are 0 */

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

/* Gives the system the pages of a block that lie before `end`, where those before `done` have gone already. They
 * must not be read again. */
void pearl_release(void *block, size_t done, size_t end);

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
#endif
