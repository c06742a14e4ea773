/* construct.h - the regions of one directive, made from the description that OPARI2 puts into the source. */
#ifndef OPARI_POMP2_CONSTRUCT_H
#define OPARI_POMP2_CONSTRUCT_H
#include "opari/regions.h"

#include <stddef.h>

struct construct {
    struct epk_region parallel; /* of a combined directive too */
    struct epk_region main;     /* the directive itself, or the work-sharing half of a combined one */
    struct epk_region block;    /* its structured block, or each of its sections */
    struct epk_region barrier;  /* the implicit one at its end */
    uintptr_t lock;             /* stands for the name of a critical section */
    char text[];
};

/* The program's variable, zero at first. Every first call on one brings the description, so no step at link time has
 * to list them. */
typedef struct construct *_Atomic pomp2_handle;

/* Thread-safe. The description need not end in a zero byte. Without memory, gives a nameless construct. */
struct construct *construct_assign(pomp2_handle *handle, const char *description);

static inline struct construct *construct_of(pomp2_handle *handle, const char *description)
{
    struct construct *construct = atomic_load_explicit(handle, memory_order_acquire);
    return EPK_LIKELY(construct) ? construct : construct_assign(handle, description);
}
#endif
