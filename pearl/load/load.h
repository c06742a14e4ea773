/* load.h - reads an OTF2 archive into memory. The ranks of the analyzer divide the processes among them, each
 * decodes its own on OpenMP threads, a process per thread, and then they unify the call trees. */
#ifndef PEARL_LOAD_LOAD_H
#define PEARL_LOAD_LOAD_H
#include "pearl/trace.h"

struct pearl_load_options {
    const bool *(*select)(const struct pearl_defs *defs, void *context); /* which processes to read; NULL for all */
    void (*progress)(double fraction, void *context);                    /* may be NULL; called on the main thread */
    void *context;
    uint64_t until;            /* unless 0, the timestamp at which every location is taken to end */
    double part_from, part_to; /* unless the second is 0, the seconds to which the trace will be cut */
    bool keeps_recursion;      /* each level has a call path of its own */
};

/* Collective. Reads what is sound and notes the rest in `problems`. If nothing is, or it passes a limit, all
 * ranks get NULL and the same *err. The caller frees the result with pearl_trace_free(). */
struct pearl_trace *pearl_trace_load(const struct communicator *world, const char *anchor,
                                     const struct pearl_load_options *options, struct error *err);
#endif
