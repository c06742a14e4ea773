/* The stack of a location's open regions. It writes their Enter and Leave events, and keeps them properly nested
 * whatever the program did: where a region ends below others, those are closed first and opened again afterwards. */
#include "convert/location.h"
#include "convert/registry.h"
#include "convert/unended.h"

static void switch_measurement(struct location *location, uint64_t time, OTF2_MeasurementMode mode)
{
    OTF2_EvtWriter_MeasurementOnOff(location->public.writer, NULL, time, mode);
}

void frames_set_paused(struct location *location, bool paused)
{
    if (paused == location->public.paused)
        return;
    interval_end(location, STAY_IN_FUNCTIONS, 0);
    switch_measurement(location, location->public.time, paused ? OTF2_MEASUREMENT_OFF : OTF2_MEASUREMENT_ON);
    location->public.paused = paused;
}

typedef OTF2_ErrorCode region_writer(OTF2_EvtWriter *, OTF2_AttributeList *, OTF2_TimeStamp, OTF2_RegionRef);

/* The attributes that a module has added are for the recorded event, not for those of unwound functions. */
static inline OTF2_AttributeList *attributes_of(const struct location *location, const struct location_frame *frame)
{
    return frame->kind == BOUND_STACK ? location->unwound_attributes : location->public.attributes;
}

static inline void write_event(struct location *location, region_writer *write, const struct location_frame *frame,
                               uint64_t time)
{
    struct convert_location *public = &location->public;
    if (public->paused)
        switch_measurement(location, time, OTF2_MEASUREMENT_ON);
    if (public->wants_before_event)
        EACH_MODULE(before_event, public, time);
    write(public->writer, attributes_of(location, frame), time, frame->region->id);
    if (public->paused)
        switch_measurement(location, time, OTF2_MEASUREMENT_OFF);
}

static OTF2_AttributeRef attribute(struct location *location, OTF2_AttributeRef *known, const char *name,
                                   OTF2_Type type)
{
    if (*known == OTF2_UNDEFINED_ATTRIBUTE)
        *known = convert_attribute(location->public.process, name, type);
    return *known;
}

static void add_visits(struct location *location, const struct location_frame *frame, uint64_t count)
{
    OTF2_AttributeRef visits = attribute(location, &location->visits_attribute, "tarry:visits", OTF2_TYPE_UINT64);
    if (!OTF2_AttributeList_TestAttributeByID(attributes_of(location, frame), visits))
        OTF2_AttributeList_AddUint64(attributes_of(location, frame), visits, count);
}

void frame_add_parts(struct location *location, const struct location_frame *frame, OTF2_AttributeList *attributes)
{
    static const char *const names[] = {TIME_PART_ATTRIBUTES};
    for (int part = 0; part < TIME_PARTS; part++)
        if (frame->parts_ns[part])
            OTF2_AttributeList_AddUint64(
                attributes, attribute(location, &location->part_attributes[part], names[part], OTF2_TYPE_UINT64),
                frame->parts_ns[part]);
}

inline __attribute__((always_inline)) void frame_open(struct location *location, struct location_frame frame,
                                                      uint64_t time)
{
    if (frame.site)
        OTF2_AttributeList_AddSourceCodeLocationRef(
            location->public.attributes,
            attribute(location, &location->site_attribute, "tarry:site", OTF2_TYPE_SOURCE_CODE_LOCATION),
            frame.site_id);
    bool is_counted_by_records =
        frame.kind == BOUND_STACK && frame.region->description.paradigm != OTF2_PARADIGM_SAMPLING;
    if (is_counted_by_records || location->public.is_reopening)
        add_visits(location, &frame, 0);
    else if (location->visits && frame.kind == BOUND_CALL)
        add_visits(location, &frame, location->visits);
    frame.enter_time = time;
    memset(frame.parts_ns, 0, sizeof frame.parts_ns);
    write_event(location, OTF2_EvtWriter_Enter, &frame, time);
    *array_add(&location->frames) = frame;
}

inline __attribute__((always_inline)) void frame_close_top(struct location *location, uint64_t time)
{
    struct location_frame *top = array_last(&location->frames);
    if (top->parts_ns[TIME_BLOCKED] | top->parts_ns[TIME_IN_KERNEL] | top->parts_ns[TIME_IN_OPENMP] |
        top->parts_ns[TIME_OF_RECORDING])
        frame_add_parts(location, top, attributes_of(location, top));
    write_event(location, OTF2_EvtWriter_Leave, top, time);
    top[-1].frameless += top->frameless;
    location->frames.count--;
}

static bool awaits_return(const struct location_frame *frame)
{
    return frame->kind == BOUND_FUNCTION || frame->kind == BOUND_CALL;
}

static void close_to(struct location *location, size_t count)
{
    while (location->frames.count > count) {
        struct location_frame *top = array_last(&location->frames);
        if (top->kind == BOUND_REGION && !location->is_cut_off)
            unended_warn(location->public.process, &top->region->description, top->site);
        top->frameless += awaits_return(top);
        frame_close_top(location, location->public.time);
    }
}

void convert_close_to(struct convert_location *public, size_t depth)
{
    struct location *location = (struct location *)public;
    if (depth >= convert_depth(public))
        return;
    interval_end(location, LEAVE_FUNCTIONS, 0);
    close_to(location, depth + 1);
}

/* Closes one frame. Those above it are closed and opened again, as the same visits. */
static void remove_frame(struct location *location, size_t index)
{
    struct location_frame above[JOURNAL_MOST_REOPENED];
    size_t count = 0;
    close_to(location, index + 1 + JOURNAL_MOST_REOPENED);
    while (location->frames.count > index + 1) {
        struct location_frame *top = array_last(&location->frames);
        if (top->kind != BOUND_STACK) {
            above[count++] = *top;
            top->frameless = 0;
        }
        frame_close_top(location, location->public.time);
    }
    frame_close_top(location, location->public.time);
    while (count--) {
        add_visits(location, &above[count], 0);
        frame_open(location, above[count], location->public.time);
    }
}

/* A hash that tells one kind of event from another, for interval_close. */
static uint64_t event_of(const void *region, const void *site)
{
    return hash_add((uintptr_t)region, (uintptr_t)site);
}

static inline void frames_enter(struct location *location, const struct binding *binding)
{
    struct binding placed;
    if (binding->is_site_foreign) {
        placed = binding_in_stack(location->process, *binding, location->interval.closed_in);
        binding = &placed;
    }
    interval_end(location, binding->kind == BOUND_FUNCTION ? LEAVE_FUNCTIONS : STAY_IN_FUNCTIONS,
                 event_of(binding->region, binding->site));
    if (binding->region)
        frame_open(location,
                   (struct location_frame){.region = binding->region,
                                           .declared = binding->declared,
                                           .site = binding->site,
                                           .site_id = binding->site_id,
                                           .kind = binding->kind},
                   location->public.time);
    else
        array_last(&location->frames)->frameless++;
}

/* An unbound slot counts as a hidden function, since its return will come. */
static inline bool opens_frame(enum binding_kind kind)
{
    return kind == BOUND_TO_NOTHING || kind == BOUND_FUNCTION || kind == BOUND_CALL || kind == BOUND_REGION;
}

/* Each visit has cost as much as if it had its own records. */
static void count_folded(struct location *location)
{
    struct thread_cost *cost = &location->process->cost.thread;
    cost->events += 2 * (location->visits - 1);
    cost->stacks += location->public.process->head->is_unwound * (location->visits - 1);
    location->visits = 0;
}

void convert_enter_folded(struct convert_location *public, uint64_t slot, uint64_t visits)
{
    struct location *location = (struct location *)public;
    add_visits(location, &(struct location_frame){.kind = BOUND_CALL}, visits);
    convert_enter_slot(public, slot);
    OTF2_AttributeList_RemoveAllAttributes(public->attributes); /* a filtered region has not taken them */
}

void convert_enter_slot(struct convert_location *public, uint64_t slot)
{
    static const struct binding unknown = {.kind = BOUND_FUNCTION};
    struct location *location = (struct location *)public;
    const struct binding *binding = slot < location->slots.count ? &location->slots.items[slot] : &unknown;
    if (opens_frame(binding->kind)) {
        frames_enter(location, binding);
        if (location->visits)
            count_folded(location);
    } else if (binding->kind == BOUND_SAMPLE) {
        array_push(&location->interval.samples, (struct sample){.stack = binding->stack, .ns = SAMPLE_PERIOD_NS});
    } else if (binding->kind == BOUND_STACK) {
        location->interval.closed_in = binding->stack;
        location->process->cost.thread.stacks++;
        location->process->cost.thread.events--; /* its enter is none */
        if (binding->unwound->flags & JOURNAL_STARTS_THREAD)
            interval_close(location, STAY_IN_FUNCTIONS, event_of(binding->stack, NULL));
    }
}

static void __attribute__((noinline)) return_slowly(struct location *location)
{
    size_t index = location->frames.count - 1;
    while (index && !location->frames.items[index].frameless && !awaits_return(&location->frames.items[index]))
        index--;
    struct location_frame *frame = &location->frames.items[index];
    bool is_frameless = frame->frameless;
    interval_end(location, LEAVE_FUNCTIONS, ~event_of(frame->region, frame->site));
    if (is_frameless) /* the interval's end may have closed the frame that counted it */
        location->frames.items[index < location->frames.count ? index : location->frames.count - 1].frameless--;
    else if (index)
        remove_frame(location, index);
}

void convert_return(struct convert_location *public)
{
    struct location *location = (struct location *)public;
    const struct location_frame *top = array_last(&location->frames);
    if (top->frameless || !awaits_return(top)) {
        return_slowly(location);
        return;
    }
    interval_end(location, LEAVE_FUNCTIONS, ~event_of(top->region, top->site));
    frame_close_top(location, public->time);
}

void frames_resume(struct location *location, uint64_t open)
{
    uint64_t awaited = 0;
    ARRAY_EACH (frame, &location->frames)
        awaited += frame->frameless + awaits_return(frame);
    array_last(&location->frames)->frameless += open > awaited; /* at most one enter was lost */
    for (; awaited > open; awaited--)
        convert_return(&location->public);
}

void frames_end_region(struct location *location, const struct declared_region *declared)
{
    for (size_t index = location->frames.count; --index;) {
        const struct location_frame *frame = &location->frames.items[index];
        if (frame->kind == BOUND_REGION && frame->declared == declared) {
            interval_end(location, LEAVE_FUNCTIONS, ~event_of(frame->region, frame->site));
            remove_frame(location, index);
            return;
        }
    }
}

size_t convert_depth(const struct convert_location *public)
{
    return ((const struct location *)public)->frames.count - 1;
}

struct convert_open convert_open_at(const struct convert_location *public, size_t index)
{
    const struct location_frame *frame = &((const struct location *)public)->frames.items[index + 1];
    return (struct convert_open){&frame->region->description, frame->site, frame->enter_time};
}
