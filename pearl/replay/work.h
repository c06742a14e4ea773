/* work.h - adds up, for each scenario, how much longer a stretch of a location's timeline takes than it did. Private
 * to pearl/replay/; not collective. */
#ifndef PEARL_REPLAY_WORK_H
#define PEARL_REPLAY_WORK_H
#include "pearl/replay/effects.h"

/* Where a location stands in one local change. */
struct replay_local_cursor {
    uint32_t step, adjustment;
};

/* How far a location has been measured. A zeroed one with `locals` stands at the start. */
struct replay_work_cursor {
    uint32_t event;
    uint32_t next_span;
    uint32_t next_adjusted; /* no event before it has an adjustment left */
    uint64_t next_step;     /* no factor changes before this time */
    uint64_t waiting_until; /* the time before it is a gate's, and no work */
    struct replay_local_cursor *locals;
};

struct replay_work {
    const struct pearl_trace *trace;
    const struct replay_effects *effects;
    size_t width;
    uint64_t *ticks; /* by effect; zero between uses */
    uint32_t *touched;
    size_t touched_count;
};

struct replay_work replay_work_open(const struct pearl_trace *trace, const struct replay_effects *effects,
                                    size_t width);
void replay_work_close(struct replay_work *work);

/* Moves the cursor to an event, and sets `changes`, which has the width. False if they are all 0. `index` is the
 * location's among this rank's. */
bool replay_measure(struct replay_work *work, const struct pearl_location *location, size_t index,
                    struct replay_work_cursor *cursor, uint32_t end, float *changes);
#endif
