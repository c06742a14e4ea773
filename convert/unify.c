#include "convert/unify.h"

#include "convert/definitions.h"
#include "convert/location.h"
#include "convert/registry.h"

struct root {
    struct convert_root public;
    struct intern definitions[OTF2_MAPPING_MAX];
};

OTF2_StringRef convert_global_string(struct convert_root *public, const char *text)
{
    struct intern *strings = &((struct root *)public)->definitions[OTF2_MAPPING_STRING];
    size_t known = strings->entries.count;
    OTF2_StringRef id = intern_text(strings, text);
    if (id == known)
        OTF2_GlobalDefWriter_WriteString(public->writer, id, text);
    return id;
}

uint32_t convert_global_define(struct convert_root *public, OTF2_MappingType kind, const void *identity, size_t size)
{
    return intern(&((struct root *)public)->definitions[kind], identity, size);
}

static OTF2_StringRef numbered(struct convert_root *root, const char *kind, uint32_t number)
{
    char name[CONVERT_NAME_SIZE + 16];
    snprintf(name, sizeof name, "%s %u", kind, number);
    return convert_global_string(root, name);
}

static void write_clock(struct convert_root *root, const struct conversion *conversion)
{
    uint64_t first = UINT64_MAX, last = 0;
    ARRAY_EACH (item, &conversion->gather.received) {
        const struct location_item *location = item->bytes;
        if (item->tag == GATHER_LOCATION && location->events) {
            first = location->first_time < first ? location->first_time : first;
            last = location->last_time > last ? location->last_time : last;
        }
    }
    first = first < last ? first : last;
    OTF2_GlobalDefWriter_WriteClockProperties(root->writer, 1000000000, first, last - first,
                                              conversion->processes.run.realtime_origin + first);
}

static void write_node(struct convert_root *root, uint32_t id, const char *name, const char *class)
{
    OTF2_StringRef name_id = convert_global_string(root, name), class_id = convert_global_string(root, class);
    OTF2_GlobalDefWriter_WriteSystemTreeNode(root->writer, id, name_id, class_id,
                                             id ? 0 : OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(
        root->writer, id, id ? OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY : OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
}

static void write_system(struct convert_root *root, const struct conversion *conversion)
{
    struct intern hosts = {0};
    write_node(root, 0, "Linux", "machine");
    ARRAY_EACH (entry, &conversion->processes.all) {
        const char *host = *entry->name ? entry->head.host : "unknown";
        size_t known = hosts.entries.count;
        uint32_t node = intern_text(&hosts, host);
        if (node == known)
            write_node(root, node + 1, host, "node");
        OTF2_StringRef name = root->uses_mpi    ? numbered(root, "MPI Rank", entry->rank)
                              : root->ranks > 1 ? numbered(root, "Process", entry->rank)
                                                : convert_global_string(root, "Process");
        OTF2_GlobalDefWriter_WriteLocationGroup(root->writer, entry->rank, name, OTF2_LOCATION_GROUP_TYPE_PROCESS,
                                                node + 1, OTF2_UNDEFINED_LOCATION_GROUP);
    }
    intern_free(&hosts);
    ARRAY_EACH (item, &conversion->gather.received) {
        const struct location_item *location = item->bytes;
        if (item->tag != GATHER_LOCATION)
            continue;
        OTF2_StringRef name = location->is_stream ? convert_global_string(root, location->kind)
                              : location->thread  ? numbered(root, location->kind, location->thread)
                                                  : convert_global_string(root, "Master thread");
        OTF2_GlobalDefWriter_WriteLocation(root->writer, convert_location_id(item->rank, location->thread), name,
                                           location->is_stream ? OTF2_LOCATION_TYPE_ACCELERATOR_STREAM
                                                               : OTF2_LOCATION_TYPE_CPU_THREAD,
                                           location->events, item->rank);
    }
}

static void write_definitions(struct root *root)
{
    static const OTF2_MappingType order[] = {
        OTF2_MAPPING_ATTRIBUTE, OTF2_MAPPING_PARAMETER, OTF2_MAPPING_REGION,  OTF2_MAPPING_SOURCE_CODE_LOCATION,
        OTF2_MAPPING_GROUP,     OTF2_MAPPING_COMM,      OTF2_MAPPING_RMA_WIN, OTF2_MAPPING_METRIC,
        OTF2_MAPPING_IO_FILE,   OTF2_MAPPING_IO_HANDLE};
    for (size_t i = 0; i < LENGTH(order); i++) {
        const struct intern *table = &root->definitions[order[i]];
        for (uint32_t id = 0; id < table->entries.count; id++) {
            struct interned identity = table->entries.items[id];
            const struct convert_module *module = convert_modules[*(const unsigned char *)identity.bytes];
            if (module)
                module->write_definition(&root->public, order[i], id, identity.bytes, identity.size);
            else
                write_core_definition(&root->public, order[i], id, identity.bytes);
        }
    }
}

void unify_definitions(struct conversion *conversion, OTF2_GlobalDefWriter *writer, byte_array *global_ids)
{
    const struct process_list *processes = &conversion->processes;
    uint32_t *threads = xcalloc(processes->run.ranks, sizeof *threads);
    ARRAY_EACH (entry, &processes->all)
        threads[entry->rank] = entry->threads;
    struct root root = {.public = {.writer = writer,
                                   .ranks = processes->run.ranks,
                                   .threads = threads,
                                   .uses_mpi = processes->run.uses_mpi,
                                   .run_ended_normally = processes->run.ended_normally,
                                   .is_running = processes->run.is_running}};
    ARRAY_EACH (item, &conversion->gather.received)
        if (item->tag == GATHER_MODULE)
            array_push(&root.public.gathered[item->kind], *item);

    write_clock(&root.public, conversion);
    write_system(&root.public, conversion);
    EACH_MODULE(prepare, &root.public);
    ARRAY_EACH (item, &conversion->gather.received) {
        if (item->tag != GATHER_DEFINITION)
            continue;
        OTF2_MappingType kind = (OTF2_MappingType)item->kind;
        uint32_t id = kind == OTF2_MAPPING_STRING ? convert_global_string(&root.public, item->bytes)
                                                  : convert_global_define(&root.public, kind, item->bytes, item->size);
        array_append(&global_ids[item->sender], (const unsigned char *)&id, sizeof id);
    }
    write_definitions(&root);
    EACH_MODULE(finish, &root.public, conversion->run);

    for (int module = 0; module < CONVERT_MODULES; module++)
        array_free(&root.public.gathered[module]);
    for (int kind = 0; kind < OTF2_MAPPING_MAX; kind++)
        intern_free(&root.definitions[kind]);
    free(threads);
}
