/* The wrappers of libgomp's work-sharing constructs and barriers. */
#include "opari/gomp/runtime.h"

#undef TEAM
#define TEAM(name, words)

static const struct gomp *begin_sharing(struct epk_region *region, const void *caller)
{
    const struct gomp *runtime = gomp_for(caller);
    struct member *member = gomp_member(runtime);
    if (member)
        workshare_begin(member, region, caller);
    return runtime;
}

#undef LOOP
#define LOOP(name, words)                                                               \
    bool name(WORDS_##words(WORD_PARAMETER))                                            \
    {                                                                                   \
        return begin_sharing(&openmp.loop, CALLER)->name(WORDS_##words(WORD_ARGUMENT)); \
    }

#undef DOACROSS
#define DOACROSS(name, words)                                             \
    bool name(WORDS_##words(WORD_PARAMETER))                              \
    {                                                                     \
        const struct gomp *runtime = begin_sharing(&openmp.loop, CALLER); \
        gomp_note_dimensions(runtime, (unsigned)a);                       \
        return runtime->name(WORDS_##words(WORD_ARGUMENT));               \
    }

#define OTHER(result, name, parameters)
#include "opari/gomp/entries.def"

unsigned GOMP_sections_start(unsigned count)
{
    return begin_sharing(&openmp.sections, CALLER)->GOMP_sections_start(count);
}

unsigned GOMP_sections2_start(unsigned count, uintptr_t *reductions, void **memory)
{
    return begin_sharing(&openmp.sections, CALLER)->GOMP_sections2_start(count, reductions, memory);
}

/* A barrier that the thread leaves in the same function. Zero if it is not recorded. */
struct barrier {
    struct member *member;
    struct epk_thread *thread;
};

/* Up to version 16, GCC makes the same call for a barrier directive as for the end of a static loop or a single. The
 * latter are far more common, so all count as implicit. Later ones pass the kind. */
enum { GOMP_BARRIER_IMPLICIT_WORKSHARE = 1, GOMP_BARRIER_EXPLICIT = 2 };

EPK_INLINE struct barrier begin_barrier(const struct gomp *runtime, int kind, const void *caller)
{
    struct member *member = gomp_member(runtime);
    if (EPK_UNLIKELY(!member))
        return (struct barrier){0};
    struct barrier barrier = {member, epk_self};
    struct epk_region *region = kind == GOMP_BARRIER_EXPLICIT ? &openmp.barrier : &openmp.implicit_barrier;
    if (!epk_fast_begin_barrier(barrier.thread, region, caller))
        epk_begin_barrier(barrier.thread, region, site_in_team(member, caller));
    return barrier;
}

EPK_INLINE void end_barrier(struct barrier barrier)
{
    epk_fast_end_barrier(barrier.thread);
    workshare_end(barrier.member);
}

#define BARRIER(name, parameters, arguments, kind)                     \
    void name parameters                                               \
    {                                                                  \
        const struct gomp *runtime = gomp_for(CALLER);                 \
        struct barrier barrier = begin_barrier(runtime, kind, CALLER); \
        if (!barrier.member) {                                         \
            runtime->name arguments;                                   \
            return;                                                    \
        }                                                              \
        runtime->name arguments;                                       \
        end_barrier(barrier);                                          \
    }
BARRIER(GOMP_barrier, (void), (), GOMP_BARRIER_IMPLICIT_WORKSHARE)
BARRIER(GOMP_barrier_ext, (int kind), (kind), kind)
BARRIER(GOMP_loop_end, (void), (), GOMP_BARRIER_IMPLICIT_WORKSHARE)
BARRIER(GOMP_sections_end, (void), (), GOMP_BARRIER_IMPLICIT_WORKSHARE)

#define CANCELLABLE_BARRIER(name, parameters, arguments, kind)         \
    bool name parameters                                               \
    {                                                                  \
        const struct gomp *runtime = gomp_for(CALLER);                 \
        struct barrier barrier = begin_barrier(runtime, kind, CALLER); \
        if (!barrier.member)                                           \
            return runtime->name arguments;                            \
        bool is_cancelled = runtime->name arguments;                   \
        end_barrier(barrier);                                          \
        return is_cancelled;                                           \
    }
CANCELLABLE_BARRIER(GOMP_barrier_cancel, (void), (), GOMP_BARRIER_IMPLICIT_WORKSHARE)
CANCELLABLE_BARRIER(GOMP_barrier_cancel_ext, (int kind), (kind), kind)
CANCELLABLE_BARRIER(GOMP_loop_end_cancel, (void), (), GOMP_BARRIER_IMPLICIT_WORKSHARE)
CANCELLABLE_BARRIER(GOMP_sections_end_cancel, (void), (), GOMP_BARRIER_IMPLICIT_WORKSHARE)

static const struct gomp *end_sharing(const void *caller)
{
    const struct gomp *runtime = gomp_for(caller);
    struct member *member = gomp_member(runtime);
    if (member)
        workshare_end(member);
    return runtime;
}

void GOMP_loop_end_nowait(void)
{
    end_sharing(CALLER)->GOMP_loop_end_nowait();
}

void GOMP_sections_end_nowait(void)
{
    end_sharing(CALLER)->GOMP_sections_end_nowait();
}

/* As a rule no call marks the end of the block, so the region holds only the choice of a thread. */
#define SINGLE(name)                                            \
    bool name(void)                                             \
    {                                                           \
        const struct gomp *runtime = gomp_for(CALLER);          \
        struct member *member = gomp_member(runtime);           \
        if (!member)                                            \
            return runtime->name();                             \
        epk_call_begin(member->thread, &openmp.single, CALLER); \
        bool is_chosen = runtime->name();                       \
        epk_call_end(member->thread);                           \
        return is_chosen;                                       \
    }
SINGLE(GOMP_single_start)
SINGLE(GOMP_single_start_with_end)

/* The chosen thread gets NULL at once. The others wait in a barrier, which it enters in GOMP_single_copy_end. */
void *GOMP_single_copy_start(void)
{
    const struct gomp *runtime = begin_sharing(&openmp.single, CALLER);
    struct member *member = gomp_member(runtime);
    void *values = runtime->GOMP_single_copy_start();
    if (member && values) {
        epk_call_begin_at(member->thread, &openmp.implicit_barrier, CALLER, member->thread->time);
        epk_call_end(member->thread);
        workshare_end(member);
    }
    return values;
}

void GOMP_single_copy_end(void *values)
{
    const struct gomp *runtime = gomp_for(CALLER);
    struct barrier barrier = begin_barrier(runtime, GOMP_BARRIER_IMPLICIT_WORKSHARE, CALLER);
    runtime->GOMP_single_copy_end(values);
    if (barrier.member)
        end_barrier(barrier);
}
