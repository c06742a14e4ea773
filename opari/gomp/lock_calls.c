/* The wrappers of OpenMP's lock functions. Once simple locks are throttled, each is tried first, and only those with
 * contention are recorded. */
#include "common/hash.h"
#include "opari/gomp/runtime.h"
#include "opari/hot.h"
#include "opari/locks.h"

enum { WAITER_COUNTS = 1024 };

static struct hot free_locks;

/* Locks that share a count only get a few more records. */
static _Atomic unsigned *waiters_for(const void *lock)
{
    static _Atomic unsigned counts[WAITER_COUNTS];
    return &counts[hash_add(0, (uintptr_t)lock) % WAITER_COUNTS];
}

static struct epk_thread *recorded_thread(const struct gomp *runtime)
{
    return runtime->has_ompt ? NULL : thread_unless_paused();
}

static void begin(struct epk_thread *thread, struct epk_region *region, const void *caller)
{
    epk_call_begin(thread, region, site_in_team(innermost_member, caller));
}

static bool skips_free_lock(void)
{
    static EPK_THREAD_LOCAL uint32_t visits;
    return hot_skips(&free_locks, &visits, "OpenMP locks without contention");
}

static bool was_taken_unrecorded(const void *lock)
{
    return atomic_load_explicit(&free_locks.is_throttled, memory_order_relaxed) && !lock_may_be_held((uintptr_t)lock);
}

/* POMP2's lock functions are the same under other names. */
#define LOCK_FUNCTIONS(kind, suffix, is_simple, pomp2_set, pomp2_test, pomp2_unset)      \
    void omp_set_##kind##suffix(void *lock)                                              \
    {                                                                                    \
        const struct gomp *runtime = gomp_for(CALLER);                                   \
        struct epk_thread *thread = recorded_thread(runtime);                            \
        if (!thread) {                                                                   \
            runtime->omp_set_##kind##suffix(lock);                                       \
            return;                                                                      \
        }                                                                                \
        if (is_simple && skips_free_lock() && runtime->omp_test_##kind##suffix(lock))    \
            return;                                                                      \
        ++*waiters_for(lock);                                                            \
        begin(thread, &openmp.set_##kind, CALLER);                                       \
        runtime->omp_set_##kind##suffix(lock);                                           \
        --*waiters_for(lock);                                                            \
        lock_call_end(thread, OTF2_PARADIGM_OPENMP, (uintptr_t)lock, true);              \
    }                                                                                    \
    int omp_test_##kind##suffix(void *lock)                                              \
    {                                                                                    \
        const struct gomp *runtime = gomp_for(CALLER);                                   \
        struct epk_thread *thread = recorded_thread(runtime);                            \
        if (!thread || (is_simple && skips_free_lock()))                                 \
            return runtime->omp_test_##kind##suffix(lock);                               \
        begin(thread, &openmp.test_##kind, CALLER);                                      \
        int depth = runtime->omp_test_##kind##suffix(lock);                              \
        lock_call_end(thread, OTF2_PARADIGM_OPENMP, (uintptr_t)lock, depth);             \
        return depth;                                                                    \
    }                                                                                    \
    void omp_unset_##kind##suffix(void *lock)                                            \
    {                                                                                    \
        const struct gomp *runtime = gomp_for(CALLER);                                   \
        struct epk_thread *thread = recorded_thread(runtime);                            \
        bool is_unrecorded = thread && is_simple && was_taken_unrecorded(lock);          \
        if (!thread || (is_unrecorded && !*waiters_for(lock))) {                         \
            runtime->omp_unset_##kind##suffix(lock);                                     \
            return;                                                                      \
        }                                                                                \
        begin(thread, &openmp.unset_##kind, CALLER);                                     \
        if (is_unrecorded) /* the waiting thread needs it as its cause */                \
            lock_acquired(thread, OTF2_PARADIGM_OPENMP, (uintptr_t)lock);                \
        lock_released(thread, OTF2_PARADIGM_OPENMP, (uintptr_t)lock);                    \
        runtime->omp_unset_##kind##suffix(lock);                                         \
        epk_call_end(thread);                                                            \
    }                                                                                    \
    EPK_EXPORT void pomp2_set(void *) __attribute__((alias("omp_set_" #kind #suffix)));  \
    EPK_EXPORT int pomp2_test(void *) __attribute__((alias("omp_test_" #kind #suffix))); \
    EPK_EXPORT void pomp2_unset(void *) __attribute__((alias("omp_unset_" #kind #suffix)));

LOCK_FUNCTIONS(lock, , true, POMP2_Set_lock, POMP2_Test_lock, POMP2_Unset_lock)
LOCK_FUNCTIONS(nest_lock, , false, POMP2_Set_nest_lock, POMP2_Test_nest_lock, POMP2_Unset_nest_lock)
LOCK_FUNCTIONS(lock, _, true, pomp2_set_lock_, pomp2_test_lock_, pomp2_unset_lock_)
LOCK_FUNCTIONS(nest_lock, _, false, pomp2_set_nest_lock_, pomp2_test_nest_lock_, pomp2_unset_nest_lock_)
