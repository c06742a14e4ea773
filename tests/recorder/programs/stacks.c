/* Computes on threads with little stack, with signal stacks of its own, and while threads are cancelled. argv[1] names
 * the scene. It prints what a program would find amiss. */
#define _GNU_SOURCE 1
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { PAINTED = 6000, PAINT = 0x5a };

static volatile long sum, alarms, cleaned;

/* It calls nothing, so it needs no stack. */
static __attribute__((noinline)) void compute(void)
{
    for (long i = 0; i < 150000000; i++)
        sum = sum + 1;
}

static __attribute__((noinline)) long touch_stack(int paints)
{
    volatile unsigned char *below = (unsigned char *)__builtin_frame_address(0) - 256 - PAINTED;
    long changed = 0;
    for (int i = 0; i < PAINTED; i++) {
        changed += below[i] != PAINT;
        below[i] = PAINT;
    }
    return paints ? 0 : changed;
}

static void *on_small_stack(void *unused)
{
    touch_stack(1);
    compute();
    long changed = touch_stack(0);
    stack_t present;
    sigaltstack(NULL, &present);
    printf("changed %ld disabled %d\n", changed, present.ss_flags == SS_DISABLE);
    return unused;
}

static void on_alarm(int number)
{
    volatile char filler[1024];
    for (size_t i = 0; i < sizeof filler; i++)
        filler[i] = (char)number;
    alarms++;
}

static void clean_up(void *unused)
{
    cleaned += !unused;
}

static void *sleep_until_cancelled(void *unused)
{
    pthread_cleanup_push(clean_up, NULL);
    for (;;)
        pause();
    pthread_cleanup_pop(0);
    return unused;
}

static void with_signal_stack(size_t size)
{
    enum { FENCE = 1 << 16 };
    static char memory[2 * FENCE];
    sigaltstack(&(stack_t){memory + FENCE, 0, size}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = size < 8192 ? 0 : SA_ONSTACK}, NULL);
    /* With a period that divides the kernel's tick, every sample of a run could fall into the handler. */
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 53}, {0, 53}}, NULL);
    compute();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    long changed = 0;
    for (int i = 0; i < FENCE; i++)
        changed += memory[i] != 0;
    printf("changed %ld alarmed %d\n", changed, alarms > 0);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (!strcmp(scene, "small")) {
        pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
        pthread_create(&thread, &attributes, on_small_stack, NULL);
        pthread_join(thread, NULL);
    } else if (!strcmp(scene, "cancel")) {
        for (int i = 0; i < 3; i++) {
            pthread_create(&thread, &attributes, sleep_until_cancelled, NULL);
            usleep(50000);
            pthread_cancel(thread);
            pthread_join(thread, NULL);
        }
        printf("cleaned %ld\n", cleaned);
        on_small_stack(NULL);
    } else {
        with_signal_stack((size_t)strtol(scene, NULL, 10));
    }
    return 0;
}
