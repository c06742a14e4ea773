/* What only the translator shows, and a call into a file that was not translated. */
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wunknown-pragmas"

int untranslated(void);

int main(void)
{
    int sum = 0;
#pragma pomp inst begin(phase)
#pragma omp parallel num_threads(2)
    {
#pragma omp for schedule(static)
        for (int i = 0; i < 6; i++) {
#pragma omp atomic
            sum += i;
        }
#pragma omp master
        sum *= 2;
#pragma omp barrier
#pragma omp single
        {
#pragma omp task
            sum++;
        }
#pragma omp sections
        {
#pragma omp section
            {
#pragma omp critical
                sum += 100;
            }
        }
    }
#pragma pomp inst end(phase)
#pragma pomp inst off
#pragma omp parallel num_threads(2)
    {
#pragma omp atomic
        sum++;
    }
#pragma pomp inst on
    printf("%d %d\n", sum, untranslated());
    return 0;
}
