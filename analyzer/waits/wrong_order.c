#include "analyzer/waits/wrong_order.h"

#include "common/sort.h"

struct wrong_order_search {
    struct ana_collector *collector;
    const struct pearl_process *process;
    const uint64_t *send_times; /* one more than the time; 0 for an unmatched receive */
    struct ana_location_values *location;
    const ana_candidate_array *winners; /* of that location */
    size_t next_wait;
    index_array pending; /* among the winners; the later, the later their sends */
};

static uint64_t completion_key(const void *receive, const void *context)
{
    const struct pearl_process *process = context;
    struct pearl_event_id at =
        pearl_event_id_of(process, process->receives.items[*(const uint32_t *)receive].completion);
    return pearl_pair(at.location, at.event);
}

/* A late sender in MPI_Waitall becomes pending when the call ends, so that the call's own messages do not count. */
static void add_pending(struct wrong_order_search *search, struct pearl_event_ref receive)
{
    uint32_t enter = search->process->calls.items[receive.call].enter;
    for (; search->next_wait < search->winners->count; search->next_wait++) {
        const struct ana_candidate *winner = &search->winners->items[search->next_wait];
        const struct ana_wait *wait = &winner->wait;
        if (wait->event >= receive.event || (wait->flags & ANA_WAIT_COMPETES && wait->enter_event == enter))
            return;
        if (winner->receive != PEARL_NONE)
            array_push(&search->pending, (uint32_t)search->next_wait);
    }
}

/* `overtaken` is the receive whose message had been sent already. */
static void count_wrong_order(struct wrong_order_search *search, const struct ana_candidate *winner, uint32_t overtaken)
{
    const struct ana_wait *wait = &winner->wait;
    const struct pearl_receive *receives = search->process->receives.items;
    const struct pearl_timeline *timeline = &search->location->trace->timeline;
    struct ana_instance instance = {wait->ticks, pearl_time(timeline, wait->enter_event), wait->exit,
                                    search->location->number, wait->cause_location};
    bool same =
        pearl_source_of(search->process, winner->receive).peer == pearl_source_of(search->process, overtaken).peer;
    ana_count(search->collector->statistics, search->collector->values,
              same ? METRIC_mpi_lswo_same : METRIC_mpi_lswo_different, wait->enter_event, instance);
    ana_add(search->location, wait->flags & ANA_WAIT_EMPTY_MESSAGE ? METRIC_mpi_slswo_count : METRIC_mpi_clswo_count,
            wait->enter_event, 1);
    struct ana_path_statistics *entry = ana_count(search->collector->statistics, search->collector->values,
                                                  METRIC_mpi_latesender_wo, wait->enter_event, instance);
    instance.enter = search->send_times[overtaken] - 1;
    instance.leave = pearl_time(timeline, receives[overtaken].completion.event);
    ana_keep_worse(&entry->severe, instance);
}

static void check_pending(struct wrong_order_search *search, uint32_t receive)
{
    for (; search->pending.count; search->pending.count--) {
        const struct ana_candidate *winner = &search->winners->items[*array_last(&search->pending)];
        if (search->send_times[winner->receive] <= search->send_times[receive])
            return;
        count_wrong_order(search, winner, receive);
    }
}

void ana_find_wrong_order(struct ana_collector *collector, const struct pearl_process *process,
                          const uint64_t *send_times)
{
    struct wrong_order_search search = {.collector = collector,
                                        .process = process,
                                        .send_times = send_times,
                                        .location = ana_values_at(collector->values, process->first_location),
                                        .winners = ana_candidates_at(collector, process->first_location)};
    index_array order = {0};
    array_reserve(&order, process->receives.count);
    for (uint32_t receive = 0; receive < process->receives.count; receive++)
        if (search.send_times[receive])
            array_push(&order, receive);
    stable_sort_array(&order, completion_key, process);
    ARRAY_EACH (receive, &order) {
        struct pearl_event_ref ref = process->receives.items[*receive].completion;
        struct ana_location_values *location =
            ana_values_at(collector->values, pearl_event_id_of(process, ref).location);
        if (location != search.location) {
            search.location = location;
            search.winners = ana_candidates_at(collector, location->number);
            search.next_wait = search.pending.count = 0;
        }
        add_pending(&search, ref);
        check_pending(&search, *receive);
    }
    array_free(&search.pending);
    array_free(&order);
}
