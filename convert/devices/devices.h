/* devices.h - a process's work on devices, from its records (journal/devices.h) to the locations of its streams.
 *
 * What a call awaits depends on times that were recorded later, so all records are read ahead (load.c). The operations
 * are then moved to the host's clock (clock.c), and given the operations that they follow (order.c) and locations on
 * which none overlap (lanes.c). module.c writes the events. Times are those of the archive. */
#ifndef CONVERT_DEVICES_DEVICES_H
#define CONVERT_DEVICES_DEVICES_H
#include "common/sort.h"
#include "convert/lookahead.h"
#include "convert/process.h"
#include "journal/devices.h"

#define DEVICES_NONE UINT32_MAX

/* Some operations, at most one for each lane: a range of `members`. */
struct operation_set {
    uint32_t first, count;
};

struct device_operation {
    uint64_t tag, start, end, bytes;
    uint64_t device_start, queued; /* as recorded */
    uint32_t region;               /* its number in the journal */
    uint32_t command, lane;
    uint32_t previous, next; /* on its lane */
    uint16_t device, stream;
    uint8_t blocks; /* devices_certainty */
    bool has_own_clock, is_in_inbox;
};

struct queued_command {
    uint64_t number, horizon; /* it may follow the commands up to the second */
    uint64_t begin, end;      /* of its call */
    struct time_span stretch;
    uint32_t queues[DEVICES_MOST_QUEUES]; /* as recorded; 0 for none */
    uint32_t region;
    uint32_t first_operation, operations;
    struct operation_set inputs, outputs; /* what must end before it starts; what has ended when it has */
    struct operation_set made_room;       /* in a full queue, for which its call has waited */
};

/* A DEVICES_AFTER, DEVICES_TAG or DEVICES_AWAIT record. */
struct command_link {
    uint64_t command, value; /* the earlier command, the tag, or the time */
    enum devices_certainty certainty;
};
typedef ARRAY(struct command_link) link_array;

/* A location: a stream's first, or a further one for operations that overlap. */
struct device_lane {
    uint32_t device, number;
    uint32_t first, last; /* operations */
};

struct device_description {
    char *name; /* NULL if it was not defined */
    uint64_t paradigm, index;
};

enum device_parameter { DEVICE_OPERATION, DEVICE_AFTER, DEVICE_BYTES, DEVICE_LAUNCH, DEVICE_AWAITS, DEVICE_PARAMETERS };

/* The module's state for a process. An operation's number in the archive is its index plus 1. */
struct device_work {
    ARRAY(struct device_description) devices;
    ARRAY(struct queued_command) commands;     /* by number */
    ARRAY(struct device_operation) operations; /* by command, then by start; until loaded, those of the inbox */
    link_array afters, tags, awaits;           /* the first by command */
    id_array members;
    ARRAY(struct device_lane) lanes;
    struct map regions; /* by number: its `struct region` */
    uint32_t parameters[DEVICE_PARAMETERS];
    bool is_loaded;
};

/* Compares numbers, or what starts with one, as commands and links do. */
static inline int devices_by_number(const void *left, const void *right)
{
    return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* load.c */
void devices_add_operation(struct convert_process *process, const struct journal_record *record, bool is_in_inbox);
void devices_load(struct convert_process *process);
struct queued_command *devices_command(const struct device_work *work, uint64_t number); /* or NULL */

/* clock.c; the operations must have their commands. */
void devices_align_clocks(struct device_work *work);

/* order.c: fills the commands' inputs and outputs by the operations' present lanes, and delays operations that seem to
 * start before their call or their inputs' end. */
void devices_find_order(struct device_work *work);
/* Fills the commands' `made_room`. The operations must be in their places. */
void devices_find_full_queues(struct device_work *work);
/* What a call has waited for that saw the command's end at this time. */
struct operation_set devices_awaited(const struct device_work *work, const struct queued_command *command,
                                     enum devices_certainty certainty, uint64_t time);
/* The same for the command's own call, if one of its operations says that it blocks, or its queue was full. */
struct operation_set devices_blocked_on(const struct device_work *work, const struct queued_command *command);

/* lanes.c: gives the operations their lanes, order and final times. */
void devices_place(struct device_work *work);

/* names.c */
const struct region *devices_region(struct convert_process *process, uint64_t number);
void devices_name_stream(const struct device_work *work, uint64_t device, uint64_t stream,
                         char name[CONVERT_NAME_SIZE]);

#define SET_EACH(member, work, set)                                                                                \
    for (uint32_t at_ = 0, member; at_ < (set).count && (member = (work)->members.items[(set).first + at_], true); \
         at_++)
#endif
