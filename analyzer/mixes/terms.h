/* terms.h - sums of the work in spans, by their kind and their time in the run. Private to analyzer/mixes/. */
#ifndef ANALYZER_MIXES_TERMS_H
#define ANALYZER_MIXES_TERMS_H
#include "common/communicator.h"
#include "pearl/store.h"

/* The run is divided into so many windows at most. This number stands for all of them. */
enum { MIX_WINDOWS = 32 };

struct mix_key {
    uint64_t kind; /* a hash that all locations share */
    uint32_t window;
};

/* Of one call path. Whole numbers, so that sums do not depend on the number of ranks. */
struct mix_term {
    struct mix_key key;
    uint32_t path;      /* of the whole trace */
    uint32_t locations; /* over the terms of a key, it adds up to those that have it */
    uint64_t ticks;     /* as the replay has them */
    uint64_t traced;    /* as they were recorded */
};
typedef ARRAY(struct mix_term) mix_term_array;

/* Adds the terms of all windows together to those of one location, and orders them. */
void mix_complete_terms(mix_term_array *terms);
/* Collective. Takes those of this rank's locations, and gives the sums of all. */
mix_term_array mix_pool_terms(const struct communicator *world, mix_term_array *own);

/* The terms of one key, by call path. */
struct mix_sample {
    const struct mix_term *items;
    size_t count;
    struct mix_term sum;
};

struct mix_sample mix_sample_of(const mix_term_array *terms, struct mix_key key);
/* Whether a part, as one of so many, has other shares than the whole by more than the chance of samples explains. */
bool mix_differs(const struct mix_sample *part, const struct mix_sample *whole, double parts, uint64_t period);
#endif
