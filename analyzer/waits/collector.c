#include "analyzer/waits/collector.h"

#include <unistd.h>

struct candidate_payload {
    struct ana_wait candidate;
    uint32_t location;
};

struct point_payload {
    struct ana_sync_point point;
    uint32_t location;
};

struct value_payload {
    struct ana_instance instance;
    uint32_t enter_event, column;
};

static void add_candidate(const struct ana_collector *collector, uint32_t location, const struct ana_wait *candidate)
{
    if (pearl_path_at(&pearl_location(collector->trace, location)->timeline, candidate->enter_event) != PEARL_NO_PATH)
        ana_add_candidate(ana_candidates_at(collector, location), candidate);
}

static void on_candidate(void *collector, const void *bytes)
{
    const struct candidate_payload *payload = bytes;
    add_candidate(collector, payload->location, &payload->candidate);
}

void ana_send_candidate(struct ana_collector *collector, uint32_t location, const struct ana_wait *candidate)
{
    if (location - collector->trace->first_location < collector->trace->locations.count)
        add_candidate(collector, location, candidate);
    else
        PEARL_SEND_TO_LOCATION(&collector->exchange, collector->trace, location, collector->candidate_handler,
                               struct candidate_payload) = (struct candidate_payload){*candidate, location};
}

static void on_value(void *context, const void *bytes)
{
    struct ana_collector *collector = context;
    const struct value_payload *payload = bytes;
    if (collector->patterns->all[payload->column].is.name)
        ana_count(collector->statistics, collector->values, payload->column, payload->enter_event, payload->instance);
    else
        ana_add(ana_values_at(collector->values, payload->instance.location), payload->column, payload->enter_event,
                (double)payload->instance.value);
}

void ana_send_value(struct ana_collector *collector, const struct pearl_endpoint *call, uint32_t column, uint64_t value)
{
    if (value && pearl_kind_of(collector->trace, call) != REGION_PAUSE)
        PEARL_SEND_TO_LOCATION(&collector->exchange, collector->trace, call->location, collector->value_handler,
                               struct value_payload) = (struct value_payload){
            {value, call->enter, call->leave, call->location, PEARL_NONE}, call->enter_event, column};
}

static void on_point(void *context, const void *bytes)
{
    struct ana_collector *collector = context;
    const struct point_payload *payload = bytes;
    struct ana_sync_point *point = array_add(ana_sync_points_at(collector->points, payload->location));
    *point = payload->point;
    if (point->peer == ANA_LAST_SUBSET)
        point->peer = (uint32_t)(collector->trace->defs->groups.count + collector->points->subsets.count - 1);
}

void ana_send_sync_point(struct ana_collector *collector, uint32_t location, const struct ana_sync_point *point)
{
    /* One that refers to the last subset takes the subsets' topic, so that it stays in order with them. */
    EXCHANGE_MESSAGE_ON(&collector->exchange, pearl_location_owner(collector->trace, location),
                        collector->point_handler, point->peer == ANA_LAST_SUBSET ? 0 : location, struct point_payload) =
        (struct point_payload){*point, location};
}

static void on_subset(void *context, const void *bytes)
{
    struct ana_collector *collector = context;
    const uint32_t *payload = bytes;
    index_array subset = {0};
    array_append(&subset, payload + 1, payload[0]);
    array_push(&collector->points->subsets, subset);
}

void ana_send_subset(struct ana_collector *collector, int rank, const index_array *processes)
{
    uint32_t *payload = exchange_reserve(&collector->exchange, rank, collector->subset_handler,
                                         (processes->count + 1) * sizeof *payload);
    payload[0] = (uint32_t)processes->count;
    memcpy(payload + 1, processes->items, processes->count * sizeof *payload);
}

struct ana_collector *ana_collector_create(struct pearl_trace *trace, const struct ana_patterns *patterns,
                                           struct ana_values *values, struct ana_statistics *statistics,
                                           struct ana_sync_points *points)
{
    struct ana_collector *collector = xmalloc(sizeof *collector);
    *collector = (struct ana_collector){
        .trace = trace, .patterns = patterns, .values = values, .statistics = statistics, .points = points};
    array_extend(&collector->candidates, trace->locations.count);
    /* The pages of this that stay unused are never touched, while growing would leave holes in the heap. */
    ARRAY_EACH (process, &trace->processes)
        if (process->receives.count * sizeof(struct ana_wait) > 4 * (size_t)getpagesize())
            array_reserve(ana_candidates_at(collector, process->first_location), process->receives.count + 1);
    exchange_open(&collector->exchange, trace->world);
    collector->candidate_handler = exchange_add_handler(&collector->exchange, on_candidate, collector);
    collector->value_handler = exchange_add_handler(&collector->exchange, on_value, collector);
    collector->point_handler = exchange_add_handler(&collector->exchange, on_point, collector);
    collector->subset_handler = exchange_add_handler(&collector->exchange, on_subset, collector);
    return collector;
}

void ana_collector_free(struct ana_collector *collector)
{
    ARRAY_EACH (candidates, &collector->candidates)
        array_free(candidates);
    array_free(&collector->candidates);
    exchange_close(&collector->exchange);
    free(collector);
}
