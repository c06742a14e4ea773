/* format.h - the journal: the files that a measured process writes and the converter reads.
 *
 * Files. Each process has a directory, journal/<host>.<pid>.<start> in the experiment. The file `process` in it is
 * the process's journal, with its definitions. The files 0, 1, ... are its threads' journals, with their events.
 * A worker, which is a child process that records as further threads of this one, adds their journals and its own
 * definitions, process.1, process.2, ... So is the inbox named, which holds records on their way to a thread's journal.
 * All numbers in these are unique in the directory. Each file has three parts:
 *   head    at 0: a struct journal_process or a struct journal_thread
 *   buffer  at JOURNAL_BUFFER_OFFSET: the latest records
 *   body    at JOURNAL_BODY_OFFSET: the earlier records. A full buffer is appended to it, which is called a spill.
 * Head and buffer are mapped into the process, so what it has stored there outlives a crash. In a summary, a
 * thread's body holds a profile (profile/profile.h) in place of records. A thread of a long run has totals and
 * stretches in two further files (stretches/stored.h) in place of its body.
 *
 * Records. They are little-endian, not aligned, and told apart by their low bits:
 *   return   16 bits: ticks << 1                     closes the innermost function or call
 *   enter    32 bits: ticks << 16 | slot << 2 | 1    opens what the slot's latest JOURNAL_BIND_* record says
 *   general  a byte has_blob << 7 | count << 2 | 3, a type byte, `count` LEB128 fields, then size (LEB128) and blob
 * A slot is an index into the thread's dictionary of functions, calls and stacks, which keeps enters short. Times
 * are delta-encoded: the ticks of an enter or a return count from the record before. A general record has no time of
 * its own. The comment on each type lists its fields in order, and then what its blob holds. Adapters have further
 * types in the headers beside this one.
 *
 * The format is released. The values of the enums in journal/ and the layouts of the structures on disk are part of
 * it: add at the end, and never reorder or remove. */
#ifndef JOURNAL_FORMAT_H
#define JOURNAL_FORMAT_H

#define JOURNAL_SLOT_BITS 14
#define JOURNAL_SLOTS (1 << JOURNAL_SLOT_BITS)
/* The most ticks that a return and an enter hold. More take a JOURNAL_ADVANCE first. */
#define JOURNAL_RETURN_TICKS 0x7fff
#define JOURNAL_ENTER_TICKS 0xffff

#ifndef __ASSEMBLER__
#include "common/samples.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define JOURNAL_MAGIC "TARRYJNL"

enum {
    JOURNAL_VERSION = 3,
    JOURNAL_BUFFER_OFFSET = 4096,
    JOURNAL_BUFFER_SIZE = 1 << 20,
    JOURNAL_BODY_OFFSET = JOURNAL_BUFFER_OFFSET + JOURNAL_BUFFER_SIZE,
    JOURNAL_MAX_FIELDS = 31,
    JOURNAL_MAX_BLOB = 1 << 19,
    /* In a call's site and in a stack: the offset is a region, which gives a script's file and line. */
    JOURNAL_SCRIPT_MODULE = 1 << 16,
    JOURNAL_SCRIPT_FRAME = 0xffff,
};

/* The types of general records; the values are stored. An address is two fields: the number of a module, which is an
 * executable or a shared library (0 if unknown), and the offset in it. */
enum journal_type {
    /* In a thread's journal */
    JOURNAL_ADVANCE,       /* ticks by which the time moves on */
    JOURNAL_BIND_FUNCTION, /* slot, address in the function */
    JOURNAL_BIND_CALL,     /* slot, region, return address */
    JOURNAL_BIND_REGION,   /* the same, for a region that JOURNAL_REGION_END closes */
    JOURNAL_BIND_STACK, /* slot, whether unwinding reached the end, journal_stack_flags; blob: journal_places, innermost
                           first. Entering it says that the next event happens with this stack. Before format 3 there
                           are no flags, and the blob holds only the functions, as journal_frames. */
    JOURNAL_BIND_SAMPLE, /* the same, for the two records below that name a slot. Before format 3 it was entered. */
    JOURNAL_REGION_END,  /* region */
    JOURNAL_SPILL,       /* ticks that a spill took; the time moves on by them */
    JOURNAL_PAUSE,       /* 1 if measurement is switched off, 0 if on again */
    /* In the process's journal */
    JOURNAL_MODULE,   /* number, file size, modification time, length of the build id; blob: build id, path */
    JOURNAL_REGION,   /* number, OTF2_Paradigm, OTF2_RegionRole, flags, line, last line; blob: name, zero
                         byte, file */
    JOURNAL_COMMAND,  /* blob: the arguments, each ended by a zero byte */
    JOURNAL_THROTTLE, /* address in a function that is no longer recorded, since when in ticks */
    /* In a thread's journal, since format 2 and not in a summary */
    JOURNAL_BIND_RECORD, /* slot, region, return address, type, field: entering it stands for an adapter's record of
                            that type with that one field, and then, unless the region is 0, for the call */
    /* In a thread's journal */
    JOURNAL_RESUME, /* how many functions and calls are open, the time in ticks. It restores both after the program has
                       jumped out of the recorder in the middle of a record. */
    /* In a thread's journal, since format 3. They are about the time between the events around them. */
    JOURNAL_SAMPLE,  /* slot, bytes into the innermost function, microseconds on a core or waiting for one, those in the
                        kernel */
    JOURNAL_BLOCKED, /* ticks off the processor, slot plus 1 or 0 if the place is not known */
    /* In the process's journal, since format 3 */
    JOURNAL_MODULE_USE, /* module, journal_module_use */
    /* In the journal of a process or a worker, since format 3 */
    JOURNAL_WORKER_THREAD, /* the number of a thread that this worker has */
    JOURNAL_WORKER_END, /* process id, ticks at which that worker may have ended. The first after its events counts. */
    /* In a stretch (stretches/cutter.h), since format 3 */
    JOURNAL_STRETCH,  /* the time in ticks, and the least that it can be by the samples; nothing is open or bound */
    JOURNAL_REOPENED, /* the time of the latest event before it: all that was open is open again */
    JOURNAL_GAP,      /* no fields: the stretch has ended */
    /* In a thread's journal, since format 3 */
    JOURNAL_VISITS, /* how many visits the next call stands for. Its time, that before it and its amounts are sums. */

    /* Each adapter has the range of types from one of these up to the next. */
    JOURNAL_FIRST_MPI = 32,
    JOURNAL_FIRST_THREADS = 128,
    JOURNAL_FIRST_SHMEM = 160,
    JOURNAL_FIRST_DEVICES = 176,
    JOURNAL_FIRST_EXTRAS = 192,
};

/* The flags of a JOURNAL_REGION. */
enum journal_region_flag {
    JOURNAL_NAMED_BY_SITE = 1, /* each site is a region "<name> @<file>:<line>", as OpenMP constructs are */
    JOURNAL_RUNS_PROGRAM = 2,  /* the program's own code runs directly inside, so samples there count */
};

/* An address in a module. */
struct journal_frame {
    uint64_t offset : 48, module : 16;
};

/* A place in an unwound stack: a function's start, and how far into it the call lies. */
struct __attribute__((packed)) journal_place {
    struct journal_frame function;
    uint32_t into;
};

enum journal_stack_flag {
    JOURNAL_ENDS_HOOKED = 1,   /* the outermost place lies in the innermost function that its hook has entered */
    JOURNAL_STARTS_THREAD = 2, /* the thread has this stack from now on */
};

enum journal_module_use {
    JOURNAL_MODULE_HOOKED = 1,      /* built with skin */
    JOURNAL_MODULE_INTERPRETER = 2, /* it runs the script whose functions are recorded */
};

#define JOURNAL_THINNED UINT64_MAX /* in place of `spilled`: there is no body any more */

/* The start of every file. Its records are the body's first `spilled` bytes, then the buffer up to `cursor`. A spill
 * writes the body, resets `cursor`, then raises `spilled`: so with an empty buffer the whole body counts. */
struct journal_head {
    char magic[8];
    uint32_t version;
    int32_t stopped;                /* why recording ended early: an errno value, a JOURNAL_STOPPED_*, or 0 */
    unsigned char *cursor, *buffer; /* addresses in the writer; a reader uses only their difference */
    uint64_t spilled;
    uint64_t first_ticks; /* what the first record counts from */
};

/* How many bytes of records the buffer holds; in a garbled head, any number. */
static inline size_t journal_buffered(const struct journal_head *head)
{
    return (uintptr_t)head->cursor - (uintptr_t)head->buffer;
}

/* The head of a thread's journal. The recorder keeps its own state in the gaps, and after it. */
struct journal_thread {
    struct journal_head head;
    uint64_t gap[9];
    uint64_t spills_in_format_1;
    uint64_t second_gap;
    uint64_t spills; /* how many buffers have been spilled or folded */
    /* Since format 3: when the call began in which the thread may be blocked now, or 0; and the slot of its stack. */
    uint64_t blocking_since, blocking_slot;
};

static inline uint64_t journal_spills(const struct journal_thread *thread)
{
    return thread->head.version == 1 ? thread->spills_in_format_1 : thread->spills;
}

enum {
    JOURNAL_STOPPED_AT_LIMIT = -1, /* before format 3: EPK_TRACE_LIMIT was reached */
    JOURNAL_STOPPED_FOR_MPI = -2,  /* there was no adapter for the program's MPI */
};

/* One moment on three clocks, which relates ticks to nanoseconds and to the wall clock. */
struct journal_clock {
    uint64_t ticks, monotonic_ns, realtime_ns;
};

/* One moment on this process's clock and on that of rank 0. */
struct journal_clock_offset {
    uint64_t ticks, reference_ticks;
};

enum { JOURNAL_SYNC_POINTS = 64 };

/* Synchronisation points: when the process left the MPI calls that all ranks leave at nearly the same moment. The
 * converter compares them between hosts to find the offset and drift of each host's clock.
 * All ranks number these calls alike, from 0, and ticks[i] is the time of number i << shift. When the array is full,
 * every other entry is dropped and `shift` grows by one, so the points stay spread over the whole run. */
struct journal_sync_points {
    uint32_t count, shift;
    uint64_t ticks[JOURNAL_SYNC_POINTS];
};

/* The time of the synchronisation point with that number in the run, or 0 if it was not kept. */
static inline uint64_t journal_sync_point(const struct journal_sync_points *sync_points, uint64_t number)
{
    uint64_t index = number >> sync_points->shift;
    return index << sync_points->shift == number && index < sync_points->count ? sync_points->ticks[index] : 0;
}

enum journal_unsampled {
    JOURNAL_UNSAMPLED_KERNEL = 1,    /* the kernel's timers can interrupt system calls */
    JOURNAL_UNSAMPLED_STACK = 2,     /* the program gave a thread a signal stack that the sampler cannot replace */
    JOURNAL_UNSAMPLED_PROCESSOR = 4, /* there is no port for it, and so no unwinding either */
};

/* What the process has used so far. `runqueue_ns` is how long its first thread was ready but had no core. */
struct journal_usage {
    uint64_t cpu_ns, runqueue_ns, major_faults, minor_faults, peak_memory_bytes;
};

enum { JOURNAL_FAILURE_FRAMES = 32 };

/* Where and when the process first failed. Without a signal, it has called exit or MPI_Abort. */
struct journal_failure {
    uint64_t ticks; /* 0 if it has not */
    uint32_t thread;
    uint8_t signal, depth;
    uint8_t is_final; /* else a handler of the program has got the signal, and may have dealt with it */
    uint8_t by_shmem; /* it has called shmem_global_exit, which with status 0 is no failure */
    struct journal_frame frames[JOURNAL_FAILURE_FRAMES]; /* instructions, innermost first */
};

/* How recording gets cheaper once it is over its budget. */
enum journal_step_down { JOURNAL_FOLDS_CALLS, JOURNAL_SKIPS_TIMING, JOURNAL_STEPS_DOWN };

/* The head of the process's journal, updated in place. */
struct journal_process {
    struct journal_head head;
    char host[68];
    uint32_t nominal_khz; /* see journal_nominal_khz */
    uint64_t job;         /* the same on all ranks of a job, and perhaps of the next; 0 before MPI has started */
    int32_t rank, ranks;  /* until then as the launcher's variables say; ranks is 0 without a launcher */
    int32_t pid, exit_status;
    uint8_t uses_tsc; /* ticks come from the processor's counter; else they are nanoseconds */
    uint8_t is_summary, is_sampled;
    uint8_t is_unwound; /* call paths come from unwinding, not from instrumented functions */
    uint8_t has_finalized, has_exited;
    uint8_t latest;                              /* which of `clocks` is complete: they are written in turn */
    uint8_t page_bits;                           /* the logarithm of the page size; 0 in older journals */
    struct journal_clock first_clock, clocks[2]; /* at its start, and the latest reading */
    struct journal_clock_offset offsets[2];      /* at start and end, measured for its host; only in older journals */
    struct journal_usage usage;
    /* Zero where not known, as in older journals. */
    uint64_t stopped_ticks;         /* when recording ended early */
    uint64_t bytes_at_exit;         /* the threads' records together take at least this many */
    uint32_t threads;               /* how many journals of threads were made */
    uint32_t slurm_job, slurm_step; /* the step plus 1 */
    uint32_t unsampled;             /* journal_unsampled: why threads that were to be sampled were not */
    struct journal_sync_points sync_points;
    uint64_t setup_runqueue_ns; /* the part of usage.runqueue_ns in which MPI started and ended */
    struct journal_failure failure;
    uint32_t workers;                    /* how many journals of workers were made; `threads` includes theirs */
    uint32_t is_thinned;                 /* some thread's journal is */
    uint64_t trace_from_ns, trace_to_ns; /* the window that is traced, from its start; 0 for no bound */
    /* What recording costs, since format 3. The two sums are over all threads, and leave out spills. */
    uint64_t read_ticks;    /* one reading of the clock */
    uint64_t start_ns;      /* to load the adapters and start recording */
    uint64_t recorder_ns;   /* by the samples that have interrupted the recorder; 0 without sampling */
    uint64_t sampler_ticks; /* in the sampler's handler */
    uint64_t stepped_down[JOURNAL_STEPS_DOWN]; /* when each step was first taken, in ticks; or 0 */
    uint64_t evaluator_percent; /* of the time in the function that runs a script, so much is a cost too */
};

/* By the name of its file, whether a module is a part of the recorder. */
static inline int journal_is_recorder(const char *name)
{
    return !strncmp(name, "libtarry", strlen("libtarry")) || !strncmp(name, "_tarry.", strlen("_tarry."));
}

/* Roughly the ticks in a millisecond. Journals that do not say so used a counter only on x86-64. */
static inline uint32_t journal_nominal_khz(const struct journal_process *process)
{
    return process->nominal_khz ? process->nominal_khz : process->uses_tsc ? 3000000 : 1000000;
}

static inline int journal_has_window(const struct journal_process *process)
{
    return process->trace_from_ns || process->trace_to_ns;
}

static inline const struct journal_clock *journal_latest_clock(const struct journal_process *process)
{
    return &process->clocks[process->latest != 0];
}

/* Encoding; decode.h is the reverse. */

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
