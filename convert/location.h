/* location.h - converts one thread's journal into the events of an OTF2 location, in a single pass.
 *
 * location.c decodes the records, frames.c keeps the stack of open regions, and intervals.c adds the functions that
 * were found by unwinding. */
#ifndef CONVERT_LOCATION_H
#define CONVERT_LOCATION_H
#include "convert/bindings.h"
#include "convert/shares.h"

/* An open region. Its kind is BOUND_STACK for a function found by unwinding. */
struct location_frame {
    const struct region *region;
    const struct declared_region *declared;
    const struct convert_site *site;
    uint64_t enter_time;
    OTF2_SourceCodeLocationRef site_id;
    enum binding_kind kind;
    size_t frameless;              /* open functions and calls directly above it that have no frame, but will return */
    uint64_t parts_ns[TIME_PARTS]; /* of its own time */
};

/* The time since the latest event, which is shared among the samples in it. */
struct interval {
    uint64_t start, opened_by;              /* the second is a hash of the event at its start */
    const struct resolved_stack *closed_in; /* where the thread is at its end, if that was recorded */
    sample_array samples;
    struct sample_credits credits; /* an interval's kind is a hash of the two events around it */
};

struct location {
    struct convert_location public;
    struct process *process;
    ARRAY(struct location_frame) frames; /* the first is the thread itself */
    ARRAY(struct binding) slots;
    OTF2_AttributeRef site_attribute, visits_attribute, part_attributes[TIME_PARTS];
    OTF2_AttributeList *unwound_attributes; /* for the events of functions that were found by unwinding */
    uint64_t stretch_start;                 /* of the latest, or 0 */
    uint64_t visits;                        /* of a JOURNAL_VISITS, until its call begins */
    bool has_stacks;
    bool is_cut_off; /* its journal has ended before the thread did */
    struct interval interval;
};

/* What rank 0 needs to define the location. */
struct location_item {
    uint64_t events, first_time, last_time;
    uint32_t thread;
    uint32_t is_stream;
    char kind[CONVERT_NAME_SIZE]; /* a stream's whole name */
};

/* location.c: writes the thread's events, and adds its location_item to the gather. */
void location_convert(struct process *process, uint32_t thread, OTF2_EvtWriter *writer);

/* frames.c */
void frame_open(struct location *location, struct location_frame frame, uint64_t time);
void frame_close_top(struct location *location, uint64_t time);
void frame_add_parts(struct location *location, const struct location_frame *frame, OTF2_AttributeList *attributes);
void frames_end_region(struct location *location, const struct declared_region *declared);
void frames_resume(struct location *location, uint64_t open); /* so many returns are still to come */
void frames_set_paused(struct location *location, bool paused);

/* intervals.c: ends the interval at the location's time. The functions found by unwinding are then those of
 * `closed_in`; without it they stay, or are all closed. `event` is a hash of the next event, or 0. */
enum interval_end { STAY_IN_FUNCTIONS, LEAVE_FUNCTIONS };
void interval_close(struct location *location, enum interval_end end, uint64_t event);
/* From a JOURNAL_SAMPLE or JOURNAL_BLOCKED record. */
void interval_add_sample(struct location *location, const struct journal_record *record);

/* Whether any were unwound in it, or at its ends. */
static inline bool interval_has_stacks(const struct location *location)
{
    return location->interval.samples.count || location->interval.closed_in ||
           array_last(&location->frames)->kind == BOUND_STACK;
}

static inline void interval_open(struct location *location, uint64_t event)
{
    if (event)
        location->interval.opened_by = event + (uintptr_t)array_last(&location->frames)->region;
    location->interval.start = location->public.time;
}

static inline void interval_end(struct location *location, enum interval_end end, uint64_t event)
{
    if (!location->has_stacks)
        return;
    if (interval_has_stacks(location) || shares_may_have_credit(location->public.time - location->interval.start))
        interval_close(location, end, event);
    else
        interval_open(location, event);
}
#endif
