#include "tools/square/lines.h"
#include "tools/square/words.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#define LEAST_SHARE 0.05 /* of the function's lines */

enum { MOST_LINES = 5 };

struct line_total {
    const char *file;
    double line, seconds, weight;
};

static bool is_line_of(const json_t *line, const struct cube_region *region, enum line_choice choice)
{
    if (region->properties.origin == ORIGIN_SYSTEM_LIBRARY)
        return !strcmp(text_at(line, "callee"), region->name);
    return !strcmp(text_at(line, "function"), region->name) && !strcmp(text_at(line, "function_file"), region->file) &&
           number_at(line, "function_line") == region->begin_line && (choice != LINES_OWN || !*text_at(line, "callee"));
}

static int by_weight(const void *left, const void *right)
{
    const struct line_total *a = left, *b = right;
    return a->weight != b->weight ? (a->weight < b->weight) - (a->weight > b->weight)
                                  : (a->line > b->line) - (a->line < b->line);
}

void lines_add(const struct report *report, const struct cube_region *region, enum line_choice choice, json_t *entry)
{
    const char *weight = choice == LINES_UNEVEN_RANKS     ? "rank_excess_seconds"
                         : choice == LINES_UNEVEN_THREADS ? "thread_excess_seconds"
                                                          : "seconds";
    ARRAY(struct line_total) totals = {0};
    double sum = 0;
    size_t i;
    const json_t *line;
    json_array_foreach (json_object_get(report->run, "lines"), i, line) {
        if (!is_line_of(line, region, choice))
            continue;
        size_t k = 0;
        while (k < totals.count && (totals.items[k].line != number_at(line, "line") ||
                                    strcmp(totals.items[k].file, text_at(line, "file")) != 0))
            k++;
        array_extend(&totals, k + 1);
        struct line_total *total = &totals.items[k];
        *total =
            (struct line_total){text_at(line, "file"), number_at(line, "line"),
                                total->seconds + number_at(line, "seconds"), total->weight + number_at(line, weight)};
        sum += number_at(line, weight);
    }
    array_sort(&totals, by_weight);
    json_t *lines = json_array();
    for (i = 0; i < totals.count && i < MOST_LINES && sum > 0 && (!i || totals.items[i].weight >= LEAST_SHARE * sum);
         i++)
        json_array_append_new(lines, json_pack("{ss sI sf sf ss}", "file", totals.items[i].file, "line",
                                               (json_int_t)totals.items[i].line, "seconds", totals.items[i].seconds,
                                               "share", totals.items[i].weight / sum, "share_of",
                                               choice >= LINES_UNEVEN_RANKS ? "imbalance" : "time"));
    if (json_array_size(lines))
        json_object_set(entry, "lines", lines);
    json_decref(lines);
    array_free(&totals);
}

const char *source_why_unusable(double started, const char *file)
{
    enum { LARGEST_SOURCE = 1 << 26 };
    struct stat source;
    if (stat(file, &source) != 0)
        return errno == ENOENT ? "is not on this machine" : say("cannot be read: %s", strerror(errno));
    if (!S_ISREG(source.st_mode) || source.st_size > LARGEST_SOURCE)
        return "is no source file";
    return (double)source.st_mtime > started ? "has changed since the run began" : NULL;
}

const char *say_source_line(double started, const char *file, int line)
{
    FILE *stream = source_why_unusable(started, file) ? NULL : fopen(file, "re");
    if (!stream)
        return "";
    char *text = NULL;
    size_t size;
    ssize_t length = 0;
    while (line-- > 0 && (length = getline(&text, &size, stream)) > 0)
        continue;
    fclose(stream);
    ssize_t kept = 0;
    for (ssize_t i = 0; i < length; i++)
        if (!isspace((unsigned char)text[i]) || (kept && text[kept - 1] != ' '))
            text[kept++] = isspace((unsigned char)text[i]) ? ' ' : text[i];
    const char *said = kept ? say("%.*s", (int)(kept - (text[kept - 1] == ' ')), text) : "";
    free(text);
    return said;
}
