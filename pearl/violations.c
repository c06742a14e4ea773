#include "pearl/violations.h"

void pearl_check_instance(struct pearl_violations *violations, const struct pearl_instance *instance)
{
    /* Some libraries let a rank leave MPI_Finalize early, which says nothing about clocks. */
    if (instance->shape == PEARL_IRREGULAR || instance->shape == PEARL_FINALIZE)
        return;
    const struct pearl_participant *all = instance->participants;
    for (const struct pearl_participant *each = all; each < all + instance->count; each++)
        if (each->cause != PEARL_NONE)
            pearl_check_order(violations, all[each->cause].begin.time, each->end.time);
}
