/* clocks.h - finds effects that seem to precede their causes, and moves timestamps until none does. */
#ifndef PEARL_CLOCKS_H
#define PEARL_CLOCKS_H
#include "pearl/edges/collectives.h"
#include "pearl/edges/messages.h"

enum pearl_correction { PEARL_CORRECT_IF_NEEDED, PEARL_CORRECT_ALWAYS, PEARL_CORRECT_NEVER };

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
static inline uint64_t pearl_departure(const struct pearl_message *message)
{
    return message->send->event > message->send->enter_event + 1 ? message->send->enter : message->send->time;
}

static inline void pearl_check_message(struct pearl_violations *violations, const struct pearl_message *message)
{
    pearl_check_order(violations, pearl_departure(message), message->receive->time);
}

void pearl_check_instance(struct pearl_violations *violations, const struct pearl_instance *instance);

/* Collective. The controlled logical clock, with forward and backward amortisation. */
void pearl_correct_clocks(struct pearl_trace *trace);
#endif
