/* messages.h - matches sends with receives. Each send travels to the rank that holds its receiver. */
#ifndef PEARL_EDGES_MESSAGES_H
#define PEARL_EDGES_MESSAGES_H
#include "common/exchange.h"
#include "pearl/trace.h"

struct pearl_message {
    const struct pearl_side *send, *completion, *posting, *receive;
    const struct pearl_side *probe; /* the first that found it, or NULL */
    uint64_t bytes;
    uint32_t sender, tag;
    struct pearl_process *receiver;
    uint32_t index; /* among the receiver's receives */
};

typedef void (*pearl_message_visitor)(void *context, const struct pearl_message *message);

/* Collective. Visits every matched message on the rank that holds its receiver, and notes the
 * others in the trace's problems. The visitor may write letters. */
void pearl_match_messages(struct pearl_trace *trace, struct exchange *mail, pearl_message_visitor visit, void *context);
#endif
