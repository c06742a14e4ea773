#include "pearl/store.h"
#include "common/search.h"

#include <sys/mman.h>
#include <unistd.h>

uint32_t pearl_search(const uint32_t *sorted, size_t count, uint32_t value)
{
    size_t low = FIRST_WHERE(i, 0, count, sorted[i] >= value);
    return low < count && sorted[low] == value ? (uint32_t)low : PEARL_NONE;
}

void pearl_release(void *block, size_t done, size_t end)
{
    uintptr_t page = (uintptr_t)getpagesize();
    uintptr_t start = ((uintptr_t)block + page - 1) & -page;
    uintptr_t first = max_u64(start, ((uintptr_t)block + done) & -page), last = ((uintptr_t)block + end) & -page;
    if (first < last)
        madvise((char *)block + (first - (uintptr_t)block), last - first, MADV_DONTNEED);
}
