/* The wrappers of libgomp's parallel regions. Each replaces the region's outlined body with a function that records
 * the member's beginning and end around it.
 *
 * A cache line that the master writes and a worker then reads costs more than all the records of a region. So what
 * stays the same from fork to fork is cached in a struct launch, and what changes is packed into the one word that
 * libgomp hands to each member anyway. */
#include "opari/gomp/runtime.h"
#include "opari/repeated_team.h"

#include <limits.h>

struct launch {
    void *reductions; /* libgomp looks for it at the start of the body's argument */
    gomp_body *body;
    void *data;
    const struct gomp *runtime;
    unsigned size; /* 0 if only the runtime can tell */
    struct fork fork;
    struct fork_instance instance;
};

/* A later fork, as its difference from a cached launch. */
union relaunch {
    void *word;
    struct {
        uint16_t launch, instances;
        uint32_t ticks;
    };
};

enum { LAUNCH_BITS = 6, CACHED_TEAMS = 32 };

/* Members read theirs only between fork and join, so a team's master may change them at any fork. */
static struct {
    _Alignas(128) struct launch launch;
} cached[CACHED_TEAMS << LAUNCH_BITS];

/* libgomp's closing barrier follows the return from here. */
EPK_INLINE void run_member(const struct launch *launch, struct fork_instance instance)
{
    const struct gomp *runtime = launch->runtime;
    if (EPK_UNLIKELY(!gomp_linked))
        gomp_latest = runtime;
    unsigned index = runtime->omp_get_thread_num();
    unsigned size = index && launch->size ? launch->size : (unsigned)runtime->omp_get_num_threads();
    struct member *member = team_begin_repeated(&launch->fork, instance, index, size);
    launch->body(launch->data);
    if (!member || member->has_left)
        return;
    workshare_end(member);
    member->is_closing = true;
    if (member->size > 1)
        barrier_begin(member, &openmp.implicit_barrier, member->site);
}

static CALLS_BODY void run_launch(void *argument)
{
    const struct launch *launch = argument;
    run_member(launch, launch->instance);
}

static CALLS_BODY void run_relaunch(void *word)
{
    union relaunch relaunch = {word};
    const struct launch *launch = &cached[relaunch.launch].launch;
    run_member(launch, (struct fork_instance){launch->instance.previous_end + relaunch.ticks,
                                              launch->instance.number + relaunch.instances});
}

/* Asking for the size would cost a worker a miss on a cache line that libgomp has just written. By OpenMP's rules a
 * team that has workers gets the threads it asked for, unless their number is dynamic or limited. */
EPK_INLINE unsigned size_with_workers(const struct gomp *runtime, unsigned threads)
{
    if (runtime->omp_get_dynamic() || runtime->omp_get_thread_limit() != INT_MAX)
        return 0;
    return threads ? threads : (unsigned)runtime->omp_get_max_threads();
}

/* What libgomp is to run in place of the program's body. */
struct wrapped_body {
    gomp_body *body;
    void *data;
};

EPK_INLINE struct wrapped_body prepare(struct launch *spare, const struct team *team, const struct gomp *runtime,
                                       gomp_body *body, void *data, unsigned threads)
{
    unsigned size = size_with_workers(runtime, threads);
    const struct fork *fork = &team->fork;
    unsigned place = fork->team_number << LAUNCH_BITS | (uintptr_t)body * SLOT_MULTIPLIER >> (64 - LAUNCH_BITS);
    struct launch *launch = spare;
    if (EPK_LIKELY(fork->team_number < CACHED_TEAMS)) {
        launch = &cached[place].launch;
        uint32_t instances = team->instance.number - launch->instance.number;
        uint64_t ticks = team->instance.previous_end - launch->instance.previous_end;
        if (EPK_LIKELY(launch->body == body && launch->data == data && launch->runtime == runtime &&
                       launch->size == size && launch->fork.region == fork->region &&
                       launch->fork.origin == fork->origin && instances <= UINT16_MAX && ticks <= UINT32_MAX))
            return (struct wrapped_body){
                run_relaunch, (union relaunch){.launch = place, .instances = instances, .ticks = ticks}.word};
    }
    *launch = (struct launch){NULL, body, data, runtime, size, *fork, team->instance};
    return (struct wrapped_body){run_launch, launch};
}

EPK_INLINE struct team *fork_team(const struct gomp *runtime, gomp_body *body, unsigned threads)
{
    return runtime->has_ompt ? NULL : team_fork_repeated(site_of_body(body), threads);
}

#undef TEAM
#define TEAM(name, words)                                                                   \
    void name(gomp_body *body, void *data, unsigned threads, WORDS_##words(WORD_PARAMETER)) \
    {                                                                                       \
        const struct gomp *runtime = gomp_for(body);                                        \
        struct team *team = fork_team(runtime, body, threads);                              \
        if (!team) {                                                                        \
            runtime->name(body, data, threads, WORDS_##words(WORD_ARGUMENT));               \
            return;                                                                         \
        }                                                                                   \
        struct launch spare;                                                                \
        struct wrapped_body wrapped = prepare(&spare, team, runtime, body, data, threads);  \
        runtime->name(wrapped.body, wrapped.data, threads, WORDS_##words(WORD_ARGUMENT));   \
        team_end_and_join(team);                                                            \
    }
#undef LOOP
#define LOOP(name, words)
#define OTHER(result, name, parameters)
#include "opari/gomp/entries.def"

unsigned GOMP_parallel_reductions(gomp_body *body, void *data, unsigned threads, unsigned flags)
{
    const struct gomp *runtime = gomp_for(body);
    struct team *team = fork_team(runtime, body, threads);
    if (!team)
        return runtime->GOMP_parallel_reductions(body, data, threads, flags);
    struct launch launch = {*(void **)data, body, data, runtime, 0, team->fork, team->instance};
    unsigned size = runtime->GOMP_parallel_reductions(run_launch, &launch, threads, flags);
    team_end_and_join(team);
    return size;
}
