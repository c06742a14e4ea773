/* Rank 0 sleeps before a barrier. Every rank prints its host and the variable MARK; rank 0 echoes its input.
 * Arguments: the sleep in milliseconds, and the exit status. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static __attribute__((noinline)) void dawdle(long milliseconds)
{
    usleep(milliseconds * 1000);
}

int main(int argc, char **argv)
{
    int rank;
    char host[256] = "";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    gethostname(host, sizeof host - 1);
    const char *mark = getenv("MARK");
    printf("rank %d on %s, pid %d: %s\n", rank, host, (int)getpid(), mark ? mark : "");
    /* By whole lines: MPICH leaves stdout unbuffered, so another rank's line could land between two letters. */
    for (char line[256]; rank == 0 && getenv("ECHO") && fgets(line, sizeof line, stdin);)
        fputs(line, stdout);
    fflush(stdout);
    MPI_Bcast(host, 1, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank == 0 && argc > 1)
        dawdle(strtol(argv[1], NULL, 10));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
}
