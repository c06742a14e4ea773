/* sort.h - a stable merge sort in place, which is fast on input that consists of a few ordered runs.
 * It is inline so that each use gets code for its item's size and key. */
#ifndef COMMON_SORT_H
#define COMMON_SORT_H
#include "common/array.h"
#include "common/search.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t (*sort_key_function)(const void *item, const void *context);

#define SORT_STEP static inline __attribute__((always_inline))

struct sort_order {
    char *items;
    size_t size;
    sort_key_function key;
    const void *context;
};

SORT_STEP char *sort_item(struct sort_order order, size_t index)
{
    return order.items + index * order.size;
}

SORT_STEP uint64_t sort_key(struct sort_order order, const char *item)
{
    return order.key(item, order.context);
}

/* Only the overlap of the two runs moves, and only its shorter side is set aside. */
SORT_STEP void sort_merge(struct sort_order order, size_t first, size_t middle, size_t end, byte_array *spare)
{
    uint64_t least = sort_key(order, sort_item(order, middle)), most = sort_key(order, sort_item(order, middle - 1));
    first = FIRST_WHERE(i, first, middle, sort_key(order, sort_item(order, i)) > least);
    end = FIRST_WHERE(i, middle, end, sort_key(order, sort_item(order, i)) >= most);
    size_t size = order.size;
    size_t aside = (middle - first < end - middle ? middle - first : end - middle) * size;
    char *low = sort_item(order, first);
    char *stays = sort_item(order, middle);
    char *high = sort_item(order, end);
    array_reserve(spare, aside);
    char *held = (char *)spare->items;
    if (middle - first <= end - middle) {
        memcpy(held, low, aside);
        for (const char *held_end = held + aside; held < held_end; low += size) {
            bool passes = stays < high && sort_key(order, stays) < sort_key(order, held);
            memcpy(low, passes ? stays : held, size);
            stays += passes ? size : 0;
            held += passes ? 0 : size;
        }
    } else {
        memcpy(held, stays, aside);
        for (char *held_end = held + aside; held < held_end; high -= size) {
            bool passes = stays > low && sort_key(order, stays - size) > sort_key(order, held_end - size);
            memcpy(high - size, (passes ? stays : held_end) - size, size);
            stays -= passes ? size : 0;
            held_end -= passes ? 0 : size;
        }
    }
}

enum { SORT_FEW_BYTES = 256 };

/* For so few that allocating would take longer. */
SORT_STEP void sort_by_insertion(struct sort_order order, size_t count)
{
    _Alignas(max_align_t) char held[SORT_FEW_BYTES];
    for (size_t next = 1; next < count; next++) {
        uint64_t key = sort_key(order, memcpy(held, sort_item(order, next), order.size));
        size_t place = next;
        for (; place && sort_key(order, sort_item(order, place - 1)) > key; place--)
            memcpy(sort_item(order, place), sort_item(order, place - 1), order.size);
        if (place != next)
            memcpy(sort_item(order, place), held, order.size);
    }
}

SORT_STEP void stable_sort(void *items, size_t count, size_t item_size, sort_key_function key, const void *context)
{
    const struct sort_order order = {items, item_size, key, context};
    if (count * item_size <= SORT_FEW_BYTES) {
        sort_by_insertion(order, count);
        return;
    }
    byte_array spare = {0};
    size_t starts[66]; /* of the runs found, each over twice as long as the next */
    size_t runs = 0;
    for (size_t end = 0; end < count;) {
        starts[runs++] = end;
        for (uint64_t previous = 0, next; end < count && (next = key(sort_item(order, end), context)) >= previous;
             end++)
            previous = next;
        for (; runs > 1 && (end == count || starts[runs - 1] - starts[runs - 2] <= 2 * (end - starts[runs - 1]));
             runs--)
            sort_merge(order, starts[runs - 2], starts[runs - 1], end, &spare);
    }
    array_free(&spare);
}

#define stable_sort_array(array, key, context) \
    stable_sort((array)->items, (array)->count, sizeof *(array)->items, key, context)

static inline uint64_t sort_key_of_u64(const void *number, const void *unused)
{
    (void)unused;
    return *(const uint64_t *)number;
}

/* For qsort. */
static inline int compare_u64(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* The first pair that differs decides. */
static inline int compare_keys(const uint64_t (*keys)[2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (keys[i][0] != keys[i][1])
            return compare_u64(keys[i][0], keys[i][1]);
    return 0;
}
#endif
