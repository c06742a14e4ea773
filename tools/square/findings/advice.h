/* advice.h - what to try against a finding, chosen by its kind and its main wait state. */
#ifndef SQUARE_FINDINGS_ADVICE_H
#define SQUARE_FINDINGS_ADVICE_H
#include "tools/square/findings/findings.h"

/* `busy` and `waiting` name ranks or threads. The result completes "Try ...". */
const char *advice_for(struct report *report, const struct finding *finding, const char *busy, const char *waiting);
#endif
