/* stretches.h - the times at which a long run was traced. Between two stretches every location is paused. */
#ifndef ANALYZER_STRETCHES_H
#define ANALYZER_STRETCHES_H
#include "common/communicator.h"

/* In the order of time, as timestamps of the archive. A whole trace has none. */
struct stretches {
    size_t count;
    struct stretch {
        uint64_t from, to;
    } * items;
};

/* Collective. Reads them from the run.json that describes the trace. The caller frees the items. */
struct stretches stretches_read(const struct communicator *world, const char *anchor);
#endif
