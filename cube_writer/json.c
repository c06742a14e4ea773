#include "cube_writer/json.h"

#include "common/memory.h"
#include "cube_writer/text.h"

#include <stdlib.h>
#include <string.h>

json_t *cube_json_text(const char *text)
{
    char *clean = xstrdup(text);
    cube_clean_text(clean, strlen(clean));
    json_t *string = json_string(clean);
    free(clean);
    return string;
}

json_t *cube_json_ranks(rank_set *set)
{
    json_t *ranges = json_array();
    ARRAY_EACH (range, set)
        json_array_append_new(ranges, json_pack("[II]", (json_int_t)range->first, (json_int_t)range->last));
    array_free(set);
    return ranges;
}

rank_set cube_ranks_of_json(const json_t *ranges)
{
    rank_set set = {0};
    size_t i;
    const json_t *range;
    json_array_foreach (ranges, i, range) /* as int, so that a damaged file cannot overflow a sum */
        array_push(&set, (struct rank_range){(int)json_integer_value(json_array_get(range, 0)),
                                             (int)json_integer_value(json_array_get(range, 1))});
    return set;
}
