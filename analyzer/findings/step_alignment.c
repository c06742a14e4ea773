#include "analyzer/findings/step_alignment.h"

static size_t count_ends(const struct ana_steps *steps, size_t process)
{
    return FIRST_WHERE(i, 0, steps->count, steps->ends[process][i] == UINT64_MAX);
}

/* Collective. */
static byte_array share_longest(const struct ana_survey *survey, const struct ana_steps *steps)
{
    const struct pearl_trace *trace = survey->trace;
    uint64_t key = pearl_pair(0, UINT32_MAX);
    ARRAY_EACH (process, &trace->processes)
        if (ana_is_surveyed(survey, process))
            key = max_u64(key, pearl_pair((uint32_t)count_ends(steps, process->rank - trace->first_process),
                                          UINT32_MAX - process->rank));
    communicator_reduce_u64(trace->world, REDUCE_MAX, &key, 1);
    uint32_t process = UINT32_MAX - (uint32_t)key;
    byte_array bytes = {0};
    if (pearl_owner(trace, process) == trace->world->rank)
        array_append(&bytes, steps->ends[process - trace->first_process], (key >> 32) * sizeof(uint64_t));
    communicator_broadcast(trace->world, pearl_owner(trace, process), &bytes);
    return bytes;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* The process's own end that is nearest to a time. Where it has none in that stretch, the time itself. */
static uint64_t nearest(const struct pearl_trace *trace, const uint64_t *ends, size_t count, uint64_t time)
{
    size_t next = FIRST_WHERE(i, 0, count, ends[i] >= time);
    uint64_t best = time, least = UINT64_MAX;
    for (size_t i = excess_u64(next, 1); i < min_u64(next + 1, count); i++)
        if (pearl_period_at(trace, ends[i]) == pearl_period_at(trace, time) && distance(ends[i], time) < least)
            least = distance(best = ends[i], time);
    return best;
}

void ana_align_steps(struct ana_plan *plan, struct ana_steps *steps)
{
    const struct pearl_trace *trace = plan->survey->trace;
    byte_array bytes = share_longest(plan->survey, steps);
    const uint64_t *reference = (const uint64_t *)bytes.items;
    size_t count = bytes.count / sizeof *reference;
    for (size_t i = 0; i < trace->processes.count; i++) {
        uint64_t *aligned = ana_allocate(plan, count + 1, sizeof *aligned);
        size_t own = count_ends(steps, i);
        for (size_t step = 0; step < count; step++)
            aligned[step] = nearest(trace, steps->ends[i], own, reference[step]);
        aligned[count] = UINT64_MAX;
        steps->ends[i] = aligned;
    }
    steps->count = (uint32_t)count + 1;
    array_free(&bytes);
}

bool ana_spans_gap(const struct pearl_trace *trace, const struct pearl_process *process, const uint64_t times[2])
{
    const struct pearl_timeline *timeline = &pearl_location(trace, process->first_location)->timeline;
    const struct pearl_gap *gaps = process->gaps.items;
    size_t next = FIRST_WHERE(i, 0, process->gaps.count, pearl_time(timeline, gaps[i].event) >= times[0]);
    return next < process->gaps.count && pearl_time(timeline, gaps[next].event) < times[1];
}
