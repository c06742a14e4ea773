/* Shows each matched message to the patterns, and counts messages and bytes. */
#include "analyzer/analysis.h"

enum role { SEND, COMPLETION, POSTING, RECEIVE, PROBE, ROLES };

struct message_sink {
    struct tarry_sink sink;
    struct analysis *analysis;
    index_array patterns; /* those that look at messages */
    uint32_t pattern;
    const struct pearl_message *message;
    struct tarry_call calls[ROLES];
};

static void charge(struct tarry_sink *base, const struct tarry_call *call, uint64_t value)
{
    struct message_sink *sink = (struct message_sink *)base;
    struct analysis *analysis = sink->analysis;
    const struct pearl_message *message = sink->message;
    const struct pearl_endpoint *endpoints[ROLES] = {message->send, message->completion, message->posting,
                                                     message->receive, message->probe};
    size_t role = ((uintptr_t)call - (uintptr_t)sink->calls) / sizeof *call;
    if (role >= ROLES || !endpoints[role] || !value || pearl_kind_of(analysis->trace, endpoints[role]) == REGION_PAUSE)
        return;
    if (!analysis->patterns->all[sink->pattern].delay) {
        ana_send_value(analysis, endpoints[role], sink->pattern, value);
        return;
    }
    bool sender_waits = role <= COMPLETION;
    struct ana_wait wait = ana_wait_between(analysis, sink->pattern, value, endpoints[role],
                                            sender_waits ? message->posting : message->send);
    wait.flags |= ANA_OF_MESSAGE | (message->bytes ? 0 : ANA_EMPTY);
    if (sender_waits) {
        wait.order = UINT32_MAX - message->send->event; /* the send issued last wins a tie */
        wait.exit = message->receive->time;
    } else if (role == RECEIVE && sink->pattern == METRIC_mpi_latesender) {
        wait.receive = message->index;
    }
    ana_send_wait(analysis, endpoints[role]->location, &wait);
}

static void on_message(void *context, const struct pearl_message *message)
{
    struct message_sink *sink = context;
    struct analysis *analysis = sink->analysis;
    const struct pearl_trace *trace = analysis->trace;
    pearl_check_message(&analysis->violations, message);
    if (pearl_kind_of(trace, message->receive) != REGION_PAUSE) {
        struct ana_location *location = ana_location(analysis, message->receive->location);
        ana_add(location, message->bytes ? METRIC_comms_recv : METRIC_syncs_recv, message->receive->event, 1);
        ana_add(location, METRIC_bytes_rcvd, message->receive->event, (double)message->bytes);
        analysis->send_times[message->receiver - trace->processes.items][message->index] = message->send->time + 1;
        struct ana_pair *pair = ana_pair(analysis, message->sender, message->receiver->rank);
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
        analysis->patterns->all[*pattern].is.on_message(&sink->sink, &view);
    }
}

static void count_sends(struct analysis *analysis, const struct pearl_process *process)
{
    ARRAY_EACH (send, &process->sends) {
        if (process->calls.items[send->start.call].paused)
            continue;
        struct ana_location *location = ana_location(analysis, pearl_event_id_of(process, send->start).location);
        uint64_t bytes = process->envelopes.items[send->envelope].bytes;
        ana_add(location, bytes ? METRIC_comms_send : METRIC_syncs_send, send->start.event, 1);
        ana_add(location, METRIC_bytes_sent, send->start.event, (double)bytes);
    }
}

void ana_find_in_messages(struct analysis *analysis)
{
    struct pearl_trace *trace = analysis->trace;
    struct message_sink sink = {.sink = {charge, trace->defs->ticks_per_second}, .analysis = analysis};
    for (uint32_t pattern = 0; pattern < analysis->patterns->count; pattern++)
        if (analysis->patterns->all[pattern].is.on_message)
            array_push(&sink.patterns, pattern);
    ARRAY_EACH (process, &trace->processes) {
        count_sends(analysis, process);
        analysis->send_times[process - trace->processes.items] = xcalloc(process->receives.count, sizeof(uint64_t));
    }
    pearl_match_messages(trace, &analysis->exchange, on_message, &sink);
    array_free(&sink.patterns);
}
