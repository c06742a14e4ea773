#include "analyzer/waits/candidates.h"

#include "common/sort.h"

struct ana_candidate ana_candidate_between(const struct pearl_trace *trace, uint32_t pattern, uint64_t ticks,
                                           const struct pearl_endpoint *waiter, const struct pearl_endpoint *cause)
{
    /* Even a plain receive may have several: requests that were freed while active complete in it. */
    bool competes = ana_is_polling(pattern) || pattern == METRIC_mpi_latesender ||
                    pearl_kind_of(trace, waiter) == REGION_MPI_WAIT_MANY;
    return (struct ana_candidate){.wait = {.ticks = ticks,
                                           .resume = min_u64(waiter->leave, cause->leave),
                                           .exit = waiter->time,
                                           .event = waiter->event,
                                           .enter_event = waiter->enter_event,
                                           .cause_location = cause->location,
                                           .cause_event = cause->event,
                                           .cause_enter_event = cause->enter_event,
                                           .pattern = (uint16_t)pattern,
                                           .flags = competes ? ANA_WAIT_COMPETES : 0},
                                  .tie_break = waiter->event,
                                  .receive = PEARL_NONE};
}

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

/* Polling comes before the call that it is charged to. */
static uint64_t candidate_key(const void *item, const void *unused)
{
    (void)unused;
    const struct ana_wait *wait = &((const struct ana_candidate *)item)->wait;
    return ana_is_polling(wait->pattern) ? pearl_pair(wait->enter_event, 0)
                                         : pearl_pair(wait->event, 1 + wait->pattern);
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
