/* course.h - names the course that a loss takes over the steps. A constant, a line and a window are fitted by medians
 * and compared by their absolute errors, so that a few disturbed steps decide nothing. Not collective. */
#ifndef ANALYZER_LOOP_COURSE_H
#define ANALYZER_LOOP_COURSE_H
#include "analyzer/loop/losses.h"

enum ana_course_kind {
    ANA_UNCLEAR,
    ANA_THROUGHOUT,
    ANA_GROWING,
    ANA_SHRINKING,
    ANA_IN_WINDOW,
    ANA_PERIODIC,
    ANA_IN_SET_UP,
    ANA_IN_FINAL,
    ANA_COURSE_KINDS
};

struct ana_course {
    enum ana_course_kind kind;
    double share;         /* of the loss that a window, a period or a phase holds */
    double from, to;      /* the loss of an early and of a late step, if it grows or shrinks */
    uint64_t first, last; /* the steps of a window */
    bool is_rough;        /* only the means of several steps show a change */
    uint64_t period;
    double share_of_steps; /* of their time, that is lost */
};

struct ana_course ana_find_course(const struct ana_loop *loop, const struct ana_losses *losses);
#endif
