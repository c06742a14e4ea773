/* The adapter for POMP2, the interface that OPARI2's source translation calls. Teams, tasks and locks come from the
 * runtime's adapter, which sees all of them; this one names the team, and records the constructs in it. */
#include "opari/exclusion.h"
#include "opari/gomp/runtime.h"
#include "opari/hot.h"
#include "opari/pomp2/construct.h"

typedef int64_t pomp2_task;

/* Defines a function under its C and its Fortran name. They differ only in parameters that are not used here. */
#define POMP2(result, name, fortran_name, parameters)                                            \
    EPK_EXPORT result POMP2_##name parameters;                                                   \
    EPK_EXPORT result pomp2_##fortran_name##_ parameters __attribute__((alias("POMP2_" #name))); \
    result POMP2_##name parameters

static struct member *translated_member(void)
{
    struct member *member = team_member();
    return member && member->is_translated ? member : NULL;
}

#define BEGINS(name, fortran_name, part)                                                    \
    POMP2(void, name, fortran_name, (pomp2_handle * handle, const char *description))       \
    {                                                                                       \
        struct member *member = translated_member();                                        \
        if (member)                                                                         \
            epk_call_begin(member->thread, &construct_of(handle, description)->part, NULL); \
    }

#define BEGINS_BLOCK(name, fortran_name)                                              \
    POMP2(void, name, fortran_name, (pomp2_handle * handle))                          \
    {                                                                                 \
        struct member *member = translated_member();                                  \
        if (member)                                                                   \
            epk_call_begin(member->thread, &construct_of(handle, NULL)->block, NULL); \
    }

#define ENDS(name, fortran_name)                     \
    POMP2(void, name, fortran_name, (void))          \
    {                                                \
        struct member *member = translated_member(); \
        if (member)                                  \
            epk_call_end(member->thread);            \
    }

/* These hold no other construct, so one flag remembers whether the thread's present one is recorded. */
static EPK_THREAD_LOCAL bool is_recording_hot;

static bool begin_unless_hot(struct hot_kind *kind, pomp2_handle *handle, const char *description)
{
    struct member *member = translated_member();
    if (!member)
        return false;
    struct epk_region *region = &construct_of(handle, description)->main;
    bool is_hot = hot_visit(kind, region, NULL);
    if (is_hot)
        epk_fast_count(member->thread, region, NULL, NULL);
    else
        epk_call_begin(member->thread, region, NULL);
    return !is_hot;
}

#define THROTTLED(name, fortran_name)                                                                 \
    POMP2(void, name##_enter, fortran_name##_enter, (pomp2_handle * handle, const char *description)) \
    {                                                                                                 \
        static struct hot_kind kind = {"omp " #fortran_name, false};                                  \
        is_recording_hot = begin_unless_hot(&kind, handle, description);                              \
    }                                                                                                 \
    POMP2(void, name##_exit, fortran_name##_exit, (void))                                             \
    {                                                                                                 \
        if (is_recording_hot)                                                                         \
            epk_call_end(epk_self);                                                                   \
    }

#define NEEDS_NOTHING(name, fortran_name)   \
    POMP2(void, name, fortran_name, (void)) \
    {                                       \
    }

/* clang-format off */
BEGINS(For_enter, do_enter, main)              ENDS(For_exit, do_exit)
BEGINS(Workshare_enter, workshare_enter, main) ENDS(Workshare_exit, workshare_exit)
BEGINS(Sections_enter, sections_enter, main)   ENDS(Sections_exit, sections_exit)
BEGINS(Section_begin, section_begin, block)    ENDS(Section_end, section_end)
BEGINS(Single_enter, single_enter, main)       ENDS(Single_exit, single_exit)
BEGINS_BLOCK(Single_begin, single_begin)       ENDS(Single_end, single_end)
BEGINS(Ordered_enter, ordered_enter, main)     ENDS(Ordered_exit, ordered_exit)
BEGINS_BLOCK(Ordered_begin, ordered_begin)     ENDS(Ordered_end, ordered_end)
BEGINS(Master_begin, master_begin, main)       ENDS(Master_end, master_end)
THROTTLED(Atomic, atomic)                          THROTTLED(Flush, flush)
ENDS(Barrier_exit, barrier_exit)               ENDS(Implicit_barrier_exit, implicit_barrier_exit)

/* The runtime's adapter records these. */
NEEDS_NOTHING(Parallel_begin, parallel_begin)
NEEDS_NOTHING(Task_create_begin, task_create_begin)               NEEDS_NOTHING(Task_create_end, task_create_end)
NEEDS_NOTHING(Untied_task_create_begin, untied_task_create_begin) NEEDS_NOTHING(Untied_task_create_end, untied_task_create_end)
NEEDS_NOTHING(Task_begin, task_begin)                             NEEDS_NOTHING(Task_end, task_end)
NEEDS_NOTHING(Untied_task_begin, untied_task_begin)               NEEDS_NOTHING(Untied_task_end, untied_task_end)
NEEDS_NOTHING(Taskwait_begin, taskwait_begin)                     NEEDS_NOTHING(Taskwait_end, taskwait_end)

/* Recording lasts to the process's end. */
NEEDS_NOTHING(Finalize, finalize)
    /* clang-format on */

    POMP2(void, Assign_handle, assign_handle, (pomp2_handle * handle, const char *description))
{
    construct_of(handle, description);
}

POMP2(void, USER_Assign_handle, user_assign_handle, (pomp2_handle * handle, const char *description))
{
    construct_of(handle, description);
}

POMP2(void, Parallel_fork, parallel_fork,
      (pomp2_handle * handle, uintptr_t condition, uintptr_t threads, pomp2_task *task, const char *description))
{
    (void)condition, (void)threads;
    *task = 0;
    announced_region = &construct_of(handle, description)->parallel;
}

/* The translation has its own closing barrier just before; the runtime's is then part of the join. */
POMP2(void, Parallel_end, parallel_end, (void))
{
    struct member *member = translated_member();
    if (member)
        team_leave(member);
}

POMP2(void, Parallel_join, parallel_join, (void))
{
    announced_region = NULL;
}

POMP2(void, Barrier_enter, barrier_enter, (pomp2_handle * handle, pomp2_task *task, const char *description))
{
    struct member *member = translated_member();
    *task = 0;
    if (member)
        epk_call_begin(member->thread, &construct_of(handle, description)->main, NULL);
}

POMP2(void, Implicit_barrier_enter, implicit_barrier_enter, (pomp2_handle * handle, pomp2_task *task))
{
    struct member *member = translated_member();
    *task = 0;
    if (member)
        epk_call_begin(member->thread, &construct_of(handle, NULL)->barrier, NULL);
}

static struct exclusion critical_of(const struct member *member, struct construct *construct)
{
    return (struct exclusion){member->thread, construct->lock, &construct->main, &construct->block, NULL};
}

POMP2(void, Critical_enter, critical_enter, (pomp2_handle * handle, const char *description))
{
    const struct member *member = translated_member();
    struct construct *construct = construct_of(handle, description);
    if (member) {
        struct exclusion wanted = critical_of(member, construct);
        exclusion_request(&wanted, REQUEST_WAITS);
    }
}

POMP2(void, Critical_begin, critical_begin, (void))
{
    if (translated_member())
        exclusion_answered(true);
}

POMP2(void, Critical_end, critical_end, (pomp2_handle * handle))
{
    const struct member *member = translated_member();
    if (member) {
        struct exclusion held = critical_of(member, construct_of(handle, NULL));
        exclusion_releasing(&held);
    }
}

POMP2(void, Critical_exit, critical_exit, (void))
{
    if (translated_member())
        exclusion_released();
}

POMP2(int, Lib_get_max_threads, lib_get_max_threads, (void))
{
    return gomp_for(CALLER)->omp_get_max_threads();
}

/* The other lock functions are in gomp/lock_calls.c. */
#define FORWARDS(name, function)                \
    EPK_EXPORT void name(void *lock);           \
    void name(void *lock)                       \
    {                                           \
        gomp_for(CALLER)->omp_##function(lock); \
    }
#define LOCK_LIFE(name, function) FORWARDS(POMP2_##name, function) FORWARDS(pomp2_##function##_, function##_)
LOCK_LIFE(Init_lock, init_lock)
LOCK_LIFE(Init_nest_lock, init_nest_lock)
LOCK_LIFE(Destroy_lock, destroy_lock)
LOCK_LIFE(Destroy_nest_lock, destroy_nest_lock)

/* #pragma pomp inst */

POMP2(void, Init, init, (void))
{
    epk_start_recording();
}

POMP2(void, Off, off, (void))
{
    epk_set_paused(true);
}

POMP2(void, On, on, (void))
{
    epk_set_paused(false);
}

POMP2(void, Begin, begin, (pomp2_handle * handle, const char *description))
{
    struct epk_thread *thread = thread_unless_paused();
    if (thread)
        epk_region_begin(thread, &construct_of(handle, description)->main, CALLER, epk_now());
}

POMP2(void, End, end, (pomp2_handle * handle))
{
    struct epk_thread *thread = epk_rank_thread();
    if (thread && *handle)
        epk_region_end(thread, &(*handle)->main, epk_now());
}
