/* violations.h - checks the clock condition: a message must be sent before it is received, and a collective
 * operation cannot end before a rank that it needs has begun. Each rank counts the violations among what it matches. */
#ifndef PEARL_VIOLATIONS_H
#define PEARL_VIOLATIONS_H
#include "pearl/match/collectives.h"
#include "pearl/match/messages.h"

#define PEARL_TOLERATED_VIOLATION_SECONDS 50e-6 /* smaller ones are not worth a correction */

struct pearl_violations {
    uint64_t count, worst;
};

static inline void pearl_check_order(struct pearl_violations *violations, uint64_t cause, uint64_t effect)
{
    if (cause > effect) {
        violations->count++;
        violations->worst = max_u64(violations->worst, cause - effect);
    }
}

/* A buffer flush within the call can hold up the record of a message that has already left. */
static inline uint64_t pearl_send_time(const struct pearl_message *message)
{
    return message->send->event > message->send->enter_event + 1 ? message->send->enter : message->send->time;
}

static inline void pearl_check_message(struct pearl_violations *violations, const struct pearl_message *message)
{
    pearl_check_order(violations, pearl_send_time(message), message->receive->time);
}

/* Some libraries let a rank leave MPI_Finalize early, and the other shapes' needs are concluded from timestamps. */
static inline bool pearl_shape_orders_clocks(enum pearl_shape shape)
{
    return shape == PEARL_INIT || (pearl_shape_is_communication(shape) && shape != PEARL_IRREGULAR);
}

void pearl_check_instance(struct pearl_violations *violations, const struct pearl_instance *instance);

/* Collective. Gives every rank the violations of all. */
void pearl_total_violations(const struct communicator *world, struct pearl_violations *violations);
#endif
