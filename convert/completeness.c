#include "convert/completeness.h"

#include "common/experiment.h"

#include <stdarg.h>
#include <unistd.h>

enum { WRITE_BACK_POLLS = 600, POLL_MICROSECONDS = 50000 };

void process_lacks_events(struct process *process, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    convert_warn(&process->public, "%s", text);
    if (!process->lacks_events)
        gather_add(&process->conversion->gather, GATHER_LACKS_EVENTS, process->public.rank, "", 0);
    process->lacks_events = true;
}

/* A host on NFS may release the process's lock first, and write back a thread's journal only then. */
static void await_write_back(struct process *process, const char *path)
{
    for (int poll = 0; !process->lacks_events && experiment_file_is_locked(path); poll++) {
        if (poll == WRITE_BACK_POLLS)
            process_lacks_events(process, "%s is still being written", path);
        usleep(POLL_MICROSECONDS);
    }
}

bool process_open_thread(struct process *process, uint32_t thread, struct stream *stream)
{
    const struct run_properties *run = &process->conversion->processes.run;
    if (!*process->entry->name)
        return false;
    char *path = xformat("%s/%u", process->public.directory, thread);
    if (!run->is_running)
        await_write_back(process, path);
    bool ok = stream_open(stream, path, &process->open_error);
    free(path);
    if (!ok)
        return false;
    if (!run->is_running && !run->is_summary)
        stream_check_stale_head(stream);
    process->opened_threads++;
    process->opened_bytes += stream->body_size + stream->tail.count;
    return true;
}

/* A journal that does not say how many threads it had is taken to have had all numbers up to the highest. */
void process_check_threads(struct process *process)
{
    const struct journal_process *head = process->public.head;
    uint32_t expected = head->threads || head->head.stopped ? head->threads : process->public.threads;
    if (process->opened_threads < expected)
        process_lacks_events(process, "a thread's journal is missing%s%s", *process->open_error.message ? ": " : "",
                             process->open_error.message);
    else if (process->opened_bytes < head->bytes_at_exit && !process->lacks_events && !head->is_thinned)
        process_lacks_events(process, "the journals are shorter than what the process wrote");
}
