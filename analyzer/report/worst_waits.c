/* The timelines in analysis.json: around the worst instance of each long waiting call path, a lane for the waiting
 * location and one for its cause. A lane with too many segments is binned, and each bin shows its longest call path. */
#include "analyzer/causes/profile.h"
#include "analyzer/report/parts.h"

enum { TIMELINES = 32, MOST_SEGMENTS = 200 };

struct lane_segment {
    uint64_t begin, end;
    uint32_t lane, path;
};
typedef ARRAY(struct lane_segment) lane_segment_array;

static struct lane_segment window_of(const struct report_writer *report, const struct ana_instance *worst)
{
    uint64_t length = max_u64(worst->leave, worst->enter) - worst->enter;
    return (struct lane_segment){.begin = excess_u64(worst->enter, length / 2),
                                 .end = min_u64(worst->enter + length + length / 4, report->trace->length)};
}

static void add_segment(lane_segment_array *segments, struct lane_segment segment)
{
    struct lane_segment *last = segments->count ? array_last(segments) : NULL;
    if (segment.path == PEARL_NO_PATH || segment.begin >= segment.end)
        return;
    if (last && last->path == segment.path && last->end == segment.begin)
        last->end = segment.end;
    else
        array_push(segments, segment);
}

static void add_exact_segments(const struct pearl_timeline *timeline, struct lane_segment window, size_t most,
                               lane_segment_array *segments)
{
    for (uint32_t event = pearl_event_at(timeline, window.begin);
         event + 1 < pearl_event_count(timeline) && pearl_time(timeline, event) < window.end && segments->count <= most;
         event++)
        add_segment(segments, (struct lane_segment){max_u64(window.begin, pearl_time(timeline, event)),
                                                    min_u64(window.end, pearl_time(timeline, event + 1)), window.lane,
                                                    pearl_path_at(timeline, event)});
}

static void add_binned_segments(const struct ana_location_waits *location, struct lane_segment window,
                                lane_segment_array *segments)
{
    const struct pearl_timeline *timeline = &location->trace->timeline;
    struct ana_profile ticks;
    struct ana_blocks unused = {0};
    ana_profile_open(&ticks, pearl_path_count(location->trace));
    segments->count = 0;
    uint64_t step = (window.end - window.begin + MOST_SEGMENTS - 1) / MOST_SEGMENTS;
    for (uint64_t begin = window.begin; begin < window.end; begin += step) {
        struct lane_segment part = {begin, min_u64(begin + step, window.end), window.lane, PEARL_NO_PATH};
        uint32_t first = pearl_event_at(timeline, part.begin);
        uint32_t last = pearl_event_at(timeline, part.end);
        ana_work_in(location, &unused, (struct ana_interval){.first_event = first + 1, .end_event = last}, &ticks);
        if (pearl_path_at(timeline, first) != PEARL_NO_PATH)
            ana_profile_add(&ticks, pearl_path_at(timeline, first),
                            (int64_t)((first < last ? pearl_time(timeline, first + 1) : part.end) - part.begin));
        if (first < last && pearl_path_at(timeline, last) != PEARL_NO_PATH)
            ana_profile_add(&ticks, pearl_path_at(timeline, last), (int64_t)(part.end - pearl_time(timeline, last)));
        for (size_t i = 0; i < ticks.count; i++)
            if (part.path == PEARL_NO_PATH || ticks.ticks[ticks.paths[i]] > ticks.ticks[part.path])
                part.path = ticks.paths[i];
        add_segment(segments, part);
    }
    ana_blocks_free(&unused);
    ana_profile_close(&ticks);
}

static void draw_lane(const struct report_writer *report, uint32_t number, struct lane_segment window,
                      byte_array *bytes)
{
    if (number == PEARL_NONE || pearl_location_owner(report->trace, number) != report->trace->world->rank)
        return;
    const struct ana_location_waits *location = ana_waits_at(report->results->waits, number);
    lane_segment_array segments = {0};
    add_exact_segments(&location->trace->timeline, window, MOST_SEGMENTS, &segments);
    if (segments.count > MOST_SEGMENTS)
        add_binned_segments(location, window, &segments);
    ARRAY_EACH (segment, &segments) {
        struct lane_segment global = {segment->begin, segment->end, segment->lane,
                                      location->trace->process->global_path[segment->path]};
        array_append(bytes, &global, sizeof global);
    }
    array_free(&segments);
}

static json_t *describe_lane(const struct report_writer *report, uint32_t location, uint32_t lane,
                             const byte_array *all)
{
    json_t *list = json_array();
    for (size_t i = 0; i < all->count / sizeof(struct lane_segment); i++) {
        const struct lane_segment *segment = (const struct lane_segment *)all->items + i;
        if (segment->lane == lane)
            json_array_append_new(list, json_pack("[ooi]", report_seconds(report, (double)segment->begin),
                                                  report_seconds(report, (double)segment->end),
                                                  (int)report->cnodes[segment->path]));
    }
    return json_pack("{si si so}", "rank", (int)pearl_process_of(report->defs, location), "thread",
                     (int)pearl_thread_of(report->defs, location), "segments", list);
}

void report_add_worst_waits(const struct report_writer *report, json_t *waits)
{
    uint32_t count = (uint32_t)min_u64(report->results->ranking->longest.count, TIMELINES);
    byte_array own = {0};
    for (uint32_t i = 0; i < count; i++) {
        const struct ana_instance *worst = &report->results->ranking->longest.items[i].worst;
        struct lane_segment window = window_of(report, worst);
        window.lane = 2 * i;
        draw_lane(report, worst->location, window, &own);
        window.lane++;
        draw_lane(report, worst->cause_location, window, &own);
    }
    byte_array all = communicator_concatenate(report->trace->world, &own);
    for (uint32_t i = 0; report->is_root && i < count; i++) {
        const struct ana_instance *worst = &report->results->ranking->longest.items[i].worst;
        struct lane_segment window = window_of(report, worst);
        json_t *lanes = json_pack("[o]", describe_lane(report, worst->location, 2 * i, &all));
        if (worst->cause_location != PEARL_NONE)
            json_array_append_new(lanes, describe_lane(report, worst->cause_location, 2 * i + 1, &all));
        json_object_set_new(json_object_get(json_array_get(waits, i), "worst"), "timeline",
                            json_pack("{so so so}", "begin", report_seconds(report, (double)window.begin), "end",
                                      report_seconds(report, (double)window.end), "lanes", lanes));
    }
    array_free(&all);
}
