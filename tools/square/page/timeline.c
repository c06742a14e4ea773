#include "tools/square/page/timeline.h"
#include "tools/square/words.h"

enum { KNOWN_FORMAT = 1 };

/* The page's script checks what the lists hold. */
static bool is_sheet(json_t *sheet)
{
    json_int_t begin, end, unit, bin;
    const char *list;
    return !json_unpack(sheet, "{sI sI sI sI ss s?s s?s s?s s?s}", "begin", &begin, "end", &end, "unit", &unit, "bin",
                        &bin, "spans", &list, "waits", &list, "messages", &list, "critical_path", &list, "steps",
                        &list) &&
           0 <= begin && begin <= end && unit > 0 && bin > 0;
}

static bool is_scene(json_t *scene, const struct cube *cube)
{
    json_int_t begin, end, location, cause, ticks = -1;
    json_t *recorded = NULL, *replayed = NULL;
    return !json_unpack(scene, "{sI sI sI sI s?o s?o s?I}", "begin", &begin, "end", &end, "location", &location,
                        "cause_location", &cause, "recorded", &recorded, "replayed", &replayed, "replayed_ticks",
                        &ticks) &&
           0 <= begin && begin <= end && (uint64_t)location < cube->location_count &&
           (uint64_t)cause < cube->location_count &&
           (!recorded || (is_sheet(recorded) && is_sheet(replayed) && ticks >= 0));
}

/* That of an empty trace has no sheets, and nothing else is used of it. */
static bool is_timeline(json_t *timeline, const struct cube *cube)
{
    json_int_t per_second, ticks, first, end;
    json_t *metrics, *sheets, *scenes, *each;
    size_t i;
    if (json_unpack(timeline, "{sI sI s[II!] so so so}", "ticks_per_second", &per_second, "ticks", &ticks, "locations",
                    &first, &end, "metrics", &metrics, "sheets", &sheets, "scenes", &scenes) ||
        !json_is_array(metrics) || !json_is_array(sheets) || !json_is_array(scenes))
        return false;
    bool ok = per_second > 0 && ticks > 0 && 0 <= first && first < end && end <= (json_int_t)cube->location_count;
    json_array_foreach (metrics, i, each)
        ok &= json_is_string(each);
    json_array_foreach (sheets, i, each)
        ok &= is_sheet(each);
    json_array_foreach (scenes, i, each)
        ok &= is_scene(each, cube);
    return ok || !json_array_size(sheets);
}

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
    else if (timeline && !is_timeline(timeline, cube))
        complain("warning: the report's timeline.json is damaged: a value is missing or out of range");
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
