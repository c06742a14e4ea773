/* The main thread waits 0.3 s for a mutex, 0.3 s for a condition and 0.3 s for a join. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static sem_t has_mutex;
static int is_ready;

static void *helper(void *result)
{
    pthread_mutex_lock(&mutex);
    sem_post(&has_mutex);
    usleep(300000);
    pthread_mutex_unlock(&mutex);
    usleep(300000);
    pthread_mutex_lock(&mutex);
    is_ready = 1;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&mutex);
    usleep(300000);
    pthread_exit(result);
}

int main(void)
{
    pthread_t thread;
    void *result;
    sem_init(&has_mutex, 0, 0);
    pthread_create(&thread, NULL, helper, "done");
    sem_wait(&has_mutex);
    int error = pthread_mutex_trylock(&mutex);
    pthread_mutex_lock(&mutex);
    while (!is_ready)
        pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, &result);
    printf("%d %s\n", error, (const char *)result);
    return 0;
}
