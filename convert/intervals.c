/* Turns unwound stacks, from calls and from samples, into ordinary Enter and Leave events.
 *
 * The samples between two events share that interval. An interval with none takes the last sample seen between the
 * same two events, so that intervals shorter than the period are still split in proportion; else it goes to the
 * functions that both events share. So does time that the samples cannot cover, as the thread was not running. */
#include "convert/location.h"

enum {
    SHORTEST_SHARED_NS = 1000, /* shorter intervals are mostly our own */
    PERIODS_PER_SAMPLE = 8,    /* at most: allows for a coarse kernel tick */
};

/* Functions, outermost first, above the innermost recorded frame. */
struct path {
    const struct region *const *regions;
    size_t depth;
};

struct ground {
    size_t floor;    /* the index of the first frame above the innermost recorded one */
    size_t anchored; /* the index of the first frame that a stack repeats */
};

static struct ground find_ground(const struct location *location)
{
    const struct frame *frames = location->frames.items;
    struct ground ground = {.floor = location->frames.count};
    while (frames[ground.floor - 1].kind == BOUND_STACK && !frames[ground.floor - 1].unseen)
        ground.floor--;
    for (ground.anchored = ground.floor; ground.anchored > 1; ground.anchored--)
        if (frames[ground.anchored - 1].kind == BOUND_FUNCTION || frames[ground.anchored - 1].unseen)
            break;
    return ground;
}

/* A stack starts at the innermost hooked function, so it repeats the functions below a call or region. */
static struct path path_of(const struct location *location, struct ground ground, const struct stack *stack)
{
    struct path path = {stack->regions, stack->depth};
    for (size_t i = ground.anchored; i < ground.floor && path.depth; i++) {
        const struct frame *frame = &location->frames.items[i];
        if (frame->kind != BOUND_STACK)
            continue;
        if (frame->region != *path.regions)
            break;
        path.regions++;
        path.depth--;
    }
    return path;
}

static size_t shared_depth(const struct location *location, size_t floor, struct path path)
{
    size_t depth = 0;
    while (depth < path.depth && floor + depth < location->frames.count &&
           location->frames.items[floor + depth].region == path.regions[depth])
        depth++;
    return depth;
}

static void move_to(struct location *location, size_t floor, struct path path, uint64_t time)
{
    size_t depth = shared_depth(location, floor, path);
    while (location->frames.count > floor + depth)
        frame_close_top(location, time);
    for (; depth < path.depth; depth++)
        frame_open(location, (struct frame){.region = path.regions[depth], .kind = BOUND_STACK}, time);
}

static bool runs_program(const struct frame *frame)
{
    return !frame->declared || frame->unseen || (frame->declared->flags & JOURNAL_RUNS_PROGRAM);
}

/* A period of CPU time takes longer where the process often had to wait for a core. */
static uint64_t period_on_the_clock(const struct location *location)
{
    const struct journal_usage *usage = &location->public.process->head->usage;
    uint64_t waited_percent = usage->runqueue_ns / (usage->cpu_ns / 100 + 1);
    return JOURNAL_SAMPLE_PERIOD_NS / 100 * (100 + waited_percent);
}

/* Returns the time up to which the samples have covered the interval. */
static uint64_t play_samples(struct location *location, struct ground ground, uint64_t key, struct path shared)
{
    struct interval *interval = &location->interval;
    uint64_t length = location->public.time - interval->start;
    uint64_t period = period_on_the_clock(location), longest = PERIODS_PER_SAMPLE * period;
    size_t count = interval->samples.count;
    const struct stack *const *samples = interval->samples.items, *earlier;
    if (count) {
        *map_at(&interval->last_samples, key) = (uintptr_t)samples[count - 1];
    } else {
        const uint64_t *known =
            length >= SHORTEST_SHARED_NS && length <= longest ? map_find(&interval->last_samples, key) : NULL;
        if (!known)
            return interval->start;
        earlier = (const struct stack *)(uintptr_t)*known;
        samples = &earlier;
        count = 1;
    }
    if (length / count > longest)
        length = count * period;
    for (size_t i = 0; i < count; i++)
        move_to(location, ground.floor, samples[i]->is_whole ? path_of(location, ground, samples[i]) : shared,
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
        struct ground ground = find_ground(location);
        const struct region **current = NULL;
        struct path target = {0};
        if (interval->closed_in && end == STAY_IN_FUNCTIONS) {
            target = path_of(location, ground, interval->closed_in);
        } else if (stays && ground.floor < location->frames.count) {
            target.regions = current = xcalloc(location->frames.count - ground.floor, sizeof *current);
            for (size_t i = ground.floor; i < location->frames.count; i++)
                current[target.depth++] = location->frames.items[i].region;
        }
        struct path shared = {target.regions, shared_depth(location, ground.floor, target)};
        uint64_t covered = interval->start, closed_by = hash_add(event, hash_path(target));
        if (!location->public.paused && runs_program(&location->frames.items[ground.floor - 1]))
            covered = play_samples(location, ground, hash_add(interval->opened_by, closed_by), shared);
        if (covered < now)
            move_to(location, ground.floor, shared, covered);
        move_to(location, ground.floor, target, now);
        free(current);
        interval->samples.count = 0;
    }
    if (event)
        interval->opened_by = hash_add(event, (uintptr_t)array_last(&location->frames)->region);
    interval->start = now;
    interval->closed_in = NULL;
}
