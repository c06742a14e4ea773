/* loader.h - the state that the OTF2 callbacks share while one process's events are decoded. Private to pearl/load/.
 * One thread owns a process_loader, and a loader for each of its locations. */
#ifndef PEARL_LOAD_LOADER_H
#define PEARL_LOAD_LOADER_H
#include "pearl/load/process.h"

#include <stdio.h>

/* The library dictates the callbacks' parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define EVENT_PARAMETERS                                                                   \
    OTF2_LocationRef location_id, OTF2_TimeStamp timestamp, uint64_t position, void *data, \
        OTF2_AttributeList *attributes

/* An open region. With region PEARL_NONE it is a sentinel that no Leave pops: the bottom of the stack of a thread, a
 * team or a task. */
struct loader_frame {
    uint32_t region;
    uint32_t path;     /* that gets its time */
    uint32_t own_path; /* the same, except for a callback */
    uint32_t enter;
    uint32_t call; /* once it holds a record */
    uint32_t idle; /* in a barrier or taskwait: since when no task has run */
    uint8_t kind;
    bool polling, is_folded;
    bool is_resumed;  /* its visit began earlier */
    bool is_callback; /* the program's code or a device's call, inside such a call or MPI's: it has visits, but its time
                         is the call's */
};
typedef ARRAY(struct loader_frame) loader_stack;

/* The thread's state in one of the nested teams that it is in. */
struct team_level {
    uint32_t member, team;
    loader_stack implicit_task; /* while an explicit one runs */
    uint64_t task;              /* 0 for the implicit one */
    uint32_t loops;             /* how many work-sharing loops it has begun; all members count alike */
};

/* One end of a request whose other end is not on the same thread. */
struct unpaired_request {
    uint64_t id, time;
    uint64_t request; /* of a start: its type and record. Of a completion: the record that holds its data, if any. */
    struct pearl_event_ref ref;
    uint8_t ending; /* enum request_ending; REQUEST_OPEN for a start */
};

struct counter_total {
    OTF2_MetricValue value;
    bool known;
};

/* An envelope that was used lately, found by the communicator and rank as the archive gives them. */
struct cached_envelope {
    uint64_t bytes;
    uint32_t comm, rank, tag;
    uint32_t envelope;
};

/* A thread's turn in an ordered loop. Events are those of its location. */
struct ordered_turn {
    uint64_t loop, time;
    uint32_t location, since, begin, end;
};

/* A variable in a depend clause. */
struct task_access {
    uint64_t variable; /* with the task's parent, since only siblings depend on each other */
    uint64_t task, time;
    enum pearl_parameter kind;
};

/* What is known of a process's tasks until all its locations are read. */
struct task_table {
    struct map indices;     /* from a key to 1 + the index among the process's tasks */
    tick_array begin_times; /* by that index */
    ARRAY(struct task_access) accesses;
    ARRAY(struct pearl_task) taskloops; /* each with the `parent` and `created` of its tasks */
};

/* A call that may launch operations or wait for them. */
struct host_call {
    struct pearl_event_id enter;
    uint32_t leave, path;
    uint32_t stream; /* or PEARL_NONE */
    unsigned use;
};

/* A call or an operation names an operation. */
struct device_reference {
    uint64_t id;
    uint32_t from;
};
typedef ARRAY(struct device_reference) device_reference_array;

struct operation_amount {
    double value;
    uint32_t operation, amount;
};

/* What is known of a process's devices until all its locations are read. */
struct device_table {
    ARRAY(struct host_call) calls;
    device_reference_array launches, awaited, predecessors;
    struct map operations; /* from an id */
    index_array regions;   /* by operation */
    ARRAY(struct operation_amount) amounts;
};

/* What the locations of a process share. */
struct process_loader {
    struct pearl_trace *trace;
    struct pearl_process *process;
    struct pearl_load_progress *progress;
    uint32_t program_path;
    uint64_t cut_off_at; /* the end of a program that did not succeed; else UINT64_MAX */
    ARRAY(struct unpaired_request) unpaired_requests;
    struct map teams;      /* from (communicator, execution) */
    struct map task_slots; /* from a suspended task to its index in `task_stacks` */
    ARRAY(loader_stack) task_stacks;
    index_array free_task_slots;
    struct task_table tasks;
    struct device_table devices;
    ARRAY(struct ordered_turn) turns;
    struct map any_source_paths; /* as a set */
    struct cached_envelope envelope_cache[256];
    const char *exceeded; /* the limit that the process went beyond */
};

/* The state of one location. */
struct loader {
    struct process_loader *shared;
    const struct pearl_defs *defs;
    struct pearl_process *process;
    struct pearl_location *location;
    struct pearl_timeline timeline;
    pearl_column visits;
    struct pearl_part part;
    double uncounted; /* takes the amounts outside the part */
    uint32_t number, thread;
    loader_stack stack;

    uint64_t latest, fast_path_until; /* timestamps between these need no further check */
    uint64_t last_allowed;
    bool ends_early;                  /* a later timestamp is then no damage, but the end of what is analysed */
    uint64_t flush_start, flush_stop; /* a flush that is not in the timeline yet, if flush_stop is not 0 */
    const char *damage;
    bool stopped; /* by damage or a limit */
    bool paused;

    struct map requests;
    uint32_t polling_run; /* first call of the run of failed polls that just ended, or PEARL_NONE */
    uint64_t poll_visits; /* that the latest poll stands for */
    struct pearl_event_ref collective_begin;
    struct {
        enum pearl_shape shape; /* PEARL_UNFINISHED unless the open MPI call has turned out to be collective */
        uint32_t comm;
    } whole_call;

    ARRAY(struct team_level) levels; /* the first stands for the thread outside all teams */
    struct map executions;           /* per communicator of a team */
    uint32_t fork;                   /* event of a fork whose team has not begun */
    uint32_t forked_member;          /* of the team that has ended but is not joined */
    uint32_t awaited_team;           /* its communicator, while the loader is suspended */
    uint64_t created_task;           /* the key of the latest, or 0 */
    uint64_t woken_by;               /* the key that ends the open wait, or 0 */
    uint32_t pool_task;              /* 1 + the event at which the open one began, or 0 */

    uint32_t device_call;                /* 1 + the index of the thread's latest, or 0 */
    uint32_t operation, operation_depth; /* on a stream: the same for the open one, and how many regions are open */

    ARRAY(struct counter_total) counter_totals;
    struct map file_operations;
    struct map transfers; /* from the id of a one-sided one that is not complete to its bytes */
    index_array context_chain;

    OTF2_EvtReader *events; /* NULL until the library takes over from the decoder */
    uint64_t events_left;
    index_array mappings[OTF2_MAPPING_MAX];         /* from local ids, for the decoder */
    bool maps_strings, maps_ids, has_clock_offsets; /* what the local definitions hold */
    bool needs_library;                             /* for all of the file */
    bool finished;
};

/* Notes that so many more events were read. */
void loader_count_events(struct loader *loader, uint64_t count);

/* Counts a problem of the trace, with `what` and this location's rank as its example. */
void loader_note(struct loader *loader, enum pearl_problem_kind kind, const char *what);
OTF2_CallbackCode loader_bad_reference(struct loader *loader, const char *what);

/* What a callback returns for a record that it does not use. */
static inline OTF2_CallbackCode loader_skip(const struct loader *loader)
{
    return loader->stopped ? OTF2_CALLBACK_INTERRUPT : OTF2_CALLBACK_SUCCESS;
}

static inline uint64_t loader_now(const struct loader *loader)
{
    return excess_u64(loader->latest, loader->defs->origin);
}

static inline bool loader_is_in_part(const struct loader *loader)
{
    return loader_now(loader) - loader->part.from < loader->part.to - loader->part.from;
}

static inline struct loader_frame *loader_top(const struct loader *loader)
{
    return array_last(&loader->stack);
}

static inline uint32_t loader_add_event(struct loader *loader)
{
    return pearl_append_event(&loader->timeline, loader_now(loader), loader_top(loader)->path);
}

static inline struct loader_frame sentinel_frame(uint32_t path)
{
    return (struct loader_frame){.region = PEARL_NONE, .path = path, .own_path = path, .call = PEARL_NONE};
}

#endif
