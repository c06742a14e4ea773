/* An alarm ends a search with siglongjmp, argv[1] times; and another ends a read. Then it computes 0.3 s in
 * `afterwards`. A second thread would take the alarms, and crash, if the first ever had them blocked. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static sigjmp_buf out;
static volatile long sum, is_ready;

static void on_alarm(int number)
{
    siglongjmp(out, number); // NOLINT(bugprone-signal-handler,cert-sig30-c)
}

static __attribute__((noinline)) void try_one(void)
{
    sum = sum + 1;
}

static __attribute__((noinline)) void afterwards(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC * 3 / 10; clock() < end;)
        for (int i = 0; i < 100000; i++)
            sum = sum + i;
}

static void *stand_by(void *unused)
{
#ifdef EMULATED /* qemu blocks all of a thread's signals while it delivers one, such as a sample's */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
#endif
    is_ready = 1;
    pause();
    return unused;
}

static void set_alarm(long microseconds)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, microseconds}}, NULL);
}

int main(int argc, char **argv)
{
    pthread_t other;
    int ends[2];
    pthread_create(&other, NULL, stand_by, NULL);
    do /* a thread that is still starting takes whatever signal is pending */
        usleep(100000);
    while (!is_ready);
    signal(SIGALRM, on_alarm);
    for (volatile long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
        if (!sigsetjmp(out, 1))
            for (set_alarm(50 + left % 100);;)
                try_one();
    if (pipe(ends) == 0 && !sigsetjmp(out, 1)) {
        set_alarm(20000);
        return (int)read(ends[0], &other, 1);
    }
    afterwards();
    puts("done");
    return 0;
}
