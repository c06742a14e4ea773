/* A receiver waits for a message that has not been sent. analyzer/waits/wrong_order.c finds the parts. */
#include "analyzer/waits/patterns.h"

static void charge_until_sent(struct tarry_sink *sink, const struct tarry_call *call, uint64_t sent)
{
    /* Clock error can place the send after the call's end. */
    uint64_t until = sent < call->leave ? sent : call->leave;
    if (call->kind != TARRY_TEST && until > call->enter)
        sink->charge(sink, call, until - call->enter);
}

static void on_message(struct tarry_sink *sink, const struct tarry_message *message)
{
    if (message->probe)
        charge_until_sent(sink, message->probe, message->send->enter);
    charge_until_sent(sink, message->receive, message->send->enter);
}

const struct ana_pattern ana_pattern_LATE_SENDER = {
    .is.name = "mpi_latesender",
    .is.parent = "mpi_point2point",
    .is.title = "Late sender",
    .is.meaning = "Time in a receive, wait or probe before the matching send has started.",
    .is.advice = "Send earlier, even out the work that precedes the send, or receive with MPI_Irecv and work "
                 "meanwhile.",
    .is.on_message = on_message,
    .delay = ANA_DELAY_LATE_SENDER,
};

const struct ana_pattern ana_pattern_WRONG_ORDER = {
    .is.name = "mpi_latesender_wo",
    .is.parent = "mpi_latesender",
    .is.title = "Messages in wrong order",
    .is.meaning = "Late-sender time during which a message that is received later had been sent already.",
    .is.advice = "Receive messages in the order in which they are sent, or take whichever comes first with "
                 "MPI_Waitany.",
    .is_part = true,
};

const struct ana_pattern ana_pattern_WRONG_ORDER_DIFFERENT = {
    .is.name = "mpi_lswo_different",
    .is.parent = "mpi_latesender_wo",
    .is.title = "From different sources",
    .is.meaning = "Wrong order between messages of different senders.",
    .is.advice = "Receive from MPI_ANY_SOURCE, or post all receives and use MPI_Waitany.",
    .is_part = true,
};

const struct ana_pattern ana_pattern_WRONG_ORDER_SAME = {
    .is.name = "mpi_lswo_same",
    .is.parent = "mpi_latesender_wo",
    .is.title = "From the same source",
    .is.meaning = "Wrong order between messages of one sender.",
    .is.advice = "Swap the two sends, or the two receives.",
    .is_part = true,
};
