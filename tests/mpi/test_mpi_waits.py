"""Planted waits, from the recorder through the analyzer. Each test looks at one launch from many sides."""
import re
from pathlib import Path

import pytest

from mpi_support import NO_WAIT, PLANTED, problems, record

# In the order of the program's scenes. Which call of an RMA epoch blocks is the library's choice.
WAITS = {
    "late_sender/MPI_Recv": "mpi_latesender",
    "wrong_order/MPI_Recv": "mpi_latesender_wo",
    "late_receiver/MPI_Send": "mpi_latereceiver",
    "persistent/MPI_Waitall": "mpi_latesender",
    "after_free/MPI_Recv": "mpi_latesender",
    "barrier/MPI_Barrier": "mpi_barrier_wait",
    "allreduce/MPI_Allreduce": "mpi_wait_nxn",
    "reduce/MPI_Reduce": "mpi_earlyreduce",
    "broadcast/MPI_Bcast": "mpi_latebroadcast",
    "scan/MPI_Scan": "mpi_earlyscan",
    "split/MPI_Comm_split": "mpi_mgmt_comm_wait",
    "open_file/MPI_File_open": "mpi_mgmt_file_wait",
    "write_file/MPI_File_write_all": "mpi_io_collective_wait",
    "probe/MPI_Probe": "mpi_latesender",
    "matched_probe/MPI_Mprobe": "mpi_latesender",
    "iallreduce/MPI_Wait": "mpi_wait_nxn",
    "ibarrier/MPI_Wait": "mpi_barrier_wait",
    "neighbours/MPI_Neighbor_alltoall": "mpi_wait_irregular",
    "alltoallv/MPI_Alltoallv": "mpi_wait_irregular",
    "inter_message/MPI_Recv": "mpi_latesender",
    "inter_broadcast/MPI_Bcast": "mpi_latebroadcast",
    "fence/MPI_Win_fence": "mpi_rma_wait_at_fence",
    "late_post/.*": "mpi_rma_sync_late_post mpi_rma_comm_late_post",
    "early_wait/(.*/)?MPI_Win_wait": "mpi_rma_early_wait",
    "lock/MPI_Win_(un)?lock": "mpi_rma_sync_lock_competition",
    "test_loop/MPI_Test": "mpi_polling",
    "window_loop/MPI_Win_test": "mpi_rma_polling",
    "status_loop/MPI_Request_get_status": "mpi_polling",
    "iprobe_loop/MPI_(Iprobe|Testsome)": "mpi_polling",
    "helper_loop/progress/test/MPI_Test": "mpi_polling",
    "working_loop/MPI_Test": "mpi_polling",
    "working_helper_loop/.*": "mpi_polling",
    "main/MPI_Finalize": "mpi_finalize_wait",
}


def test_planted_waits_are_found(each_mpi, tmp_path):
    # Open MPI's own I/O layer lets two ranks write without waiting for each other.
    experiment = record(each_mpi, tmp_path, "waits.c", 2, env={"OMPI_MCA_io": "^ompio"})
    assert problems(experiment) == []

    def found(rank):
        return {path: sum(experiment.total(metric, path, rank=rank) for metric in metrics.split())
                for path, metrics in WAITS.items()}

    arrivals = [map(float, (tmp_path / f"arrivals.{rank}").read_text().split()) for rank in (0, 1)]
    planted = {path: pytest.approx(late - early, rel=0.2) for path, early, late in zip(WAITS, *arrivals, strict=True)}
    assert found(0) == {**planted, "working_loop/MPI_Test": NO_WAIT, "working_helper_loop/.*": NO_WAIT}
    assert found(1) == dict.fromkeys(WAITS, NO_WAIT)

    # Each wait is put down to the delay in its own scene, which also lies on the critical path.
    # A rank that lacks a core takes some of the blame elsewhere.
    causes = {path.split("/")[0] + "/(epoch/)?dawdle": pytest.approx(planted[path].expected, rel=0.35)
              for path in WAITS if "working" not in path}
    assert {path: experiment.total("delay", path, rank=1) for path in causes} == causes
    assert [path for path in causes if experiment.total("critical_path", path, rank=1) < 0.2] == []

    polls = {scene: int(count) for scene, count in re.findall(r"(\w+) (\d+)", experiment.result.stdout)}
    assert {scene: experiment.total("visits", scene + "/(.*/)?MPI_(Test|Iprobe).*") for scene in polls} == polls
    for scene in "helper_loop", "working_helper_loop":
        assert experiment.total("visits", scene + "/progress") == polls[scene]
        assert experiment.total("visits", scene + "/progress/test") == polls[scene]
    assert experiment.events().count("ENTER") < 1000 < polls["helper_loop"]
    assert experiment.total("time", "working_loop/MPI_Test") > 0
    assert (experiment.total("time", "working_helper_loop(/poll_loop)?", rank=0) >
            3 * experiment.total("time", "working_helper_loop/progress(/test)?") > 0)
    # Recording does not prolong a loop that only waits.
    assert experiment.facts["overhead_seconds"] > (polls["working_loop"] + polls["working_helper_loop"]) * 1e-8


def test_a_spill_among_polls_does_not_put_the_clock_ahead(tools, tmp_path):
    experiment = record(tools, tmp_path, "short_runs.c", 1)
    assert experiment.total("visits", "MPI_Iprobe") == 90000
    events = experiment.events()
    assert "BUFFER_FLUSH" in events
    # Time that ran ahead would leave the calls no length until the journal's has caught up.
    times = re.findall(r'(\d+) +Region: "MPI_Reduce_local"', events)
    has_length = "".join(str(int(enter != leave)) for enter, leave in zip(times[::2], times[1::2]))
    assert len(has_length) == 30000 and has_length.count("0" * 10) == 0


@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="the kernel keeps no such statistics")
@pytest.mark.parametrize("arguments, least, most", [((), 0, 0.2), (("before",), 0.45, 1)])
def test_time_without_a_core_leaves_out_the_end_of_mpi(tools, tmp_path, arguments, least, most):
    [process] = record(tools, tmp_path, "crowded.c", 1, *arguments, flags=["-pthread"]).facts["processes"]
    assert least <= process["runqueue_seconds"] < most


def test_calls_that_wait_for_any_source_are_known(each_mpi, tmp_path):
    experiment = record(each_mpi, tmp_path, "any_source.c", 2)
    assert problems(experiment) == []
    assert experiment.events().count("tarry:any_source") == 2 * 7
    assert sorted(path for [path] in experiment.records("any_source")) == [
        *(f"any/MPI_{call}" for call in "Mprobe Probe Recv Sendrecv_replace Test Wait Waitany".split()),
        "named/MPI_Waitany"]


def test_threads_and_pauses(each_mpi, tmp_path):
    experiment = record(each_mpi, tmp_path, "threads.c", 2, flags=["-pthread"], env={"EPK_PTHREADS": "0"})
    assert problems(experiment) == []
    for thread in (1, 2, 3):
        assert experiment.total("comms_send", "exchange/MPI_Isend", thread=thread) == 200
        assert experiment.total("comms_recv", "exchange/MPI_Wait", thread=thread) == 200
    assert experiment.total("comms_recv", "complete/MPI_Wait") == 2
    assert experiment.total("mpi_latesender", "late_sender/MPI_Recv", rank=0) == PLANTED

    assert [experiment.total("visits", "paused/MPI_(Send|Recv)", rank=rank) for rank in (0, 1)] == [1, 2]
    assert experiment.total("mpi_latesender", "paused/.*") == NO_WAIT
    assert experiment.total("mpi_wait_nxn", "paused/MPI_Allreduce", rank=0) == PLANTED
    assert experiment.total("mpi_wait_nxn", "paused/MPI_Allreduce", rank=1) == NO_WAIT
    assert [experiment.total("mpi_rma_sync_late_post", "paused_epoch/.*", rank=rank) for rank in (0, 1)] == [PLANTED,
                                                                                                             NO_WAIT]


@pytest.mark.parametrize("binding", [1, 2, 3], ids=["mpif.h", "mpi", "mpi_f08"])
def test_fortran(each_mpi, tmp_path, binding):
    flags = [f"-DBINDING={binding}", "-fno-inline", "-fallow-argument-mismatch", "-w"]
    experiment = record(each_mpi, tmp_path, "bindings.F90", 2, flags=flags)
    assert problems(experiment) == []
    assert experiment.total("mpi_latesender", "scenes::late_sender/MPI_Recv", rank=0) == PLANTED

    visits = {}
    for (names, place), count in experiment.report.values("visits").items():
        if place == (0, 0) and count and names[-1].startswith("MPI_") and names[-1] != "MPI_Test":
            assert not names[-2].startswith("MPI_")
            visits[names[-1][4:]] = visits.get(names[-1][4:], 0) + count
    once = ("Init Comm_rank Recv Waitany Allreduce Get_address Type_create_hindexed Type_commit Bcast Type_free "
            "Comm_dup Comm_set_name Comm_get_name Info_create Info_set Info_get Finalize")
    assert visits == {**dict.fromkeys(once.split(), 1), "Barrier": 2, "Irecv": 2, "Isend": 2, "Waitall": 2}

    assert experiment.total("bytes_rcvd", "scenes::requests/.*", rank=0) == 28
    assert experiment.total("bytes_cout", "scenes::addresses/MPI_Allreduce", rank=0) == 12  # in place
    assert experiment.total("bytes_cin", "scenes::addresses/MPI_Bcast", rank=0) == 12
    assert 'Communicator: "named in Fortran"' in experiment.events()
