/* advice.h - what each kind of trouble is called, and what to try against it. */
#ifndef SQUARE_FINDINGS_ADVICE_H
#define SQUARE_FINDINGS_ADVICE_H
#include "tools/square/findings/findings.h"

struct trouble_words {
    const char *key; /* for scripts */
    const char *title;
    const char *remedy; /* the subject of "... would save" */
};
extern const struct trouble_words trouble_words[TROUBLE_COUNT];

/* `busy` and `waiting` name ranks or threads. The result completes "Try ...". */
const char *advice_for(struct report *report, const struct finding *finding, const char *busy, const char *waiting);
#endif
