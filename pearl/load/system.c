/* Resolves the system tree: numbers hosts, processes and locations in the order that pearl/defs.h describes. */
#include "common/sort.h"
#include "pearl/devices.h"
#include "pearl/load/raw_defs.h"

#include <otf2/OTF2_Definitions.h>

/* The list of locations into which the paradigm's groups point, or NULL. */
static const struct raw_def *raw_locations_of(const struct raw_defs *raw, uint8_t paradigm)
{
    ARRAY_EACH (def, &raw->of[RAW_GROUP])
        if (def->group.type == OTF2_GROUP_TYPE_COMM_LOCATIONS && def->group.paradigm == paradigm)
            return def;
    return NULL;
}

static struct pearl_ids positions_of(const struct raw_defs *raw, enum raw_type type)
{
    struct pearl_ids ids = {0};
    for (size_t i = 0; i < raw->of[type].count; i++)
        pearl_ids_set(&ids, raw->of[type].items[i].id, (uint32_t)i);
    return ids;
}

/* Adds each node after its ancestors. One whose parent is unknown, or its own descendant, becomes a root. */
static struct pearl_ids resolve_nodes(struct raw_defs *raw)
{
    struct pearl_defs *defs = raw->defs;
    struct pearl_ids positions = positions_of(raw, RAW_NODE);
    struct pearl_ids indices = {0};
    bool *seen = xcalloc(raw->of[RAW_NODE].count, sizeof *seen);
    index_array chain = {0};
    for (uint32_t start = 0; start < raw->of[RAW_NODE].count; start++) {
        for (uint32_t at = start; at != PEARL_NONE && !seen[at];) {
            seen[at] = true;
            array_push(&chain, at);
            at = pearl_index(&positions, raw->of[RAW_NODE].items[at].node.parent);
        }
        while (chain.count) {
            const struct raw_def *def = &raw->of[RAW_NODE].items[chain.items[--chain.count]];
            array_push(&defs->nodes,
                       (struct pearl_node){pearl_string(defs, def->name), pearl_string(defs, def->node.class_name),
                                           pearl_index(&indices, def->node.parent)});
            pearl_ids_set(&indices, def->id, (uint32_t)defs->nodes.count - 1);
        }
    }
    if (!defs->nodes.count)
        array_push(&defs->nodes, (struct pearl_node){"machine", "machine", PEARL_NONE});
    array_free(&chain);
    free(seen);
    pearl_ids_free(&positions);
    return indices;
}

struct system_numbering {
    struct raw_defs *raw;
    struct pearl_ids group_positions, location_positions, nodes;
    struct pearl_ids processes; /* by location group */
    uint32_t *process_of;       /* by position of the location */
    bool *is_master;
};

static const struct raw_def *location_group(const struct system_numbering *numbering, uint32_t id)
{
    uint32_t position = pearl_index(&numbering->group_positions, id);
    return position == PEARL_NONE ? NULL : &numbering->raw->of[RAW_PROCESS].items[position];
}

/* An accelerator's group belongs to the process that created it. */
static uint32_t group_of(const struct system_numbering *numbering, const struct raw_def *location)
{
    const struct raw_def *group = location_group(numbering, location->location.process);
    return group && location_group(numbering, group->process.creator) ? group->process.creator
                                                                      : location->location.process;
}

static uint32_t add_process(struct system_numbering *numbering, uint32_t group_id)
{
    struct pearl_defs *defs = numbering->raw->defs;
    const struct raw_def *group = location_group(numbering, group_id);
    uint32_t node = group ? pearl_index(&numbering->nodes, group->process.node) : PEARL_NONE;
    defs->bad_references += !group;
    array_push(&defs->processes, (struct pearl_process_def){.node = node == PEARL_NONE ? 0 : node});
    array_push(&defs->process_names, group ? pearl_string(defs, group->name) : "Process");
    uint32_t process = (uint32_t)defs->processes.count - 1;
    if (pearl_index(&numbering->processes, group_id) == PEARL_NONE)
        pearl_ids_set(&numbering->processes, group_id, process);
    return process;
}

static void number_mpi_processes(struct system_numbering *numbering)
{
    struct raw_defs *raw = numbering->raw;
    const struct raw_def *world = raw_locations_of(raw, OTF2_PARADIGM_MPI);
    world = world ? world : raw_locations_of(raw, OTF2_PARADIGM_SHMEM);
    for (size_t rank = 0; world && rank < world->members.count; rank++) {
        uint32_t position = pearl_index(&numbering->location_positions, world->members.items[rank]);
        if (position == PEARL_NONE || numbering->is_master[position]) {
            raw->defs->bad_references++;
            continue;
        }
        numbering->is_master[position] = true;
        numbering->process_of[position] =
            add_process(numbering, group_of(numbering, &raw->of[RAW_LOCATION].items[position]));
    }
    raw->defs->mpi_process_count = (uint32_t)raw->defs->processes.count;
}

static uint64_t group_key(const void *item, const void *context)
{
    const struct system_numbering *numbering = context;
    return group_of(numbering, &numbering->raw->of[RAW_LOCATION].items[*(const uint32_t *)item]);
}

static enum pearl_location_type type_of(const struct raw_def *location)
{
    if (location->location.type == OTF2_LOCATION_TYPE_METRIC)
        return PEARL_METRIC_SOURCE;
    return location->location.type == OTF2_LOCATION_TYPE_ACCELERATOR_STREAM ? PEARL_GPU : PEARL_CPU_THREAD;
}

/* Within a process: the master, other threads, then the rest, each in the order of definition. */
static uint64_t location_key(const void *item, const void *context)
{
    static const uint32_t order_of_type[] = {[PEARL_CPU_THREAD] = 2, [PEARL_GPU] = 3, [PEARL_METRIC_SOURCE] = 4};
    const struct system_numbering *numbering = context;
    uint32_t position = *(const uint32_t *)item;
    const struct raw_def *def = &numbering->raw->of[RAW_LOCATION].items[position];
    uint32_t order =
        strcmp(pearl_string(numbering->raw->defs, def->name), "Master thread") == 0 ? 1 : order_of_type[type_of(def)];
    return pearl_pair(numbering->process_of[position], numbering->is_master[position] ? 0 : order);
}

static uint32_t device_of(const struct pearl_defs *defs, uint32_t location)
{
    uint32_t first = pearl_is_stream(defs, location)
                         ? pearl_find_device(defs, location - pearl_thread_of(defs, location), location,
                                             defs->location_names.items[location])
                         : PEARL_NONE;
    return first == PEARL_NONE ? location : first;
}

static void number_locations(struct system_numbering *numbering)
{
    struct raw_defs *raw = numbering->raw;
    struct pearl_defs *defs = raw->defs;
    index_array order = {0};
    for (uint32_t position = 0; position < raw->of[RAW_LOCATION].count; position++)
        if (pearl_index(&numbering->location_positions, raw->of[RAW_LOCATION].items[position].id) == position)
            array_push(&order, position);
    stable_sort_array(&order, group_key, numbering);
    ARRAY_EACH (position, &order) {
        uint32_t group = group_of(numbering, &raw->of[RAW_LOCATION].items[*position]);
        uint32_t process = pearl_index(&numbering->processes, group);
        if (!numbering->is_master[*position])
            numbering->process_of[*position] = process == PEARL_NONE ? add_process(numbering, group) : process;
    }
    stable_sort_array(&order, location_key, numbering);
    ARRAY_EACH (position, &order) {
        const struct raw_def *def = &raw->of[RAW_LOCATION].items[*position];
        struct pearl_process_def *process = &defs->processes.items[numbering->process_of[*position]];
        if (!process->location_count++)
            process->first_location = (uint32_t)defs->locations.count;
        pearl_ids_set(&raw->location_ids, def->id, (uint32_t)defs->locations.count);
        array_push(&defs->locations, (struct pearl_location_def){def->id, def->location.events,
                                                                 numbering->process_of[*position], type_of(def), 0});
        array_push(&defs->location_names, pearl_string(defs, def->name));
        array_last(&defs->locations)->device = device_of(defs, (uint32_t)defs->locations.count - 1);
        defs->cpu_thread_count += type_of(def) == PEARL_CPU_THREAD;
    }
    array_free(&order);
}

void resolve_system(struct raw_defs *raw)
{
    size_t count = raw->of[RAW_LOCATION].count;
    struct system_numbering numbering = {.raw = raw,
                                         .group_positions = positions_of(raw, RAW_PROCESS),
                                         .location_positions = positions_of(raw, RAW_LOCATION),
                                         .nodes = resolve_nodes(raw),
                                         .process_of = xcalloc(count, sizeof(uint32_t)),
                                         .is_master = xcalloc(count, sizeof(bool))};
    number_mpi_processes(&numbering);
    number_locations(&numbering);
    pearl_ids_free(&numbering.group_positions);
    pearl_ids_free(&numbering.location_positions);
    pearl_ids_free(&numbering.nodes);
    pearl_ids_free(&numbering.processes);
    free(numbering.process_of);
    free(numbering.is_master);
}
