/* One call of each kind, on 3 PEs. Each PE prints a checksum of all that it has got, and errno. */
#include <errno.h>
#include <shmem.h>
#include <stdio.h>

static long table[64], counter, lock, sync_arrays[8][SHMEM_SYNC_SIZE];
static int in[64], out[64], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 8];
static long sum;

static void transfers(long *heap, int next)
{
    long values[8] = {1, 2, 3, 4, 5, 6, 7, 8}, got[8] = {0};
    shmem_long_put(&table[2], values, 3, next);
    shmem_put32(&table[8], values, 3, next);
    shmem_putmem(heap + 1, values, 5, next);
    shmem_long_iput(heap + 8, values, 3, 1, 4, next);
    shmem_p(&table[0], 9, next);
    shmem_fence();
    shmem_barrier_all();
    shmem_long_get(got, &table[2], 2, next);
    shmem_iget64(got + 2, heap + 8, 1, 3, 4, next);
    sum += shmem_long_g(&table[0], next) + got[1] + got[5];
}

static void non_blocking(long *heap, int next)
{
    long values[4] = {5, 6, 7, 8}, got[4] = {0};
    shmem_ctx_t context;
    if (shmem_ctx_create(0, &context))
        shmem_global_exit(9);
    shmem_long_put_nbi(heap + 32, values, 2, next);
    shmem_ctx_putmem_nbi(context, heap + 40, values, 32, next);
    shmem_ctx_quiet(context);
    shmem_ctx_long_get_nbi(SHMEM_CTX_DEFAULT, got, &table[2], 3, next);
    shmem_quiet();
    shmem_ctx_get64_nbi(context, got + 3, &table[0], 1, next);
    shmem_ctx_quiet(context);
    shmem_ctx_destroy(context);
    sum += got[2] + got[3];
}

static void atomics(int next)
{
    shmem_long_atomic_set(&counter, 10, next);
    shmem_quiet();
    sum += shmem_long_atomic_fetch_add(&counter, 5, next);
    sum += shmem_long_finc(&counter, next);
    sum += shmem_long_atomic_compare_swap(&counter, 16, 20, next);
    sum += shmem_long_cswap(&counter, 16, 30, next);
    sum += shmem_long_atomic_swap(&counter, 40, next);
    sum += shmem_long_atomic_fetch(&counter, next);
    shmem_long_inc(&counter, next);
    shmem_long_atomic_add(&counter, 1, next);
    shmem_quiet();
    shmem_long_wait_until(&counter, SHMEM_CMP_EQ, 42);
}

static void collectives(int me)
{
    for (int i = 0; i < 64; i++)
        in[i] = 100 * me + i;
    shmem_sync_all();
    if (me != 1) {
        shmem_barrier(0, 1, 2, sync_arrays[0]);
        shmem_broadcast32(out, in, 5, 1, 0, 1, 2, sync_arrays[1]);
    }
    shmem_int_sum_to_all(out + 8, in, 2, 0, 0, 3, work, sync_arrays[2]);
    shmem_fcollect32(out + 16, in, 3, 0, 0, 3, sync_arrays[3]);
    shmem_collect32(out + 32, in, (size_t)me + 1, 0, 0, 3, sync_arrays[4]);
    shmem_alltoall32(out + 48, in, 4, 0, 0, 3, sync_arrays[5]);
    shmem_barrier_all();
    for (int i = 0; i < 64; i++)
        sum += (long)out[i] * i;
}

int main(void)
{
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < SHMEM_SYNC_SIZE; j++)
            sync_arrays[i][j] = SHMEM_SYNC_VALUE;
    start_pes(0);
    start_pes(0);
    int me = _my_pe(), next = (me + 1) % _num_pes();
    long *first = shmalloc(64), *heap = shmem_calloc(64, sizeof *heap);
    shmem_free(NULL);
    shmem_barrier_all();
    transfers(heap, next);
    non_blocking(heap, next);
    atomics(next);
    collectives(me);
    shmem_set_lock(&lock);
    shmem_clear_lock(&lock);
    errno = EDOM;
    shmem_long_p(first, 1, me);
    int error = errno;
    shmem_barrier_all();
    printf("PE %d: %ld, errno %d, heap at %td\n", me, sum + heap[32] + heap[43], error, (char *)heap - (char *)first);
    shfree(first);
    return 0; /* the library ends itself */
}
