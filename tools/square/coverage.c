#include "tools/square/coverage.h"

#include "common/array.h"
#include "tools/square/digest/steps.h"

#include <math.h>

/* A report of release 1.0 names its gaps only in its warnings, and its figures include them. */
static bool has_unplaced_gap(const json_t *run, const json_t *analysis)
{
    static const char *const gaps[] = {"recording stopped before", "journal is missing", " is damaged"};
    size_t i;
    const json_t *entry;
    bool found = false;
    json_array_foreach (json_object_get(run, "warnings"), i, entry)
        for (size_t k = 0; k < LENGTH(gaps); k++)
            found |= !json_object_get(run, "coverage") && strstr(text_of(entry), gaps[k]);
    json_array_foreach (json_object_get(analysis, "problems"), i, entry)
        found |= !json_object_get(analysis, "incomplete_ranks") && !strcmp(text_at(entry, "kind"), "damaged_files");
    return found;
}

static json_t *as_ranges(const bool *is_member, uint32_t count)
{
    rank_set ranks = {0};
    for (uint32_t rank = 0; rank < count; rank++)
        if (is_member[rank])
            rank_set_add(&ranks, rank);
    return cube_json_ranks(&ranks);
}

static void mark_ranks(const json_t *ranks, bool *is_member, uint32_t count)
{
    size_t i;
    const json_t *rank;
    json_array_foreach (ranks, i, rank)
        if ((uint64_t)json_integer_value(rank) < count)
            is_member[json_integer_value(rank)] = true;
}

/* In Tarry's own reports, the only ones with these facts, a process's index is its rank. */
struct coverage coverage_read(struct cube *cube, const json_t *run, const json_t *analysis, bool leave_out)
{
    const json_t *recorded = json_object_get(run, "coverage");
    bool *is_incomplete = xcalloc(cube->process_count, sizeof *is_incomplete);
    bool *has_thread = xcalloc(cube->process_count, sizeof *has_thread), any_whole = false;
    mark_ranks(json_object_get(recorded, "incomplete_ranks"), is_incomplete, cube->process_count);
    mark_ranks(json_object_get(analysis, "incomplete_ranks"), is_incomplete, cube->process_count);
    struct coverage coverage = {.run_seconds = number_at(recorded, "run_seconds"),
                                .ends_early =
                                    json_object_get(recorded, "until_ticks") || flag_at(analysis, "ends_early"),
                                .scaling = json_object_get(analysis, "scaling"),
                                .part = json_object_get(analysis, "part"),
                                .part_steps = say_steps_in_part(analysis),
                                .incomplete = as_ranges(is_incomplete, cube->process_count)};
    if (coverage.part && !coverage.ends_early)
        coverage.run_seconds = number_at(coverage.part, "trace_seconds");
    for (uint32_t i = 0; i < cube->location_count; i++) {
        uint32_t process = cube->locations[i].process;
        if (cube->locations[i].type != CUBE_THREAD)
            continue;
        coverage.threads++;
        coverage.ranks += !has_thread[process];
        has_thread[process] = true;
        any_whole |= !is_incomplete[process];
    }
    coverage.has_no_basis = cube_attribute(cube, PARTIAL_ATTRIBUTE) || has_unplaced_gap(run, analysis) ||
                            (coverage_lacks_ranks(&coverage) && !any_whole);
    for (uint32_t i = 0; leave_out && any_whole && i < cube->location_count; i++)
        if (is_incomplete[cube->locations[i].process])
            cube_leave_out(cube, i);
    free(is_incomplete);
    free(has_thread);
    return coverage;
}

void coverage_free(struct coverage *coverage)
{
    json_decref(coverage->incomplete);
}

bool coverage_lacks_ranks(const struct coverage *coverage)
{
    return json_array_size(coverage->incomplete) > 0;
}

bool coverage_is_scaled(const struct coverage *coverage)
{
    return flag_at(coverage->scaling, "scaled");
}

static bool has_lost_events(const struct coverage *coverage)
{
    return coverage->part || coverage->ends_early || coverage->has_no_basis || coverage_lacks_ranks(coverage);
}

bool coverage_is_partial(const struct coverage *coverage)
{
    return has_lost_events(coverage) || (coverage->scaling && !coverage_is_scaled(coverage));
}

static const char *say_stretches(const struct coverage *coverage, double run_seconds)
{
    double count = number_at(coverage->scaling, "stretches"), traced = number_at(coverage->scaling, "traced_seconds");
    const char *share = say("%s of the run was traced, in %s", say_capitalised(say_percent(ratio(traced, run_seconds))),
                            count == 1 ? "one stretch" : say("%s stretches", say_count(count)));
    return coverage_is_scaled(coverage) ? say("%s. Times are exact; waits and gains are scaled.", share)
                                        : say("%s, and %s: all below covers only those %s.", share,
                                              text_at(coverage->scaling, "problem"), say_seconds(traced));
}

static const char *say_covered(const struct coverage *coverage, double seconds, uint32_t ranks)
{
    const char *lost = say("Events of %s are missing", say_ranges("rank", coverage->incomplete));
    if (coverage->has_no_basis)
        return say("%s, so the times below are only those that were recorded.",
                   coverage_lacks_ranks(coverage) ? lost : "Part of this run was not recorded");
    const char *time = say("the first %s%s", say_seconds(seconds),
                           coverage->run_seconds > seconds ? say(" of %s", say_seconds(coverage->run_seconds)) : "");
    const char *who = say("%u of %u ranks", ranks, coverage->ranks);
    int decimals = (int)fmin(9, fmax(0, 2 - floor(log10(fmax(seconds, 1e-9))))); /* as many as its length has */
    if (coverage->part)
        return say("All below covers only the %s %sfrom %.*f s to %.*f s%s%s.", say_seconds(seconds),
                   coverage->scaling ? "that were traced " : "", decimals, number_at(coverage->part, "from"), decimals,
                   number_at(coverage->part, "to"), coverage->part_steps ? say(" (%s)", coverage->part_steps) : "",
                   coverage_lacks_ranks(coverage) ? say(", and only %s. %s", who, lost) : "");
    if (!coverage_lacks_ranks(coverage))
        return say("Recording stopped early: all below covers only %s.", time);
    return coverage->ends_early
               ? say("%s, and recording stopped early: all below covers only %s, in %s.", lost, who, time)
               : say("%s: all below covers only %s, and waiting for the others is not seen.", lost, who);
}

json_t *coverage_describe(const struct coverage *coverage, double seconds, uint32_t ranks, uint32_t threads)
{
    bool is_partial = coverage_is_partial(coverage);
    double run_seconds = is_partial && coverage->run_seconds > seconds ? coverage->run_seconds : seconds;
    const char *text = has_lost_events(coverage) ? say_covered(coverage, seconds, ranks) : NULL;
    if (coverage->scaling && !coverage->part)
        text = say("%s%s%s", text ? text : "", text ? " " : "", say_stretches(coverage, run_seconds));
    json_t *object = json_pack("{sb sf sf sI sI sO sO* ss*}", "whole", !is_partial, "seconds", seconds, "run_seconds",
                               run_seconds, "ranks", (json_int_t)ranks, "threads", (json_int_t)threads,
                               "incomplete_ranks", coverage->incomplete, "part", coverage->part, "text", text);
    double traced = number_at(coverage->scaling, "traced_seconds");
    if (coverage->scaling)
        json_object_update_new(object, json_pack("{sb sI sf sf}", "scaled", coverage_is_scaled(coverage), "stretches",
                                                 json_integer_value(json_object_get(coverage->scaling, "stretches")),
                                                 "traced_seconds", traced, "traced_share", ratio(traced, run_seconds)));
    return object;
}
