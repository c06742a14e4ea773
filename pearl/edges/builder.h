/* builder.h - what the programming models state their needs to. Private to pearl/. */
#ifndef PEARL_EDGES_BUILDER_H
#define PEARL_EDGES_BUILDER_H
#include "pearl/edges/doubts.h"

struct pearl_builder {
    struct pearl_graph *graph;
    struct pearl_trace *trace;
    struct exchange *exchange;
    const struct pearl_observer *observer;
    struct pearl_doubts doubts;
    size_t *reduced;    /* by location: how many of its edges are sorted, and imply no other */
    uint64_t tolerance; /* clocks of different hosts may be this far apart without being corrected */
    uint32_t edge_handler;
    bool is_for_clocks;
};

static inline uint32_t pearl_host_of(const struct pearl_defs *defs, uint32_t location)
{
    return defs->processes.items[pearl_process_of(defs, location)].node;
}

/* One call needs the start of another. The model then changes what differs. All members are named, or the compiler
 * would first clear the struct with a slow string instruction. */
static inline struct pearl_need pearl_need_between(enum pearl_need_kind kind, const struct pearl_endpoint *waiter,
                                                   const struct pearl_endpoint *cause)
{
    return (struct pearl_need){.kind = kind,
                               .waiter = waiter,
                               .cause = cause,
                               .begin = waiter->enter,
                               .ready = cause->enter,
                               .until = waiter->leave,
                               .is_covered = false,
                               .in_transfer = false,
                               .message = NULL,
                               .instance = NULL,
                               .participant = NULL,
                               .doubt = 0,
                               .since = waiter->enter_event,
                               .at = waiter->event,
                               .source = {cause->location, cause->enter_event},
                               .source_time = cause->enter};
}

/* A one-sided call may write its record before it waits. It has then gone on by the event after its last record. */
static inline uint32_t pearl_event_after_wait(const struct pearl_endpoint *call)
{
    return call->event + (call->time < call->leave);
}

/* The waiter may be on any rank. */
void pearl_state_need(struct pearl_builder *builder, const struct pearl_need *need);

/* What a need that is in doubt shows of its class. */
struct pearl_doubt pearl_examine(const struct pearl_builder *builder, const struct pearl_need *need);

/* An event or a hub. */
struct pearl_source {
    struct pearl_event_id id;
    uint64_t time;
};
typedef ARRAY(struct pearl_source) pearl_source_array;

/* Adds a hub that needs all the sources. `near` is a location to keep it with, if this rank holds that. */
struct pearl_source pearl_add_hub(struct pearl_builder *builder, uint32_t near, const struct pearl_source *sources,
                                  size_t count);

/* Replaces the sources by a hub, if that takes fewer edges than linking each to each of the waiters. */
void pearl_bundle(struct pearl_builder *builder, pearl_source_array *sources, size_t waiters);

/* States a need for each source. Only the first may stand for the waiting; with no source it does so alone. */
void pearl_state_needs(struct pearl_builder *builder, struct pearl_need need, const struct pearl_source *sources,
                       size_t count);

/* The models. All are collective. */
void pearl_examine_messages(struct pearl_builder *builder); /* for their doubts, and for clock violations */
void pearl_state_messages(struct pearl_builder *builder);
void pearl_state_collectives(struct pearl_builder *builder);
void pearl_state_active_target(struct pearl_builder *builder);
void pearl_state_passive_target(struct pearl_builder *builder);
void pearl_state_symmetric(struct pearl_builder *builder);
void pearl_state_threads(struct pearl_builder *builder);
void pearl_state_devices(struct pearl_builder *builder);
#endif
