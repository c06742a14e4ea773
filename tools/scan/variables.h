/* variables.h - checks the environment, and adopts the variables of Scalasca and Score-P that have a meaning here. */
#ifndef TOOLS_SCAN_VARIABLES_H
#define TOOLS_SCAN_VARIABLES_H
#include "common/error.h"

/* Names each variable that has no effect, on a line of its own. Fails for a malformed value. */
bool variables_adopt(struct error *err);
#endif
