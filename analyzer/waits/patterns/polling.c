/* A rank does nothing but poll until its partner is ready. The value is charged to the call that succeeds,
 * and analyzer/waits/selection.c moves it to the failed polls before. */
#include "analyzer/waits/patterns/builtin.h"

static void charge_polls(struct tarry_sink *sink, const struct tarry_call *call, uint64_t ready)
{
    uint64_t until = ready < call->enter ? ready : call->enter;
    if (until > call->polling_since)
        sink->charge(sink, call, until - call->polling_since);
}

void pattern_polling_message(struct tarry_sink *sink, const struct tarry_message *message)
{
    if (message->probe)
        charge_polls(sink, message->probe, message->send->enter);
    charge_polls(sink, message->receive, message->send->enter);
    if (message->completion->kind != TARRY_SEND && message->posting->enter < message->completion->leave)
        charge_polls(sink, message->completion, message->posting->enter);
}

void pattern_polling_collective(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->call->kind == TARRY_TEST || collective->call->kind == TARRY_WAIT)
        charge_polls(sink, collective->call, collective->awaited);
}
