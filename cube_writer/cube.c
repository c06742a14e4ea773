/* The definitions of a cube. Values are in values.c. */
#include "cube_writer/otf2_words.h"
#include "cube_writer/store.h"
#include "cube_writer/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

/* Capacities are powers of two, so a count tells when its array is full. */
#define APPEND(array, count, ...)                                                          \
    do {                                                                                   \
        __typeof__(*(array)) appended = (__VA_ARGS__);                                     \
        if (((count) & ((count)-1)) == 0)                                                  \
            (array) = xrealloc(array, (count) ? 2 * (size_t)(count) : 1, sizeof *(array)); \
        (array)[(count)++] = appended;                                                     \
    } while (0)

static const struct cube_links unlinked = {CUBE_NONE, CUBE_NONE, CUBE_NONE, CUBE_NONE};

/* Paths, nodes and metrics all start with their links. */
static void link_entry(void *entries, size_t entry_size, uint32_t id, uint32_t parent, uint32_t *last_root)
{
#define LINKS(index) ((struct cube_links *)((char *)entries + (index)*entry_size))
    uint32_t *last = parent == CUBE_NONE ? last_root : &LINKS(parent)->last_child;
    if (*last != CUBE_NONE)
        LINKS(*last)->next_sibling = id;
    else if (parent != CUBE_NONE)
        LINKS(parent)->first_child = id;
    *last = id;
    LINKS(id)->parent = parent;
    LINKS(id)->next_sibling = CUBE_NONE;
#undef LINKS
}

struct cube *cube_create(void)
{
    struct cube *cube = xcalloc(1, sizeof *cube);
    cube->store = xcalloc(1, sizeof *cube->store);
    cube->store->last_root_path = cube->store->last_root_node = cube->store->last_root_metric = CUBE_NONE;
    memset(cube->metric_by_id, 0xff, sizeof cube->metric_by_id);
    return cube;
}

void cube_free(struct cube *cube)
{
    if (!cube)
        return;
    for (uint32_t i = 0; i < cube->metric_count; i++) {
        array_free(&cube->metrics[i].values->cells);
        array_free(&cube->metrics[i].values->terms);
        free(cube->metrics[i].values->row_starts);
    }
    struct cube_store *store = cube->store;
    ARRAY_EACH (block, &store->blocks)
        free(*block);
    array_free(&store->blocks);
    intern_free(&store->texts);
    map_free(&store->metric_by_name);
    if (store->mapping)
        munmap(store->mapping, store->mapping_size);
    void *arrays[] = {cube->regions,    cube->paths,   cube->nodes,      cube->processes, cube->locations,
                      cube->topologies, cube->metrics, cube->attributes, cube->members,   store};
    for (size_t i = 0; i < LENGTH(arrays); i++)
        free(arrays[i]);
    free(cube);
}

bool cube_fail(struct cube *cube, const char *format, ...)
{
    if (!cube->store->failed) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(cube->store->failure.message, sizeof cube->store->failure.message, format, arguments);
        va_end(arguments);
    }
    cube->store->failed = true;
    return false;
}

bool cube_check(const struct cube *cube, struct error *err)
{
    if (cube->store->failed)
        *err = cube->store->failure;
    return !cube->store->failed;
}

void *cube_allocate(struct cube *cube, size_t count, size_t size)
{
    void *block = xcalloc(count, size);
    array_push(&cube->store->blocks, block);
    return block;
}

static void *keep(struct cube *cube, const void *bytes, size_t size)
{
    void *copy = cube_allocate(cube, size + 1, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

const char *cube_text(struct cube *cube, const char *text)
{
    char *clean = xstrdup(text ? text : "");
    cube_clean_text(clean, strlen(clean));
    uint32_t number = intern_text(&cube->store->texts, clean);
    free(clean);
    return intern_at(&cube->store->texts, number);
}

uint32_t cube_add_region(struct cube *cube, const struct cube_region *region)
{
    APPEND(cube->regions, cube->region_count,
           (struct cube_region){
               .name = cube_text(cube, region->name),
               .mangled_name = cube_text(cube, region->mangled_name ? region->mangled_name : region->name),
               .file = cube_text(cube, region->file),
               .paradigm = cube_text(cube, region->paradigm ? region->paradigm : "unknown"),
               .role = cube_text(cube, region->role ? region->role : "unknown"),
               .begin_line = region->begin_line > 0 ? region->begin_line : 0,
               .end_line = region->end_line > 0 ? region->end_line : 0,
           });
    struct cube_region *added = &cube->regions[cube->region_count - 1];
    added->properties = cube_region_properties(added, region->properties.origin);
    return cube->region_count - 1;
}

static uint32_t refuse(struct cube *cube, const char *what)
{
    cube_fail(cube, "%s of the report refers to something that is not defined", what);
    return CUBE_NONE;
}

uint32_t cube_add_path(struct cube *cube, uint32_t parent, uint32_t region, const char *site_file, int site_line)
{
    if ((parent != CUBE_NONE && parent >= cube->path_count) || region >= cube->region_count)
        return refuse(cube, "a call path");
    uint32_t id = cube->path_count;
    APPEND(cube->paths, cube->path_count,
           (struct cube_path){unlinked, region, site_line > 0 ? site_line : 0, cube_text(cube, site_file)});
    link_entry(cube->paths, sizeof *cube->paths, id, parent, &cube->store->last_root_path);
    return id;
}

uint32_t cube_next_path(const struct cube *cube, uint32_t path, uint32_t top)
{
    if (cube->paths[path].links.first_child != CUBE_NONE)
        return cube->paths[path].links.first_child;
    for (; path != top; path = cube->paths[path].links.parent)
        if (cube->paths[path].links.next_sibling != CUBE_NONE)
            return cube->paths[path].links.next_sibling;
    return CUBE_NONE;
}

uint32_t cube_add_node(struct cube *cube, uint32_t parent, const char *name, const char *class_name)
{
    if (parent != CUBE_NONE && parent >= cube->node_count)
        return refuse(cube, "a system node");
    uint32_t id = cube->node_count;
    APPEND(cube->nodes, cube->node_count,
           (struct cube_node){unlinked, cube_text(cube, name), cube_text(cube, class_name)});
    link_entry(cube->nodes, sizeof *cube->nodes, id, parent, &cube->store->last_root_node);
    return id;
}

uint32_t cube_add_process(struct cube *cube, uint32_t node, const char *name, int rank)
{
    if (node >= cube->node_count)
        return refuse(cube, "a process");
    APPEND(cube->processes, cube->process_count, (struct cube_process){cube_text(cube, name), node, rank});
    return cube->process_count - 1;
}

uint32_t cube_add_location(struct cube *cube, uint32_t process, const char *name, int thread,
                           enum cube_location_type type)
{
    if (process >= cube->process_count)
        return refuse(cube, "a location");
    APPEND(cube->locations, cube->location_count,
           (struct cube_location){cube_text(cube, name), process, thread, type, false});
    return cube->location_count - 1;
}

void cube_add_topology(struct cube *cube, const struct cube_topology *topology)
{
    size_t rank = topology->dimension_count, count = topology->location_count;
    bool sound = rank > 0;
    for (size_t i = 0; i < count; i++) {
        sound = sound && topology->locations[i] < cube->location_count;
        for (size_t d = 0; d < rank; d++)
            sound = sound && topology->coordinates[i * rank + d] < topology->dimensions[d].size;
    }
    struct cube_dimension *dimensions = keep(cube, topology->dimensions, rank * sizeof *dimensions);
    for (size_t d = 0; d < rank; d++) {
        dimensions[d].name = cube_text(cube, dimensions[d].name);
        sound = sound && dimensions[d].size > 0;
    }
    if (!sound) /* Cube would refuse the whole report over it */
        return;
    APPEND(cube->topologies, cube->topology_count,
           (struct cube_topology){cube_text(cube, topology->name), rank, dimensions, count,
                                  keep(cube, topology->locations, count * sizeof(uint32_t)),
                                  keep(cube, topology->coordinates, count * rank * sizeof(uint32_t))});
}

void cube_set_attribute(struct cube *cube, const char *key, const char *value)
{
    struct cube_attribute attribute = {cube_text(cube, key), cube_text(cube, value)};
    for (uint32_t i = 0; i < cube->attribute_count; i++)
        if (cube->attributes[i].key == attribute.key) {
            cube->attributes[i] = attribute;
            return;
        }
    APPEND(cube->attributes, cube->attribute_count, attribute);
}

const char *cube_attribute(const struct cube *cube, const char *key)
{
    for (uint32_t i = 0; i < cube->attribute_count; i++)
        if (strcmp(cube->attributes[i].key, key) == 0)
            return cube->attributes[i].value;
    return NULL;
}

void cube_add_member(struct cube *cube, const char *name, const void *bytes, size_t size)
{
    APPEND(cube->members, cube->member_count,
           (struct cube_member){cube_text(cube, name), keep(cube, bytes, size), size});
}

const struct cube_member *cube_find_member(const struct cube *cube, const char *name)
{
    for (uint32_t i = 0; i < cube->member_count; i++)
        if (strcmp(cube->members[i].name, name) == 0)
            return &cube->members[i];
    return NULL;
}

uint32_t cube_find_metric(const struct cube *cube, const char *name)
{
    char *clean = xstrdup(name);
    cube_clean_text(clean, strlen(clean));
    const uint64_t *metric =
        map_find(&cube->store->metric_by_name, intern_find(&cube->store->texts, clean, strlen(clean)));
    free(clean);
    return metric ? (uint32_t)*metric : CUBE_NONE;
}

static void name_metric(struct cube *cube, uint32_t metric, const char *name)
{
    cube->metrics[metric].name = cube_text(cube, name);
    cube->metrics[metric].id = metric_named(name);
    if (cube->metrics[metric].id)
        cube->metric_by_id[cube->metrics[metric].id] = metric;
    *map_at(&cube->store->metric_by_name, intern_text(&cube->store->texts, cube->metrics[metric].name)) = metric;
}

uint32_t cube_add_metric(struct cube *cube, const struct cube_metric_definition *definition)
{
    uint32_t id = cube_find_metric(cube, definition->name);
    uint32_t parent = definition->parent ? cube_find_metric(cube, definition->parent) : CUBE_NONE;
    if (id != CUBE_NONE || (definition->parent && parent == CUBE_NONE))
        return id;

    bool inherits = !definition->unit && parent != CUBE_NONE;
    id = cube->metric_count;
    APPEND(cube->metrics, cube->metric_count,
           (struct cube_metric){
               .links = unlinked,
               .title = cube_text(cube, definition->title ? definition->title : definition->name),
               .description = cube_text(cube, definition->description),
               .unit = inherits ? cube->metrics[parent].unit : cube_text(cube, definition->unit),
               .type = inherits ? cube->metrics[parent].type : definition->type,
               .values = cube_allocate(cube, 1, sizeof(struct cube_values)),
           });
    link_entry(cube->metrics, sizeof *cube->metrics, id, parent, &cube->store->last_root_metric);
    name_metric(cube, id, definition->name);
    return id;
}

void cube_set_aside(struct cube *cube, uint32_t metric, enum metric_id as)
{
    cube->metric_by_id[cube->metrics[metric].id] = CUBE_NONE;
    map_remove(&cube->store->metric_by_name, intern_text(&cube->store->texts, cube->metrics[metric].name), NULL);
    name_metric(cube, metric, metric_table[as].name);
    cube->metrics[metric].hidden = true;
}

void cube_adopt_metric(struct cube *cube, uint32_t metric, uint32_t parent)
{
    uint32_t top = parent, before = 0;
    while (cube->metrics[top].links.parent != CUBE_NONE)
        top = cube->metrics[top].links.parent;
    if (metric == 0 || metric == top || cube->metrics[metric].links.parent != CUBE_NONE)
        return;
    while (cube->metrics[before].links.next_sibling != metric)
        before = cube->metrics[before].links.next_sibling;
    cube->metrics[before].links.next_sibling = cube->metrics[metric].links.next_sibling;
    if (cube->store->last_root_metric == metric)
        cube->store->last_root_metric = before;
    link_entry(cube->metrics, sizeof *cube->metrics, metric, parent, &cube->store->last_root_metric);
}
