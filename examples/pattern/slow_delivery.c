/* A pattern of one's own for scout: time that a receive takes although both sides are ready.
 *
 *     cc -shared -fPIC -I build/include examples/pattern/slow_delivery.c -o slow_delivery.so
 *     scout --pattern ./slow_delivery.so EXPERIMENT
 */
#include <tarry/pattern.h>

static void on_message(struct tarry_sink *sink, const struct tarry_message *message)
{
    const struct tarry_call *receive = message->receive;
    uint64_t both_ready = message->send->enter > receive->enter ? message->send->enter : receive->enter;
    uint64_t millisecond = sink->ticks_per_second / 1000;

    /* A call such as MPI_Waitall completes many messages, and would be charged for each. */
    if (receive->kind == TARRY_OTHER_CALL && receive->leave > both_ready + millisecond)
        sink->charge(sink, receive, receive->leave - both_ready);
}

const struct tarry_pattern tarry_pattern = {
    .version = TARRY_PATTERN_VERSION,
    .name = "slow_delivery",
    .parent = "mpi_point2point",
    .title = "Slow delivery",
    .meaning = "Time in blocking receives that took over a millisecond after the send had started.",
    .advice = "Send less data, or overlap the transfer with work by using MPI_Irecv.",
    .on_message = on_message,
};
