#include "convert/cost.h"

#include "convert/process.h"

#include <math.h>

/* The guesses. The first two are in clock readings. */
#define EVENT_READS 1.5
#define STACK_READS 3.0
#define SAMPLE_NS 6000.0
#define USUAL_READ_NS 11.0 /* for a journal that does not say */
#define WORTH_OF_GUESS_NS (2.0 * SAMPLE_PERIOD_NS)
/* No event costs more times its guess. What samples find beyond that is not to be taken off the work around events. */
#define MOST_EVENT_FACTOR 100.0

static double read_ns(const struct process *process)
{
    const struct journal_process *head = process->public.head;
    return head->read_ticks ? (double)convert_duration(&process->public, head->read_ticks) : USUAL_READ_NS;
}

void cost_add_samples(struct process *process, uint64_t count, const struct resolved_stack *stack, double user_ns)
{
    process->cost.thread.samples += count;
    if (stack && user_ns > 0 && user_ns < 1e18) /* a garbled journal may say anything */
        process->cost.thread.timed_ns += (uint64_t)user_ns / 100 * stack->recording_percent;
}

void cost_end_thread(struct process *process)
{
    struct process_cost *cost = &process->cost;
    struct thread_cost *thread = &cost->thread;
    if (!cost->threads++)
        thread->timed_ns += process->public.head->start_ns;
    double events_ns =
        ((double)thread->events * EVENT_READS + (double)thread->stacks * STACK_READS) * read_ns(process) +
        (double)thread->guessed_ns;
    double guessed_ns = events_ns + (double)thread->samples * SAMPLE_NS;
    if (guessed_ns + (double)thread->timed_ns > cost->most_guessed_ns + cost->its_timed_ns) {
        cost->most_guessed_ns = guessed_ns;
        cost->its_timed_ns = (double)thread->timed_ns;
    }
    cost->guessed_ns += guessed_ns;
    cost->events_ns += events_ns;
    cost->events += (double)thread->events;
    cost->thread = (struct thread_cost){0};
}

void cost_end_process(struct process *process)
{
    gather_add(&process->conversion->gather, GATHER_COST, process->public.rank, &process->cost, sizeof process->cost);
}

static const struct journal_process *head_of(const struct conversion *conversion, const struct gather_item *item)
{
    return &conversion->processes.all.items[item->rank].head;
}

/* How much more the samples have found than was guessed. */
static double correction(const struct conversion *conversion)
{
    double guessed = 0, measured = 0;
    ARRAY_EACH (item, &conversion->gather.received) {
        const struct journal_process *head = item->tag == GATHER_COST ? head_of(conversion, item) : NULL;
        if (!head || !head->recorder_ns)
            continue;
        guessed += ((const struct process_cost *)item->bytes)->guessed_ns;
        measured += (double)head->recorder_ns +
                    (double)head->sampler_ticks * conversion->processes.all.items[item->rank].clock.scale;
    }
    /* However small the guess, it outweighs only so many samples. */
    return fmax((measured + WORTH_OF_GUESS_NS) / (guessed + WORTH_OF_GUESS_NS),
                guessed > 0 ? (measured - WORTH_OF_GUESS_NS) / guessed : 0);
}

/* Each step that some process has taken, with the seconds into the run at which the first did. */
static json_t *describe_steps_down(const struct conversion *conversion)
{
    static const char *const names[JOURNAL_STEPS_DOWN] = {"folded_calls", "untimed_polls"};
    json_t *steps = json_object();
    double origin = (double)process_list_start_time(&conversion->processes);
    for (size_t step = 0; step < JOURNAL_STEPS_DOWN; step++) {
        double first = INFINITY;
        ARRAY_EACH (entry, &conversion->processes.all)
            if (*entry->name && entry->head.stepped_down[step])
                first = fmin(first, (double)clock_map_time(&entry->clock, entry->head.stepped_down[step]));
        if (first < INFINITY)
            json_object_set_new(steps, names[step], json_real(fmax(0, first - origin) * 1e-9));
    }
    return steps;
}

void cost_describe(const struct conversion *conversion, json_t *run)
{
    double factor = correction(conversion), most_ns = 0, events_ns = 0, events = 0;
    ARRAY_EACH (item, &conversion->gather.received) {
        const struct process_cost *cost = item->bytes;
        if (item->tag != GATHER_COST)
            continue;
        most_ns = fmax(most_ns, factor * cost->most_guessed_ns + cost->its_timed_ns);
        events_ns += fmin(factor, MOST_EVENT_FACTOR) * cost->events_ns;
        events += cost->events;
    }
    json_object_set_new(run, "overhead_seconds", json_real(most_ns * 1e-9));
    json_object_set_new(run, "event_seconds", json_real(events_ns * 1e-9 / fmax(1, events)));
    json_object_set_new(run, "stepped_down", describe_steps_down(conversion));
}
