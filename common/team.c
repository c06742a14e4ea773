#include "common/team.h"

#include <mpi.h>

enum { PIECE = 1 << 30 }; /* MPI counts are ints */

typedef ARRAY(MPI_Request) request_array;

static bool has_launcher(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK",   "PMI_RANK",    "PMI_ID",
                                            "PALS_RANKID",          "ALPS_APP_PE", "MPIRUN_RANK", "SLURM_STEP_ID"};
    for (size_t i = 0; i < LENGTH(variables); i++)
        if (getenv(variables[i]))
            return true;
    return false;
}

struct team team_start(int *argc, char ***argv)
{
    struct team team = {.size = 1, .uses_mpi = has_launcher()};
    if (team.uses_mpi) {
        int provided;
        MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided);
        MPI_Comm_rank(MPI_COMM_WORLD, &team.rank);
        MPI_Comm_size(MPI_COMM_WORLD, &team.size);
    }
    return team;
}

void team_end(const struct team *team)
{
    if (team->uses_mpi)
        MPI_Finalize();
}

bool team_all_ok(const struct team *team, bool ok, struct error *err)
{
    if (team->size == 1)
        return ok;
    int failing = ok ? team->size : team->rank;
    MPI_Allreduce(MPI_IN_PLACE, &failing, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (failing < team->size)
        MPI_Bcast(err->message, sizeof err->message, MPI_CHAR, failing, MPI_COMM_WORLD);
    return failing == team->size;
}

static int piece_at(size_t done, size_t count)
{
    return count - done < PIECE ? (int)(count - done) : PIECE;
}

static void reduce(const struct team *team, enum team_operation operation, void *values, size_t count,
                   MPI_Datatype type)
{
    MPI_Op operations[] = {[TEAM_SUM] = MPI_SUM, [TEAM_MIN] = MPI_MIN, [TEAM_MAX] = MPI_MAX};
    for (size_t done = 0; team->size > 1 && done < count; done += PIECE)
        MPI_Allreduce(MPI_IN_PLACE, (uint64_t *)values + done, piece_at(done, count), type, operations[operation],
                      MPI_COMM_WORLD);
}

static void flip_signs(uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] ^= 1ULL << 63;
}

void team_reduce_u64(const struct team *team, enum team_operation operation, uint64_t *values, size_t count)
{
    /* Some releases of both MPI libraries compare unsigned numbers as signed, so give them signed ones. */
    size_t ordered = operation == TEAM_SUM ? 0 : count;
    flip_signs(values, ordered);
    reduce(team, operation, values, count, operation == TEAM_SUM ? MPI_UINT64_T : MPI_INT64_T);
    flip_signs(values, ordered);
}

void team_reduce_double(const struct team *team, enum team_operation operation, double *values, size_t count)
{
    reduce(team, operation, values, count, MPI_DOUBLE);
}

void team_broadcast(const struct team *team, int root, byte_array *bytes)
{
    if (team->size == 1)
        return;
    uint64_t count = bytes->count;
    MPI_Bcast(&count, 1, MPI_UINT64_T, root, MPI_COMM_WORLD);
    array_reserve(bytes, count);
    bytes->count = count;
    for (size_t done = 0; done < count; done += PIECE)
        MPI_Bcast(bytes->items + done, piece_at(done, count), MPI_BYTE, root, MPI_COMM_WORLD);
}

static void start_send(request_array *requests, const byte_array *bytes, int peer)
{
    for (size_t done = 0; done < bytes->count; done += PIECE)
        MPI_Isend(bytes->items + done, piece_at(done, bytes->count), MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                  array_add(requests));
}

static void start_receive(request_array *requests, byte_array *bytes, size_t count, int peer)
{
    bytes->count = count;
    if (count)
        array_reserve(bytes, count);
    for (size_t done = 0; done < count; done += PIECE)
        MPI_Irecv(bytes->items + done, piece_at(done, count), MPI_BYTE, peer, 0, MPI_COMM_WORLD, array_add(requests));
}

static void finish(request_array *requests)
{
    ARRAY_EACH (request, requests)
        MPI_Wait(request, MPI_STATUS_IGNORE);
    array_free(requests);
}

static void move(byte_array *to, byte_array *from)
{
    array_free(to);
    *to = *from;
    *from = (byte_array){0};
}

void team_exchange(const struct team *team, byte_array *outgoing, byte_array *incoming)
{
    move(&incoming[team->rank], &outgoing[team->rank]);
    if (team->size == 1)
        return;
    uint64_t *counts = xcalloc(team->size, sizeof *counts);
    for (int peer = 0; peer < team->size; peer++)
        counts[peer] = outgoing[peer].count;
    MPI_Alltoall(MPI_IN_PLACE, 1, MPI_UINT64_T, counts, 1, MPI_UINT64_T, MPI_COMM_WORLD);
    request_array requests = {0};
    for (int peer = 0; peer < team->size; peer++)
        if (peer != team->rank)
            start_receive(&requests, &incoming[peer], counts[peer], peer);
    for (int step = 1; step < team->size; step++) {
        int peer = (team->rank + step) % team->size;
        start_send(&requests, &outgoing[peer], peer);
    }
    finish(&requests);
    for (int peer = 0; peer < team->size; peer++)
        array_free(&outgoing[peer]);
    free(counts);
}

byte_array *team_gather(const struct team *team, byte_array *own)
{
    uint64_t count = own->count, *counts = xcalloc(team->rank ? 1 : team->size, sizeof *counts);
    if (team->size > 1)
        MPI_Gather(&count, 1, MPI_UINT64_T, counts, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    request_array requests = {0};
    byte_array *arrays = NULL;
    if (team->rank) {
        start_send(&requests, own, 0);
    } else {
        arrays = xcalloc(team->size, sizeof *arrays);
        move(&arrays[0], own);
        for (int peer = 1; peer < team->size; peer++)
            start_receive(&requests, &arrays[peer], counts[peer], peer);
    }
    finish(&requests);
    array_free(own);
    free(counts);
    return arrays;
}

void team_free_arrays(const struct team *team, byte_array *arrays)
{
    for (int rank = 0; arrays && rank < team->size; rank++)
        array_free(&arrays[rank]);
    free(arrays);
}
