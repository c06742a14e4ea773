/* Parallel regions, work-sharing and barriers, as GCC hands them to libgomp. */
#include "opari/gomp/runtime.h"

/* libgomp's closing barrier follows the return from here. */
static CALLS_BODY void run_member(void *argument)
{
    struct team *team = argument;
    __builtin_prefetch(team); /* the runtime's team misses the cache too: let both travel at once */
    const struct gomp *runtime = gomp_linked;
    if (EPK_UNLIKELY(!runtime))
        runtime = gomp_latest = team->runtime;
    struct member *member = team_begin(team, runtime->omp_get_thread_num(), runtime->omp_get_num_threads());
    team->body(team->data);
    if (!member || member->has_left)
        return;
    workshare_end(member);
    if (member->size > 1)
        barrier_begin(member, &openmp.implicit_barrier, member->site);
}

static struct team *fork_team(const struct gomp *runtime, gomp_body *body, void *data, unsigned threads)
{
    struct team *team = runtime->has_ompt ? NULL : team_fork(site_of_body(body), threads);
    if (team) {
        team->body = body;
        team->data = data;
        team->runtime = runtime;
    }
    return team;
}

static void join_team(struct team *team)
{
    team_end(team);
    team_join(team);
}

#undef TEAM
#define TEAM(name, words)                                                                   \
    void name(gomp_body *body, void *data, unsigned threads, WORDS_##words(WORD_PARAMETER)) \
    {                                                                                       \
        const struct gomp *runtime = gomp_for(body);                                        \
        struct team *team = fork_team(runtime, body, data, threads);                        \
        if (!team) {                                                                        \
            runtime->name(body, data, threads, WORDS_##words(WORD_ARGUMENT));               \
            return;                                                                         \
        }                                                                                   \
        runtime->name(run_member, team, threads, WORDS_##words(WORD_ARGUMENT));             \
        join_team(team);                                                                    \
    }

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

#define OTHER(result, name, parameters)
#include "opari/gomp/entries.def"

unsigned GOMP_parallel_reductions(gomp_body *body, void *data, unsigned threads, unsigned flags)
{
    const struct gomp *runtime = gomp_for(body);
    struct team *team = fork_team(runtime, body, data, threads);
    if (!team)
        return runtime->GOMP_parallel_reductions(body, data, threads, flags);
    team->reductions = *(void **)data;
    unsigned size = runtime->GOMP_parallel_reductions(run_member, team, threads, flags);
    join_team(team);
    return size;
}

unsigned GOMP_sections_start(unsigned count)
{
    return begin_sharing(&openmp.sections, CALLER)->GOMP_sections_start(count);
}

unsigned GOMP_sections2_start(unsigned count, uintptr_t *reductions, void **memory)
{
    return begin_sharing(&openmp.sections, CALLER)->GOMP_sections2_start(count, reductions, memory);
}

/* GCC calls GOMP_barrier for a barrier directive and for the end of a static loop or a single alike. The latter are
 * far more common, so all count as implicit. */
static struct member *begin_barrier(const struct gomp *runtime, const void *caller)
{
    struct member *member = gomp_member(runtime);
    if (member)
        barrier_begin(member, &openmp.implicit_barrier, site_in_team(member, caller));
    return member;
}

static void end_barrier(struct member *member)
{
    barrier_end(member);
    workshare_end(member);
}

#define BARRIER(name)                                           \
    void name(void)                                             \
    {                                                           \
        const struct gomp *runtime = gomp_for(CALLER);          \
        struct member *member = begin_barrier(runtime, CALLER); \
        if (!member) {                                          \
            runtime->name();                                    \
            return;                                             \
        }                                                       \
        runtime->name();                                        \
        end_barrier(member);                                    \
    }
BARRIER(GOMP_barrier)
BARRIER(GOMP_loop_end)
BARRIER(GOMP_sections_end)

#define CANCELLABLE_BARRIER(name)                               \
    bool name(void)                                             \
    {                                                           \
        const struct gomp *runtime = gomp_for(CALLER);          \
        struct member *member = begin_barrier(runtime, CALLER); \
        if (!member)                                            \
            return runtime->name();                             \
        bool is_cancelled = runtime->name();                    \
        end_barrier(member);                                    \
        return is_cancelled;                                    \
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
        end_barrier(member);
    }
    return values;
}

void GOMP_single_copy_end(void *values)
{
    const struct gomp *runtime = gomp_for(CALLER);
    struct member *member = begin_barrier(runtime, CALLER);
    runtime->GOMP_single_copy_end(values);
    if (member)
        end_barrier(member);
}
