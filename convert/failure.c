#include "convert/failure.h"

#include "cube_writer/json.h"

struct failure_item {
    uint64_t line;
    char texts[]; /* the function, a zero byte, and the file */
};

uint64_t failure_time(const struct process_entry *entry)
{
    return *entry->name && entry->head.failure.ticks ? clock_map_time(&entry->clock, entry->head.failure.ticks)
                                                     : UINT64_MAX;
}

void failure_forget_survived(struct process_list *processes)
{
    enum { SURVIVED_NS = 100000000 };
    uint64_t certain = UINT64_MAX;
    ARRAY_EACH (entry, &processes->all)
        if (entry->head.failure.is_final && failure_time(entry) < certain)
            certain = failure_time(entry);
    ARRAY_EACH (entry, &processes->all) {
        if (failure_time(entry) == UINT64_MAX || entry->head.failure.is_final)
            continue;
        uint64_t alive = clock_map_time(&entry->clock, journal_latest_clock(&entry->head)->ticks),
                 survived = failure_time(entry) + SURVIVED_NS;
        if (alive >= survived || (certain != UINT64_MAX && certain >= survived))
            entry->head.failure.ticks = 0;
    }
}

const struct process_entry *failure_first(const struct process_list *processes)
{
    const struct process_entry *first = NULL;
    ARRAY_EACH (entry, &processes->all)
        if (failure_time(entry) < (first ? failure_time(first) : UINT64_MAX))
            first = entry;
    return processes->run.ended_normally || processes->run.is_running ? NULL : first;
}

uint64_t failure_thread_end(const struct process *process, uint32_t thread, const struct journal_thread *head,
                            uint64_t last_time, struct journal_record *blocked)
{
    uint64_t since = convert_time(&process->public, head->blocking_since),
             end = process_end_of_thread(process, thread, last_time);
    double ticks = (double)(end - since) / process->entry->clock.scale;
    *blocked = (struct journal_record){0};
    if (!head->blocking_since || since < last_time || since >= end || ticks >= 0x1p62)
        return end < process->entry->last_run_time ? end : process->entry->last_run_time;
    *blocked = (struct journal_record){JOURNAL_BLOCKED, 2, .fields = {(uint64_t)ticks, head->blocking_slot + 1}};
    return end;
}

void failure_find_place(struct process *process)
{
    const struct journal_failure *failure = &process->entry->head.failure;
    process->public.has_crashed = failure->signal && failure_time(process->entry) != UINT64_MAX;
    if (failure_time(process->entry) == UINT64_MAX || failure->depth > JOURNAL_FAILURE_FRAMES)
        return;
    struct journal_place places[JOURNAL_FAILURE_FRAMES] = {0};
    for (size_t i = 0; i < failure->depth; i++)
        places[i].function = failure->frames[i];
    struct journal_record record = {
        JOURNAL_BIND_STACK, 3, {0, true, 0}, (const unsigned char *)places, failure->depth * sizeof *places};
    const struct resolved_stack *stack = stacks_resolve(process, stacks_read(process, &record), 0);
    process->public.failure_line = stack->line;
    size_t depth = stack->depth;
    while (depth && stack->regions[depth - 1]->description.origin == ORIGIN_SYSTEM_LIBRARY)
        depth--;
    if (!depth && !stack->line)
        return;
    const char *function = depth ? stack->regions[depth - 1]->description.name : "";
    process->public.failure_function = depth ? function : NULL;
    const char *file = stack->line ? stack->line->file : "";
    byte_array item = {0};
    array_append(&item, (const unsigned char *)&(struct failure_item){stack->line ? stack->line->line : 0},
                 sizeof(struct failure_item));
    array_append(&item, function, strlen(function) + 1);
    array_append(&item, file, strlen(file));
    gather_add(&process->conversion->gather, GATHER_FAILURE, process->public.rank, item.items, item.count);
    array_free(&item);
}

json_t *failure_describe(const struct conversion *conversion)
{
    const struct process_entry *first = failure_first(&conversion->processes);
    if (!first)
        return NULL;
    json_t *failure = json_pack("{sI}", "rank", (json_int_t)first->rank);
    if (first->head.failure.signal)
        json_object_set_new(failure, "signal", json_integer(first->head.failure.signal));
    else if (first->head.has_exited)
        json_object_set_new(failure, "status", json_integer(first->head.exit_status));
    ARRAY_EACH (item, &conversion->gather.received) {
        const struct failure_item *place = item->bytes;
        if (item->tag == GATHER_FAILURE && item->rank == first->rank)
            json_object_update_new(failure, json_pack("{so so sI}", "function", cube_json_text(place->texts), "file",
                                                      cube_json_text(strchr(place->texts, '\0') + 1), "line",
                                                      (json_int_t)place->line));
    }
    return failure;
}
