/* The adapter for counters: reads them before every enter and return, and records the differences. */
#include "common/settings.h"
#include "epik/core/core.h"
#include "epik/counters/counters.h"

#include <pthread.h>
#include <stdio.h>

struct readings {
    struct papi_sets sets;
    uint64_t values[EXTRAS_MOST_COUNTERS];
};

static struct counter_list list;
static EPK_THREAD_LOCAL struct readings *readings; /* a pointer, as a library opened late has little such storage */

static void report(const struct error *err)
{
    static atomic_flag has_reported = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_reported))
        epk_define(EXTRAS_DEFINE_WARNING, 0, NULL, err->message, strlen(err->message));
}

static void read_counters(uint64_t *values)
{
    if (list.has_usage)
        counters_read_usage(&list, values);
    papi_read(&list, &readings->sets, values);
}

static void before_event(struct epk_thread *thread)
{
    KEEP_ERRNO;
    if (!readings)
        return;
    uint64_t values[EXTRAS_MOST_COUNTERS], any = 0;
    memcpy(values, readings->values, sizeof values);
    read_counters(values);
    for (unsigned i = 0; i < list.count; i++) {
        int64_t growth = (int64_t)(values[i] - readings->values[i]); /* a multiplexed estimate may fall */
        any |= values[i] = growth > 0 ? (uint64_t)growth : 0;
        readings->values[i] += values[i];
    }
    if (any)
        epk_record(thread, EXTRAS_COUNTERS, list.count, values);
}

static void drop_papi_events(void)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < list.count; i++)
        if (list.items[i].usage)
            list.items[kept++] = list.items[i];
    list.count = kept;
    list.has_papi = false;
}

static void prepare(void)
{
    struct error err;
    if (!counters_parse(setting_text(SETTING_METRICS), &list, &err) || (list.has_papi && !papi_prepare(&list, &err))) {
        report(&err);
        drop_papi_events();
    }
    for (const struct counter *counter = list.items; counter < list.items + list.count; counter++) {
        char texts[3 * COUNTER_TEXT];
        int length =
            snprintf(texts, sizeof texts, "%s%c%s%c%s", counter->name, 0, counter->unit, 0, counter->description);
        epk_define(EXTRAS_DEFINE_COUNTER, 0, NULL, texts, (size_t)length + 1);
    }
}

/* The thread counts as busy, so that PAPI's own allocations, reads and locks are not recorded. */
static void thread_start(struct epk_thread *thread)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    KEEP_ERRNO;
    bool was_busy = epk_set_busy(thread, true);
    pthread_once(&once, prepare);
    struct error err;
    if (list.count && (readings = epk_allocate(sizeof *readings))) {
        if (list.has_papi && !papi_start(&list, !thread->number, &readings->sets, &err))
            report(&err);
        read_counters(readings->values);
    }
    epk_set_busy(thread, was_busy);
}

static void thread_end(struct epk_thread *thread)
{
    if (!readings)
        return;
    bool was_busy = epk_set_busy(thread, true);
    papi_stop(&readings->sets);
    epk_release(readings, sizeof *readings);
    readings = NULL;
    epk_set_busy(thread, was_busy);
}

/* PAPI takes any name for a software-defined event, in case the program defines it later. */
static void at_exit(void)
{
    struct epk_thread *thread = epk_self ? epk_thread() : NULL;
    if (!thread || thread->number || !readings)
        return;
    uint64_t values[EXTRAS_MOST_COUNTERS];
    memset(values, 0xff, sizeof values);
    epk_set_busy(thread, true);
    read_counters(values);
    epk_set_busy(thread, false);
    for (unsigned i = 0; i < list.count; i++) {
        struct error err;
        error_set(&err, "counter %s gave no reading: the program has not defined it", list.items[i].name);
        if (values[i] == UINT64_MAX && !readings->values[i])
            report(&err);
    }
}

static void start(void)
{
    epk_before_event = before_event;
}

static void __attribute__((constructor(102))) register_counters(void)
{
    static struct epk_adapter adapter = {
        .start = start, .thread_start = thread_start, .thread_end = thread_end, .at_exit = at_exit};
    if (*setting_text(SETTING_METRICS))
        epk_register(&adapter);
}
