/* The remedies for devices, in words. */
#include "tools/square/findings/advice.h"

static const char *say_launch(const struct report *report, uint32_t operation)
{
    uint32_t call = operation == CUBE_NONE ? CUBE_NONE : report->cube->paths[operation].links.parent;
    return say_code(report, call != CUBE_NONE && region_calls_device(report_region(report, call)->properties.kind)
                                ? call
                                : operation);
}

static const char *for_synchronising(const struct report *report, const struct offered_remedy *remedy)
{
    double others = number_at(remedy->stored, "places") - 1;
    return say(
        "moving %s%s behind the work and the launches that follow, up to the next MPI call, if those do not need "
        "the kernels' results",
        say_code(report, remedy->path), others > 0 ? say(", and %s like it,", say_counted(others, "call")) : "");
}

const char *device_advice_for(const struct report *report, const struct offered_remedy *remedy)
{
    switch (remedy->remedy) {
    case REMEDY_SYNCHRONISE_LATER:
        return for_synchronising(report, remedy);
    case REMEDY_FEED_DEVICE:
        return say("making %s faster, or running it on the device, or launching more work before it",
                   say_code(report, remedy->path));
    case REMEDY_OVERLAP_COPIES:
        return say("letting %s copy on a stream of its own, without blocking and from pinned memory, while a kernel "
                   "works on other data",
                   say_launch(report, remedy->path));
    case REMEDY_MOVE_LESS_DATA:
        return say("keeping the data of %s on the device, or copying less of it, or less often",
                   say_launch(report, remedy->path));
    default:
        return say("fewer, larger launches than those of %s: fuse the kernels or copies, or launch them as one graph",
                   say_code(report, remedy->path));
    }
}
