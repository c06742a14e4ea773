/* adapter.h - the recorder's interface for adapters, which turn the calls of one programming model or library into
 * records of a journal. Private to the toolset's libraries.
 *
 * To add an adapter:
 *
 *   1. Give it a folder, epik/NAME/, whose wrappers include of the recorder only the headers in epik/adapter/.
 *   2. Declare its records in journal/NAME.h. Their types begin at a new JOURNAL_FIRST_* of journal/format.h, in the
 *      unused end of another range. Below JOURNAL_FIRST_EXTRAS, a record keeps its callers from being throttled.
 *      Calls and regions alone need no records of their own, and no step 3.
 *   3. Translate them in a module, convert/NAME/ (convert/module.h), with a row in convert/modules.def. For summaries,
 *      fold them in journal/profile/fold.c.
 *   4. In mk/NAME.mk, add the module's folder to CONVERTER_PARTS. Add the adapter's to RECORDER_PARTS if it belongs in
 *      libtarry.so, or give it a library of its own, as mk/extras.mk does for epik/io/, which
 *      tools/scan/handover.c then preloads.
 *
 * A wrapper looks like this:
 *
 *     static struct epk_region region = {.name = "MPI_Send", .file = "MPI", .paradigm = ..., .role = ...};
 *     struct epk_thread *thread = epk_thread();
 *     if (!thread)
 *         return real(...);
 *     epk_call_begin(thread, &region, __builtin_return_address(0));
 *     EPK_RECORD(thread, MY_SEND, comm, peer, tag, bytes);
 *     int result = real(...);
 *     epk_call_end(thread);
 *
 * Nothing here fails, changes errno, calls malloc or goes through a function that an adapter may intercept. Once
 * recording has stopped, records are dropped. Only a thread itself may call the functions that take it. */
#ifndef EPIK_ADAPTER_ADAPTER_H
#define EPIK_ADAPTER_ADAPTER_H
#include "common/hash.h"
#include "epik/arch/arch.h"
#include "journal/format.h"

#include <stdatomic.h>
#include <stdbool.h>

#define EPK_EXPORT __attribute__((visibility("default")))
#define EPK_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define EPK_INLINE static inline __attribute__((always_inline))
#define EPK_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define EPK_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Must stay in place while the process lives. Two of the same description become one region of the trace. */
struct epk_region {
    const char *name, *file; /* copied at first use; file may be NULL */
    uint32_t line, last_line;
    uint8_t paradigm, role;  /* OTF2's constants: include its headers, but do not link it */
    uint8_t flags;           /* journal_region_flag */
    _Atomic uint32_t number; /* 0 until its first use */
};

/* An open function or call. The stack grows down, so a frame is dead once the stack pointer is above `stack`. */
struct epk_frame {
    uintptr_t stack;
    uintptr_t function; /* its slot's key; 0 for a call, which dies with the function around it */
};

/* Lies in the head page of the thread's journal. Adapters use `number`, `time`, `library_depth` and `paused`. */
struct epk_thread {
    struct journal_head head;
    unsigned char *fast_end;            /* `end`, or NULL while enters and returns need the slow path */
    unsigned char *end;                 /* a record without a blob fits if it starts before this */
    uint64_t time;                      /* of the latest record, in ticks */
    uint64_t *slots;                    /* the key of each slot; open addressing */
    struct epk_frame *top, *last_frame; /* the open hooked functions */
    volatile bool busy;                 /* inside the recorder: a signal handler's events are dropped */
    bool paused;                        /* as of its latest event */
    uint32_t library_depth;             /* adapters raise it inside MPI and the like, where nothing else is recorded */
    uint32_t number;                    /* within the process; 0 for the first thread */
    unsigned char *fast_cursor;         /* where the sequence of fast_path.h continues, or NULL */
    struct epk_frame *fast_top;         /* the frames for that sequence are filled in up to here */
    uint64_t sample_bytes, spills, blocking_since, blocking_slot;
    /* For a jump, which may leave the recorder or a library: where the stack was when the thread went in. */
    uintptr_t busy_stack, library_stack;
    bool library_has_frame;
    uint64_t polled_idly; /* set by an adapter: when a loop that only waits last polled. Recording costs it nothing. */
};

/* Life of the process. The library is inactive until an adapter or a skin-built module starts it. */

EPK_EXPORT extern _Atomic bool epk_recording; /* false before the start, after a stop, and in a forked child */
EPK_EXPORT extern _Atomic bool epk_paused;
EPK_EXPORT extern bool epk_uses_tsc;
EPK_EXPORT extern EPK_THREAD_LOCAL struct epk_thread *epk_self; /* NULL until the thread's first event */

/* Starts recording unless that was tried before or is switched off. Returns epk_recording. May call malloc. */
EPK_EXPORT bool epk_start_recording(void);
/* The same before MPI starts, where it also takes the forked child of a process that has not started MPI. */
EPK_EXPORT void epk_start_rank(void);
/* Prints "tarry: <text>" as one line on standard error. */
EPK_EXPORT void epk_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* For all threads. While paused, adapters begin no call or region, but end those that they began. */
EPK_EXPORT void epk_set_paused(bool paused);

/* All members are optional. `start` runs when recording starts, or at registration if that is later. */
struct epk_adapter {
    void (*start)(void);
    void (*thread_start)(struct epk_thread *thread); /* on that thread; also for the one that registers late */
    void (*thread_end)(struct epk_thread *thread);   /* not for threads that live until the process ends */
    void (*at_exit)(void);                           /* recording goes on afterwards */
    bool runs_in_workers;                            /* else none of these is called there */
    struct epk_adapter *_Atomic next;
};
EPK_EXPORT void epk_register(struct epk_adapter *adapter); /* from a constructor */

/* Set by `start`. Runs before every enter and return record, which makes them slow, and may use EPK_RECORD. */
EPK_EXPORT extern void (*epk_before_event)(struct epk_thread *thread);
/* Set by `start`. Takes a thread's full buffer, which is then emptied and not spilled; false stops the recording.
 * It may run in a signal handler. */
EPK_EXPORT extern bool (*epk_fold)(struct epk_thread *thread, const unsigned char *records, size_t size);

/* For a process that cannot be measured: it records nothing more, and one of the run's processes gives the reason. */
EPK_EXPORT void epk_disable_recording(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Is called with an address in each module that is loaded, after its relocation and before its constructors. It
 * points to the MPI binder's epk_module_starts from the start, since MPI may be loaded before the binder's
 * constructor runs. */
EPK_EXPORT extern void (*epk_on_module_start)(const void *address);
EPK_EXPORT void epk_module_starts(const void *address);
/* Counts the times that modules were unloaded. What is remembered of an address holds while this stays the same. */
EPK_EXPORT extern _Atomic unsigned epk_unloads;

/* The process's head, for job and has_finalized. Never NULL; a dummy before recording starts. */
EPK_EXPORT struct journal_process *epk_process(void);
EPK_EXPORT const char *epk_experiment(void); /* "" before recording starts */

/* The ranks of a job, which know of each other only through their launcher. Without scan each process starts in an
 * experiment of its own, and epk_join_job, before MPI starts, moves it to that of the first. */
EPK_EXPORT void epk_join_job(const char *mpi_library);
EPK_EXPORT void epk_become_rank(int rank, int ranks);
/* All ranks of the job leave a call at about this moment. They must note the same calls, one at a time. */
EPK_EXPORT void epk_note_sync_point(uint64_t ticks);
/* Around the start and the end of MPI, where ranks compete with their launcher for cores: the time without one is kept
 * apart. Pairs may overlap, but the calls come one at a time. */
EPK_EXPORT void epk_begin_setup(void);
EPK_EXPORT void epk_end_setup(void);

/* Workers: child processes that record as further threads of their parent's rank. An adapter decides which do. */

EPK_EXPORT extern bool epk_may_become_worker; /* in a forked child of a rank or worker, or after epk_find_rank */
EPK_EXPORT extern bool epk_is_worker;
/* For a program that its parent has started for itself. If that records, this one will not on its own. */
EPK_EXPORT void epk_find_rank(void);
/* Starts recording, and returns the calling thread or NULL. What the thread had open before is forgotten. */
EPK_EXPORT struct epk_thread *epk_become_worker(void);
/* Says that a worker, which may be the caller, ends about now. If it records anything later, it did not. */
EPK_EXPORT void epk_note_worker_end(int pid);
/* A number from 1 on for a POSIX thread, unique in the rank. */
EPK_EXPORT uint32_t epk_next_pthread(void);

/* The path of the module at an address, empty for the program; or NULL. Takes no lock if the module is known. */
EPK_EXPORT const char *epk_module_path(const void *address);

/* Zeroed pages that do not come from malloc, or NULL. */
EPK_EXPORT void *epk_allocate(size_t size);
EPK_EXPORT void epk_release(void *pages, size_t size);

/* Threads and time */

/* These give the calling thread a journal. NULL on failure. */
EPK_EXPORT struct epk_thread *epk_attach_thread(void);
/* For a runtime's worker, which the runtime may replace at will: it continues the journal of one that has ended.
 * Its number is its index in the team, unless a living thread has that. */
EPK_EXPORT struct epk_thread *epk_attach_worker(uint32_t index);
/* For a thread whose beginning and end the caller records: it continues the journal of another such that has ended. */
EPK_EXPORT struct epk_thread *epk_attach_created(void);
EPK_EXPORT uint64_t epk_monotonic_ns(void);
EPK_EXPORT struct journal_clock epk_read_clocks(void);

/* The calling thread, which gets a journal if it has none. NULL if nothing is to be recorded now. */
static inline struct epk_thread *epk_thread(void)
{
    if (!atomic_load_explicit(&epk_recording, memory_order_relaxed))
        return NULL;
    struct epk_thread *thread = epk_self;
    return EPK_LIKELY(thread) ? (thread->busy ? NULL : thread) : epk_attach_thread();
}

/* The same for an adapter that stays off in workers, since its numbers or addresses hold only within a process. */
static inline struct epk_thread *epk_rank_thread(void)
{
    return EPK_UNLIKELY(epk_is_worker) ? NULL : epk_thread();
}

static inline uint64_t epk_now(void)
{
    if (ARCH_HAS_CYCLE_COUNTER && EPK_LIKELY(epk_uses_tsc))
        return arch_cycles();
    return epk_monotonic_ns();
}

/* The time at which a call has just ended. Its two readings of the clock would otherwise add one to its length. */
EPK_EXPORT extern uint64_t epk_read_ticks;

static inline uint64_t epk_end_time(void)
{
    return epk_now() - epk_read_ticks;
}

/* For thresholds only. */
static inline uint64_t epk_ticks_in(uint64_t ns)
{
    return epk_uses_tsc ? arch_cycles_in(ns) : ns;
}

/* After this long without an event, the recorder checks whether the thread has blocked. */
enum { EPK_LONG_GAP_NS = 1000000 };

/* The most ticks that go into a record with room for `most`. With a slow counter, that room would hide a long gap. */
EPK_INLINE uint64_t epk_longest_step(uint64_t most)
{
    uint64_t gap = arch_cycles_in(EPK_LONG_GAP_NS);
    return most < gap ? most : gap;
}

/* The time that the thread has slept or yielded outside libraries, once an adapter has set `is_counted`. */
struct epk_sleeps {
    uint64_t ticks;
    bool is_counted;
};
EPK_EXPORT extern EPK_THREAD_LOCAL struct epk_sleeps epk_sleeps;

/* General records. They happen at thread->time, which only enters, returns and epk_advance move on. */

EPK_EXPORT bool epk_make_room(struct epk_thread *thread, size_t blob_size);

static inline bool epk_set_busy(struct epk_thread *thread, bool busy)
{
    atomic_signal_fence(memory_order_seq_cst);
    bool was_busy = thread->busy;
    if (!was_busy)
        thread->busy_stack = arch_stack_pointer();
    atomic_signal_fence(memory_order_seq_cst);
    thread->busy = busy;
    atomic_signal_fence(memory_order_seq_cst);
    return was_busy;
}

/* Raises library_depth. `has_frame` says that the call has been begun. */
EPK_INLINE void epk_enter_library(struct epk_thread *thread, bool has_frame)
{
    if (EPK_LIKELY(!thread->library_depth)) {
        thread->library_stack = arch_stack_pointer();
        thread->library_has_frame = has_frame;
    }
    atomic_signal_fence(memory_order_seq_cst);
    thread->library_depth++;
}

/* Never below 0, even if a jump between coroutines was mistaken for one out of the library. */
EPK_INLINE void epk_leave_library(struct epk_thread *thread)
{
    thread->library_depth -= thread->library_depth != 0;
}

/* A record counts from here on, even if the process is killed. */
static inline void epk_commit(struct epk_thread *thread, unsigned char *cursor)
{
    __atomic_store_n(&thread->head.cursor, cursor, __ATOMIC_RELEASE);
}

EPK_INLINE void epk_record(struct epk_thread *thread, unsigned type, unsigned count, const uint64_t *fields)
{
    bool was_busy = epk_set_busy(thread, true);
    if (EPK_LIKELY(thread->head.cursor < thread->end) || epk_make_room(thread, 0))
        epk_commit(thread, journal_put_fields(thread->head.cursor, type, count, fields, false));
    epk_set_busy(thread, was_busy);
}

/* A field takes a byte for each 7 bits, and spilling costs by the byte: keep the numbers small and not negative. */
#define EPK_FIELDS(...) sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), ((const uint64_t[]){__VA_ARGS__})
#define EPK_RECORD(thread, type, ...) epk_record(thread, type, EPK_FIELDS(__VA_ARGS__))

/* Returns the blob's copy (not aligned), or NULL. It may be updated in place while epk_position stays the same. */
EPK_EXPORT void *epk_record_blob(struct epk_thread *thread, unsigned type, unsigned count, const uint64_t *fields,
                                 const void *blob, size_t size);

/* Changes with every spill, and with every record but a sample. */
static inline uint64_t epk_position(const struct epk_thread *thread)
{
    return (thread->spills << 32) + (uint64_t)(thread->head.cursor - thread->head.buffer) - thread->sample_bytes;
}

/* A record for the whole process, from any thread. The converter reads all of these before any event. */
EPK_EXPORT void epk_define(unsigned type, unsigned count, const uint64_t *fields, const void *blob, size_t size);

/* The inbox, for what a library's own thread learns, which has no journal. A record that is posted outlives a crash as
 * a definition does, until a thread of the program collects it into its own journal, where it is folded and thinned.
 * After a crash in between, both have it. Not for workers. */
EPK_EXPORT void epk_post(unsigned type, unsigned count, const uint64_t *fields);
EPK_EXPORT void epk_collect(struct epk_thread *thread);

/* For a field of a record. Defines the region at its first use. */
EPK_EXPORT uint32_t epk_region_number(struct epk_region *region);

/* Moves the thread's time on; never back. */
EPK_EXPORT void epk_advance(struct epk_thread *thread, uint64_t ticks);

/* Calls and regions. `site` is a return address, or NULL. Given one, the stack is unwound where that is on. */

/* A call ends in the C function that began it, so calls nest with each other and with hooked functions.
 * The plain forms read the clock; the others take a reading that the caller has made. */
EPK_EXPORT void epk_call_begin(struct epk_thread *thread, struct epk_region *region, const void *site);
EPK_EXPORT void epk_call_begin_at(struct epk_thread *thread, struct epk_region *region, const void *site,
                                  uint64_t ticks);
EPK_EXPORT void epk_call_end(struct epk_thread *thread);
EPK_EXPORT void epk_call_end_at(struct epk_thread *thread, uint64_t ticks);

/* Stepping down. Once recording has cost some thread more than its budget, this holds for the rest of the run. */
EPK_EXPORT extern _Atomic bool epk_over_budget;
EPK_EXPORT extern bool epk_may_step_down; /* else the user wants every call */

static inline bool epk_is_over_budget(void)
{
    return atomic_load_explicit(&epk_over_budget, memory_order_relaxed);
}

/* Tells the budget of a cost, in readings of the clock, sooner than samples could. */
EPK_EXPORT void epk_count_cost(struct epk_thread *thread, uint64_t readings);
/* The time since that epk_monotonic_ns has gone into getting ready. It may hold one other such span. */
EPK_EXPORT void epk_count_start(uint64_t since_ns);
/* The library at this address works only for the recorder, so its time is a cost too. There can be one. */
EPK_EXPORT void epk_count_library(uintptr_t address);
/* Recording has cost nothing since then, at most a tick ago, as the thread has turned out only to wait. */
EPK_EXPORT void epk_refund_cost(struct epk_thread *thread, uint64_t since);

/* The one record of a short call, if `type` is not 0. Folding keeps calls apart by its first three fields, and adds up
 * the next two, if it has them. A sixth must always be the same. */
struct epk_details {
    unsigned type, count;
    uint64_t fields[6];
    bool is_at_end; /* of the call; else it happens at its beginning */
    /* Calls that open and close something, which the first two fields name, are folded only as a short pair with
     * nothing but folded calls between them. Their records are then left out. */
    enum { EPK_UNPAIRED, EPK_OPENS, EPK_CLOSES } pairing;
    const struct epk_details *next; /* a further record of one of those */
};

EPK_INLINE void epk_record_details(struct epk_thread *thread, uint64_t end, const struct epk_details *details)
{
    if (details->is_at_end)
        epk_advance(thread, end);
    for (; details && details->type; details = details->next)
        epk_record(thread, details->type, details->count, details->fields);
}

/* Writes the record and ends a call that needs nothing of other ranks as long as it is short. Over the budget, it is
 * folded with others like it. */
EPK_EXPORT void epk_end_short_call(struct epk_thread *thread, uint64_t ticks, const struct epk_details *details);
/* Begins a query: a call that cannot wait, and ends as a short one without a record. False if it has only been counted,
 * and must not be ended. */
EPK_EXPORT bool epk_query_begin(struct epk_thread *thread, struct epk_region *region, const void *site);

/* The site, for an adapter that a library calls back: the first return address on the stack that fails the test,
 * which must hold for the adapter too; or NULL. The next epk_call_begin_at there gets the call path from there on. */
typedef bool epk_library_test(const void *address, void *context);
EPK_EXPORT const void *epk_find_site(struct epk_thread *thread, epk_library_test *is_library, void *context);
EPK_EXPORT void epk_forget_site(struct epk_thread *thread); /* if the adapter returns without beginning that call */

/* A region may end in another function than the one that began it. An end without a beginning is ignored. */
EPK_EXPORT void epk_region_begin(struct epk_thread *thread, struct epk_region *region, const void *site,
                                 uint64_t ticks);
EPK_EXPORT void epk_region_end(struct epk_thread *thread, struct epk_region *region, uint64_t ticks);

/* Brings time and call path up to date, as the beginning of a call would: for a record that comes before
 * any call, such as a fork. Without a site it unwinds nothing. */
EPK_EXPORT void epk_locate(struct epk_thread *thread, const void *site, uint64_t ticks);

/* The slot of a call, for a record of the adapter's own that the converter expands with convert_enter_slot.
 * Valid in the next record. */
EPK_EXPORT unsigned epk_call_slot(struct epk_thread *thread, struct epk_region *region, const void *site);

/* For an adapter that records the functions of a script. `evaluator` is the interpreter's function that runs them:
 * unwinding stops there, and its module is not shown. `line` gives the calling thread's place in the script, as a
 * region's file and line, or NULL; it may be called in a signal handler. That place is the site of a call which no
 * hooked function made. */
typedef struct epk_region *epk_line_finder(bool is_for_call);
EPK_EXPORT void epk_follow_script(const void *evaluator, epk_line_finder *line);
EPK_EXPORT extern epk_line_finder *epk_script_line; /* that function; NULL unless the process runs a script */

/* A new thread is about to run this function. */
EPK_EXPORT void epk_note_routine(struct epk_thread *thread, const void *routine);
/* The calling thread is about to end the run because of an error. */
EPK_EXPORT void epk_note_abort(void);
#endif
