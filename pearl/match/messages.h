/* messages.h - matches sends with receives by MPI's non-overtaking rule: the k-th send on a channel (communicator,
 * sender, receiver, tag) belongs to the k-th receive posted on it. Each send's record goes to the rank of the
 * analyzer that holds its receiver, where the receives are queued per channel. */
#ifndef PEARL_MATCH_MESSAGES_H
#define PEARL_MATCH_MESSAGES_H
#include "common/exchange.h"
#include "pearl/trace.h"

struct pearl_message {
    const struct pearl_endpoint *send, *completion, *posting, *receive;
    const struct pearl_endpoint *probe; /* the first that found it, or NULL */
    uint64_t bytes;
    uint32_t sender, tag;
    struct pearl_process *receiver;
    uint32_t index; /* among the receiver's receives */
};

typedef void (*pearl_message_visitor)(void *context, const struct pearl_message *message);

/* Collective. Visits every matched message on the rank that holds its receiver, and notes the others in the trace's
 * problems. The visitor may send on the exchange. The last matching gives back the memory of the sends as it goes, and
 * leaves in each receive when its message was sent. */
void pearl_match_messages(struct pearl_trace *trace, struct exchange *exchange, pearl_message_visitor visit,
                          void *context, bool is_last);
#endif
