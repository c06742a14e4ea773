/* Usage: random SEED STEPS. All ranks draw the same program: communicators come and go, and messages and collectives
 * of every form travel on them. Rank 0 prints a digest of all that arrived, and how many messages and bytes were sent.
 */
#include "scenes.h"

enum { MOST_COMMS = 6, MOST_RANKS = 8, BURST = 3, MOST_ITEMS = 3000 };

static unsigned long long state, digest, messages, bytes;
static MPI_Comm comms[MOST_COMMS];
static int out[MOST_RANKS * MOST_ITEMS], in[MOST_RANKS * MOST_ITEMS];

static int draw(int limit)
{
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int)((state >> 33) % (unsigned)limit);
}

static void absorb(const int *values, int count)
{
    for (int i = 0; i < count; i++)
        digest = digest * 1099511628211ULL + (unsigned)values[i];
}

static void complete(int way, int count, MPI_Request *requests)
{
    MPI_Status statuses[2 * BURST];
    int done = 0, index = 0, indices[2 * BURST];
    if (way == 0)
        MPI_Waitall(count, requests, statuses);
    for (int i = count; way == 1 && i--;)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    while (way == 2 && index != MPI_UNDEFINED)
        MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
    while (way == 3 && done != MPI_UNDEFINED)
        MPI_Waitsome(count, requests, &done, indices, statuses);
    while (way == 4 && !done)
        MPI_Testall(count, requests, &done, statuses);
    while (way == 5 && !(done && index == MPI_UNDEFINED))
        MPI_Testany(count, requests, &index, &done, MPI_STATUS_IGNORE);
    while (way == 6 && done != MPI_UNDEFINED)
        MPI_Testsome(count, requests, &done, indices, statuses);
    for (int i = 0; way == 7 && i < count; i += done)
        MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE);
}

static void receive(int way, int *buffer, int source, int tag, MPI_Comm comm, MPI_Request *request)
{
    MPI_Message message;
    int found = 0;
    *request = MPI_REQUEST_NULL;
    if (way == 1)
        MPI_Probe(source, tag, comm, MPI_STATUS_IGNORE);
    while (way == 2 && !found)
        MPI_Iprobe(source, tag, comm, &found, MPI_STATUS_IGNORE);
    if (way == 3)
        MPI_Mprobe(source, tag, comm, &message, MPI_STATUS_IGNORE);
    while (way == 4 && !found)
        MPI_Improbe(source, tag, comm, &found, &message, MPI_STATUS_IGNORE);
    if (way <= 2)
        MPI_Recv(buffer, MOST_ITEMS, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);
    else if (way == 3)
        MPI_Mrecv(buffer, MOST_ITEMS, MPI_INT, &message, MPI_STATUS_IGNORE);
    else if (way == 4)
        MPI_Imrecv(buffer, MOST_ITEMS, MPI_INT, &message, request);
    else
        MPI_Irecv(buffer, MOST_ITEMS, MPI_INT, source, tag, comm, request);
}

static void shift(MPI_Comm comm, int place, int members, int step)
{
    int distance = draw(MOST_RANKS) % members, send_way = draw(5), receive_way = draw(8), complete_way = draw(8);
    int dest = (place + distance) % members, source = (place + members - distance) % members;
    int count = draw(4) ? draw(20) : MOST_ITEMS, is_wild = draw(2);
    MPI_Request requests[2 * BURST];
    for (int i = 0; i < BURST; i++) {
        messages++;
        bytes += count * sizeof(int);
        if (send_way == 0) {
            MPI_Sendrecv(out, count, MPI_INT, dest, step, &in[i * MOST_ITEMS], MOST_ITEMS, MPI_INT, source, step, comm,
                         MPI_STATUS_IGNORE);
        } else if (send_way == 1) {
            MPI_Send_init(out, count, MPI_INT, dest, step, comm, &requests[i]);
            MPI_Start(&requests[i]);
        } else {
            (send_way == 2 ? MPI_Issend : MPI_Isend)(out, count, MPI_INT, dest, step, comm, &requests[i]);
        }
    }
    for (int i = 0; send_way && i < BURST; i++)
        receive(receive_way, &in[i * MOST_ITEMS], is_wild ? MPI_ANY_SOURCE : source, is_wild ? step : MPI_ANY_TAG, comm,
                &requests[BURST + i]);
    if (send_way)
        complete(complete_way, 2 * BURST, requests);
    for (int i = 0; i < BURST; i++) {
        if (send_way == 1)
            MPI_Request_free(&requests[i]);
        absorb(&in[i * MOST_ITEMS], count);
    }
}

#define EITHER(blocking, nonblocking, ...) (is_blocking ? blocking(__VA_ARGS__) : nonblocking(__VA_ARGS__, &request))

static void collective(MPI_Comm comm, int place, int members)
{
    int kind = draw(8), count = 1 + draw(9), root = draw(MOST_RANKS) % members, is_blocking = draw(2), way = draw(8);
    int out_counts[MOST_RANKS], in_counts[MOST_RANKS], places[MOST_RANKS];
    MPI_Request request;
    for (int i = 0; i < members; i++) {
        out_counts[i] = (place + 2 * i + count) % 3;
        in_counts[i] = (i + 2 * place + count) % 3;
        places[i] = 3 * i;
    }
    if (kind == 0)
        EITHER(MPI_Barrier, MPI_Ibarrier, comm);
    else if (kind == 1)
        EITHER(MPI_Bcast, MPI_Ibcast, place == root ? out : in, count, MPI_INT, root, comm);
    else if (kind == 2)
        EITHER(MPI_Allreduce, MPI_Iallreduce, out, in, count, MPI_INT, MPI_BXOR, comm);
    else if (kind == 3)
        EITHER(MPI_Gather, MPI_Igather, out, count, MPI_INT, in, count, MPI_INT, root, comm);
    else if (kind == 4)
        EITHER(MPI_Scatter, MPI_Iscatter, out, count, MPI_INT, in, count, MPI_INT, root, comm);
    else if (kind == 5)
        EITHER(MPI_Allgather, MPI_Iallgather, out, count, MPI_INT, in, count, MPI_INT, comm);
    else if (kind == 6)
        EITHER(MPI_Scan, MPI_Iscan, out, in, count, MPI_INT, MPI_MAX, comm);
    else
        EITHER(MPI_Alltoallv, MPI_Ialltoallv, out, out_counts, places, MPI_INT, in, in_counts, places, MPI_INT, comm);
    if (!is_blocking)
        complete(way, 1, &request);
    absorb(in, 100);
}

static void replace(MPI_Comm parent, int place, int step)
{
    int slot = 1 + draw(MOST_COMMS - 1), way = draw(4), colours = draw(256), keys = draw(256);
    MPI_Comm made;
    MPI_Group group;
    MPI_Request request;
    if (way == 0) {
        MPI_Comm_idup(parent, &made, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (way == 1) {
        MPI_Comm_group(parent, &group);
        MPI_Comm_create_group(parent, group, 10000 + step % 2, &made);
        MPI_Group_free(&group);
    } else {
        MPI_Comm_split(way == 2 ? parent : WORLD, colours >> rank & 1, (keys >> place & 3), &made);
    }
    if (comms[slot] != WORLD)
        MPI_Comm_free(&comms[slot]);
    comms[slot] = made;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    learn_place();
    CHECK(argc == 3 && size <= MOST_RANKS);
    state = strtoull(argv[1], NULL, 10);
    for (int i = 0; i < MOST_COMMS; i++)
        comms[i] = WORLD;
    for (int step = 0; step < atoi(argv[2]); step++) {
        MPI_Comm comm = comms[draw(MOST_COMMS)];
        int place, members, action = draw(10);
        MPI_Comm_rank(comm, &place);
        MPI_Comm_size(comm, &members);
        for (int i = 0; i < 100; i++)
            out[i] = step * 1000 + rank * 100 + i;
        if (action < 5)
            shift(comm, place, members, step);
        else if (action < 9)
            collective(comm, place, members);
        else
            replace(comm, place, step);
    }
    unsigned long long own[3] = {digest, messages, bytes}, sums[3];
    MPI_Reduce(own, sums, 3, MPI_UNSIGNED_LONG_LONG, MPI_SUM, 0, WORLD);
    if (rank == 0)
        printf("%llu %llu %llu\n", sums[0], sums[1], sums[2]);
    return MPI_Finalize();
}
