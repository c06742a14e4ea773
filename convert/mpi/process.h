/* process.h - what the MPI module keeps while it converts one process, and the items that it gathers on rank 0.
 * journal/mpi.h explains scopes and their identities. */
#ifndef CONVERT_MPI_PROCESS_H
#define CONVERT_MPI_PROCESS_H
#include "convert/module.h"
#include "journal/mpi.h"

#include <stdio.h>

/* How a definition is known across processes. A group is followed by its world ranks, a file by its path. */
struct mpi_identity {
    uint8_t module;
    uint8_t group_type, group_paradigm;
    uint8_t unused[5];
    uint64_t own, comm; /* of a scope */
};

static inline struct mpi_identity mpi_identity(uint64_t own, uint64_t comm)
{
    return (struct mpi_identity){.module = CONVERT_MPI, .own = own, .comm = comm};
}

/* The identity followed by more bytes; the caller frees the array. */
byte_array mpi_long_identity(struct mpi_identity identity, const void *rest, size_t size);
byte_array mpi_group_identity(OTF2_GroupType type, OTF2_Paradigm paradigm, const void *ranks, size_t count);
/* The group of the world ranks in a record's blob; undefined if the run lacks one of them. */
OTF2_GroupRef mpi_define_members(struct convert_process *process, const struct journal_record *record);

enum mpi_item_kind {
    MPI_ITEM_MEMBER,  /* an mpi_membership */
    MPI_ITEM_STRIDED, /* an mpi_strided_comm */
    MPI_ITEM_NAME,    /* text */
    MPI_ITEM_CART,    /* as in MPI_DEFINE_CART */
    MPI_ITEM_STATE,   /* the rest: see last_state.h */
    MPI_ITEM_CHANNELS,
    MPI_ITEM_HISTORY,
};

/* A companion's communicator, whose members each of them knows: these world ranks. */
struct mpi_strided_comm {
    uint32_t first, stride, size, paradigm;
};

/* What the module sends to rank 0. `identity` is that of the scope that it is about, or 0. */
struct mpi_item {
    uint64_t kind, identity;
    unsigned char payload[];
};

void mpi_add_item(struct convert_process *process, enum mpi_item_kind kind, uint64_t identity, const void *payload,
                  size_t size);

enum mpi_scope_kind { MPI_SCOPE_UNKNOWN = 0, MPI_SCOPE_COMM, MPI_SCOPE_WINDOW, MPI_SCOPE_FILE };

struct mpi_scope {
    enum mpi_scope_kind kind;
    uint32_t id;    /* in the trace */
    uint32_t peers; /* how many ranks can be named */
    uint64_t identity, comm_identity;
};

struct mpi_group {
    OTF2_GroupRef id;
    ARRAY(int32_t) ranks; /* kept only if the run did not end normally */
};

enum mpi_attribute {
    MPI_ATTRIBUTE_POLLING,
    MPI_ATTRIBUTE_PROBE_COMM,
    MPI_ATTRIBUTE_PROBE_SOURCE,
    MPI_ATTRIBUTE_PROBE_TAG,
    MPI_ATTRIBUTE_SOURCES,
    MPI_ATTRIBUTE_COMM,
    MPI_ATTRIBUTE_ANY_SOURCE,
    MPI_ATTRIBUTE_EXPOSURE,
    MPI_ATTRIBUTES
};

struct mpi_process {
    ARRAY(struct mpi_scope) scopes; /* by number */
    ARRAY(struct mpi_group) groups;
    OTF2_AttributeRef attributes[MPI_ATTRIBUTES]; /* plus 1; 0 until first used */
    bool is_threaded;
    OTF2_Paradigm companion;       /* set by its module, ahead of its definitions; else 0 */
    struct state_tracker *tracker; /* NULL if the run ended normally */
};

struct mpi_collective {
    uint64_t fields[6]; /* of MPI_RECORD_COLLECTIVE */
};

/* One-sided transfers to one target that are not complete yet. They share an id. */
struct mpi_transfers {
    OTF2_RmaWinRef window;
    uint32_t target;
    uint64_t id;
    bool is_complete_here;
};

struct mpi_location {
    ARRAY(struct mpi_collective) collectives; /* under way; callbacks can nest them */
    ARRAY(struct mpi_transfers) transfers;
    struct map transfer_indices; /* window and target to the index in `transfers` */
    uint32_t last_transfer;
    uint64_t poll_slot, last_idle_poll; /* of the latest failed poll; its end is 0 if the program worked before it */
};

static inline struct mpi_process *mpi_process(const struct convert_location *location)
{
    return location->process->state[CONVERT_MPI];
}

/* Whether a region is a call of MPI or of its companion. Accepts NULL. */
static inline bool mpi_is_call(const struct convert_location *location, const struct convert_region *region)
{
    return region && region->paradigm &&
           (region->paradigm == OTF2_PARADIGM_MPI || region->paradigm == mpi_process(location)->companion);
}

/* Whether last_state.h follows the location's records at present. */
static inline bool mpi_is_tracked(const struct convert_location *location)
{
    return mpi_process(location)->tracker && !location->is_before_gap;
}

/* NULL unless the process has defined one of this number. */
static inline const struct mpi_scope *mpi_any_scope(const struct mpi_process *process, uint64_t number)
{
    return number < process->scopes.count && process->scopes.items[number].kind != MPI_SCOPE_UNKNOWN
               ? &process->scopes.items[number]
               : NULL;
}

static inline const struct mpi_scope *mpi_scope(const struct mpi_process *process, uint64_t number,
                                                enum mpi_scope_kind kind)
{
    const struct mpi_scope *scope = mpi_any_scope(process, number);
    return scope && scope->kind == kind ? scope : NULL;
}

static inline const struct mpi_group *mpi_group(const struct mpi_process *process, uint64_t number)
{
    return number < process->groups.count && process->groups.items[number].id != OTF2_UNDEFINED_GROUP
               ? &process->groups.items[number]
               : NULL;
}

/* Each translates the records of its kind. */
void mpi_convert_message(struct convert_location *location, const struct journal_record *record);
void mpi_convert_collective(struct convert_location *location, const struct journal_record *record);
void mpi_convert_comm_creation(struct convert_location *location, const struct journal_record *record);
void mpi_convert_polls(struct convert_location *location, const struct journal_record *record);
void mpi_end_polls(struct convert_location *location); /* a loop that was cut off polls until the end */
void mpi_convert_rounds(struct convert_location *location, const struct journal_record *record);
OTF2_AttributeRef mpi_attribute(struct convert_location *location, enum mpi_attribute which);
void mpi_convert_window(struct convert_location *location, const struct journal_record *record);
void mpi_convert_file(struct convert_location *location, const struct journal_record *record);
#endif
