/* Finds the late senders during which a message that was received later had been sent already. */
#include "analyzer/analysis.h"
#include "common/sort.h"

enum { MOST_PENDING = 100 };

struct search {
    struct analysis *analysis;
    const struct pearl_process *process;
    const uint64_t *send_times; /* one more than the time; 0 for an unmatched receive */
    struct ana_location *location;
    size_t next_wait;
    const struct ana_wait *pending[MOST_PENDING];
    size_t pending_count;
    uint64_t latest_send; /* of the pending ones, at most */
};

static uint64_t completion_key(const void *receive, const void *context)
{
    const struct pearl_process *process = context;
    struct pearl_event_id place =
        pearl_event_id_of(process, process->receives.items[*(const uint32_t *)receive].completion);
    return pearl_pair(place.location, place.event);
}

/* A late sender in MPI_Waitall becomes pending when the call ends, so that its own messages cannot expose it. */
static void admit_waits(struct search *search, struct pearl_event_ref receive)
{
    uint32_t enter = search->process->calls.items[receive.call].enter;
    for (; search->next_wait < search->location->waits.count; search->next_wait++) {
        const struct ana_wait *wait = &search->location->waits.items[search->next_wait];
        if (wait->event >= receive.event || (wait->flags & ANA_COMPETES && wait->cut == enter))
            return;
        if (wait->receive == PEARL_NONE)
            continue;
        if (search->pending_count == MOST_PENDING) {
            search->pending_count--;
            memmove(search->pending, search->pending + 1, search->pending_count * sizeof *search->pending);
        }
        search->pending[search->pending_count++] = wait;
        search->latest_send = max_u64(search->latest_send, search->send_times[wait->receive]);
    }
}

static void count(struct search *search, const struct ana_wait *wait, uint32_t exposing)
{
    const struct pearl_receive *receives = search->process->receives.items;
    const struct pearl_timeline *timeline = &search->location->trace->timeline;
    struct ana_instance instance = {wait->ticks, pearl_time(timeline, wait->cut), wait->exit, search->location->number,
                                    wait->cause_location};
    struct pearl_address a = pearl_source_of(search->process, wait->receive);
    struct pearl_address b = pearl_source_of(search->process, exposing);
    bool same = a.peer == b.peer;
    if (a.comm != b.comm) {
        /* Scalasca compares ranks within the messages' communicators. */
        const struct pearl_defs *defs = search->analysis->trace->defs;
        same = pearl_group_rank(defs, &defs->groups.items[defs->comms.items[a.comm].group], a.peer) ==
               pearl_group_rank(defs, &defs->groups.items[defs->comms.items[b.comm].group], b.peer);
    }
    ana_count(search->analysis, same ? METRIC_mpi_lswo_same : METRIC_mpi_lswo_different, wait->cut, instance);
    ana_add(search->location, wait->flags & ANA_EMPTY ? METRIC_mpi_slswo_count : METRIC_mpi_clswo_count, wait->cut, 1);
    struct ana_tally *tally = ana_count(search->analysis, METRIC_mpi_latesender_wo, wait->cut, instance);
    instance.enter = search->send_times[exposing] - 1;
    instance.leave = pearl_time(timeline, receives[exposing].completion.event);
    ana_keep_worse(&tally->severe, instance);
}

static void expose(struct search *search, uint32_t receive)
{
    if (search->latest_send <= search->send_times[receive])
        return;
    size_t kept = 0;
    for (size_t i = 0; i < search->pending_count; i++) {
        if (search->send_times[search->pending[i]->receive] > search->send_times[receive])
            count(search, search->pending[i], receive);
        else
            search->pending[kept++] = search->pending[i];
    }
    search->pending_count = kept;
    search->latest_send = search->send_times[receive];
}

void ana_find_wrong_order(struct analysis *analysis, const struct pearl_process *process)
{
    uint64_t **send_times = &analysis->send_times[process - analysis->trace->processes.items];
    struct search search = {.analysis = analysis,
                            .process = process,
                            .send_times = *send_times,
                            .location = ana_location(analysis, process->first_location)};
    index_array order = {0};
    array_reserve(&order, process->receives.count);
    for (uint32_t receive = 0; receive < process->receives.count; receive++)
        if (search.send_times[receive])
            array_push(&order, receive);
    stable_sort_array(&order, completion_key, process);
    ARRAY_EACH (receive, &order) {
        struct pearl_event_ref ref = process->receives.items[*receive].completion;
        struct ana_location *location = ana_location(analysis, pearl_event_id_of(process, ref).location);
        if (location != search.location) {
            search.location = location;
            search.next_wait = search.pending_count = 0;
        }
        admit_waits(&search, ref);
        expose(&search, *receive);
    }
    array_free(&order);
    free(*send_times);
    *send_times = NULL;
}
