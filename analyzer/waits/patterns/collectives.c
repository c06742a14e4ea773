/* Waiting for other ranks in operations that they make together, and the time to complete these. */
#include "analyzer/waits/patterns.h"

static void charge_wait(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    /* Clock error can place the last arrival after our own exit. */
    uint64_t until = collective->awaited < collective->end ? collective->awaited : collective->end;
    if (collective->call->kind != TARRY_TEST && until > collective->begin)
        sink->charge(sink, collective->call, until - collective->begin);
}

static void charge_completion(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->end > collective->released)
        sink->charge(sink, collective->call, collective->end - collective->released);
}

static void after_init(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_INIT)
        charge_completion(sink, collective);
}

const struct ana_pattern ana_pattern_INIT_COMPLETION = {
    .is.name = "mpi_init_completion",
    .is.parent = "mpi_init_exit",
    .is.title = "Init completion",
    .is.meaning = "Time in MPI_Init after the first rank has left it.",
    .is.advice = "This is the start-up of MPI; it matters only in short runs.",
    .is.on_collective = after_init,
};

static void at_finalize(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_FINALIZE)
        charge_wait(sink, collective);
}

const struct ana_pattern ana_pattern_FINALIZE_WAIT = {
    .is.name = "mpi_finalize_wait",
    .is.parent = "mpi_init_exit",
    .is.title = "Wait at Finalize",
    .is.meaning = "Time in MPI_Finalize before the last rank has arrived.",
    .is.advice = "Even out the last phase of the run, such as output that one rank writes alone.",
    .is.on_collective = at_finalize,
    .delay = ANA_DELAY_OTHER,
};

static void at_barrier(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_BARRIER)
        charge_wait(sink, collective);
}

const struct ana_pattern ana_pattern_BARRIER_WAIT = {
    .is.name = "mpi_barrier_wait",
    .is.parent = "mpi_sync_collective",
    .is.title = "Wait at barrier",
    .is.meaning = "Time in a barrier before its last rank has arrived.",
    .is.advice = "Even out the work that precedes the call, or remove the barrier if nothing needs it.",
    .is.on_collective = at_barrier,
    .delay = ANA_DELAY_BARRIER,
};

static void after_barrier(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_BARRIER)
        charge_completion(sink, collective);
}

const struct ana_pattern ana_pattern_BARRIER_COMPLETION = {
    .is.name = "mpi_barrier_completion",
    .is.parent = "mpi_sync_collective",
    .is.title = "Barrier completion",
    .is.meaning = "Time in a barrier after the first rank has left it.",
    .is.advice = "Check that each rank has a core to itself, and use fewer barriers.",
    .is.on_collective = after_barrier,
};

static void at_reduce(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_N_TO_ONE)
        charge_wait(sink, collective);
}

const struct ana_pattern ana_pattern_EARLY_REDUCE = {
    .is.name = "mpi_earlyreduce",
    .is.parent = "mpi_collective",
    .is.title = "Early reduce",
    .is.meaning = "Time that the root of a reduction or gather spends before the last contributor has arrived.",
    .is.advice = "Even out the work that precedes the call, or let the root work meanwhile with a non-blocking "
                 "form.",
    .is.on_collective = at_reduce,
    .delay = ANA_DELAY_N_TO_ONE,
};

static void at_scan(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_PREFIX)
        charge_wait(sink, collective);
}

const struct ana_pattern ana_pattern_EARLY_SCAN = {
    .is.name = "mpi_earlyscan",
    .is.parent = "mpi_collective",
    .is.title = "Early scan",
    .is.meaning = "Time in a prefix reduction before all lower ranks have arrived.",
    .is.advice = "Even out the work that precedes the call, above all on the low ranks.",
    .is.on_collective = at_scan,
    .delay = ANA_DELAY_OTHER,
};

static void at_broadcast(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_ONE_TO_N)
        charge_wait(sink, collective);
}

const struct ana_pattern ana_pattern_LATE_BROADCAST = {
    .is.name = "mpi_latebroadcast",
    .is.parent = "mpi_collective",
    .is.title = "Late broadcast",
    .is.meaning = "Time in a broadcast or scatter before its root has arrived.",
    .is.advice = "Take work off the root, or let the others work meanwhile with a non-blocking form.",
    .is.on_collective = at_broadcast,
    .delay = ANA_DELAY_ONE_TO_N,
};

static void at_n_to_n(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_N_TO_N)
        charge_wait(sink, collective);
}

const struct ana_pattern ana_pattern_N_TO_N_WAIT = {
    .is.name = "mpi_wait_nxn",
    .is.parent = "mpi_collective",
    .is.title = "Wait at N x N",
    .is.meaning = "Time in an all-to-all style operation before its last rank has arrived.",
    .is.advice = "Even out the work that precedes the call, or overlap it with work by a non-blocking form.",
    .is.on_collective = at_n_to_n,
    .delay = ANA_DELAY_N_TO_N,
};

static void after_n_to_n(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_N_TO_N)
        charge_completion(sink, collective);
}

const struct ana_pattern ana_pattern_N_TO_N_COMPLETION = {
    .is.name = "mpi_nxn_completion",
    .is.parent = "mpi_collective",
    .is.title = "N x N completion",
    .is.meaning = "Time in an all-to-all style operation after the first rank has left it.",
    .is.advice = "Check that each rank has a core to itself, and combine small operations.",
    .is.on_collective = after_n_to_n,
};

static void at_irregular(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_IRREGULAR)
        charge_wait(sink, collective);
}

const struct ana_pattern ana_pattern_IRREGULAR_WAIT = {
    .is.name = "mpi_wait_irregular",
    .is.parent = "mpi_collective",
    .is.title = "Wait at irregular exchange",
    .is.meaning = "Time in MPI_Alltoallv, MPI_Alltoallw or a neighbourhood collective before the last rank that "
                  "sends to this one has arrived.",
    .is.advice = "Even out the work that precedes the call, or overlap it with work by a non-blocking form.",
    .is.on_collective = at_irregular,
    .delay = ANA_DELAY_OTHER,
};

static void at_window_create(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_WINDOW_CREATE)
        charge_wait(sink, collective);
}

const struct ana_pattern ana_pattern_WINDOW_CREATE_WAIT = {
    .is.name = "mpi_rma_wait_at_create",
    .is.parent = "mpi_mgmt_win",
    .is.title = "Wait at window creation",
    .is.meaning = "Time in the creation of a window before its last rank has arrived.",
    .is.advice = "Create windows once, and reuse them.",
    .is.on_collective = at_window_create,
    .delay = ANA_DELAY_OTHER,
};

static void at_window_free(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_WINDOW_FREE)
        charge_wait(sink, collective);
}

const struct ana_pattern ana_pattern_WINDOW_FREE_WAIT = {
    .is.name = "mpi_rma_wait_at_free",
    .is.parent = "mpi_mgmt_win",
    .is.title = "Wait at window release",
    .is.meaning = "Time in MPI_Win_free before its last rank has arrived.",
    .is.advice = "Even out the work that precedes the call, or free the window later.",
    .is.on_collective = at_window_free,
    .delay = ANA_DELAY_OTHER,
};

static void at_fence(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_FENCE)
        charge_wait(sink, collective);
}

const struct ana_pattern ana_pattern_FENCE_WAIT = {
    .is.name = "mpi_rma_wait_at_fence",
    .is.parent = "mpi_rma_sync_active",
    .is.title = "Wait at fence",
    .is.meaning = "Time in MPI_Win_fence before its last rank has arrived.",
    .is.advice = "Even out the work that precedes the call, or synchronise only the partners, with post and "
                 "start.",
    .is.on_collective = at_fence,
    .delay = ANA_DELAY_OTHER,
};

static void at_communicator(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_COMMUNICATOR)
        charge_wait(sink, collective);
}

const struct ana_pattern ana_pattern_COMMUNICATOR_WAIT = {
    .is.name = "mpi_mgmt_comm_wait",
    .is.parent = "mpi_mgmt_comm",
    .is.title = "Wait at communicator creation",
    .is.meaning = "Time in the creation of a communicator before the last rank has arrived.",
    .is.advice = "Even out the work that precedes the call.",
    .is.on_collective = at_communicator,
    .delay = ANA_DELAY_OTHER,
};

static void at_file_management(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_FILE_MANAGEMENT)
        charge_wait(sink, collective);
}

const struct ana_pattern ana_pattern_FILE_MANAGEMENT_WAIT = {
    .is.name = "mpi_mgmt_file_wait",
    .is.parent = "mpi_mgmt_file",
    .is.title = "Wait at file open or close",
    .is.meaning = "Time in MPI_File_open or MPI_File_close before the last rank has arrived.",
    .is.advice = "Even out the work that precedes the call.",
    .is.on_collective = at_file_management,
    .delay = ANA_DELAY_OTHER,
};

static void at_file_transfer(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->shape == TARRY_FILE_TRANSFER)
        charge_wait(sink, collective);
}

const struct ana_pattern ana_pattern_FILE_TRANSFER_WAIT = {
    .is.name = "mpi_io_collective_wait",
    .is.parent = "mpi_io_collective",
    .is.title = "Wait at collective file access",
    .is.meaning = "Time in a collective read or write before the last rank has arrived.",
    .is.advice = "Even out the work that precedes the call, or use a non-blocking form.",
    .is.on_collective = at_file_transfer,
    .delay = ANA_DELAY_OTHER,
};
