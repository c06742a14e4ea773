/* patterns.h - the built-in patterns and the user's. A pattern's index here is also its column of values. */
#ifndef ANALYZER_WAITS_PATTERNS_H
#define ANALYZER_WAITS_PATTERNS_H
#include "common/array.h"
#include "common/error.h"

#include <stdint.h>
#include <tarry/pattern.h>

/* The kinds under which delay costs are filed. */
enum ana_delay {
    ANA_NO_DELAY, /* not a wait state */
    ANA_DELAY_LATE_SENDER,
    ANA_DELAY_LATE_RECEIVER,
    ANA_DELAY_BARRIER,
    ANA_DELAY_N_TO_ONE,
    ANA_DELAY_ONE_TO_N,
    ANA_DELAY_N_TO_N,
    ANA_DELAY_OMP_BARRIER,
    ANA_DELAY_OMP_IDLE,
    ANA_DELAY_OTHER,
    ANA_DELAY_KINDS
};

struct ana_pattern {
    struct tarry_pattern is;
    enum ana_delay delay;
    bool is_part; /* of its parent, a wait state */
    bool is_users;
};

/* Parents come before their children. */
enum ana_builtin {
#define PATTERN(id) ANA_##id,
#include "analyzer/waits/patterns/list.def"
#undef PATTERN
    ANA_BUILTIN_COUNT
};

#define PATTERN(id) extern const struct ana_pattern ana_pattern_##id;
#include "analyzer/waits/patterns/list.def"
#undef PATTERN

enum { ANA_MOST_PATTERNS = 100 };

struct ana_patterns {
    struct ana_pattern all[ANA_MOST_PATTERNS];
    uint32_t count;
};

void ana_patterns_start(struct ana_patterns *patterns);
/* The file stays loaded for good. */
bool ana_patterns_load(struct ana_patterns *patterns, const char *file, struct error *err);
#endif
