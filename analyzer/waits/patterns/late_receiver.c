/* A sender is blocked until its receive is posted. */
#include "analyzer/waits/patterns/builtin.h"

void pattern_late_receiver(struct tarry_sink *sink, const struct tarry_message *message)
{
    const struct tarry_call *call = message->completion;
    uint64_t posted = message->posting->enter;
    /* A call that returned before the posting was buffered, and did not wait. */
    if ((call->kind == TARRY_SEND || call->kind == TARRY_WAIT) && call->enter < posted && posted < call->leave)
        sink->charge(sink, call, posted - call->enter);
}
