#include "tools/square/findings/callers.h"
#include "common/map.h"

static int by_gain(const void *left, const void *right)
{
    const struct blamed_caller *a = left, *b = right;
    return a->gain != b->gain ? (a->gain < b->gain) - (a->gain > b->gain) : (a->path > b->path) - (a->path < b->path);
}

uint32_t blamed_path(const struct report *report, uint32_t path)
{
    const struct cube_path *paths = report->cube->paths;
    uint32_t caller = path;
    while (paths[caller].links.parent != CUBE_NONE &&
           report_region(report, caller)->properties.origin == ORIGIN_SYSTEM_LIBRARY)
        caller = paths[caller].links.parent;
    return paths[caller].links.parent == CUBE_NONE ? path : caller; /* a root says no more */
}

caller_array callers_of(const struct report *report, const cause_array *causes)
{
    caller_array callers = {0};
    struct map numbers = {0};
    ARRAY_EACH (cause, causes) {
        uint32_t path = blamed_path(report, cause->within);
        uint64_t *number = map_at(&numbers, path);
        *number = *number ? *number : callers.count + 1;
        array_extend(&callers, *number);
        struct blamed_caller *caller = &callers.items[*number - 1];
        caller->path = path;
        caller->gain += cause->gain;
        array_push(&caller->parts, *cause);
    }
    map_free(&numbers);
    array_sort(&callers, by_gain);
    return callers;
}

void callers_free(caller_array *callers)
{
    ARRAY_EACH (caller, callers)
        array_free(&caller->parts);
    array_free(callers);
}
