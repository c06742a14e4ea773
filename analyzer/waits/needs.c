#include "analyzer/waits/needs.h"

static const enum metric_id of_shape[PEARL_SHAPE_COUNT] = {
    [PEARL_BARRIER] = METRIC_mpi_barrier_wait,
    [PEARL_ONE_TO_N] = METRIC_mpi_latebroadcast,
    [PEARL_N_TO_ONE] = METRIC_mpi_earlyreduce,
    [PEARL_N_TO_N] = METRIC_mpi_wait_nxn,
    [PEARL_PREFIX] = METRIC_mpi_earlyscan,
    [PEARL_IRREGULAR] = METRIC_mpi_wait_irregular,
    [PEARL_HANDLE] = METRIC_mpi_mgmt_comm_wait,
    [PEARL_COMM_CREATION] = METRIC_mpi_mgmt_comm_wait,
    [PEARL_FILE_MANAGEMENT] = METRIC_mpi_mgmt_file_wait,
    [PEARL_FILE_TRANSFER] = METRIC_mpi_io_collective_wait,
    [PEARL_FINALIZE] = METRIC_mpi_finalize_wait,
    [PEARL_WINDOW_CREATE] = METRIC_mpi_rma_wait_at_create,
    [PEARL_WINDOW_FREE] = METRIC_mpi_rma_wait_at_free,
    [PEARL_FENCE] = METRIC_mpi_rma_wait_at_fence,
};

/* A spin lock and the like have none. */
static const enum metric_id of_lock[REGION_KIND_COUNT] = {
    [REGION_OMP_CRITICAL] = METRIC_omp_lock_contention_critical,
    [REGION_OMP_LOCK] = METRIC_omp_lock_contention_api,
    [REGION_OMP_OTHER] = METRIC_omp_lock_contention_api,
    [REGION_OMP_ORDERED] = METRIC_omp_ordered_wait,
    [REGION_PTHREAD_MUTEX] = METRIC_pthread_lock_contention_mutex_lock,
    [REGION_PTHREAD_CONDITION] = METRIC_pthread_lock_contention_conditional,
    [REGION_PTHREAD_WAKEUP] = METRIC_pthread_wakeup_contention,
};

/* The second is for a one-sided call that moves data. */
static const enum metric_id of_kind[PEARL_NEED_KIND_COUNT][2] = {
    [PEARL_NEED_SEND] = {METRIC_mpi_latesender},
    [PEARL_NEED_POSTING] = {METRIC_mpi_latereceiver_combined},
    [PEARL_NEED_PROGRESS] = {METRIC_mpi_wait_progress},
    [PEARL_NEED_ROOTED] = {METRIC_mpi_wait_rooted},
    [PEARL_NEED_POST] = {METRIC_mpi_rma_sync_late_post, METRIC_mpi_rma_comm_late_post},
    [PEARL_NEED_COMPLETE] = {METRIC_mpi_rma_early_wait},
    [PEARL_NEED_WINDOW_LOCK] = {METRIC_mpi_rma_sync_lock_competition, METRIC_mpi_rma_comm_lock_competition},
    [PEARL_NEED_TARGET_PROGRESS] = {METRIC_mpi_rma_sync_wait_for_progress, METRIC_mpi_rma_comm_wait_for_progress},
    [PEARL_NEED_THREAD_END] = {METRIC_pthread_join_wait},
    [PEARL_NEED_DEVICE] = {METRIC_gpu_wait},
};

static enum metric_id metric_of_need(const struct pearl_need *need, enum region_kind call)
{
    switch (need->kind) {
    case PEARL_NEED_COLLECTIVE:
        return of_shape[need->instance->shape];
    case PEARL_NEED_LOCK:
        return of_lock[call];
    case PEARL_NEED_WAKEUP:
        return call == REGION_PTHREAD_GIL ? METRIC_pthread_gil_wait : METRIC_pthread_wakeup_wait;
    case PEARL_NEED_BARRIER:
    case PEARL_NEED_CREATION:
    case PEARL_NEED_TASK:
        return ana_idle_metric(call);
    case PEARL_NEED_POSTING:
        return call == REGION_MPI_SEND || call == REGION_MPI_WAIT_ONE ? METRIC_mpi_latereceiver
                                                                      : METRIC_mpi_latereceiver_combined;
    default:
        return of_kind[need->kind][need->in_transfer];
    }
}

enum metric_id ana_metric_behind(const struct pearl_trace *trace, const struct pearl_need *need)
{
    enum region_kind call = pearl_kind_of(trace, need->waiter);
    return metric_for_call(metric_of_need(need, call), call);
}

/* The metric that the wait has at once. A need that is in doubt must first prove true, but for the late receivers that
 * Scalasca counts: those it takes one by one, unless the call has returned before the posting. */
static enum metric_id metric_in_call(const struct pearl_trace *trace, const struct pearl_need *need)
{
    enum region_kind call = pearl_kind_of(trace, need->waiter);
    if (region_is_poll(call) || call == REGION_MPI_WIN_TEST)
        return METRIC_none;
    if (need->kind == PEARL_NEED_POSTING)
        return call != REGION_MPI_SENDRECV && need->ready < need->until ? METRIC_mpi_latereceiver : METRIC_none;
    return need->doubt ? METRIC_none : ana_metric_behind(trace, need);
}

static enum metric_id metric_in_polls(const struct pearl_trace *trace, const struct pearl_need *need)
{
    enum region_kind call = pearl_kind_of(trace, need->waiter);
    if (need->kind == PEARL_NEED_COMPLETE)
        return METRIC_mpi_rma_polling;
    bool completes = region_completes(call);
    return need->kind == PEARL_NEED_SEND ||
                   (completes && (need->kind == PEARL_NEED_COLLECTIVE || need->kind == PEARL_NEED_WINDOW_LOCK)) ||
                   (completes && need->kind == PEARL_NEED_POSTING && need->ready < need->until)
               ? metric_for_call(METRIC_mpi_polling, call)
               : METRIC_none;
}

static struct ana_wait candidate_of(const struct pearl_trace *trace, const struct pearl_need *need,
                                    enum metric_id metric, uint64_t ticks)
{
    const struct pearl_endpoint *waiter = need->waiter, *cause = need->cause ? need->cause : waiter;
    struct ana_wait candidate = {.ticks = ticks,
                                 .resume = min_u64(waiter->leave, cause->leave),
                                 .event = waiter->event,
                                 .enter_event = waiter->enter_event,
                                 .cause_location = cause->location,
                                 .cause_event = cause->event,
                                 .cause_enter_event = cause->enter_event,
                                 .pattern = (uint16_t)metric};
    /* Even a plain receive may have several needs: requests that were freed while active complete in it. */
    bool is_alone = (need->kind == PEARL_NEED_POSTING || need->instance) && !ana_is_polling(metric) &&
                    pearl_kind_of(trace, waiter) != REGION_MPI_WAIT_MANY;
    candidate.flags = is_alone ? 0 : ANA_WAIT_COMPETES;
    if (need->message) {
        candidate.flags |= ANA_WAIT_FOR_MESSAGE | (need->message->bytes ? 0 : ANA_WAIT_EMPTY_MESSAGE);
    } else if (need->instance && ana_synchronises_group(need->instance)) {
        candidate.flags |= ANA_WAIT_IN_GROUP;
        candidate.cause_event = need->instance->participants[need->participant->cause].end.event;
    } else if (pearl_need_is_among_threads(need->kind)) {
        bool of_team = need->kind == PEARL_NEED_FORK ||
                       (need->kind == PEARL_NEED_BARRIER && metric != METRIC_pthread_barrier_wait);
        candidate.flags = ANA_WAIT_AMONG_THREADS | (of_team ? ANA_WAIT_IN_GROUP : 0) |
                          (need->kind == PEARL_NEED_LOCK ? ANA_WAIT_COMPETES : 0);
        candidate.cause_location = cause->location == waiter->location ? PEARL_NONE : cause->location;
    }
    return candidate;
}

void ana_waits_of_need(const struct ana_collector *collector, const struct pearl_need *need,
                       struct ana_need_waits *waits)
{
    const struct pearl_trace *trace = collector->trace;
    const struct pearl_endpoint *waiter = need->waiter;
    waits->count = 0;
    if (need->is_covered)
        return;
    /* With no ticks, a wait still hands the critical path over to its cause. */
    if (pearl_need_starts_thread(need->kind)) {
        waits->items[waits->count++] = candidate_of(trace, need, METRIC_none, 0);
        return;
    }
    /* So does a stream that has idled, where its operation begins. */
    if ((need->kind == PEARL_NEED_LAUNCH || need->kind == PEARL_NEED_OPERATION) && need->ready > need->begin) {
        waits->items[waits->count] = candidate_of(trace, need, METRIC_none, 0);
        waits->items[waits->count++].enter_event = need->at;
    }
    if (pearl_kind_of(trace, waiter) == REGION_PAUSE)
        return;
    uint64_t polled = excess_u64(min_u64(need->ready, waiter->enter), waiter->polling_since);
    enum metric_id metric = polled ? metric_in_polls(trace, need) : METRIC_none;
    if (metric && !collector->patterns->all[metric].is_skipped)
        waits->items[waits->count++] = candidate_of(trace, need, metric, polled);
    /* Clock error can place the need after the call's end. */
    uint64_t ticks = excess_u64(min_u64(need->ready, need->until), need->begin);
    metric = ticks || need->kind == PEARL_NEED_BARRIER ? metric_in_call(trace, need) : METRIC_none;
    if (metric && !collector->patterns->all[metric].is_skipped)
        waits->items[waits->count++] = candidate_of(trace, need, metric, ticks);
}

/* In the order of their metrics, which is that of their waits within a call. */
static const enum pearl_need_kind further_kinds[] = {PEARL_NEED_POSTING, PEARL_NEED_PROGRESS, PEARL_NEED_ROOTED};

static const struct pearl_edge *latest_of_kind(const struct pearl_gate *gate, enum pearl_need_kind kind)
{
    const struct pearl_edge *latest = NULL;
    ARRAY_EACH (edge, gate)
        if (edge->kind == kind && (!latest || edge->time > latest->time))
            latest = edge;
    return latest;
}

void ana_add_further_waits(const struct ana_collector *collector, const struct pearl_graph *graph, uint32_t location,
                           ana_candidate_array *winners)
{
    const struct pearl_location *own = pearl_location(collector->trace, location);
    size_t count = winners->count, next = 0;
    PEARL_EACH_GATE (gate, &own->timeline, &pearl_graph_at(graph, location)->edges) {
        uint32_t path = pearl_path_at(&own->timeline, gate.since), event = gate.at, enter = gate.since;
        if (gate.ready == gate.begin || path == PEARL_NO_PATH)
            continue;
        enum region_kind call = pearl_region_of(collector->trace, own->process, path)->properties.kind;
        if (region_is_poll(call))
            continue;
        uint64_t waited = gate.begin;
        while (next < count && winners->items[next].event < gate.since)
            next++;
        for (size_t i = next; i < count && winners->items[i].enter_event <= gate.since; i++) {
            waited += winners->items[i].ticks;
            enter = winners->items[i].enter_event;
            event = winners->items[i].event > event ? winners->items[i].event : event;
        }
        for (size_t i = 0; i < LENGTH(further_kinds) && waited < gate.ready; i++) {
            const struct pearl_edge *edge = latest_of_kind(&gate, further_kinds[i]);
            enum metric_id metric = edge ? metric_for_call(of_kind[further_kinds[i]][0], call) : METRIC_none;
            if (!metric || edge->time <= waited || collector->patterns->all[metric].is_skipped)
                continue;
            *array_add(winners) = (struct ana_wait){
                .ticks = edge->time - waited,
                .resume = edge->time,
                .event = event,
                .enter_event = enter,
                .cause_location = edge->source.location,
                .cause_event = edge->source.event,
                .cause_enter_event = edge->source.event,
                .pattern = (uint16_t)metric,
                .flags = ANA_WAIT_CONTINUES | (edge->kind == PEARL_NEED_ROOTED ? 0 : ANA_WAIT_FOR_MESSAGE)};
            waited = edge->time;
        }
    }
    if (winners->count > count)
        ana_sort_candidates(winners);
}
