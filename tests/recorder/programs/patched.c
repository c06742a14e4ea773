/* Runs a hot function on two threads. Prints how many calls and jumps lead from it to hooks, before and after. */
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

extern unsigned char __start_hot_code[], __stop_hot_code[];
void epk_enter(void), __return__(void);
void __cyg_profile_func_enter(void *function, void *site), __cyg_profile_func_exit(void *function, void *site);

#ifdef FORBID
int mprotect(void *start, size_t size, int protection)
{
    errno = EACCES;
    return -1;
}
#endif

#ifdef DEAD
void missing(void);
void dead(void)
{
    missing();
}
#endif

static inline __attribute__((always_inline)) void inlined(volatile double *sum, double step)
{
    *sum += step;
}

void hot(volatile double *sum, double step);

__attribute__((noinline, section("hot_code"))) void hot(volatile double *sum, double step)
{
    inlined(sum, step);
}

__attribute__((noinline)) static int count_hooks(void)
{
    const void *hooks[] = {epk_enter, __return__, __cyg_profile_func_enter, __cyg_profile_func_exit};
    int count = 0;
    for (const unsigned char *at = __start_hot_code; at + 5 <= __stop_hot_code; at++) {
        int32_t distance;
        memcpy(&distance, at + 1, sizeof distance);
        for (int i = 0; i < 4; i++)
            count += (*at == 0xe8 || *at == 0xe9) && at + 5 + distance == hooks[i];
    }
    return count;
}

__attribute__((noinline)) static void *loop(void *sum)
{
    for (int i = 0; i < 300000; i++)
        hot(sum, 1);
    return NULL;
}

int main(void)
{
    int at_first = count_hooks();
    double sums[2] = {0};
    pthread_t other;
    pthread_create(&other, NULL, loop, &sums[1]);
    loop(&sums[0]);
    pthread_join(other, NULL);
    printf("total %.0f hooks %d then %d\n", sums[0] + sums[1], at_first, count_hooks());
    return 0;
}
