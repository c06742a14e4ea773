/* devices.h - the journal records of the adapters for OpenCL and CUDA. The enums' values are part of the released
 * format (format.h).
 *
 * A command is what a host call puts into a queue. It has a number, unique in the process, and stands for any number of
 * operations on a device: none for a marker, one for a kernel or a copy, several for a graph. Queues only order
 * commands. A command may be in several, which is how CUDA's default stream and its whole context are described.
 * The times of an operation come later, from any thread, and find their command by a tag. */
#ifndef JOURNAL_DEVICES_H
#define JOURNAL_DEVICES_H
#include "journal/format.h"

enum devices_record_type {
    /* In a thread's journal, inside a call. Times are ticks before or after that of the thread. */
    DEVICES_COMMAND = JOURNAL_FIRST_DEVICES, /* the fields of devices_command_field */
    DEVICES_AFTER,                           /* command, how much lower the number is of one that it must await */
    DEVICES_TAG,                             /* command, a further tag that its operations may have */
    DEVICES_AWAIT,                           /* command, ticks until the call had seen its end, devices_certainty */
    /* In a thread's journal, or still in the inbox */
    DEVICES_OPERATION, /* the fields of devices_operation_field */
    /* In the process's journal */
    DEVICES_DEFINE_DEVICE, /* device, OTF2_Paradigm, its number in that model; blob: name */
};

enum devices_command_field {
    COMMAND_NUMBER,
    COMMAND_OVERTAKEN,   /* how many numbers before its own were given out during its call, and so are in no known order
                          */
    COMMAND_SINCE_BEGIN, /* of its call */
    COMMAND_UNTIL_END,
    COMMAND_REGION, /* of the operation that must follow, or 0 */
    COMMAND_QUEUES, /* from here on, each is queue << DEVICES_ORDER_BITS | devices_order */
};

/* In an in-order queue, each command has both. */
enum devices_order {
    DEVICES_AFTER_ALL = 1, /* it awaits all earlier commands of the queue; else only the barriers among them */
    DEVICES_BARRIER = 2,   /* all later ones await it */
    DEVICES_IN_ORDER = DEVICES_AFTER_ALL | DEVICES_BARRIER,
};

enum {
    DEVICES_ORDER_BITS = 2,
    DEVICES_MOST_QUEUES = 3,
    DEVICES_MOST_DEVICES = 1 << 10,
    DEVICES_MOST_STREAMS = 1 << 16
};

/* Whether a call has waited for operations. Where the API does not say, their times do. */
enum devices_certainty { DEVICES_NEVER, DEVICES_PERHAPS, DEVICES_SURELY };

enum devices_operation_field {
    OPERATION_TAG,
    OPERATION_DEVICE,
    OPERATION_STREAM,
    OPERATION_REGION,
    OPERATION_BYTES,
    OPERATION_BLOCKS, /* devices_certainty: the call that launched it has waited for it */
    OPERATION_NANOSECONDS,
    OPERATION_END,          /* in ticks. With the next two fields, it is only when the end was noticed. */
    OPERATION_DEVICE_START, /* on the device's own clock, in nanoseconds */
    OPERATION_QUEUED,       /* 1 plus how long before that its call was under way; 0 if not known */
    OPERATION_FIELDS
};

/* Every command has the first kind of tag. The second is a number that a driver has given its call. */
static inline uint64_t devices_own_tag(uint64_t command)
{
    return command << 1;
}

static inline uint64_t devices_driver_tag(uint64_t number)
{
    return number << 1 | 1;
}
#endif
