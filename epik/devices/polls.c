/* Folds a loop that polls a device into one call. Nothing is written while polls fail, so the call is begun afterwards,
 * at the time of the first. A run of polls ends where the thread records an event or works between two of them. Work is
 * measured in CPU time, so that a loop which sleeps or loses its core still waits. */
#include "epik/devices/devices.h"

#include <time.h>

enum {
    LOOP_NS = 2000,           /* what a loop itself may take between two polls */
    LONGEST_WORK_NS = 200000, /* more than any interrupt or sleep costs */
    WORK_SHARE = 4,           /* a run is waiting while at most one part in so many is work */
};

static EPK_THREAD_LOCAL struct device_polls {
    struct epk_region *region; /* NULL if there is no run */
    const void *site;
    uint64_t first, last, thread_time; /* in ticks */
    uint64_t first_ns, last_ns, cpu_ns, work_ns;
    bool has_several;
} run;

static uint64_t cpu_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void epk_device_polls_flush(struct epk_thread *thread)
{
    if (run.region && run.has_several && run.thread_time == thread->time) {
        epk_call_begin_at(thread, run.region, run.site, run.first);
        epk_call_end_at(thread, run.last);
    }
    run.region = NULL;
}

static bool continues_run(const struct epk_thread *thread)
{
    uint64_t now = epk_monotonic_ns(), work = now - run.last_ns;
    if (work > LOOP_NS) {
        uint64_t used = cpu_ns() - run.cpu_ns;
        work = used < work ? used : work;
    }
    run.work_ns += work > LOOP_NS ? work - LOOP_NS : 0;
    return run.thread_time == thread->time && work < LONGEST_WORK_NS && run.work_ns * WORK_SHARE <= now - run.first_ns;
}

/* It attaches no thread: a runtime's own may ask in a callback. */
struct device_call epk_device_poll_begin(void)
{
    struct epk_thread *thread = epk_self ? epk_device_thread() : NULL;
    if (!thread)
        return (struct device_call){0};
    if (run.region && !continues_run(thread))
        epk_device_polls_flush(thread);
    epk_enter_library(thread, false);
    return (struct device_call){thread, epk_now(), 0, epk_device_horizon()};
}

void epk_device_poll_result(struct device_call *poll, struct epk_region *region, device_site_finder *find_site,
                            bool has_succeeded)
{
    struct epk_thread *thread = poll->thread;
    if (!thread)
        return;
    if (has_succeeded) {
        epk_leave_library(thread);
        epk_call_begin_at(thread, region, find_site(thread), run.region ? run.first : poll->begin);
        epk_enter_library(thread, true);
        poll->begin = thread->time;
        run.region = NULL;
        return;
    }
    if (run.region) {
        run.has_several = true;
    } else {
        run = (struct device_polls){region, find_site(thread), poll->begin, .thread_time = thread->time,
                                    .first_ns = epk_monotonic_ns()};
        epk_forget_site(thread);
    }
    run.cpu_ns = cpu_ns();
    run.last = epk_now();
    run.last_ns = epk_monotonic_ns();
    epk_leave_library(thread);
    poll->thread = NULL;
}
