#include "analyzer/waits/candidates.h"

#include "common/sort.h"

static bool compete(const struct ana_wait *a, const struct ana_wait *b)
{
    return a->flags & b->flags & ANA_WAIT_COMPETES && a->enter_event == b->enter_event &&
           ana_is_polling(a->pattern) == ana_is_polling(b->pattern);
}

/* A late receiver yields to any other wait in its call, even a shorter one, as Scalasca has it. */
static bool beats(const struct ana_candidate *a, const struct ana_candidate *b)
{
    if ((a->wait.pattern == METRIC_mpi_latereceiver) != (b->wait.pattern == METRIC_mpi_latereceiver))
        return b->wait.pattern == METRIC_mpi_latereceiver;
    if (a->wait.ticks != b->wait.ticks)
        return a->wait.ticks > b->wait.ticks;
    return pearl_pair(a->tie_break, a->wait.cause_location) < pearl_pair(b->tie_break, b->wait.cause_location);
}

/* Polling comes before the call that it is charged to, and a wait that continues others after them. */
static uint64_t candidate_key(const void *item, const void *unused)
{
    (void)unused;
    const struct ana_wait *wait = &((const struct ana_candidate *)item)->wait;
    return ana_is_polling(wait->pattern)
               ? pearl_pair(wait->enter_event, 0)
               : pearl_pair(wait->event, 1 + wait->pattern + (wait->flags & ANA_WAIT_CONTINUES ? METRIC_COUNT : 0));
}

static void append_or_compete(ana_candidate_array *candidates, const struct ana_candidate *candidate)
{
    if (!candidates->count || !compete(&candidate->wait, &array_last(candidates)->wait))
        *array_add(candidates) = *candidate;
    else if (beats(candidate, array_last(candidates)))
        *array_last(candidates) = *candidate;
}

void ana_sort_candidates(ana_candidate_array *candidates)
{
    stable_sort_array(candidates, candidate_key, NULL);
}

void ana_drop_losers(ana_candidate_array *candidates)
{
    ana_sort_candidates(candidates);
    size_t count = candidates->count;
    candidates->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct ana_candidate candidate = candidates->items[i];
        append_or_compete(candidates, &candidate);
    }
}

void ana_add_candidate(ana_candidate_array *candidates, const struct ana_candidate *candidate)
{
    /* The messages of one call are matched at different times. Most of their candidates lose, and need no room. */
    if (candidates->count == candidates->capacity && candidate->wait.flags & ANA_WAIT_COMPETES &&
        candidate->wait.flags & ANA_WAIT_FOR_MESSAGE) {
        ana_drop_losers(candidates);
        array_reserve(candidates, candidates->count * 3 / 2 + 16);
    }
    append_or_compete(candidates, candidate);
}
