/* Critical, atomic and ordered sections, and the lock functions. */
#include "opari/critical.h"
#include "opari/gomp/runtime.h"

static const char unnamed_critical;

void GOMP_critical_start(void)
{
    const struct gomp *runtime = gomp_for(CALLER);
    if (runtime->has_ompt) {
        runtime->GOMP_critical_start();
        return;
    }
    critical_wait(CALLER);
    runtime->GOMP_critical_start();
    critical_enter(CALLER, (uintptr_t)&unnamed_critical);
}

void GOMP_critical_name_start(void **name)
{
    const struct gomp *runtime = gomp_for(CALLER);
    if (runtime->has_ompt) {
        runtime->GOMP_critical_name_start(name);
        return;
    }
    critical_wait(CALLER);
    runtime->GOMP_critical_name_start(name);
    critical_enter(CALLER, (uintptr_t)name);
}

void GOMP_critical_end(void)
{
    const struct gomp *runtime = gomp_for(CALLER);
    if (!runtime->has_ompt)
        critical_release((uintptr_t)&unnamed_critical);
    runtime->GOMP_critical_end();
    if (!runtime->has_ompt)
        critical_leave();
}

void GOMP_critical_name_end(void **name)
{
    const struct gomp *runtime = gomp_for(CALLER);
    if (!runtime->has_ompt)
        critical_release((uintptr_t)name);
    runtime->GOMP_critical_name_end(name);
    if (!runtime->has_ompt)
        critical_leave();
}

/* GCC takes this lock where no instruction will do, as for a reduction of several variables. */
void GOMP_atomic_start(void)
{
    const struct gomp *runtime = gomp_for(CALLER);
    struct member *member = gomp_member(runtime);
    if (member)
        epk_call_begin(member->thread, &openmp.atomic, CALLER);
    runtime->GOMP_atomic_start();
    if (member)
        epk_call_end(member->thread);
}

void GOMP_ordered_start(void)
{
    const struct gomp *runtime = gomp_for(CALLER);
    struct member *member = gomp_member(runtime);
    if (member)
        epk_call_begin(member->thread, &openmp.ordered, CALLER);
    runtime->GOMP_ordered_start();
    if (member)
        epk_call_begin(member->thread, &openmp.ordered_block, CALLER);
}

void GOMP_ordered_end(void)
{
    const struct gomp *runtime = gomp_for(CALLER);
    struct member *member = gomp_member(runtime);
    if (member)
        epk_call_end(member->thread);
    runtime->GOMP_ordered_end();
    if (member)
        epk_call_end(member->thread);
}

static struct epk_thread *begin_lock_call(const struct gomp *runtime, struct epk_region *region, const void *caller)
{
    struct epk_thread *thread = runtime->has_ompt ? NULL : thread_unless_paused();
    if (thread)
        epk_call_begin(thread, region, site_in_team(innermost_member, caller));
    return thread;
}

/* POMP2's lock functions are the same under other names. */
#define LOCK_FUNCTIONS(kind, suffix, pomp2_set, pomp2_test, pomp2_unset)                    \
    void omp_set_##kind##suffix(void *lock)                                                 \
    {                                                                                       \
        const struct gomp *runtime = gomp_for(CALLER);                                      \
        struct epk_thread *thread = begin_lock_call(runtime, &openmp.set_##kind, CALLER);   \
        if (!thread) {                                                                      \
            runtime->omp_set_##kind##suffix(lock);                                          \
            return;                                                                         \
        }                                                                                   \
        runtime->omp_set_##kind##suffix(lock);                                              \
        lock_call_end(thread, OTF2_PARADIGM_OPENMP, (uintptr_t)lock, true);                 \
    }                                                                                       \
    int omp_test_##kind##suffix(void *lock)                                                 \
    {                                                                                       \
        const struct gomp *runtime = gomp_for(CALLER);                                      \
        struct epk_thread *thread = begin_lock_call(runtime, &openmp.test_##kind, CALLER);  \
        if (!thread)                                                                        \
            return runtime->omp_test_##kind##suffix(lock);                                  \
        int depth = runtime->omp_test_##kind##suffix(lock);                                 \
        lock_call_end(thread, OTF2_PARADIGM_OPENMP, (uintptr_t)lock, depth);                \
        return depth;                                                                       \
    }                                                                                       \
    void omp_unset_##kind##suffix(void *lock)                                               \
    {                                                                                       \
        const struct gomp *runtime = gomp_for(CALLER);                                      \
        struct epk_thread *thread = begin_lock_call(runtime, &openmp.unset_##kind, CALLER); \
        if (!thread) {                                                                      \
            runtime->omp_unset_##kind##suffix(lock);                                        \
            return;                                                                         \
        }                                                                                   \
        lock_released(thread, OTF2_PARADIGM_OPENMP, (uintptr_t)lock);                       \
        runtime->omp_unset_##kind##suffix(lock);                                            \
        epk_call_end(thread);                                                               \
    }                                                                                       \
    EPK_EXPORT void pomp2_set(void *) __attribute__((alias("omp_set_" #kind #suffix)));     \
    EPK_EXPORT int pomp2_test(void *) __attribute__((alias("omp_test_" #kind #suffix)));    \
    EPK_EXPORT void pomp2_unset(void *) __attribute__((alias("omp_unset_" #kind #suffix)));

LOCK_FUNCTIONS(lock, , POMP2_Set_lock, POMP2_Test_lock, POMP2_Unset_lock)
LOCK_FUNCTIONS(nest_lock, , POMP2_Set_nest_lock, POMP2_Test_nest_lock, POMP2_Unset_nest_lock)
LOCK_FUNCTIONS(lock, _, pomp2_set_lock_, pomp2_test_lock_, pomp2_unset_lock_)
LOCK_FUNCTIONS(nest_lock, _, pomp2_set_nest_lock_, pomp2_test_nest_lock_, pomp2_unset_nest_lock_)
