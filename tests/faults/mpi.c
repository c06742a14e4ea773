/* Faults in the structure of MPI programs, each with its fix. test_faults.py has the numbers of ranks. */
#include "harness.h"

#define LEFT (rank > 0 ? rank - 1 : MPI_PROC_NULL)
#define RIGHT (rank < size - 1 ? rank + 1 : MPI_PROC_NULL)

enum { STEPS = 6 };

WORK(compute)
WORK(pack)
WORK(unpack)
WORK(fluid)
WORK(particles)
WORK(sweep_block)
WORK(prepare_task)
WORK(do_task)
WORK(atmosphere)
WORK(ocean)
WORK(interior)
WORK(boundary)
WORK(read_file)
WORK(write_file)
WORK(chemistry)
WORK(radiation)
WORK(slow_kernel)
WORK(merge)

/* Each rank packs only after it has received, though packing does not need the message. */
NAMED void chain(void)
{
    for (int step = 0; step < STEPS; step++) {
        compute(75);
        if (fixed) {
            pack(60);
            MPI_Sendrecv(&out, 1, MPI_INT, RIGHT, 0, &in, 1, MPI_INT, LEFT, 0, WORLD, IGNORE);
        } else {
            MPI_Recv(&in, 1, MPI_INT, LEFT, 0, WORLD, IGNORE);
            pack(60);
            MPI_Send(&out, 1, MPI_INT, RIGHT, 0, WORLD);
        }
        sum(WORLD);
    }
}

/* A needless barrier stands between two opposite imbalances. */
NAMED void barrier(void)
{
    for (int step = 0; step < STEPS; step++) {
        fluid(50 * (rank + 1));
        if (!fixed)
            MPI_Barrier(WORLD); /* needless */
        particles(50 * (size - rank));
        sum(WORLD);
    }
}

/* Another rank is overloaded in each step. */
NAMED void moving(void)
{
    for (int step = 0; step < 8; step++) {
        particles(fixed ? 105 : step % size == rank ? 210 : 70);
        sum(WORLD);
    }
}

/* A pipeline has too few blocks. */
NAMED void wavefront(void)
{
    int blocks = fixed ? 10 : 2;
    for (int sweep = 0; sweep < 2; sweep++) {
        for (int block = 0; block < blocks; block++) {
            MPI_Recv(&in, 1, MPI_INT, LEFT, 0, WORLD, IGNORE);
            sweep_block(400.0 / blocks);
            MPI_Send(&out, 1, MPI_INT, RIGHT, 0, WORLD);
        }
        sum(WORLD);
    }
}

/* Task number `longest` takes `longest_ms`. */
NAMED void hand_out(int tasks, int task_ms, int prepare_ms, int longest, int longest_ms)
{
    for (int task = 0; !rank && task < tasks + size - 1; task++) {
        MPI_Status asker;
        MPI_Recv(&in, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &asker);
        int ms = task >= tasks ? 0 : task == longest ? longest_ms : task_ms;
        prepare_task(ms ? prepare_ms : 0);
        MPI_Send(&ms, 1, MPI_INT, asker.MPI_SOURCE, 0, WORLD);
    }
    for (int ms = rank; ms; do_task(ms)) {
        MPI_Send(&out, 1, MPI_INT, 0, 0, WORLD);
        MPI_Recv(&ms, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    }
}

/* There are 4 tasks for 3 workers. */
NAMED void coarse(void)
{
    hand_out(fixed ? 24 : 4, fixed ? 200 : 1200, 0, -1, 0);
}

/* The master prepares each task itself. */
NAMED void slow_master(void)
{
    hand_out(20, fixed ? 150 : 50, fixed ? 0 : 100, -1, 0);
}

NAMED void longest_last(void)
{
    hand_out(13, 200, 0, fixed ? 0 : 12, 1200);
}

/* The even atmosphere holds up the run, and the lopsided ocean does not. The fix moves two ranks. */
NAMED void coupled(void)
{
    int air = fixed ? 6 : 4, is_air = rank < air;
    MPI_Comm model;
    MPI_Comm_split(WORLD, is_air, rank, &model);
    for (int step = 0; step < 4; step++) {
        for (int sub = 0; sub < 2; sub++) {
            if (is_air)
                atmosphere(1200.0 / air);
            else
                ocean(fixed ? 195 : rank == air ? 255 : 45);
            sum(model);
        }
        sum(WORLD);
    }
    MPI_Comm_free(&model);
}

/* A blocking exchange stands between two opposite imbalances. */
NAMED void blocking(void)
{
    for (int step = 0; step < STEPS; step++) {
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        boundary(rank ? 45 : 225);
        if (fixed) {
            MPI_Irecv(&in, 1, MPI_INT, !rank, 0, WORLD, &requests[0]);
            MPI_Isend(&out, 1, MPI_INT, !rank, 0, WORLD, &requests[1]);
        } else {
            MPI_Sendrecv(&out, 1, MPI_INT, !rank, 0, &in, 1, MPI_INT, !rank, 0, WORLD, IGNORE);
        }
        interior(rank ? 225 : 75);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        sum(WORLD);
    }
}

/* The exchange is non-blocking, but is awaited at once. */
NAMED void early_wait(void)
{
    for (int step = 0; step < STEPS; step++) {
        MPI_Request requests[2];
        boundary(rank % 2 ? 30 : 180);
        MPI_Irecv(&in, 1, MPI_INT, rank ^ 1, 0, WORLD, &requests[0]);
        MPI_Isend(&out, 1, MPI_INT, rank ^ 1, 0, WORLD, &requests[1]);
        if (!fixed)
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        interior(rank % 2 ? 180 : 30);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        sum(WORLD);
    }
}

/* A million messages of 8 bytes. */
NAMED void tiny(void)
{
    enum { N = 5000 };
    static double from[N], to[N];
    int count = fixed ? N : 1;
    for (int step = 0; step < 200; step++) {
        compute(3);
        for (int i = 0; i < N; i += count)
            MPI_Sendrecv(to + i, count, MPI_DOUBLE, !rank, 0, from + i, count, MPI_DOUBLE, !rank, 0, WORLD, IGNORE);
    }
}

/* On a grid of 3 x 3 ranks. */
NAMED void wavefront_2d(void)
{
    int pieces = fixed ? 8 : 1;
    for (int step = 0; step < 6; step++) {
        for (int piece = 0; piece < pieces; piece++) {
            if (rank % 3)
                MPI_Recv(&in, 1, MPI_INT, rank - 1, 0, WORLD, IGNORE);
            if (rank / 3)
                MPI_Recv(&in, 1, MPI_INT, rank - 3, 0, WORLD, IGNORE);
            compute(64.0 / pieces);
            if (rank % 3 < 2)
                MPI_Send(&out, 1, MPI_INT, rank + 1, 0, WORLD);
            if (rank / 3 < 2)
                MPI_Send(&out, 1, MPI_INT, rank + 3, 0, WORLD);
        }
        sum(WORLD);
    }
}

/* These sends are eager, yet Open MPI completes them only once the receiver is inside MPI. */
NAMED void ring(void)
{
    static char from[1024], to[1024];
    for (int step = 0; step < 20; step++) {
        compute(fixed ? 35 : rank == 2 ? 80 : 20);
        MPI_Sendrecv(to, sizeof to, MPI_CHAR, (rank + 1) % size, 0, from, sizeof from, MPI_CHAR,
                     (rank + size - 1) % size, 0, WORLD, IGNORE);
    }
}

/* Rank 0 writes every fifth step. */
NAMED void checkpoint(void)
{
    for (int step = 1; step <= 10; step++) {
        compute(60);
        sum(WORLD);
        if (step % 5 == 0)
            write_file(fixed ? 600.0 / size : rank ? 0 : 600);
    }
}

/* Rank 0 reads the input of each step for all. */
NAMED void reader(void)
{
    for (int step = 0; step < STEPS; step++) {
        if (fixed || !rank)
            read_file(fixed ? 200.0 / size : 200);
        MPI_Bcast(&in, 1, MPI_INT, 0, WORLD);
        compute(50);
    }
}

/* Neighbours in a ring exchange halos, with no collective operation. */
NAMED void halo(void)
{
    for (int step = 0; step < STEPS; step++) {
        MPI_Request requests[4];
        int halos[2], peers[] = {(rank + 1) % size, (rank + size - 1) % size};
        compute(fixed ? 130 : rank == 3 ? 280 : 100);
        for (int side = 0; side < 2; side++) {
            MPI_Irecv(&halos[side], 1, MPI_INT, peers[side], 0, WORLD, &requests[side]);
            MPI_Isend(&out, 1, MPI_INT, peers[side], 0, WORLD, &requests[2 + side]);
        }
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    }
}

/* Rank 2 is overloaded in two steps only. */
NAMED void episode(void)
{
    for (int step = 0; step < 20; step++) {
        bool storm = step == 12 || step == 13;
        compute(!storm ? 90 : fixed ? 225 : rank == 2 ? 630 : 90);
        sum(WORLD);
    }
}

/* Two imbalances in one step hide each other. */
NAMED void hidden(void)
{
    for (int step = 0; step < STEPS; step++) {
        compute(100);
        chemistry(fixed ? 60 : rank == 0 ? 240 : 0);
        radiation(fixed ? 55 : rank == 1 ? 220 : 0);
        sum(WORLD);
    }
}

/* An even, slow kernel stands beside a small imbalance. */
NAMED void evenslow(void)
{
    for (int step = 0; step < STEPS; step++) {
        slow_kernel(fixed ? 150 : 300);
        boundary(rank == 0 ? 60 : 20);
        sum(WORLD);
    }
}

/* Rank 0 receives in the order of ranks, which is the reverse of arrival. */
NAMED void inorder(void)
{
    for (int step = 0; step < STEPS; step++) {
        if (rank) {
            compute(70 * (size - rank));
            MPI_Send(&out, 1, MPI_INT, 0, 0, WORLD);
        }
        for (int from = 1; !rank && from < size; from++) {
            MPI_Recv(&in, 1, MPI_INT, fixed ? MPI_ANY_SOURCE : from, 0, WORLD, IGNORE);
            merge(70);
        }
        sum(WORLD);
    }
}

/* All post their receives, and wait for the one from the slow neighbour first. */
NAMED void wait_in_order(void)
{
    for (int step = 0; step < STEPS; step++) {
        MPI_Request requests[2];
        int halos[2], index;
        if (rank == 1) {
            MPI_Irecv(&halos[0], 1, MPI_INT, 0, 0, WORLD, &requests[0]);
            MPI_Irecv(&halos[1], 1, MPI_INT, 2, 0, WORLD, &requests[1]);
        } else {
            compute(rank ? 10 : 170);
            MPI_Send(&out, 1, MPI_INT, 1, 0, WORLD);
        }
        for (int side = 0; rank == 1 && side < 2; side++) {
            if (fixed)
                MPI_Waitany(2, requests, &index, IGNORE);
            else
                MPI_Wait(&requests[side], IGNORE);
            unpack(150);
        }
        sum(WORLD);
    }
}

/* A message does not move while its sender computes, as it is not contiguous. */
NAMED void progress(void)
{
    enum { BYTES = 1 << 20 };
    static char data[2 * BYTES];
    MPI_Datatype strided;
    MPI_Type_vector(BYTES / 1024, 1024, 2048, MPI_CHAR, &strided);
    MPI_Type_commit(&strided);
    for (int step = 0; step < STEPS; step++) {
        if (rank == 0) {
            MPI_Request send;
            MPI_Isend(data, 1, strided, 1, 0, WORLD, &send);
            if (fixed)
                MPI_Wait(&send, IGNORE);
            interior(200);
            MPI_Wait(&send, IGNORE);
        } else {
            MPI_Recv(data, 1, strided, 0, 0, WORLD, IGNORE);
            unpack(200);
        }
        sum(WORLD);
    }
    MPI_Type_free(&strided);
}

/* The ranks compute while they hold an exclusive lock. */
NAMED void window_lock(void)
{
    int *counter;
    MPI_Win window;
    MPI_Win_allocate(sizeof *counter, sizeof *counter, MPI_INFO_NULL, WORLD, &counter, &window);
    for (int step = 0; step < STEPS; step++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(&in, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_flush(0, window);
        merge(fixed ? 0 : 80);
        MPI_Win_unlock(0, window);
        merge(fixed ? 80 : 0);
        sum(WORLD);
    }
    MPI_Win_free(&window);
}

NAMED void healthy(void)
{
    compute(2000);
}

int main(int argc, char **argv)
{
#define FAULT(name) \
    {               \
#name, name \
    }
    static const struct fault faults[] = {
        FAULT(chain),         FAULT(barrier),      FAULT(moving),      FAULT(wavefront),  FAULT(coarse),
        FAULT(slow_master),   FAULT(longest_last), FAULT(coupled),     FAULT(blocking),   FAULT(early_wait),
        FAULT(tiny),          FAULT(wavefront_2d), FAULT(ring),        FAULT(checkpoint), FAULT(reader),
        FAULT(halo),          FAULT(episode),      FAULT(hidden),      FAULT(evenslow),   FAULT(inorder),
        FAULT(wait_in_order), FAULT(progress),     FAULT(window_lock), FAULT(healthy),    {0}};
    return run_case(argc, argv, faults);
}
