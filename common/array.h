/* array.h - growable arrays of any type. A zeroed array is empty; growth moves the items.
 * The macros evaluate the array argument more than once. */
#ifndef COMMON_ARRAY_H
#define COMMON_ARRAY_H
#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

#define ARRAY(type)             \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

typedef ARRAY(unsigned char) byte_array;
typedef ARRAY(char *) string_array;

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) __attribute__((returns_nonnull));

#define array_reserve(array, wanted)                                                \
    ((void)(__builtin_expect((wanted) > (array)->capacity || !(array)->items, 0) && \
            ((array)->items = array_grow((array)->items, &(array)->capacity, (wanted), sizeof *(array)->items))))

/* Adds one uninitialised item and gives its address. */
#define array_add(array) (array_reserve(array, (array)->count + 1), &(array)->items[(array)->count++])

/* The value may be a compound literal, and may read the array. */
#define array_push(array, ...)                               \
    do {                                                     \
        __typeof__(*(array)->items) pushed_ = (__VA_ARGS__); \
        *array_add(array) = pushed_;                         \
    } while (0)

#define array_append(array, source, length)                                                        \
    do {                                                                                           \
        size_t appended_ = (length);                                                               \
        array_reserve(array, (array)->count + appended_);                                          \
        if (appended_)                                                                             \
            memcpy((array)->items + (array)->count, (source), appended_ * sizeof *(array)->items); \
        (array)->count += appended_;                                                               \
    } while (0)

/* Makes the array at least this long; new items are zero. */
#define array_extend(array, length)                                                                            \
    do {                                                                                                       \
        size_t extended_ = (length);                                                                           \
        array_reserve(array, extended_);                                                                       \
        if (extended_ > (array)->count) {                                                                      \
            memset((array)->items + (array)->count, 0, (extended_ - (array)->count) * sizeof *(array)->items); \
            (array)->count = extended_;                                                                        \
        }                                                                                                      \
    } while (0)

#define array_last(array) (&(array)->items[(array)->count - 1])
#define array_sort(array, compare) \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare) : (void)0)
#define array_free(array) (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

/* Declares `item` as a pointer to each item in turn. The body must not grow the array. */
#define ARRAY_EACH(item, array) \
    for (__typeof__(*(array)->items) *item = (array)->items; item && item < (array)->items + (array)->count; item++)

/* Frees the strings too. */
void string_array_free(string_array *strings);
#endif
