#include "tools/square/findings/advice.h"
#include "cube_writer/tree.h"

#define SMALL_MESSAGE_BYTES 8192
#define SMALL_WRITE_BYTES 65536

static double per_visit(struct report *report, const struct finding *finding, enum metric_id metric)
{
    double amount = 0, visits = 0;
    ARRAY_EACH (cause, &finding->causes) {
        double here = report_totals(report, metric)[cause->path];
        amount += here;
        visits += here > 0 ? report_totals(report, METRIC_visits)[cause->path] : 0;
    }
    return ratio(amount, visits);
}

static const char *against_messages(struct report *report)
{
    double count = report_total(report, METRIC_comms_send),
           size = ratio(report_total(report, METRIC_bytes_sent), count);
    if (count > 0 && size < SMALL_MESSAGE_BYTES)
        return say("packing small messages into fewer, larger ones: there are %s, of %s on average", say_count(count),
                   say_bytes(size));
    return say("sending less%s, or computing between MPI_Isend/MPI_Irecv and the wait; placing partners on one node",
               count > 0 ? say(" (messages average %s)", say_bytes(size)) : "");
}

static const char *against_io(struct report *report, const struct finding *finding)
{
    if (finding->causes.items[0].metric == METRIC_mpi_mgmt_file)
        return "opening, closing and syncing files less often: keep them open, or put several steps into one file";
    double size =
        per_visit(report, finding, METRIC_io_bytes_written) + per_visit(report, finding, METRIC_io_bytes_read);
    if (size > 0 && size < SMALL_WRITE_BYTES)
        return say("fewer, larger reads and writes: these move %s on average", say_bytes(size));
    return finding->kind == FINDING_MPI_IO ? "collective calls on large pieces, or nonblocking I/O behind computation"
                                           : "reading and writing less or less often, or on a faster file system";
}

const char *advice_for(struct report *report, const struct finding *finding, const char *busy, const char *waiting)
{
    enum metric_id wait = finding->symptoms.count ? finding->symptoms.items[0].metric : METRIC_none;
    bool by_message = wait == METRIC_mpi_latesender || wait == METRIC_mpi_latereceiver || wait == METRIC_mpi_polling;
    if (finding->causes.count && cube_is_pause(report_region(report, finding->causes.items[0].path)))
        return say("measuring this stretch too: the recording of %s was paused while the others waited", busy);
    switch (finding->kind) {
    case FINDING_RANKS:
        return say("moving work from %s to %s%s", busy, waiting,
                   by_message                        ? "; nonblocking calls would only move the wait"
                   : wait == METRIC_mpi_barrier_wait ? "; removing the barrier would only move the wait"
                                                     : "");
    case FINDING_ONE_RANK:
        return say("sharing this work among all ranks, or doing it less often, or giving %s less of the rest", busy);
    case FINDING_IO_RANKS:
        return say("letting every rank read or write its own part (MPI-IO, HDF5), or doing the I/O of %s while the "
                   "others compute",
                   busy);
    case FINDING_OUTSIDE:
        return say("moving this work of %s between MPI_Init and MPI_Finalize, and sharing it among all ranks", busy);
    case FINDING_ONE_THREAD:
        return "sharing this work among the threads, as a loop or as tasks; or nowait, if the others do not need its "
               "result at once";
    case FINDING_OUT_OF_STEP:
        if (by_message)
            return "sending before computing, or in smaller pieces, so that partners can start earlier; if instead "
                   "the load moves between ranks, rebalancing more often";
        if (metric_model(wait) == MODEL_PTHREAD)
            return "letting the threads work at the same time: hand over smaller pieces, or wait for them later";
        return metric_model(wait) == MODEL_OPENMP
                   ? "schedule(dynamic) or nowait: another thread is the slowest each time"
                   : "evening out each step, or synchronising less often: another rank is the slowest each time";
    case FINDING_THREADS:
        return finding->scope == CUBE_NONE
                   ? "dividing the work evenly among the threads, or a shared queue of small pieces"
                   : "dividing the work evenly among all threads: for a loop, schedule(dynamic) or schedule(guided)";
    case FINDING_LOCK:
        return "moving work out of the locked section, a reduction or private copies, or one lock per piece of data";
    case FINDING_SERIAL:
        return report_has(report, METRIC_mpi)
                   ? "running this code in a parallel region, or more ranks with fewer threads each"
                   : "running this code in a parallel region";
    case FINDING_MESSAGES:
        return against_messages(report);
    case FINDING_COLLECTIVES:
        return finding->causes.items[0].metric == METRIC_mpi_sync_collective
                   ? "removing barriers that the program does not need"
                   : "combining several operations into one, calling them less often, or their nonblocking forms "
                     "behind computation";
    case FINDING_ONE_SIDED:
        return "more transfers per epoch, and larger ones";
    case FINDING_MPI_SETUP:
        return "making each communicator or window once, and keeping it";
    case FINDING_MPI_IO:
    case FINDING_IO:
        return against_io(report, finding);
    case FINDING_OPENMP:
        return "joining small parallel regions into larger ones, nowait where a loop needs no barrier, and binding "
               "threads to cores";
    default:
        return "looking at the worst instance on the page: the partner was late, but not through extra work that the "
               "trace shows";
    }
}
