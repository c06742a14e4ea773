#include "pearl/match/barriers.h"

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
        for (bool closing = !members.count; !closing;) {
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
