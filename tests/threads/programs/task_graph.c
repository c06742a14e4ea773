/* Tasks with known dependences. The numbers are the order of their creation. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

static int a, b, many[8];
static _Atomic int done;

static void work(void)
{
    usleep(20000);
    done++;
}

int main(void)
{
    omp_depend_t reads_b;
#pragma omp depobj(reads_b) depend(in : b)
#pragma omp parallel num_threads(2)
#pragma omp master
    {
#pragma omp task depend(out : a, b) /* 0 */
        work();
#pragma omp task depend(in : a) /* 1 */
        work();
#pragma omp task depend(in : a) depend(depobj : reads_b) /* 2 */
        work();
#pragma omp task depend(inout : a) /* 3 */
        work();
#pragma omp task depend(mutexinoutset : b) /* 4 */
        work();
#pragma omp task depend(mutexinoutset : b) /* 5 */
        work();
#pragma omp task depend(in : b) /* 6 */
        work();
#pragma omp taskwait
#pragma omp task depend(in : a) /* 7, whose predecessor has ended */
        {
#pragma omp task depend(out : a) /* 8, which is no sibling of theirs */
            work();
#pragma omp taskwait
        }
#pragma omp taskwait
#pragma omp taskloop num_tasks(4) /* 9 to 12 */
        for (int i = 0; i < 4; i++)
            work();
            /* 13. LLVM's runtime would abort here if a tool listened for dependences. */
#pragma omp task if (0) depend(mutexinoutset : many[0], many[1], many[2], many[3], many[4], many[5], many[6])
        work();
    }
    printf("%d\n", done);
    return 0;
}
