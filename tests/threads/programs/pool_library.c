/* A library that keeps threads ready until the program ends, as numerical ones do. */
#include <pthread.h>
#include <stdbool.h>

enum { THREADS = 3 };

static pthread_t threads[THREADS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static bool is_over;

static void *serve(void *unused)
{
    pthread_mutex_lock(&lock);
    while (!is_over)
        pthread_cond_wait(&news, &lock);
    pthread_mutex_unlock(&lock);
    return unused;
}

void start_pool(void);
void start_pool(void)
{
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, serve, NULL);
}

static void __attribute__((destructor)) end_pool(void)
{
    pthread_mutex_lock(&lock);
    is_over = true;
    pthread_cond_broadcast(&news);
    pthread_mutex_unlock(&lock);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}
