/* Threads that never get on: two of a team wait for a third, and a POSIX thread for a mutex. Then all are killed. */
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *take_mutex(void *unused)
{
    pthread_mutex_lock(&mutex);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, take_mutex, NULL);
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 2) {
#pragma omp critical
        {
            sleep(1);
            raise(SIGKILL);
        }
    }
}
