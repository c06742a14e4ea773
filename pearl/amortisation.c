#include "pearl/amortisation.h"

#define AMORTISATION_SLOPE 0.01

struct hull_vertex {
    double time, shift;
};
typedef ARRAY(struct hull_vertex) hull_vertex_array;

/* The shift over time is the lower convex hull of its two ends and of the slack that each send has. */
static void add_vertex(hull_vertex_array *hull, struct hull_vertex vertex)
{
    while (hull->count >= 2) {
        const struct hull_vertex *last = array_last(hull);
        const struct hull_vertex *before = last - 1;
        if ((last->shift - before->shift) * (vertex.time - before->time) <=
            (vertex.shift - before->shift) * (last->time - before->time))
            break;
        hull->count--;
    }
    array_push(hull, vertex);
}

static void amortise(struct pearl_timeline *timeline, const struct pearl_jump *jump, const struct pearl_limit *limits,
                     size_t count, hull_vertex_array *hull)
{
    uint64_t start =
        max_u64(pearl_time(timeline, 0), excess_u64(jump->from, (uint64_t)((double)jump->size / AMORTISATION_SLOPE)));
    /* Nothing before a send without slack can move. */
    size_t first = count;
    for (; first && pearl_time(timeline, limits[first - 1].event) > start; first--)
        if (limits[first - 1].time <= pearl_time(timeline, limits[first - 1].event))
            start = pearl_time(timeline, limits[first - 1].event);
    hull->count = 0;
    add_vertex(hull, (struct hull_vertex){(double)start, 0});
    for (size_t i = first; i < count; i++) {
        uint64_t time = pearl_time(timeline, limits[i].event);
        if (time > start && limits[i].time - time < jump->size)
            add_vertex(hull, (struct hull_vertex){(double)time, (double)(limits[i].time - time)});
    }
    add_vertex(hull, (struct hull_vertex){(double)jump->from, (double)jump->size});

    const struct hull_vertex *right = array_last(hull);
    for (uint32_t event = jump->event; event-- > 0 && pearl_time(timeline, event) > start;) {
        uint64_t time = pearl_time(timeline, event);
        while (right - 1 > hull->items && right[-1].time >= (double)time)
            right--;
        const struct hull_vertex *left = right - 1;
        double part = right->time > left->time ? ((double)time - left->time) / (right->time - left->time) : 0;
        uint64_t moved = min_u64(time + (uint64_t)(left->shift + part * (right->shift - left->shift)),
                                 pearl_time(timeline, event + 1));
        /* Rounding must not carry a send past its limit. */
        for (; count && limits[count - 1].event >= event; count--)
            moved = min_u64(moved, max_u64(time, limits[count - 1].time));
        pearl_set_time(timeline, event, moved);
    }
}

void pearl_amortise_jumps(struct pearl_timeline *timeline, const pearl_jump_array *jumps,
                          const pearl_limit_array *limits)
{
    hull_vertex_array hull = {0};
    size_t before = 0;
    ARRAY_EACH (jump, jumps) {
        while (before < limits->count && limits->items[before].event < jump->event)
            before++;
        amortise(timeline, jump, limits->items, before, &hull);
    }
    array_free(&hull);
}
