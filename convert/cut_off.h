/* cut_off.h - what a trace and a summary alike take a thread to have done when a failed run ended. */
#ifndef CONVERT_CUT_OFF_H
#define CONVERT_CUT_OFF_H
#include "convert/module.h"

/* A rank counts as waiting in its polling loop if no poll succeeded, and the loop lasted long enough and went on until
 * shortly before the end of the run. That end may be a little later, as a launcher outlives its ranks. */
#define POLLED_AT_LEAST_NS UINT64_C(10000000)
#define POLLED_AT_MOST_NS_AGO UINT64_C(3000000000)

/* Whether the calls that its threads are in at its end never returned. */
static inline bool process_is_cut_off(const struct convert_process *process)
{
    const struct journal_process *head = process->head;
    return !process->run_ended_normally && !head->head.stopped && (!head->has_exited || head->exit_status);
}

/* Whether the time from a thread's last failed poll to the end is that loop's too, and no computation. */
static inline bool polls_reach_end(const struct convert_process *process, uint64_t last_poll, uint64_t last_record)
{
    return process_is_cut_off(process) && last_record <= last_poll + POLLED_AT_LEAST_NS &&
           process->end_time <= last_poll + POLLED_AT_MOST_NS_AGO;
}
#endif
