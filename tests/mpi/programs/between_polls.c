/* What a loop of quick polls does beside polling: between_polls blocks|waits|often. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/timerfd.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wattributes" /* they are GCC's, which builds this */
#define APART __attribute__((noinline, noipa, optimize("no-optimize-sibling-calls")))

enum { QUERIES = 2000000, ROUNDS = 5, QUARTER_US = 250000, SHORT_WAITS = 300, SHORT_US = 2000 };

/* Inside the C library, where no wrapper sees it. */
static void block(void)
{
    uint64_t expiries;
    FILE *timer = fdopen(timerfd_create(CLOCK_MONOTONIC, 0), "r");
    timerfd_settime(fileno(timer), 0, &(struct itimerspec){.it_value.tv_nsec = 1000L * QUARTER_US / ROUNDS}, NULL);
    if (!fread_unlocked(&expiries, sizeof expiries, 1, timer))
        MPI_Abort(MPI_COMM_WORLD, 1);
}

/* The poll after the blocking succeeds. */
APART static void blocks(int polls)
{
    int value, is_done = 0;
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&polls, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    for (int poll = 0; !is_done; poll++) {
        if (poll == polls)
            block();
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    }
}

APART static void waits(void)
{
    int value, is_done = 0;
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&is_done, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    while (!is_done)
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
}

APART static void afterwards(void)
{
    usleep(QUARTER_US);
}

static void answer_after(int us)
{
    int value;
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    usleep(us);
    MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (*argv[1] == 'b') {
        for (int i = 0; !rank && i < QUERIES; i++) /* to go over the budget */
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        for (int round = 0; round < ROUNDS; round++)
            rank ? answer_after(QUARTER_US / ROUNDS / 2) : blocks(1000 + 7 * round);
    } else if (*argv[1] == 'o') {
        for (int round = 0; round < SHORT_WAITS; round++)
            rank ? answer_after(SHORT_US) : waits();
    } else if (rank) {
        answer_after(QUARTER_US);
    } else {
        waits();
        afterwards();
    }
    return MPI_Finalize();
}
