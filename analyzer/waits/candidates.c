#include "analyzer/waits/candidates.h"

#include "common/sort.h"

static bool compete(const struct ana_wait *a, const struct ana_wait *b)
{
    return a->flags & b->flags & ANA_WAIT_COMPETES && a->enter_event == b->enter_event &&
           ana_is_polling(a->pattern) == ana_is_polling(b->pattern);
}

/* A late receiver yields to any other wait in its call, even a shorter one, as Scalasca has it. */
static bool beats(const struct ana_wait *a, const struct ana_wait *b)
{
    if ((a->pattern == METRIC_mpi_latereceiver) != (b->pattern == METRIC_mpi_latereceiver))
        return b->pattern == METRIC_mpi_latereceiver;
    if (a->ticks != b->ticks)
        return a->ticks > b->ticks;
    if (a->event != b->event)
        return (a->event < b->event) != (a->pattern == METRIC_mpi_latereceiver);
    return pearl_pair(a->cause_location, a->cause_event) < pearl_pair(b->cause_location, b->cause_event);
}

/* Polling comes before the call that it is charged to, and a wait that continues others after them. */
static uint64_t candidate_key(const void *item, const void *unused)
{
    (void)unused;
    const struct ana_wait *wait = item;
    return ana_is_polling(wait->pattern)
               ? pearl_pair(wait->enter_event, 0)
               : pearl_pair(wait->event, 1 + wait->pattern + (wait->flags & ANA_WAIT_CONTINUES ? METRIC_COUNT : 0));
}

static void append_or_compete(ana_candidate_array *candidates, const struct ana_wait *candidate)
{
    if (!candidates->count || !compete(candidate, array_last(candidates)))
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
        struct ana_wait candidate = candidates->items[i];
        append_or_compete(candidates, &candidate);
    }
}

void ana_add_candidate(ana_candidate_array *candidates, const struct ana_wait *candidate)
{
    /* The messages of one call are matched at different times. Most of their candidates lose, and need no room. */
    if (candidates->count == candidates->capacity && candidate->flags & ANA_WAIT_COMPETES &&
        candidate->flags & ANA_WAIT_FOR_MESSAGE) {
        ana_drop_losers(candidates);
        array_reserve(candidates, candidates->count + candidates->count / 8 + 1);
    }
    append_or_compete(candidates, candidate);
}
