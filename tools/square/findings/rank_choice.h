/* rank_choice.h - names the ranks or threads that have much of a value. */
#ifndef SQUARE_FINDINGS_RANK_CHOICE_H
#define SQUARE_FINDINGS_RANK_CHOICE_H
#include "tools/square/findings/findings.h"

/* Some of the ranks, or some threads of the ranks, with their mean value and that of the rest. */
struct rank_choice {
    json_t *ranks, *threads; /* the second is NULL unless threads are meant */
    const char *name;
    double each, others;
    size_t size, other_count;
    double *hosts; /* by process: how many of its threads belong */
    bool *chosen;  /* by location if threads are meant, else by process */
    unsigned criteria;
};

enum rank_criteria { ABOVE_MEAN = 1, BY_THREAD = 2, PER_THREAD = 4, IN_TEAM = 8 };

/* How to compare the work of a call path, for a kind of finding. */
unsigned criteria_for(const struct report *report, enum finding_kind kind, uint32_t path);

/* Those who have much of a row: compared with the mean, or else with nothing. */
struct rank_choice choose_ranks(const struct report *report, const double *row, unsigned criteria);
void rank_choice_free(struct rank_choice *choice);
/* What `each` would be for another row. */
double rank_choice_mean(const struct report *report, const struct rank_choice *choice, const double *row);

/* The ranks that have less of a row than the mean. */
const char *say_underloaded(const struct report *report, const double *row, unsigned criteria);

/* By location: the time of some causes. The caller frees it. */
double *work_of(const struct report *report, const cause_array *causes);
#endif
