/* The source of the stored experiments: rank 1 waits 0.3 s for a message, and two threads 0.2 s for their partners. */
#include <epik_user.h>
#include <mpi.h>
#include <omp.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, level, found, data[25] = {0};
    MPI_Comm copy;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    EPIK_USER_REG(step, "step");
    for (int i = 0; i < 3; i++) {
        EPIK_USER_START(step);
        if (rank == 0) {
            usleep(100000);
            MPI_Send(data, 25, MPI_INT, 1, 7, copy);
        } else {
            MPI_Recv(data, 25, MPI_INT, 0, 7, copy, MPI_STATUS_IGNORE);
        }
        MPI_Barrier(copy);
        EPIK_USER_END(step);
    }
    for (int i = 0; i < 1000; i++)
        MPI_Iprobe(MPI_ANY_SOURCE, 9, copy, &found, MPI_STATUS_IGNORE);
#pragma omp parallel num_threads(2)
    usleep(200000 * omp_get_thread_num());
    /* Since format 2, which has short forms for them. */
    EPIK_USER_REG(repeats, "repeats");
    EPIK_USER_START(repeats);
    for (int i = 0; i < 100; i++) {
#pragma omp parallel num_threads(2)
        {
#pragma omp barrier
        }
    }
    EPIK_USER_END(repeats);
    /* Since format 3, which thins the journals of a long run. */
    for (int i = 0; argc > 1 && i < 100; i++) {
        EPIK_USER_START(step);
        for (int k = 0; !rank && k < 1000; k++)
            MPI_Sendrecv(data, 0, MPI_INT, 0, 0, data + 1, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        usleep(10000 * rank);
        MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, copy);
        EPIK_USER_END(step);
    }
    return MPI_Finalize();
}
