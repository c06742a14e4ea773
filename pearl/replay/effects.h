/* effects.h - what the changes of all scenarios together do to each call path. Call paths that they treat alike share
 * an effect, so that the compiler only adds up ticks for each event. Private to pearl/replay/; not collective. */
#ifndef PEARL_REPLAY_EFFECTS_H
#define PEARL_REPLAY_EFFECTS_H
#include "pearl/replay/replay.h"

/* Sets of scenarios have a bit for each. */
struct replay_effect {
    uint64_t dropping[PEARL_NEED_KIND_COUNT], dropping_unwaited[PEARL_NEED_KIND_COUNT];
    uint64_t postponing, reordering;
    float factors[PEARL_MOST_SCENARIOS];
    bool is_scaled;
    uint32_t stepped_count;
    uint32_t stepped[]; /* the local changes whose factors apply too */
};

/* A change that differs from location to location. */
struct replay_local {
    const struct pearl_change *change;
    float in[PEARL_MOST_SCENARIOS];     /* 1 for each scenario that has it, else 0 */
    float scales[PEARL_MOST_SCENARIOS]; /* of its adjustments */
};

struct replay_effects {
    struct intern effects; /* the first changes nothing */
    uint32_t *of_path;     /* of the whole trace */
    pearl_mix_array mixes; /* the trace's, of effects in place of call paths, and without those that scale nothing */
    ARRAY(struct replay_local) locals;
    float unmeasured[PEARL_MOST_SCENARIOS]; /* 1 or 0 */
};

struct replay_effects replay_find_effects(const struct pearl_trace *trace, const struct pearl_scenario *scenarios,
                                          size_t count);
void replay_effects_free(struct replay_effects *effects);

static inline const struct replay_effect *replay_effect_at(const struct replay_effects *effects, uint32_t number)
{
    return intern_at(&effects->effects, number);
}
#endif
