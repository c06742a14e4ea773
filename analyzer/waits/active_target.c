/* Waiting in epochs that the target takes part in.
 *
 * Partners first tell each other what they did in each epoch, in notes; then each process goes through
 * its epochs again. The k-th epoch of an origin that names a target meets the k-th of the target that names the origin.
 */
#include "analyzer/analysis.h"

enum topic { POSTED, COMPLETED, TRANSFERRED };

struct note_key {
    uint32_t reader, window, topic, writer, epoch; /* the writer is PEARL_NONE between fences */
};

struct note {
    struct note_key key;
    uint32_t writer;
    struct pearl_endpoint call;
    uint64_t last_transfer; /* when the writer's last transfer to the reader returned, or 0 */
};

/* A process's state on one window. */
struct window {
    uint32_t fences;
    struct map since_fence, since_start; /* from a target to when the last transfer to it returned */
    const struct pearl_rma *start;
    index_array transfers; /* since the start */
};

struct epochs {
    struct analysis *analysis;
    bool reading; /* in the second pass */
    uint32_t handler;
    struct intern keys;
    ARRAY(ARRAY(struct note)) notes; /* by key */
    struct intern counted;           /* keys whose `epoch` is 0 */
    index_array counts;
};

static void on_note(void *context, const void *payload)
{
    struct epochs *epochs = context;
    const struct note *note = payload;
    uint32_t number = intern(&epochs->keys, &note->key, sizeof note->key);
    array_extend(&epochs->notes, (size_t)number + 1);
    array_push(&epochs->notes.items[number], *note);
}

static void write_note(struct epochs *epochs, struct note note)
{
    if (note.key.reader != PEARL_NONE)
        EXCHANGE_MESSAGE(&epochs->analysis->exchange, pearl_owner(epochs->analysis->trace, note.key.reader),
                         epochs->handler, struct note) = note;
}

static const struct note *find_notes(const struct epochs *epochs, struct note_key key, size_t *count)
{
    uint32_t number = intern_find(&epochs->keys, &key, sizeof key);
    *count = number == INTERN_NONE ? 0 : epochs->notes.items[number].count;
    return *count ? epochs->notes.items[number].items : NULL;
}

static struct note_key next_key(struct epochs *epochs, uint32_t reader, uint32_t window, enum topic topic,
                                uint32_t writer)
{
    struct note_key key = {reader, window, topic, writer, 0};
    uint32_t number = intern(&epochs->counted, &key, sizeof key);
    array_extend(&epochs->counts, (size_t)number + 1);
    key.epoch = epochs->counts.items[number]++;
    return key;
}

struct partners {
    const uint32_t *items;
    size_t count;
};

static struct partners partners_of(const struct epochs *epochs, const struct pearl_rma *record)
{
    const struct pearl_defs *defs = epochs->analysis->trace->defs;
    const struct pearl_group *group = &defs->groups.items[record->partner];
    return (struct partners){pearl_members(defs, group), group->size};
}

static void count_partners(struct analysis *analysis, const struct pearl_endpoint *call, size_t partners, size_t used)
{
    ana_send_value(analysis, call, METRIC_mpi_rma_pairsync_count, partners);
    ana_send_value(analysis, call, METRIC_mpi_rma_pairsync_unneeded_count, excess_u64(partners, used));
}

static void tell_partners(struct epochs *epochs, const struct pearl_process *process, const struct pearl_rma *record,
                          enum topic topic, const struct map *transfers)
{
    struct pearl_endpoint call = pearl_endpoint_of(epochs->analysis->trace, process, record->ref);
    struct partners partners = partners_of(epochs, record);
    ARRAY_EACH (partner, &partners) {
        const uint64_t *last = transfers ? map_find(transfers, *partner) : NULL;
        write_note(epochs, (struct note){next_key(epochs, *partner, record->window, topic, process->rank),
                                         process->rank, call, last ? *last : 0});
    }
}

struct news {
    const struct note *latest; /* by the start of its call */
    uint64_t last_transfer;
    size_t transferring;
};

static struct news hear_partners(struct epochs *epochs, const struct pearl_process *process,
                                 const struct pearl_rma *record, enum topic topic)
{
    struct news news = {0};
    struct partners partners = partners_of(epochs, record);
    ARRAY_EACH (partner, &partners) {
        size_t count;
        const struct note *note =
            find_notes(epochs, next_key(epochs, process->rank, record->window, topic, *partner), &count);
        if (!note)
            continue;
        if (!news.latest || note->call.enter > news.latest->call.enter)
            news.latest = note;
        news.last_transfer = max_u64(news.last_transfer, note->last_transfer);
        news.transferring += note->last_transfer > 0;
    }
    return news;
}

/* MPI may hold up any call of an access epoch until the targets have posted. */
static bool blame_post(struct analysis *analysis, const struct pearl_process *process, const struct pearl_rma *record,
                       const struct pearl_endpoint *post)
{
    struct pearl_endpoint call = pearl_endpoint_of(analysis->trace, process, record->ref);
    bool transfer = record->kind == PEARL_RMA_TRANSFER;
    uint64_t begin = transfer ? call.time : call.enter;
    if (post->enter <= begin || post->enter >= (transfer ? call.leave : call.time))
        return false;
    ana_send_rma_wait(analysis, transfer ? METRIC_mpi_rma_comm_late_post : METRIC_mpi_rma_sync_late_post,
                      post->enter - begin, &call, post);
    return true;
}

static void complete(struct epochs *epochs, const struct pearl_process *process, const struct pearl_rma *record,
                     const struct window *window)
{
    struct analysis *analysis = epochs->analysis;
    if (!epochs->reading) {
        tell_partners(epochs, process, record, COMPLETED, &window->since_start);
        return;
    }
    struct pearl_endpoint call = pearl_endpoint_of(analysis->trace, process, record->ref);
    count_partners(analysis, &call, partners_of(epochs, record).count, window->since_start.count);
    const struct note *post = hear_partners(epochs, process, record, POSTED).latest;
    if (!post || blame_post(analysis, process, record, &post->call) ||
        (window->start && blame_post(analysis, process, window->start, &post->call)))
        return;
    ARRAY_EACH (transfer, &window->transfers)
        if (blame_post(analysis, process, &process->rma.items[*transfer], &post->call))
            return;
}

static void wait_for_origins(struct epochs *epochs, const struct pearl_process *process, const struct pearl_rma *record)
{
    struct analysis *analysis = epochs->analysis;
    struct pearl_endpoint call = pearl_endpoint_of(analysis->trace, process, record->ref);
    struct news news = hear_partners(epochs, process, record, COMPLETED);
    count_partners(analysis, &call, partners_of(epochs, record).count, news.transferring);
    if (!news.latest)
        return;
    ana_send_rma_wait(analysis, METRIC_mpi_rma_polling,
                      excess_u64(min_u64(news.latest->call.enter, call.enter), call.polling_since), &call,
                      &news.latest->call);
    if (pearl_kind_of(analysis->trace, &call) != REGION_MPI_WIN_WAIT)
        return;
    uint64_t until = min_u64(news.latest->call.enter, call.leave);
    ana_send_rma_wait(analysis, METRIC_mpi_rma_early_wait, excess_u64(until, call.enter), &call, &news.latest->call);
    ana_send_value(analysis, &call, METRIC_mpi_rma_late_complete,
                   excess_u64(until, max_u64(news.last_transfer, call.enter)));
}

static void fence(struct epochs *epochs, const struct pearl_process *process, const struct pearl_rma *record,
                  const struct window *window, const struct map *fence_waits)
{
    struct analysis *analysis = epochs->analysis;
    const struct pearl_defs *defs = analysis->trace->defs;
    struct note_key key = {process->rank, record->window, TRANSFERRED, PEARL_NONE, window->fences};
    for (size_t i = 0; !epochs->reading && i < window->since_fence.capacity; i++) {
        const struct map_entry *target = &window->since_fence.entries[i];
        key.reader = target->used ? (uint32_t)target->key : PEARL_NONE;
        write_note(epochs, (struct note){.key = key, .writer = process->rank, .last_transfer = target->value});
    }
    if (!epochs->reading)
        return;
    size_t count;
    const struct note *notes = find_notes(epochs, key, &count);
    size_t used = window->since_fence.count;
    uint64_t last_transfer = 0;
    for (size_t i = 0; i < count; i++) {
        used += !map_find(&window->since_fence, notes[i].writer);
        last_transfer = max_u64(last_transfer, notes[i].last_transfer);
    }
    struct pearl_endpoint call = pearl_endpoint_of(analysis->trace, process, record->ref);
    count_partners(analysis, &call,
                   defs->groups.items[defs->comms.items[defs->windows.items[record->window]].group].size, used);
    const uint64_t *waited = map_find(fence_waits, pearl_pair(call.location, call.event));
    if (waited && last_transfer <= call.time)
        ana_send_value(analysis, &call, METRIC_mpi_rma_early_fence,
                       min_u64(*waited, excess_u64(last_transfer, call.enter)));
}

static void step(struct epochs *epochs, const struct pearl_process *process, const struct pearl_rma *record,
                 struct window *window, const struct map *fence_waits)
{
    if (record->kind == PEARL_RMA_TRANSFER && record->partner != PEARL_NONE) {
        uint64_t leave = max_u64(1, pearl_endpoint_of(epochs->analysis->trace, process, record->ref).leave);
        *map_at(window->start ? &window->since_start : &window->since_fence, record->partner) = leave;
        if (window->start)
            array_push(&window->transfers, (uint32_t)(record - process->rma.items));
    } else if (record->kind == PEARL_RMA_FENCE) {
        fence(epochs, process, record, window, fence_waits);
        window->fences++;
        map_free(&window->since_fence);
    } else if (record->kind == PEARL_RMA_START) {
        window->start = record;
    } else if (record->kind == PEARL_RMA_COMPLETE) {
        complete(epochs, process, record, window);
        window->start = NULL;
        window->transfers.count = 0;
        map_free(&window->since_start);
    } else if (record->kind == PEARL_RMA_POST && !epochs->reading) {
        tell_partners(epochs, process, record, POSTED, NULL);
    } else if (record->kind == PEARL_RMA_WAIT && epochs->reading) {
        wait_for_origins(epochs, process, record);
    } else if (record->kind == PEARL_RMA_UNLOCK) {
        map_remove(&window->since_fence, record->partner, NULL);
    }
}

static void go_through(struct epochs *epochs, const struct pearl_process *process)
{
    struct map fence_waits = {0};
    for (uint32_t location = process->first_location;
         epochs->reading && location < process->first_location + process->location_count; location++)
        ARRAY_EACH (wait, &ana_location(epochs->analysis, location)->waits)
            if (wait->pattern == METRIC_mpi_rma_wait_at_fence)
                *map_at(&fence_waits, pearl_pair(location, wait->event)) = wait->ticks;
    ARRAY(struct window) windows = {0};
    struct map numbers = {0};
    ARRAY_EACH (record, &process->rma) {
        uint64_t *number = map_at(&numbers, record->window);
        if (!*number)
            *number = windows.count + 1;
        array_extend(&windows, *number);
        step(epochs, process, record, &windows.items[*number - 1], &fence_waits);
        exchange_progress(&epochs->analysis->exchange);
    }
    ARRAY_EACH (window, &windows) {
        map_free(&window->since_fence);
        map_free(&window->since_start);
        array_free(&window->transfers);
    }
    array_free(&windows);
    map_free(&numbers);
    map_free(&fence_waits);
    intern_free(&epochs->counted);
    epochs->counts.count = 0;
}

void ana_find_in_active_target(struct analysis *analysis)
{
    struct epochs epochs = {.analysis = analysis};
    epochs.handler = exchange_add_handler(&analysis->exchange, on_note, &epochs);
    for (int pass = 0; pass < 2; pass++) {
        epochs.reading = pass;
        ARRAY_EACH (process, &analysis->trace->processes)
            if (process->rma.count)
                go_through(&epochs, process);
        exchange_finish(&analysis->exchange);
    }
    ARRAY_EACH (notes, &epochs.notes)
        array_free(notes);
    array_free(&epochs.notes);
    array_free(&epochs.counts);
    intern_free(&epochs.keys);
}
