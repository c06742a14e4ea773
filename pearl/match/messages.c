#include "pearl/match/messages.h"

#include "common/progress.h"
#include "pearl/match/tiling.h"
#include "pearl/part.h"

struct receive_channel {
    struct pearl_address from;
    uint32_t first, last; /* of the receives that are still unmatched */
    uint32_t last_sender; /* the location of the last send, and when its call ended */
    uint64_t last_send_end;
};

/* A process's receives, queued per channel. */
struct receive_queues {
    ARRAY(struct receive_channel) channels;
    struct map by_address;
    uint32_t *next;
    struct map probes; /* from a receive */
};

struct message_matching {
    struct pearl_trace *trace;
    struct receive_queues *queues;
    pearl_message_visitor visit;
    void *context;
    bool is_last;
};

struct send_payload {
    struct pearl_endpoint send, completion;
    uint64_t bytes;
    struct pearl_address from;
    uint32_t receiver;
};

/* Leaves in *key where a missing channel belongs. */
static struct receive_channel *find_channel(const struct receive_queues *queues, struct pearl_address from,
                                            uint64_t *key)
{
    for (*key = hash_add(pearl_pair(from.comm, from.peer), (uint64_t)from.tag << 20);; ++*key) {
        const uint64_t *index = map_find(&queues->by_address, *key);
        if (!index)
            return NULL;
        struct receive_channel *channel = &queues->channels.items[*index];
        if (channel->from.comm == from.comm && channel->from.peer == from.peer && channel->from.tag == from.tag)
            return channel;
    }
}

static void note_if_ambiguous(struct pearl_trace *trace, const struct pearl_process *process, uint32_t earlier,
                              uint32_t later)
{
    struct pearl_endpoint a = pearl_endpoint_of(trace, process, process->receives.items[earlier].posting);
    struct pearl_endpoint b = pearl_endpoint_of(trace, process, process->receives.items[later].posting);
    if (a.location != b.location && b.enter < a.leave)
        pearl_note_problem(&trace->problems, PEARL_AMBIGUOUS_MESSAGES, 1, pearl_pair(b.location, b.event),
                           "two threads of rank %u receiving tag %u from rank %u at once", process->rank,
                           pearl_source_of(process, later).tag, pearl_source_of(process, later).peer);
}

/* A probe finds the message of the next receive that is posted on its channel; a matched probe posts that itself. */
static void attach_probes(const struct pearl_trace *trace, const struct pearl_process *process,
                          struct receive_queues *queues)
{
    struct map cursors = {0};
    ARRAY_EACH (probe, &process->probes) {
        uint64_t key;
        const struct receive_channel *channel = find_channel(queues, probe->from, &key);
        if (!channel)
            continue;
        struct pearl_endpoint found = pearl_endpoint_of(trace, process, probe->found);
        uint32_t receive = map_find(&cursors, key) ? (uint32_t)*map_find(&cursors, key) : channel->first;
        for (; receive != PEARL_NONE; receive = queues->next[receive]) {
            struct pearl_endpoint posting = pearl_endpoint_of(trace, process, process->receives.items[receive].posting);
            if (posting.location == found.location ? posting.event >= found.enter_event : posting.time >= found.time)
                break;
        }
        *map_at(&cursors, key) = receive;
        if (receive != PEARL_NONE && !map_find(&queues->probes, receive))
            *map_at(&queues->probes, receive) = (uint64_t)(probe - process->probes.items);
    }
    map_free(&cursors);
}

static void queue_receives(struct pearl_trace *trace, const struct pearl_process *process,
                           struct receive_queues *queues)
{
    queues->next = xrealloc(NULL, process->receives.count, sizeof *queues->next);
    uint32_t *known = xcalloc(process->envelopes.count, sizeof *known); /* 1 + each envelope's channel */
    for (uint32_t index = 0; index < process->receives.count; index++) {
        struct pearl_address from = pearl_source_of(process, index);
        queues->next[index] = PEARL_NONE;
        if (from.peer == PEARL_NONE)
            continue;
        uint64_t key = 0;
        uint32_t *number = &known[process->receives.items[index].envelope];
        struct receive_channel *channel =
            *number ? &queues->channels.items[*number - 1] : find_channel(queues, from, &key);
        if (channel) {
            *number = (uint32_t)(channel - queues->channels.items) + 1;
            if (process->location_count > 1)
                note_if_ambiguous(trace, process, channel->last, index);
            channel->last = queues->next[channel->last] = index;
        } else {
            *map_at(&queues->by_address, key) = queues->channels.count;
            array_push(&queues->channels, (struct receive_channel){.from = from, .first = index, .last = index});
        }
    }
    free(known);
    attach_probes(trace, process, queues);
}

/* A process that hears from many is visited in too many places at once for the processor to foresee, but at each the
 * next message lies a little further on. */
static inline __attribute__((always_inline)) void prefetch_after(const struct pearl_trace *trace,
                                                                 const struct pearl_process *process,
                                                                 const struct receive_queues *queues, uint32_t index)
{
    enum { AHEAD = 192 }; /* bytes */
    struct pearl_event_ref ref = process->receives.items[index].completion;
    const struct pearl_timeline *timeline = &pearl_location(trace, pearl_event_id_of(process, ref).location)->timeline;
    const void *places[] = {&queues->next[index], &process->receives.items[index], &process->calls.items[ref.call],
                            &timeline->events.items[ref.event]};
    for (size_t i = 0; i < LENGTH(places); i++)
        __builtin_prefetch((const void *)((uintptr_t)places[i] + AHEAD));
}

static void on_send(void *context, const void *bytes)
{
    const struct message_matching *matching = context;
    const struct send_payload *payload = bytes;
    struct pearl_trace *trace = matching->trace;
    struct pearl_process *process = pearl_process(trace, payload->receiver);
    struct receive_queues *queues = &matching->queues[payload->receiver - trace->first_process];
    uint64_t key;
    struct receive_channel *channel = find_channel(queues, payload->from, &key);
    if (!channel || channel->first == PEARL_NONE) {
        pearl_note_problem(
            &trace->problems, PEARL_UNMATCHED_SENDS, 1, pearl_pair(payload->send.location, payload->send.event),
            "%.100s from rank %u to rank %u with tag %u", trace->defs->regions.items[payload->send.region].name,
            payload->from.peer, payload->receiver, payload->from.tag);
        return;
    }
    if (payload->send.location != channel->last_sender && payload->send.enter < channel->last_send_end)
        pearl_note_problem(&trace->problems, PEARL_AMBIGUOUS_MESSAGES, 1,
                           pearl_pair(payload->send.location, payload->send.event),
                           "two threads of rank %u sending tag %u to rank %u at once", payload->from.peer,
                           payload->from.tag, payload->receiver);
    channel->last_sender = payload->send.location;
    channel->last_send_end = payload->send.leave;
    uint32_t index = channel->first;
    channel->first = queues->next[index];
    prefetch_after(trace, process, queues, index);
    struct pearl_endpoint posting = pearl_endpoint_of(trace, process, process->receives.items[index].posting);
    struct pearl_endpoint receive = pearl_endpoint_of(trace, process, process->receives.items[index].completion);
    struct pearl_endpoint probe;
    const uint64_t *probed = map_find(&queues->probes, index);
    if (probed)
        probe = pearl_endpoint_of(trace, process, process->probes.items[*probed].found);
    if (!pearl_is_cut_off(trace, &payload->send) || !pearl_is_cut_off(trace, &payload->completion) ||
        !pearl_is_cut_off(trace, &receive) || (probed && !pearl_is_cut_off(trace, &probe)))
        matching->visit(matching->context,
                        &(struct pearl_message){&payload->send, &payload->completion, &posting, &receive,
                                                probed ? &probe : NULL, payload->bytes, payload->from.peer,
                                                payload->from.tag, process, index});
    if (matching->is_last)
        process->receives.items[index].sent = payload->send.time;
}

static void send_to_receiver(const struct pearl_trace *trace, struct exchange *exchange, uint32_t handler,
                             const struct pearl_process *process, const struct pearl_send *send)
{
    struct pearl_address to = process->envelopes.items[send->envelope].address;
    if (to.peer == PEARL_NONE)
        return;
    struct send_payload *payload =
        exchange_reserve_on(exchange, pearl_owner(trace, to.peer), handler, to.peer, sizeof *payload);
    payload->send = pearl_endpoint_of(trace, process, send->start);
    payload->completion = pearl_endpoint_of(trace, process, send->completion);
    payload->bytes = process->envelopes.items[send->envelope].bytes;
    payload->from = (struct pearl_address){to.comm, process->rank, to.tag};
    payload->receiver = to.peer;
    exchange_progress(exchange);
}

static void note_unmatched_receives(struct pearl_trace *trace, struct pearl_process *process,
                                    const struct receive_queues *queues, bool is_last)
{
    ARRAY_EACH (channel, &queues->channels) {
        uint64_t count = 0;
        for (uint32_t index = channel->first; index != PEARL_NONE; index = queues->next[index], count++)
            if (is_last)
                process->receives.items[index].envelope = PEARL_NO_ENVELOPE;
        if (count)
            pearl_note_problem(&trace->problems, PEARL_UNMATCHED_RECEIVES, count,
                               pearl_pair(process->rank, channel->first), "one on rank %u from rank %u with tag %u",
                               process->rank, channel->from.peer, channel->from.tag);
    }
}

void pearl_match_messages(struct pearl_trace *trace, struct exchange *exchange, pearl_message_visitor visit,
                          void *context, bool is_last)
{
    trace->problems.of[PEARL_UNMATCHED_SENDS].count = trace->problems.of[PEARL_UNMATCHED_RECEIVES].count = 0;
    trace->problems.of[PEARL_AMBIGUOUS_MESSAGES].count = 0;
    struct message_matching matching = {trace, xcalloc(trace->processes.count, sizeof(struct receive_queues)), visit,
                                        context, is_last};
    uint32_t handler = exchange_add_handler(exchange, on_send, &matching);
    for (size_t i = 0; i < trace->processes.count; i++)
        queue_receives(trace, &trace->processes.items[i], &matching.queues[i]);
    struct pearl_list_sizes lists = {0};
    ARRAY_EACH (process, &trace->processes)
        pearl_add_list(&lists, process->sends.count);
    size_t tiles = pearl_plan_tiles(exchange, lists);
    for (size_t tile = 0; tile < tiles; tile++) {
        progress_reach((double)tile / (double)tiles);
        ARRAY_EACH (process, &trace->processes) {
            size_t first = pearl_tile_start(process->sends.count, tile, tiles),
                   end = pearl_tile_start(process->sends.count, tile + 1, tiles);
            for (size_t i = first; i < end; i++)
                send_to_receiver(trace, exchange, handler, process, &process->sends.items[i]);
            if (is_last)
                pearl_release(process->sends.items, first * sizeof *process->sends.items,
                              end * sizeof *process->sends.items);
        }
    }
    exchange_finish(exchange);
    for (size_t i = 0; i < trace->processes.count; i++) {
        struct receive_queues *queues = &matching.queues[i];
        note_unmatched_receives(trace, &trace->processes.items[i], queues, is_last);
        array_free(&queues->channels);
        map_free(&queues->by_address);
        map_free(&queues->probes);
        free(queues->next);
    }
    free(matching.queues);
}
