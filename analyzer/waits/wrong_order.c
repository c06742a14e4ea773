#include "analyzer/waits/wrong_order.h"

#include "common/sort.h"

struct late_sender {
    uint32_t wait, receive;
};

struct wrong_order_search {
    struct ana_collector *collector;
    const struct pearl_process *process;
    struct ana_location_values *location;
    const ana_candidate_array *winners; /* of that location */
    size_t next_wait;
    ARRAY(struct late_sender) pending; /* the later, the later their sends */
    struct late_sender in_call;        /* of the call at hand; its wait is PEARL_NONE if it has none */
};

static uint64_t completion_key(const void *receive, const void *context)
{
    const struct pearl_process *process = context;
    struct pearl_event_id at =
        pearl_event_id_of(process, process->receives.items[*(const uint32_t *)receive].completion);
    return pearl_pair(at.location, at.event);
}

static void find_late_sender(struct wrong_order_search *search, uint32_t receive)
{
    const ana_candidate_array *winners = search->winners;
    uint32_t event = search->process->receives.items[receive].completion.event;
    for (; search->next_wait < winners->count && winners->items[search->next_wait].event <= event; search->next_wait++)
        if (winners->items[search->next_wait].event == event &&
            winners->items[search->next_wait].pattern == METRIC_mpi_latesender)
            search->in_call = (struct late_sender){(uint32_t)search->next_wait, receive};
}

/* `overtaken` is the receive whose message had been sent already. */
static void count_wrong_order(struct wrong_order_search *search, struct late_sender late, uint32_t overtaken)
{
    const struct ana_wait *wait = &search->winners->items[late.wait];
    const struct pearl_receive *receives = search->process->receives.items;
    const struct pearl_timeline *timeline = &search->location->trace->timeline;
    struct ana_instance instance = {wait->ticks, pearl_time(timeline, wait->enter_event),
                                    pearl_time(timeline, wait->event), search->location->number, wait->cause_location};
    bool same = pearl_source_of(search->process, late.receive).peer == pearl_source_of(search->process, overtaken).peer;
    ana_count(search->collector->statistics, search->collector->values,
              same ? METRIC_mpi_lswo_same : METRIC_mpi_lswo_different, wait->enter_event, instance);
    ana_add(search->location, wait->flags & ANA_WAIT_EMPTY_MESSAGE ? METRIC_mpi_slswo_count : METRIC_mpi_clswo_count,
            wait->enter_event, 1);
    struct ana_path_statistics *entry = ana_count(search->collector->statistics, search->collector->values,
                                                  METRIC_mpi_latesender_wo, wait->enter_event, instance);
    instance.enter = receives[overtaken].sent;
    instance.leave = pearl_time(timeline, receives[overtaken].completion.event);
    ana_keep_worse(&entry->severe, instance);
}

static void check_pending(struct wrong_order_search *search, uint32_t receive)
{
    for (; search->pending.count; search->pending.count--) {
        struct late_sender late = *array_last(&search->pending);
        if (search->process->receives.items[late.receive].sent <= search->process->receives.items[receive].sent)
            return;
        count_wrong_order(search, late, receive);
    }
}

void ana_find_wrong_order(struct ana_collector *collector, const struct pearl_process *process)
{
    struct wrong_order_search search = {.collector = collector,
                                        .process = process,
                                        .location = ana_values_at(collector->values, process->first_location),
                                        .winners = ana_candidates_at(collector, process->first_location)};
    index_array order = {0};
    array_reserve(&order, process->receives.count);
    for (uint32_t receive = 0; receive < process->receives.count; receive++)
        if (pearl_source_of(process, receive).peer != PEARL_NONE &&
            !process->calls.items[process->receives.items[receive].completion.call].paused)
            array_push(&order, receive);
    stable_sort_array(&order, completion_key, process);
    uint32_t call = PEARL_NONE;
    search.in_call.wait = PEARL_NONE;
    ARRAY_EACH (receive, &order) {
        struct pearl_event_ref ref = process->receives.items[*receive].completion;
        struct ana_location_values *location =
            ana_values_at(collector->values, pearl_event_id_of(process, ref).location);
        /* A late sender becomes pending when its call has ended, so that the call's own messages do not count. */
        if (ref.call != call && search.in_call.wait != PEARL_NONE) {
            array_push(&search.pending, search.in_call);
            search.in_call.wait = PEARL_NONE;
        }
        call = ref.call;
        if (location != search.location) {
            search.location = location;
            search.winners = ana_candidates_at(collector, location->number);
            search.next_wait = search.pending.count = 0;
        }
        check_pending(&search, *receive);
        find_late_sender(&search, *receive);
    }
    array_free(&search.pending);
    array_free(&order);
}
