/* Usage: trees SCENE. Programs on two ranks whose call trees would be huge unless they were folded. */
#include "../napping.h"

#include <mpi.h>
#include <string.h>
#include <unistd.h>
#ifdef ANNOTATED
#include <scorep/SCOREP_User.h>
#endif

#define FUNCTION static __attribute__((noinline)) void

static int rank;
static unsigned seed = 1;
static volatile int sink;

FUNCTION left(int depth);
FUNCTION middle(int depth);
FUNCTION right(int depth);

/* Each descent takes another way through the three functions. */
#define NODE(name, rounds)                                        \
    FUNCTION name(int depth)                                      \
    {                                                             \
        static void (*const next[])(int) = {left, middle, right}; \
        for (int i = 0; i < rounds; i++)                          \
            sink++;                                               \
        seed = seed * 1103515245 + 12345;                         \
        if (depth)                                                \
            next[(seed >> 16) % 3](depth - 1);                    \
        sink++;                                                   \
    }
NODE(left, 5000)
NODE(middle, 5001)
NODE(right, 5002)

/* Rank 1 searches four times as much. */
FUNCTION search(void)
{
    for (int step = 0; step < 4; step++) {
        for (int i = 0; i < (rank ? 1000 : 250); i++)
            left(29);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

/* Ten functions on each level, of which each calls all those of the next. */
#define TEN(each, ...)                                                                                       \
    each(0, __VA_ARGS__) each(1, __VA_ARGS__) each(2, __VA_ARGS__) each(3, __VA_ARGS__) each(4, __VA_ARGS__) \
        each(5, __VA_ARGS__) each(6, __VA_ARGS__) each(7, __VA_ARGS__) each(8, __VA_ARGS__) each(9, __VA_ARGS__)
#define CALL_ALL(level)                                                                                         \
    level##0(), level##1(), level##2(), level##3(), level##4(), level##5(), level##6(), level##7(), level##8(), \
        level##9()
#define DEFINE(number, level, calls) \
    FUNCTION level##number(void)     \
    {                                \
        calls;                       \
        sink += number;              \
    }
#define LEVEL(level, below) TEN(DEFINE, level, (CALL_ALL(below)))
TEN(DEFINE, f, (void)0)
LEVEL(e, f)
LEVEL(d, e)
LEVEL(c, d)
LEVEL(b, c)
LEVEL(a, b)

FUNCTION late(void)
{
    usleep(rank ? 500000 : 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Rank 0 has 1,111,110 call paths here, and rank 1 has 111,110 others. */
FUNCTION wide(void)
{
    if (rank)
        CALL_ALL(b);
    else
        CALL_ALL(a);
    MPI_Barrier(MPI_COMM_WORLD);
    late();
}

#ifdef ANNOTATED
FUNCTION unended(void)
{
    SCOREP_USER_REGION_BY_NAME_BEGIN("setup", SCOREP_USER_REGION_TYPE_COMMON);
    SCOREP_USER_REGION_BY_NAME_END("setup");
    for (int i = 0; i < 5000; i++) {
        SCOREP_USER_REGION_BY_NAME_BEGIN("step", SCOREP_USER_REGION_TYPE_COMMON);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}
#endif

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (!strcmp(argv[1], "search"))
        search();
    if (!strcmp(argv[1], "wide"))
        wide();
#ifdef ANNOTATED
    if (!strcmp(argv[1], "unended"))
        unended();
#endif
    return MPI_Finalize();
}
