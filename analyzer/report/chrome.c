#include "analyzer/report/chrome.h"

#include "analyzer/part.h"
#include "common/files.h"
#include "cube_writer/json.h"
#include "pearl/devices.h"
#include "pearl/load/load.h"
#include "pearl/violations.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>

struct chrome_writer {
    const rank_set *ranks; /* empty for all ranks */
    bool *selected;
    size_t rank_count;
    struct pearl_trace *trace;
    uint64_t from, to, arrows;
    string_array names; /* of the regions, as JSON */
    FILE *stream;
};

static const bool *select_ranks(const struct pearl_defs *defs, void *context)
{
    struct chrome_writer *chrome = context;
    chrome->rank_count = defs->processes.count;
    free(chrome->selected);
    chrome->selected = xcalloc(defs->processes.count, sizeof *chrome->selected);
    for (size_t rank = 0; rank < defs->processes.count; rank++)
        chrome->selected[rank] = !chrome->ranks->count || rank_set_contains(chrome->ranks, (int64_t)rank);
    return chrome->selected;
}

static char *quoted(const char *text)
{
    json_t *string = cube_json_text(text);
    char *json = json_dumps(string, JSON_ENCODE_ANY);
    json_decref(string);
    return json;
}

/* Leaves the event's object open. */
static void begin_event(const struct chrome_writer *chrome, char phase, uint32_t location, uint64_t ticks)
{
    const struct pearl_defs *defs = chrome->trace->defs;
    fprintf(chrome->stream, ",\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"ts\":%.3f", phase,
            pearl_process_of(defs, location), location, 1e6 * pearl_seconds(defs, (double)ticks));
}

static void write_name(const struct chrome_writer *chrome, uint32_t location, const char *kind, const char *name)
{
    char *json = quoted(name);
    begin_event(chrome, 'M', location, 0);
    fprintf(chrome->stream, ",\"name\":\"%s\",\"args\":{\"name\":%s}}", kind, json);
    free(json);
}

/* A parent's number is below its children's, so the higher of two paths is never their common ancestor. */
static void change_path(const struct chrome_writer *chrome, uint32_t location, uint32_t from, uint32_t to,
                        uint64_t ticks, index_array *entered)
{
    const struct pearl_path *paths = pearl_location(chrome->trace, location)->process->tree.paths.items;
    bool has_callers = !pearl_is_stream(chrome->trace->defs, location); /* those of an operation are the host's */
    while (from != to)
        if (to == PEARL_NO_PATH || (from != PEARL_NO_PATH && from > to)) {
            begin_event(chrome, 'E', location, ticks);
            fputc('}', chrome->stream);
            from = has_callers ? paths[from].parent : PEARL_NO_PATH;
        } else {
            array_push(entered, paths[to].region);
            to = has_callers ? paths[to].parent : PEARL_NO_PATH;
        }
    while (entered->count) {
        begin_event(chrome, 'B', location, ticks);
        fprintf(chrome->stream, ",\"name\":%s}", chrome->names.items[entered->items[--entered->count]]);
    }
}

/* A slice inside a call that never returned. Returns `waits`. */
static bool show_waiting(const struct chrome_writer *chrome, uint32_t location, bool waited, bool waits, uint64_t ticks)
{
    if (waits != waited) {
        begin_event(chrome, waits ? 'B' : 'E', location, ticks);
        fputs(waits ? ",\"name\":\"unfinished wait\",\"cat\":\"wait\"}" : "}", chrome->stream);
    }
    return waits;
}

static bool is_unfinished(const struct pearl_location *location, uint32_t event)
{
    size_t next = FIRST_WHERE(i, 0, location->unfinished.count, location->unfinished.items[i].leave > event);
    return next < location->unfinished.count && location->unfinished.items[next].enter <= event;
}

static void write_location(const struct chrome_writer *chrome, uint32_t location)
{
    const struct pearl_defs *defs = chrome->trace->defs;
    const struct pearl_timeline *timeline = &pearl_location(chrome->trace, location)->timeline;
    if (!pearl_event_count(timeline))
        return;
    if (pearl_thread_of(defs, location) == 0)
        write_name(chrome, location, "process_name", defs->process_names.items[pearl_process_of(defs, location)]);
    write_name(chrome, location, "thread_name", defs->location_names.items[location]);
    index_array entered = {0};
    uint32_t path = PEARL_NO_PATH, event = chrome->from ? pearl_event_at(timeline, chrome->from) : 0;
    bool waits = false;
    for (; event < pearl_event_count(timeline) && pearl_time(timeline, event) <= chrome->to; event++) {
        uint64_t ticks = max_u64(pearl_time(timeline, event), chrome->from);
        if (path != pearl_path_at(timeline, event))
            waits = show_waiting(chrome, location, waits, false, ticks);
        change_path(chrome, location, path, pearl_path_at(timeline, event), ticks, &entered);
        waits =
            show_waiting(chrome, location, waits, is_unfinished(pearl_location(chrome->trace, location), event), ticks);
        path = pearl_path_at(timeline, event);
    }
    show_waiting(chrome, location, waits, false, chrome->to);
    change_path(chrome, location, path, PEARL_NO_PATH, chrome->to, &entered);
    array_free(&entered);
}

/* A viewer attaches an arrow to the call around its end, so the end must not lie on that call's edge. */
static void begin_arrow_end(const struct chrome_writer *chrome, char phase, const struct pearl_endpoint *endpoint,
                            uint64_t time)
{
    uint64_t margin =
        min_u64(chrome->trace->defs->ticks_per_second / 500000000 + 1, (endpoint->leave - endpoint->enter) / 2);
    begin_event(chrome, phase, endpoint->location,
                min_u64(max_u64(time, endpoint->enter + margin), endpoint->leave - margin));
    fprintf(chrome->stream, ",\"id\":%" PRIu64 ",\"bp\":\"e\"", chrome->arrows);
}

static void write_arrow_end(const struct chrome_writer *chrome, char phase, const struct pearl_endpoint *endpoint,
                            uint64_t time, uint64_t bytes)
{
    begin_arrow_end(chrome, phase, endpoint, time);
    fprintf(chrome->stream, ",\"name\":\"message\",\"cat\":\"mpi\",\"args\":{\"bytes\":%" PRIu64 "}}", bytes);
}

static void write_launch(struct chrome_writer *chrome, const struct pearl_operation *operation)
{
    if (operation->launch.location == PEARL_NONE || operation->launch_leave == operation->launch.event)
        return;
    struct pearl_endpoint ends[] = {pearl_stretch_as_call(chrome->trace, operation->launch, operation->launch_leave),
                                    pearl_stretch_as_call(chrome->trace, operation->begin, operation->begin.event + 1)};
    if (ends[0].enter < chrome->from || ends[1].enter > chrome->to)
        return;
    chrome->arrows++;
    for (size_t i = 0; i < LENGTH(ends); i++) {
        begin_arrow_end(chrome, i ? 'f' : 's', &ends[i], ends[i].enter);
        fputs(",\"name\":\"launch\",\"cat\":\"device\"}", chrome->stream);
    }
}

static void write_arrow(void *context, const struct pearl_message *message)
{
    struct chrome_writer *chrome = context;
    if (pearl_send_time(message) < chrome->from || message->receive->time > chrome->to)
        return;
    chrome->arrows++;
    write_arrow_end(chrome, 's', message->send, pearl_send_time(message), message->bytes);
    write_arrow_end(chrome, 'f', message->receive, message->receive->time, message->bytes);
}

static bool write_file(struct chrome_writer *chrome, const char *file, struct error *err)
{
    struct output output;
    if (!output_open(&output, file, err))
        return false;
    chrome->stream = output.stream;
    ARRAY_EACH (region, &chrome->trace->defs->regions)
        array_push(&chrome->names, quoted(region->name));
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"trace_name\",\"args\":{\"name\":"
          "\"Tarry\"}}",
          chrome->stream);
    for (uint32_t location = 0; location < chrome->trace->locations.count; location++)
        write_location(chrome, location);
    ARRAY_EACH (process, &chrome->trace->processes)
        ARRAY_EACH (operation, &process->operations)
            write_launch(chrome, operation);
    struct exchange exchange;
    exchange_open(&exchange, chrome->trace->world);
    pearl_match_messages(chrome->trace, &exchange, write_arrow, chrome, false);
    exchange_close(&exchange);
    fputs("\n]}\n", chrome->stream);
    return output_commit(&output, err);
}

/* Unlike the analysis, a timeline view shows even the smallest violation, as an arrow that points backwards. */
static void correct_clocks(struct pearl_trace *trace, enum pearl_correction correction)
{
    if (correction == PEARL_CORRECT_NEVER)
        return;
    struct pearl_graph *graph = pearl_graph_build_for_clocks(trace);
    if (graph->violations.count || correction == PEARL_CORRECT_ALWAYS)
        pearl_correct_clocks(graph);
    pearl_graph_free(graph);
}

static bool fit_window(struct chrome_writer *chrome, double from, double to, struct error *err)
{
    const struct pearl_trace *trace = chrome->trace;
    double length = pearl_seconds(trace->defs, (double)trace->length);
    if (from >= to || from > length)
        return error_set(err, "nothing lies between --from and --to; the trace is %.6g s long", length);
    chrome->from = (uint64_t)(from * (double)trace->defs->ticks_per_second);
    chrome->to = to < length ? (uint64_t)(to * (double)trace->defs->ticks_per_second) : trace->length;
    return true;
}

/* A timeline shows each level of a recursion, unless those are more than the tree can hold. */
static struct pearl_trace *load(struct chrome_writer *chrome, const struct communicator *world, const char *anchor,
                                struct error *err)
{
    struct pearl_load_options options = {.select = select_ranks, .context = chrome, .keeps_recursion = true};
    struct pearl_trace *trace = pearl_trace_load(world, anchor, &options, err);
    if (!trace || !trace->problems.of[PEARL_FOLDED_PATHS].count)
        return trace;
    complain("warning: The trace has more than a million call paths, so the timeline leaves out some calls.");
    pearl_trace_free(trace);
    options.keeps_recursion = false;
    return pearl_trace_load(world, anchor, &options, err);
}

bool chrome_export(const char *anchor, const struct chrome_options *options, const rank_set *ranks,
                   enum pearl_correction correction, struct error *err)
{
    const struct communicator alone = {.size = 1};
    struct chrome_writer chrome = {.ranks = ranks};
    double from = 0, to = INFINITY;
    bool ok =
        ana_parse_seconds("--from", options->from, &from, err) && ana_parse_seconds("--to", options->to, &to, err);
    if (ok)
        chrome.trace = load(&chrome, &alone, anchor, err);
    ok = (!chrome.selected || ana_has_ranks(ranks, chrome.rank_count, err)) && chrome.trace;
    if (ok)
        correct_clocks(chrome.trace, correction);
    ok = ok && fit_window(&chrome, from, to, err) && write_file(&chrome, options->file, err);
    pearl_trace_free(chrome.trace);
    string_array_free(&chrome.names);
    free(chrome.selected);
    return ok;
}
