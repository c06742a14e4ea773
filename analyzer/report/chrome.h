/* chrome.h - exports a part of a trace as Chrome trace JSON, which Perfetto shows. Each change of call path becomes
 * the ends and begins that lead there through the common ancestor, and each message an arrow. */
#ifndef ANALYZER_REPORT_CHROME_H
#define ANALYZER_REPORT_CHROME_H
#include "common/rank_set.h"
#include "pearl/clocks.h"

/* As the user typed them; all but `file` may be NULL. */
struct chrome_options {
    const char *file, *from, *to;
};

/* Not collective. Reads only the chosen ranks, or all for an empty set. A failure leaves no file behind. */
bool chrome_export(const char *anchor, const struct chrome_options *options, const rank_set *ranks,
                   enum pearl_correction correction, struct error *err);
#endif
