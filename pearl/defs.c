#include "pearl/defs.h"

#include "pearl/load/raw_defs.h"
#include "pearl/load/shared_defs.h"

#include <math.h>
#include <otf2/OTF2_Definitions.h>

enum { SMALL_ID = 1 << 20 };

void pearl_ids_set(struct pearl_ids *ids, uint64_t id, uint32_t index)
{
    if (id >= SMALL_ID) {
        *map_at(&ids->large, id) = index;
        return;
    }
    array_extend(&ids->small, id + 1);
    ids->small.items[id] = index + 1;
}

void pearl_ids_free(struct pearl_ids *ids)
{
    array_free(&ids->small);
    map_free(&ids->large);
}

const char *pearl_keep_text(struct pearl_defs *defs, const char *text)
{
    return intern_at(&defs->texts, intern_text(&defs->texts, text));
}

const char *pearl_string(const struct pearl_defs *defs, uint32_t id)
{
    uint32_t text = pearl_index(&defs->string_ids, id);
    return intern_at(&defs->texts, text == PEARL_NONE ? 0 : text);
}

static uint32_t id_named(const struct raw_defs *raw, enum raw_type type, const char *name)
{
    uint32_t id = PEARL_NONE;
    ARRAY_EACH (def, &raw->of[type])
        if (strcmp(pearl_string(raw->defs, def->name), name) == 0)
            id = (uint32_t)def->id;
    return id;
}

static void resolve_attributes(struct raw_defs *raw)
{
    static const char *const names[PEARL_ATTRIBUTE_COUNT] = {
        [PEARL_SITE] = "tarry:site",
        [PEARL_VISITS] = "tarry:visits",
        [PEARL_POLLING] = "tarry:polling",
        [PEARL_PROBE_COMM] = "tarry:probe_comm",
        [PEARL_PROBE_SOURCE] = "tarry:probe_source",
        [PEARL_PROBE_TAG] = "tarry:probe_tag",
        [PEARL_SOURCES] = "tarry:sources",
        [PEARL_PARENT_COMM] = "tarry:comm",
        [PEARL_ANY_SOURCE] = "tarry:any_source",
        [PEARL_EXPOSURE] = "tarry:exposure",
        [PEARL_ADDRESS] = "tarry:address",
        [PEARL_EXTENT] = "tarry:extent",
        [PEARL_STREAM] = "CUDA_STREAM_REF",
        [PEARL_STREAM + 1] = "OPENCL_QUEUE_REF",
        [PEARL_PART_OF_TIME] = TIME_PART_ATTRIBUTES,
    };
    struct pearl_defs *defs = raw->defs;
    for (int attribute = 0; attribute < PEARL_ATTRIBUTE_COUNT; attribute++) {
        defs->attributes[attribute] = id_named(raw, RAW_ATTRIBUTE, names[attribute]);
        defs->has_attributes |= defs->attributes[attribute] != PEARL_NONE;
    }
}

static void resolve_parameters(struct raw_defs *raw)
{
    static const char *const names[PEARL_PARAMETER_COUNT] = {
        [PEARL_PARAMETER_BARRIER] = "tarry:barrier",
        [PEARL_PARAMETER_SINK] = "tarry:sink",
        [PEARL_PARAMETER_SOURCE] = "tarry:source",
        [PEARL_PARAMETER_TURN] = "tarry:turn",
        [PEARL_PARAMETER_TASKLOOP] = "tarry:taskloop",
        [PEARL_PARAMETER_OF_TASKLOOP] = "tarry:of_taskloop",
        [PEARL_PARAMETER_DEPEND_IN] = "tarry:depend_in",
        [PEARL_PARAMETER_DEPEND_OUT] = "tarry:depend_out",
        [PEARL_PARAMETER_DEPEND_MUTEXINOUTSET] = "tarry:depend_mutexinoutset",
        [PEARL_PARAMETER_DEPEND_INOUTSET] = "tarry:depend_inoutset",
        [PEARL_PARAMETER_NOTIFY] = "tarry:notify",
        [PEARL_PARAMETER_UNLOCK] = "tarry:unlock",
        [PEARL_PARAMETER_WOKEN] = "tarry:woken",
        [PEARL_PARAMETER_POOL_TASK] = "tarry:pool_task",
        [PEARL_PARAMETER_LAUNCH] = "tarry:launch",
        [PEARL_PARAMETER_AWAITS] = "tarry:awaits",
        [PEARL_PARAMETER_OPERATION] = "tarry:operation",
        [PEARL_PARAMETER_AFTER] = "tarry:after",
        [PEARL_PARAMETER_BYTES] = "tarry:bytes",
    };
    for (int parameter = 0; parameter < PEARL_PARAMETER_COUNT; parameter++)
        raw->defs->parameters[parameter] = id_named(raw, RAW_PARAMETER, names[parameter]);
    raw->defs->names_operations = raw->defs->parameters[PEARL_PARAMETER_OPERATION] != PEARL_NONE;
}

static enum pearl_counter_mode counter_mode(OTF2_MetricMode mode)
{
    if ((mode & OTF2_METRIC_VALUE_MASK) == OTF2_METRIC_VALUE_ABSOLUTE)
        return PEARL_LEVEL;
    return mode == OTF2_METRIC_ACCUMULATED_START || mode == OTF2_METRIC_ACCUMULATED_POINT ? PEARL_RUNNING_TOTAL
                                                                                          : PEARL_AMOUNT;
}

static void resolve_counters(struct raw_defs *raw)
{
    struct pearl_defs *defs = raw->defs;
    struct pearl_ids counters = {0};
    ARRAY_EACH (def, &raw->of[RAW_COUNTER]) {
        double scale = isnormal(def->counter.scale) ? def->counter.scale : 1;
        pearl_ids_set(&counters, def->id, (uint32_t)defs->counters.count);
        array_push(&defs->counters,
                   (struct pearl_counter){pearl_string(defs, def->name), pearl_string(defs, def->counter.description),
                                          pearl_string(defs, def->counter.unit), counter_mode(def->counter.mode),
                                          def->counter.value_type != OTF2_TYPE_DOUBLE && scale >= 1, scale});
    }
    ARRAY_EACH (def, &raw->of[RAW_COUNTER_SET]) {
        struct pearl_counter_set set = {defs->set_members.count, def->members.count};
        ARRAY_EACH (member, &def->members)
            array_push(&defs->set_members, pearl_index(&counters, *member));
        pearl_ids_set(&defs->counter_set_ids, def->id, (uint32_t)defs->counter_sets.count);
        array_push(&defs->counter_sets, set);
    }
    ARRAY_EACH (def, &raw->of[RAW_COUNTER_INSTANCE])
        pearl_ids_set(&defs->counter_set_ids, def->id, pearl_index(&defs->counter_set_ids, def->refers_to));
    pearl_ids_free(&counters);
}

static bool read_and_resolve(struct pearl_defs *defs, struct error *err)
{
    pearl_keep_text(defs, "");
    struct raw_defs raw = {.defs = defs};
    bool ok = raw_defs_read(&raw, err);
    if (ok) {
        resolve_regions(&raw);
        resolve_system(&raw);
        resolve_communicators(&raw);
        resolve_attributes(&raw);
        resolve_parameters(&raw);
        resolve_counters(&raw);
    }
    raw_defs_free(&raw);
    return ok;
}

struct pearl_defs *pearl_defs_read(const struct communicator *world, const char *anchor, struct error *err)
{
    const char *suffix = strrchr(anchor, '.');
    if (!suffix || strcmp(suffix, ".otf2") != 0) {
        error_set(err, "%s is not an OTF2 anchor file: its name does not end in .otf2", anchor);
        return NULL;
    }
    struct pearl_defs *defs = xcalloc(1, sizeof *defs);
    defs->anchor = xstrdup(anchor);
    defs->stem = xformat("%.*s", (int)(suffix - anchor), anchor);
    if (!communicator_all_ok(world, world->rank || read_and_resolve(defs, err), err)) {
        pearl_defs_free(defs);
        return NULL;
    }
    pearl_share_defs(world, defs);
    return defs;
}

void pearl_defs_free(struct pearl_defs *defs)
{
    if (!defs)
        return;
    pearl_free_shared_defs(defs);
    ARRAY_EACH (topology, &defs->topologies) {
        array_free(&topology->dimensions);
        array_free(&topology->locations);
        array_free(&topology->coordinates);
    }
    array_free(&defs->topologies);
    array_free(&defs->nodes);
    array_free(&defs->process_names);
    array_free(&defs->location_names);
    pearl_ids_free(&defs->string_ids);
    intern_free(&defs->texts);
    free(defs->anchor);
    free(defs->stem);
    free(defs);
}

uint32_t pearl_group_rank(const struct pearl_defs *defs, const struct pearl_group *group, uint32_t member)
{
    const uint32_t *members = pearl_members(defs, group);
    if (group->is_consecutive) {
        uint32_t rank = group->size ? member - members[0] : PEARL_NONE;
        return rank < group->size ? rank : PEARL_NONE;
    }
    const uint32_t *sorted = members + group->size, *ranks = sorted + group->size;
    uint32_t found = pearl_search(sorted, group->size, member);
    return found == PEARL_NONE ? PEARL_NONE : ranks[found];
}

uint32_t pearl_peer(const struct pearl_defs *defs, uint32_t comm, uint32_t process, uint32_t rank)
{
    if (comm == PEARL_NONE)
        return PEARL_NONE;
    const struct pearl_comm *def = &defs->comms.items[comm];
    const struct pearl_group *group = &defs->groups.items[def->group];
    if (def->other_group != PEARL_NONE && pearl_group_rank(defs, group, process) != PEARL_NONE)
        group = &defs->groups.items[def->other_group];
    if (group->is_self)
        return process;
    if (group->of_threads)
        return PEARL_NONE;
    if (group->global_ranks)
        return rank < defs->mpi_process_count ? rank : PEARL_NONE;
    return rank < group->size ? pearl_members(defs, group)[rank] : PEARL_NONE;
}
