/* Loads the profiles of a process, ends them where the process ended, and adds their values to the gather. */
#include "convert/extras/extras.h"
#include "convert/failure.h"
#include "convert/summary/naming.h"
#include "convert/unended.h"

/* Where a team's origin is not known: the first of any thread's latest joins after it began, or 0. */
static uint64_t first_join_after(const struct naming *naming, uint64_t begin)
{
    uint64_t first = 0;
    for (uint32_t thread = 0; thread < naming->process->public.threads; thread++) {
        const struct profile *profile = &naming->threads[thread].profile;
        for (size_t i = 1; i < profile_node_count(profile); i++) {
            const struct profile_node *node = &profile_nodes(profile)[i];
            if (node->kind == NODE_JOIN && node->most >= begin && (!first || node->most < first))
                first = node->most;
        }
    }
    return first;
}

/* A worker's journal ends inside its last closing barrier. If its master got past that, so did the worker. */
static uint64_t end_of_team(const struct naming *naming, const struct profile *profile)
{
    const struct profile_frame *team = profile_depth(profile) > 1 ? &profile_frames(profile)[1] : NULL;
    if (!team || profile_nodes(profile)[team->node].kind != NODE_TEAM)
        return 0;
    if (!profile_nodes(profile)[team->node].key)
        return first_join_after(naming, profile_frames(profile)[profile_depth(profile) - 1].enter_time);
    uint32_t fork;
    const struct summary_thread *master = naming_master(naming, profile_nodes(profile)[team->node].key, &fork);
    for (size_t i = fork; master && i < profile_node_count(&master->profile); i++) {
        const struct profile_node *node = &profile_nodes(&master->profile)[i];
        if (node->kind == NODE_JOIN && node->parent == fork && node->most >= team->enter_time)
            return node->most;
    }
    return 0;
}

/* A thread with nothing open has ended; the first lasts as long as its process. */
static void finish(const struct naming *naming, uint32_t number)
{
    struct summary_thread *thread = &naming->threads[number];
    const struct convert_process *process = &naming->process->public;
    struct profile *profile = &thread->profile;
    uint64_t now = profile_state(profile)->time, end = end_of_team(naming, profile);
    uint64_t now_ns = convert_time(process, now);
    struct journal_record blocked;
    uint64_t end_ns = failure_thread_end(naming->process, number, &thread->head, now_ns, &blocked);
    double ticks_left = (double)(end_ns - now_ns) / naming->process->entry->clock.scale;
    bool lasts = !end && (!number || profile_depth(profile) > 1) && end_ns > now_ns && ticks_left < 0x1p62;
    if (lasts)
        end = now + (uint64_t)ticks_left;
    const struct profile_frame *top = &profile_frames(profile)[profile_depth(profile) - 1];
    thread->last_node = top->node;
    thread->last_ticks = end > top->enter_time ? end - top->enter_time : 0;
    if (lasts)
        naming_find_unfinished(naming, thread, end);
    if (lasts && blocked.count && profile_state(profile)->charged_until < end) /* else it slept between polls */
        profile_add_blocked(profile, &blocked);
    if (unended_is_at_own_end(process, number))
        profile_note_unended(profile, 1);
    profile_finish(profile, end);
}

static void name_unended(const struct naming *naming, const struct summary_thread *thread)
{
    for (size_t i = 0; thread->paths && i < profile_node_count(&thread->profile); i++) {
        const struct binding *binding = &thread->paths[i].binding;
        if (binding->region && profile_nodes(&thread->profile)[i].count & PROFILE_UNENDED)
            unended_warn(&naming->process->public, &binding->region->description, binding->site);
    }
}

void naming_add_item(struct naming *naming, const struct thread_item *start)
{
    byte_array item = {0};
    array_append(&item, (const unsigned char *)start, sizeof *start);
    array_append(&item, (const unsigned char *)naming->values.items,
                 naming->values.count * sizeof(struct summary_value));
    gather_add(&naming->process->conversion->gather, GATHER_THREAD, naming->process->public.rank, item.items,
               item.count);
    array_free(&item);
}

static void add_cost(const struct naming *naming, const struct summary_thread *thread)
{
    const struct profile *profile = &thread->profile;
    struct thread_cost *cost = &naming->process->cost.thread;
    cost->events = profile_state(profile)->events;
    cost->stacks = naming->process->public.head->is_unwound ? cost->events / 2 : 0;
    cost->guessed_ns = naming->counter_count ? cost->events * EXTRAS_READING_NS : 0;
    for (size_t i = 0; i < profile_node_count(profile); i++) {
        const struct profile_node *node = &profile_nodes(profile)[i];
        if (node->kind == NODE_SAMPLE)
            cost_add_samples(naming->process, node->count, thread->paths[i].stack,
                             1e3 * ((double)node->sum - (double)node->most));
    }
    cost_end_thread(naming->process);
}

static void add_thread_item(struct naming *naming, uint32_t number)
{
    const struct summary_thread *thread = &naming->threads[number];
    struct thread_item start = {.thread = number};
    naming->values.count = 0;
    if (thread->paths) {
        naming_add_values(naming, thread);
        hot_lines_end_thread(&naming->process->hot_lines);
        add_cost(naming, thread);
        for (size_t i = 0; i < profile_node_count(&thread->profile); i++)
            start.is_worker |= profile_nodes(&thread->profile)[i].kind == NODE_TEAM;
        start.trace_bytes = profile_state(&thread->profile)->trace_bytes;
        start.last_path = thread->paths[thread->last_node].path;
        start.last_ns = convert_duration(&naming->process->public, thread->last_ticks);
    }
    naming_add_item(naming, &start);
}

static void name_counters(struct naming *naming)
{
    const struct extras_process *extras = naming->process->public.state[CONVERT_EXTRAS];
    const char *texts = (const char *)extras->counter_texts.items;
    for (; naming->counter_count < extras->counter_count; naming->counter_count++) {
        const char *next = extras_next_text(extras_next_text(extras_next_text(texts)));
        naming->counters[naming->counter_count] =
            COLUMN_COUNTER + intern(&naming->names->counters, texts, (size_t)(next - texts));
        texts = next;
    }
}

void summary_add_process(struct process *process, struct summary_names *names)
{
    uint32_t count = process->public.threads;
    struct naming naming = {.process = process, .names = names, .threads = xcalloc(count, sizeof *naming.threads)};
    name_counters(&naming);
    for (uint32_t i = 0; *process->entry->name && i < count; i++)
        summary_load(process, i, &naming.threads[i].profile, &naming.threads[i].head);
    for (uint32_t i = 0; i < count; i++)
        if (naming.threads[i].profile.index.items)
            finish(&naming, i);
    if (!process->conversion->processes.run.is_summary)
        naming_find_origins(&naming);
    naming_find_paths(&naming);
    for (uint32_t i = 0; i < count; i++) {
        name_unended(&naming, &naming.threads[i]);
        add_thread_item(&naming, i);
    }
    naming_add_streams(&naming);
    for (uint32_t i = 0; i < count; i++) {
        profile_release(&naming.threads[i].profile);
        free(naming.threads[i].paths);
        array_free(&naming.threads[i].unfinished);
    }
    array_free(&naming.values);
    free(naming.threads);
}
