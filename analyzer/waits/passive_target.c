/* Waiting in lock epochs: for a conflicting lock's release, and for the target to call MPI.
 * Each epoch travels, with its calls, to the rank that holds its target. */
#include "analyzer/analysis.h"

struct epoch_call {
    struct pearl_endpoint endpoint;
    bool is_transfer;
};
typedef ARRAY(struct epoch_call) call_array;

/* In a letter its calls follow. The first locks and the last unlocks. */
struct epoch {
    uint64_t unlocked;
    uint32_t target, window;
    uint32_t origin;
    uint32_t call_count;
    size_t first_call;
    bool exclusive;
    bool idle; /* a lock on all ranks that was not used on this one */
};

struct target {
    uint32_t window, process;
};

struct locks {
    struct analysis *analysis;
    uint32_t handler;
    ARRAY(struct epoch) epochs; /* whose targets this rank holds */
    call_array calls;
    struct shared_table contested; /* struct target: all that any rank locks exclusively */
};

struct open_epoch {
    struct epoch epoch; /* the target is PEARL_NONE for MPI_Win_lock_all */
    index_array records;
};

static void on_epoch(void *context, const void *payload)
{
    struct locks *locks = context;
    struct epoch epoch = *(const struct epoch *)payload;
    epoch.first_call = locks->calls.count;
    array_append(&locks->calls, (const struct epoch *)payload + 1, epoch.call_count);
    array_push(&locks->epochs, epoch);
}

static void send_epoch(struct locks *locks, const struct pearl_process *process, const struct open_epoch *open,
                       uint32_t target, bool idle)
{
    const struct pearl_trace *trace = locks->analysis->trace;
    call_array calls = {0};
    uint32_t previous = PEARL_NONE;
    ARRAY_EACH (index, &open->records) {
        const struct pearl_rma *record = &process->rma.items[*index];
        if (record->kind == PEARL_RMA_TRANSFER && record->partner != target)
            continue;
        calls.count -= calls.count && record->ref.call == previous;
        previous = record->ref.call;
        array_push(&calls, (struct epoch_call){pearl_endpoint_of(trace, process, record->ref),
                                               record->kind == PEARL_RMA_TRANSFER});
    }
    if (!calls.count)
        return;
    struct epoch *payload = exchange_reserve(&locks->analysis->exchange, pearl_owner(trace, target), locks->handler,
                                             sizeof *payload + calls.count * sizeof *calls.items);
    *payload = open->epoch;
    payload->target = target;
    payload->idle = idle;
    payload->unlocked = array_last(&calls)->endpoint.time;
    payload->call_count = (uint32_t)calls.count;
    memcpy(payload + 1, calls.items, calls.count * sizeof *calls.items);
    array_free(&calls);
}

/* A lock on all ranks matters only to those that it was used on, or that someone locks exclusively. */
static void close_epoch(struct locks *locks, const struct pearl_process *process, const struct open_epoch *open)
{
    if (open->epoch.target != PEARL_NONE) {
        send_epoch(locks, process, open, open->epoch.target, false);
        return;
    }
    struct map targets = {0};
    ARRAY_EACH (index, &open->records) {
        const struct pearl_rma *record = &process->rma.items[*index];
        if (record->kind == PEARL_RMA_TRANSFER && record->partner != PEARL_NONE &&
            !(*map_at(&targets, record->partner))++)
            send_epoch(locks, process, open, record->partner, false);
    }
    for (size_t i = 0; i < locks->contested.size / sizeof(struct target); i++) {
        const struct target *target = (const struct target *)locks->contested.bytes + i;
        if (target->window == open->epoch.window && !(*map_at(&targets, target->process))++)
            send_epoch(locks, process, open, target->process, true);
    }
    map_free(&targets);
}

static bool continues_lock_epoch(enum pearl_rma_kind kind)
{
    return kind == PEARL_RMA_TRANSFER || kind == PEARL_RMA_FLUSH || kind == PEARL_RMA_UNLOCK;
}

static void send_epochs(struct locks *locks, const struct pearl_process *process)
{
    ARRAY(struct open_epoch) open = {0};
    ARRAY_EACH (record, &process->rma) {
        bool locking = record->kind == PEARL_RMA_LOCK_SHARED || record->kind == PEARL_RMA_LOCK_EXCLUSIVE;
        if (locking)
            array_push(&open, (struct open_epoch){.epoch = {.target = record->partner,
                                                            .window = record->window,
                                                            .origin = process->rank,
                                                            .exclusive = record->kind == PEARL_RMA_LOCK_EXCLUSIVE}});
        else if (!continues_lock_epoch(record->kind))
            continue;
        for (size_t i = open.count; i-- > (locking ? open.count - 1 : 0);) {
            struct open_epoch *each = &open.items[i];
            bool any_target = each->epoch.target == PEARL_NONE || record->kind == PEARL_RMA_FLUSH;
            if (each->epoch.window != record->window || (!any_target && each->epoch.target != record->partner))
                continue;
            array_push(&each->records, (uint32_t)(record - process->rma.items));
            if (record->kind == PEARL_RMA_UNLOCK) {
                close_epoch(locks, process, each);
                array_free(&each->records);
                *each = open.items[--open.count];
            }
        }
        exchange_progress(&locks->analysis->exchange);
    }
    ARRAY_EACH (each, &open)
        array_free(&each->records);
    array_free(&open);
}

/* The release happens somewhere within the unlocking call, so a call may be let go a little before its record. */
static const struct epoch_call *compete(struct locks *locks, const struct epoch *epoch, const struct epoch *holder)
{
    const struct pearl_endpoint *unlock = &locks->calls.items[holder->first_call + holder->call_count - 1].endpoint;
    const struct epoch_call *calls = locks->calls.items + epoch->first_call;
    const struct epoch_call *blocked = NULL;
    uint64_t longest = 0;
    for (const struct epoch_call *call = calls; call < calls + epoch->call_count; call++) {
        uint64_t ticks = excess_u64(min_u64(holder->unlocked, call->endpoint.leave), call->endpoint.enter);
        if (call->endpoint.leave >= unlock->enter && ticks > longest) {
            longest = ticks;
            blocked = call;
        }
    }
    if (blocked)
        ana_send_rma_wait(locks->analysis,
                          blocked->is_transfer ? METRIC_mpi_rma_comm_lock_competition
                                               : METRIC_mpi_rma_sync_lock_competition,
                          longest, &blocked->endpoint, unlock);
    return blocked;
}

static bool in_mpi(const struct pearl_trace *trace, const struct pearl_location *location, uint32_t event)
{
    uint32_t path = pearl_path_at(&location->timeline, event);
    return path != PEARL_NO_PATH && region_is_mpi(pearl_region_of(trace, location->process, path)->properties.kind);
}

static void await_progress(struct analysis *analysis, uint32_t target, const struct epoch_call *call)
{
    const struct pearl_trace *trace = analysis->trace;
    const struct pearl_process *process = pearl_process(trace, target);
    struct pearl_endpoint first = {.enter = UINT64_MAX};
    for (uint32_t number = process->first_location; number < process->first_location + process->location_count;
         number++) {
        const struct pearl_location *location = pearl_location(trace, number);
        if (!location->timeline.events.count)
            continue;
        for (uint32_t event = pearl_event_at(&location->timeline, call->endpoint.enter);
             event < pearl_event_count(&location->timeline) &&
             pearl_time(&location->timeline, event) <= call->endpoint.leave;
             event++) {
            if (!in_mpi(trace, location, event))
                continue;
            uint64_t time = pearl_time(&location->timeline, event);
            if (time < first.enter)
                first = (struct pearl_endpoint){
                    .enter = time, .leave = time, .location = number, .event = event, .enter_event = event};
            break;
        }
    }
    if (first.enter != UINT64_MAX)
        ana_send_rma_wait(
            analysis, call->is_transfer ? METRIC_mpi_rma_comm_wait_for_progress : METRIC_mpi_rma_sync_wait_for_progress,
            excess_u64(first.enter, call->endpoint.enter), &call->endpoint, &first);
}

static int compare_epochs(const void *left, const void *right)
{
    const struct epoch *a = left;
    const struct epoch *b = right;
    if (a->target != b->target || a->window != b->window)
        return pearl_pair(a->target, a->window) < pearl_pair(b->target, b->window) ? -1 : 1;
    if (a->unlocked != b->unlocked)
        return a->unlocked < b->unlocked ? -1 : 1;
    return (a->origin > b->origin) - (a->origin < b->origin);
}

/* Whether the holder began to unlock during a call in which the other must have been waiting for it. Libraries may
 * put off locking until a flush, so a blocked flush proves this only if the holder had flushed too. */
static bool let_go(const struct locks *locks, const struct epoch *holder, const struct epoch *other)
{
    if (holder->origin == other->origin || !(holder->exclusive || other->exclusive))
        return false;
    const struct epoch_call *held = locks->calls.items + holder->first_call;
    uint64_t unlocking = held[holder->call_count - 1].endpoint.enter;
    bool flushed = false;
    for (uint32_t i = 1; i + 1 < holder->call_count && !flushed; i++)
        flushed = !held[i].is_transfer;
    for (uint32_t i = 0; i + 1 < other->call_count && (flushed || !i); i++) {
        const struct pearl_endpoint *call = &locks->calls.items[other->first_call + i].endpoint;
        if (call->enter < unlocking && unlocking <= call->leave)
            return true;
    }
    return false;
}

/* Epochs are sorted by the ends of their unlocking calls, but a holder can return after those that it let go. */
static void put_holders_first(struct locks *locks)
{
    enum { MOST_OVERTAKERS = 64 };
    struct epoch *epochs = locks->epochs.items;
    for (size_t late = 1; late < locks->epochs.count; late++) {
        struct epoch holder = epochs[late];
        uint64_t unlocking = locks->calls.items[holder.first_call + holder.call_count - 1].endpoint.enter;
        size_t place = late;
        for (size_t i = late; i-- > excess_u64(late, MOST_OVERTAKERS) && epochs[i].target == holder.target &&
                              epochs[i].window == holder.window && epochs[i].unlocked >= unlocking;)
            if (let_go(locks, &holder, &epochs[i]))
                place = i;
        memmove(epochs + place + 1, epochs + place, (late - place) * sizeof *epochs);
        epochs[place] = holder;
    }
}

static void add_target(struct map *known, byte_array *targets, struct target target)
{
    if (target.process != PEARL_NONE && !(*map_at(known, pearl_pair(target.window, target.process)))++)
        array_append(targets, &target, sizeof target);
}

static void find_contested(struct locks *locks)
{
    const struct pearl_trace *trace = locks->analysis->trace;
    struct map known = {0};
    byte_array targets = {0};
    ARRAY_EACH (process, &trace->processes)
        ARRAY_EACH (record, &process->rma)
            if (record->kind == PEARL_RMA_LOCK_EXCLUSIVE)
                add_target(&known, &targets, (struct target){record->window, record->partner});
    map_free(&known);
    byte_array *all = communicator_gather(trace->world, &targets);
    for (int rank = 0; all && rank < trace->world->size; rank++)
        for (size_t i = 0; i < all[rank].count / sizeof(struct target); i++)
            add_target(&known, &targets, ((const struct target *)all[rank].items)[i]);
    locks->contested = communicator_share(trace->world, &targets);
    communicator_free_arrays(trace->world, all);
    map_free(&known);
}

void ana_find_in_passive_target(struct analysis *analysis)
{
    struct locks locks = {.analysis = analysis};
    locks.handler = exchange_add_handler(&analysis->exchange, on_epoch, &locks);
    find_contested(&locks);
    ARRAY_EACH (process, &analysis->trace->processes)
        send_epochs(&locks, process);
    exchange_finish(&analysis->exchange);
    array_sort(&locks.epochs, compare_epochs);
    put_holders_first(&locks);
    const struct epoch *previous = NULL;
    const struct epoch *previous_exclusive = NULL;
    ARRAY_EACH (epoch, &locks.epochs) {
        if (previous && (previous->target != epoch->target || previous->window != epoch->window))
            previous = previous_exclusive = NULL;
        const struct epoch *holder = epoch->exclusive ? previous : previous_exclusive;
        const struct epoch_call *blocked =
            holder && holder->origin != epoch->origin ? compete(&locks, epoch, holder) : NULL;
        for (uint32_t i = 0; !epoch->idle && epoch->origin != epoch->target && i < epoch->call_count; i++)
            if (&locks.calls.items[epoch->first_call + i] != blocked)
                await_progress(analysis, epoch->target, &locks.calls.items[epoch->first_call + i]);
        previous = epoch;
        previous_exclusive = epoch->exclusive ? epoch : previous_exclusive;
        exchange_progress(&analysis->exchange);
    }
    exchange_finish(&analysis->exchange);
    array_free(&locks.epochs);
    array_free(&locks.calls);
    shared_table_free(&locks.contested);
}
