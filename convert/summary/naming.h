/* naming.h - a process's profiles on their way to call paths with values. */
#ifndef CONVERT_SUMMARY_NAMING_H
#define CONVERT_SUMMARY_NAMING_H
#include "convert/summary/summary.h"

/* What a node means in the report. */
struct place {
    uint32_t path;             /* of its visits, and of what was counted there */
    uint32_t rest;             /* of its time that no sample accounts for */
    uint32_t floor;            /* the path on which stacks within it are built */
    const struct stack *shown; /* the outermost functions of those stacks that are on `floor` already */
    const struct stack *stack; /* its own */
    struct binding binding;    /* for NODE_BINDING */
    bool is_named, is_hidden, takes_samples;
};

struct thread {
    struct profile profile;
    struct place *places; /* NULL without a profile */
    uint64_t standing_ticks;
    uint32_t standing_node;
};

struct naming {
    struct process *process;
    struct summary_names *names;
    struct thread *threads;
    uint32_t counters[EXTRAS_MOST_COUNTERS]; /* their metrics */
    unsigned counter_count;
    ARRAY(struct cell) cells;
};

/* paths.c: fills the places of all threads that have a profile. */
void naming_find_paths(struct naming *naming);
/* The thread and node of a team's origin; NULL if there is none. */
const struct thread *naming_master(const struct naming *naming, uint64_t origin, uint32_t *node);

/* values.c: appends the thread's cells, and adds to the totals of its files. */
void naming_add_cells(struct naming *naming, const struct thread *thread);
#endif
