/* The wrappers of libgomp's critical and atomic sections. */
#include "opari/exclusion.h"
#include "opari/gomp/runtime.h"

static const char unnamed_critical;

static bool is_ours(const struct gomp *runtime)
{
    return !runtime->has_ompt && runtime_reports_criticals();
}

#define CRITICAL(start, end, parameters, arguments, name)                 \
    void start parameters                                                 \
    {                                                                     \
        const struct gomp *runtime = gomp_for(CALLER);                    \
        if (!is_ours(runtime)) {                                          \
            runtime->start arguments;                                     \
            return;                                                       \
        }                                                                 \
        struct exclusion wanted = critical_at((uintptr_t)(name), CALLER); \
        exclusion_request(&wanted, REQUEST_WAITS);                        \
        runtime->start arguments;                                         \
        exclusion_answered(true);                                         \
    }                                                                     \
    void end parameters                                                   \
    {                                                                     \
        const struct gomp *runtime = gomp_for(CALLER);                    \
        if (!is_ours(runtime)) {                                          \
            runtime->end arguments;                                       \
            return;                                                       \
        }                                                                 \
        struct exclusion held = critical_at((uintptr_t)(name), CALLER);   \
        exclusion_releasing(&held);                                       \
        runtime->end arguments;                                           \
        exclusion_released();                                             \
    }
CRITICAL(GOMP_critical_start, GOMP_critical_end, (void), (), &unnamed_critical)
CRITICAL(GOMP_critical_name_start, GOMP_critical_name_end, (void **name), (name), name)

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
