/* Turns unwound stacks, from calls and from samples, into ordinary Enter and Leave events: from one stack to the
 * next, the functions beyond their common prefix are left and entered.
 *
 * An interval is the time between two recorded events, which its samples share (shares.h). What they cannot cover goes
 * to the functions that the stacks of both events have in common. Time blocked in an unknown place goes to those that
 * the stacks around it have in common. */
#include "convert/location.h"

#define LONGEST_SAMPLE_NS (UINT64_C(1) << 56) /* beyond any run; a garbled record may say more */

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
    while (base.first_unwound - 1 > location->public.fixed_depth &&
           frames[base.first_unwound - 1].kind == BOUND_STACK && !frames[base.first_unwound - 1].frameless)
        base.first_unwound--;
    for (base.first_repeated = base.first_unwound; base.first_repeated > 1; base.first_repeated--)
        if (frames[base.first_repeated - 1].kind == BOUND_FUNCTION || frames[base.first_repeated - 1].frameless)
            break;
    return base;
}

/* A stack starts at the innermost instrumented function, so it repeats the functions that are open below a call or a
 * region, and on a team's master those around the construct. Those are left out. */
static struct path path_of(const struct location *location, struct stack_base base, const struct resolved_stack *stack)
{
    struct path path = {stack->regions, stack->depth};
    size_t repeated = 0;
    bool repeats = true;
    for (size_t i = base.first_repeated; i < base.first_unwound; i++) {
        const struct location_frame *frame = &location->frames.items[i];
        if (frame->kind == BOUND_STACK) {
            repeats = repeats && repeated < path.depth && frame->region == path.regions[repeated];
            repeated += repeats;
        } else if (region_model(frame->region->description.kind) == MODEL_OPENMP &&
                   repeated <= stack->outside_construct) {
            repeated = stack->outside_construct;
            repeats = true;
        }
    }
    return (struct path){path.regions + repeated, path.depth - repeated};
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

void interval_add_sample(struct location *location, const struct journal_record *record)
{
    const uint64_t *fields = record->fields;
    bool is_blocked = record->type == JOURNAL_BLOCKED;
    uint64_t slot = is_blocked ? fields[1] - 1 : fields[0];
    const struct binding *binding = slot < location->slots.count ? &location->slots.items[slot] : NULL;
    struct sample sample = {.is_blocked = is_blocked};
    if (binding && binding->kind == BOUND_SAMPLE)
        sample.stack = stacks_resolve(location->process, binding->unwound, is_blocked ? 0 : (uint32_t)fields[1]);
    sample.ns = is_blocked ? convert_duration(location->public.process, fields[0]) % LONGEST_SAMPLE_NS
                           : fields[2] * 1000 % LONGEST_SAMPLE_NS;
    if (!is_blocked && fields[2])
        sample.kernel_share = fields[3] < fields[2] ? (float)fields[3] / (float)fields[2] : 1;
    if (sample.ns && (is_blocked || sample.stack))
        array_push(&location->interval.samples, sample);
    if (!is_blocked)
        cost_add_samples(location->process, 1, sample.stack, (double)sample.ns * (1 - sample.kernel_share));
}

/* CPU time takes longer where the process often had to wait for a core. */
static double wall_clock_factor(const struct location *location)
{
    const struct journal_usage *usage = &location->public.process->head->usage;
    return 1 + (double)usage->runqueue_ns / ((double)usage->cpu_ns + 1);
}

static void spend(struct location *location, const struct sample *sample, uint64_t ns)
{
    uint64_t *parts = array_last(&location->frames)->parts_ns;
    if (sample->is_blocked) {
        parts[TIME_BLOCKED] += ns;
    } else if (sample->stack->is_in_openmp) {
        parts[TIME_IN_OPENMP] += ns;
    } else {
        uint64_t in_kernel = (uint64_t)((double)ns * sample->kernel_share);
        parts[TIME_IN_KERNEL] += in_kernel;
        parts[TIME_OF_RECORDING] += (ns - in_kernel) / 100 * sample->stack->recording_percent;
    }
}

static bool is_located(const struct sample *sample)
{
    return sample->stack && sample->stack->is_whole;
}

/* The functions that the thread stayed in from the present stack to the next known one. */
static struct path path_towards(const struct location *location, struct stack_base base, const struct sample *from,
                                struct path last)
{
    const struct sample *end = location->interval.samples.items + location->interval.samples.count;
    while (from < end && !is_located(from))
        from++;
    struct path next = from < end ? path_of(location, base, from->stack) : last;
    return (struct path){next.regions, shared_depth(location, base.first_unwound, next)};
}

/* Returns the time up to which the samples have covered the interval. */
static uint64_t distribute_samples(struct location *location, struct stack_base base, uint64_t kind, struct path shared,
                                   struct path target)
{
    struct interval *interval = &location->interval;
    uint64_t time = interval->start, now = location->public.time;
    shares_divide(&interval->credits, kind, &interval->samples, now - time, wall_clock_factor(location));
    ARRAY_EACH (sample, &interval->samples) {
        uint64_t ns = sample->share_ns < now - time ? sample->share_ns : now - time;
        move_to(location, base.first_unwound,
                is_located(sample)   ? path_of(location, base, sample->stack)
                : sample->is_blocked ? path_towards(location, base, sample, target)
                                     : shared,
                time);
        spend(location, sample, ns);
        time += ns;
        const struct location_frame *top = array_last(&location->frames);
        if (is_located(sample))
            hot_lines_add(&location->process->hot_lines, top->region ? top[-1].region : NULL, top->region,
                          sample->stack, ns);
    }
    return time;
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
    bool is_plain = !interval_has_stacks(location) &&
                    !shares_have_credit(&interval->credits, hash_add(interval->opened_by, hash_add(event, 0)),
                                        now - interval->start);
    if (!is_plain && (!stays || now > interval->start)) {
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
        if (!location->public.paused && !location->public.is_vacant &&
            runs_program(&location->frames.items[base.first_unwound - 1]))
            covered = distribute_samples(location, base, hash_add(interval->opened_by, closed_by), shared, target);
        if (covered < now)
            move_to(location, base.first_unwound, shared, covered);
        move_to(location, base.first_unwound, target, now);
        free(current);
        interval->samples.count = 0;
    }
    interval_open(location, event);
    interval->closed_in = NULL;
}
