#include "convert/mpi/last_state.h"

#include "convert/cut_off.h"
#include "journal/stretches/series.h"

/* Of a deeper call path, the outermost frame and the innermost ones are kept. */
enum { MOST_FRAMES = 64 };
enum { MOST_POLL_AWAITS = 64 };

/* `text` is the file and the call path, as in MPI_ITEM_STATE. */
struct state_snapshot {
    struct rank_state state;
    byte_array text;
    uint64_t since;
};

typedef ARRAY(struct awaited_operation) await_array;

struct state_tracker {
    ARRAY(struct channel_counts) channels;
    struct map channel_indices;
    ARRAY(struct collective_history) histories; /* by scope number */
    struct map positions;                       /* request to the position of its collective */

    /* Of the location at hand */
    await_array awaits; /* since its latest enter or leave */
    uint64_t last_event;
    const struct convert_site *last_site; /* of the MPI call that it left then */
    struct state_snapshot poll;           /* if nothing has completed since */
    await_array poll_awaits;
    uint64_t last_poll; /* 0 if it is not polling */

    /* Of the thread that represents the process: the first inside MPI, or else the first */
    struct state_snapshot chosen;
    await_array final_awaits;
};

struct state_tracker *last_state_create(void)
{
    return xcalloc(1, sizeof(struct state_tracker));
}

static struct channel_counts *channel(struct state_tracker *own, uint64_t identity, int32_t peer, int32_t tag)
{
    uint64_t *number = map_at(&own->channel_indices, hash_add(identity, (uint64_t)peer << 32 | (uint32_t)tag));
    if (!*number) {
        array_push(&own->channels, (struct channel_counts){identity, peer, tag, 0, 0});
        *number = own->channels.count;
    }
    return &own->channels.items[*number - 1];
}

static void count_messages(struct state_tracker *own, const struct mpi_scope *comm, const uint64_t *field, bool is_sent,
                           uint64_t count)
{
    const int32_t tags[] = {(int32_t)field[2], ANY_PEER_OR_TAG};
    for (size_t i = 0; i < LENGTH(tags); i++) {
        struct channel_counts *counts = channel(own, comm->identity, (int32_t)field[1], tags[i]);
        *(is_sent ? &counts->sent : &counts->received) += count;
    }
}

static struct collective_history *history_of(struct state_tracker *own, const struct mpi_scope *scope, uint64_t number)
{
    array_extend(&own->histories, number + 1);
    own->histories.items[number].comm_identity = scope->comm_identity;
    own->histories.items[number].kind = scope->kind;
    return &own->histories.items[number];
}

void last_state_count_earlier(const struct convert_process *process)
{
    const struct mpi_process *mpi = process->state[CONVERT_MPI];
    for (size_t i = 0; i < process->earlier_series_count; i++) {
        const struct series_count *series = &process->earlier_series[i];
        struct series_name name = series_name(series->key);
        const struct mpi_scope *scope = mpi_any_scope(mpi, name.scope);
        if (scope && name.kind == SERIES_COLLECTIVES)
            history_of(mpi->tracker, scope, name.scope)->count = series->count;
        else if (scope && name.kind != SERIES_MEETINGS && scope->kind == MPI_SCOPE_COMM && name.peer < scope->peers)
            count_messages(mpi->tracker, scope, (uint64_t[]){name.scope, name.peer, series->latest_tag},
                           name.kind == SERIES_SENDS, series->count);
    }
}

static const struct convert_region *innermost_region(const struct convert_location *location)
{
    size_t depth = convert_depth(location);
    return depth ? convert_open_at(location, depth - 1).region : NULL;
}

static const char *innermost_call(const struct convert_location *location)
{
    const struct convert_region *region = innermost_region(location);
    return mpi_is_call(location, region) ? region->name : "";
}

static void await(struct convert_location *location, struct awaited_operation awaited)
{
    struct state_tracker *own = mpi_process(location)->tracker;
    if (!own->last_poll || location->paused || *innermost_call(location)) {
        array_push(&own->awaits, awaited);
        return;
    }
    /* Each run of polls in one loop records the same operations again. */
    ARRAY_EACH (known, &own->poll_awaits)
        if (known->what == awaited.what && known->peer == awaited.peer && known->tag == awaited.tag &&
            known->identity == awaited.identity && known->position == awaited.position)
            return;
    if (own->poll_awaits.count < MOST_POLL_AWAITS)
        array_push(&own->poll_awaits, awaited);
}

/* Returns its position among the scope's collectives. */
static uint64_t count_collective(struct convert_location *location, const struct mpi_scope *scope, uint64_t number,
                                 uint64_t root)
{
    struct state_tracker *own = mpi_process(location)->tracker;
    struct collective_history *history = history_of(own, scope, number);
    history->has_several_threads |= history->count && history->thread != location->thread;
    history->thread = location->thread;
    struct past_collective *call = &history->latest[history->count % HISTORY_LENGTH];
    const char *name = location->paused ? "" : innermost_call(location);
    bool is_persistent =
        *name && innermost_region(location)->kind == REGION_MPI_START; /* these may start in any order */
    *call = (struct past_collective){.root = (uint32_t)root};
    memcpy(call->name, name, is_persistent ? 0 : strnlen(name, sizeof call->name - 1));
    return history->count++;
}

static void follow_await(struct convert_location *location, const uint64_t *field)
{
    const struct mpi_process *process = mpi_process(location);
    const struct mpi_scope *scope = mpi_any_scope(process, field[1]);
    if (!scope)
        return;
    struct awaited_operation awaited = {(enum mpi_await)field[0], (int32_t)(field[2] - 1), (int32_t)(field[3] - 1),
                                        scope->identity, 0};
    if (field[0] == MPI_AWAIT_COLLECTIVE) {
        const uint64_t *position = map_find(&process->tracker->positions, field[4]);
        awaited.position = position ? *position : 0;
        if (position)
            await(location, awaited);
    } else if (field[0] == MPI_AWAIT_GROUP && mpi_group(process, field[2])) {
        ARRAY_EACH (rank, &mpi_group(process, field[2])->ranks) {
            awaited.peer = *rank;
            await(location, awaited);
        }
    } else if (field[0] == MPI_AWAIT_CHANGE || field[0] == MPI_AWAIT_LOCK ||
               ((field[0] == MPI_AWAIT_MESSAGE || field[0] == MPI_AWAIT_RECEIVER) && field[2] <= scope->peers &&
                scope->kind == MPI_SCOPE_COMM)) {
        await(location, awaited);
    }
}

void last_state_follow_record(struct convert_location *location, const struct journal_record *record)
{
    struct state_tracker *own = mpi_process(location)->tracker;
    const uint64_t *field = record->fields;
    unsigned type = record->type;
    if (type == MPI_RECORD_AWAIT) {
        follow_await(location, field);
        return;
    }
    if (type != MPI_RECORD_POLLS && type != MPI_RECORD_ROUNDS)
        own->last_poll = own->poll_awaits.count = 0;
    /* While paused there is no enter or leave to end a call; any other record does. */
    if (location->paused || type == MPI_RECORD_COLLECTIVE_END || type == MPI_RECORD_RMA_COLLECTIVE_END)
        own->awaits.count = 0;
    const struct mpi_scope *scope = record->count ? mpi_any_scope(mpi_process(location), field[0]) : NULL;
    if (!scope)
        return;
    bool has_root = type == MPI_RECORD_COLLECTIVE || type == MPI_RECORD_COLLECTIVE_STARTED ||
                    (type == MPI_RECORD_RMA_COLLECTIVE && record->count > 2);
    bool is_send = type == MPI_RECORD_SEND || type == MPI_RECORD_ISEND;
    bool is_receive = type == MPI_RECORD_RECV || type == MPI_RECORD_IRECV;
    if ((is_send || is_receive) && scope->kind == MPI_SCOPE_COMM && field[1] < scope->peers) {
        count_messages(own, scope, field, is_send, 1);
        if (type == MPI_RECORD_SEND)
            await(location, (struct awaited_operation){MPI_AWAIT_RECEIVER, (int32_t)field[1], (int32_t)field[2],
                                                       scope->identity, 0});
    } else if (has_root || type == MPI_RECORD_JOIN || type == MPI_RECORD_RMA_COLLECTIVE) {
        uint64_t position = count_collective(location, scope, field[0], has_root ? field[2] : MPI_ROOT_IS_NONE);
        if (type == MPI_RECORD_COLLECTIVE_STARTED)
            *map_at(&own->positions, field[3]) = position;
        else
            await(location, (struct awaited_operation){
                                .what = MPI_AWAIT_COLLECTIVE, .identity = scope->identity, .position = position});
    }
}

static void add_text(byte_array *text, const char *more)
{
    array_append(text, more ? more : "", strlen(more ? more : "") + 1);
}

static void describe(const struct convert_location *location, struct state_snapshot *snapshot, bool is_final)
{
    size_t depth = convert_depth(location);
    struct convert_open top = depth ? convert_open_at(location, depth - 1) : (struct convert_open){0};
    snapshot->state = (struct rank_state){.activity = *innermost_call(location) ? RANK_IN_MPI : RANK_COMPUTING};
    snapshot->since =
        depth ? top.enter_time : convert_time(location->process, location->process->head->first_clock.ticks);
    const struct state_tracker *own = mpi_process(location)->tracker;
    if (snapshot->state.activity == RANK_COMPUTING && own->last_event > snapshot->since) {
        snapshot->since = own->last_event;
        top.site = own->last_site;
    }
    const char *unseen = NULL; /* the function of a crash that has left no stack to follow */
    const struct journal_failure *failure = &location->process->head->failure;
    snapshot->state.has_crashed = is_final && location->process->has_crashed && failure->thread == location->thread;
    if (snapshot->state.has_crashed && snapshot->state.activity == RANK_COMPUTING && location->process->failure_line) {
        top.site = location->process->failure_line;
        while (depth && convert_open_at(location, depth - 1).region->origin == ORIGIN_SYSTEM_LIBRARY)
            depth--;
        unseen = location->process->failure_function;
        if (unseen && depth && !strcmp(unseen, convert_open_at(location, depth - 1).region->name))
            unseen = NULL;
    }
    snapshot->text.count = 0;
    if (top.site)
        snapshot->state.line = top.site->line;
    else if (top.region)
        snapshot->state.line = top.region->line;
    add_text(&snapshot->text, top.site ? top.site->file : top.region ? top.region->file : "");
    for (size_t i = 0; i < depth; i++) {
        bool is_cut = i == 1 && depth > MOST_FRAMES;
        add_text(&snapshot->text, is_cut ? "..." : convert_open_at(location, i).region->name);
        snapshot->state.depth++;
        if (is_cut)
            i = depth - MOST_FRAMES + 1;
    }
    if (unseen) {
        add_text(&snapshot->text, unseen);
        snapshot->state.depth++;
    }
}

void last_state_follow_polls(struct convert_location *location, const struct mpi_polls *polls, bool sleeps)
{
    struct state_tracker *own = mpi_process(location)->tracker;
    uint64_t since = own->poll.since, last = convert_time(location->process, polls->last_ticks);
    describe(location, &own->poll, false);
    own->poll.since = convert_time(location->process, polls->first_ticks);
    own->poll.state.may_act = !polls->ticks_idle || sleeps;               /* such a loop may well have a timeout */
    uint64_t pause = sleeps ? POLLED_AT_MOST_NS_AGO : POLLED_AT_LEAST_NS; /* a break in its run spans a sleep */
    if (own->last_poll && own->poll.since <= own->last_poll + pause)      /* the same loop */
        own->poll.since = since;
    else
        own->poll_awaits.count = 0;
    own->last_poll = last > own->last_poll ? last : own->last_poll;
}

void last_state_before_event(struct convert_location *location, uint64_t time)
{
    struct state_tracker *own = mpi_process(location)->tracker;
    size_t depth = convert_depth(location);
    struct convert_open top = depth ? convert_open_at(location, depth - 1) : (struct convert_open){0};
    if (top.region && top.region->paradigm != OTF2_PARADIGM_SAMPLING) {
        own->last_event = time;
        own->last_site = mpi_is_call(location, top.region) ? top.site : NULL;
    }
    own->awaits.count = 0;
}

bool last_state_is_polling(const struct convert_location *location)
{
    const struct state_tracker *own = mpi_process(location)->tracker;
    return !*innermost_call(location) && own->last_poll >= own->poll.since + POLLED_AT_LEAST_NS &&
           location->time <= own->last_poll + POLLED_AT_MOST_NS_AGO;
}

void last_state_capture(struct convert_location *location)
{
    struct state_tracker *own = mpi_process(location)->tracker;
    bool is_polling = last_state_is_polling(location);
    bool is_in_mpi = is_polling || *innermost_call(location);
    if (location->thread == 0 || (is_in_mpi && own->chosen.state.activity != RANK_IN_MPI)) {
        if (is_polling) {
            array_free(&own->chosen.text);
            own->chosen = own->poll;
            own->poll = (struct state_snapshot){0};
        } else {
            describe(location, &own->chosen, true);
        }
        own->chosen.state.nanoseconds = location->time > own->chosen.since ? location->time - own->chosen.since : 0;
        const await_array *awaits = is_polling ? &own->poll_awaits : &own->awaits;
        own->final_awaits.count = 0;
        array_append(&own->final_awaits, awaits->items, is_in_mpi ? awaits->count : 0);
    }
    own->awaits.count = own->poll_awaits.count = 0;
    own->last_event = own->last_poll = 0;
}

void last_state_finish(struct convert_process *process)
{
    const struct mpi_process *mpi = process->state[CONVERT_MPI];
    struct state_tracker *own = mpi->tracker;
    struct rank_state state = own->chosen.state;
    if (state.activity != RANK_UNKNOWN) {
        state.may_act |= mpi->is_threaded && process->threads > 1;
        state.has_finalized = process->head->has_finalized;
        state.activity = process->head->head.stopped ? RANK_STOPPED
                         : process->head->has_exited ? RANK_EXITED
                                                     : state.activity;
        if (process->has_crashed && state.activity == RANK_IN_MPI) /* it waits for nobody */
            state.activity = RANK_COMPUTING;
        state.await_count = state.activity == RANK_IN_MPI ? (uint32_t)own->final_awaits.count : 0;
        byte_array item = {0};
        array_append(&item, &state, sizeof state);
        array_append(&item, own->final_awaits.items, state.await_count * sizeof *own->final_awaits.items);
        array_append(&item, own->chosen.text.items, own->chosen.text.count);
        mpi_add_item(process, MPI_ITEM_STATE, 0, item.items, item.count);
        array_free(&item);
    }
    mpi_add_item(process, MPI_ITEM_CHANNELS, 0, own->channels.items, own->channels.count * sizeof *own->channels.items);
    for (size_t number = 0; number < own->histories.count; number++)
        if (own->histories.items[number].count && number != MPI_SCOPE_SELF)
            mpi_add_item(process, MPI_ITEM_HISTORY, mpi->scopes.items[number].identity, &own->histories.items[number],
                         sizeof(struct collective_history));

    array_free(&own->channels);
    map_free(&own->channel_indices);
    array_free(&own->histories);
    map_free(&own->positions);
    array_free(&own->awaits);
    array_free(&own->poll_awaits);
    array_free(&own->final_awaits);
    array_free(&own->poll.text);
    array_free(&own->chosen.text);
    free(own);
}
