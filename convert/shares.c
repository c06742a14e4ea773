#include "convert/shares.h"

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static struct credit_stack *credits_of(struct sample_credits *credits, uint64_t kind)
{
    uint64_t *index = map_at(&credits->indices, kind);
    if (!*index)
        array_extend(&credits->stacks, *index = credits->stacks.count + 1);
    return &credits->stacks.items[*index - 1];
}

/* Moves up to `ns` of a sample's share to the credits, and returns how much. */
static uint64_t deposit(struct credit_stack *stack, struct sample *sample, uint64_t ns)
{
    ns = least(ns, sample->share_ns);
    sample->share_ns -= ns;
    if (stack->count == 1 && !stack->samples->ns)
        stack->count = 0;
    if (!ns && stack->count)
        return 0;
    if (stack->count == MOST_CREDITS)
        memmove(stack->samples, stack->samples + 1, --stack->count * sizeof *stack->samples);
    stack->samples[stack->count] = *sample;
    stack->samples[stack->count++].ns = ns;
    return ns;
}

/* Returns how much of `ns` the credits have paid for. */
static uint64_t withdraw(struct credit_stack *stack, sample_array *samples, uint64_t ns, bool overdraws)
{
    uint64_t paid = 0;
    while (paid < ns && stack->count) {
        struct sample *credit = &stack->samples[stack->count - 1];
        uint64_t part = overdraws && stack->count == 1 ? ns - paid : least(ns - paid, credit->ns);
        if (!part)
            break;
        array_add(samples);
        memmove(samples->items + 1, samples->items, (samples->count - 1) * sizeof *samples->items);
        *samples->items = (struct sample){credit->stack, 0, part, credit->kernel_share, false};
        credit->ns -= least(part, credit->ns);
        stack->count -= !credit->ns && stack->count > 1;
        paid += part;
    }
    return paid;
}

/* Of the interval's own samples of one sort, from a sum of `from` to one of `to`. */
static void scale(sample_array *samples, bool blocked, uint64_t from, uint64_t to)
{
    ARRAY_EACH (sample, samples) {
        if (sample->is_blocked != blocked || !sample->ns || !from)
            continue;
        uint64_t share = (uint64_t)((__uint128_t)sample->share_ns * to / from);
        from -= sample->share_ns;
        to -= sample->share_ns = share;
    }
}

void shares_divide(struct sample_credits *credits, uint64_t kind, sample_array *samples, uint64_t length,
                   double slowdown)
{
    uint64_t blocked = 0, running = 0, covered = 0;
    struct sample *first = NULL, *last = NULL;
    ARRAY_EACH (sample, samples) {
        sample->share_ns = sample->ns;
        *(sample->is_blocked ? &blocked : &running) += sample->ns;
        if (sample->is_blocked)
            continue;
        covered += sample->ns > SAMPLE_PERIOD_NS ? sample->ns : SAMPLE_PERIOD_NS;
        first = first ? first : sample;
        last = sample;
    }
    scale(samples, true, blocked, least(blocked, length));
    uint64_t awake = length - least(blocked, length);
    bool is_covered =
        (double)awake <= JOURNAL_PERIODS_PER_SAMPLE * slowdown * (double)(first ? covered : SAMPLE_PERIOD_NS);
    if (!first) {
        if (is_covered && shares_have_credit(credits, kind, awake))
            withdraw(credits_of(credits, kind), samples, awake, true);
        return;
    }
    struct credit_stack *stack = credits_of(credits, kind);
    uint64_t excess = running - least(running, awake);
    /* The periods of the outermost two reach beyond the interval. */
    running -= deposit(stack, first, first == last ? 0 : excess / 2);
    running -= deposit(stack, last, running - least(running, awake));
    if (!is_covered)
        awake = least(awake, (uint64_t)((double)covered * slowdown));
    else if (awake > running)
        awake -= withdraw(stack, samples, awake - running, false);
    scale(samples, false, running, awake);
}

void shares_keep_guesses(struct sample_credits *credits)
{
    ARRAY_EACH (stack, &credits->stacks) {
        if (!stack->count)
            continue;
        stack->samples[0] = stack->samples[stack->count - 1];
        stack->samples[0].ns = 0;
        stack->count = 1;
    }
}

void shares_free(struct sample_credits *credits)
{
    map_free(&credits->indices);
    array_free(&credits->stacks);
}
