/* Translates the records of messages, collectives, polls and MPI-IO into OTF2 events. A run of failed polls becomes
 * one visit, with their number as an attribute. */
#include "common/polls.h"
#include "convert/cut_off.h"
#include "convert/location.h"
#include "convert/mpi/last_state.h"

OTF2_AttributeRef mpi_attribute(struct convert_location *location, enum mpi_attribute which)
{
    static const struct {
        const char *name;
        OTF2_Type type;
    } attributes[MPI_ATTRIBUTES] = {
        [MPI_ATTRIBUTE_POLLING] = {"tarry:polling", OTF2_TYPE_UINT8},
        [MPI_ATTRIBUTE_PROBE_COMM] = {"tarry:probe_comm", OTF2_TYPE_COMM},
        [MPI_ATTRIBUTE_PROBE_SOURCE] = {"tarry:probe_source", OTF2_TYPE_UINT32},
        [MPI_ATTRIBUTE_PROBE_TAG] = {"tarry:probe_tag", OTF2_TYPE_UINT32},
        [MPI_ATTRIBUTE_SOURCES] = {"tarry:sources", OTF2_TYPE_GROUP},
        [MPI_ATTRIBUTE_COMM] = {"tarry:comm", OTF2_TYPE_COMM},
        [MPI_ATTRIBUTE_ANY_SOURCE] = {"tarry:any_source", OTF2_TYPE_UINT8},
        [MPI_ATTRIBUTE_EXPOSURE] = {"tarry:exposure", OTF2_TYPE_UINT8},
    };
    OTF2_AttributeRef *known = &mpi_process(location)->attributes[which];
    if (!*known)
        *known = convert_attribute(location->process, attributes[which].name, attributes[which].type) + 1;
    return *known - 1;
}

/* The attributes of a record that has more than its `usual` fields if it was posted for any source; else NULL. */
static OTF2_AttributeList *mark_any_source(struct convert_location *location, const struct journal_record *record,
                                           unsigned usual)
{
    if (record->count <= usual)
        return NULL;
    OTF2_AttributeRef any_source = mpi_attribute(location, MPI_ATTRIBUTE_ANY_SOURCE);
    if (!OTF2_AttributeList_TestAttributeByID(location->attributes, any_source))
        OTF2_AttributeList_AddUint8(location->attributes, any_source, 1);
    return location->attributes;
}

/* For the Leave that follows. */
static void describe_probe(struct convert_location *location, OTF2_CommRef comm, const struct journal_record *record)
{
    OTF2_AttributeList *list = location->attributes;
    if (OTF2_AttributeList_TestAttributeByID(list, mpi_attribute(location, MPI_ATTRIBUTE_PROBE_COMM)))
        return;
    OTF2_AttributeList_AddCommRef(list, mpi_attribute(location, MPI_ATTRIBUTE_PROBE_COMM), comm);
    OTF2_AttributeList_AddUint32(list, mpi_attribute(location, MPI_ATTRIBUTE_PROBE_SOURCE),
                                 (uint32_t)record->fields[1]);
    OTF2_AttributeList_AddUint32(list, mpi_attribute(location, MPI_ATTRIBUTE_PROBE_TAG), (uint32_t)record->fields[2]);
    mark_any_source(location, record, 3);
}

void mpi_convert_message(struct convert_location *location, const struct journal_record *record)
{
    OTF2_EvtWriter *writer = location->writer;
    const uint64_t *field = record->fields, time = location->time;
    if (record->type == MPI_RECORD_POSTED) {
        OTF2_EvtWriter_MpiIrecvRequest(writer, NULL, time, field[0]);
        return;
    }
    if (record->type == MPI_RECORD_SENT) {
        OTF2_EvtWriter_MpiIsendComplete(writer, NULL, time, field[0]);
        return;
    }
    if (record->type == MPI_RECORD_CANCELLED) {
        OTF2_EvtWriter_MpiRequestCancelled(writer, NULL, time, field[0]);
        return;
    }
    const struct mpi_scope *comm = mpi_scope(mpi_process(location), field[0], MPI_SCOPE_COMM);
    if (!comm || field[1] >= comm->peers)
        return;
    uint32_t peer = (uint32_t)field[1], tag = (uint32_t)field[2];
    if (record->type == MPI_RECORD_ISEND)
        OTF2_EvtWriter_MpiIsend(writer, NULL, time, peer, comm->id, tag, field[3], field[4]);
    else if (record->type == MPI_RECORD_IRECV)
        OTF2_EvtWriter_MpiIrecv(writer, mark_any_source(location, record, 5), time, peer, comm->id, tag, field[3],
                                field[4]);
    else if (record->type == MPI_RECORD_SEND)
        OTF2_EvtWriter_MpiSend(writer, NULL, time, peer, comm->id, tag, field[3]);
    else if (record->type == MPI_RECORD_RECV)
        OTF2_EvtWriter_MpiRecv(writer, mark_any_source(location, record, 4), time, peer, comm->id, tag, field[3]);
    else
        describe_probe(location, comm->id, record);
}

/* NULL if the fields are not those of a collective. */
static const struct mpi_scope *collective_comm(const struct convert_location *location, const uint64_t *field)
{
    const struct mpi_scope *comm = mpi_scope(mpi_process(location), field[0], MPI_SCOPE_COMM);
    return comm && field[1] <= OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK &&
                   field[2] < MPI_ROOT_IS_RANK + (uint64_t)comm->peers
               ? comm
               : NULL;
}

static void end_collective(struct convert_location *location, const uint64_t *field, const uint64_t *request)
{
    static const uint32_t special_roots[] = {[MPI_ROOT_IS_NONE] = OTF2_COLLECTIVE_ROOT_NONE,
                                             [MPI_ROOT_IS_SELF] = OTF2_COLLECTIVE_ROOT_SELF,
                                             [MPI_ROOT_IS_IN_THIS_GROUP] = OTF2_COLLECTIVE_ROOT_THIS_GROUP};
    const struct mpi_scope *comm = collective_comm(location, field);
    if (!comm)
        return;
    uint32_t root = field[2] < MPI_ROOT_IS_RANK ? special_roots[field[2]] : (uint32_t)field[2] - MPI_ROOT_IS_RANK;
    const struct mpi_group *sources = mpi_group(mpi_process(location), field[5]);
    OTF2_AttributeList *list = sources ? OTF2_AttributeList_New() : NULL;
    if (list)
        OTF2_AttributeList_AddGroupRef(list, mpi_attribute(location, MPI_ATTRIBUTE_SOURCES), sources->id);
    if (request)
        OTF2_EvtWriter_NonBlockingCollectiveComplete(location->writer, list, location->time,
                                                     (OTF2_CollectiveOp)field[1], comm->id, root, field[3], field[4],
                                                     *request);
    else
        OTF2_EvtWriter_MpiCollectiveEnd(location->writer, list, location->time, (OTF2_CollectiveOp)field[1], comm->id,
                                        root, field[3], field[4]);
    if (list)
        OTF2_AttributeList_Delete(list);
}

void mpi_convert_collective(struct convert_location *location, const struct journal_record *record)
{
    struct mpi_location *own = location->state[CONVERT_MPI];
    if (record->type == MPI_RECORD_COLLECTIVE_END) {
        if (own->collectives.count)
            end_collective(location, own->collectives.items[--own->collectives.count].fields, NULL);
    } else if (record->type == MPI_RECORD_COLLECTIVE_COMPLETED) {
        end_collective(location, record->fields, &record->fields[6]);
    } else if (!collective_comm(location, record->fields)) {
        return;
    } else if (record->type == MPI_RECORD_COLLECTIVE_STARTED) {
        OTF2_EvtWriter_NonBlockingCollectiveRequest(location->writer, NULL, location->time, record->fields[3]);
    } else {
        struct mpi_collective *collective = array_add(&own->collectives);
        memcpy(collective->fields, record->fields, sizeof collective->fields);
        OTF2_EvtWriter_MpiCollectiveBegin(location->writer, NULL, location->time);
    }
}

/* An attribute of the Leave, because Scalasca 2.6 aborts on a collective record that creates a handle. */
void mpi_convert_comm_creation(struct convert_location *location, const struct journal_record *record)
{
    const struct mpi_scope *comm = mpi_scope(mpi_process(location), record->fields[0], MPI_SCOPE_COMM);
    if (comm &&
        !OTF2_AttributeList_TestAttributeByID(location->attributes, mpi_attribute(location, MPI_ATTRIBUTE_COMM)))
        OTF2_AttributeList_AddCommRef(location->attributes, mpi_attribute(location, MPI_ATTRIBUTE_COMM), comm->id);
}

static void advance_by(struct convert_location *location, uint64_t ticks)
{
    uint64_t length = convert_duration(location->process, ticks), end_of_run = location->process->end_time;
    if (end_of_run > location->time)
        convert_advance(location, length < end_of_run - location->time ? location->time + length : end_of_run);
}

/* Only idle polls are waiting. */
static void enter_polls(struct convert_location *location, uint64_t slot, uint64_t visits, bool is_idle)
{
    if (is_idle)
        OTF2_AttributeList_AddUint8(location->attributes, mpi_attribute(location, MPI_ATTRIBUTE_POLLING), 1);
    convert_enter_folded(location, slot, visits);
}

void mpi_convert_polls(struct convert_location *location, const struct journal_record *record)
{
    struct mpi_polls polls;
    if (record->blob_size != sizeof polls)
        return;
    memcpy(&polls, record->blob, sizeof polls);
    size_t depth = convert_depth(location);
    if (!polls.visits && !polls.ticks_idle)
        return;
    struct mpi_location *own = location->state[CONVERT_MPI];
    own->poll_slot = record->fields[0];
    own->last_idle_poll = polls.ticks_idle ? convert_time(location->process, polls.last_ticks) : 0;
    if (!polls_only_wait(polls.ticks_idle, journal_nominal_khz(location->process->head)))
        ((struct process *)location->process)->cost.thread.events += 2 * polls.visits;
    enter_polls(location, record->fields[0], polls.visits, polls.ticks_idle);
    advance_by(location, polls.ticks_idle ? polls.ticks_idle : polls.ticks_inside);
    if (mpi_is_tracked(location) && convert_depth(location) > depth)
        last_state_follow_polls(location, &polls, record->count > 1 && record->fields[1]);
    convert_return(location);
}

void mpi_end_polls(struct convert_location *location)
{
    const struct mpi_location *own = location->state[CONVERT_MPI];
    if (!own->last_idle_poll || !polls_reach_end(location->process, own->last_idle_poll, location->time) ||
        !last_state_is_polling(location))
        return;
    enter_polls(location, own->poll_slot, 0, true);
    convert_advance(location, location->process->end_time);
    convert_return(location);
}

void mpi_convert_rounds(struct convert_location *location, const struct journal_record *record)
{
    struct mpi_rounds rounds;
    if (record->blob_size != sizeof rounds)
        return;
    memcpy(&rounds, record->blob, sizeof rounds);
    for (uint32_t i = 0; rounds.visits && rounds.depth <= MPI_ROUND_DEPTH && i < 2 * rounds.depth; i++) {
        if (i)
            advance_by(location, rounds.ticks[i - 1]);
        if (i < rounds.depth)
            convert_return(location);
        else
            convert_enter_folded(location, rounds.slots[i - rounds.depth], rounds.visits);
    }
}

void mpi_convert_file(struct convert_location *location, const struct journal_record *record)
{
    OTF2_EvtWriter *writer = location->writer;
    const uint64_t *field = record->fields, time = location->time;
    const struct mpi_scope *file = mpi_scope(mpi_process(location), field[0], MPI_SCOPE_FILE);
    if (!file)
        return;
    if (record->type == MPI_RECORD_FILE_OPENED)
        OTF2_EvtWriter_IoCreateHandle(writer, NULL, time, file->id, (OTF2_IoAccessMode)field[1],
                                      (OTF2_IoCreationFlag)field[2], (OTF2_IoStatusFlag)field[3]);
    else if (record->type == MPI_RECORD_FILE_CLOSED)
        OTF2_EvtWriter_IoDestroyHandle(writer, NULL, time, file->id);
    else if (record->type == MPI_RECORD_FILE_SEEK)
        OTF2_EvtWriter_IoSeek(writer, NULL, time, file->id, (int64_t)field[1], (OTF2_IoSeekOption)field[2], field[3]);
    else if (record->type == MPI_RECORD_FILE_BEGIN)
        OTF2_EvtWriter_IoOperationBegin(writer, NULL, time, file->id, (OTF2_IoOperationMode)field[1],
                                        (OTF2_IoOperationFlag)field[2], field[3], field[4]);
    else if (record->type == MPI_RECORD_FILE_ISSUED)
        OTF2_EvtWriter_IoOperationIssued(writer, NULL, time, file->id, field[1]);
    else if (record->type == MPI_RECORD_FILE_COMPLETED)
        OTF2_EvtWriter_IoOperationComplete(writer, NULL, time, file->id, field[1], field[2]);
}
