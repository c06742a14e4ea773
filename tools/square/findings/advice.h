/* advice.h - puts a remedy into words: what to change where, and on which condition. */
#ifndef SQUARE_FINDINGS_ADVICE_H
#define SQUARE_FINDINGS_ADVICE_H
#include "tools/square/findings/findings.h"

/* It follows "Try". */
const char *advice_for(struct report *report, const struct finding *finding, const struct offered_remedy *remedy);

const char *device_advice_for(const struct report *report, const struct offered_remedy *remedy);

/* What happens, where the kind of finding and its waiting do not tell; else NULL. */
const char *story_of(const struct report *report, const struct finding *finding);

/* The change that readers would think of at the finding's main wait, if it was replayed and gains little; else NULL. */
const char *say_futile(const struct report *report, const struct finding *finding);

/* "solve (grid.c:17)" */
const char *say_code(const struct report *report, uint32_t path);
#endif
