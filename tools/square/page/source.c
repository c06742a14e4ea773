#include "tools/square/page/source.h"
#include "common/files.h"
#include "cube_writer/tree.h"
#include "tools/square/lines.h"

#include <math.h>
#include <sys/stat.h>

#define HOT_SHARE 0.005 /* of the time, or of the waiting that is caused */

enum { MOST_FILES = 40, BUDGET_BYTES = 3 << 19, LINE_BYTES = 12, LONGEST_LINE = 400, CONTEXT_LINES = 20, TAB_STOP = 8 };

static void add_to(json_t *object, const char *key, double amount)
{
    if (amount > 0)
        json_object_set_new(object, key, json_real(number_at(object, key) + amount));
}

static json_t *member_of(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static json_t *line_of(json_t *files, const char *path, int line)
{
    char number[16];
    snprintf(number, sizeof number, "%d", line);
    return member_of(member_of(member_of(files, path), "lines"), number);
}

static double *totals_of(struct cube *cube, enum metric_id metric)
{
    double *totals = xcalloc(cube->path_count, sizeof *totals);
    cube_path_totals(cube, cube_metric(cube, metric), totals);
    return totals;
}

static double *waiting_by_path(struct cube *cube)
{
    double *waiting = xcalloc(cube->path_count, sizeof *waiting);
    EACH_METRIC (id) {
        double *totals = metric_table[id].delay ? totals_of(cube, id) : NULL;
        for (uint32_t path = 0; totals && path < cube->path_count; path++)
            waiting[path] += totals[path];
        free(totals);
    }
    return waiting;
}

/* Which is laid on the function that called it. */
static bool is_system_work(const struct cube_region *region)
{
    return region->properties.origin == ORIGIN_SYSTEM_LIBRARY && cube_activity_of(region->properties) == CUBE_COMPUTING;
}

/* A call into a runtime has its time on its line. A function has it beside its definition, as samples divide it among
 * its lines. Returns the time that makes a file hot. */
static double add_paths(struct cube *cube, json_t *files)
{
    double *time = totals_of(cube, METRIC_execution), *delay = totals_of(cube, METRIC_delay);
    double *waiting = waiting_by_path(cube), ranked = sum_of(time, cube->path_count);
    for (uint32_t id = 0; id < cube->path_count; id++) {
        const struct cube_path *path = &cube->paths[id];
        while (path->links.parent != CUBE_NONE && is_system_work(&cube->regions[path->region]))
            path = &cube->paths[path->links.parent];
        const struct cube_region *region = &cube->regions[path->region];
        /* This makes nothing hot, as the findings do not rank it. */
        double unranked = region_is_start_or_end(region->properties.kind) ? time[id] : 0;
        ranked -= unranked;
        bool computes = cube_activity_of(region->properties) == CUBE_COMPUTING, has_site = !computes && path->line > 0;
        const char *file = has_site ? path->file : region->file;
        int number = has_site ? path->line : region->begin_line;
        if (number <= 0 || !*file || (region->properties.origin == ORIGIN_SYSTEM_LIBRARY && !has_site) ||
            time[id] + delay[id] <= 0)
            continue;
        json_t *line = line_of(files, file, number);
        add_to(member_of(files, file), "seconds", time[id]);
        add_to(member_of(files, file), "delay", delay[id]);
        add_to(member_of(files, file), "unranked", unranked);
        add_to(line, "unranked", unranked);
        if (computes) {
            json_t *function = member_of(member_of(line, "functions"), say_within(region->name, LONGEST_LINE));
            add_to(function, "seconds", time[id]);
            add_to(function, "delay", delay[id]);
        } else {
            add_to(line, "seconds", time[id]);
            add_to(line, "waiting", waiting[id]);
        }
    }
    free(time);
    free(delay);
    free(waiting);
    return HOT_SHARE * ranked;
}

static void add_samples(const json_t *run, json_t *files)
{
    size_t i;
    const json_t *line;
    json_array_foreach (json_object_get(run, "lines"), i, line) {
        const char *file = text_at(line, "file");
        add_to(line_of(files, file, (int)fmin(fmax(number_at(line, "line"), 0), INT32_MAX)), "seconds",
               number_at(line, "seconds"));
        if (strcmp(file, text_at(line, "function_file")) != 0)
            add_to(member_of(files, file), "seconds", number_at(line, "seconds"));
    }
}

static json_t *show_line(const char *begin, const char *end)
{
    char text[LONGEST_LINE + TAB_STOP + 1];
    size_t length = 0;
    for (end -= end > begin && end[-1] == '\r'; begin < end && length < LONGEST_LINE; begin++)
        do
            text[length++] = (char)(*begin == '\t' || *begin == '\f' || !*begin ? ' ' : *begin);
        while (*begin == '\t' && length % TAB_STOP);
    text[length] = '\0';
    return json_sprintf("%s%s", say("%s", text), begin < end ? "…" : "");
}

static bool is_near_time(const json_t *lines, int number)
{
    char key[16];
    for (int near = number - CONTEXT_LINES; near <= number + CONTEXT_LINES; near++) {
        snprintf(key, sizeof key, "%d", near);
        if (json_object_get(lines, key))
            return true;
    }
    return false;
}

/* By line number. A file that would take more than half of the room gives only the lines near those with time. */
static json_t *show_text(const char *text, size_t size, const json_t *lines, double *room)
{
    static const char mark[] = "\xef\xbb\xbf"; /* of byte order */
    const char *end = text + size;
    bool is_whole = (double)size * 2 < *room / 2; /* JSON may double it */
    json_t *shown = json_object();
    text += strncmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    for (int number = 1; text<end && * room> 0; number++) {
        const char *next = memchr(text, '\n', (size_t)(end - text));
        next = next ? next : end;
        if (is_whole || is_near_time(lines, number)) {
            json_t *line = show_line(text, next);
            *room -= (double)json_dumpb(line, NULL, 0, JSON_ENCODE_ANY) + LINE_BYTES;
            json_object_set_new(shown, say("%d", number), line);
        }
        text = next + 1;
    }
    return shown;
}

static void add_text(json_t *file, const char *path, double started, double *room)
{
    struct error err;
    size_t size = 0;
    const char *problem = *room > 0 ? source_why_unusable(started, path) : "does not fit into the page";
    char *text = problem ? NULL : file_read(path, &size, &err);
    if (text)
        json_object_set_new(file, "text", show_text(text, size, json_object_get(file, "lines"), room));
    else
        json_object_set_new(file, "problem", json_string(problem ? problem : "cannot be read"));
    free(text);
}

/* Where a report does not say, it is at least no later than the report. */
static double run_start(const json_t *digest)
{
    struct stat report;
    if (json_object_get(digest, "started") || stat(text_at(digest, "report"), &report) != 0)
        return number_at(digest, "started");
    return (double)report.st_mtime;
}

json_t *page_source(const struct page_content *content)
{
    json_t *by_path = json_object(), *all = json_array(), *hot = json_array(), *file;
    double least = add_paths(content->cube, by_path), room = BUDGET_BYTES;
    double started = run_start(content->digest);
    add_samples(content->run, by_path);
    double *weights = xcalloc(json_object_size(by_path), sizeof *weights);
    const char *path;
    json_object_foreach (by_path, path, file) {
        weights[json_array_size(all)] =
            fmax(number_at(file, "seconds") - number_at(file, "unranked"), number_at(file, "delay"));
        json_object_update_new(file, json_pack("{ss sf}", "path", path, "seconds", number_at(file, "seconds")));
        json_array_append(all, file);
    }
    uint32_t *order = order_by_size(weights, (uint32_t)json_array_size(all));
    size_t lacking = 0;
    for (size_t i = 0; i < json_array_size(all) && i < MOST_FILES && weights[order[i]] >= least; i++) {
        file = json_array_get(all, order[i]);
        add_text(file, text_at(file, "path"), started, &room);
        json_array_append(hot, file);
        if (*text_at(file, "problem") && !lacking++)
            complain("warning: the page lacks the text of %s, which %s", text_at(file, "path"),
                     text_at(file, "problem"));
    }
    if (lacking > 1)
        complain("warning: it lacks that of %s too, and names them", say_counted((double)lacking - 1, "other file"));
    if (!json_array_size(hot))
        complain("warning: the report names no source file; compile with -g, and measure again");
    free(order);
    free(weights);
    json_decref(all);
    json_decref(by_path);
    return json_pack("{so}", "files", hot);
}
