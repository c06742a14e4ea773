/* windows.h - the hooks of one-sided calls (RMA): transfers, fences, epochs and locks. Each accepts a NULL
 * communicator or window, and then does nothing. */
#ifndef EPIK_MPI_WINDOWS_H
#define EPIK_MPI_WINDOWS_H
#include "epik/mpi/requests.h"

enum window_epoch { WINDOW_ACCESS, WINDOW_EXPOSURE, WINDOW_EPOCHS };
enum { WINDOW_ALL_TARGETS = INT32_MIN };

struct recorded_window {
    struct scope scope;
    bool is_allocated;
    bool has_pending[2]; /* a transfer or a lock that a flush may wait for: here, and at the target */
    struct window_partners {
        MPI_Group handle;
        uint64_t groups_freed; /* when it was cached: a freed handle may come back as another group */
        uint32_t group;
    } partners[WINDOW_EPOCHS]; /* of the latest epochs */
};

extern struct handle_table windows;

static inline struct recorded_window *window_find(MPI_Win handle)
{
    return scope_find(&windows, HANDLE_KEY(handle));
}

/* How many windows have each `has_pending`, by a hash of their handles. A program may flush all its windows in a row,
 * and then looking them up would cost more than the flushes. */
enum { PENDING_BUCKETS = 128 };
extern uint32_t windows_pending[PENDING_BUCKETS][2];

static inline uint32_t *pending_like(uint64_t key)
{
    return windows_pending[handle_hash(key) % PENDING_BUCKETS];
}

/* Not known where threads share windows, as each completes its own transfers in the trace. One that is not
 * recorded has none to complete. */
static inline bool window_is_flushed(MPI_Win handle, bool at_target)
{
    const struct recorded_window *window;
    return !handles_are_shared && (!pending_like(HANDLE_KEY(handle))[at_target] || !(window = window_find(handle)) ||
                                   !window->has_pending[at_target]);
}

void window_collective_begins(struct call *call, const struct scope *scope);
void window_created(struct call *call, struct comm *comm, MPI_Win handle, bool is_allocated);
void window_fenced(struct call *call, const struct recorded_window *window);
void window_freed(struct call *call, struct recorded_window *window);

/* `request` is NULL for the forms that have none. */
void window_transfer(struct call *call, struct recorded_window *window, int target, enum mpi_transfer kind,
                     uint64_t put, uint64_t got, const MPI_Request *request);
void window_flushed(struct call *call, MPI_Win handle, int target, bool at_target);
void window_lock(struct call *call, struct recorded_window *window, int target, bool is_exclusive);
void window_locked(struct call *call, const struct recorded_window *window, int target, bool is_exclusive);
void window_unlocked(struct call *call, const struct recorded_window *window, int target);

void window_forget_groups(void);
void window_set_partners(struct recorded_window *window, enum window_epoch epoch, MPI_Group group);
void window_await_partners(struct call *call, const struct recorded_window *window, enum window_epoch epoch);
void window_synchronised(struct call *call, const struct recorded_window *window, enum window_epoch epoch,
                         bool ends_epoch);
#endif
