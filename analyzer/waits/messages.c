#include "analyzer/waits/messages.h"

enum message_role { SEND, COMPLETION, POSTING, RECEIVE, PROBE, ROLES };

struct message_sink {
    struct tarry_sink sink;
    struct ana_collector *collector;
    struct ana_message_results results;
    index_array patterns; /* those that look at messages */
    uint32_t pattern;
    const struct pearl_message *message;
    struct tarry_call calls[ROLES];
};

static void charge(struct tarry_sink *base, const struct tarry_call *call, uint64_t value)
{
    struct message_sink *sink = (struct message_sink *)base;
    struct ana_collector *collector = sink->collector;
    const struct pearl_message *message = sink->message;
    const struct pearl_endpoint *endpoints[ROLES] = {[SEND] = message->send,
                                                     [COMPLETION] = message->completion,
                                                     [POSTING] = message->posting,
                                                     [RECEIVE] = message->receive,
                                                     [PROBE] = message->probe};
    size_t role = ((uintptr_t)call - (uintptr_t)sink->calls) / sizeof *call;
    if (role >= ROLES || !endpoints[role] || !value || pearl_kind_of(collector->trace, endpoints[role]) == REGION_PAUSE)
        return;
    if (!collector->patterns->all[sink->pattern].delay) {
        ana_send_value(collector, endpoints[role], sink->pattern, value);
        return;
    }
    bool sender_waits = role == SEND || role == COMPLETION;
    struct ana_candidate candidate = ana_candidate_between(collector->trace, sink->pattern, value, endpoints[role],
                                                           sender_waits ? message->posting : message->send);
    candidate.wait.flags |= ANA_WAIT_FOR_MESSAGE | (message->bytes ? 0 : ANA_WAIT_EMPTY_MESSAGE);
    if (sender_waits) {
        candidate.tie_break = UINT32_MAX - message->send->event; /* the send issued last wins a tie */
        candidate.wait.exit = message->receive->time;
    } else if (role == RECEIVE && sink->pattern == METRIC_mpi_latesender) {
        candidate.receive = message->index;
    }
    ana_send_candidate(collector, endpoints[role]->location, &candidate);
}

static void on_message(void *context, const struct pearl_message *message)
{
    struct message_sink *sink = context;
    struct ana_collector *collector = sink->collector;
    const struct pearl_trace *trace = collector->trace;
    pearl_check_message(&sink->results.violations, message);
    if (pearl_kind_of(trace, message->receive) != REGION_PAUSE) {
        struct ana_location_values *location = ana_values_at(collector->values, message->receive->location);
        ana_add(location, message->bytes ? METRIC_comms_recv : METRIC_syncs_recv, message->receive->event, 1);
        ana_add(location, METRIC_bytes_rcvd, message->receive->event, (double)message->bytes);
        sink->results.send_times.items[message->receiver - trace->processes.items].items[message->index] =
            message->send->time + 1;
        struct ana_rank_pair *pair =
            ana_traffic_between(&sink->results.traffic, message->sender, message->receiver->rank);
        pair->messages++;
        pair->bytes += message->bytes;
    }
    struct tarry_call *calls = sink->calls;
    calls[SEND] = ana_public_call(trace, message->send);
    calls[COMPLETION] = ana_public_call(trace, message->completion);
    calls[POSTING] = ana_public_call(trace, message->posting);
    calls[RECEIVE] = ana_public_call(trace, message->receive);
    if (message->probe)
        calls[PROBE] = ana_public_call(trace, message->probe);
    struct tarry_message view = {&calls[SEND],
                                 &calls[COMPLETION],
                                 &calls[POSTING],
                                 &calls[RECEIVE],
                                 message->probe ? &calls[PROBE] : NULL,
                                 message->bytes,
                                 message->sender,
                                 message->receiver->rank,
                                 message->tag};
    sink->message = message;
    ARRAY_EACH (pattern, &sink->patterns) {
        sink->pattern = *pattern;
        collector->patterns->all[*pattern].is.on_message(&sink->sink, &view);
    }
}

static void count_sends(struct ana_collector *collector, const struct pearl_process *process)
{
    ARRAY_EACH (send, &process->sends) {
        if (process->calls.items[send->start.call].paused)
            continue;
        struct ana_location_values *location =
            ana_values_at(collector->values, pearl_event_id_of(process, send->start).location);
        uint64_t bytes = process->envelopes.items[send->envelope].bytes;
        ana_add(location, bytes ? METRIC_comms_send : METRIC_syncs_send, send->start.event, 1);
        ana_add(location, METRIC_bytes_sent, send->start.event, (double)bytes);
    }
}

struct ana_message_results ana_find_in_messages(struct ana_collector *collector)
{
    struct pearl_trace *trace = collector->trace;
    struct message_sink sink = {.sink = {charge, trace->defs->ticks_per_second}, .collector = collector};
    for (uint32_t pattern = 0; pattern < collector->patterns->count; pattern++)
        if (collector->patterns->all[pattern].is.on_message)
            array_push(&sink.patterns, pattern);
    array_extend(&sink.results.send_times, trace->processes.count);
    ARRAY_EACH (process, &trace->processes) {
        count_sends(collector, process);
        size_t count = process->receives.count;
        sink.results.send_times.items[process - trace->processes.items] =
            (tick_array){xcalloc(count, sizeof(uint64_t)), count, count};
    }
    pearl_match_messages(trace, &collector->exchange, on_message, &sink);
    array_free(&sink.patterns);
    return sink.results;
}

void ana_message_results_free(struct ana_message_results *results)
{
    ARRAY_EACH (times, &results->send_times)
        array_free(times);
    array_free(&results->send_times);
    ana_traffic_free(&results->traffic);
}
