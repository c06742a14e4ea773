/* Rank 0 polls with each of MPI 4.1's calls for two messages, which come after 0.25 and 0.5 s, and prints what it
 * saw. Its handles go through MPI 5's conversions. */
#include "../../mpi/programs/scenes.h"

#if MPI_VERSION >= 5
static MPI_Request requests[2];
static MPI_Status statuses[2];
static int values[2];

static int is_receiver(void)
{
    for (int i = 0; i < 2; i++) {
        if (rank) {
            doze(250);
            MPI_Send(&(int){7 + i}, 1, MPI_INT, 0, i, MPI_Comm_fromint(MPI_Comm_toint(WORLD)));
        } else {
            MPI_Irecv(&values[i], 1, MPI_INT, 1, i, WORLD, &requests[i]);
        }
    }
    return !rank;
}

static void finish(void)
{
    CHECK(requests[1] != MPI_REQUEST_NULL);
    MPI_Waitall(2, requests, statuses);
    printf("%d %d %d\n", values[0], values[1], statuses[1].MPI_TAG);
}

static SCENE all(void)
{
    if (!is_receiver())
        return;
    for (int done = 0; !done;)
        MPI_Request_get_status_all(2, requests, &done, MPI_STATUSES_IGNORE);
    finish();
}

static SCENE any(void)
{
    if (!is_receiver())
        return;
    for (int i = 0; i < 2; i++) {
        int index, done = 0;
        while (!done)
            MPI_Request_get_status_any(2, requests, &index, &done, statuses);
        CHECK(index == i && statuses[0].MPI_TAG == i);
        if (!i)
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    finish();
}

/* The first request is reported again by every poll for the second. MPICH makes no progress then, hence the probe. */
static SCENE some(void)
{
    if (!is_receiver())
        return;
    for (int done = 0, indices[2], found; done < 2;) {
        MPI_Iprobe(1, 9, WORLD, &found, MPI_STATUS_IGNORE);
        MPI_Request_get_status_some(2, requests, &done, indices, statuses);
    }
    CHECK(statuses[0].MPI_TAG + statuses[1].MPI_TAG == 1);
    finish();
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    learn_place();
    PLAY(all);
    PLAY(any);
    PLAY(some);
    return MPI_Finalize();
}
#endif
