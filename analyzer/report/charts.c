/* The data behind the page's charts: the matrix, waiting over time, and the timelines of the worst instances. */
#include "analyzer/causes/profile.h"
#include "analyzer/report/parts.h"
#include "common/sort.h"

#include <math.h>

enum { MOST_PAIRS = 100000, BINNED_SIDE = 316, MOST_ROWS = 256, STEPS = 100, TIMELINES = 32, MOST_SEGMENTS = 200 };

static uint64_t pair_key(const void *item, const void *unused)
{
    (void)unused;
    const struct ana_pair *pair = item;
    return pearl_pair(pair->sender, pair->receiver);
}

/* Sorts the pairs and merges equal ones. */
static void merge_pairs(byte_array *bytes)
{
    struct ana_pair *pairs = (struct ana_pair *)bytes->items;
    size_t count = bytes->count / sizeof *pairs;
    stable_sort(pairs, count, sizeof *pairs, pair_key, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!kept || pair_key(&pairs[kept - 1], NULL) != pair_key(&pairs[i], NULL)) {
            pairs[kept++] = pairs[i];
            continue;
        }
        pairs[kept - 1].messages += pairs[i].messages;
        pairs[kept - 1].bytes += pairs[i].bytes;
        pairs[kept - 1].waiting += pairs[i].waiting;
    }
    bytes->count = kept * sizeof *pairs;
}

json_t *report_matrix(const struct report *report)
{
    uint64_t count = report->analysis->pairs.count;
    communicator_reduce_u64(report->trace->world, REDUCE_SUM, &count, 1);
    uint32_t bin = count > MOST_PAIRS ? (uint32_t)(report->defs->processes.count + BINNED_SIDE - 1) / BINNED_SIDE : 1;
    byte_array own = {0};
    ARRAY_EACH (pair, &report->analysis->pairs) {
        struct ana_pair binned = {pair->sender / bin * bin, pair->receiver / bin * bin, pair->messages, pair->bytes,
                                  pair->waiting};
        array_append(&own, &binned, sizeof binned);
    }
    merge_pairs(&own);
    byte_array all = communicator_concatenate(report->trace->world, &own);
    if (!report->is_root)
        return NULL;
    merge_pairs(&all);
    json_t *pairs = json_array();
    for (size_t i = 0; i < all.count / sizeof(struct ana_pair); i++) {
        const struct ana_pair *pair = (const struct ana_pair *)all.items + i;
        json_array_append_new(pairs,
                              json_pack("[iiIIo]", (int)pair->sender, (int)pair->receiver, (json_int_t)pair->messages,
                                        (json_int_t)pair->bytes, report_seconds(report, (double)pair->waiting)));
    }
    array_free(&all);
    return json_pack("{si so}", "bin", (int)bin, "pairs", pairs);
}

json_t *report_waiting_over_time(const struct report *report)
{
    const struct pearl_defs *defs = report->defs;
    size_t bin = (defs->processes.count + MOST_ROWS - 1) / MOST_ROWS;
    size_t rows = (defs->processes.count + bin - 1) / bin;
    uint64_t step = max_u64(1, (report->trace->length + STEPS - 1) / STEPS);
    uint64_t(*waiting)[STEPS + 1] = xcalloc(rows, sizeof *waiting); /* the last column counts threads */
    ANA_EACH_LOCATION(location, report->analysis)
    {
        uint64_t *row = waiting[location->trace->process->rank / bin];
        row[STEPS] += defs->locations.items[location->number].type == PEARL_CPU_THREAD;
        ARRAY_EACH (wait, &location->waits) {
            uint64_t begin = pearl_time(&location->trace->timeline, wait->cut);
            uint64_t end = begin + wait->ticks;
            for (uint64_t i = begin / step; i < STEPS && i * step < end; i++)
                row[i] += min_u64(end, (i + 1) * step) - max_u64(begin, i * step);
        }
    }
    communicator_reduce_u64(report->trace->world, REDUCE_SUM, (uint64_t *)waiting, rows * (STEPS + 1));
    json_t *list = report->is_root ? json_array() : NULL;
    for (size_t row = 0; list && row < rows; row++) {
        json_t *fractions = json_array();
        double available = (double)step * (double)max_u64(1, waiting[row][STEPS]);
        for (size_t i = 0; i < STEPS; i++)
            json_array_append_new(fractions,
                                  json_real(fmin(1, round(1e4 * (double)waiting[row][i] / available) / 1e4)));
        json_array_append_new(list, fractions);
    }
    free(waiting);
    return list ? json_pack("{si so si so}", "begin", 0, "end", report_seconds(report, (double)report->trace->length),
                            "bin", (int)bin, "rows", list)
                : NULL;
}

struct segment {
    uint64_t begin, end;
    uint32_t lane, path;
};
typedef ARRAY(struct segment) segment_array;

static struct segment window_of(const struct report *report, const struct ana_instance *worst)
{
    uint64_t length = max_u64(worst->leave, worst->enter) - worst->enter;
    return (struct segment){.begin = excess_u64(worst->enter, length / 2),
                            .end = min_u64(worst->enter + length + length / 4, report->trace->length)};
}

static void add_segment(segment_array *segments, struct segment segment)
{
    struct segment *last = segments->count ? array_last(segments) : NULL;
    if (segment.path == PEARL_NO_PATH || segment.begin >= segment.end)
        return;
    if (last && last->path == segment.path && last->end == segment.begin)
        last->end = segment.end;
    else
        array_push(segments, segment);
}

static void add_stretch(const struct pearl_timeline *timeline, struct segment window, size_t most,
                        segment_array *segments)
{
    for (uint32_t event = pearl_event_at(timeline, window.begin);
         event + 1 < pearl_event_count(timeline) && pearl_time(timeline, event) < window.end && segments->count <= most;
         event++)
        add_segment(segments, (struct segment){max_u64(window.begin, pearl_time(timeline, event)),
                                               min_u64(window.end, pearl_time(timeline, event + 1)), window.lane,
                                               pearl_path_at(timeline, event)});
}

static void coarsen(const struct ana_location *location, struct segment window, segment_array *segments)
{
    const struct pearl_timeline *timeline = &location->trace->timeline;
    struct ana_vector ticks;
    struct ana_blocks unused = {0};
    ana_vector_open(&ticks, ana_path_count(location));
    segments->count = 0;
    uint64_t step = (window.end - window.begin + MOST_SEGMENTS - 1) / MOST_SEGMENTS;
    for (uint64_t begin = window.begin; begin < window.end; begin += step) {
        struct segment part = {begin, min_u64(begin + step, window.end), window.lane, PEARL_NO_PATH};
        uint32_t first = pearl_event_at(timeline, part.begin);
        uint32_t last = pearl_event_at(timeline, part.end);
        ana_work_in(location, &unused, (struct ana_interval){.first_event = first + 1, .end_event = last}, &ticks);
        if (pearl_path_at(timeline, first) != PEARL_NO_PATH)
            ana_vector_add(&ticks, pearl_path_at(timeline, first),
                           (int64_t)((first < last ? pearl_time(timeline, first + 1) : part.end) - part.begin));
        if (first < last && pearl_path_at(timeline, last) != PEARL_NO_PATH)
            ana_vector_add(&ticks, pearl_path_at(timeline, last), (int64_t)(part.end - pearl_time(timeline, last)));
        for (size_t i = 0; i < ticks.count; i++)
            if (part.path == PEARL_NO_PATH || ticks.ticks[ticks.paths[i]] > ticks.ticks[part.path])
                part.path = ticks.paths[i];
        add_segment(segments, part);
    }
    ana_blocks_free(&unused);
    ana_vector_close(&ticks);
}

static void draw_lane(const struct report *report, uint32_t number, struct segment window, byte_array *bytes)
{
    if (number == PEARL_NONE || pearl_location_owner(report->trace, number) != report->trace->world->rank)
        return;
    const struct ana_location *location = ana_location(report->analysis, number);
    segment_array segments = {0};
    add_stretch(&location->trace->timeline, window, MOST_SEGMENTS, &segments);
    if (segments.count > MOST_SEGMENTS)
        coarsen(location, window, &segments);
    ARRAY_EACH (segment, &segments)
        segment->path = location->trace->process->global_path[segment->path];
    array_append(bytes, segments.items, segments.count * sizeof *segments.items);
    array_free(&segments);
}

static json_t *describe_lane(const struct report *report, uint32_t location, uint32_t lane, const byte_array *all)
{
    json_t *list = json_array();
    for (size_t i = 0; i < all->count / sizeof(struct segment); i++) {
        const struct segment *segment = (const struct segment *)all->items + i;
        if (segment->lane == lane)
            json_array_append_new(list, json_pack("[ooi]", report_seconds(report, (double)segment->begin),
                                                  report_seconds(report, (double)segment->end),
                                                  (int)report->cnodes[segment->path]));
    }
    return json_pack("{si si so}", "rank", (int)pearl_process_of(report->defs, location), "thread",
                     (int)pearl_thread_of(report->defs, location), "segments", list);
}

void report_add_timelines(const struct report *report, json_t *waits)
{
    uint32_t count = (uint32_t)min_u64(report->analysis->victims.count, TIMELINES);
    byte_array own = {0};
    for (uint32_t i = 0; i < count; i++) {
        const struct ana_instance *worst = &report->analysis->victims.items[i].worst;
        struct segment window = window_of(report, worst);
        window.lane = 2 * i;
        draw_lane(report, worst->location, window, &own);
        window.lane++;
        draw_lane(report, worst->cause_location, window, &own);
    }
    byte_array all = communicator_concatenate(report->trace->world, &own);
    for (uint32_t i = 0; report->is_root && i < count; i++) {
        const struct ana_instance *worst = &report->analysis->victims.items[i].worst;
        struct segment window = window_of(report, worst);
        json_t *lanes = json_pack("[o]", describe_lane(report, worst->location, 2 * i, &all));
        if (worst->cause_location != PEARL_NONE)
            json_array_append_new(lanes, describe_lane(report, worst->cause_location, 2 * i + 1, &all));
        json_object_set_new(json_object_get(json_array_get(waits, i), "worst"), "timeline",
                            json_pack("{so so so}", "begin", report_seconds(report, (double)window.begin), "end",
                                      report_seconds(report, (double)window.end), "lanes", lanes));
    }
    array_free(&all);
}
