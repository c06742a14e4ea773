#include "pearl/load/calls.h"

#include "pearl/load/amounts.h"
#include "pearl/load/devices.h"
#include "pearl/load/folding.h"
#include "pearl/load/messages.h"
#include "pearl/load/mpi.h"
#include "pearl/load/threads.h"

static uint32_t __attribute__((noinline)) new_path(struct loader *loader, struct pearl_path path)
{
    enum { MOST_LINKS = 1 << 21 }; /* bounds the memory; beyond it a folded path is searched for each time */
    struct pearl_tree *tree = &loader->process->tree;
    uint32_t number = loader->shared->progress->options->keeps_recursion
                          ? PEARL_NO_PATH
                          : pearl_fold_recursion(tree, loader->defs, path);
    if (number == PEARL_NO_PATH)
        number = pearl_add_or_fold(tree, loader->defs, path, &loader->process->lacks_paths);
    if (tree->links.count < MOST_LINKS && pearl_tree_find(tree, path) == PEARL_NO_PATH)
        pearl_tree_link(tree, path, number);
    return number;
}

static inline uint32_t child_path(struct loader *loader, uint32_t parent, uint32_t region, uint32_t site)
{
    struct pearl_path path = {parent, region, site};
    uint32_t number = pearl_tree_find(&loader->process->tree, path);
    return __builtin_expect(number != PEARL_NO_PATH, 1) ? number : new_path(loader, path);
}

uint32_t loader_child_path(struct loader *loader, uint32_t parent, uint32_t region)
{
    return child_path(loader, parent, region, PEARL_NONE);
}

/* The parent of a thread's outermost call paths. A thread that no OpenMP team started continues no other's call
 * path. */
static uint32_t thread_root(struct loader *loader)
{
    if (!loader->thread)
        return PEARL_NO_PATH;
    if (loader->defs->locations.items[loader->number].type != PEARL_CPU_THREAD)
        return loader->shared->program_path;
    return child_path(loader, loader->shared->program_path, loader->defs->threads_region, PEARL_NONE);
}

static inline __attribute__((always_inline)) void open_frame(struct loader *loader, uint32_t region, uint32_t site,
                                                             uint64_t visits)
{
    const struct loader_frame *around = loader_top(loader);
    uint32_t parent = around->own_path;
    uint32_t path = child_path(loader, parent == PEARL_NO_PATH ? thread_root(loader) : parent, region, site);
    uint8_t kind = loader->defs->regions.items[region].properties.kind;
    bool is_callback = (kind == REGION_USER_CODE || region_calls_device(kind)) &&
                       (around->is_callback || region_owns_callbacks(around->kind));
    uint32_t timed_path = is_callback ? around->path : path;
    uint32_t event = is_callback ? around->enter : pearl_append_event(&loader->timeline, loader_now(loader), path);
    struct loader_frame *frame = array_add(&loader->stack);
    *frame = (struct loader_frame){region, timed_path, path,       event,   PEARL_NONE, event,
                                   kind,   false,      visits > 1, !visits, is_callback};
    pearl_column *counted = loader_is_in_part(loader) ? &loader->visits : &loader->location->other_visits;
    *pearl_column_at(counted, path) += (double)(int64_t)visits;
    if (!visits)
        ++*pearl_column_at(&loader->location->resumptions, path);
    if (region_model(kind) == MODEL_OPENMP)
        loader_enter_openmp(loader, frame, visits != 0);
}

static void loader_enter(struct loader *loader, uint32_t region)
{
    open_frame(loader, region, PEARL_NONE, 1);
}

void loader_leave(struct loader *loader)
{
    struct loader_frame *frame = &loader->stack.items[--loader->stack.count];
    if (frame->is_callback)
        return;
    uint32_t event = loader_add_event(loader);
    if (region_communicates(frame->kind))
        loader_leave_mpi(loader, frame, event);
    else if (frame->kind == REGION_PAUSE)
        loader->paused = false;
    else if (region_model(frame->kind) == MODEL_OPENMP)
        loader_leave_openmp(loader, frame, event);
    else if (frame->kind == REGION_PTHREAD_WAKEUP || frame->kind == REGION_PTHREAD_GIL)
        loader_leave_wakeup(loader, frame, event);
    else if (region_calls_device(frame->kind))
        loader_leave_device_call(loader, frame, event);
}

static void note_unbalanced(struct loader *loader, uint32_t region, const char *how)
{
    char what[200];
    snprintf(what, sizeof what, "%.150s, %s,", loader->defs->regions.items[region].name, how);
    loader_note(loader, PEARL_UNBALANCED_REGIONS, what);
}

static void close_unbalanced(struct loader *loader)
{
    if (loader_top(loader)->kind != REGION_PAUSE)
        note_unbalanced(loader, loader_top(loader)->region, "never left");
    loader_leave(loader);
}

void loader_unwind(struct loader *loader)
{
    while (loader_top(loader)->region != PEARL_NONE)
        close_unbalanced(loader);
}

/* Closes the regions inside `region`. False, with nothing closed, if it is not open. */
static bool unwind_to(struct loader *loader, uint32_t region)
{
    enum { DEEPEST_SEARCH = 1000 }; /* keeps stray Leave records in a deep recursion linear */
    const struct loader_frame *frame = loader_top(loader);
    for (int depth = 0; frame->region != region; frame--, depth++)
        if (frame->region == PEARL_NONE || depth == DEEPEST_SEARCH)
            return false;
    while (loader_top(loader) != frame)
        close_unbalanced(loader);
    return true;
}

/* A flush is recorded ahead of the event that caused it, and goes behind all events that are not later. */
static void add_flush(struct loader *loader, uint64_t next_timestamp)
{
    loader->latest = max_u64(loader->latest, loader->flush_start);
    loader_enter(loader, loader->defs->flush_region);
    loader->latest = max_u64(loader->latest, min_u64(loader->flush_stop, next_timestamp));
    loader_leave(loader);
    loader->flush_stop = 0;
    loader->fast_path_until = loader->last_allowed;
}

bool loader_accept_unusual_time(struct loader *loader, uint64_t timestamp)
{
    if (loader->ends_early && timestamp > loader->last_allowed) {
        if (loader->flush_stop)
            add_flush(loader, loader->last_allowed);
        loader->latest = loader->last_allowed;
        loader->stopped = true;
        return false;
    }
    bool impossible = timestamp < loader->latest || timestamp > loader->last_allowed;
    if (impossible && !loader->damage)
        loader->damage = timestamp < loader->latest ? "has time running backwards" : "has an impossible timestamp";
    loader->stopped = impossible || loader->shared->exceeded;
    if (loader->stopped)
        return false;
    if (loader->flush_stop)
        add_flush(loader, timestamp);
    loader->latest = timestamp;
    return true;
}

void loader_close_regions(struct loader *loader)
{
    if (loader->flush_stop && loader->stack.count > 1)
        add_flush(loader, loader->last_allowed);
    loader_close_teams(loader);
    loader_unwind(loader);
}

OTF2_CallbackCode loader_on_flush(EVENT_PARAMETERS, OTF2_TimeStamp stop)
{
    struct loader *loader = data;
    if (!loader_accept(loader, timestamp))
        return OTF2_CALLBACK_INTERRUPT;
    loader->flush_start = loader->fast_path_until = timestamp;
    loader->flush_stop = stop;
    if (!stop)
        loader->fast_path_until = loader->last_allowed;
    return OTF2_CALLBACK_SUCCESS;
}

/* PEARL_NONE if the record is not to be used. */
static inline uint32_t accept_region(struct loader *loader, uint64_t timestamp, OTF2_RegionRef id)
{
    if (!loader_accept(loader, timestamp))
        return PEARL_NONE;
    uint32_t region = pearl_index(&loader->defs->region_ids, id);
    if (region == PEARL_NONE)
        loader_bad_reference(loader, "an undefined region");
    return region;
}

OTF2_CallbackCode loader_enter_region(struct loader *loader, uint64_t timestamp, OTF2_RegionRef id,
                                      const struct enter_attributes *found)
{
    uint32_t region = accept_region(loader, timestamp, id);
    if (region == PEARL_NONE)
        return loader_skip(loader);
    open_frame(loader, region, found->site, found->visits);
    struct loader_frame *frame = loader_top(loader);
    frame->polling = found->polling;
    if (region_is_mpi_poll(frame->kind))
        loader_polls_at(loader, frame->path)->visits += loader->poll_visits = found->visits;
    else if (frame->is_folded && region_is_mpi(frame->kind))
        array_push(&loader->location->folded, frame->enter);
    if (region_communicates(frame->kind) && (frame->polling || loader->polling_run != PEARL_NONE))
        loader_enter_mpi(loader, frame);
    else if (region_calls_device(frame->kind))
        loader_enter_device_call(loader, found->stream);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_enter(EVENT_PARAMETERS, OTF2_RegionRef region)
{
    struct loader *loader = data;
    struct enter_attributes found = no_enter_attributes();
    for (uint32_t left = loader->defs->has_attributes ? OTF2_AttributeList_GetNumberOfElements(attributes) : 0; left;
         left--) {
        OTF2_AttributeRef id;
        OTF2_Type type;
        OTF2_AttributeValue value;
        if (OTF2_AttributeList_PopAttribute(attributes, &id, &type, &value) != OTF2_SUCCESS)
            break;
        loader_note_attribute(loader->defs, &found, id, type, value);
    }
    return loader_enter_region(loader, timestamp, region, &found);
}

OTF2_CallbackCode loader_on_leave(EVENT_PARAMETERS, OTF2_RegionRef id)
{
    struct loader *loader = data;
    uint32_t region = accept_region(loader, timestamp, id);
    if (region == PEARL_NONE)
        return loader_skip(loader);
    if (loader_top(loader)->region != region && !unwind_to(loader, region)) {
        note_unbalanced(loader, region, "never entered");
        return OTF2_CALLBACK_SUCCESS;
    }
    if (loader_top(loader)->kind == REGION_MPI_PROBE || region_is_poll(loader_top(loader)->kind))
        loader_found_by_probe(loader, attributes);
    else if (loader_top(loader)->kind == REGION_MPI_COMM_CREATION)
        loader_created_comm(loader, attributes);
    else if (region_calls_device(loader_top(loader)->kind))
        loader_read_stream_of_call(loader, attributes);
    else if (!region_communicates(loader_top(loader)->kind) && OTF2_AttributeList_GetNumberOfElements(attributes))
        loader_add_time_parts(loader, attributes);
    loader_leave(loader);
    return OTF2_CALLBACK_SUCCESS;
}

OTF2_CallbackCode loader_on_program_begin(EVENT_PARAMETERS, OTF2_StringRef name, uint32_t count,
                                          const OTF2_StringRef *arguments)
{
    struct loader *loader = data;
    if (!loader_accept(loader, timestamp))
        return OTF2_CALLBACK_INTERRUPT;
    if (loader->thread || loader->stack.count > 1)
        return OTF2_CALLBACK_SUCCESS;
    uint32_t region = pearl_index(&loader->defs->program_regions, name);
    loader_enter(loader, region == PEARL_NONE ? loader->defs->program_region : region);
    loader->shared->program_path = loader_top(loader)->path;
    loader->maps_strings = false; /* no later string is used */
    if (loader->events)
        OTF2_EvtReader_ApplyMappingTables(loader->events, loader->maps_ids);
    return OTF2_CALLBACK_SUCCESS;
}

OTF2_CallbackCode loader_on_program_end(EVENT_PARAMETERS, int64_t status)
{
    struct loader *loader = data;
    if (!loader_accept(loader, timestamp))
        return OTF2_CALLBACK_INTERRUPT;
    if (loader->thread || loader->shared->program_path == PEARL_NO_PATH)
        return OTF2_CALLBACK_SUCCESS;
    if (status)
        loader->shared->cut_off_at = loader_now(loader);
    loader_close_teams(loader);
    while (loader->stack.count > 2)
        close_unbalanced(loader);
    if (loader->stack.count == 2) {
        loader_add_time_parts(loader, attributes);
        loader_leave(loader);
    }
    return OTF2_CALLBACK_SUCCESS;
}

OTF2_CallbackCode loader_on_measurement(EVENT_PARAMETERS, OTF2_MeasurementMode mode)
{
    struct loader *loader = data;
    if (!loader_accept(loader, timestamp))
        return OTF2_CALLBACK_INTERRUPT;
    if (mode == OTF2_MEASUREMENT_OFF && !loader->paused) {
        loader_forget_cut_setup(loader);
        /* A worker between teams is in no call path, paused or not. */
        if (!loader->thread || loader->stack.count > 1)
            loader_enter(loader, loader->defs->off_region);
        loader->paused = loader->process->has_gaps = true;
        loader->polling_run = PEARL_NONE;
    } else if (mode == OTF2_MEASUREMENT_ON) {
        if (unwind_to(loader, loader->defs->off_region))
            loader_leave(loader);
        loader->paused = false;
    }
    return OTF2_CALLBACK_SUCCESS;
}

/* Makes the stack show a calling context, whose innermost `fresh` frames were entered anew. */
static OTF2_CallbackCode move_to_context(struct loader *loader, uint32_t context, uint32_t fresh)
{
    index_array *chain = &loader->context_chain;
    const struct pearl_defs *defs = loader->defs;
    for (chain->count = 0; context != PEARL_NONE; context = defs->contexts.items[context].parent) {
        if (defs->contexts.items[context].region == PEARL_NONE || chain->count == defs->contexts.count)
            return loader_bad_reference(loader, "a broken calling context");
        array_push(chain, defs->contexts.items[context].region);
    }
    size_t depth = loader->stack.count;
    while (loader->stack.items[depth - 1].region != PEARL_NONE &&
           loader->stack.items[depth - 1].path != loader->shared->program_path)
        depth--;
    while (chain->count > fresh && depth < loader->stack.count &&
           loader->stack.items[depth].region == *array_last(chain))
        depth++, chain->count--;
    while (loader->stack.count > depth)
        loader_leave(loader);
    while (chain->count)
        loader_enter(loader, chain->items[--chain->count]);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_context(struct loader *loader, uint64_t timestamp, uint32_t id, uint32_t fresh,
                                    bool leaving)
{
    if (!loader_accept(loader, timestamp))
        return OTF2_CALLBACK_INTERRUPT;
    uint32_t context = pearl_index(&loader->defs->context_ids, id);
    if (context == PEARL_NONE)
        return loader_bad_reference(loader, "an undefined calling context");
    return move_to_context(loader, leaving ? loader->defs->contexts.items[context].parent : context, fresh);
}

static OTF2_CallbackCode on_context_enter(EVENT_PARAMETERS, OTF2_CallingContextRef id, uint32_t distance)
{
    return on_context(data, timestamp, id, distance > 2 ? distance - 1 : 1, false);
}

static OTF2_CallbackCode on_context_leave(EVENT_PARAMETERS, OTF2_CallingContextRef id)
{
    return on_context(data, timestamp, id, 0, true);
}

static OTF2_CallbackCode on_context_sample(EVENT_PARAMETERS, OTF2_CallingContextRef id, uint32_t distance,
                                           OTF2_InterruptGeneratorRef generator)
{
    return on_context(data, timestamp, id, distance ? distance - 1 : 0, false);
}

static OTF2_CallbackCode skip_record(struct loader *loader, uint64_t timestamp, const char *what)
{
    if (loader_accept(loader, timestamp))
        loader_note(loader, PEARL_UNKNOWN_RECORDS, what);
    return loader_skip(loader);
}

static OTF2_CallbackCode on_unknown(EVENT_PARAMETERS)
{
    return skip_record(data, timestamp, "a record that this OTF2 library does not know");
}

/* These stand for waiting that the analysis cannot follow. Records that only describe, such as parameters, are
 * skipped without a warning. */

static OTF2_CallbackCode on_old_fork(EVENT_PARAMETERS, uint32_t threads)
{
    return skip_record(data, timestamp, "an OmpFork record of OTF2 1.1");
}

static OTF2_CallbackCode on_old_task_switch(EVENT_PARAMETERS, uint64_t task)
{
    return skip_record(data, timestamp, "an OmpTaskSwitch record of OTF2 1.1");
}

void loader_register_calls(OTF2_EvtReaderCallbacks *callbacks)
{
    OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, on_enter);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, loader_on_leave);
    OTF2_EvtReaderCallbacks_SetProgramBeginCallback(callbacks, loader_on_program_begin);
    OTF2_EvtReaderCallbacks_SetProgramEndCallback(callbacks, loader_on_program_end);
    OTF2_EvtReaderCallbacks_SetBufferFlushCallback(callbacks, loader_on_flush);
    OTF2_EvtReaderCallbacks_SetMeasurementOnOffCallback(callbacks, loader_on_measurement);
    OTF2_EvtReaderCallbacks_SetCallingContextEnterCallback(callbacks, on_context_enter);
    OTF2_EvtReaderCallbacks_SetCallingContextLeaveCallback(callbacks, on_context_leave);
    OTF2_EvtReaderCallbacks_SetCallingContextSampleCallback(callbacks, on_context_sample);
    OTF2_EvtReaderCallbacks_SetUnknownCallback(callbacks, on_unknown);
    OTF2_EvtReaderCallbacks_SetOmpForkCallback(callbacks, on_old_fork);
    OTF2_EvtReaderCallbacks_SetOmpTaskSwitchCallback(callbacks, on_old_task_switch);
}
