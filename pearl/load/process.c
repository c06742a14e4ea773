#include "pearl/load/process.h"

#include "pearl/devices.h"
#include "pearl/load/amounts.h"
#include "pearl/load/calls.h"
#include "pearl/load/collectives.h"
#include "pearl/load/decoder.h"
#include "pearl/load/devices.h"
#include "pearl/load/messages.h"
#include "pearl/load/ordered.h"
#include "pearl/load/requests.h"
#include "pearl/load/rma.h"
#include "pearl/load/tasks.h"
#include "pearl/load/threads.h"
#include "pearl/load/unfinished.h"

#include <inttypes.h>

#define MOST_EVENTS (1ULL << 31) /* per location, so that an event's number has 32 bits */

static char *file_of(const struct loader *loader, const char *suffix)
{
    return xformat("%s/%" PRIu64 ".%s", loader->defs->stem, loader->defs->locations.items[loader->number].id, suffix);
}

static void report_damage(const struct loader *loader, const char *suffix, const char *what, const char *consequence)
{
    char *file = file_of(loader, suffix);
    char *sentence = xformat("(rank %u, thread %u) %s; %s", loader->process->rank, loader->thread, what, consequence);
    pearl_note_damage(&loader->shared->trace->problems, file, sentence);
    loader->process->is_incomplete = true;
    free(sentence);
    free(file);
}

static enum pearl_file_state inspect(const struct loader *loader, const char *suffix, uint64_t *size)
{
    char *file = file_of(loader, suffix);
    enum pearl_file_state state = pearl_inspect_file(file, size);
    free(file);
    return state;
}

static const char *const state_words[] = {
    [PEARL_FILE_COMPLETE] = "is damaged",
    [PEARL_FILE_TRUNCATED] = "is cut short",
    [PEARL_FILE_EMPTY] = "is empty",
    [PEARL_FILE_MISSING] = "is missing",
};

static OTF2_CallbackCode on_mapping(void *data, OTF2_MappingType type, const OTF2_IdMap *map)
{
    struct loader *loader = data;
    *(type == OTF2_MAPPING_STRING ? &loader->maps_strings : &loader->maps_ids) = true;
    loader->needs_library = loader->needs_library || !loader_keep_mapping(loader, type, map);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_clock_offset(void *data, OTF2_TimeStamp time, int64_t offset, double deviation)
{
    struct loader *loader = data;
    loader->has_clock_offsets = loader->needs_library = true;
    return OTF2_CALLBACK_SUCCESS;
}

static bool read_translations(struct loader *loader, OTF2_Reader *reader, OTF2_DefReader *definitions, uint64_t most)
{
    OTF2_DefReaderCallbacks *callbacks = OTF2_DefReaderCallbacks_New();
    OTF2_DefReaderCallbacks_SetMappingTableCallback(callbacks, on_mapping);
    OTF2_DefReaderCallbacks_SetClockOffsetCallback(callbacks, on_clock_offset);
    OTF2_Reader_RegisterDefCallbacks(reader, definitions, callbacks, loader);
    OTF2_DefReaderCallbacks_Delete(callbacks);
    uint64_t count = 0;
    return OTF2_Reader_ReadLocalDefinitions(reader, definitions, most, &count) == OTF2_SUCCESS && count < most;
}

/* Without its local definitions a location's events would name the wrong regions and times. An archive may
 * have no such files at all. */
static bool read_local_definitions(struct loader *loader, OTF2_Reader *reader)
{
    uint64_t size;
    enum pearl_file_state state = inspect(loader, "def", &size);
    if (state == PEARL_FILE_MISSING && !loader->shared->trace->has_local_definitions)
        return true;
    bool sound = false;
    if (state == PEARL_FILE_COMPLETE) {
        OTF2_DefReader *definitions =
            OTF2_Reader_GetDefReader(reader, loader->defs->locations.items[loader->number].id);
        sound = definitions && read_translations(loader, reader, definitions, size);
        if (definitions)
            OTF2_Reader_CloseDefReader(reader, definitions);
    }
    if (!sound)
        report_damage(loader, "def", state_words[state], "its events were left out");
    return sound;
}

static void set_limits(struct loader *loader, enum pearl_file_state state, uint64_t size)
{
    const struct pearl_defs *defs = loader->defs;
    /* Past the end of a truncated file the library decodes stale bytes, without end. */
    loader->events_left = min_u64(size / 2, MOST_EVENTS);
    /* Some producers declare too short a trace, so only a time far outside it proves damage. */
    uint64_t length = min_u64(defs->declared_length, UINT64_MAX / 8);
    uint64_t slack =
        state == PEARL_FILE_TRUNCATED ? 0 : length + min_u64(defs->ticks_per_second, UINT64_MAX >> 20) * 3600;
    loader->last_allowed =
        length && defs->origin + length + slack > defs->origin ? defs->origin + length + slack : UINT64_MAX;
    uint64_t until = loader->shared->progress->options->until;
    loader->ends_early = until && until < loader->last_allowed;
    loader->fast_path_until = loader->last_allowed = loader->ends_early ? until : loader->last_allowed;
    if (state == PEARL_FILE_TRUNCATED)
        loader->damage = state_words[state];
}

/* Has the library go on after the events that are read already. */
static bool open_in_library(struct loader *loader, OTF2_Reader *reader, const OTF2_EvtReaderCallbacks *callbacks)
{
    uint64_t done = loader->location->events_read;
    loader->events = OTF2_Reader_GetEvtReader(reader, loader->defs->locations.items[loader->number].id);
    if (!loader->events || (done && OTF2_EvtReader_Seek(loader->events, done + 1) != OTF2_SUCCESS))
        return false;
    /* The library would look for both at every event. */
    OTF2_EvtReader_ApplyClockOffsets(loader->events, loader->has_clock_offsets);
    OTF2_EvtReader_ApplyMappingTables(loader->events, loader->maps_ids || loader->maps_strings);
    OTF2_Reader_RegisterEvtCallbacks(reader, loader->events, callbacks, loader);
    return true;
}

static void report_loss(const struct loader *loader, const char *what)
{
    report_damage(loader, "evt", what,
                  loader->location->events_read ? "the events before that were analysed" : "it was left out");
}

/* Reads what the decoder can. True if the library has more to read. */
static bool begin_reading(struct loader *loader, OTF2_Reader *reader, const OTF2_EvtReaderCallbacks *callbacks)
{
    const struct pearl_location_def *def = &loader->defs->locations.items[loader->number];
    uint64_t size;
    enum pearl_file_state state = inspect(loader, "evt", &size);
    if (state == PEARL_FILE_MISSING || state == PEARL_FILE_EMPTY) {
        if (state == PEARL_FILE_EMPTY || def->declared_events)
            report_loss(loader, state_words[state]);
        return false;
    }
    loader->needs_library =
        state == PEARL_FILE_TRUNCATED || pearl_is_stream(loader->defs, loader->number) || !loader_can_decode(reader);
    if (!read_local_definitions(loader, reader))
        return false;
    set_limits(loader, state, size);
    array_reserve(&loader->timeline.events, min_u64(def->declared_events, size / 2) + 16);
    char *file = file_of(loader, "evt");
    bool has_ended = !loader->needs_library && loader_decode(loader, reader, file, size);
    free(file);
    if (!has_ended && open_in_library(loader, reader, callbacks))
        return true;
    if (!has_ended || loader->damage)
        report_loss(loader, loader->damage ? loader->damage : state_words[state]);
    return false;
}

static void finish(struct loader *loader, OTF2_Reader *reader)
{
    if (loader->events)
        OTF2_Reader_CloseEvtReader(reader, loader->events);
    loader_end_operation(loader);
    loader_close_regions(loader);
    loader_abandon_requests(loader);
    pearl_trim(&loader->timeline.events);
    loader->location->timeline = loader->timeline;
    array_extend(&loader->location->amounts, PEARL_VISIT_COUNT + 1);
    loader->location->amounts.items[PEARL_VISIT_COUNT] = loader->visits;
    array_free(&loader->stack);
    array_free(&loader->levels);
    array_free(&loader->counter_totals);
    array_free(&loader->context_chain);
    for (int type = 0; type < OTF2_MAPPING_MAX; type++)
        array_free(&loader->mappings[type]);
    map_free(&loader->executions);
    map_free(&loader->file_operations);
    map_free(&loader->transfers);
    loader->finished = true;
}

static OTF2_ErrorCode read_in_portions(struct loader *loader, OTF2_Reader *reader)
{
    enum { PORTION = 1 << 20 };
    for (;;) {
        uint64_t count = 0;
        OTF2_ErrorCode code =
            OTF2_Reader_ReadLocalEvents(reader, loader->events, min_u64(loader->events_left, PORTION), &count);
        loader_count_events(loader, count - (count && loader->stopped)); /* not the one that was refused */
        if (code != OTF2_SUCCESS || count < PORTION)
            return code;
    }
}

/* Reads until the location ends, or is suspended to wait for a fork. */
static void continue_reading(struct loader *loader, OTF2_Reader *reader)
{
    OTF2_ErrorCode code = read_in_portions(loader, reader);
    if (code == OTF2_ERROR_INTERRUPTED_BY_CALLBACK && !loader->stopped)
        return;
    if (loader->location->events_read >= MOST_EVENTS)
        loader->shared->exceeded = "2147483647 events on one thread";
    else if (!loader->damage && !loader->stopped && (code != OTF2_SUCCESS || !loader->events_left))
        loader->damage = state_words[PEARL_FILE_COMPLETE];
    if (loader->damage)
        report_damage(loader, "evt", loader->damage, "the events before that were analysed");
    finish(loader, reader);
}

static void start(struct loader *loader, struct process_loader *shared, uint32_t thread)
{
    uint32_t number = shared->process->first_location + thread;
    *loader = (struct loader){.shared = shared,
                              .defs = shared->trace->defs,
                              .process = shared->process,
                              .location = pearl_location(shared->trace, number),
                              .part = shared->trace->part,
                              .number = number,
                              .thread = thread,
                              .polling_run = PEARL_NONE,
                              .collective_begin = {PEARL_NONE, PEARL_NONE},
                              .fork = PEARL_NONE,
                              .forked_member = PEARL_NONE,
                              .awaited_team = PEARL_NONE};
    array_push(&loader->stack, sentinel_frame(PEARL_NO_PATH));
    array_push(&loader->levels, (struct team_level){.member = PEARL_NONE, .team = PEARL_NONE});
}

/* If every unfinished location awaits a fork, that fork is lost, and the first goes on without. */
static void read_waiting_locations(struct loader *loaders, uint32_t count, OTF2_Reader *reader)
{
    for (bool stuck = false, waiting = true; waiting;) {
        bool moved = false;
        waiting = false;
        for (struct loader *loader = loaders; loader < loaders + count; loader++) {
            if (!loader->finished && loader_resume_team(loader, stuck && !moved)) {
                continue_reading(loader, reader);
                moved = true;
            }
            waiting |= !loader->finished;
        }
        stuck = !moved;
    }
}

static void trim(struct pearl_process *process)
{
    pearl_tree_seal(&process->tree);
    pearl_trim(&process->calls);
    pearl_trim(&process->envelopes);
    pearl_trim(&process->sends);
    pearl_trim(&process->receives);
    pearl_trim(&process->collectives);
}

const char *pearl_load_process(struct pearl_trace *trace, struct pearl_process *process, OTF2_Reader *reader,
                               struct pearl_load_progress *progress)
{
    OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
    loader_register_calls(callbacks);
    loader_register_messages(callbacks);
    loader_register_collectives(callbacks);
    loader_register_rma(callbacks);
    loader_register_threads(callbacks);
    loader_register_amounts(callbacks);
    OTF2_EvtReaderCallbacks *of_streams = OTF2_EvtReaderCallbacks_New();
    loader_register_streams(of_streams);

    struct process_loader shared = {.trace = trace,
                                    .process = process,
                                    .progress = progress,
                                    .program_path = PEARL_NO_PATH,
                                    .cut_off_at = UINT64_MAX};
    array_push(&process->envelopes, (struct pearl_envelope){.address.peer = PEARL_NONE});
    struct loader *loaders = xcalloc(process->location_count, sizeof *loaders);
    for (uint32_t thread = 0; thread < process->location_count; thread++) {
        start(&loaders[thread], &shared, thread);
        if (begin_reading(&loaders[thread], reader,
                          pearl_is_stream(trace->defs, loaders[thread].number) ? of_streams : callbacks))
            continue_reading(&loaders[thread], reader);
        else
            finish(&loaders[thread], reader);
    }
    read_waiting_locations(loaders, process->location_count, reader);
    for (uint32_t thread = 0; thread < process->location_count; thread++)
        loader_find_unfinished(&loaders[thread]);
    loader_link_turns(&shared);
    loader_link_tasks(&shared);
    loader_link_operations(&shared, loaders);
    loader_merge_threads(&shared);
    trim(process);

    ARRAY_EACH (stack, &shared.task_stacks)
        array_free(stack);
    array_free(&shared.task_stacks);
    array_free(&shared.free_task_slots);
    array_free(&shared.unpaired_requests);
    map_free(&shared.task_slots);
    map_free(&shared.teams);
    map_free(&shared.any_source_paths);
    free(loaders);
    OTF2_EvtReaderCallbacks_Delete(callbacks);
    OTF2_EvtReaderCallbacks_Delete(of_streams);
    return shared.exceeded;
}
