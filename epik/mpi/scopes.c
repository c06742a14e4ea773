#include "epik/mpi/scopes.h"

#include <stdlib.h>

struct comm comm_world;
bool comms_are_concurrent, comm_world_is_usable;
static struct comm comm_self;
static HANDLE_TABLE(comms);
static uint32_t next_number = MPI_SCOPE_SELF + 1;

void *scope_create(struct handle_table *table, uint64_t key, size_t size)
{
    struct scope *scope = calloc(1, size);
    if (!scope)
        return NULL;
    scope->handle.key = key;
    handles_lock();
    scope->number = next_number++;
    handle_add(table, &scope->handle, true);
    handles_unlock();
    return scope;
}

void scope_destroy(struct handle_table *table, struct scope *scope)
{
    if (!scope)
        return;
    handles_lock();
    handle_remove(table, &scope->handle);
    handles_unlock();
    free(scope);
}

void scope_name(const struct scope *scope, const char *name)
{
    if (scope)
        epk_define(MPI_DEFINE_NAME, EPK_FIELDS(scope->number), name, strnlen(name, MPI_MAX_OBJECT_NAME - 1));
}

void scope_join(struct call *call, const struct scope *scope)
{
    if (scope)
        EPK_RECORD(call->thread, MPI_RECORD_JOIN, scope->number);
}

static void define(const struct comm *comm)
{
    epk_define(MPI_DEFINE_COMM, EPK_FIELDS(comm->scope.number), &comm->member, sizeof comm->member);
}

void comms_start(MPI_Group whole_job)
{
    comm_world = (struct comm){.scope.number = MPI_SCOPE_WORLD, .member.identity = MPI_IDENTITY_WORLD};
    comm_self = (struct comm){.scope.number = MPI_SCOPE_SELF, .member = {.identity = MPI_IDENTITY_SELF, .size = 1}};
    comm_world.handle = MPI_COMM_WORLD;
    comm_self.handle = MPI_COMM_SELF;
    PMPI_Group_rank(whole_job, &comm_world.member.rank);
    PMPI_Group_size(whole_job, &comm_world.member.size);
    define(&comm_world);
    define(&comm_self);
}

struct comm *comm_look_up(MPI_Comm handle)
{
    static atomic_flag has_gap = ATOMIC_FLAG_INIT;
    if (handle == MPI_COMM_SELF)
        return &comm_self;
    struct comm *comm = scope_find(&comms, HANDLE_KEY(handle));
    if (!comm && handle != MPI_COMM_NULL && !atomic_flag_test_and_set(&has_gap))
        epk_define(MPI_DEFINE_GAP, 0, NULL, NULL, 0);
    return comm;
}

bool comm_is_alive(MPI_Comm handle, uint32_t number)
{
    const struct comm *comm = number <= MPI_SCOPE_SELF ? NULL : scope_find(&comms, HANDLE_KEY(handle));
    return comm ? comm->scope.number == number : number <= MPI_SCOPE_SELF;
}

uint64_t comm_next_identity(struct comm *parent)
{
    uint64_t identity = hash_add(hash_add(0, parent->member.identity), parent->children++);
    return parent == &comm_self ? hash_add(identity, (uint64_t)comm_world.member.rank) : identity;
}

/* Tells apart the communicators that have the same members and tag. 0 on failure. */
static uint64_t identity_from_members(uint64_t members)
{
    static HANDLE_TABLE(counters);
    struct membership_counter {
        struct scope scope;
        _Atomic uint64_t count;
    } *counter = scope_find(&counters, members);
    if (!counter)
        counter = scope_create(&counters, members, sizeof *counter);
    return counter ? hash_add(members, counter->count++) : 0;
}

static void add(MPI_Comm handle, struct mpi_membership member)
{
    struct comm *comm = scope_create(&comms, HANDLE_KEY(handle), sizeof *comm);
    if (comm) {
        comm->handle = handle;
        comm->member = member;
        define(comm);
    }
}

void comm_created(struct comm *parent, MPI_Comm handle, uint64_t tag)
{
    struct mpi_membership member = {0};
    if (parent) {
        member.identity = comm_next_identity(parent);
        member.parent_identity = parent->member.identity;
    }
    if (handle == MPI_COMM_NULL)
        return;

    MPI_Group local, remote;
    int is_inter;
    PMPI_Comm_rank(handle, &member.rank);
    PMPI_Comm_size(handle, &member.size);
    PMPI_Comm_test_inter(handle, &is_inter);
    PMPI_Comm_group(handle, &local);
    if (is_inter) {
        PMPI_Comm_remote_size(handle, &member.remote_size);
        PMPI_Comm_remote_group(handle, &remote);
    }
    int leader = group_leader(local), remote_leader = is_inter ? group_leader(remote) : leader;
    member.side = remote_leader < leader;
    if (parent) { /* one call may make several, but no two with the same leader */
        member.identity = hash_add(member.identity, (uint64_t)(member.side ? remote_leader : leader));
    } else {
        uint64_t here = group_hash(local), there = is_inter ? group_hash(remote) : here;
        if (here && there)
            member.identity = identity_from_members(hash_add(here + there, tag));
    }
    PMPI_Group_free(&local);
    if (is_inter)
        PMPI_Group_free(&remote);
    if (member.identity)
        add(handle, member);
}

void comm_copied(struct comm *parent, MPI_Comm handle)
{
    if (!parent)
        return;
    struct mpi_membership member = parent->member;
    member.parent_identity = member.identity;
    member.identity = comm_next_identity(parent);
    add(handle, member);
}

void comm_record_participants(struct call *call, const struct comm *comm)
{
    if (comm && call->entered)
        EPK_RECORD(call->thread, MPI_RECORD_MET, comm->scope.number);
}

void comm_describe_cart(MPI_Comm handle)
{
    struct comm *comm = comm_find(handle);
    int count = 0;
    if (!comm || PMPI_Cartdim_get(handle, &count) != MPI_SUCCESS || !count)
        return;
    int *sizes = calloc(3 * (size_t)count, sizeof *sizes);
    if (!sizes)
        return;
    int *periodic = sizes + count, *coordinates = periodic + count;
    PMPI_Cart_get(handle, count, sizes, periodic, coordinates);
    for (int i = 0; i < count; i++)
        sizes[i] *= periodic[i] ? -1 : 1;
    epk_define(MPI_DEFINE_CART, EPK_FIELDS(comm->scope.number), sizes, (size_t)count * sizeof *sizes);
    free(sizes);
}

void comm_freed(struct comm *comm)
{
    if (!comm || comm == &comm_world || comm == &comm_self)
        return;
    free(comm->neighbours);
    scope_destroy(&comms, &comm->scope);
}
