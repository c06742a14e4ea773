#include "pearl/mail.h"

void pearl_mail_open(struct pearl_mail *mail, const struct team *team)
{
    *mail = (struct pearl_mail){.team = team,
                                .outgoing = xcalloc((size_t)team->size, sizeof(byte_array)),
                                .incoming = xcalloc((size_t)team->size, sizeof(byte_array))};
}

void pearl_mail_close(struct pearl_mail *mail)
{
    team_free_arrays(mail->team, mail->outgoing);
    team_free_arrays(mail->team, mail->incoming);
    array_free(&mail->own);
    array_free(&mail->delivering);
    array_free(&mail->boxes);
}

uint32_t pearl_mail_add_box(struct pearl_mail *mail, pearl_handler handler, void *context)
{
    array_push(&mail->boxes, (struct pearl_mailbox){handler, context});
    return (uint32_t)mail->boxes.count - 1;
}

static void deliver(const struct pearl_mail *mail, byte_array *bag)
{
    for (size_t done = 0; done < bag->count;) {
        const struct pearl_envelope *envelope = (const struct pearl_envelope *)(bag->items + done);
        const struct pearl_mailbox *box = &mail->boxes.items[envelope->box];
        box->handler(box->context, envelope + 1);
        done += sizeof *envelope + 8 * (size_t)envelope->words;
    }
    bag->count = 0;
}

/* Follows chains of letters within this rank to their end, so that only crossings cost an exchange. */
static void deliver_own(struct pearl_mail *mail)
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
static bool exchange(struct pearl_mail *mail, bool still_writing)
{
    deliver_own(mail);
    uint64_t busy = still_writing || mail->waiting_bytes;
    team_reduce_u64(mail->team, TEAM_MAX, &busy, 1);
    if (!busy)
        return false;
    team_exchange(mail->team, mail->outgoing, mail->incoming);
    mail->waiting_bytes = 0;
    for (int rank = 0; rank < mail->team->size; rank++)
        deliver(mail, &mail->incoming[rank]);
    return true;
}

void pearl_mail_deliver_batch(struct pearl_mail *mail)
{
    exchange(mail, true);
}

void pearl_mail_finish(struct pearl_mail *mail)
{
    while (exchange(mail, false))
        continue;
}
