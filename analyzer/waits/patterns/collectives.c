/* Waiting for other ranks in operations that they make together, and the time to complete these. */
#include "analyzer/waits/patterns/builtin.h"

void pattern_collective_wait(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    /* Clock error can place the last arrival after our own exit. */
    uint64_t until = collective->awaited < collective->end ? collective->awaited : collective->end;
    if (collective->call->kind != TARRY_TEST && until > collective->begin)
        sink->charge(sink, collective->call, until - collective->begin);
}

void pattern_collective_completion(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->end > collective->released)
        sink->charge(sink, collective->call, collective->end - collective->released);
}
