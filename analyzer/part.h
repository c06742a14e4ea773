/* part.h - the part of a trace that --from, --to or --steps ask for. */
#ifndef ANALYZER_PART_H
#define ANALYZER_PART_H
#include "analyzer/loop/loop.h"
#include "common/rank_set.h"
#include "pearl/clocks.h"
#include "pearl/load/load.h"

struct ana_part_request {
    enum { ANA_WHOLE_TRACE, ANA_BY_TIME, ANA_BY_STEPS } kind;
    double from, to;      /* seconds */
    uint64_t first, last; /* steps */
};

/* The texts are the options' values, or NULL. */
bool ana_parse_seconds(const char *option, const char *text, double *seconds, struct error *err);
bool ana_parse_part(const char *from, const char *to, const char *steps, struct ana_part_request *request,
                    struct error *err);

/* Whether a trace of so many processes has them all. */
bool ana_has_ranks(const rank_set *ranks, size_t count, struct error *err);

struct ana_part {
    struct pearl_trace *trace;
    struct ana_loop loop;             /* of the whole trace, with only the steps that lie in the part */
    struct pearl_violations recorded; /* in the whole trace */
    bool is_corrected;
};

/* Collective. Loads the trace, corrects its clocks as for a whole analysis, and cuts it. The
 * caller frees the trace and the loop; after a failure the trace is NULL. */
struct ana_part ana_load_part(const struct communicator *world, const char *anchor, struct pearl_load_options options,
                              const struct ana_part_request *request, enum pearl_correction correction,
                              struct error *err);
#endif
