/* blame.h - a finding's causes as the user can change them.
 * Sampling also sees the insides of the C library and the languages' runtimes; their time is laid on the code that
 * called them. */
#ifndef SQUARE_FINDINGS_BLAME_H
#define SQUARE_FINDINGS_BLAME_H
#include "tools/square/findings/findings.h"

struct blame {
    uint32_t path;
    double gain;
    suspect_array parts;
};
typedef ARRAY(struct blame) blame_array;

/* The largest gain first. */
blame_array blames_of(const struct report *report, const struct finding *finding);
void blames_free(blame_array *blames);
#endif
