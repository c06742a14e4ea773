/* Computes while it blocks, and then while it handles, every signal. Prints what it received. */
#include <signal.h>
#include <stdio.h>
#include <time.h>

static volatile sig_atomic_t handled;

static __attribute__((noinline)) void compute(void)
{
    static volatile double sum;
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (int i = 0; i < 100000; i++)
            sum = sum + i;
}

static void count(int number)
{
    handled += number > 0;
}

int main(void)
{
    sigset_t all, earlier;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &earlier);
    compute();
    int pending = sigtimedwait(&all, NULL, &(struct timespec){0});
    sigprocmask(SIG_SETMASK, &earlier, NULL);
    compute();
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, count);
    compute();
    printf("pending %d handled %d\n", pending, handled);
    return 0;
}
