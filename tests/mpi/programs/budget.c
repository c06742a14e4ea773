/* Calls that are so short and many that recording goes over its budget: budget SCENE ROUNDS. */
#include <alloca.h>
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wattributes" /* they are GCC's, which builds this */
#define APART __attribute__((noinline, noipa, optimize("no-optimize-sibling-calls")))

enum { MOST_BYTES = 300, QUARTER_US = 250000 };

static MPI_Win window;
static char buffer[MOST_BYTES];
static uintptr_t floor_of_stack;
static long rounds;
static int rank;

APART static void query(void)
{
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
}

/* These reach the same call with the same stack pointer, and differ only further up. */
APART static void left(void)
{
    query();
}

APART static void right(void)
{
    query();
}

/* So does this from any depth, where only its frame pointer tells the way up. */
APART static void levelled(void)
{
    volatile char *room = alloca((uintptr_t)__builtin_frame_address(0) - floor_of_stack);
    *room = 0;
    query();
}

APART static void deeper(void)
{
    volatile char room[512];
    room[256] = 0;
    levelled();
}

APART static void paths(void)
{
    static void (*const ways[])(void) = {left, right, deeper, levelled, right};
    floor_of_stack = (uintptr_t)__builtin_frame_address(0) - 4096;
    for (long round = 0; round < rounds; round++)
        ways[round % 5]();
}

/* Two calls of one function, and so with the same stack pointer, of which the bits of `way` choose one on each level.
 */
APART static void branch(unsigned way, int levels)
{
    if (!levels)
        (way & 1 ? left : right)();
    else if (way >> levels & 1)
        branch(way, levels - 1);
    else
        branch(way | 1U << 31, levels - 1);
}

/* More stacks than are kept, in an order that cannot be foreseen. A third of them end in `left`. */
APART static void wanders(void)
{
    for (long round = 0; round < rounds; round++)
        branch((unsigned)((uint64_t)round * UINT64_C(0x9e3779b97f4a7c15) >> 49) << 1 | (round % 3 == 0), 15);
}

APART static void transfers(void)
{
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
    for (long round = 0; round < rounds; round++) {
        int bytes = (int)(round % MOST_BYTES) + 1;
        MPI_Put(buffer, bytes, MPI_BYTE, rank, 0, bytes, MPI_BYTE, window);
        MPI_Win_flush(rank, window);
        MPI_Get(buffer, 3, MPI_BYTE, rank, 0, 3, MPI_BYTE, window);
        MPI_Win_flush_local(rank, window);
    }
    MPI_Win_unlock(rank, window);
}

/* Only the first flush of each kind has a transfer to complete. */
APART static void flushes(void)
{
    MPI_Win_lock_all(0, window);
    for (long round = 0; round < rounds; round++) {
        if (round % 100 == 0)
            MPI_Put(buffer, 1, MPI_BYTE, rank, 0, 1, MPI_BYTE, window);
        MPI_Win_flush_local_all(window);
        MPI_Win_flush_all(window);
    }
    MPI_Win_unlock_all(window);
}

/* After each put, all of many windows are flushed. */
APART static void windows(void)
{
    enum { COUNT = 300 };
    static MPI_Win all[COUNT];
    char *base;
    for (int i = 0; i < COUNT; i++) {
        MPI_Win_allocate(1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &all[i]);
        MPI_Win_lock_all(0, all[i]);
    }
    for (long round = 0; round < rounds; round++) {
        if (round % COUNT == 0)
            MPI_Put(buffer, 1, MPI_BYTE, rank, 0, 1, MPI_BYTE, all[round / COUNT % COUNT]);
        MPI_Win_flush_all(all[round % COUNT]);
    }
    for (int i = 0; i < COUNT; i++) {
        MPI_Win_unlock_all(all[i]);
        MPI_Win_free(&all[i]);
    }
}

APART static void epochs(void)
{
    for (long round = 0; round < rounds; round++) {
        MPI_Win_lock(round % 2 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, rank, 0, window);
        MPI_Put(buffer, 2, MPI_BYTE, rank, 0, 2, MPI_BYTE, window);
        MPI_Win_unlock(rank, window);
    }
}

/* One epoch of rank 1 is like those before it, but that it is long. Rank 0 wants the lock just then. */
APART static void holder(void)
{
    epochs();
    MPI_Barrier(MPI_COMM_WORLD);
    if (!rank)
        usleep(QUARTER_US);
    for (int round = rank ? 100 : 1; round--;) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
        MPI_Put(buffer, 1, MPI_BYTE, 1, 0, 1, MPI_BYTE, window);
        if (round == 50)
            usleep(2 * QUARTER_US);
        MPI_Win_unlock(1, window);
    }
}

APART static void ask(void)
{
    for (int i = 0; i < 1000; i++)
        query();
}

/* The same short calls are made under the lock and after it. */
APART static void around(void)
{
    paths();
    for (volatile int half = 0; half < 200; half++) {
        if (half % 2 == 0)
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
        ask();
        if (half % 2 == 0)
            MPI_Win_unlock(rank, window);
    }
}

/* One call in 200 has far more to do than the others. */
APART static void uneven(void)
{
    static int ranks[20000], translated[20000];
    MPI_Group group;
    paths();
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    for (int i = 1; i <= 200000; i++)
        MPI_Group_translate_ranks(group, i % 200 ? 1 : 20000, ranks, group, translated);
}

/* Rank 1 leaves MPI in the middle of a run of queries, and rank 0 needs it just then. */
APART static void progress(void)
{
    paths();
    MPI_Barrier(MPI_COMM_WORLD);
    for (int half = 0; rank && half < 2; half++) {
        for (int i = 0; i < 100; i++)
            query();
        if (!half)
            usleep(2 * QUARTER_US);
    }
    if (!rank) {
        usleep(QUARTER_US);
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
        MPI_Get(buffer, 1, MPI_BYTE, 1, 0, 1, MPI_BYTE, window);
        MPI_Win_unlock(1, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Rank 0's calls need nothing of rank 1, which comes into MPI now and then. */
APART static void bystander(void)
{
    paths();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock_all(0, window);
    for (long round = 0; round < (rank ? 300 : rounds); round++) {
        if (rank)
            usleep(300);
        MPI_Put(buffer, 1, MPI_BYTE, 1, rank, 1, MPI_BYTE, window);
    }
    MPI_Win_unlock_all(window);
}

APART static void compute(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

/* Short runs of polls, as a loop that works makes them. In the middle of one it computes. */
APART static void polls(void)
{
    int value, is_done = 0;
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, &request);
    for (long round = 1; !is_done; round++) {
        if (round % 500 == 0)
            query();
        if (round == rounds / 2 + 250)
            compute();
        if (round == rounds)
            MPI_Send(&rank, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    }
}

/* Rank 0 only polls, while rank 1 keeps taking the core that they share: for long, or in so many short bursts. */
APART static void rivals(void)
{
    int value, is_done = rank;
    MPI_Request request;
    for (int i = 0; rank && !rounds && i < 4; i++)
        compute();
    for (long round = 0; rank && round < rounds; round++) {
        usleep(100);
        for (double end = MPI_Wtime() + 50e-6; MPI_Wtime() < end;)
            continue;
    }
    if (rank)
        MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    else
        MPI_Irecv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    while (!is_done)
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
}

static const struct {
    const char *name;
    void (*play)(void);
} scenes[] = {{"paths", paths},    {"transfers", transfers}, {"progress", progress}, {"bystander", bystander},
              {"polls", polls},    {"flushes", flushes},     {"epochs", epochs},     {"holder", holder},
              {"rivals", rivals},  {"around", around},       {"uneven", uneven},     {"windows", windows},
              {"wanders", wanders}};

int main(int argc, char **argv)
{
    char *base;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(MOST_BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    rounds = atol(argv[2]);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (strstr(argv[1], scenes[i].name))
            scenes[i].play();
    MPI_Win_free(&window);
    return MPI_Finalize();
}
