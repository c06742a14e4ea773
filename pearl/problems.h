/* problems.h - what was wrong with a trace: counted, with one example of each kind. Each rank keeps its own until
 * they are gathered. */
#ifndef PEARL_PROBLEMS_H
#define PEARL_PROBLEMS_H
#include "common/communicator.h"

enum pearl_problem_kind {
    PEARL_UNMATCHED_SENDS,
    PEARL_UNMATCHED_RECEIVES,
    PEARL_UNMATCHED_COLLECTIVES,
    PEARL_AMBIGUOUS_MESSAGES,
    PEARL_UNBALANCED_REGIONS,
    PEARL_UNKNOWN_RECORDS,
    PEARL_BAD_REFERENCES,
    PEARL_FOLDED_PATHS,
    PEARL_PROBLEM_KINDS
};

struct pearl_problem {
    uint64_t count;
    uint64_t position; /* of the example: the lowest is kept, so that it does not depend on the analyzer's size */
    char example[400];
};

struct pearl_problems {
    struct pearl_problem of[PEARL_PROBLEM_KINDS];
    string_array damaged_files; /* a sentence for each */
};

/* Both may be called from any thread. */
void pearl_note_problem(struct pearl_problems *problems, enum pearl_problem_kind kind, uint64_t count,
                        uint64_t position, const char *format, ...) __attribute__((format(printf, 5, 6)));
void pearl_note_damage(struct pearl_problems *problems, const char *file, const char *what);

/* For a trace that ends before its run: what is unmatched or unbalanced there is no fault. */
void pearl_ignore_truncation(struct pearl_problems *problems);

/* Collective. Leaves the problems of all ranks on rank 0. */
void pearl_gather_problems(struct pearl_problems *problems, const struct communicator *world);

const char *pearl_problem_name(enum pearl_problem_kind kind);
char *pearl_problem_sentence(const struct pearl_problems *problems,
                             enum pearl_problem_kind kind); /* the caller frees it */
#endif
