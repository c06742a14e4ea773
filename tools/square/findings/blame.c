#include "tools/square/findings/blame.h"
#include "common/map.h"

static int by_gain(const void *left, const void *right)
{
    const struct blame *a = left, *b = right;
    return a->gain != b->gain ? (a->gain < b->gain) - (a->gain > b->gain) : (a->path > b->path) - (a->path < b->path);
}

blame_array blames_of(const struct report *report, const struct finding *finding)
{
    blame_array blames = {0};
    struct map numbers = {0};
    ARRAY_EACH (cause, &finding->causes) {
        uint32_t path = cause->path;
        while (report->cube->paths[path].links.parent != CUBE_NONE &&
               report_region(report, path)->properties.origin == ORIGIN_SYSTEM_LIBRARY)
            path = report->cube->paths[path].links.parent;
        if (report->cube->paths[path].links.parent == CUBE_NONE) /* no caller says more */
            path = cause->path;
        uint64_t *number = map_at(&numbers, path);
        *number = *number ? *number : blames.count + 1;
        array_extend(&blames, *number);
        struct blame *blame = &blames.items[*number - 1];
        blame->path = path;
        blame->gain += cause->gain;
        array_push(&blame->parts, *cause);
    }
    map_free(&numbers);
    array_sort(&blames, by_gain);
    return blames;
}

void blames_free(blame_array *blames)
{
    ARRAY_EACH (blame, blames)
        array_free(&blame->parts);
    array_free(blames);
}
