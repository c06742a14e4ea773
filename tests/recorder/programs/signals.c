/* Computes while it blocks, while it handles, and after it has reset every signal. Prints what it received. */
#define _POSIX_C_SOURCE 200809L
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static volatile sig_atomic_t handled;

#define COMPUTE(name)                                                     \
    static __attribute__((noinline)) void name(void)                      \
    {                                                                     \
        static volatile double sum;                                       \
        for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) \
            for (int i = 0; i < 100000; i++)                              \
                sum = sum + i;                                            \
    }
COMPUTE(blocking)
COMPUTE(handling)
COMPUTE(ignoring)
COMPUTE(after_reset)

static void count(int number)
{
    handled += number > 0;
}

static void set_all(void (*handler)(int))
{
    for (int number = 1; number <= SIGRTMAX; number++)
        signal(number, handler);
}

int main(void)
{
    int found = 0;
    struct sigaction action;
    for (int number = 1; number <= SIGRTMAX; number++)
        found += sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
    sigset_t all, earlier;
    memset(&all, 0xff, sizeof all);
    sigprocmask(SIG_BLOCK, &all, &earlier);
    blocking();
    int pending = sigtimedwait(&all, NULL, &(struct timespec){0});
    sigprocmask(SIG_SETMASK, &earlier, NULL);
    set_all(count);
    handling();
    set_all(SIG_IGN);
    ignoring();
    set_all(SIG_DFL);
    after_reset();
    printf("found %d pending %d handled %d\n", found, pending, handled);
    return 0;
}
