/* process.h - reads the event files of one process, as far as they are sound. One thread does it, a location at a
 * time. A worker thread's location that reaches a team whose fork has not been read yet is suspended until it has. */
#ifndef PEARL_LOAD_PROCESS_H
#define PEARL_LOAD_PROCESS_H
#include "pearl/load/library.h"
#include "pearl/load/load.h"

/* How far the reading of this rank's processes has got, on all threads. */
struct pearl_load_progress {
    const struct pearl_load_options *options;
    uint64_t expected;
    _Atomic uint64_t events;
};

/* Returns the limit that was exceeded, or NULL. */
const char *pearl_load_process(struct pearl_trace *trace, struct pearl_process *process, OTF2_Reader *reader,
                               struct pearl_load_progress *progress);
#endif
