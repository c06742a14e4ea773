/* counters.h - the counters that EPK_METRICS names, from getrusage and from PAPI.
 * The recorder and check-counters share it, so that what passes the check is what gets counted. */
#ifndef EPIK_COUNTERS_COUNTERS_H
#define EPIK_COUNTERS_COUNTERS_H
#include "common/error.h"
#include "journal/extras.h"

#include <stddef.h>

enum { COUNTER_TEXT = 256 };

struct counter {
    char name[COUNTER_TEXT], unit[COUNTER_TEXT], description[COUNTER_TEXT];
    const struct usage_field *usage; /* NULL for an event of PAPI */
    int code, component;
};

struct counter_list {
    struct counter items[EXTRAS_MOST_COUNTERS];
    unsigned count;
    bool has_usage, has_papi;
};

/* list.c. Does not ask PAPI. A name that is given twice counts once. */
bool counters_parse(const char *text, struct counter_list *list, struct error *err);
void counters_read_usage(const struct counter_list *list, uint64_t *values); /* the calling thread's */

/* papi.c. One thread's running counters: PAPI wants an event set for each component. */
struct papi_sets {
    struct {
        int handle, component;
    } items[EXTRAS_MOST_COUNTERS];
    unsigned count;
};

/* Once for a process: loads the library and looks the events up. */
bool papi_prepare(struct counter_list *list, struct error *err);
/* Components other than the processor's count for the whole process or host, so only the first thread reads them. */
bool papi_start(const struct counter_list *list, bool is_first_thread, struct papi_sets *sets, struct error *err);
/* Leaves alone the values that it cannot read. */
void papi_read(const struct counter_list *list, const struct papi_sets *sets, uint64_t *values);
void papi_stop(struct papi_sets *sets);
#endif
