/* Finds the waiting that the end of a failed run cut off: a thread's open call, and its polls that never succeeded. */
#include "convert/cut_off.h"
#include "convert/summary/naming.h"

void naming_find_unfinished(const struct naming *naming, struct summary_thread *thread, uint64_t end)
{
    const struct convert_process *process = &naming->process->public;
    struct profile_state *state = profile_state(&thread->profile);
    struct profile_node *nodes = profile_nodes(&thread->profile), *latest = NULL;
    if (!process_is_cut_off(process))
        return;
    uint64_t last_record =
        convert_time(process, state->time > state->charged_until ? state->time : state->charged_until);
    for (struct profile_node *node = nodes; node < nodes + profile_node_count(&thread->profile); node++) {
        if (node->kind != NODE_POLLS || node->count != nodes[node->parent].count ||
            !polls_reach_end(process, convert_time(process, node->most), last_record))
            continue;
        array_push(&thread->unfinished, (struct unfinished_call){node->parent, node->least});
        latest = latest && latest->most > node->most ? latest : node;
    }
    const struct profile_frame *top = &profile_frames(&thread->profile)[profile_depth(&thread->profile) - 1];
    struct unfinished_call last = {top->node, end > state->charged_until ? end - state->charged_until : 0};
    if (latest && top->type != JOURNAL_BIND_CALL) {
        last.node = thread->last_node = latest->parent;
        thread->last_ticks = latest->least + last.ticks;
        nodes[last.node].sum += last.ticks;
        state->charged_until += last.ticks;
    }
    array_push(&thread->unfinished, last);
}
