/* timeline.h - the run as the page draws it, at a size that does not grow with the trace. It consists of *sheets*:
 * a pyramid of coarse ones, which trade rows for columns, and exact ones around the findings. A small trace is one
 * exact sheet. Each finding also has a *scene*: its step as recorded, and as replayed with its remedy. */
#ifndef ANALYZER_TIMELINE_TIMELINE_H
#define ANALYZER_TIMELINE_TIMELINE_H
#include "analyzer/causes/critical_path.h"
#include "analyzer/findings/findings.h"
#include "analyzer/loop/losses.h"
#include "common/rank_set.h"

enum ana_activity {
    ANA_WORKING,
    ANA_IN_MPI,
    ANA_IN_RUNTIME, /* any other, or I/O */
    ANA_WAITING,
    ANA_IDLE,     /* in no call path */
    ANA_UNTRACED, /* in a pause, or a gap between stretches */
    ANA_MIXED,
};
enum { ANA_SHARES = ANA_IDLE };

/* The spans of a row follow each other without a gap, from the start of their sheet. */
struct ana_span {
    uint64_t length;            /* in the sheet's units */
    uint32_t location;          /* the first of its row */
    uint32_t path;              /* the longest on that location, or PEARL_NONE */
    uint8_t activity;           /* if mixed, it has shares */
    uint8_t shares[ANA_SHARES]; /* in percent of the row's traced time */
};
typedef ARRAY(struct ana_span) ana_span_array;

struct ana_drawn_wait {
    uint64_t begin, ticks;
    uint64_t cause_time; /* when the cause entered the call that ended it */
    uint32_t location, path, pattern;
    uint32_t cause_location, cause_path; /* PEARL_NONE if unknown */
};

/* A message; or a piece of the critical path, which stays on its location. */
struct ana_line {
    uint64_t begin, end;
    uint32_t from, to;
};
typedef ARRAY(struct ana_line) ana_line_array;

/* Times are in ticks, and call paths those of the whole trace. Lists are ordered by location, then time. */
struct ana_sheet {
    uint64_t begin, end, unit;
    uint32_t bin; /* locations to a row */
    bool is_exact;
    ana_span_array spans;
    ARRAY(struct ana_drawn_wait) waits; /* unless it is exact, the longest of every few cells */
    ana_line_array messages, critical;
};

#define ANA_NO_STEP UINT64_MAX

/* Where something happens. */
struct ana_focus {
    uint64_t begin, end;
    uint64_t moment;
    uint64_t step; /* whose time it is */
    uint32_t location, cause_location;
};

struct ana_scene {
    struct ana_focus focus;
    struct ana_sheet recorded, replayed; /* both from 0, with the same unit and rows; without spans if there are none */
    uint64_t replayed_ticks;             /* of the focus, on the drawn master thread that gains least */
};

/* Only rank 0 has anything in it. */
struct ana_timeline {
    uint32_t first_location, end_location; /* around the ranks that are drawn */
    ARRAY(struct ana_sheet) sheets;
    ARRAY(struct ana_scene) scenes; /* by finding */
};

struct ana_timeline_input {
    const struct ana_conclusions *conclusions;
    const struct ana_critical_path *critical_path; /* may be empty */
    const struct ana_loop *loop;
    const struct ana_losses *losses; /* by finding */
    const rank_set *ranks;           /* the only ones to draw, unless it is empty */
};

struct ana_timeline ana_draw_timeline(const struct ana_timeline_input *input); /* collective */
void ana_timeline_free(struct ana_timeline *timeline);
#endif
