#include "convert/definitions.h"

/* The start of the core's identities. Its texts follow, each ended by a zero byte. */
struct core_identity {
    uint8_t module, paradigm, role, type;
    uint32_t origin;
    uint32_t line, last_line;
};

uint32_t convert_define(struct convert_process *public, OTF2_MappingType kind, const void *identity, size_t size)
{
    struct process *process = (struct process *)public;
    uint32_t shared = intern(&process->conversion->definitions[kind], identity, size);
    uint64_t *local = map_at(&process->local_ids[kind], shared);
    if (!*local) {
        array_push(&process->shared_ids[kind], shared);
        *local = process->shared_ids[kind].count;
    }
    return (uint32_t)(*local - 1);
}

static uint32_t define(struct process *process, OTF2_MappingType kind, struct core_identity start,
                       const char *const *texts, size_t count)
{
    byte_array identity = {0};
    start.module = CONVERT_CORE;
    array_append(&identity, (const unsigned char *)&start, sizeof start);
    for (size_t i = 0; i < count; i++)
        array_append(&identity, texts[i], strlen(texts[i]) + 1);
    uint32_t id = convert_define(&process->public, kind, identity.items, identity.count);
    array_free(&identity);
    return id;
}

OTF2_RegionRef define_region(struct process *process, const struct convert_region *region)
{
    struct core_identity start = {.paradigm = region->paradigm,
                                  .role = region->role,
                                  .origin = region->origin,
                                  .line = region->line,
                                  .last_line = region->last_line};
    return define(process, OTF2_MAPPING_REGION, start,
                  (const char *[]){region->name, region->canonical_name, region->file}, 3);
}

struct convert_region region_of_identity(const void *bytes)
{
    const struct core_identity *identity = bytes;
    const char *name = (const char *)(identity + 1), *canonical_name = strchr(name, '\0') + 1;
    struct convert_region region = {name,           canonical_name,      strchr(canonical_name, '\0') + 1,
                                    identity->line, identity->last_line, identity->paradigm,
                                    identity->role, identity->origin,    REGION_USER_CODE};
    struct region_properties given = {.paradigm = region.paradigm, .role = region.role};
    region.kind = region_classify(region.name, region.file, given).kind;
    return region;
}

OTF2_SourceCodeLocationRef define_site(struct process *process, const struct convert_site *site)
{
    return define(process, OTF2_MAPPING_SOURCE_CODE_LOCATION, (struct core_identity){.line = site->line}, &site->file,
                  1);
}

OTF2_AttributeRef convert_attribute(struct convert_process *process, const char *name, OTF2_Type type)
{
    return define((struct process *)process, OTF2_MAPPING_ATTRIBUTE, (struct core_identity){.type = type}, &name, 1);
}

OTF2_ParameterRef convert_parameter(struct convert_process *process, const char *name)
{
    return define((struct process *)process, OTF2_MAPPING_PARAMETER, (struct core_identity){0}, &name, 1);
}

OTF2_StringRef define_string(struct process *process, const char *text)
{
    return convert_define(&process->public, OTF2_MAPPING_STRING, text, strlen(text));
}

static void write_region(struct convert_root *root, uint32_t id, struct convert_region region)
{
    OTF2_StringRef name = convert_global_string(root, region.name);
    OTF2_StringRef canonical_name = convert_global_string(root, region.canonical_name);
    OTF2_StringRef description = convert_global_string(root, region_origin_words(region.origin));
    OTF2_StringRef file = convert_global_string(root, region.file);
    OTF2_GlobalDefWriter_WriteRegion(root->writer, id, name, canonical_name, description, region.role, region.paradigm,
                                     OTF2_REGION_FLAG_NONE, file, region.line, region.last_line);
}

void write_core_definition(struct convert_root *root, OTF2_MappingType kind, uint32_t id, const void *bytes)
{
    const struct core_identity *identity = bytes;
    OTF2_StringRef text = convert_global_string(root, (const char *)(identity + 1));
    if (kind == OTF2_MAPPING_REGION)
        write_region(root, id, region_of_identity(identity));
    else if (kind == OTF2_MAPPING_ATTRIBUTE)
        OTF2_GlobalDefWriter_WriteAttribute(root->writer, id, text, convert_global_string(root, ""), identity->type);
    else if (kind == OTF2_MAPPING_PARAMETER)
        OTF2_GlobalDefWriter_WriteParameter(root->writer, id, text, OTF2_PARAMETER_TYPE_UINT64);
    else
        OTF2_GlobalDefWriter_WriteSourceCodeLocation(root->writer, id, text, identity->line);
}
