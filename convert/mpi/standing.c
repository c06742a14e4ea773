/* One process's part of the explanation. */
#include "convert/mpi/standing.h"

/* Of a deeper call path, the outermost frame and the innermost ones are kept. */
enum { MOST_FRAMES = 64 };
enum { MOST_POLL_AWAITS = 64 };

/* A rank stands in its polling loop if nothing has come of it, and it had lasted, and went on until shortly before the
 * end: a launcher outlives its ranks. */
#define POLLED_AT_LEAST_NS UINT64_C(10000000)
#define POLLED_AT_MOST_NS_AGO UINT64_C(3000000000)

struct place {
    struct stand stand;
    byte_array text;
    uint64_t since;
};

typedef ARRAY(struct stand_await) await_array;

struct standing {
    ARRAY(struct stand_channel) channels;
    struct map channel_places;
    ARRAY(struct stand_sequence) sequences; /* by scope number */
    struct map positions;                   /* request to the position of its collective */

    /* Of the location at hand */
    await_array awaits; /* since its latest enter or leave */
    uint64_t last_event;
    const struct convert_site *last_site; /* of the MPI call that it left then */
    struct place poll;                    /* if nothing has completed since */
    await_array poll_awaits;
    uint64_t last_poll; /* 0 if it is not polling */

    /* Of the thread that stands for the process: the first inside MPI, or else the first */
    struct place place;
    await_array final_awaits;
};

struct standing *standing_create(void)
{
    return xcalloc(1, sizeof(struct standing));
}

static struct stand_channel *channel(struct standing *own, uint64_t identity, int32_t peer, int32_t tag)
{
    uint64_t *place = map_at(&own->channel_places, hash_add(identity, (uint64_t)peer << 32 | (uint32_t)tag));
    if (!*place) {
        array_push(&own->channels, (struct stand_channel){identity, peer, tag, 0, 0});
        *place = own->channels.count;
    }
    return &own->channels.items[*place - 1];
}

static void count_message(struct standing *own, const struct mpi_scope *comm, const uint64_t *field, bool is_sent)
{
    const int32_t tags[] = {(int32_t)field[2], STAND_ANY};
    for (size_t i = 0; i < LENGTH(tags); i++) {
        struct stand_channel *counts = channel(own, comm->identity, (int32_t)field[1], tags[i]);
        ++*(is_sent ? &counts->sent : &counts->received);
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
    return region && region->paradigm == OTF2_PARADIGM_MPI ? region->name : "";
}

static void await(struct convert_location *location, struct stand_await awaited)
{
    struct standing *own = mpi_process(location)->standing;
    if (!own->last_poll || location->paused || *innermost_call(location)) {
        array_push(&own->awaits, awaited);
        return;
    }
    /* Each run of one loop says it again. */
    ARRAY_EACH (known, &own->poll_awaits)
        if (known->what == awaited.what && known->peer == awaited.peer && known->tag == awaited.tag &&
            known->identity == awaited.identity && known->position == awaited.position)
            return;
    if (own->poll_awaits.count < MOST_POLL_AWAITS)
        array_push(&own->poll_awaits, awaited);
}

/* Returns its position. */
static uint64_t count_collective(struct convert_location *location, const struct mpi_scope *scope, uint64_t number,
                                 uint64_t root)
{
    struct standing *own = mpi_process(location)->standing;
    array_extend(&own->sequences, number + 1);
    struct stand_sequence *sequence = &own->sequences.items[number];
    sequence->has_several_threads |= sequence->count && sequence->thread != location->thread;
    sequence->thread = location->thread;
    sequence->comm_identity = scope->comm_identity;
    sequence->kind = scope->kind;
    struct stand_call *call = &sequence->latest[sequence->count % STAND_HISTORY];
    const char *name = location->paused ? "" : innermost_call(location);
    bool is_persistent =
        *name && innermost_region(location)->kind == REGION_MPI_START; /* these may start in any order */
    *call = (struct stand_call){.root = (uint32_t)root};
    memcpy(call->name, name, is_persistent ? 0 : strnlen(name, sizeof call->name - 1));
    return sequence->count++;
}

static void follow_await(struct convert_location *location, const uint64_t *field)
{
    const struct mpi_process *process = mpi_process(location);
    const struct mpi_scope *scope = mpi_any_scope(process, field[1]);
    if (!scope)
        return;
    struct stand_await awaited = {(enum mpi_await)field[0], (int32_t)(field[2] - 1), (int32_t)(field[3] - 1),
                                  scope->identity, 0};
    if (field[0] == MPI_AWAIT_COLLECTIVE) {
        const uint64_t *position = map_find(&process->standing->positions, field[4]);
        awaited.position = position ? *position : 0;
        if (position)
            await(location, awaited);
    } else if (field[0] == MPI_AWAIT_GROUP && mpi_group(process, field[2])) {
        ARRAY_EACH (rank, &mpi_group(process, field[2])->ranks) {
            awaited.peer = *rank;
            await(location, awaited);
        }
    } else if (field[0] < MPI_AWAIT_COLLECTIVE && field[2] <= scope->peers && scope->kind == MPI_SCOPE_COMM) {
        await(location, awaited);
    }
}

void standing_follow(struct convert_location *location, const struct journal_record *record)
{
    struct standing *own = mpi_process(location)->standing;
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
    bool has_root = type == MPI_RECORD_COLLECTIVE || type == MPI_RECORD_COLLECTIVE_STARTED;
    if (type <= MPI_RECORD_IRECV && scope->kind == MPI_SCOPE_COMM && field[1] < scope->peers) {
        count_message(own, scope, field, type <= MPI_RECORD_ISEND);
        if (type == MPI_RECORD_SEND)
            await(location,
                  (struct stand_await){MPI_AWAIT_RECEIVER, (int32_t)field[1], (int32_t)field[2], scope->identity, 0});
    } else if (has_root || type == MPI_RECORD_JOIN || type == MPI_RECORD_RMA_COLLECTIVE) {
        uint64_t position = count_collective(location, scope, field[0], has_root ? field[2] : MPI_ROOT_IS_NONE);
        if (type == MPI_RECORD_COLLECTIVE_STARTED)
            *map_at(&own->positions, field[3]) = position;
        else
            await(location, (struct stand_await){
                                .what = MPI_AWAIT_COLLECTIVE, .identity = scope->identity, .position = position});
    }
}

static void add_text(byte_array *text, const char *more)
{
    array_append(text, more ? more : "", strlen(more ? more : "") + 1);
}

static void describe(const struct convert_location *location, struct place *place)
{
    size_t depth = convert_depth(location);
    struct convert_open top = depth ? convert_open_at(location, depth - 1) : (struct convert_open){0};
    place->stand = (struct stand){.state = *innermost_call(location) ? STAND_IN_MPI : STAND_COMPUTING};
    place->since = depth ? top.enter_time : convert_time(location->process, location->process->head->first_clock.ticks);
    const struct standing *own = mpi_process(location)->standing;
    if (place->stand.state == STAND_COMPUTING && own->last_event > place->since) {
        place->since = own->last_event;
        top.site = own->last_site;
    }
    place->text.count = 0;
    if (top.site)
        place->stand.line = top.site->line;
    else if (top.region)
        place->stand.line = top.region->line;
    add_text(&place->text, top.site ? top.site->file : top.region ? top.region->file : "");
    for (size_t i = 0; i < depth; i++) {
        bool is_cut = i == 1 && depth > MOST_FRAMES;
        add_text(&place->text, is_cut ? "..." : convert_open_at(location, i).region->name);
        place->stand.depth++;
        if (is_cut)
            i = depth - MOST_FRAMES + 1;
    }
}

void standing_polls(struct convert_location *location, const struct mpi_polls *polls)
{
    struct standing *own = mpi_process(location)->standing;
    uint64_t since = own->poll.since, last = convert_time(location->process, polls->last_ticks);
    describe(location, &own->poll);
    own->poll.since = convert_time(location->process, polls->first_ticks);
    own->poll.stand.may_act = !polls->ticks_idle;
    if (own->last_poll && own->poll.since <= own->last_poll + POLLED_AT_LEAST_NS) /* the same loop */
        own->poll.since = since;
    else
        own->poll_awaits.count = 0;
    own->last_poll = last > own->last_poll ? last : own->last_poll;
}

void standing_move_on(struct convert_location *location, uint64_t time)
{
    struct standing *own = mpi_process(location)->standing;
    size_t depth = convert_depth(location);
    struct convert_open top = depth ? convert_open_at(location, depth - 1) : (struct convert_open){0};
    if (top.region && top.region->paradigm != OTF2_PARADIGM_SAMPLING) {
        own->last_event = time;
        own->last_site = top.region->paradigm == OTF2_PARADIGM_MPI ? top.site : NULL;
    }
    own->awaits.count = 0;
}

void standing_take(struct convert_location *location)
{
    struct standing *own = mpi_process(location)->standing;
    bool is_polling = !*innermost_call(location) && own->last_poll >= own->poll.since + POLLED_AT_LEAST_NS &&
                      location->time <= own->last_poll + POLLED_AT_MOST_NS_AGO;
    bool is_in_mpi = is_polling || *innermost_call(location);
    if (location->thread == 0 || (is_in_mpi && own->place.stand.state != STAND_IN_MPI)) {
        if (is_polling) {
            array_free(&own->place.text);
            own->place = own->poll;
            own->poll = (struct place){0};
        } else {
            describe(location, &own->place);
        }
        own->place.stand.nanoseconds = location->time > own->place.since ? location->time - own->place.since : 0;
        const await_array *awaits = is_polling ? &own->poll_awaits : &own->awaits;
        own->final_awaits.count = 0;
        array_append(&own->final_awaits, awaits->items, is_in_mpi ? awaits->count : 0);
    }
    own->awaits.count = own->poll_awaits.count = 0;
    own->last_event = own->last_poll = 0;
}

void standing_hand_over(struct convert_process *process)
{
    const struct mpi_process *mpi = process->state[CONVERT_MPI];
    struct standing *own = mpi->standing;
    struct stand stand = own->place.stand;
    if (stand.state != STAND_UNKNOWN) {
        stand.may_act |= mpi->is_threaded && process->threads > 1;
        stand.has_finalized = process->head->has_finalized;
        stand.state = process->head->head.stopped ? STAND_STOPPED
                      : process->head->has_exited ? STAND_EXITED
                                                  : stand.state;
        stand.await_count = stand.state == STAND_IN_MPI ? (uint32_t)own->final_awaits.count : 0;
        byte_array note = {0};
        array_append(&note, &stand, sizeof stand);
        array_append(&note, own->final_awaits.items, stand.await_count * sizeof *own->final_awaits.items);
        array_append(&note, own->place.text.items, own->place.text.count);
        mpi_note(process, MPI_NOTE_STAND, 0, note.items, note.count);
        array_free(&note);
    }
    mpi_note(process, MPI_NOTE_CHANNELS, 0, own->channels.items, own->channels.count * sizeof *own->channels.items);
    for (size_t number = 0; number < own->sequences.count; number++)
        if (own->sequences.items[number].count && number != MPI_SCOPE_SELF)
            mpi_note(process, MPI_NOTE_SEQUENCE, mpi->scopes.items[number].identity, &own->sequences.items[number],
                     sizeof(struct stand_sequence));

    array_free(&own->channels);
    map_free(&own->channel_places);
    array_free(&own->sequences);
    map_free(&own->positions);
    array_free(&own->awaits);
    array_free(&own->poll_awaits);
    array_free(&own->final_awaits);
    array_free(&own->poll.text);
    array_free(&own->place.text);
    free(own);
}
