/* Two ranks use what MPI 4 added: large counts, persistent collectives and MPI_Isendrecv. */
#include "scenes.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    learn_place();
#if MPI_VERSION >= 4
    int out[8] = {0}, in[8];
    MPI_Request request;
    MPI_Sendrecv_c(out, 3, MPI_INT, !rank, 0, in, 3, MPI_INT, !rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Allgatherv_c(out, rank + 1, MPI_INT, in, (MPI_Count[]){1, 2}, (MPI_Aint[]){0, 1}, MPI_INT, WORLD);
    MPI_Isendrecv(out, 5, MPI_INT, !rank, 1, in, 5, MPI_INT, !rank, 1, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce_init(out, in, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    for (int round = 0; round < 3; round++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    puts("used");
#endif
    return MPI_Finalize();
}
