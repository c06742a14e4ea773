/* The adapter for memory: wraps the next allocator in the search order, which may be the program's own choice. One
 * atomic counter has the heap's size, from the process's start and for all threads, so that it is right whichever
 * thread frees a block. */
#include "epik/adapter/interpose.h"
#include "journal/extras.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#define EACH_FUNCTION(DO) \
    DO(malloc)            \
    DO(calloc)            \
    DO(realloc) DO(free) DO(posix_memalign) DO(aligned_alloc) DO(memalign) DO(valloc) DO(pvalloc) DO(malloc_usable_size)

static struct {
#define DECLARE(name) __typeof__(name) *name;
    EACH_FUNCTION(DECLARE)
} real;

static _Atomic int64_t level;

/* The thread's latest record, which takes further allocations until another record follows it. */
static EPK_THREAD_LOCAL struct {
    struct extras_allocations totals;
    void *record;
    uint64_t position;
} latest;

/* The first allocation comes before any thread. dlsym may allocate, and copes with a failure. */
static bool is_ready(void)
{
    static volatile enum { UNKNOWN, LOOKING, FOUND } state = UNKNOWN;
    if (EPK_UNLIKELY(state == UNKNOWN)) {
        state = LOOKING;
#define FIND(name) real.name = EPK_FIND_NEXT(#name);
        EACH_FUNCTION(FIND)
        state = FOUND;
    }
    return state == FOUND;
}

static void record(struct epk_thread *thread, size_t size, uint64_t in_use, const void *site)
{
    /* Where call paths come from the stack, each allocation may have another. */
    bool is_unwound = epk_process()->is_unwound;
    if (is_unwound || !latest.record || latest.position != epk_position(thread)) {
        if (is_unwound)
            epk_locate(thread, site, epk_now());
        latest.totals = (struct extras_allocations){1, size, in_use};
        latest.record = epk_record_blob(thread, EXTRAS_ALLOCATIONS, 0, NULL, &latest.totals, sizeof latest.totals);
        latest.position = epk_position(thread);
        return;
    }
    latest.totals.count++;
    latest.totals.bytes += size;
    if (in_use > latest.totals.high_water)
        latest.totals.high_water = in_use;
    memcpy(latest.record, &latest.totals, sizeof latest.totals);
}

static int64_t move_level(int64_t by)
{
    return atomic_fetch_add_explicit(&level, by, memory_order_relaxed) + by;
}

static int64_t size_of(void *block)
{
    return block ? (int64_t)real.malloc_usable_size(block) : 0;
}

/* It attaches no thread: those that no other adapter knows belong to MPI or another runtime. */
EPK_INLINE void *allocated(void *block, size_t size, int64_t released)
{
    if (!block)
        return NULL;
    int64_t in_use = move_level(size_of(block) - released);
    struct epk_thread *thread = epk_self ? epk_rank_thread() : NULL;
    if (thread && !thread->library_depth && !epk_paused)
        record(thread, size, in_use > 0 ? (uint64_t)in_use : 0, __builtin_return_address(0));
    return block;
}

EPK_EXPORT void *malloc(size_t size)
{
    return is_ready() ? allocated(real.malloc(size), size, 0) : NULL;
}

EPK_EXPORT void *calloc(size_t count, size_t size)
{
    return is_ready() ? allocated(real.calloc(count, size), count * size, 0) : NULL;
}

EPK_EXPORT void *realloc(void *old, size_t size)
{
    if (!is_ready())
        return NULL;
    int64_t released = size_of(old);
    void *block = real.realloc(old, size);
    if (!block && !size)
        move_level(-released);
    return allocated(block, size, released);
}

EPK_EXPORT void free(void *block)
{
    if (!block || !is_ready())
        return;
    move_level(-size_of(block));
    real.free(block);
}

EPK_EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    int result = is_ready() ? real.posix_memalign(block, alignment, size) : ENOMEM;
    if (result == 0)
        allocated(*block, size, 0);
    return result;
}

EPK_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return is_ready() ? allocated(real.aligned_alloc(alignment, size), size, 0) : NULL;
}

EPK_EXPORT void *memalign(size_t alignment, size_t size)
{
    return is_ready() ? allocated(real.memalign(alignment, size), size, 0) : NULL;
}

EPK_EXPORT void *valloc(size_t size)
{
    return is_ready() ? allocated(real.valloc(size), size, 0) : NULL;
}

EPK_EXPORT void *pvalloc(size_t size)
{
    return is_ready() ? allocated(real.pvalloc(size), size, 0) : NULL;
}
