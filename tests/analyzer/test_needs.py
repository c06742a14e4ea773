"""The needs of calls, and the waits that come from them, on traces whose answers are worked out by hand."""
import pytest

from support import DEFAULT, run
from traces import PTHREAD, WORLD, Trace, record, what_if

LARGE = 1 << 20


def gain(result):
    [answer] = result.findings["replay"]["what_if"]
    return round(answer["gain_seconds"], 5)


def finalize(trace, *times):
    """Each rank enters MPI_Finalize at its own time, so that only the work described holds up the run."""
    trace.end = None
    for rank, time in enumerate(times):
        trace[rank].call("MPI_Finalize", time, max(times)).leave("main", max(times))
    return trace


def exchange(name):
    """From 1 on, rank 0 awaits a message that is sent at 3, and a receive that is posted at 8."""
    trace = Trace(3)
    if name == "MPI_Sendrecv":
        trace[0].call(name, 1, 9, [record("MpiSend", 1, WORLD, 0, LARGE)], [record("MpiRecv", 2, WORLD, 0, 8)])
    else:
        trace[0].irecv(1, 2, 1).isend(2, 1, 1, size=LARGE).wait([1, 2], 1, 9, name)
    trace[0].call("after", 9, 19)
    trace[1].call("late", 0, 8).recv(0, 8, 9, size=LARGE)
    trace[2].call("pack", 0, 3).send(0, 3, 4)
    return finalize(trace, 19, 9, 4)


@pytest.mark.parametrize("name", ["MPI_Sendrecv", "MPI_Waitall", "MPI_Waitsome"])
def test_late_receiver_is_awaited_beyond_the_late_sender(tmp_path, name):
    result = exchange(name).analyse(tmp_path, *what_if("faster=late:8"), ranks=2)
    assert result.cells("mpi_latesender") == {(name, 0): 2}
    assert result.cells("mpi_latereceiver_combined") == {(name, 0): 5} and result.total("mpi_latereceiver") == 0
    assert result.causes("mpi_latereceiver_combined") == {("late", 1): 5}
    assert result.cells("critical_path")["late", 1] == 8
    assert gain(result) == 5  # then the sender is the later one


def stalled_send():
    """Both ends have started at 2, but the data moves only when the sender calls MPI again at 9."""
    trace = Trace(2)
    trace[0].isend(1, 1, 2, size=LARGE).call("busy", 2, 9).wait([1], 9, 10, "MPI_Wait")
    trace[1].recv(0, 1, 10, size=LARGE).call("after", 10, 20)
    return finalize(trace, 10, 20)


def test_receive_waits_for_a_sender_that_is_outside_mpi(tmp_path):
    result = stalled_send().analyse(tmp_path, *what_if("faster=busy:7"), ranks=2)
    assert result.cells("mpi_latesender") == {("MPI_Recv", 1): 1}
    assert result.cells("mpi_wait_progress") == {("MPI_Recv", 1): 7}
    assert result.causes("mpi_wait_progress") == {("busy", 0): 7}
    assert result.cells("critical_path")["busy", 0] == 7 and gain(result) == 6


def test_send_waits_for_the_next_mpi_call_of_a_receiver_that_has_posted(tmp_path):
    trace = Trace(2)
    trace[0].send(1, 3, 10, size=LARGE)
    trace[1].irecv(1, 0, 1, size=LARGE).call("busy", 1, 9).call("MPI_Iprobe", 9, 10).wait([1], 15, 16, "MPI_Wait")
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_wait_progress") == {("MPI_Send", 0): 6} and result.total("mpi_latereceiver") == 0


def rooted(name, size=LARGE, again=None):
    """Rank 1 enters at 1 and is held up until rank 0 enters at 8. Nothing flows from rank 0 to rank 1.
    With the size `again`, rank 1 later leaves another such call before rank 0 has entered it."""
    trace, root = Trace(2), int(name == "MPI_Bcast")
    trace[0].call("late", 0, 8).collective(name, 8, 9, 0, size, root)
    trace[1].collective(name, 1, 9, size, 0, root).call("after", 9, 19)
    if again:
        trace[0].collective(name, 21, 22, 0, again, root)
        trace[1].collective(name, 19, 20, again, 0, root)
    return finalize(trace, *((22, 20) if again else (9, 19)))


@pytest.mark.parametrize("name", ["MPI_Gather", "MPI_Bcast"])
def test_late_root_of_a_gather_and_late_member_of_a_broadcast(tmp_path, name):
    result = rooted(name).analyse(tmp_path, *what_if("faster=late:2"), ranks=2)
    assert result.cells("mpi_wait_rooted") == {(name, 1): 7}
    assert result.total("mpi_earlyreduce") == result.total("mpi_latebroadcast") == 0
    assert result.causes("mpi_wait_rooted") == {("late", 0): 7}
    assert result.cells("critical_path")["late", 0] == 8 and gain(result) == 4


@pytest.mark.parametrize("again, seconds", [(LARGE + 8, 0), (8, 7)])
@pytest.mark.parametrize("name", ["MPI_Gather", "MPI_Bcast"])
def test_one_instance_contradicts_a_rooted_need_of_its_size(tmp_path, name, again, seconds):
    assert rooted(name, again=again).analyse(tmp_path).total("mpi_wait_rooted") == pytest.approx(seconds)


@pytest.mark.parametrize("size, loss", [(LARGE + 8, 0), (LARGE // 2, 24)])
def test_one_send_of_any_rank_contradicts_the_rendezvous_of_its_size(tmp_path, size, loss):
    trace = Trace(4)
    trace[0].send(1, 8, 9, size=LARGE).call("after", 9, 40)
    trace[1].call("before", 0, 8).recv(0, 8, 9, size=LARGE)
    trace[2].send(3, 20, 21, size=size)
    trace[3].recv(2, 25, 26, size=size)
    result = finalize(trace, 40, 9, 21, 26).analyse(tmp_path, *what_if("faster=before:0.25"), ranks=2)
    assert gain(result) == -loss


@pytest.mark.parametrize("other_sender, seconds", [(1, 5), (8.5, 0)])
def test_a_stalled_send_keeps_its_need_if_nothing_else_explains_the_call(tmp_path, other_sender, seconds):
    trace = Trace(3)
    trace[0].call("MPI_Sendrecv", 3, 9, [record("MpiSend", 1, WORLD, 0, 1024)], [record("MpiRecv", 2, WORLD, 0, 8)])
    trace[0].send(1, 20, 21, size=1024).call("after", 21, 40)
    trace[1].call("before", 0, 8).recv(0, 8, 9, size=1024).recv(0, 25, 26, size=1024)
    trace[2].send(0, other_sender, other_sender)
    result = finalize(trace, 40, 26, 9).analyse(tmp_path, *what_if("faster=before:4"), ranks=2)
    assert result.total("mpi_latereceiver_combined") == gain(result) == pytest.approx(seconds)


@pytest.mark.parametrize("posted, gained", [(75, 45), (45, 0)])
def test_a_short_stall_keeps_its_need_if_it_explains_most_of_the_call(tmp_path, posted, gained):
    us = 1e-6
    trace = Trace(2)
    trace[0].send(1, 30 * us, 80 * us, size=1024).send(1, 200 * us, 201 * us, size=1024).call("after", 201 * us, 1)
    trace[1].call("before", 0, posted * us).recv(0, posted * us, 80 * us, size=1024)
    trace[1].recv(0, 250 * us, 251 * us, size=1024)
    result = finalize(trace, 1, 251 * us).analyse(tmp_path, *what_if("faster=before:4"))
    assert result.findings["replay"]["what_if"][0]["gain_seconds"] == pytest.approx(gained * us, abs=us)


@pytest.mark.parametrize("name, seconds", [("MPI_Scan", 7), ("MPI_Alltoallv", 7), ("MPI_Neighbor_alltoallv", 0)])
def test_a_rank_waits_for_one_whose_data_it_does_not_get(tmp_path, name, seconds):
    trace = Trace(2)
    trace[0].collective(name, 1, 9, 8, 0)
    trace[1].call("late", 0, 8).collective(name, 8, 9, 0, 8)
    assert trace.analyse(tmp_path).total("mpi_wait_rooted") == pytest.approx(seconds)


@pytest.mark.parametrize("thread_ends, seconds", [(40.5, 20), (50, 0)])
def test_a_thread_that_ends_as_it_is_joined_does_not_hold_up_the_run(tmp_path, thread_ends, seconds):
    trace = Trace(1, end=thread_ends)
    threads = trace.team(0, 1, paradigm=PTHREAD)
    trace[0, 0].call("pthread_create", 0, 0, [record("ThreadCreate", threads, 1)]).call("solve", 0, 40).barrier(40, 40)
    trace[0, 0].call("pthread_join", 40, thread_ends, last=[record("ThreadWait", threads, 1)])
    trace[0, 1].at(0, record("ThreadBegin", threads, 1)).call("log", 0, thread_ends)
    trace[0, 1].at(thread_ends, record("ThreadEnd", threads, 1))
    assert gain(trace.analyse(tmp_path, *what_if("faster=solve:2"))) == pytest.approx(seconds)


@pytest.mark.parametrize("size, seconds", [(LARGE + 8, 0), (LARGE // 2, 7)])
def test_one_message_contradicts_the_need_for_progress_of_its_size(tmp_path, size, seconds):
    trace = Trace(2)
    trace[0].isend(1, 1, 2, size=LARGE).wait([1], 9, 10, "MPI_Wait")
    trace[0].isend(1, 1, 20, size=size).wait([1], 29, 30, "MPI_Wait")
    trace[1].recv(0, 2, 10, size=LARGE).recv(0, 21, 22, size=size)
    assert trace.analyse(tmp_path, ranks=2).total("mpi_wait_progress") == pytest.approx(seconds)


@pytest.mark.parametrize("name, size, loss", [("MPI_Send", 65535, 0), ("MPI_Send", 65536, 4), ("MPI_Ssend", 8, 4),
                                              ("MPI_Bsend", LARGE, 0)])
def test_send_that_never_waited_needs_its_receive_if_large_or_synchronous(tmp_path, name, size, loss):
    trace = Trace(2)
    trace[0].send(1, 4, 5, size=size, name=name).call("after", 5, 20)
    trace[1].call("before", 0, 2).recv(0, 2, 5, size=size)
    assert gain(finalize(trace, 20, 5).analyse(tmp_path, *what_if("faster=before:0.25"))) == -loss


def late_sender():
    trace = Trace(2)
    trace[0].call("late", 0, 8).send(1, 8, 9)
    trace[1].recv(0, 1, 9).call("after", 9, 19)
    return finalize(trace, 9, 19)


@pytest.mark.parametrize("metric, make, cause", [
    ("mpi_latesender", late_sender, "late"), ("mpi_wait_progress", stalled_send, "busy"),
    ("mpi_latereceiver_combined", lambda: exchange("MPI_Sendrecv"), "late"),
    ("mpi_latereceiver_combined", lambda: exchange("MPI_Waitall"), "late"),
    ("mpi_wait_rooted", lambda: rooted("MPI_Gather"), "late")])
def test_skip_leaves_out_a_wait_and_its_needs(tmp_path, metric, make, cause):
    question = what_if(f"faster={cause}:2")
    kept = make().analyse(tmp_path / "kept", *question)
    skipped = make().analyse(tmp_path / "skipped", "--skip", f"mpi_earlyscan,{metric}", *question)
    assert kept.total(metric) > 0 and kept.total("critical_path", cause) > 0 and gain(kept) > 0
    assert skipped.total(metric) == skipped.total("critical_path", cause) == gain(skipped) == 0
    assert metric not in [wait["metric"] for wait in skipped.findings["waits"]]
    assert skipped.cells("time") == kept.cells("time")


@pytest.mark.parametrize("names, wrong", [("mpi_late_sender", "mpi_late_sender"), ("mpi_latesender,visits", "visits")])
def test_skip_refuses_what_is_no_wait_state(tmp_path, names, wrong):
    anchor = late_sender().write(tmp_path / "trace")
    result = run(DEFAULT.scout, "--skip", names, "-o", tmp_path / "report", anchor, status=None)
    assert result.returncode in (1, 2) and not (tmp_path / "report/trace.cubex").exists()
    assert result.stderr.count(f"--skip takes wait states, such as mpi_wait_progress; {wrong} is none") == 1


@pytest.mark.parametrize("sender, rank_in_comm, metric", [(1, 2, "mpi_lswo_same"), (2, 1, "mpi_lswo_different")])
def test_wrong_order_compares_processes_and_not_their_ranks(tmp_path, sender, rank_in_comm, metric):
    trace = Trace(3)
    comm = trace.comm([0, 2, 1])
    trace[sender].send(0, 1, 2, comm=comm)
    trace[1].send(0, 6, 7)
    trace[0].recv(1, 2, 7).recv(rank_in_comm, 8, 9, comm=comm)
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_latesender_wo") == result.cells(metric) == {("MPI_Recv", 0): 4}


def test_wrong_order_forgets_no_late_sender(tmp_path):
    trace, count = Trace(3, end=2000), 500
    trace[2].send(0, 0, 1)
    for time in range(2, 2 + 3 * count, 3):
        trace[0].recv(1, time, time + 3)
        trace[1].send(0, time + 2, time + 3)
    trace[0].recv(2, 1900, 1901)
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_lswo_different") == {("MPI_Recv", 0): 2 * count}
    assert result.total("mpi_clswo_count") == count


@pytest.mark.parametrize("name, size, wait, completion", [
    ("MPI_Barrier", 0, "mpi_barrier_wait", "mpi_barrier_completion"),
    ("MPI_Allreduce", 8, "mpi_wait_nxn", "mpi_nxn_completion")])
def test_completion_stays_within_its_call_on_a_wrong_clock(tmp_path, name, size, wait, completion):
    trace = Trace(3)
    for rank, (enter, leave) in enumerate([(1, 2), (10, 11), (4, 13)]):
        trace[rank].collective(name, enter, leave, size, size)
    result = trace.analyse(tmp_path, "--no-time-correct")
    assert result.cells(wait) == {(name, 0): 1, (name, 2): 6}
    assert result.cells(completion) == {(name, 1): 1, (name, 2): 3}


def test_notable_instances_leave_out_waits_too_short_to_matter(tmp_path):
    trace = Trace(3, end=200)
    for rank, waits in ((1, [8, 0.001, 0.002, 0]), (2, [0.001, 4, 0.001, 2])):
        for step, wait in enumerate(waits):
            time = 10 + 20 * step + 100 * (rank - 1)
            trace[0].send(rank, time, time + 1)
            trace[rank].recv(0, time - wait, time + 1)
    [wait] = [wait for wait in trace.analyse(tmp_path, ranks=3).findings["waits"] if wait["metric"] == "mpi_latesender"]
    assert (wait["instances"], wait["notable_instances"]) == (7, 3)
