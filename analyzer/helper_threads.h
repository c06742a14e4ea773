/* helper_threads.h - the threads that a library keeps ready for itself. The program cannot give them work, so their
 * idling is no loss. */
#ifndef ANALYZER_HELPER_THREADS_H
#define ANALYZER_HELPER_THREADS_H
#include "analyzer/values.h"

struct ana_thread_use {
    bool is_librarys; /* a POSIX thread that runs none of the executable's functions, in a trace that shows those */
    /* One of those in whose functions no thread runs for a tenth of the time, as the program may lie in a library
     * itself. Or one that is seen for so little, in a device's callbacks. */
    bool is_helper;
};

/* By location of the process. The caller frees the result. */
struct ana_thread_use *ana_find_thread_uses(const struct pearl_trace *trace, const struct ana_values *values,
                                            const struct pearl_process *process);
#endif
