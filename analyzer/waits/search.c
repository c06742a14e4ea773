#include "analyzer/waits/search.h"

#include "analyzer/waits/needs.h"
#include "analyzer/waits/teams.h"

struct wait_search {
    struct ana_collector *collector;
    struct ana_message_sink *messages;
    struct ana_collective_sink *collectives;
    const struct pearl_process *fenced; /* whose waits at fences are in the map, by location and event */
    struct map fence_waits;
};

/* A thread's first event is in no call path; it still hands the critical path to its creator. */
static void start_thread(struct ana_collector *collector, const struct pearl_need *need,
                         const struct ana_wait *candidate)
{
    *array_add(ana_candidates_at(collector, need->waiter->location)) = *candidate;
    *array_add(ana_sync_points_at(collector->points, need->source.location)) =
        (struct ana_sync_point){.resume = need->source_time,
                                .event = need->source.event,
                                .enter_event = need->source.event,
                                .peer = need->waiter->location,
                                .flags = ANA_POINT_AMONG_THREADS};
}

static bool on_need(void *context, const struct pearl_need *need)
{
    struct wait_search *search = context;
    struct ana_collector *collector = search->collector;
    struct ana_need_waits waits;
    ana_waits_of_need(collector, need, &waits);
    ARRAY_EACH (candidate, &waits) {
        if (need->kind == PEARL_NEED_THREAD_START)
            start_thread(collector, need, candidate);
        else
            ana_send_candidate(collector, need->waiter->location, candidate);
        if (need->instance)
            ana_add_to_instance(search->collectives, candidate->pattern, need->participant, candidate->ticks);
    }
    return !collector->patterns->all[ana_metric_behind(collector->trace, need)].is_skipped;
}

static void on_message(void *context, const struct pearl_message *message)
{
    ana_see_message(((struct wait_search *)context)->messages, message);
}

static void on_instance(void *context, const struct pearl_instance *instance)
{
    ana_see_instance(((struct wait_search *)context)->collectives, instance);
}

static uint64_t wait_at_fence(struct wait_search *search, const struct pearl_endpoint *fence)
{
    const struct pearl_process *process = pearl_location(search->collector->trace, fence->location)->process;
    if (search->fenced != process) {
        search->fenced = process;
        map_free(&search->fence_waits);
        for (uint32_t location = process->first_location; location < process->first_location + process->location_count;
             location++)
            ARRAY_EACH (candidate, ana_candidates_at(search->collector, location))
                if (candidate->pattern == METRIC_mpi_rma_wait_at_fence)
                    *map_at(&search->fence_waits, pearl_pair(location, candidate->event)) = candidate->ticks;
    }
    const uint64_t *ticks = map_find(&search->fence_waits, pearl_pair(fence->location, fence->event));
    return ticks ? *ticks : 0;
}

static void on_epoch_end(void *context, const struct pearl_epoch_end *end)
{
    struct wait_search *search = context;
    struct ana_collector *collector = search->collector;
    const struct pearl_endpoint *call = &end->call;
    ana_send_value(collector, call, METRIC_mpi_rma_pairsync_count, end->partners);
    ana_send_value(collector, call, METRIC_mpi_rma_pairsync_unneeded_count, excess_u64(end->partners, end->used));
    if (end->kind == PEARL_RMA_FENCE && end->last_transfer <= call->time)
        ana_send_value(collector, call, METRIC_mpi_rma_early_fence,
                       min_u64(wait_at_fence(search, call), excess_u64(end->last_transfer, call->enter)));
    if (pearl_kind_of(collector->trace, call) == REGION_MPI_WIN_WAIT &&
        !collector->patterns->all[METRIC_mpi_rma_early_wait].is_skipped)
        ana_send_value(collector, call, METRIC_mpi_rma_late_complete,
                       excess_u64(min_u64(end->last_complete, call->leave), max_u64(end->last_transfer, call->enter)));
}

struct ana_search_results ana_search(struct ana_collector *collector, uint64_t refused_violation)
{
    struct wait_search search = {collector, ana_open_messages(collector),
                                 .collectives = ana_open_collectives(collector)};
    struct pearl_observer observer = {on_need, on_message, on_instance, on_epoch_end, &search};
    struct ana_search_results results = {
        .graph = pearl_graph_build(collector->trace, &collector->exchange, &observer, refused_violation)};
    results.traffic = ana_close_messages(search.messages);
    results.window = ana_close_collectives(search.collectives);
    map_free(&search.fence_waits);
    ana_measure_teams(collector);
    return results;
}
