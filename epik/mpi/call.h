/* call.h - what every MPI wrapper does around the real call. generate.py writes the wrappers, from mpi.h,
 * common/calls.def and hooks.def.
 *
 * What a call sends or waits for is recorded ahead of it, so that a hang or a crash can be explained, and is
 * retracted if it turns out not to hold. Hooks run while the thread's library_depth is raised, so they may allocate
 * and may ask MPI through PMPI_*. */
#ifndef EPIK_MPI_CALL_H
#define EPIK_MPI_CALL_H
#include "epik/adapter/adapter.h"
#include "epik/mpi/binder/table.h"
#include "epik/mpi/library.h"
#include "journal/mpi.h"

#include <otf2/OTF2_Definitions.h>
#include <otf2/OTF2_Events.h>

/* Also ends the call when an error handler throws a C++ exception through the wrapper. */
#define CALL_SCOPED __attribute__((cleanup(call_end)))

struct call {
    struct epk_thread *thread; /* NULL if nothing is recorded */
    struct epk_region *region;
    const void *site;
    bool entered;             /* false while paused: then there are only the records that matching needs */
    bool hides_inner_calls;   /* what the library itself calls meanwhile is not recorded */
    uint64_t begin, end;      /* ticks; `begin` only for polls, `end` is 0 until the clock has been read */
    unsigned char *from, *to; /* the records written ahead of the real call */
    uint64_t stamp;           /* journal_stamp at `from` */
    uint64_t time_before;     /* the thread's at `from`; only for polls */
};

struct mpi_thread {
    struct epk_region *passed_region; /* of a call by a Fortran or PMPI_ name that has yet to arrive at its wrapper */
    const void *passed_site;
    bool hides_inner_calls;
};

extern EPK_THREAD_LOCAL struct mpi_thread mpi_thread;
extern bool mpi_is_up; /* from the beginning of MPI_Init or a session to the end of the last of them */
extern const struct mpi_entries mpi_c_entries, mpi_fortran_entries;
EPK_EXPORT extern struct mpi_table epk_mpi_table;

/* Whether a call by its PMPI_ name is the program's or a layer's, and not the library's own. If so, the caller must
 * call its wrapper next. */
bool pass_on_for_program(struct epk_region *region, const void *site);
/* For a call that this adapter cannot record. Recording stops, as later messages might be paired wrongly. */
void call_is_unknown(const char *name);

EPK_INLINE bool is_paused(void)
{
    return atomic_load_explicit(&epk_paused, memory_order_relaxed);
}

/* A call without hooks, which is left out when it comes from inside MPI. */
struct plain_call {
    struct epk_thread *thread;
    bool entered;
};

/* Returns whether the call has been begun, which a query that is only counted has not. */
EPK_INLINE bool enter_call(struct epk_thread *thread, struct epk_region *region, const void *site, bool is_query)
{
    if (is_query)
        return epk_query_begin(thread, region, site);
    epk_call_begin(thread, region, site);
    return true;
}

EPK_INLINE struct plain_call begin_without_hooks(struct epk_region *region, const void *site, bool is_query)
{
    struct epk_thread *thread = epk_rank_thread();
    if (EPK_UNLIKELY(!thread || thread->library_depth))
        return (struct plain_call){0};
    struct plain_call call = {thread, !is_paused() && enter_call(thread, region, site, is_query)};
    epk_enter_library(thread, call.entered);
    return call;
}

struct plain_call plain_begin(struct epk_region *region, const void *site);
void plain_end(const struct plain_call *call);

EPK_INLINE struct plain_call query_begin(struct epk_region *region, const void *site)
{
    return begin_without_hooks(region, site, true);
}

EPK_INLINE void query_end(const struct plain_call *call)
{
    if (EPK_UNLIKELY(call->entered))
        plain_end(&(struct plain_call){call->thread, true});
    else if (EPK_LIKELY(call->thread))
        epk_leave_library(call->thread);
}

/* Changes with a sample, a spill, and a scan by throttling. No record can be retracted past one of these. */
EPK_INLINE uint64_t bookkeeping_stamp(const struct epk_thread *thread)
{
    return thread->sample_bytes + ((uintptr_t)thread->end << 20) + (thread->spills << 44);
}

/* Also changes with whatever a signal handler records. */
EPK_INLINE uint64_t journal_stamp(const struct epk_thread *thread)
{
    return thread->time + bookkeeping_stamp(thread);
}

/* What has been recorded so far stays, whatever becomes of the call. */
EPK_INLINE void call_keep_records(struct call *call)
{
    call->from = call->thread->head.cursor;
    call->stamp = journal_stamp(call->thread);
}

/* The program's, if the call has come through a binding or a layer. */
EPK_INLINE const void *call_site(const struct epk_region *region, const void *site)
{
    if (EPK_LIKELY(mpi_thread.passed_region != region))
        return site;
    mpi_thread.passed_region = NULL;
    return mpi_thread.passed_site;
}

/* Whether the hooks are to run. They also do inside the program's callbacks, whose messages have partners. */
EPK_INLINE bool call_admit(struct call *call)
{
    call->thread = NULL;
    call->entered = call->hides_inner_calls = false;
    call->end = 0;
    struct epk_thread *thread = epk_rank_thread();
    if (EPK_UNLIKELY(!thread || !mpi_is_up || (mpi_thread.hides_inner_calls && thread->library_depth)))
        return false;
    call->thread = thread;
    return true;
}

/* A query that is only counted runs no hooks. */
EPK_INLINE bool call_begin(struct call *call, struct epk_region *region, const void *site, bool is_query)
{
    call->region = region;
    call->site = call_site(region, site);
    if (!call_admit(call))
        return false;
    struct epk_thread *thread = call->thread;
    call->entered = !is_paused();
    if (EPK_UNLIKELY(!call->entered)) {
        epk_locate(thread, NULL, epk_now());
    } else if (!enter_call(thread, region, call->site, is_query)) {
        epk_enter_library(thread, call->entered = false);
        return false;
    }
    epk_enter_library(thread, call->entered);
    call_keep_records(call);
    return true;
}

/* Directly before the real call. A spill after it would stamp a send later than its receive. */
EPK_INLINE void call_ready(struct call *call)
{
    struct epk_thread *thread = call->thread;
    if (EPK_UNLIKELY(thread->head.cursor >= thread->end)) {
        bool was_busy = epk_set_busy(thread, true);
        epk_make_room(thread, 0);
        epk_set_busy(thread, was_busy);
    }
    call->to = thread->head.cursor;
}

/* Retracts the records written ahead of the real call, unless something has come after them. */
EPK_INLINE bool call_retract(struct call *call)
{
    struct epk_thread *thread = call->thread;
    bool was_busy = epk_set_busy(thread, true);
    bool is_last = thread->head.cursor == call->to && journal_stamp(thread) == call->stamp;
    if (is_last)
        epk_commit(thread, call->from);
    epk_set_busy(thread, was_busy);
    return is_last;
}

/* Whether the operation took place: a truncated message has still been received. */
EPK_INLINE bool took_place(int result)
{
    int error_class;
    return EPK_LIKELY(result == MPI_SUCCESS) ||
           (PMPI_Error_class(result, &error_class) == MPI_SUCCESS && error_class == MPI_ERR_TRUNCATE);
}

/* Directly after the real call, so that the hooks do not count as its time. */
EPK_INLINE void call_returned(struct call *call)
{
    call->end = epk_end_time();
}

/* The thread, for records that happen at the call's end. They share its one reading of the clock. */
EPK_INLINE struct epk_thread *call_at_end(struct call *call)
{
    if (!call->end)
        call_returned(call);
    if (call->end > call->thread->time)
        epk_advance(call->thread, call->end);
    return call->thread;
}

/* In place of the last record of a call that has returned; see epk_end_short_call. */
EPK_INLINE void call_end_short(struct call *call, const struct epk_details *details)
{
    if (EPK_LIKELY(call->entered))
        epk_end_short_call(call->thread, call->end, details);
    else
        epk_record_details(call->thread, call->end, details);
    call->entered = false;
}

EPK_INLINE void call_end(struct call *call)
{
    struct epk_thread *thread = call->thread;
    if (EPK_UNLIKELY(!thread))
        return;
    if (call->hides_inner_calls)
        mpi_thread.hides_inner_calls = false;
    epk_leave_library(thread);
    if (EPK_LIKELY(call->entered))
        epk_call_end_at(thread, call->end ? call->end : epk_end_time());
}

/* A Fortran entry point only notes where it was called from. The library's binding converts handles, strings and
 * special addresses, and calls the C function, under its MPI_ or its PMPI_ name; both lead to our wrapper. */
struct plain_call fortran_begin(struct epk_region *region, const void *site);
void fortran_end(const struct plain_call *call);

/* MPI is not asked about a type that it would reject, since that error is for the real call to raise. */
static inline uint64_t bytes_of(MPI_Count count, MPI_Datatype type)
{
    MPI_Count size;
    if (count <= 0 || !type || type == MPI_DATATYPE_NULL || PMPI_Type_size_x(type, &size) != MPI_SUCCESS || size < 0)
        return 0;
    return (uint64_t)count * (uint64_t)size;
}

static inline uint64_t status_bytes(const MPI_Status *status)
{
    MPI_Count bytes;
    return PMPI_Get_elements_x(status, MPI_BYTE, &bytes) == MPI_SUCCESS && bytes > 0 ? (uint64_t)bytes : 0;
}
#endif
