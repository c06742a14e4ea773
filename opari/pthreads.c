/* The adapter for POSIX threads: wraps the program's own calls on threads, mutexes, conditions and barriers. Those of
 * runtime libraries are told apart by the caller's module. Every library's calls pass through here, so what is not
 * recorded is passed on after a load or two. */
#include "epik/adapter/interpose.h"
#include "epik/adapter/wakeups.h"
#include "opari/addresses.h"
#include "opari/callers.h"
#include "opari/locks.h"
#include "opari/teams.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

static _Atomic bool has_threads;
static EPK_THREAD_LOCAL uint32_t own_number; /* 0 unless a recorded pthread_create started this thread */

#define REAL(name) EPK_NEXT(name, #name)

#define REGION(name_, role_)                                                                 \
    static struct epk_region region = {#name_, "PTHREAD", .paradigm = OTF2_PARADIGM_PTHREAD, \
                                       .role = OTF2_REGION_ROLE_##role_}

static struct epk_thread *begin_call(struct epk_region *region, const void *caller)
{
    struct epk_thread *thread = epk_is_worker ? NULL : epk_waking_thread();
    if (!thread || caller_at(caller) != CALLER_IS_PROGRAM)
        return NULL;
    epk_call_begin(thread, region, caller);
    return thread;
}

/* A thread that is alone waits for nobody. */
static inline struct epk_thread *begin_shared_call(struct epk_region *region, const void *caller)
{
    return innermost_member || atomic_load_explicit(&has_threads, memory_order_relaxed) ? begin_call(region, caller)
                                                                                        : NULL;
}

struct start {
    void *(*routine)(void *);
    void *argument;
    uint32_t number;
};

/* Whoever joins the thread has its handle from the creator or from the thread itself, so both note the number. */
static void note_number(pthread_t handle, uint32_t number)
{
    _Atomic uint32_t *noted = address_counter(handle, &(uint32_t){0});
    if (noted)
        *noted = number;
}

static void *start_thread(void *argument)
{
    struct start start = *(struct start *)argument;
    epk_release(argument, sizeof start);
    if (!epk_self && epk_recording)
        epk_attach_created();
    struct epk_thread *thread = epk_thread();
    if (thread) {
        epk_advance(thread, epk_now());
        note_number(pthread_self(), own_number = start.number);
        EPK_RECORD(thread, THREADS_BEGIN, start.number);
        epk_note_routine(thread, start.routine);
    }
    return start.routine(start.argument);
}

static void on_thread_end(struct epk_thread *thread)
{
    if (own_number)
        EPK_RECORD(thread, THREADS_END, own_number);
}

/* A script's threads need no wrappers of mutexes, so they are recorded in workers too. */
static struct epk_thread *begin_creation(struct epk_region *region, const void *caller)
{
    struct epk_thread *thread = epk_waking_thread();
    if (thread && epk_script_line && caller_at(caller) == CALLER_IS_PYTHON)
        epk_call_begin(thread, region, NULL);
    else if ((thread = begin_call(region, caller)))
        has_threads = true;
    return thread;
}

EPK_EXPORT int pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*routine)(void *),
                              void *argument)
{
    REGION(pthread_create, THREAD_CREATE);
    struct epk_thread *thread = begin_creation(&region, CALLER);
    if (!thread)
        return REAL(pthread_create)(handle, attributes, routine, argument);
    uint32_t number = epk_next_pthread();
    struct start *start = epk_allocate(sizeof *start);
    if (start)
        *start = (struct start){routine, argument, number};
    epk_enter_library(thread, true);
    int error = REAL(pthread_create)(handle, attributes, start ? start_thread : routine, start ? start : argument);
    epk_leave_library(thread);
    if (start && error) {
        epk_release(start, sizeof *start);
    } else if (start) {
        int state = PTHREAD_CREATE_JOINABLE;
        if (attributes)
            pthread_attr_getdetachstate(attributes, &state);
        if (state == PTHREAD_CREATE_JOINABLE) /* else the thread may have freed the handle's memory already */
            note_number(*handle, number);
        EPK_RECORD(thread, THREADS_CREATE, number);
    }
    epk_call_end(thread);
    return error;
}

EPK_EXPORT int pthread_join(pthread_t handle, void **result)
{
    REGION(pthread_join, THREAD_WAIT);
    struct epk_thread *thread = begin_shared_call(&region, CALLER);
    if (!thread)
        return REAL(pthread_join)(handle, result);
    _Atomic uint32_t *noted = address_counter(handle, &(uint32_t){0});
    uint32_t number = noted ? *noted : 0;
    int error = REAL(pthread_join)(handle, result);
    epk_advance(thread, epk_now());
    if (!error && number) {
        EPK_RECORD(thread, THREADS_WAIT, number);
        atomic_compare_exchange_strong(noted, &number, 0); /* the handle may be another thread's by now */
    }
    epk_call_end_at(thread, thread->time);
    return error;
}

/* `before` runs once the call has begun; `has_mutex` may look at `error`. */
#define WRAP(name, parameters, arguments, before, mutex, has_mutex)                  \
    EPK_EXPORT int name parameters                                                   \
    {                                                                                \
        REGION(name, WRAPPER);                                                       \
        struct epk_thread *thread = begin_shared_call(&region, CALLER);              \
        if (!thread)                                                                 \
            return REAL(name) arguments;                                             \
        before;                                                                      \
        int error = REAL(name) arguments;                                            \
        lock_call_end(thread, OTF2_PARADIGM_PTHREAD, (uintptr_t)(mutex), has_mutex); \
        return error;                                                                \
    }
#define RELEASE lock_released(thread, OTF2_PARADIGM_PTHREAD, (uintptr_t)mutex)
#define LOCKS(name, parameters, arguments) WRAP(name, parameters, arguments, , mutex, !error || error == EOWNERDEAD)
#define HAS_MUTEX_AGAIN (!error || error == EOWNERDEAD || error == ETIMEDOUT)
#define WAITS(name, parameters, arguments) WRAP(name, parameters, arguments, RELEASE, mutex, HAS_MUTEX_AGAIN)

LOCKS(pthread_mutex_lock, (pthread_mutex_t * mutex), (mutex))
LOCKS(pthread_mutex_trylock, (pthread_mutex_t * mutex), (mutex))
LOCKS(pthread_mutex_timedlock, (pthread_mutex_t * mutex, const struct timespec *until), (mutex, until))
WAITS(pthread_cond_wait, (pthread_cond_t * condition, pthread_mutex_t *mutex), (condition, mutex))
WRAP(pthread_cond_signal, (pthread_cond_t * condition), (condition), , 0, false)
WRAP(pthread_cond_broadcast, (pthread_cond_t * condition), (condition), , 0, false)
#if __GLIBC_PREREQ(2, 30)
LOCKS(pthread_mutex_clocklock, (pthread_mutex_t * mutex, clockid_t clock, const struct timespec *until),
      (mutex, clock, until))
WAITS(pthread_cond_clockwait,
      (pthread_cond_t * condition, pthread_mutex_t *mutex, clockid_t clock, const struct timespec *until),
      (condition, mutex, clock, until))
#endif

/* Python's only condition is that of its global lock. Between MPI's polls, an event would end their run. */
static struct epk_thread *begin_wait_for_gil(const void *caller)
{
    static struct epk_region region = {"GIL", "PTHREAD", .paradigm = OTF2_PARADIGM_PTHREAD,
                                       .role = OTF2_REGION_ROLE_WRAPPER};
    struct epk_thread *thread = epk_script_line && !epk_sleeps.is_counted ? epk_waking_thread() : NULL;
    if (!thread || caller_at(caller) != CALLER_IS_PYTHON)
        return NULL;
    epk_call_begin(thread, &region, NULL);
    return thread;
}

EPK_EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *until)
{
    REGION(pthread_cond_timedwait, WRAPPER);
    struct epk_thread *thread = begin_shared_call(&region, CALLER),
                      *script = thread ? NULL : begin_wait_for_gil(CALLER);
    if (!thread && !script)
        return REAL(pthread_cond_timedwait)(condition, mutex, until);
    if (thread)
        RELEASE;
    int error = REAL(pthread_cond_timedwait)(condition, mutex, until);
    if (thread)
        lock_call_end(thread, OTF2_PARADIGM_PTHREAD, (uintptr_t)mutex, HAS_MUTEX_AGAIN);
    else
        epk_call_end(script);
    return error;
}

/* This is often a tail call, so its return address does not tell whose it is. */
EPK_EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    REGION(pthread_mutex_unlock, WRAPPER);
    bool may_record = epk_self && !epk_self->busy && !epk_self->library_depth;
    struct epk_thread *thread = may_record && lock_may_be_held((uintptr_t)mutex) ? epk_rank_thread() : NULL;
    if (!thread)
        return REAL(pthread_mutex_unlock)(mutex);
    epk_call_begin(thread, &region, CALLER);
    RELEASE;
    int error = REAL(pthread_mutex_unlock)(mutex);
    epk_call_end(thread);
    return error;
}

/* All threads of a generation read the barrier's counter before it opens, and the first to leave moves it on. So its
 * size need not be known. */
EPK_EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    REGION(pthread_barrier_wait, WRAPPER);
    struct epk_thread *thread = begin_shared_call(&region, CALLER);
    if (!thread)
        return REAL(pthread_barrier_wait)(barrier);
    uint32_t number;
    _Atomic uint32_t *counter = address_counter((uintptr_t)barrier, &number);
    uint32_t generation = counter ? *counter : 0;
    int result = REAL(pthread_barrier_wait)(barrier);
    bool has_passed = counter && (!result || result == PTHREAD_BARRIER_SERIAL_THREAD);
    if (has_passed)
        atomic_compare_exchange_strong(counter, &(uint32_t){generation}, generation + 1);
    epk_advance(thread, epk_now());
    if (has_passed)
        EPK_RECORD(thread, THREADS_PARAMETER, THREADS_BARRIER_PASSED, (uint64_t)number << 32 | generation);
    epk_call_end_at(thread, thread->time);
    return result;
}

/* A worker may have been forked by one of these threads. */
static void start(void)
{
    own_number = 0;
}

static void __attribute__((constructor)) register_pthreads(void)
{
    static struct epk_adapter adapter = {.start = start, .thread_end = on_thread_end, .runs_in_workers = true};
    epk_register(&adapter);
}
