/* mixes.h - the work of sampled code, as the replay and the search for causes see it.
 *
 * A *span* is the time between two recorded events. One that is too short for many samples has gone to whichever call
 * path a sample had found lately. That is right in the sum, but ranks that wait for each other disagree in each step:
 * making one function faster would gain next to nothing, and any function would seem to cause the waiting. So such a
 * span counts as a *mix* of all the call paths in spans of its kind. analyzer/mixes/ sets this; a trace without samples
 * has none of it. */
#ifndef PEARL_MIXES_H
#define PEARL_MIXES_H
#include "pearl/store.h"

struct pearl_ingredient {
    uint32_t number;
    float share;
};
typedef ARRAY(struct pearl_ingredient) pearl_mix;
typedef ARRAY(pearl_mix) pearl_mix_array;

/* A mix as one location has it. */
struct pearl_used_mix {
    uint32_t number;   /* among the trace's, whose ingredients are call paths of the whole trace */
    pearl_mix largest; /* its largest ingredients, as the process's call paths; their shares add up to 1 */
};

struct pearl_span {
    uint32_t first, end; /* events */
    uint32_t mix;
};

/* Those of a location that count as a mix, in order. */
struct pearl_spans {
    struct pearl_span *items;
    size_t count, capacity;
    ARRAY(struct pearl_used_mix) mixes;
};

/* That of the work which follows an event, or NULL. `next` is a span that is not past the event's; it moves on. */
static inline const struct pearl_used_mix *pearl_mix_at(const struct pearl_spans *spans, uint32_t *next, uint32_t event)
{
    for (; *next < spans->count && spans->items[*next].first <= event; ++*next)
        if (event < spans->items[*next].end)
            return &spans->mixes.items[spans->items[*next].mix];
    return NULL;
}

static inline void pearl_spans_free(struct pearl_spans *spans)
{
    ARRAY_EACH (mix, &spans->mixes)
        array_free(&mix->largest);
    array_free(&spans->mixes);
    array_free(spans);
}

static inline void pearl_mixes_free(pearl_mix_array *mixes)
{
    ARRAY_EACH (mix, mixes)
        array_free(mix);
    array_free(mixes);
}
#endif
