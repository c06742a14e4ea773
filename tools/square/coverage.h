/* coverage.h - which part of its run a report covers. No verdict may rest on the rest. */
#ifndef SQUARE_COVERAGE_H
#define SQUARE_COVERAGE_H
#include "cube_writer/cube.h"
#include "tools/square/words.h"

#define PARTIAL_ATTRIBUTE "Tarry partial" /* set in a report that was calculated from a run that is not whole */

struct coverage {
    double run_seconds;      /* of the whole run; 0 if unknown */
    bool ends_early;         /* recording stopped, and the report with it */
    bool has_no_basis;       /* no rank is whole, or the report does not say what it lacks */
    uint32_t ranks, threads; /* of the whole run */
    const json_t *part;      /* as in analysis.json, if only a part of the trace was asked for */
    const char *part_steps;  /* "steps 3 to 7", or NULL */
    json_t *incomplete;      /* the ranks that lack events, as ranges */
    const json_t *scaling;   /* of a trace that holds only stretches: what analysis.json says of them; or NULL */
};

/* With `leave_out`, incomplete ranks count no more in the cube, unless none would be left. */
struct coverage coverage_read(struct cube *cube, const json_t *run, const json_t *analysis, bool leave_out);
void coverage_free(struct coverage *coverage);

bool coverage_lacks_ranks(const struct coverage *coverage);
bool coverage_is_scaled(const struct coverage *coverage); /* from stretches to the whole run */
bool coverage_is_partial(const struct coverage *coverage);
/* A new object for the digest. `seconds` is the length of what the report holds. */
json_t *coverage_describe(const struct coverage *coverage, double seconds, uint32_t ranks, uint32_t threads);
#endif
