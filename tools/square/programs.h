/* programs.h - the other programs that square starts. No shell is involved. */
#ifndef SQUARE_PROGRAMS_H
#define SQUARE_PROGRAMS_H
#include "tools/square/options.h"

/* These wait for the program. Where it has explained its failure itself, *err is left empty.
 * `output_directory` may be NULL. */
bool run_analyzer(const char *subject, const char *output_directory, const struct square_options *options,
                  struct error *err);
bool run_chrome_export(const struct square_options *options, struct error *err);
bool run_cube(const char *report, bool verbose, struct error *err);

/* Shows the page in the user's browser, if there is a display and a way to; does not wait. */
void open_in_browser(const char *page, bool verbose);
#endif
