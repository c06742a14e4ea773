/* lookahead.h - shows a module its records in all of a process's threads before their events are written, for events
 * that depend on later records or on another thread's. */
#ifndef CONVERT_LOOKAHEAD_H
#define CONVERT_LOOKAHEAD_H
#include "convert/stretches/stretches.h"

/* Where a record lies. */
struct record_place {
    uint64_t ticks;
    struct time_span stretch; /* all time, unless the run is thinned */
};

typedef void lookahead_visitor(struct convert_process *process, const struct journal_record *record,
                               const struct record_place *place);

/* Call it at the module's first event at the latest, as the stretches that have been converted are gone. A running
 * process may have added records by the time that they are converted. */
void lookahead(struct convert_process *process, enum convert_module_id module, lookahead_visitor *visit);
#endif
