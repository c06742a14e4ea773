/* The life of a measured process: starting, pausing and stopping the recording, forking and exiting. A worker has a
 * head of its own, as any process does, and takes its numbers from that of its rank. */
#include "common/launch.h"
#include "common/secrets.h"
#include "common/settings.h"
#include "epik/core/core.h"
#include "epik/unwind/unwind.h"

#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

_Atomic bool epk_recording, epk_paused, epk_enters_on, epk_returns_on;
bool epk_may_become_worker, epk_is_worker;

static struct rank_page unshared;
struct rank_page *rank_page = &unshared;
static struct journal_process unmapped, *process = &unmapped;
static struct epk_adapter *_Atomic adapters;
static atomic_flag starting = ATOMIC_FLAG_INIT, stopped = ATOMIC_FLAG_INIT;
static _Atomic bool has_tried;
static bool is_skin_program, may_become_rank;

struct journal_process *epk_process(void)
{
    return process;
}

struct epk_adapter *process_adapters(void)
{
    return adapters;
}

void epk_set_paused(bool paused)
{
    struct epk_thread *thread = epk_thread();
    if (!thread || atomic_exchange(&epk_paused, paused) == paused)
        return;
    epk_set_busy(thread, true);
    epk_enters_on = !paused;
    threads_announce_change();
    thread_apply_changes(thread);
    epk_set_busy(thread, false);
}

static void switch_off(void)
{
    epk_recording = epk_enters_on = epk_returns_on = false;
}

void process_stop(int cause)
{
    switch_off();
    if (atomic_flag_test_and_set(&stopped))
        return;
    clock_sample_usage();
    process->stopped_ticks = epk_now();
    process->head.stopped = cause;
    if (epk_is_worker && !rank_page->process.head.stopped) { /* the rank's trace is whole only up to here */
        rank_page->process.stopped_ticks = process->stopped_ticks;
        rank_page->process.head.stopped = cause;
    }
    if (cause == JOURNAL_STOPPED_FOR_MPI || !experiment_claim_warning(process->rank))
        return;
    if (cause == ENOSPC)
        epk_warn("recording has stopped: No space left for the journals of %s; the program goes on", epk_experiment());
    else
        epk_warn("recording has stopped, as %s cannot be written: %s; the program goes on", epk_experiment(),
                 strerror(cause));
}

void epk_disable_recording(const char *format, ...)
{
    static atomic_flag is_disabled = ATOMIC_FLAG_INIT;
    KEEP_ERRNO;
    if (atomic_flag_test_and_set(&is_disabled))
        return;
    bool was_recording = epk_recording, had_tried = atomic_exchange(&has_tried, true);
    if (was_recording)
        process_stop(JOURNAL_STOPPED_FOR_MPI);
    if ((had_tried && !was_recording) || !experiment_claim_reason())
        return;
    char reason[1536];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    epk_warn("%s: %s", was_recording ? "recording has stopped, and the program goes on" : "the program runs unmeasured",
             reason);
}

/* Keeps what a journal of its own would need, in a process that is about to leave that of its rank. False if that has
 * started MPI itself. */
static bool prepare_to_become_rank(void)
{
    static bool is_whole = true;
    is_whole = (is_whole || !epk_is_worker) && !rank_page->process.job && journal_inherit_definitions();
    unshared.state.regions = rank_page->state.regions;
    unshared.state.modules = rank_page->state.modules;
    return is_whole;
}

static void leave_journals(void)
{
    switch_off();
    journal_detach_threads();
    if (rank_page != &unshared && &rank_page->process != process)
        epk_release(rank_page, JOURNAL_BUFFER_OFFSET);
    if (process != &unmapped)
        epk_release(process, JOURNAL_BODY_OFFSET);
    process = &unmapped;
    rank_page = &unshared;
    atomic_flag_test_and_set(&stopped);
}

/* A child shares the mapped journals, and may be in the middle of a wrapper. */
static void in_forked_child(void)
{
    KEEP_ERRNO;
    epk_may_become_worker |= epk_recording;
    if (epk_recording)
        may_become_rank = prepare_to_become_rank();
    system_free_locks();
    leave_journals();
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    KEEP_ERRNO;
    if (process == &unmapped || process->pid != getpid())
        return;
    if (status & 0xff)
        epk_note_abort();
    else
        process->failure.ticks = 0;
    for (struct epk_adapter *adapter = adapters; adapter && epk_recording; adapter = adapter->next)
        if (adapter->at_exit)
            adapter->at_exit();
    if (epk_is_worker)
        return;
    clock_sample_usage();
    process->bytes_at_exit = process->is_summary ? 0 : threads_recorded_bytes();
    process->exit_status = status & 0xff;
    process->has_exited = true;
    if (experiment_is_lost())
        process_stop(ENOENT);
    else
        experiment_say_how_to_finish();
    experiment_leave();
    if (experiment_is_unmappable()) {
        switch_off();
        experiment_fetch_journals();
    }
}

/* A batch script and salloc's shell have a job, but no step or one of Slurm's special numbers. */
static void describe_slurm_step(void)
{
    const char *job = getenv("SLURM_JOB_ID"), *step = getenv("SLURM_STEP_ID");
    unsigned long number = step ? strtoul(step, NULL, 10) : ULONG_MAX;
    process->slurm_job = job ? (uint32_t)strtoul(job, NULL, 10) : 0;
    process->slurm_step = number < INT32_MAX ? (uint32_t)number + 1 : 0;
}

static void describe_process(void)
{
    struct utsname system;
    uname(&system);
    memcpy(process->host, system.nodename, sizeof system.nodename);
    process->pid = getpid();
    process->page_bits = (uint8_t)__builtin_ctz((unsigned)getpagesize());
    struct launch_place place = launch_place();
    process->rank = place.rank;
    process->ranks = place.ranks;
    process->is_summary = setting_on(SETTING_SUMMARY);
    describe_slurm_step();
    clock_start(process);
    budget_start();
}

static void define_command(void)
{
    static char command[16384], masked[sizeof command];
    size_t length;
    if (system_read_text("/proc/self/cmdline", command, sizeof command, &length))
        epk_define(JOURNAL_COMMAND, 0, NULL, masked, secrets_mask(command, length, masked, sizeof masked));
}

static bool enter_rank(void)
{
    struct rank_page *page = journal_map_rank();
    rank_page = page ? page : rank_page;
    return page;
}

static void start(void)
{
    static bool is_forked; /* from a process that has been here */
    static bool has_command;
    uint64_t began_ns = epk_monotonic_ns();
    describe_process();
    thinning_start(process);
    bool has_place = epk_is_worker ? enter_rank() : experiment_enter(process);
    struct journal_process *mapped = has_place ? journal_create_process() : NULL;
    if (!mapped) {
        process_stop(errno);
        return;
    }
    process = mapped;
    if (!epk_is_worker) {
        rank_page = (struct rank_page *)mapped;
        rank_page->state.regions = unshared.state.regions;
        rank_page->state.modules = unshared.state.modules;
    }
    threads_start();
    epk_recording = true;
    if (!is_forked) /* a thread of the parent may have held the loader's lock */
        modules_refresh();
    if (!has_command && !epk_is_worker)
        define_command();
    has_command |= !epk_is_worker;
    unwind_start(is_skin_program);
    if (!is_forked) {
        pthread_atfork(NULL, NULL, in_forked_child);
        on_exit(at_exit, NULL);
    }
    is_forked = true;
    for (struct epk_adapter *adapter = adapters; adapter; adapter = adapter->next)
        if (adapter->start)
            adapter->start();
    epk_thread();
    clock_sample_usage();
    epk_count_start(began_ns);
    epk_enters_on = epk_returns_on = epk_recording;
}

bool epk_start_recording(void)
{
    static EPK_THREAD_LOCAL bool is_starting; /* an adapter's start may come back here */
    KEEP_ERRNO;
    if (has_tried || is_starting)
        return epk_recording;
    is_starting = true;
    system_lock(&starting);
    if (!has_tried && (setting_on(SETTING_TRACE) || setting_on(SETTING_SUMMARY)))
        start();
    has_tried = true;
    system_unlock(&starting);
    return epk_recording;
}

void epk_find_rank(void)
{
    KEEP_ERRNO;
    if (!has_tried)
        has_tried = epk_may_become_worker = experiment_enter_parents();
}

static void start_in_child(void)
{
    epk_may_become_worker = may_become_rank = false;
    epk_paused = false;
    epk_before_event = NULL;
    for (struct epk_adapter *_Atomic *link = &adapters; *link;) {
        if ((*link)->runs_in_workers)
            link = &(*link)->next;
        else
            *link = (*link)->next;
    }
    atomic_flag_clear(&stopped);
    start();
}

struct epk_thread *epk_become_worker(void)
{
    KEEP_ERRNO;
    if (!epk_may_become_worker)
        return NULL;
    epk_is_worker = true;
    start_in_child();
    return epk_thread();
}

void epk_start_rank(void)
{
    KEEP_ERRNO;
    if (epk_is_worker && epk_recording && epk_self && threads_count() == 1 && prepare_to_become_rank()) {
        epk_note_worker_end(getpid());
        sampler_release(private_part(epk_self));
        leave_journals();
        may_become_rank = true;
    }
    if (may_become_rank) {
        epk_is_worker = false;
        start_in_child();
    } else if (epk_is_worker) {
        epk_warn("MPI is not recorded in this child of a Python process, which has threads or whose parent uses MPI");
    }
    epk_start_recording();
}

void epk_note_worker_end(int pid)
{
    epk_define(JOURNAL_WORKER_END, EPK_FIELDS((uint32_t)pid, epk_now()), NULL, 0);
}

void epk_register(struct epk_adapter *adapter)
{
    if (epk_is_worker && !adapter->runs_in_workers)
        return;
    adapter->next = adapters;
    if (epk_recording && adapter->start)
        adapter->start();
    struct epk_thread *thread = epk_thread();
    adapters = adapter;
    if (thread && adapter->thread_start)
        adapter->thread_start(thread);
    if (thread)
        thread_open_fast_path(thread); /* it may have set epk_before_event */
}

/* Build systems run small test programs, and read their output. */
static bool is_configure_probe(void)
{
    static const char *const prefixes[] = {"conftest", "cmTC_", "sanitycheck"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (!strncmp(program_invocation_short_name, prefixes[i], strlen(prefixes[i])))
            return !*setting_text(SETTING_DIRECTORY);
    return false;
}

void process_built_with_skin(bool is_program)
{
    is_skin_program |= is_program;
    if (is_program && epk_recording)
        unwind_start(true);
    if (is_configure_probe())
        has_tried = true;
    epk_start_recording();
}

/* Below a launcher, scan cannot say which of the processes are the program. It is one that has either of these. */
extern const char mpi_is_linked __asm__("PMPI_Init") __attribute__((weak));
extern const char openmp_is_linked __asm__("omp_get_num_procs") __attribute__((weak));

static void __attribute__((constructor)) start_if_target(void)
{
    KEEP_ERRNO;
    char program[PATH_MAX];
    const char *target = setting_text(SETTING_TARGET);
    if (!strncmp(basename(target), "python", strlen("python")))
        return; /* its adapter starts the recording, once the interpreter is up */
    if (*target ? realpath("/proc/self/exe", program) && !strcmp(program, target)
                : *setting_text(SETTING_DIRECTORY) && (&mpi_is_linked || &openmp_is_linked))
        epk_start_recording();
}
