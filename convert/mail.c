/* What the ranks of scout have to tell rank 0, sent in one gather. */
#include "convert/conversion.h"

#include <stdarg.h>

struct envelope {
    uint32_t tag, rank;
    uint64_t size;
};

static size_t padded(size_t size)
{
    return (size / sizeof(struct envelope) + 1) * sizeof(struct envelope); /* with at least one zero byte */
}

void mail_post(struct conversion *conversion, uint32_t tag, uint32_t rank, const void *bytes, size_t size)
{
    byte_array *outbox = &conversion->outbox;
    struct envelope envelope = {tag, rank, size};
    array_append(outbox, (const unsigned char *)&envelope, sizeof envelope);
    size_t end = outbox->count + padded(size);
    array_append(outbox, bytes, size);
    array_extend(outbox, end);
}

static int by_rank(const void *left, const void *right)
{
    const struct mail *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return a->sender != b->sender ? a->sender - b->sender : (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

void mail_deliver(struct conversion *conversion)
{
    const byte_array *matched = &conversion->symbols.matched_rules;
    mail_post(conversion, MAIL_FILTER_USE, 0, matched->items, matched->count);
    conversion->inboxes = communicator_gather(conversion->world, &conversion->outbox);
    for (int sender = 0; conversion->inboxes && sender < conversion->world->size; sender++) {
        const byte_array *inbox = &conversion->inboxes[sender];
        for (size_t at = 0; at < inbox->count;) {
            const struct envelope *envelope = (const struct envelope *)(inbox->items + at);
            array_push(&conversion->mail,
                       (struct mail){envelope->tag, envelope->rank, sender, envelope + 1, envelope->size});
            at += sizeof *envelope + padded(envelope->size);
        }
    }
    array_sort(&conversion->mail, by_rank);
}

void convert_note(struct convert_process *process, enum convert_module_id module, const void *bytes, size_t size)
{
    mail_post(((struct process *)process)->conversion, module, process->rank, bytes, size);
}

void convert_warn(struct convert_process *public, const char *format, ...)
{
    struct process *process = (struct process *)public;
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t known = process->warnings.entries.count;
    if (intern_text(&process->warnings, text) == known)
        mail_post(process->conversion, MAIL_WARNING, public->rank, text, strlen(text));
}
