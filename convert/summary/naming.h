/* naming.h - turns the profiles of one process, whose nodes know only addresses and region numbers, into named call
 * paths with values. It first gives each node its call path, parents before children, and then turns the nodes' sums
 * into values on those paths. */
#ifndef CONVERT_SUMMARY_NAMING_H
#define CONVERT_SUMMARY_NAMING_H
#include "convert/summary/summary.h"

/* The call paths that a node of a profile has in the report. */
struct node_paths {
    uint32_t path;       /* of its visits, and of what was counted there */
    uint32_t unsampled;  /* of its time that no sample accounts for */
    uint32_t stack_base; /* the path on which unwound stacks within it are built */
    /* The outermost functions of those stacks that are in `stack_base` already. */
    const struct resolved_stack *base_functions;
    const struct resolved_stack *stack;   /* its own */
    struct binding binding;               /* for NODE_BINDING */
    const struct region *region, *caller; /* the innermost two on its path, as far as samples need them */
    bool is_named, is_hidden, takes_samples;
    bool is_in_construct;      /* of OpenMP, within the innermost hooked function */
    bool is_call, is_callback; /* an MPI call or the like; code of the program inside one, whose time is the call's */
};

/* Time of a node that is waiting, if its region can wait. */
struct unfinished_call {
    uint32_t node;
    uint64_t ticks;
};

struct summary_thread {
    struct profile profile;
    struct journal_thread head;
    struct node_paths *paths; /* by node; NULL without a profile */
    uint64_t last_ticks;      /* how long it had been in last_node when its journal ended */
    uint32_t last_node;
    ARRAY(struct unfinished_call) unfinished;
};

/* The state while one process is named. */
struct naming {
    struct process *process;
    struct summary_names *names;
    struct summary_thread *threads;
    uint32_t counters[EXTRAS_MOST_COUNTERS]; /* their metrics */
    unsigned counter_count;
    ARRAY(struct summary_value) values;
};

/* origins.c: for the totals of a trace, once they are finished. Their index is not kept up to date. */
void naming_find_origins(struct naming *naming);

/* paths.c: fills the `paths` of all threads that have a profile. */
void naming_find_paths(struct naming *naming);
uint32_t naming_top_path(struct naming *naming, const struct convert_region *region); /* right below the program */
/* The record of a NODE_BINDING; false if it has none. */
bool summary_binding_record(const struct profile *profile, const struct profile_node *node,
                            struct journal_record *record);
/* The thread and node of a team's origin; NULL if there is none. */
const struct summary_thread *naming_master(const struct naming *naming, uint64_t origin, uint32_t *node);

/* unfinished.c: before the profile is finished at `end`, fills the thread's `unfinished`. */
void naming_find_unfinished(const struct naming *naming, struct summary_thread *thread, uint64_t end);

/* threads.c: adds the item to the gather, with the naming's values. */
void naming_add_item(struct naming *naming, const struct thread_item *start);

/* devices.c: adds an item for each stream of a device, with the operations that the threads' profiles have counted. */
void naming_add_streams(struct naming *naming);

/* values.c: appends the thread's values, and adds to the totals of its files. */
void naming_add_values(struct naming *naming, const struct summary_thread *thread);
#endif
