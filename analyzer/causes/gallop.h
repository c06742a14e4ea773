/* gallop.h - exponential (galloping) search, for lookups that mostly come in order. */
#ifndef ANALYZER_CAUSES_GALLOP_H
#define ANALYZER_CAUSES_GALLOP_H
#include "common/search.h"
#include "pearl/store.h"

/* FIRST_WHERE from 0 up to `count`, in a time that is logarithmic in the result's distance from `guess`. */
#define FIRST_WHERE_NEAR(index, guess, count, condition)                                         \
    ({                                                                                           \
        uint64_t count_ = (count), from_ = (guess), to_ = from_;                                 \
        for (uint64_t step_ = 1, index; from_ && (index = from_ - 1, (condition)); step_ *= 2)   \
            from_ = excess_u64(from_, step_);                                                    \
        for (uint64_t step_ = 1, index; to_ < count_ && (index = to_, !(condition)); step_ *= 2) \
            to_ = min_u64(count_, to_ + step_);                                                  \
        FIRST_WHERE(index, from_, to_, condition);                                               \
    })
#endif
