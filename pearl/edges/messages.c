/* The needs of point-to-point messages. */
#include "pearl/edges/builder.h"

/* The stretch of a timeline that the last search found to be outside MPI. */
struct mpi_gap {
    uint32_t first, end;
};

struct message_needs {
    struct pearl_builder *builder;
    struct mpi_gap *gaps; /* per location */
    uint8_t *send_modes;  /* per region: 1 + its mode, once known */
    uint32_t query_handler, contradiction_handler;
    bool is_learning;
};

/* Asks the partner's rank for its next MPI call. */
struct progress_query {
    struct pearl_endpoint waiter;
    struct pearl_event_id start; /* the partner's record */
    uint64_t from;
    uint32_t doubt;
    int rank;
};

static void state_or_learn(const struct message_needs *needs, const struct pearl_need *need)
{
    if (!needs->is_learning) {
        pearl_state_need(needs->builder, need);
    } else if (need->doubt && need->source.location != PEARL_NONE && need->source.location != need->waiter->location) {
        struct pearl_doubt *class = &needs->builder->doubts.classes.items[need->doubt];
        struct pearl_doubt shown = pearl_examine(needs->builder, need);
        class->is_contradicted |= shown.is_contradicted;
        class->has_held_up |=
            shown.has_held_up || (need->message && need->message->bytes >= PEARL_ALWAYS_RENDEZVOUS_BYTES);
    }
}

static void on_query(void *context, const void *payload)
{
    const struct message_needs *needs = context;
    const struct progress_query *query = payload;
    const struct pearl_trace *trace = needs->builder->trace;
    const struct pearl_location *partner = pearl_location(trace, query->start.location);
    const struct pearl_timeline *timeline = &partner->timeline;
    struct mpi_gap *gap = &needs->gaps[query->start.location - trace->first_location];
    uint32_t event = query->start.event;
    for (uint32_t stride = 1; event + 1 < pearl_event_count(timeline) && pearl_time(timeline, event + 1) <= query->from;
         stride *= 2)
        event = (uint32_t)FIRST_WHERE(i, event + 1, min_u64(pearl_event_count(timeline), (uint64_t)event + 1 + stride),
                                      pearl_time(timeline, i) > query->from) -
                1;
    if (event < gap->first || event > gap->end) {
        *gap = (struct mpi_gap){event, event};
        while (gap->end < pearl_event_count(timeline) && !region_is_mpi(pearl_kind_at(trace, partner, gap->end)))
            gap->end++;
    }
    if ((event = gap->end) == pearl_event_count(timeline))
        return;
    while (event - 1 > query->start.event && pearl_path_at(timeline, event - 1) == pearl_path_at(timeline, event))
        event--;
    uint64_t time = pearl_time(timeline, event);
    struct pearl_endpoint call = {time, time, time, time, query->start.location, event, event, PEARL_NONE};
    struct pearl_need need = pearl_need_between(PEARL_NEED_PROGRESS, &query->waiter, &call);
    need.begin = max_u64(need.begin, query->from);
    need.doubt = query->doubt;
    state_or_learn(needs, &need);
    /* The rank that asks need not go on doing so. */
    if (needs->is_learning && needs->builder->doubts.classes.items[query->doubt].is_contradicted &&
        query->rank != trace->world->rank)
        EXCHANGE_MESSAGE(needs->builder->exchange, query->rank, needs->contradiction_handler, uint64_t) = query->doubt;
}

static void on_contradiction(void *context, const void *doubt)
{
    ((struct message_needs *)context)->builder->doubts.classes.items[*(const uint64_t *)doubt].is_contradicted = true;
}

static bool is_same_call(const struct pearl_endpoint *a, const struct pearl_endpoint *b)
{
    return a->location == b->location && a->enter_event == b->enter_event;
}

static void ask_for_progress(struct message_needs *needs, const struct pearl_message *message,
                             const struct pearl_endpoint *waiter, const struct pearl_endpoint *start, uint64_t doubt)
{
    struct pearl_builder *builder = needs->builder;
    uint64_t from = max_u64(start->leave, max_u64(message->send->enter, message->posting->enter));
    if (needs->is_learning ? builder->doubts.classes.items[doubt].is_contradicted
                           : !pearl_has_need(&builder->doubts, (uint32_t)doubt))
        return;
    struct progress_query query = {
        *waiter, {start->location, start->event}, from, (uint32_t)doubt, builder->trace->world->rank};
    if (start->location - builder->trace->first_location < builder->trace->locations.count)
        on_query(needs, &query);
    else
        PEARL_SEND_TO_LOCATION(builder->exchange, builder->trace, start->location, needs->query_handler,
                               struct progress_query) = query;
}

static enum send_mode send_mode_of(const struct message_needs *needs, const struct pearl_endpoint *send)
{
    uint8_t *mode = &needs->send_modes[send->region];
    if (!*mode)
        *mode = (uint8_t)(1 + call_named(needs->builder->trace->defs->regions.items[send->region].name)->send_mode);
    return *mode - 1;
}

/* A send that is never completed names its start as its completion. */
static bool waits_for_completion(enum region_kind kind)
{
    return kind == REGION_MPI_SEND || kind == REGION_MPI_SENDRECV || kind == REGION_MPI_WAIT_ONE ||
           kind == REGION_MPI_WAIT_MANY || region_is_poll(kind);
}

static void state_doubtful(struct message_needs *needs, const struct pearl_message *message)
{
    const struct pearl_trace *trace = needs->builder->trace;
    const struct pearl_endpoint *send = message->send, *posting = message->posting;
    bool crosses = pearl_host_of(trace->defs, send->location) != pearl_host_of(trace->defs, posting->location);
    bool completes = waits_for_completion(pearl_kind_of(trace, message->completion));
    /* A paused rank has records, but not the times of its calls. */
    bool is_timed = pearl_kind_of(trace, send) != REGION_PAUSE && pearl_kind_of(trace, posting) != REGION_PAUSE &&
                    pearl_kind_of(trace, message->receive) != REGION_PAUSE &&
                    send_mode_of(needs, send) != SEND_BUFFERED;
    if (completes) {
        struct pearl_need need = pearl_need_between(PEARL_NEED_POSTING, message->completion, posting);
        need.message = message;
        if (send_mode_of(needs, send) != SEND_SYNCHRONOUS)
            need.doubt = pearl_message_doubt(PEARL_RENDEZVOUS, message->bytes, crosses);
        if (!is_timed)
            need.source.location = PEARL_NONE;
        state_or_learn(needs, &need);
    }
    if (is_timed && !is_same_call(send, message->completion))
        ask_for_progress(needs, message, message->receive, send,
                         pearl_message_doubt(PEARL_PROGRESS_OF_SENDER, message->bytes, crosses));
    if (is_timed && completes && !is_same_call(posting, message->receive))
        ask_for_progress(needs, message, message->completion, posting,
                         pearl_message_doubt(PEARL_PROGRESS_OF_RECEIVER, message->bytes, crosses));
}

static void need_send(struct pearl_builder *builder, const struct pearl_message *message,
                      const struct pearl_endpoint *waiter)
{
    struct pearl_need need = pearl_need_between(PEARL_NEED_SEND, waiter, message->send);
    need.message = message;
    if (builder->is_for_clocks)
        need.source.event = message->send->event;
    pearl_state_need(builder, &need);
}

static void on_message(void *context, const struct pearl_message *message)
{
    struct message_needs *needs = context;
    struct pearl_builder *builder = needs->builder;
    if (needs->is_learning || builder->is_for_clocks)
        pearl_check_message(&builder->graph->violations, message);
    if (needs->is_learning) {
        state_doubtful(needs, message);
        return;
    }
    if (message->probe)
        need_send(builder, message, message->probe);
    need_send(builder, message, message->receive);
    if (builder->is_for_clocks)
        return;
    state_doubtful(needs, message);
    builder->observer->on_message(builder->observer->context, message);
}

static void match(struct pearl_builder *builder, bool is_learning)
{
    struct pearl_trace *trace = builder->trace;
    struct message_needs needs = {.builder = builder,
                                  .is_learning = is_learning,
                                  .gaps = xcalloc(trace->locations.count, sizeof *needs.gaps),
                                  .send_modes = xcalloc(trace->defs->regions.count, sizeof *needs.send_modes)};
    for (size_t i = 0; i < trace->locations.count; i++)
        needs.gaps[i].first = PEARL_NONE;
    needs.query_handler = exchange_add_handler(builder->exchange, on_query, &needs);
    needs.contradiction_handler = exchange_add_handler(builder->exchange, on_contradiction, &needs);
    pearl_match_messages(trace, builder->exchange, on_message, &needs, !is_learning && !builder->is_for_clocks);
    free(needs.gaps);
    free(needs.send_modes);
}

void pearl_examine_messages(struct pearl_builder *builder)
{
    match(builder, true);
    pearl_share_doubts(&builder->doubts, builder->trace->world);
}

void pearl_state_messages(struct pearl_builder *builder)
{
    match(builder, false);
}
