#include "common/exchange.h"

void exchange_open(struct exchange *exchange, const struct communicator *world)
{
    *exchange =
        (struct exchange){.world = world, .buffer_for = xcalloc((size_t)world->size, sizeof *exchange->buffer_for)};
}

static void free_spare(struct exchange *exchange)
{
    ARRAY_EACH (bytes, &exchange->spare)
        array_free(bytes);
    exchange->spare.count = 0;
}

void exchange_close(struct exchange *exchange)
{
    free_spare(exchange);
    array_free(&exchange->spare);
    array_free(&exchange->outgoing);
    array_free(&exchange->incoming);
    free(exchange->buffer_for);
    array_free(&exchange->local);
    array_free(&exchange->delivering);
    array_free(&exchange->handlers);
}

uint32_t exchange_add_handler(struct exchange *exchange, exchange_function function, void *context)
{
    array_push(&exchange->handlers, (struct exchange_handler){function, context});
    return (uint32_t)exchange->handlers.count - 1;
}

static const struct exchange_header *first_in(const byte_array *buffer)
{
    return (const struct exchange_header *)buffer->items;
}

static const struct exchange_header *end_of(const byte_array *buffer)
{
    return first_in(buffer) + buffer->count / sizeof(struct exchange_header);
}

static void dispatch(const struct exchange *exchange, const struct exchange_header *header)
{
    const struct exchange_handler *handler = &exchange->handlers.items[header->handler];
    handler->function(handler->context, header + 1);
}

/* A counting sort, which keeps the order within each topic. */
static void deliver_by_topic(const struct exchange *exchange, const byte_array *buffer)
{
    enum { AHEAD = 8 };
    uint32_t buckets = (uint32_t)exchange->topic_count;
    size_t *starts = xcalloc(buckets + 1, sizeof *starts);
    for (const struct exchange_header *each = first_in(buffer); each < end_of(buffer); each += 1 + each->words)
        starts[each->topic % buckets + 1]++;
    for (size_t bucket = 0; bucket < buckets; bucket++)
        starts[bucket + 1] += starts[bucket];
    size_t count = starts[buckets];
    const struct exchange_header **sorted = xcalloc(count + AHEAD, sizeof *sorted);
    for (const struct exchange_header *each = first_in(buffer); each < end_of(buffer); each += 1 + each->words)
        sorted[starts[each->topic % buckets]++] = each;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(sorted[i + AHEAD]);
        dispatch(exchange, sorted[i]);
    }
    free(sorted);
    free(starts);
}

static void deliver(const struct exchange *exchange, byte_array *buffer)
{
    if (!buffer->count)
        return;
    if (exchange->topic_count && buffer->count > 64 * exchange->topic_count)
        deliver_by_topic(exchange, buffer);
    else
        for (const struct exchange_header *each = first_in(buffer); each < end_of(buffer); each += 1 + each->words)
            dispatch(exchange, each);
    buffer->count = 0;
}

/* Also delivers what the handlers send to this rank in turn, so that only a change of rank costs communication. */
static void deliver_local(struct exchange *exchange)
{
    while (exchange->local.count) {
        byte_array empty = exchange->delivering;
        exchange->delivering = exchange->local;
        exchange->local = empty;
        exchange->waiting_bytes -= exchange->delivering.count;
        deliver(exchange, &exchange->delivering);
    }
}

/* Returns whether any rank had active messages or was still sending. */
static bool exchange_once(struct exchange *exchange, bool still_sending)
{
    deliver_local(exchange);
    ARRAY_EACH (buffer, &exchange->outgoing)
        exchange->buffer_for[buffer->rank] = 0;
    bool busy = communicator_exchange(exchange->world, &exchange->outgoing, &exchange->incoming,
                                      still_sending || exchange->waiting_bytes);
    exchange->waiting_bytes = 0;
    ARRAY_EACH (buffer, &exchange->incoming)
        deliver(exchange, &buffer->bytes);
    free_spare(exchange);
    ARRAY_EACH (buffer, &exchange->incoming)
        array_push(&exchange->spare, buffer->bytes);
    return busy;
}

void exchange_deliver_batch(struct exchange *exchange)
{
    exchange_once(exchange, true);
}

void exchange_finish(struct exchange *exchange)
{
    while (exchange_once(exchange, false))
        continue;
}
