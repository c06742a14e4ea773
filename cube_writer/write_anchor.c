/* Cube's parser is a fixed grammar, not an XML parser: the order and spelling here are the ones it takes. Nothing is
 * indented, as that would be quadratic for deep call trees. */
#include "common/array.h"
#include "cube_writer/layout.h"
#include "cube_writer/write.h"

static void put_text(FILE *stream, const char *text)
{
    static const char specials[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
    for (;;) {
        size_t plain = strcspn(text, specials);
        fwrite(text, 1, plain, stream);
        if (!text[plain])
            return;
        fputs(entities[strchr(specials, text[plain]) - specials], stream);
        text += plain + 1;
    }
}

static void put_element(FILE *stream, const char *tag, const char *text)
{
    fprintf(stream, "<%s>", tag);
    put_text(stream, text);
    fprintf(stream, "</%s>", tag);
}

static void put_attribute(FILE *stream, const char *name, const char *value)
{
    fprintf(stream, " %s=\"", name);
    put_text(stream, value);
    fputc('"', stream);
}

static void put_pair(FILE *stream, const char *key, const char *value)
{
    fputs("<attr", stream);
    put_attribute(stream, "key", key);
    put_attribute(stream, "value", value);
    fputs("/>\n", stream);
}

/* The next entry of a tree in depth-first order, after closing the elements that end here. The children of an entry
 * that was not opened are passed over. */
static uint32_t advance(FILE *stream, const char *closing, const void *entries, size_t size, uint32_t id, bool opened)
{
#define LINKS(index) ((const struct cube_links *)((const char *)entries + (index)*size))
    if (opened && LINKS(id)->first_child != CUBE_NONE)
        return LINKS(id)->first_child;
    for (; id != CUBE_NONE; id = LINKS(id)->parent, opened = true) {
        if (opened)
            fputs(closing, stream);
        if (LINKS(id)->next_sibling != CUBE_NONE)
            return LINKS(id)->next_sibling;
    }
    return CUBE_NONE;
#undef LINKS
}

static void put_metrics(const struct cube *cube, FILE *stream, struct cube_layout *layout)
{
    static const char *const types[] = {
        [CUBE_DOUBLE] = "DOUBLE", [CUBE_INTEGER] = "INT64", [CUBE_MINIMUM] = "MINDOUBLE", [CUBE_MAXIMUM] = "MAXDOUBLE"};
    layout->metrics = xcalloc(cube->metric_count, sizeof *layout->metrics);
    fputs("<metrics>\n", stream);
    for (uint32_t id = 0; id != CUBE_NONE;) {
        const struct cube_metric *metric = &cube->metrics[id];
        if (!metric->hidden) {
            fprintf(stream, "<metric id=\"%u\" type=\"EXCLUSIVE\">\n", layout->metric_count);
            layout->metrics[layout->metric_count++] = id;
            put_element(stream, "disp_name", metric->title);
            put_element(stream, "uniq_name", metric->name);
            put_element(stream, "dtype", types[metric->type]);
            put_element(stream, "uom", metric->unit);
            put_element(stream, "url", "");
            put_element(stream, "descr", metric->description);
            fputc('\n', stream);
        }
        id = advance(stream, "</metric>\n", cube->metrics, sizeof *cube->metrics, id, !metric->hidden);
    }
    fputs("</metrics>\n", stream);
}

static void put_program(const struct cube *cube, FILE *stream)
{
    fputs("<program>\n", stream);
    for (uint32_t id = 0; id < cube->region_count; id++) {
        const struct cube_region *region = &cube->regions[id];
        fprintf(stream, "<region id=\"%u\"", id);
        put_attribute(stream, "mod", region->file);
        fprintf(stream, " begin=\"%d\" end=\"%d\">\n", region->begin_line ? region->begin_line : -1,
                region->end_line ? region->end_line : -1);
        put_element(stream, "name", region->name);
        put_element(stream, "mangled_name", region->mangled_name);
        put_element(stream, "paradigm", region->paradigm);
        put_element(stream, "role", region->role);
        fprintf(stream, "<url></url><descr>%s</descr>\n</region>\n", region_origin_words(region->properties.origin));
    }
    for (uint32_t id = 0, number = 0; id != CUBE_NONE; number++) {
        const struct cube_path *path = &cube->paths[id];
        fprintf(stream, "<cnode id=\"%u\"", number);
        if (path->line)
            fprintf(stream, " line=\"%d\"", path->line);
        if (*path->file)
            put_attribute(stream, "mod", path->file);
        fprintf(stream, " calleeId=\"%u\">\n", path->region);
        id = advance(stream, "</cnode>\n", cube->paths, sizeof *cube->paths, id, true);
    }
    fputs("</program>\n", stream);
}

/* The members of each owner as lists in the order of their ids. */
struct chains {
    uint32_t *first, *next;
};

static struct chains chain(uint32_t owner_count, uint32_t member_count, const uint32_t *first_owner, size_t stride)
{
    struct chains chains = {xcalloc(owner_count, sizeof(uint32_t)), xcalloc(member_count, sizeof(uint32_t))};
    memset(chains.first, 0xff, owner_count * sizeof(uint32_t));
    for (uint32_t member = member_count; member-- > 0;) {
        uint32_t owner = *(const uint32_t *)((const char *)first_owner + member * stride);
        chains.next[member] = chains.first[owner];
        chains.first[owner] = member;
    }
    return chains;
}

static void put_nodes(const struct cube *cube, FILE *stream, struct cube_layout *layout)
{
    static const char *const types[] = {[CUBE_THREAD] = "thread", [CUBE_GPU] = "gpu", [CUBE_METRIC_SOURCE] = "metric"};
    struct chains processes =
        chain(cube->node_count, cube->process_count, &cube->processes->node, sizeof *cube->processes);
    struct chains locations =
        chain(cube->process_count, cube->location_count, &cube->locations->process, sizeof *cube->locations);
    uint32_t node_number = 0, process_number = 0, location_number = 0;
    for (uint32_t node = 0; node != CUBE_NONE;) {
        fprintf(stream, "<systemtreenode Id=\"%u\">", node_number++);
        put_element(stream, "name", cube->nodes[node].name);
        put_element(stream, "class", cube->nodes[node].class_name);
        for (uint32_t process = processes.first[node]; process != CUBE_NONE; process = processes.next[process]) {
            if (locations.first[process] == CUBE_NONE) /* Cube refuses an empty group */
                continue;
            fprintf(stream, "\n<locationgroup Id=\"%u\">", process_number++);
            put_element(stream, "name", cube->processes[process].name);
            fprintf(stream, "<rank>%d</rank><type>process</type>\n", cube->processes[process].rank);
            for (uint32_t id = locations.first[process]; id != CUBE_NONE; id = locations.next[id]) {
                fprintf(stream, "<location Id=\"%u\">", location_number);
                layout->locations[location_number++] = id;
                put_element(stream, "name", cube->locations[id].name);
                fprintf(stream, "<rank>%d</rank><type>%s</type></location>\n", cube->locations[id].thread,
                        types[cube->locations[id].type]);
            }
            fputs("</locationgroup>", stream);
        }
        fputc('\n', stream);
        node = advance(stream, "</systemtreenode>\n", cube->nodes, sizeof *cube->nodes, node, true);
    }
    free(processes.first);
    free(processes.next);
    free(locations.first);
    free(locations.next);
}

static void put_topologies(const struct cube *cube, FILE *stream, const struct cube_layout *layout)
{
    uint32_t *numbers = xcalloc(cube->location_count, sizeof *numbers);
    for (uint32_t number = 0; number < cube->location_count; number++)
        numbers[layout->locations[number]] = number;
    fputs("<topologies>\n", stream);
    for (const struct cube_topology *grid = cube->topologies; grid && grid < cube->topologies + cube->topology_count;
         grid++) {
        fputs("<cart", stream);
        put_attribute(stream, "name", grid->name);
        fprintf(stream, " ndims=\"%zu\">\n", grid->dimension_count);
        for (size_t d = 0; d < grid->dimension_count; d++) {
            fputs("<dim", stream);
            put_attribute(stream, "name", grid->dimensions[d].name);
            fprintf(stream, " size=\"%u\" periodic=\"%s\"/>\n", grid->dimensions[d].size,
                    grid->dimensions[d].periodic ? "true" : "false");
        }
        for (size_t i = 0; i < grid->location_count; i++) {
            fprintf(stream, "<coord locId=\"%u\">", numbers[grid->locations[i]]);
            for (size_t d = 0; d < grid->dimension_count; d++)
                fprintf(stream, d ? " %u" : "%u", grid->coordinates[i * grid->dimension_count + d]);
            fputs("</coord>\n", stream);
        }
        fputs("</cart>\n", stream);
    }
    fputs("</topologies>\n", stream);
    free(numbers);
}

#define QUOTE(number) #number
#define AS_TEXT(number) QUOTE(number)

void cube_write_anchor(const struct cube *cube, FILE *stream, struct cube_layout *layout)
{
    static const struct cube_attribute fixed[] = {
        {"Creator", "Tarry " TARRY_VERSION},
        {CUBE_FORMAT_ATTRIBUTE, AS_TEXT(CUBE_FORMAT_VERSION)},
        {"CUBE_CT_AGGR", "SUM"},
    };
    *layout = (struct cube_layout){.locations = xcalloc(cube->location_count, sizeof(uint32_t))};
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<cube version=\"4.4\">\n", stream);
    for (size_t i = 0; i < LENGTH(fixed); i++)
        put_pair(stream, fixed[i].key, fixed[i].value);
    for (uint32_t i = 0; i < cube->attribute_count; i++) {
        /* A clustered call tree is written as it is stored, so Cube must not expand it again. */
        bool wanted = strncmp(cube->attributes[i].key, "CLUSTER", strlen("CLUSTER")) != 0;
        for (size_t k = 0; k < LENGTH(fixed); k++)
            wanted = wanted && strcmp(cube->attributes[i].key, fixed[k].key) != 0;
        if (wanted)
            put_pair(stream, cube->attributes[i].key, cube->attributes[i].value);
    }
    fputs("<doc><mirrors></mirrors></doc>\n", stream);
    put_metrics(cube, stream, layout);
    put_program(cube, stream);
    fputs("<system>\n", stream);
    put_nodes(cube, stream, layout);
    put_topologies(cube, stream, layout);
    fputs("</system>\n</cube>\n", stream);
}
