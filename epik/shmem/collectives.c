#include "epik/shmem/collectives.h"

#include "epik/shmem/remote.h"

static struct set_collective begin(struct call *call, struct set_collective op)
{
    if (op.set)
        EPK_RECORD(call->thread, MPI_RECORD_RMA_COLLECTIVE, op.set->scope.number, op.code, op.root);
    return op;
}

static void end(struct call *call, struct set_collective op, OTF2_RmaSyncLevel level)
{
    if (!op.set)
        return;
    if (level & OTF2_RMA_SYNC_LEVEL_MEMORY)
        context_is_quiet(call, 0);
    EPK_RECORD(call_at_end(call), MPI_RECORD_RMA_COLLECTIVE_END, op.set->scope.number, op.code, op.root, op.sent,
               op.received, level);
}

struct set_collective set_collective_begins(struct call *call, const struct active_set *set, OTF2_CollectiveOp code)
{
    return exchange_begins(call, set, code, 0, 0);
}

struct set_collective broadcast_begins(struct call *call, const struct active_set *set, int root, uint64_t block)
{
    if (!set || root < 0 || root >= set->size) /* the library does nothing */
        return (struct set_collective){0};
    bool is_root = root == set->rank;
    return begin(call, (struct set_collective){set, OTF2_COLLECTIVE_OP_BCAST, MPI_ROOT_IS_RANK + (uint32_t)root,
                                               is_root ? (uint64_t)(set->size - 1) * block : 0, is_root ? 0 : block});
}

struct set_collective exchange_begins(struct call *call, const struct active_set *set, OTF2_CollectiveOp code,
                                      uint64_t block_sent, uint64_t block_received)
{
    uint64_t members = set ? (uint64_t)set->size : 0;
    return begin(call,
                 (struct set_collective){set, code, MPI_ROOT_IS_NONE, members * block_sent, members * block_received});
}

void set_collective_ends(struct call *call, struct set_collective op, bool is_quiet)
{
    end(call, op, OTF2_RMA_SYNC_LEVEL_PROCESS | (is_quiet ? OTF2_RMA_SYNC_LEVEL_MEMORY : 0));
}

void allocation_ends(struct call *call, struct set_collective op, bool has_succeeded)
{
    if (has_succeeded)
        set_collective_ends(call, op, true);
    else
        end(call, op, OTF2_RMA_SYNC_LEVEL_NONE);
}
