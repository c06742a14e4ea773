/* options.h - square's command line. */
#ifndef SQUARE_OPTIONS_H
#define SQUARE_OPTIONS_H
#include "common/array.h"
#include "common/error.h"
#include "tools/square/algebra/algebra.h"
#include "tools/square/listing/listing.h"

enum square_action {
    SHOW_LISTING,
    SHOW_JSON,
    SHOW_CSV,
    SHOW_FLAT,
    SHOW_TREE,
    SHOW_METRICS,
    START_CUBE,
    EXPORT_CHROME,
    APPLY_ALGEBRA,
    DONE,
    ACTION_COUNT
};

struct square_options {
    enum square_action action;
    bool compare, no_viewer, reanalyse, verbose, compress, source;
    bool scaling, weak;
    bool copy; /* --compress without --algebra */
    enum listing_length length;
    size_t findings;
    double fail_above; /* a fraction; negative if not asked for */
    const char *metric, *region, *output;
    const char *chrome, *from, *to, *steps, *ranks;
    ARRAY(const char *) questions; /* of --what-if; the caller frees the array */
    struct algebra algebra;
    char **inputs;
    size_t input_count;
};

static inline bool options_ask_for_part(const struct square_options *options)
{
    return options->from || options->to || options->steps;
}

/* Prints help or version itself; the action is then DONE. The options point into argv. */
bool options_parse(int argc, char **argv, struct square_options *options, struct error *err);
#endif
