/* Turns the sums of named nodes into values on call paths. */
#include "convert/extras/extras.h"
#include "convert/summary/naming.h"

static void add_value(struct naming *naming, uint32_t metric, uint32_t path, double value)
{
    if (value > 0)
        array_push(&naming->values, (struct summary_value){metric, path, value});
}

static double seconds(const struct naming *naming, uint64_t ticks)
{
    return (double)ticks * naming->process->entry->clock.scale * 1e-9;
}

/* Time and counters between two events belong to the samples taken there, by the time that each stands for. */
struct share {
    double weight, time, counters[EXTRAS_MOST_COUNTERS];
};

static struct share *share_of(const struct summary_thread *thread, const struct map *shares, uint32_t index)
{
    const struct profile_node *node = &profile_nodes(&thread->profile)[index];
    const uint64_t *share = map_find(shares, node->kind == NODE_GAP ? node->parent : index);
    return share ? (struct share *)(uintptr_t)*share : NULL;
}

static void add_amount(struct naming *naming, const struct summary_thread *thread, const struct map *shares,
                       const struct profile_node *node)
{
    const struct node_paths *parent = &thread->paths[node->parent];
    uint64_t counter = node->key - AMOUNT_COUNTER;
    struct share *share = share_of(thread, shares, node->parent);
    if (node->key < AMOUNT_COUNTER)
        add_value(naming, (uint32_t)node->key, parent->path, (double)node->sum);
    else if (counter < naming->counter_count && share)
        share->counters[counter] += (double)node->sum;
    else if (counter < naming->counter_count)
        add_value(naming, naming->counters[counter], parent->unsampled, (double)node->sum);
}

static void add_file(const struct naming *naming, const struct profile_node *node)
{
    struct extras_file *file =
        extras_file(naming->process->public.state[CONVERT_EXTRAS], profile_file_number(node->key));
    if (!file)
        return;
    file->totals.ns += convert_duration(&naming->process->public, node->most);
    uint64_t kind = profile_file_io_kind(node->key);
    if (!extras_io_is_transfer(kind))
        return;
    *(kind == EXTRAS_IO_READ ? &file->totals.bytes_read : &file->totals.bytes_written) += node->sum;
    file->totals.operations += node->count;
}

static void add_times(struct naming *naming, const struct summary_thread *thread, const struct map *shares,
                      uint32_t index)
{
    const struct profile_node *node = &profile_nodes(&thread->profile)[index];
    const struct node_paths *paths = &thread->paths[index];
    struct share *share = share_of(thread, shares, index);
    if (share)
        share->time += seconds(naming, node->sum);
    else
        add_value(naming, COLUMN_TIME, paths->unsampled, seconds(naming, node->sum));
    if (node->kind == NODE_FLUSH)
        naming->process->cost.thread.timed_ns += convert_duration(&naming->process->public, node->sum);
    if (paths->is_hidden && node->key) /* by a filter; without a key it was folded, and its visits are its caller's */
        return;
    add_value(naming, COLUMN_VISITS, paths->path, (double)node->count);
    if (node->least <= node->most && !paths->is_callback && !paths->is_hidden) {
        add_value(naming, COLUMN_SHORTEST, paths->path, seconds(naming, node->least));
        add_value(naming, COLUMN_LONGEST, paths->path, seconds(naming, node->most));
    }
}

/* In microseconds. */
static double weight_of(const struct profile_node *sample)
{
    return sample->sum ? (double)sample->sum : (double)sample->count * SAMPLE_PERIOD_NS / 1000;
}

static void add_line(struct naming *naming, const struct node_paths *paths, double seconds)
{
    if (paths->stack && seconds < 1e9)
        hot_lines_add(&naming->process->hot_lines, paths->caller, paths->region, paths->stack,
                      (uint64_t)(seconds * 1e9));
}

static void add_blocked(struct naming *naming, const struct summary_thread *thread, uint32_t index)
{
    const struct profile_node *node = &profile_nodes(&thread->profile)[index];
    const struct node_paths *paths = &thread->paths[index];
    add_value(naming, COLUMN_TIME, paths->path, seconds(naming, node->sum));
    if (thread->paths[node->parent].takes_samples)
        add_value(naming, COLUMN_PART + TIME_BLOCKED, paths->path, seconds(naming, node->sum));
    add_line(naming, paths, seconds(naming, node->sum));
}

static void add_sample(struct naming *naming, struct share *share, const struct node_paths *paths,
                       const struct profile_node *node)
{
    uint32_t path = paths->path;
    double weight = weight_of(node), part = weight < share->weight ? weight / share->weight : 1;
    add_value(naming, COLUMN_TIME, path, share->time * part);
    if (paths->stack && paths->stack->is_in_openmp) {
        add_value(naming, COLUMN_PART + TIME_IN_OPENMP, path, share->time * part);
    } else if (node->most <= node->sum) {
        double in_kernel = share->time * part * (double)node->most / weight;
        double recording = paths->stack ? (share->time * part - in_kernel) / 100 * paths->stack->recording_percent : 0;
        add_value(naming, COLUMN_PART + TIME_IN_KERNEL, path, in_kernel);
        add_value(naming, COLUMN_PART + TIME_OF_RECORDING, path, recording);
    }
    add_line(naming, paths, share->time * part);
    share->time -= share->time * part;
    for (unsigned i = 0; i < naming->counter_count; i++) {
        double whole = (double)(uint64_t)(share->counters[i] * part + 0.5);
        add_value(naming, naming->counters[i], path, whole);
        share->counters[i] -= whole;
    }
    share->weight -= weight;
}

void naming_add_values(struct naming *naming, const struct summary_thread *thread)
{
    const struct profile_node *nodes = profile_nodes(&thread->profile);
    uint32_t count = (uint32_t)profile_node_count(&thread->profile);
    struct map shares = {0};
    for (const struct profile_node *node = nodes; node < nodes + count; node++) {
        if (node->kind != NODE_SAMPLE || !node->count || !thread->paths[node->parent].takes_samples)
            continue;
        uint64_t *share = map_at(&shares, node->parent);
        *share = *share ? *share : (uintptr_t)xcalloc(1, sizeof(struct share));
        ((struct share *)(uintptr_t)*share)->weight += weight_of(node);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (nodes[i].kind == NODE_AMOUNT)
            add_amount(naming, thread, &shares, &nodes[i]);
        else if (nodes[i].kind == NODE_FILE)
            add_file(naming, &nodes[i]);
        else if (nodes[i].kind == NODE_BLOCKED)
            add_blocked(naming, thread, i);
        else if (nodes[i].kind != NODE_BINDING && nodes[i].kind != NODE_SAMPLE && nodes[i].kind != NODE_JOIN &&
                 nodes[i].kind != NODE_POLLS && nodes[i].kind != NODE_DEVICE)
            add_times(naming, thread, &shares, i);
    }
    for (uint32_t i = 0; i < count; i++) {
        struct share *share = nodes[i].kind == NODE_SAMPLE ? share_of(thread, &shares, nodes[i].parent) : NULL;
        if (share && nodes[i].count)
            add_sample(naming, share, &thread->paths[i], &nodes[i]);
    }
    ARRAY_EACH (call, &thread->unfinished)
        add_value(naming, COLUMN_UNFINISHED, thread->paths[call->node].path, seconds(naming, call->ticks));
    for (size_t i = 0; i < shares.capacity; i++)
        if (shares.entries[i].used)
            free((void *)(uintptr_t)shares.entries[i].value);
    map_free(&shares);
}
