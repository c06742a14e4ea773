#include "analyzer/loop/marker.h"

#include "analyzer/loop/visits.h"
#include "common/sort.h"
#include "pearl/part.h"

#define ALIKE_SHARE (2.0 / 3) /* of the steps; at a half, a function that each step calls twice would pass */
#define ALIKE_TIME 0.1        /* with less of the time, they are a burst before or after the loop */
#define CLEARLY_LONGER 1.25

enum { LEAST_STEPS = 4 };
enum { SHORT_PART = 4, NEIGHBOURS = 64 }; /* a step is short below this part of the mean of so many beside it */
enum { LARGE_BODY = 8 };                  /* callees; more than a checkpoint or the like has */
enum { MOST_TRIED = 16 };                 /* callees of one function; each costs a pass */

struct marker_candidate {
    uint32_t path;
    uint32_t count, first, last; /* of its visits, among the caller's */
};
typedef ARRAY(struct marker_candidate) marker_candidate_array;

/* From one visit of a candidate to the next. */
struct marker_interval {
    uint64_t ticks;
    uint64_t callees; /* a hash of their set */
};
typedef ARRAY(struct marker_interval) marker_interval_array;

static uint64_t time_of(const struct ana_visits *visits, uint32_t event)
{
    return pearl_time(&visits->location->timeline, event);
}

static inline __attribute__((always_inline)) void prefetch_after(const struct ana_visits *visits,
                                                                 const ana_visit_array *list, size_t index)
{
    pearl_prefetch_event(&visits->location->timeline,
                         list->items[min_u64(index + 4 * (size_t)PEARL_PREFETCH_DISTANCE, list->count - 1)].event);
}

static uint64_t order_key(const void *item, const void *unused)
{
    (void)unused;
    const struct marker_candidate *candidate = item;
    return pearl_pair(~candidate->count, candidate->first);
}

/* The most frequent first, and of those the earliest. `slots` is zero before and after. */
static marker_candidate_array list_candidates(const ana_visit_array *list, uint32_t *slots)
{
    marker_candidate_array candidates = {0};
    for (uint32_t i = 0; i < list->count; i++) {
        uint32_t *slot = &slots[list->items[i].callee];
        if (!*slot) {
            array_push(&candidates, (struct marker_candidate){list->items[i].callee, .first = i});
            *slot = (uint32_t)candidates.count;
        }
        candidates.items[*slot - 1].count++;
        candidates.items[*slot - 1].last = i;
    }
    ARRAY_EACH (candidate, &candidates)
        slots[candidate->path] = 0;
    stable_sort_array(&candidates, order_key, NULL);
    return candidates;
}

/* Callees that are visited equally often are the body of a loop. Counts that nearly agree come from a call before the
 * loop, or one that its first step skips; the body that computes most then has the true count. Callees that are more
 * frequent than a large body are an inner loop that was inlined. The first of the best body goes to the front. */
static void prefer_body(const struct ana_visits *visits, marker_candidate_array *candidates)
{
    struct marker_candidate *all = candidates->items;
    size_t chosen = 0, size = 0;
    uint64_t most_ticks = 0;
    for (size_t first = 0, end = 0; first < candidates->count && all[first].count >= LEAST_STEPS; first = end) {
        uint64_t ticks = 0;
        for (; end < candidates->count && all[end].count == all[first].count; end++)
            ticks += visits->ticks[all[end].path] - visits->mpi_ticks[all[end].path];
        if (all[first].count + 2 >= all[chosen].count ? !first || ticks > most_ticks
                                                      : end - first >= max_u64(size, LARGE_BODY)) {
            chosen = first;
            size = end - first;
            most_ticks = ticks;
        }
    }
    for (; chosen; chosen--) {
        struct marker_candidate moved = all[chosen];
        all[chosen] = all[chosen - 1];
        all[chosen - 1] = moved;
    }
}

/* Without the pauses. */
static uint64_t span_of(const struct ana_visits *visits, const ana_visit_array *list,
                        const struct marker_candidate *candidate)
{
    uint32_t first = list->items[candidate->first].event, last = list->items[candidate->last].event;
    uint64_t ticks = time_of(visits, last) - time_of(visits, first);
    ARRAY_EACH (pause, &visits->pauses)
        if (pause->enter > first && pause->enter < last)
            ticks -= time_of(visits, pause->leave) - time_of(visits, pause->enter);
    return ticks + ticks / (candidate->count - 1); /* the last step has no visit after it */
}

/* Leaves out those with a pause. `seen` is zero before and after. */
static marker_interval_array list_intervals(const struct ana_visits *visits, const ana_visit_array *list,
                                            const struct marker_candidate *candidate, uint32_t *seen)
{
    marker_interval_array intervals = {0};
    uint64_t callees = 0;
    size_t pause = 0;
    for (uint32_t i = candidate->first + 1, since = list->items[candidate->first].event; i <= candidate->last; i++) {
        struct ana_visit visit = list->items[i];
        prefetch_after(visits, list, i);
        if (visit.callee != candidate->path) {
            callees += seen[visit.callee] == since ? 0 : hash_add(1, visit.callee);
            seen[visit.callee] = since;
            continue;
        }
        while (pause < visits->pauses.count && visits->pauses.items[pause].enter < since)
            pause++;
        if (pause == visits->pauses.count || visits->pauses.items[pause].enter > visit.event)
            *array_add(&intervals) =
                (struct marker_interval){time_of(visits, visit.event) - time_of(visits, since), callees};
        since = visit.event;
        callees = 0;
    }
    ARRAY_EACH (visit, list)
        seen[visit->callee] = 0;
    return intervals;
}

/* Short ones have longer ones on both sides, which those next to a slow phase do not. */
static bool is_short(const marker_interval_array *intervals, size_t i, double before, double after)
{
    double ticks = SHORT_PART * (double)intervals->items[i].ticks;
    return ticks * (double)min_u64(i, NEIGHBOURS) <= before &&
           ticks * (double)min_u64(intervals->count - 1 - i, NEIGHBOURS) <= after;
}

/* The usual callees are found by the majority vote of Boyer and Moore. */
static bool are_alike(const marker_interval_array *intervals)
{
    const struct marker_interval *all = intervals->items;
    uint64_t usual = 0, lead = 0, alike = 0, before = 0, after = 0, alike_ticks = 0, all_ticks = 0;
    for (size_t i = 0; i < intervals->count; i++) {
        usual = lead ? usual : all[i].callees;
        lead = all[i].callees == usual ? lead + 1 : lead - 1;
        after += i < NEIGHBOURS ? all[i].ticks : 0;
    }
    for (size_t i = 0; i < intervals->count; i++) {
        after += (i + NEIGHBOURS < intervals->count ? all[i + NEIGHBOURS].ticks : 0) - all[i].ticks;
        bool is_alike = all[i].callees == usual && !is_short(intervals, i, (double)before, (double)after);
        alike += is_alike;
        alike_ticks += is_alike ? all[i].ticks : 0;
        all_ticks += all[i].ticks;
        before += all[i].ticks - (i >= NEIGHBOURS ? all[i - NEIGHBOURS].ticks : 0);
    }
    return intervals->count + 1 >= LEAST_STEPS && (double)alike > ALIKE_SHARE * (double)intervals->count &&
           (double)alike_ticks >= ALIKE_TIME * (double)all_ticks;
}

struct marker_search {
    struct marker_candidate best;
    uint32_t caller;
    uint64_t span;
    uint32_t *scratch; /* by call path */
};

static bool would_win(const struct ana_visits *visits, const struct marker_search *search, uint64_t span)
{
    return span >= visits->least_ticks && (double)span > CLEARLY_LONGER * (double)search->span;
}

static void search_in(const struct ana_visits *visits, uint32_t caller, struct marker_search *search)
{
    const ana_visit_array *list = &visits->from[caller];
    marker_candidate_array candidates = list_candidates(list, search->scratch);
    prefer_body(visits, &candidates);
    for (size_t i = 0, tried = 0; i < candidates.count && tried < MOST_TRIED; i++) {
        const struct marker_candidate *candidate = &candidates.items[i];
        if (candidate->count < LEAST_STEPS || visits->is_folded[candidate->path] ||
            region_is_poll(pearl_region_of(visits->trace, visits->location->process, candidate->path)->properties.kind))
            continue;
        uint64_t span = span_of(visits, list, candidate);
        if (!would_win(visits, search, span))
            continue;
        tried++;
        marker_interval_array intervals = list_intervals(visits, list, candidate, search->scratch);
        if (are_alike(&intervals))
            *search = (struct marker_search){*candidate, caller, span, search->scratch};
        array_free(&intervals);
    }
    array_free(&candidates);
}

static void search_among(struct ana_visits *visits, uint32_t first, uint32_t end, struct marker_search *search)
{
    bool *has_chance = xcalloc(pearl_path_count(visits->location), sizeof *has_chance), any = false;
    end = (uint32_t)min_u64(end, pearl_path_count(visits->location));
    for (uint32_t caller = first; caller < end; caller++)
        any |= has_chance[caller] = would_win(visits, search, visits->ticks[caller]);
    if (any)
        ana_list_visits(visits, has_chance);
    for (uint32_t caller = first; caller < end; caller++)
        if (would_win(visits, search, visits->ticks[caller]))
            search_in(visits, caller, search);
    free(has_chance);
}

/* The first call path that spends long in a callee which it visits often. */
static uint32_t first_with_loop(const struct ana_visits *visits)
{
    const struct pearl_path *paths = visits->location->process->tree.paths.items;
    uint32_t first = (uint32_t)pearl_path_count(visits->location);
    for (uint32_t path = 0; path < pearl_path_count(visits->location); path++)
        if (visits->ticks[path] >= visits->least_ticks && pearl_visits_of(visits->location, path) >= LEAST_STEPS)
            first = (uint32_t)min_u64(first, paths[path].parent);
    return first;
}

/* By call path: whether it is in a recorded call below the caller. */
static bool *find_calls(const struct ana_visits *visits, uint32_t caller)
{
    const struct pearl_path *paths = visits->location->process->tree.paths.items;
    size_t count = pearl_path_count(visits->location);
    bool *is_below = xcalloc(count, sizeof *is_below), *is_in_call = xcalloc(count, sizeof *is_in_call);
    for (uint32_t path = caller + 1; path < count; path++) {
        uint32_t parent = paths[path].parent;
        is_below[path] = parent == caller || (parent != PEARL_NO_PATH && is_below[parent]);
        is_in_call[path] = is_below[path] && (visits->is_recorded[path] || is_in_call[parent]);
    }
    free(is_below);
    return is_in_call;
}

/* When the last call before an event ended. */
static uint64_t end_of_call_before(const struct ana_visits *visits, const bool *is_in_call, uint32_t event)
{
    for (; event; event--) {
        uint32_t path = pearl_path_at(&visits->location->timeline, event - 1);
        if (path != PEARL_NO_PATH && is_in_call[path])
            break;
    }
    return time_of(visits, event);
}

/* The event by which the last step is over: that of the first call that is none of the loop's. */
static uint32_t after_last_step(const struct ana_visits *visits, const struct marker_search *search)
{
    const ana_visit_array *list = &visits->from[search->caller];
    uint32_t *in_loop = search->scratch, next = search->best.last + 1;
    for (uint32_t i = search->best.first; i < search->best.last; i++)
        in_loop[list->items[i].callee] = true;
    while (next < list->count && in_loop[list->items[next].callee])
        next++;
    return next < list->count ? list->items[next].event : pearl_event_count(&visits->location->timeline) - 1;
}

/* A step begins where the call before its marker ends, so that the work which leads up to the marker belongs to it. */
static tick_array find_edges(const struct ana_visits *visits, const struct marker_search *search)
{
    const ana_visit_array *list = &visits->from[search->caller];
    bool *is_in_call = find_calls(visits, search->caller);
    tick_array edges = {0};
    for (uint32_t i = search->best.first; i <= search->best.last; i++) {
        prefetch_after(visits, list, i);
        if (list->items[i].callee != search->best.path)
            continue;
        array_push(&edges, end_of_call_before(visits, is_in_call, list->items[i].event));
        if (edges.count != 2)
            continue;
        /* No call need mark the end of the set-up, so the first step gets no more of such work than the second. */
        uint64_t lead = time_of(visits, list->items[i].event) - edges.items[1];
        edges.items[0] =
            max_u64(edges.items[0], excess_u64(time_of(visits, list->items[search->best.first].event), lead));
    }
    array_push(&edges, end_of_call_before(visits, is_in_call, after_last_step(visits, search)));
    free(is_in_call);
    return edges;
}

struct ana_marker ana_find_marker(const struct pearl_trace *trace, const struct pearl_location *location)
{
    struct ana_visits visits = ana_measure_visits(trace, location);
    struct marker_search search = {.scratch = xcalloc(pearl_path_count(location), sizeof *search.scratch)};
    /* Inner functions make most of the calls, and seldom have a chance once a loop is found around them. */
    uint32_t inner = first_with_loop(&visits) + 1;
    search_among(&visits, 0, inner, &search);
    search_among(&visits, inner, PEARL_NO_PATH, &search);
    struct ana_marker marker = {.path = search.best.path};
    if (search.span)
        marker.edges = find_edges(&visits, &search);
    ARRAY_EACH (pause, &visits.pauses)
        array_push(&marker.pauses, (struct ana_pause){time_of(&visits, pause->enter), time_of(&visits, pause->leave)});
    free(search.scratch);
    ana_visits_free(&visits);
    return marker;
}

void ana_marker_free(struct ana_marker *marker)
{
    array_free(&marker->edges);
    array_free(&marker->pauses);
}
