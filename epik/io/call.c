/* The records around each wrapped call. Calls from inside MPI, or inside another I/O call, are left out. */
#include "epik/io/io.h"

/* It attaches no thread: those that no other adapter knows belong to MPI or another runtime. */
struct io_call io_begin(struct epk_region *region, const void *site, int descriptor)
{
    struct epk_thread *thread = epk_self ? epk_rank_thread() : NULL;
    if (!thread || thread->library_depth || epk_paused || descriptor == -1)
        return (struct io_call){0};
    struct io_call call = {.thread = thread, .file = io_file_of(descriptor)};
    epk_call_begin(thread, region, site);
    epk_enter_library(thread, true);
    call.begin = thread->time;
    return call;
}

void io_end(const struct io_call *call, enum extras_io_kind kind, int64_t bytes)
{
    if (!call->thread)
        return;
    uint64_t end = epk_now();
    epk_leave_library(call->thread);
    if (call->file != IO_NO_FILE)
        EPK_RECORD(call->thread, EXTRAS_IO, call->file, kind, bytes > 0 ? (uint64_t)bytes : 0,
                   end > call->begin ? end - call->begin : 0);
    epk_call_end_at(call->thread, end);
}

void io_end_opening(struct io_call *call, int descriptor)
{
    io_forget(descriptor);
    if (call->thread)
        call->file = io_file_of(descriptor);
    io_end(call, EXTRAS_IO_OTHER, 0);
}
