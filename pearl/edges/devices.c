/* The needs between a process's threads and its devices. The order within a stream is that of its timeline. */
#include "pearl/devices.h"
#include "pearl/edges/builder.h"

/* Takes the sources; the latest stands for the waiting. */
static void state_gate(struct pearl_builder *builder, struct pearl_endpoint waiter, const pearl_source_array *sources,
                       enum pearl_need_kind of_operations)
{
    const struct pearl_source *latest = NULL;
    ARRAY_EACH (source, sources)
        latest = !latest || source->time > latest->time ? source : latest;
    ARRAY_EACH (source, sources) {
        struct pearl_endpoint cause = pearl_stretch_as_call(builder->trace, source->id, source->id.event);
        struct pearl_need need = pearl_need_between(
            pearl_is_stream(builder->trace->defs, source->id.location) ? of_operations : PEARL_NEED_LAUNCH, &waiter,
            &cause);
        need.is_covered = source != latest;
        pearl_state_need(builder, &need);
    }
}

static void add_source(const struct pearl_trace *trace, pearl_source_array *sources, struct pearl_event_id id)
{
    array_push(sources, (struct pearl_source){id, pearl_time_of(trace, id)});
}

static void state_operations(struct pearl_builder *builder, const struct pearl_process *process,
                             pearl_source_array *sources)
{
    const struct pearl_operation *all = process->operations.items;
    size_t next = 0;
    ARRAY_EACH (operation, &process->operations) {
        sources->count = 0;
        if (operation->launch.location != PEARL_NONE)
            add_source(builder->trace, sources, operation->launch);
        for (const struct pearl_dependence *each = process->device_dependences.items;
             next < process->device_dependences.count && all + each[next].later == operation; next++)
            if (all[each[next].earlier].begin.location != operation->begin.location)
                add_source(builder->trace, sources, pearl_end_event_of(&all[each[next].earlier]));
        struct pearl_event_id idle = {operation->begin.location, operation->begin.event - 1};
        state_gate(builder, pearl_stretch_as_call(builder->trace, idle, operation->begin.event), sources,
                   PEARL_NEED_OPERATION);
    }
}

static void state_waits(struct pearl_builder *builder, const struct pearl_process *process, pearl_source_array *sources)
{
    sources->count = 0;
    ARRAY_EACH (wait, &process->device_waits) {
        add_source(builder->trace, sources, pearl_end_event_of(&process->operations.items[wait->operation]));
        if (wait != array_last(&process->device_waits) && !memcmp(&wait[1].enter, &wait->enter, sizeof wait->enter))
            continue;
        state_gate(builder, pearl_stretch_as_call(builder->trace, wait->enter, wait->leave), sources,
                   PEARL_NEED_DEVICE);
        sources->count = 0;
    }
}

void pearl_state_devices(struct pearl_builder *builder)
{
    pearl_source_array sources = {0};
    ARRAY_EACH (process, &builder->trace->processes) {
        state_operations(builder, process, &sources);
        state_waits(builder, process, &sources);
    }
    array_free(&sources);
}
