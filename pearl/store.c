#include "pearl/store.h"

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
