/* Doacross loops whose two threads only ever work in turn, 1 s in all. The runtimes spin for their turn, so on a busy
 * machine a thread takes it late. Hence the program prints how long it worked, waited and ran. */
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static _Atomic int done;
static double worked, waited, latest_end;

static APART void work(int milliseconds, double asked)
{
    done++;
    if (!milliseconds)
        return;
    double start = omp_get_wtime();
    waited += latest_end > asked ? latest_end - asked : 0;
    usleep(1000 * milliseconds);
    latest_end = omp_get_wtime();
    worked += latest_end - start;
}

/* The second round has the same iterations as the first. */
static APART void doacross(void)
{
#pragma omp parallel num_threads(2)
    for (int round = 0; round < 2; round++) {
#pragma omp for ordered(1) schedule(dynamic)
        for (int i = 10; i < 30; i += 2) {
            double asked = omp_get_wtime();
#pragma omp ordered depend(sink : i - 2)
            work(50, asked);
#pragma omp ordered depend(source)
        }
    }
}

/* More dimensions than registers hold, and of the type that has entry points of its own. */
static APART void dimensions(void)
{
    static volatile unsigned long long rows = 11;
    unsigned long long end = rows;
#pragma omp parallel for ordered(8) schedule(dynamic) num_threads(2)
    for (unsigned long long i = 1; i < end; i++)
        for (int a = 0; a < 1; a++)
            for (int b = 0; b < 1; b++)
                for (int c = 0; c < 1; c++)
                    for (int d = 0; d < 1; d++)
                        for (int e = 0; e < 1; e++)
                            for (int f = 0; f < 1; f++)
                                for (int j = 0; j < 2; j++) {
                                    double asked = omp_get_wtime();
#pragma omp ordered depend(sink : i - 1, a, b, c, d, e, f, j)
                                    work(j ? 0 : 100, asked);
#pragma omp ordered depend(source)
                                }
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    double start = omp_get_wtime();
#define SCENE(name) (strcmp(argv[1], #name) ? (void)0 : name())
    SCENE(doacross);
    SCENE(dimensions);
    printf("%d %f %f %f\n", done, worked, waited, omp_get_wtime() - start);
    return 0;
}
