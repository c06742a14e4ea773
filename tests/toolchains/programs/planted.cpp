// The same as planted.c. Each step ends in an exception, which skips react's return.
#include <chrono>
#include <iostream>
#include <mpi.h>
#include <thread>

namespace chemistry
{
[[gnu::noinline, gnu::flatten]] void react(int rank)
{
    std::this_thread::sleep_for(std::chrono::milliseconds(rank ? 1 : 500));
    throw rank + 1;
}
} // namespace chemistry

int main(int argc, char **argv)
{
    int rank, total = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 4; step++) {
        try {
            chemistry::react(rank);
        } catch (int own) {
            int sum;
            MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            total += sum;
        }
    }
    if (!rank)
        std::cout << total << std::endl;
    return MPI_Finalize();
}
