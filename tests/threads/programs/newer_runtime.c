/* The entry points that libgomp gains after GCC 16, made of its older ones. They are found behind this library, so
 * that the recorder does not see those calls. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define OLDER(result, name) ((result(*)(void))dlsym(RTLD_NEXT, name))()

void GOMP_barrier_ext(int kind)
{
    if (kind != 1 && kind != 2)
        abort();
    OLDER(void, "GOMP_barrier");
}

bool GOMP_barrier_cancel_ext(int kind)
{
    if (kind != 2)
        abort();
    return OLDER(bool, "GOMP_barrier_cancel");
}

bool GOMP_single_start_with_end(void)
{
    return OLDER(bool, "GOMP_single_start");
}

void GOMP_reduction_start(void)
{
    OLDER(void, "GOMP_atomic_start");
}

void GOMP_reduction_end(void)
{
    OLDER(void, "GOMP_atomic_end");
}
