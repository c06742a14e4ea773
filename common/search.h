/* search.h - binary search, for any ordered range and any key. */
#ifndef COMMON_SEARCH_H
#define COMMON_SEARCH_H
#include <stdint.h>

/* The first index from `begin` up to `end` for which the condition holds, or `end`. The condition names the index as
 * `index`, and once it holds it must hold for all later ones: FIRST_WHERE(i, 0, count, sorted[i] >= wanted). */
#define FIRST_WHERE(index, begin, end, condition)       \
    ({                                                  \
        uint64_t low_ = (begin), high_ = (end);         \
        while (low_ < high_) {                          \
            uint64_t index = low_ + (high_ - low_) / 2; \
            if (condition)                              \
                high_ = index;                          \
            else                                        \
                low_ = index + 1;                       \
        }                                               \
        low_;                                           \
    })
#endif
