/* Two ranks. In each scene rank 1 is late by DELAY milliseconds, and rank 0 waits for it. */
#include "scenes.h"

enum { DELAY = 250, LARGE = 1 << 18 };
static int out[LARGE], in[LARGE];
static MPI_Comm inter, line;
static MPI_Group partner;
static MPI_Win window;
static MPI_File shared_file;

static double arrivals[64];
static int arrival_count;

/* On a busy machine the ranks neither start together nor wake on time, so they note how late rank 1 really was. */
static SCENE dawdle(void)
{
    struct timespec now;
    if (rank == 1)
        doze(DELAY);
    clock_gettime(CLOCK_MONOTONIC, &now);
    arrivals[arrival_count++] = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void send_late(MPI_Comm comm, int dest)
{
    dawdle();
    if (rank == 1)
        MPI_Send(out, 1, MPI_INT, dest, 5, comm);
}

static SCENE late_sender(void)
{
    send_late(WORLD, 0);
    if (rank == 0)
        MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
}

static SCENE wrong_order(void)
{
    if (rank == 1)
        MPI_Send(out, 1, MPI_INT, 0, 6, WORLD);
    send_late(WORLD, 0);
    for (int tag = 5; rank == 0 && tag <= 6; tag++)
        MPI_Recv(in, 1, MPI_INT, 1, tag, WORLD, MPI_STATUS_IGNORE);
}

static SCENE late_receiver(void)
{
    dawdle();
    if (rank == 0)
        MPI_Send(out, LARGE, MPI_INT, 1, 0, WORLD);
    else
        MPI_Recv(in, LARGE, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static SCENE again(MPI_Request *requests)
{
    MPI_Status statuses[2];
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, statuses);
}

static SCENE persistent(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Recv_init(in, 1, MPI_INT, !rank, 0, WORLD, &requests[0]);
    MPI_Send_init(out, 1, MPI_INT, !rank, 0, WORLD, &requests[1]);
    again(requests);
    dawdle();
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, statuses);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* A receive that is freed must use up its message, or the next one would seem to have come early. */
static SCENE after_free(void)
{
    MPI_Request request;
    if (rank == 0) {
        MPI_Irecv(&in[1], 1, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, &request);
        MPI_Request_free(&request);
        CHECK(request == MPI_REQUEST_NULL);
    }
    PMPI_Barrier(WORLD);
    if (rank == 1)
        MPI_Send(out, 1, MPI_INT, 0, 5, WORLD);
    send_late(WORLD, 0);
    if (rank == 0)
        MPI_Recv(in, 1, MPI_INT, 1, 5, WORLD, MPI_STATUS_IGNORE);
}

static SCENE barrier(void)
{
    dawdle();
    MPI_Barrier(WORLD);
}

static SCENE allreduce(void)
{
    dawdle();
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);
}

static SCENE reduce(void)
{
    dawdle();
    MPI_Reduce(out, in, 1, MPI_INT, MPI_SUM, 0, WORLD);
}

static SCENE broadcast(void)
{
    dawdle();
    MPI_Bcast(in, 1, MPI_INT, 1, WORLD);
}

static SCENE scan(void)
{
    MPI_Comm reversed;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    dawdle();
    MPI_Scan(out, in, 1, MPI_INT, MPI_SUM, reversed);
    MPI_Comm_free(&reversed);
}

static SCENE split(void)
{
    MPI_Comm alone;
    dawdle();
    MPI_Comm_split(WORLD, rank, 0, &alone);
}

static SCENE open_file(void)
{
    dawdle();
    CHECK(!MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &shared_file));
}

/* The ranks' data interleave, so that the library has to combine them. */
static SCENE write_file(void)
{
    MPI_Datatype comb;
    MPI_Type_vector(64, 1, 2, MPI_INT, &comb);
    MPI_Type_commit(&comb);
    MPI_File_set_view(shared_file, rank * (MPI_Offset)sizeof(int), MPI_INT, comb, "native", MPI_INFO_NULL);
    dawdle();
    MPI_File_write_all(shared_file, out, 64, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&shared_file);
}

static SCENE probe(void)
{
    send_late(WORLD, 0);
    if (rank == 0) {
        MPI_Probe(MPI_ANY_SOURCE, 5, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(in, 1, MPI_INT, 1, 5, WORLD, MPI_STATUS_IGNORE);
    }
}

static SCENE matched_probe(void)
{
    MPI_Message message;
    send_late(WORLD, 0);
    if (rank == 0) {
        MPI_Mprobe(1, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(in, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    }
}

static SCENE iallreduce(void)
{
    MPI_Request request;
    dawdle();
    MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static SCENE ibarrier(void)
{
    MPI_Request request;
    dawdle();
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static SCENE neighbours(void)
{
    dawdle();
    MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, line);
}

static SCENE alltoallv(void)
{
    int out_counts[2] = {rank, 0}, in_counts[2] = {0, !rank}, places[2] = {0, 0};
    dawdle();
    MPI_Alltoallv(out, out_counts, places, MPI_INT, in, in_counts, places, MPI_INT, WORLD);
}

static SCENE inter_message(void)
{
    send_late(inter, 0);
    if (rank == 0)
        MPI_Recv(in, 1, MPI_INT, 0, 5, inter, MPI_STATUS_IGNORE);
}

static SCENE inter_broadcast(void)
{
    dawdle();
    MPI_Bcast(in, 1, MPI_INT, rank == 1 ? MPI_ROOT : 0, inter);
}

static SCENE open_epoch(void)
{
    MPI_Win_fence(0, window);
}

static SCENE fence(void)
{
    open_epoch();
    MPI_Put(out, 3, MPI_INT, !rank, 0, 3, MPI_INT, window);
    dawdle();
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
}

static void epoch(int is_origin)
{
    dawdle();
    if (is_origin) {
        MPI_Win_start(partner, 0, window);
        MPI_Put(out, 1, MPI_INT, !rank, 0, 1, MPI_INT, window);
        MPI_Win_complete(window);
    } else {
        MPI_Win_post(partner, 0, window);
        MPI_Win_wait(window);
    }
}

static SCENE late_post(void)
{
    epoch(rank == 0);
}

static SCENE early_wait(void)
{
    epoch(rank == 1);
}

/* The lock is on the waiting rank's own memory, so that its holder needs nobody else to make progress. */
static SCENE lock(void)
{
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(in, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_flush(0, window);
    }
    PMPI_Barrier(WORLD);
    dawdle();
    if (rank == 0)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Win_unlock(0, window);
}

static SCENE test_loop(void)
{
    MPI_Request request, finished = MPI_REQUEST_NULL;
    long polls = 0;
    send_late(WORLD, 0);
    if (rank == 1)
        return;
    MPI_Irecv(in, 1, MPI_INT, 1, 5, WORLD, &request);
    for (int done = 0; !done; polls += 2) {
        MPI_Test(&finished, &done, MPI_STATUS_IGNORE);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    printf("test_loop %ld\n", polls);
}

static SCENE window_loop(void)
{
    dawdle();
    if (rank == 1) {
        MPI_Win_start(partner, 0, window);
        MPI_Win_complete(window);
        return;
    }
    MPI_Win_post(partner, 0, window);
    for (int done = 0; !done;)
        MPI_Win_test(window, &done);
}

static SCENE status_loop(void)
{
    MPI_Request request;
    send_late(WORLD, 0);
    if (rank == 1)
        return;
    MPI_Irecv(in, 1, MPI_INT, 1, 5, WORLD, &request);
    for (int done = 0; !done;)
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static SCENE iprobe_loop(void)
{
    MPI_Request none = MPI_REQUEST_NULL;
    MPI_Status status;
    long polls = 0;
    send_late(WORLD, 0);
    if (rank == 1)
        return;
    for (int found = 0, index; !found; polls += 3) {
        MPI_Testsome(1, &none, &found, &index, &status);
        MPI_Iprobe(1, 6, WORLD, &found, MPI_STATUS_IGNORE);
        MPI_Iprobe(1, 5, WORLD, &found, MPI_STATUS_IGNORE);
    }
    MPI_Recv(in, 1, MPI_INT, 1, 5, WORLD, MPI_STATUS_IGNORE);
    printf("iprobe_loop %ld\n", polls);
}

static SCENE test(MPI_Request *request, int *done)
{
    MPI_Test(request, done, MPI_STATUS_IGNORE);
}

static SCENE progress(MPI_Request *request, int *done)
{
    test(request, done);
}

static inline __attribute__((always_inline)) void poll_loop(const char *scene, int work, int uses_helpers)
{
    MPI_Request request;
    long polls = 0;
    send_late(WORLD, 0);
    if (rank == 1)
        return;
    MPI_Irecv(in, 1, MPI_INT, 1, 5, WORLD, &request);
    for (int done = 0; !done; polls++) {
        for (volatile int left = work; left; left--)
            continue;
        if (uses_helpers)
            progress(&request, &done);
        else
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    printf("%s %ld\n", scene, polls);
}

static SCENE helper_loop(void)
{
    poll_loop(__func__, 0, 1);
}

static SCENE working_loop(void)
{
    poll_loop(__func__, 20000, 0);
}

static SCENE working_helper_loop(void)
{
    poll_loop(__func__, 20000, 1);
}

int main(int argc, char **argv)
{
    MPI_Group world;
    int *memory;
    MPI_Init(&argc, &argv);
    learn_place();
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, !rank, 1, &inter);
    MPI_Cart_create(WORLD, 1, &size, (int[]){0}, 0, &line);
    MPI_Comm_group(WORLD, &world);
    MPI_Group_excl(world, 1, &rank, &partner);
    MPI_Win_allocate(64, sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
    void (*const scenes[])(void) = {late_sender,
                                    wrong_order,
                                    late_receiver,
                                    persistent,
                                    after_free,
                                    barrier,
                                    allreduce,
                                    reduce,
                                    broadcast,
                                    scan,
                                    split,
                                    open_file,
                                    write_file,
                                    probe,
                                    matched_probe,
                                    iallreduce,
                                    ibarrier,
                                    neighbours,
                                    alltoallv,
                                    inter_message,
                                    inter_broadcast,
                                    fence,
                                    late_post,
                                    early_wait,
                                    lock,
                                    test_loop,
                                    window_loop,
                                    status_loop,
                                    iprobe_loop,
                                    helper_loop,
                                    working_loop,
                                    working_helper_loop};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        PLAY(scenes[i]);
    MPI_Win_free(&window);
    dawdle();
    MPI_Finalize();
    FILE *file = fopen(rank ? "arrivals.1" : "arrivals.0", "w");
    for (int i = 0; i < arrival_count; i++)
        fprintf(file, "%.6f\n", arrivals[i]);
    return fclose(file);
}
