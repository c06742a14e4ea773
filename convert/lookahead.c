#include "convert/lookahead.h"

#include "convert/process.h"
#include "convert/registry.h"

struct lookahead_reader {
    struct convert_process *process;
    enum convert_module_id module;
    lookahead_visitor *visit;
    struct record_place place;
};

/* Returns where the whole records end. */
static const unsigned char *read_piece(struct lookahead_reader *reader, const unsigned char *next,
                                       const unsigned char *end)
{
    struct journal_step step;
    struct journal_record record = {0};
    uint64_t *ticks = &reader->place.ticks;
    for (enum journal_shape shape; (shape = journal_next(&next, end, &step, &record));) {
        *ticks = time_after(*ticks, shape, &step, &record);
        if (shape == JOURNAL_GENERAL && record.type == JOURNAL_RESUME && record.fields[1] > *ticks)
            *ticks = record.fields[1];
        if (shape == JOURNAL_GENERAL && module_of_type(record.type) == reader->module)
            reader->visit(reader->process, &record, &reader->place);
    }
    return next;
}

static void read_stretches(struct lookahead_reader *reader, uint32_t thread)
{
    const struct process *process = (const struct process *)reader->process;
    const struct common_stretches *stretches = process->conversion->stretches;
    const byte_array *records =
        cut_records(stretches, (size_t)(process->entry - process->conversion->processes.own.items), thread);
    for (size_t i = 0; i < stretches->spans.count; i++) {
        reader->place.stretch = stretches->spans.items[i];
        if (records[i].count)
            read_piece(reader, records[i].items, records[i].items + records[i].count);
    }
}

/* What is wrong with a journal is reported when its events are written. */
static void read_journal(struct lookahead_reader *reader, uint32_t thread)
{
    const struct process *process = (const struct process *)reader->process;
    char *path = xformat("%s/%u", reader->process->directory, thread);
    struct stream stream;
    struct error ignored;
    if (stream_open(&stream, path, &ignored)) {
        if (!process->conversion->processes.run.is_running)
            stream_check_stale_head(&stream);
        reader->place = (struct record_place){stream.head.first_ticks, {0, UINT64_MAX}};
        while (stream.head.spilled != JOURNAL_THINNED && stream_refill(&stream))
            stream.next = read_piece(reader, stream.next, stream.end);
        stream_close(&stream);
    }
    free(path);
}

void lookahead(struct convert_process *process, enum convert_module_id module, lookahead_visitor *visit)
{
    struct lookahead_reader reader = {.process = process, .module = module, .visit = visit};
    for (uint32_t thread = 0; thread < process->threads; thread++)
        (((const struct process *)process)->conversion->stretches ? read_stretches : read_journal)(&reader, thread);
}
