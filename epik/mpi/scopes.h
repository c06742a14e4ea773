/* scopes.h - scopes: the communicators, windows and files over which calls can be collective.
 *
 * A scope's identity is a hash of its parent's and of how many were made of that before, so the members agree on it
 * without a message. Each journals only its own rank; the converter puts the groups together. */
#ifndef EPIK_MPI_SCOPES_H
#define EPIK_MPI_SCOPES_H
#include "epik/mpi/call.h"
#include "epik/mpi/handles.h"

struct scope {
    struct handle handle;
    uint32_t number;
};

struct neighbours;

struct comm {
    struct scope scope;
    MPI_Comm handle;
    struct mpi_membership member;
    uint64_t children; /* the communicators, windows and files made of it so far */
    struct neighbours *neighbours;
};

/* The scope that a communicator, window or file starts with; NULL for NULL. */
#define SCOPE(object) ((const struct scope *)(object))

extern struct comm comm_world;
extern bool comms_are_concurrent; /* under MPI_THREAD_MULTIPLE */
extern bool comm_world_is_usable; /* with sessions alone it is not, nor is MPI_COMM_SELF */

/* A zeroed block that starts with a scope, added to the table; or NULL. */
void *scope_create(struct handle_table *table, uint64_t key, size_t size);
void scope_destroy(struct handle_table *table, struct scope *scope); /* accepts NULL */
void scope_name(const struct scope *scope, const char *name);        /* accepts NULL */
/* Says that the call is collective over the scope, to explain a hang. Accepts NULL. */
void scope_join(struct call *call, const struct scope *scope);

static inline void *scope_find(struct handle_table *table, uint64_t key)
{
    handles_lock();
    struct handle *entry = handle_find(table, key);
    handles_unlock();
    return entry;
}

void comms_start(MPI_Group whole_job);
struct comm *comm_look_up(MPI_Comm handle);

/* NULL for one that is invalid or reaches outside MPI_COMM_WORLD. Every hook takes that to mean: record nothing. */
static inline struct comm *comm_find(MPI_Comm handle)
{
    return EPK_LIKELY(handle == MPI_COMM_WORLD) ? &comm_world : comm_look_up(handle);
}

/* Whether the handle still means the communicator of that number. */
bool comm_is_alive(MPI_Comm handle, uint32_t number);

/* How many ranks can be named as peers. */
static inline int comm_peers(const struct comm *comm)
{
    return comm->member.remote_size ? comm->member.remote_size : comm->member.size;
}

uint64_t comm_next_identity(struct comm *parent);

/* After a call that is collective over the parent. Without one, the identity follows from the members and the tag. */
void comm_created(struct comm *parent, MPI_Comm handle, uint64_t tag);
/* For a duplicate that must not be asked anything yet. */
void comm_copied(struct comm *parent, MPI_Comm handle);
/* Names the communicator whose members the call had to wait for. Accepts NULL. */
void comm_record_participants(struct call *call, const struct comm *comm);
void comm_describe_cart(MPI_Comm handle);
void comm_freed(struct comm *comm);

/* The number of the group of these ranks of the communicator (its remote group, if it has one); 0 on failure. */
uint32_t group_of_ranks(MPI_Comm handle, const struct comm *comm, const int *ranks, int count);
uint32_t group_of_handle(MPI_Group group);
/* A hash of the members' world ranks, in order; 0 if one of them is outside the world. */
uint64_t group_hash(MPI_Group group);
int group_leader(MPI_Group group); /* the world rank of its rank 0 */
void groups_use(MPI_Group whole_job);
#endif
