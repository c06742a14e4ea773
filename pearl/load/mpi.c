#include "pearl/load/mpi.h"

#include "common/polls.h"

/* PEARL_NO_PATH unless the call is one of this thread's polls. */
static uint32_t path_of_poll(const struct loader *loader, uint32_t index)
{
    const struct pearl_call *call = &loader->process->calls.items[index];
    uint32_t path = call->thread == loader->thread ? pearl_path_at(&loader->timeline, call->enter) : PEARL_NO_PATH;
    return path < loader->location->polls.count && loader->location->polls.items[path].visits ? path : PEARL_NO_PATH;
}

/* Whether a run of failed polls was waiting for the call that has ended it. A loop that goes on to a send, or to
 * another poll that succeeds at once, has left of its own accord. MPI_Request_get_status needs another call to
 * complete. */
static bool ends_waiting(const struct loader *loader, const struct loader_frame *frame, uint32_t first)
{
    if (!region_is_poll(frame->kind))
        return region_completes(frame->kind) || frame->kind == REGION_MPI_RECV || frame->kind == REGION_MPI_PROBE;
    for (uint32_t index = first; index < frame->call; index++) {
        uint32_t path = path_of_poll(loader, index);
        if (path == PEARL_NO_PATH)
            continue;
        uint32_t region = loader->process->tree.paths.items[path].region;
        if (path == frame->path || loader->defs->regions.items[region].properties.kind == REGION_MPI_REQUEST_STATUS)
            return true;
    }
    return false;
}

static void end_polling(struct loader *loader, const struct loader_frame *frame)
{
    const struct pearl_timeline *timeline = &loader->timeline;
    uint32_t first = (uint32_t)*map_find(&loader->process->polling, frame->call);
    if (ends_waiting(loader, frame, first))
        return;
    for (uint32_t index = first; index < frame->call; index++) {
        const struct pearl_call *call = &loader->process->calls.items[index];
        uint32_t path = path_of_poll(loader, index);
        if (path != PEARL_NO_PATH)
            loader->location->polls.items[path].vain_ticks +=
                pearl_time(timeline, call->leave) - pearl_time(timeline, call->enter);
    }
}

/* Failed polls that are folded, but do not count as waiting, have had work between them. */
static void leave_poll(struct loader *loader, const struct loader_frame *frame, uint32_t leave)
{
    struct pearl_polls *polls = loader_polls_at(loader, frame->path);
    uint64_t ticks = pearl_time(&loader->timeline, leave) - pearl_time(&loader->timeline, frame->enter);
    polls->ticks += ticks;
    if (frame->polling && polls_only_wait(ticks, loader->defs->ticks_per_second / 1000))
        polls->idle_visits += loader->poll_visits;
    polls->successes += leave > frame->enter + 1;
    if (frame->is_folded && frame->call == PEARL_NONE)
        polls->vain_ticks += ticks;
}

void loader_enter_mpi(struct loader *loader, struct loader_frame *frame)
{
    struct pearl_process *process = loader->process;
    frame->call = loader_add_call(loader, frame->enter);
    if (frame->polling) {
        if (loader->polling_run == PEARL_NONE)
            loader->polling_run = frame->call;
        return;
    }
    process->calls.items[frame->call].after_polling = true;
    *map_at(&process->polling, frame->call) = loader->polling_run;
    loader->polling_run = PEARL_NONE;
}

static void add_whole_call(struct loader *loader, struct loader_frame *frame, uint32_t leave, enum pearl_shape shape,
                           uint32_t comm)
{
    if (frame->call == PEARL_NONE)
        frame->call = loader_add_call(loader, frame->enter);
    *array_add(&loader->process->collectives) = (struct pearl_collective){.begin = {frame->enter, frame->call},
                                                                          .end = {leave, frame->call},
                                                                          .scope = comm,
                                                                          .root = PEARL_NONE,
                                                                          .sources = PEARL_NONE,
                                                                          .shape = shape};
}

void loader_call_is_collective(struct loader *loader, enum pearl_shape shape, uint32_t comm)
{
    const struct pearl_defs *defs = loader->defs;
    if (region_is_mpi(loader_top(loader)->kind) && comm != PEARL_NONE &&
        !defs->groups.items[defs->comms.items[comm].group].of_threads) {
        loader->whole_call.shape = shape;
        loader->whole_call.comm = comm;
    }
}

void loader_created_comm(struct loader *loader, const OTF2_AttributeList *attributes)
{
    uint32_t id = loader->defs->attributes[PEARL_PARENT_COMM];
    OTF2_CommRef comm;
    if (id != PEARL_NONE && OTF2_AttributeList_TestAttributeByID(attributes, id) &&
        OTF2_AttributeList_GetCommRef(attributes, id, &comm) == OTF2_SUCCESS)
        loader_call_is_collective(loader, PEARL_COMM_CREATION, pearl_index(&loader->defs->comm_ids, comm));
}

/* A poll that completes nothing, such as a successful MPI_Request_get_status, does not end the run of failed polls:
 * the call that completes the request does. */
static void prolong_polling(struct loader *loader, uint32_t call)
{
    uint64_t first = 0;
    map_remove(&loader->process->polling, call, &first);
    loader->process->calls.items[call].after_polling = false;
    loader->polling_run = (uint32_t)first;
}

void loader_forget_cut_setup(struct loader *loader)
{
    struct pearl_process *process = loader->process;
    struct pearl_collective *last = process->collectives.count ? array_last(&process->collectives) : NULL;
    if (last && (last->shape == PEARL_INIT || last->shape == PEARL_FINALIZE) &&
        process->calls.items[last->end.call].thread == loader->thread &&
        pearl_time(&loader->timeline, last->end.event) == loader_now(loader))
        process->collectives.count--;
}

void loader_leave_mpi(struct loader *loader, struct loader_frame *frame, uint32_t leave)
{
    if ((frame->kind == REGION_MPI_INIT || frame->kind == REGION_MPI_FINALIZE) && !frame->is_resumed)
        add_whole_call(loader, frame, leave, frame->kind == REGION_MPI_INIT ? PEARL_INIT : PEARL_FINALIZE,
                       loader->defs->world);
    else if (loader->whole_call.shape != PEARL_UNFINISHED)
        add_whole_call(loader, frame, leave, loader->whole_call.shape, loader->whole_call.comm);
    loader->whole_call.shape = PEARL_UNFINISHED;
    if (region_is_mpi_poll(frame->kind))
        leave_poll(loader, frame, leave);
    if (frame->call == PEARL_NONE)
        return;
    loader->process->calls.items[frame->call].leave = leave;
    if (region_is_poll(frame->kind) && leave == frame->enter + 1 &&
        loader->process->calls.items[frame->call].after_polling)
        prolong_polling(loader, frame->call);
    else if (loader->process->calls.items[frame->call].after_polling)
        end_polling(loader, frame);
    if (loader->collective_begin.call == frame->call) {
        char what[200];
        snprintf(what, sizeof what, "%.150s, which never ended,", loader->defs->regions.items[frame->region].name);
        loader_note(loader, PEARL_UNMATCHED_COLLECTIVES, what);
        loader->collective_begin.call = PEARL_NONE;
    }
}
