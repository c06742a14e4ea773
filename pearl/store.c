#include "pearl/store.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_BLOCK = 4 << 20 };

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
