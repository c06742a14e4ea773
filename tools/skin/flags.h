/* flags.h - what skin adds to a compiler's command line. */
#ifndef TOOLS_SKIN_FLAGS_H
#define TOOLS_SKIN_FLAGS_H
#include "tools/skin/line.h"

struct wishes {
    bool functions, annotations, pomp, verbose;
};

void add_compile_flags(string_array *command, const struct line *line, const struct wishes *wishes);
/* The first go ahead of the MPI and OpenMP libraries, the second at the end. */
void add_interposers(string_array *command, const struct line *line, const struct wishes *wishes);
void add_link_flags(string_array *command, const struct line *line);

/* The whole command that does the line's job with instrumentation. */
string_array instrumented_command(const struct line *line, const struct wishes *wishes);
#endif
