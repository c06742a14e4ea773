#include "tools/square/listing/tables.h"
#include "cube_writer/source.h"
#include "tools/square/listing/screen.h"

#include <math.h>

#define LEAST_SHARE 0.001
#define FLAT_ROWS 36
#define DEEPEST_INDENT 20

uint32_t next_metric(const struct cube *cube, uint32_t metric)
{
    do {
        if (metric == CUBE_NONE) {
            metric = 0;
        } else if (cube->metrics[metric].links.first_child != CUBE_NONE) {
            metric = cube->metrics[metric].links.first_child;
        } else {
            while (metric != CUBE_NONE && cube->metrics[metric].links.next_sibling == CUBE_NONE)
                metric = cube->metrics[metric].links.parent;
            metric = metric == CUBE_NONE ? CUBE_NONE : cube->metrics[metric].links.next_sibling;
        }
    } while (metric != CUBE_NONE && cube->metrics[metric].hidden);
    return metric;
}

double metric_total(struct report *report, uint32_t metric)
{
    const struct cube *cube = report->cube;
    const double *totals = report_totals_at(report, metric);
    double total = 0;
    for (uint32_t path = 0; path < cube->path_count; path++)
        total = report->selected[path] ? cube_combine(cube->metrics[metric].type, total, totals[path]) : total;
    return total;
}

uint32_t tables_choose_metric(const struct report *report, const char *name, struct error *err)
{
    uint32_t metric = name ? cube_find_metric(report->cube, name) : cube_metric(report->cube, METRIC_time);
    if (metric == CUBE_NONE && name)
        error_set(err, "%s has no metric '%s'; --metrics lists them", report->file, say("%s", name));
    return metric == CUBE_NONE && !name ? 0 : metric;
}

static bool is_sum(const struct cube_metric *metric)
{
    return metric->type == CUBE_DOUBLE || metric->type == CUBE_INTEGER;
}

static const char *say_share(const struct cube_metric *metric, double value, double total)
{
    return is_sum(metric) && total != 0 ? say_percent(ratio(value, fabs(total))) : "";
}

static void print_heading(struct screen *screen, struct report *report, uint32_t id, const char *columns)
{
    const struct cube_metric *metric = &report->cube->metrics[id];
    screen_text(screen, "", STRONG,
                say("%s (%s): %s over %s", metric->title, metric->name,
                    say_amount(metric_total(report, id), metric->unit),
                    say_counted(report->cube->location_count, "location")));
    screen_text(screen, "", FAINT, columns);
}

/* The largest value that one location has in a region. */
static double region_peak(struct report *report, uint32_t metric, uint32_t first_path, const uint32_t *next_path)
{
    double *row = xcalloc(report->cube->location_count, sizeof *row);
    for (uint32_t path = first_path; path != CUBE_NONE; path = next_path[path])
        cube_accumulate(report->cube, metric, path, 1, row);
    double peak = largest_of(row, report->cube->location_count);
    free(row);
    return peak;
}

void tables_print_flat(FILE *stream, struct report *report, uint32_t id, bool everything)
{
    const struct cube *cube = report->cube;
    const struct cube_metric *metric = &cube->metrics[id];
    const double *totals = report_totals_at(report, id), *path_visits = report_totals(report, METRIC_visits);
    double *values = xcalloc(cube->region_count, sizeof *values), *visits = xcalloc(cube->region_count, sizeof *visits);
    double *sizes = xcalloc(cube->region_count, sizeof *sizes), total = metric_total(report, id);
    uint32_t *first_path =
        memset(xcalloc(cube->region_count, sizeof(uint32_t)), 0xff, cube->region_count * sizeof(uint32_t));
    uint32_t *next_path = xcalloc(cube->path_count, sizeof *next_path);
    for (uint32_t path = 0; path < cube->path_count; path++) {
        uint32_t region = cube->paths[path].region;
        if (!report->selected[path])
            continue;
        values[region] = cube_combine(metric->type, values[region], totals[path]);
        sizes[region] = fabs(values[region]);
        visits[region] += path_visits[path];
        next_path[path] = first_path[region];
        first_path[region] = path;
    }

    struct screen screen = screen_on(stream);
    print_heading(&screen, report, id, "       own   share    largest     visits  region");
    uint32_t *order = order_by_size(sizes, cube->region_count), left_out = 0;
    for (uint32_t i = 0; i < cube->region_count && sizes[order[i]] > 0; i++) {
        const struct cube_region *region = &cube->regions[order[i]];
        if (!everything && (i >= FLAT_ROWS || (is_sum(metric) && sizes[order[i]] < LEAST_SHARE * fabs(total)))) {
            left_out++;
            continue;
        }
        const char *place = region->begin_line && !strstr(region->name, " @")
                                ? say("  %s", say_place(region->file, region->begin_line))
                                : "";
        fprintf(
            stream, "%10s %7s %10s %10s  %s%s\n", say_amount(values[order[i]], metric->unit),
            say_share(metric, values[order[i]], total),
            is_sum(metric) ? say_amount(region_peak(report, id, first_path[order[i]], next_path), metric->unit) : "",
            region->properties.paradigm == OTF2_PARADIGM_SAMPLING ? "sampled" : say_count(visits[order[i]]),
            everything ? region->name : say_name(region->name, text_width(place) > 26 ? 58 : 58 - text_width(place)),
            everything || text_width(place) <= 26 ? place : "");
    }
    if (left_out)
        screen_text(&screen, "", FAINT, say("... and %s (--all)", say_counted(left_out, "smaller region")));
    free(order);
    free(values);
    free(visits);
    free(sizes);
    free(first_path);
    free(next_path);
}

void tables_print_tree(FILE *stream, struct report *report, uint32_t id, bool everything)
{
    const struct cube *cube = report->cube;
    const struct cube_metric *metric = &cube->metrics[id];
    const double *own = report_totals_at(report, id);
    double *inclusive = xcalloc(cube->path_count, sizeof *inclusive), *sizes = xcalloc(cube->path_count, sizeof *sizes);
    double total = metric_total(report, id);
    for (uint32_t path = cube->path_count; path-- > 0;) {
        uint32_t parent = cube->paths[path].links.parent;
        inclusive[path] = cube_combine(metric->type, inclusive[path], own[path]);
        sizes[path] += fabs(own[path]);
        if (parent != CUBE_NONE) {
            inclusive[parent] = cube_combine(metric->type, inclusive[parent], inclusive[path]);
            sizes[parent] += sizes[path];
        }
    }

    struct screen screen = screen_on(stream);
    print_heading(&screen, report, id, " inclusive   share        own  call path");
    uint32_t *depths = xcalloc(cube->path_count, sizeof *depths), left_out = 0;
    for (uint32_t path = 0; path < cube->path_count; path++) { /* a report that was read is in depth-first order */
        const struct cube_path *entry = &cube->paths[path];
        if (!report->selected[path])
            continue;
        uint32_t depth = depths[path] = entry->links.parent != CUBE_NONE && report->selected[entry->links.parent]
                                            ? depths[entry->links.parent] + 1
                                            : 0;
        if (!everything && sizes[path] <= LEAST_SHARE * fabs(total)) {
            left_out += sizes[path] > 0;
            continue;
        }
        const char *indent = depth > DEEPEST_INDENT ? say("%*u ", DEEPEST_INDENT, depth) : say_padded("", depth);
        const char *site = *entry->file ? say("  %s", say_place(entry->file, entry->line)) : "",
                   *name = report_region(report, path)->name;
        const char *text = say("%s%s", everything ? name : say_name(name, 69 - strlen(indent)), site);
        fprintf(stream, "%10s %7s %10s  %s%s\n", say_amount(inclusive[path], metric->unit),
                say_share(metric, inclusive[path], total), say_amount(own[path], metric->unit), indent,
                everything ? text : say_within(text, 69 - strlen(indent)));
    }
    if (left_out)
        screen_text(&screen, "", FAINT, say("... and %s (--all)", say_counted(left_out, "smaller call path")));
    free(depths);
    free(inclusive);
    free(sizes);
}

void tables_print_metrics(FILE *stream, struct report *report)
{
    const struct cube *cube = report->cube;
    uint32_t *depths = xcalloc(cube->metric_count, sizeof *depths);
    for (uint32_t id = next_metric(cube, CUBE_NONE); id != CUBE_NONE; id = next_metric(cube, id)) {
        const struct cube_metric *metric = &cube->metrics[id];
        depths[id] = metric->links.parent == CUBE_NONE
                         ? 0
                         : depths[metric->links.parent] + (depths[metric->links.parent] < DEEPEST_INDENT);
        fprintf(stream, "%10s  %s  %s\n", say_amount(metric_total(report, id), metric->unit),
                say_padded(say("%*s%s", (int)depths[id], "", metric->name), 42), say_within(metric->title, 44));
    }
    free(depths);
}

typedef ARRAY(char) char_array;

static void append_quoted(char_array *line, const char *text)
{
    for (; *text; text++) {
        if (*text == '"')
            array_push(line, '"');
        array_push(line, *text);
    }
}

/* A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text. */
static void open_field(char_array *line, const char *start)
{
    array_push(line, '"');
    start += strspn(start, " ");
    if (*start && strchr("=+-@", *start))
        array_push(line, '\'');
}

static void append_field(char_array *line, const char *text)
{
    open_field(line, text);
    append_quoted(line, text);
    array_append(line, "\",", 2);
}

static void append_callpath(char_array *line, const struct report *report, uint32_t path)
{
    ARRAY(const char *) names = {0};
    do {
        array_push(&names, report_region(report, path)->name);
        path = report->cube->paths[path].links.parent;
    } while (path != CUBE_NONE);
    open_field(line, *array_last(&names));
    while (names.count) {
        append_quoted(line, names.items[--names.count]);
        array_append(line, names.count ? " > " : "\",", names.count ? 3 : 2);
    }
    array_free(&names);
}

void tables_print_csv(FILE *stream, struct report *report, uint32_t only)
{
    struct cube *cube = report->cube;
    double *row = xcalloc(cube->location_count, sizeof *row);
    char_array start = {0};
    fputs("metric,unit,callpath,region,file,line,rank,thread,value\n", stream);
    for (uint32_t id = next_metric(cube, CUBE_NONE); id != CUBE_NONE; id = next_metric(cube, id))
        for (uint32_t path = 0; path < cube->path_count && (only == CUBE_NONE || only == id); path++) {
            if (!report->selected[path] || !cube_accumulate(cube, id, path, 1, row))
                continue;
            const struct cube_path *entry = &cube->paths[path];
            const struct cube_region *region = report_region(report, path);
            start.count = 0;
            append_field(&start, cube->metrics[id].name);
            append_field(&start, cube->metrics[id].unit);
            append_callpath(&start, report, path);
            append_field(&start, region->name);
            append_field(&start, *entry->file ? entry->file : region->file);
            for (uint32_t i = 0; i < cube->location_count; i++) {
                if (fabs(row[i]) > 1e-12) /* less is what subtracting callees leaves over */
                    fprintf(stream, "%.*s%d,%d,%d,%.15g\n", (int)start.count, start.items,
                            *entry->file ? entry->line : region->begin_line,
                            cube->processes[cube->locations[i].process].rank, cube->locations[i].thread, row[i]);
                row[i] = 0;
            }
        }
    array_free(&start);
    free(row);
}
