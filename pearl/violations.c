#include "pearl/violations.h"

void pearl_check_instance(struct pearl_violations *violations, const struct pearl_instance *instance)
{
    if (!pearl_shape_orders_clocks(instance->shape))
        return;
    const struct pearl_participant *all = instance->participants;
    for (const struct pearl_participant *each = all; each < all + instance->count; each++)
        if (each->cause != PEARL_NONE)
            pearl_check_order(violations, all[each->cause].begin.time, each->end.time);
}

void pearl_total_violations(const struct communicator *world, struct pearl_violations *violations)
{
    communicator_reduce_u64(world, REDUCE_SUM, &violations->count, 1);
    communicator_reduce_u64(world, REDUCE_MAX, &violations->worst, 1);
}
