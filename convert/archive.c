#include "convert/archive.h"

#include "common/experiment.h"
#include "common/progress.h"
#include "common/transport.h"
#include "convert/coverage.h"
#include "convert/location.h"
#include "convert/registry.h"
#include "convert/unify.h"
#include "convert/writeback.h"

#include <errno.h>
#include <inttypes.h>
#include <setjmp.h>

enum { EVENT_CHUNK = 1 << 20, BYTES_PER_MEMBER = 10 };

/* When a write fails, libotf2 frees the file's buffer but goes on using it, and frees it again as it closes the file.
 * So after its first error nothing more is flushed or closed, and an error within a closing call jumps out of it. */
struct failure {
    bool *happened;
    struct error *err;
    const char *directory;
    jmp_buf *escape;
    bool syncs;
    struct writeback writeback;
};

static OTF2_ErrorCode on_error(void *data, const char *file, uint64_t line, const char *function, OTF2_ErrorCode code,
                               const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function;
    struct failure *failure = data;
    if (!*failure->happened && code > OTF2_SUCCESS) {
        char detail[256];
        vsnprintf(detail, sizeof detail, format, arguments);
        error_set(failure->err, "cannot write the trace in %s: %s (%s)", failure->directory,
                  OTF2_Error_GetDescription(code), detail);
        failure->err->code = code == OTF2_ERROR_ENOSPC ? ENOSPC : code == OTF2_ERROR_EDQUOT ? EDQUOT : 0;
        *failure->happened = true;
        if (failure->escape)
            longjmp(*failure->escape, 1);
    }
    return code;
}

/* Closes the one of the writers that is given, or else the archive. */
static void close_unless_failed(struct failure *failure, OTF2_Archive *archive, OTF2_EvtWriter *events,
                                OTF2_DefWriter *definitions)
{
    jmp_buf escape;
    if (*failure->happened)
        return;
    failure->escape = &escape;
    if (!setjmp(escape)) {
        if (events)
            OTF2_Archive_CloseEvtWriter(archive, events);
        else if (definitions)
            OTF2_Archive_CloseDefWriter(archive, definitions);
        else
            OTF2_Archive_Close(archive);
    }
    failure->escape = NULL;
}

static void check_writeback(struct failure *failure, bool ok)
{
    if (!ok && !*failure->happened)
        *failure->happened = !error_errno(failure->err, "cannot write the trace in %s", failure->directory);
}

static OTF2_FlushType always_flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *writer, bool final)
{
    (void)writer;
    struct failure *failure = data;
    if (type == OTF2_FILETYPE_EVENTS && !final && failure->syncs) {
        char *path = xformat("%s/" EXPERIMENT_ARCHIVE "/%" PRIu64 ".evt", failure->directory, location);
        check_writeback(failure, writeback_start(&failure->writeback, path));
        free(path);
    }
    return *failure->happened ? OTF2_NO_FLUSH : OTF2_FLUSH;
}

struct chunk {
    bool is_taken;
    max_align_t bytes[];
};

/* One chunk per writer, used again after each flush: it stays in the cache, and memory does not grow with the trace. */
static void *take_chunk(void *data, OTF2_FileType type, OTF2_LocationRef location, void **own, uint64_t size)
{
    (void)data, (void)type, (void)location;
    struct chunk *chunk = *own;
    if (chunk && chunk->is_taken)
        return NULL;
    *own = chunk = chunk ? chunk : xmalloc(sizeof *chunk + size);
    chunk->is_taken = true;
    return chunk->bytes;
}

static void return_chunk(void *data, OTF2_FileType type, OTF2_LocationRef location, void **own, bool final)
{
    (void)data, (void)type, (void)location;
    if (final) {
        free(*own);
        *own = NULL;
    } else if (*own) {
        ((struct chunk *)*own)->is_taken = false;
    }
}

static void configure(OTF2_Archive *archive, const struct communicator *world, struct failure *failure)
{
    static const OTF2_FlushCallbacks flush = {.otf2_pre_flush = always_flush};
    static const OTF2_MemoryCallbacks memory = {take_chunk, return_chunk};
    static const char *const properties[] = {
        "OTF2::MPI_COMMUNICATION_COMPLETE", "OTF2::THREAD_FORK_JOIN_EVENT_COMPLETE",
        "OTF2::THREAD_CREATE_WAIT_EVENT_COMPLETE", "OTF2::THREAD_LOCK_EVENT_COMPLETE"};
    OTF2_Archive_SetFlushCallbacks(archive, &flush, failure);
    OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL);
    if (world->size > 1)
        world->transport->share_archive(archive, OTF2_Archive_SetCollectiveCallbacks);
    else
        OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_SetCreator(archive, "Tarry " TARRY_VERSION);
    for (size_t i = 0; i < LENGTH(properties); i++)
        OTF2_Archive_SetBoolProperty(archive, properties[i], true, false);
}

static void write_streams(struct process *process, struct process_entry *entry, const struct convert_module *module,
                          OTF2_Archive *archive, struct failure *failure)
{
    size_t count = module->count_streams && !*failure->happened ? module->count_streams(&process->public) : 0;
    for (size_t index = 0; index < count && !*failure->happened; index++) {
        struct location_item item = {.thread = entry->threads + entry->streams++, .is_stream = true};
        struct convert_stream stream = {
            .writer = OTF2_Archive_GetEvtWriter(archive, convert_location_id(entry->rank, item.thread))};
        if (!stream.writer)
            return;
        module->write_stream(&process->public, index, &stream);
        item.first_time = stream.first_time;
        item.last_time = stream.last_time;
        memcpy(item.kind, stream.name, sizeof item.kind);
        OTF2_EvtWriter_GetNumberOfEvents(stream.writer, &item.events);
        gather_add(&process->conversion->gather, GATHER_LOCATION, entry->rank, &item, sizeof item);
        close_unless_failed(failure, archive, stream.writer, NULL);
    }
}

static void write_events(struct conversion *conversion, OTF2_Archive *archive, struct failure *failure)
{
    OTF2_Archive_OpenEvtFiles(archive);
    ARRAY_EACH (entry, &conversion->processes.own) {
        progress_reach((double)(entry - conversion->processes.own.items) / (double)conversion->processes.own.count);
        struct process process;
        process_open(&process, conversion, entry);
        for (uint32_t thread = 0; thread < entry->threads && !*failure->happened; thread++) {
            OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(archive, convert_location_id(entry->rank, thread));
            if (writer) {
                location_convert(&process, thread, writer);
                close_unless_failed(failure, archive, writer, NULL);
            }
        }
        for (size_t module = CONVERT_CORE + 1; module < CONVERT_MODULES; module++)
            write_streams(&process, entry, convert_modules[module], archive, failure);
        process_close(&process);
    }
    OTF2_Archive_CloseEvtFiles(archive);
}

/* A chunk must hold the largest record: a group of all locations, or a table of all definitions of a kind. */
static uint64_t definition_chunk_size(const struct conversion *conversion)
{
    uint64_t members = 0;
    ARRAY_EACH (entry, &conversion->processes.all)
        members += entry->threads;
    for (int kind = 0; kind < OTF2_MAPPING_MAX; kind++)
        if (conversion->definitions[kind].entries.count > members)
            members = conversion->definitions[kind].entries.count;
    communicator_reduce_u64(conversion->world, REDUCE_MAX, &members, 1);
    uint64_t size = OTF2_CHUNK_SIZE_MIN + BYTES_PER_MEMBER * members;
    return size < OTF2_CHUNK_SIZE_MAX ? size : OTF2_CHUNK_SIZE_MAX;
}

/* Returns the global ids of this rank's definitions, kind after kind. */
static byte_array write_global_definitions(struct conversion *conversion, OTF2_Archive *archive)
{
    const struct communicator *world = conversion->world;
    for (uint32_t kind = 0; kind < OTF2_MAPPING_MAX; kind++)
        ARRAY_EACH (identity, &conversion->definitions[kind].entries)
            gather_add_of_kind(&conversion->gather, GATHER_DEFINITION, kind, 0, identity->bytes, identity->size);
    conversion_gather(conversion);
    byte_array *global_ids = world->rank ? NULL : xcalloc((size_t)world->size, sizeof *global_ids);
    OTF2_GlobalDefWriter *writer = world->rank ? NULL : OTF2_Archive_GetGlobalDefWriter(archive);
    if (writer)
        unify_definitions(conversion, writer, global_ids);
    char *coverage = writer ? coverage_as_property(conversion) : NULL;
    if (coverage)
        OTF2_Archive_SetProperty(archive, EXPERIMENT_COVERAGE_PROPERTY, coverage, false);
    free(coverage);
    return communicator_scatter(world, global_ids);
}

static void write_mappings(const struct conversion *conversion, OTF2_DefWriter *writer, const id_array *shared_ids,
                           const uint32_t *global_ids)
{
    for (int kind = 0; kind < OTF2_MAPPING_MAX; global_ids += conversion->definitions[kind++].entries.count) {
        id_array table = {0};
        ARRAY_EACH (shared, &shared_ids[kind])
            array_push(&table, global_ids[*shared]);
        bool is_identity = true;
        for (size_t i = 0; i < table.count; i++)
            is_identity &= table.items[i] == i;
        OTF2_IdMap *map = is_identity ? NULL : OTF2_IdMap_CreateFromUint32Array(table.count, table.items, false);
        if (map) {
            OTF2_DefWriter_WriteMappingTable(writer, (OTF2_MappingType)kind, map);
            OTF2_IdMap_Free(map);
        }
        array_free(&table);
    }
}

static void write_local_definitions(const struct conversion *conversion, OTF2_Archive *archive,
                                    const uint32_t *global_ids, struct failure *failure)
{
    const process_entries *own = &conversion->processes.own;
    OTF2_Archive_OpenDefFiles(archive);
    ARRAY_EACH (entry, own)
        for (uint32_t thread = 0; thread < entry->threads + entry->streams && !*failure->happened; thread++) {
            OTF2_DefWriter *writer = OTF2_Archive_GetDefWriter(archive, convert_location_id(entry->rank, thread));
            if (writer) {
                write_mappings(conversion, writer, conversion->shared_ids[entry - own->items], global_ids);
                close_unless_failed(failure, archive, NULL, writer);
            }
        }
    OTF2_Archive_CloseDefFiles(archive);
}

bool archive_convert(struct conversion *conversion, const char *directory, struct error *err)
{
    const struct communicator *world = conversion->world;
    struct failure failure = {
        .happened = &conversion->has_failed, .err = err, .directory = directory, .syncs = conversion->is_in_place};
    OTF2_ErrorCallback earlier = OTF2_Error_RegisterCallback(on_error, &failure);
    byte_array global_ids = {0};
    conversion->has_archive = true;
    OTF2_Archive *archive = OTF2_Archive_Open(directory, EXPERIMENT_ARCHIVE, OTF2_FILEMODE_WRITE, EVENT_CHUNK,
                                              OTF2_UNDEFINED_UINT64, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    bool ok = communicator_all_ok(world, !conversion->has_failed, err);
    if (ok) {
        configure(archive, world, &failure);
        ok = communicator_all_ok(world, !conversion->has_failed, err);
    }
    if (ok) {
        write_events(conversion, archive, &failure);
        OTF2_Archive_SetDefChunkSize(archive, definition_chunk_size(conversion));
        ok = communicator_all_ok(world, !conversion->has_failed, err);
    }
    if (ok) {
        global_ids = write_global_definitions(conversion, archive);
        ok = communicator_all_ok(world, !conversion->has_failed, err);
    }
    if (ok) {
        write_local_definitions(conversion, archive, (const uint32_t *)global_ids.items, &failure);
        check_writeback(&failure, writeback_finish(&failure.writeback));
        ok = communicator_all_ok(world, !conversion->has_failed, err);
    }
    if (ok) {
        close_unless_failed(&failure, archive, NULL, NULL);
        ok = communicator_all_ok(world, !conversion->has_failed, err);
    }
    writeback_finish(&failure.writeback); /* after a failure */
    OTF2_Error_RegisterCallback(earlier, NULL);
    array_free(&global_ids);
    return ok;
}
