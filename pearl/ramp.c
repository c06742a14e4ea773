#include "pearl/ramp.h"

#define RAMP_SLOPE 0.01

struct corner {
    double time, shift;
};
typedef ARRAY(struct corner) corner_array;

/* The ramp is the lower convex hull of its two ends and of the room that each send has. */
static void add_corner(corner_array *hull, struct corner corner)
{
    while (hull->count >= 2) {
        const struct corner *last = array_last(hull);
        const struct corner *before = last - 1;
        if ((last->shift - before->shift) * (corner.time - before->time) <=
            (corner.shift - before->shift) * (last->time - before->time))
            break;
        hull->count--;
    }
    array_push(hull, corner);
}

static void smooth(struct pearl_timeline *line, const struct pearl_jump *jump, const struct pearl_limit *limits,
                   size_t count, corner_array *hull)
{
    uint64_t start =
        max_u64(pearl_time(line, 0), excess_u64(jump->foot, (uint64_t)((double)jump->height / RAMP_SLOPE)));
    /* Nothing before a send without room can move. */
    size_t first = count;
    for (; first && pearl_time(line, limits[first - 1].event) > start; first--)
        if (limits[first - 1].time <= pearl_time(line, limits[first - 1].event))
            start = pearl_time(line, limits[first - 1].event);
    hull->count = 0;
    add_corner(hull, (struct corner){(double)start, 0});
    for (size_t i = first; i < count; i++) {
        uint64_t time = pearl_time(line, limits[i].event);
        if (time > start && limits[i].time - time < jump->height)
            add_corner(hull, (struct corner){(double)time, (double)(limits[i].time - time)});
    }
    add_corner(hull, (struct corner){(double)jump->foot, (double)jump->height});

    const struct corner *right = array_last(hull);
    for (uint32_t event = jump->event; event-- > 0 && pearl_time(line, event) > start;) {
        uint64_t time = pearl_time(line, event);
        while (right - 1 > hull->items && right[-1].time >= (double)time)
            right--;
        const struct corner *left = right - 1;
        double part = right->time > left->time ? ((double)time - left->time) / (right->time - left->time) : 0;
        uint64_t moved =
            min_u64(time + (uint64_t)(left->shift + part * (right->shift - left->shift)), pearl_time(line, event + 1));
        /* Rounding must not carry a send past its limit. */
        for (; count && limits[count - 1].event >= event; count--)
            moved = min_u64(moved, max_u64(time, limits[count - 1].time));
        pearl_set_time(line, event, moved);
    }
}

void pearl_smooth_jumps(struct pearl_timeline *line, const pearl_jump_array *jumps, const pearl_limit_array *limits)
{
    corner_array hull = {0};
    size_t before = 0;
    ARRAY_EACH (jump, jumps) {
        while (before < limits->count && limits->items[before].event < jump->event)
            before++;
        smooth(line, jump, limits->items, before, &hull);
    }
    array_free(&hull);
}
