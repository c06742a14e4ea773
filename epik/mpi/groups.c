/* Sets of ranks that events name: the sources of an irregular collective, and the partners of an RMA epoch. Each is
 * defined by its world ranks, and found by its hash in a direct-mapped cache. */
#include "epik/mpi/scopes.h"

#include <stdlib.h>

enum { CACHED_GROUPS = 1024, CHUNK = 256 };

static MPI_Group world;

/* A group that has been evicted is just defined again. */
static struct {
    uint64_t hash;
    uint32_t number;
} cache[CACHED_GROUPS];
static uint32_t last_number;

void groups_use(MPI_Group whole_job)
{
    world = whole_job;
}

int group_leader(MPI_Group group)
{
    int first = 0, leader;
    PMPI_Group_translate_ranks(group, 1, &first, world, &leader);
    return leader;
}

uint64_t group_hash(MPI_Group group)
{
    int size, ranks[CHUNK], in_world[CHUNK];
    uint64_t hash = 0;
    PMPI_Group_size(group, &size);
    for (int done = 0; done < size; done += CHUNK) {
        int count = size - done < CHUNK ? size - done : CHUNK;
        for (int i = 0; i < count; i++)
            ranks[i] = done + i;
        PMPI_Group_translate_ranks(group, count, ranks, world, in_world);
        for (int i = 0; i < count; i++) {
            if (in_world[i] == MPI_UNDEFINED)
                return 0;
            hash = hash_add(hash, (uint64_t)in_world[i]);
        }
    }
    return hash;
}

static uint32_t cached_number(uint64_t hash)
{
    handles_lock();
    uint32_t number = cache[hash % CACHED_GROUPS].hash == hash ? cache[hash % CACHED_GROUPS].number : 0;
    handles_unlock();
    return number;
}

/* Without `ranks`, the first `count` members. */
static uint32_t define(uint64_t hash, MPI_Group group, const int *ranks, int count)
{
    size_t size = (size_t)count * sizeof(int);
    int *in_world = size <= JOURNAL_MAX_BLOB ? calloc(2 * (size_t)count + 1, sizeof *in_world) : NULL;
    if (!in_world)
        return 0;
    int *in_group = in_world + count;
    for (int i = 0; i < count; i++)
        in_group[i] = ranks ? ranks[i] : i;
    if (count)
        PMPI_Group_translate_ranks(group, count, in_group, world, in_world);
    handles_lock();
    uint32_t number = ++last_number;
    cache[hash % CACHED_GROUPS].hash = hash;
    cache[hash % CACHED_GROUPS].number = number;
    handles_unlock();
    epk_define(MPI_DEFINE_GROUP, EPK_FIELDS(number), in_world, size);
    free(in_world);
    return number;
}

uint32_t group_of_ranks(MPI_Comm handle, const struct comm *comm, const int *ranks, int count)
{
    uint64_t hash = hash_add(hash_bytes(ranks, (size_t)count * sizeof *ranks), comm->member.identity);
    uint32_t number = cached_number(hash);
    if (number)
        return number;
    MPI_Group group;
    (comm->member.remote_size ? PMPI_Comm_remote_group : PMPI_Comm_group)(handle, &group);
    number = define(hash, group, ranks, count);
    PMPI_Group_free(&group);
    return number;
}

uint32_t group_of_handle(MPI_Group group)
{
    int size;
    if (!group || group == MPI_GROUP_NULL)
        return 0;
    PMPI_Group_size(group, &size);
    uint64_t hash = group_hash(group);
    uint32_t number = cached_number(hash);
    return number || (size && !hash) ? number : define(hash, group, NULL, size);
}
