#include "pearl/part.h"

static void drop_pool_tasks(const struct pearl_trace *trace, struct pearl_process *process)
{
    size_t kept = 0;
    ARRAY_EACH (task, &process->pool_tasks) {
        const struct pearl_timeline *timeline = &pearl_location(trace, task->location)->timeline;
        if (pearl_time(timeline, task->end) > pearl_time(timeline, task->begin))
            process->pool_tasks.items[kept++] = *task;
    }
    process->pool_tasks.count = kept;
}

void pearl_cut_to_part(struct pearl_trace *trace)
{
    struct pearl_part *part = &trace->part;
    part->whole_length = trace->length;
    part->to = min_u64(part->to, trace->length);
    part->is_cut = true;
    ARRAY_EACH (location, &trace->locations)
        for (uint32_t event = 0; event < pearl_event_count(&location->timeline); event++)
            pearl_set_time(&location->timeline, event,
                           pearl_time_in_part(part, pearl_time(&location->timeline, event)));
    ARRAY_EACH (process, &trace->processes)
        drop_pool_tasks(trace, process);
    trace->defs->origin += part->from;
    pearl_trace_update_times(trace);
}
