/* Runs of which only a part gets recorded or analysed. Usage: partial SCENE.
 * late: many short calls and even work, on rank 0 alone with "one", and then rank 1 works alone unless "even".
 * threads: thread 0 of each rank has more work. after: all the work follows MPI_Finalize. */
#include "../napping.h"

#include <mpi.h>
#include <omp.h>
#include <string.h>
#include <unistd.h>

__attribute__((noinline)) static void work(int milliseconds)
{
    usleep(1000 * milliseconds);
}

static void late(const char *scene, int rank)
{
    int sent = 0, received;
    for (int step = 0; step < 20; step++) {
        work(100);
        for (int i = 0; i < (rank && strstr(scene, "one") ? 0 : 20000); i++)
            MPI_Sendrecv(&sent, 1, MPI_INT, 0, 0, &received, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank && !strstr(scene, "even"))
        work(1000);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int provided, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strstr(argv[1], "late"))
        late(argv[1], rank);
    for (int step = 0; step < 4 && !strcmp(argv[1], "threads"); step++) {
#pragma omp parallel num_threads(2)
        work(omp_get_thread_num() ? 100 : 600);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    if (!strcmp(argv[1], "after"))
        work(2000);
}
