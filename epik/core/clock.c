/* Timestamps, from the processor's cycle counter or else CLOCK_MONOTONIC. The process's head keeps simultaneous
 * readings of the clocks, between which the converter interpolates, and an evenly thinned sample of the moments at
 * which all ranks synchronised. */
#include "common/settings.h"
#include "epik/core/core.h"

#include <sys/resource.h>
#include <time.h>

enum { SAMPLE_INTERVAL_NS = 22000000 }; /* how closely the end of a killed run is known */

bool epk_uses_tsc;
uint64_t epk_read_ticks, clock_next_sample;
static atomic_flag sampling = ATOMIC_FLAG_INIT;

uint64_t epk_monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The try that took the least time counts, since an interrupt can fall between two readings. */
struct journal_clock clock_read(void)
{
    struct journal_clock best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int try = 0; try < 3; try++) {
        uint64_t before = epk_now(), monotonic = epk_uses_tsc ? system_clock_ns(CLOCK_MONOTONIC) : before,
                 width = epk_now() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct journal_clock){epk_uses_tsc ? before + width / 2 : monotonic, monotonic, 0};
        }
    }
    best.realtime_ns = system_clock_ns(CLOCK_REALTIME);
    return best;
}

struct journal_clock epk_read_clocks(void)
{
    return clock_read();
}

/* The kernel keeps time by the counter only if it is steady and agrees between the cores. */
bool clock_kernel_uses_counter(void)
{
    char source[32];
    size_t length;
    return system_read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource", source, sizeof source,
                            &length) &&
           !strcmp(source, ARCH_CLOCKSOURCE "\n");
}

/* The least of several trials is free of interruptions. Each is long, as a clock may move in large steps. */
static uint64_t time_reading(void)
{
    enum { TRIALS = 4, READINGS = 128 };
    uint64_t least = UINT64_MAX;
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t begin = epk_now(), end = begin;
        for (int i = 0; i < READINGS; i++)
            end = epk_now();
        least = end - begin < least ? end - begin : least;
    }
    return least / READINGS;
}

void clock_start(struct journal_process *process)
{
    bool has_rate = arch_cycles_in(EPK_LONG_GAP_NS); /* firmware may have failed to say */
    epk_uses_tsc = ARCH_HAS_CYCLE_COUNTER && has_rate && setting_on_or(SETTING_TSC, clock_kernel_uses_counter());
    process->uses_tsc = epk_uses_tsc;
    process->nominal_khz = (uint32_t)(epk_ticks_in(1000000000) / 1000);
    process->read_ticks = epk_read_ticks = time_reading();
    process->clocks[0] = process->first_clock = clock_read();
}

void clock_sample(void)
{
    if (!system_try_lock(&sampling))
        return;
    struct journal_process *process = epk_process();
    uint8_t spare = !process->latest;
    process->clocks[spare] = clock_read();
    __atomic_store_n(&process->latest, spare, __ATOMIC_RELEASE);
    __atomic_store_n(&clock_next_sample, process->clocks[spare].ticks + epk_ticks_in(SAMPLE_INTERVAL_NS),
                     __ATOMIC_RELAXED);
    system_unlock(&sampling);
}

double clock_ns_per_tick(void)
{
    struct journal_clock first = epk_process()->first_clock, now = clock_read();
    return (double)(now.monotonic_ns - first.monotonic_ns) / (double)(now.ticks - first.ticks);
}

static uint64_t read_runqueue_ns(void)
{
    return system_runqueue_ns("/proc/self/schedstat");
}

void clock_sample_usage(void)
{
    clock_sample();
    if (!system_try_lock(&sampling))
        return;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    epk_process()->usage = (struct journal_usage){
        .cpu_ns = system_cpu_ns(&usage),
        .runqueue_ns = read_runqueue_ns(),
        .major_faults = (uint64_t)usage.ru_majflt,
        .minor_faults = (uint64_t)usage.ru_minflt,
        .peak_memory_bytes = (uint64_t)usage.ru_maxrss * 1024,
    };
    system_unlock(&sampling);
}

static unsigned open_setups;
static uint64_t runqueue_ns_before_setup;

void epk_begin_setup(void)
{
    KEEP_ERRNO;
    if (!open_setups++ && epk_recording)
        runqueue_ns_before_setup = read_runqueue_ns();
}

void epk_end_setup(void)
{
    KEEP_ERRNO;
    if (--open_setups || !epk_recording)
        return;
    uint64_t runqueue_ns = read_runqueue_ns();
    clock_sample_usage(); /* so that the whole includes the part, however the run ends */
    if (runqueue_ns > runqueue_ns_before_setup)
        epk_process()->setup_runqueue_ns += runqueue_ns - runqueue_ns_before_setup;
}

void epk_note_sync_point(uint64_t ticks)
{
    static uint64_t seen;
    struct journal_sync_points *sync_points = &epk_process()->sync_points;
    if (seen == 1) /* by now every rank has surely found the experiment */
        experiment_leave();
    if (seen++ != (uint64_t)sync_points->count << sync_points->shift)
        return;
    if (sync_points->count == JOURNAL_SYNC_POINTS) {
        for (size_t i = 0; i < JOURNAL_SYNC_POINTS / 2; i++)
            sync_points->ticks[i] = sync_points->ticks[2 * i];
        sync_points->count /= 2;
        sync_points->shift++;
    }
    sync_points->ticks[sync_points->count] = ticks;
    __atomic_store_n(&sync_points->count, sync_points->count + 1, __ATOMIC_RELEASE);
}
