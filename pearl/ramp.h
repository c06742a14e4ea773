/* ramp.h - spreads a jump of a corrected clock over the events before it, so that no interval grows much. */
#ifndef PEARL_RAMP_H
#define PEARL_RAMP_H
#include "pearl/timeline.h"

struct pearl_jump {
    uint64_t foot, height;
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
void pearl_smooth_jumps(struct pearl_timeline *line, const pearl_jump_array *jumps, const pearl_limit_array *limits);
#endif
