/* The wrappers of libgomp's ordered directive, with and without depend. */
#include "opari/ordered.h"
#include "opari/gomp/runtime.h"

#include <stdarg.h>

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

/* libgomp hands on the turn not at a block's end, but when the thread asks for its next iterations. That call first
 * waits for the turn just as GOMP_ordered_start does, so calling that ahead of it changes nothing, and shows the moment
 * between the two steps. OPARI2's translation does not see it. */
static const struct gomp *take_turn(const void *caller)
{
    const struct gomp *runtime = gomp_for(caller);
    struct member *member = runtime->has_ompt ? NULL : team_member();
    if (member && member->size > 1) {
        ordered_wait_begin(member, caller);
        runtime->GOMP_ordered_start();
        ordered_wait_end(member, THREADS_TURN, 0);
    }
    return runtime;
}

#define NEXT(name)                                  \
    bool name(void *first, void *end)               \
    {                                               \
        return take_turn(CALLER)->name(first, end); \
    }
NEXT(GOMP_loop_ordered_static_next)
NEXT(GOMP_loop_ordered_dynamic_next)
NEXT(GOMP_loop_ordered_guided_next)
NEXT(GOMP_loop_ordered_runtime_next)
NEXT(GOMP_loop_ull_ordered_static_next)
NEXT(GOMP_loop_ull_ordered_dynamic_next)
NEXT(GOMP_loop_ull_ordered_guided_next)
NEXT(GOMP_loop_ull_ordered_runtime_next)

/* A wait has an argument for each dimension of its loop, and only libgomp knows which of the thread's nested loops that
 * is. So as many are handed on as any loop has had; it ignores the surplus. */
enum { FEW_DIMENSIONS = 4, MOST_DIMENSIONS = 64 };
static _Atomic unsigned most_dimensions;

#define FOUR(words, i) (words)[i], (words)[(i) + 1], (words)[(i) + 2], (words)[(i) + 3]
#define SIXTEEN(words, i) FOUR(words, i), FOUR(words, (i) + 4), FOUR(words, (i) + 8), FOUR(words, (i) + 12)

void gomp_note_dimensions(const struct gomp *runtime, unsigned dimensions)
{
    struct member *member = gomp_member(runtime);
    dimensions = dimensions < MOST_DIMENSIONS ? dimensions : MOST_DIMENSIONS;
    if (member)
        member->dimensions = dimensions;
    for (unsigned most = most_dimensions; most < dimensions;)
        atomic_compare_exchange_weak(&most_dimensions, &most, dimensions);
}

static void await_sink(struct member *member, void (*wait)(uint64_t, ...), const void *site, uint64_t first,
                       va_list rest)
{
    uint64_t indices[MOST_DIMENSIONS];
    unsigned count = atomic_load_explicit(&most_dimensions, memory_order_relaxed);
    indices[0] = first;
    for (unsigned i = 1; i < (count <= FEW_DIMENSIONS ? FEW_DIMENSIONS : MOST_DIMENSIONS); i++)
        indices[i] = i < count ? va_arg(rest, uint64_t) : 0;
    if (member)
        ordered_wait_begin(member, site);
    if (count <= FEW_DIMENSIONS)
        wait(FOUR(indices, 0));
    else
        wait(SIXTEEN(indices, 0), SIXTEEN(indices, 16), SIXTEEN(indices, 32), SIXTEEN(indices, 48));
    if (member)
        ordered_wait_end(member, THREADS_SINK, ordered_iteration(member, indices));
}

#define SINK_AND_SOURCE(wait, post)                                           \
    void wait(uint64_t first, ...)                                            \
    {                                                                         \
        const struct gomp *runtime = gomp_for(CALLER);                        \
        va_list rest;                                                         \
        va_start(rest, first);                                                \
        await_sink(gomp_member(runtime), runtime->wait, CALLER, first, rest); \
        va_end(rest);                                                         \
    }                                                                         \
    void post(const uint64_t *indices)                                        \
    {                                                                         \
        const struct gomp *runtime = gomp_for(CALLER);                        \
        struct member *member = gomp_member(runtime);                         \
        if (member)                                                           \
            ordered_source(member, ordered_iteration(member, indices));       \
        runtime->post(indices);                                               \
    }
SINK_AND_SOURCE(GOMP_doacross_wait, GOMP_doacross_post)
SINK_AND_SOURCE(GOMP_doacross_ull_wait, GOMP_doacross_ull_post)
