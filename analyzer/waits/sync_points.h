/* sync_points.h - the synchronisation points of this rank's locations. Wherever locations synchronise, in a wait or
 * in a collective operation, each of them gets a point that names the others. The delay analysis compares their work
 * between two such points. */
#ifndef ANALYZER_WAITS_SYNC_POINTS_H
#define ANALYZER_WAITS_SYNC_POINTS_H
#include "pearl/trace.h"

enum ana_sync_point_flags {
    ANA_POINT_AMONG_THREADS = 1, /* of one process, not through MPI */
    ANA_POINT_OF_GROUP = 2,      /* `peer` is a group */
    ANA_POINT_WAITER = 4,        /* this location waited for `peer` */
    ANA_POINT_CAUSE = 8,         /* `peer` waited for this location */
    ANA_POINT_END_ONLY = 16,     /* an interval may end here, but none starts */
};

struct ana_sync_point {
    uint64_t resume;             /* when the location was past the synchronisation */
    uint32_t event, enter_event; /* as in a wait */
    uint32_t peer : 27;          /* a location, or a group: those of the definitions are followed by `subsets` */
    uint32_t flags : 5;
} __attribute__((packed, aligned(4)));
#define ANA_LAST_SUBSET ((1U << 27) - 1) /* as a peer; see ana_send_sync_point() */
typedef ARRAY(struct ana_sync_point) ana_sync_point_array;

struct ana_sync_points {
    uint32_t first_location;
    ARRAY(ana_sync_point_array) locations;
    ARRAY(index_array) subsets; /* the processes that took part in an operation, where not all did; sorted */
};

struct ana_sync_points *ana_sync_points_create(const struct pearl_trace *trace);
void ana_sync_points_free(struct ana_sync_points *points);

static inline ana_sync_point_array *ana_sync_points_at(const struct ana_sync_points *points, uint32_t location)
{
    return &points->locations.items[location - points->first_location];
}
#endif
