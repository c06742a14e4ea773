/* extras.h - the journal records of the adapters for counters, I/O, memory and Python. The enums' values and the
 * structure's layout are part of the released format (format.h). */
#ifndef JOURNAL_EXTRAS_H
#define JOURNAL_EXTRAS_H
#include "journal/format.h"

#include <stdbool.h>

enum extras_record_type {
    /* In a thread's journal */
    EXTRAS_COUNTERS = JOURNAL_FIRST_EXTRAS, /* each counter's growth up to the event that follows */
    EXTRAS_IO,                              /* file, extras_io_kind, bytes, ticks; directly before the call's return */
    EXTRAS_ALLOCATIONS,                     /* blob: extras_allocations */

    /* In the process's journal */
    EXTRAS_DEFINE_COUNTER,   /* in the order of the fields; blob: name, unit and description, each ended by a zero */
    EXTRAS_DEFINE_FILE,      /* number; blob: path */
    EXTRAS_DEFINE_THROTTLED, /* line, the time in ticks; blob: name, zero byte, file */
    EXTRAS_DEFINE_WARNING,   /* blob: a sentence */
    EXTRAS_DEFINE_OVERHEAD,  /* nanoseconds that an adapter has cost beyond its records, roughly */
};

enum { EXTRAS_MOST_COUNTERS = 24, EXTRAS_MOST_FILES = 1 << 16 };

enum extras_io_kind { EXTRAS_IO_READ, EXTRAS_IO_WRITE, EXTRAS_IO_OTHER };

static inline bool extras_io_is_transfer(uint64_t kind)
{
    return kind == EXTRAS_IO_READ || kind == EXTRAS_IO_WRITE;
}

/* Consecutive allocations on one call path, updated in place. */
struct extras_allocations {
    uint64_t count, bytes;
    uint64_t high_water; /* of the whole process's heap */
};
#endif
