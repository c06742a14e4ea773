/* Runs a hot function on two threads. Prints how many calls its code has before and after, and the page size. */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

static _Thread_local volatile long sum;

static inline __attribute__((always_inline)) void inlined(void)
{
    sum++;
}

__attribute__((noinline)) static void hot(void)
{
    inlined();
}

__attribute__((noinline)) static int count_calls(uintptr_t function)
{
    const uint32_t ret = 0xd65f03c0, bl = 0x25;
    int calls = 0;
    for (const volatile uint32_t *code = (const uint32_t *)function; *code != ret; code++)
        calls += *code >> 26 == bl;
    return calls;
}

int main(void)
{
    int at_first = count_calls((uintptr_t)hot);
    long total = 0;
#pragma omp parallel num_threads(2) reduction(+ : total)
    {
        for (int i = 0; i < 300000; i++)
            hot();
        total = sum;
    }
    printf("total %ld calls %d then %d page %d\n", total, at_first, count_calls((uintptr_t)hot), getpagesize());
    return 0;
}
