/* Moves operations from a device's clock to the host's. Each bounds the offset between the two: it was queued during
 * its call, and had ended when that was noticed. The offset changes only where a bound forces it to, so it follows a
 * drift and otherwise keeps the device's own intervals. */
#include "convert/devices/devices.h"

/* Both clocks wrap around, so the offsets do. */
static bool is_less(uint64_t a, uint64_t b)
{
    return (int64_t)(a - b) < 0;
}

/* Moves the offset into the operation's bounds. Its start is still the latest that it can be. */
static void fit_offset(const struct device_work *work, const struct device_operation *operation, uint64_t *offset,
                       bool *is_known)
{
    const struct queued_command *command = &work->commands.items[operation->command];
    uint64_t queued = operation->device_start - (operation->queued ? operation->queued - 1 : 0);
    uint64_t least = command->begin - queued, most = operation->start - operation->device_start;
    if (operation->queued && is_less(command->end - queued, most))
        most = command->end - queued;
    if (!*is_known || is_less(most, *offset))
        *offset = most;
    if (is_less(*offset, least))
        *offset = least;
    *is_known = true;
}

/* The first operations have the widest bounds, so a pass backwards finds the offset to start with. */
void devices_align_clocks(struct device_work *work)
{
    uint64_t offsets[DEVICES_MOST_DEVICES] = {0};
    bool is_known[DEVICES_MOST_DEVICES] = {0};
    for (size_t i = work->operations.count; i--;) {
        const struct device_operation *operation = &work->operations.items[i];
        if (operation->has_own_clock)
            fit_offset(work, operation, &offsets[operation->device], &is_known[operation->device]);
    }
    ARRAY_EACH (operation, &work->operations) {
        if (!operation->has_own_clock)
            continue;
        fit_offset(work, operation, &offsets[operation->device], &is_known[operation->device]);
        uint64_t start = operation->device_start + offsets[operation->device];
        if (start < operation->start) {
            operation->end -= operation->start - start;
            operation->start = start;
        }
    }
}
