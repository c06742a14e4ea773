#include "analyzer/waits/devices.h"

#include "analyzer/causes/profile.h"

/* The end of the operation that held up the one which begins at an event. Its location is PEARL_NONE if none did. */
static struct pearl_event_id predecessor_of(const struct pearl_graph *graph, struct pearl_event_id begin)
{
    const pearl_edge_array *edges = &pearl_graph_at(graph, begin.location)->edges;
    struct pearl_event_id latest = {begin.event > 1 ? begin.location : PEARL_NONE, begin.event - 1};
    uint64_t time = pearl_time_of(graph->trace, (struct pearl_event_id){begin.location, latest.event});
    for (size_t i = FIRST_WHERE(k, 0, edges->count, edges->items[k].at >= begin.event);
         i < edges->count && edges->items[i].at == begin.event; i++)
        if (edges->items[i].kind == PEARL_NEED_OPERATION && edges->items[i].time > time) {
            latest = edges->items[i].source;
            time = edges->items[i].time;
        }
    return latest;
}

/* Goes back along the chain of operations. What lies between them stays the call's. */
static void divide_wait(const struct pearl_graph *graph, const struct ana_location_waits *location,
                        const struct ana_wait *wait, struct ana_profile *parts)
{
    const struct pearl_trace *trace = graph->trace;
    uint64_t from = ana_wait_begin(location, wait), until = from + wait->ticks, rest = wait->ticks;
    size_t left = location->trace->process->operations.count; /* a damaged trace may lead in circles */
    for (struct pearl_event_id end = {wait->cause_location, wait->cause_event};
         end.location != PEARL_NONE && until > from && left--;) {
        struct pearl_event_id begin = {end.location, end.event - 1};
        uint64_t since = max_u64(from, pearl_time_of(trace, begin));
        uint64_t ticks = excess_u64(min_u64(until, pearl_time_of(trace, end)), since);
        if (ticks)
            ana_profile_add(parts, pearl_path_at(&pearl_location(trace, begin.location)->timeline, begin.event),
                            (int64_t)ticks);
        rest -= ticks;
        until = min_u64(until, since);
        end = predecessor_of(graph, begin);
    }
    if (rest)
        ana_profile_add(parts, pearl_path_at(&location->trace->timeline, wait->enter_event), (int64_t)rest);
}

static void divide_waits(const struct pearl_graph *graph, struct ana_location_waits *location,
                         struct ana_location_values *values, struct ana_profile *parts)
{
    location->first_awaited = xcalloc(location->waits.count + 1, sizeof *location->first_awaited);
    ARRAY_EACH (wait, &location->waits) {
        ana_profile_clear(parts);
        if (wait->pattern == METRIC_gpu_wait)
            divide_wait(graph, location, wait, parts);
        for (const uint32_t *path = parts->paths; path < parts->paths + parts->count; path++) {
            array_push(&location->awaited, (struct ana_path_ticks){parts->ticks[*path], *path});
            enum region_kind kind = pearl_region_of(graph->trace, location->trace->process, *path)->properties.kind;
            if (!region_calls_device(kind))
                ana_add(values, region_is_device_transfer(kind) ? METRIC_gpu_wait_copy : METRIC_gpu_wait_kernel,
                        wait->enter_event, (double)parts->ticks[*path]);
        }
        location->first_awaited[wait - location->waits.items + 1] = location->awaited.count;
    }
}

void ana_find_awaited_operations(const struct pearl_graph *graph, struct ana_waits *waits, struct ana_values *values)
{
    struct ana_profile parts;
    ana_profile_open(&parts, pearl_most_paths(graph->trace));
    ARRAY_EACH (location, &waits->locations)
        if (ana_find_column(ana_values_at(values, location->number), METRIC_gpu_wait))
            divide_waits(graph, location, ana_values_at(values, location->number), &parts);
    ana_profile_close(&parts);
}

/* Once the launch has begun, the time is the launch's. */
static void lay_on_launcher(const struct pearl_trace *trace, const struct pearl_operation *next, uint64_t since,
                            double *idle)
{
    const struct pearl_timeline *thread = &pearl_location(trace, next->launch.location)->timeline;
    uint64_t until = pearl_begin_of(trace, next);
    for (uint32_t event = (uint32_t)min_u64(pearl_event_at(thread, since), next->launch.event);
         event <= next->launch.event; event++) {
        uint64_t end = event < next->launch.event ? min_u64(until, pearl_time(thread, event + 1)) : until;
        if (pearl_path_at(thread, event) != PEARL_NO_PATH)
            idle[pearl_path_at(thread, event)] += (double)excess_u64(end, max_u64(since, pearl_time(thread, event)));
    }
}

void ana_add_idle_devices(const struct pearl_trace *trace, const pearl_device_array *devices, struct ana_values *values)
{
    ARRAY_EACH (device, devices) {
        uint64_t busy_until = 0;
        ARRAY_EACH (each, &device->operations) {
            const struct pearl_operation *next = *each;
            if (next->launch.location != PEARL_NONE && pearl_begin_of(trace, next) > busy_until)
                lay_on_launcher(trace, next,
                                each == device->operations.items ? pearl_time_of(trace, next->launch) : busy_until,
                                ana_column(ana_values_at(values, next->begin.location), METRIC_gpu_idle));
            busy_until = max_u64(busy_until, pearl_end_of(trace, next));
        }
    }
}
