/* clocks.h - finds effects that seem to precede their causes, and moves timestamps until none does. */
#ifndef PEARL_CLOCKS_H
#define PEARL_CLOCKS_H
#include "pearl/collectives.h"
#include "pearl/messages.h"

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

/* Collective. The controlled logical clock, with forward and backward amortisation. */
void pearl_correct_clocks(struct pearl_trace *trace);
#endif
