/* Times empty parallel regions or barriers: teams region|barrier ROUNDS.
 * Short batches alternate between libgomp itself and whatever the program is bound to, so that both meet the same
 * cores and load. Medians leave out the batches in which a thread lost its core. */
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 100, MOST_BATCHES = 10000, BARE = 0, BOUND, STAMP, WAYS };

struct runtime {
    void (*parallel)(void (*body)(void *), void *data, unsigned threads, unsigned flags);
    void (*barrier)(void);
};

static struct runtime runtimes[WAYS];
static double seconds[WAYS][MOST_BATCHES];

static void nothing(void *data)
{
    (void)data;
}

static void regions(struct runtime *runtime)
{
    for (int round = 0; round < BATCH; round++)
        runtime->parallel(nothing, NULL, 0, 0);
}

static void meet(void *runtime)
{
    for (int round = 0; round < BATCH; round++)
        ((struct runtime *)runtime)->barrier();
}

static void barriers(struct runtime *runtime)
{
    runtime->parallel(meet, runtime, 0, 0);
}

static void stamps(struct runtime *runtime)
{
    (void)runtime;
    for (int round = 0; round < BATCH; round++) {
#ifdef __x86_64__
        __builtin_ia32_rdtsc();
#else
        omp_get_wtime();
#endif
    }
}

static struct runtime runtime_in(void *library)
{
    return (struct runtime){dlsym(library, "GOMP_parallel"), dlsym(library, "GOMP_barrier")};
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int count, char **arguments)
{
    static const char *const names[] = {"bare", "recorded", "stamp"};
    size_t batches = count == 3 ? strtoul(arguments[2], NULL, 10) / BATCH : 0;
    if (!batches || batches > MOST_BATCHES)
        return 2;
    runtimes[BARE] = runtime_in(dlopen("libgomp.so.1", RTLD_NOW));
    runtimes[BOUND] = runtime_in(dlopen(NULL, RTLD_NOW));
    void (*construct)(struct runtime *) = strcmp(arguments[1], "region") ? barriers : regions;
    for (size_t batch = 0; batch < batches; batch++) {
        for (int way = 0; way < WAYS; way++) {
            double start = omp_get_wtime();
            (way == STAMP ? stamps : construct)(&runtimes[way]);
            seconds[way][batch] = omp_get_wtime() - start;
        }
    }
    for (int way = 0; way < WAYS; way++) {
        qsort(seconds[way], batches, sizeof **seconds, compare);
        printf("ns_%s %.2f\n", names[way], seconds[way][batches / 2] * 1e9 / BATCH);
    }
    return 0;
}
