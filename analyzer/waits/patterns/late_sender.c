/* A receiver waits for a message that has not been sent. analyzer/waits/wrong_order.c finds the parts. */
#include "analyzer/waits/patterns/builtin.h"

static void charge_until_sent(struct tarry_sink *sink, const struct tarry_call *call, uint64_t sent)
{
    /* Clock error can place the send after the call's end. */
    uint64_t until = sent < call->leave ? sent : call->leave;
    if (call->kind != TARRY_TEST && until > call->enter)
        sink->charge(sink, call, until - call->enter);
}

void pattern_late_sender(struct tarry_sink *sink, const struct tarry_message *message)
{
    if (message->probe)
        charge_until_sent(sink, message->probe, message->send->enter);
    charge_until_sent(sink, message->receive, message->send->enter);
}
