/* sort.h - a stable merge sort in place, which is fast on input that consists of a few ordered runs.
 * It is inline so that each use gets code for its item's size and key. */
#ifndef PEARL_SORT_H
#define PEARL_SORT_H
#include "pearl/store.h"

typedef uint64_t (*pearl_key_function)(const void *item, const void *context);

#define PEARL_SORT_STEP static inline __attribute__((always_inline))

struct pearl_order {
    char *items;
    size_t size;
    pearl_key_function key;
    const void *context;
};

PEARL_SORT_STEP char *sort_item(struct pearl_order order, size_t index)
{
    return order.items + index * order.size;
}

PEARL_SORT_STEP uint64_t sort_key(struct pearl_order order, const char *item)
{
    return order.key(item, order.context);
}

/* The first item of an ordered range whose key is above the bound, or with `or_equal` not below it. */
PEARL_SORT_STEP size_t sort_bound(struct pearl_order order, size_t low, size_t high, uint64_t bound, bool or_equal)
{
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        uint64_t key = sort_key(order, sort_item(order, middle));
        if (key > bound || (or_equal && key == bound))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Only the overlap of the two runs moves, and only its shorter side is set aside. */
PEARL_SORT_STEP void sort_merge(struct pearl_order order, size_t first, size_t middle, size_t end, byte_array *spare)
{
    first = sort_bound(order, first, middle, sort_key(order, sort_item(order, middle)), false);
    end = sort_bound(order, middle, end, sort_key(order, sort_item(order, middle - 1)), true);
    size_t size = order.size;
    size_t aside = min_u64(middle - first, end - middle) * size;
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

PEARL_SORT_STEP void pearl_sort(void *items, size_t count, size_t item_size, pearl_key_function key,
                                const void *context)
{
    const struct pearl_order order = {items, item_size, key, context};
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

#define pearl_sort_array(array, key, context) \
    pearl_sort((array)->items, (array)->count, sizeof *(array)->items, key, context)
#endif
