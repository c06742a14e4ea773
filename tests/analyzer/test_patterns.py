"""Each MPI pattern on a trace whose answer is worked out by hand."""
import re

import _otf2 as otf2
import pytest

from support import ROOT
from traces import NONE, WORLD, Trace, record


def test_late_sender_waits_for_the_send_but_no_longer_than_its_call(tmp_path):
    trace = Trace(2)
    trace[0].send(1, 5, 6).send(1, 7, 8).send(1, 20, 21, size=0)
    trace[1].recv(0, 2, 7).recv(0, 9, 10).irecv(1, 0, 11, size=0).wait([1], 12, 22, "MPI_Wait")
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_latesender") == {("MPI_Recv", 1): 3, ("MPI_Wait", 1): 8}
    assert result.cells("mpi_cls_count") == {("MPI_Recv", 1): 1}
    assert result.cells("mpi_sls_count") == {("MPI_Wait", 1): 1}
    assert result.cells("comms_send") == {("MPI_Send", 0): 2}
    assert result.cells("syncs_send") == {("MPI_Send", 0): 1}
    assert result.cells("bytes_rcvd") == {("MPI_Recv", 1): 16}
    assert result.findings["matrix"]["pairs"] == [[0, 1, 3, 16, pytest.approx(11), 0]]


def test_waitall_has_one_instance_and_test_has_none(tmp_path):
    trace = Trace(3)
    trace[0].irecv(1, 1, 1).irecv(2, 2, 1).wait([1, 2], 2, 10).irecv(3, 1, 11).wait([3], 12, 16, "MPI_Test")
    trace[1].send(0, 5, 6).send(0, 14, 15)
    trace[2].send(0, 9, 10)
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_latesender") == {("MPI_Waitall", 0): 7}
    assert result.cells("mpi_cls_count") == {("MPI_Waitall", 0): 1}


def test_receives_match_in_the_order_of_posting(tmp_path):
    trace = Trace(2)
    trace[0].send(1, 3, 4).send(1, 9, 10)
    trace[1].irecv(1, 0, 1).irecv(2, 0, 1).wait([2], 2, 10, "MPI_Wait").wait([1], 11, 12, "MPI_Waitany")
    assert trace.analyse(tmp_path).cells("mpi_latesender") == {("MPI_Wait", 1): 7}


def test_cancelled_send_is_counted_but_not_matched(tmp_path):
    trace = Trace(2)
    trace[0].isend(1, 1, 1).call("MPI_Wait", 2, 3, last=[record("MpiRequestCancelled", 1)]).send(1, 8, 9)
    trace[1].recv(0, 4, 9)
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_latesender") == {("MPI_Recv", 1): 4}
    assert result.total("comms_send") == 2 and not result.problems


def test_wrong_order_from_the_same_and_from_another_source(tmp_path):
    trace = Trace(3)
    trace[0].recv(1, 2, 7, tag=2).recv(1, 8, 9, tag=1).recv(1, 12, 20).recv(2, 21, 22)
    trace[1].send(0, 1, 2, tag=1).send(0, 6, 7, tag=2).send(0, 19, 20)
    trace[2].send(0, 11, 12)
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_latesender_wo") == {("MPI_Recv", 0): 11}
    assert result.cells("mpi_lswo_same") == {("MPI_Recv", 0): 4}
    assert result.cells("mpi_lswo_different") == {("MPI_Recv", 0): 7}
    assert result.cells("mpi_clswo_count") == {("MPI_Recv", 0): 2}


def test_late_receiver_needs_a_send_that_is_still_blocked(tmp_path):
    trace = Trace(2)
    trace[0].send(1, 1, 8, name="MPI_Ssend").send(1, 10, 11).send(1, 20, 30, name="MPI_Bsend")
    trace[0].isend(1, 1, 40).wait([1], 41, 50)
    trace[1].recv(0, 6, 8).recv(0, 15, 16).recv(0, 25, 30).irecv(1, 0, 48).wait([1], 49, 50)
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_latereceiver") == {("MPI_Ssend", 0): 5, ("MPI_Waitall", 0): 7}
    assert result.total("mpi_clr_count") == 2
    [[sender, receiver, _, _, waiting, of_sender]] = result.findings["matrix"]["pairs"]
    assert (sender, receiver, waiting, of_sender) == pytest.approx((0, 1, 12, 12))


@pytest.mark.parametrize("name, size, wait, completion", [
    ("MPI_Barrier", 0, "mpi_barrier_wait", "mpi_barrier_completion"),
    ("MPI_Allreduce", 8, "mpi_wait_nxn", "mpi_nxn_completion")])
def test_wait_and_completion_when_all_meet(tmp_path, name, size, wait, completion):
    trace = Trace(3)
    for rank, (enter, leave) in enumerate([(1, 10), (7, 8), (4, 11)]):
        trace[rank].collective(name, enter, leave, size, size)
    result = trace.analyse(tmp_path, ranks=2)
    assert result.cells(wait) == {(name, 0): 6, (name, 2): 3}
    assert result.cells(completion) == {(name, 0): 2, (name, 2): 3}
    assert result.total("comms_cxch" if size else "syncs_coll") == 3
    assert result.total("bytes_coll") == 6 * size


def test_early_reduce_lasts_until_the_last_contributor(tmp_path):
    trace = Trace(3)
    trace[0].collective("MPI_Reduce", 4, 5, received=0, root=1)
    trace[1].collective("MPI_Reduce", 1, 10, received=24, root=1)
    trace[2].collective("MPI_Reduce", 8, 9, received=0, root=1)
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_earlyreduce") == {("MPI_Reduce", 1): 7}
    assert result.total("comms_csrc") == 2


def test_late_broadcast_on_a_communicator_in_another_order(tmp_path):
    trace = Trace(4)
    comm = trace.comm([3, 1, 0])
    trace[3].collective("MPI_Bcast", 6, 7, sent=24, root=0, comm=comm)
    trace[1].collective("MPI_Bcast", 2, 7, sent=0, root=0, comm=comm)
    trace[0].collective("MPI_Bcast", 8, 9, sent=0, root=0, comm=comm)
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_latebroadcast") == {("MPI_Bcast", 1): 4}
    assert result.total("comms_cdst") == 2


def test_early_scan_waits_for_lower_ranks_only(tmp_path):
    trace = Trace(3)
    for rank, (enter, leave) in enumerate([(3, 4), (9, 10), (1, 10)]):
        trace[rank].call("prepare", 0, enter).collective("MPI_Scan", enter, leave)
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_earlyscan") == {("MPI_Scan", 2): 8}
    assert result.causes("mpi_earlyscan") == {("prepare", 1): 8}


def test_init_completion_and_finalize_wait(tmp_path):
    trace = Trace(2, end=None, mpi=False)
    trace[0].call("MPI_Init", 0, 3).call("MPI_Finalize", 10, 18).leave("main", 19)
    trace[1].call("MPI_Init", 1, 5).call("output", 10, 16).call("MPI_Finalize", 16, 18).leave("main", 19)
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_init_completion") == {("MPI_Init", 1): 2}
    assert result.cells("mpi_finalize_wait") == {("MPI_Finalize", 0): 6}
    assert result.cells("delay_other")[("output", 1)] > 4


@pytest.mark.parametrize("posted", [12, 21])
def test_probe_takes_the_wait_from_its_receive(tmp_path, posted):
    trace = Trace(2)
    found = {"probe_comm": WORLD, "probe_source": 0, "probe_tag": 0}
    trace[0].call("late", 0, 6).send(1, 6, 7).send(1, 20, 21)
    trace[1].enter("MPI_Probe", 1).leave("MPI_Probe", 7, **found).recv(0, 8, 9)
    trace[1].enter("MPI_Mprobe", 12).at(posted, record("MpiIrecvRequest", 1)).leave("MPI_Mprobe", 21, **found)
    trace[1].call("MPI_Mrecv", 22, 23, last=[record("MpiIrecv", 0, WORLD, 0, 8, 1)])
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_latesender") == {("MPI_Probe", 1): 5, ("MPI_Mprobe", 1): 8}
    assert result.causes("mpi_latesender")[("late", 0)] == 5


def test_polling_waits_in_a_metric_of_its_own(tmp_path):
    trace = Trace(2)
    trace[0].call("late", 0, 9).send(1, 9, 10)
    trace[1].irecv(1, 0, 1).call("MPI_Test", 2, 10, visits=5000, polling=1).wait([1], 10, 11, "MPI_Test")
    result = trace.analyse(tmp_path)
    [wait] = [wait for wait in result.findings["waits"] if wait["causes"]]
    assert "poll" in wait["metric"] and result.cells(wait["metric"]) == {("MPI_Test", 1): 7}
    assert result.causes(wait["metric"]) == {("late", 0): 7}
    assert result.total("visits", "MPI_Test") == 5001 and result.total("mpi_latesender") == 0


def test_non_blocking_collective_waits_in_its_completing_call(tmp_path):
    trace = Trace(2)
    trace[0].start(1, "MPI_Iallreduce", 1).wait([1], 3, 10, "MPI_Wait")
    trace[1].start(1, "MPI_Iallreduce", 8).wait([1], 9, 10, "MPI_Wait")
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_wait_nxn") == {("MPI_Wait", 0): 5}
    assert result.total("mpi_collective", "MPI_Wait", rank=0) >= 5
    assert result.cells("mpi_communication")["MPI_Wait", 0] == 7


def test_neighbours_wait_only_for_their_sources(tmp_path):
    trace = Trace(3)
    trace[0].collective("MPI_Neighbor_allgather", 1, 12, sources=trace.group(1))
    trace[1].collective("MPI_Neighbor_allgather", 4, 12, sources=trace.group(0, 2))
    trace[2].collective("MPI_Neighbor_allgather", 9, 12, sources=trace.group(1))
    for rank, enter in enumerate([20, 26, 23]):
        trace[rank].collective("MPI_Alltoallv", enter, 30)
    assert trace.analyse(tmp_path).cells("mpi_wait_irregular") == {
        ("MPI_Neighbor_allgather", 0): 3, ("MPI_Neighbor_allgather", 1): 5,
        ("MPI_Alltoallv", 0): 6, ("MPI_Alltoallv", 2): 3}


def test_inter_communicator_waits_for_the_remote_group(tmp_path):
    trace = Trace(3)
    comm = trace.comm([0, 1], [2])
    trace[0].barrier(1, 10, comm)
    trace[1].barrier(8, 10, comm).recv(0, 11, 16, comm=comm)
    trace[2].barrier(5, 10, comm).send(1, 15, 16, comm=comm)
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_barrier_wait") == {("MPI_Barrier", 0): 4, ("MPI_Barrier", 2): 3}
    assert result.cells("mpi_latesender") == {("MPI_Recv", 1): 4}


def test_fence_and_late_post(tmp_path):
    trace, level = Trace(2), otf2.RMA_SYNC_LEVEL_PROCESS
    fenced = record("RmaCollectiveEnd", otf2.COLLECTIVE_OP_BARRIER, level, 0, NONE, 0, 0)
    fence = [record("RmaCollectiveBegin")], [fenced]
    with_origin, with_target = ([record("RmaGroupSync", level, 0, trace.group(rank))] for rank in (0, 1))
    trace[0].call("MPI_Put", 3, 4, [record("RmaPut", 0, 1, 64, 1)]).call("MPI_Win_fence", 6, 8, *fence)
    trace[1].call("MPI_Win_fence", 1, 8, *fence)
    trace[0].call("MPI_Win_start", 10, 18, last=with_target).call("MPI_Win_complete", 25, 26, last=with_target)
    trace[1].call("MPI_Win_post", 17, 18, last=with_origin).call("MPI_Win_wait", 19, 26, last=with_origin)
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_rma_wait_at_fence") == {("MPI_Win_fence", 1): 5}
    assert result.cells("mpi_rma_early_fence") == {("MPI_Win_fence", 1): 3}
    assert result.cells("mpi_rma_sync_late_post") == {("MPI_Win_start", 0): 7}
    assert result.cells("mpi_rma_early_wait") == {("MPI_Win_wait", 1): 6}
    assert result.cells("bytes_put") == {("MPI_Put", 0): 64}


def test_window_lock_waits_for_the_previous_holder(tmp_path):
    trace = Trace(3)
    lock, unlock = [record("RmaRequestLock", 0, 2, 0, otf2.LOCK_EXCLUSIVE)], [record("RmaReleaseLock", 0, 2, 0)]
    trace[0].call("MPI_Win_lock", 1, 2, lock).call("holding", 2, 9).call("MPI_Win_unlock", 9, 9, last=unlock)
    trace[1].call("MPI_Win_lock", 3, 10, lock).call("MPI_Win_unlock", 11, 12, last=unlock)
    assert trace.analyse(tmp_path).cells("mpi_rma_sync_lock_competition") == {("MPI_Win_lock", 1): 6}


def test_window_lock_waits_for_a_holder_that_is_slow_to_return(tmp_path):
    trace = Trace(3)
    lock, unlock = [record("RmaRequestLock", 0, 2, 0, otf2.LOCK_EXCLUSIVE)], [record("RmaReleaseLock", 0, 2, 0)]
    trace[0].call("MPI_Win_lock", 1, 2, lock).call("holding", 2, 9).call("MPI_Win_unlock", 9, 14, last=unlock)
    trace[1].call("MPI_Win_lock", 3, 10, lock).call("MPI_Win_unlock", 11, 12, last=unlock)
    assert trace.analyse(tmp_path).cells("mpi_rma_sync_lock_competition") == {("MPI_Win_lock", 1): 7}


def test_exclusive_lock_waits_for_a_lock_on_all_ranks(tmp_path):
    trace = Trace(3)
    trace[0].call("MPI_Win_lock_all", 1, 2, [record("RmaRequestLock", 0, NONE, 0, otf2.LOCK_SHARED)])
    trace[0].call("MPI_Win_unlock_all", 9, 9, last=[record("RmaReleaseLock", 0, NONE, 0)])
    trace[1].call("MPI_Win_lock", 3, 10, [record("RmaRequestLock", 0, 2, 0, otf2.LOCK_EXCLUSIVE)])
    trace[1].call("MPI_Win_unlock", 11, 12, last=[record("RmaReleaseLock", 0, 2, 0)])
    assert trace.analyse(tmp_path, ranks=2).cells("mpi_rma_sync_lock_competition") == {("MPI_Win_lock", 1): 6}


def test_lock_on_all_ranks_waits_for_one_that_it_never_uses(tmp_path):
    trace = Trace(3)
    trace[0].call("MPI_Win_lock", 1, 2, [record("RmaRequestLock", 0, 2, 0, otf2.LOCK_EXCLUSIVE)])
    trace[0].call("MPI_Win_unlock", 9, 9, last=[record("RmaReleaseLock", 0, 2, 0)])
    trace[1].call("MPI_Win_lock_all", 3, 10, [record("RmaRequestLock", 0, NONE, 0, otf2.LOCK_SHARED)])
    trace[1].call("MPI_Win_unlock_all", 11, 12, last=[record("RmaReleaseLock", 0, NONE, 0)])
    result = trace.analyse(tmp_path, ranks=2)
    assert result.cells("mpi_rma_sync_lock_competition") == {("MPI_Win_lock_all", 1): 6}


def test_unlock_waits_until_the_target_calls_mpi(tmp_path):
    trace = Trace(2)
    trace[0].call("MPI_Win_lock", 1, 1, [record("RmaRequestLock", 0, 1, 0, otf2.LOCK_SHARED)])
    trace[0].call("MPI_Win_unlock", 2, 9, last=[record("RmaReleaseLock", 0, 1, 0)])
    trace[1].call("busy", 0, 8).call("MPI_Iprobe", 8, 9)
    result = trace.analyse(tmp_path)
    assert result.causes("mpi_rma_sync_wait_for_progress") == {("busy", 1): 6}


def test_polling_a_status_or_a_window(tmp_path):
    trace, level = Trace(2), otf2.RMA_SYNC_LEVEL_PROCESS
    with_origin, with_target = ([record("RmaGroupSync", level, 0, trace.group(rank))] for rank in (0, 1))
    trace[0].send(1, 9, 10).call("MPI_Win_start", 14, 14, last=with_target)
    trace[0].call("MPI_Win_complete", 18, 19, last=with_target)
    trace[1].irecv(1, 0, 1).call("MPI_Request_get_status", 2, 10, visits=50, polling=1)
    trace[1].call("MPI_Request_get_status", 10, 10).wait([1], 10, 11, "MPI_Wait")
    trace[1].call("MPI_Win_post", 12, 13, last=with_origin).call("MPI_Win_test", 13, 19, visits=50, polling=1)
    trace[1].call("MPI_Win_test", 19, 20, last=with_origin)
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_polling") == {("MPI_Request_get_status", 1): 7}
    assert result.total("mpi_point2point", "MPI_Request_get_status") >= 7 - 1e-9
    assert result.cells("mpi_rma_polling") == {("MPI_Win_test", 1): 5}


def test_communicator_creation_and_file_collectives_wait_if_all_overlap(tmp_path):
    trace = Trace(2)
    write = record("IoOperationBegin", 0, otf2.IO_OPERATION_MODE_WRITE, otf2.IO_OPERATION_FLAG_COLLECTIVE, 64, 1)
    for rank in range(2):
        trace[rank].enter("MPI_Comm_split", 1 + 3 * rank).leave("MPI_Comm_split", 5, comm=WORLD)
        trace[rank].call("MPI_File_write_all", 6 + 2 * rank, 9, [write], [record("IoOperationComplete", 0, 64, 1)])
        trace[rank].call("MPI_File_write_all", 10 + 2 * rank, 11 + 2 * rank, [write])
        trace[rank].call("MPI_File_close", 14 + 4 * rank, 19, last=[record("IoDestroyHandle", 0)])
    result = trace.analyse(tmp_path, ranks=2)
    assert result.cells("mpi_mgmt_comm_wait") == {("MPI_Comm_split", 0): 3}
    assert result.cells("mpi_io_collective_wait") == {("MPI_File_write_all", 0): 2}
    assert result.cells("mpi_mgmt_file_wait") == {("MPI_File_close", 0): 4}
    assert result.total("io_bytes_written") == 128


def test_paused_rank_makes_no_false_wait(tmp_path):
    trace = Trace(2)
    trace[0].at(1, record("MeasurementOnOff", otf2.MEASUREMENT_OFF)).at(2, record("MpiSend", 1, WORLD, 0, 8))
    trace[0].at(4, record("MeasurementOnOff", otf2.MEASUREMENT_ON)).send(1, 20, 21)
    trace[1].recv(0, 3, 4).recv(0, 22, 23)
    result = trace.analyse(tmp_path)
    assert result.total("mpi_latesender") == 0 and not result.problems
    assert result.total("time", "MEASUREMENT OFF") == pytest.approx(3)


def test_manual_gives_each_pattern_as_the_analyzer_does():
    manual = (ROOT / "doc/metrics.md").read_text()
    table = re.sub(r'"\s+"', "", (ROOT / "cube_writer/metrics.def").read_text())
    rows = re.findall(r'^METRIC\((\w+), \w+, "([^"]*)",(?:(?!METRIC\().)*?"([^"]*)",\s+TRY\(', table, re.M | re.S)
    assert len(rows) == len(re.findall(r"^ +TRY\(", table, re.M)) > 0
    for name, title, meaning in rows:
        assert f"| `{name}` | {title} | {meaning} |" in manual
