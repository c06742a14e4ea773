/* exchange.h - active messages between the ranks of the analyzer. Each names a handler, which the receiving rank
 * calls with its payload. They are aggregated in a buffer per destination, and delivered in batches of bounded size.
 * They have nothing to do with the MPI messages of the traced program.
 *
 * A phase sends active messages, calls exchange_progress() now and then, and ends with exchange_finish(), which is
 * collective. Ranks may call exchange_progress() different numbers of times. Handlers run inside these two calls
 * only; they may send, but not call either of them. Active messages from one rank to another keep their order if
 * they have the same topic, which is mostly the number of the process or location that they concern. */
#ifndef COMMON_EXCHANGE_H
#define COMMON_EXCHANGE_H
#include "common/communicator.h"

/* The payload is aligned to 8 bytes and valid during the call. */
typedef void (*exchange_function)(void *context, const void *payload);

struct exchange_handler {
    exchange_function function;
    void *context;
};

/* Precedes each payload, and takes one word of 8 bytes itself. */
struct exchange_header {
    uint32_t handler : 8, topic : 24;
    uint32_t words;
};

struct exchange {
    const struct communicator *world;
    ARRAY(struct exchange_handler) handlers;
    byte_array local, delivering; /* active messages to this rank itself */
    rank_buffers outgoing, incoming;
    /* The last batch's incoming buffers, to be sent next. They have the size, and unlike those that were sent they are
     * in no other core's cache. */
    ARRAY(byte_array) spare;
    uint32_t *buffer_for; /* per rank, its index in `outgoing` plus 1; only the partners' pages are touched */
    size_t waiting_bytes;
    /* If not 0, a rank receives on about so many topics. Batches are then larger, and are delivered topic by topic,
     * so that each topic's state is fetched into the cache once. */
    size_t topic_count;
};

void exchange_open(struct exchange *exchange, const struct communicator *world);
void exchange_close(struct exchange *exchange);

/* Returns the handler's id. All ranks add the same handlers in the same order. */
uint32_t exchange_add_handler(struct exchange *exchange, exchange_function function, void *context);

static inline byte_array *exchange_buffer_for(struct exchange *exchange, int rank)
{
    if (rank == exchange->world->rank)
        return &exchange->local;
    if (__builtin_expect(!exchange->buffer_for[rank], 0)) {
        byte_array bytes = exchange->spare.count ? exchange->spare.items[--exchange->spare.count] : (byte_array){0};
        array_push(&exchange->outgoing, (struct rank_buffer){rank, bytes});
        exchange->buffer_for[rank] = (uint32_t)exchange->outgoing.count;
    }
    return &exchange->outgoing.items[exchange->buffer_for[rank] - 1].bytes;
}

/* Sends an active message, and returns the room for its payload. Fill that before sending the next. */
static inline void *exchange_reserve_on(struct exchange *exchange, int rank, uint32_t handler, uint32_t topic,
                                        size_t size)
{
    byte_array *buffer = exchange_buffer_for(exchange, rank);
    size_t words = (size + 7) / 8;
    size_t length = sizeof(struct exchange_header) + 8 * words;
    array_reserve(buffer, buffer->count + length);
    struct exchange_header *header = (struct exchange_header *)(buffer->items + buffer->count);
    *header = (struct exchange_header){handler, topic, (uint32_t)words};
    buffer->count += length;
    exchange->waiting_bytes += length;
    return header + 1;
}

static inline void *exchange_reserve(struct exchange *exchange, int rank, uint32_t handler, size_t size)
{
    return exchange_reserve_on(exchange, rank, handler, 0, size);
}

/* The same for a payload of the given type, as an lvalue. */
#define EXCHANGE_MESSAGE_ON(exchange, rank, handler, topic, type) \
    (*(type *)exchange_reserve_on(exchange, rank, handler, topic, sizeof(type)))
#define EXCHANGE_MESSAGE(exchange, rank, handler, type) EXCHANGE_MESSAGE_ON(exchange, rank, handler, 0, type)

void exchange_deliver_batch(struct exchange *exchange);

static inline void exchange_progress(struct exchange *exchange)
{
    /* A batch stays in the cache with few partners, and is worth an exchange with many. */
    if (exchange->waiting_bytes > (256U << 10) + exchange->outgoing.count * 4096 + exchange->topic_count * 1024)
        exchange_deliver_batch(exchange);
}

/* Collective. Returns when no rank has an active message left. */
void exchange_finish(struct exchange *exchange);
#endif
