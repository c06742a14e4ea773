/* Counts a team's threads; the count is right only if all calls reach the same runtime. */
#include <omp.h>

int untranslated(void);

int untranslated(void)
{
    int count = 0;
#pragma omp parallel num_threads(3)
    {
#pragma omp critical
        count += omp_get_thread_num() + omp_get_num_threads();
#pragma omp barrier
    }
    return count;
}

#ifdef AT_LOAD
static void __attribute__((constructor)) count_while_loading(void)
{
    untranslated();
}
#endif
