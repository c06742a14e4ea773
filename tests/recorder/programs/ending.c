/* Iterates, and then rank 1 ends in the given way. Usage: ending HOW ITERATIONS [CALLS].
 * After each iteration a rank stores its process id and its count in the file "progress.<rank>". */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
static volatile long sum;

KEEP static void work(void)
{
    sum = sum + 1;
}

KEEP static void iteration(long calls)
{
    while (calls--)
        work();
    MPI_Barrier(MPI_COMM_WORLD);
}

KEEP static void fail(const char *how)
{
    if (!strcmp(how, "abort"))
        MPI_Abort(MPI_COMM_WORLD, 5);
    if (!strcmp(how, "segv"))
        raise(SIGSEGV);
    if (!strcmp(how, "kill"))
        raise(SIGKILL);
    if (!strcmp(how, "exit"))
        exit(3);
    while (!strcmp(how, "hang"))
        pause();
}

int main(int argc, char **argv)
{
    int rank;
    char name[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(name, sizeof name, "progress.%d", rank);
    int file = open(name, O_WRONLY | O_CREAT, 0600);
    long iterations = strtol(argv[2], NULL, 10), calls = argc > 3 ? strtol(argv[3], NULL, 10) : 1;
    for (long progress[] = {getpid(), 1}; progress[1] <= iterations; progress[1]++) {
        iteration(calls);
        if (pwrite(file, progress, sizeof progress, 0) < 0)
            return 1;
        while (!access("hold", F_OK))
            usleep(1000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        fail(argv[1]);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("sum %ld\n", sum);
    return MPI_Finalize();
}
