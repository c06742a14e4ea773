/* Where the ranks of an unfinished run stood. A summary keeps no messages, so it cannot say for whom they waited. */
#include "cube_writer/cube.h"
#include "cube_writer/json_text.h"
#include "epik/convert/summary/summary.h"

static json_t *new_group(const struct cube *cube, uint32_t path)
{
    const struct cube_path *last = &cube->paths[path];
    const struct cube_region *region = &cube->regions[last->region];
    ARRAY(const char *) names = {0};
    for (uint32_t at = path; at; at = cube->paths[at].links.parent)
        array_push(&names, cube->regions[cube->paths[at].region].name);
    json_t *callpath = json_array();
    while (names.count)
        json_array_append_new(callpath, cube_json_text(names.items[--names.count]));
    array_free(&names);
    return json_pack("{s[] so so si sf ss}", "ranks", "callpath", callpath, "file",
                     cube_json_text(*last->file ? last->file : region->file), "line",
                     *last->file ? last->line : region->begin_line, "seconds", 0.0, "waits_for", "");
}

static void join_group(json_t *group, const struct standing_place *place)
{
    json_t *ranges = json_object_get(group, "ranks");
    json_t *last = json_array_get(json_array_get(ranges, json_array_size(ranges) - 1), 1);
    if (last && json_integer_value(last) + 1 == place->rank)
        json_integer_set(last, place->rank);
    else
        json_array_append_new(ranges, json_pack("[II]", (json_int_t)place->rank, (json_int_t)place->rank));
    json_t *seconds = json_object_get(group, "seconds");
    if (place->seconds > json_real_value(seconds))
        json_real_set(seconds, place->seconds);
}

json_t *summary_standing(const struct cube *cube, const struct standing_place *places, size_t count)
{
    json_t *groups = json_array();
    struct map by_path = {0};
    for (const struct standing_place *place = places; place < places + count; place++) {
        uint64_t *number = map_at(&by_path, place->path);
        if (!*number) {
            json_array_append_new(groups, new_group(cube, place->path));
            *number = json_array_size(groups);
        }
        join_group(json_array_get(groups, *number - 1), place);
    }
    map_free(&by_path);
    return json_pack("{s[] so}", "verdicts", "groups", groups);
}
