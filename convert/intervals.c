/* Turns unwound stacks, from calls and from samples, into ordinary Enter and Leave events: from one stack to the
 * next, the functions beyond their common prefix are left and entered.
 *
 * An interval is the time between two recorded events, and its samples share it equally. An interval without a
 * sample reuses the last one seen between the same two kinds of event, so that intervals shorter than the sampling
 * period are still split in proportion. Failing that, it goes to the functions that the stacks of both events have
 * in common. So does time that the samples cannot cover, as the thread was not running. */
#include "convert/location.h"

/* Shorter intervals are mostly the recorder's own time. */
enum { SHORTEST_SHARED_NS = 1000 };

/* Functions, outermost first, above the innermost recorded frame. */
struct path {
    const struct region *const *regions;
    size_t depth;
};

/* Where among the open frames the functions of an unwound stack belong. */
struct stack_base {
    size_t first_unwound;  /* the index of the first frame above the innermost recorded one */
    size_t first_repeated; /* the index of the first frame that a stack repeats */
};

static struct stack_base find_stack_base(const struct location *location)
{
    const struct location_frame *frames = location->frames.items;
    struct stack_base base = {.first_unwound = location->frames.count};
    while (frames[base.first_unwound - 1].kind == BOUND_STACK && !frames[base.first_unwound - 1].frameless)
        base.first_unwound--;
    for (base.first_repeated = base.first_unwound; base.first_repeated > 1; base.first_repeated--)
        if (frames[base.first_repeated - 1].kind == BOUND_FUNCTION || frames[base.first_repeated - 1].frameless)
            break;
    return base;
}

/* A stack starts at the innermost instrumented function, so it repeats the functions that are open below a call or a
 * region. Those are left out. */
static struct path path_of(const struct location *location, struct stack_base base, const struct resolved_stack *stack)
{
    struct path path = {stack->regions, stack->depth};
    for (size_t i = base.first_repeated; i < base.first_unwound && path.depth; i++) {
        const struct location_frame *frame = &location->frames.items[i];
        if (frame->kind != BOUND_STACK)
            continue;
        if (frame->region != *path.regions)
            break;
        path.regions++;
        path.depth--;
    }
    return path;
}

static size_t shared_depth(const struct location *location, size_t first_unwound, struct path path)
{
    size_t depth = 0;
    while (depth < path.depth && first_unwound + depth < location->frames.count &&
           location->frames.items[first_unwound + depth].region == path.regions[depth])
        depth++;
    return depth;
}

static void move_to(struct location *location, size_t first_unwound, struct path path, uint64_t time)
{
    size_t depth = shared_depth(location, first_unwound, path);
    while (location->frames.count > first_unwound + depth)
        frame_close_top(location, time);
    for (; depth < path.depth; depth++)
        frame_open(location, (struct location_frame){.region = path.regions[depth], .kind = BOUND_STACK}, time);
}

static bool runs_program(const struct location_frame *frame)
{
    return !frame->declared || frame->frameless || (frame->declared->flags & JOURNAL_RUNS_PROGRAM);
}

/* A period of CPU time takes longer where the process often had to wait for a core. */
static uint64_t wall_clock_period(const struct location *location)
{
    const struct journal_usage *usage = &location->public.process->head->usage;
    uint64_t waited_percent = usage->runqueue_ns / (usage->cpu_ns / 100 + 1);
    return JOURNAL_SAMPLE_PERIOD_NS / 100 * (100 + waited_percent);
}

/* Returns the time up to which the samples have covered the interval. */
static uint64_t distribute_samples(struct location *location, struct stack_base base, uint64_t key, struct path shared)
{
    struct interval *interval = &location->interval;
    uint64_t length = location->public.time - interval->start;
    uint64_t period = wall_clock_period(location), longest = JOURNAL_PERIODS_PER_SAMPLE * period;
    size_t count = interval->samples.count;
    const struct resolved_stack *const *samples = interval->samples.items, *earlier;
    if (count) {
        *map_at(&interval->last_samples, key) = (uintptr_t)samples[count - 1];
    } else {
        const uint64_t *known =
            length >= SHORTEST_SHARED_NS && length <= longest ? map_find(&interval->last_samples, key) : NULL;
        if (!known)
            return interval->start;
        earlier = (const struct resolved_stack *)(uintptr_t)*known;
        samples = &earlier;
        count = 1;
    }
    if (length / count > longest)
        length = count * period;
    for (size_t i = 0; i < count; i++)
        move_to(location, base.first_unwound, samples[i]->is_whole ? path_of(location, base, samples[i]) : shared,
                interval->start + (uint64_t)((__uint128_t)length * i / count));
    return interval->start + length;
}

void convert_forget_samples(struct convert_location *public)
{
    map_free(&((struct location *)public)->interval.last_samples);
}

static uint64_t hash_path(struct path path)
{
    return path.depth ? hash_add((uintptr_t)path.regions[path.depth - 1], path.depth) : 0;
}

void interval_close(struct location *location, enum interval_end end, uint64_t event)
{
    struct interval *interval = &location->interval;
    uint64_t now = location->public.time;
    bool stays = !interval->closed_in && end == STAY_IN_FUNCTIONS;
    if (!stays || now > interval->start) {
        struct stack_base base = find_stack_base(location);
        const struct region **current = NULL;
        struct path target = {0};
        if (interval->closed_in && end == STAY_IN_FUNCTIONS) {
            target = path_of(location, base, interval->closed_in);
        } else if (stays && base.first_unwound < location->frames.count) {
            target.regions = current = xcalloc(location->frames.count - base.first_unwound, sizeof *current);
            for (size_t i = base.first_unwound; i < location->frames.count; i++)
                current[target.depth++] = location->frames.items[i].region;
        }
        struct path shared = {target.regions, shared_depth(location, base.first_unwound, target)};
        uint64_t covered = interval->start, closed_by = hash_add(event, hash_path(target));
        if (!location->public.paused && runs_program(&location->frames.items[base.first_unwound - 1]))
            covered = distribute_samples(location, base, hash_add(interval->opened_by, closed_by), shared);
        if (covered < now)
            move_to(location, base.first_unwound, shared, covered);
        move_to(location, base.first_unwound, target, now);
        free(current);
        interval->samples.count = 0;
    }
    if (event)
        interval->opened_by = hash_add(event, (uintptr_t)array_last(&location->frames)->region);
    interval->start = now;
    interval->closed_in = NULL;
}
