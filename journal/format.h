/* format.h - the journal: what a measured process writes and the converter reads.
 *
 * A process has a directory with a file for its definitions and one for each thread. Each file is a head page, a
 * buffer, and the body to which full buffers are spilled. Head and buffer are mapped, so they outlive the process.
 *
 * A stream is a sequence of little-endian records, told apart by their low bits:
 *   return   16 bits: ticks << 1                     closes the innermost function or call
 *   enter    32 bits: ticks << 16 | slot << 2 | 1    a slot means what its latest JOURNAL_BIND_* record said
 *   general  a byte has_blob << 7 | count << 2 | 3, a type byte, `count` LEB128 fields, then size (LEB128) and blob
 * Ticks count from the previous record; general records have no time of their own. */
#ifndef JOURNAL_FORMAT_H
#define JOURNAL_FORMAT_H

#define JOURNAL_SLOT_BITS 14
#define JOURNAL_SLOTS (1 << JOURNAL_SLOT_BITS)
#define JOURNAL_RETURN_TICKS 0x7fff
#define JOURNAL_ENTER_TICKS 0xffff

#ifndef __ASSEMBLER__
#include <stdint.h>

#define JOURNAL_MAGIC "TARRYJNL"

enum {
    JOURNAL_VERSION = 2,
    JOURNAL_BUFFER_OFFSET = 4096,
    JOURNAL_BUFFER_SIZE = 1 << 20,
    JOURNAL_BODY_OFFSET = JOURNAL_BUFFER_OFFSET + JOURNAL_BUFFER_SIZE,
    JOURNAL_MAX_FIELDS = 31,
    JOURNAL_MAX_BLOB = 1 << 19,
    JOURNAL_SAMPLE_PERIOD_NS = 4000000,
    JOURNAL_SCRIPT_MODULE = 1 << 16, /* in a call's site: the offset is a region, which gives file and line */
};

/* An address is two fields: a module's number (0 if unknown) and the offset in it. */
enum journal_type {
    /* In a thread's journal */
    JOURNAL_ADVANCE,       /* ticks */
    JOURNAL_BIND_FUNCTION, /* slot, address in the function */
    JOURNAL_BIND_CALL,     /* slot, region, return address */
    JOURNAL_BIND_REGION,   /* the same, for a region that JOURNAL_REGION_END closes */
    JOURNAL_BIND_STACK,    /* slot, is whole; blob: journal_frames, innermost first. Entering it locates the thread. */
    JOURNAL_BIND_SAMPLE,   /* the same, from the timer */
    JOURNAL_REGION_END,    /* region */
    JOURNAL_SPILL,         /* ticks that it took */
    JOURNAL_PAUSE,         /* 1 for off, 0 for on again */
    /* In the process's journal */
    JOURNAL_MODULE,   /* number, file size, modification time, length of the build id; blob: build id, path */
    JOURNAL_REGION,   /* number, paradigm, role, flags, line, last line; blob: name, zero byte, file */
    JOURNAL_COMMAND,  /* blob: the arguments, each ended by a zero byte */
    JOURNAL_THROTTLE, /* address in the function, the time in ticks */
    /* In a thread's journal, since format 2 and not in a summary */
    JOURNAL_BIND_RECORD, /* slot, region, return address, type, field: entering it stands for an adapter's record of
                            that type with that one field, and then, unless the region is 0, for the call */
    /* In a thread's journal */
    JOURNAL_RESUME, /* open functions and calls, the time in ticks: a jump has left the recorder amid a record */

    /* Each adapter declares its types in a records.h of its own, from these on. */
    JOURNAL_FIRST_MPI = 32,
    JOURNAL_FIRST_THREADS = 128,
    JOURNAL_FIRST_EXTRAS = 192,
};

enum journal_region_flag {
    JOURNAL_NAMED_BY_SITE = 1, /* each site is a region "<name> @<file>:<line>", as OpenMP constructs are */
    JOURNAL_RUNS_PROGRAM = 2,  /* the program's own code runs directly inside, so samples there count */
};

struct journal_frame {
    uint64_t offset : 48, module : 16;
};

/* The stream is the body's first `spilled` bytes, then the buffer up to `cursor`. A spill writes the body, resets
 * `cursor`, then raises `spilled`: so with an empty buffer the whole body counts. */
struct journal_head {
    char magic[8];
    uint32_t version;
    int32_t stopped; /* why recording ended early: an errno value, one of those below, or 0 */
    unsigned char *cursor, *buffer;
    uint64_t spilled;
    uint64_t first_ticks; /* what the first record counts from */
};

/* The head of a thread's journal. The recorder keeps its own state in the gaps, and after it. */
struct journal_thread {
    struct journal_head head;
    uint64_t gap[9];
    uint64_t spills_in_format_1;
    uint64_t second_gap;
    uint64_t spills; /* how many buffers have been spilled or folded */
};

static inline uint64_t journal_spills(const struct journal_thread *thread)
{
    return thread->head.version == 1 ? thread->spills_in_format_1 : thread->spills;
}

enum { JOURNAL_STOPPED_AT_LIMIT = -1, JOURNAL_STOPPED_FOR_MPI = -2 };

struct journal_clock {
    uint64_t ticks, monotonic_ns, realtime_ns;
};

/* One moment on this process's clock and on that of rank 0. */
struct journal_clock_offset {
    uint64_t ticks, reference_ticks;
};

enum { JOURNAL_SYNC_POINTS = 64 };

/* When the process left the calls that all ranks leave together. It has the first and then every 2^shift-th. */
struct journal_sync_points {
    uint32_t count, shift;
    uint64_t ticks[JOURNAL_SYNC_POINTS];
};

enum journal_unsampled { JOURNAL_UNSAMPLED_KERNEL = 1, JOURNAL_UNSAMPLED_STACK = 2 };

struct journal_usage {
    uint64_t cpu_ns, runqueue_ns, major_faults, minor_faults, peak_memory_bytes;
};

/* The head of the process's journal, updated in place. */
struct journal_process {
    struct journal_head head;
    char host[72];
    uint64_t job;        /* the same on all ranks of a job, and perhaps of the next; 0 before MPI has started */
    int32_t rank, ranks; /* until then as the launcher's variables say; ranks is 0 without a launcher */
    int32_t pid, exit_status;
    uint8_t uses_tsc, is_summary, is_sampled, is_unwound, has_finalized, has_exited;
    uint8_t latest; /* which of `clocks` is whole */
    struct journal_clock first_clock, clocks[2];
    struct journal_clock_offset offsets[2]; /* at start and end, measured for its host; only in older journals */
    struct journal_usage usage;
    /* Zero where not known, as in older journals. */
    uint64_t stopped_ticks;         /* when recording ended early */
    uint64_t bytes_at_exit;         /* the threads' streams together hold at least this many */
    uint32_t threads;               /* how many journals of threads were made */
    uint32_t slurm_job, slurm_step; /* the step plus 1 */
    uint32_t unsampled;             /* journal_unsampled: why threads that were to be sampled were not */
    struct journal_sync_points sync_points;
};

static inline unsigned char *journal_put_number(unsigned char *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (unsigned char)(number | 0x80);
    *at++ = (unsigned char)number;
    return at;
}

static inline uint32_t journal_enter(uint32_t ticks, unsigned slot)
{
    return ticks << 16 | slot << 2 | 1;
}

static inline uint16_t journal_return(uint32_t ticks)
{
    return (uint16_t)(ticks << 1);
}

/* A general record without fields. */
static inline uint16_t journal_bare(unsigned type)
{
    return (uint16_t)(type << 8 | 3);
}

/* Everything of a general record but its blob. */
static inline unsigned char *journal_put_fields(unsigned char *at, unsigned type, unsigned count,
                                                const uint64_t *fields, int has_blob)
{
    *at++ = (unsigned char)((unsigned)has_blob << 7 | count << 2 | 3);
    *at++ = (unsigned char)type;
#pragma GCC unroll 8
    for (unsigned i = 0; i < count; i++)
        at = journal_put_number(at, fields[i]);
    return at;
}
#endif
#endif
