/* Rank 0 polls for a message that rank 1 sends after a quarter of a second of work, and spares its core meanwhile. */
#include "scenes.h"

#include <poll.h>
#include <sched.h>
#include <sys/select.h>
#include <unistd.h>

static int value;

static SCENE work(void)
{
    doze(250);
}

static SCENE nap(void)
{
    doze(1);
}

static SCENE test(MPI_Request *request, int *done)
{
    CHECK(MPI_Test(request, done, MPI_STATUS_IGNORE) == MPI_SUCCESS);
}

static inline __attribute__((always_inline)) void compute(double seconds)
{
    for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;)
        continue;
}

#define TEST MPI_Test(&request, &done, MPI_STATUS_IGNORE)
#define LOOP(name, polling, between)                          \
    static SCENE name(void)                                   \
    {                                                         \
        MPI_Request request;                                  \
        int done;                                             \
        long polls = 1;                                       \
        if (rank == 1) {                                      \
            work();                                           \
            MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);        \
            return;                                           \
        }                                                     \
        MPI_Irecv(&value, 1, MPI_INT, 1, 0, WORLD, &request); \
        for (; polling, !done; polls++)                       \
            between;                                          \
        printf("%s %ld\n", __func__, polls);                  \
    }

LOOP(with_usleep, TEST, usleep(100))
LOOP(with_nanosleep, TEST, doze(1))
LOOP(with_yield, TEST, sched_yield())
LOOP(with_poll, TEST, poll(NULL, 0, 1))
LOOP(with_select, TEST, select(0, NULL, NULL, NULL, &(struct timeval){0, 500}))
LOOP(with_one_sleep, TEST, doze(270))
LOOP(with_nap, TEST, nap())
LOOP(with_helpers, test(&request, &done), nap())
LOOP(busy, TEST, compute(0.001))
LOOP(busy_and_sleepy, TEST, (compute(0.0005), doze(2)))

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    learn_place();
    void (*const scenes[])(void) = {with_usleep,    with_nanosleep, with_yield,   with_poll, with_select,
                                    with_one_sleep, with_nap,       with_helpers, busy,      busy_and_sleepy};
    /* On a busy machine the ranks neither start together nor wake on time, so rank 0 notes how long it really took. */
    FILE *lengths = fopen(rank ? "/dev/null" : "lengths", "w");
    CHECK(lengths);
    for (size_t i = 0; i < (argc > 1 ? 2 : sizeof scenes / sizeof *scenes); i++) {
        PMPI_Barrier(WORLD);
        double start = MPI_Wtime();
        scenes[i]();
        fprintf(lengths, "%f\n", MPI_Wtime() - start);
    }
    fclose(lengths);
    return MPI_Finalize();
}
