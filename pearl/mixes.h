/* mixes.h - the work of sampled code, as the replay sees it.
 *
 * A *span* is the time between two recorded events. One that is too short for many samples has gone to whichever call
 * path a sample had found lately. That is right in the sum, but ranks that wait for each other disagree in each step,
 * so making one function faster would gain next to nothing. So such a span counts as a *mix* of all the call paths in
 * spans of its kind. analyzer/mixes/ sets this; a trace without samples has none of it. */
#ifndef PEARL_MIXES_H
#define PEARL_MIXES_H
#include "pearl/store.h"

struct pearl_span {
    uint32_t first, end; /* events */
    uint32_t mix;
};
typedef ARRAY(struct pearl_span) pearl_span_array;

struct pearl_ingredient {
    uint32_t number; /* a call path of the whole trace */
    float share;
};
typedef ARRAY(struct pearl_ingredient) pearl_mix;
typedef ARRAY(pearl_mix) pearl_mix_array;

/* The mix of the work that follows an event, or PEARL_NONE. `next` starts at 0, and the events must not go back. */
static inline uint32_t pearl_mix_at(const pearl_span_array *spans, uint32_t *next, uint32_t event)
{
    for (; *next < spans->count && spans->items[*next].first <= event; ++*next)
        if (event < spans->items[*next].end)
            return spans->items[*next].mix;
    return PEARL_NONE;
}

static inline void pearl_mixes_free(pearl_mix_array *mixes)
{
    ARRAY_EACH (mix, mixes)
        array_free(mix);
    array_free(mixes);
}
#endif
