#include "pearl/store.h"
#include "common/search.h"

uint32_t pearl_search(const uint32_t *sorted, size_t count, uint32_t value)
{
    size_t low = FIRST_WHERE(i, 0, count, sorted[i] >= value);
    return low < count && sorted[low] == value ? (uint32_t)low : PEARL_NONE;
}
