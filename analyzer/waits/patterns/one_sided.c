/* Waiting in one-sided communication. These span several calls, so active_target.c and passive_target.c find them. */
#include "analyzer/waits/patterns.h"

const struct ana_pattern ana_pattern_EARLY_FENCE = {
    .is.name = "mpi_rma_early_fence",
    .is.parent = "mpi_rma_wait_at_fence",
    .is.title = "Early fence",
    .is.meaning = "Waiting in a fence while transfers to this rank were still being issued.",
    .is.advice = "Issue the transfers earlier in the epoch.",
    .is_part = true,
};

const struct ana_pattern ana_pattern_LATE_POST = {
    .is.name = "mpi_rma_sync_late_post",
    .is.parent = "mpi_rma_sync_active",
    .is.title = "Late post",
    .is.meaning = "Time in MPI_Win_start or MPI_Win_complete before the last target has exposed its window.",
    .is.advice = "Call MPI_Win_post earlier on the target.",
    .delay = ANA_DELAY_OTHER,
};

const struct ana_pattern ana_pattern_EARLY_WAIT = {
    .is.name = "mpi_rma_early_wait",
    .is.parent = "mpi_rma_sync_active",
    .is.title = "Early wait",
    .is.meaning = "Time in MPI_Win_wait before the last origin has called MPI_Win_complete.",
    .is.advice = "Complete earlier on the origins, or let the target work before it waits.",
    .delay = ANA_DELAY_OTHER,
};

const struct ana_pattern ana_pattern_LATE_COMPLETE = {
    .is.name = "mpi_rma_late_complete",
    .is.parent = "mpi_rma_early_wait",
    .is.title = "Late complete",
    .is.meaning = "Early-wait time between the last transfer and the call of MPI_Win_complete.",
    .is.advice = "Call MPI_Win_complete right after the last transfer.",
    .is_part = true,
};

const struct ana_pattern ana_pattern_LOCK_COMPETITION = {
    .is.name = "mpi_rma_sync_lock_competition",
    .is.parent = "mpi_rma_sync_passive",
    .is.title = "Window lock contention",
    .is.meaning = "Time in a lock, flush or unlock call while another rank holds a conflicting lock.",
    .is.advice = "Hold the lock for less time, or use shared locks or atomic operations.",
    .delay = ANA_DELAY_OTHER,
};

const struct ana_pattern ana_pattern_WAIT_FOR_PROGRESS = {
    .is.name = "mpi_rma_sync_wait_for_progress",
    .is.parent = "mpi_rma_sync_passive",
    .is.title = "Wait for progress",
    .is.meaning = "Time in a lock, flush or unlock call until the target next calls MPI.",
    .is.advice = "Let the target call MPI more often, or turn on asynchronous progress in the MPI library.",
    .delay = ANA_DELAY_OTHER,
};

const struct ana_pattern ana_pattern_TRANSFER_LATE_POST = {
    .is.name = "mpi_rma_comm_late_post",
    .is.parent = "mpi_rma_communication",
    .is.title = "Late post in a transfer",
    .is.meaning = "Time in a transfer before the last target has exposed its window.",
    .is.advice = "Call MPI_Win_post earlier on the target.",
    .delay = ANA_DELAY_OTHER,
};

const struct ana_pattern ana_pattern_TRANSFER_LOCK_COMPETITION = {
    .is.name = "mpi_rma_comm_lock_competition",
    .is.parent = "mpi_rma_communication",
    .is.title = "Window lock contention in a transfer",
    .is.meaning = "Time in a transfer while another rank holds a conflicting lock.",
    .is.advice = "Hold the lock for less time, or use shared locks or atomic operations.",
    .delay = ANA_DELAY_OTHER,
};

const struct ana_pattern ana_pattern_TRANSFER_WAIT_FOR_PROGRESS = {
    .is.name = "mpi_rma_comm_wait_for_progress",
    .is.parent = "mpi_rma_communication",
    .is.title = "Wait for progress in a transfer",
    .is.meaning = "Time in a transfer until the target next calls MPI.",
    .is.advice = "Let the target call MPI more often, or turn on asynchronous progress in the MPI library.",
    .delay = ANA_DELAY_OTHER,
};

const struct ana_pattern ana_pattern_WINDOW_POLLING = {
    .is.name = "mpi_rma_polling",
    .is.parent = "mpi_rma_sync_active",
    .is.title = "Polling a window",
    .is.meaning =
        "Time in a loop of MPI_Win_test, with no work in between, before the last origin has called MPI_Win_complete.",
    .is.advice = "Complete earlier on the origins, or do useful work between the tests.",
    .delay = ANA_DELAY_OTHER,
};
