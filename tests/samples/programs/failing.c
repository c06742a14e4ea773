/* Rank 1 fails in the way that the argument names, while rank 0 waits for it. */
#include "../../napping.h"
#include "burn.h"

#include <mpi.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static int *volatile nowhere;
static sigjmp_buf safety;

static double worked;

NOINLINE void fine(void)
{
    double start = now();
    BURN(0.1);
    worked += now() - start;
}

/* It ends late if the rank has no core when its time is up. */
NOINLINE void note_work(void)
{
    FILE *file = fopen("worked", "w");
    if (file) {
        fprintf(file, "%f\n", worked);
        fclose(file);
    }
}

static void recover(int number)
{
    siglongjmp(safety, number);
}

NOINLINE int descend(int depth) // NOLINT(misc-no-recursion)
{
    volatile int below = nowhere ? 0 : descend(depth + 1);
    return below + depth;
}

/* After a pause the hooks call the recorder, which needs more stack than the next level. */
NOINLINE int creep(int depth) // NOLINT(misc-no-recursion)
{
    for (volatile int turn = 0; turn < 100000; turn++)
        continue;
    volatile char local[200];
    local[0] = (char)(nowhere ? 0 : creep(depth + 1));
    return local[0] + depth;
}

NOINLINE void broken(const char *how)
{
    if (!strcmp(how, "segv"))
        *nowhere = 1; /* segv */
    if (!strcmp(how, "library"))
        nowhere = (int *)strdup((char *)nowhere); /* library */
    if (!strcmp(how, "abort"))
        abort(); /* abort */
    if (!strcmp(how, "mpi"))
        MPI_Abort(MPI_COMM_WORLD, 7); /* mpi */
    if (!strcmp(how, "exit"))
        exit(5); /* exit */
    if (!strcmp(how, "overflow"))
        descend(0);
    if (!strcmp(how, "slow_overflow"))
        creep(0);
    if (!strcmp(how, "survived"))
        *nowhere = 2; /* survived */
    signal(SIGSEGV, recover);
    if (!sigsetjmp(safety, 1))
        *nowhere = 1;
    raise(SIGKILL);
}

static char *guarded;

static void unguard(int number)
{
    (void)number;
    mprotect(guarded, 1, PROT_WRITE); // NOLINT(bugprone-signal-handler)
    signal(SIGSEGV, SIG_DFL);
}

/* As a garbage collector does. */
NOINLINE void take_fault(void)
{
    guarded = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, unguard);
    *(volatile char *)guarded = 1;
}

static void show_actions(void)
{
    signal(SIGSEGV, recover);
    struct sigaction own;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = SIG_DFL}, &own);
    printf("%d %d\n", own.sa_handler == recover, own.sa_flags & (SA_SIGINFO | SA_ONSTACK));
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("%d %d %d\n", number, action.sa_handler == SIG_DFL, action.sa_flags & (SA_SIGINFO | SA_ONSTACK));
    }
    printf("%d\n", signal(SIGFPE, SIG_DFL) == SIG_DFL && signal(SIGFPE, SIG_IGN) == SIG_DFL);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    int rank;
    if (argc > 2) {
        show_actions();
        broken(argv[1]);
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 5; step++) {
        if (rank == 1 || step != 3) /* so that rank 0 is in the barrier in time */
            fine();
        if (step == 3 && !strcmp(argv[1], "survived")) {
            BURN(0.4 * rank);
            take_fault();
        }
        if (rank == 1 && step == 3) {
            note_work();
            broken(argv[1]);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
