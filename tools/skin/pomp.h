/* pomp.h - compiles sources as OPARI2 translates them, in a temporary directory. */
#ifndef TOOLS_SKIN_POMP_H
#define TOOLS_SKIN_POMP_H
#include "tools/skin/flags.h"

/* Does the line's whole job, and returns the exit status. A file that cannot be translated is compiled as it is. */
int pomp_compile(const struct line *line, const struct wishes *wishes);
#endif
