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

/* GCC calls GOMP_barrier for a barrier directive and for the end of a static loop or a single alike. The latter are
 * far more common, so all count as implicit. */
EPK_INLINE struct barrier begin_barrier(const struct gomp *runtime, const void *caller)
{
    struct member *member = gomp_member(runtime);
    if (EPK_UNLIKELY(!member))
        return (struct barrier){0};
    struct barrier barrier = {member, epk_self};
    if (!epk_fast_begin_barrier(barrier.thread, &openmp.implicit_barrier, caller))
        epk_begin_barrier(barrier.thread, &openmp.implicit_barrier, site_in_team(member, caller));
    return barrier;
}

EPK_INLINE void end_barrier(struct barrier barrier)
{
    epk_fast_end_barrier(barrier.thread);
    workshare_end(barrier.member);
}

#define BARRIER(name)                                            \
    void name(void)                                              \
    {                                                            \
        const struct gomp *runtime = gomp_for(CALLER);           \
        struct barrier barrier = begin_barrier(runtime, CALLER); \
        if (!barrier.member) {                                   \
            runtime->name();                                     \
            return;                                              \
        }                                                        \
        runtime->name();                                         \
        end_barrier(barrier);                                    \
    }
BARRIER(GOMP_barrier)
BARRIER(GOMP_loop_end)
BARRIER(GOMP_sections_end)

#define CANCELLABLE_BARRIER(name)                                \
    bool name(void)                                              \
    {                                                            \
        const struct gomp *runtime = gomp_for(CALLER);           \
        struct barrier barrier = begin_barrier(runtime, CALLER); \
        if (!barrier.member)                                     \
            return runtime->name();                              \
        bool is_cancelled = runtime->name();                     \
        end_barrier(barrier);                                    \
        return is_cancelled;                                     \
    }
CANCELLABLE_BARRIER(GOMP_barrier_cancel)
CANCELLABLE_BARRIER(GOMP_loop_end_cancel)
CANCELLABLE_BARRIER(GOMP_sections_end_cancel)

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

/* No call marks the end of the block, so the region holds only the choice of a thread. */
bool GOMP_single_start(void)
{
    const struct gomp *runtime = gomp_for(CALLER);
    struct member *member = gomp_member(runtime);
    if (!member)
        return runtime->GOMP_single_start();
    epk_call_begin(member->thread, &openmp.single, CALLER);
    bool is_chosen = runtime->GOMP_single_start();
    epk_call_end(member->thread);
    return is_chosen;
}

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
    struct barrier barrier = begin_barrier(runtime, CALLER);
    runtime->GOMP_single_copy_end(values);
    if (barrier.member)
        end_barrier(barrier);
}
