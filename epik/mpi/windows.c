#include "epik/mpi/windows.h"

HANDLE_TABLE(windows);
uint32_t windows_pending[PENDING_BUCKETS][2];
static _Atomic uint64_t groups_freed;

void window_collective_begins(struct call *call, const struct scope *scope)
{
    if (scope)
        EPK_RECORD(call->thread, MPI_RECORD_RMA_COLLECTIVE, scope->number);
}

static void collective_ends(struct call *call, const struct recorded_window *window, OTF2_CollectiveOp code)
{
    EPK_RECORD(call_at_end(call), MPI_RECORD_RMA_COLLECTIVE_END, window->scope.number, code);
}

void window_created(struct call *call, struct comm *comm, MPI_Win handle, bool is_allocated)
{
    if (!comm)
        return;
    uint64_t identity = comm_next_identity(comm);
    struct recorded_window *window = scope_create(&windows, HANDLE_KEY(handle), sizeof *window);
    if (!window)
        return;
    window->is_allocated = is_allocated;
    epk_define(MPI_DEFINE_WINDOW, EPK_FIELDS(window->scope.number, comm->scope.number, identity), NULL, 0);
    collective_ends(call, window,
                    is_allocated ? OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE : OTF2_COLLECTIVE_OP_CREATE_HANDLE);
}

static bool names_targets(const struct recorded_window *window, int target)
{
    return window && (target >= 0 || target == WINDOW_ALL_TARGETS);
}

static uint32_t target_field(int target)
{
    return target == WINDOW_ALL_TARGETS ? 0 : target + 1U;
}

static void set_pending(struct recorded_window *window, bool at_target, bool is_pending)
{
    if (!window || handles_are_shared || window->has_pending[at_target] == is_pending)
        return;
    window->has_pending[at_target] = is_pending;
    pending_like(window->scope.handle.key)[at_target] += is_pending ? 1 : -1;
}

static void note_pending(struct recorded_window *window)
{
    set_pending(window, false, true);
    set_pending(window, true, true);
}

static void note_flushed(struct recorded_window *window, bool at_target)
{
    set_pending(window, false, false);
    set_pending(window, at_target, false);
}

/* By a call that ends an epoch. */
static void complete_transfers(struct epk_thread *thread, const struct recorded_window *window)
{
    EPK_RECORD(thread, MPI_RECORD_RMA_FLUSH, window->scope.number, target_field(WINDOW_ALL_TARGETS), false);
}

void window_fenced(struct call *call, const struct recorded_window *window)
{
    if (!window)
        return;
    complete_transfers(call_at_end(call), window);
    collective_ends(call, window, OTF2_COLLECTIVE_OP_BARRIER);
}

void window_freed(struct call *call, struct recorded_window *window)
{
    if (!window)
        return;
    collective_ends(call, window,
                    window->is_allocated ? OTF2_COLLECTIVE_OP_DESTROY_HANDLE_AND_DEALLOCATE
                                         : OTF2_COLLECTIVE_OP_DESTROY_HANDLE);
    note_flushed(window, true);
    scope_destroy(&windows, &window->scope);
}

void window_transfer(struct call *call, struct recorded_window *window, int target, enum mpi_transfer kind,
                     uint64_t put, uint64_t got, const MPI_Request *request)
{
    struct request_operation operation = {0};
    note_pending(window);
    if (window && target >= 0 && call->entered)
        operation = (struct request_operation){.kind = REQUEST_RMA, .scope = window->scope.number};
    uint64_t number = request ? request_created(call, &operation, *request, REQUEST_ONCE) + 1 : 0;
    struct epk_details details = {
        MPI_RECORD_RMA_TRANSFER, 6, {operation.scope, (uint32_t)target, kind, put, got, number}, .is_at_end = false};
    if (operation.kind == REQUEST_RMA && request)
        epk_record(call->thread, details.type, details.count, details.fields);
    else if (operation.kind == REQUEST_RMA)
        call_end_short(call, &details);
}

void window_flushed(struct call *call, MPI_Win handle, int target, bool at_target)
{
    if (window_is_flushed(handle, at_target)) {
        call_end_short(call, &(struct epk_details){0});
        return;
    }
    struct recorded_window *window = window_find(handle);
    if (names_targets(window, target))
        call_end_short(call, &(struct epk_details){MPI_RECORD_RMA_FLUSH,
                                                   3,
                                                   {window->scope.number, target_field(target), at_target},
                                                   .is_at_end = true});
    if (target == WINDOW_ALL_TARGETS)
        note_flushed(window, at_target);
}

void window_lock(struct call *call, struct recorded_window *window, int target, bool is_exclusive)
{
    note_pending(window); /* a library may put off taking the lock */
    if (names_targets(window, target))
        EPK_RECORD(call->thread, MPI_RECORD_RMA_LOCK, window->scope.number, target_field(target), is_exclusive);
}

/* The record has come ahead of the call to explain a hang, and is written anew so that the epoch can be folded. */
void window_locked(struct call *call, const struct recorded_window *window, int target, bool is_exclusive)
{
    if (epk_is_over_budget() && names_targets(window, target) && call_retract(call))
        call_end_short(call, &(struct epk_details){MPI_RECORD_RMA_LOCK,
                                                   3,
                                                   {window->scope.number, target_field(target), is_exclusive},
                                                   .pairing = EPK_OPENS});
}

void window_unlocked(struct call *call, const struct recorded_window *window, int target)
{
    if (!names_targets(window, target))
        return;
    struct epk_details unlock = {
        MPI_RECORD_RMA_UNLOCK, 2, {window->scope.number, target_field(target)}, .is_at_end = true};
    call_end_short(call,
                   &(struct epk_details){
                       MPI_RECORD_RMA_FLUSH, 3, {unlock.fields[0], unlock.fields[1], true}, true, EPK_CLOSES, &unlock});
}

void window_forget_groups(void)
{
    groups_freed++;
}

void window_set_partners(struct recorded_window *window, enum window_epoch epoch, MPI_Group group)
{
    if (!window)
        return;
    struct window_partners *partners = &window->partners[epoch];
    /* To translate ranks, a library may search the whole world. */
    if (partners->handle != group || partners->groups_freed != groups_freed)
        *partners = (struct window_partners){group, groups_freed, group_of_handle(group)};
}

void window_await_partners(struct call *call, const struct recorded_window *window, enum window_epoch epoch)
{
    if (window)
        EPK_RECORD(call->thread, MPI_RECORD_AWAIT, MPI_AWAIT_GROUP, window->scope.number, window->partners[epoch].group,
                   0);
}

void window_synchronised(struct call *call, const struct recorded_window *window, enum window_epoch epoch,
                         bool ends_epoch)
{
    if (!window)
        return;
    /* While paused the record stands for its call, and partners wait for the beginning of a post or a complete. */
    bool is_awaited = ends_epoch == (epoch == WINDOW_ACCESS);
    struct epk_thread *thread = is_awaited && !call->entered ? call->thread : call_at_end(call);
    if (ends_epoch && epoch == WINDOW_ACCESS)
        complete_transfers(thread, window);
    EPK_RECORD(thread, MPI_RECORD_RMA_GROUP_SYNC, window->scope.number, window->partners[epoch].group, ends_epoch,
               epoch == WINDOW_ACCESS ? MPI_EPOCH_ACCESS : MPI_EPOCH_EXPOSURE);
}
