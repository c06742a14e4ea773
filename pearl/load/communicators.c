/* Resolves the raw definitions of groups, communicators, windows and topologies into indices. A group that is not
 * consecutive also gets a sorted copy of its members, for binary search. */
#include "common/sort.h"
#include "pearl/load/raw_defs.h"

#include <otf2/OTF2_Definitions.h>

static uint64_t member_key(const void *rank, const void *members)
{
    return ((const uint32_t *)members)[*(const uint32_t *)rank];
}

/* Its members are the last ones added, from `first` on. */
static uint32_t add_group(struct pearl_defs *defs, struct pearl_group group)
{
    group.size = (uint32_t)(defs->members.count - group.first);
    group.is_consecutive = true;
    for (uint32_t i = 1; i < group.size; i++)
        group.is_consecutive &= pearl_members(defs, &group)[i] == pearl_members(defs, &group)[0] + i;
    if (!group.is_consecutive) {
        index_array ranks = {0};
        for (uint32_t i = 0; i < group.size; i++)
            array_push(&ranks, i);
        stable_sort_array(&ranks, member_key, pearl_members(defs, &group));
        ARRAY_EACH (rank, &ranks)
            array_push(&defs->members, defs->members.items[group.first + *rank]);
        array_append(&defs->members, ranks.items, ranks.count);
        array_free(&ranks);
    }
    array_push(&defs->groups, group);
    return (uint32_t)defs->groups.count - 1;
}

static uint32_t resolve_group(struct raw_defs *raw, const struct raw_def *def, const struct raw_def *list)
{
    struct pearl_defs *defs = raw->defs;
    struct pearl_group group = {.first = defs->members.count,
                                .of_threads = def->group.paradigm != OTF2_PARADIGM_MPI &&
                                              def->group.paradigm != OTF2_PARADIGM_SHMEM,
                                .is_symmetric = def->group.paradigm == OTF2_PARADIGM_SHMEM,
                                .is_self = def->group.type == OTF2_GROUP_TYPE_COMM_SELF,
                                .global_ranks = def->group.flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS};
    ARRAY_EACH (member, &def->members) {
        uint32_t location = PEARL_NONE;
        if (def->group.type != OTF2_GROUP_TYPE_COMM_GROUP)
            location = pearl_index(&raw->location_ids, *member);
        else if (list && *member < list->members.count)
            location = pearl_index(&raw->location_ids, list->members.items[*member]);
        defs->bad_references += location == PEARL_NONE;
        array_push(&defs->members,
                   group.of_threads || location == PEARL_NONE ? location : pearl_process_of(defs, location));
    }
    return add_group(defs, group);
}

static void resolve_groups(struct raw_defs *raw)
{
    array_reserve(&raw->defs->members, 1);
    const struct raw_def *lists[UINT8_MAX + 1] = {0};
    /* The lists go first: where a producer gives a list and a group the same id, the group is meant. */
    ARRAY_EACH (def, &raw->of[RAW_GROUP])
        if (def->group.type == OTF2_GROUP_TYPE_COMM_LOCATIONS && !lists[def->group.paradigm]) {
            lists[def->group.paradigm] = def;
            pearl_ids_set(&raw->defs->group_ids, def->id, resolve_group(raw, def, NULL));
        }
    ARRAY_EACH (def, &raw->of[RAW_GROUP])
        if (def->group.type == OTF2_GROUP_TYPE_COMM_GROUP || def->group.type == OTF2_GROUP_TYPE_COMM_SELF)
            pearl_ids_set(&raw->defs->group_ids, def->id, resolve_group(raw, def, lists[def->group.paradigm]));
}

static void resolve_comms(struct raw_defs *raw)
{
    struct pearl_defs *defs = raw->defs;
    ARRAY_EACH (def, &raw->of[RAW_COMM]) {
        struct pearl_comm comm = {pearl_index(&defs->group_ids, def->comm.group),
                                  pearl_index(&defs->group_ids, def->comm.other_group)};
        if (comm.group == PEARL_NONE || (comm.other_group == PEARL_NONE) != (def->comm.other_group == PEARL_NONE) ||
            (comm.other_group != PEARL_NONE && defs->groups.items[comm.other_group].of_threads)) {
            defs->bad_references++;
            continue;
        }
        pearl_ids_set(&defs->comm_ids, def->id, (uint32_t)defs->comms.count);
        array_push(&defs->comms, comm);
    }
    struct pearl_group world = {.first = defs->members.count};
    for (uint32_t process = 0; process < defs->mpi_process_count; process++)
        array_push(&defs->members, process);
    defs->world = (uint32_t)defs->comms.count;
    array_push(&defs->comms, (struct pearl_comm){add_group(defs, world), PEARL_NONE});

    ARRAY_EACH (def, &raw->of[RAW_FILE])
        pearl_ids_set(&defs->file_comms, def->id, pearl_index(&defs->comm_ids, def->refers_to));
    ARRAY_EACH (def, &raw->of[RAW_WINDOW]) {
        uint32_t comm = pearl_index(&defs->comm_ids, def->refers_to);
        if (comm == PEARL_NONE) {
            defs->bad_references++;
            continue;
        }
        pearl_ids_set(&defs->window_ids, def->id, (uint32_t)defs->windows.count);
        array_push(&defs->windows, comm);
    }
}

static void place_in_topology(struct pearl_defs *defs, struct pearl_topology *topology,
                              const struct raw_def *coordinate)
{
    const struct pearl_group *group = &defs->groups.items[defs->comms.items[topology->comm].group];
    if (coordinate->refers_to >= group->size || coordinate->members.count != topology->dimensions.count)
        return;
    uint32_t member = pearl_members(defs, group)[coordinate->refers_to];
    if (member == PEARL_NONE)
        return;
    for (size_t i = 0; i < coordinate->members.count; i++)
        if (coordinate->members.items[i] >= topology->dimensions.items[i].size)
            return;
    array_push(&topology->locations, group->of_threads ? member : defs->processes.items[member].first_location);
    ARRAY_EACH (value, &coordinate->members)
        array_push(&topology->coordinates, (uint32_t)*value);
}

static void resolve_topologies(struct raw_defs *raw)
{
    struct pearl_defs *defs = raw->defs;
    struct pearl_ids dimensions = {0};
    struct pearl_ids topologies = {0};
    ARRAY_EACH (def, &raw->of[RAW_DIMENSION])
        pearl_ids_set(&dimensions, def->id, (uint32_t)(def - raw->of[RAW_DIMENSION].items));
    ARRAY_EACH (def, &raw->of[RAW_TOPOLOGY]) {
        struct pearl_topology topology = {.name = pearl_string(defs, def->name),
                                          .comm = pearl_index(&defs->comm_ids, def->refers_to)};
        if (topology.comm == PEARL_NONE)
            continue;
        ARRAY_EACH (id, &def->members) {
            uint32_t position = pearl_index(&dimensions, *id);
            if (position == PEARL_NONE)
                continue;
            const struct raw_def *dimension = &raw->of[RAW_DIMENSION].items[position];
            array_push(&topology.dimensions,
                       (struct pearl_dimension){pearl_string(defs, dimension->name), dimension->dimension.size,
                                                dimension->dimension.periodic});
        }
        pearl_ids_set(&topologies, def->id, (uint32_t)defs->topologies.count);
        array_push(&defs->topologies, topology);
    }
    ARRAY_EACH (def, &raw->of[RAW_COORDINATE]) {
        uint32_t topology = pearl_index(&topologies, def->id);
        if (topology != PEARL_NONE)
            place_in_topology(defs, &defs->topologies.items[topology], def);
    }
    pearl_ids_free(&dimensions);
    pearl_ids_free(&topologies);
}

void resolve_communicators(struct raw_defs *raw)
{
    resolve_groups(raw);
    resolve_comms(raw);
    resolve_topologies(raw);
}
