/* Rank 0 blocks in fetch(), in the way that the argument names, and then both ranks compute alike. Each prints
 * how long the two functions took, which is more than planned on a busy machine. */
static long long spin_ns;
#define SPIN_NS spin_ns
#include "../../napping.h"
#include "burn.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STEPS = 4, BLOCKED_US = 300000 };
static const struct timespec length = {0, BLOCKED_US * 1000L};

static int slow_file(void)
{
    int file = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(file, 0, &(struct itimerspec){.it_value = length}, NULL);
    return file;
}

/* A child inherits the lock, and keeps it until it ends. */
static void lock_for_a_while(void)
{
    int file = open("lock", O_CREAT | O_RDWR, 0600);
    flock(file, LOCK_EX);
    if (!fork()) {
        usleep(BLOCKED_US);
        _exit(0);
    }
    close(file);
}

/* Samples come by CPU time. */
#define BURN_UNTIL_SAMPLED                                              \
    for (clock_t last = clock() + CLOCKS_PER_SEC / 20; clock() < last;) \
    BURN(0.02)

NOINLINE long fetch(const char *how)
{
    long word = 0;
    if (!strcmp(how, "sleep"))
        usleep(BLOCKED_US); /* sleep */
    else if (!strcmp(how, "read"))
        word = read(slow_file(), &word, sizeof word); /* read */
    else if (!strcmp(how, "fread"))
        word = (long)fread(&word, sizeof word, 1, fdopen(slow_file(), "r")); /* fread */
    else if (!strcmp(how, "fscanf"))
        word = fscanf(fdopen(slow_file(), "r"), "%c", (char *)&word); /* fscanf */
    else if (!strcmp(how, "poll"))
        poll(&(struct pollfd){slow_file(), POLLIN, 0}, 1, -1); /* poll */
    else if (!strcmp(how, "futex"))
        syscall(SYS_futex, &word, FUTEX_WAIT, 0, &length); /* futex */
    else if (!strcmp(how, "flock")) {
        lock_for_a_while();
        int file = open("lock", O_RDWR);
        flock(file, LOCK_EX); /* flock */
        close(file);
    } else if (!strcmp(how, "unwrapped")) {
        BURN_UNTIL_SAMPLED;
        word = getc(fdopen(slow_file(), "r"));
        BURN_UNTIL_SAMPLED;
    } else if (!strcmp(how, "after_waiting")) {
        word = getc(fdopen(slow_file(), "r"));
    } else {
        pause(); /* hang */
    }
    return word + how[0];
}

NOINLINE void compute(void)
{
    BURN(0.1);
}

int main(int argc, char **argv)
{
    int rank;
    spin_ns = strcmp(argv[1], "after_waiting") ? 200000 : 1000000000000; /* that scene is about spinning */
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double fetching = 0, computing = 0;
    for (int step = 0; step < STEPS; step++) {
        double start = now();
        if (rank == 0 && !fetch(argv[1]))
            return 1;
        if (rank == 1 && !strcmp(argv[1], "after_waiting"))
            usleep(2 * BLOCKED_US);
        double fetched = now();
        compute();
        fetching += fetched - start;
        computing += now() - fetched;
        MPI_Barrier(MPI_COMM_WORLD);
    }
    printf("%d %f %f\n", rank, fetching, computing);
    return MPI_Finalize();
}
