/* The wrappers of OpenMP's lock functions. */
#include "opari/exclusion.h"
#include "opari/gomp/runtime.h"

EPK_INLINE struct exclusion lock_at(void *lock, struct epk_region *call, const void *caller)
{
    return (struct exclusion){thread_unless_paused(), (uintptr_t)lock, call, NULL,
                              site_in_team(innermost_member, caller)};
}

EPK_INLINE void set_lock(void (*real)(void *), struct exclusion wanted)
{
    exclusion_request(&wanted, REQUEST_WAITS);
    real((void *)wanted.address);
    exclusion_answered(true);
}

EPK_INLINE int test_lock(int (*real)(void *), struct exclusion wanted)
{
    exclusion_request(&wanted, REQUEST_TRIES);
    int depth = real((void *)wanted.address);
    exclusion_answered(depth);
    return depth;
}

EPK_INLINE void unset_lock(void (*real)(void *), struct exclusion held)
{
    exclusion_releasing(&held);
    real((void *)held.address);
    exclusion_released();
}

/* POMP2's lock functions are the same under other names. */
#define LOCK_FUNCTIONS(kind, suffix, pomp2_set, pomp2_test, pomp2_unset)                                \
    void omp_set_##kind##suffix(void *lock)                                                             \
    {                                                                                                   \
        const struct gomp *runtime = gomp_for(CALLER);                                                  \
        if (runtime->has_ompt)                                                                          \
            runtime->omp_set_##kind##suffix(lock);                                                      \
        else                                                                                            \
            set_lock(runtime->omp_set_##kind##suffix, lock_at(lock, &openmp.set_##kind, CALLER));       \
    }                                                                                                   \
    int omp_test_##kind##suffix(void *lock)                                                             \
    {                                                                                                   \
        const struct gomp *runtime = gomp_for(CALLER);                                                  \
        if (runtime->has_ompt)                                                                          \
            return runtime->omp_test_##kind##suffix(lock);                                              \
        return test_lock(runtime->omp_test_##kind##suffix, lock_at(lock, &openmp.test_##kind, CALLER)); \
    }                                                                                                   \
    void omp_unset_##kind##suffix(void *lock)                                                           \
    {                                                                                                   \
        const struct gomp *runtime = gomp_for(CALLER);                                                  \
        if (runtime->has_ompt)                                                                          \
            runtime->omp_unset_##kind##suffix(lock);                                                    \
        else                                                                                            \
            unset_lock(runtime->omp_unset_##kind##suffix, lock_at(lock, &openmp.unset_##kind, CALLER)); \
    }                                                                                                   \
    EPK_EXPORT void pomp2_set(void *) __attribute__((alias("omp_set_" #kind #suffix)));                 \
    EPK_EXPORT int pomp2_test(void *) __attribute__((alias("omp_test_" #kind #suffix)));                \
    EPK_EXPORT void pomp2_unset(void *) __attribute__((alias("omp_unset_" #kind #suffix)));

LOCK_FUNCTIONS(lock, , POMP2_Set_lock, POMP2_Test_lock, POMP2_Unset_lock)
LOCK_FUNCTIONS(nest_lock, , POMP2_Set_nest_lock, POMP2_Test_nest_lock, POMP2_Unset_nest_lock)
LOCK_FUNCTIONS(lock, _, pomp2_set_lock_, pomp2_test_lock_, pomp2_unset_lock_)
LOCK_FUNCTIONS(nest_lock, _, pomp2_set_nest_lock_, pomp2_test_nest_lock_, pomp2_unset_nest_lock_)
