/* module.h - the interface between the converter's core and its modules. A module translates one adapter's records
 * to OTF2, and is a table of callbacks that modules.def lists.
 *
 * Each rank of scout converts whole processes: first a process's definitions, then its threads in turn. Events use
 * ids that are local to the process. Then rank 0 unifies what all have defined and writes the global definitions. No
 * callback is collective. A module owns its entry in each `state` array. Journals may be cut or garbled: a module
 * checks each field before it indexes or allocates by it. */
#ifndef CONVERT_MODULE_H
#define CONVERT_MODULE_H
#include "common/intern.h"
#include "common/region.h"
#include "convert/gather.h"
#include "journal/decode.h"

#include <jansson.h>
#include <otf2/otf2.h>

enum convert_module_id {
    CONVERT_CORE,
#define MODULE(id, ...) id,
#include "convert/modules.def"
#undef MODULE
    CONVERT_MODULES
};

enum { CONVERT_NAME_SIZE = 100 };

struct convert_site;

/* Times are nanoseconds on rank 0's clock. */
struct convert_process {
    const struct journal_process *head;
    const char *directory;
    uint32_t rank, ranks, threads; /* thread numbers are below `threads`; a journal may be missing */
    bool run_ended_normally, has_crashed;
    uint64_t end_time;                         /* for a process that did not exit, the end of the run, or now */
    const struct convert_site *failure_line;   /* or NULL */
    const char *failure_function;              /* the same */
    const struct series_count *earlier_series; /* of a thinned run; see struct cut_process */
    size_t earlier_series_count;
    void *state[CONVERT_MODULES];
};

struct convert_region {
    const char *name, *canonical_name, *file;
    uint32_t line, last_line;
    OTF2_Paradigm paradigm;
    OTF2_RegionRole role;
    enum region_origin origin;
    enum region_kind kind; /* the converter fills it in */
};

struct convert_site {
    const char *file; /* "module+0xoffset", with line 0, where there is no debug information */
    uint32_t line;
};

struct convert_location {
    struct convert_process *process;
    uint32_t thread;
    const char *kind; /* static text for its name, "<kind> <thread>"; a module may set it at any time */
    OTF2_EvtWriter *writer;
    OTF2_AttributeList *attributes; /* the next event that is given the list, as Enter and Leave are, empties it */
    uint64_t time;                  /* of the current record */
    size_t fixed_depth;             /* set by a module: no unwound stack closes the regions up to this depth */
    bool paused;
    bool is_vacant;          /* set by a module: its thread has ended, and no other has taken its place */
    bool is_reopening;       /* what was open before a stretch */
    bool is_before_gap;      /* the journal does not end in this stretch */
    bool wants_before_event; /* set by a module */
    void *state[CONVERT_MODULES];
};

static inline OTF2_LocationRef convert_location_id(uint32_t rank, uint32_t thread)
{
    return (uint64_t)thread << 32 | rank;
}

/* The local id of a definition. An identity is any bytes that describe it, of which the first is the module's id.
 * Equal identities are one definition of the archive, whichever process gave them.
 * Kinds: GROUP, COMM, RMA_WIN, METRIC, IO_FILE, IO_HANDLE. */
uint32_t convert_define(struct convert_process *process, OTF2_MappingType kind, const void *identity, size_t size);
OTF2_AttributeRef convert_attribute(struct convert_process *process, const char *name, OTF2_Type type);
OTF2_ParameterRef convert_parameter(struct convert_process *process, const char *name); /* of type UINT64 */
/* Copies bytes into the gather, for the module's part on rank 0: it finds them in convert_root's `gathered`. */
void convert_add_item(struct convert_process *process, enum convert_module_id module, const void *bytes, size_t size);
/* A sentence for the user. Equal ones are merged, with their ranks. */
void convert_warn(struct convert_process *process, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Lists a function in run.json as throttled from `ticks` on. */
void convert_add_throttled(struct convert_process *process, uint64_t ticks, const char *name, const char *file,
                           uint64_t line);

uint64_t convert_time(const struct convert_process *process, uint64_t ticks);
uint64_t convert_duration(const struct convert_process *process, uint64_t ticks);
/* Moves the location's time on, never back. Later records do not come before it. */
void convert_advance(struct convert_location *location, uint64_t time);

/* As an enter and a return record at the location's time would. Enter's attributes may be added beforehand. */
void convert_enter_slot(struct convert_location *location, uint64_t slot);
void convert_enter_folded(struct convert_location *location, uint64_t slot, uint64_t visits);
void convert_return(struct convert_location *location);
/* Closes the regions above the lowest `depth`: before a team or a task ends, say. */
void convert_close_to(struct convert_location *location, size_t depth);

/* The open regions, outermost first, without the program's. The site is NULL where there is none. */
struct convert_open {
    const struct convert_region *region;
    const struct convert_site *site;
    uint64_t enter_time;
};
size_t convert_depth(const struct convert_location *location);
struct convert_open convert_open_at(const struct convert_location *location, size_t index);

/* A location that is no thread, such as a device's stream. It takes a number after those of the threads. */
struct convert_stream {
    OTF2_EvtWriter *writer;
    uint64_t first_time, last_time; /* the module sets these two and the name */
    char name[CONVERT_NAME_SIZE];
};

/* On rank 0 */

struct convert_root {
    OTF2_GlobalDefWriter *writer;
    uint32_t ranks;          /* every rank has a location for thread 0, even if its journal is missing */
    const uint32_t *threads; /* by rank; each number below it is a location */
    bool uses_mpi, run_ended_normally, is_running;
    ARRAY(struct gather_item) gathered[CONVERT_MODULES]; /* by rank, then in the order given */
    void *state[CONVERT_MODULES];
};

OTF2_StringRef convert_global_string(struct convert_root *root, const char *text); /* writes it if it is new */
/* The global id; adds the definition if it is new. New ones must be of a kind that is not written yet. */
uint32_t convert_global_define(struct convert_root *root, OTF2_MappingType kind, const void *identity, size_t size);

/* All members are optional. */
struct convert_module {
    void (*process_begin)(struct convert_process *process);
    void (*definition)(struct convert_process *process, const struct journal_record *record);
    void (*location_begin)(struct convert_location *location);
    void (*event)(struct convert_location *location, const struct journal_record *record);
    void (*before_event)(struct convert_location *location, uint64_t time); /* before each Enter and Leave */
    void (*records_end)(struct convert_location *location); /* the time is still that of the last record */
    void (*stretch_end)(struct convert_location *location); /* before the core closes all regions for a gap */
    /* The journal has ended: the regions still open are the thread's last call path, and the time is that of its end.
     */
    void (*journal_end)(struct convert_location *location);
    void (*location_end)(struct convert_location *location);  /* after the core has closed those regions */
    size_t (*count_streams)(struct convert_process *process); /* after all threads; then each is written */
    void (*write_stream)(struct convert_process *process, size_t index, struct convert_stream *stream);
    void (*process_end)(struct convert_process *process);

    /* After the locations are written and before the processes' definitions get their global ids: so what is
     * defined here has the lowest ids, in this order. */
    void (*prepare)(struct convert_root *root);
    /* For each of the module's identities, by ascending id; the kinds in the order named at convert_define. */
    void (*write_definition)(struct convert_root *root, OTF2_MappingType kind, uint32_t id, const void *identity,
                             size_t size);
    /* Writes the definitions that events do not name, adds to run.json, and frees its state. */
    void (*finish)(struct convert_root *root, json_t *run);
};

#define MODULE(id, module, ...) extern const struct convert_module module;
#include "convert/modules.def"
#undef MODULE
#endif
