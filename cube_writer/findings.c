#include "cube_writer/findings.h"

#include <string.h>

const struct finding_kind_row finding_kinds[FINDING_KIND_COUNT] = {
    [FINDING_RANKS] = {"load_imbalance", "Load imbalance", .is_among_ranks = true, .is_uneven = true},
    [FINDING_ONE_RANK] = {"single_rank", "Load imbalance: one rank works alone", .is_among_ranks = true,
                          .is_uneven = true},
    [FINDING_IO_RANKS] = {"io_imbalance", "File I/O that others wait for", .is_among_ranks = true, .is_uneven = true},
    [FINDING_OUTSIDE] = {"imbalance_outside_mpi", "Load imbalance before MPI_Init or after MPI_Finalize",
                         .is_among_ranks = true, .is_uneven = true},
    [FINDING_OUT_OF_STEP] = {"serialisation", "Work that is not done at the same time", .is_among_ranks = true},
    [FINDING_THREADS] = {"thread_imbalance", "Load imbalance among threads", .is_within_rank = true, .is_uneven = true},
    [FINDING_ONE_THREAD] = {"single_thread", "One thread of a team works alone", .is_within_rank = true},
    [FINDING_LOCK] = {"lock_contention", "Work done under a lock", .is_within_rank = true},
    [FINDING_SERIAL] = {"serial_code", "Serial code leaves threads idle", .is_within_rank = true},
    [FINDING_MASTER] = {"busy_master", "Workers wait for their master", .is_among_ranks = true},
    [FINDING_PROGRESS] = {"missing_progress", "Data rests while its partner computes", .is_among_ranks = true},
    [FINDING_MESSAGES] = {"message_cost", "Cost of messages", .is_cost = true},
    [FINDING_COLLECTIVES] = {"collective_cost", "Cost of collective operations", .is_cost = true},
    [FINDING_ONE_SIDED] = {"one_sided_cost", "Cost of one-sided communication", .is_cost = true},
    [FINDING_MPI_SETUP] = {"mpi_setup_cost", "Cost of managing communicators and windows", .is_cost = true},
    [FINDING_MPI_IO] = {"mpi_io_cost", "Cost of MPI file I/O", .is_cost = true},
    [FINDING_IO] = {"io_cost", "Cost of file I/O", .is_cost = true},
    [FINDING_OPENMP] = {"openmp_cost", "Cost of OpenMP's runtime", .is_cost = true},
    [FINDING_KERNEL] = {"kernel_cost", "Cost of page faults and system calls", .is_within_rank = true, .is_cost = true},
    [FINDING_DEVICE_KERNELS] = {"kernel_imbalance", "Load imbalance among devices", .is_among_ranks = true,
                                .is_uneven = true},
    [FINDING_STARVED] = {"starved_device", "Host code leaves devices idle", .is_within_rank = true,
                         .is_of_devices = true},
    [FINDING_EARLY_SYNC] = {"early_synchronisation", "The host waits for its device too early", .is_within_rank = true,
                            .is_of_devices = true},
    [FINDING_COPIES] = {"copy_cost", "Cost of copies that overlap nothing", .is_within_rank = true,
                        .is_of_devices = true, .is_cost = true},
    [FINDING_LAUNCHES] = {"launch_cost", "Cost of many small launches", .is_within_rank = true, .is_of_devices = true,
                          .is_cost = true},
};

const struct cost_metric cost_metrics[COST_METRIC_COUNT] = {
    {METRIC_mpi_point2point, FINDING_MESSAGES},
    {METRIC_mpi_collective, FINDING_COLLECTIVES},
    {METRIC_mpi_sync_collective, FINDING_COLLECTIVES},
    {METRIC_mpi_rma_communication, FINDING_ONE_SIDED},
    {METRIC_mpi_rma_synchronization, FINDING_ONE_SIDED},
    {METRIC_mpi_mgmt_comm, FINDING_MPI_SETUP},
    {METRIC_mpi_mgmt_win, FINDING_MPI_SETUP},
    {METRIC_mpi_mgmt_file, FINDING_MPI_IO},
    {METRIC_mpi_io_individual, FINDING_MPI_IO},
    {METRIC_mpi_io_collective, FINDING_MPI_IO},
    {METRIC_io_time, FINDING_IO},
    {METRIC_omp_time, FINDING_OPENMP},
};

const struct remedy_row remedies[REMEDY_COUNT] = {
    [REMEDY_MAKE_PROGRESS] = {"make_progress", "Letting it move", true},
    [REMEDY_REMOVE_BARRIER] = {"remove_barrier", "Removing the barrier", true},
    [REMEDY_RECEIVE_ANY_ORDER] = {"receive_any_order", "Receiving in any order", true},
    [REMEDY_LONGEST_TASK_FIRST] = {"longest_task_first", "Starting the longest first", true},
    [REMEDY_SMALLER_TASKS] = {"smaller_tasks", "Smaller tasks", false},
    [REMEDY_BALANCE] = {"balance", "Even work", false},
    [REMEDY_BALANCE_EACH_STEP] = {"balance_each_step", "Even work in each step", false},
    [REMEDY_WAIT_LATER] = {"wait_later", "Waiting later", true},
    [REMEDY_LOCK_LESS] = {"lock_less", "Doing it in parallel", false},
    [REMEDY_BALANCE_THREADS] = {"balance_threads", "Even work", false},
    [REMEDY_USE_THREADS] = {"use_threads", "Threading it", false},
    [REMEDY_OVERLAP_WITH_THREADS] = {"overlap_with_threads", "Communicating while the threads work", false},
    [REMEDY_RELIEVE_MASTER] = {"relieve_master", "Relieving the master", false},
    [REMEDY_SYNCHRONISE_LATER] = {"synchronise_later", "Synchronising later", true},
    [REMEDY_OVERLAP_COPIES] = {"overlap_copies", "Copying while kernels run", false},
    [REMEDY_FUSE_LAUNCHES] = {"fuse_launches", "Fewer launches", false},
    [REMEDY_FEED_DEVICE] = {"feed_device", "Keeping them busy", false},
    [REMEDY_COMBINE_CALLS] = {"combine_calls", "Fewer calls", false},
    [REMEDY_MOVE_LESS_DATA] = {"move_less_data", "Moving less data", false},
    [REMEDY_POLL_LESS] = {"poll_less", "Polling less often", false},
    [REMEDY_COARSER_PARALLELISM] = {"coarser_parallelism", "Coarser parallelism", false},
    [REMEDY_AVOID_KERNEL] = {"avoid_kernel", "Staying out of the kernel", false},
};

enum finding_kind finding_kind_named(const char *key)
{
    enum finding_kind kind = 0;
    while (kind < FINDING_KIND_COUNT && strcmp(finding_kinds[kind].key, key) != 0)
        kind++;
    return kind;
}

enum remedy remedy_named(const char *key)
{
    enum remedy remedy = 0;
    while (remedy < REMEDY_COUNT && strcmp(remedies[remedy].key, key) != 0)
        remedy++;
    return remedy;
}
