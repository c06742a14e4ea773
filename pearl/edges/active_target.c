/* The needs of one-sided communication with post, start, complete and wait. In a first pass each call notifies its
 * partners, and in a second it reads their notifications for the same epoch. A fence is a collective operation; here
 * it only learns of the transfers that it completes. */
#include "pearl/edges/builder.h"

enum notification_kind { POSTED, COMPLETED, TRANSFERRED };

struct notification_key {
    uint32_t receiver, window, kind, sender, epoch; /* the sender is PEARL_NONE between fences */
};

struct rma_notification {
    struct notification_key key;
    uint32_t sender;
    struct pearl_endpoint call;
    uint64_t last_transfer; /* when the sender's last transfer to the receiver returned, or 0 */
};

/* A process's state on one window. */
struct window_epochs {
    uint32_t fences;
    struct map since_fence, since_start; /* from a target to when the last transfer to it returned */
    const struct pearl_rma *start;
    index_array transfers; /* since the start */
};

struct active_target_search {
    struct pearl_builder *builder;
    bool second_pass;
    uint32_t handler;
    struct intern keys;
    ARRAY(ARRAY(struct rma_notification)) notifications; /* by key */
    struct intern counted;                               /* keys whose `epoch` is 0 */
    index_array counts;
    pearl_source_array sources; /* the calls of the partners that were summarised last */
};

static void on_notification(void *context, const void *payload)
{
    struct active_target_search *search = context;
    const struct rma_notification *notification = payload;
    uint32_t number = intern(&search->keys, &notification->key, sizeof notification->key);
    array_extend(&search->notifications, (size_t)number + 1);
    array_push(&search->notifications.items[number], *notification);
}

static void notify(struct active_target_search *search, struct rma_notification notification)
{
    if (notification.key.receiver != PEARL_NONE)
        EXCHANGE_MESSAGE(search->builder->exchange, pearl_owner(search->builder->trace, notification.key.receiver),
                         search->handler, struct rma_notification) = notification;
}

static const struct rma_notification *find_notifications(const struct active_target_search *search,
                                                         struct notification_key key, size_t *count)
{
    uint32_t number = intern_find(&search->keys, &key, sizeof key);
    *count = number == INTERN_NONE ? 0 : search->notifications.items[number].count;
    return *count ? search->notifications.items[number].items : NULL;
}

static struct notification_key next_key(struct active_target_search *search, uint32_t receiver, uint32_t window,
                                        enum notification_kind kind, uint32_t sender)
{
    struct notification_key key = {receiver, window, kind, sender, 0};
    uint32_t number = intern(&search->counted, &key, sizeof key);
    array_extend(&search->counts, (size_t)number + 1);
    key.epoch = search->counts.items[number]++;
    return key;
}

struct epoch_partners {
    const uint32_t *items;
    size_t count;
};

static struct epoch_partners partners_of(const struct active_target_search *search, const struct pearl_rma *record)
{
    const struct pearl_defs *defs = search->builder->trace->defs;
    const struct pearl_group *group = &defs->groups.items[record->partner];
    return (struct epoch_partners){pearl_members(defs, group), group->size};
}

static void show(const struct active_target_search *search, const struct pearl_epoch_end *end)
{
    const struct pearl_observer *observer = search->builder->observer;
    if (observer->on_epoch_end)
        observer->on_epoch_end(observer->context, end);
}

static void notify_partners(struct active_target_search *search, const struct pearl_process *process,
                            const struct pearl_rma *record, enum notification_kind kind, const struct map *transfers)
{
    struct pearl_endpoint call = pearl_endpoint_of(search->builder->trace, process, record->ref);
    struct epoch_partners partners = partners_of(search, record);
    ARRAY_EACH (partner, &partners) {
        const uint64_t *last = transfers ? map_find(transfers, *partner) : NULL;
        notify(search, (struct rma_notification){next_key(search, *partner, record->window, kind, process->rank),
                                                 process->rank, call, last ? *last : 0});
    }
}

struct partner_summary {
    const struct rma_notification *latest; /* by the start of its call */
    uint64_t last_transfer;
    size_t transferring;
};

static struct partner_summary summarise_partners(struct active_target_search *search,
                                                 const struct pearl_process *process, const struct pearl_rma *record,
                                                 enum notification_kind kind)
{
    struct partner_summary summary = {0};
    search->sources.count = 0;
    struct epoch_partners partners = partners_of(search, record);
    ARRAY_EACH (partner, &partners) {
        size_t count;
        const struct rma_notification *notification =
            find_notifications(search, next_key(search, process->rank, record->window, kind, *partner), &count);
        if (!notification)
            continue;
        const struct pearl_endpoint *call = &notification->call;
        array_push(&search->sources, (struct pearl_source){{call->location, call->enter_event}, call->enter});
        if (!summary.latest || notification->call.enter > summary.latest->call.enter)
            summary.latest = notification;
        summary.last_transfer = max_u64(summary.last_transfer, notification->last_transfer);
        summary.transferring += notification->last_transfer > 0;
    }
    return summary;
}

/* MPI may hold up any call of an access epoch until the targets have posted. */
static bool waits_for_post(struct active_target_search *search, const struct pearl_process *process,
                           const struct pearl_rma *record, const struct pearl_endpoint *post)
{
    struct pearl_endpoint call = pearl_endpoint_of(search->builder->trace, process, record->ref);
    struct pearl_need need = pearl_need_between(PEARL_NEED_POST, &call, post);
    need.in_transfer = record->kind == PEARL_RMA_TRANSFER;
    need.begin = need.in_transfer ? call.time : call.enter;
    need.until = need.in_transfer ? call.leave : call.time;
    need.at = need.in_transfer ? pearl_event_after_wait(&call) : call.event;
    if (need.ready <= need.begin || need.ready >= need.until)
        return false;
    pearl_state_needs(search->builder, need, search->sources.items, search->sources.count);
    return true;
}

static void complete(struct active_target_search *search, const struct pearl_process *process,
                     const struct pearl_rma *record, const struct window_epochs *window)
{
    if (!search->second_pass) {
        notify_partners(search, process, record, COMPLETED, &window->since_start);
        return;
    }
    struct pearl_endpoint call = pearl_endpoint_of(search->builder->trace, process, record->ref);
    show(search, &(struct pearl_epoch_end){record->kind, call, partners_of(search, record).count,
                                           .used = window->since_start.count});
    const struct rma_notification *post = summarise_partners(search, process, record, POSTED).latest;
    if (!post || waits_for_post(search, process, record, &post->call) ||
        (window->start && waits_for_post(search, process, window->start, &post->call)))
        return;
    ARRAY_EACH (transfer, &window->transfers)
        if (waits_for_post(search, process, &process->rma.items[*transfer], &post->call))
            return;
    /* No call was held up. Had the targets been later, the last one would have been. */
    struct pearl_need need = pearl_need_between(PEARL_NEED_POST, &call, &post->call);
    need.is_covered = true;
    pearl_state_needs(search->builder, need, search->sources.items, search->sources.count);
}

static void wait_for_origins(struct active_target_search *search, const struct pearl_process *process,
                             const struct pearl_rma *record)
{
    struct pearl_builder *builder = search->builder;
    struct pearl_endpoint call = pearl_endpoint_of(builder->trace, process, record->ref);
    struct partner_summary summary = summarise_partners(search, process, record, COMPLETED);
    show(search, &(struct pearl_epoch_end){record->kind, call, partners_of(search, record).count, summary.transferring,
                                           summary.last_transfer, summary.latest ? summary.latest->call.enter : 0});
    if (!summary.latest)
        return;
    pearl_check_order(&builder->graph->violations, summary.latest->call.enter, call.time);
    pearl_state_needs(builder, pearl_need_between(PEARL_NEED_COMPLETE, &call, &summary.latest->call),
                      search->sources.items, search->sources.count);
}

static void fence(struct active_target_search *search, const struct pearl_process *process,
                  const struct pearl_rma *record, const struct window_epochs *window)
{
    const struct pearl_defs *defs = search->builder->trace->defs;
    struct notification_key key = {process->rank, record->window, TRANSFERRED, PEARL_NONE, window->fences};
    for (size_t i = 0; !search->second_pass && i < window->since_fence.capacity; i++) {
        const struct map_entry *target = &window->since_fence.entries[i];
        key.receiver = target->used ? (uint32_t)target->key : PEARL_NONE;
        notify(search, (struct rma_notification){.key = key, .sender = process->rank, .last_transfer = target->value});
    }
    if (!search->second_pass)
        return;
    size_t count;
    const struct rma_notification *notifications = find_notifications(search, key, &count);
    size_t used = window->since_fence.count;
    uint64_t last_transfer = 0;
    for (size_t i = 0; i < count; i++) {
        used += !map_find(&window->since_fence, notifications[i].sender);
        last_transfer = max_u64(last_transfer, notifications[i].last_transfer);
    }
    uint32_t comm = defs->windows.items[record->window];
    show(search, &(struct pearl_epoch_end){
                     record->kind, pearl_endpoint_of(search->builder->trace, process, record->ref),
                     defs->groups.items[defs->comms.items[comm].group].size, used, .last_transfer = last_transfer});
}

static void follow_record(struct active_target_search *search, const struct pearl_process *process,
                          const struct pearl_rma *record, struct window_epochs *window)
{
    if (record->kind == PEARL_RMA_TRANSFER && record->partner != PEARL_NONE) {
        uint64_t leave = max_u64(1, pearl_endpoint_of(search->builder->trace, process, record->ref).leave);
        *map_at(window->start ? &window->since_start : &window->since_fence, record->partner) = leave;
        if (window->start)
            array_push(&window->transfers, (uint32_t)(record - process->rma.items));
    } else if (record->kind == PEARL_RMA_FENCE) {
        fence(search, process, record, window);
        window->fences++;
        map_free(&window->since_fence);
    } else if (record->kind == PEARL_RMA_START) {
        window->start = record;
    } else if (record->kind == PEARL_RMA_COMPLETE) {
        complete(search, process, record, window);
        window->start = NULL;
        window->transfers.count = 0;
        map_free(&window->since_start);
    } else if (record->kind == PEARL_RMA_POST && !search->second_pass) {
        notify_partners(search, process, record, POSTED, NULL);
    } else if (record->kind == PEARL_RMA_WAIT && search->second_pass) {
        wait_for_origins(search, process, record);
    } else if (record->kind == PEARL_RMA_UNLOCK) {
        map_remove(&window->since_fence, record->partner, NULL);
    }
}

static void follow_process(struct active_target_search *search, const struct pearl_process *process)
{
    ARRAY(struct window_epochs) windows = {0};
    struct map numbers = {0};
    ARRAY_EACH (record, &process->rma) {
        uint64_t *number = map_at(&numbers, record->window);
        if (!*number)
            *number = windows.count + 1;
        array_extend(&windows, *number);
        follow_record(search, process, record, &windows.items[*number - 1]);
        exchange_progress(search->builder->exchange);
    }
    ARRAY_EACH (window, &windows) {
        map_free(&window->since_fence);
        map_free(&window->since_start);
        array_free(&window->transfers);
    }
    array_free(&windows);
    map_free(&numbers);
    intern_free(&search->counted);
    search->counts.count = 0;
}

void pearl_state_active_target(struct pearl_builder *builder)
{
    struct active_target_search search = {.builder = builder};
    search.handler = exchange_add_handler(builder->exchange, on_notification, &search);
    for (int pass = 0; pass < 2; pass++) {
        search.second_pass = pass;
        ARRAY_EACH (process, &builder->trace->processes)
            if (process->rma.count)
                follow_process(&search, process);
        exchange_finish(builder->exchange);
    }
    ARRAY_EACH (notifications, &search.notifications)
        array_free(notifications);
    array_free(&search.notifications);
    array_free(&search.counts);
    array_free(&search.sources);
    intern_free(&search.keys);
}
