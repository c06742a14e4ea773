/* json.h - values as the report's JSON members hold them. Its callers link Jansson. */
#ifndef CUBE_WRITER_JSON_H
#define CUBE_WRITER_JSON_H
#include "common/rank_set.h"

#include <jansson.h>

/* Any bytes as a JSON string, cleaned as by cube_clean_text. */
json_t *cube_json_text(const char *text);

/* [[first, last], ...]. Empties the set. */
json_t *cube_json_ranks(rank_set *set);
rank_set cube_ranks_of_json(const json_t *ranges);
#endif
