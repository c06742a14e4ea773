"""Calls that the end of a failed run cut off."""
import json

import pytest

from support import DEFAULT, run
from traces import PTHREAD, Trace, record

KILLED = -2**63  # OTF2's undefined exit status


def cut_off(ranks, status=KILLED):
    """The trace, and what ends it at 100 s."""
    trace = Trace(ranks)

    def end():
        for rank in range(ranks):
            trace[rank].events.insert(0, (-2, *record("ProgramBegin", 0, [])))
            trace[rank].leave("main", 100).at(100, record("ProgramEnd", status))
        trace.end = None
        return trace

    return trace, end


@pytest.mark.parametrize("analyzer_ranks", [1, 3])
def test_a_call_that_never_returned_waits_and_moves_no_data(tmp_path, analyzer_ranks):
    trace, end = cut_off(3)
    trace[0].recv(2, 1, 10).call("MPI_Recv", 20, 100)
    trace[1].call("MPI_Barrier", 30, 100)
    trace[2].send(0, 10, 10).call("loop", 10, 100)
    analysis = end().analyse(tmp_path, ranks=analyzer_ranks)
    assert analysis.cells("mpi_unfinished") == {("MPI_Recv", 0): 80, ("MPI_Barrier", 1): 70}
    assert analysis.cells("mpi_point2point") == analysis.cells("mpi_latesender") == {("MPI_Recv", 0): 9}
    assert not analysis.cells("mpi_synchronization")
    assert analysis.cells("mpi")["MPI_Recv", 0] == 89
    assert analysis.cells("critical_path")["loop", 2] == 90
    assert [row[-1] for row in analysis.findings["waiting_over_time"]["rows"]] == [1, 1, 0]


def test_a_deadlock_lowers_serialisation_and_not_transfer(tmp_path):
    trace, end = cut_off(2)
    for rank in (0, 1):
        trace[rank].call("MPI_Recv", 20, 100)
    findings = end().analyse(tmp_path).findings
    assert findings["efficiency"]["transfer"] == pytest.approx(1, abs=0.02)
    assert findings["efficiency"]["serialisation"] == pytest.approx(0.2, abs=0.02)
    assert not findings["replay"]["findings"]


@pytest.mark.parametrize("analyzer_ranks", [1, 2])
@pytest.mark.parametrize("stuck, place", [(1, "loop"), (1, "work"), (0, "loop"), (0, "work")])
@pytest.mark.parametrize("last", [1, 40])
def test_a_rank_that_is_stuck_in_its_code_hides_no_earlier_imbalance(tmp_path, stuck, place, last, analyzer_ranks):
    trace, end = cut_off(2)
    for start in range(0, 40, 10):
        trace[0].call("work", start, start + 2).barrier(start + 2, start + 10)
        trace[1].call("work", start, start + 10).barrier(start + 10, start + 10)
    trace[stuck].call(place, 40, 100)
    trace[1 - stuck].call(place, 40, 40 + last).call("MPI_Barrier", 40 + last, 100)
    analysis = end().analyse(tmp_path, ranks=analyzer_ranks)
    [finding] = analysis.findings["replay"]["findings"]
    assert finding["remedies"][0]["gain_seconds"] == pytest.approx(16, rel=0.05)
    assert [analysis.name_of(cause["cnode"]) for cause in finding["causes"]] == ["work"]


def test_the_verdict_says_that_work_beside_an_idle_rank_is_not_judged(tmp_path):
    trace, end = cut_off(2)
    trace[0].call("MPI_Recv", 1, 100)
    trace[1].call("work", 0, 100)
    end().write(tmp_path)
    facts = {"processes": [{"rank": 0, "runqueue_seconds": 0}], "ending": {"kind": "signal", "text": "It was killed."}}
    (tmp_path / "run.json").write_text(json.dumps({"format": 1, **facts}))
    assert "later work is not judged" in json.loads(run(DEFAULT.square, "--json", tmp_path).stdout)["verdict"]


def test_a_master_that_waits_for_its_thread_is_no_hang(tmp_path):
    trace, end = cut_off(2)
    for rank, work in enumerate((2, 10)):
        threads = trace.team(0, 1, paradigm=PTHREAD, rank=rank)
        trace[rank].call("pthread_create", 0, 0, [record("ThreadCreate", threads, 1)]).call("pthread_join", 0, 100)
        trace[rank, 1].at(0, record("ThreadBegin", threads, 1))
        for start in range(0, 100, 10):
            trace[rank, 1].call("work", start, start + work).barrier(start + work, start + 10)
    [finding] = end().analyse(tmp_path).findings["replay"]["findings"]
    assert finding["remedies"][0]["gain_seconds"] > 30


def test_only_the_polls_that_nothing_ended_are_unfinished(tmp_path):
    trace, end = cut_off(2)
    trace[0].irecv(1, 1, 1).call("MPI_Test", 2, 10, polling=1).wait([1], 10, 10, name="MPI_Test")
    trace[0].irecv(2, 1, 11).call("MPI_Test", 12, 50, polling=1).call("MPI_Iprobe", 50, 100, polling=1)
    trace[1].send(0, 10, 10)
    analysis = end().analyse(tmp_path)
    assert analysis.cells("mpi_unfinished") == {("MPI_Test", 0): 38, ("MPI_Iprobe", 0): 50}
    assert analysis.cells("mpi_polling") == {("MPI_Test", 0): 8}


def test_a_program_that_succeeded_has_no_unfinished_call(tmp_path):
    trace, end = cut_off(1, status=0)
    trace[0].call("MPI_Barrier", 20, 100)
    assert "mpi_unfinished" not in end().analyse(tmp_path).report.metrics
