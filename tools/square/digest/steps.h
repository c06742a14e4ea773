/* steps.h - what the digest says about when things happen. It says nothing where scout found no main loop. */
#ifndef SQUARE_DIGEST_STEPS_H
#define SQUARE_DIGEST_STEPS_H
#include "tools/square/report.h"

void digest_add_steps(struct report *report, json_t *digest);

/* A new object, or NULL. `finding` is its entry in analysis.json, or NULL. */
json_t *digest_when(const struct report *report, const json_t *finding);

/* "steps 100 to 199": those that a report holds from end to end; or NULL. */
const char *say_steps_in_part(const json_t *analysis);
#endif
