/* Groups the ranks of an unfinished run by their last call path. A summary keeps no MPI messages, so it cannot say
 * for whom they waited. */
#include "convert/summary/summary.h"
#include "cube_writer/cube.h"
#include "cube_writer/json.h"

struct call_path_group {
    uint32_t path;
    double seconds;
    rank_set ranks;
};

static json_t *describe_group(const struct cube *cube, struct call_path_group *group)
{
    const struct cube_path *last = &cube->paths[group->path];
    const struct cube_region *region = &cube->regions[last->region];
    ARRAY(const char *) names = {0};
    for (uint32_t at = group->path; at; at = cube->paths[at].links.parent)
        array_push(&names, cube->regions[cube->paths[at].region].name);
    json_t *callpath = json_array();
    while (names.count)
        json_array_append_new(callpath, cube_json_text(names.items[--names.count]));
    array_free(&names);
    return json_pack("{so so so si sf ss}", "ranks", cube_json_ranks(&group->ranks), "callpath", callpath, "file",
                     cube_json_text(*last->file ? last->file : region->file), "line",
                     *last->file ? last->line : region->begin_line, "seconds", group->seconds, "waits_for", "");
}

json_t *summary_last_state(const struct cube *cube, const struct last_call_path *last_paths, size_t count)
{
    ARRAY(struct call_path_group) groups = {0};
    struct map by_path = {0};
    for (const struct last_call_path *last = last_paths; last < last_paths + count; last++) {
        uint64_t *number = map_at(&by_path, last->path);
        *number = *number ? *number : groups.count + 1;
        array_extend(&groups, *number);
        struct call_path_group *group = &groups.items[*number - 1];
        group->path = last->path;
        group->seconds = last->seconds > group->seconds ? last->seconds : group->seconds;
        rank_set_add(&group->ranks, last->rank);
    }
    json_t *list = json_array();
    ARRAY_EACH (group, &groups)
        json_array_append_new(list, describe_group(cube, group));
    array_free(&groups);
    map_free(&by_path);
    return json_pack("{s[] so}", "verdicts", "groups", list);
}
