#include "epik/mpi/callbacks.h"

#include "epik/adapter/slots.h"

static bool are_whole_visits(const struct epk_thread *thread, const unsigned char *next)
{
    struct journal_step step;
    struct journal_record record;
    size_t depth = 0;
    for (enum journal_shape shape; (shape = journal_next(&next, thread->head.cursor, &step, &record));) {
        if (shape == JOURNAL_ENTER && slot_is_function(thread, step.slot))
            depth++;
        else if (shape == JOURNAL_RETURN && depth)
            depth--;
        else if (shape != JOURNAL_GENERAL || (record.type != JOURNAL_ADVANCE && record.type != JOURNAL_BIND_FUNCTION))
            return false;
    }
    return !depth;
}

/* The bindings stay, as the thread's table of slots has them. */
static void keep_bindings(struct epk_thread *thread, unsigned char *from)
{
    struct journal_step step;
    struct journal_record record;
    const unsigned char *next = from, *start = from, *end = thread->head.cursor;
    epk_commit(thread, from);
    for (enum journal_shape shape; (shape = journal_next(&next, end, &step, &record)); start = next)
        if (shape == JOURNAL_GENERAL && record.type == JOURNAL_BIND_FUNCTION) {
            memmove(thread->head.cursor, start, (size_t)(next - start));
            epk_commit(thread, thread->head.cursor + (next - start));
        }
}

void callbacks_retract_records(struct call *call)
{
    struct epk_thread *thread = call->thread;
    bool was_busy = epk_set_busy(thread, true);
    if (call->time_before + bookkeeping_stamp(thread) == call->stamp && are_whole_visits(thread, call->from)) {
        keep_bindings(thread, call->from);
        thread->time = call->time_before;
    }
    epk_set_busy(thread, was_busy);
}
