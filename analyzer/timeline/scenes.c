/* Each finding's focus on a few locations, as recorded and as replayed with its first remedy. Both pictures come from
 * the moments of one replay, so they show the same events. */
#include "analyzer/timeline/raster.h"
#include "pearl/devices.h"

enum { MOST_LANES = 8, COLUMNS = 480, MOST_LANE_EVENTS = 1 << 14 };

struct scene_lanes {
    uint32_t locations[MOST_LANES];
    size_t count;
    uint32_t master; /* of the cause */
};

static void add_lane(struct scene_lanes *lanes, uint32_t location)
{
    size_t at = FIRST_WHERE(i, 0, lanes->count, lanes->locations[i] >= location);
    if (lanes->count == MOST_LANES || (at < lanes->count && lanes->locations[at] == location))
        return;
    memmove(lanes->locations + at + 1, lanes->locations + at, (lanes->count++ - at) * sizeof location);
    lanes->locations[at] = location;
}

static void add_first_stream(struct scene_lanes *lanes, const struct pearl_defs *defs, uint32_t beside)
{
    const struct pearl_process_def *process = &defs->processes.items[pearl_process_of(defs, beside)];
    for (uint32_t i = process->first_location; i < process->first_location + process->location_count; i++)
        if (pearl_is_stream(defs, i)) {
            add_lane(lanes, i);
            return;
        }
}

/* Waiter and cause, with their devices; then their fellow threads for a loss within a rank, and else ranks spread over
 * the run. */
static struct scene_lanes choose_lanes(const struct pearl_defs *defs, const struct ana_focus *focus,
                                       bool is_within_rank)
{
    const struct pearl_process_def *process = &defs->processes.items[pearl_process_of(defs, focus->cause_location)];
    struct scene_lanes lanes = {.master = process->first_location};
    add_lane(&lanes, focus->location);
    add_lane(&lanes, focus->cause_location);
    add_lane(&lanes, lanes.master);
    add_first_stream(&lanes, defs, focus->location);
    add_first_stream(&lanes, defs, focus->cause_location);
    bool by_thread = is_within_rank || defs->processes.count == 1;
    uint64_t count = by_thread ? process->location_count : defs->processes.count;
    uint64_t room = count <= MOST_LANES ? count : MOST_LANES - lanes.count;
    for (uint64_t i = 0; i < room; i++) {
        uint32_t index = (uint32_t)(i * (count - 1) / max_u64(1, room - 1));
        add_lane(&lanes, by_thread ? lanes.master + index : defs->processes.items[index].first_location);
    }
    return lanes;
}

/* A step with too many events is shown in part. */
static void narrow(const struct pearl_trace *trace, const struct scene_lanes *lanes, struct ana_focus *focus)
{
    while (focus->end - focus->begin > 2) {
        uint64_t most = 0;
        for (size_t i = 0; i < lanes->count; i++)
            if (pearl_location_owner(trace, lanes->locations[i]) == trace->world->rank)
                most = max_u64(
                    most, ana_events_between(pearl_location(trace, lanes->locations[i]), focus->begin, focus->end));
        communicator_reduce_u64(trace->world, REDUCE_MAX, &most, 1);
        if (most <= MOST_LANE_EVENTS)
            return;
        focus->begin += (focus->moment - focus->begin + 1) / 2;
        focus->end -= (focus->end - focus->moment) / 2;
        focus->step = ANA_NO_STEP;
    }
}

/* A moment of the focus on one lane, in the three runs. */
enum { RECORDED, UNCHANGED, REMEDIED, RUNS };
struct lane_moment {
    double times[RUNS];
    uint32_t path;
    bool waits;
};
typedef ARRAY(struct lane_moment) lane_moments;

static void move_to(struct lane_moment *moment, const struct lane_moment *other, double time)
{
    double span = other->times[RECORDED] - moment->times[RECORDED];
    double share = span != 0 ? (time - moment->times[RECORDED]) / span : 0;
    for (size_t run = 0; share > 0 && run < RUNS; run++)
        moment->times[run] += share * (other->times[run] - moment->times[run]);
}

/* A remedy may take more time away at an event than the piece before it has, and the earlier ones then give the rest.
 */
static lane_moments read_lane(const struct pearl_moments *all, uint32_t location, size_t scenario,
                              const struct ana_focus *focus)
{
    lane_moments lane = {0};
    size_t first = FIRST_WHERE(i, 0, all->count, pearl_moment_at(all, i)->location >= location);
    for (size_t i = first; i < all->count && pearl_moment_at(all, i)->location == location; i++) {
        const struct pearl_moment *moment = pearl_moment_at(all, i);
        double time = (double)moment->time;
        if (!isfinite(moment->shifts[0] + moment->shifts[scenario]))
            continue;
        lane.count = moment->time < focus->begin || (moment->time == focus->begin && !moment->waits) ? 0 : lane.count;
        array_push(&lane, (struct lane_moment){{time, time + moment->shifts[0], time + moment->shifts[scenario]},
                                               moment->path,
                                               moment->waits});
        if (moment->time >= focus->end)
            break;
    }
    if (lane.count < 2) {
        array_free(&lane);
        return lane;
    }
    for (size_t i = lane.count - 1; i--;)
        for (size_t run = 0; run < RUNS; run++)
            lane.items[i].times[run] = fmin(lane.items[i].times[run], lane.items[i + 1].times[run]);
    move_to(lane.items, lane.items + 1, (double)focus->begin);
    move_to(array_last(&lane), array_last(&lane) - 1, (double)focus->end);
    return lane;
}

static double length_of(const lane_moments *lane, size_t run)
{
    return lane->count ? array_last(lane)->times[run] - lane->items->times[run] : 0;
}

/* Turns a run's times into those of a picture. */
struct scene_clock {
    size_t run;
    double origin, scale;
};

static uint64_t read_clock(struct scene_clock clock, const struct lane_moment *moment)
{
    return (uint64_t)fmin(fmax(0, (moment->times[clock.run] - clock.origin) * clock.scale), 1e18);
}

/* Work that a remedy moves here lengthens whatever came before its event, but is drawn as the `moved` call path. */
static void draw_lane(const struct ana_drawing *drawing, const lane_moments *lane, uint32_t location, uint32_t moved,
                      struct scene_clock clock, struct ana_sheet *sheet)
{
    struct ana_raster raster = ana_raster_open(sheet, 1, drawing->survey->path_count);
    ana_raster_begin(&raster, 0, true);
    for (const struct lane_moment *moment = lane->items; moment < array_last(lane); moment++) {
        struct ana_piece piece = {read_clock(clock, moment), min_u64(sheet->end, read_clock(clock, moment + 1)),
                                  moment->path, ANA_WAITING, NULL};
        uint64_t own =
            pearl_times(1, clock.scale * (moment[1].times[UNCHANGED] - moment->times[UNCHANGED])) + sheet->unit;
        struct ana_piece gained = {min_u64(piece.end, piece.begin + own), piece.end, moved, ANA_WORKING, NULL};
        bool gains = moved != PEARL_NONE && !moment->waits && moment->path != PEARL_NONE;
        piece.end = gains ? gained.begin : piece.end;
        if (moment->path != PEARL_NONE && !moment->waits)
            ana_give_look(drawing, &piece);
        if (moment->path != PEARL_NONE)
            ana_raster_add(&raster, &piece);
        if (gains) {
            ana_give_look(drawing, &gained);
            ana_raster_add(&raster, &gained);
        }
    }
    ana_raster_end(&raster);
    ana_raster_spans(&raster, 0, location, 1, &sheet->spans);
    ana_raster_close(&raster);
}

static bool is_busy(const struct lane_moment *moment)
{
    return moment->path != PEARL_NONE;
}

/* The replay makes a long run's stretch as long as the time that it stands for, which the unchanged run undoes. */
static void draw_scene(const struct ana_drawing *drawing, const struct pearl_moments *moments, size_t scenario,
                       const struct scene_lanes *chosen, struct ana_scene *scene)
{
    const ana_cause_array *causes = &drawing->input->conclusions->findings.items[scenario - 1].diagnosis->causes;
    lane_moments lanes[MOST_LANES];
    struct scene_clock recorded = {RECORDED, (double)scene->focus.begin, 1}, replayed = {REMEDIED, INFINITY, 0};
    double end = -INFINITY, growth = -INFINITY;
    for (size_t i = 0; i < chosen->count; i++) {
        const lane_moments *lane = &lanes[i];
        lanes[i] = read_lane(moments, chosen->locations[i], scenario, &scene->focus);
        for (size_t k = 0; k + 1 < lane->count; k++)
            if (is_busy(&lane->items[k])) {
                replayed.origin = fmin(replayed.origin, lane->items[k].times[REMEDIED]);
                end = fmax(end, lane->items[k + 1].times[REMEDIED]);
            }
        if (chosen->locations[i] == chosen->master && length_of(lane, UNCHANGED) > 0)
            replayed.scale = length_of(lane, RECORDED) / length_of(lane, UNCHANGED);
        /* Ranks drift against each other, so the one that gains least gives the step its length. */
        if (!pearl_thread_of(drawing->trace->defs, chosen->locations[i]) && length_of(lane, UNCHANGED) > 0)
            growth = fmax(growth, length_of(lane, REMEDIED) - length_of(lane, UNCHANGED));
    }
    if (replayed.scale > 0 && end >= replayed.origin) {
        uint64_t before = scene->focus.end - scene->focus.begin,
                 after = (uint64_t)fmin(1 + (end - replayed.origin) * replayed.scale, 1e18);
        scene->replayed_ticks = (uint64_t)fmax(0, (double)before + replayed.scale * growth);
        uint64_t unit = max_u64(before, after) / COLUMNS + 1;
        scene->recorded = (struct ana_sheet){0, before, unit, .bin = 1};
        scene->replayed = (struct ana_sheet){0, after, unit, .bin = 1};
    }
    for (size_t i = 0; i < chosen->count; i++) {
        if (scene->recorded.unit && lanes[i].count) {
            draw_lane(drawing, &lanes[i], chosen->locations[i], PEARL_NONE, recorded, &scene->recorded);
            draw_lane(drawing, &lanes[i], chosen->locations[i], causes->count ? causes->items->path : PEARL_NONE,
                      replayed, &scene->replayed);
        }
        array_free(&lanes[i]);
    }
}

void ana_draw_scenes(const struct ana_drawing *drawing, struct ana_scene *scenes, size_t count)
{
    const struct pearl_trace *trace = drawing->trace;
    const struct ana_evidence *evidence = drawing->survey->evidence;
    struct pearl_scenario scenarios[PEARL_MOST_SCENARIOS] = {0}; /* the first changes nothing */
    struct scene_lanes lanes[PEARL_MOST_SCENARIOS];
    pearl_watch_array watches = {0};
    count = min_u64(count, PEARL_MOST_SCENARIOS - 1);
    for (size_t i = 0; i < count; i++) {
        const struct ana_finding *finding = &drawing->input->conclusions->findings.items[i];
        struct ana_focus *focus = &scenes[i].focus;
        scenarios[i + 1] = finding->remedies[0]->scenario;
        scenarios[i + 1].is_unmeasured = false;
        lanes[i] = choose_lanes(trace->defs, focus, finding_kinds[finding->diagnosis->kind].is_within_rank);
        narrow(trace, &lanes[i], focus);
        for (size_t lane = 0; lane < lanes[i].count; lane++)
            array_push(&watches, (struct pearl_watch){lanes[i].locations[lane], focus->begin, focus->end});
    }
    struct pearl_moments moments =
        count ? pearl_replay_moments(evidence->graph, scenarios, count + 1, &watches) : (struct pearl_moments){0};
    for (size_t i = 0; !trace->world->rank && i < count; i++)
        draw_scene(drawing, &moments, i + 1, &lanes[i], &scenes[i]);
    array_free(&moments.bytes);
    array_free(&watches);
}
