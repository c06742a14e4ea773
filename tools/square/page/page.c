#include "tools/square/page/page.h"
#include "common/files.h"
#include "common/intern.h"
#include "cube_writer/tree.h"
#include "tools/square/listing/tables.h"
#include "tools/square/page/source.h"
#include "tools/square/page/timeline.h"
#include "tools/square/page/values.h"

#define NAME_BUDGET 4800000 /* characters, shared by the regions */

#define PAGE_JSON (JSON_COMPACT | JSON_REAL_PRECISION(12))
#define MOST_BYTES 19500000

/* From embedded.S, each with a closing zero byte. */
extern const char page_html[], page_style[], page_script[];

static json_int_t index_or_none(uint32_t id)
{
    return id == CUBE_NONE ? -1 : (json_int_t)id;
}

static json_t *describe_metrics(const struct cube *cube, const json_t *cells)
{
    static const char *const ways[] = {
        [CUBE_DOUBLE] = "sum", [CUBE_INTEGER] = "sum", [CUBE_MINIMUM] = "min", [CUBE_MAXIMUM] = "max"};
    json_t *metrics = json_array();
    uint32_t *numbers = xcalloc(cube->metric_count, sizeof *numbers);
    for (uint32_t id = next_metric(cube, CUBE_NONE); id != CUBE_NONE; id = next_metric(cube, id)) {
        const struct cube_metric *metric = &cube->metrics[id];
        numbers[id] = json_array_size(metrics);
        json_array_append_new(
            metrics, json_pack("{sI ss ss ss* ss ss ss sO}", "parent",
                               metric->links.parent == CUBE_NONE ? (json_int_t)-1 : numbers[metric->links.parent],
                               "name", metric->name, "title", metric->title, "words", metric_table[metric->id].words,
                               "description", metric->description, "unit", metric->unit, "combine", ways[metric->type],
                               "cells", json_array_get(cells, id)));
    }
    free(numbers);
    return metrics;
}

/* [cnode, path, ...]: from that cnode on, those that are not shown are counted in that path. */
static json_t *describe_folding(const struct cube *cube, const struct page_paths *shown)
{
    json_t *runs = json_array();
    uint32_t owner = CUBE_NONE;
    for (uint32_t path = 0; path < cube->path_count; path++)
        if (shown->kept[shown->owner[path]] != path && shown->owner[path] != owner) {
            owner = shown->owner[path];
            json_array_append_new(runs, json_integer(path));
            json_array_append_new(runs, json_integer(owner));
        }
    return runs;
}

static void describe_program(json_t *data, const struct cube *cube, const struct page_paths *shown)
{
    json_t *regions = json_array(), *paths = json_array(), *site_files = json_array();
    struct intern files = {0};
    size_t widest = NAME_BUDGET / (1 + (shown->count < cube->region_count ? shown->count : cube->region_count));
    uint32_t *numbers = xcalloc(cube->region_count, sizeof *numbers); /* 1 + the index, once it is used */
    for (uint32_t i = 0; i < shown->count; i++) {
        const struct cube_path *path = &cube->paths[shown->kept[i]];
        const struct cube_region *region = &cube->regions[path->region];
        if (!numbers[path->region]) {
            json_array_append_new(regions, json_pack("[ssib]", say_within(region->name, widest), region->file,
                                                     region->begin_line,
                                                     cube_activity_of(region->properties) == CUBE_COMPUTING));
            numbers[path->region] = json_array_size(regions);
        }
        uint32_t file = intern_text(&files, path->file);
        if (file == json_array_size(site_files))
            json_array_append_new(site_files, json_string(path->file));
        json_array_append_new(
            paths,
            json_pack("[IIIsIi]", path->links.parent == CUBE_NONE ? (json_int_t)-1 : shown->owner[path->links.parent],
                      (json_int_t)numbers[path->region] - 1, (json_int_t)shown->kept[i],
                      say_place(path->file, path->line), (json_int_t)file, path->line));
    }
    free(numbers);
    intern_free(&files);
    json_object_update_new(data, json_pack("{so so so so sI}", "regions", regions, "paths", paths, "site_files",
                                           site_files, "folding", describe_folding(cube, shown), "folded_paths",
                                           (json_int_t)cube->path_count - shown->count));
}

static const char *name_or_number(const char *name, const char *noun, int number)
{
    return *name ? name : say("%s %d", noun, number);
}

static json_t *describe_topology(const struct cube_topology *grid)
{
    json_t *dimensions = json_array(), *places = json_array();
    for (size_t d = 0; d < grid->dimension_count; d++)
        json_array_append_new(dimensions, json_pack("{ss sI}", "name", grid->dimensions[d].name, "size",
                                                    (json_int_t)grid->dimensions[d].size));
    for (size_t i = 0; i < grid->location_count; i++) {
        json_array_append_new(places, json_integer(grid->locations[i]));
        for (size_t d = 0; d < grid->dimension_count; d++)
            json_array_append_new(places, json_integer(grid->coordinates[i * grid->dimension_count + d]));
    }
    return json_pack("{ss so so}", "name", grid->name, "dimensions", dimensions, "places", places);
}

static void describe_system(json_t *data, const struct cube *cube)
{
    enum { MOST_TOPOLOGIES = 8 };
    json_t *nodes = json_array(), *processes = json_array(), *locations = json_array(), *topologies = json_array();
    for (uint32_t i = 0; i < cube->node_count; i++)
        json_array_append_new(nodes, json_pack("[Is]", index_or_none(cube->nodes[i].links.parent),
                                               name_or_number(cube->nodes[i].name, "Node", (int)i)));
    for (uint32_t i = 0; i < cube->process_count; i++)
        json_array_append_new(processes,
                              json_pack("[Isi]", (json_int_t)cube->processes[i].node,
                                        name_or_number(cube->processes[i].name, "Rank", cube->processes[i].rank),
                                        cube->processes[i].rank));
    for (uint32_t i = 0; i < cube->location_count; i++)
        json_array_append_new(locations,
                              json_pack("[Isib]", (json_int_t)cube->locations[i].process,
                                        name_or_number(cube->locations[i].name, "Thread", cube->locations[i].thread),
                                        cube->locations[i].thread, cube->locations[i].type == CUBE_THREAD));
    for (uint32_t i = 0; i < cube->topology_count && i < MOST_TOPOLOGIES; i++)
        json_array_append_new(topologies, describe_topology(&cube->topologies[i]));
    json_object_update_new(data, json_pack("{so so so so}", "nodes", nodes, "processes", processes, "locations",
                                           locations, "topologies", topologies));
}

/* Of the waits, which can be large, the page needs only the worst instances. */
static json_t *describe_analysis(json_t *analysis)
{
    json_t *waits = json_array(), *wait;
    size_t i;
    json_array_foreach (json_object_get(analysis, "waits"), i, wait)
        if (json_object_get(json_object_get(wait, "worst"), "timeline"))
            json_array_append_new(waits,
                                  json_pack("{ss sO? sO}", "metric", text_at(wait, "metric"), "cnode",
                                            json_object_get(wait, "cnode"), "worst", json_object_get(wait, "worst")));
    return json_pack("{so sO* sO*}", "waits", waits, "patterns", json_object_get(analysis, "patterns"), "matrix",
                     json_object_get(analysis, "matrix"));
}

/* With every '<' escaped, no name can end the script element or open a comment in it. */
static int put_escaped(const char *text, size_t size, void *stream)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] == '<')
            fputs_unlocked("\\u003c", stream);
        else
            fputc_unlocked(text[i], stream);
    return 0;
}

static void put_base64(FILE *stream, const byte_array *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < bytes->count; at += 3) {
        size_t left = bytes->count - at;
        uint32_t bits =
            bytes->items[at] << 16 | (left > 1 ? bytes->items[at + 1] << 8 : 0) | (left > 2 ? bytes->items[at + 2] : 0);
        for (size_t i = 0; i < 4; i++)
            fputc_unlocked(i <= left ? digits[bits >> (18 - 6 * i) & 63] : '=', stream);
    }
}

/* browser/index.html names what goes where as {{style}} and the like. */
static void fill_template(FILE *stream, const json_t *data, const byte_array *bytes)
{
    const char *rest = page_html;
    for (const char *mark; (mark = strstr(rest, "{{")); rest = strstr(mark, "}}") + 2) {
        fwrite(rest, 1, mark - rest, stream);
#define IS(name) (strncmp(mark, "{{" name "}}", strlen("{{" name "}}")) == 0)
        if (IS("data"))
            json_dump_callback(data, put_escaped, stream, PAGE_JSON);
        else if (IS("values"))
            put_base64(stream, bytes);
        else
            fputs(IS("style") ? page_style : page_script, stream);
#undef IS
    }
    fputs(rest, stream);
}

bool page_write(const char *file, const struct page_content *content, struct error *err)
{
    struct cube *cube = content->cube;
    json_t *digest = content->digest, *analysis = content->analysis, *run = content->run;
    struct output output;
    if (!output_open(&output, file, err))
        return false;
    struct page_paths paths = page_paths_choose(cube, digest);
    json_t *data =
        json_pack("{sO so sO? sO? so* so*}", "digest", digest, "analysis", describe_analysis(analysis), "throttled",
                  json_object_get(run, "throttled"), "files", json_object_get(run, "files"), "timeline",
                  page_timeline(content), "source", content->with_source ? page_source(content) : NULL);
    bool is_difference = json_object_get(digest, "before") || cube_attribute(cube, DIFFERENCE_ATTRIBUTE);
    json_object_set_new(data, "is_difference", json_boolean(is_difference));
    describe_program(data, cube, &paths);
    describe_system(data, cube);
    /* The values get what the rest leaves. */
    size_t rest = json_dumpb(data, NULL, 0, PAGE_JSON) + strlen(page_script) + strlen(page_style);
    struct page_values values = page_values_pack(cube, &paths, rest < MOST_BYTES ? MOST_BYTES - rest : 0);
    json_object_update_new(data, json_pack("{so so sI}", "metrics", describe_metrics(cube, values.cells), "rows",
                                           values.rows, "width", (json_int_t)values.width));
    fill_template(output.stream, data, &values.bytes);
    bool ok = cube_check(cube, err) && output_commit(&output, err);
    output_discard(&output);
    json_decref(data);
    json_decref(values.cells);
    array_free(&values.bytes);
    page_paths_free(&paths);
    return ok;
}
