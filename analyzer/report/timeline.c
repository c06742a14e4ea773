/* timeline.json, as doc/report-format.md describes it. Its long lists are texts of numbers in the Base64 VLQ of source
 * maps, which take a third of the room of JSON's. On rank 0 alone. */
#include "analyzer/report/parts.h"

enum { FORMAT = 1, MOST_STEPS = 2048 };

static void put(byte_array *text, uint64_t number)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (; number >= 32; number /= 32)
        array_push(text, digits[32 + number % 32]);
    array_push(text, digits[number]);
}

/* Puts the step from the last value, with its sign as the lowest bit. */
static void put_change(byte_array *text, uint64_t *last, uint64_t value)
{
    put(text, value >= *last ? 2 * (value - *last) : 2 * (*last - value) + 1);
    *last = value;
}

static void put_path(const struct report_writer *report, byte_array *text, uint32_t path)
{
    put(text, path == PEARL_NONE ? 0 : report->cnodes[path] + 1);
}

static json_t *into_json(byte_array *text)
{
    json_t *string = json_stringn_nocheck(text->count ? (const char *)text->items : "", text->count);
    array_free(text);
    return string;
}

static json_t *list_spans(const struct report_writer *report, const ana_span_array *spans)
{
    byte_array text = {0};
    uint64_t location = 0;
    for (size_t first = 0, end = 0; first < spans->count; first = end) {
        while (end < spans->count && spans->items[end].location == spans->items[first].location)
            end++;
        put_change(&text, &location, spans->items[first].location);
        put(&text, end - first);
        for (const struct ana_span *span = spans->items + first; span < spans->items + end; span++) {
            put(&text, 8 * span->length + span->activity);
            put_path(report, &text, span->path);
            for (size_t i = 0; span->activity == ANA_MIXED && i < ANA_SHARES; i++)
                put(&text, span->shares[i]);
        }
    }
    return into_json(&text);
}

/* Adds the metrics that it names to their list. */
static json_t *list_waits(const struct report_writer *report, const struct ana_sheet *sheet, json_t *metrics)
{
    byte_array text = {0};
    uint64_t location = 0, time = 0;
    ARRAY_EACH (wait, &sheet->waits) {
        const char *name = report->results->patterns->all[wait->pattern].is.name;
        size_t metric = 0;
        while (metric < json_array_size(metrics) &&
               strcmp(json_string_value(json_array_get(metrics, metric)), name) != 0)
            metric++;
        if (metric == json_array_size(metrics))
            json_array_append_new(metrics, json_string(name));
        put_change(&text, &location, wait->location);
        put_change(&text, &time, wait->begin);
        put(&text, wait->ticks);
        put(&text, 2 * metric + (wait->cause_location != PEARL_NONE));
        put_path(report, &text, wait->path);
        if (wait->cause_location == PEARL_NONE)
            continue;
        put_change(&text, &(uint64_t){wait->location}, wait->cause_location);
        put_change(&text, &(uint64_t){wait->begin + wait->ticks}, wait->cause_time);
        put_path(report, &text, wait->cause_path);
    }
    return into_json(&text);
}

static json_t *list_lines(const ana_line_array *lines)
{
    byte_array text = {0};
    uint64_t location = 0, time = 0;
    ARRAY_EACH (line, lines) {
        put_change(&text, &location, line->to);
        put_change(&text, &(uint64_t){line->to}, line->from);
        put_change(&text, &time, line->begin);
        put(&text, line->end - line->begin);
    }
    return into_json(&text);
}

static json_t *list_steps(const struct ana_loop *loop, const struct ana_sheet *sheet)
{
    const struct ana_loop_step *all = loop->steps.items;
    size_t first = FIRST_WHERE(i, 0, loop->steps.count, all[i].end > sheet->begin);
    size_t end = FIRST_WHERE(i, first, loop->steps.count, all[i].begin >= sheet->end);
    byte_array text = {0};
    uint64_t number = 0, time = 0;
    for (size_t i = first; i < end; i += (end - first + MOST_STEPS - 1) / MOST_STEPS) {
        put_change(&text, &number, all[i].number);
        put_change(&text, &time, all[i].begin);
        put(&text, all[i].end - all[i].begin);
    }
    return into_json(&text);
}

static json_t *describe_sheet(const struct report_writer *report, const struct ana_sheet *sheet)
{
    return json_pack("{sI sI sI sI so}", "begin", (json_int_t)sheet->begin, "end", (json_int_t)sheet->end, "unit",
                     (json_int_t)sheet->unit, "bin", (json_int_t)sheet->bin, "spans",
                     list_spans(report, &sheet->spans));
}

static json_t *describe_scene(const struct report_writer *report, const struct ana_scene *scene)
{
    const struct ana_focus *focus = &scene->focus;
    json_t *words =
        json_pack("{sI sI sI sI so*}", "begin", (json_int_t)focus->begin, "end", (json_int_t)focus->end, "location",
                  (json_int_t)focus->location, "cause_location", (json_int_t)focus->cause_location, "step",
                  focus->step == ANA_NO_STEP ? NULL : json_integer((json_int_t)focus->step));
    if (scene->recorded.spans.count)
        json_object_update_new(words, json_pack("{so so sI}", "recorded", describe_sheet(report, &scene->recorded),
                                                "replayed", describe_sheet(report, &scene->replayed), "replayed_ticks",
                                                (json_int_t)scene->replayed_ticks));
    return words;
}

json_t *report_timeline(const struct report_writer *report)
{
    const struct ana_timeline *timeline = report->results->timeline;
    json_t *sheets = json_array(), *scenes = json_array(), *metrics = json_array();
    ARRAY_EACH (sheet, &timeline->sheets) {
        json_t *words = describe_sheet(report, sheet);
        json_object_update_new(words,
                               json_pack("{sb so so so so}", "is_exact", sheet->is_exact, "waits",
                                         list_waits(report, sheet, metrics), "messages", list_lines(&sheet->messages),
                                         "critical_path", list_lines(&sheet->critical), "steps",
                                         list_steps(report->results->loop, sheet)));
        json_array_append_new(sheets, words);
    }
    ARRAY_EACH (scene, &timeline->scenes)
        json_array_append_new(scenes, describe_scene(report, scene));
    return json_pack("{si sI sI s[II] so so so}", "format", FORMAT, "ticks_per_second",
                     (json_int_t)report->defs->ticks_per_second, "ticks", (json_int_t)report->trace->length,
                     "locations", (json_int_t)timeline->first_location, (json_int_t)timeline->end_location, "metrics",
                     metrics, "sheets", sheets, "scenes", scenes);
}
