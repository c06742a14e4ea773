#include "tools/square/scaling/print.h"
#include "common/memory.h"

#include <stdint.h>
#include <string.h>

#define INDENT "          "
#define BODY_WIDTH (SCREEN_COLUMNS - strlen(INDENT))

/* How many of each kind of entry are shown. */
struct shown {
    size_t full, limits, others, caveats;
    bool has_table;
};

static const struct {
    const char *key, *heading;
} factors[] = {{"global", "global"},        {"computation", "comput."},   {"parallel", "parallel"},
               {"load_balance", "balance"}, {"communication", "commun."}, {"serialisation", "serial."},
               {"transfer", "transfer"}};

static bool all_have(const json_t *runs, const char *factor)
{
    size_t i;
    const json_t *run;
    json_array_foreach (runs, i, run)
        if (!json_object_get(json_object_get(run, "efficiency"), factor) && number_at(run, "threads") > 1)
            return false;
    return true;
}

static const char *say_factor(const json_t *run, const char *key)
{
    const json_t *value = json_object_get(json_object_get(run, "efficiency"), key);
    return value ? say("%.0f %%", 100 * json_number_value(value)) : "-";
}

static const char *say_spread(const json_t *run)
{
    double spread = ratio(number_at(run, "most_seconds") - number_at(run, "least_seconds"), number_at(run, "seconds"));
    return number_at(run, "repeats") > 1 ? say("%s (%.0f)", say_percent(spread), number_at(run, "repeats")) : "";
}

static void print_table(struct screen *screen, const json_t *digest)
{
    const json_t *runs = json_object_get(digest, "runs"), *run;
    size_t i;
    bool has_repeats = false, is_split = all_have(runs, "transfer"),
         is_hybrid = strcmp(text_at(digest, "unit"), "rank") != 0;
    json_array_foreach (runs, i, run)
        has_repeats |= number_at(run, "repeats") > 1;
    screen_blank(screen);
    for (size_t row = 0; row <= json_array_size(runs); row++) {
        run = json_array_get(runs, row - 1);
        const char *text = say("%7s", row ? say_count(number_at(run, "ranks")) : "ranks");
        if (is_hybrid)
            text = say("%s %7s", text, row ? say_count(number_at(run, "threads")) : "threads");
        text = say("%s %8s", text, row ? say_seconds(number_at(run, "seconds")) : "time");
        if (has_repeats)
            text = say("%s %11s", text, row ? say_spread(run) : "spread");
        text = say("%s %8s", text, row ? say("%.2f", number_at(run, "speedup")) : "speed-up");
        for (size_t k = 0; k < LENGTH(factors); k++) {
            bool is_part = !strcmp(factors[k].key, "serialisation") || !strcmp(factors[k].key, "transfer");
            if (is_split ? strcmp(factors[k].key, "communication") != 0 : !is_part)
                text = say("%s %8s", text, row ? say_factor(run, factors[k].key) : factors[k].heading);
        }
        screen_ends(screen, row ? PLAIN : FAINT, text, PLAIN, "");
    }
    screen_text(screen, "   ", FAINT,
                say("Efficiency: global = computational scaling x parallel; parallel = balance x %s",
                    is_split ? "serial. x transfer" : "communication"));
    screen_text(screen, "   ", FAINT,
                say("Times leave out MPI_Init and MPI_Finalize.%s",
                    has_repeats ? " Spread is the range of the repeats, and their number." : ""));
    run = json_array_get(runs, json_array_size(runs) - 1);
    if (json_object_get(json_object_get(run, "efficiency"), "ipc"))
        screen_text(screen, "   ", PLAIN,
                    say("On %s, instruction scaling is %s and IPC scaling %s.", text_at(run, "size"),
                        say_factor(run, "instructions"), say_factor(run, "ipc")));
}

static void print_loss(struct screen *screen, const json_t *digest, enum tone tone, const char *what, double seconds)
{
    const json_t *runs = json_object_get(digest, "runs");
    double whole = number_at(json_array_get(runs, json_array_size(runs) - 1), "seconds");
    screen_ends(screen, tone, what, tone, say("%9s %7s", say_seconds(seconds), say_percent(ratio(seconds, whole))));
}

static void print_reason(struct screen *screen, const json_t *limit, bool has_repeats)
{
    const json_t *line = json_array_get(json_object_get(limit, "lines"), 0),
                 *symptom = json_object_get(limit, "symptom");
    double noise = number_at(limit, "noise_seconds");
    screen_text(screen, "   Why    ", PLAIN,
                say("%s%s", text_at(limit, "text"), has_repeats ? say(" Noise: up to %s.", say_seconds(noise)) : ""));
    if (line)
        screen_text(screen, "   Line   ", PLAIN,
                    say("%s, with %s of %s", say_place(text_at(line, "file"), (int)number_at(line, "line")),
                        say_percent(number_at(line, "share")),
                        strcmp(text_at(line, "share_of"), "time") ? "the difference" : "its time"));
    if (symptom)
        screen_text(screen, "   Waits  ", PLAIN, say("in %s", say_where(symptom, BODY_WIDTH - 3)));
    if (*text_at(limit, "advice"))
        screen_text(screen, "   Try    ", PLAIN, text_at(limit, "advice"));
}

/* The entries from `shown` on, as one line. */
static void print_sum(struct screen *screen, const json_t *digest, const json_t *entries, size_t shown,
                      const char *what)
{
    double seconds = 0;
    for (size_t i = shown; i < json_array_size(entries); i++)
        seconds += number_at(json_array_get(entries, i), "seconds");
    if (shown < json_array_size(entries))
        print_loss(screen, digest, PLAIN,
                   say("   %s: %s (--all)", what, say_counted(json_array_size(entries) - shown, "call path")), seconds);
}

static void print_limits(struct screen *screen, const json_t *digest, const struct shown *extent)
{
    static const char *const others[][2] = {{"gains", "better than ideal"}, {"noise", "within the noise"}};
    const json_t *limits = json_object_get(digest, "limits"), *runs = json_object_get(digest, "runs"), *entry;
    const json_t *largest = json_array_get(runs, json_array_size(runs) - 1);
    size_t i, count = json_array_size(limits);
    for (size_t k = 0; k < LENGTH(others); k++)
        count += json_array_size(json_object_get(digest, others[k][0]));
    if (!count)
        return;
    screen_blank(screen);
    screen_ends(screen, STRONG, say("Limits on %s", text_at(largest, "size")), FAINT,
                "time lost against ideal scaling, share of that run");
    json_array_foreach (limits, i, entry) {
        if (i < extent->limits)
            print_loss(screen, digest, i < extent->full ? STRONG : PLAIN, say("%zu. %s", i + 1, say_where(entry, 76)),
                       number_at(entry, "seconds"));
        if (i < extent->full)
            print_reason(screen, entry, number_at(largest, "repeats") > 1);
    }
    print_sum(screen, digest, limits, extent->limits, "smaller limits");
    for (size_t k = 0; k < LENGTH(others); k++) {
        const json_t *entries = json_object_get(digest, others[k][0]);
        size_t shown = json_array_size(entries) <= extent->others ? SIZE_MAX : 0;
        for (i = 0; shown && i < json_array_size(entries); i++)
            print_loss(screen, digest, PLAIN, say("   %s: %s", others[k][1], say_where(json_array_get(entries, i), 58)),
                       number_at(json_array_get(entries, i), "seconds"));
        print_sum(screen, digest, entries, shown, others[k][1]);
    }
    print_loss(screen, digest, PLAIN, "   all else", number_at(digest, "other_seconds"));
    print_loss(screen, digest, STRONG, "   in all", number_at(digest, "lost_seconds"));
}

static void print_caveats(struct screen *screen, const json_t *digest, bool grave, size_t most)
{
    size_t i, count = 0;
    const json_t *caveat;
    json_array_foreach (json_object_get(digest, "caveats"), i, caveat)
        if (flag_at(caveat, "grave") == grave && count++ < most)
            screen_text(screen,
                        grave       ? ""
                        : count > 1 ? INDENT
                                    : "Trust     ",
                        grave ? BAD : PLAIN,
                        say_within(text_at(caveat, "text"), most == SIZE_MAX ? SIZE_MAX : 3 * BODY_WIDTH));
    if (count > most)
        screen_text(screen, "   ", FAINT, say("... and %s (--all)", say_counted(count - most, "more caveat")));
}

static size_t render(struct screen screen, const json_t *digest, const struct shown *extent, const char *footer)
{
    size_t i, count = 0;
    const json_t *run;
    json_array_foreach (json_object_get(digest, "runs"), i, run)
        count += number_at(run, "repeats");
    screen_ends(&screen, STRONG, text_at(digest, "command"), PLAIN,
                say("%s scaling    %zu runs", text_at(digest, "scaling"), count));
    print_caveats(&screen, digest, true, extent->caveats == SIZE_MAX ? SIZE_MAX : extent->caveats + 3);
    screen_text(&screen, "", STRONG, text_at(digest, "verdict"));
    if (extent->has_table)
        print_table(&screen, digest);
    print_limits(&screen, digest, extent);
    screen_blank(&screen);
    if (json_object_get(digest, "model"))
        screen_text(&screen, "Model     ", PLAIN, text_at(json_object_get(digest, "model"), "text"));
    print_caveats(&screen, digest, false, extent->caveats);
    if (footer && screen.stream)
        fprintf(screen.stream, "%s\n", footer); /* not wrapped, so that a path can be copied */
    return screen.lines + (footer != NULL);
}

void scaling_print(FILE *stream, const json_t *digest, enum listing_length length, size_t limits, const char *footer)
{
    struct shown extent = length == LISTING_ALL   ? (struct shown){SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX, true}
                          : length == LISTING_TOP ? (struct shown){1, 1, 1, 2, false}
                                                  : (struct shown){4, 8, 2, 6, true};
    const struct {
        size_t *count, floor;
    } steps[] = {{&extent.full, 2}, {&extent.limits, 5}, {&extent.caveats, 4}, {&extent.others, 1},
                 {&extent.full, 1}, {&extent.limits, 1}, {&extent.caveats, 1}};
    if (limits) {
        extent.full = limits;
        extent.limits = limits > extent.limits ? limits : extent.limits;
    }
    for (size_t i = 0; !limits && length == LISTING_SCREEN && i < LENGTH(steps); i++)
        while (*steps[i].count > steps[i].floor && render((struct screen){0}, digest, &extent, footer) > SCREEN_LINES)
            --*steps[i].count;
    render(screen_on(stream), digest, &extent, footer);
}
