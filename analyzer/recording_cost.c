#include "analyzer/recording_cost.h"

#include "analyzer/coverage.h"
#include "pearl/devices.h"

#include <jansson.h>
#include <math.h>

struct path_cost {
    double work;         /* its own time without waiting, where the recorder's can lie */
    double owed;         /* the cost that lies on it or below */
    double paid;         /* of that, by its own work */
    double spare;        /* the work on it and below that is still the program's */
    double spare_factor; /* what the rest of `owed` leaves of that */
};

static double ticks_per_event(const struct pearl_trace *trace)
{
    char *path = trace->world->rank ? NULL : ana_find_run(trace->defs->anchor);
    json_t *run = path ? json_load_file(path, 0, NULL) : NULL;
    double seconds = fmax(0, fmin(1, json_number_value(json_object_get(run, "event_seconds"))));
    communicator_reduce_double(trace->world, REDUCE_MAX, &seconds, 1);
    json_decref(run);
    free(path);
    return seconds * (double)trace->defs->ticks_per_second;
}

static void add_column(struct path_cost *costs, const struct ana_location_values *values, uint32_t column, double sign)
{
    const double *ticks = ana_find_column(values, column);
    for (size_t path = 0; ticks && path < pearl_path_count(values->trace); path++)
        costs[path].work += sign * ticks[path];
}

/* Polls that only wait, for a partner or for a transfer, take nothing from their caller's work. */
static double costly_share(const struct pearl_location *location, uint32_t path, double without_wait_states)
{
    const struct pearl_polls *polls = path < location->polls.count ? &location->polls.items[path] : NULL;
    return fmin(without_wait_states,
                polls && polls->visits ? 1 - (double)polls->idle_visits / (double)polls->visits : 1);
}

static void charge_visits(const struct pearl_trace *trace, const struct pearl_location *location, const double *times,
                          struct path_cost *costs, double visit_ticks)
{
    const pearl_column *visits = &location->amounts.items[PEARL_VISIT_COUNT];
    for (uint32_t path = 0; path < pearl_path_count(location); path++) {
        struct region_properties region = pearl_region_of(trace, location->process, path)->properties;
        uint32_t parent = location->process->tree.paths.items[path].parent;
        bool is_program =
            !region_communicates(region.kind) && region.kind != REGION_OVERHEAD && region.kind != REGION_PAUSE;
        bool is_poll = region_is_poll(region.kind) && times && times[path] > 0;
        double share = is_poll ? costly_share(location, path, fmax(0, costs[path].work) / times[path]) : 1;
        costs[path].work = is_program || is_poll ? fmax(0, costs[path].work) : 0;
        if (path >= visits->count || parent == PEARL_NO_PATH || region.paradigm == OTF2_PARADIGM_SAMPLING ||
            region.kind == REGION_OVERHEAD || region_model(region.kind) == MODEL_DEVICE)
            continue;
        double ticks = share * visits->items[path] * visit_ticks, inside = is_program ? ticks / 2 : 0;
        /* A loop that does little between its polls has its time, and so its cost, in them. */
        if (is_poll)
            inside = fmax(0, ticks - fmax(0, costs[parent].work - costs[parent].owed));
        if (region_calls_device(region.kind))
            inside = ticks;
        costs[path].owed += inside;
        costs[parent].owed += ticks - inside;
    }
}

/* The traces that have this count in nanoseconds. */
static void charge_interpreter(const struct pearl_location *location, struct path_cost *costs)
{
    size_t amount = PEARL_TIME_PART + TIME_OF_RECORDING;
    for (size_t path = 0; amount < location->amounts.count && path < location->amounts.items[amount].count; path++)
        costs[path].owed += location->amounts.items[amount].items[path];
}

static void charge_graphs(const struct pearl_trace *trace, uint32_t number, struct path_cost *costs)
{
    const struct pearl_location *location = pearl_location(trace, number);
    double node_ticks = CUDA_GRAPH_NODE_NS * 1e-9 * (double)trace->defs->ticks_per_second;
    ARRAY_EACH (operation, &location->process->operations) {
        uint32_t path = operation->launch.location == number
                            ? pearl_path_at(&location->timeline, operation->launch.event)
                            : PEARL_NO_PATH;
        if (path != PEARL_NO_PATH && strstr(pearl_region_of(trace, location->process, path)->name, "GraphLaunch"))
            costs[path].owed = fmin(costs[path].work, costs[path].owed + node_ticks);
    }
}

/* A call path comes after its parent. */
static float *find_shares(const struct pearl_location *location, struct path_cost *costs)
{
    const struct pearl_path *paths = location->process->tree.paths.items;
    size_t count = pearl_path_count(location);
    for (size_t path = count; path--;) {
        struct path_cost *cost = &costs[path];
        cost->paid = fmin(cost->owed, cost->work);
        cost->spare += cost->work - cost->paid;
        double spread = fmin(cost->owed - cost->paid, cost->spare);
        cost->spare_factor = cost->spare > 0 ? 1 - spread / cost->spare : 1;
        if (paths[path].parent != PEARL_NO_PATH) {
            costs[paths[path].parent].spare += cost->spare - spread;
            costs[paths[path].parent].owed += cost->owed - cost->paid - spread;
        }
    }
    float *shares = xcalloc(count, sizeof *shares);
    for (size_t path = 0; path < count; path++) {
        struct path_cost *cost = &costs[path];
        if (paths[path].parent != PEARL_NO_PATH)
            cost->spare_factor *= costs[paths[path].parent].spare_factor;
        if (cost->work > 0)
            shares[path] = (float)(1 - (cost->work - cost->paid) * cost->spare_factor / cost->work);
    }
    return shares;
}

/* An operation's start lasts from the beginning of its launch, and so holds that call's cost, but no more. */
static void charge_streams(struct pearl_trace *trace, const struct pearl_process *process)
{
    double *starts = xcalloc(process->location_count, sizeof *starts), left = 0;
    ARRAY_EACH (operation, &process->operations) {
        struct pearl_event_id launch = operation->launch,
                              before = {operation->begin.location, operation->begin.event - 1};
        if (launch.location == PEARL_NONE)
            continue;
        uint64_t launched = pearl_time_of(trace, launch);
        uint64_t returned = pearl_time_of(trace, (struct pearl_event_id){launch.location, operation->launch_leave});
        double share = pearl_recording_share(trace, launch);
        double start =
            (double)excess_u64(pearl_begin_of(trace, operation), max_u64(launched, pearl_time_of(trace, before)));
        if (operation == process->operations.items || !pearl_is_same_event(operation[-1].launch, launch))
            left = share * (double)excess_u64(returned, launched);
        double cost = fmin(left, share * start);
        left -= cost;
        pearl_location(trace, before.location)->recording_between += cost;
        starts[before.location - process->first_location] += start;
    }
    for (uint32_t i = 0; i < process->location_count; i++)
        pearl_location(trace, process->first_location + i)->recording_between /= fmax(1, starts[i]);
    free(starts);
}

void ana_find_recording_cost(struct pearl_trace *trace, const struct ana_values *values)
{
    double visit_ticks = 2 * ticks_per_event(trace);
    ARRAY_EACH (each, &values->locations) {
        struct pearl_location *location = pearl_location(trace, each->number);
        if (visit_ticks <= 0 || location->amounts.count <= PEARL_VISIT_COUNT)
            continue;
        struct path_cost *costs = xcalloc(pearl_path_count(location), sizeof *costs);
        add_column(costs, each, METRIC_time, 1);
        EACH_METRIC (id)
            if (metric_table[id].delay)
                add_column(costs, each, id, -1);
        charge_visits(trace, location, ana_find_column(each, METRIC_time), costs, visit_ticks);
        charge_interpreter(location, costs);
        charge_graphs(trace, each->number, costs);
        location->recording_shares = find_shares(location, costs);
        free(costs);
    }
    ARRAY_EACH (process, &trace->processes)
        charge_streams(trace, process);
}
