/* recursion.h - which call path a recursion continues, for traces and summaries alike. A region that is already on the
 * call path continues the path that it has there, unless a region of a wider scope lies between the two. So the time
 * inside an annotation, a team or an MPI call stays inside it. Only functions do so from any call site. */
#ifndef COMMON_RECURSION_H
#define COMMON_RECURSION_H
#include "common/region.h"

enum { RECURSION_LONGEST_CYCLE = 1000 }; /* keeps the search among a path's callers from being quadratic */

enum recursion_scope {
    RECURSION_FUNCTION,
    RECURSION_CONSTRUCT, /* or an annotation */
    RECURSION_TEAM,
    RECURSION_NEVER,
};

static inline enum recursion_scope recursion_scope_of(enum region_kind kind, OTF2_Paradigm paradigm)
{
    if (region_communicates(kind))
        return RECURSION_NEVER;
    if (kind == REGION_OMP_PARALLEL)
        return RECURSION_TEAM;
    return kind == REGION_USER_CODE && (paradigm == OTF2_PARADIGM_COMPILER || paradigm == OTF2_PARADIGM_SAMPLING)
               ? RECURSION_FUNCTION
               : RECURSION_CONSTRUCT;
}

/* Whether the search for an earlier visit of a region goes on at a caller. */
static inline bool recursion_reaches(enum recursion_scope region, enum recursion_scope caller)
{
    return region != RECURSION_NEVER && caller <= region;
}
#endif
