/* cost.h - what recording has cost the program.
 *
 * The start and the spills are timed. The rest is first guessed for each thread, from its records and the time of a
 * clock reading. The recorder's samples of itself (epik/core/budget.c) then correct all guesses by one factor: they are
 * too few to tell single threads apart, and the more of them there are, the less the guess counts. */
#ifndef CONVERT_COST_H
#define CONVERT_COST_H
#include <jansson.h>
#include <stdint.h>

struct process;
struct resolved_stack;
struct conversion;

/* What a thread has recorded. */
struct thread_cost {
    uint64_t events;          /* enters and returns, folded or not */
    uint64_t stacks, samples; /* found by unwinding */
    uint64_t guessed_ns;      /* of other things that samples can see */
    uint64_t timed_ns;        /* of what they cannot */
};

/* Zeroed, it is empty. */
struct process_cost {
    struct thread_cost thread; /* the one that is being converted */
    uint64_t threads;          /* before it */
    double most_guessed_ns, its_timed_ns;
    double guessed_ns, events_ns; /* of all threads; the second is a part of the first */
    double events;
};

/* `stack` may be NULL. */
void cost_add_samples(struct process *process, uint64_t count, const struct resolved_stack *stack, double user_ns);
void cost_end_thread(struct process *process);
void cost_end_process(struct process *process);                       /* adds it to the gather */
void cost_describe(const struct conversion *conversion, json_t *run); /* on rank 0 */
#endif
