/* options.h - what the user asks of scan, through its options and the environment. */
#ifndef TOOLS_SCAN_OPTIONS_H
#define TOOLS_SCAN_OPTIONS_H
#include "common/array.h"

#include <stdbool.h>

enum recording { RECORD_NOTHING, RECORD_SUMMARY, RECORD_TRACE };

struct scan_options {
    string_array words; /* the launcher line */
    enum recording recording;
    const char *lock_file; /* or NULL */
    bool analyse_only, dry, verbose;
    bool overwrite, clean, skip_analysis;
};

/* Leaves the settings in the environment, where options and other tools' variables have become EPK_* ones.
 * Ends the command after help, or after a message about bad input. */
struct scan_options options_read(int argc, char **argv);
#endif
