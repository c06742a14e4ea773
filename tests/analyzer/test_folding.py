"""Call paths that the loader folds."""
import pytest

from traces import Trace


def test_a_recursion_continues_its_call_path_with_its_waits(tmp_path):
    trace = Trace(2)
    for depth, name in enumerate(["even", "odd"] * 3):
        trace[0].enter(name, depth)
    trace[0].recv(1, 6, 20)
    for depth, name in enumerate(["odd", "even"] * 3):
        trace[0].leave(name, 21 + depth)
    trace[1].call("odd", 0, 20).send(0, 20, 20)
    analysis = trace.analyse(tmp_path)
    assert {path.split("main/")[1] for path in analysis.paths() if "even" in path} == {
        "even", "even/odd", "even/odd/MPI_Recv"}
    assert analysis.total("visits", "even") == analysis.total("visits", "even/odd") == 3
    assert analysis.total("time", "even") == analysis.total("time", "even/odd") == pytest.approx(6)
    assert analysis.cells("mpi_latesender") == {("MPI_Recv", 0): 14}


def test_what_a_callback_does_stays_inside_its_mpi_call(tmp_path):
    trace = Trace(1)
    trace[0].enter("add", 1).enter("MPI_Reduce_local", 2).call("add", 3, 4).leave("MPI_Reduce_local", 5).leave("add", 6)
    analysis = trace.analyse(tmp_path)
    assert analysis.total("visits", "main/add") == analysis.total("visits", "add/MPI_Reduce_local/add") == 1
