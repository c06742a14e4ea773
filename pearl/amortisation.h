/* amortisation.h - backward amortisation: spreads each forward jump of a corrected clock over the events before it,
 * so that no interval grows much. The shift grows piecewise linearly up to the jump, and moves no send past its
 * receive. */
#ifndef PEARL_AMORTISATION_H
#define PEARL_AMORTISATION_H
#include "pearl/timeline.h"

/* The forward pass moved `event` from the time `from` by `size` ticks. */
struct pearl_jump {
    uint64_t from, size;
    uint32_t event;
};

/* How late an event may become without passing one that depends on it. */
struct pearl_limit {
    uint64_t time;
    uint32_t event;
};

typedef ARRAY(struct pearl_jump) pearl_jump_array;
typedef ARRAY(struct pearl_limit) pearl_limit_array;

/* Both lists are in the order of their events. */
void pearl_amortise_jumps(struct pearl_timeline *timeline, const pearl_jump_array *jumps,
                          const pearl_limit_array *limits);
#endif
