/* Times empty parallel regions or barriers: teams region|barrier ROUNDS.
 * Short batches alternate between libgomp itself and whatever the program is bound to, so that both meet the same
 * cores and load. All batches count: spilling and throttling's study of the buffer fall into only a few. */
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 100, BARE = 0, BOUND, STAMP, WAYS };

struct runtime {
    void (*parallel)(void (*body)(void *), void *data, unsigned threads, unsigned flags);
    void (*barrier)(void);
};

static struct runtime runtimes[WAYS];
static void (*construct)(struct runtime *);
static size_t batches;
static double seconds[WAYS];

static void nothing(void *data)
{
    (void)data;
}

static void regions(struct runtime *runtime)
{
    for (int round = 0; round < BATCH; round++)
        runtime->parallel(nothing, NULL, 0, 0);
}

static void barriers(struct runtime *runtime)
{
    for (int round = 0; round < BATCH; round++)
        runtime->barrier();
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

static void time_batches(void *data)
{
    (void)data;
    int is_master = omp_get_thread_num() == 0;
    for (size_t batch = 0; batch < batches; batch++) {
        for (int way = 0; way < (is_master ? WAYS : STAMP); way++) {
            double start = omp_get_wtime();
            (way == STAMP ? stamps : construct)(&runtimes[way]);
            if (is_master)
                seconds[way] += omp_get_wtime() - start;
        }
    }
}

static struct runtime runtime_in(void *library)
{
    return (struct runtime){dlsym(library, "GOMP_parallel"), dlsym(library, "GOMP_barrier")};
}

int main(int count, char **arguments)
{
    static const char *const names[] = {"bare", "recorded", "stamp"};
    batches = count == 3 ? strtoul(arguments[2], NULL, 10) / BATCH : 0;
    if (!batches)
        return 2;
    runtimes[BARE] = runtime_in(dlopen("libgomp.so.1", RTLD_NOW));
    runtimes[BOUND] = runtime_in(dlopen(NULL, RTLD_NOW));
    construct = strcmp(arguments[1], "region") ? barriers : regions;
    if (construct == barriers) /* in one team, so that they are not charged with its start and end */
        runtimes[BOUND].parallel(time_batches, NULL, 0, 0);
    else
        time_batches(NULL);
    for (int way = 0; way < WAYS; way++)
        printf("ns_%s %.2f\n", names[way], seconds[way] * 1e9 / (double)(batches * BATCH));
    return 0;
}
