/* Words when things happen: the main loop with its phases, the course of each finding, and what a long run would see.
 */
#include "tools/square/digest/steps.h"

#include <math.h>

#define TRIAL_SHARE 0.1 /* of a run outside its loop, from which a longer one would rank its findings differently */
#define NEARLY_ALL 0.9

static const json_t *steps_of(const struct report *report)
{
    return report->coverage.has_no_basis ? NULL : json_object_get(report->analysis, "steps");
}

static double seconds_in(const struct report *report, const char *name)
{
    size_t i;
    const json_t *phase;
    json_array_foreach (json_object_get(report->analysis, "phases"), i, phase)
        if (strcmp(text_at(phase, "name"), name) == 0)
            return number_at(phase, "end") - number_at(phase, "begin");
    return 0;
}

static bool is_trial(const struct report *report)
{
    return !report_why_partial(report) && !report->coverage.scaling && !flag_at(steps_of(report), "is_open") &&
           seconds_in(report, "steady") < (1 - TRIAL_SHARE) * report->seconds;
}

static const char *say_steps(bool is_estimated, double first, double last)
{
    return say("%s%s", is_estimated ? "about " : "",
               first == last ? say("step %.0f", first) : say("steps %.0f to %.0f", first, last));
}

const char *say_steps_in_part(const json_t *analysis)
{
    const json_t *steps = json_object_get(analysis, "steps"), *bins = json_object_get(steps, "bins");
    size_t count = json_array_size(bins);
    return !count ? NULL
                  : say_steps(flag_at(steps, "is_estimated"),
                              json_number_value(json_array_get(json_array_get(bins, 0), 0)),
                              json_number_value(json_array_get(json_array_get(bins, count - 1), 1)));
}

static const char *say_ordinal(double number)
{
    static const char *const endings[] = {"th", "st", "nd", "rd"};
    int last_two = (int)fmod(fabs(number), 100), last = last_two % 10;
    return say("%.0f%s", number, endings[last < 4 && last_two / 10 != 1 ? last : 0]);
}

/* NULL for a pattern that this release does not know. */
static const char *say_course(const json_t *when)
{
    const char *pattern = text_at(when, "pattern"), *mostly = number_at(when, "share") < NEARLY_ALL ? "mostly " : "";
    if (strcmp(pattern, "throughout") == 0)
        return pattern;
    if (strcmp(pattern, "growing") == 0 || strcmp(pattern, "shrinking") == 0)
        return say("%s, from a gain of about %s to %s a step", pattern, say_seconds(number_at(when, "from_seconds")),
                   say_seconds(number_at(when, "to_seconds")));
    if (strcmp(pattern, "window") == 0)
        return say(
            "%sin %s", number_at(when, "share") > 0.5 ? mostly : "worst ",
            say_steps(flag_at(when, "is_estimated"), number_at(when, "first_step"), number_at(when, "last_step")));
    if (strcmp(pattern, "periodic") == 0)
        return say("%severy %s step", mostly, say_ordinal(number_at(when, "period")));
    if (strcmp(pattern, "set-up") == 0 || strcmp(pattern, "final") == 0)
        return say("%s%s the main loop", mostly, strcmp(pattern, "final") ? "in the set-up, before" : "after");
    return NULL;
}

/* Only what lasts can be carried over to more steps. */
static const char *say_long_run(const json_t *when, json_t *words)
{
    const char *pattern = text_at(when, "pattern");
    double share = number_at(when, "share_of_steps");
    if (strcmp(pattern, "growing") == 0)
        return say("; a long run would gain more than %s, if that goes on", say_percent(share));
    if (strcmp(pattern, "shrinking") == 0 || strcmp(pattern, "window") == 0)
        return "";
    json_object_set_new(words, "long_run_share", json_real(share));
    return share < 0.01 ? "; it does not matter in a long run"
                        : say("; a long run would gain about %s", say_percent(share));
}

json_t *digest_when(const struct report *report, const json_t *finding)
{
    const json_t *when = json_object_get(finding, "when");
    const char *course = steps_of(report) ? say_course(when) : NULL;
    /* The course is that of all its causes, of which --region may have left out some. */
    size_t i;
    const json_t *cause;
    json_array_foreach (json_object_get(finding, "causes"), i, cause)
        if (report_path_of(report, cause) == CUBE_NONE || !report->selected[report_path_of(report, cause)])
            return NULL;
    if (!course)
        return NULL;
    if (flag_at(steps_of(report), "is_open") && strcmp(course, "throughout") == 0)
        course = "throughout the steps that were traced";
    json_t *words = json_deep_copy(when);
    const char *text = say("%s%s%s", course, flag_at(when, "moves") ? ", moving from rank to rank" : "",
                           is_trial(report) ? say_long_run(when, words) : "");
    json_object_set_new(words, "text", json_string(text));
    return words;
}

/* The last step of a run that failed or is still going may hold a hang, so its bin is left out. */
static double seconds_per_step(const struct report *report, const json_t *steps)
{
    const json_t *bins = json_object_get(steps, "bins");
    if (report_ended_normally(report) || json_array_size(bins) < 2)
        return ratio(seconds_in(report, "steady"), number_at(steps, "count"));
    double seconds = 0, count = 0;
    for (size_t i = 0; i + 1 < json_array_size(bins); i++) {
        const json_t *bin = json_array_get(bins, i);
        double width = json_number_value(json_array_get(bin, 1)) - json_number_value(json_array_get(bin, 0)) + 1;
        seconds += width * json_number_value(json_array_get(bin, 2));
        count += width;
    }
    return ratio(seconds, count);
}

static const char *say_loop(const struct report *report, const json_t *steps, const char *marker)
{
    const char *each =
        say("%s%.0f steps of %s, one for each %s", flag_at(steps, "is_estimated") ? "about " : "",
            number_at(steps, "count"), say_seconds(seconds_per_step(report, steps)), say_name(marker, 32));
    if (flag_at(steps, "is_open"))
        return say("Main loop: %s, counted from the first that was traced; there may be more", each);
    if (report_why_partial(report))
        return say("Main loop: %s; set-up %s", each, say_seconds(seconds_in(report, "set-up")));
    return say("Main loop: %s; set-up %s, final %s", each, say_seconds(seconds_in(report, "set-up")),
               say_seconds(seconds_in(report, "final")));
}

void digest_add_steps(struct report *report, json_t *digest)
{
    const json_t *stored = steps_of(report);
    uint32_t path = stored ? report_path_of(report, stored) : CUBE_NONE;
    if (path == CUBE_NONE)
        return;
    json_t *steps = json_deep_copy(stored);
    json_object_del(steps, "cnode");
    json_object_set_new(steps, "marker", report_describe_path(report, path));
    if (!report->coverage.part) /* whose own line names its steps */
        json_object_set_new(steps, "text", json_string(say_loop(report, stored, report_region(report, path)->name)));
    json_object_update_new(
        digest, json_pack("{so sO*}", "steps", steps, "phases", json_object_get(report->analysis, "phases")));
}
