/* exchange.h - letters between the ranks of the analyzer, delivered in batches of bounded size.
 *
 * A step of the analysis writes letters, calling exchange_progress() now and then, and ends with
 * exchange_finish(). Ranks may pump any number of times. Handlers run inside these two calls only;
 * they may write letters, but not pump. Letters from one rank to another keep their order
 * if they have the same topic, which is mostly the number of the process or location that they concern. */
#ifndef COMMON_EXCHANGE_H
#define COMMON_EXCHANGE_H
#include "common/communicator.h"

/* The letter is aligned to 8 bytes and valid during the call. */
typedef void (*exchange_function)(void *context, const void *letter);

struct exchange_handler {
    exchange_function handler;
    void *context;
};

/* One word itself. */
struct exchange_header {
    uint32_t box : 8, topic : 24;
    uint32_t words;
};

struct exchange {
    const struct communicator *world;
    ARRAY(struct exchange_handler) boxes;
    byte_array own, delivering; /* letters to this rank itself */
    rank_buffers outgoing, incoming;
    uint32_t *parcel_for; /* per rank, its place in `outgoing` plus 1; only the partners' pages are touched */
    size_t waiting_bytes;
    /* If not 0, letters scatter over about so many topics of a rank. Batches are then larger, and are delivered
     * topic by topic, so that each topic's state is fetched into the cache once. */
    size_t scatter;
};

void exchange_open(struct exchange *mail, const struct communicator *world);
void exchange_close(struct exchange *mail);

/* All ranks add the same boxes in the same order. */
uint32_t exchange_add_handler(struct exchange *mail, exchange_function handler, void *context);

static inline byte_array *exchange_buffer_for(struct exchange *mail, int rank)
{
    if (rank == mail->world->rank)
        return &mail->own;
    if (__builtin_expect(!mail->parcel_for[rank], 0)) {
        array_push(&mail->outgoing, (struct rank_buffer){.rank = rank});
        mail->parcel_for[rank] = (uint32_t)mail->outgoing.count;
    }
    return &mail->outgoing.items[mail->parcel_for[rank] - 1].bytes;
}

/* Room for a letter, to be filled before the next one is written. */
static inline void *exchange_reserve_on(struct exchange *mail, int rank, uint32_t box, uint32_t topic, size_t size)
{
    byte_array *bag = exchange_buffer_for(mail, rank);
    size_t words = (size + 7) / 8;
    size_t length = sizeof(struct exchange_header) + 8 * words;
    array_reserve(bag, bag->count + length);
    struct exchange_header *envelope = (struct exchange_header *)(bag->items + bag->count);
    *envelope = (struct exchange_header){box, topic, (uint32_t)words};
    bag->count += length;
    mail->waiting_bytes += length;
    return envelope + 1;
}

static inline void *exchange_reserve(struct exchange *mail, int rank, uint32_t box, size_t size)
{
    return exchange_reserve_on(mail, rank, box, 0, size);
}

/* The letter of the given type, as an lvalue. */
#define EXCHANGE_MESSAGE_ON(mail, rank, box, topic, type) \
    (*(type *)exchange_reserve_on(mail, rank, box, topic, sizeof(type)))
#define EXCHANGE_MESSAGE(mail, rank, box, type) EXCHANGE_MESSAGE_ON(mail, rank, box, 0, type)

void exchange_deliver_batch(struct exchange *mail);

static inline void exchange_progress(struct exchange *mail)
{
    /* A batch stays in the cache with few partners, and is worth an exchange with many. */
    if (mail->waiting_bytes > (256U << 10) + mail->outgoing.count * 4096 + mail->scatter * 1024)
        exchange_deliver_batch(mail);
}

/* Collective. Returns when no rank has a letter left. */
void exchange_finish(struct exchange *mail);
#endif
