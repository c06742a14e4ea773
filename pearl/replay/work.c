#include "pearl/replay/work.h"

#include "pearl/scale.h"

struct replay_work replay_work_open(const struct pearl_trace *trace, const struct replay_effects *effects, size_t width)
{
    size_t count = effects->effects.entries.count;
    return (struct replay_work){
        trace, effects, width, xcalloc(count, sizeof(uint64_t)), xcalloc(count, sizeof(uint32_t)), 0};
}

void replay_work_close(struct replay_work *work)
{
    free(work->ticks);
    free(work->touched);
}

static void add_scaled(float *restrict sums, const float *restrict terms, float factor, size_t width)
{
#pragma omp simd
    for (size_t i = 0; i < width; i++)
        sums[i] += factor * terms[i];
}

/* Turns the ticks of each effect into changes, by the factors of the present step. */
static bool settle(struct replay_work *work, size_t index, const struct replay_work_cursor *cursor,
                   float *restrict changes)
{
    bool any = false;
    size_t width = work->width;
    for (const uint32_t *number = work->touched; number < work->touched + work->touched_count; number++) {
        const struct replay_effect *effect = replay_effect_at(work->effects, *number);
        float ticks = (float)work->ticks[*number], stepped[PEARL_MOST_SCENARIOS];
        const float *factors = effect->factors;
        work->ticks[*number] = 0;
        if (!effect->is_scaled)
            continue;
        any = true;
        for (const uint32_t *each = effect->stepped; each < effect->stepped + effect->stepped_count; each++) {
            const struct replay_local *local = &work->effects->locals.items[*each];
            const struct pearl_local_change *own = &local->change->locations[index];
            float factor = own->step_count ? own->factors[cursor->locals[*each].step] : local->change->factor;
            if (factor == 1)
                continue;
#pragma omp simd
            for (size_t i = 0; i < width; i++)
                stepped[i] = factors[i] * (1 + (factor - 1) * local->in[i]);
            factors = stepped;
        }
#pragma omp simd
        for (size_t i = 0; i < width; i++)
            changes[i] += ticks * (factors[i] - 1);
    }
    work->touched_count = 0;
    return any;
}

static void enter_step(const struct replay_work *work, size_t index, struct replay_work_cursor *cursor, uint64_t time)
{
    cursor->next_step = UINT64_MAX;
    for (size_t i = 0; i < work->effects->locals.count; i++) {
        const struct pearl_local_change *own = &work->effects->locals.items[i].change->locations[index];
        uint32_t *step = &cursor->locals[i].step;
        while (*step + 1 < own->step_count && own->step_ends[*step] <= time)
            ++*step;
        if (*step + 1 < own->step_count)
            cursor->next_step = min_u64(cursor->next_step, own->step_ends[*step]);
    }
}

static bool adjust(const struct replay_work *work, size_t index, struct replay_work_cursor *cursor, float *changes)
{
    bool any = false;
    cursor->next_adjusted = PEARL_NONE;
    for (size_t i = 0; i < work->effects->locals.count; i++) {
        const struct replay_local *local = &work->effects->locals.items[i];
        const struct pearl_local_change *own = &local->change->locations[index];
        for (uint32_t *next = &cursor->locals[i].adjustment; *next < own->adjustments.count; ++*next, any = true) {
            struct pearl_adjustment adjustment = own->adjustments.items[*next];
            if (adjustment.event > cursor->event) {
                cursor->next_adjusted = (uint32_t)min_u64(cursor->next_adjusted, adjustment.event);
                break;
            }
            add_scaled(changes, local->scales, adjustment.ticks, work->width);
        }
    }
    return any;
}

static inline void add_ticks(struct replay_work *work, uint32_t effect, uint64_t ticks)
{
    if (!work->ticks[effect])
        work->touched[work->touched_count++] = effect;
    work->ticks[effect] += ticks;
}

static void add_mix(struct replay_work *work, const pearl_mix *mix, uint64_t ticks)
{
    ARRAY_EACH (ingredient, mix) {
        int64_t part = (int64_t)((float)(int64_t)ticks * ingredient->share + 0.5F);
        if (part)
            add_ticks(work, ingredient->number, (uint64_t)part);
    }
}

bool replay_measure(struct replay_work *work, const struct pearl_location *location, size_t index,
                    struct replay_work_cursor *cursor, uint32_t end, float *changes)
{
    const struct pearl_timeline timeline = location->timeline; /* which the sums cannot alias */
    const uint32_t *global_path = location->process->global_path, *of_path = work->effects->of_path;
    const float *shares = location->recording_shares;
    uint64_t recording = 0, from = max_u64(cursor->waiting_until, pearl_time(&timeline, cursor->event));
    /* No change shortens a hang. */
    uint32_t hang = location->unfinished.count ? location->unfinished.items->enter : 0;
    uint32_t hang_length = location->unfinished.count ? array_last(&location->unfinished)->leave - hang : 0;
    int64_t growth = 0; /* by which a stretch of a long run stands for more than itself */
    bool any = false;
    memset(changes, 0, work->width * sizeof *changes);
    for (uint32_t event = cursor->event; event < end; event++) {
        uint64_t until = pearl_time(&timeline, event + 1);
        uint32_t path = pearl_path_at(&timeline, event);
        if (until <= from)
            continue;
        if (from >= cursor->next_step) {
            any |= settle(work, index, cursor, changes);
            enter_step(work, index, cursor, from);
        }
        uint64_t ticks = until - from;
        from = until;
        if (location->scales && event - hang >= hang_length) {
            growth -= (int64_t)ticks;
            ticks = pearl_scaled(work->trace, location, event, ticks);
            growth += (int64_t)ticks;
        }
        if (event - hang < hang_length)
            continue;
        if (path == PEARL_NO_PATH) {
            recording += (uint64_t)(int64_t)((double)(int64_t)ticks * location->recording_between);
            continue;
        }
        uint64_t cost = shares ? min_u64(ticks, (uint64_t)(int64_t)((float)(int64_t)ticks * shares[path] + 0.5F)) : 0;
        recording += cost;
        if (ticks == cost)
            continue;
        const struct pearl_used_mix *mix = pearl_mix_at(&location->spans, &cursor->next_span, event);
        if (!mix)
            add_ticks(work, of_path[global_path[path]], ticks - cost);
        else
            add_mix(work, &work->effects->mixes.items[mix->number], ticks - cost);
    }
    any |= settle(work, index, cursor, changes) || recording || growth;
    for (size_t i = 0; growth && i < work->width; i++)
        changes[i] += (float)growth;
    add_scaled(changes, work->effects->unmeasured, -(float)recording, work->width);
    cursor->event = end > cursor->event ? end : cursor->event;
    return (cursor->next_adjusted <= cursor->event && adjust(work, index, cursor, changes)) || any;
}
