#include "pearl/match/barriers.h"

#include "common/search.h"

static void find_last(const struct pearl_trace *trace, struct pearl_team_barrier *barrier)
{
    barrier->last = NULL;
    ARRAY_EACH (each, &barrier->attendees) {
        uint32_t location = each->member->location;
        uint64_t time = pearl_time_of(trace, (struct pearl_event_id){location, each->barrier->idle});
        if (!barrier->last || time > barrier->ready ||
            (time == barrier->ready && location < barrier->last->member->location)) {
            barrier->last = each;
            barrier->ready = time;
        }
    }
}

static uint64_t time_at(const struct pearl_trace *trace, const struct pearl_attendee *attendee, uint32_t event)
{
    return pearl_time_of(trace, (struct pearl_event_id){attendee->member->location, event});
}

/* A gap in the trace may fall between the moments at which the members enter or leave a barrier, and then their counts
 * differ. But nobody leaves a barrier before all have entered it. */
static void match_by_time(const struct pearl_trace *trace, struct pearl_team_barrier *met,
                          struct pearl_attendee *members, size_t count, pearl_barrier_visitor visit, void *context)
{
    while (count) {
        uint64_t first_leave = UINT64_MAX;
        for (size_t i = 0; i < count; i++)
            first_leave = min_u64(first_leave, time_at(trace, &members[i], members[i].barrier->leave));
        size_t kept = 0;
        met->attendees.count = 0;
        for (size_t i = 0; i < count; i++) {
            struct pearl_attendee each = members[i];
            if (time_at(trace, &each, each.barrier->enter) > first_leave) {
                members[kept++] = each;
                continue;
            }
            array_push(&met->attendees, each);
            if (each.barrier->next != PEARL_NONE)
                members[kept++] = (struct pearl_attendee){
                    each.member, &met->process->barriers.items[each.barrier->next], each.barrier->leave};
        }
        count = kept;
        find_last(trace, met);
        visit(context, met);
    }
}

/* Barriers pair up by count. After a cancellation the counts differ, but each member's last one closes the region. */
void pearl_match_barriers(const struct pearl_trace *trace, const struct pearl_process *process,
                          pearl_barrier_visitor visit, void *context)
{
    const struct pearl_barrier *barriers = process->barriers.items;
    struct pearl_team_barrier met = {.process = process};
    ARRAY(struct pearl_attendee) members = {0};
    ARRAY_EACH (team, &process->teams) {
        met.team = team;
        members.count = 0;
        for (uint32_t i = team->first_member; i != PEARL_NONE; i = process->members.items[i].next_member) {
            const struct pearl_member *member = &process->members.items[i];
            if (member->first_barrier != PEARL_NONE)
                array_push(&members,
                           (struct pearl_attendee){member, &barriers[member->first_barrier],
                                                   member->enter == PEARL_NONE ? member->begin : member->enter});
        }
        if (process->has_gaps)
            match_by_time(trace, &met, members.items, members.count, visit, context);
        for (bool closing = !members.count || process->has_gaps; !closing;) {
            met.attendees.count = 0;
            ARRAY_EACH (each, &members)
                if (each->barrier != &barriers[each->member->last_barrier]) {
                    array_push(&met.attendees, *each);
                    *each = (struct pearl_attendee){each->member, &barriers[each->barrier->next], each->barrier->leave};
                }
            closing = !met.attendees.count;
            if (closing)
                array_append(&met.attendees, members.items, members.count);
            find_last(trace, &met);
            visit(context, &met);
        }
    }
    array_free(&members);
    array_free(&met.attendees);
}
