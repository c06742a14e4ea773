/* The adapter for POSIX semaphores, which are also Python's locks, and for read-write locks. It records only the calls
 * that have to wait, and those that let them go on (epik/adapter/wakeups.h). */
#include "epik/adapter/interpose.h"
#include "epik/adapter/wakeups.h"
#include "opari/addresses.h"
#include "opari/callers.h"
#include "opari/regions.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <string.h>

enum { HELD_BITS = 3, NS_PER_SECOND = 1000000000 };

#define REAL(name) EPK_NEXT(name, #name)
#define CALL(name)                                                                           \
    {                                                                                        \
        name, "PTHREAD", .paradigm = OTF2_PARADIGM_PTHREAD, .role = OTF2_REGION_ROLE_WRAPPER \
    }

static struct epk_region python_acquire = CALL("lock.acquire"), python_release = CALL("lock.release");
static __typeof__(sem_post) *_Atomic real_post;

/* What is known of a semaphore is kept under an odd address, which no lock has: whether it began at 0, and a hash of
 * its name, since a named one has another address in each process. */
enum { STARTS_EMPTY = 1, IS_NAMED = 2 };

static uint32_t facts_of(const void *semaphore)
{
    const _Atomic uint32_t *facts = address_find((uintptr_t)semaphore + 1);
    return facts ? *facts : 0;
}

static void note_facts(const sem_t *semaphore, uint32_t facts)
{
    uintptr_t place = (uintptr_t)semaphore + 1;
    _Atomic uint32_t *noted = facts ? address_counter(place, &(uint32_t){0}) : address_find(place);
    if (noted)
        *noted = facts;
}

static uint64_t key_of(const void *object)
{
    uint32_t facts = facts_of(object);
    return facts & IS_NAMED ? epk_wakeup_key(0, facts | STARTS_EMPTY) : epk_private_key(object);
}

/* The semaphores that the thread has taken lately, with epk_waits at that time. */
static EPK_THREAD_LOCAL struct held_semaphore {
    const sem_t *semaphore;
    unsigned waits;
} held[1 << HELD_BITS];

static struct held_semaphore *place_among_held(const sem_t *semaphore)
{
    return &held[hash_add(0, (uintptr_t)semaphore) >> (64 - HELD_BITS)];
}

/* Whoever asks for it a second time waits for another's signal, as Python's conditions do. */
static void note_asked(const sem_t *semaphore, bool has_got)
{
    struct held_semaphore *place = place_among_held(semaphore);
    if (place->semaphore == semaphore)
        place->semaphore = NULL;
    else if (has_got)
        *place = (struct held_semaphore){semaphore, epk_waits};
}

/* If its holder has waited too, as the reader of a queue does, the others have not waited for work under a lock. */
static bool is_held_as_lock(const sem_t *semaphore)
{
    const struct held_semaphore *place = place_among_held(semaphore);
    return place->semaphore == semaphore && place->waits == epk_waits && !(facts_of(semaphore) & STARTS_EMPTY);
}

struct wakeup_call {
    struct epk_thread *thread; /* NULL if it is not recorded */
    struct epk_region *region;
    const void *site;
    uint64_t key;
    unsigned announcement;
};

/* Python's calls get no site: at its end, the interpreter frees the frames of threads that still run. */
static struct wakeup_call describe(struct epk_thread *thread, struct epk_region *region, struct epk_region *of_python,
                                   const void *caller, uint64_t key)
{
    bool is_script = epk_script_line && caller_at(caller) == CALLER_IS_PYTHON;
    return (struct wakeup_call){thread, is_script ? of_python : region, is_script ? NULL : caller, .key = key};
}

static struct wakeup_call begin_wait(struct epk_thread *thread, struct epk_region *region, const void *caller,
                                     const void *object)
{
    if (caller_at(caller) == CALLER_IS_RUNTIME)
        return (struct wakeup_call){0};
    struct wakeup_call call = describe(thread, region, &python_acquire, caller, key_of(object));
    call.announcement = epk_wait_begin(thread, call.region, call.site, call.key);
    return call;
}

static void end_wait(const struct wakeup_call *call, bool has_succeeded)
{
    if (call->thread)
        epk_wait_end(call->thread, call->announcement, has_succeeded ? call->key : 0);
}

/* These are often tail calls, so it is the waiter that says whose the object is. */
static struct epk_thread *begin_notification(struct epk_region *region, const void *caller, const void *object,
                                             enum threads_parameter how)
{
    struct epk_thread *thread = epk_waking_thread();
    uint64_t key = thread ? key_of(object) : 0;
    if (!thread || !epk_is_awaited(key))
        return NULL;
    struct wakeup_call call = describe(thread, region, &python_release, caller, key);
    epk_call_begin(thread, call.region, call.site);
    EPK_RECORD(thread, THREADS_PARAMETER, how, key);
    return thread;
}

/* Only looks, since sem_trywait would pass over a pending cancellation. */
static bool is_available(sem_t *semaphore)
{
    int value;
    return sem_getvalue(semaphore, &value) != 0 || value > 0;
}

#define TAKES(name, parameters, arguments)                         \
    EPK_EXPORT int name parameters                                 \
    {                                                              \
        static struct epk_region region = CALL(#name);             \
        struct epk_thread *thread = epk_waking_thread();           \
        struct wakeup_call call = {0};                             \
        if (thread && !is_available(semaphore))                    \
            call = begin_wait(thread, &region, CALLER, semaphore); \
        int result = REAL(name) arguments;                         \
        end_wait(&call, !result);                                  \
        note_asked(semaphore, !result);                            \
        return result;                                             \
    }

TAKES(sem_wait, (sem_t * semaphore), (semaphore))
TAKES(sem_timedwait, (sem_t * semaphore, const struct timespec *until), (semaphore, until))
#if __GLIBC_PREREQ(2, 30)
TAKES(sem_clockwait, (sem_t * semaphore, clockid_t clock, const struct timespec *until), (semaphore, clock, until))
#endif

EPK_EXPORT int sem_trywait(sem_t *semaphore)
{
    int result = REAL(sem_trywait)(semaphore);
    if (!result)
        note_asked(semaphore, true);
    return result;
}

/* Not at the first call, which may be in a signal handler. */
static void __attribute__((constructor)) find_post(void)
{
    real_post = (__typeof__(sem_post) *)EPK_FIND_NEXT("sem_post");
}

EPK_EXPORT int sem_post(sem_t *semaphore)
{
    static struct epk_region region = CALL("sem_post");
    if (EPK_UNLIKELY(!real_post))
        find_post();
    struct epk_thread *thread =
        begin_notification(&region, CALLER, semaphore, is_held_as_lock(semaphore) ? THREADS_UNLOCK : THREADS_NOTIFY);
    note_asked(semaphore, false);
    int result = real_post(semaphore);
    if (thread)
        epk_call_end(thread);
    return result;
}

EPK_EXPORT sem_t *sem_open(const char *name, int flags, ...)
{
    va_list more;
    va_start(more, flags);
    mode_t mode = flags & O_CREAT ? va_arg(more, mode_t) : 0;
    unsigned value = flags & O_CREAT ? va_arg(more, unsigned) : 0;
    va_end(more);
    sem_t *semaphore = REAL(sem_open)(name, flags, mode, value);
    if (semaphore != SEM_FAILED)
        note_facts(semaphore, (uint32_t)hash_bytes(name, strlen(name)) << 2 | IS_NAMED |
                                  (is_available(semaphore) ? 0 : STARTS_EMPTY));
    return semaphore;
}

EPK_EXPORT int sem_init(sem_t *semaphore, int is_shared, unsigned value)
{
    note_facts(semaphore, value ? 0 : STARTS_EMPTY);
    return REAL(sem_init)(semaphore, is_shared, value);
}

/* With any other, the call fails even if the lock is free. */
static bool is_deadline(clockid_t clock, const struct timespec *until)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && until->tv_nsec >= 0 &&
           until->tv_nsec < NS_PER_SECOND;
}

#define LOCKS(name, parameters, arguments, try, is_valid)                    \
    EPK_EXPORT int name parameters                                           \
    {                                                                        \
        static struct epk_region region = CALL(#name);                       \
        struct epk_thread *thread = epk_waking_thread();                     \
        if (!thread || !(is_valid))                                          \
            return REAL(name) arguments;                                     \
        if (pthread_rwlock_##try(lock) == 0)                                 \
            return 0;                                                        \
        struct wakeup_call call = begin_wait(thread, &region, CALLER, lock); \
        int error = REAL(name) arguments;                                    \
        end_wait(&call, !error);                                             \
        return error;                                                        \
    }

LOCKS(pthread_rwlock_rdlock, (pthread_rwlock_t * lock), (lock), tryrdlock, true)
LOCKS(pthread_rwlock_wrlock, (pthread_rwlock_t * lock), (lock), trywrlock, true)
LOCKS(pthread_rwlock_timedrdlock, (pthread_rwlock_t * lock, const struct timespec *until), (lock, until), tryrdlock,
      is_deadline(CLOCK_REALTIME, until))
LOCKS(pthread_rwlock_timedwrlock, (pthread_rwlock_t * lock, const struct timespec *until), (lock, until), trywrlock,
      is_deadline(CLOCK_REALTIME, until))
#if __GLIBC_PREREQ(2, 30)
LOCKS(pthread_rwlock_clockrdlock, (pthread_rwlock_t * lock, clockid_t clock, const struct timespec *until),
      (lock, clock, until), tryrdlock, is_deadline(clock, until))
LOCKS(pthread_rwlock_clockwrlock, (pthread_rwlock_t * lock, clockid_t clock, const struct timespec *until),
      (lock, clock, until), trywrlock, is_deadline(clock, until))
#endif

EPK_EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
    static struct epk_region region = CALL("pthread_rwlock_unlock");
    struct epk_thread *thread = begin_notification(&region, CALLER, lock, THREADS_UNLOCK);
    int error = REAL(pthread_rwlock_unlock)(lock);
    if (thread)
        epk_call_end(thread);
    return error;
}
