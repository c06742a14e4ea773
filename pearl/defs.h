/* defs.h - an archive's global definitions, with its opaque ids replaced by indices from 0. Rank 0 of the analyzer
 * reads them, and the others share one copy per host (load/shared_defs.h). They never change. */
#ifndef PEARL_DEFS_H
#define PEARL_DEFS_H
#include "common/communicator.h"
#include "common/error.h"
#include "common/intern.h"
#include "common/region.h"
#include "pearl/store.h"

#define PEARL_MAX_NAME 65536      /* longer names are truncated */
#define PEARL_MAX_REGIONS 4000000 /* and as many call sites */

struct pearl_region {
    const char *name, *canonical_name, *file;
    uint32_t begin_line, end_line;
    struct region_properties properties;
    bool completes_any; /* an MPI call for which one of its requests is enough */
    uint8_t device_use; /* what the name of a call to a device says of it; see load/devices.h */
};

struct pearl_site {
    const char *file;
    uint32_t line;
};

struct pearl_context {
    uint32_t region, parent;
};

struct pearl_node {
    const char *name, *class_name;
    uint32_t parent; /* comes before its children */
};

/* MPI processes come first, in the order of their ranks. A process's locations are consecutive, its master first. */
struct pearl_process_def {
    uint32_t node, first_location, location_count;
};

enum pearl_location_type { PEARL_CPU_THREAD, PEARL_GPU, PEARL_METRIC_SOURCE };

struct pearl_location_def {
    uint64_t id, declared_events;
    uint32_t process;
    enum pearl_location_type type;
    uint32_t device; /* of a stream: the first of its process's streams on the same device */
};

/* Its members are processes, or for a team of threads locations; PEARL_NONE where undefined. */
struct pearl_group {
    size_t first; /* in `members` */
    uint32_t size;
    bool is_consecutive; /* if not, the members are followed by themselves in ascending order, and by their ranks */
    bool of_threads;
    bool is_symmetric; /* of OpenSHMEM's PEs */
    bool is_self;
    bool global_ranks; /* records name peers by their rank in MPI_COMM_WORLD */
};

struct pearl_comm {
    uint32_t group;
    uint32_t other_group; /* of an inter-communicator, else PEARL_NONE */
};

enum pearl_counter_mode { PEARL_RUNNING_TOTAL, PEARL_AMOUNT, PEARL_LEVEL };

struct pearl_counter {
    const char *name, *description, *unit;
    enum pearl_counter_mode mode;
    bool is_integer;
    double scale;
};

struct pearl_counter_set {
    size_t first, count; /* in `set_members` */
};

struct pearl_dimension {
    const char *name;
    uint32_t size;
    bool periodic;
};

struct pearl_topology {
    const char *name;
    uint32_t comm;
    ARRAY(struct pearl_dimension) dimensions;
    index_array locations, coordinates;
};

/* From the archive's ids to indices. */
struct pearl_ids {
    index_array small; /* index + 1 */
    struct map large;
};

static inline uint32_t pearl_index(const struct pearl_ids *ids, uint64_t id)
{
    if (__builtin_expect(id < ids->small.count, 1))
        return ids->small.items[id] - 1;
    const uint64_t *index = map_find(&ids->large, id);
    return index ? (uint32_t)*index : PEARL_NONE;
}

enum { PEARL_STREAM_ATTRIBUTES = 2 };

enum pearl_attribute {
    PEARL_SITE,
    PEARL_VISITS,
    PEARL_POLLING,
    PEARL_PROBE_COMM,
    PEARL_PROBE_SOURCE,
    PEARL_PROBE_TAG,
    PEARL_SOURCES,
    PEARL_PARENT_COMM,
    PEARL_ANY_SOURCE,
    PEARL_EXPOSURE,
    PEARL_ADDRESS,
    PEARL_EXTENT,
    PEARL_STREAM,                                                /* Score-P has one for each model */
    PEARL_PART_OF_TIME = PEARL_STREAM + PEARL_STREAM_ATTRIBUTES, /* one for each time_part */
    PEARL_ATTRIBUTE_COUNT = PEARL_PART_OF_TIME + TIME_PARTS
};

/* The parameter events by which Tarry says what OTF2 has no event for; doc/experiment.md lists them. */
enum pearl_parameter {
    PEARL_PARAMETER_BARRIER,
    PEARL_PARAMETER_SINK,
    PEARL_PARAMETER_SOURCE,
    PEARL_PARAMETER_TURN,
    PEARL_PARAMETER_TASKLOOP,
    PEARL_PARAMETER_OF_TASKLOOP,
    PEARL_PARAMETER_DEPEND_IN,
    PEARL_PARAMETER_DEPEND_OUT,
    PEARL_PARAMETER_DEPEND_MUTEXINOUTSET,
    PEARL_PARAMETER_DEPEND_INOUTSET,
    PEARL_PARAMETER_NOTIFY,
    PEARL_PARAMETER_UNLOCK,
    PEARL_PARAMETER_WOKEN,
    PEARL_PARAMETER_POOL_TASK,
    PEARL_PARAMETER_LAUNCH,
    PEARL_PARAMETER_AWAITS,
    PEARL_PARAMETER_OPERATION, /* on streams from here on */
    PEARL_PARAMETER_AFTER,
    PEARL_PARAMETER_BYTES,
    PEARL_PARAMETER_COUNT
};

struct pearl_defs {
    char *anchor;
    char *stem; /* the anchor without ".otf2": the directory of the event files */
    uint64_t ticks_per_second, origin, declared_length;

    ARRAY(struct pearl_region) regions;
    ARRAY(struct pearl_site) sites;
    ARRAY(struct pearl_context) contexts;
    ARRAY(struct pearl_process_def) processes;
    ARRAY(struct pearl_location_def) locations;
    ARRAY(struct pearl_group) groups;
    index_array members;
    ARRAY(struct pearl_comm) comms;
    index_array windows; /* their communicators */
    ARRAY(struct pearl_counter) counters;
    ARRAY(struct pearl_counter_set) counter_sets;
    index_array set_members; /* counters; PEARL_NONE where undefined */

    uint32_t mpi_process_count, cpu_thread_count;
    uint32_t world; /* the communicator of MPI_Init and MPI_Finalize */
    uint32_t flush_region, off_region, threads_region, program_region;
    uint32_t to_device_region, to_host_region;  /* for copies that have none; only where there are streams */
    uint32_t attributes[PEARL_ATTRIBUTE_COUNT]; /* the archive's ids, or PEARL_NONE */
    uint32_t parameters[PEARL_PARAMETER_COUNT]; /* likewise */
    bool has_attributes;
    bool names_operations; /* parameters tie devices' operations to calls */

    struct pearl_ids file_comms;      /* from the id of an MPI file's handle */
    struct pearl_ids program_regions; /* from the id of a program's name */
    struct pearl_ids region_ids, site_ids, context_ids, group_ids, comm_ids, window_ids, counter_set_ids;

    /* On rank 0 alone. */
    ARRAY(struct pearl_node) nodes;
    ARRAY(const char *) process_names, location_names;
    ARRAY(struct pearl_topology) topologies;
    uint64_t bad_references;
    struct intern texts;
    struct pearl_ids string_ids;

    struct shared_table shared_copy; /* on the other ranks: holds the texts and the arrays without pointers */
};

/* Collective. On failure all ranks get NULL; *err names the file and the cause. */
struct pearl_defs *pearl_defs_read(const struct communicator *world, const char *anchor, struct error *err);
void pearl_defs_free(struct pearl_defs *defs); /* not collective; accepts NULL */

static inline const uint32_t *pearl_members(const struct pearl_defs *defs, const struct pearl_group *group)
{
    return defs->members.items + group->first;
}

/* The member's rank in the group, or PEARL_NONE. */
uint32_t pearl_group_rank(const struct pearl_defs *defs, const struct pearl_group *group, uint32_t member);
/* The process that `process` means by a rank of the communicator, or PEARL_NONE. */
uint32_t pearl_peer(const struct pearl_defs *defs, uint32_t comm, uint32_t process, uint32_t rank);

static inline uint32_t pearl_process_of(const struct pearl_defs *defs, uint32_t location)
{
    return defs->locations.items[location].process;
}

static inline uint32_t pearl_thread_of(const struct pearl_defs *defs, uint32_t location)
{
    return location - defs->processes.items[pearl_process_of(defs, location)].first_location;
}

static inline double pearl_seconds(const struct pearl_defs *defs, double ticks)
{
    return ticks / (double)defs->ticks_per_second;
}
#endif
