/* Prints what the loader keeps of an archive, a line of words for each record. Events are given as thread:time, or
 * as - where there is none. */
#include "pearl/load/load.h"

#include <inttypes.h>
#include <stdio.h>

static void print_event(const struct pearl_trace *trace, struct pearl_event_id at)
{
    if (at.location == PEARL_NONE)
        printf(" -");
    else
        printf(" %u:%" PRIu64, pearl_thread_of(trace->defs, at.location), pearl_time_of(trace, at));
}

static void print_process(const struct pearl_trace *trace, const struct pearl_process *process)
{
    ARRAY_EACH (path, &process->any_source_paths)
        printf("\nany_source %s/%s", pearl_region_of(trace, process, process->tree.paths.items[*path].parent)->name,
               pearl_region_of(trace, process, *path)->name);
    ARRAY_EACH (signal, &process->signals) {
        printf("\nsignal %" PRIx64, signal->key);
        print_event(trace, signal->at);
    }
    ARRAY_EACH (arrival, &process->arrivals) {
        printf("\narrival %" PRIx64 " %d", arrival->key, arrival->kind);
        print_event(trace, (struct pearl_event_id){arrival->at.location, arrival->since});
        print_event(trace, arrival->at);
    }
    ARRAY_EACH (task, &process->tasks) {
        printf("\ntask %" PRIx64 " %" PRIx64, task->key, task->parent);
        print_event(trace, task->created);
        print_event(trace, task->begin);
        print_event(trace, task->end);
    }
    ARRAY_EACH (dependence, &process->dependences)
        printf("\ndependence %" PRIx64 " %" PRIx64, dependence->earlier, dependence->later);
}

int main(int argc, char **argv)
{
    struct error err = {0};
    struct communicator world = communicator_start(NULL);
    struct pearl_trace *trace =
        argc == 2 ? pearl_trace_load(&world, argv[1], &(struct pearl_load_options){0}, &err) : NULL;
    if (!trace)
        return 1;
    pearl_trace_drop_records(trace);
    ARRAY_EACH (process, &trace->processes)
        print_process(trace, process);
    pearl_trace_free(trace);
    communicator_end(&world);
    return 0;
}
