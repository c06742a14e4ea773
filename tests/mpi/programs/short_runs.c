/* One rank fills its journal with short runs of polls, so that some of them meet a spill. */
#include "scenes.h"

enum { TERMS = 4096 }; /* so that a call lasts many steps of a coarse clock */
static int terms[TERMS], sums[TERMS];

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int run = 0; run < 30000; run++) {
        for (int poll = 0, found; poll < 3; poll++)
            MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE);
        MPI_Reduce_local(terms, sums, TERMS, MPI_INT, MPI_SUM);
    }
    return MPI_Finalize();
}
