#include "pearl/load/raw_defs.h"

#include "pearl/load/library.h"

#include <math.h>

/* The library dictates the callbacks' parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static OTF2_CallbackCode keep(void *data, enum raw_type type, struct raw_def def)
{
    struct raw_defs *raw = data;
    array_push(&raw->of[type], def);
    return OTF2_CALLBACK_SUCCESS;
}

static tick_array widen(const uint32_t *numbers, size_t count)
{
    tick_array wide = {0};
    for (size_t i = 0; i < count; i++)
        array_push(&wide, numbers[i]);
    return wide;
}

static OTF2_CallbackCode on_clock(void *data, uint64_t resolution, uint64_t offset, uint64_t length, uint64_t realtime)
{
    struct pearl_defs *defs = ((struct raw_defs *)data)->defs;
    defs->ticks_per_second = resolution;
    defs->origin = offset;
    defs->declared_length = length;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_string(void *data, OTF2_StringRef self, const char *text)
{
    struct pearl_defs *defs = ((struct raw_defs *)data)->defs;
    array_push(&((struct raw_defs *)data)->string_ids, self);
    pearl_ids_set(&defs->string_ids, self, intern(&defs->texts, text, strnlen(text, PEARL_MAX_NAME)));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_attribute(void *data, OTF2_AttributeRef self, OTF2_StringRef name,
                                      OTF2_StringRef description, OTF2_Type type)
{
    return keep(data, RAW_ATTRIBUTE, (struct raw_def){.id = self, .name = name});
}

static OTF2_CallbackCode on_parameter(void *data, OTF2_ParameterRef self, OTF2_StringRef name, OTF2_ParameterType type)
{
    return keep(data, RAW_PARAMETER, (struct raw_def){.id = self, .name = name});
}

static OTF2_CallbackCode on_region(void *data, OTF2_RegionRef self, OTF2_StringRef name, OTF2_StringRef canonical_name,
                                   OTF2_StringRef description, OTF2_RegionRole role, OTF2_Paradigm paradigm,
                                   OTF2_RegionFlag flags, OTF2_StringRef file, uint32_t begin_line, uint32_t end_line)
{
    return keep(data, RAW_REGION,
                (struct raw_def){self, name,
                                 .region = {canonical_name, description, file, begin_line, end_line, paradigm, role}});
}

static OTF2_CallbackCode on_site(void *data, OTF2_SourceCodeLocationRef self, OTF2_StringRef file, uint32_t line)
{
    return keep(data, RAW_SITE, (struct raw_def){self, file, .site = {line}});
}

static OTF2_CallbackCode on_context(void *data, OTF2_CallingContextRef self, OTF2_RegionRef region,
                                    OTF2_SourceCodeLocationRef site, OTF2_CallingContextRef parent)
{
    return keep(data, RAW_CONTEXT, (struct raw_def){self, .context = {region, parent}});
}

static OTF2_CallbackCode on_node(void *data, OTF2_SystemTreeNodeRef self, OTF2_StringRef name,
                                 OTF2_StringRef class_name, OTF2_SystemTreeNodeRef parent)
{
    return keep(data, RAW_NODE, (struct raw_def){self, name, .node = {class_name, parent}});
}

static OTF2_CallbackCode on_process(void *data, OTF2_LocationGroupRef self, OTF2_StringRef name,
                                    OTF2_LocationGroupType type, OTF2_SystemTreeNodeRef node,
                                    OTF2_LocationGroupRef creator)
{
    if (type == OTF2_LOCATION_GROUP_TYPE_PROCESS)
        creator = PEARL_NONE;
    return keep(data, RAW_PROCESS, (struct raw_def){self, name, .process = {node, creator}});
}

static OTF2_CallbackCode on_location(void *data, OTF2_LocationRef self, OTF2_StringRef name, OTF2_LocationType type,
                                     uint64_t events, OTF2_LocationGroupRef process)
{
    return keep(data, RAW_LOCATION, (struct raw_def){self, name, .location = {events, process, type}});
}

static OTF2_CallbackCode on_group(void *data, OTF2_GroupRef self, OTF2_StringRef name, OTF2_GroupType type,
                                  OTF2_Paradigm paradigm, OTF2_GroupFlag flags, uint32_t count, const uint64_t *members)
{
    struct raw_def def = {self, name, .group = {flags, type, paradigm}};
    array_append(&def.members, members, count);
    return keep(data, RAW_GROUP, def);
}

static OTF2_CallbackCode on_comm(void *data, OTF2_CommRef self, OTF2_StringRef name, OTF2_GroupRef group,
                                 OTF2_CommRef parent, OTF2_CommFlag flags)
{
    return keep(data, RAW_COMM, (struct raw_def){self, name, .comm = {group, PEARL_NONE}});
}

static OTF2_CallbackCode on_intercomm(void *data, OTF2_CommRef self, OTF2_StringRef name, OTF2_GroupRef group,
                                      OTF2_GroupRef other_group, OTF2_CommRef parent, OTF2_CommFlag flags)
{
    return keep(data, RAW_COMM, (struct raw_def){self, name, .comm = {group, other_group}});
}

static OTF2_CallbackCode on_window(void *data, OTF2_RmaWinRef self, OTF2_StringRef name, OTF2_CommRef comm,
                                   OTF2_RmaWinFlag flags)
{
    return keep(data, RAW_WINDOW, (struct raw_def){self, name, .refers_to = comm});
}

static OTF2_CallbackCode on_file(void *data, OTF2_IoHandleRef self, OTF2_StringRef name, OTF2_IoFileRef file,
                                 OTF2_IoParadigmRef paradigm, OTF2_IoHandleFlag flags, OTF2_CommRef comm,
                                 OTF2_IoHandleRef parent)
{
    return keep(data, RAW_FILE, (struct raw_def){self, name, .refers_to = comm});
}

static OTF2_CallbackCode on_counter(void *data, OTF2_MetricMemberRef self, OTF2_StringRef name,
                                    OTF2_StringRef description, OTF2_MetricType type, OTF2_MetricMode mode,
                                    OTF2_Type value_type, OTF2_Base base, int64_t exponent, OTF2_StringRef unit)
{
    double scale = pow(base == OTF2_BASE_BINARY ? 2 : 10, (double)exponent);
    return keep(data, RAW_COUNTER,
                (struct raw_def){self, name, .counter = {description, unit, mode, value_type, scale}});
}

static OTF2_CallbackCode on_counter_set(void *data, OTF2_MetricRef self, uint8_t count,
                                        const OTF2_MetricMemberRef *members, OTF2_MetricOccurrence occurrence,
                                        OTF2_RecorderKind recorder)
{
    return keep(data, RAW_COUNTER_SET, (struct raw_def){.id = self, .members = widen(members, count)});
}

static OTF2_CallbackCode on_counter_instance(void *data, OTF2_MetricRef self, OTF2_MetricRef set,
                                             OTF2_LocationRef recorder, OTF2_MetricScope scope_type, uint64_t scope)
{
    return keep(data, RAW_COUNTER_INSTANCE, (struct raw_def){self, .refers_to = set});
}

static OTF2_CallbackCode on_dimension(void *data, OTF2_CartDimensionRef self, OTF2_StringRef name, uint32_t size,
                                      OTF2_CartPeriodicity periodicity)
{
    return keep(data, RAW_DIMENSION,
                (struct raw_def){self, name, .dimension = {size, periodicity == OTF2_CART_PERIODIC_TRUE}});
}

static OTF2_CallbackCode on_topology(void *data, OTF2_CartTopologyRef self, OTF2_StringRef name, OTF2_CommRef comm,
                                     uint8_t count, const OTF2_CartDimensionRef *dimensions)
{
    return keep(data, RAW_TOPOLOGY, (struct raw_def){self, name, .refers_to = comm, widen(dimensions, count)});
}

static OTF2_CallbackCode on_coordinate(void *data, OTF2_CartTopologyRef topology, uint32_t rank, uint8_t count,
                                       const uint32_t *coordinates)
{
    return keep(data, RAW_COORDINATE, (struct raw_def){topology, .refers_to = rank, widen(coordinates, count)});
}

static void register_callbacks(OTF2_Reader *reader, OTF2_GlobalDefReader *definitions, struct raw_defs *raw)
{
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(callbacks, on_clock);
    OTF2_GlobalDefReaderCallbacks_SetStringCallback(callbacks, on_string);
    OTF2_GlobalDefReaderCallbacks_SetAttributeCallback(callbacks, on_attribute);
    OTF2_GlobalDefReaderCallbacks_SetParameterCallback(callbacks, on_parameter);
    OTF2_GlobalDefReaderCallbacks_SetRegionCallback(callbacks, on_region);
    OTF2_GlobalDefReaderCallbacks_SetSourceCodeLocationCallback(callbacks, on_site);
    OTF2_GlobalDefReaderCallbacks_SetCallingContextCallback(callbacks, on_context);
    OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(callbacks, on_node);
    OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(callbacks, on_process);
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, on_location);
    OTF2_GlobalDefReaderCallbacks_SetGroupCallback(callbacks, on_group);
    OTF2_GlobalDefReaderCallbacks_SetCommCallback(callbacks, on_comm);
    OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(callbacks, on_intercomm);
    OTF2_GlobalDefReaderCallbacks_SetRmaWinCallback(callbacks, on_window);
    OTF2_GlobalDefReaderCallbacks_SetIoHandleCallback(callbacks, on_file);
    OTF2_GlobalDefReaderCallbacks_SetMetricMemberCallback(callbacks, on_counter);
    OTF2_GlobalDefReaderCallbacks_SetMetricClassCallback(callbacks, on_counter_set);
    OTF2_GlobalDefReaderCallbacks_SetMetricInstanceCallback(callbacks, on_counter_instance);
    OTF2_GlobalDefReaderCallbacks_SetCartDimensionCallback(callbacks, on_dimension);
    OTF2_GlobalDefReaderCallbacks_SetCartTopologyCallback(callbacks, on_topology);
    OTF2_GlobalDefReaderCallbacks_SetCartCoordinateCallback(callbacks, on_coordinate);
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, raw);
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
}

static bool read_records(OTF2_Reader *reader, const char *file, struct raw_defs *raw, struct error *err)
{
    uint64_t size;
    enum pearl_file_state state = pearl_inspect_file(file, &size);
    if (state == PEARL_FILE_MISSING)
        return error_errno(err, "cannot read the trace's definitions, %s", file);
    if (state != PEARL_FILE_COMPLETE)
        return error_set(err, "the trace's definitions, %s, are cut short or damaged", file);
    OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
    uint64_t count = 0;
    if (definitions)
        register_callbacks(reader, definitions, raw);
    /* No file holds as many records as bytes; the bound ends a reader that runs in circles. */
    if (!definitions || OTF2_Reader_ReadGlobalDefinitions(reader, definitions, size, &count) != OTF2_SUCCESS ||
        count == size)
        return error_set(err, "the trace's definitions, %s, are damaged: %s", file, pearl_library_error());
    if (!raw->defs->ticks_per_second)
        return error_set(err, "%s defines no clock", file);
    if (!raw->of[RAW_LOCATION].count)
        return error_set(err, "%s defines no process or thread", file);
    if (raw->of[RAW_REGION].count > PEARL_MAX_REGIONS || raw->of[RAW_SITE].count > PEARL_MAX_REGIONS)
        return error_set(err, "%s defines more than %d regions or call sites, which is the limit", file,
                         PEARL_MAX_REGIONS);
    return true;
}

bool raw_defs_read(struct raw_defs *raw, struct error *err)
{
    const char *anchor = raw->defs->anchor;
    uint64_t size;
    enum pearl_file_state state = pearl_inspect_file(anchor, &size);
    if (state == PEARL_FILE_MISSING)
        return error_errno(err, "cannot read %s", anchor);
    OTF2_Reader *reader = state != PEARL_FILE_EMPTY ? pearl_open_reader(anchor) : NULL;
    if (!reader)
        return error_set(err, "%s is not an OTF2 anchor file, or is damaged", anchor);
    char *file = xformat("%s.def", raw->defs->stem);
    bool ok = read_records(reader, file, raw, err);
    free(file);
    OTF2_Reader_Close(reader);
    return ok;
}

void raw_defs_free(struct raw_defs *raw)
{
    for (int type = 0; type < RAW_TYPE_COUNT; type++) {
        ARRAY_EACH (def, &raw->of[type])
            array_free(&def->members);
        array_free(&raw->of[type]);
    }
    array_free(&raw->string_ids);
    pearl_ids_free(&raw->location_ids);
}
