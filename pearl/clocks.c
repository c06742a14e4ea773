/* Clock correction. Whatever must precede something else is an edge between two events. Where many
 * precede many, the edges pass through a hub, so that their number stays linear. The forward pass replays
 * the locations in the order of these edges, and the backward pass smooths the jumps that it made. */
#include "pearl/clocks.h"

#include "common/sort.h"
#include "pearl/ramp.h"

#include <math.h>

#define CLOCK_RATE 0.99999 /* at which a location that was moved forward returns to its own clock */
#define SMALLEST_STEP_SECONDS 1e-9
#define MPI_LATENCY_SECONDS 1e-6
#define THREAD_LATENCY_SECONDS 1e-8

/* Places past the last location stand for the analyzer's ranks, and their events are that rank's hubs. */
struct edge {
    uint32_t event; /* of the end at which the edge is kept */
    struct pearl_place other;
    uint32_t latency;
};
typedef ARRAY(struct edge) edge_array;

struct gate {
    uint64_t time;
    uint32_t missing;
};

struct track {
    edge_array in, out;
    ARRAY(struct gate) gates; /* of the events with edges in, or of all hubs */
    pearl_limit_array limits; /* of the events with edges out */
    pearl_jump_array jumps;
    uint32_t next_event, next_gate, next_out;
    uint64_t previous; /* the recorded time of the last corrected event */
    double lead;       /* of the corrected clock at that event */
};

struct correction {
    struct pearl_trace *trace;
    struct exchange mail;
    struct track *tracks; /* per location */
    struct track hubs;
    uint32_t *hub_outs; /* per hub: its edges out that have not reported back */
    uint64_t *hub_limits;
    uint32_t hub_count, hub_place;
    uint32_t step, mpi_latency, thread_latency;
    uint32_t edge_box, time_box, limit_box;
};

struct edge_letter {
    struct edge edge;
    uint32_t place;
    bool incoming;
};

struct time_letter {
    uint64_t time;
    struct pearl_place place;
};

void pearl_check_instance(struct pearl_violations *violations, const struct pearl_instance *instance)
{
    /* Some libraries let a rank leave MPI_Finalize early, which says nothing about clocks. */
    if (instance->shape == PEARL_IRREGULAR || instance->shape == PEARL_FINALIZE)
        return;
    const struct pearl_participant *all = instance->participants;
    for (const struct pearl_participant *each = all; each < all + instance->count; each++)
        if (each->cause != PEARL_NONE)
            pearl_check_order(violations, all[each->cause].begin.time, each->end.time);
}

static int owner_of(const struct correction *correction, uint32_t place)
{
    size_t locations = correction->trace->defs->locations.count;
    return place < locations ? pearl_location_owner(correction->trace, place) : (int)(place - locations);
}

static struct track *track_of(struct correction *correction, uint32_t place)
{
    return place == correction->hub_place ? &correction->hubs
                                          : &correction->tracks[place - correction->trace->first_location];
}

static void on_edge(void *context, const void *bytes)
{
    const struct edge_letter *letter = bytes;
    struct track *track = track_of(context, letter->place);
    edge_array *edges = letter->incoming ? &track->in : &track->out;
    *array_add(edges) = letter->edge;
}

static void add_edge(struct correction *correction, struct pearl_place from, struct pearl_place to, uint32_t latency)
{
    EXCHANGE_MESSAGE(&correction->mail, owner_of(correction, from.location), correction->edge_box, struct edge_letter) =
        (struct edge_letter){{from.event, to, latency}, from.location, false};
    EXCHANGE_MESSAGE(&correction->mail, owner_of(correction, to.location), correction->edge_box, struct edge_letter) =
        (struct edge_letter){{to.event, from, latency}, to.location, true};
}

static struct pearl_place new_hub(struct correction *correction)
{
    return (struct pearl_place){correction->hub_place, correction->hub_count++};
}

static struct pearl_place place_of(const struct pearl_side *side)
{
    return (struct pearl_place){side->location, side->event};
}

static void on_message(void *context, const struct pearl_message *message)
{
    struct correction *correction = context;
    add_edge(correction, place_of(message->send), place_of(message->receive), correction->mpi_latency);
}

static void on_instance(void *context, const struct pearl_instance *instance)
{
    struct correction *correction = context;
    if (instance->shape >= PEARL_IRREGULAR && instance->shape != PEARL_INIT)
        return;
    struct pearl_place hubs[2] = {new_hub(correction)};
    hubs[1] = instance->second_group < instance->count ? new_hub(correction) : hubs[0];
    for (uint32_t i = 0; i < instance->count; i++) {
        if (instance->shape == PEARL_PREFIX && i) {
            hubs[0] = new_hub(correction);
            add_edge(correction, hubs[1], hubs[0], 0);
            hubs[1] = hubs[0];
        }
        bool second = i >= instance->second_group;
        if (pearl_contributes(instance, i))
            add_edge(correction, place_of(&instance->participants[i].begin), hubs[second], 0);
        if (pearl_depends(instance, i) || (instance->shape == PEARL_PREFIX && instance->participants[i].sent))
            add_edge(correction, hubs[!second], place_of(&instance->participants[i].end), correction->mpi_latency);
    }
}

static void connect_team(struct correction *correction, const struct pearl_process *process,
                         const struct pearl_team *team)
{
    const struct pearl_member *members = process->members.items;
    const struct pearl_member *forker = team->forker == PEARL_NONE ? NULL : &members[team->forker];
    uint32_t first_hub = correction->hub_count;
    struct pearl_place closing = new_hub(correction);
    for (uint32_t index = team->first_member; index != PEARL_NONE; index = members[index].next_member) {
        const struct pearl_member *member = &members[index];
        uint32_t location = member->location;
        if (forker && member != forker) {
            add_edge(correction, (struct pearl_place){forker->location, forker->fork},
                     (struct pearl_place){location, member->begin}, correction->thread_latency);
            add_edge(correction, (struct pearl_place){location, member->end},
                     (struct pearl_place){forker->location, forker->join}, correction->thread_latency);
        }
        uint32_t number = 1;
        for (uint32_t i = member->first_barrier; i != PEARL_NONE; i = process->barriers.items[i].next, number++) {
            struct pearl_place hub = closing;
            if (i != member->last_barrier)
                hub.event = first_hub + number < correction->hub_count ? first_hub + number : new_hub(correction).event;
            add_edge(correction, (struct pearl_place){location, process->barriers.items[i].idle}, hub, 0);
            add_edge(correction, hub, (struct pearl_place){location, process->barriers.items[i].leave},
                     correction->thread_latency);
        }
    }
}

static size_t first_edge_at(const edge_array *edges, uint32_t event)
{
    return FIRST_WHERE(i, 0, edges->count, edges->items[i].event >= event);
}

static uint64_t edge_key(const void *edge, const void *unused)
{
    (void)unused;
    return ((const struct edge *)edge)->event;
}

/* A gate or a limit has the index of the first edge of its event. */
static void arrange(struct track *track)
{
    stable_sort_array(&track->in, edge_key, NULL);
    stable_sort_array(&track->out, edge_key, NULL);
    array_extend(&track->gates, track->in.count);
    for (size_t i = 0, first = 0; i < track->in.count; i++) {
        first = track->in.items[i].event == track->in.items[first].event ? first : i;
        track->gates.items[first].missing++;
    }
    ARRAY_EACH (edge, &track->out)
        array_push(&track->limits, (struct pearl_limit){UINT64_MAX, edge->event});
}

static void send_time(struct correction *correction, uint32_t box, struct pearl_place place, uint64_t time)
{
    EXCHANGE_MESSAGE(&correction->mail, owner_of(correction, place.location), box, struct time_letter) =
        (struct time_letter){time, place};
}

static void advance(struct correction *correction, uint32_t location)
{
    struct track *track = track_of(correction, location);
    struct pearl_timeline *line = &pearl_location(correction->trace, location)->line;
    for (; track->next_event < pearl_event_count(line); track->next_event++) {
        uint32_t event = track->next_event;
        uint64_t earliest = 0;
        for (; track->next_gate < track->in.count && track->in.items[track->next_gate].event == event;
             track->next_gate++) {
            if (track->gates.items[track->next_gate].missing)
                return;
            earliest = max_u64(earliest, track->gates.items[track->next_gate].time);
        }
        uint64_t recorded = pearl_time(line, event);
        track->lead = fmax(0, track->lead - (1 - CLOCK_RATE) * (double)(recorded - track->previous));
        uint64_t time =
            max_u64(recorded + (uint64_t)track->lead, event ? pearl_time(line, event - 1) + correction->step : 0);
        if (earliest > time)
            array_push(&track->jumps, (struct pearl_jump){time, earliest - time, event});
        time = max_u64(time, earliest);
        track->lead = fmax(track->lead, (double)(time - recorded));
        track->previous = recorded;
        pearl_set_time(line, event, time);
        for (; track->next_out < track->out.count && track->out.items[track->next_out].event == event;
             track->next_out++)
            send_time(correction, correction->time_box, track->out.items[track->next_out].other,
                      time + track->out.items[track->next_out].latency);
    }
}

static void open_hub(struct correction *correction, uint32_t hub, uint64_t time)
{
    const edge_array *out = &correction->hubs.out;
    for (size_t i = first_edge_at(out, hub); i < out->count && out->items[i].event == hub; i++)
        send_time(correction, correction->time_box, out->items[i].other, time ? time + out->items[i].latency : 0);
}

static void on_time(void *context, const void *bytes)
{
    struct correction *correction = context;
    const struct time_letter *letter = bytes;
    struct track *track = track_of(correction, letter->place.location);
    struct gate *gate = &track->gates.items[first_edge_at(&track->in, letter->place.event)];
    gate->time = max_u64(gate->time, letter->time);
    if (!gate->missing || --gate->missing)
        return;
    if (track == &correction->hubs)
        open_hub(correction, letter->place.event, gate->time);
    else
        advance(correction, letter->place.location);
}

/* Only wrongly matched records can make edges run in a circle. The earliest blocked event then goes ahead. */
static bool break_cycle(struct correction *correction)
{
    const struct pearl_trace *trace = correction->trace;
    uint64_t earliest = UINT64_MAX;
    uint32_t blocked = PEARL_NONE;
    for (uint32_t i = 0; i < trace->locations.count; i++) {
        const struct pearl_timeline *line = &trace->locations.items[i].line;
        uint32_t event = correction->tracks[i].next_event;
        if (event < pearl_event_count(line) && pearl_time(line, event) < earliest) {
            earliest = pearl_time(line, event);
            blocked = trace->first_location + i;
        }
    }
    uint64_t earliest_of_all = earliest;
    communicator_reduce_u64(trace->world, REDUCE_MIN, &earliest_of_all, 1);
    uint64_t chosen = earliest == earliest_of_all ? blocked : PEARL_NONE;
    communicator_reduce_u64(trace->world, REDUCE_MIN, &chosen, 1);
    if (chosen != PEARL_NONE && chosen == blocked) {
        struct track *track = track_of(correction, blocked);
        track->gates.items[track->next_gate].missing = 0;
        advance(correction, blocked);
    }
    return chosen != PEARL_NONE;
}

static void close_hub(struct correction *correction, uint32_t hub)
{
    const edge_array *in = &correction->hubs.in;
    for (size_t i = first_edge_at(in, hub); i < in->count && in->items[i].event == hub; i++)
        send_time(correction, correction->limit_box, in->items[i].other, correction->hub_limits[hub]);
}

static void on_limit(void *context, const void *bytes)
{
    struct correction *correction = context;
    const struct time_letter *letter = bytes;
    struct track *track = track_of(correction, letter->place.location);
    uint32_t event = letter->place.event;
    uint64_t *limit = track == &correction->hubs ? &correction->hub_limits[event]
                                                 : &track->limits.items[first_edge_at(&track->out, event)].time;
    *limit = min_u64(*limit, letter->time);
    if (track == &correction->hubs && --correction->hub_outs[event] == 0)
        close_hub(correction, event);
}

static void go_forward(struct correction *correction)
{
    const struct pearl_trace *trace = correction->trace;
    const edge_array *in = &correction->hubs.in;
    for (uint32_t hub = 0; hub < correction->hub_count; hub++)
        if (first_edge_at(in, hub) == first_edge_at(in, hub + 1))
            open_hub(correction, hub, 0);
    for (uint32_t i = 0; i < trace->locations.count; i++)
        advance(correction, trace->first_location + i);
    do
        exchange_finish(&correction->mail);
    while (break_cycle(correction));
}

static void go_backward(struct correction *correction)
{
    const struct pearl_trace *trace = correction->trace;
    correction->hub_outs = xcalloc(correction->hub_count, sizeof *correction->hub_outs);
    correction->hub_limits = xcalloc(correction->hub_count, sizeof *correction->hub_limits);
    ARRAY_EACH (edge, &correction->hubs.out)
        correction->hub_outs[edge->event]++;
    for (uint32_t hub = 0; hub < correction->hub_count; hub++) {
        correction->hub_limits[hub] = UINT64_MAX;
        if (!correction->hub_outs[hub])
            close_hub(correction, hub);
    }
    for (uint32_t i = 0; i < trace->locations.count; i++)
        ARRAY_EACH (edge, &correction->tracks[i].in) {
            send_time(correction, correction->limit_box, edge->other,
                      excess_u64(pearl_time(&trace->locations.items[i].line, edge->event), edge->latency));
            exchange_progress(&correction->mail);
        }
    exchange_finish(&correction->mail);
    for (uint32_t i = 0; i < trace->locations.count; i++)
        pearl_smooth_jumps(&trace->locations.items[i].line, &correction->tracks[i].jumps,
                           &correction->tracks[i].limits);
    free(correction->hub_outs);
    free(correction->hub_limits);
}

static void free_track(struct track *track)
{
    array_free(&track->in);
    array_free(&track->out);
    array_free(&track->gates);
    array_free(&track->limits);
    array_free(&track->jumps);
}

static uint32_t ticks_of(const struct pearl_defs *defs, double seconds)
{
    return (uint32_t)fmin(round(seconds * (double)defs->ticks_per_second), UINT32_MAX);
}

void pearl_correct_clocks(struct pearl_trace *trace)
{
    struct correction correction = {.trace = trace,
                                    .tracks = xcalloc(trace->locations.count, sizeof *correction.tracks),
                                    .hub_place = (uint32_t)trace->defs->locations.count + (uint32_t)trace->world->rank,
                                    .step = ticks_of(trace->defs, SMALLEST_STEP_SECONDS),
                                    .mpi_latency = ticks_of(trace->defs, MPI_LATENCY_SECONDS),
                                    .thread_latency = ticks_of(trace->defs, THREAD_LATENCY_SECONDS)};
    exchange_open(&correction.mail, trace->world);
    correction.edge_box = exchange_add_handler(&correction.mail, on_edge, &correction);
    correction.time_box = exchange_add_handler(&correction.mail, on_time, &correction);
    correction.limit_box = exchange_add_handler(&correction.mail, on_limit, &correction);
    ARRAY_EACH (process, &trace->processes)
        ARRAY_EACH (team, &process->teams)
            connect_team(&correction, process, team);
    pearl_match_messages(trace, &correction.mail, on_message, &correction);
    pearl_match_collectives(trace, &correction.mail, on_instance, &correction);
    arrange(&correction.hubs);
    for (size_t i = 0; i < trace->locations.count; i++)
        arrange(&correction.tracks[i]);
    go_forward(&correction);
    go_backward(&correction);
    pearl_trace_settle_times(trace);

    free_track(&correction.hubs);
    for (size_t i = 0; i < trace->locations.count; i++)
        free_track(&correction.tracks[i]);
    free(correction.tracks);
    exchange_close(&correction.mail);
}
