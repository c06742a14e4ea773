#include "epik/shmem/pes.h"

#include "epik/mpi/startup.h"
#include "epik/shmem/symmetric.h"

#include <stdio.h>

enum { THREAD_SERIALIZED = 2, THREAD_MULTIPLE = 3, MOST_LOG_STRIDE = 30 };

const struct active_set *all_pes;
static bool has_started; /* a second start has no effect */
static HANDLE_TABLE(sets);
static pthread_mutex_t defining = PTHREAD_MUTEX_INITIALIZER;

void pes_prepare(void)
{
    if (!has_started)
        startup_prepare();
}

void pes_started(const int *thread_level)
{
    if (has_started)
        return;
    has_started = true;
    startup_world_begins();
    startup_call_ends();
    if (!mpi_is_up)
        return;
    /* MPI may have been started with a lower level. */
    handles_are_shared |= thread_level && *thread_level >= THREAD_SERIALIZED;
    if (thread_level && *thread_level == THREAD_MULTIPLE) {
        comms_are_concurrent = true;
        epk_define(MPI_DEFINE_THREADED, 0, NULL, NULL, 0);
    }
    symmetric_start();
    epk_define(SHMEM_DEFINE_START, 0, NULL, NULL, 0);
    all_pes = active_set_find(0, 0, comm_world.member.size);
    if (all_pes)
        epk_define(SHMEM_DEFINE_ALL_PES, EPK_FIELDS(all_pes->scope.number), NULL, 0);
}

bool pes_ending(void)
{
    if (all_pes)
        startup_call_begins();
    return all_pes;
}

void pes_ended(void)
{
    int is_finalized = 0;
    all_pes = NULL;
    startup_call_ends();
    PMPI_Finalized(&is_finalized);
    if (is_finalized)
        startup_world_ended();
}

void pes_note_sync_point(const struct call *call)
{
    if (!comms_are_concurrent)
        epk_note_sync_point(call->end);
}

/* The window takes over the number of its communicator, which no record names. */
static void define(const struct active_set *set, int start, int stride)
{
    uint32_t number = set->scope.number;
    uint64_t window = hash_add(set->scope.handle.key, 0);
    struct mpi_membership member = {.identity = set->scope.handle.key, .rank = set->rank, .size = set->size};
    char name[80] = "all PEs";
    if (set->size != comm_world.member.size)
        snprintf(name, sizeof name, "the active set of %d from PE %d with stride %d", set->size, start, stride);
    epk_define(MPI_DEFINE_COMM, EPK_FIELDS(number, (uint64_t)start, (uint64_t)stride), &member, sizeof member);
    scope_name(&set->scope, name);
    epk_define(MPI_DEFINE_WINDOW, EPK_FIELDS(number, number, window), NULL, 0);
    scope_name(&set->scope, name);
}

const struct active_set *active_set_find(int start, int log_stride, int size)
{
    if (start < 0 || size < 1 || log_stride < 0 || log_stride > MOST_LOG_STRIDE)
        return NULL;
    int stride = size == 1 ? 1 : 1 << log_stride, offset = comm_world.member.rank - start;
    if (offset < 0 || offset % stride || offset / stride >= size ||
        start + (int64_t)stride * (size - 1) >= comm_world.member.size)
        return NULL;
    uint64_t identity =
        hash_add(hash_add(hash_bytes("SHMEM", 5), (uint64_t)start << 32 | (uint32_t)stride), (uint64_t)size);
    pthread_mutex_lock(&defining);
    struct active_set *set = scope_find(&sets, identity);
    if (!set && (set = scope_create(&sets, identity, sizeof *set))) {
        set->rank = offset / stride;
        set->size = size;
        define(set, start, stride);
    }
    pthread_mutex_unlock(&defining);
    return set;
}
