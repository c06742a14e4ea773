#include "tools/square/page/timeline.h"
#include "tools/square/words.h"

enum { KNOWN_FORMAT = 1 };

/* The rest of the page is worth having without it. */
static json_t *read_timeline(const struct cube *cube)
{
    const struct cube_member *member = cube_find_member(cube, "timeline.json");
    json_error_t problem;
    json_t *timeline = member ? json_loadb(member->bytes, member->size, 0, &problem) : NULL;
    if (member && !timeline)
        complain("warning: the report's timeline.json is damaged: %s", say("%s", problem.text));
    else if (number_at(timeline, "format") > KNOWN_FORMAT)
        complain("warning: the report's timeline.json needs a newer Tarry");
    else if (json_array_size(json_object_get(timeline, "sheets")))
        return timeline;
    json_decref(timeline);
    return NULL;
}

json_t *page_timeline(const struct page_content *content)
{
    json_t *waiting = json_object_get(content->analysis, "waiting_over_time");
    json_t *timeline = content->analysis ? read_timeline(content->cube) : NULL;
    if (!timeline && number_at(waiting, "end") > 0 && json_array_size(json_object_get(waiting, "rows")))
        timeline = json_pack("{sO}", "waiting_over_time", waiting);
    char *experiment = content->experiment ? realpath(content->experiment, NULL) : NULL;
    json_object_update_new(timeline, json_pack("{sO* so*}", "window", json_object_get(content->analysis, "window"),
                                               "experiment", experiment ? cube_json_text(experiment) : NULL));
    free(experiment);
    return timeline;
}
