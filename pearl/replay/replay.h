/* replay.h - replays the graph with changes, and says how long the run would have taken. Every measured cost is kept
 * and only the waiting is computed anew, so no network has to be calibrated. With primes for the new times, and D the
 * times of a call's needs:
 *
 *     own    = leave - max(enter, D)
 *     enter' = previous leave' + work'
 *     leave' = max(enter', D') + own'
 *
 * Matching and order stay as recorded. One pass carries many scenarios. */
#ifndef PEARL_REPLAY_REPLAY_H
#define PEARL_REPLAY_REPLAY_H
#include "pearl/graph.h"

enum { PEARL_MOST_SCENARIOS = 64, PEARL_FULL_WEIGHT = UINT8_MAX };

/* Makes the stretch that ends at an event longer or shorter. */
struct pearl_adjustment {
    uint32_t event;
    float ticks;
};

/* What a change does on one location. */
struct pearl_local_change {
    ARRAY(struct pearl_adjustment) adjustments; /* in the order of their events */
    const uint64_t *step_ends;                  /* when each step but the last ends */
    const float *factors;                       /* of each step; they take the place of the change's factor */
    uint32_t step_count;
};

enum pearl_change_kind {
    PEARL_SCALE,         /* the time of the call paths, apart from waiting, is multiplied by the factor */
    PEARL_DROP_NEEDS,    /* their calls do not have the needs */
    PEARL_DROP_UNWAITED, /* the same for the needs that made no call wait */
    PEARL_POSTPONE,      /* their calls' needs pass to the location's next call that has needs */
    PEARL_REORDER,       /* calls that follow each other take their needs in the order in which those were met */
};

struct pearl_change {
    enum pearl_change_kind kind;
    uint8_t *weights; /* by call path of the whole trace: how much of the change applies; NULL for no path */
    float factor;
    uint32_t need_kinds;                  /* a bit for each that is dropped */
    struct pearl_local_change *locations; /* of this rank; or NULL */
    float *shares; /* by call path: its part in the adjustments, to which other changes' factors then apply; or NULL */
};

struct pearl_scenario {
    ARRAY(const struct pearl_change *) changes; /* which apply together */
    bool is_unmeasured;                         /* the locations' recording_shares are taken out */
};

/* Collective. Gives each scenario's run time, in ticks from the start of the trace until the last master thread ends.
 * All ranks pass the same scenarios, any number of them. Processes that lack events take no part, unless all do. */
void pearl_replay(const struct pearl_graph *graph, const struct pearl_scenario *scenarios, size_t count,
                  double *run_times);

/* Asks for a location's new times from one recorded time to another. */
struct pearl_watch {
    uint32_t location;
    uint64_t begin, end;
};
typedef ARRAY(struct pearl_watch) pearl_watch_array;

/* An event, or the end of a gate's waiting. */
struct pearl_moment {
    uint64_t time;           /* as recorded */
    uint32_t location, path; /* of the whole trace, from then on; or PEARL_NONE */
    bool waits;              /* until the next */
    double shifts[];         /* by scenario: how much later it comes; not finite if the location has no place there */
};

/* Ordered by location, then time. */
struct pearl_moments {
    byte_array bytes;
    size_t count, size;
};

static inline const struct pearl_moment *pearl_moment_at(const struct pearl_moments *moments, size_t index)
{
    return (const struct pearl_moment *)(moments->bytes.items + index * moments->size);
}

/* Collective. Replays up to PEARL_MOST_SCENARIOS, only as far as is watched. Rank 0 gets the moments of the watches,
 * with one before and one after each where there are such, and frees their bytes. */
struct pearl_moments pearl_replay_moments(const struct pearl_graph *graph, const struct pearl_scenario *scenarios,
                                          size_t count, const pearl_watch_array *watches);

void pearl_change_free(const struct pearl_trace *trace, struct pearl_change *change); /* frees what it points to */
#endif
