/* trace.h - the partition of a trace that one rank of the analyzer holds in memory: whole, consecutive processes.
 * Processes and locations keep their numbers from the definitions. Call paths are numbered per process, and
 * `global_path` gives their numbers in the tree of the whole trace. load/load.h makes it. */
#ifndef PEARL_TRACE_H
#define PEARL_TRACE_H
#include "common/exchange.h"
#include "common/search.h"
#include "pearl/defs.h"
#include "pearl/mixes.h"
#include "pearl/problems.h"
#include "pearl/records.h"
#include "pearl/timeline.h"

/* Sums per call path that the events give directly. The archive's counters follow these. */
enum pearl_amount {
    PEARL_VISIT_COUNT,
    PEARL_BYTES_PUT,
    PEARL_BYTES_GOT,
    PEARL_BYTES_COPIED,
    PEARL_FILE_BYTES_READ,
    PEARL_FILE_BYTES_WRITTEN,
    PEARL_FILE_OPERATIONS,
    PEARL_TIME_PART, /* nanoseconds, one for each time_part */
    PEARL_FIRST_COUNTER = PEARL_TIME_PART + TIME_PARTS
};

/* From one event of a location to a later one. */
struct pearl_stretch {
    uint32_t enter, leave;
};

/* A stretch of a long run, and the end of the period that it stands for; see scale.h. */
struct pearl_period {
    uint64_t from, to, end;
    double weight;
};

/* What a call path's share of the stretches is multiplied by. */
struct pearl_factors {
    double traced, untraced; /* in the replay: for the work itself, and for the rest that its stretch stands for */
    double time, visits;     /* for sums without those weights */
};

/* What became of the polls of one call path. */
struct pearl_polls {
    uint64_t visits, successes;
    uint64_t idle_visits;       /* in runs that only wait, whose recording makes the run no longer */
    uint64_t ticks, vain_ticks; /* the second of those that failed, and did not lead up to a call that completes */
};

enum pearl_completed {
    PEARL_COMPLETED_MESSAGE,
    PEARL_COMPLETED_COLLECTIVE,
    PEARL_COMPLETED_TRANSFER, /* one-sided */
    PEARL_COMPLETED_FILE_IO,
    PEARL_COMPLETED_KINDS
};

/* The requests that the calls of one call path have completed. */
struct pearl_completions {
    struct pearl_requests {
        uint64_t count, bytes;
    } of[PEARL_COMPLETED_KINDS];
};

struct pearl_location {
    struct pearl_timeline timeline;
    struct pearl_process *process;
    ARRAY(pearl_column) amounts;     /* as many as were used */
    index_array memberships;         /* among the process's members of teams */
    index_array folded;              /* in order, the enters of MPI calls that stand for a run of short ones */
    ARRAY(struct pearl_polls) polls; /* by call path, up to the last that is an MPI poll */
    ARRAY(struct pearl_completions) completions; /* by call path, up to the last that has any */
    uint64_t events_read;
    pearl_column other_visits; /* outside the trace's part */
    pearl_column resumptions;  /* enters without a visit */
    struct pearl_spans spans;
    ARRAY(struct pearl_stretch) unfinished; /* the waiting that the end of a failed run cut off, in order */
    float *recording_shares;                /* by call path: how much of its work was the recorder's; or NULL */
    double recording_between;               /* the same for a stream's time between its operations */
    struct pearl_factors *scales;           /* by call path; NULL in a whole trace */
    struct pearl_factors mean_factors;      /* of all that work */
    struct pearl_factors between;           /* outside all call paths: on a stream, operations start there */
};

/* Where a gap between two stretches begins on a master. */
struct pearl_gap {
    uint32_t event;
    bool cuts_mpi_call, cuts_wait_for_threads; /* or for streams */
};

struct pearl_process {
    uint32_t rank, first_location, location_count;
    bool is_incomplete; /* some of its events are lost */
    bool lacks_paths;   /* the tree was full, so some count as their callers */
    bool has_gaps;      /* measurement was off at some time */
    struct pearl_tree tree;
    uint32_t *global_path;

    ARRAY(struct pearl_gap) gaps; /* see scale.h */

    ARRAY(struct pearl_call) calls;
    struct map polling; /* from a call that is after_polling to the first call of the run */
    ARRAY(struct pearl_envelope) envelopes;
    ARRAY(struct pearl_send) sends;       /* in the order of starting */
    ARRAY(struct pearl_receive) receives; /* in the order of posting */
    ARRAY(struct pearl_probe) probes;
    ARRAY(struct pearl_collective) collectives; /* in the order of starting */
    ARRAY(struct pearl_rma) rma;
    ARRAY(struct pearl_access) accesses;
    index_array any_source_paths; /* of the calls that took whichever message came first; outlives the records */

    ARRAY(struct pearl_team) teams;
    ARRAY(struct pearl_member) members;
    ARRAY(struct pearl_barrier) barriers;
    ARRAY(struct pearl_signal) signals;
    ARRAY(struct pearl_arrival) arrivals;
    ARRAY(struct pearl_wakeup) wakeups;
    ARRAY(struct pearl_notification) notifications;
    ARRAY(struct pearl_pool_task) pool_tasks;
    ARRAY(struct pearl_task) tasks;
    ARRAY(struct pearl_dependence) dependences; /* each once, ordered by the later task's key */

    ARRAY(struct pearl_operation) operations;          /* stream by stream, in order */
    ARRAY(struct pearl_dependence) device_dependences; /* by the later operation's index */
    ARRAY(struct pearl_device_wait) device_waits;      /* call by call */
};

struct pearl_partition {
    uint64_t expected_events; /* as estimated before reading */
    uint32_t first_process;
};

/* The time that is analysed, in ticks from the start of the whole trace. Amounts count only in it. See part.h. */
struct pearl_part {
    uint64_t from, to;
    uint64_t whole_length;
    bool is_cut;
};

struct pearl_trace {
    const struct communicator *world;
    struct pearl_defs *defs;
    struct shared_table partitions; /* one per rank of the analyzer, and one more */
    ARRAY(struct pearl_process) processes;
    ARRAY(struct pearl_location) locations;
    uint32_t first_process, first_location;
    struct pearl_tree tree;       /* of the whole trace */
    uint64_t length, event_count; /* of the whole trace */
    bool has_local_definitions, collectives_matched;
    uint64_t unfinished_collectives; /* those that loading found, before any matching */
    struct pearl_problems problems;
    struct pearl_part part;
    ARRAY(struct pearl_period) periods; /* none in a whole trace */
    pearl_mix_array mixes;              /* of this rank's spans */
    bool ends_early;                    /* the run went on, so calls and messages are open at the end */
};

void pearl_trace_free(struct pearl_trace *trace); /* accepts NULL */

/* Frees the MPI records, once nothing will be matched any more. */
void pearl_trace_drop_records(struct pearl_trace *trace);

/* Collective. Updates what follows from timestamps: the trace's length, and the workers' copies of forks and joins. */
void pearl_trace_update_times(struct pearl_trace *trace);

static inline const struct pearl_partition *pearl_partition_of(const struct pearl_trace *trace, int rank)
{
    return (const struct pearl_partition *)trace->partitions.bytes + rank;
}

/* The rank of the analyzer that holds a process. */
static inline int pearl_owner(const struct pearl_trace *trace, uint32_t process)
{
    return (int)FIRST_WHERE(rank, 1, trace->world->size, pearl_partition_of(trace, rank)->first_process > process) - 1;
}

static inline int pearl_location_owner(const struct pearl_trace *trace, uint32_t location)
{
    return pearl_owner(trace, pearl_process_of(trace->defs, location));
}

/* Sends an active message to the rank that holds a location, and is its payload as an lvalue. */
#define PEARL_SEND_TO_LOCATION(exchange, trace, location, handler, type) \
    EXCHANGE_MESSAGE_ON(exchange, pearl_location_owner(trace, location), handler, location, type)

/* The following take processes and locations that this rank holds. */

static inline struct pearl_process *pearl_process(const struct pearl_trace *trace, uint32_t process)
{
    return &trace->processes.items[process - trace->first_process];
}

static inline struct pearl_location *pearl_location(const struct pearl_trace *trace, uint32_t location)
{
    return &trace->locations.items[location - trace->first_location];
}

static inline uint32_t pearl_location_number(const struct pearl_trace *trace, const struct pearl_location *location)
{
    return trace->first_location + (uint32_t)(location - trace->locations.items);
}

/* The number of call paths of the location's process. */
static inline size_t pearl_path_count(const struct pearl_location *location)
{
    return location->process->tree.paths.count;
}

/* The same for the process of this rank that has most. */
static inline size_t pearl_most_paths(const struct pearl_trace *trace)
{
    size_t most = 0;
    ARRAY_EACH (process, &trace->processes)
        most = max_u64(most, process->tree.paths.count);
    return most;
}

static inline bool pearl_is_same_event(struct pearl_event_id a, struct pearl_event_id b)
{
    return a.location == b.location && a.event == b.event;
}

/* How much of the work that follows an event was the recorder's. */
static inline double pearl_recording_share(const struct pearl_trace *trace, struct pearl_event_id at)
{
    const struct pearl_location *location = pearl_location(trace, at.location);
    uint32_t path = pearl_path_at(&location->timeline, at.event);
    if (path == PEARL_NO_PATH)
        return location->recording_between;
    return location->recording_shares ? location->recording_shares[path] : 0;
}

static inline uint64_t pearl_time_of(const struct pearl_trace *trace, struct pearl_event_id at)
{
    return pearl_time(&pearl_location(trace, at.location)->timeline, at.event);
}

static inline struct pearl_event_id pearl_event_id_of(const struct pearl_process *process, struct pearl_event_ref ref)
{
    return (struct pearl_event_id){process->first_location + process->calls.items[ref.call].thread, ref.event};
}

static inline struct pearl_address pearl_source_of(const struct pearl_process *process, uint32_t receive)
{
    return process->envelopes.items[process->receives.items[receive].envelope].address;
}

/* The region of a call path of this process. */
static inline const struct pearl_region *pearl_region_of(const struct pearl_trace *trace,
                                                         const struct pearl_process *process, uint32_t path)
{
    return &trace->defs->regions.items[process->tree.paths.items[path].region];
}

/* Whether a location ever works in a team that another one forked. */
bool pearl_is_worker(const struct pearl_trace *trace, const struct pearl_location *location);

/* Takes and frees a list of twice the times at which something begins, plus 1, and twice those at which it ends. */
uint32_t pearl_most_at_once(tick_array *changes);

/* A nested team may get a new worker while an earlier one sleeps, so a process may have had more than it ever used. */
struct pearl_workers {
    uint32_t all, at_once;
};
struct pearl_workers pearl_count_workers(const struct pearl_trace *trace, const struct pearl_process *process);

/* One end of a communication: a record with the times of its call, which is all that another rank needs to know. */
struct pearl_endpoint {
    uint64_t time, enter, leave;
    uint64_t polling_since; /* `enter` unless failed polls led up to the call */
    uint32_t location, event;
    uint32_t enter_event;
    uint32_t region; /* of the call; REGION_PAUSE is its kind if the location was paused */
};

uint64_t pearl_polling_since(const struct pearl_trace *trace, const struct pearl_process *process, uint32_t call);

static inline struct pearl_endpoint pearl_endpoint_of(const struct pearl_trace *trace,
                                                      const struct pearl_process *process, struct pearl_event_ref ref)
{
    const struct pearl_call *call = &process->calls.items[ref.call];
    uint32_t location = process->first_location + call->thread;
    const struct pearl_timeline *timeline = &pearl_location(trace, location)->timeline;
    uint64_t enter = pearl_time(timeline, call->enter);
    return (struct pearl_endpoint){
        .time = pearl_time(timeline, ref.event),
        .enter = enter,
        .leave = pearl_time(timeline, call->leave),
        .polling_since = call->after_polling ? pearl_polling_since(trace, process, ref.call) : enter,
        .location = location,
        .event = ref.event,
        .enter_event = call->enter,
        .region = call->paused ? trace->defs->off_region
                               : process->tree.paths.items[pearl_path_at(timeline, call->enter)].region};
}

/* The stretch from an event to a later one of its location, as if it were a call. */
struct pearl_endpoint pearl_stretch_as_call(const struct pearl_trace *trace, struct pearl_event_id since, uint32_t at);

static inline enum region_kind pearl_kind_of(const struct pearl_trace *trace, const struct pearl_endpoint *endpoint)
{
    return trace->defs->regions.items[endpoint->region].properties.kind;
}

/* Of the region in which a location is from an event on; outside all call paths, that of the program's own code. */
static inline enum region_kind pearl_kind_at(const struct pearl_trace *trace, const struct pearl_location *location,
                                             uint32_t event)
{
    uint32_t path = pearl_path_at(&location->timeline, event);
    return path == PEARL_NO_PATH ? REGION_USER_CODE : pearl_region_of(trace, location->process, path)->properties.kind;
}
#endif
