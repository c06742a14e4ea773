#include "analyzer/waits/messages.h"

#include "pearl/part.h"
#include "pearl/scale.h"

enum message_role { SEND, COMPLETION, POSTING, RECEIVE, PROBE, ROLES };

struct ana_message_sink {
    struct tarry_sink sink;
    struct ana_collector *collector;
    struct ana_traffic traffic;
    index_array patterns; /* those that look at messages */
    uint32_t pattern;
    const struct pearl_message *message;
    struct tarry_call calls[ROLES];
};

static void charge(struct tarry_sink *base, const struct tarry_call *call, uint64_t value)
{
    struct ana_message_sink *sink = (struct ana_message_sink *)base;
    struct ana_collector *collector = sink->collector;
    const struct pearl_message *message = sink->message;
    const struct pearl_endpoint *endpoints[ROLES] = {[SEND] = message->send,
                                                     [COMPLETION] = message->completion,
                                                     [POSTING] = message->posting,
                                                     [RECEIVE] = message->receive,
                                                     [PROBE] = message->probe};
    size_t role = ((uintptr_t)call - (uintptr_t)sink->calls) / sizeof *call;
    if (role < ROLES && endpoints[role])
        ana_send_value(collector, endpoints[role], sink->pattern, value);
}

void ana_see_message(struct ana_message_sink *sink, const struct pearl_message *message)
{
    struct ana_collector *collector = sink->collector;
    const struct pearl_trace *trace = collector->trace;
    if (pearl_kind_of(trace, message->receive) != REGION_PAUSE && !pearl_is_cut_off(trace, message->receive)) {
        struct ana_location_values *location = ana_values_at(collector->values, message->receive->location);
        ana_add(location, message->bytes ? METRIC_comms_recv : METRIC_syncs_recv, message->receive->event, 1);
        ana_add(location, METRIC_bytes_rcvd, message->receive->event, (double)message->bytes);
        struct ana_rank_pair *pair = ana_traffic_between(&sink->traffic, message->sender, message->receiver->rank);
        double factor = pearl_factors_at(location->trace, message->receive->event).visits;
        pair->messages += factor;
        pair->bytes += pearl_times(message->bytes, factor);
    }
    if (!sink->patterns.count)
        return;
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
        if (process->calls.items[send->start.call].paused ||
            pearl_record_is_cut_off(collector->trace, process, send->start))
            continue;
        struct ana_location_values *location =
            ana_values_at(collector->values, pearl_event_id_of(process, send->start).location);
        uint64_t bytes = process->envelopes.items[send->envelope].bytes;
        ana_add(location, bytes ? METRIC_comms_send : METRIC_syncs_send, send->start.event, 1);
        ana_add(location, METRIC_bytes_sent, send->start.event, (double)bytes);
    }
}

struct ana_message_sink *ana_open_messages(struct ana_collector *collector)
{
    struct pearl_trace *trace = collector->trace;
    struct ana_message_sink *sink = xmalloc(sizeof *sink);
    *sink = (struct ana_message_sink){.sink = {charge, trace->defs->ticks_per_second}, .collector = collector};
    for (uint32_t pattern = 0; pattern < collector->patterns->count; pattern++)
        if (collector->patterns->all[pattern].is.on_message)
            array_push(&sink->patterns, pattern);
    ARRAY_EACH (process, &trace->processes)
        count_sends(collector, process);
    return sink;
}

struct ana_traffic ana_close_messages(struct ana_message_sink *sink)
{
    struct ana_traffic traffic = sink->traffic;
    array_free(&sink->patterns);
    free(sink);
    return traffic;
}
