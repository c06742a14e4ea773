/* waits.h - the wait states of this rank's locations. Whatever a location waited for is a wait, together with the
 * event of another location that ended it, its cause. The critical path and the delay costs need no knowledge of MPI
 * or OpenMP beyond these and the synchronisation points. selection.h makes them, and they do not change afterwards. */
#ifndef ANALYZER_WAITS_WAITS_H
#define ANALYZER_WAITS_WAITS_H
#include "common/exchange.h"
#include "pearl/trace.h"

enum ana_wait_flags {
    ANA_WAIT_AMONG_THREADS = 1, /* of one process, not through MPI */
    ANA_WAIT_IN_GROUP = 2,      /* in an operation that synchronises a whole group */
    ANA_WAIT_COMPETES = 4,      /* of those in its call only the longest counts */
    ANA_WAIT_FOR_MESSAGE = 8,
    ANA_WAIT_EMPTY_MESSAGE = 16, /* that message has no data */
    ANA_WAIT_STARTS_PATH = 32,   /* the critical path goes back no further */
    ANA_WAIT_CONTINUES = 64,     /* it begins where the waits before it in the same call end */
};

/* With no ticks, it only hands the critical path over to its cause. */
struct ana_wait {
    uint64_t ticks;
    uint64_t resume;         /* when both locations were past their synchronisation */
    uint32_t event;          /* of the record that waited */
    uint32_t enter_event;    /* where the waiting starts: mostly the Enter of the call. It gives the call path. */
    uint32_t cause_location; /* PEARL_NONE if the cause is unknown */
    uint32_t cause_event, cause_enter_event;
    uint16_t pattern, flags;
};

struct ana_path_ticks {
    int64_t ticks;
    uint32_t path;
};

struct ana_location_waits {
    const struct pearl_location *trace;
    uint32_t number;
    ARRAY(struct ana_wait) waits; /* in the order of their events */
    /* Each wait for a device, divided among call paths; see devices.h. */
    ARRAY(struct ana_path_ticks) awaited;
    size_t *first_awaited; /* by wait, and one more; NULL if there is no such wait */
};

struct ana_waits {
    uint32_t first_location;
    ARRAY(struct ana_location_waits) locations;
};

void ana_waits_free(struct ana_waits *waits);

static inline const struct ana_location_waits *ana_waits_at(const struct ana_waits *waits, uint32_t location)
{
    return &waits->locations.items[location - waits->first_location];
}

static inline __attribute__((always_inline)) void ana_prefetch_wait(const struct ana_location_waits *location,
                                                                    size_t index)
{
    if (index < location->waits.count)
        pearl_prefetch_event(&location->trace->timeline, location->waits.items[index].enter_event);
}

/* Declares `wait` as each of a location's waits in turn, for a body that looks at their events. */
#define ANA_EACH_WAIT(wait, location)     \
    ARRAY_EACH (wait, &(location)->waits) \
        if (ana_prefetch_wait(location, (size_t)(wait - (location)->waits.items) + PEARL_PREFETCH_DISTANCE), true)

/* How many of the location's waits come before an event. */
static inline uint32_t ana_waits_before(const struct ana_location_waits *location, uint32_t event)
{
    return FIRST_WHERE(i, 0, location->waits.count, location->waits.items[i].event >= event);
}

/* The first of the waits that follow each other in one call. */
static inline uint32_t ana_first_in_call(const struct ana_location_waits *location, uint32_t wait)
{
    const struct ana_wait *all = location->waits.items;
    while (wait && all[wait].flags & ANA_WAIT_CONTINUES && all[wait - 1].enter_event == all[wait].enter_event)
        wait--;
    return wait;
}

static inline uint64_t ana_wait_begin(const struct ana_location_waits *location, const struct ana_wait *wait)
{
    const struct ana_wait *all = location->waits.items;
    uint64_t time = pearl_time(&location->trace->timeline, wait->enter_event);
    for (const struct ana_wait *earlier = all + ana_first_in_call(location, (uint32_t)(wait - all)); earlier < wait;
         earlier++)
        time += earlier->ticks;
    return time;
}

/* The end of the instance, as reported: its record, unless that stands at the start of the call, as a send's does. */
static inline uint64_t ana_wait_exit(const struct pearl_timeline *timeline, const struct ana_wait *wait, uint64_t begin)
{
    uint64_t time = pearl_time(timeline, wait->event);
    return time >= begin + wait->ticks ? time : max_u64(begin + wait->ticks, wait->resume);
}

enum ana_direction { ANA_FORWARDS, ANA_BACKWARDS };
typedef void (*ana_wait_visitor)(void *context, const struct ana_location_waits *location, uint32_t wait);

/* Collective. Visits each location's waits in order, and calls exchange_progress(). The caller finishes the exchange.
 */
void ana_visit_waits(const struct ana_waits *waits, struct exchange *exchange, enum ana_direction direction,
                     ana_wait_visitor visit, void *context);
#endif
