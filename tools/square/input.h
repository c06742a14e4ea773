/* input.h - from what the user named to a report file, running the analyzer where there is none yet. */
#ifndef SQUARE_INPUT_H
#define SQUARE_INPUT_H
#include "tools/square/options.h"

struct input {
    char *report;
    char *directory; /* of the experiment; NULL if a report was named */
    char *scratch;   /* holds the report of an experiment that is running or cannot be written to; else NULL */
};

bool input_find(const char *name, const struct square_options *options, struct input *input, struct error *err);
void input_free(struct input *input); /* also removes the scratch directory; accepts a zeroed one */

bool input_can_write_to(const char *directory); /* there is the right, and room for a page */
#endif
