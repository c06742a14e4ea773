/* The MPI module's callbacks: it reads a process's communicators, windows, files and groups, and dispatches its
 * records. */
#include "convert/mpi/last_state.h"
#include "convert/mpi/root.h"

/* Threads take their numbers in order, but may define them out of order. */
enum { MOST_SKIPPED_NUMBERS = 1 << 12 };

byte_array mpi_long_identity(struct mpi_identity identity, const void *rest, size_t size)
{
    byte_array bytes = {0};
    array_append(&bytes, &identity, sizeof identity);
    array_append(&bytes, rest, size);
    return bytes;
}

byte_array mpi_group_identity(OTF2_GroupType type, OTF2_Paradigm paradigm, const void *ranks, size_t count)
{
    return mpi_long_identity(
        (struct mpi_identity){.module = CONVERT_MPI, .group_type = type, .group_paradigm = paradigm}, ranks,
        count * sizeof(uint32_t));
}

void mpi_add_item(struct convert_process *process, enum mpi_item_kind kind, uint64_t identity, const void *payload,
                  size_t size)
{
    struct mpi_item *item = xmalloc(sizeof *item + size);
    *item = (struct mpi_item){kind, identity};
    if (size)
        memcpy(item->payload, payload, size);
    convert_add_item(process, CONVERT_MPI, item, sizeof *item + size);
    free(item);
}

static void process_begin(struct convert_process *process)
{
    struct mpi_process *own = process->state[CONVERT_MPI] = xcalloc(1, sizeof *own);
    if (!process->run_ended_normally)
        own->tracker = last_state_create();
}

static void add_scope(struct mpi_process *own, uint64_t number, struct mpi_scope scope)
{
    if (number > own->scopes.count + MOST_SKIPPED_NUMBERS)
        return;
    array_extend(&own->scopes, number + 1);
    own->scopes.items[number] = scope;
}

/* False if the record's members are no ranks of the run. */
static bool add_strided(struct convert_process *process, const uint64_t *field, const struct mpi_membership *member)
{
    const struct mpi_process *own = process->state[CONVERT_MPI];
    struct mpi_strided_comm comm = {(uint32_t)field[1], (uint32_t)field[2], (uint32_t)member->size, own->companion};
    if (!comm.paradigm || !comm.stride || comm.first + (uint64_t)comm.stride * (comm.size - 1) >= process->ranks)
        return false;
    mpi_add_item(process, MPI_ITEM_STRIDED, member->identity, &comm, sizeof comm);
    return true;
}

static void define_comm(struct convert_process *process, const struct journal_record *record)
{
    struct mpi_membership member;
    if (record->blob_size != sizeof member)
        return;
    memcpy(&member, record->blob, sizeof member);
    if (member.rank < 0 || member.rank >= member.size || member.remote_size < 0 || member.side & ~1 ||
        (uint64_t)member.size + (uint64_t)member.remote_size > process->ranks || (member.side && !member.remote_size))
        return;
    bool is_strided = record->count > 2;
    if (is_strided && !add_strided(process, record->fields, &member))
        return;
    struct mpi_identity identity = mpi_identity(member.identity, 0);
    add_scope(process->state[CONVERT_MPI], record->fields[0],
              (struct mpi_scope){MPI_SCOPE_COMM, convert_define(process, OTF2_MAPPING_COMM, &identity, sizeof identity),
                                 (uint32_t)(member.remote_size ? member.remote_size : member.size), member.identity,
                                 member.identity});
    if (!is_strided && member.identity != MPI_IDENTITY_WORLD && member.identity != MPI_IDENTITY_SELF)
        mpi_add_item(process, MPI_ITEM_MEMBER, member.identity, &member, sizeof member);
}

static uint32_t define_long(struct convert_process *process, OTF2_MappingType kind, byte_array identity)
{
    uint32_t id = convert_define(process, kind, identity.items, identity.count);
    array_free(&identity);
    return id;
}

static void define_window_or_file(struct convert_process *process, const struct journal_record *record)
{
    struct mpi_process *own = process->state[CONVERT_MPI];
    const struct mpi_scope *comm = mpi_scope(own, record->fields[1], MPI_SCOPE_COMM);
    if (!comm)
        return;
    struct mpi_scope scope = {MPI_SCOPE_WINDOW, 0, comm->peers, record->fields[2], comm->identity};
    struct mpi_identity identity = mpi_identity(scope.identity, comm->identity);
    if (record->type == MPI_DEFINE_WINDOW) {
        scope.id = convert_define(process, OTF2_MAPPING_RMA_WIN, &identity, sizeof identity);
    } else {
        scope.kind = MPI_SCOPE_FILE;
        define_long(process, OTF2_MAPPING_IO_FILE,
                    mpi_long_identity(mpi_identity(0, 0), record->blob, record->blob_size));
        scope.id =
            define_long(process, OTF2_MAPPING_IO_HANDLE, mpi_long_identity(identity, record->blob, record->blob_size));
    }
    add_scope(own, record->fields[0], scope);
}

OTF2_GroupRef mpi_define_members(struct convert_process *process, const struct journal_record *record)
{
    size_t count = record->blob_size / sizeof(uint32_t);
    for (size_t i = 0; i < count; i++) {
        uint32_t rank;
        memcpy(&rank, record->blob + i * sizeof rank, sizeof rank);
        if (rank >= process->ranks)
            return OTF2_UNDEFINED_GROUP;
    }
    return define_long(process, OTF2_MAPPING_GROUP,
                       mpi_group_identity(OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, record->blob, count));
}

static void define_group(struct convert_process *process, const struct journal_record *record)
{
    struct mpi_process *own = process->state[CONVERT_MPI];
    uint64_t number = record->fields[0];
    if (!number || number > own->groups.count + MOST_SKIPPED_NUMBERS || mpi_group(own, number))
        return;
    struct mpi_group group = {.id = mpi_define_members(process, record)};
    if (group.id == OTF2_UNDEFINED_GROUP)
        return;
    if (own->tracker)
        array_append(&group.ranks, record->blob, record->blob_size / sizeof(int32_t));
    while (own->groups.count <= number)
        array_push(&own->groups, (struct mpi_group){.id = OTF2_UNDEFINED_GROUP});
    own->groups.items[number] = group;
}

static void definition(struct convert_process *process, const struct journal_record *record)
{
    struct mpi_process *own = process->state[CONVERT_MPI];
    const struct mpi_scope *scope = mpi_any_scope(own, record->fields[0]);
    if (!process->head->job) /* it never came out of MPI_Init, so the archive may not be one of an MPI run */
        return;
    if (record->type == MPI_DEFINE_COMM)
        define_comm(process, record);
    else if (record->type == MPI_DEFINE_WINDOW || record->type == MPI_DEFINE_FILE)
        define_window_or_file(process, record);
    else if (record->type == MPI_DEFINE_GROUP)
        define_group(process, record);
    else if (record->type == MPI_DEFINE_NAME && scope)
        mpi_add_item(process, MPI_ITEM_NAME, scope->identity, record->blob, record->blob_size);
    else if (record->type == MPI_DEFINE_CART && scope)
        mpi_add_item(process, MPI_ITEM_CART, scope->identity, record->blob, record->blob_size);
    else if (record->type == MPI_DEFINE_THREADED)
        own->is_threaded = true;
    else if (record->type == MPI_DEFINE_GAP)
        convert_warn(process, "calls on a communicator that reaches outside MPI_COMM_WORLD "
                              "have their time recorded but no messages or wait states");
}

static void location_begin(struct convert_location *location)
{
    location->state[CONVERT_MPI] = xcalloc(1, sizeof(struct mpi_location));
    location->wants_before_event |= mpi_process(location)->tracker != NULL;
    if (mpi_process(location)->tracker && !location->thread)
        last_state_count_earlier(location->process);
}

static void write_event(struct convert_location *location, const struct journal_record *record)
{
    switch (record->type) {
    case MPI_RECORD_SEND:
    case MPI_RECORD_ISEND:
    case MPI_RECORD_RECV:
    case MPI_RECORD_IRECV:
    case MPI_RECORD_POSTED:
    case MPI_RECORD_SENT:
    case MPI_RECORD_CANCELLED:
    case MPI_RECORD_PROBED:
        mpi_convert_message(location, record);
        break;
    case MPI_RECORD_COLLECTIVE:
    case MPI_RECORD_COLLECTIVE_END:
    case MPI_RECORD_COLLECTIVE_STARTED:
    case MPI_RECORD_COLLECTIVE_COMPLETED:
        mpi_convert_collective(location, record);
        break;
    case MPI_RECORD_MET:
        mpi_convert_comm_creation(location, record);
        break;
    case MPI_RECORD_POLLS:
        mpi_convert_polls(location, record);
        break;
    case MPI_RECORD_ROUNDS:
        mpi_convert_rounds(location, record);
        break;
    case MPI_RECORD_RMA_COLLECTIVE:
    case MPI_RECORD_RMA_COLLECTIVE_END:
    case MPI_RECORD_RMA_TRANSFER:
    case MPI_RECORD_RMA_COMPLETED:
    case MPI_RECORD_RMA_FLUSH:
    case MPI_RECORD_RMA_GROUP_SYNC:
    case MPI_RECORD_RMA_LOCK:
    case MPI_RECORD_RMA_UNLOCK:
        mpi_convert_window(location, record);
        break;
    case MPI_RECORD_FILE_OPENED:
    case MPI_RECORD_FILE_CLOSED:
    case MPI_RECORD_FILE_SEEK:
    case MPI_RECORD_FILE_BEGIN:
    case MPI_RECORD_FILE_ISSUED:
    case MPI_RECORD_FILE_COMPLETED:
        mpi_convert_file(location, record);
        break;
    default: /* it has no event in the trace */
        break;
    }
}

static void event(struct convert_location *location, const struct journal_record *record)
{
    write_event(location, record);
    if (!mpi_is_tracked(location) || record->type == MPI_RECORD_SERIES)
        return;
    struct journal_record unmatched;
    if (record->type >= JOURNAL_FIRST_MPI + MPI_UNMATCHED) {
        unmatched = *record;
        unmatched.type -= MPI_UNMATCHED;
        record = &unmatched;
    }
    last_state_follow_record(location, record);
}

static void stretch_end(struct convert_location *location)
{
    struct mpi_location *own = location->state[CONVERT_MPI];
    own->collectives.count = own->last_idle_poll = 0;
}

static void before_event(struct convert_location *location, uint64_t time)
{
    if (mpi_is_tracked(location) && !location->is_reopening)
        last_state_before_event(location, time);
}

static void journal_end(struct convert_location *location)
{
    if (mpi_process(location)->tracker)
        last_state_capture(location);
}

static void location_end(struct convert_location *location)
{
    struct mpi_location *own = location->state[CONVERT_MPI];
    array_free(&own->collectives);
    array_free(&own->transfers);
    map_free(&own->transfer_indices);
    free(own);
}

static void process_end(struct convert_process *process)
{
    struct mpi_process *own = process->state[CONVERT_MPI];
    if (own->tracker)
        last_state_finish(process);
    ARRAY_EACH (group, &own->groups)
        array_free(&group->ranks);
    array_free(&own->groups);
    array_free(&own->scopes);
    free(own);
}

static void finish(struct convert_root *root, json_t *run)
{
    mpi_write_topologies(root);
    if (!root->run_ended_normally)
        json_object_set_new(run, "standing", last_state_explain(root));
    mpi_root_free(root);
}

const struct convert_module convert_mpi = {
    .process_begin = process_begin,
    .definition = definition,
    .location_begin = location_begin,
    .event = event,
    .before_event = before_event,
    .records_end = mpi_end_polls,
    .stretch_end = stretch_end,
    .journal_end = journal_end,
    .location_end = location_end,
    .process_end = process_end,
    .prepare = mpi_prepare,
    .write_definition = mpi_write_definition,
    .finish = finish,
};
