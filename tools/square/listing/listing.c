#include "tools/square/listing/listing.h"
#include "common/memory.h"
#include "cube_writer/metrics.h"
#include "tools/square/lines.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#define LABEL_WIDTH 12
#define BODY_WIDTH (SCREEN_COLUMNS - LABEL_WIDTH)
#define SHOWN_SHARE 0.75 /* of a finding's waiting; if its lines show less, the sum follows */
#define MINOR_SHARE 0.1  /* of a finding, below which a further cause or symptom is left out */

/* How many of each kind of entry are shown. */
struct extent {
    size_t groups, verdicts, full, brief, causes, symptoms, remedies, lines, hottest, hottest_lines, waits, patterns,
        resources, caveats;
};

static const char *label(const char *text)
{
    return say_padded(say("   %s", text), LABEL_WIDTH);
}

static const char *last_name(const json_t *entry, size_t width)
{
    const json_t *names = json_object_get(entry, "callpath");
    return say_name(text_of(json_array_get(names, json_array_size(names) - 1)), width);
}

/* An OpenMP construct has its line in its name. */
static const char *place_of(const json_t *entry, const char *name)
{
    const char *place = say_place(text_at(entry, "file"), (int)number_at(entry, "line"));
    return strstr(name, " @") || strstr(name, place) ? "" : place;
}

const char *say_where(const json_t *entry, size_t width)
{
    const char *place = place_of(entry, last_name(entry, 80));
    place = *place ? say(" (%s%s)", strcmp(text_at(entry, "line_of"), "caller") == 0 ? "caller at " : "", place) : "";
    const json_t *names = json_object_get(entry, "callpath");
    const char *function = text_at(entry, "function");
    if (*function && strcmp(function, text_of(json_array_get(names, json_array_size(names) - 2))) != 0)
        place = say(" in %s", say_name(function, 28));
    return say("%s%s",
               say_callpath(json_object_get(entry, "callpath"), (size_t)number_at(entry, "own_depth"),
                            width - text_width(place)),
               place);
}

static void print_rest(struct screen *screen, size_t shown, size_t count, const char *noun)
{
    if (count > shown)
        screen_text(screen, "   ", FAINT, say("... and %s (--all)", say_counted(count - shown, say("more %s", noun))));
}

const char *say_size(const json_t *digest)
{
    size_t ranks = number_at(digest, "ranks"), threads = number_at(digest, "threads");
    if (ranks == 1)
        return say_counted(threads, "thread");
    if (threads == ranks || !ranks)
        return say_counted(ranks, "rank");
    return (size_t)number_at(digest, "most_threads") * ranks != threads
               ? say("%zu ranks, %zu threads", ranks, threads)
               : say("%zu ranks x %zu threads", ranks, threads / ranks);
}

static void print_title(struct screen *screen, const json_t *digest)
{
    double seconds = number_at(digest, "seconds"), init = number_at(digest, "init_seconds");
    double finalize = number_at(digest, "finalize_seconds");
    double whole = number_at(json_object_get(digest, "coverage"), "run_seconds");
    const char *start = finalize > 0.02 * seconds
                            ? say(" (MPI start and end %s, not ranked)", say_seconds(init + finalize))
                        : init > 0.01 * seconds ? say(" (MPI_Init %s, not ranked)", say_seconds(init))
                                                : "";
    screen_ends(screen, STRONG, text_at(digest, "command"), PLAIN,
                say("%s    %s%s", say_size(digest), say_seconds(whole), whole > seconds ? "" : start));
}

static void print_standing(struct screen *screen, const json_t *digest, const struct extent *extent)
{
    const json_t *ending = json_object_get(digest, "ending"), *standing = json_object_get(digest, "standing"), *entry;
    if (!ending || strcmp(text_at(ending, "kind"), "normal") == 0)
        return;
    size_t i;
    screen_text(screen, "", BAD, say_within(text_at(ending, "text"), 3 * BODY_WIDTH));
    json_array_foreach (json_object_get(standing, "verdicts"), i, entry)
        if (i < extent->verdicts)
            screen_text(screen, "", STRONG,
                        say_within(text_of(entry), extent->verdicts == SIZE_MAX ? SIZE_MAX : 3 * BODY_WIDTH));
    print_rest(screen, extent->verdicts, json_array_size(json_object_get(standing, "verdicts")), "verdict");
    json_array_foreach (json_object_get(standing, "groups"), i, entry) {
        if (i >= extent->groups)
            break;
        const char *waits_for = text_at(entry, "waits_for"), *name = last_name(entry, 40);
        const char *text =
            say("%s: for %s %s%s", say_capitalised(say_ranges("rank", json_object_get(entry, "ranks"))),
                say_seconds(number_at(entry, "seconds")), *name ? "in " : "outside any recorded call", name);
        screen_text(screen, "   ", PLAIN,
                    *waits_for ? say("%s, waiting for %s", text, say_within(waits_for, 2 * BODY_WIDTH)) : text);
        if (*name)
            screen_text(screen, "      ", PLAIN, say_where(entry, SCREEN_COLUMNS - 6));
    }
    print_rest(screen, extent->groups, json_array_size(json_object_get(standing, "groups")), "group");
    double waited = number_at(digest, "unfinished_seconds");
    if (waited > 0)
        screen_text(screen, "   ", PLAIN,
                    say("Waiting that never ended: %s in all, %s of the threads' time", say_seconds(waited),
                        say_percent(ratio(waited, number_at(digest, "seconds") * number_at(digest, "threads")))));
    screen_blank(screen);
}

static const char *factor(const json_t *efficiency, const char *key)
{
    return say("%.0f %%", 100 * number_at(efficiency, key));
}

static void print_efficiency(struct screen *screen, const json_t *digest)
{
    const json_t *all = json_object_get(digest, "efficiency");
    const json_t *mpi = json_object_get(all, "mpi"), *openmp = json_object_get(all, "openmp");
    if (!all || number_at(digest, "threads") < 2)
        return;
    const char *rest =
        json_object_get(all, "transfer") && number_at(digest, "ranks") > 1
            ? say("serialisation %s x transfer %s", factor(all, "serialisation"), factor(all, "transfer"))
            : say("%s %s", number_at(digest, "ranks") > 1 ? "communication" : "synchronisation",
                  factor(all, "communication"));
    screen_text(screen, "", PLAIN,
                say("Parallel efficiency %s = load balance %s x %s", factor(all, "parallel"),
                    factor(all, "load_balance"), rest));
    if (mpi && openmp && number_at(digest, "ranks") > 1)
        screen_text(screen, "   ", PLAIN,
                    say("= MPI %s (load balance %s) x threads %s (load balance %s)", factor(mpi, "parallel"),
                        factor(mpi, "load_balance"), factor(openmp, "parallel"), factor(openmp, "load_balance")));
    if (json_object_get(digest, "efficiency_seconds"))
        screen_text(
            screen, "   ", PLAIN,
            say("in the %s between MPI_Init and MPI_Finalize", say_seconds(number_at(digest, "efficiency_seconds"))));
    else if (json_object_get(digest, "window_seconds"))
        screen_text(screen, "   ", PLAIN,
                    say("over all its work, not just the %s between MPI_Init and MPI_Finalize",
                        say_seconds(number_at(digest, "window_seconds"))));
}

static void print_device_efficiency(struct screen *screen, const json_t *digest)
{
    const json_t *all = json_object_get(json_object_get(digest, "efficiency"), "devices");
    if (all)
        screen_text(screen, "", PLAIN,
                    say("Device efficiency %s = load balance %s x transfers %s x orchestration %s",
                        factor(all, "parallel"), factor(all, "load_balance"), factor(all, "communication"),
                        factor(all, "orchestration")));
}

static const char *say_gain(const json_t *digest, const json_t *finding)
{
    double gain = number_at(finding, "gain_seconds");
    return say("gain %s %s (%s)", flag_at(finding, "gain_is_bound") ? "up to" : "about", say_seconds(gain),
               say_percent(ratio(gain, number_at(digest, "seconds"))));
}

/* "solver.c:17  u[i] = f(i);    80 % of its time" */
static void print_lines(struct screen *screen, const json_t *digest, const json_t *entry, size_t limit, size_t indent)
{
    size_t i;
    const json_t *line;
    json_array_foreach (json_object_get(entry, "lines"), i, line) {
        if (i >= limit || (i && limit != SIZE_MAX && number_at(line, "share") < 2 * MINOR_SHARE))
            break;
        const char *file = text_at(line, "file"), *place = say_place(file, (int)number_at(line, "line"));
        const char *share = say("%s of %s", say_percent(number_at(line, "share")),
                                strcmp(text_at(line, "share_of"), "time") ? "the difference" : "its time");
        size_t room = SCREEN_COLUMNS - indent - text_width(place) - text_width(share) - 4;
        const char *source = say_source_line(number_at(digest, "started"), file, (int)number_at(line, "line"));
        screen_ends(
            screen, PLAIN,
            say("%s%s  %s", say_padded(i || indent < LABEL_WIDTH ? "" : "   Line", indent), place,
                text_width(source) <= room ? source : say("%.*s...", (int)text_offset(source, room - 3), source)),
            FAINT, share);
    }
}

static void print_causes(struct screen *screen, const json_t *digest, const json_t *finding,
                         const struct extent *extent)
{
    size_t limit = extent->causes;
    const json_t *causes = json_object_get(finding, "causes"), *cause;
    double gain = number_at(finding, "gain_seconds"), rest = gain;
    size_t i, count = number_at(finding, "cause_count");
    json_array_foreach (causes, i, cause) {
        if (i >= limit || (i > 0 && number_at(cause, "gain_seconds") < (limit == SIZE_MAX ? 0.01 : MINOR_SHARE) * gain))
            break;
        rest -= number_at(cause, "gain_seconds");
        bool alone = i == 0 && rest < 0.05 * gain;
        screen_text(screen, label(i ? "and" : "Cause"), PLAIN, say_where(cause, BODY_WIDTH));
        screen_text(screen, label(""), PLAIN,
                    say("%s%s", text_at(cause, "text"),
                        alone ? "" : say("; gain %s", say_seconds(number_at(cause, "gain_seconds")))));
        print_lines(screen, digest, cause, i && extent->lines != SIZE_MAX ? extent->lines > 1 : extent->lines,
                    LABEL_WIDTH);
    }
    if (i < count && rest > MINOR_SHARE * gain)
        screen_text(screen, label("and"), PLAIN,
                    say("%s; gain %s", say_counted(count - i, "more call path"), say_seconds(rest)));
}

static void print_finding(struct screen *screen, const json_t *digest, size_t index, const struct extent *extent)
{
    const json_t *finding = json_array_get(json_object_get(digest, "findings"), index), *symptom;
    const json_t *symptoms = json_object_get(finding, "symptoms"),
                 *cause = json_array_get(json_object_get(finding, "causes"), 0);
    const char *title = say("%zu. %s%s", index + 1, text_at(finding, "title"),
                            flag_at(finding, "noise")       ? " (may be noise)"
                            : flag_at(finding, "estimated") ? " (estimated from the totals)"
                                                            : "");
    if (index >= extent->full) {
        size_t room = SCREEN_COLUMNS - 4 - text_width(title) - text_width(say_gain(digest, finding));
        screen_ends(screen, PLAIN,
                    room < 12 || room > SCREEN_COLUMNS ? title
                                                       : say("%s: %s", title, last_name(cause ? cause : finding, room)),
                    PLAIN, say_gain(digest, finding));
        return;
    }
    screen_ends(screen, STRONG, title, STRONG, say_gain(digest, finding));
    if (*text_at(finding, "story") && strcmp(text_at(finding, "summary"), text_at(digest, "verdict")) != 0)
        screen_text(screen, label("What"), PLAIN, text_at(finding, "story"));
    print_causes(screen, digest, finding, extent);
    size_t i;
    double longest = number_at(json_array_get(symptoms, 0), "seconds"), shown = 0;
    json_array_foreach (symptoms, i, symptom) {
        double seconds = number_at(symptom, "seconds");
        if (i >= extent->symptoms ||
            seconds < MINOR_SHARE *
                          (cause && flag_at(finding, "gain_is_bound") ? 5 * number_at(finding, "seconds") : longest))
            break;
        shown += seconds;
        enum metric_id metric = metric_named(text_at(symptom, "metric"));
        /* A wait by polling is a whole loop of calls. */
        const char *calls = json_object_get(symptom, "visits") && !metric_table[metric].is_by_polling
                                ? say(", %s of %s", say_count(number_at(symptom, "instances")),
                                      say_counted(number_at(symptom, "visits"), "call"))
                                : "";
        screen_text(screen, label(i ? "and" : "Symptom"), PLAIN, say("%s%s", text_at(symptom, "text"), calls));
        if (metric != METRIC_omp_idle_threads && metric != METRIC_gpu_idle)
            screen_text(screen, label(""), PLAIN, say("in %s", say_where(symptom, BODY_WIDTH - 3)));
    }
    const json_t *waiting = json_object_get(finding, "waiting");
    if (shown > 0 && shown < SHOWN_SHARE * number_at(waiting, "seconds"))
        screen_text(screen, label("In all"), PLAIN,
                    say("%s, in %s", text_at(waiting, "text"), say_counted(number_at(waiting, "places"), "call path")));
    if (json_object_get(finding, "when"))
        screen_text(screen, label("When"), PLAIN, text_at(json_object_get(finding, "when"), "text"));
    if (*text_at(finding, "limit"))
        screen_text(screen, label("Limit"), PLAIN, text_at(finding, "limit"));
    screen_text(screen, label("Try"), PLAIN, text_at(finding, "advice"));
    const json_t *remedy;
    json_array_foreach (json_object_get(finding, "remedies"), i, remedy)
        if (i && i < extent->remedies)
            screen_text(screen, label("Or"), PLAIN, say("%s: %s", text_at(remedy, "text"), say_gain(digest, remedy)));
}

static void print_findings(struct screen *screen, const json_t *digest, const struct extent *extent)
{
    size_t count = json_array_size(json_object_get(digest, "findings")), i = 0;
    for (; i < count && (i < extent->full || i - extent->full < extent->brief); i++) {
        if (i <= extent->full)
            screen_blank(screen);
        print_finding(screen, digest, i, extent);
    }
    if (extent->brief)
        print_rest(screen, i, count, "finding");
    if (extent->brief && count > 1 && json_object_get(digest, "together"))
        screen_ends(screen, STRONG, say("All %zu together", count), STRONG,
                    say_gain(digest, json_object_get(digest, "together")));
}

/* Where a function is, and whether it was blocked. Its hottest line says more than its first, unless that follows. */
static const char *say_beside_hottest(const json_t *entry, bool wants_line)
{
    const json_t *line = wants_line ? json_array_get(json_object_get(entry, "lines"), 0) : NULL;
    const char *within = *text_at(entry, "function") ? text_at(entry, "function") : text_at(entry, "called_from");
    const char *place =
        *within ? say("in %s", say_name(within, 30)) : place_of(line ? line : entry, text_at(entry, "name"));
    const char *how = flag_at(entry, "on_device")
                          ? "kernel"
                          : say_blocked(number_at(entry, "blocked_seconds"), number_at(entry, "seconds"));
    return *how ? say("%s%s%s", say_within(place, 24), *place ? ", " : "", how) : place;
}

static void print_hottest(struct screen *screen, const json_t *digest, const struct extent *extent)
{
    size_t i, limit = extent->hottest;
    const json_t *entry;
    bool has_gains = false;
    json_array_foreach (json_object_get(digest, "hottest"), i, entry)
        has_gains |= json_object_get(entry, "gain_seconds") != NULL;
    json_array_foreach (json_object_get(digest, "hottest"), i, entry) {
        if (i >= limit)
            break;
        if (i == 0) {
            screen_blank(screen);
            screen_ends(
                screen, STRONG, "Hottest code", FAINT,
                say("own time per thread, share of all computation%s", has_gains ? ", gain if twice as fast" : ""));
        }
        const char *place = say_beside_hottest(entry, i >= extent->hottest_lines);
        double per_cycle = number_at(entry, "instructions_per_cycle");
        const char *name =
            say_name(text_at(entry, "name"), (per_cycle > 0 ? 66 : 76) - (has_gains ? 10 : 0) - text_width(place));
        screen_ends(screen, PLAIN, say("   %s  %s", name, place), PLAIN,
                    say("%s%9s %7s%s", per_cycle > 0 ? say("IPC %.2f ", per_cycle) : "",
                        say_seconds(ratio(number_at(entry, "seconds"),
                                          number_at(json_object_get(digest, "coverage"),
                                                    flag_at(entry, "on_device") ? "ranks" : "threads"))),
                        say_percent(number_at(entry, "share")),
                        !has_gains ? ""
                                   : say(" %9s", json_object_get(entry, "gain_seconds")
                                                     ? say_seconds(number_at(entry, "gain_seconds"))
                                                     : "")));
        if (i < extent->hottest_lines)
            print_lines(screen, digest, entry, extent->lines == SIZE_MAX ? SIZE_MAX : 1, 6);
    }
}

static void print_waits(struct screen *screen, const json_t *digest, size_t limit)
{
    size_t i, k;
    const json_t *wait, *cause;
    json_array_foreach (json_object_get(digest, "waits"), i, wait) {
        if (i >= limit)
            break;
        if (i == 0) {
            screen_blank(screen);
            screen_ends(screen, STRONG, "Waits and their causes", FAINT, "summed over all who wait");
        }
        screen_ends(screen, PLAIN,
                    say("   %s on %s", text_at(wait, "title"), say_ranges("rank", json_object_get(wait, "ranks"))),
                    PLAIN, say_seconds(number_at(wait, "seconds")));
        screen_text(screen, label("  in"), PLAIN, say_where(wait, BODY_WIDTH));
        json_array_foreach (json_object_get(wait, "causes"), k, cause) {
            double seconds = number_at(cause, "seconds"), passed_on = seconds - number_at(cause, "direct_seconds");
            if (seconds < 0.05 * number_at(wait, "seconds"))
                break;
            screen_text(screen, label("  from"), PLAIN, say_where(cause, BODY_WIDTH));
            screen_text(
                screen, label(""), PLAIN,
                say("on %s: %s%s", say_ranges("rank", json_object_get(cause, "ranks")), say_seconds(seconds),
                    passed_on > 0.05 * seconds ? say(", %s of it through other waits", say_seconds(passed_on)) : ""));
        }
    }
}

static void print_patterns(struct screen *screen, const json_t *digest, size_t limit)
{
    size_t i;
    const json_t *patterns = json_object_get(digest, "user_patterns"), *pattern;
    json_array_foreach (patterns, i, pattern) {
        if (i >= limit)
            break;
        screen_blank(screen);
        screen_ends(screen, STRONG, say("%s (your pattern %s)", text_at(pattern, "title"), text_at(pattern, "metric")),
                    PLAIN, text_at(pattern, "text"));
        screen_text(screen, label("Most in"), PLAIN, say_where(pattern, BODY_WIDTH));
        if (*text_at(pattern, "advice"))
            screen_text(screen, label("Advice"), PLAIN, say_within(text_at(pattern, "advice"), 3 * BODY_WIDTH));
    }
    if (limit)
        print_rest(screen, limit, json_array_size(patterns), "pattern");
}

static void print_notes(struct screen *screen, const json_t *digest, const struct extent *extent)
{
    const json_t *resources = json_object_get(digest, "resources"), *caveats = json_object_get(digest, "caveats"),
                 *entry;
    size_t i;
    if ((extent->resources && json_array_size(resources)) || (extent->caveats && json_array_size(caveats)))
        screen_blank(screen);
    json_array_foreach (resources, i, entry)
        if (i < extent->resources)
            screen_text(screen, say_padded(text_at(entry, "label"), 10), PLAIN, text_at(entry, "text"));
    json_array_foreach (caveats, i, entry)
        if (i < extent->caveats)
            screen_text(screen, say_padded(i ? "" : "Trust", 10), PLAIN,
                        say_within(text_at(entry, "text"), extent->caveats == SIZE_MAX ? SIZE_MAX : 3 * BODY_WIDTH));
    if (extent->caveats)
        print_rest(screen, extent->caveats, json_array_size(caveats), "caveat");
}

static void print_answers(struct screen *screen, const json_t *digest)
{
    size_t i;
    const json_t *answer;
    json_array_foreach (json_object_get(digest, "what_if"), i, answer) {
        double gain = number_at(answer, "gain_seconds");
        screen_blank(screen);
        screen_text(screen, "", STRONG, say("What if %s", text_at(answer, "changes")));
        screen_text(screen, label("Run"), PLAIN,
                    say("%s: a %s of %s (%s)", say_seconds(number_at(answer, "seconds")), gain < 0 ? "loss" : "gain",
                        say_seconds(fabs(gain)), say_percent(ratio(fabs(gain), number_at(digest, "seconds")))));
        screen_text(screen, label("Then"), PLAIN, text_at(json_object_get(answer, "bottleneck"), "text"));
    }
}

static void print_head(struct screen *screen, const json_t *digest)
{
    print_title(screen, digest);
    const char *covered = text_at(json_object_get(digest, "coverage"), "text");
    if (*covered)
        screen_text(screen, "", flag_at(json_object_get(digest, "coverage"), "whole") ? PLAIN : BAD, covered);
}

void listing_print_answers(FILE *stream, const json_t *digest)
{
    struct screen screen = screen_on(stream);
    print_head(&screen, digest);
    print_standing(&screen, digest, &(struct extent){.groups = 6, .verdicts = 4});
    print_answers(&screen, digest);
}

static size_t render(struct screen screen, const json_t *digest, const struct extent *extent, const char *footer)
{
    bool balanced = !flag_at(digest, "has_bottleneck");
    print_head(&screen, digest);
    print_standing(&screen, digest, extent);
    print_efficiency(&screen, digest);
    print_device_efficiency(&screen, digest);
    if (*text_at(json_object_get(digest, "steps"), "text"))
        screen_text(&screen, "", PLAIN, text_at(json_object_get(digest, "steps"), "text"));
    screen_text(&screen, "", STRONG, text_at(digest, "verdict"));
    if (balanced)
        print_hottest(&screen, digest, extent);
    print_findings(&screen, digest, extent);
    print_answers(&screen, digest);
    print_waits(&screen, digest, extent->waits);
    print_patterns(&screen, digest, extent->patterns);
    if (!balanced)
        print_hottest(&screen, digest, extent);
    print_notes(&screen, digest, extent);
    if (footer && screen.stream)
        fprintf(screen.stream, "%s\n", footer); /* not wrapped, so that a path can be copied */
    return screen.lines + (footer != NULL);
}

/* Takes away entries, the least important first, until the listing fits. */
static void fit_screen(const json_t *digest, struct extent *extent, const char *footer)
{
    const struct {
        size_t *count, floor;
    } steps[] = {
        {&extent->full, 3},          {&extent->hottest, flag_at(digest, "has_bottleneck") ? 3 : 5},
        {&extent->symptoms, 1},      {&extent->causes, 2},
        {&extent->lines, 1},         {&extent->hottest_lines, flag_at(digest, "has_bottleneck") ? 0 : 3},
        {&extent->full, 2},          {&extent->brief, 3},
        {&extent->full, 1},          {&extent->groups, 6},
        {&extent->patterns, 1},      {&extent->caveats, 5},
        {&extent->causes, 1},        {&extent->remedies, 1},
        {&extent->hottest_lines, 0}, {&extent->hottest, 0},
        {&extent->full, 0},          {&extent->brief, 1},
        {&extent->resources, 0},     {&extent->caveats, 1},
        {&extent->verdicts, 1},      {&extent->groups, 1},
    };
    for (size_t i = 0; i < LENGTH(steps); i++)
        while (*steps[i].count > steps[i].floor && render((struct screen){0}, digest, extent, footer) > SCREEN_LINES)
            --*steps[i].count;
}

void listing_print(FILE *stream, const json_t *digest, enum listing_length length, size_t findings, const char *footer)
{
    bool balanced = !flag_at(digest, "has_bottleneck");
    struct extent extent = {.groups = 12,
                            .verdicts = 4,
                            .full = balanced ? 1 : 5,
                            .brief = 5,
                            .causes = 3,
                            .symptoms = 2,
                            .remedies = 3,
                            .lines = 2,
                            .hottest = balanced ? 8 : 3,
                            .hottest_lines = balanced ? 8 : 3,
                            .patterns = 4,
                            .resources = 4,
                            .caveats = 10};
    if (length == LISTING_ALL)
        memset(&extent, 0xff, sizeof extent);
    if (length == LISTING_TOP)
        extent = (struct extent){.groups = 6,
                                 .verdicts = 4,
                                 .full = !balanced,
                                 .causes = 2,
                                 .symptoms = 1,
                                 .remedies = 3,
                                 .lines = 1,
                                 .hottest = balanced ? 3 : 0,
                                 .hottest_lines = 1,
                                 .caveats = 4};
    if (findings)
        extent.full = findings;
    else if (length != LISTING_ALL)
        fit_screen(digest, &extent, footer);
    render(screen_on(stream), digest, &extent, footer);
}
