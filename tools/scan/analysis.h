/* analysis.h - what follows the run: scout on the user's launcher, then the top of square's listing. */
#ifndef TOOLS_SCAN_ANALYSIS_H
#define TOOLS_SCAN_ANALYSIS_H
#include "common/error.h"
#include "tools/scan/launcher.h"
#include "tools/scan/options.h"

/* `name` is the experiment as the user would type it, `path` the same for any host. Says itself what went wrong. */
bool analysis_run(const struct scan_options *options, const struct launch_line *line, const char *name,
                  const char *path);
/* Says the reason, and the command that analyses the experiment. */
void analysis_suggest(const char *reason, const char *name);
/* Before the run, has scout judge SCAN_ANALYZE_OPTS. */
bool analysis_check_options(struct error *err);
void analysis_print_command(const struct scan_options *options, const struct launch_line *line, const char *path);
#endif
