/* Decodes a thread's records, turns their ticks into times, and dispatches each to the stack of frames or to its
 * module. */
#include "convert/location.h"

#include "convert/completeness.h"
#include "convert/definitions.h"
#include "convert/failure.h"
#include "convert/registry.h"
#include "convert/stretches/stretches.h"
#include "convert/unended.h"
#include "journal/extras.h"

#define POSIX_THREAD "Pthread thread"

void convert_advance(struct convert_location *location, uint64_t time)
{
    if (time > location->time)
        location->time = time;
}

static void bind(struct location *location, const struct journal_record *record)
{
    uint64_t slot = record->fields[0] % JOURNAL_SLOTS;
    array_extend(&location->slots, slot + 1);
    struct binding binding = location->slots.items[slot] = binding_read(location->process, record);
    if (binding.unwound && !location->has_stacks) { /* only before format 3 */
        location->has_stacks = true;
        location->interval.start = location->public.time;
    }
}

/* Readers sort a flush in among the events by its start and end, so neither may equal the time of an event. */
static void write_spill(struct location *location, uint64_t end)
{
    struct convert_location *public = &location->public;
    if (public->paused || end < public->time + 3)
        return;
    const struct resolved_stack *of_next_call = location->interval.closed_in;
    interval_end(location, STAY_IN_FUNCTIONS, 0);
    location->interval.closed_in = of_next_call;
    location->process->cost.thread.timed_ns += end - public->time;
    OTF2_EvtWriter_BufferFlush(public->writer, NULL, public->time + 1, end - 1);
    location->interval.start = public->time = end;
}

/* Regions that are open are closed for the gap, which is no fault of theirs. */
static void begin_gap(struct location *location)
{
    struct convert_location *public = &location->public;
    frames_set_paused(location, false);
    interval_end(location, STAY_IN_FUNCTIONS, 0);
    uint64_t time = public->time;
    location->is_cut_off = true;
    EACH_MODULE(stretch_end, public);
    convert_advance(public, time);
    convert_close_to(public, 0);
    location->is_cut_off = false;
    location->frames.items->frameless = location->interval.samples.count = 0;
    frames_set_paused(location, true);
}

static void begin_stretch(struct location *location, uint64_t time)
{
    struct convert_location *public = &location->public;
    if (time > public->time)
        frames_set_paused(location, true);
    convert_advance(public, time);
    frames_set_paused(location, false);
    location->interval.start = location->stretch_start = public->time;
    public->is_reopening = true;
}

/* So that a hang is said to have lasted as long as it did. */
static void end_reopening(struct location *location, uint64_t latest_event)
{
    interval_end(location, STAY_IN_FUNCTIONS, 0);
    location->public.is_reopening = false;
    if (latest_event < location->public.time)
        array_last(&location->frames)->enter_time = latest_event;
}

/* Returns the ticks that have passed. */
static uint64_t read_general(struct location *location, const struct journal_record *record, uint64_t ticks)
{
    struct convert_location *public = &location->public;
    const struct convert_module *module = convert_modules[module_of_type(record->type)];
    if (record->type == EXTRAS_COUNTERS) { /* they belong to the event that follows, and end no interval */
        module->event(public, record);
    } else if (module) {
        interval_end(location, STAY_IN_FUNCTIONS, 0);
        if (module->event)
            module->event(public, record);
        location->interval.start = public->time;
    } else if (record->type == JOURNAL_ADVANCE) {
        return record->fields[0];
    } else if (record->type == JOURNAL_SAMPLE || record->type == JOURNAL_BLOCKED) {
        interval_add_sample(location, record);
    } else if (record->type == JOURNAL_VISITS) {
        location->visits = record->fields[0];
    } else if (record->type == JOURNAL_SPILL) {
        write_spill(location, convert_time(public->process, ticks + record->fields[0]));
        return record->fields[0];
    } else if (record->type == JOURNAL_RESUME) {
        uint64_t passed = record->fields[1] > ticks ? record->fields[1] - ticks : 0;
        convert_advance(public, convert_time(public->process, ticks + passed));
        frames_resume(location, record->fields[0]);
        return passed;
    } else if (record->type == JOURNAL_REGION_END) {
        frames_end_region(location, process_declared_region(location->process, record->fields[0]));
    } else if (record->type == JOURNAL_PAUSE) {
        frames_set_paused(location, record->fields[0]);
    } else if (record->type == JOURNAL_STRETCH) {
        begin_stretch(location, convert_time(public->process, record->fields[0]));
        return record->fields[0] - ticks;
    } else if (record->type == JOURNAL_REOPENED) {
        end_reopening(location, convert_time(public->process, record->fields[0]));
    } else if (record->type == JOURNAL_GAP) {
        begin_gap(location);
    } else if (journal_is_binding(record->type)) {
        bind(location, record);
    }
    return 0;
}

static inline void read_enter(struct location *location, unsigned slot, struct journal_record *record)
{
    if (slot < location->slots.count && location->slots.items[slot].record_type) {
        record->type = location->slots.items[slot].record_type;
        record->fields[0] = location->slots.items[slot].record_field;
        record->count = 1;
        record->blob_size = 0;
        read_general(location, record, 0);
    }
    convert_enter_slot(&location->public, slot);
}

/* Moves *ticks on, and returns where the whole records end. */
static const unsigned char *read_piece(struct location *location, const unsigned char *next, const unsigned char *end,
                                       uint64_t *ticks_so_far)
{
    struct convert_location *public = &location->public;
    const struct clock_map clock = location->process->entry->clock;
    uint64_t ticks = *ticks_so_far, events = 0;
    struct journal_step step;
    struct journal_record record = {0};
    for (enum journal_shape shape; (shape = journal_next(&next, end, &step, &record));) {
        uint64_t passed = shape == JOURNAL_GENERAL ? read_general(location, &record, ticks) : step.ticks;
        if (passed)
            convert_advance(public, clock_map_time(&clock, ticks += passed));
        if (shape == JOURNAL_ENTER)
            read_enter(location, step.slot, &record);
        else if (shape == JOURNAL_RETURN)
            convert_return(public);
        events += shape != JOURNAL_GENERAL;
    }
    location->process->cost.thread.events += events;
    *ticks_so_far = ticks;
    return next;
}

static void read_stretches(struct location *location, uint64_t ticks)
{
    const struct conversion *conversion = location->process->conversion;
    const span_array *spans = &conversion->stretches->spans;
    byte_array *records =
        cut_records(conversion->stretches, (size_t)(location->process->entry - conversion->processes.own.items),
                    location->public.thread);
    for (size_t i = 0; i < spans->count && !conversion->has_failed; i++) {
        location->public.is_before_gap = spans->items[i].until != UINT64_MAX;
        if (records[i].count)
            read_piece(location, records[i].items, records[i].items + records[i].count, &ticks);
        array_free(&records[i]);
    }
}

static void read_records(struct location *location, struct stream *stream)
{
    const struct conversion *conversion = location->process->conversion;
    uint64_t ticks = stream->head.first_ticks;
    if (conversion->stretches)
        read_stretches(location, ticks);
    else if (stream->head.spilled == JOURNAL_THINNED) /* since the heads were read */
        stream->is_damaged = true;
    else
        while (!conversion->has_failed && stream_refill(stream))
            stream->next = read_piece(location, stream->next, stream->end, &ticks);
}

/* Scalasca looks for a region of exactly this description. */
static void begin_program(struct location *location)
{
    struct process *process = location->process;
    byte_array line = {0};
    id_array arguments = {0};
    const char *program = process->command.items[0];
    array_append(&line, program, strlen(program));
    for (size_t i = 1; i < process->command.count; i++) {
        const char *word = process->command.items[i];
        array_push(&line, ' ');
        array_append(&line, word, strlen(word));
        array_push(&arguments, define_string(process, word));
    }
    array_push(&line, '\0');
    process_region(process, &(struct convert_region){basename(program), (const char *)line.items, "",
                                                     .paradigm = OTF2_PARADIGM_MEASUREMENT_SYSTEM,
                                                     .role = OTF2_REGION_ROLE_ARTIFICIAL});
    OTF2_EvtWriter_ProgramBegin(location->public.writer, NULL, location->public.time, define_string(process, program),
                                (uint32_t)arguments.count, arguments.items);
    array_free(&line);
    array_free(&arguments);
}

/* Up to the end of its process, a thread may have been blocked in a call that has no record. */
static void advance_to_end(struct location *location, const struct stream *stream)
{
    struct convert_location *public = &location->public;
    struct journal_thread head = {0};
    struct journal_record blocked;
    stream_read_thread_head(stream, &head);
    if (head.blocking_since && public->time == location->stretch_start &&
        convert_time(public->process, head.blocking_since) < public->time)
        head.blocking_since = clock_map_ticks(&location->process->entry->clock, public->time + 2);
    uint64_t end = failure_thread_end(location->process, public->thread, &head, public->time, &blocked);
    if (blocked.count)
        interval_add_sample(location, &blocked);
    convert_advance(public, end);
}

/* A thread with nothing open has ended; the first lasts as long as its process. */
static void end_journal(struct location *location, const struct stream *stream)
{
    struct convert_location *public = &location->public;
    const struct convert_process *process = public->process;
    /* A reader knows the calls that never returned by their lasting until the program's end, so no other may. */
    bool has_succeeded = process->head->has_exited && !process->head->exit_status;
    if (!public->thread && !has_succeeded && process->end_time <= public->time)
        location->process->public.end_time = public->time + 1;
    EACH_MODULE(records_end, public);
    if (!public->thread || convert_depth(public))
        advance_to_end(location, stream);
    struct interval *interval = &location->interval;
    for (size_t i = interval->samples.count; i-- && !interval->closed_in;)
        if (interval->samples.items[i].stack && interval->samples.items[i].stack->is_whole)
            interval->closed_in = interval->samples.items[i].stack;
    bool has_exited = process->head->has_exited && !process->head->head.stopped;
    interval_end(location, has_exited ? LEAVE_FUNCTIONS : STAY_IN_FUNCTIONS, 0);
    location->is_cut_off = !unended_is_at_own_end(process, public->thread);
    EACH_MODULE(journal_end, public);
    frames_set_paused(location, false);
    convert_close_to(public, 0);
}

static void read_stream(struct location *location, struct stream *stream)
{
    struct convert_location *public = &location->public;
    const struct journal_process *head = public->process->head;
    if (!public->thread)
        begin_program(location);
    EACH_MODULE(location_begin, public);
    read_records(location, stream);
    end_journal(location, stream);
    EACH_MODULE(location_end, public);
    if (public->thread)
        return;
    frame_add_parts(location, location->frames.items, location->unwound_attributes);
    OTF2_EvtWriter_ProgramEnd(public->writer, location->unwound_attributes, public->time,
                              head->has_exited ? head->exit_status : OTF2_UNDEFINED_INT64);
}

/* Short threads that take turns in time with the kernel's ticks may go without a sample for long, while others of their
 * kind get them all. */
static void pass_on_guesses(struct location *location)
{
    location->process->guesses = location->interval.credits;
    if (location->public.thread && strcmp(location->public.kind, POSIX_THREAD) == 0)
        shares_keep_guesses(&location->process->guesses);
    else
        shares_free(&location->process->guesses);
}

void location_convert(struct process *process, uint32_t thread, OTF2_EvtWriter *writer)
{
    struct location location = {
        .public = {.process = &process->public,
                   .thread = thread,
                   .kind = POSIX_THREAD,
                   .writer = writer,
                   .attributes = OTF2_AttributeList_New()},
        .process = process,
        .interval.credits = process->guesses,
        .site_attribute = OTF2_UNDEFINED_ATTRIBUTE,
        .visits_attribute = OTF2_UNDEFINED_ATTRIBUTE,
        .unwound_attributes = OTF2_AttributeList_New(),
    };
    for (int part = 0; part < TIME_PARTS; part++)
        location.part_attributes[part] = OTF2_UNDEFINED_ATTRIBUTE;
    array_extend(&location.frames, 1);
    struct location_item item = {.thread = thread};
    struct stream stream;
    if (process_open_thread(process, thread, &stream)) {
        item.first_time = location.public.time = convert_time(&process->public, stream.head.first_ticks);
        location.interval.start = item.first_time;
        location.has_stacks = stream.head.version >= 3;
        read_stream(&location, &stream);
        hot_lines_end_thread(&process->hot_lines);
        cost_end_thread(process);
        item.last_time = location.public.time;
        if (stream.is_damaged)
            process_lacks_events(process, "%s/%u is damaged or short; the events up to there are kept",
                                 process->public.directory, thread);
        stream_close(&stream);
    }
    OTF2_EvtWriter_GetNumberOfEvents(writer, &item.events);
    snprintf(item.kind, sizeof item.kind, "%s", location.public.kind);
    gather_add(&process->conversion->gather, GATHER_LOCATION, process->public.rank, &item, sizeof item);

    OTF2_AttributeList_Delete(location.public.attributes);
    array_free(&location.frames);
    array_free(&location.slots);
    array_free(&location.interval.samples);
    pass_on_guesses(&location);
    OTF2_AttributeList_Delete(location.unwound_attributes);
}
