/* helper_threads.h - the threads that a library keeps ready for itself. The program cannot give them work, so their
 * idling is no loss. */
#ifndef ANALYZER_HELPER_THREADS_H
#define ANALYZER_HELPER_THREADS_H
#include "analyzer/values.h"

/* A POSIX thread that runs none of the program's own functions, in a trace that shows those. */
bool ana_is_library_thread(const struct pearl_trace *trace, const struct ana_location_values *thread);
/* One that is seen for under a tenth of the run, in a device's callbacks, or a library's that runs for so little. */
bool ana_is_helper_thread(const struct pearl_trace *trace, const struct ana_location_values *thread, double run_time);
#endif
