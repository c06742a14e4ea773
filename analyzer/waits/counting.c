#include "analyzer/waits/counting.h"

#include "pearl/scale.h"

struct wait_counting {
    struct ana_collector *collector;
    struct ana_traffic *traffic;
    uint32_t pair_handler;
};

struct pair_payload {
    uint64_t ticks;
    uint32_t sender, receiver;
};

static void count_wait(struct ana_collector *collector, const struct ana_location_waits *waits,
                       const struct ana_wait *wait)
{
    struct ana_location_values *location = ana_values_at(collector->values, waits->number);
    uint64_t begin = ana_wait_begin(waits, wait);
    struct ana_instance instance = {wait->ticks, begin, ana_wait_exit(&waits->trace->timeline, wait, begin),
                                    location->number, wait->cause_location};
    struct ana_path_statistics *entry =
        ana_count(collector->statistics, collector->values, wait->pattern, wait->enter_event, instance);
    if (wait->flags & (ANA_WAIT_FOR_MESSAGE | ANA_WAIT_AMONG_THREADS))
        ana_keep_worse(&entry->severe, instance);
    if (wait->pattern == METRIC_mpi_latesender)
        ana_add(location, wait->flags & ANA_WAIT_EMPTY_MESSAGE ? METRIC_mpi_sls_count : METRIC_mpi_cls_count,
                wait->enter_event, 1);
    else if (wait->pattern == METRIC_mpi_latereceiver)
        ana_add(location, wait->flags & ANA_WAIT_EMPTY_MESSAGE ? METRIC_mpi_slr_count : METRIC_mpi_clr_count,
                wait->enter_event, 1);
}

static void on_pair(void *traffic, const void *bytes)
{
    const struct pair_payload *payload = bytes;
    ana_traffic_between(traffic, payload->sender, payload->receiver)->sender_waiting += payload->ticks;
}

static void add_sync_points(struct ana_collector *collector, uint32_t location, const struct ana_wait *wait)
{
    /* A group has points of its own, at which intervals start; these two then only say where intervals end. */
    uint32_t flags = (wait->flags & ANA_WAIT_AMONG_THREADS ? ANA_POINT_AMONG_THREADS : 0) |
                     (wait->flags & ANA_WAIT_IN_GROUP ? ANA_POINT_END_ONLY : 0);
    *array_add(ana_sync_points_at(collector->points, location)) =
        (struct ana_sync_point){.resume = wait->resume,
                                .event = wait->event,
                                .enter_event = wait->enter_event,
                                .peer = wait->cause_location,
                                .flags = flags | ANA_POINT_WAITER};
    ana_send_sync_point(collector, wait->cause_location,
                        &(struct ana_sync_point){.resume = wait->resume,
                                                 .event = wait->cause_event,
                                                 .enter_event = wait->cause_enter_event,
                                                 .peer = location,
                                                 .flags = flags | ANA_POINT_CAUSE});
}

static void add_to_traffic(const struct wait_counting *counting, const struct pearl_location *location,
                           const struct ana_wait *wait)
{
    struct ana_collector *collector = counting->collector;
    uint32_t own = location->process->rank, other = pearl_process_of(collector->trace->defs, wait->cause_location);
    uint64_t ticks = pearl_times(wait->ticks, pearl_factors_at(location, wait->enter_event).time);
    if (wait->pattern == METRIC_mpi_latesender)
        ana_traffic_between(counting->traffic, other, own)->receiver_waiting += ticks;
    else if (wait->pattern == METRIC_mpi_latereceiver || wait->pattern == METRIC_mpi_latereceiver_combined)
        EXCHANGE_MESSAGE(&collector->exchange, pearl_owner(collector->trace, other), counting->pair_handler,
                         struct pair_payload) = (struct pair_payload){ticks, own, other};
}

static void visit_wait(void *context, const struct ana_location_waits *location, uint32_t index)
{
    const struct wait_counting *counting = context;
    const struct ana_wait *wait = &location->waits.items[index];
    if (!wait->ticks)
        return;
    count_wait(counting->collector, location, wait);
    if (wait->cause_location == PEARL_NONE || wait->pattern == METRIC_gpu_wait)
        return;
    add_sync_points(counting->collector, location->number, wait);
    add_to_traffic(counting, location->trace, wait);
}

void ana_count_waits(struct ana_collector *collector, const struct ana_waits *waits, struct ana_traffic *traffic)
{
    struct wait_counting counting = {collector, traffic, exchange_add_handler(&collector->exchange, on_pair, traffic)};
    ARRAY_EACH (location, &waits->locations) {
        ana_sync_point_array *points = ana_sync_points_at(collector->points, location->number);
        array_reserve(points, points->count + 2 * location->waits.count); /* most cause as many as they have */
    }
    ana_visit_waits(waits, &collector->exchange, ANA_FORWARDS, visit_wait, &counting);
    exchange_finish(&collector->exchange);
}
