/* Planted waits at semaphores and read-write locks: semaphores MODE */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static sem_t semaphore;
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

static void __attribute__((noinline)) work(void)
{
    usleep(1000000);
    __asm__ volatile("");
}

static void *produce(void *unused)
{
    work();
    sem_post(&semaphore);
    return unused;
}

static void *work_in_turn(void *unused)
{
    sem_wait(&semaphore);
    return produce(unused);
}

static void *write_in_turn(void *unused)
{
    pthread_rwlock_wrlock(&lock);
    work();
    pthread_rwlock_unlock(&lock);
    return unused;
}

static struct timespec soon(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    time.tv_sec += (time.tv_nsec += 150000000) / 1000000000;
    time.tv_nsec %= 1000000000;
    return time;
}

static int try_for_a_while(void)
{
    struct timespec until = soon();
    return sem_timedwait(&semaphore, &until);
}

static void *wait_for_ever(void *unused)
{
    sem_wait(&semaphore);
    return unused;
}

static void print_errors(void)
{
    struct timespec never = {0, -1}, until = soon();
    int result = try_for_a_while();
    printf("%d %d\n", result, errno);
    result = sem_timedwait(&semaphore, &never);
    printf("%d %d\n", result, errno);
    printf("%d\n", pthread_rwlock_timedwrlock(&lock, &never));
    printf("%d\n", pthread_rwlock_wrlock(&lock));
    printf("%d\n", pthread_rwlock_timedrdlock(&lock, &until));
    pthread_t waiter;
    void *end;
    pthread_create(&waiter, NULL, wait_for_ever, NULL);
    usleep(100000);
    pthread_cancel(waiter);
    pthread_join(waiter, &end);
    printf("%d\n", end == PTHREAD_CANCELED);
}

int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";
    void *(*routine)(void *) = !strcmp(mode, "mutex")    ? work_in_turn
                               : !strcmp(mode, "rwlock") ? write_in_turn
                                                         : produce;
    sem_init(&semaphore, 0, routine == work_in_turn);
    if (!strcmp(mode, "errors")) {
        print_errors();
        return 0;
    }
    pthread_t other;
    pthread_create(&other, NULL, routine, NULL);
    if (routine != produce)
        routine(NULL);
    else if (!strcmp(mode, "signal"))
        sem_wait(&semaphore);
    else
        while (try_for_a_while() != 0)
            continue;
    return pthread_join(other, NULL);
}
