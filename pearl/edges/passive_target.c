/* The needs of one-sided communication under locks. Each lock epoch goes to the rank that holds its target, where the
 * epochs are put in the order in which they had the lock. */
#include "common/search.h"
#include "pearl/edges/builder.h"

struct epoch_call {
    struct pearl_endpoint endpoint;
    bool is_transfer;
};
typedef ARRAY(struct epoch_call) epoch_call_array;

/* In an active message its calls follow. The first locks and the last unlocks. */
struct lock_epoch {
    uint64_t unlocked;
    uint32_t target, window;
    uint32_t origin;
    uint32_t call_count;
    size_t first_call;
    bool exclusive;
    bool unused; /* a lock on all ranks that was not used on this one */
};

struct lock_target {
    uint32_t window, process;
};

struct passive_target_search {
    struct pearl_builder *builder;
    uint32_t handler;
    ARRAY(struct lock_epoch) epochs; /* whose targets this rank holds */
    epoch_call_array calls;
    struct shared_table contested; /* struct lock_target: all that any rank locks exclusively */
};

struct open_epoch {
    struct lock_epoch epoch; /* the target is PEARL_NONE for MPI_Win_lock_all */
    index_array records;
};

static bool is_folded(const struct pearl_location *location, uint32_t event)
{
    const index_array *folded = &location->folded;
    uint64_t index = FIRST_WHERE(i, 0, folded->count, folded->items[i] >= event);
    return index < folded->count && folded->items[index] == event;
}

static void on_epoch(void *context, const void *payload)
{
    struct passive_target_search *search = context;
    struct lock_epoch epoch = *(const struct lock_epoch *)payload;
    epoch.first_call = search->calls.count;
    array_append(&search->calls, (const struct lock_epoch *)payload + 1, epoch.call_count);
    array_push(&search->epochs, epoch);
}

static void send_epoch(struct passive_target_search *search, const struct pearl_process *process,
                       const struct open_epoch *open, uint32_t target, bool unused)
{
    const struct pearl_trace *trace = search->builder->trace;
    epoch_call_array calls = {0};
    uint32_t previous = PEARL_NONE;
    ARRAY_EACH (index, &open->records) {
        const struct pearl_rma *record = &process->rma.items[*index];
        if (record->kind == PEARL_RMA_TRANSFER && record->partner != target)
            continue;
        struct pearl_endpoint call = pearl_endpoint_of(trace, process, record->ref);
        if (is_folded(pearl_location(trace, call.location), call.enter_event)) /* each was too short to have waited */
            continue;
        calls.count -= calls.count && record->ref.call == previous;
        previous = record->ref.call;
        array_push(&calls, (struct epoch_call){call, record->kind == PEARL_RMA_TRANSFER});
    }
    if (!calls.count)
        return;
    struct lock_epoch *payload = exchange_reserve(search->builder->exchange, pearl_owner(trace, target),
                                                  search->handler, sizeof *payload + calls.count * sizeof *calls.items);
    *payload = open->epoch;
    payload->target = target;
    payload->unused = unused;
    payload->unlocked = array_last(&calls)->endpoint.time;
    payload->call_count = (uint32_t)calls.count;
    memcpy(payload + 1, calls.items, calls.count * sizeof *calls.items);
    array_free(&calls);
}

/* A lock on all ranks matters only to those that it was used on, or that someone locks exclusively. */
static void close_epoch(struct passive_target_search *search, const struct pearl_process *process,
                        const struct open_epoch *open)
{
    if (open->epoch.target != PEARL_NONE) {
        send_epoch(search, process, open, open->epoch.target, false);
        return;
    }
    struct map targets = {0};
    ARRAY_EACH (index, &open->records) {
        const struct pearl_rma *record = &process->rma.items[*index];
        if (record->kind == PEARL_RMA_TRANSFER && record->partner != PEARL_NONE &&
            !(*map_at(&targets, record->partner))++)
            send_epoch(search, process, open, record->partner, false);
    }
    for (size_t i = 0; i < search->contested.size / sizeof(struct lock_target); i++) {
        const struct lock_target *target = (const struct lock_target *)search->contested.bytes + i;
        if (target->window == open->epoch.window && !(*map_at(&targets, target->process))++)
            send_epoch(search, process, open, target->process, true);
    }
    map_free(&targets);
}

static bool continues_lock_epoch(enum pearl_rma_kind kind)
{
    return kind == PEARL_RMA_TRANSFER || kind == PEARL_RMA_FLUSH || kind == PEARL_RMA_UNLOCK;
}

static void send_epochs(struct passive_target_search *search, const struct pearl_process *process)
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
                close_epoch(search, process, each);
                array_free(&each->records);
                *each = open.items[--open.count];
            }
        }
        exchange_progress(search->builder->exchange);
    }
    ARRAY_EACH (each, &open)
        array_free(&each->records);
    array_free(&open);
}

/* The release happens somewhere within the unlocking call, so a blocked call may end a little before its record. */
static const struct epoch_call *find_lock_contention(struct passive_target_search *search,
                                                     const struct lock_epoch *epoch, const struct lock_epoch *holder)
{
    const struct pearl_endpoint *unlock = &search->calls.items[holder->first_call + holder->call_count - 1].endpoint;
    const struct epoch_call *calls = search->calls.items + epoch->first_call;
    const struct epoch_call *blocked = NULL;
    uint64_t longest = 0;
    for (const struct epoch_call *call = calls; call < calls + epoch->call_count; call++) {
        uint64_t ticks = excess_u64(min_u64(holder->unlocked, call->endpoint.leave), call->endpoint.enter);
        if (call->endpoint.leave >= unlock->enter && ticks > longest) {
            longest = ticks;
            blocked = call;
        }
    }
    /* If no call was held up, the last one would have been by a later holder. */
    const struct epoch_call *waiter = blocked ? blocked : &calls[epoch->call_count - 1];
    struct pearl_need need = pearl_need_between(PEARL_NEED_WINDOW_LOCK, &waiter->endpoint, unlock);
    need.ready = holder->unlocked;
    need.at = pearl_event_after_wait(&waiter->endpoint);
    need.in_transfer = waiter->is_transfer;
    need.is_covered = !blocked;
    if (blocked || unlock->enter <= need.begin)
        pearl_state_need(search->builder, &need);
    return blocked;
}

static void find_wait_for_progress(struct pearl_builder *builder, uint32_t target, const struct epoch_call *call)
{
    const struct pearl_trace *trace = builder->trace;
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
            if (!region_is_mpi(pearl_kind_at(trace, location, event)))
                continue;
            uint64_t time = pearl_time(&location->timeline, event);
            if (is_folded(location, event)) /* the target was never out of MPI for long */
                return;
            if (time < first.enter)
                first = (struct pearl_endpoint){
                    .enter = time, .leave = time, .location = number, .event = event, .enter_event = event};
            break;
        }
    }
    if (first.enter == UINT64_MAX || first.enter <= call->endpoint.enter)
        return;
    struct pearl_need need = pearl_need_between(PEARL_NEED_TARGET_PROGRESS, &call->endpoint, &first);
    need.at = pearl_event_after_wait(&call->endpoint);
    need.in_transfer = call->is_transfer;
    pearl_state_need(builder, &need);
}

static int compare_epochs(const void *left, const void *right)
{
    const struct lock_epoch *a = left;
    const struct lock_epoch *b = right;
    if (a->target != b->target || a->window != b->window)
        return pearl_pair(a->target, a->window) < pearl_pair(b->target, b->window) ? -1 : 1;
    if (a->unlocked != b->unlocked)
        return a->unlocked < b->unlocked ? -1 : 1;
    return (a->origin > b->origin) - (a->origin < b->origin);
}

/* Whether the holder began to unlock during a call in which the other must have been waiting for it. Libraries may
 * put off locking until a flush, so a blocked flush proves this only if the holder had flushed too. */
static bool unblocked(const struct passive_target_search *search, const struct lock_epoch *holder,
                      const struct lock_epoch *other)
{
    if (holder->origin == other->origin || !(holder->exclusive || other->exclusive))
        return false;
    const struct epoch_call *held = search->calls.items + holder->first_call;
    uint64_t unlocking = held[holder->call_count - 1].endpoint.enter;
    bool flushed = false;
    for (uint32_t i = 1; i + 1 < holder->call_count && !flushed; i++)
        flushed = !held[i].is_transfer;
    for (uint32_t i = 0; i + 1 < other->call_count && (flushed || !i); i++) {
        const struct pearl_endpoint *call = &search->calls.items[other->first_call + i].endpoint;
        if (call->enter < unlocking && unlocking <= call->leave)
            return true;
    }
    return false;
}

/* Epochs are sorted by the ends of their unlocking calls, but a holder can return after those that it unblocked. */
static void put_holders_first(struct passive_target_search *search)
{
    enum { MOST_OVERTAKERS = 64 };
    struct lock_epoch *epochs = search->epochs.items;
    for (size_t late = 1; late < search->epochs.count; late++) {
        struct lock_epoch holder = epochs[late];
        uint64_t unlocking = search->calls.items[holder.first_call + holder.call_count - 1].endpoint.enter;
        size_t position = late;
        for (size_t i = late; i-- > excess_u64(late, MOST_OVERTAKERS) && epochs[i].target == holder.target &&
                              epochs[i].window == holder.window && epochs[i].unlocked >= unlocking;)
            if (unblocked(search, &holder, &epochs[i]))
                position = i;
        memmove(epochs + position + 1, epochs + position, (late - position) * sizeof *epochs);
        epochs[position] = holder;
    }
}

static void add_target(struct map *known, byte_array *targets, struct lock_target target)
{
    if (target.process != PEARL_NONE && !(*map_at(known, pearl_pair(target.window, target.process)))++)
        array_append(targets, &target, sizeof target);
}

static void find_contested(struct passive_target_search *search)
{
    const struct pearl_trace *trace = search->builder->trace;
    struct map known = {0};
    byte_array targets = {0};
    ARRAY_EACH (process, &trace->processes)
        ARRAY_EACH (record, &process->rma)
            if (record->kind == PEARL_RMA_LOCK_EXCLUSIVE)
                add_target(&known, &targets, (struct lock_target){record->window, record->partner});
    map_free(&known);
    byte_array *all = communicator_gather(trace->world, &targets);
    for (int rank = 0; all && rank < trace->world->size; rank++)
        for (size_t i = 0; i < all[rank].count / sizeof(struct lock_target); i++)
            add_target(&known, &targets, ((const struct lock_target *)all[rank].items)[i]);
    search->contested = communicator_share(trace->world, &targets);
    communicator_free_arrays(trace->world, all);
    map_free(&known);
}

void pearl_state_passive_target(struct pearl_builder *builder)
{
    struct passive_target_search search = {.builder = builder};
    search.handler = exchange_add_handler(builder->exchange, on_epoch, &search);
    find_contested(&search);
    ARRAY_EACH (process, &builder->trace->processes)
        send_epochs(&search, process);
    exchange_finish(builder->exchange);
    array_sort(&search.epochs, compare_epochs);
    put_holders_first(&search);
    const struct lock_epoch *previous = NULL;
    const struct lock_epoch *previous_exclusive = NULL;
    ARRAY_EACH (epoch, &search.epochs) {
        if (previous && (previous->target != epoch->target || previous->window != epoch->window))
            previous = previous_exclusive = NULL;
        const struct lock_epoch *holder = epoch->exclusive ? previous : previous_exclusive;
        const struct epoch_call *blocked =
            holder && holder->origin != epoch->origin ? find_lock_contention(&search, epoch, holder) : NULL;
        for (uint32_t i = 0; !epoch->unused && epoch->origin != epoch->target && i < epoch->call_count; i++)
            if (&search.calls.items[epoch->first_call + i] != blocked)
                find_wait_for_progress(builder, epoch->target, &search.calls.items[epoch->first_call + i]);
        previous = epoch;
        previous_exclusive = epoch->exclusive ? epoch : previous_exclusive;
        exchange_progress(builder->exchange);
    }
    exchange_finish(builder->exchange);
    array_free(&search.epochs);
    array_free(&search.calls);
    shared_table_free(&search.contested);
}
