#include "analyzer/waits/teams.h"

#include "analyzer/waits/needs.h"
#include "pearl/match/barriers.h"

static uint64_t time_at(const struct ana_collector *collector, uint32_t location, uint32_t event)
{
    return pearl_time_of(collector->trace, (struct pearl_event_id){location, event});
}

static void add_team_point(struct ana_collector *collector, uint32_t location, uint32_t group, uint32_t event,
                           uint32_t enter_event, uint64_t resume)
{
    *array_add(ana_sync_points_at(collector->points, location)) =
        (struct ana_sync_point){.resume = resume,
                                .event = event,
                                .enter_event = enter_event,
                                .peer = group,
                                .flags = ANA_POINT_AMONG_THREADS | ANA_POINT_OF_GROUP};
}

static void measure_fork(struct ana_collector *collector, const struct pearl_process *process,
                         const struct pearl_team *team)
{
    const struct pearl_member *members = process->members.items;
    uint64_t earliest = UINT64_MAX;
    for (uint32_t i = team->first_member; i != PEARL_NONE; i = members[i].next_member)
        if (members[i].enter != PEARL_NONE)
            earliest = min_u64(earliest, time_at(collector, members[i].location, members[i].enter));
    for (uint32_t i = team->first_member; i != PEARL_NONE; i = members[i].next_member) {
        const struct pearl_member *member = &members[i];
        if (member->enter == PEARL_NONE || member->leave == PEARL_NONE)
            continue;
        struct ana_location_values *location = ana_values_at(collector->values, member->location);
        const struct pearl_timeline *timeline = &location->trace->timeline;
        uint64_t starting = pearl_time(timeline, member->enter) - pearl_time(timeline, member->fork);
        uint64_t ending = pearl_time(timeline, member->join) - pearl_time(timeline, member->leave);
        ana_add(location, METRIC_omp_fork, member->enter, (double)starting);
        ana_add(location, METRIC_omp_management, member->enter, (double)(starting + ending));
        add_team_point(collector, member->location, team->group, member->enter, member->fork, earliest);
    }
}

static void on_barrier(void *context, const struct pearl_team_barrier *barrier)
{
    struct ana_collector *collector = context;
    struct ana_instance whole = {.enter = UINT64_MAX, .cause_location = PEARL_NONE};
    uint32_t path = 0;
    ARRAY_EACH (each, &barrier->attendees) {
        uint32_t location = each->member->location;
        uint64_t leave = time_at(collector, location, each->barrier->leave);
        add_team_point(collector, location, barrier->team->group, each->barrier->leave, each->barrier->idle, leave);
        whole.enter = min_u64(whole.enter, time_at(collector, location, each->barrier->enter));
        whole.leave = max_u64(whole.leave, leave);
        if (each == barrier->last)
            continue;
        whole.value += min_u64(barrier->ready, leave) - time_at(collector, location, each->barrier->idle);
        whole.location = location;
        path = pearl_path_at(&pearl_location(collector->trace, location)->timeline, each->barrier->enter);
    }
    if (!whole.value)
        return;
    enum metric_id metric = ana_idle_metric(pearl_region_of(collector->trace, barrier->process, path)->properties.kind);
    if (!collector->patterns->all[metric].is_skipped)
        ana_keep_worse(&ana_statistics_of(collector->statistics, metric, barrier->process->global_path[path])->severe,
                       whole);
}

void ana_measure_teams(struct ana_collector *collector)
{
    ARRAY_EACH (process, &collector->trace->processes) {
        ARRAY_EACH (team, &process->teams)
            if (team->forker != PEARL_NONE)
                measure_fork(collector, process, team);
        pearl_match_barriers(collector->trace, process, on_barrier, collector);
    }
}
