/* Planted waits of a quarter of a second, on 2 or more PEs.
 *
 *     waits barrier|reduction|broadcast|value|test|lock [fixed]
 *
 * PE 0 is late, since it calls `prepare`; the others wait for it and then `finish`. With `fixed` it prepares after the
 * call that they wait for, so nobody waits and the run is half as long. */
#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static long sync_array[SHMEM_SYNC_SIZE], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
static long given, result, lock;
/* On the heap: Open MPI's shmem_test makes no progress, which a put to static data needs. */
static struct {
    long before, flag, after;
} * variables;

static void sleep_ms(long ms)
{
    struct timespec left = {0, ms * 1000000};
    while (nanosleep(&left, &left))
        ;
}

static __attribute__((noinline)) void prepare(void)
{
    sleep_ms(250);
}

static __attribute__((noinline)) void finish(void)
{
    sleep_ms(250);
}

static __attribute__((noinline)) void put_decoy(int pe)
{
    shmem_long_p(&variables->before, 1, pe);
    shmem_long_p(&variables->after, 1, pe);
    shmem_fence();
}

static __attribute__((noinline)) void put_flag(int pe)
{
    shmem_long_p(&variables->flag, 1, pe);
    shmem_quiet();
}

static __attribute__((noinline)) void meet(const char *how, int me, int pes)
{
    if (!strcmp(how, "barrier")) {
        shmem_barrier_all();
    } else if (!strcmp(how, "reduction")) {
        shmem_long_sum_to_all(&result, &given, 1, 0, 0, pes, work, sync_array);
    } else if (!strcmp(how, "broadcast")) {
        shmem_broadcast64(&result, &given, 1, 0, 0, 0, pes, sync_array);
    } else if (!strcmp(how, "lock")) {
        if (me)
            shmem_set_lock(&lock);
        shmem_clear_lock(&lock);
    } else if (!me) {
        for (int pe = 1; pe < pes; pe++) {
            put_decoy(pe);
            put_flag(pe);
        }
    } else if (!strcmp(how, "value")) {
        shmem_long_wait_until(&variables->flag, SHMEM_CMP_EQ, 1);
    } else {
        while (!shmem_long_test(&variables->flag, SHMEM_CMP_EQ, 1))
            ;
    }
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "barrier";
    bool is_fixed = argc > 2 && !strcmp(argv[2], "fixed");
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++)
        sync_array[i] = SHMEM_SYNC_VALUE;
    shmem_init();
    int me = shmem_my_pe(), pes = shmem_n_pes();
    given = me + 1;
    variables = shmem_calloc(1, sizeof *variables);
    if (!me && !strcmp(how, "lock"))
        shmem_set_lock(&lock);
    shmem_barrier_all();
    if (!me && !is_fixed)
        prepare();
    meet(how, me, pes);
    if (me)
        finish();
    else if (is_fixed)
        prepare();
    if (me == 1)
        printf("%s: result %ld, flag %ld\n", how, result, variables->flag);
    shmem_finalize();
    return 0;
}
