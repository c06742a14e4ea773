/* As much of libgomp as races.c needs, made of POSIX calls, whose ordering ThreadSanitizer understands.
 * As there, outermost teams keep their workers and nested ones get fresh threads. A task runs at the next barrier on
 * whichever thread comes by. */
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

struct job {
    void (*body)(void *);
    struct job *next;
    _Alignas(16) char data[];
};

struct crew {
    void (*body)(void *);
    void *data;
    unsigned size;
    pthread_barrier_t barrier;
    struct job *jobs;
};

struct place {
    struct crew *crew;
    unsigned index;
    pthread_t thread;
};

static _Thread_local struct place *place;
static pthread_mutex_t critical = PTHREAD_MUTEX_INITIALIZER, queue = PTHREAD_MUTEX_INITIALIZER;

int omp_get_thread_num(void)
{
    return place ? (int)place->index : 0;
}

int omp_get_num_threads(void)
{
    return place ? (int)place->crew->size : 1;
}

int omp_get_dynamic(void)
{
    return 0;
}

int omp_get_thread_limit(void)
{
    return INT_MAX;
}

static void meet(void)
{
    pthread_barrier_wait(&place->crew->barrier);
    for (;;) {
        pthread_mutex_lock(&queue);
        struct job *job = place->crew->jobs;
        if (job)
            place->crew->jobs = job->next;
        pthread_mutex_unlock(&queue);
        if (!job)
            break;
        job->body(job->data);
        free(job);
    }
    pthread_barrier_wait(&place->crew->barrier);
}

void GOMP_barrier(void)
{
    meet();
}

static void *work(void *argument)
{
    struct place *outer = place;
    place = argument;
    place->crew->body(place->crew->data);
    meet();
    place = outer;
    return NULL;
}

struct kept_worker {
    sem_t start, done;
    struct place *place;
};

static void *serve(void *argument)
{
    for (struct kept_worker *worker = argument;; sem_post(&worker->done)) {
        sem_wait(&worker->start);
        work(worker->place);
    }
    return NULL;
}

static _Thread_local struct kept_worker *pool[4];

static void wake(struct place *slot)
{
    struct kept_worker *worker = pool[slot->index];
    if (!worker) {
        worker = pool[slot->index] = malloc(sizeof *worker);
        sem_init(&worker->start, 0, 0);
        sem_init(&worker->done, 0, 0);
        pthread_create(&slot->thread, NULL, serve, worker);
    }
    worker->place = slot;
    sem_post(&worker->start);
}

void GOMP_parallel(void (*body)(void *), void *data, unsigned size, unsigned flags)
{
    (void)flags;
    struct crew crew = {.body = body, .data = data, .size = size};
    struct place places[size];
    pthread_barrier_init(&crew.barrier, NULL, size);
    for (unsigned i = 0; i < size; i++) {
        places[i] = (struct place){.crew = &crew, .index = i};
        if (i && place)
            pthread_create(&places[i].thread, NULL, work, &places[i]);
        else if (i)
            wake(&places[i]);
    }
    work(&places[0]);
    for (unsigned i = 1; i < size; i++) {
        if (place)
            pthread_join(places[i].thread, NULL);
        else
            sem_wait(&pool[i]->done);
    }
    pthread_barrier_destroy(&crew.barrier);
}

void GOMP_task(void (*body)(void *), void *data, void (*copy)(void *, void *), long size)
{
    (void)copy;
    struct job *job = malloc(sizeof *job + size);
    job->body = body;
    memcpy(job->data, data, size);
    pthread_mutex_lock(&queue);
    job->next = place->crew->jobs;
    place->crew->jobs = job;
    pthread_mutex_unlock(&queue);
}

void GOMP_critical_start(void)
{
    pthread_mutex_lock(&critical);
}

void GOMP_critical_end(void)
{
    pthread_mutex_unlock(&critical);
}
