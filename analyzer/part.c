#include "analyzer/part.h"

#include "analyzer/coverage.h"
#include "analyzer/stretches.h"
#include "pearl/part.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

static bool parse_steps(const char *text, struct ana_part_request *request, struct error *err)
{
    char *end;
    request->first = request->last = strtoull(text, &end, 10);
    if (*end == '-')
        request->last = isdigit((unsigned char)*++end) ? strtoull(end, &end, 10) : UINT64_MAX;
    return (isdigit((unsigned char)*text) && !*end && request->first <= request->last) ||
           error_set(err, "--steps takes the first and the last step, such as 100-199, not '%s'", text);
}

bool ana_parse_seconds(const char *option, const char *text, double *seconds, struct error *err)
{
    char *end;
    if (!text)
        return true;
    *seconds = strtod(text, &end);
    return (end != text && !*end && *seconds >= 0) || error_set(err, "%s takes seconds, not '%s'", option, text);
}

bool ana_has_ranks(const rank_set *ranks, size_t count, struct error *err)
{
    ARRAY_EACH (range, ranks)
        if (range->last >= (int64_t)count)
            return error_set(err, "there is no rank %lld: the trace has %zu", (long long)range->last, count);
    return true;
}

bool ana_parse_part(const char *from, const char *to, const char *steps, struct ana_part_request *request,
                    struct error *err)
{
    *request = (struct ana_part_request){steps        ? ANA_BY_STEPS
                                         : from || to ? ANA_BY_TIME
                                                      : ANA_WHOLE_TRACE,
                                         .to = INFINITY};
    if (steps)
        return from || to ? error_set(err, "--steps goes with neither --from nor --to")
                          : parse_steps(steps, request, err);
    return ana_parse_seconds("--from", from, &request->from, err) && ana_parse_seconds("--to", to, &request->to, err) &&
           (request->from < request->to || error_set(err, "nothing lies between --from and --to"));
}

static struct ana_part load_whole(const struct communicator *world, const char *anchor,
                                  struct pearl_load_options options, enum pearl_correction correction,
                                  struct error *err)
{
    struct ana_part part = {.trace = ana_load_covered(world, anchor, options, err)};
    if (!part.trace)
        return part;
    struct pearl_graph *graph = pearl_graph_build_for_clocks(part.trace);
    part.recorded = graph->violations;
    part.is_corrected = part.recorded.worst >= pearl_refused_violation(part.trace->defs, correction);
    if (part.is_corrected)
        pearl_correct_clocks(graph);
    pearl_graph_free(graph);
    return part;
}

/* Before the cut, so that the steps have the numbers that they have in the whole run. */
static struct ana_loop find_whole_loop(const struct pearl_trace *trace)
{
    struct stretches stretches = stretches_read(trace->world, trace->defs->anchor);
    uint64_t traced = 0;
    for (size_t i = 0; i < stretches.count; i++)
        traced += stretches.items[i].to - stretches.items[i].from;
    free(stretches.items);
    struct ana_totals totals = traced ? ana_totals_read(trace, min_u64(traced, trace->length)) : (struct ana_totals){0};
    struct ana_loop loop = ana_find_loop(trace, &totals);
    ana_totals_free(&totals);
    return loop;
}

static void discard(struct ana_part *part)
{
    pearl_trace_free(part->trace);
    array_free(&part->loop.steps);
    *part = (struct ana_part){0};
}

static bool find_steps(const struct ana_part *whole, const struct ana_part_request *request,
                       struct pearl_load_options *options, struct error *err)
{
    const struct ana_loop *loop = &whole->loop;
    const struct ana_loop_step *all = loop->steps.items;
    if (!loop->count)
        return error_set(err,
                         "--steps needs a main loop, and none is clear in this trace; --from and --to take seconds");
    if (request->first >= loop->count)
        return error_set(err, "there is no step %" PRIu64 ": the run has steps 0 to %" PRIu64, request->first,
                         loop->count - 1);
    size_t first = FIRST_WHERE(i, 0, loop->steps.count, all[i].number >= request->first);
    size_t end = FIRST_WHERE(i, 0, loop->steps.count, all[i].number > request->last);
    if (first == end)
        return error_set(err, "none of these steps was traced");
    options->part_from = pearl_seconds(whole->trace->defs, (double)all[first].begin);
    options->part_to = pearl_seconds(whole->trace->defs, (double)all[end - 1].end);
    return true;
}

static bool holds_events(const struct pearl_trace *trace, struct error *err)
{
    const struct pearl_defs *defs = trace->defs;
    if (trace->part.from >= min_u64(trace->part.to, trace->length))
        return error_set(err, "nothing lies between --from and --to; the trace is %.6g s long",
                         pearl_seconds(defs, (double)trace->length));
    struct stretches traced = stretches_read(trace->world, defs->anchor);
    size_t next = FIRST_WHERE(i, 0, traced.count, excess_u64(traced.items[i].to, defs->origin) > trace->part.from);
    const struct stretch *near = traced.count ? &traced.items[min_u64(next, traced.count - 1)] : NULL;
    bool ok = !near || (next < traced.count && excess_u64(near->from, defs->origin) < trace->part.to) ||
              error_set(err, "nothing was traced between --from and --to; the %s stretch is from %.6g s to %.6g s",
                        next < traced.count ? "next" : "last",
                        pearl_seconds(defs, (double)excess_u64(near->from, defs->origin)),
                        pearl_seconds(defs, (double)excess_u64(near->to, defs->origin)));
    free(traced.items);
    return ok;
}

static void cut_loop(struct ana_loop *loop, const struct pearl_part *part)
{
    size_t kept = 0;
    ARRAY_EACH (step, &loop->steps)
        if (step->begin >= part->from && step->end <= part->to)
            loop->steps.items[kept++] =
                (struct ana_loop_step){step->begin - part->from, step->end - part->from, step->number};
    loop->steps.count = kept;
    loop->begin = pearl_time_in_part(part, loop->begin);
    loop->end = pearl_time_in_part(part, loop->end);
}

struct ana_part ana_load_part(const struct communicator *world, const char *anchor, struct pearl_load_options options,
                              const struct ana_part_request *request, enum pearl_correction correction,
                              struct error *err)
{
    options.part_from = request->from;
    options.part_to = request->to;
    /* Visits and counters are added up while loading, so it takes a reading of its own to turn steps into times. */
    struct ana_part whole = {0};
    if (request->kind == ANA_BY_STEPS) {
        whole = load_whole(world, anchor, options, correction, err);
        if (whole.trace)
            whole.loop = find_whole_loop(whole.trace);
        if (!whole.trace || !find_steps(&whole, request, &options, err)) {
            discard(&whole);
            return whole;
        }
        pearl_trace_free(whole.trace);
    }
    struct ana_part part = load_whole(world, anchor, options, correction, err);
    part.loop = whole.loop.count || !part.trace ? whole.loop : find_whole_loop(part.trace);
    if (!part.trace || !holds_events(part.trace, err)) {
        discard(&part);
        return part;
    }
    pearl_cut_to_part(part.trace);
    cut_loop(&part.loop, &part.trace->part);
    return part;
}
