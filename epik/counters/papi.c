/* PAPI, loaded only when one of its events is asked for. PAPI_LIBRARY is set where the build found it. */
#include "epik/counters/counters.h"

static const char *first_papi_name(const struct counter_list *list)
{
    const struct counter *counter = list->items;
    while (counter->usage)
        counter++;
    return counter->name;
}

#ifdef PAPI_LIBRARY
#include "common/settings.h"

#include <dlfcn.h>
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { PROCESSOR_COMPONENT = 0, NOT_DEFINED_YET = -1 /* the reading of a software-defined event */ };

#define EACH_FUNCTION(DO)         \
    DO(library_init)              \
    DO(thread_init)               \
    DO(multiplex_init)            \
    DO(strerror)                  \
    DO(event_name_to_code)        \
    DO(get_event_info)            \
    DO(get_component_index)       \
    DO(get_component_info)        \
    DO(create_eventset)           \
    DO(assign_eventset_component) \
    DO(set_multiplex)             \
    DO(add_event)                 \
    DO(start)                     \
    DO(read)                      \
    DO(stop)                      \
    DO(cleanup_eventset)          \
    DO(destroy_eventset)          \
    DO(unregister_thread)

static struct {
#define DECLARE(name) __typeof__(PAPI_##name) *name;
    EACH_FUNCTION(DECLARE)
} papi;

static unsigned long thread_id(void)
{
    return (unsigned long)pthread_self();
}

static bool load(const char *name, struct error *err)
{
    /* A thread can run only one event set of a component, and the program's own must not fail. */
    if (dlsym(RTLD_DEFAULT, "PAPI_library_init"))
        return error_set(err, "counter %s is unavailable: the program uses PAPI itself", name);
    void *library = dlopen(PAPI_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    bool ok = library;
#define FIND(function) ok = ok && (papi.function = dlsym(library, "PAPI_" #function));
    EACH_FUNCTION(FIND)
    if (!ok)
        return error_set(err, "counter %s needs PAPI: %s", name, dlerror());
    int result = papi.library_init(PAPI_VER_CURRENT);
    result = result == PAPI_VER_CURRENT ? papi.thread_init(thread_id) : result;
    if (result == PAPI_OK && setting_on(SETTING_MULTIPLEX))
        result = papi.multiplex_init();
    return result == PAPI_OK || error_set(err, "counter %s is unavailable: PAPI does not start: %s", name,
                                          papi.strerror(result < 0 ? result : PAPI_EINVAL));
}

static bool explain_unknown(const char *name, struct error *err)
{
    char prefix[COUNTER_TEXT];
    const char *end = strstr(name, ":::");
    snprintf(prefix, sizeof prefix, "%.*s", end ? (int)(end - name) : 0, name);
    int index = end ? papi.get_component_index(prefix) : PROCESSOR_COMPONENT;
    const PAPI_component_info_t *component = index < 0 ? NULL : papi.get_component_info(index);
    if (!component)
        return error_set(err, "counter %s is unknown: PAPI has no component %s (see papi_component_avail)", name,
                         prefix);
    if (component->disabled && *component->disabled_reason)
        return error_set(err, "counter %s is unavailable: PAPI's component %s is disabled: %s", name, component->name,
                         component->disabled_reason);
    return error_set(err, "counter %s is unknown to PAPI on this host (see papi_avail and papi_native_avail)", name);
}

static bool look_up(struct counter *counter, struct error *err)
{
    static PAPI_event_info_t info;
    if (papi.event_name_to_code(counter->name, &counter->code) != PAPI_OK ||
        papi.get_event_info(counter->code, &info) != PAPI_OK)
        return explain_unknown(counter->name, err);
    if (info.data_type == PAPI_DATATYPE_FP64)
        return error_set(err, "counter %s is a floating-point reading, not a count", counter->name);
    counter->component = info.component_index;
    if (*info.units)
        snprintf(counter->unit, sizeof counter->unit, "%s", info.units);
    snprintf(counter->description, sizeof counter->description, "%.*s", COUNTER_TEXT - 1, info.long_descr);
    return true;
}

bool papi_prepare(struct counter_list *list, struct error *err)
{
    bool ok = load(first_papi_name(list), err);
    for (unsigned i = 0; ok && i < list->count; i++)
        ok = list->items[i].usage || look_up(&list->items[i], err);
    return ok;
}

static int create_set(int component, int *handle)
{
    *handle = PAPI_NULL;
    int result = papi.create_eventset(handle);
    if (result != PAPI_OK || component != PROCESSOR_COMPONENT || !setting_on(SETTING_MULTIPLEX))
        return result;
    result = papi.assign_eventset_component(*handle, component);
    return result == PAPI_OK ? papi.set_multiplex(*handle) : result;
}

static bool refuse(const struct counter *counter, int result, bool is_alone, struct error *err)
{
    const char *hint = "";
    if (result == PAPI_ENOEVNT && counter->component == PROCESSOR_COMPONENT)
        hint = "; this processor does not count it (virtual machines often have no counters)";
    else if (result == PAPI_EPERM)
        hint = "; see /proc/sys/kernel/perf_event_paranoid";
    else if (!is_alone && !setting_on(SETTING_MULTIPLEX))
        hint = "; it may not fit beside the others: try EPK_MULTIPLEX=1";
    return error_set(err, "counter %s is unavailable: %s%s", counter->name, papi.strerror(result), hint);
}

static bool add(struct papi_sets *sets, const struct counter *counter, struct error *err)
{
    unsigned set = 0;
    while (set < sets->count && sets->items[set].component != counter->component)
        set++;
    bool is_new = set == sets->count;
    int result = PAPI_OK;
    if (is_new) {
        sets->items[sets->count++].component = counter->component;
        result = create_set(counter->component, &sets->items[set].handle);
    }
    if (result != PAPI_OK)
        return error_set(err, "counter %s is unavailable: PAPI cannot %s on this host: %s", counter->name,
                         setting_on(SETTING_MULTIPLEX) ? "multiplex" : "count", papi.strerror(result));
    result = papi.add_event(sets->items[set].handle, counter->code);
    return result == PAPI_OK || refuse(counter, result, is_new, err);
}

static bool belongs(const struct counter *counter, int component)
{
    return !counter->usage && counter->component == component;
}

bool papi_start(const struct counter_list *list, bool is_first_thread, struct papi_sets *sets, struct error *err)
{
    bool ok = true;
    sets->count = 0;
    for (const struct counter *counter = list->items; ok && counter < list->items + list->count; counter++)
        if (belongs(counter, is_first_thread ? counter->component : PROCESSOR_COMPONENT))
            ok = add(sets, counter, err);
    for (unsigned set = 0; ok && set < sets->count; set++) {
        const struct counter *first = list->items;
        while (!belongs(first, sets->items[set].component))
            first++;
        int result = papi.start(sets->items[set].handle);
        ok = result == PAPI_OK || refuse(first, result, true, err);
    }
    if (!ok)
        papi_stop(sets);
    return ok;
}

void papi_read(const struct counter_list *list, const struct papi_sets *sets, uint64_t *values)
{
    for (unsigned set = 0; set < sets->count; set++) {
        long long readings[EXTRAS_MOST_COUNTERS];
        if (papi.read(sets->items[set].handle, readings) != PAPI_OK)
            continue;
        const long long *reading = readings;
        for (unsigned i = 0; i < list->count; i++) {
            if (!belongs(&list->items[i], sets->items[set].component))
                continue;
            if (*reading != NOT_DEFINED_YET)
                values[i] = (uint64_t)*reading;
            reading++;
        }
    }
}

void papi_stop(struct papi_sets *sets)
{
    if (!sets->count)
        return;
    while (sets->count) {
        long long readings[EXTRAS_MOST_COUNTERS];
        int *handle = &sets->items[--sets->count].handle;
        papi.stop(*handle, readings);
        papi.cleanup_eventset(*handle);
        papi.destroy_eventset(handle);
    }
    papi.unregister_thread();
}

#else

bool papi_prepare(struct counter_list *list, struct error *err)
{
    return error_set(err, "counter %s needs PAPI: install it (Debian: libpapi-dev) and build Tarry again",
                     first_papi_name(list));
}

bool papi_start(const struct counter_list *list, bool is_first_thread, struct papi_sets *sets, struct error *err)
{
    (void)is_first_thread, (void)sets;
    return papi_prepare((struct counter_list *)list, err);
}

void papi_read(const struct counter_list *list, const struct papi_sets *sets, uint64_t *values)
{
    (void)list, (void)sets, (void)values;
}

void papi_stop(struct papi_sets *sets)
{
    (void)sets;
}
#endif
