#include "analyzer/loop/numbering.h"

#include "pearl/part.h"

#include <math.h>

/* What spans a pause is no step, or what ends as one begins, which has cut off its last call. Nor is the first after
 * one, as tracing may have resumed in the middle of it. */
static void keep_whole_steps(const struct ana_marker *marker, struct ana_loop *loop)
{
    const uint64_t *edges = marker->edges.items;
    size_t pause = 0;
    for (size_t i = 0; i + 1 < marker->edges.count; i++) {
        while (pause < marker->pauses.count && marker->pauses.items[pause].end < edges[i ? i - 1 : 0])
            pause++;
        if (pause == marker->pauses.count || marker->pauses.items[pause].begin > edges[i + 1])
            array_push(&loop->steps, (struct ana_loop_step){edges[i], edges[i + 1], i});
    }
}

/* The end of the steps that follow each other from `first` on. */
static size_t end_of_run(const struct ana_loop *loop, size_t first)
{
    size_t end = first + 1;
    while (end < loop->steps.count && loop->steps.items[end].number == loop->steps.items[end - 1].number + 1)
        end++;
    return end;
}

static uint64_t steps_in(uint64_t ticks, double each)
{
    return (uint64_t)llround((double)ticks / fmax(1, each));
}

/* A pause holds steps as long as those on both sides of it are on average. */
static void renumber(const struct ana_marker *marker, struct ana_loop *loop)
{
    struct ana_loop_step *all = loop->steps.items;
    uint64_t until = loop->begin, seen = 0; /* the end of the steps that have their numbers, and their markers */
    double before = 0;
    for (size_t first = 0, end; first < loop->steps.count; first = end) {
        end = end_of_run(loop, first);
        double mean = (double)(all[end - 1].end - all[first].begin) / (double)(end - first);
        if (all[first].number > seen) {
            loop->count += max_u64(1, steps_in(all[first].begin - until, first ? (before + mean) / 2 : mean));
            loop->gaps++;
        }
        seen = all[end - 1].number + 1;
        for (size_t i = first; i < end; i++)
            all[i].number = loop->count++;
        until = all[end - 1].end;
        before = mean;
    }
    if (seen + 1 < marker->edges.count) {
        loop->count += max_u64(1, steps_in(loop->end - until, before));
        loop->gaps++;
    }
}

/* Whether a pause begins or ends so near the loop that more steps may lie in it. */
static bool is_open(const struct ana_marker *marker, const struct ana_loop *loop)
{
    uint64_t step = (loop->end - loop->begin) / loop->count;
    ARRAY_EACH (pause, &marker->pauses)
        if (pause->end - pause->begin > step && ((pause->begin <= loop->begin && pause->end + 2 * step > loop->begin) ||
                                                 (pause->end >= loop->end && pause->begin < loop->end + 2 * step)))
            return true;
    return false;
}

struct ana_loop ana_number_steps(const struct ana_marker *marker)
{
    struct ana_loop loop = {0};
    keep_whole_steps(marker, &loop);
    if (!loop.steps.count)
        return loop;
    loop.begin = marker->edges.items[0];
    loop.end = *array_last(&marker->edges);
    renumber(marker, &loop);
    loop.is_open = is_open(marker, &loop);
    return loop;
}

/* The marker, or if only stacks show that, the recorded call below it that is visited most. PEARL_NO_PATH if none is.
 */
static uint32_t counted_call(const struct pearl_trace *trace, const struct pearl_location *location, uint32_t marker)
{
    uint32_t best = PEARL_NO_PATH;
    for (uint32_t path = marker; path < pearl_path_count(location) && best != marker; path++) {
        struct region_properties region = pearl_region_of(trace, location->process, path)->properties;
        uint32_t above = path;
        while (above != PEARL_NO_PATH && above > marker)
            above = location->process->tree.paths.items[above].parent;
        if (above == marker && region.paradigm != OTF2_PARADIGM_SAMPLING && region.kind != REGION_PAUSE &&
            region.kind != REGION_OVERHEAD && !region_is_poll(region.kind) &&
            pearl_visits_of(location, path) > (best == PEARL_NO_PATH ? 0 : pearl_visits_of(location, best)))
            best = path;
    }
    return best;
}

static uint64_t visits_in_steps(const struct pearl_location *location, const struct ana_loop *loop, uint32_t path)
{
    const struct pearl_timeline *timeline = &location->timeline;
    uint32_t caller = location->process->tree.paths.items[path].parent;
    uint64_t visits = 0;
    size_t step = 0;
    for (uint32_t event = 1; event < pearl_event_count(timeline); event++) {
        if (pearl_path_at(timeline, event) != path || pearl_path_at(timeline, event - 1) != caller)
            continue;
        while (step < loop->steps.count && loop->steps.items[step].end <= pearl_time(timeline, event))
            step++;
        visits += step < loop->steps.count && loop->steps.items[step].begin <= pearl_time(timeline, event);
    }
    return visits;
}

/* Steps before the first traced one or after the last cannot be told from those in the gaps. */
void ana_calibrate_steps(const struct pearl_trace *trace, const struct ana_totals *totals, struct ana_loop *loop)
{
    const struct pearl_process *process = pearl_process(trace, loop->process);
    const struct pearl_location *location = pearl_location(trace, process->first_location);
    if (!totals || loop->count == loop->steps.count || loop->is_open)
        return;
    uint32_t call = counted_call(trace, location, loop->marker);
    uint64_t seen = call == PEARL_NO_PATH ? 0 : visits_in_steps(location, loop, call);
    double all = 0;
    ANA_EACH_TOTAL (cell, totals, process->first_location)
        all += cell->own_path == call ? cell->visits : 0;
    if (!seen || all <= (double)pearl_visits_of(location, call))
        return;
    double whole = (double)loop->steps.count, untraced = fmin(1e18, fmax(0, whole * all / (double)seen - whole));
    double factor = untraced / ((double)loop->count - whole);
    for (size_t i = 0; i < loop->steps.count; i++)
        loop->steps.items[i].number = i + (uint64_t)llround(factor * (double)(loop->steps.items[i].number - i));
    loop->count = loop->steps.count + (uint64_t)llround(untraced);
}
