/* mail.h - letters between the ranks of the analyzer, delivered in batches of bounded size.
 *
 * A step of the analysis writes letters, calling pearl_mail_pump() now and then, and ends with
 * pearl_mail_finish(). Ranks may pump any number of times. Handlers run inside these two calls only;
 * they may write letters, but not pump. Letters from one rank to another keep their order
 * if they have the same topic, which is mostly the number of the process or location that they concern. */
#ifndef PEARL_MAIL_H
#define PEARL_MAIL_H
#include "common/team.h"

/* The letter is aligned to 8 bytes and valid during the call. */
typedef void (*pearl_handler)(void *context, const void *letter);

struct pearl_mailbox {
    pearl_handler handler;
    void *context;
};

/* One word itself. */
struct pearl_envelope {
    uint32_t box : 8, topic : 24;
    uint32_t words;
};

struct pearl_mail {
    const struct team *team;
    ARRAY(struct pearl_mailbox) boxes;
    byte_array own, delivering; /* letters to this rank itself */
    team_parcels outgoing, incoming;
    uint32_t *parcel_for; /* per rank, its place in `outgoing` plus 1; only the partners' pages are touched */
    size_t waiting_bytes;
    /* If not 0, letters scatter over about so many topics of a rank. Batches are then larger, and are delivered
     * topic by topic, so that each topic's state is fetched into the cache once. */
    size_t scatter;
};

void pearl_mail_open(struct pearl_mail *mail, const struct team *team);
void pearl_mail_close(struct pearl_mail *mail);

/* All ranks add the same boxes in the same order. */
uint32_t pearl_mail_add_box(struct pearl_mail *mail, pearl_handler handler, void *context);

static inline byte_array *pearl_mail_bag(struct pearl_mail *mail, int rank)
{
    if (rank == mail->team->rank)
        return &mail->own;
    if (__builtin_expect(!mail->parcel_for[rank], 0)) {
        array_push(&mail->outgoing, (struct team_parcel){.rank = rank});
        mail->parcel_for[rank] = (uint32_t)mail->outgoing.count;
    }
    return &mail->outgoing.items[mail->parcel_for[rank] - 1].bytes;
}

/* Room for a letter, to be filled before the next one is written. */
static inline void *pearl_mail_write_on(struct pearl_mail *mail, int rank, uint32_t box, uint32_t topic, size_t size)
{
    byte_array *bag = pearl_mail_bag(mail, rank);
    size_t words = (size + 7) / 8;
    size_t length = sizeof(struct pearl_envelope) + 8 * words;
    array_reserve(bag, bag->count + length);
    struct pearl_envelope *envelope = (struct pearl_envelope *)(bag->items + bag->count);
    *envelope = (struct pearl_envelope){box, topic, (uint32_t)words};
    bag->count += length;
    mail->waiting_bytes += length;
    return envelope + 1;
}

static inline void *pearl_mail_write(struct pearl_mail *mail, int rank, uint32_t box, size_t size)
{
    return pearl_mail_write_on(mail, rank, box, 0, size);
}

/* The letter of the given type, as an lvalue. */
#define PEARL_LETTER_ON(mail, rank, box, topic, type) \
    (*(type *)pearl_mail_write_on(mail, rank, box, topic, sizeof(type)))
#define PEARL_LETTER(mail, rank, box, type) PEARL_LETTER_ON(mail, rank, box, 0, type)

void pearl_mail_deliver_batch(struct pearl_mail *mail);

static inline void pearl_mail_pump(struct pearl_mail *mail)
{
    /* A batch stays in the cache with few partners, and is worth an exchange with many. */
    if (mail->waiting_bytes > (256U << 10) + mail->outgoing.count * 4096 + mail->scatter * 1024)
        pearl_mail_deliver_batch(mail);
}

/* Collective. Returns when no rank has a letter left. */
void pearl_mail_finish(struct pearl_mail *mail);
#endif
