#include "pearl/store.h"

#include <assert.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_BLOCK = 4 << 20, LONGEST_ITEM = 128, SHORTEST_RUN = 16 };

void *pearl_prefer_huge_pages(void *block)
{
    size_t size = malloc_usable_size(block);
    if (size >= HUGE_BLOCK) {
        /* The advice covers the block's whole mapping, or realloc could no longer move it without copying. */
        size_t lead = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
        madvise((char *)block - lead, lead + size, MADV_HUGEPAGE);
    }
    return block;
}

struct keyed {
    uint64_t key;
    size_t index;
};

static void insertion_sort(struct keyed *keys, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct keyed moving = keys[i];
        size_t place = i;
        for (; place && keys[place - 1].key > moving.key; place--)
            keys[place] = keys[place - 1];
        keys[place] = moving;
    }
}

/* Only the overlap of the two runs moves, which is small when the input is nearly in order. */
static void merge(struct keyed *keys, size_t middle, size_t count, struct keyed *spare)
{
    size_t first = middle;
    while (first && keys[first - 1].key > keys[middle].key)
        first--;
    size_t moved = middle - first;
    memcpy(spare, keys + first, moved * sizeof *keys);
    for (size_t left = 0, right = middle; left < moved;)
        keys[first++] = right < count && keys[right].key < spare[left].key ? keys[right++] : spare[left++];
}

static void permute(char *items, size_t item_size, struct keyed *keys, size_t count)
{
    char held[LONGEST_ITEM];
    for (size_t start = 0; start < count; start++) {
        if (keys[start].index == start)
            continue;
        memcpy(held, items + start * item_size, item_size);
        for (size_t place = start;;) {
            size_t source = keys[place].index;
            keys[place].index = place;
            memcpy(items + place * item_size, source == start ? held : items + source * item_size, item_size);
            if (source == start)
                break;
            place = source;
        }
    }
}

void pearl_sort(void *items, size_t count, size_t item_size, pearl_key_function key, const void *context)
{
    assert(item_size <= LONGEST_ITEM);
    size_t ordered = 0;
    for (uint64_t previous = 0; ordered < count; ordered++) {
        uint64_t next = key((char *)items + ordered * item_size, context);
        if (next < previous)
            break;
        previous = next;
    }
    if (ordered == count)
        return;

    struct keyed *keys = pearl_prefer_huge_pages(xrealloc(NULL, 2 * count, sizeof *keys));
    for (size_t i = 0; i < count; i++)
        keys[i] = (struct keyed){key((char *)items + i * item_size, context), i};
    for (size_t first = 0; first < count; first += SHORTEST_RUN)
        insertion_sort(keys + first, min_u64(SHORTEST_RUN, count - first));
    for (size_t run = SHORTEST_RUN; run < count; run *= 2)
        for (size_t first = 0; first + run < count; first += 2 * run)
            merge(keys + first, run, min_u64(2 * run, count - first), keys + count);
    permute(items, item_size, keys, count);
    free(keys);
}

uint32_t pearl_search(const uint32_t *sorted, size_t count, uint32_t value)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sorted[middle] < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && sorted[low] == value ? (uint32_t)low : PEARL_NONE;
}
