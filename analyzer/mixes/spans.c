#include "analyzer/mixes/spans.h"

#include "common/samples.h"
#include "pearl/scale.h"

enum { MOST_PERIODS = 8 }; /* a longer span has enough samples of its own */

static double amount_of(const struct pearl_location *location, size_t amount, uint32_t path)
{
    const pearl_column *column = amount < location->amounts.count ? &location->amounts.items[amount] : NULL;
    return column && path < column->count ? column->items[path] : 0;
}

/* A function with hooks is entered without a visit where a sample has found it, and once in each stretch of a long run.
 * Unless it is throttled or inlined, few samples do: those that fall beside its hooks. */
static bool is_mostly_sampled(const struct pearl_trace *trace, const struct pearl_location *location, uint32_t path,
                              double ticks, uint64_t period)
{
    double resumptions = path < location->resumptions.count ? location->resumptions.items[path] : 0;
    return (resumptions - (double)trace->periods.count) * MOST_PERIODS * (double)period > ticks;
}

/* The time for which a thread was blocked is measured. */
static bool is_estimated(const struct pearl_trace *trace, const struct pearl_location *location, uint32_t path,
                         double ticks, uint64_t period)
{
    uint8_t paradigm = pearl_region_of(trace, location->process, path)->properties.paradigm;
    return (paradigm == OTF2_PARADIGM_SAMPLING ||
            (paradigm == OTF2_PARADIGM_COMPILER && is_mostly_sampled(trace, location, path, ticks, period))) &&
           amount_of(location, PEARL_TIME_PART + TIME_BLOCKED, path) <= ticks / 2;
}

/* By call path: the nearest one at or above it whose time is measured, if that shares it with estimated ones; else
 * PEARL_NONE. NULL if there are no such. */
static uint32_t *find_anchors(const struct pearl_trace *trace, const struct pearl_location *location,
                              const double *times, uint64_t period)
{
    size_t count = pearl_path_count(location);
    uint32_t *anchors = xmalloc(count * sizeof *anchors);
    bool has_any = false;
    for (uint32_t path = 0; path < count; path++) {
        uint32_t parent = location->process->tree.paths.items[path].parent;
        anchors[path] = PEARL_NONE;
        if (parent == PEARL_NO_PATH || !is_estimated(trace, location, path, times[path], period))
            continue;
        anchors[path] = anchors[parent] = anchors[parent] == PEARL_NONE ? parent : anchors[parent];
        has_any = true;
    }
    if (has_any)
        return anchors;
    free(anchors);
    return NULL;
}

static uint32_t global_path_at(const struct pearl_location *location, uint32_t event)
{
    uint32_t path = pearl_path_at(&location->timeline, event);
    return path == PEARL_NO_PATH ? PEARL_NO_PATH : location->process->global_path[path];
}

/* Spans are of a kind if they lie between the same call paths, and their lengths agree in the first three bits. Those
 * with more work, such as a checkpoint or an imbalance, thus stay apart. */
static uint64_t kind_of(const struct pearl_location *location, struct pearl_span span, uint32_t anchor, uint64_t length)
{
    uint64_t before = span.first ? global_path_at(location, span.first - 1) : PEARL_NO_PATH;
    uint64_t place = (before << PEARL_PATH_BITS | global_path_at(location, span.end)) << PEARL_PATH_BITS |
                     location->process->global_path[anchor];
    return hash_add(hash_add(0, place), length & ~(UINT64_MAX >> 3 >> __builtin_clzll(length)));
}

struct span_finder {
    const struct pearl_trace *trace;
    struct pearl_location *location;
    struct mix_spans found;
    struct map keys, terms; /* to 1 + their indices */
};

static void add_span(struct span_finder *finder, struct pearl_span span, struct mix_key key)
{
    struct pearl_location *location = finder->location;
    uint64_t *number = map_at(&finder->keys, key.kind + key.window);
    if (!*number) {
        array_push(&finder->found.keys, key);
        *number = finder->found.keys.count;
    }
    span.mix = (uint32_t)*number - 1;
    array_push(&location->spans, span);
    for (uint32_t event = span.first; event < span.end; event++) {
        uint64_t traced = pearl_time(&location->timeline, event + 1) - pearl_time(&location->timeline, event);
        if (!traced)
            continue;
        uint32_t path = pearl_path_at(&location->timeline, event);
        uint64_t *index = map_at(&finder->terms, pearl_pair(span.mix, path));
        if (!*index) {
            array_push(&finder->found.terms, (struct mix_term){key, .path = location->process->global_path[path]});
            *index = finder->found.terms.count;
        }
        struct mix_term *term = &finder->found.terms.items[*index - 1];
        term->traced += traced;
        term->ticks += pearl_times(pearl_scaled(finder->trace, location, event, traced),
                                   location->recording_shares ? 1 - location->recording_shares[path] : 1);
    }
}

struct mix_spans mix_find_spans(const struct pearl_trace *trace, struct pearl_location *location,
                                const struct ana_location_values *values, uint64_t period, uint64_t window)
{
    const double *times = ana_find_column(values, METRIC_time);
    const struct pearl_timeline timeline = location->timeline;
    struct span_finder finder = {.trace = trace, .location = location};
    uint32_t *anchors = times ? find_anchors(trace, location, times, period) : NULL, open = PEARL_NONE, first = 0;
    for (uint32_t event = 0, count = pearl_event_count(&timeline); anchors && event < count; event++) {
        uint32_t path = pearl_path_at(&timeline, event), anchor = path == PEARL_NO_PATH ? PEARL_NONE : anchors[path];
        if (anchor == open)
            continue;
        struct pearl_span span = {.first = first, .end = event};
        uint64_t length = open == PEARL_NONE ? 0 : pearl_time(&timeline, event) - pearl_time(&timeline, first);
        if (length > period / (SAMPLE_PERIOD_NS / SHORTEST_SAMPLED_NS) && length < MOST_PERIODS * period)
            add_span(&finder, span,
                     (struct mix_key){kind_of(location, span, open, length),
                                      (uint32_t)(pearl_time(&timeline, first) / window)});
        open = anchor;
        first = event;
    }
    free(anchors);
    map_free(&finder.keys);
    map_free(&finder.terms);
    return finder.found;
}
