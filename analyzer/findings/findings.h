/* findings.h - what the run loses, and what each remedy would gain. Every gain is replayed; a threshold only decides
 * what is worth showing. A finding is one loss, and the remedies that remove the same waiting are its alternatives. */
#ifndef ANALYZER_FINDINGS_FINDINGS_H
#define ANALYZER_FINDINGS_FINDINGS_H
#include "analyzer/findings/merging.h"
#include "analyzer/findings/what_if.h"

/* What it gains to make a function twice as fast. */
struct ana_speed_up {
    uint32_t path; /* the one on which it takes longest */
    double gain;
};

struct ana_answer {
    const char *changes;
    double ticks, gain;
    const struct ana_proposal *bottleneck; /* what would then gain most; NULL if that is little */
    uint32_t place;                        /* of that */
    struct ana_speed_up hottest;           /* its path is PEARL_NONE if there is no work */
};

/* Times are in ticks. */
struct ana_conclusions {
    struct ana_survey survey;
    struct ana_plan plan;
    double judged; /* the run with all ranks starting at once, and without the time that MPI takes to start and end */
    double ideal;  /* the same on a network that takes no time */
    ana_finding_array findings;
    double gain_together;
    ARRAY(struct ana_speed_up) speed_ups;
    ARRAY(struct ana_answer) answers;
};

/* Collective. All ranks get the same, which refers to the evidence. NULL if a question names nothing in the trace. */
struct ana_conclusions *ana_conclude(const struct ana_evidence *evidence, const char *const *questions, size_t count,
                                     struct error *err);
void ana_conclusions_free(struct ana_conclusions *conclusions); /* accepts NULL */
#endif
