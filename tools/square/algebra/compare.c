#include "tools/square/algebra/compare.h"
#include "tools/square/digest/digest.h"
#include "tools/square/listing/listing.h"

#include <math.h>

#define LEAST_CHANGE 0.005 /* of the longer run */
#define SAME_WITHIN 0.02
#define LISTED_CHANGES 7

/* `table` maps names to [before, after]. */
static void add_seconds(json_t *table, const char *name, size_t side, double seconds)
{
    if (!json_object_get(table, name))
        json_object_set_new(table, name, json_pack("[ff]", 0.0, 0.0));
    json_t *value = json_array_get(json_object_get(table, name), side);
    json_real_set(value, json_real_value(value) + seconds);
}

static void add_kinds(json_t *table, struct report *report, size_t side, bool with_waits)
{
    static const struct {
        enum metric_id metric;
        const char *words;
    } plain[] = {{METRIC_comp, "computation"},
                 {METRIC_omp_idle_threads, "idle threads"},
                 {METRIC_io_time, "file I/O"},
                 {METRIC_overhead, "measurement"}};
    double threads = report->threads, mpi = report_total(report, METRIC_mpi);
    EACH_METRIC (id)
        mpi += metric_as_mpi(id) == METRIC_mpi && id != METRIC_mpi ? report_total(report, id) : 0;
    double runtime = report_total(report, METRIC_omp_time) + report_total(report, METRIC_pthread_time);
    double edges =
        report_total(report, METRIC_mpi_init_exit) - (with_waits ? report_total(report, METRIC_mpi_finalize_wait) : 0);
    for (size_t i = 0; i < LENGTH(plain); i++)
        add_seconds(table, plain[i].words, side, ratio(report_total(report, plain[i].metric), threads));
    /* The threads' time has their waiting for kernels in place of those. */
    add_seconds(table, "computation", side, -ratio(report_total(report, METRIC_gpu_kernel), threads));
    double devices = report_total(report, METRIC_cuda_time) + report_total(report, METRIC_opencl_time) +
                     report_total(report, METRIC_openacc_time);
    for (size_t i = 0; with_waits && i < report->waits.count; i++) {
        enum metric_id wait = report->waits.items[i];
        add_seconds(table, metric_table[wait].words, side, ratio(report_total(report, wait), threads));
        *(model_communicates(metric_model(wait)) ? &mpi
          : metric_model(wait) == MODEL_DEVICE   ? &devices
                                                 : &runtime) -= report_total(report, wait);
    }
    if (devices > 0)
        add_seconds(table, "calls to devices", side, ratio(devices, threads));
    add_seconds(table, "MPI start and end", side, ratio(edges, threads));
    add_seconds(table, with_waits ? "MPI apart from waiting" : "MPI", side, ratio(mpi - edges, threads));
    add_seconds(table, with_waits ? "thread runtime apart from waiting" : "thread runtime", side,
                ratio(runtime, threads));
}

/* An MPI call says little without its caller. */
static void add_regions(json_t *table, struct report *report, size_t side)
{
    const double *seconds =
        report_totals(report, report_has(report, METRIC_execution) ? METRIC_execution : METRIC_time);
    for (uint32_t path = 0; path < report->cube->path_count; path++) {
        const struct cube_region *region = report_region(report, path);
        uint32_t parent = report->cube->paths[path].links.parent;
        const char *name = region->name;
        if (parent == CUBE_NONE && region->properties.role == OTF2_REGION_ROLE_ARTIFICIAL)
            name = "(outside any recorded function)";
        else if (parent != CUBE_NONE && region->properties.paradigm == OTF2_PARADIGM_MPI &&
                 report_region(report, parent)->properties.role != OTF2_REGION_ROLE_ARTIFICIAL)
            name = say("%s in %s", name, report_region(report, parent)->name);
        if (report->selected[path])
            add_seconds(table, name, side, ratio(seconds[path], report->threads));
    }
}

/* Takes the table. The largest change comes first. */
static json_t *notable_changes(json_t *table, double least)
{
    json_t *changes = json_array(), *sorted = json_array(), *pair;
    ARRAY(double) sizes = {0};
    const char *name;
    json_object_foreach (table, name, pair) {
        double before = json_real_value(json_array_get(pair, 0)), after = json_real_value(json_array_get(pair, 1));
        if (fabs(after - before) <= least)
            continue;
        json_array_append_new(changes,
                              json_pack("{ss sf sf}", "name", name, "before_seconds", before, "after_seconds", after));
        array_push(&sizes, fabs(after - before));
    }
    uint32_t *order = order_by_size(sizes.items, sizes.count);
    for (size_t i = 0; i < sizes.count; i++)
        json_array_append(sorted, json_array_get(changes, order[i]));
    free(order);
    array_free(&sizes);
    json_decref(changes);
    json_decref(table);
    return sorted;
}

static const char *say_team(const struct report *report)
{
    return report->team_threads == report->ranks
               ? say_counted(report->ranks, "rank")
               : say("%s on %s", say_counted(report->ranks, "rank"), say_counted(report->team_threads, "thread"));
}

static const char *why_partial(const struct report *before, const struct report *after)
{
    const char *first = report_why_partial(before), *second = report_why_partial(after);
    return first && second ? say("A %s, and B %s", first, second)
           : first         ? say("A %s", first)
           : second        ? say("B %s", second)
                           : NULL;
}

static bool is_own_function(const struct cube_region *region)
{
    return (region->properties.paradigm == OTF2_PARADIGM_COMPILER ||
            region->properties.paradigm == OTF2_PARADIGM_SAMPLING ||
            region->properties.paradigm == OTF2_PARADIGM_USER) &&
           region->properties.origin != ORIGIN_SYSTEM_LIBRARY && strcmp(region->name, "main") != 0;
}

/* Two builds of one program may have two names, but share most of their functions. Other tools give no name. */
bool compare_are_different_programs(const struct report *one, const struct report *other)
{
    const char *first = text_at(one->run, "program"), *second = text_at(other->run, "program");
    if (*first && strcmp(first, second) == 0)
        return false;
    json_t *names = json_object();
    size_t shared = 0, others = 0;
    for (uint32_t i = 0; i < one->cube->region_count; i++)
        if (is_own_function(&one->cube->regions[i]))
            json_object_set_new(names, one->cube->regions[i].name, json_true());
    for (uint32_t i = 0; i < other->cube->region_count; i++)
        if (is_own_function(&other->cube->regions[i]))
            ++*(json_object_get(names, other->cube->regions[i].name) ? &shared : &others);
    bool has_evidence = (*first && *second) || (json_object_size(names) && shared + others);
    /* Samples find small functions by chance, so either run may have many that the other lacks. */
    size_t fewer = json_object_size(names) < shared + others ? json_object_size(names) : shared + others;
    bool differ = has_evidence && (fewer ? 2 * shared < fewer : json_object_size(names) + others > 0);
    json_decref(names);
    return differ;
}

const char *compare_why_unlike(const struct report *before, const struct report *after)
{
    if (why_partial(before, after))
        return why_partial(before, after);
    if (compare_are_different_programs(before, after))
        return "A and B are different programs";
    return before->ranks == after->ranks && before->team_threads == after->team_threads
               ? NULL
               : say("A ran with %s, and B with %s", say_team(before), say_team(after));
}

static const char *verdict_of(const struct report *before, const struct report *after)
{
    if (why_partial(before, after))
        return say("%s, so the runs cannot be compared.", why_partial(before, after));
    double from = before->ranked_seconds, to = after->ranked_seconds;
    const char *times = say("%s, against %s", say_seconds(to), say_seconds(from));
    const char *scope = before->init_seconds + after->init_seconds > 0 ? " (without MPI's start and end)" : "";
    const char *unlike = compare_why_unlike(before, after);
    const char *start = unlike ? say("The runs are not alike: %s. ", unlike) : "";
    if (fabs(to - from) <= SAME_WITHIN * from)
        return say("%sB takes about as long as A: %s%s.", start, times, scope);
    return say("%sB takes %s %s time than A: %s%s.", start, say_percent(ratio(fabs(to - from), from)),
               to < from ? "less" : "more", times, scope);
}

json_t *compare_make(struct report *before, struct report *after)
{
    json_t *kinds = json_object(), *regions = json_object();
    struct report *sides[] = {before, after};
    bool are_whole = !why_partial(before, after);
    for (size_t side = 0; are_whole && side < LENGTH(sides); side++) {
        add_kinds(kinds, sides[side], side, before->waits.count && after->waits.count);
        add_regions(regions, sides[side], side);
    }
    double least = LEAST_CHANGE * fmax(before->seconds, after->seconds);
    double change = ratio(after->ranked_seconds - before->ranked_seconds, before->ranked_seconds);
    return json_pack("{si ss sb so so so so so}", "format", DIGEST_FORMAT, "verdict", verdict_of(before, after),
                     "comparable", !compare_why_unlike(before, after), "change",
                     are_whole ? json_real(change) : json_null(), "kinds", notable_changes(kinds, least), "regions",
                     notable_changes(regions, least), "before", digest_make(before), "after", digest_make(after));
}

static void print_changes(struct screen *screen, const char *title, const json_t *changes, int sign, size_t limit)
{
    size_t i, shown = 0;
    const json_t *change;
    json_array_foreach (changes, i, change) {
        double before = number_at(change, "before_seconds"), after = number_at(change, "after_seconds");
        if (sign * (after - before) < 0 || shown == limit)
            continue;
        if (!shown++) {
            screen_blank(screen);
            screen_ends(screen, STRONG, title, FAINT, say("%10s %10s %10s", "A", "B", "change"));
        }
        screen_ends(screen, PLAIN, say("   %s", say_name(text_at(change, "name"), 62)), after < before ? GOOD : BAD,
                    say("%10s %10s %10s", say_seconds(before), say_seconds(after),
                        say("%s%s", after > before ? "+" : "", say_seconds(after - before))));
    }
}

void compare_print(FILE *stream, const json_t *comparison, bool everything, const char *footer)
{
    static const char *const factors[][2] = {
        {"parallel", "Parallel efficiency"}, {"load_balance", "load balance"}, {"communication", "communication"}};
    struct screen screen = screen_on(stream);
    const json_t *sides[] = {json_object_get(comparison, "before"), json_object_get(comparison, "after")};
    for (size_t i = 0; i < LENGTH(sides); i++)
        screen_ends(&screen, STRONG, say("%c  %s", (int)('A' + i), text_at(sides[i], "command")), PLAIN,
                    say("%s    %s    %s", say_within(text_at(sides[i], "report"), 36), say_size(sides[i]),
                        say_seconds(number_at(json_object_get(sides[i], "coverage"), "run_seconds"))));
    screen_text(&screen, "", STRONG, text_at(comparison, "verdict"));
    const json_t *from = json_object_get(sides[0], "efficiency"), *to = json_object_get(sides[1], "efficiency");
    const char *text = "";
    for (size_t i = 0; from && to && !json_is_null(json_object_get(comparison, "change")) && i < LENGTH(factors); i++)
        text = say("%s%s%s %.0f %% -> %.0f %%", text, i ? ", " : "", factors[i][1],
                   100 * number_at(from, factors[i][0]), 100 * number_at(to, factors[i][0]));
    if (*text)
        screen_text(&screen, "", PLAIN, text);

    size_t limit = everything ? SIZE_MAX : LISTED_CHANGES;
    print_changes(&screen, "Kinds of time, per thread", json_object_get(comparison, "kinds"), 0, limit);
    print_changes(&screen, "Better, per thread", json_object_get(comparison, "regions"), -1, limit);
    print_changes(&screen, "Worse, per thread", json_object_get(comparison, "regions"), 1, limit);
    screen_blank(&screen);
    for (size_t i = 0; i < LENGTH(sides); i++) {
        const char *covered = text_at(json_object_get(sides[i], "coverage"), "text");
        screen_text(&screen, i ? "B  " : "A  ", PLAIN,
                    say("%s%s%s", covered, *covered ? " " : "", text_at(sides[i], "verdict")));
    }
    for (size_t i = 0; i < LENGTH(sides); i++) {
        const json_t *gravest = json_array_get(json_object_get(sides[i], "caveats"), 0);
        if (gravest)
            screen_text(&screen, i ? "Trust B   " : "Trust A   ", PLAIN, say_within(text_at(gravest, "text"), 170));
    }
    if (footer)
        fprintf(stream, "%s\n", footer);
}
