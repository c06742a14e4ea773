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

struct pearl_violations pearl_total_violations(const struct communicator *world, struct pearl_violations in_messages,
                                               struct pearl_violations in_collectives)
{
    struct pearl_violations total = {in_messages.count + in_collectives.count,
                                     max_u64(in_messages.worst, in_collectives.worst)};
    communicator_reduce_u64(world, REDUCE_SUM, &total.count, 1);
    communicator_reduce_u64(world, REDUCE_MAX, &total.worst, 1);
    return total;
}
