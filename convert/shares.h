/* shares.h - how long each sample lasts within its interval, the time between two recorded events.
 *
 * The time for which the thread was blocked is known. A sample stands for a period, which may be more than its interval
 * has. The rest is kept as credit, and pays for later intervals of the same kind that have too few samples, or none.
 * So steps that are shorter than the period are still split in proportion. */
#ifndef CONVERT_SHARES_H
#define CONVERT_SHARES_H
#include "convert/stacks.h"

/* A stack that the thread ran or was blocked in. */
struct sample {
    const struct resolved_stack *stack; /* NULL if it is not known */
    uint64_t ns;                        /* that it stands for; 0 if it was taken in an earlier interval */
    uint64_t share_ns;                  /* of its interval */
    float kernel_share;
    bool is_blocked;
};
typedef ARRAY(struct sample) sample_array;

enum { MOST_CREDITS = 8 };

/* The latest is on top. The lowest stays when it is used up, as the best guess. */
struct credit_stack {
    size_t count;
    struct sample samples[MOST_CREDITS]; /* `ns` is what is left */
};

/* Of one thread. Zeroed, it is empty. */
struct sample_credits {
    struct map indices; /* by the kind of interval; plus 1 */
    ARRAY(struct credit_stack) stacks;
};

static inline bool shares_may_have_credit(uint64_t length)
{
    return length >= SHORTEST_SAMPLED_NS;
}

/* Whether an interval without samples may get some. */
static inline bool shares_have_credit(const struct sample_credits *credits, uint64_t kind, uint64_t length)
{
    return shares_may_have_credit(length) && map_find(&credits->indices, kind);
}

/* Sets the shares, and may add earlier samples in front. What they leave of `length` is time that no sample can
 * explain. `slowdown` is how much longer than its CPU time the process took for lack of a core. */
void shares_divide(struct sample_credits *credits, uint64_t kind, sample_array *samples, uint64_t length,
                   double slowdown);
/* Leaves only the latest sample of each kind, as the best guess for another thread until that has its own. */
void shares_keep_guesses(struct sample_credits *credits);
void shares_free(struct sample_credits *credits);
#endif
