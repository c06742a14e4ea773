/* Parses the list of counter names, and reads the counters that getrusage gives. */
#include "common/memory.h"
#include "epik/counters/counters.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

struct usage_field {
    const char *name;
    size_t offset;
    const char *unit, *description;
};

#define FIELD(name) #name, offsetof(struct rusage, name)
static const struct usage_field usage_fields[] = {
    {FIELD(ru_utime), "usec", "Processor time in user mode"},
    {FIELD(ru_stime), "usec", "Processor time in the kernel"},
    {FIELD(ru_maxrss), "KiB", "Growth of the process's peak resident memory"},
    {FIELD(ru_minflt), "#", "Page faults that needed no I/O"},
    {FIELD(ru_majflt), "#", "Page faults that needed I/O"},
    {FIELD(ru_inblock), "#", "Blocks of 512 bytes read from storage"},
    {FIELD(ru_oublock), "#", "Blocks of 512 bytes written to storage"},
    {FIELD(ru_nvcsw), "#", "Times that the thread gave up its core"},
    {FIELD(ru_nivcsw), "#", "Times that the thread lost its core"},
};

void counters_read_usage(const struct counter_list *list, uint64_t *values)
{
    struct rusage usage;
    if (getrusage(RUSAGE_THREAD, &usage) != 0)
        return;
    for (unsigned i = 0; i < list->count; i++) {
        if (!list->items[i].usage)
            continue;
        size_t offset = list->items[i].usage->offset;
        const void *field = (const char *)&usage + offset;
        const struct timeval *time = field;
        values[i] = offset < offsetof(struct rusage, ru_maxrss) ? time->tv_sec * UINT64_C(1000000) + time->tv_usec
                                                                : (uint64_t)(*(const long *)field);
    }
}

static bool takes_no_qualifier(const char *name)
{
    return !strncmp(name, "PAPI_", 5) || !strncmp(name, "ru_", 3);
}

/* A native event has colons of its own, as in pmu::EVENT:MASK. So a single one only separates where a name that
 * takes no qualifier stands on either side, or where the next name begins with its component. */
static size_t name_length(const char *text)
{
    size_t length = strcspn(text, ":, \t\r\n");
    while (text[length] == ':') {
        size_t colons = strspn(text + length, ":");
        const char *next = text + length + colons;
        size_t next_length = strcspn(next, ":, \t\r\n");
        if (!length || !next_length ||
            (colons == 1 &&
             (takes_no_qualifier(text) || takes_no_qualifier(next) || !strncmp(next + next_length, "::", 2))))
            break;
        length += colons + next_length;
    }
    return length;
}

static bool add(struct counter_list *list, const char *name, struct error *err)
{
    for (unsigned i = 0; i < list->count; i++)
        if (!strcmp(list->items[i].name, name))
            return true;
    if (list->count == LENGTH(list->items))
        return error_set(err, "counter %s: at most %d counters can be recorded", name, EXTRAS_MOST_COUNTERS);
    struct counter counter = {.unit = "#"};
    snprintf(counter.name, sizeof counter.name, "%s", name);
    for (const struct usage_field *field = usage_fields; field < usage_fields + LENGTH(usage_fields); field++) {
        if (strcmp(field->name, name) != 0)
            continue;
        counter.usage = field;
        snprintf(counter.unit, sizeof counter.unit, "%s", field->unit);
        snprintf(counter.description, sizeof counter.description, "%s", field->description);
    }
    if (!counter.usage && !strncmp(name, "ru_", 3))
        return error_set(err,
                         "counter %s is unknown: getrusage has ru_utime, ru_stime, ru_maxrss, ru_minflt, ru_majflt, "
                         "ru_inblock, ru_oublock, ru_nvcsw and ru_nivcsw",
                         name);
    *(counter.usage ? &list->has_usage : &list->has_papi) = true;
    list->items[list->count++] = counter;
    return true;
}

bool counters_parse(const char *text, struct counter_list *list, struct error *err)
{
    memset(list, 0, sizeof *list);
    bool ok = true;
    for (size_t length; ok && *(text += strspn(text, ":, \t\r\n")); text += length) {
        char name[COUNTER_TEXT];
        length = name_length(text);
        if (length >= sizeof name)
            return error_set(err, "counter %.40s...: the name is too long", text);
        *(char *)mempcpy(name, text, length) = '\0';
        if (strcmp(name, "all") != 0)
            ok = add(list, name, err);
        else
            for (size_t i = 0; ok && i < LENGTH(usage_fields); i++)
                ok = add(list, usage_fields[i].name, err);
    }
    return ok;
}
