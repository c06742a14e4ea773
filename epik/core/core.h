/* core.h - what the parts of libtarry.so share beyond the adapters' interface; each file of epik/core/ says what it
 * does. Unless stated, all of it may run in a signal handler, and a function that takes a thread expects it to be
 * marked busy. */
#ifndef EPIK_CORE_H
#define EPIK_CORE_H
#include "epik/adapter/adapter.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/types.h>

/* THREAD_CREATED and THREAD_WORKER may continue the journal of an ended thread of the same kind. */
enum thread_kind { THREAD_UNANNOUNCED, THREAD_CREATED, THREAD_WORKER };

/* A thread's CPU time, as the kernel counts it at its ticks. */
struct cpu_times {
    uint64_t all_ns, user_ns;
};

/* How a thread has used its core up to some moment. */
struct core_reading {
    uint64_t ticks, monotonic_ns, cpu_ns; /* `ticks` is 0 if the thread's blocking is not recorded */
    long sleeps, preemptions;             /* these move on at the end of a long gap between events */
    long sleeps_then;                     /* this does not */
    uint64_t cpu_ns_at_event;             /* at least so much had been used by the latest event */
};

/* The stack of a call that may block. */
struct recent_stack {
    uintptr_t pointer;
    uint64_t ticks;
    unsigned slot;
};
enum { RECENT_STACKS = 8 };

/* A leaky bucket of budget.c. */
struct bucket {
    uint64_t ticks, poured_at;
};

/* What a journal's head page holds besides the public part. */
struct thread {
    struct epk_thread public;
    struct thread *next;
    struct epk_frame *frames;
    size_t preallocated; /* bytes of the buffer that have disk space */
    unsigned epoch;      /* of the latest change of the process that it has applied */
    unsigned slots_used, latest_slot, spill_round;
    _Atomic bool has_new_keys; /* since the hashed ones were last forgotten */
    bool *is_throttled;        /* by slot */
    struct throttle *throttle;
    struct unwinder *unwinder;
    struct known_stacks *known_stacks; /* its */
    struct summary *summary;
    struct thinning *thinning;
    _Atomic int timer;            /* the sampler's, plus 1 */
    stack_t signal_stack;         /* the sampler's */
    stack_t program_signal_stack; /* the program's, which it replaces */
    struct cpu_times at_tick;     /* the latest of the sampler's timer */
    uint64_t unsampled_ns;        /* the CPU time up to then that no sample stands for yet */
    struct core_reading reading;  /* the latest */
    uint64_t runqueue_ns;         /* at least so long it had waited for a core by then */
    uint64_t gap_checked;         /* when a gap between events was last checked for blocking */
    struct recent_stack recent_stacks[RECENT_STACKS];
    struct short_calls *short_calls;
    unsigned enters_of_call; /* the records with which the latest call began: 2 with a stack, else 1 */
    struct bucket overspent, counted;
    uint64_t charged_at, charged_ns; /* of the latest tick that fell into the recorder */
    bool is_in_sample, is_spilling, has_left_script;
    enum thread_kind kind;
    bool is_spare; /* it has ended, and another thread may continue its journal */
};

static inline struct thread *private_part(struct epk_thread *thread)
{
    return (struct thread *)thread;
}

enum { MOST_PREFERRED_NUMBERS = 4096, MOST_AWAITED = 256 };

/* What a rank shares with its workers, in its journal's head page. It is changed only by single atomic
 * operations, so a worker may be killed at any moment. */
struct shared_counters {
    _Atomic uint64_t awaited[MOST_AWAITED]; /* wakeups.c */
    _Atomic uint64_t space;                 /* space.c */
    _Atomic uint64_t window_space;          /* thinning.c */
    _Atomic uint32_t unlisted_waiters;
    _Atomic uint32_t regions, modules, workers, pthreads, threads; /* how many numbers have been given out */
    _Atomic uint64_t taken_threads[MOST_PREFERRED_NUMBERS / 64];   /* a bit for each number */
};

struct rank_page {
    struct journal_process process;
    struct shared_counters state;
};

static inline void restore_errno(const int *saved)
{
    errno = *saved;
}
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int saved_errno = errno

/* system.c: system calls that bypass the adapters' wrappers */

int system_open(const char *path, int flags);
void system_close(int file);
bool system_write_at(int file, const void *bytes, size_t size, uint64_t offset); /* never raises SIGXFSZ */
bool system_read_at(int file, void *bytes, size_t size, uint64_t offset);
void system_truncate(int file, uint64_t size);
bool system_read_text(const char *path, char *text, size_t size, size_t *length);
uint64_t system_clock_ns(clockid_t clock); /* for a sample, which may interrupt another tool's clock_gettime */
uint64_t system_cpu_ns(const struct rusage *usage);
uint64_t system_runqueue_ns(const char *schedstat); /* spent waiting for a core, by that file of /proc; or 0 */
int system_signal_stack(const stack_t *wanted, stack_t *earlier);
void system_lock(atomic_flag *lock);
bool system_try_lock(atomic_flag *lock);
void system_unlock(atomic_flag *lock);
void system_free_locks(void); /* in a forked child, which lacks their holders. All locks must be static. */

/* jump_guard.c: guarded sections, which a longjmp from a signal handler must not cut short */

void jump_guard_begin(void); /* they nest */
void jump_guard_end(void);
uintptr_t jump_guard_stack(void); /* where the outermost began, or 0 */
/* From a signal handler: resumes the section and does not return, if it can. `jump` runs at the section's end, with
 * the present signal mask. */
void jump_guard_defer(void (*jump)(void));

/* process.c */

extern _Atomic bool epk_enters_on, epk_returns_on; /* what the function hooks test first */
extern struct rank_page *rank_page;                /* never NULL; a dummy while the process does not record */
void process_stop(int cause);                      /* see journal_head.stopped */
void process_built_with_skin(bool is_program);
struct epk_adapter *process_adapters(void);

/* experiment.c */

bool experiment_enter(const struct journal_process *process); /* makes the journal directory; not in a handler */
bool experiment_enter_parents(void);                          /* takes that of the parent process, if it has one */
bool experiment_claim_warning(int rank);                      /* true for about one process of the run */
bool experiment_claim_reason(void); /* the same for a run that is not measured; also before the start */
void experiment_join(uint64_t job);
void experiment_leave(void);
void experiment_note_mpi(const char *library);
bool experiment_is_lost(void);
bool experiment_is_local(void);       /* the journals lie on this host's own disk */
bool experiment_is_unmappable(void);  /* they do so only because the experiment's files cannot be mapped */
void experiment_fetch_journals(void); /* from there; recording must have ended */
void experiment_say_how_to_finish(void);
int experiment_open(const char *name, int flags);

/* clock.c */

extern uint64_t clock_next_sample; /* in ticks */
bool clock_kernel_uses_counter(void);
void clock_start(struct journal_process *process);
struct journal_clock clock_read(void);
void clock_sample(void);
void clock_sample_usage(void);
double clock_ns_per_tick(void);

/* budget.c */

void budget_start(void);
void budget_spend(struct thread *thread, uint64_t ticks);
void budget_note_batch(struct thread *thread);
/* Of the sampler. Returns whether it has interrupted the recorder. */
bool budget_note_tick(struct thread *thread, uintptr_t instruction, struct cpu_times passed);

/* space.c */

bool space_take(int file, size_t more); /* whether this journal may grow; errno is the cause for process_stop */

/* saved_parts.c */

struct profile_array;
struct saved_parts {
    uint64_t start, end; /* in the file */
};
bool parts_save(struct saved_parts *saved, int file, uint64_t first_offset, const struct profile_array *parts,
                size_t count);

/* thinning.c */

void thinning_start(struct journal_process *process);
bool thinning_is_due(const struct thread *thread, size_t more); /* in place of spilling so many bytes */
bool thinning_take(struct thread *thread, int journal);         /* its buffer; errno is the cause for process_stop */
void thinning_release(struct thread *thread);

/* journal.c */

enum { BATCH = 1 << 15 }; /* throttling scans after so many bytes, so that little of a hot function is recorded */

struct thread *journal_create(uint32_t number);       /* NULL, with errno, on failure */
struct journal_process *journal_create_process(void); /* or a worker's */
struct rank_page *journal_map_rank(void);             /* for a worker */
bool journal_is_nearly_full(const struct thread *thread);
void journal_spill_early(struct thread *thread); /* unless little is in the buffer */
uint64_t journal_length(const struct thread *thread);
void journal_close(struct thread *thread);
bool journal_inherit_definitions(void); /* in a forked child, for a journal of its own; false if they are too many */
void journal_detach_threads(void);      /* in a forked child: keeps their memory, leaves their files to the parent */

/* thread.c */

void threads_start(void);           /* in a worker, forgets those of its parent */
void threads_announce_change(void); /* sends every thread's next event through thread_apply_changes */
size_t threads_count(void);         /* of those that live */
void threads_each(void (*visit)(struct thread *thread));
uint64_t threads_recorded_bytes(void);                    /* a lower bound; never waits */
void threads_forget_keys(uintptr_t start, uintptr_t end); /* of the functions there, and of all calls and stacks */
void thread_forget_slot(struct thread *thread, unsigned slot);
void thread_apply_changes(struct epk_thread *thread);
void thread_open_fast_path(struct epk_thread *thread);

/* loaded.c, modules.c */

struct module_span {
    uintptr_t start, end, bias;
    const char *name;                 /* empty for the program */
    const unsigned char *frame_index; /* .eh_frame_hdr, or NULL */
};
extern _Atomic unsigned modules_changes;
void modules_refresh(void); /* not in a sample */
bool module_find(uintptr_t address, struct module_span *span);
bool module_look_up(uintptr_t address, struct module_span *span);          /* only among those that are known */
struct journal_frame module_address(uintptr_t address);                    /* defines the module on its first use */
bool module_known_address(uintptr_t address, struct journal_frame *frame); /* takes no lock, and defines nothing */
void module_note_use(const void *address, enum journal_module_use use);
#endif
