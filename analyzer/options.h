/* options.h - scout's command line. */
#ifndef ANALYZER_OPTIONS_H
#define ANALYZER_OPTIONS_H
#include "analyzer/part.h"
#include "analyzer/report/chrome.h"
#include "common/array.h"
#include "common/error.h"

enum scout_action { SCOUT_ANALYSE, SCOUT_CONVERT, SCOUT_EXPORT, SCOUT_HELP, SCOUT_VERSION };

/* The texts belong to argv. The caller frees the arrays. */
struct scout_options {
    const char *mpi_library; /* or NULL */
    enum scout_action action;
    const char *input;
    const char *output; /* or NULL */
    ARRAY(const char *) pattern_files, skipped, what_ifs;
    struct chrome_options chrome;
    const char *steps, *rank_list; /* or NULL */
    struct ana_part_request part;
    rank_set ranks; /* to export, or to draw in the timeline; empty for all */
    enum pearl_correction correction;
    bool statistics, critical_path, root_causes, progress, verbose;
};

static inline bool scout_only_prints(enum scout_action action)
{
    return action == SCOUT_HELP || action == SCOUT_VERSION;
}

extern const char scout_help[];

bool scout_parse_options(int argc, char **argv, struct scout_options *options, struct error *err);
#endif
