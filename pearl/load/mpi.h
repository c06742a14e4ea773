/* mpi.h - keeps the MPI calls that hold records, the runs of failed polls before them, and the calls that are
 * collective without a collective record, such as MPI_Init. */
#ifndef PEARL_LOAD_MPI_H
#define PEARL_LOAD_MPI_H
#include "pearl/load/loader.h"

static inline uint32_t loader_add_call(struct loader *loader, uint32_t enter)
{
    *array_add(&loader->process->calls) = (struct pearl_call){enter, enter, loader->thread, loader->paused, false};
    return (uint32_t)loader->process->calls.count - 1;
}

/* A record at the time of the last event needs none of its own where nothing depends on their order. */
enum event_reuse { OWN_EVENT, STARTS_OPERATION, COMPLETES_SEND };

static inline bool loader_reuses_last_event(const struct loader *loader, const struct loader_frame *frame,
                                            enum event_reuse reuse)
{
    uint32_t last = pearl_event_count(&loader->timeline) - 1;
    bool may = reuse == STARTS_OPERATION ? last == frame->enter && frame->call == PEARL_NONE
               : reuse == COMPLETES_SEND ? last != frame->enter && frame->kind == REGION_MPI_WAIT_MANY &&
                                               pearl_path_at(&loader->timeline, last) == frame->path
                                         : false;
    return may && pearl_time(&loader->timeline, last) == loader_now(loader);
}

/* Finds or adds the event of a record, and the call around it. False outside an MPI call. */
static inline __attribute__((always_inline)) bool
loader_record_event(struct loader *loader, struct pearl_event_ref *ref, enum event_reuse reuse)
{
    struct loader_frame *frame = loader_top(loader);
    if (__builtin_expect(!region_communicates(frame->kind) || loader->paused, 0)) {
        if (!loader->paused)
            return false;
        ref->event = loader_add_event(loader);
        ref->call = loader_add_call(loader, ref->event);
        return true;
    }
    ref->event = loader_reuses_last_event(loader, frame, reuse) ? pearl_event_count(&loader->timeline) - 1
                                                                : loader_add_event(loader);
    if (frame->call == PEARL_NONE)
        frame->call = loader_add_call(loader, frame->enter);
    ref->call = frame->call;
    return true;
}

static inline struct pearl_polls *loader_polls_at(struct loader *loader, uint32_t path)
{
    array_extend(&loader->location->polls, (size_t)path + 1);
    return &loader->location->polls.items[path];
}

static inline void loader_count_completion(struct loader *loader, enum pearl_completed kind, uint64_t bytes)
{
    const struct loader_frame *frame = loader_top(loader);
    if (!region_completes(frame->kind) || frame->path == PEARL_NO_PATH)
        return;
    array_extend(&loader->location->completions, (size_t)frame->path + 1);
    struct pearl_requests *requests = &loader->location->completions.items[frame->path].of[kind];
    requests->count++;
    requests->bytes += bytes;
}

/* For a polling region, or the call that follows a run of them. */
void loader_enter_mpi(struct loader *loader, struct loader_frame *frame);
/* Where a gap begins. The ranks may have different parts of an MPI_Init or MPI_Finalize that it cuts. */
void loader_forget_cut_setup(struct loader *loader);
void loader_leave_mpi(struct loader *loader, struct loader_frame *frame, uint32_t leave);

/* Makes the open MPI call as a whole a collective operation. */
void loader_call_is_collective(struct loader *loader, enum pearl_shape shape, uint32_t comm);
void loader_created_comm(struct loader *loader, const OTF2_AttributeList *attributes);
#endif
