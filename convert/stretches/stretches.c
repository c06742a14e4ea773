#include "convert/stretches/stretches.h"

struct common_stretches stretches_prepare(const struct communicator *world, const char *experiment,
                                          const struct process_list *processes)
{
    struct common_stretches stretches = {stretches_find_common(world, experiment, processes),
                                         xcalloc(processes->own.count, sizeof *stretches.processes)};
    for (size_t i = 0; i < processes->own.count; i++) {
        const struct process_entry *entry = &processes->own.items[i];
        char *directory = process_directory(experiment, entry);
        stretches.processes[i].records = xcalloc(entry->threads * stretches.spans.count, sizeof(byte_array));
        for (uint32_t thread = 0; *entry->name && thread < entry->threads; thread++)
            stretches.processes[i].is_damaged |=
                !stretches_cut_thread(directory, entry, thread, &stretches.spans, cut_records(&stretches, i, thread)) &&
                !processes->run.is_running;
        stretches_drop_parted_teams(&stretches, i, entry->threads);
        free(directory);
    }
    stretches_mark_unmatched(world, experiment, processes, &stretches);
    return stretches;
}

void stretches_release(struct common_stretches *stretches, const struct process_list *processes)
{
    for (size_t i = 0; i < processes->own.count; i++) {
        for (size_t k = 0; k < processes->own.items[i].threads * stretches->spans.count; k++)
            array_free(&stretches->processes[i].records[k]);
        free(stretches->processes[i].records);
        array_free(&stretches->processes[i].earlier);
    }
    free(stretches->processes);
    array_free(&stretches->spans);
}

static struct time_span whole_span(const struct process_list *processes)
{
    struct time_span run = {process_list_start_time(processes), 0};
    ARRAY_EACH (entry, &processes->all)
        run.until = entry->end_time > run.until ? entry->end_time : run.until;
    return run;
}

void stretches_warn(const struct common_stretches *stretches, struct process_list *processes)
{
    enum { ROUNDING_NS = 10000000 };
    const struct process_entry *first = processes->all.items;
    while (first && !*first->name && first < array_last(&processes->all))
        first++;
    if (!first || !journal_has_window(&first->head))
        return;
    struct time_span run = whole_span(processes);
    uint64_t wanted = first->head.trace_to_ns ? run.from + first->head.trace_to_ns : run.until;
    wanted = wanted < run.until ? wanted : run.until;
    if (!stretches->spans.count)
        array_push(&processes->warnings, xformat("there are only totals: the run took %.3g s, and no time in which all "
                                                 "its processes were to be traced",
                                                 (double)(run.until - run.from) * 1e-9));
    else if (stretches->spans.items->until < wanted - ROUNDING_NS)
        array_push(&processes->warnings,
                   xformat("the window is traced only up to %.3g s, where EPK_TRACE_LIMIT was reached",
                           (double)(stretches->spans.items->until - run.from) * 1e-9));
}

json_t *stretches_describe(const struct common_stretches *stretches, const struct process_list *processes)
{
    struct time_span run = whole_span(processes);
    json_t *list = json_array();
    ARRAY_EACH (span, &stretches->spans) {
        uint64_t from = span->from > run.from ? span->from : run.from;
        uint64_t until = span->until < run.until ? span->until : run.until;
        if (from < until)
            json_array_append_new(list,
                                  json_pack("[II]", (json_int_t)(from & INT64_MAX), (json_int_t)(until & INT64_MAX)));
    }
    return list;
}
