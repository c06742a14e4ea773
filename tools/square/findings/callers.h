/* callers.h - causes as the user can change them. Sampling also sees the insides of the C library and the
 * languages' runtimes; their time is laid on the nearest caller outside them. */
#ifndef SQUARE_FINDINGS_CALLERS_H
#define SQUARE_FINDINGS_CALLERS_H
#include "tools/square/findings/findings.h"

struct blamed_caller {
    uint32_t path;
    double gain;
    cause_array parts;
};
typedef ARRAY(struct blamed_caller) caller_array;

uint32_t blamed_path(const struct report *report, uint32_t path);

/* The largest gain first. */
caller_array callers_of(const struct report *report, const cause_array *causes);
void callers_free(caller_array *callers);
#endif
