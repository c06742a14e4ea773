#include "common/exchange.h"

void exchange_open(struct exchange *mail, const struct communicator *world)
{
    *mail = (struct exchange){.world = world, .parcel_for = xcalloc((size_t)world->size, sizeof *mail->parcel_for)};
}

void exchange_close(struct exchange *mail)
{
    array_free(&mail->outgoing);
    array_free(&mail->incoming);
    free(mail->parcel_for);
    array_free(&mail->own);
    array_free(&mail->delivering);
    array_free(&mail->boxes);
}

uint32_t exchange_add_handler(struct exchange *mail, exchange_function handler, void *context)
{
    array_push(&mail->boxes, (struct exchange_handler){handler, context});
    return (uint32_t)mail->boxes.count - 1;
}

static const struct exchange_header *first_in(const byte_array *bag)
{
    return (const struct exchange_header *)bag->items;
}

static const struct exchange_header *end_of(const byte_array *bag)
{
    return first_in(bag) + bag->count / sizeof(struct exchange_header);
}

static void hand_over(const struct exchange *mail, const struct exchange_header *envelope)
{
    const struct exchange_handler *box = &mail->boxes.items[envelope->box];
    box->handler(box->context, envelope + 1);
}

static void deliver_by_topic(const struct exchange *mail, const byte_array *bag)
{
    enum { AHEAD = 8 };
    uint32_t piles = (uint32_t)mail->scatter;
    size_t *starts = xcalloc(piles + 1, sizeof *starts);
    for (const struct exchange_header *each = first_in(bag); each < end_of(bag); each += 1 + each->words)
        starts[each->topic % piles + 1]++;
    for (size_t pile = 0; pile < piles; pile++)
        starts[pile + 1] += starts[pile];
    size_t count = starts[piles];
    const struct exchange_header **sorted = xcalloc(count + AHEAD, sizeof *sorted);
    for (const struct exchange_header *each = first_in(bag); each < end_of(bag); each += 1 + each->words)
        sorted[starts[each->topic % piles]++] = each;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(sorted[i + AHEAD]);
        hand_over(mail, sorted[i]);
    }
    free(sorted);
    free(starts);
}

static void deliver(const struct exchange *mail, byte_array *bag)
{
    if (!bag->count)
        return;
    if (mail->scatter && bag->count > 64 * mail->scatter)
        deliver_by_topic(mail, bag);
    else
        for (const struct exchange_header *each = first_in(bag); each < end_of(bag); each += 1 + each->words)
            hand_over(mail, each);
    bag->count = 0;
}

/* Follows chains of letters within this rank to their end, so that only crossings cost an exchange. */
static void deliver_own(struct exchange *mail)
{
    while (mail->own.count) {
        byte_array empty = mail->delivering;
        mail->delivering = mail->own;
        mail->own = empty;
        mail->waiting_bytes -= mail->delivering.count;
        deliver(mail, &mail->delivering);
    }
}

/* Returns whether any rank had letters or was still writing. */
static bool exchange(struct exchange *mail, bool still_writing)
{
    deliver_own(mail);
    ARRAY_EACH (parcel, &mail->outgoing)
        mail->parcel_for[parcel->rank] = 0;
    bool busy =
        communicator_exchange(mail->world, &mail->outgoing, &mail->incoming, still_writing || mail->waiting_bytes);
    mail->waiting_bytes = 0;
    ARRAY_EACH (parcel, &mail->incoming) {
        deliver(mail, &parcel->bytes);
        array_free(&parcel->bytes);
    }
    return busy;
}

void exchange_deliver_batch(struct exchange *mail)
{
    exchange(mail, true);
}

void exchange_finish(struct exchange *mail)
{
    while (exchange(mail, false))
        continue;
}
