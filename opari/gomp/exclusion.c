/* The wrappers of libgomp's critical and atomic sections. */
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

/* GCC takes this lock where no instruction will do, as for a reduction of several variables. After version 16 it has a
 * second name for those. */
#define ATOMIC(name)                                                \
    void name(void)                                                 \
    {                                                               \
        const struct gomp *runtime = gomp_for(CALLER);              \
        struct member *member = gomp_member(runtime);               \
        if (member)                                                 \
            epk_call_begin(member->thread, &openmp.atomic, CALLER); \
        runtime->name();                                            \
        if (member)                                                 \
            epk_call_end(member->thread);                           \
    }
ATOMIC(GOMP_atomic_start)
ATOMIC(GOMP_reduction_start)
