/* Known growth of a software-defined event, and of each thread's page faults. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef WITH_SDE
#include <sde_lib.h>
#endif

#define FUNCTION static void __attribute__((noinline))

static long long items;

FUNCTION produce(int count)
{
    items += count;
}

FUNCTION produce_more(void)
{
    items += 1000;
    produce(1);
}

FUNCTION touch(volatile char *pages, size_t count, size_t page_size)
{
    for (size_t i = 0; i < count; i++)
        pages[i * page_size] = 1;
}

FUNCTION fault(size_t count)
{
    size_t page_size = (size_t)getpagesize(), size = count * page_size;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, size, MADV_NOHUGEPAGE);
    touch(pages, count, page_size);
}

int main(void)
{
#ifdef WITH_SDE
    papi_sde_register_counter(papi_sde_init("shop"), "items", PAPI_SDE_RO | PAPI_SDE_DELTA, PAPI_SDE_long_long, &items);
#endif
    for (int i = 0; i < 10; i++)
        produce(7);
    produce_more();
    static _Atomic int arrivals;
#pragma omp parallel num_threads(2)
    fault(1000 * (size_t)++arrivals);
}
